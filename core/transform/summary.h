/* What a caller needs to know of a body to judge inlining it. It is worked out when first asked
   for, from the body as the module holds it then. Sizes are those of `size_of_node`. */
#ifndef LDAG_TRANSFORM_SUMMARY_H
#define LDAG_TRANSFORM_SUMMARY_H

#include "core/graph/module.h"

enum { SUMMARY_PARAMETERS = 8 };

typedef struct Summary {
  const Function *body;
  const char *obstacle; /* What `inline_check_body` says. */
  uint32_t size;
  uint64_t frame_bytes;
  /* What would go if a parameter were a constant, and if it pointed into a local. */
  uint32_t if_constant[SUMMARY_PARAMETERS], if_local[SUMMARY_PARAMETERS];
} Summary;

/* NULL if there is no body that is certain to run. */
const Summary *summary_of(Function *caller, SymbolId callee);
/* How much of the call and of its callee would go, were it inlined. */
uint32_t summary_saving(const Function *caller, NodeId call, const Summary *summary);

#endif
