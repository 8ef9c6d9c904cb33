#include "core/optimize/partial.h"
#include "core/analysis/object.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/transform/bytes.h"

enum { MOST_OPERANDS = 3 };

static bool is_undefined(const Function *function, NodeId value) {
  return value != VARIES && node_is_undefined(function, value);
}

NodeId partial_meet(const Function *function, NodeId first, NodeId second) {
  if (!first || !second || first == second) return first ? first : second;
  /* Poison may be `undef`, but not the other way round. */
  if (is_undefined(function, first) && is_undefined(function, second))
    return node_op(function, first) == OP_UNDEF ? first : second;
  if (is_undefined(function, first)) return second;
  return is_undefined(function, second) ? first : VARIES;
}

/* An address with an offset takes placed nodes, for which the callers' tables have no room. */
static NodeId floating_value(Function *function, NodeId load, NodeId base, int64_t offset) {
  NodeId first_new = function->nodes.count;
  graph_insert_before(function, load);
  NodeId value = bytes_of_constant(function, base, offset, bytes_accessed_type(function, load));
  if (value) value = bytes_loaded(function, load, value);
  if (!value || !node_is_floating(function, value)) value = VARIES;
  for (NodeId node = function->nodes.count; node-- > first_new;)
    if (node_at(function, node)->block) graph_remove(function, node);
  return value;
}

static NodeId load_constant(Function *function, const NodeId *known, NodeId load) {
  if (!opcode_is_load(node_op(function, load)) || !access_is_plain(node_at(function, load)))
    return VARIES;
  NodeId address = node_operand(function, load, 0);
  uint64_t offset = 0;
  for (unsigned step = 0; step < LONGEST_ADDRESS && node_op(function, address) == OP_PTRADD;
       step++) {
    NodeId bytes = partial_of(function, known, node_operand(function, address, 1));
    if (bytes == VARIES || node_op(function, bytes) != OP_CONST) return VARIES;
    offset += node_at(function, bytes)->bits;
    address = node_operand(function, address, 0);
  }
  NodeId base = partial_of(function, known, address);
  if (base == VARIES || !bytes_accessed_type(function, load) || !object_constant(function, base))
    return VARIES;
  return floating_value(function, load, base, (int64_t)offset);
}

/* A weak symbol may be absent. */
static bool is_never_null(const Function *function, NodeId address) {
  const Node *node = node_at(function, address);
  const Module *module = function->module;
  if (symbol_at(module, function->symbol)->flags & SYMBOL_NULL_IS_VALID) return false;
  return node->op == OP_FRAME_SLOT || (node->op == OP_GLOBAL_ADDRESS &&
                                       symbol_at(module, node->attribute)->linkage != LINKAGE_WEAK);
}

NodeId partial_evaluate(Function *function, const NodeId *known, NodeId node) {
  const Node *record = node_at(function, node);
  unsigned traits = node_traits(function, node);
  if (traits & (TRAIT_EFFECT | TRAIT_PINNED) || !record->count || record->count > MOST_OPERANDS)
    return VARIES;
  NodeId operands[MOST_OPERANDS] = {0};
  bool varies = false;
  for (uint32_t i = 0; i < record->count; i++) {
    operands[i] = partial_of(function, known, node_operand(function, node, i));
    if (!operands[i]) return 0;
    varies |= operands[i] == VARIES;
  }
  if (traits & TRAIT_READS) return load_constant(function, known, node);
  if (record->op == OP_SELECT && operands[0] != VARIES &&
      node_op(function, operands[0]) == OP_CONST)
    return operands[node_at(function, operands[0])->bits ? 1 : 2];
  if (varies) return VARIES;
  if ((record->op == OP_EQ || record->op == OP_NE) && is_never_null(function, operands[0]) &&
      node_op(function, operands[1]) == OP_CONST && !node_at(function, operands[1])->bits)
    return graph_constant(function, TYPE_I1, record->op == OP_NE);
  NodeId value = graph_fold(function, &(Draft){record->op, record->flags, record->type,
                                               record->attribute, record->count, operands});
  return value ? value : VARIES;
}

uint32_t partial_successor(const Function *function, const NodeId *known, BlockId block) {
  NodeId branch = block_at(function, block)->last;
  Opcode op = node_op(function, branch);
  if (op == OP_JUMP) return 0;
  if (op != OP_BR && op != OP_SWITCH) return VARIES;
  NodeId value = partial_of(function, known, node_operand(function, branch, 0));
  if (value == VARIES || !node_is_constant(function, value)) return VARIES;
  return cfg_taken_successor(function, branch, value);
}
