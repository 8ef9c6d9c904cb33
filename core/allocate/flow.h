/* The control flow that the allocator works on: the graph's reachable blocks in reverse postorder,
   with an empty block on each edge that may need moves, and an estimate of how often each runs. */
#ifndef LDAG_ALLOCATE_FLOW_H
#define LDAG_ALLOCATE_FLOW_H

#include "core/graph/frequency.h"
#include "core/support/bits.h"
#include "core/target/machine.h"

/* Blocks name each other by their index in `Flow.blocks`. */
typedef struct FlowBlock {
  BlockId source; /* The graph's block; for an edge block, the one that the edge leaves. */
  uint32_t edge;  /* For an edge block, the successor of `source` that it leads to. */
  BlockId label;
  uint8_t exit;
  bool is_edge, cold;
  float frequency;      /* The entry has 1. */
  float first_share;    /* How much of that goes to the first successor. */
  BlockId loop;         /* The graph's header of the innermost loop around it, or 0. */
  uint32_t *successors; /* Parallel to those of the graph's block. */
  uint32_t *predecessors;
  uint32_t successor_count, predecessor_count;
  uint32_t entry_junction, exit_junction; /* See allocation.h. */
  uint32_t first, end; /* Its steps, and once registers are assigned its machine instructions. */
} FlowBlock;

typedef struct Flow {
  Function *function;
  FlowBlock *blocks;
  uint32_t count, label_count;
  uint32_t *index_of; /* By graph block. */
} Flow;

/* Replaces the phis that no edge block could serve, since several indirect jumps lead to one
   address. It adds `spill_register` and `reload_register` nodes, and changes no edge. */
void flow_demote_phis(Function *function);
/* Junctions are numbered below twice the number of blocks. */
Flow flow_build(Function *function, const Frequencies *frequencies);

/* No frame is realigned for a spill. */
static inline uint32_t flow_add_spill_slot(Function *function, unsigned bytes) {
  return graph_add_slot(function, SLOT_SPILL, bytes, bytes < 16 ? trailing_zeros(bytes) : 4, 0);
}

#endif
