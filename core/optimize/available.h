/* Where the value of a location can be had without loading it again. */
#ifndef LDAG_OPTIMIZE_AVAILABLE_H
#define LDAG_OPTIMIZE_AVAILABLE_H

#include "core/analysis/memory_ssa.h"

/* The accesses that a pass has noted. All zeros but for the first two is an empty one. */
typedef struct Accesses {
  Function *function;
  uint32_t steps; /* Of one search. */
  LIST(struct AccessEntry) entries;
  IndexList buckets;
} Accesses;

/* Takes in a plain load, a store, a `memset` or the start of a lifetime, and ignores other nodes.
 */
void accesses_note(Accesses *accesses, NodeId node);
/* Whether a noted node other than `but` may supply the location somewhere. */
bool accesses_may_supply(const Accesses *accesses, const Location *location, NodeId but);

/* A noted node that dominates `place`, and says what value of `type` the location holds there; or
   0. In that case `since`, unless it is NULL, is how far back the location is known to be
   unchanged. */
NodeId accesses_find_source(Accesses *accesses, const Location *location, Type type, NodeId place,
                            Point *since);
/* The value of `type` that such a source says is at the location. It is made at the cursor. */
NodeId accesses_value(Function *function, NodeId source, const Location *location, Type type);

#endif
