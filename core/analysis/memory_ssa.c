/* A version of memory is made by an effect, or by a join of different versions. Within a block the
   graph's states already are such versions, so this file adds the ones between blocks: it names
   each by the block at whose end it holds. A block that has no effect and no join passes on the
   version before it, and a search steps over any number of those at once.

   A search crosses a join if nothing writes on any path back to the join's dominator. */
#include "core/analysis/memory_ssa.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"

enum { LEAST_BUDGET = 100000, BUDGET_PER_NODE = 64, STEPS_FOR_A_SCRIPT = 500 };

typedef struct BlockMemory {
  BlockId entry, exit; /* Versions. The entry's is 0 for a join, and in the entry block. */
  uint32_t search;     /* The last that looked at this block. */
  bool has_effect, loop_has_effect;
} BlockMemory;

typedef struct MemorySsa {
  LIST(BlockMemory) blocks;
  uint32_t cfg_version;
  NodeId seen; /* The nodes before this one are accounted for. */
  bool is_stale;
  IndexList first_of_state; /* Guesses, which are checked at each use. */
  IndexList waiting;
  uint32_t search_count;
  uint64_t spent;
} MemorySsa;

static bool has_budget(const Function *function) {
  return function->memory_ssa->spent <
         LEAST_BUDGET + (uint64_t)BUDGET_PER_NODE * function->nodes.count;
}

/* Branches and returns are effects only so that they stay in place. */
static bool makes_version(const Function *function, NodeId node) {
  Opcode op = node_op(function, node);
  return node_traits(function, node) & TRAIT_EFFECT && op != OP_JUMP && op != OP_BR &&
         op != OP_SWITCH && op != OP_RET;
}

/* The one version that all edges bring, or 0. A loop without effects brings back what entered. */
static BlockId entry_version(const Function *function, const BlockMemory *blocks, BlockId id) {
  const Block *block = block_at(function, id);
  BlockId version = 0;
  for (uint32_t i = 0; i < block->predecessors.count; i++) {
    BlockId from = block->predecessors.items[i].block;
    if (block_at(function, from)->rank >= block->rank) {
      if (blocks[id].loop_has_effect || !cfg_dominates(function, id, from)) return 0;
    } else if (version && version != blocks[from].exit) {
      return 0;
    } else {
      version = blocks[from].exit;
    }
  }
  return version;
}

static void place_versions(const Function *function, MemorySsa *ssa) {
  BlockMemory *blocks = ssa->blocks.items;
  const IndexList *order = &function->order;
  for (uint32_t rank = order->count; rank--;) {
    BlockId id = order->items[rank];
    const Block *block = block_at(function, id);
    if (blocks[id].has_effect) blocks[block->loop].loop_has_effect = true;
    if (block->loop == id && blocks[id].loop_has_effect)
      blocks[block->outer_loop].loop_has_effect = true;
  }
  for (uint32_t rank = 0; rank < order->count; rank++) {
    BlockId id = order->items[rank];
    blocks[id].entry = entry_version(function, blocks, id);
    blocks[id].exit = blocks[id].has_effect || !blocks[id].entry ? id : blocks[id].entry;
  }
  ssa->spent += order->count;
  ssa->is_stale = false;
}

/* Whether the versions between blocks can be trusted. */
static bool follow_edits(Function *function) {
  if (!function->memory_ssa) function->memory_ssa = ARENA_ZEROED(function->scratch, MemorySsa, 1);
  MemorySsa *ssa = function->memory_ssa;
  if (function->edges_changed) return false;
  if (!ssa->blocks.count || ssa->cfg_version != function->cfg_version) {
    if (!has_budget(function)) return false;
    LIST_RESERVE(function->scratch, ssa->blocks, function->blocks.count);
    ssa->blocks.count = function->blocks.count;
    for (BlockId id = 0; id < ssa->blocks.count; id++) ssa->blocks.items[id] = (BlockMemory){0};
    ssa->cfg_version = function->cfg_version;
    ssa->seen = 0;
    ssa->is_stale = true;
    ssa->spent += function->nodes.count;
  }
  for (; ssa->seen < function->nodes.count; ssa->seen++) {
    if (!makes_version(function, ssa->seen)) continue;
    BlockMemory *block = &ssa->blocks.items[node_at(function, ssa->seen)->block];
    ssa->is_stale |= !block->has_effect;
    block->has_effect = true;
  }
  if (ssa->is_stale && has_budget(function)) place_versions(function, ssa);
  return !ssa->is_stale;
}

/* The last node before this one that has another state, or 0. That is an effect, unless one has
   been removed there. Past the budget it is simply the node before. */
static NodeId previous_state(Function *function, NodeId node) {
  MemorySsa *ssa = function->memory_ssa;
  const Place *places = function->places;
  uint32_t state = places[node].state;
  NodeId before = places[node].previous;
  if (!before || places[before].state != state) return before;

  IndexList *firsts = &ssa->first_of_state;
  if (state >= firsts->count) {
    LIST_RESERVE(function->scratch, *firsts, (size_t)function->state_count + 1);
    while (firsts->count <= function->state_count) firsts->items[firsts->count++] = 0;
  }
  NodeId first = firsts->items[state];
  if (node_at(function, first)->block != node_at(function, node)->block ||
      places[first].state != state || places[places[first].previous].state == state) {
    if (!has_budget(function)) return before;
    for (first = before; places[places[first].previous].state == state; ssa->spent++)
      first = places[first].previous;
    firsts->items[state] = first;
  }
  return places[first].previous;
}

typedef struct Search {
  Function *function;
  const Location *location;
  uint32_t steps;
} Search;

static bool take_step(Search *search) {
  if (!search->steps) return false;
  search->steps--;
  return true;
}

/* From `node` back to the top of its block: the first that may write, or that lies at or before the
   node `enough` of that block, or at which the steps run out. */
static NodeId search_block(Search *search, NodeId node, NodeId enough) {
  Function *function = search->function;
  for (; node; node = previous_state(function, node))
    if ((enough && function->places[node].position < function->places[enough].position) ||
        !take_step(search) || alias_may_write(function, node, search->location))
      break;
  return node;
}

static NodeId search_whole_block(Search *search, BlockId block, NodeId enough) {
  if (!search->function->memory_ssa->blocks.items[block].has_effect) return 0;
  return search_block(search, block_at(search->function, block)->last, enough);
}

static void queue_version(Function *function, BlockId version) {
  MemorySsa *ssa = function->memory_ssa;
  if (ssa->blocks.items[version].search == ssa->search_count) return;
  ssa->blocks.items[version].search = ssa->search_count;
  LIST_PUSH(function->scratch, ssa->waiting, version);
}

/* Queues the versions that meet at a join; with `only_back`, those that come round its loop. */
static bool queue_edges(Search *search, BlockId join, bool only_back) {
  Function *function = search->function;
  const EdgeList *edges = &block_at(function, join)->predecessors;
  for (uint32_t i = 0; i < edges->count; i++) {
    BlockId from = edges->items[i].block;
    if (!take_step(search)) return false;
    if (!only_back || cfg_dominates(function, join, from))
      queue_version(function, function->memory_ssa->blocks.items[from].exit);
  }
  return true;
}

/* Whether no path that leads from the version `bound` to the join writes the location. */
static bool search_paths(Search *search, BlockId join, BlockId bound, bool only_back) {
  Function *function = search->function;
  MemorySsa *ssa = function->memory_ssa;
  ssa->waiting.count = 0;
  ssa->blocks.items[bound].search = ++ssa->search_count;
  if (!queue_edges(search, join, only_back)) return false;
  while (ssa->waiting.count) {
    BlockId block = ssa->waiting.items[--ssa->waiting.count];
    if (search_whole_block(search, block, 0)) return false;
    if (ssa->blocks.items[block].entry)
      queue_version(function, ssa->blocks.items[block].entry);
    else if (!queue_edges(search, block, false))
      return false;
  }
  return true;
}

/* Whether the node is in the block or in one that the block dominates. */
static bool lies_under(const Function *function, NodeId node, BlockId block) {
  BlockId home = node_at(function, node)->block;
  return home && cfg_dominates(function, block, home);
}

Point memory_unchanged_since(Function *function, const Location *location, NodeId place,
                             NodeId enough, uint32_t steps) {
  bool crosses_blocks = follow_edits(function);
  const BlockMemory *blocks = function->memory_ssa->blocks.items;
  Search search = {function, location, steps};
  BlockId block = node_at(function, place)->block, last = node_at(function, enough)->block;
  NodeId node = search_block(&search, previous_state(function, place), block == last ? enough : 0);
  while (!node && crosses_blocks && block != ENTRY_BLOCK && !lies_under(function, enough, block)) {
    BlockId version = blocks[block].entry;
    if (!version) {
      /* Behind the join, a base that is made under it may stand for the last round's address. */
      version = blocks[block_at(function, block)->dominator].exit;
      if (lies_under(function, location->base, block) ||
          !search_paths(&search, block, version, false))
        break;
    }
    block = version;
    if (last && block != last && cfg_dominates(function, block, last)) return (Point){last, 0};
    node = search_whole_block(&search, block, block == last ? enough : 0);
  }
  return (Point){block, node};
}

bool memory_unchanged_in_loop(Function *function, const Location *location, BlockId header,
                              uint32_t steps) {
  if (object_constant(function, location->object)) return true;
  if (!follow_edits(function)) return false;
  if (!function->memory_ssa->blocks.items[header].loop_has_effect) return true;
  Search search = {function, location, steps};
  return !search_whole_block(&search, header, 0) && search_paths(&search, header, header, true);
}

NodeId memory_reaching_store(Function *function, NodeId access) {
  const Node *node = node_at(function, access);
  if (!node->block || !access_address(function, access) || !access_is_plain(node)) return 0;
  Location location = location_of_access(function, access);
  NodeId store = memory_unchanged_since(function, &location, access, 0, STEPS_FOR_A_SCRIPT).node;
  bool is_plain = node_op(function, store) == OP_STORE && access_is_plain(node_at(function, store));
  return is_plain && alias_may_write(function, store, &location) ? store : 0;
}
