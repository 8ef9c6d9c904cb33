/* The type rules, and the verifier. */
#ifndef LDAG_GRAPH_CHECK_H
#define LDAG_GRAPH_CHECK_H

#include "core/graph/graph.h"

/* These two take a target-independent draft and a type for each of its operands. They do not read
   its `operands`, so a node can be checked before those exist. */

/* Why it is ill-typed, such as "operand 2 must be i32, not i64", in the function's scratch; or
   NULL. Calls and returns are checked against their signatures. */
const char *check_types(const Function *function, const Draft *draft, const Type *operand_types);
/* Fills in the draft's type and each operand's that is void, where the others determine it or the
   rule names a usual one. Without a known vector, it is a scalar. Nothing is checked. */
void infer_types(const Function *function, Draft *draft, Type *operand_types);

/* `check_types` for a draft whose operands exist, or for a node. */
const char *check_draft(const Function *function, const Draft *draft);
const char *check_node(const Function *function, NodeId node);

/* Fails unless every invariant of the graph holds. `step` names what has just run. */
void graph_verify(Function *function, const char *step);

#endif
