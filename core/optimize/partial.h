/* Partial evaluation: what a node comes to when some values are taken as known. It changes no node.
 */
#ifndef LDAG_OPTIMIZE_PARTIAL_H
#define LDAG_OPTIMIZE_PARTIAL_H

#include "core/graph/graph.h"

/* What is known of a value: 0 if it has not been reached, a floating node, or this. */
#define VARIES UINT32_MAX

/* A load of constant data is known if its address is at most so many `ptradd`s from a variable. */
enum { LONGEST_ADDRESS = 4 };

/* `known` is by node. */
static inline NodeId partial_of(const Function *function, const NodeId *known, NodeId node) {
  return node_is_floating(function, node) ? node : known[node];
}

/* What is known of a value that may be either. What is undefined may be the other. */
NodeId partial_meet(const Function *function, NodeId first, NodeId second);
/* For a node that is no phi. */
NodeId partial_evaluate(Function *function, const NodeId *known, NodeId node);
/* The successor that the block goes to, or `VARIES`. */
uint32_t partial_successor(const Function *function, const NodeId *known, BlockId block);

#endif
