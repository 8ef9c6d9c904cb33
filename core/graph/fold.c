/* Constant folding. evaluate.h gives the meaning of one lane; this file takes vectors apart and
   puts them together. An `undef` operand is left to the rules, which know what it may become, and
   so is anything undefined, such as a division by zero. */
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/graph/module.h"
#include <string.h>

/* Once types are legal there is no poison left to select. */
static NodeId poison(Function *function, Type type) {
  return function->types_legal ? graph_constant(function, type, 0) : graph_poison(function, type);
}

/* The operands are scalars or splats, and `type` is that of the result. */
static NodeId fold_uniform(Function *function, const Draft *draft, const NodeId *operands,
                           Type type) {
  const uint64_t *values[3];
  uint64_t result[MAX_WORDS];
  if (draft->op == OP_SELECT) {
    if (node_op(function, operands[0]) != OP_CONST) return 0;
    return operands[constant_words(function, operands[0])[0] ? 1 : 2];
  }
  if (draft->op == OP_FREEZE)
    return node_op(function, operands[0]) == OP_CONST ? operands[0]
                                                      : graph_constant(function, type, 0);
  for (uint32_t i = 0; i < draft->count; i++) {
    if (node_op(function, operands[i]) == OP_POISON) return poison(function, type);
    if (node_op(function, operands[i]) != OP_CONST) return 0;
    values[i] = constant_words(function, operands[i]);
  }
  switch (evaluate_lane(draft, node_type(function, draft->operands[0]), values, result)) {
  case OUTCOME_VALUE: return graph_wide_constant(function, type, result);
  case OUTCOME_POISON:
    /* Programs convert out of range more often than they may, and expect the processor's answer. */
    return opcode_info[draft->op].typing == TYPING_FROM_FLOAT ? 0 : poison(function, type);
  default: return 0;
  }
}

static NodeId fold_bitcast(Function *function, NodeId value, Type type) {
  const Node *record = node_at(function, value);
  if (record->op == OP_POISON) return poison(function, type);
  if (record->op == OP_UNDEF) return 0;
  uint32_t size = type_bytes(type), width = type_bits(type), count = type_lanes(type);
  uint8_t *bytes = arena_allocate(function->scratch, size);
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, count);
  bool big_endian = function->module->big_endian;
  constant_bytes(function, value, bytes);
  for (uint32_t lane = 0; lane < count; lane++) {
    uint64_t words[MAX_WORDS];
    memset(words, 0, 8 * (size_t)((width + 63) / 64));
    uint32_t start = (big_endian ? count - 1 - lane : lane) * width;
    for (uint32_t bit = 0; bit < width; bit++) {
      uint32_t byte = (start + bit) / 8;
      uint64_t set = bytes[big_endian ? size - 1 - byte : byte] >> (start + bit) % 8 & 1;
      words[bit / 64] |= set << bit % 64;
    }
    lanes[lane] = graph_wide_constant(function, type_lane(type), words);
  }
  return graph_constant_vector(function, type, lanes);
}

/* The lane that a constant index names, or `UINT32_MAX` if it is out of range or undefined. */
static uint32_t lane_index(const Function *function, NodeId index, uint32_t count) {
  if (node_op(function, index) != OP_CONST) return UINT32_MAX;
  const uint64_t *words = constant_words(function, index);
  for (unsigned i = 1; 64 * i < type_bits(node_type(function, index)); i++)
    if (words[i]) return UINT32_MAX;
  return words[0] < count ? (uint32_t)words[0] : UINT32_MAX;
}

static NodeId fold_lane(Function *function, const Draft *draft, uint32_t lane) {
  const NodeId *operands = draft->operands;
  Type type = type_lane(draft->type);
  uint32_t count = type_lanes(node_type(function, operands[0])), index;
  NodeId lanes[3];
  switch (draft->op) {
  case OP_EXTRACTELEMENT:
    index = lane_index(function, operands[1], count);
    return index < count ? constant_lane(function, operands[0], index) : poison(function, type);
  case OP_INSERTELEMENT:
    index = lane_index(function, operands[2], count);
    if (index >= count) return poison(function, type);
    return index == lane ? operands[1] : constant_lane(function, operands[0], lane);
  case OP_SHUFFLEVECTOR:
    index = lane_index(function, constant_lane(function, operands[2], lane), 2 * count);
    return index < 2 * count ? constant_lane(function, operands[index / count], index % count)
                             : poison(function, type);
  case OP_SPLAT: return node_op(function, operands[0]) == OP_UNDEF ? 0 : operands[0];
  case OP_SCALAR_TO_VECTOR:
    if (node_op(function, operands[0]) == OP_UNDEF) return 0;
    return lane ? poison(function, type) : operands[0];
  case OP_BUILD_VECTOR: return operands[lane];
  case OP_CONCAT: return constant_lane(function, operands[lane / count], lane % count);
  default:
    for (uint32_t i = 0; i < draft->count; i++)
      lanes[i] = constant_lane(function, operands[i], lane);
    return fold_uniform(function, draft, lanes, type);
  }
}

static NodeId fold_lanes(Function *function, const Draft *draft) {
  uint32_t count = type_lanes(draft->type);
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, count);
  for (uint32_t lane = 0; lane < count; lane++) {
    lanes[lane] = fold_lane(function, draft, lane);
    if (!lanes[lane]) return 0;
    /* A narrow lane may travel in a wider integer. */
    if (node_type(function, lanes[lane]) != type_lane(draft->type))
      lanes[lane] = graph_constant(function, type_lane(draft->type),
                                   node_op(function, lanes[lane]) == OP_CONST
                                       ? (int64_t)node_at(function, lanes[lane])->bits
                                       : 0);
  }
  return graph_constant_vector(function, draft->type, lanes);
}

static NodeId fold_reduction(Function *function, const Draft *draft) {
  NodeId vector = draft->operands[0], pair[2] = {constant_lane(function, vector, 0)};
  Draft step = {
      .op = opcode_reduction_step(draft->op), .type = draft->type, .count = 2, .operands = pair};
  for (uint32_t lane = 1; pair[0] && lane < type_lanes(node_type(function, vector)); lane++) {
    pair[1] = constant_lane(function, vector, lane);
    pair[0] = fold_uniform(function, &step, pair, draft->type);
  }
  return pair[0];
}

NodeId graph_fold(Function *function, const Draft *draft) {
  if (!draft->count || opcode_is_selected(draft->op) ||
      !node_is_constant(function, draft->operands[0]))
    return 0;
  const OpcodeInfo *info = &opcode_info[draft->op];
  if (info->traits & (TRAIT_FLOATING | TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED)) return 0;
  if (draft->op == OP_SELECT && node_op(function, draft->operands[0]) == OP_CONST)
    return fold_uniform(function, draft, draft->operands, draft->type);
  bool uniform = true;
  for (uint32_t i = 0; i < draft->count; i++) {
    if (!node_is_constant(function, draft->operands[i])) return 0;
    if (node_op(function, draft->operands[i]) == OP_CONST_VECTOR) uniform = false;
  }
  switch (info->typing) {
  case TYPING_BITCAST: return fold_bitcast(function, draft->operands[0], draft->type);
  case TYPING_REDUCE: return fold_reduction(function, draft);
  case TYPING_EXTRACT:
  case TYPING_INSERT:
  case TYPING_SHUFFLE:
  case TYPING_LANES:
  case TYPING_CONCAT: return fold_lanes(function, draft);
  default:
    return uniform ? fold_uniform(function, draft, draft->operands, draft->type)
                   : fold_lanes(function, draft);
  }
}
