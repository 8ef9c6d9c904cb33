/* Runs the code of one rule on one node. */
#ifndef LDAG_MATCH_MACHINE_H
#define LDAG_MATCH_MACHINE_H

#include "core/graph/implied.h"
#include "core/match/bytecode.h"
#include "core/match/plan.h"

typedef enum Verdict {
  VERDICT_FAILED,
  VERDICT_PLANNED, /* The plan is checked, and ready to be committed. */
  VERDICT_INLINE,  /* The root is a call that can be inlined. */
  VERDICT_YIELDED  /* A walker's or a lone pattern matched: see `machine_captures`. */
} Verdict;

/* The furthest that a rule which is being explained has come. */
typedef struct Progress {
  Miss miss;
  Capture captures[MAX_CAPTURES];
} Progress;

typedef struct Machine {
  const Word *yielded;
  Progress *progress; /* Only a rule that is being explained needs it. */
  /* The last condition that this run has asked the branches about, or 0, and what they said. */
  NodeId condition;
  Implied answer;
  Options options; /* Of the next node to be planned. */
  Int128 registers[REGISTER_COUNT];
  Plan plan;
} Machine;

/* `entry` is where to begin: the code itself, or that of one of its variants. */
Verdict machine_run(Machine *machine, Function *function, Phase phase, const Word *code,
                    const Word *entry, NodeId root);
uint32_t machine_captures(const Machine *machine, Capture captures[MAX_CAPTURES]);

#endif
