/* The pattern engine: loaded rules, and one attempt to rewrite one node. */
#ifndef LDAG_MATCH_MATCHER_H
#define LDAG_MATCH_MATCHER_H

#include "core/graph/graph.h"
#include "core/support/buffer.h"
#include "core/support/name_table.h"

/* A phase that a script adds has rules of its own, and the constraints of one of these. */
typedef enum Phase {
  PHASE_BUILD,
  PHASE_EARLY,
  PHASE_LOWER,
  PHASE_LATE,
  PHASE_SELECT,
  PHASE_PEEPHOLE,
  PHASE_COUNT
} Phase;

extern const char *const phase_names[PHASE_COUNT];

enum { MAX_CAPTURES = 64, RECENT_FIRINGS = 256 };

/* What the pattern of a walker, or of `ldag.pattern`, bound to one name. */
typedef struct Capture {
  const char *name;
  NodeId node; /* Or 0: then it is a number. */
  Int128 number;
} Capture;

/* Where an attempt got furthest before it failed. */
typedef struct Miss {
  uint32_t rule;
  uint32_t site;      /* As numbered by the rule's compiler. */
  const char *reason; /* Why a result was refused, or NULL. */
  const Capture *captures;
  uint32_t count;
} Miss;

/* What the engine asks of its host. Any function may be NULL; without `walk`, walkers are skipped.
   They report errors through `context_fail`. */
typedef struct MatcherHost {
  void *user;
  /* Runs a walker whose pattern matched, with the cursor before the root. Returns the root's
     replacement, which the engine puts in; the root itself if only other nodes changed; else 0. */
  NodeId (*walk)(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                 const Capture *captures, uint32_t count);
  /* Gets one line, without a newline. */
  void (*trace)(void *user, const char *line, size_t size);
  /* Around each firing; pairs nest where build rules fire on a result. `result` is 0 if nothing
     came of it. The root may be removed by then. */
  void (*before_firing)(void *user, Function *function, uint32_t rule, Phase phase, NodeId root);
  void (*after_firing)(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       NodeId result);
  /* A rule that was compiled for explaining did not fire on a node with its root's opcode. */
  void (*miss)(void *user, Function *function, Phase phase, NodeId root, const Miss *miss);
} MatcherHost;

typedef struct Rule {
  const struct RuleRecord *record; /* image.h */
  const char *image;               /* What the record's offsets count from. */
  uint32_t firings;                /* Since it was loaded. */
  bool disabled;
  bool stock;
  bool blamed; /* A warning of this run has named it. */
} Rule;

typedef struct Matcher {
  Context *context;
  MatcherHost host;
  uint64_t fuel;     /* How many combines may fire in one run; `UINT64_MAX` for no limit. */
  uint64_t firings;  /* Of combines, in this run. Stock lower and select rules are not counted. */
  uint32_t walks;    /* Rises each time a walker runs. */
  bool combines_off; /* For the rest of this phase of this function, after a cycle. */
  bool has_cycled;   /* In this run. */
  bool trace_all;    /* Trace the firings that are not counted too. */

  Arena arena;      /* Images, and the three below. */
  LIST(Rule) rules; /* A rule's number is its index. */
  IndexList loads;  /* The first rule of each image. */
  NameTable names;  /* One more than a rule's number; filled when first needed. */
  uint32_t named_count;
  const struct PassList *passes; /* Of the latest image that has one. */
  const char *stock_image;
  void *mapping; /* Of the one image that came from a file, or NULL. */
  size_t mapping_size;
  uint32_t version; /* Rises with each change to the rules. */

  bool borrows;    /* The rules are another matcher's, and it changes nothing in them. */
  IndexList fired; /* Then this has a rule for each firing, in place of their counts. */

  Arena index_arena, automaton_arena;
  struct Index *index; /* Of the rules of one target. */
  bool index_stale;

  uint32_t depth; /* Of firings inside firings. */
  Arena trace_arena;
  LIST(Buffer) trace_lines; /* Held until the outermost firing ends, to keep them in order. */
  uint32_t recent[RECENT_FIRINGS], recent_count;
} Matcher;

/* Cannot fail. */
void matcher_init(Matcher *matcher, Context *context);
void matcher_free(Matcher *matcher);
/* Gives the matcher the rules of another, until those change. It builds automata of its own. */
void matcher_borrow(Matcher *matcher, const Matcher *owner);

/* Adds a copy of compiled rules, which are tried before all others. The first image is the stock
   one. An image is trusted, like any code. */
void matcher_load(Matcher *matcher, const void *image, size_t size);
/* The same without a copy, for one that is aligned and outlives the matcher. */
void matcher_load_lasting(Matcher *matcher, const void *image, size_t size);
void matcher_load_file(Matcher *matcher, const char *path);
/* Except in the lower and select phases. */
void matcher_disable_rule(Matcher *matcher, uint32_t rule);
bool matcher_find_rule(Matcher *matcher, const char *name, uint32_t *rule);
const char *matcher_rule_name(const Matcher *matcher, uint32_t rule);
/* False for a user's rule, and for a stock one that a user has overridden. */
static inline bool matcher_has_stock_code(const Matcher *matcher, uint32_t rule) {
  return matcher->rules.items[rule].image == matcher->stock_image;
}

/* Starts a run over a module: picks the rules of its target, and counts firings from 0. */
void matcher_begin(Matcher *matcher, const struct Module *module);
/* Before each function. */
void matcher_begin_function(Matcher *matcher);
/* From now on the phase has the rules of these phases, a bit each. */
void matcher_enter_phase(Matcher *matcher, Phase phase, uint32_t phases);
uint32_t matcher_phases(const Matcher *matcher, Phase phase);
/* By opcode, selected ones included: whether the phase has a rule with that root. */
const bool *matcher_wanted(const Matcher *matcher, Phase phase);

/* Tries the phase's rules on the node. Returns 0 if none fired. Otherwise the rule's result is in
   place, and this is it: the root itself if it stays, else the root is removed. The caller sweeps.
   The caller sets the cursor before the root. A floating root, which only selection has, is not
   replaced: the result is built at the cursor and returned. */
NodeId matcher_rewrite(Matcher *matcher, Function *function, Phase phase, NodeId root);
/* Warns that the rules which fired last keep undoing each other, unless one was named before,
   and sets `combines_off`. In the lower and select phases, and with borrowed rules, that is a
   failure instead. */
void matcher_report_cycle(Matcher *matcher, const Function *function, Phase phase);

static inline bool matcher_has_fuel(const Matcher *matcher) {
  return matcher->firings < matcher->fuel;
}

/* By opcode: whether the root of a lone pattern may have it. It lives in `function->scratch`. */
const bool *matcher_pattern_roots(Function *function, const void *pattern);
/* Matches the image of a lone pattern. Returns the number of captures, or -1. The inputs, nodes or
   numbers, are those that it was compiled for. */
int matcher_match_given(Function *function, const void *pattern, NodeId node, const Int128 *inputs,
                        uint32_t input_count, Capture captures[MAX_CAPTURES]);
static inline int matcher_match(Function *function, const void *pattern, NodeId node,
                                Capture captures[MAX_CAPTURES]) {
  return matcher_match_given(function, pattern, node, NULL, 0, captures);
}

#endif
