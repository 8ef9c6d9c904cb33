/* Finds the few rules that might match a node. */
#ifndef LDAG_MATCH_INDEX_H
#define LDAG_MATCH_INDEX_H

#include "core/match/matcher.h"

/* The rules of one phase with one root opcode. */
typedef struct Bucket {
  uint32_t first; /* In `Index.members`, by rank. */
  uint32_t tree;  /* In `Index.states`; 0 until a node asks. */
} Bucket;

typedef struct Link {
  uint32_t value, next;
} Link;

/* A place in a decision tree. */
typedef struct State {
  uint32_t first_test;
  uint32_t first_rank; /* In `Index.members`: the rules that have no more keys. */
} State;

typedef struct Test {
  uint16_t path, kind;
  uint32_t next;
} Test;

typedef struct Branch {
  uint32_t test, value, state;
} Branch;

/* Entry 0 of each list stands for none. */
typedef struct Index {
  Arena *arena;
  const struct Target *target;
  uint32_t *rule_of_rank;
  bool *wanted[PHASE_COUNT];
  Bucket *buckets[PHASE_COUNT];
  LIST(Link) members;
  LIST(State) states;
  LIST(Test) tests;
  Branch *branches; /* A hash table, by test and value. */
  uint32_t branch_count, branch_mask;
  IndexList candidates; /* A stack, since a walker's nodes are matched while it runs. */
} Index;

/* Makes `matcher->index` fit the target and the rules. */
void index_prepare(Matcher *matcher, const struct Target *target);
/* Pushes the ranks of the rules that might match on `candidates`, in rising order. */
void index_find(Matcher *matcher, const Function *function, Phase phase, NodeId root);

#endif
