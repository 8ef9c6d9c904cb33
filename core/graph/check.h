/* The type rules, and the verifier. */
#ifndef LDAG_GRAPH_CHECK_H
#define LDAG_GRAPH_CHECK_H

#include "core/graph/graph.h"

/* Why a target-independent node with operands of these types is ill-typed, or NULL. The draft's
   `operands` are not read, so a node can be checked before they exist. Calls and returns are
   checked against their signatures. */
const char *check_types(const Function *function, const Draft *draft, const Type *operand_types);
/* The same for a draft whose operands exist, or for a node. */
const char *check_draft(const Function *function, const Draft *draft);
const char *check_node(const Function *function, NodeId node);

/* Fails unless every invariant of the graph holds. `step` names what has just run. */
void graph_verify(Function *function, const char *step);

#endif
