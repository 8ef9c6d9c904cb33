/* The allocation checker. It trusts the graph and the blocks, and nothing else of the allocator. */
#ifndef LDAG_ALLOCATE_CHECK_H
#define LDAG_ALLOCATE_CHECK_H

#include "core/allocate/flow.h"

/* What an instruction claims to be. */
typedef struct Origin {
  NodeId node;  /* 0 for a move, load or store of the allocator's. */
  bool swapped; /* Its first two operands have changed places. */
} Origin;

/* Fails unless the code computes the graph, within the target's constraints, and writes no
   register but those in `written` and what calls destroy. Each block's `first` and `end` index
   `code` and `origins`. */
void check_allocation(const Flow *flow, const MachineInstruction *code, const Origin *origins,
                      RegisterSet written);

#endif
