/* The pattern engine: loaded rules, and one attempt to rewrite one node. */
#ifndef LDAG_MATCH_MATCHER_H
#define LDAG_MATCH_MATCHER_H

#include "core/graph/graph.h"

typedef enum Phase {
  PHASE_BUILD,
  PHASE_EARLY,
  PHASE_LOWER,
  PHASE_LATE,
  PHASE_SELECT,
  PHASE_PEEPHOLE,
  PHASE_COUNT
} Phase;

/* What the pattern of a walker, or of `ldag.pattern`, bound to one name. */
typedef struct Capture {
  const char *name;
  NodeId node; /* Or 0: then it is a number. */
  Int128 number;
} Capture;

/* What the engine asks of its host. Any function may be NULL; without `walk`, walkers are skipped.
   They report errors through `context_fail`. */
typedef struct MatcherHost {
  void *user;
  /* Runs a walker whose pattern matched, with the cursor before the root. Returns the root's
     replacement, which the engine puts in; the root itself if only other nodes changed; else 0. */
  NodeId (*walk)(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                 const Capture *captures, uint32_t count);
  /* Each gets one line, without a newline. */
  void (*trace)(void *user, const char *line, size_t size);
  void (*warn)(void *user, const char *line, size_t size);
} MatcherHost;

typedef struct Matcher {
  Context *context;
  MatcherHost host;
  uint64_t fuel;    /* How many combines may fire in one run; `UINT64_MAX` for no limit. */
  uint64_t firings; /* Of combines, in this run. Lower and select rules are not counted. */
  bool combines_off; /* For the rest of this phase of this function, after a cycle. */
  struct RuleSet *rules;
} Matcher;

/* Cannot fail. */
void matcher_init(Matcher *matcher, Context *context);
void matcher_free(Matcher *matcher);
/* Starts a run over a module: picks the rules of its target, and counts firings from 0. */
void matcher_begin(Matcher *matcher, const struct Module *module);
/* By opcode, selected ones included: whether the phase has a rule with that root. */
const bool *matcher_wanted(const Matcher *matcher, Phase phase);

/* Tries the phase's rules on the node. Returns 0 if none fired. Otherwise the rule's result is in
   place, and this is it: the root itself if it stays, else the root is removed. The caller sweeps.
   The caller sets the cursor before the root. A floating root, which only selection has, is not
   replaced: the result is built at the cursor and returned. */
NodeId matcher_rewrite(Matcher *matcher, Function *function, Phase phase, NodeId root);
/* Warns that the rules which fired last keep undoing each other, and sets `combines_off`. In the
   lower and select phases that is a failure instead. */
void matcher_report_cycle(Matcher *matcher, const Function *function, Phase phase);

#endif
