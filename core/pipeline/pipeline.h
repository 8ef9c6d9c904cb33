/* The passes that scripts have declared, and the driver that takes a module through them. */
#ifndef LDAG_PIPELINE_PIPELINE_H
#define LDAG_PIPELINE_PIPELINE_H

#include "core/graph/builtin.h"
#include "core/match/matcher.h"

enum {
  PASS_DISABLED = 1,
  PASS_CODE_ONLY = 2, /* It does not run where the result is IR. */
  PASS_MODULE = 4,
  PASS_SCRIPT = 8, /* The host runs it. */
  PASS_STOCK = 16
};

/* As lua/ldag/rules/pipeline.lua writes it. The first four are offsets from the start of the list,
   or 0 for none. */
typedef struct PassRecord {
  uint32_t name, target, builtin;
  uint32_t pattern; /* The image of its `on`. */
  uint32_t source;  /* For the Lua package. */
  uint32_t phases;  /* Whose rules it runs, a bit each. */
  uint8_t form;     /* That of the functions that it gets. */
  uint8_t level;    /* The least optimisation level at which it runs. */
  uint8_t flags, spare;
  uint32_t since; /* It skips a function in which nothing has fired from this pass on. */
  double settings[MAX_SETTINGS];
} PassRecord;

typedef struct PassList {
  uint32_t size, count;
  PassRecord records[];
} PassList;

typedef struct Pass {
  const PassRecord *record;
  const char *name, *target;
  const Builtin *builtin; /* NULL for a script or a phase of rules. */
  const void *pattern;
  uint64_t firings, nanoseconds;
} Pass;

typedef struct Pipeline {
  const PassList *list;
  Pass *passes;
  uint32_t count;
} Pipeline;

/* One call of a script's pass. */
typedef struct ScriptRun {
  uint32_t pass;
  struct Module *module;
  Function *function; /* NULL for a pass over the module. */
  Form form;
  IndexList matches; /* Where its pattern matched before the call. */
} ScriptRun;

typedef struct Backend Backend;
typedef void (*Visitor)(void *user, Function *function);

/* One way through the pipeline. */
typedef struct Route {
  uint32_t last;         /* The last pass to run. */
  bool makes_ir;         /* Passes that are only for code are left out. */
  struct Output *output; /* For `emit`. */
  /* Gets each function after the last pass. Without it and an output, the module gets them. */
  Visitor visit;
  void *user;
  uint32_t visit_after; /* For the driver: the pass after which, where that is not the last. */
} Route;

/* pipeline.c */

/* Follows the latest image that has a list of passes. */
Pipeline *pipeline_of(Backend *backend);
/* Whether there is a pass of that name. */
bool pipeline_find(const Pipeline *pipeline, const char *name, uint32_t *index);
/* The last pass that leaves functions in that form. */
uint32_t pipeline_last_in(const Pipeline *pipeline, Form form);
static inline Form pass_leaves(const Pass *pass) {
  return pass->builtin ? pass->builtin->leaves : (Form)pass->record->form;
}
/* The stock phase whose constraints hold for rules and edits in that form. */
static inline Phase form_phase(Form form) {
  return form <= FORM_GENERIC ? PHASE_EARLY : form < FORM_SELECTED ? PHASE_LATE : PHASE_PEEPHOLE;
}

/* builtins.c: the core's, and then each target's. NULL after the last. */
const Builtin *builtin_at(uint32_t index);

/* driver.c */

/* What the builtins of this folder are given. */
typedef struct Turn {
  PassRun run;
  Backend *backend;
  Pass *pass;
  const Route *route;
} Turn;

/* Changes the module, which is a fork of the user's. */
void driver_run(Backend *backend, struct Module *module, const Route *route);
/* Copies the module's body with that index into a work area. */
void driver_unpack(Backend *backend, struct Module *module, uint32_t symbol, Function *function);
void driver_run_passes(Backend *backend, Function *function, const Route *route,
                       const uint32_t *passes, uint32_t count);
/* Charges the time since the last call to a pass; NULL only starts the clock. */
void driver_charge(Backend *backend, Pass *pass);

/* spread.c */

/* Takes the module's first functions through passes that end in `emit`, on several threads where
   the back end may. Returns how many; the rest are the caller's. */
uint32_t spread_functions(Backend *backend, struct Module *module, const Route *route,
                          const IndexList *passes);

#endif
