/* Copies of blocks: within a function, or from a callee into its caller. */
#ifndef LDAG_TRANSFORM_COPY_H
#define LDAG_TRANSFORM_COPY_H

#include "core/graph/graph.h"

/* All zeros but for `to` is a fresh one. It can make any number of copies, each in time linear in
   what is copied, and knows the counterparts in the latest. */
typedef struct Copier {
  Function *to;
  const Function *from;
  IndexList nodes, blocks; /* By the original's number; 0 for what was not copied. */
  IndexList copied;        /* The original blocks. */
  IndexList mapped;        /* The original nodes. */
  IndexList slots;         /* Of another function; the caller fills it. */
  LocationId call;         /* Where that function is inlined. */
  IndexList locations;     /* By the original's; the first is the call of this one copy. */
  bool has_variables;      /* `clone_blocks` has made slots that are to be promoted. */
} Copier;

/* Forgets the last copy. */
void copier_begin(Copier *copier, const Function *from);
/* Due for a copy from another function, once its slots are there. Its locations and variables are
   then those of an inlined frame; if it has none and no stand-in, all of it lies at the call. */
void copier_inline_at(Copier *copier, LocationId call);
/* Makes `value` the counterpart of a node, which is then not copied. */
void copier_map(Copier *copier, NodeId node, NodeId value);
/* The counterpart. Within one function, what was not copied is its own. */
NodeId copier_node(Copier *copier, NodeId node);
BlockId copier_block(const Copier *copier, BlockId block);
/* Copies the blocks and the edges that leave them. An edge to one of them goes to its copy. No edge
   from elsewhere enters a copy. */
void copier_copy(Copier *copier, const BlockId *blocks, uint32_t count);

/* The same within the function. A value that is used outside the blocks then has two definitions,
   so it goes through a variable, which `clone_finish` makes into phis. The entry and blocks
   whose address is taken cannot be cloned. */
void clone_blocks(Copier *copier, const BlockId *blocks, uint32_t count);
/* Moves an edge, given as its source and successor, from a block to a clone of it, or back. */
void clone_redirect(Function *function, Edge from, BlockId to);
/* Once the edges are in place, after any number of clones. It analyses the graph. */
void clone_finish(Copier *copier);

#endif
