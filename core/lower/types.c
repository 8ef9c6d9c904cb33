/* The order of the steps in `lower_types`. One pass over the node array drops lifetime markers,
   retypes pointers in place and notes what else the function needs, so that a step costs nothing
   where it has no work. */
#include "core/lower/lower.h"

#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/lower/steps.h"

typedef struct Survey {
  bool has_vectors, has_halves, has_pointer_constants;
} Survey;

static bool is_half(Type type) { return type_lane(type) == TYPE_HALF; }

static void survey_parts(Function *function, const Part *parts, uint32_t count, Survey *survey) {
  for (uint32_t index = 0; index < count; index++) {
    if (is_half(parts[index].type))
      function_fail(function, "arguments and results of type 'half' are not supported");
    survey->has_vectors |= type_is_vector(parts[index].type);
  }
}

static void survey_signature(Function *function, SignatureId id, Survey *survey) {
  const Signature *signature = signature_at(function->module, id);
  /* Only signatures without vectors are remembered. */
  if (signature->lowered) return;
  survey_parts(function, signature->arguments, signature->argument_count, survey);
  survey_parts(function, signature->results, signature->result_count, survey);
}

static Survey retype_pointers(Function *function) {
  Survey survey = {0};
  survey_signature(function, function->signature, &survey);
  for (NodeId id = 1; id < function->nodes.count; id++) {
    Node *node = node_at(function, id);
    if (node->op == OP_DEAD || (!node->block && !node->use_count)) continue;
    if (opcode_is_marker(node->op)) graph_remove(function, id);
    if (type_is_pointer(node->type)) {
      if (node->block)
        node->type = lower_address_type(node->type);
      else
        survey.has_pointer_constants |= node_is_constant(function, id);
    }
    survey.has_vectors |= type_is_vector(node->type);
    survey.has_halves |= is_half(node->type);
    if (node->op == OP_CALL) survey_signature(function, node->attribute, &survey);
    if (node->op == OP_FLOAD && access_bits(node->attribute) == 16) survey.has_halves = true;
    if (node->op == OP_STORE && access_bits(node->attribute) == 16)
      survey.has_halves |= type_is_float(node_type(function, node_operand(function, id, 0)));
  }
  graph_retype_addresses(function);
  return survey;
}

/* The one constant of `type` that has the same bits. */
static NodeId retyped_constant(Function *function, NodeId constant, Type type) {
  switch (node_op(function, constant)) {
  case OP_CONST: return graph_constant(function, type, (int64_t)node_at(function, constant)->bits);
  case OP_UNDEF: return graph_undef(function, type);
  case OP_POISON: return graph_poison(function, type);
  default: break;
  }
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, type_lanes(type));
  for (uint32_t lane = 0; lane < type_lanes(type); lane++)
    lanes[lane] =
        retyped_constant(function, node_operand(function, constant, lane), type_lane(type));
  return graph_constant_vector(function, type, lanes);
}

/* Moves users from what were pointer constants to the integers that equal them. */
static void merge_constants(Function *function) {
  uint32_t count = function->nodes.count;
  NodeId *merged = ARENA_ZEROED(function->scratch, NodeId, count);
  for (NodeId id = 1; id < count; id++) {
    const Node *node = node_at(function, id);
    if (!node->block) continue;
    for (uint32_t index = 0; index < node_at(function, id)->count; index++) {
      NodeId value = node_operand(function, id, index);
      if (!node_is_constant(function, value) || type_lane(node_type(function, value)) != TYPE_I64)
        continue;
      if (!merged[value])
        merged[value] = retyped_constant(function, value, node_type(function, value));
      if (merged[value] != value) graph_set_operand(function, id, index, merged[value]);
    }
  }
}

static bool only_moves(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  switch (node->op) {
  case OP_STORE:
    return access_bits(node->attribute) ==
           type_bits(node_type(function, node_operand(function, id, 0)));
  case OP_LOAD:
  case OP_MASKED_LOAD:
  case OP_GATHER:
  case OP_ATOMIC_XCHG:
  case OP_PHI:
  case OP_SELECT:
  case OP_FREEZE:
  case OP_BITCAST: return true;
  default: return opcode_is_lane_move(node->op);
  }
}

/* In a float's fields, the magnitude of a `half` is too small by 2^112, the difference of the two
   biases; that holds for a subnormal too. An infinity or a NaN only needs its exponent filled. */
static NodeId widen_half(Function *function, NodeId value) {
  enum { SHIFT = 23 - 10, SIGN = 0x8000, HALF_EXPONENT = 0x7c00, FLOAT_EXPONENT = 0x7f800000 };
  Type shape = node_type(function, value);
  Type words = type_with_lane(shape, TYPE_I32), floats = type_with_lane(shape, TYPE_FLOAT);
  NodeId bits = graph_unary(function, OP_BITCAST, type_with_lane(shape, TYPE_I16), value);
  bits = graph_unary(function, OP_ZEXT, words, bits);
  NodeId magnitude = graph_binary_constant(function, OP_BAND, bits, SIGN - 1);
  NodeId moved = graph_binary_constant(function, OP_SHL, magnitude, SHIFT);
  NodeId scaled = graph_binary(function, OP_FMUL, graph_unary(function, OP_BITCAST, floats, moved),
                               graph_constant(function, floats, (127 + 112) << 23));
  scaled = graph_unary(function, OP_BITCAST, words, scaled);
  NodeId is_finite = graph_binary_constant(function, OP_ULT, magnitude, HALF_EXPONENT);
  NodeId filled = graph_binary_constant(function, OP_BOR, moved, FLOAT_EXPONENT);
  NodeId wide = graph_select(function, is_finite, scaled, filled);
  NodeId sign = graph_binary_constant(function, OP_BAND, bits, SIGN);
  wide = graph_binary(function, OP_BOR, wide, graph_binary_constant(function, OP_SHL, sign, 16));
  return graph_unary(function, OP_BITCAST, floats, wide);
}

static void widen_halves(Function *function) {
  for (NodeId id = 1, count = function->nodes.count; id < count; id++) {
    if (node_op(function, id) != OP_FPEXT) continue;
    NodeId value = node_operand(function, id, 0);
    Type type = node_type(function, id);
    if (!is_half(node_type(function, value)) || is_half(type)) continue;
    graph_insert_before(function, id);
    NodeId wide = widen_half(function, value);
    if (node_type(function, wide) != type) wide = graph_unary(function, OP_FPEXT, type, wide);
    graph_replace(function, id, wide);
    graph_remove(function, id);
  }
}

/* A `half` that is only moved or widened is an i16. */
static void retype_halves(Function *function) {
  widen_halves(function);
  uint32_t count = function->nodes.count;
  for (NodeId id = 1; id < count; id++) {
    Node node = *node_at(function, id);
    if (!node.block) continue;
    bool touches = is_half(node.type) || (node.op == OP_FLOAD && access_bits(node.attribute) == 16);
    for (uint32_t index = 0; index < node.count; index++) {
      NodeId value = node_operand(function, id, index);
      Type type = node_type(function, value);
      touches |= is_half(type) ||
                 (node.op == OP_STORE && type_is_float(type) && access_bits(node.attribute) == 16);
    }
    if (touches && !only_moves(function, id))
      function_fail(function, "'%s' on the type 'half' is not supported",
                    opcode_info[node.op].name);
  }
  for (NodeId id = 1; id < count; id++) {
    Node *node = node_at(function, id);
    if (!node->block) continue;
    if (is_half(node->type)) node->type = type_with_lane(node->type, TYPE_I16);
    if (node->op == OP_SELECT) node->flags = 0;
    for (uint32_t index = 0; index < node_at(function, id)->count; index++) {
      NodeId value = node_operand(function, id, index);
      Type type = node_type(function, value);
      if (is_half(type) && node_is_constant(function, value))
        graph_set_operand(function, id, index,
                          retyped_constant(function, value, type_with_lane(type, TYPE_I16)));
    }
  }
}

static bool is_atomic(const Node *node) {
  return node->op != OP_FENCE &&
         (node->flags & FLAG_ATOMIC || opcode_info[node->op].typing == TYPING_ATOMIC);
}

/* Those that may become loops go last and backward, so that no split of a long block moves much. */
static void expand_operations(Function *function) {
  IndexList loops = {0};
  for (NodeId id = 1, count = function->nodes.count; id < count; id++) {
    const Node *node = node_at(function, id);
    switch (node->op) {
    case OP_SWITCH: lower_switch(function, id); break;
    case OP_MEMCPY:
    case OP_MEMMOVE:
    case OP_MEMSET: lower_block_operation(function, id); break;
    case OP_DYNAMIC_ALLOCA: lower_aligned_alloca(function, id); break;
    case OP_UDIV:
    case OP_SDIV:
    case OP_UREM:
    case OP_SREM:
      if (type_bits(node->type) > 128)
        LIST_PUSH(function->scratch, loops, id);
      else if (type_bits(node->type) > 64)
        lower_wide_division(function, id);
      break;
    case OP_CALL:
      if (lower_is_square_root(function, id)) LIST_PUSH(function->scratch, loops, id);
      break;
    default:
      if (is_atomic(node)) LIST_PUSH(function->scratch, loops, id);
    }
  }
  while (loops.count > 0) {
    NodeId id = loops.items[--loops.count];
    if (is_atomic(node_at(function, id)))
      lower_atomic(function, id);
    else if (node_op(function, id) == OP_CALL)
      lower_square_root(function, id);
    else
      lower_wide_division(function, id);
  }
}

void lower_types(Function *function) {
  if (function->module->big_endian)
    function_fail(function, "code cannot be generated for a big-endian module");
  /* A rule could bring back a type that is already gone. */
  BuildHook build_hook = function->build_hook;
  function->build_hook = NULL;

  lower_share_slots(function);
  lower_expose_tail_calls(function);
  lower_branches(function);
  Survey survey = retype_pointers(function);
  if (survey.has_pointer_constants) merge_constants(function);
  if (survey.has_halves) retype_halves(function);
  if (survey.has_vectors) lower_vectors(function);
  lower_stack_protector(function);
  lower_aligned_slots(function);
  expand_operations(function);
  lower_integers(function);

  function->build_hook = build_hook;
}
