/* The rules of one target, stock and users' alike, by phase and root opcode. */
#ifndef LDAG_MATCH_INDEX_H
#define LDAG_MATCH_INDEX_H

#include "core/match/automaton.h"
#include "core/match/store.h"

typedef struct Member {
  uint32_t rule, previous;
} Member;

/* The rules of all phases whose root may have one opcode. */
typedef struct Bucket {
  uint32_t last;   /* In `Index.members`: the rule that is tried first. */
  uint32_t phases; /* In which any of them is on. */
} Bucket;

/* The rules of some phases that need no more than some features. Both arrays are by opcode. */
typedef struct RuleGroup {
  uint32_t phases, features;
  bool *wanted;
  State **starts; /* NULL until a node asks, which keeps start-up short. */
} RuleGroup;

typedef struct Index {
  const struct Target *target;
  size_t opcode_count;
  uint32_t used_phases; /* Passes whose own phase has no rules can share a group. */
  RuleGroup current[PHASE_COUNT];
  LIST(RuleGroup) groups; /* One for each `Phase`, and then those that passes have asked for. */
  Bucket *buckets;        /* By opcode. */
  LIST(Member) members;   /* Entry 0 stands for none. */
  Automata automata;
} Index;

/* Makes `matcher->index` fit the target and the rules. */
void index_prepare(Matcher *matcher, const struct Target *target);
void index_enter(Matcher *matcher, Phase phase, uint32_t phases);
/* Only the selection rules are many enough to be sorted by the features of a function. */
void index_enter_selection(Matcher *matcher, uint32_t features);
/* Forgets the automata if they have grown too large. No search may be under way. */
void index_trim(Matcher *matcher);
State *index_make_automaton(Matcher *matcher, const Search *search, const RuleGroup *group,
                            Opcode op);
/* Adds the rules of every group that has been entered. */
void index_store_groups(const Matcher *matcher, StoreWriter *writer);

static inline void index_begin_search(Matcher *matcher, Function *function, Phase phase,
                                      NodeId root, Search *search) {
  Opcode op = node_op(function, root);
  const RuleGroup *group = &matcher->index->current[phase];
  search->matcher = matcher;
  search->function = function;
  search->literals = matcher->index->automata.literals;
  search->nodes[0] = root;
  search->state = LIKELY(group->starts[op]) ? group->starts[op]
                                            : index_make_automaton(matcher, search, group, op);
}

#endif
