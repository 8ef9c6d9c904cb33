#include "core/graph/pack.h"

#include "core/graph/constant.h"

#include <string.h>

static inline void pack_node(Packed *packed, const Function *from, const NodeId *numbers,
                             NodeId id) {
  const Node *node = node_at(from, id);
  PackedNode *small = &packed->nodes[numbers[id]];
  *small = (PackedNode){node->op, node->flags, node->type, {{node->attribute, node->count}}};
  if (node->op == OP_CONST) small->bits = node->bits;
  for (uint32_t i = 0; i < node->count; i++)
    packed->operands[packed->operand_count++] = numbers[node_operand(from, id, i)];
}

static void pack_locations(Function *to, const Function *from, const NodeId *order, NodeId count) {
  LocationId *locations = ARENA_ARRAY(to->arena, LocationId, count);
  locations[0] = 0;
  for (NodeId number = 1; number < count; number++)
    locations[number] = node_location(from, order[number]);
  to->locations.of_nodes = (IndexList){locations, count, count};
}

const NodeId *function_pack_nodes(Function *to, const Function *from) {
  NodeId *numbers = ARENA_ZEROED(from->scratch, NodeId, from->nodes.count);
  NodeId *order = ARENA_ARRAY(from->scratch, NodeId, from->nodes.count + 1), count = 1;
  for (NodeId id = 1; id < from->nodes.count; id++) {
    order[count] = id;
    count += (unsigned)node_is_floating(from, id) & (node_at(from, id)->use_count != 0);
  }
  NodeId first_placed = count;
  for (BlockId block = ENTRY_BLOCK; block < from->blocks.count; block++) {
    if (!block_at(from, block)->first) continue;
    block_at(to, block)->first = count;
    FOR_EACH_NODE(from, block, id) order[count++] = id;
    block_at(to, block)->last = count - 1;
  }
  for (NodeId number = 1; number < count; number++) numbers[order[number]] = number;

  PackedNode *nodes =
      arena_allocate_apart(to->arena, count * sizeof *nodes + from->uses.count * sizeof(NodeId));
  Packed packed = {nodes, (NodeId *)(void *)(nodes + count), count, 0, first_placed};
  for (NodeId number = 1; number < count; number++)
    pack_node(&packed, from, numbers, order[number]);
  to->packed = arena_copy(to->arena, &packed, sizeof packed);
  if (function_has_locations(from)) pack_locations(to, from, order, count);
  return numbers;
}

static inline void unpack_node(Node *nodes, Use *uses, const Packed *from, NodeId id, UseId first,
                               uint32_t count) {
  const PackedNode *small = &from->nodes[id];
  Node *node = &nodes[id];
  node->op = small->op;
  node->flags = small->flags;
  node->type = small->type;
  node->first = first;
  node->attribute = small->attribute;
  node->count = count;
  for (UseId use = first; use < first + count; use++) {
    NodeId value = from->operands[use - 1];
    UseId next = nodes[value].first_use;
    uses[use] = (Use){value, id, next, 0};
    uses[next].previous = use;
    nodes[value].use_count++;
    nodes[value].first_use = value >= from->first_placed ? use : 0;
  }
}

void function_unpack_nodes(Function *to, const Packed *from) {
  to->nodes.count = 0;
  graph_reserve(to, from->node_count);
  to->nodes.count = from->node_count;
  LIST_RESERVE(to->arena, to->uses, (size_t)from->operand_count + 1);
  to->uses.count = from->operand_count + 1;
  Node *nodes = memset(to->nodes.items, 0, from->node_count * sizeof *nodes);
  Place *places = memset(to->places, 0, from->first_placed * sizeof *places);
  Use *uses = to->uses.items;
  uses[0] = (Use){0};

  UseId first = 1;
  for (NodeId id = 1; id < from->first_placed; id++) {
    const PackedNode *small = &from->nodes[id];
    unpack_node(nodes, uses, from, id, first, small->op == OP_CONST ? 0 : small->count);
    if (small->op == OP_CONST) nodes[id].bits = small->bits;
    first += nodes[id].count;
  }
  graph_intern_floating(to, from->first_placed);

  uint32_t state = 0;
  for (BlockId id = ENTRY_BLOCK; id < to->blocks.count; id++) {
    Block *block = block_at(to, id);
    NodeId start = block->first, last = block->last;
    state++;
    for (NodeId node = start; start && node <= last; node++) {
      const PackedNode *small = &from->nodes[node];
      unpack_node(nodes, uses, from, node, first, small->count);
      nodes[node].block = id;
      places[node] = (Place){node - 1, node + 1, node - start + 1, state};
      state += (flagged_traits(to, small->op, small->flags) & TRAIT_EFFECT) != 0;
      first += small->count;
    }
    places[start].previous = places[last].next = 0;
    block->state = state;
  }
  to->state_count = state;
}

static void visit_packed_symbols(const Packed *packed, SymbolVisitor visit, void *user) {
  const NodeId *operand = packed->operands;
  for (NodeId id = 1; id < packed->node_count; id++) {
    const PackedNode *node = &packed->nodes[id];
    for (uint32_t i = 0; node->op != OP_CONST && i < node->count; i++, operand++)
      if (*operand < packed->first_placed && *operand &&
          packed->nodes[*operand].op == OP_GLOBAL_ADDRESS)
        visit(user, packed->nodes[*operand].attribute, node->op == OP_CALL && !i);
  }
}

void function_visit_symbols(const Function *body, SymbolVisitor visit, void *user) {
  if (body->packed) visit_packed_symbols(body->packed, visit, user);
  for (NodeId id = 1; !body->packed && id < body->nodes.count; id++) {
    for (uint32_t i = 0; i < node_at(body, id)->count; i++) {
      const Node *operand = node_at(body, node_operand(body, id, i));
      if (operand->op == OP_GLOBAL_ADDRESS)
        visit(user, operand->attribute, node_op(body, id) == OP_CALL && !i);
    }
  }
}
