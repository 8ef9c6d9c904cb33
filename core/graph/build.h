/* The node constructor. It folds constants, puts a lone constant on the right, runs the build
   phase's rules, and reuses an equal pure node of the block. So the result may be any node. */
#ifndef LDAG_GRAPH_BUILD_H
#define LDAG_GRAPH_BUILD_H

#include "core/graph/graph.h"

/* Makes the node at the cursor. The draft must be well typed: see check.h. */
NodeId graph_make(Function *function, const Draft *draft);
/* Does the same for a node that is already placed. Returns it, or what replaced it. */
NodeId graph_simplify(Function *function, NodeId node);

NodeId graph_unary(Function *function, Opcode op, Type type, NodeId operand);
/* The type is that of `left`; for a compare or an overflow test, its lanes of i1. */
NodeId graph_binary(Function *function, Opcode op, NodeId left, NodeId right);
/* The same with a constant on the right, which is sign-extended or cut to fit. */
NodeId graph_binary_constant(Function *function, Opcode op, NodeId left, int64_t right);
NodeId graph_select(Function *function, NodeId condition, NodeId if_true, NodeId if_false);
/* Extends by `extension`, truncates, or does nothing. */
NodeId graph_resize(Function *function, Opcode extension, Type type, NodeId value);
/* The address itself if `offset` is 0. */
NodeId graph_offset(Function *function, NodeId address, int64_t offset);
/* Plain accesses of the whole type. */
NodeId graph_load(Function *function, Type type, NodeId address, unsigned alignment_log2);
NodeId graph_store(Function *function, NodeId value, NodeId address, unsigned alignment_log2);
/* A call of the C library or the compiler's runtime, with at most one result. Integers narrower
   than 64 bits are passed as signed. */
NodeId graph_library_call(Function *function, const char *name, Type result, uint32_t count,
                          const NodeId *arguments);
/* The name of a callee that may be taken for the C library's function of that name, or NULL. */
const char *graph_library_name(const Function *function, NodeId callee);

#endif
