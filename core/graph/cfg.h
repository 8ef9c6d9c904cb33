/* Blocks and edges: editing them, and their order, dominators and loops. */
#ifndef LDAG_GRAPH_CFG_H
#define LDAG_GRAPH_CFG_H

#include "core/graph/graph.h"

BlockId cfg_add_block(Function *function);
/* The next successor of `from` and the next predecessor of `to`. The caller extends the phis. */
void cfg_add_edge(Function *function, BlockId from, BlockId to);
/* The same to where a successor of `model` leads; the phis take what they do on that edge. */
void cfg_copy_edge(Function *function, BlockId from, BlockId model, uint32_t successor);
/* The last successor of `from` takes the place of this one. Phis lose their operand. */
void cfg_remove_edge(Function *function, BlockId from, uint32_t successor);
void cfg_swap_successors(Function *function, BlockId block);
/* Moves `node`, all after it and the successors to a new block. The old one is left unfinished. */
BlockId cfg_split_block(Function *function, NodeId node);
/* Replaces the terminator by a jump to one of its successors. */
void cfg_keep_successor(Function *function, BlockId block, uint32_t successor);

/* Sets `Function.order` and the blocks' analyses, if edges have changed. A block that cannot be
   reached loses its nodes and edges. A loop is a natural one: its header dominates it. */
void cfg_analyze(Function *function);

static inline bool cfg_dominates(const Function *function, BlockId above, BlockId below) {
  const Block *outer = block_at(function, above), *inner = block_at(function, below);
  return outer->tree_entry <= inner->tree_entry && inner->tree_exit <= outer->tree_exit;
}

/* Whether `value` may be an operand of a node that is placed just before `place`. */
bool cfg_available(const Function *function, NodeId value, NodeId place);

#endif
