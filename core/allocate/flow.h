/* The control flow that the allocator works on: the graph's reachable blocks in reverse postorder,
   with an empty block on each edge that may need moves, and an estimate of how often each runs. */
#ifndef LDAG_ALLOCATE_FLOW_H
#define LDAG_ALLOCATE_FLOW_H

#include "core/target/machine.h"

enum { NO_BLOCK = INT32_MAX };

/* Blocks name each other by their index in `Flow.blocks`. */
typedef struct FlowBlock {
  BlockId source; /* The graph's block; for an edge block, the one that the edge leaves. */
  uint32_t edge;  /* For an edge block, the successor of `source` that it leads to. */
  BlockId label;
  uint8_t exit;
  bool is_edge, cold;
  float frequency;      /* The entry has 1. */
  float first_share;    /* How much of that goes to the first successor. */
  uint32_t loop;        /* The header of the innermost loop around it, or `NO_BLOCK`. */
  uint32_t *successors; /* Parallel to those of the graph's block. */
  uint32_t *predecessors;
  uint32_t successor_count, predecessor_count;
  /* A junction is a set of block ends that edges join. A value has one location per junction. */
  uint32_t entry_junction, exit_junction;
  uint32_t first, end; /* Its steps, and once registers are assigned its machine instructions. */
} FlowBlock;

typedef struct Flow {
  Function *function;
  FlowBlock *blocks;
  uint32_t count, label_count;
  uint32_t *index_of; /* By graph block. */
} Flow;

/* How often the graph's blocks run. Edges are numbered block by block, from `first_edge`. */
typedef struct Frequencies {
  float *of_block, *of_edge;
  uint32_t *first_edge;
  bool *cold;
} Frequencies;

/* The graph must be analysed. */
Frequencies frequencies_estimate(Function *function);

/* Replaces the phis that no edge block could serve, since several indirect jumps lead to one
   address. It adds `spill_register` and `reload_register` nodes, and changes no edge. */
void flow_demote_phis(Function *function);
/* Junctions are numbered below twice the number of blocks. */
Flow flow_build(Function *function, const Frequencies *frequencies);

/* The first of the bundles and flags that lead up to the node, or the node itself. */
static inline NodeId flow_group_start(const Function *function, NodeId node) {
  for (NodeId before; (before = node_previous(function, node)); node = before)
    if (type_kind(node_type(function, before)) < KIND_OPERAND) break;
  return node;
}

#endif
