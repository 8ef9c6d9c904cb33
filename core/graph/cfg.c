/* Edits of blocks and edges. An edge knows its index at its other end, so each takes constant time
   apart from the phis that it touches. */
#include "core/graph/cfg.h"
#include "core/graph/invoke.h"

BlockId cfg_add_block(Function *function) {
  LIST_PUSH(function->arena, function->blocks, (Block){.state = ++function->state_count});
  function->edges_changed = true;
  return function->blocks.count - 1;
}

void cfg_add_edge(Function *function, BlockId from, BlockId to) {
  EdgeList *out = &block_at(function, from)->successors,
           *in = &block_at(function, to)->predecessors;
  LIST_RESERVE(function->scratch, *out, (size_t)out->count + 1);
  LIST_RESERVE(function->scratch, *in, (size_t)in->count + 1);
  out->items[out->count] = (Edge){to, in->count};
  in->items[in->count++] = (Edge){from, out->count++};
  function->edges_changed = true;
}

void cfg_copy_edge(Function *function, BlockId from, BlockId model, uint32_t successor) {
  Edge edge = block_at(function, model)->successors.items[successor];
  cfg_add_edge(function, from, edge.block);
  FOR_EACH_PHI(function, edge.block, phi)
  graph_add_operand(function, phi, node_operand(function, phi, edge.index));
}

/* Makes `edge` that successor of the block, at both ends. */
static void set_successor(Function *function, BlockId block, uint32_t index, Edge edge) {
  block_at(function, block)->successors.items[index] = edge;
  block_at(function, edge.block)->predecessors.items[edge.index] = (Edge){block, index};
  function->edges_changed = true;
}

void cfg_remove_edge(Function *function, BlockId from, uint32_t successor) {
  EdgeList *out = &block_at(function, from)->successors;
  Edge edge = out->items[successor];
  EdgeList *in = &block_at(function, edge.block)->predecessors;
  Edge last = in->items[--in->count];
  if (edge.index != in->count) set_successor(function, last.block, last.index, edge);
  if (successor != --out->count) set_successor(function, from, successor, out->items[out->count]);
  FOR_EACH_PHI(function, edge.block, phi) graph_remove_operand(function, phi, edge.index);
  function->edges_changed = true;
}

void cfg_redirect_edge(Function *function, BlockId from, uint32_t successor, BlockId to,
                       const NodeId *values) {
  cfg_add_edge(function, from, to);
  FOR_EACH_PHI(function, to, phi) graph_add_operand(function, phi, *values++);
  cfg_remove_edge(function, from, successor);
}

void cfg_swap_successors(Function *function, BlockId block) {
  const Edge *edges = block_at(function, block)->successors.items;
  Edge first = edges[0], second = edges[1];
  bool changed = function->edges_changed;
  set_successor(function, block, 0, second);
  set_successor(function, block, 1, first);
  function->edges_changed = changed; /* The order stays a reverse postorder. */
  function->frequencies = NULL;
  float *odds = &block_at(function, block)->odds;
  if (*odds > 0) *odds = 1 / *odds;
}

static NodeId end_with_jump(Function *function, BlockId block) {
  BlockId cursor_block = function->cursor_block;
  NodeId cursor = function->cursor;
  function->cursor_block = block;
  function->cursor = 0;
  NodeId jump = graph_append(function, &(Draft){.op = OP_JUMP});
  function->cursor_block = cursor_block;
  function->cursor = !cursor && cursor_block == block ? jump : cursor;
  return jump;
}

void cfg_add_jump(Function *function, BlockId from, BlockId to) {
  end_with_jump(function, from);
  cfg_add_edge(function, from, to);
}

BlockId cfg_split_edge(Function *function, BlockId from, uint32_t successor) {
  BlockId middle = cfg_add_block(function);
  BlockId to = block_at(function, from)->successors.items[successor].block;
  block_at(function, middle)->cold = block_at(function, from)->cold || block_at(function, to)->cold;
  graph_set_location(function, end_with_jump(function, middle),
                     node_location(function, block_at(function, from)->last));
  cfg_copy_edge(function, middle, from, successor);
  cfg_redirect_edge(function, from, successor, middle, NULL);
  return middle;
}

/* Makes the new block look like a part of what lies around the loop. */
static void place_before_loop(Function *function, BlockId preheader, BlockId header) {
  Block *block = block_at(function, preheader), *head = block_at(function, header);
  block->cold = head->cold;
  block->rank = head->rank;
  block->tree_entry = head->tree_entry;
  block->tree_exit = head->tree_exit;
  block->dominator = head->dominator;
  block->loop = head->outer_loop;
  block->loop_depth = head->loop_depth - 1;
  head->dominator = preheader;
}

BlockId cfg_preheader(Function *function, BlockId header) {
  IndexList entries = {0}, values = {0};
  const EdgeList *edges = &block_at(function, header)->predecessors;
  for (uint32_t index = 0; index < edges->count; index++) {
    const Block *from = block_at(function, edges->items[index].block);
    if (cfg_loop_contains(function, header, edges->items[index].block)) continue;
    if (from->computes_jump || node_op(function, from->last) == OP_INDIRECTBR) return 0;
    if (node_op(function, from->last) == OP_INVOKE && edges->items[index].index == INVOKE_UNWINDS)
      return 0;
    LIST_PUSH(function->scratch, entries, index);
  }
  BlockId first = edges->items[entries.items[0]].block;
  if (entries.count == 1 && node_op(function, block_at(function, first)->last) == OP_JUMP)
    return first;
  BlockId preheader = cfg_add_block(function);
  place_before_loop(function, preheader, header);
  graph_set_location(function, end_with_jump(function, preheader), 0);
  FOR_EACH_PHI(function, header, phi) {
    NodeId merged = graph_phi(function, preheader, node_type(function, phi), 0);
    for (uint32_t index = entries.count; index-- > 0;)
      graph_add_operand(function, merged, node_operand(function, phi, entries.items[index]));
    LIST_PUSH(function->scratch, values, merged);
  }
  /* Backward, since the last edge takes the place of one that goes. */
  for (uint32_t index = entries.count; index-- > 0;) {
    Edge edge = block_at(function, header)->predecessors.items[entries.items[index]];
    cfg_add_edge(function, edge.block, preheader);
    cfg_remove_edge(function, edge.block, edge.index);
  }
  cfg_add_edge(function, preheader, header);
  uint32_t taken = 0;
  FOR_EACH_PHI(function, header, phi) graph_add_operand(function, phi, values.items[taken++]);
  return preheader;
}

/* `to` has no successors. */
static void move_successors(Function *function, BlockId from, BlockId to) {
  EdgeList edges = block_at(function, from)->successors;
  block_at(function, from)->successors = (EdgeList){0};
  block_at(function, to)->successors = edges;
  for (uint32_t i = 0; i < edges.count; i++) set_successor(function, to, i, edges.items[i]);
}

BlockId cfg_split_block(Function *function, NodeId node) {
  BlockId head = node_at(function, node)->block, tail = cfg_add_block(function);
  Block *upper = block_at(function, head), *lower = block_at(function, tail);
  Place *places = function->places;
  lower->first = node;
  lower->last = upper->last;
  lower->cold = upper->cold;
  lower->odds = upper->odds;
  lower->computes_jump = upper->computes_jump;
  upper->odds = 0;
  upper->computes_jump = false;
  upper->last = places[node].previous;
  if (upper->last)
    places[upper->last].next = 0;
  else
    upper->first = 0;
  places[node].previous = 0;
  upper->state = places[node].state;
  FOR_EACH_NODE(function, tail, moved) node_at(function, moved)->block = tail;
  graph_renumber(function, tail);
  move_successors(function, head, tail);
  function->locations.latest = node_location(function, node);
  if (function->cursor) function->cursor_block = node_at(function, function->cursor)->block;
  return tail;
}

void cfg_keep_successor(Function *function, BlockId block, uint32_t successor) {
  for (uint32_t i = block_at(function, block)->successors.count; i--;)
    if (i != successor) cfg_remove_edge(function, block, i);
  graph_remove(function, block_at(function, block)->last);
  block_at(function, block)->computes_jump = false;
  end_with_jump(function, block);
}

uint32_t cfg_taken_successor(const Function *function, NodeId branch, NodeId constant) {
  if (node_op(function, constant) != OP_CONST) return 0;
  if (node_op(function, branch) == OP_BR) return !node_at(function, constant)->bits;
  for (uint32_t i = 1; i < node_at(function, branch)->count; i++)
    if (node_operand(function, branch, i) == constant) return i;
  return 0;
}

void cfg_merge_successor(Function *function, BlockId block) {
  Block *upper = block_at(function, block);
  BlockId next = upper->successors.items[0].block;
  Block *lower = block_at(function, next);
  while (node_op(function, lower->first) == OP_PHI) {
    graph_replace(function, lower->first, node_operand(function, lower->first, 0));
    graph_remove(function, lower->first);
  }
  Place *places = function->places, end = places[upper->last];
  graph_remove(function, upper->last);
  FOR_EACH_NODE(function, next, node) {
    node_at(function, node)->block = block;
    places[node].position = end.position++;
    places[node].state = end.state;
    if (node_traits(function, node) & TRAIT_EFFECT) end.state = ++function->state_count;
  }
  *(upper->last ? &places[upper->last].next : &upper->first) = lower->first;
  places[lower->first].previous = upper->last;
  upper->last = lower->last;
  upper->state = end.state;
  upper->cold |= lower->cold && block != ENTRY_BLOCK;
  upper->odds = lower->odds;
  upper->computes_jump = lower->computes_jump;
  lower->first = lower->last = lower->predecessors.count = 0;
  move_successors(function, next, block);
  function->edges_changed = true;
}

void cfg_remove_block(Function *function, BlockId block) {
  const Block *record = block_at(function, block);
  while (record->successors.count) cfg_remove_edge(function, block, record->successors.count - 1);
  while (record->last) graph_remove(function, record->last);
}

static void renumber_edges(EdgeList *edges, const BlockId *numbers) {
  for (uint32_t i = 0; i < edges->count; i++)
    edges->items[i].block = numbers[edges->items[i].block];
}

void cfg_compact(Function *function) {
  BlockId *numbers = ARENA_ZEROED(function->scratch, BlockId, function->blocks.count), count = 1;
  for (BlockId id = ENTRY_BLOCK; id < function->blocks.count; id++) {
    if (block_at(function, id)->address_taken) return;
    if (block_at(function, id)->first) numbers[id] = count++;
  }
  for (BlockId id = ENTRY_BLOCK; id < function->blocks.count; id++) {
    if (!numbers[id]) continue;
    Block *block = block_at(function, numbers[id]);
    *block = *block_at(function, id);
    renumber_edges(&block->predecessors, numbers);
    renumber_edges(&block->successors, numbers);
    block->dominator = numbers[block->dominator];
    block->loop = numbers[block->loop];
    block->outer_loop = numbers[block->outer_loop];
    function->order.items[block->rank] = numbers[id];
    FOR_EACH_NODE(function, numbers[id], node) node_at(function, node)->block = numbers[id];
  }
  function->blocks.count = count;
  function->frequencies = NULL;
  function->cfg_version++;
  graph_insert_at_end(function, ENTRY_BLOCK);
}

bool cfg_available(const Function *function, NodeId value, NodeId place) {
  BlockId home = node_at(function, value)->block, block = node_at(function, place)->block;
  if (!home) return node_is_floating(function, value);
  if (home != block && UNLIKELY(block_invokes(function, home))) {
    NodeId call = invoke_call(function, home);
    if (call && !node_comes_before(function, value, call))
      return invoke_returns_before(function, home, block);
  }
  if (home != block) return cfg_dominates(function, home, block);
  uint32_t position = function->places[value].position;
  if (position != function->places[place].position)
    return position < function->places[place].position;
  do value = node_next(function, value);
  while (value && value != place && function->places[value].position == position);
  return value == place;
}
