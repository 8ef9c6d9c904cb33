#include "core/transform/copy.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/debug_info.h"
#include "core/graph/invoke.h"
#include "core/graph/promote.h"

static void extend_with_zeros(Arena *arena, IndexList *list, uint32_t count) {
  if (count <= list->count) return;
  LIST_RESERVE(arena, *list, count);
  while (list->count < count) list->items[list->count++] = 0;
}

void copier_begin(Copier *copier, const Function *from) {
  while (copier->mapped.count)
    copier->nodes.items[copier->mapped.items[--copier->mapped.count]] = 0;
  while (copier->copied.count)
    copier->blocks.items[copier->copied.items[--copier->copied.count]] = 0;
  copier->from = from;
  extend_with_zeros(copier->to->scratch, &copier->nodes, from->nodes.count);
  extend_with_zeros(copier->to->scratch, &copier->blocks, from->blocks.count);
}

void copier_map(Copier *copier, NodeId node, NodeId value) {
  extend_with_zeros(copier->to->scratch, &copier->nodes, node + 1);
  LIST_PUSH(copier->to->scratch, copier->mapped, node);
  copier->nodes.items[node] = value;
}

static NodeId import_floating(Copier *copier, NodeId node) {
  Function *to = copier->to;
  const Node *record = node_at(copier->from, node);
  switch (record->op) {
  case OP_CONST: return graph_wide_constant(to, record->type, constant_words(copier->from, node));
  case OP_UNDEF: return graph_undef(to, record->type);
  case OP_POISON: return graph_poison(to, record->type);
  case OP_GLOBAL_ADDRESS: return graph_global_address(to, record->attribute);
  case OP_FRAME_SLOT: return graph_frame_slot(to, copier->slots.items[record->attribute]);
  case OP_POOL_ADDRESS:
    return graph_pool_address(to, copier_node(copier, node_operand(copier->from, node, 0)));
  default: REQUIRE(to->context, record->op == OP_CONST_VECTOR);
  }
  NodeId *lanes = ARENA_ARRAY(to->scratch, NodeId, record->count);
  for (uint32_t lane = 0; lane < record->count; lane++)
    lanes[lane] = copier_node(copier, node_operand(copier->from, node, lane));
  return graph_constant_vector(to, record->type, lanes);
}

NodeId copier_node(Copier *copier, NodeId node) {
  if (node < copier->nodes.count && copier->nodes.items[node]) return copier->nodes.items[node];
  if (copier->from == copier->to) return node;
  copier_map(copier, node, import_floating(copier, node));
  return copier->nodes.items[node];
}

BlockId copier_block(const Copier *copier, BlockId block) {
  BlockId copy = block < copier->blocks.count ? copier->blocks.items[block] : 0;
  return copy ? copy : block;
}

/* A chain of calls is copied from its outer end, which may be too far for recursion. */
static LocationId copier_location(Copier *copier, LocationId location) {
  if (copier->from == copier->to) return location;
  if (!copier->locations.count) return copier->call;
  if (!location) return 0;
  LocationId *copies = copier->locations.items;
  IndexList *chain = &copier->to->stack;
  uint32_t base = chain->count;
  for (LocationId at = location; !copies[at]; at = location_record(copier->from, at)->inlined_at)
    LIST_PUSH(copier->to->arena, *chain, at);
  while (chain->count > base) {
    LocationId at = chain->items[--chain->count];
    SourceLocation copy = *location_record(copier->from, at);
    copy.inlined_at = copies[copy.inlined_at];
    copies[at] = locations_add(copier->to, copy);
  }
  return copies[location];
}

void copier_inline_at(Copier *copier, LocationId call) {
  copier->call = call;
  copier->locations.count = 0;
  if (!call) return;
  if (!function_has_locations(copier->from)) {
    SourceLocation inside = {.scope = debug_stand_in(copier->to->module, copier->from->symbol)};
    if (!inside.scope) return;
    inside.inlined_at = locations_add(copier->to, *location_record(copier->to, call));
    copier->call = locations_add(copier->to, inside);
    return;
  }
  extend_with_zeros(copier->to->scratch, &copier->locations, copier->from->locations.table.count);
  copier->locations.items[0] = locations_add(copier->to, *location_record(copier->to, call));
  for (uint32_t index = 0; index < copier->from->locations.variables.count; index++) {
    SlotVariable variable = copier->from->locations.variables.items[index];
    if (variable.home != HOME_SLOT) continue;
    variable.slot = copier->slots.items[variable.slot];
    variable.inlined_at = copier_location(copier, variable.inlined_at);
    if (!variable.inlined_at) variable.inlined_at = copier->locations.items[0];
    LIST_PUSH(copier->to->arena, copier->to->locations.variables, variable);
  }
}

static bool is_copied(const Copier *copier, BlockId block) {
  return block < copier->blocks.count && copier->blocks.items[block];
}

static uint32_t copy_attribute(const Copier *copier, const Node *node) {
  if (node->op != OP_JUMP_TABLE || copier->from == copier->to) return node->attribute;
  Function *to = copier->to;
  JumpTable table = copier->from->jump_tables.items[node->attribute];
  table.entries = arena_copy(to->scratch, table.entries, table.count * sizeof *table.entries);
  LIST_PUSH(to->arena, to->jump_tables, table);
  return to->jump_tables.count - 1;
}

/* Operands come later, since the blocks may be in any order. A phi gets them with its edges. */
static void copy_nodes(Copier *copier, BlockId block) {
  graph_insert_at_end(copier->to, copier->blocks.items[block]);
  FOR_EACH_NODE(copier->from, block, node) {
    if (node < copier->nodes.count && copier->nodes.items[node]) continue;
    Node old = *node_at(copier->from, node);
    Draft draft = {old.op, old.flags, old.type, copy_attribute(copier, &old), old.count, NULL};
    if (old.op == OP_PHI) draft.count = 0;
    NodeId copy = graph_append(copier->to, &draft);
    copier_map(copier, node, copy);
    if (function_has_locations(copier->to))
      graph_set_location(copier->to, copy,
                         copier_location(copier, node_location(copier->from, node)));
  }
}

static void copy_operands(Copier *copier, BlockId block, NodeId first_copy) {
  FOR_EACH_NODE(copier->from, block, node) {
    NodeId copy = copier->nodes.items[node];
    if (copy < first_copy || node_op(copier->from, node) == OP_PHI) continue;
    for (uint32_t index = 0; index < node_at(copier->from, node)->count; index++)
      graph_set_operand(copier->to, copy, index,
                        copier_node(copier, node_operand(copier->from, node, index)));
  }
}

static void copy_edges(Copier *copier, BlockId block, NodeId first_copy) {
  const Function *from = copier->from;
  for (uint32_t index = 0; index < block_at(from, block)->successors.count; index++) {
    Edge edge = block_at(from, block)->successors.items[index];
    cfg_add_edge(copier->to, copier->blocks.items[block], copier_block(copier, edge.block));
    FOR_EACH_NODE(from, edge.block, phi) {
      if (node_op(from, phi) != OP_PHI) break;
      NodeId taker = is_copied(copier, edge.block) ? copier->nodes.items[phi] : phi;
      if (is_copied(copier, edge.block) && taker < first_copy) continue;
      graph_add_operand(copier->to, taker,
                        copier_node(copier, node_operand(from, phi, edge.index)));
    }
  }
}

static void add_blocks(Copier *copier, const BlockId *blocks, uint32_t count) {
  for (uint32_t index = 0; index < count; index++) {
    BlockId copy = cfg_add_block(copier->to);
    const Block *old = block_at(copier->from, blocks[index]);
    Block *record = block_at(copier->to, copy);
    record->cold = old->cold;
    record->odds = old->odds;
    copier->blocks.items[blocks[index]] = copy;
    LIST_PUSH(copier->to->scratch, copier->copied, blocks[index]);
  }
}

static void fill_blocks(Copier *copier) {
  const IndexList *blocks = &copier->copied;
  NodeId first_copy = copier->to->nodes.count;
  for (uint32_t index = 0; index < blocks->count; index++) copy_nodes(copier, blocks->items[index]);
  for (uint32_t index = 0; index < blocks->count; index++) {
    copy_operands(copier, blocks->items[index], first_copy);
    copy_edges(copier, blocks->items[index], first_copy);
  }
}

void copier_copy(Copier *copier, const BlockId *blocks, uint32_t count) {
  add_blocks(copier, blocks, count);
  fill_blocks(copier);
}

/* A phi uses its operand at the end of the block that the edge leaves. */
static BlockId block_of_use(const Function *function, UseId use) {
  const Node *user = node_at(function, function->uses.items[use].user);
  if (user->op != OP_PHI) return user->block;
  return block_at(function, user->block)->predecessors.items[use - user->first].block;
}

/* Two edges between the same blocks must bring a phi the same value, so they share the load. */
static NodeId load_for_phi(Function *function, UseId use, NodeId slot, Type type) {
  BlockId block = block_of_use(function, use);
  NodeId call = invoke_call(function, block), place = call ? call : block_at(function, block)->last;
  NodeId last = node_previous(function, place);
  for (; node_op(function, last) == OP_LOAD; last = node_previous(function, last))
    if (node_operand(function, last, 0) == slot) return last;
  graph_insert_before(function, place);
  return graph_load(function, type, slot, 0);
}

static void demote_outside_uses(Copier *copier, NodeId value) {
  Function *function = copier->to;
  Type type = node_type(function, value);
  NodeId slot = 0;
  for (UseId use = node_at(function, value)->first_use, next; use; use = next) {
    next = function->uses.items[use].next;
    if (is_copied(copier, block_of_use(function, use))) continue;
    if (!slot)
      slot =
          graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, type_bytes(type), 0, 0));
    NodeId user = function->uses.items[use].user, loaded;
    if (node_op(function, user) == OP_PHI) {
      loaded = load_for_phi(function, use, slot, type);
    } else {
      graph_insert_before(function, user);
      loaded = graph_load(function, type, slot, 0);
    }
    graph_set_operand(function, user, use - node_at(function, user)->first, loaded);
  }
  if (!slot) return;
  graph_insert_after(function, value);
  graph_store(function, value, slot, 0);
  copier->has_variables = true;
}

void clone_blocks(Copier *copier, const BlockId *blocks, uint32_t count) {
  Function *function = copier->to;
  BuildHook build_hook = function->build_hook;
  function->build_hook = NULL;
  copier_begin(copier, function);
  add_blocks(copier, blocks, count);
  for (uint32_t index = 0; index < count; index++)
    FOR_EACH_NODE(function, blocks[index], node) demote_outside_uses(copier, node);
  fill_blocks(copier);
  function->build_hook = build_hook;
}

void clone_redirect(Function *function, Edge from, BlockId to) {
  Edge old = block_at(function, from.block)->successors.items[from.index];
  IndexList values = {0};
  FOR_EACH_PHI(function, old.block, phi) {
    LIST_PUSH(function->scratch, values, node_operand(function, phi, old.index));
  }
  cfg_redirect_edge(function, from.block, from.index, to, values.items);
}

void clone_finish(Copier *copier) {
  cfg_analyze(copier->to);
  if (copier->has_variables) graph_promote_slots(copier->to);
  copier->has_variables = false;
  graph_sweep(copier->to);
}
