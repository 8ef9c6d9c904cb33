/* What is known about a value's bits. Each fact holds for every lane, unless the value is poison.
   Searches have a bounded depth; results are cached until the node or one below it changes. */
#ifndef LDAG_GRAPH_KNOWN_H
#define LDAG_GRAPH_KNOWN_H

#include "core/graph/graph.h"

/* Nothing is known about lanes of more than 64 bits, floats and selected values. */
typedef struct KnownBits {
  uint64_t zero, one;
} KnownBits;

typedef struct KnownEntry {
  KnownBits bits;
  uint16_t sign_bits, depth;
} KnownEntry;

KnownBits known_bits(Function *function, NodeId node);
/* How many top bits equal the sign bit, counting it. */
unsigned known_sign_bits(Function *function, NodeId node);
/* Whether the value is provably neither undef nor poison. */
bool known_well_defined(const Function *function, NodeId node);
/* Drops what is cached about the node and about all that was derived from it. */
void known_forget(Function *function, NodeId node);

#endif
