/* What the branches that dominate a block say of a condition. The search is bounded, so that a
   question takes constant time, and nothing is stored. An answer holds unless the condition is
   poison. */
#ifndef LDAG_GRAPH_IMPLIED_H
#define LDAG_GRAPH_IMPLIED_H

#include "core/graph/graph.h"

typedef enum Implied { IMPLIED_NOTHING, IMPLIED_TRUE, IMPLIED_FALSE } Implied;

static inline Implied implied_opposite(Implied answer) {
  return answer == IMPLIED_TRUE ? IMPLIED_FALSE : answer ? IMPLIED_TRUE : IMPLIED_NOTHING;
}

/* Of an i1, throughout the block. */
Implied implied_condition(Function *function, BlockId block, NodeId condition);
/* The same for an integer compare that need not exist. */
Implied implied_compare(Function *function, BlockId block, Opcode op, NodeId left, NodeId right);
/* Both again, for one who takes an edge, which is given as its source and successor. */
Implied implied_condition_on_edge(Function *function, Edge from, NodeId condition);
Implied implied_compare_on_edge(Function *function, Edge from, Opcode op, NodeId left,
                                NodeId right);

#endif
