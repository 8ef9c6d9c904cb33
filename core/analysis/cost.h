/* Rough prices of nodes, in simple instructions. Each is 0 for what selection makes a part of its
   users. */
#ifndef LDAG_ANALYSIS_COST_H
#define LDAG_ANALYSIS_COST_H

#include "core/graph/graph.h"

/* The time that it takes. */
unsigned cost_of_node(const Function *function, NodeId node);
/* The room that it takes. */
unsigned size_of_node(const Function *function, NodeId node);
/* That of a block's nodes; infinite if there must be no second copy of it in its function. */
double size_to_copy(const Function *function, BlockId block);

#endif
