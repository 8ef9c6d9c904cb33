/* Floats other than `float` and `double`. The lower rules turn each operation that the target lacks
   into moves, work on the bits and calls. A value that no register class holds is then only moved,
   and becomes the integer of its width. Across a call it is what the ABI makes of it:

     half        a `float` with these 16 bits below ones, or an i16
     fp128       a vector of two words, or an i128
     ppc_fp128   two doubles */
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/lower/rewriter.h"
#include "core/lower/steps.h"
#include "core/target/convention.h"

static bool becomes_integer(const Function *function, Type type) {
  return type_is_unusual_float(type) && !target_holds_type(function, type_lane(type));
}

static Type integer_of(Type type) { return type_with_lane(type, type_integer(type_bits(type))); }

static Type operand_type(const Function *function, NodeId node) {
  return node_type(function, node_operand(function, node, 0));
}

bool lower_float_needs_rule(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  if (node->op == OP_FLOAD) return access_bits(node->attribute) == 16;
  if (!opcode_computes_float(node->op)) return false;
  Type operand = operand_type(function, id);
  if (!type_is_unusual_float(node->type) && !type_is_unusual_float(operand)) return false;
  return !target_node_is_legal(function, &(Draft){.op = node->op, .type = node->type}, operand);
}

void lower_long_lanes(Function *function, NodeId node) {
  Node old = *node_at(function, node);
  if (!old.block || !type_is_vector(old.type) || !opcode_computes_float(old.op) ||
      (!type_is_long_float(old.type) && !type_is_long_float(operand_type(function, node))))
    return;
  graph_insert_before(function, node);
  uint32_t count = type_lanes(old.type);
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, count), operands[3];
  for (uint32_t lane = 0; lane < count; lane++) {
    for (uint32_t index = 0; index < old.count; index++) {
      NodeId pair[] = {node_operand(function, node, index),
                       graph_constant(function, TYPE_I64, lane)};
      Type type = type_lane(node_type(function, pair[0]));
      operands[index] = graph_make(function, &(Draft){OP_EXTRACTELEMENT, 0, type, 0, 2, pair});
    }
    lanes[lane] = graph_make(
        function, &(Draft){old.op, old.flags, type_lane(old.type), 0, old.count, operands});
  }
  graph_replace(function, node,
                graph_make(function, &(Draft){OP_BUILD_VECTOR, 0, old.type, 0, count, lanes}));
  graph_remove(function, node);
}

/* The type of each part that stands for a value across a call. */
static Type carrier_of(const Function *function, Type type) {
  const ConventionRules *rules = function->module->target->tables->convention;
  Type words = type_vector(TYPE_I64, 2);
  if (type_is_half(type))
    return type_is_vector(type) || rules->halves_in_integers ? integer_of(type) : TYPE_FLOAT;
  if (type == TYPE_QUAD) return target_holds_type(function, words) ? words : TYPE_I128;
  if (type_is_long_float(type) && type != rules->long_double)
    function_fail(function, "arguments and results of type '%s' are not supported on this target",
                  type_name(type).text);
  return type == TYPE_DOUBLE_DOUBLE ? TYPE_DOUBLE : lower_address_type(type);
}

static void split_part(const Function *function, const Part *part, PartList *parts) {
  Part piece = *part;
  piece.type = carrier_of(function, part->type);
  piece.shape = 0;
  if (part->type == TYPE_HALF && piece.type == TYPE_FLOAT) piece.size = type_bytes(TYPE_HALF);
  LIST_PUSH(function->scratch, *parts, piece);
  piece.flags |= PART_CONTINUES;
  if (part->type == TYPE_DOUBLE_DOUBLE) LIST_PUSH(function->scratch, *parts, piece);
}

static NodeId cast(Function *function, Type type, NodeId value) {
  return node_type(function, value) == type ? value
                                            : graph_unary(function, OP_BITCAST, type, value);
}

static const NodeId *pass_value(Rewriter *rewriter, NodeId value, const Part *part) {
  Function *function = rewriter->function;
  if (!becomes_integer(function, part->type)) return rewriter_single(rewriter, value);
  Type carrier = carrier_of(function, part->type);
  NodeId bits = cast(function, integer_of(part->type), value),
         *values = rewriter_array(rewriter, 2);
  if (carrier == TYPE_FLOAT) {
    bits = graph_unary(function, OP_ZEXT, TYPE_I32, bits);
    bits = graph_binary_constant(function, OP_BOR, bits, ~(int64_t)UINT16_MAX);
  } else if (carrier == TYPE_DOUBLE) {
    NodeId high = graph_binary_constant(function, OP_LSHR, bits, 64);
    values[1] = cast(function, carrier, graph_unary(function, OP_TRUNC, TYPE_I64, high));
    bits = graph_unary(function, OP_TRUNC, TYPE_I64, bits);
  }
  values[0] = cast(function, carrier, bits);
  return values;
}

static NodeId word_of(Function *function, NodeId value) {
  return graph_unary(function, OP_ZEXT, TYPE_I128, cast(function, TYPE_I64, value));
}

static void receive_value(Rewriter *rewriter, NodeId old, const Part *part, const NodeId *values,
                          bool is_result) {
  (void)is_result;
  Function *function = rewriter->function;
  NodeId value = values[0];
  if (part->type == TYPE_DOUBLE_DOUBLE) {
    NodeId high = graph_binary_constant(function, OP_SHL, word_of(function, values[1]), 64);
    value = graph_binary(function, OP_BOR, high, word_of(function, value));
  } else if (part->type == TYPE_HALF && node_type(function, value) == TYPE_FLOAT) {
    value = graph_unary(function, OP_TRUNC, TYPE_I16, cast(function, TYPE_I32, value));
  }
  rewriter_replace(rewriter, old, cast(function, node_type(function, old), value));
}

static const Stage float_stage = {split_part, pass_value, receive_value, NULL, false};

static bool has_unusual_floats(const Function *function, SignatureId id) {
  const Signature *signature = signature_at(function->module, id);
  for (uint32_t index = 0; index < signature->argument_count; index++)
    if (type_is_unusual_float(signature->arguments[index].type)) return true;
  for (uint32_t index = 0; index < signature->result_count; index++)
    if (type_is_unusual_float(signature->results[index].type)) return true;
  return false;
}

static void rewrite_signatures(Function *function) {
  Rewriter rewriter;
  rewriter_begin(&rewriter, function, &float_stage);
  uint32_t count = function->nodes.count;
  bool changes_own = has_unusual_floats(function, function->signature);
  if (changes_own)
    rewriter_parameters(&rewriter, rewriter_signature(&rewriter, function->signature));
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    for (NodeId id = block_at(function, block)->first; id; id = node_next(function, id)) {
      Node node = *node_at(function, id);
      if (id >= count || rewriter_is_retired(&rewriter, id)) continue;
      if (node.op == OP_CALL && has_unusual_floats(function, node.attribute)) {
        graph_insert_before(function, id);
        rewriter_call(&rewriter, id, rewriter_signature(&rewriter, node.attribute));
      } else if (node.op == OP_RET && changes_own) {
        graph_insert_before(function, id);
        rewriter_return(&rewriter, id);
      }
    }
  }
  rewriter_end(&rewriter);
}

static void retype(Function *function, NodeId id) {
  Node *node = node_at(function, id);
  if (becomes_integer(function, node->type)) {
    node->type = integer_of(node->type);
    if (node->op == OP_SELECT) node->flags = 0;
  }
  for (uint32_t index = 0; index < node_at(function, id)->count; index++) {
    NodeId value = node_operand(function, id, index);
    Type type = node_type(function, value);
    if (becomes_integer(function, type) && node_is_constant(function, value))
      graph_set_operand(function, id, index,
                        lower_retyped_constant(function, value, integer_of(type)));
  }
}

void lower_floats(Function *function) {
  for (NodeId id = 1; id < function->nodes.count; id++) {
    if (!node_at(function, id)->block || !lower_float_needs_rule(function, id)) continue;
    Type type = node_type(function, id);
    if (!type_is_unusual_float(type))
      type = node_op(function, id) == OP_FLOAD ? TYPE_HALF : operand_type(function, id);
    function_fail(function, "no rule of the lower phase expands '%s' at the type '%s'",
                  opcode_info[node_op(function, id)].name, type_name(type_lane(type)).text);
  }
  rewrite_signatures(function);
  for (NodeId id = 1, count = function->nodes.count; id < count; id++)
    if (node_at(function, id)->block) retype(function, id);
}
