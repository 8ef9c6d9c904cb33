/* Atomic accesses of 16 bytes. An instruction has one result, so a target that can make them takes
   the two words as a vector. On any other they are calls of libatomic, as with gcc and clang. */
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/lower/vectors.h"
#include "core/target/target.h"

enum { ALIGNMENT_LOG2 = 4, C_SEQUENTIAL = 5 /* `memory_order_seq_cst` */ };

static NodeId as_vector(Function *function, NodeId value) {
  NodeId high = graph_binary_constant(function, OP_LSHR, value, 64);
  NodeId vector = register_insert(function, 0, graph_unary(function, OP_TRUNC, TYPE_I64, value), 0);
  return register_insert(function, vector, graph_unary(function, OP_TRUNC, TYPE_I64, high), 1);
}

static NodeId word_of(Function *function, NodeId vector, uint32_t lane) {
  return graph_unary(function, OP_ZEXT, TYPE_I128, register_extract(function, vector, lane));
}

static NodeId by_instruction(Function *function, NodeId node) {
  Node old = *node_at(function, node);
  NodeId operands[3] = {node_operand(function, node, 0)};
  for (uint32_t index = 1; index < old.count; index++)
    operands[index] = as_vector(function, node_operand(function, node, index));
  Draft draft = {old.op == OP_CMPXCHG ? OP_CMPXCHG : OP_ATOMIC_LOAD,
                 old.flags,
                 register_type(TYPE_I64),
                 access_make(64, ALIGNMENT_LOG2, access_ordering(old.attribute)),
                 old.count,
                 operands};
  NodeId found = graph_append(function, &draft);
  NodeId high = graph_binary_constant(function, OP_SHL, word_of(function, found, 1), 64);
  return graph_binary(function, OP_BOR, word_of(function, found, 0), high);
}

static NodeId by_library(Function *function, NodeId node) {
  NodeId address = node_operand(function, node, 0);
  NodeId order = graph_constant(function, TYPE_I32, C_SEQUENTIAL);
  if (node_op(function, node) != OP_CMPXCHG)
    return graph_library_call(function, "__atomic_load_16", TYPE_I128, 2,
                              (NodeId[]){address, order});
  NodeId found =
      graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, 16, ALIGNMENT_LOG2, 0));
  graph_store(function, node_operand(function, node, 1), found, ALIGNMENT_LOG2);
  NodeId arguments[] = {address, found, node_operand(function, node, 2), order, order};
  graph_library_call(function, "__atomic_compare_exchange_16", TYPE_VOID, COUNT_OF(arguments),
                     arguments);
  return graph_load(function, TYPE_I128, found, ALIGNMENT_LOG2);
}

void lower_wide_atomic(Function *function, NodeId node) {
  graph_insert_before(function, node);
  bool is_inline = target_is_legal(function, OP_CMPXCHG, register_type(TYPE_I64), TYPE_I64);
  graph_replace(function, node,
                is_inline ? by_instruction(function, node) : by_library(function, node));
  graph_remove(function, node);
}
