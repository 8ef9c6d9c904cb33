/* A store, `memset` or copy is dead if on every path its bytes are written again, or its object
   ends, before anything may read them. The search goes forward from each, and is bounded. A local
   that nothing reads at all needs no search. */
#include "core/analysis/alias.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/optimize/optimize.h"
#include "core/optimize/speculate.h"

enum { SETTING_SEARCH };

typedef struct Base {
  bool is_read;   /* As an object. */
  uint8_t writes; /* Up to 2. */
} Base;

typedef struct Search {
  Function *function;
  Base *bases;        /* By node. */
  NodeId *last_start; /* By block: the last store whose search came there. */
  IndexList waiting;
  NodeId store;
  Location location;
  bool is_private; /* A local that has not escaped: no thread, handler or caller can see it. */
  uint32_t steps;
} Search;

static bool is_write(const Node *node) {
  return (node->op == OP_STORE || node->op == OP_MEMSET || node->op == OP_MEMCPY ||
          node->op == OP_MEMMOVE) &&
         access_is_plain(node);
}

/* A path that loops may never reach a later store, and may come back with another base. */
static bool queue_successors(Search *search, BlockId id) {
  Function *function = search->function;
  const Block *block = block_at(function, id);
  for (uint32_t i = 0; i < block->successors.count; i++) {
    BlockId next = block->successors.items[i].block;
    if (!search->steps--) return false;
    if (block_at(function, next)->rank <= block->rank &&
        !(search->is_private && search->location.base == search->location.object))
      return false;
    if (search->last_start[next] == search->store) continue;
    search->last_start[next] = search->store;
    LIST_PUSH(function->scratch, search->waiting, block_at(function, next)->first);
  }
  return true;
}

static bool ends_value(const Search *search, NodeId node) {
  Function *function = search->function;
  const Node *record = node_at(function, node);
  if (opcode_is_marker(record->op))
    return node_operand(function, node, 0) == search->location.object;
  if (!is_write(record)) return false;
  Location written = location_of_access(function, node);
  return location_covers(&written, &search->location);
}

/* Whether nothing sees the bytes from `node` to the end of its block, after which the rest is
   queued. Where control may stop, what outlives the call can still be read. */
static bool is_unseen_from(Search *search, NodeId node) {
  Function *function = search->function;
  BlockId block = node_at(function, node)->block;
  for (; node; node = node_next(function, node)) {
    if (!search->steps--) return false;
    unsigned traits = node_traits(function, node);
    if (!(traits & (TRAIT_READS | TRAIT_EFFECT))) continue;
    if (alias_may_read(function, node, &search->location)) return false;
    if (ends_value(search, node)) return true;
    if (!search->is_private && !(traits & TRAIT_TERMINATOR) && speculate_may_stop(function, node))
      return false;
  }
  return queue_successors(search, block);
}

static bool is_dead(Search *search, NodeId store, uint32_t steps) {
  Function *function = search->function;
  if (node_op(function, store) == OP_STORE) {
    Opcode op = node_op(function, node_operand(function, store, 0));
    if (op == OP_UNDEF || op == OP_POISON) return true;
  }
  Location location = location_of_access(function, store);
  bool is_local = object_kind(function, location.object) == OBJECT_LOCAL;
  if (!is_local && search->bases[location.base].writes < 2) return false;
  search->is_private = is_local && !object_escapes(function, location.object);
  if (search->is_private && !search->bases[location.object].is_read) return true;
  search->store = store;
  search->location = location;
  search->steps = steps;
  search->waiting.count = 0;
  bool is_unseen = is_unseen_from(search, node_next(function, store));
  while (is_unseen && search->waiting.count)
    is_unseen = is_unseen_from(search, search->waiting.items[--search->waiting.count]);
  return is_unseen;
}

static void survey(const Search *search, NodeId node, IndexList *stores) {
  Function *function = search->function;
  const Node *record = node_at(function, node);
  if (opcode_is_marker(record->op)) return;
  uint32_t written = UINT32_MAX;
  if (is_write(record)) {
    written = record->op == OP_STORE;
    int64_t offset = 0;
    Base *base =
        &search->bases[address_base(function, node_operand(function, node, written), &offset)];
    base->writes += base->writes < 2;
    LIST_PUSH(function->scratch, *stores, node);
  }
  for (uint32_t i = 0; i < record->count; i++) {
    NodeId operand = node_operand(function, node, i);
    if (i != written && node_type(function, operand) == TYPE_POINTER)
      search->bases[object_of_address(function, operand)].is_read = true;
  }
}

/* From the last to the first, so that a dead copy frees the stores to its source. */
static void run(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  graph_sweep(function);
  Search search = {.function = function,
                   .bases = ARENA_ZEROED(function->scratch, Base, function->nodes.count),
                   .last_start = ARENA_ZEROED(function->scratch, NodeId, function->blocks.count)};
  IndexList stores = {0};
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    FOR_EACH_NODE(function, function->order.items[rank], node) {
      if (node_traits(function, node) & (TRAIT_READS | TRAIT_EFFECT))
        survey(&search, node, &stores);
    }
  }
  while (stores.count) {
    NodeId store = stores.items[--stores.count];
    if (!is_dead(&search, store, (uint32_t)pass->settings[SETTING_SEARCH]) ||
        !pass_fires(pass, store))
      continue;
    graph_remove(function, store);
    graph_sweep(function);
  }
}

const Builtin builtin_remove_dead_stores = {"remove_dead_stores", run, FORM_GENERIC, FORM_GENERIC,
                                            .settings = {{"search", 0, 10000}}};
