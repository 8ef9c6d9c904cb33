/* Whether a value can be undef or poison. */
#include "core/graph/known.h"
#include "core/graph/module.h"

enum { SEARCH_DEPTH = 5, WIDEST_NODE = 64 };

static bool is_below(const Function *function, NodeId node, uint64_t limit) {
  const Node *record = node_at(function, node);
  return record->op == OP_CONST && type_bits(record->type) <= 64 && record->bits < limit;
}

/* Whether the operation can give poison for operands that are not. */
static bool makes_poison(const Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  if (record->flags || opcode_is_selected(record->op)) return true;
  switch (record->op) {
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR:
  case OP_USHL_SAT:
  case OP_SSHL_SAT:
    return !is_below(function, node_operand(function, node, 1), type_bits(record->type));
  case OP_EXTRACTELEMENT:
  case OP_INSERTELEMENT:
    return !is_below(function, node_operand(function, node, record->count - 1u),
                     type_lanes(node_type(function, node_operand(function, node, 0))));
  case OP_UNDEF:
  case OP_POISON:
  case OP_ASSERT_ZEXT:
  case OP_ASSERT_SEXT:
  case OP_FPTOSI:
  case OP_FPTOUI:
  case OP_SCALAR_TO_VECTOR:
  case OP_INTRINSIC:
  case OP_SHUFFLEVECTOR: return true;
  default: return opcode_info[record->op].traits & (TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED);
  }
}

static bool is_defined(const Function *function, NodeId node, unsigned depth) {
  const Node *record = node_at(function, node);
  if (record->op == OP_FREEZE) return true;
  if (record->op == OP_PARAMETER && record->block) {
    const Signature *signature = signature_at(function->module, function->signature);
    return signature->arguments[record->attribute].flags & PART_NO_UNDEF;
  }
  if (makes_poison(function, node) || (record->count && !depth) || record->count > WIDEST_NODE)
    return false;
  for (uint32_t i = 0; i < record->count; i++)
    if (!is_defined(function, node_operand(function, node, i), record->count > 3 ? 0 : depth - 1))
      return false;
  return true;
}

bool known_well_defined(const Function *function, NodeId node) {
  return is_defined(function, node, SEARCH_DEPTH);
}
