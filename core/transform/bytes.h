/* Values as the bytes that memory would hold, for the passes that take accesses away. New nodes go
   at the cursor. Offsets are in memory order, whatever the order of bytes. */
#ifndef LDAG_TRANSFORM_BYTES_H
#define LDAG_TRANSFORM_BYTES_H

#include "core/graph/graph.h"

/* The type that a load or store has in memory. It is void if no integer is that wide, and for an
   `fload`, whose value does not give back every NaN's bits. */
Type bytes_accessed_type(const Function *function, NodeId access);
/* What it reads or writes, in that type. */
NodeId bytes_accessed(Function *function, NodeId access);
/* What a load gives if memory holds `value`, which has that type. */
NodeId bytes_loaded(Function *function, NodeId load, NodeId value);

/* The value of `type` that lies `offset` bytes into `whole`. */
NodeId bytes_extract(Function *function, NodeId whole, uint32_t offset, Type type);
/* `whole` with `part` over its bytes at `offset`. Poison in one does not spread to the other. */
NodeId bytes_insert(Function *function, NodeId whole, uint32_t offset, NodeId part);
/* An integer of `size` bytes that has `part` at `offset`, and zeros elsewhere. */
NodeId bytes_spread(Function *function, NodeId part, uint32_t offset, uint32_t size);
/* The value of `type` whose every byte is this i8. */
NodeId bytes_repeated(Function *function, NodeId byte, Type type);
/* The value of `type` at `offset` in a global that never changes, or 0 if it is not known. */
NodeId bytes_of_constant(Function *function, NodeId global, int64_t offset, Type type);

#endif
