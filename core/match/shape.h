/* The instructions that test one node's shape: its opcode, flags, type and access, and whether it
   has one use. Nodes of equal shapes give equal answers, so the index asks once for all of them. */
#ifndef LDAG_MATCH_SHAPE_H
#define LDAG_MATCH_SHAPE_H

#include "core/graph/graph.h"
#include "core/match/bytecode.h"

/* All of the shape but the access. No type has its top bit set. */
static inline uint64_t shape_of(const Node *node) {
  return node->op | (uint64_t)node->flags << 16 | (uint64_t)node->type << 32 |
         (uint64_t)(node->use_count == 1) << 63;
}
/* The access, with the opcode that says whether it is one. */
static inline uint64_t shape_of_access(const Node *node) {
  return node->op | (uint64_t)node->attribute << 32;
}

/* `test` is one of `SHAPE_INSTRUCTIONS`, or a `PAIR`, which asks whether the node commutes. */
bool shape_holds(Function *function, const Word *test, NodeId node);
/* False only if the test fails for every node with this opcode. */
bool shape_allows_opcode(const Function *function, const Word *test, Opcode op);
/* In words. */
unsigned shape_test_length(const Word *test);
bool shape_test_is_of_access(const Word *test);
/* The bits of `shape_of` or `shape_of_access` that the test depends on. */
uint64_t shape_test_mask(const Word *test);

#endif
