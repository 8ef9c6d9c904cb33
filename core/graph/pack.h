/* A body that has been read waits in its module with its nodes packed, at a quarter of their size.
   Its blocks and other lists are as ever; `function_copy` gives a whole graph again. */
#ifndef LDAG_GRAPH_PACK_H
#define LDAG_GRAPH_PACK_H

#include "core/graph/graph.h"

typedef struct PackedNode {
  uint16_t op, flags;
  Type type;
  union {
    struct {
      uint32_t attribute, count;
    };
    uint64_t bits;
  };
} PackedNode;

/* Floating nodes come first, and then those of each block in order. */
typedef struct Packed {
  PackedNode *nodes;
  NodeId *operands; /* Of one node after another. */
  uint32_t node_count, operand_count;
  NodeId first_placed;
} Packed;

/* `to` has the blocks of `from` already. Gives each node's new number, in `from->scratch`. */
const NodeId *function_pack_nodes(Function *to, const Function *from);
void function_unpack_nodes(Function *to, const Packed *from);

/* Calls `visit` for each use of a symbol's address in a body, packed or not. */
typedef void (*SymbolVisitor)(void *user, uint32_t symbol, bool is_called);
void function_visit_symbols(const Function *body, SymbolVisitor visit, void *user);

#endif
