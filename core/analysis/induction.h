/* Simple loops, their counters, and values that rise in step with those. Only for a function whose
   types are legal and whose calls are explicit. */
#ifndef LDAG_ANALYSIS_INDUCTION_H
#define LDAG_ANALYSIS_INDUCTION_H

#include "core/graph/graph.h"

enum { MAX_LOOP_BLOCKS = 32, MAX_COUNTERS = 12, MAX_TERMS = 6 };

/* An induction variable: `phi` is `start` in the first round, and then `next`, or `phi + step`. */
typedef struct Counter {
  NodeId phi, next, step;
} Counter;

/* The branch at the end of a round, where it compares a counter with an invariant. */
typedef struct LoopTest {
  const Counter *counter; /* Or NULL if it does not. Its step is constant. */
  NodeId compare, bound;
  NodeId tested;  /* The counter's `phi` or `next`. The compare may see it truncated. */
  Opcode goes_on; /* The loop goes on while this holds of `tested` and `bound`. */
} LoopTest;

/* An innermost loop with one way in and one back, whose only effects are accesses and branches. */
typedef struct SimpleLoop {
  Function *function;
  BlockId header, latch, blocks[MAX_LOOP_BLOCKS];
  uint32_t block_count, counter_count;
  bool only_latch_exits;
  Counter counters[MAX_COUNTERS];
  LoopTest test;
} SimpleLoop;

/* Whether the block heads such a loop, with a counter and at most so many nodes. */
bool loop_survey(SimpleLoop *loop, Function *function, BlockId header, uint32_t most_nodes);

static inline bool loop_has(const SimpleLoop *loop, NodeId node) {
  return block_at(loop->function, node_at(loop->function, node)->block)->loop == loop->header;
}
/* Which operand of a load, a store or a prefetch is its address; -1 for any other node. */
static inline int loop_address_index(const Function *function, NodeId node) {
  Opcode op = node_op(function, node);
  return op == OP_STORE ? 1 : op == OP_PREFETCH || opcode_is_load(op) ? 0 : -1;
}
/* The counter whose `phi` or `next` this is, or NULL. */
const Counter *loop_counter_of(const SimpleLoop *loop, NodeId node);
NodeId loop_start_of(const SimpleLoop *loop, const Counter *counter);
/* The block that enters the loop and does nothing else at its end. It is made if need be. */
BlockId loop_preheader(const SimpleLoop *loop);
/* Whether its test is sure to end it within so many rounds. */
bool loop_is_short(const SimpleLoop *loop, uint64_t rounds);
/* Whether it can only be left with the tested value equal to the bound. */
bool loop_ends_at_bound(const SimpleLoop *loop);
/* Makes the users of `old` that lie outside the loop use `value`. */
void loop_replace_outside(const SimpleLoop *loop, NodeId old, NodeId value);
/* Sweeps, and removes the counters that only feed themselves. */
void loop_remove_idle_counters(const SimpleLoop *loop);

/* `coefficient * value * factor`, modulo 2^64. The value is an invariant or a counter's phi, and
   the factor an invariant, or 0 for none. */
typedef struct Term {
  NodeId value, factor;
  uint64_t coefficient;
} Term;

/* A sum of terms, in a fixed order. */
typedef struct Terms {
  uint32_t count;
  Term items[MAX_TERMS];
} Terms;

typedef struct Affine {
  Terms moving, fixed; /* Those with a counter, and those without. */
  uint64_t offset;
} Affine;

/* Whether an i64 of the loop is such a sum. */
bool loop_affine(const SimpleLoop *loop, NodeId node, Affine *affine);
bool terms_equal(const Terms *first, const Terms *second);
/* Takes the second from the first, as far as the first has terms of the same values. */
void terms_cancel(Terms *first, Terms *second);

static inline bool node_is_zero(const Function *function, NodeId node) {
  return node_op(function, node) == OP_CONST && !node_at(function, node)->bits;
}

static inline bool node_is_sum(const Node *node) {
  return node->op == OP_ADD || node->op == OP_PTRADD ||
         (node->op == OP_BOR && node->flags & FLAG_DISJOINT);
}

#endif
