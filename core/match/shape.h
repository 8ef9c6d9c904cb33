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
bool shape_allows_opcode(const uint8_t *traits, const Word *test, Opcode op);
/* In words. */
static inline unsigned shape_test_length(const Word *test) {
  switch ((Instruction)test[0]) {
  case DO_IS_ANY_OPCODE: return 3 + test[2];
  case DO_HAS_FIXED_TYPE: return 3 + 2 * test[2];
  case DO_HAS_FACT: return 6;
  case DO_HAS_FLAGS_IF: return 4;
  case DO_HAS_ONE_USE:
  case DO_IS_INTEGER: return 2;
  default: return 3;
  }
}
static inline bool shape_test_is_of_access(const Word *test) {
  return test[0] == DO_HAS_FACT && (test[2] == DO_ATTRIBUTE_BITS || test[2] == DO_ORDERING);
}
/* The bits of `shape_of` or `shape_of_access` that the test depends on. */
uint64_t shape_test_mask(const Word *test);

#endif
