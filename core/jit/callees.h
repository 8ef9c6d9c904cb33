/* How a module's code calls the pointers that are passed to it. A pointer has no type, so this is
   all that can tell a host which signature to give a function that it passes. */
#ifndef LDAG_JIT_CALLEES_H
#define LDAG_JIT_CALLEES_H

#include "core/graph/module.h"

typedef struct PointerUse {
  SignatureId signature; /* Of the calls that it reaches; 0 if there are none, or they differ. */
  bool is_kept;          /* It may be called after the function has returned. */
} PointerUse;

/* By symbol: a use for each argument part of a function that has a body, else NULL. */
PointerUse *const *callees_infer(const Module *module, Arena *arena);

/* Whether a call with one signature suits a function with the other. */
bool signatures_agree(const Signature *first, const Signature *second);

#endif
