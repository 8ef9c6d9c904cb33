/* A `half` that is only moved is an i16. The lower rules turn all else into such moves. */
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/lower/steps.h"

bool lower_half_needs_rule(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  switch (node->op) {
  case OP_FLOAD: return access_bits(node->attribute) == 16;
  case OP_STORE:
  case OP_LOAD:
  case OP_MASKED_LOAD:
  case OP_GATHER:
  case OP_ATOMIC_XCHG:
  case OP_PHI:
  case OP_SELECT:
  case OP_FREEZE:
  case OP_BITCAST: return false;
  default:
    if (opcode_is_lane_move(node->op) || !node->count) return false;
    return type_is_half(node->type) ||
           type_is_half(node_type(function, node_operand(function, id, 0)));
  }
}

void lower_halves(Function *function) {
  uint32_t count = function->nodes.count;
  for (NodeId id = 1; id < count; id++)
    if (node_at(function, id)->block && lower_half_needs_rule(function, id))
      function_fail(function, "no rule of the lower phase expands '%s' at the type 'half'",
                    opcode_info[node_op(function, id)].name);
  for (NodeId id = 1; id < count; id++) {
    Node *node = node_at(function, id);
    if (!node->block) continue;
    if (type_is_half(node->type)) {
      node->type = type_with_lane(node->type, TYPE_I16);
      if (node->op == OP_SELECT) node->flags = 0;
    }
    for (uint32_t index = 0; index < node_at(function, id)->count; index++) {
      NodeId value = node_operand(function, id, index);
      Type type = node_type(function, value);
      if (type_is_half(type) && node_is_constant(function, value))
        graph_set_operand(function, id, index,
                          lower_retyped_constant(function, value, type_with_lane(type, TYPE_I16)));
    }
  }
}
