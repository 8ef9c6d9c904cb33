#include "core/analysis/cost.h"
#include "core/analysis/object.h"
#include "core/graph/assembly.h"
#include <math.h>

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
  case OP_INTRINSIC: return MULTIPLY_COST;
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

unsigned size_of_node(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  switch (node->op) {
  case OP_CALL:
  case OP_SWITCH:
  case OP_MEMCPY:
  case OP_MEMMOVE:
  case OP_MEMSET: return node->count + 1;
  case OP_BR: return 2;
  case OP_JUMP:
  case OP_RET:
  case OP_INVOKE:
  case OP_UNREACHABLE: return 0;
  case OP_MUL:
    if (node->use_count == 1 && cost_of_node(function, id) == 1 &&
        node_op(function, function->uses.items[node->first_use].user) == OP_PTRADD)
      return 0;
    return 1;
  case OP_EXCEPTION_TYPE_ID: return 0;
  default:
    if (opcode_is_marker(node->op) || node_traits(function, id) & TRAIT_PINNED) return 0;
    return cost_of_node(function, id) > 0;
  }
}

double size_to_copy(const Function *function, BlockId block) {
  if (block == ENTRY_BLOCK || block_at(function, block)->address_taken ||
      symbol_at(function->module, function->symbol)->flags & SYMBOL_CALLS_RETURNS_TWICE)
    return INFINITY;
  double size = 0;
  FOR_EACH_NODE(function, block, node) {
    Opcode op = node_op(function, node);
    if (op == OP_INDIRECTBR || (op == OP_CALL && call_hints(function, node) & HINT_NO_DUPLICATE))
      return INFINITY;
    /* Its text may be long, and may define a label. */
    if (op == OP_CALL && node_is_assembly(function, node)) return INFINITY;
    size += size_of_node(function, node);
  }
  return size;
}
