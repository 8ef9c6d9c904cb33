/* How often a function's blocks and edges run. */
#ifndef LDAG_GRAPH_FREQUENCY_H
#define LDAG_GRAPH_FREQUENCY_H

#include "core/graph/graph.h"

/* The entry runs once. Edges are numbered block by block, from `first_edge`. */
typedef struct Frequencies {
  float *of_block, *of_edge;
  uint32_t *first_edge;
  bool *cold;
} Frequencies;

/* Keeps its settings in the module, for every estimate that a later pass asks for. */
extern const struct Builtin builtin_weigh_blocks;

/* Analyses the graph. The estimate is kept until an edge changes. */
const Frequencies *frequencies_estimate(Function *function);

#endif
