/* The edits of graph.h. Each keeps the user lists, the use counts, the memory states and the cache
   of known bits exact. */
#include "core/graph/constant.h"
#include "core/graph/known.h"
#include "core/graph/module.h"

/* How far `node_comes_before` walks among nodes of one position. */
enum { ORDER_SEARCH = 256 };

bool node_comes_before(const Function *function, NodeId first, NodeId second) {
  const Place *places = function->places;
  uint32_t position = places[first].position;
  if (position != places[second].position) return position < places[second].position;
  for (unsigned steps = 0; steps < ORDER_SEARCH; steps++) {
    first = places[first].next;
    if (first == second) return true;
    if (!first || places[first].position != position) break;
  }
  return false;
}

void graph_insert_after(Function *function, NodeId node) {
  function->cursor_block = node_at(function, node)->block;
  do node = node_next(function, node);
  while (opcode_is_leading(node_op(function, node)));
  function->cursor = node;
}

void graph_insert_at_end(Function *function, BlockId block) {
  NodeId last = block_at(function, block)->last;
  function->cursor_block = block;
  function->cursor = node_traits(function, last) & TRAIT_TERMINATOR ? last : 0;
}

/* Node 0 and floating nodes only count theirs. */
static inline bool opcode_lists_uses(Opcode op) { return op != OP_DEAD && !opcode_is_floating(op); }

static void enqueue(Function *function, NodeId node) {
  LIST_PUSH(function->arena, function->queue, node);
  node_at(function, node)->marks |= MARK_QUEUED;
}

void graph_touch(Function *function, NodeId node) {
  if (function->watching &&
      (node_at(function, node)->marks & (MARK_VISITED | MARK_QUEUED)) == MARK_VISITED)
    enqueue(function, node);
}

static inline void link_in(Node *nodes, Use *uses, UseId use, NodeId user, NodeId value) {
  Node *node = &nodes[value];
  UseId next = node->first_use;
  uses[use] = (Use){value, user, next, 0};
  node->use_count++;
  /* A branch would be mispredicted at every other constant. Use 0 takes the stray write. */
  uses[next].previous = use;
  node->first_use = opcode_lists_uses(node->op) ? use : 0;
}

static inline void link_use(Function *function, UseId use, NodeId user, NodeId value) {
  link_in(function->nodes.items, function->uses.items, use, user, value);
  if (UNLIKELY(function->objects)) LIST_PUSH(function->scratch, function->relinked, use);
}

static inline void unlink_use(Function *function, UseId use) {
  Use *uses = function->uses.items;
  NodeId value = uses[use].value;
  Node *node = node_at(function, value);
  node->use_count--;
  if (!opcode_lists_uses(node->op)) return;
  if (uses[use].previous)
    uses[uses[use].previous].next = uses[use].next;
  else
    node->first_use = uses[use].next;
  uses[uses[use].next].previous = uses[use].previous;
  if (node->use_count == 0)
    LIST_PUSH(function->arena, function->orphans, value);
  else if (node->use_count == 1)
    graph_touch(function, uses[node->first_use].user);
}

static ALWAYS_INLINE void link_at_cursor(Function *function, NodeId node, bool effect) {
  Place *places = function->places;
  Block *block = block_at(function, function->cursor_block);
  NodeId next = function->cursor, previous = next ? places[next].previous : block->last;
  if (previous)
    places[previous].next = node;
  else
    block->first = node;
  if (!next) {
    places[node] = (Place){previous, 0, places[previous].position + 1, block->state};
    block->last = node;
    if (effect) block->state = ++function->state_count;
    return;
  }
  places[node] = places[next];
  places[node].next = next;
  places[next].previous = node;
  if (!effect) return;
  /* The nodes before are relabelled, not those after: a forward pass then meets each only once. */
  uint32_t old = places[node].state, fresh = ++function->state_count;
  for (; node && places[node].state == old; node = places[node].previous)
    places[node].state = fresh;
}

static inline void unlink_place(Function *function, NodeId node) {
  Place *places = function->places;
  Block *block = block_at(function, node_at(function, node)->block);
  NodeId previous = places[node].previous, next = places[node].next;
  if (previous)
    places[previous].next = next;
  else
    block->first = next;
  if (next)
    places[next].previous = previous;
  else
    block->last = previous;
  if (function->cursor == node) function->cursor = next;
}

static ALWAYS_INLINE UseId add_uses(Function *function, NodeId user, const Draft *draft) {
  uint32_t count = draft->count;
  if (UNLIKELY(count > MAX_OPERANDS)) function_fail(function, "too many operands");
  UseId first = function->uses.count;
  LIST_RESERVE(function->arena, function->uses, (size_t)first + count);
  function->uses.count = first + count;
  Node *nodes = function->nodes.items;
  Use *uses = function->uses.items;
  const NodeId *operands = draft->operands;
  for (uint32_t i = 0; i < count; i++)
    link_in(nodes, uses, first + i, user, LIKELY(operands) ? operands[i] : 0);
  return first;
}

static ALWAYS_INLINE NodeId add_node(Function *function, const Draft *draft, BlockId block) {
  NodeId node = function->nodes.count;
  if (UNLIKELY(node >= function->nodes.capacity)) graph_reserve(function, 1);
  UseId first = add_uses(function, node, draft);
  function->nodes.count = node + 1;
  *node_at(function, node) = (Node){.op = draft->op,
                                    .flags = draft->flags,
                                    .type = draft->type,
                                    .first = first,
                                    .attribute = draft->attribute,
                                    .count = draft->count,
                                    .block = block};
  return node;
}

NodeId graph_add_floating(Function *function, const Draft *draft) {
  NodeId node = add_node(function, draft, 0);
  function->places[node] = (Place){0};
  if (function_has_locations(function)) locations_inherit(function, 0);
  return node;
}

NodeId graph_append(Function *function, const Draft *draft) {
  bool effect = flagged_traits(function, draft->op, draft->flags) & TRAIT_EFFECT;
  NodeId node = add_node(function, draft, function->cursor_block);
  link_at_cursor(function, node, effect);
  if (!effect) LIST_PUSH(function->arena, function->orphans, node);
  if (function->watching) enqueue(function, node);
  if (function_has_locations(function)) locations_inherit(function, function->cursor);
  return node;
}

NodeId graph_placeholder(Function *function, Type type) {
  return graph_add_floating(function, &(Draft){.op = OP_PARAMETER, .type = type});
}

NodeId graph_phi(Function *function, BlockId block, Type type, uint32_t count) {
  BlockId cursor_block = function->cursor_block;
  NodeId cursor = function->cursor;
  function->cursor_block = block;
  function->cursor = block_at(function, block)->first;
  LocationId latest = function->locations.latest;
  NodeId phi = graph_append(function, &(Draft){.op = OP_PHI, .type = type, .count = count});
  function->locations.latest = latest;
  function->cursor_block = cursor_block;
  function->cursor = cursor;
  return phi;
}

static inline void note_change(Function *function, NodeId node) {
  if (node_at(function, node)->marks & MARK_KNOWN) known_forget(function, node);
  graph_touch(function, node);
}

void graph_set_operand(Function *function, NodeId node, uint32_t index, NodeId value) {
  UseId use = node_at(function, node)->first + index;
  if (function->uses.items[use].value == value) return;
  unlink_use(function, use);
  link_use(function, use, node, value);
  note_change(function, node);
}

void graph_add_operand(Function *function, NodeId node, NodeId value) {
  Node *record = node_at(function, node);
  uint32_t count = record->count;
  if (count == MAX_OPERANDS) function_fail(function, "too many operands");
  /* Spare room is a run of uses that have this user and no value. */
  UseId end = record->first + count;
  if (!count || end == function->uses.count || function->uses.items[end].user != node) {
    UseId first = function->uses.count;
    uint32_t room = 2 * count + 2;
    LIST_RESERVE(function->arena, function->uses, (size_t)first + room);
    function->uses.count += room;
    for (uint32_t i = 0; i < count; i++) {
      link_use(function, first + i, node, node_operand(function, node, i));
      unlink_use(function, record->first + i);
      function->uses.items[record->first + i] = (Use){0};
    }
    for (uint32_t i = count; i < room; i++) function->uses.items[first + i] = (Use){.user = node};
    record->first = first;
  }
  link_use(function, record->first + record->count++, node, value);
  note_change(function, node);
}

void graph_remove_operand(Function *function, NodeId node, uint32_t index) {
  Node *record = node_at(function, node);
  graph_set_operand(function, node, index, node_operand(function, node, record->count - 1u));
  unlink_use(function, record->first + --record->count);
  note_change(function, node);
}

void graph_set_flags(Function *function, NodeId node, unsigned flags) {
  Node *record = node_at(function, node);
  if (record->flags == flags) return;
  bool gained = flags & ~(unsigned)record->flags;
  record->flags = (uint16_t)flags;
  known_forget(function, node);
  if (gained)
    FOR_EACH_USE(function, node, use) graph_touch(function, function->uses.items[use].user);
}

void graph_recast(Function *function, NodeId node, const Draft *draft) {
  Node *record = node_at(function, node);
  UseId old = record->first;
  uint32_t old_count = record->count, kept = 0;
  if (draft->count > old_count) {
    record->first = add_uses(function, node, draft);
  } else {
    for (; kept < draft->count; kept++) {
      if (function->uses.items[old + kept].value == draft->operands[kept]) continue;
      unlink_use(function, old + kept);
      link_in(function->nodes.items, function->uses.items, old + kept, node, draft->operands[kept]);
    }
  }
  for (; kept < old_count; kept++) unlink_use(function, old + kept);
  record->op = draft->op;
  record->flags = draft->flags;
  record->type = draft->type;
  record->attribute = draft->attribute;
  record->count = draft->count;
}

void graph_move(Function *function, NodeId node) {
  if (node == function->cursor) return;
  unlink_place(function, node);
  link_at_cursor(function, node, false);
  if (node_at(function, node)->block != function->cursor_block)
    graph_set_location(function, node, 0);
  node_at(function, node)->block = function->cursor_block;
}

void graph_replace(Function *function, NodeId old, NodeId value) {
  if (old == value) return;
  Opcode op = node_op(function, value);
  if (UNLIKELY(op == OP_UNDEF || op == OP_POISON) &&
      (function->types_legal || (op == OP_UNDEF && node_at(function, old)->use_count > 1)))
    value = graph_constant(function, node_type(function, value), 0);
  Node *record = node_at(function, old);
  UseId use = record->first_use;
  record->first_use = 0;
  record->use_count = 0;
  while (use) {
    Use moved = function->uses.items[use];
    bool stays = moved.user == value && op != OP_PHI;
    link_use(function, use, moved.user, stays ? old : value);
    note_change(function, moved.user);
    use = moved.next;
  }
  LIST_PUSH(function->arena, function->orphans, old);
}

void graph_remove(Function *function, NodeId node) {
  Node *record = node_at(function, node);
  if (record->op == OP_DEAD) return;
  for (UseId use = record->first, end = use + record->count; use < end; use++)
    unlink_use(function, use);
  REQUIRE(function->context, record->use_count == 0);
  if (record->block) unlink_place(function, node);
  if (function_has_locations(function) && !node_next(function, node))
    function->locations.latest = node_location(function, node);
  record->op = OP_DEAD;
  record->flags = 0;
  record->count = 0;
  record->block = 0;
}

void graph_sweep(Function *function) {
  while (function->orphans.count) {
    NodeId node = function->orphans.items[--function->orphans.count];
    const Node *record = node_at(function, node);
    if (!record->use_count && record->block && !(node_traits(function, node) & TRAIT_EFFECT))
      graph_remove(function, node);
  }
}

/* Users mostly come after their operands, so a walk down the array seldom needs its stack. */
static const bool *find_live_nodes(Function *function) {
  bool *live = ARENA_ZEROED(function->scratch, bool, function->nodes.count);
  LIST_RESERVE(function->arena, function->stack, function->nodes.count);
  NodeId *stack = function->stack.items;
  const Node *nodes = function->nodes.items;
  const Use *uses = function->uses.items;
  for (NodeId root = function->nodes.count; --root;) {
    live[root] |= (node_traits(function, root) & TRAIT_EFFECT) != 0;
    if (!live[root]) continue;
    uint32_t depth = 0;
    for (NodeId node = root;; node = stack[--depth]) {
      for (UseId use = nodes[node].first, end = use + nodes[node].count; use < end; use++) {
        NodeId operand = uses[use].value;
        if (UNLIKELY(operand > root) && !live[operand]) stack[depth++] = operand;
        live[operand] = true;
      }
      if (!depth) break;
    }
  }
  return live;
}

void graph_remove_dead(Function *function) {
  const bool *live = find_live_nodes(function);
  function->orphans.count = 0;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    Node *record = node_at(function, node);
    if (live[node] || !record->block) continue;
    while (record->count) unlink_use(function, record->first + --record->count);
    LIST_PUSH(function->arena, function->orphans, node);
  }
  graph_sweep(function);
}

void graph_renumber(Function *function, BlockId block) {
  uint32_t position = 0, state = ++function->state_count;
  FOR_EACH_NODE(function, block, node) {
    function->places[node].position = ++position;
    function->places[node].state = state;
    if (node_traits(function, node) & TRAIT_EFFECT) state = ++function->state_count;
  }
  block_at(function, block)->state = state;
}
