#include "core/transform/summary.h"
#include "core/analysis/cost.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/transform/inline.h"

/* A call through a constant can be inlined in turn. */
enum { DIRECT_CALL_SAVING = 20 };

/* By node: one more than the only parameter that it is computed from, or points into; else 0. */
typedef struct Origin {
  uint8_t value, pointer;
} Origin;

static uint8_t common_origin(const Function *body, const Origin *origins, NodeId node) {
  uint8_t common = 0;
  for (uint32_t i = 0; i < node_at(body, node)->count; i++) {
    NodeId operand = node_operand(body, node, i);
    if (node_is_floating(body, operand)) continue;
    if (!origins[operand].value || (common && common != origins[operand].value)) return 0;
    common = origins[operand].value;
  }
  return common;
}

/* All the ways of a branch but one go, and that one is taken to be of average size. */
static uint32_t size_of_ways(const Function *body, BlockId id, const uint32_t *dominated) {
  const EdgeList *edges = &block_at(body, id)->successors;
  uint32_t total = 0;
  for (uint32_t i = 0; i < edges->count; i++)
    if (block_at(body, edges->items[i].block)->predecessors.count == 1)
      total += dominated[edges->items[i].block];
  return total - total / edges->count;
}

static void weigh_node(Summary *summary, const Function *body, Origin *origins, NodeId id,
                       const uint32_t *dominated) {
  const Node *node = node_at(body, id);
  if (node->op == OP_PARAMETER && node->attribute < SUMMARY_PARAMETERS)
    origins[id] = (Origin){(uint8_t)(node->attribute + 1), (uint8_t)(node->attribute + 1)};
  if (!node->count || node_traits(body, id) & TRAIT_PINNED) return;
  Origin first = origins[node_operand(body, id, 0)];
  NodeId address = access_address(body, id);
  if (address && origins[address].pointer) summary->if_local[origins[address].pointer - 1]++;
  if (node->op == OP_PTRADD && node_is_constant(body, node_operand(body, id, 1)))
    origins[id].pointer = first.pointer;
  if (node->op == OP_CALL && first.value)
    summary->if_constant[first.value - 1] += DIRECT_CALL_SAVING;
  if ((node->op == OP_BR || node->op == OP_SWITCH) && first.value)
    summary->if_constant[first.value - 1] +=
        size_of_node(body, id) + size_of_ways(body, node->block, dominated);
  if (node_traits(body, id) & (TRAIT_READS | TRAIT_EFFECT)) return;
  origins[id].value = common_origin(body, origins, id);
  if (origins[id].value) summary->if_constant[origins[id].value - 1] += size_of_node(body, id);
}

static void measure(Summary *summary, const Function *body) {
  uint32_t *dominated = ARENA_ZEROED(body->scratch, uint32_t, body->blocks.count);
  Origin *origins = ARENA_ZEROED(body->scratch, Origin, body->nodes.count);
  for (uint32_t rank = body->order.count; rank--;) {
    BlockId block = body->order.items[rank];
    FOR_EACH_NODE(body, block, node) dominated[block] += size_of_node(body, node);
    dominated[block_at(body, block)->dominator] += dominated[block];
  }
  summary->size = dominated[ENTRY_BLOCK];
  for (uint32_t rank = 0; rank < body->order.count; rank++)
    FOR_EACH_NODE(body, body->order.items[rank], node)
  weigh_node(summary, body, origins, node, dominated);
  for (uint32_t slot = 0; slot < body->slots.count; slot++)
    if (body->slots.items[slot].kind == SLOT_LOCAL)
      summary->frame_bytes += body->slots.items[slot].size;
}

const Summary *summary_of(Function *caller, SymbolId callee) {
  Module *module = caller->module;
  const Function *stored = inline_body(module, callee);
  const Summary *known = symbol_at(module, callee)->summary;
  if (!stored || (known && known->body == stored)) return stored ? known : NULL;
  const Function *body = inline_unpack(caller, callee);
  Summary *summary = ARENA_ZEROED(&module->arena, Summary, 1);
  summary->body = stored;
  summary->obstacle = inline_check_body(body);
  measure(summary, body);
  return symbol_at(module, callee)->summary = summary;
}

uint32_t summary_saving(const Function *caller, NodeId call, const Summary *summary) {
  uint32_t saving = 0, count = node_at(caller, call)->count - 1;
  for (uint32_t i = 0; i < count && i < SUMMARY_PARAMETERS; i++) {
    NodeId argument = node_operand(caller, call, i + 1);
    int64_t offset = 0;
    if (node_op(caller, address_base(caller, argument, &offset)) == OP_FRAME_SLOT)
      saving += summary->if_local[i];
    else if (node_is_floating(caller, argument))
      saving += summary->if_constant[i];
  }
  return size_of_node(caller, call) + (saving < summary->size ? saving : summary->size);
}
