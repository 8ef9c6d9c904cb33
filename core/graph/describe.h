/* Nodes as text in the notation of the rule language, for traces and messages. */
#ifndef LDAG_GRAPH_DESCRIBE_H
#define LDAG_GRAPH_DESCRIBE_H

#include "core/graph/graph.h"
#include "core/support/buffer.h"

/* A selected instruction's name comes without its `$`. */
const char *describe_opcode(const Function *function, Opcode op);
/* LLVM's spelling, or the name of a register class. */
TypeName describe_type(const Function *function, Type type);
/* Such as `shl{nuw}<i32>(%7, 3)`, on one line. Below `depth` levels a node is only its number. */
void describe_node(const Function *function, NodeId node, unsigned depth, Buffer *text);
/* A space and `[FILE:LINE:COLUMN]`, if the node has a line. */
void describe_location(const Function *function, NodeId node, Buffer *text);
/* Every block with its edges, and a line per node. */
void describe_function(const Function *function, Buffer *text);

#endif
