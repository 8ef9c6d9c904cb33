/* Finds the variants whose keys hold at a node, in the order in which they are tried. */
#ifndef LDAG_MATCH_AUTOMATON_H
#define LDAG_MATCH_AUTOMATON_H

#include "core/match/matcher.h"
#include "core/match/variants.h"

typedef struct State State;

/* A variant whose keys hold, with all that trying it takes in one place. */
typedef struct Candidate {
  const Word *entry, *code;
  uint32_t rule;
  uint16_t flags; /* Of its record. */
  bool stock;
} Candidate;

enum { LITERAL_BITS_LOG2 = 15 };

/* What the automata of all phases and opcodes share. All zeros but for the arena is a fresh one. */
typedef struct Automata {
  Arena *arena;
  State *spare, *spare_end; /* States lie together, apart from what a search does not read. */
  size_t bytes;             /* That their states and transitions take. */
  /* A bit for the hash of each number that a state asks for. All others lead the same way. */
  uint8_t literals[1 << LITERAL_BITS_LOG2 >> 3];
} Automata;

typedef struct Search {
  const Matcher *matcher;
  Function *function;
  const uint8_t *literals;
  State *state;
  NodeId nodes[PATH_COUNT]; /* By path. */
} Search;

/* The first state of an automaton. The variants must last as long. */
State *automaton_new(Automata *automata, const Search *search, const Variants *variants);

/* Goes on from `search->state` to the first variant whose keys hold; NULL if there is none. */
const Candidate *automaton_run(Search *search);
/* The same once that variant has failed. */
const Candidate *automaton_resume(Search *search);

#endif
