/* Floating nodes: constants and addresses. Equal ones are one node. */
#ifndef LDAG_GRAPH_CONSTANT_H
#define LDAG_GRAPH_CONSTANT_H

#include "core/graph/graph.h"

/* An integer, a pointer or a float's bits, sign-extended or cut to a lane; a splat for a vector. */
NodeId graph_constant(Function *function, Type type, int64_t value);
/* The same from as many words as a lane needs, least significant first. */
NodeId graph_wide_constant(Function *function, Type type, const uint64_t *words);
/* The same for lanes of at most 128 bits. */
NodeId graph_constant_128(Function *function, Type type, Unsigned128 bits);
/* Rounds to the lane type. */
NodeId graph_float_constant(Function *function, Type type, double value);
/* From a `const`, `undef` or `poison` per lane. Equal lanes give a splat. */
NodeId graph_constant_vector(Function *function, Type type, const NodeId *lanes);
NodeId graph_undef(Function *function, Type type);
NodeId graph_poison(Function *function, Type type);

NodeId graph_global_address(Function *function, uint32_t symbol);
NodeId graph_frame_slot(Function *function, uint32_t slot);
NodeId graph_block_address(Function *function, BlockId block);
NodeId graph_pool_address(Function *function, NodeId constant);

/* Makes the table of floating nodes for a function whose nodes before `end` are all of them. */
void graph_intern_floating(Function *function, NodeId end);
/* Gives every floating pointer its integer type, and sets `types_legal`. A constant that then
   equals another stays a node of its own: the caller moves its users over. */
void graph_retype_addresses(Function *function);

static inline Type graph_pointer_type(const Function *function) {
  return function->types_legal ? TYPE_I64 : TYPE_POINTER;
}

static inline bool node_is_constant(const Function *function, NodeId node) {
  return opcode_is_constant(node_op(function, node));
}

static inline bool node_is_undefined(const Function *function, NodeId node) {
  return node_op(function, node) == OP_UNDEF || node_op(function, node) == OP_POISON;
}

/* The zero-extended words of a `const`. Valid until the next node is made. */
static inline const uint64_t *constant_words(const Function *function, NodeId constant) {
  const Node *node = node_at(function, constant);
  return type_bits(node->type) <= 64 ? &node->bits : &function->words.items[node->bits];
}

/* One lane of any constant, as a scalar. */
NodeId constant_lane(Function *function, NodeId constant, uint32_t lane);
/* Writes a constant's `type_bytes` bytes in memory order. Undefined lanes are zeros. */
void constant_bytes(const Function *function, NodeId constant, uint8_t *bytes);

#endif
