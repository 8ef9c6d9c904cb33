/* Alias analysis: whether two ranges of bytes may overlap, and what a node may do to one.

   Where two addresses share a node, the answer is for one value of that node. So it does not relate
   one round of a loop to the next, unless the node lies outside the loop. */
#ifndef LDAG_ANALYSIS_ALIAS_H
#define LDAG_ANALYSIS_ALIAS_H

#include "core/analysis/object.h"

#define UNKNOWN_SIZE UINT64_MAX

/* `size` bytes at `offset` from `base`. Without a base, any bytes of the object. */
typedef struct Location {
  NodeId base, object;
  int64_t offset;
  uint64_t size;
  uint32_t tag; /* The type that it is accessed as, or 0. */
} Location;

Location location_at(Function *function, NodeId address, uint64_t size);
/* What a load, a store or an atomic operation accesses, or what a `memcpy`, `memmove`, `memset` or
   lifetime marker writes. For any other node it has no base. */
Location location_of_access(Function *function, NodeId node);
/* What a `memcpy` or `memmove` reads. */
Location location_of_source(Function *function, NodeId copy);

bool locations_may_overlap(Function *function, const Location *first, const Location *second);

/* Whether every byte of `inner` is certainly one of `outer`. */
static inline bool location_covers(const Location *outer, const Location *inner) {
  uint64_t start = (uint64_t)inner->offset - (uint64_t)outer->offset;
  return outer->base && outer->base == inner->base && outer->size != UNKNOWN_SIZE &&
         inner->size <= outer->size && start <= outer->size - inner->size;
}

/* A fence, an atomic operation or an unknown call may do both to all that has escaped. */
bool alias_may_read(Function *function, NodeId node, const Location *location);
bool alias_may_write(Function *function, NodeId node, const Location *location);

/* Whether two nodes may touch a common byte. True unless one of them is an access. */
bool alias_may_share_bytes(Function *function, NodeId first, NodeId second);

#endif
