#include "core/optimize/cost.h"
#include "core/graph/module.h"
#include "core/target/target.h"

enum { MULTIPLY_COST = 3, DIVIDE_COST = 20 };

unsigned cost_of_node(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  switch (node->op) {
  case OP_FREEZE:
  case OP_PTRTOINT:
  case OP_INTTOPTR:
  case OP_ASSERT_ZEXT:
  case OP_ASSERT_SEXT: return 0;
  case OP_PTRADD: return node_op(function, node_operand(function, id, 1)) != OP_CONST;
  case OP_TRUNC: return type_is_vector(node->type);
  case OP_MUL: {
    const Node *factor = node_at(function, node_operand(function, id, 1));
    return factor->op == OP_CONST && !(factor->bits & (factor->bits - 1)) ? 1 : MULTIPLY_COST;
  }
  case OP_UDIV:
  case OP_SDIV:
  case OP_UREM:
  case OP_SREM:
  case OP_FDIV:
  case OP_FREM:
  case OP_SQRT: return DIVIDE_COST;
  default: break;
  }
  unsigned typing = opcode_info[node->op].typing;
  if (node->type == TYPE_I1 && (typing == TYPING_COMPARE || typing == TYPING_FLOAT_COMPARE))
    return 0;
  return type_is_float(node->type) && !opcode_is_load(node->op) ? MULTIPLY_COST : 1;
}
