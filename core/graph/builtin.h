/* A builtin is a mechanism with one job, for a pass to run. The script that declares the pass gives
   every setting, so no threshold is written in C. core/pipeline/builtins.c lists them all. */
#ifndef LDAG_GRAPH_BUILTIN_H
#define LDAG_GRAPH_BUILTIN_H

#include "core/graph/graph.h"

/* How far a function has come. It goes through all of these, in this order. */
typedef enum Form {
  FORM_PACKED,    /* It waits in its module. */
  FORM_GENERIC,   /* Any type and any operation. */
  FORM_LEGAL,     /* Only types that the target has registers for. */
  FORM_LOWERED,   /* Only operations that it can select, and calls as its convention has them. */
  FORM_SELECTED,  /* Its instructions, still in SSA. */
  FORM_ALLOCATED, /* `Function.machine` has the code. */
  FORM_EMITTED
} Form;

/* One run of a pass. */
typedef struct PassRun {
  struct Module *module;
  Function *function;     /* For a pass over the module, a work area to copy bodies into. */
  const double *settings; /* In the builtin's order, and within its ranges. */
  bool verify;
  bool (*fires)(const struct PassRun *pass, NodeId subject);
  Arena *temporary; /* Emptied after the pass. */
} PassRun;

/* To be asked just before each change that the code could do without. It numbers and traces the
   change, or says that the fuel is spent. The subject is the node that changes, or 0. */
static inline bool pass_fires(const PassRun *pass, NodeId subject) {
  return pass->fires(pass, subject);
}

enum { MAX_SETTINGS = 12 };

typedef struct Setting {
  const char *name;
  double least, most;
} Setting;

typedef struct Builtin {
  const char *name;
  void (*run)(const PassRun *pass);
  Form needs, leaves;
  bool takes_module; /* It runs once, and not for each function. */
  Setting settings[MAX_SETTINGS];
} Builtin;

#endif
