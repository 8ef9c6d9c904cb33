/* General facts for guards. None of them knows of any particular combine. */
#include "core/match/facts.h"
#include "core/analysis/memory_ssa.h"
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/graph/known.h"
#include "core/graph/module.h"
#include "core/match/image.h"
#include "core/match/numbers.h"
#include "core/match/plan.h"
#include "core/target/target.h"
#include "core/transform/inline.h"
#include "core/transform/summary.h"

/* Facts are never negative, so this can stand for none. */
enum { NO_ANSWER = -1 };

bool float_narrow_exactly(uint64_t bits, unsigned width, uint64_t *result) {
  *result = float_to_bits(float_from_bits(bits, 64), width);
  return float_to_bits(float_from_bits(*result, width), 64) == bits;
}

static bool is_undefined(const Function *function, NodeId node) {
  return node_op(function, node) == OP_UNDEF;
}

/* Each use of `undef` may differ, so a result cannot use one twice. Where not matching is no
   option, choosing zero for it is always allowed. */
static Int128 defined_value(Function *function, Phase phase, NodeId node) {
  Type type = node_type(function, node);
  if (is_undefined(function, node))
    return phase_is_required(phase) ? (Int128)graph_constant(function, type, 0) : NO_ANSWER;
  if (node_op(function, node) != OP_CONST_VECTOR) return node;
  NodeId *lanes = NULL;
  for (uint32_t i = 0; i < type_lanes(type); i++) {
    if (!is_undefined(function, node_operand(function, node, i))) continue;
    if (!phase_is_required(phase)) return NO_ANSWER;
    if (!lanes) {
      lanes = ARENA_ARRAY(function->scratch, NodeId, type_lanes(type));
      for (uint32_t j = 0; j < type_lanes(type); j++) lanes[j] = node_operand(function, node, j);
    }
    lanes[i] = graph_constant(function, type_lane(type), 0);
  }
  return lanes ? graph_constant_vector(function, type, lanes) : node;
}

static Int128 symbol_fact(const Function *function, Instruction instruction, const Node *node) {
  if (node->op != OP_GLOBAL_ADDRESS) return NO_ANSWER;
  const Symbol *symbol = symbol_at(function->module, node->attribute);
  switch (instruction) {
  case DO_ALIGNMENT: return (Int128)1 << symbol->alignment_log2;
  case DO_DSO_LOCAL: return symbol_is_local(function->module, symbol);
  case DO_THREAD_MODEL: return symbol_thread_model(function->module, symbol);
  case DO_IS_FUNCTION: return symbol->kind == SYMBOL_FUNCTION;
  case DO_NESTING: return symbol->nesting;
  case DO_REFERENCES: return symbol->references ? (Int128)symbol->references : NO_ANSWER;
  case DO_IS_RECURSIVE: return symbol->is_recursive;
  case DO_IS_DISCARDABLE: return symbol_is_discardable(function->module, symbol);
  case DO_IS_DEFINED: return (symbol->flags & SYMBOL_DEFINED) != 0;
  default: return symbol->linkage == LINKAGE_WEAK;
  }
}

static Int128 body_fact(Function *function, Instruction instruction, NodeId id) {
  SymbolId callee =
      instruction == DO_SAVING ? inline_callee(function, id) : inline_function_at(function, id);
  const Summary *summary = callee ? summary_of(function, callee) : NULL;
  if (!summary) return NO_ANSWER;
  if (instruction == DO_SAVING) return summary_saving(function, id, summary);
  return instruction == DO_SIZE ? summary->size : summary->frame_bytes;
}

static bool is_cold(const Function *function, NodeId node) {
  const Block *block = block_at(function, node_at(function, node)->block);
  SymbolId callee = inline_callee(function, node);
  return block->cold || node_op(function, block->last) == OP_UNREACHABLE ||
         (symbol_at(function->module, callee)->flags |
          symbol_at(function->module, function->symbol)->flags) &
             SYMBOL_COLD;
}

static Int128 attribute_fact(const Function *function, Instruction instruction, NodeId id) {
  const Node *node = node_at(function, id);
  if (opcode_has_access(function, node->op)) {
    if (instruction == DO_ATTRIBUTE_BITS) return access_bits(node->attribute);
    if (instruction == DO_ORDERING) return access_ordering(node->attribute);
    return (Int128)1 << access_alignment_log2(node->attribute);
  }
  if (instruction == DO_ATTRIBUTE_BITS && (node_traits(function, id) & TRAIT_BITS))
    return node->attribute;
  if (instruction != DO_ALIGNMENT) return NO_ANSWER;
  if (node->op == OP_FRAME_SLOT)
    return (Int128)1 << function->slots.items[node->attribute].alignment_log2;
  return symbol_fact(function, instruction, node);
}

static bool is_legal(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  if (opcode_is_selected(node->op)) return true;
  Draft draft = {node->op, node->flags, node->type, node->attribute, node->count, NULL};
  Type operand = node->count ? node_type(function, node_operand(function, id, 0)) : TYPE_VOID;
  return target_node_is_legal(function, &draft, operand);
}

static uint64_t packed_name(const char *name) {
  uint64_t packed = 0;
  for (unsigned index = 0; name && name[index]; index++) {
    if (index == sizeof packed) return 0;
    packed |= (uint64_t)(uint8_t)name[index] << 8 * index;
  }
  return packed;
}

static Int128 node_fact(Function *function, Phase phase, Instruction instruction, NodeId id,
                        Int128 second) {
  const Node *node = node_at(function, id);
  switch (instruction) {
  case DO_FLOAT_BITS:
  case DO_FLOAT_VALUE:
    if (node->op != OP_CONST || !type_is_float(node->type) || type_is_long_float(node->type))
      return NO_ANSWER;
    return instruction == DO_FLOAT_BITS
               ? node->bits
               : float_to_bits(float_from_bits(node->bits, type_bits(node->type)), 64);
  case DO_OPCODE: return node->op;
  case DO_SIGN_BITS: return known_sign_bits(function, id);
  case DO_USES: return node->use_count;
  case DO_OPERAND_COUNT: return node->count;
  case DO_WELL_DEFINED: return known_well_defined(function, id);
  case DO_FLAGS: return node->flags & second;
  case DO_ATTRIBUTE_BITS:
  case DO_ALIGNMENT:
  case DO_ORDERING: return attribute_fact(function, instruction, id);
  case DO_INDEX:
    return node->op == OP_PARAMETER || node->op == OP_CALL_RESULT || opcode_is_intrinsic(node->op)
               ? (Int128)node->attribute
               : NO_ANSWER;
  case DO_LIBRARY_NAME: return packed_name(graph_library_name(function, id));
  case DO_MUST_INLINE: return node->op == OP_CALL && call_hints(function, id) & HINT_ALWAYS_INLINE;
  case DO_INLINE_HINT: return node->op == OP_CALL && call_hints(function, id) & HINT_INLINE;
  case DO_IS_COLD: return is_cold(function, id);
  case DO_SIZE:
  case DO_FRAME_SIZE:
  case DO_SAVING: return body_fact(function, instruction, id);
  case DO_LOOP_DEPTH: return node->block ? block_at(function, node->block)->loop_depth : 0;
  case DO_IS_CONSTANT: return node_is_constant(function, id);
  case DO_IS_LEGAL: return is_legal(function, id);
  case DO_ESCAPES: return object_escapes(function, object_of_address(function, id));
  case DO_REACHING_STORE: {
    NodeId store = memory_reaching_store(function, id);
    return store ? (Int128)store : NO_ANSWER;
  }
  case DO_PREVIOUS_STORE: {
    NodeId effect = node->block ? access_previous_effect(function, id) : 0;
    return effect && node_op(function, effect) == OP_STORE ? (Int128)effect : NO_ANSWER;
  }
  case DO_LANE:
    if (!node_is_constant(function, id) || second < 0 || second >= type_lanes(node->type))
      return NO_ANSWER;
    return type_is_vector(node->type) ? constant_lane(function, id, (uint32_t)second) : id;
  case DO_DEFINED: return defined_value(function, phase, id);
  case DO_SAME_BLOCK: return node->block && node->block == node_at(function, (NodeId)second)->block;
  case DO_MAY_ALIAS: return alias_may_share_bytes(function, id, (NodeId)second);
  default: return symbol_fact(function, instruction, node);
  }
}

static Int128 opcode_fact(Instruction instruction, Opcode op) {
  if (opcode_is_selected(op)) return instruction == DO_ALLOWED_FLAGS ? 0 : NO_ANSWER;
  const OpcodeInfo *info = &opcode_info[op];
  if (instruction == DO_ALLOWED_FLAGS) return info->flags;
  Opcode other = instruction == DO_SWAPPED ? info->swapped : info->inverse;
  return other ? (Int128)other : NO_ANSWER;
}

static Int128 vector_type(Int128 lanes, Type lane) {
  if (lanes < 1 || lanes > MAX_LANES || !type_holds_data(lane)) return NO_ANSWER;
  return type_vector(type_lane(lane), (unsigned)lanes);
}

static Int128 type_fact(Instruction instruction, Type type, Type other) {
  switch (instruction) {
  case DO_LANES: return type_lanes(type);
  case DO_KIND: return type_kind(type);
  case DO_IS_VECTOR: return type_is_vector(type);
  case DO_IS_LONG_FLOAT: return type_is_long_float(type);
  case DO_LANE_TYPE: return type_lane(type);
  case DO_WITH_LANE: return type_holds_data(other) ? type_with_lane(type, type_lane(other)) : other;
  default: {
    if (!type_holds_data(type) || !type_holds_data(other)) return NO_ANSWER;
    uint32_t lanes = type_total_bits(type) / type_bits(other);
    return lanes > 1 ? vector_type(lanes, other) : type_lane(other);
  }
  }
}

static Int128 general_fact(const Function *function, Instruction instruction, Int128 first,
                           Int128 second) {
  const Symbol *symbol = symbol_at(function->module, function->symbol);
  switch (instruction) {
  case DO_VECTOR_TYPE: return vector_type(first, (Type)second);
  case DO_INTEGER_TYPE:
    return first >= 1 && first <= MAX_INTEGER_BITS ? (Int128)type_integer((unsigned)first)
                                                   : NO_ANSWER;
  case DO_POINTER_TYPE: return graph_pointer_type(function);
  case DO_IS_LATE: return function->types_legal;
  case DO_BIG_ENDIAN_TARGET: return function->module->big_endian;
  case DO_IS_JIT_ENTRY: return function->module->in_memory && !symbol->references;
  case DO_GROWTH: return function->growth;
  case DO_OPTIMIZE_SIZE: return (symbol->flags & SYMBOL_OPTIMIZE_SIZE) != 0;
  default: return function_has_features(function, (FeatureSet)first);
  }
}

Int128 fact_source_lane(Function *function, NodeId shuffle, Int128 bits, Int128 lane) {
  enum { UNDEFINED = -1, MIXED = -2 };
  if (node_op(function, shuffle) != OP_SHUFFLEVECTOR) return MIXED;
  Type type = node_type(function, shuffle);
  int64_t own = type_bits(type), total = type_total_bits(type);
  int64_t source_lanes = type_lanes(node_type(function, node_operand(function, shuffle, 0)));
  if (bits < 1 || bits > total || lane < 0 || lane >= total / bits || (own % bits && bits % own))
    return MIXED;
  int64_t start = (int64_t)(lane * bits), found = UNDEFINED;
  for (int64_t bit = start; bit < start + bits; bit += own) {
    NodeId mask = node_operand(function, shuffle, 2);
    if (!node_is_constant(function, mask)) return MIXED;
    NodeId index = constant_lane(function, mask, (uint32_t)(bit / own));
    if (node_op(function, index) != OP_CONST) continue;
    int64_t source = (int64_t)node_at(function, index)->bits;
    if (source >= 2 * source_lanes) continue;
    Opcode op = node_op(function, node_operand(function, shuffle, source >= source_lanes));
    if (op == OP_UNDEF || op == OP_POISON) continue;
    int64_t first_bit = source * own + bit % own - (bit - start);
    if (first_bit < 0 || first_bit % bits || (found != UNDEFINED && found != first_bit / bits))
      return MIXED;
    found = (int64_t)(first_bit / bits);
  }
  return found;
}

bool fact_compute_rare(Function *function, Phase phase, Instruction instruction, Int128 first,
                       Int128 second, Int128 *result) {
  if (instruction == DO_DISTANCE) {
    int64_t distance = 0;
    bool known = address_distance(function, (NodeId)first, (NodeId)second, &distance);
    *result = distance;
    return known;
  }
  if (instruction < DO_SWAPPED)
    *result = node_fact(function, phase, instruction, (NodeId)first, second);
  else if (instruction < DO_WIDTH)
    *result = opcode_fact(instruction, (Opcode)first);
  else if (instruction < DO_VECTOR_TYPE)
    *result = type_fact(instruction, (Type)first, (Type)second);
  else
    *result = general_fact(function, instruction, first, second);
  return *result != NO_ANSWER;
}
