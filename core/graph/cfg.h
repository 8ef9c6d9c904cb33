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
/* That successor becomes `to`, whose phis take the `values`, one each. */
void cfg_redirect_edge(Function *function, BlockId from, uint32_t successor, BlockId to,
                       const NodeId *values);
/* Ends an unfinished block with a jump. The caller extends the phis. */
void cfg_add_jump(Function *function, BlockId from, BlockId to);
/* Puts a new block on the edge. */
BlockId cfg_split_edge(Function *function, BlockId from, uint32_t successor);
/* The one block that enters a loop, and does nothing else at its end. It is made if need be; the
   analyses of the other blocks stay usable. 0 if a computed jump or unwinding enters the loop. */
BlockId cfg_preheader(Function *function, BlockId header);
void cfg_swap_successors(Function *function, BlockId block);
/* Moves `node`, all after it and the successors to a new block. The old one is left unfinished. */
BlockId cfg_split_block(Function *function, NodeId node);
/* Replaces the terminator by a jump to one of its successors. */
void cfg_keep_successor(Function *function, BlockId block, uint32_t successor);
/* The successor that a `br` or `switch` takes for a constant. For `undef` any will do. */
uint32_t cfg_taken_successor(const Function *function, NodeId branch, NodeId constant);
/* The block ends in a jump to one that has no other predecessor, and takes over all of that. */
void cfg_merge_successor(Function *function, BlockId block);
/* Empties a block that nothing leads to, and whose values only it and the phis after it use. */
void cfg_remove_block(Function *function, BlockId block);

/* Closes the gaps that emptied blocks have left, unless the address of a block is taken. Only for
   an analysed graph, of whose blocks nobody holds a number. */
void cfg_compact(Function *function);

/* Sets `Function.order` and the blocks' analyses, if edges have changed. A block that cannot be
   reached loses its nodes and edges. A loop is a natural one: its header dominates it. */
void cfg_analyze(Function *function);
/* The same while a function is being edited: it removes nothing. */
void cfg_survey(Function *function);

/* Every block counts as dominating one that cannot be reached. */
static inline void cfg_mark_unreached(Block *block) {
  block->rank = block->tree_entry = UINT32_MAX;
  block->dominator = block->tree_exit = block->loop = block->outer_loop = block->loop_depth = 0;
}
static inline bool cfg_is_reached(const Block *block) { return block->rank != UINT32_MAX; }

static inline bool cfg_loop_contains(const Function *function, BlockId header, BlockId block) {
  uint32_t depth = block_at(function, header)->loop_depth;
  BlockId loop = block_at(function, block)->loop;
  while (block_at(function, loop)->loop_depth > depth) loop = block_at(function, loop)->outer_loop;
  return loop == header;
}

#define FOR_EACH_PHI(function, block, phi)                                                         \
  for (NodeId phi = block_at(function, block)->first; node_op(function, phi) == OP_PHI;            \
       (phi) = node_next(function, phi))

static inline bool cfg_dominates(const Function *function, BlockId above, BlockId below) {
  const Block *outer = block_at(function, above), *inner = block_at(function, below);
  return outer->tree_entry <= inner->tree_entry && inner->tree_exit <= outer->tree_exit;
}

/* Whether `value` may be an operand of a node that is placed just before `place`. */
bool cfg_available(const Function *function, NodeId value, NodeId place);

#endif
