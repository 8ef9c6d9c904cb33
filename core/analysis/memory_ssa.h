/* Memory in SSA form across the function, to find what last wrote a location.

   It is built when first asked for and follows edits. New edges, and a first effect in a block,
   make it start again. That has a budget which is linear in the function; once it is spent, and
   while edges await `cfg_analyze`, a search ends at the top of its block. */
#ifndef LDAG_ANALYSIS_MEMORY_SSA_H
#define LDAG_ANALYSIS_MEMORY_SSA_H

#include "core/analysis/alias.h"

/* A point in the code: just after `node`, or at the top of `block` if that is 0. */
typedef struct Point {
  BlockId block;
  NodeId node;
} Point;

/* The earliest point from which nothing writes the location on any path to the node `place`. It
   dominates `place`. It follows a node that may write the location, or is a join behind which one
   lies, or is where `steps` effects and edges have been looked at. The search also ends once it is
   at or before `enough`, a node that dominates `place`, if that is not 0. */
Point memory_unchanged_since(Function *function, const Location *location, NodeId place,
                             NodeId enough, uint32_t steps);

/* Whether nothing in the loop writes a location whose address is the same in every round. */
bool memory_unchanged_in_loop(Function *function, const Location *location, BlockId header,
                              uint32_t steps);

/* For a plain load or store: the plain store that dominates it and may write some of its bytes,
   with nothing between them that may write any. Else 0. */
NodeId memory_reaching_store(Function *function, NodeId access);

#endif
