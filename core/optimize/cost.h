/* A rough price of a node, for weighing a register against computing it again. */
#ifndef LDAG_OPTIMIZE_COST_H
#define LDAG_OPTIMIZE_COST_H

#include "core/graph/graph.h"

/* In simple instructions. It is 0 for what selection makes a part of its users, in any block. */
unsigned cost_of_node(const Function *function, NodeId node);

#endif
