/* Block order, dominators and loops.

   Dominators come from the Semi-NCA algorithm (Georgiadis, "Linear-Time Algorithms for Dominators
   and Related Problems", 2005). The simpler iterative one is quadratic on a long run of tests that
   all branch to one block. Every walk keeps its own stack. */
#include "core/graph/cfg.h"
#include "core/graph/constant.h"

/* Indexed by preorder number, from 1. */
typedef struct Vertex {
  BlockId block;
  uint32_t parent, ancestor, semi, best;
  uint32_t remaining; /* Successors that the search has yet to try. */
} Vertex;

typedef struct Analysis {
  Function *function;
  uint32_t *number; /* By block; 0 if it was not reached. */
  uint32_t *stack;
  Vertex *vertices;
  uint32_t count;
} Analysis;

static uint32_t reach(Analysis *analysis, BlockId block, uint32_t parent) {
  uint32_t number = analysis->number[block] = ++analysis->count;
  uint32_t successors = block_at(analysis->function, block)->successors.count;
  analysis->vertices[number] = (Vertex){block, parent, parent, number, number, successors};
  return number;
}

/* The last successor is searched first, so that the first comes first in the order. */
static void search(Analysis *analysis) {
  Function *function = analysis->function;
  IndexList *order = &function->order;
  order->count = 0;
  LIST_RESERVE(function->arena, *order, function->blocks.count);
  for (uint32_t current = reach(analysis, ENTRY_BLOCK, 0); current;) {
    Vertex *vertex = &analysis->vertices[current];
    if (vertex->remaining) {
      BlockId next = block_at(function, vertex->block)->successors.items[--vertex->remaining].block;
      if (!analysis->number[next]) current = reach(analysis, next, current);
    } else {
      analysis->stack[order->count++] = vertex->block;
      current = vertex->parent;
    }
  }
  for (uint32_t rank = 0; rank < order->count; rank++) {
    order->items[rank] = analysis->stack[order->count - 1 - rank];
    block_at(function, order->items[rank])->rank = rank;
  }
}

static void empty_unreachable(const Analysis *analysis) {
  Function *function = analysis->function;
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    if (analysis->number[block]) continue;
    Block *record = block_at(function, block);
    while (record->successors.count) cfg_remove_edge(function, block, record->successors.count - 1);
  }
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    for (NodeId node; !analysis->number[block] && (node = block_at(function, block)->last);) {
      if (node_at(function, node)->use_count)
        graph_replace(function, node, graph_poison(function, node_type(function, node)));
      graph_remove(function, node);
    }
  }
}

/* The least semidominator on the path up from `number` through the vertices above `limit`. */
static uint32_t least_semi(const Analysis *analysis, uint32_t number, uint32_t limit) {
  Vertex *vertices = analysis->vertices;
  uint32_t depth = 0;
  for (uint32_t at = number; vertices[at].ancestor > limit; at = vertices[at].ancestor)
    analysis->stack[depth++] = at;
  while (depth) {
    Vertex *vertex = &vertices[analysis->stack[--depth]], *above = &vertices[vertex->ancestor];
    if (above->best < vertex->best) vertex->best = above->best;
    vertex->ancestor = above->ancestor;
  }
  return vertices[number].best;
}

static void find_dominators(const Analysis *analysis) {
  Function *function = analysis->function;
  Vertex *vertices = analysis->vertices;
  for (uint32_t number = analysis->count; number > 1; number--) {
    Vertex *vertex = &vertices[number];
    const EdgeList *edges = &block_at(function, vertex->block)->predecessors;
    for (uint32_t i = 0; i < edges->count; i++) {
      uint32_t from = analysis->number[edges->items[i].block];
      if (!from) continue;
      uint32_t semi = from <= number ? from : least_semi(analysis, from, number);
      if (semi < vertex->semi) vertex->semi = semi;
    }
    vertex->best = vertex->semi;
  }
  block_at(function, ENTRY_BLOCK)->dominator = 0;
  for (uint32_t number = 2; number <= analysis->count; number++) {
    Vertex *vertex = &vertices[number];
    while (vertex->parent > vertex->semi) vertex->parent = vertices[vertex->parent].parent;
    block_at(function, vertex->block)->dominator = vertices[vertex->parent].block;
  }
}

/* `tree_entry` is a preorder number from 0, and `tree_exit` the last such number in the subtree. */
static void number_tree(const Analysis *analysis) {
  Function *function = analysis->function;
  const IndexList *order = &function->order;
  uint32_t *size = analysis->stack, *next = analysis->number;
  for (uint32_t rank = 0; rank < order->count; rank++) size[order->items[rank]] = 1;
  for (uint32_t rank = order->count; --rank;)
    size[block_at(function, order->items[rank])->dominator] += size[order->items[rank]];
  next[0] = 0;
  for (uint32_t rank = 0; rank < order->count; rank++) {
    BlockId block = order->items[rank];
    Block *record = block_at(function, block);
    record->tree_entry = next[record->dominator];
    record->tree_exit = record->tree_entry + size[block] - 1;
    record->loop = record->outer_loop = 0;
    next[record->dominator] += size[block];
    next[block] = record->tree_entry + 1;
  }
}

/* The header of the outermost loop found so far around the block, or the block itself. */
static BlockId outermost(uint32_t *leader, BlockId block) {
  while (leader[block] != block) block = leader[block] = leader[leader[block]];
  return block;
}

static uint32_t claim_predecessors(const Analysis *analysis, BlockId block, BlockId header,
                                   uint32_t depth) {
  Function *function = analysis->function;
  uint32_t *leader = analysis->number;
  const EdgeList *edges = &block_at(function, block)->predecessors;
  for (uint32_t i = 0; i < edges->count; i++) {
    if (!cfg_dominates(function, header, edges->items[i].block) ||
        !cfg_is_reached(block_at(function, edges->items[i].block)))
      continue;
    block_at(function, header)->loop = header;
    BlockId member = outermost(leader, edges->items[i].block);
    if (member == header) continue;
    Block *record = block_at(function, member);
    if (record->loop)
      record->outer_loop = header;
    else
      record->loop = header;
    leader[member] = header;
    analysis->stack[depth++] = member;
  }
  return depth;
}

/* Inner loops first: each then counts as one block of the loop around it. */
static void find_loops(const Analysis *analysis) {
  Function *function = analysis->function;
  const IndexList *order = &function->order;
  for (BlockId block = 0; block < function->blocks.count; block++) analysis->number[block] = block;
  for (uint32_t rank = order->count; rank--;) {
    BlockId header = order->items[rank];
    uint32_t depth = claim_predecessors(analysis, header, header, 0);
    while (depth)
      depth = claim_predecessors(analysis, analysis->stack[depth - 1], header, depth - 1);
  }
  for (uint32_t rank = 0; rank < order->count; rank++) {
    Block *record = block_at(function, order->items[rank]);
    bool is_header = record->loop == order->items[rank];
    record->loop_depth =
        block_at(function, is_header ? record->outer_loop : record->loop)->loop_depth + is_header;
  }
}

static void analyze(Function *function, bool removes) {
  uint32_t count = function->blocks.count;
  Analysis analysis = {.function = function,
                       .number = ARENA_ZEROED(function->scratch, uint32_t, count),
                       .stack = ARENA_ARRAY(function->scratch, uint32_t, count),
                       .vertices = ARENA_ARRAY(function->scratch, Vertex, count)};
  search(&analysis);
  for (BlockId block = ENTRY_BLOCK; analysis.count + 1 < count && block < count; block++)
    if (!analysis.number[block]) cfg_mark_unreached(block_at(function, block));
  if (removes && analysis.count + 1 < count) empty_unreachable(&analysis);
  find_dominators(&analysis);
  number_tree(&analysis);
  find_loops(&analysis);
  function->edges_changed = !removes;
  function->cfg_version++;
  function->frequencies = NULL;
}

void cfg_analyze(Function *function) {
  if (function->edges_changed) analyze(function, true);
}

void cfg_survey(Function *function) {
  if (function->edges_changed) analyze(function, false);
}
