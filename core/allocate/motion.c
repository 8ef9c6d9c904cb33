/* Selection makes a constant afresh in each block. Inside a loop that seldom calls, it is moved in
   front of the loop and shared there. That risks little: where registers run short, the allocator
   makes it again at its uses.

   A loop variable and its next value can share a register only if the old one is dead by then, so
   the update goes after the last use of the old one where it can. */
#include "core/allocate/motion.h"
#include "core/graph/cfg.h"
#include "core/graph/module.h"
#include "core/support/name_table.h"

enum { MAX_KEY_OPERANDS = 3, LONGEST_DELAY = 200, DEEPEST_NEST = 4 };

typedef struct Motion {
  Function *function;
  const Frequencies *frequencies;
  float *calls;      /* By header: how often its loop calls. */
  IndexList repeats; /* Nodes in loops that are cheap to make. */
  NameTable hoisted;
} Motion;

static const InstructionInfo *info_of(const Function *function, NodeId node) {
  Opcode op = node_op(function, node);
  return opcode_is_selected(op) ? target_instruction(function->module->target, op) : NULL;
}

/* A phi or a call takes a copy of its operand, and making the value is as cheap as copying it. */
static bool is_worth_a_register(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  if (node->count > MAX_KEY_OPERANDS) return false;
  for (uint32_t i = 0; i < node->count; i++)
    if (!node_is_floating(function, node_operand(function, id, i))) return false;
  FOR_EACH_USE(function, id, use) {
    NodeId user = function->uses.items[use].user;
    const InstructionInfo *info = info_of(function, user);
    uint32_t index = use - node_at(function, user)->first;
    if (!info || info->operands[index].fixed != NO_REGISTER) continue;
    if (index != info->tied || instruction_can_swap(info)) return true;
  }
  return false;
}

static void hoist(Motion *motion, NodeId id) {
  Function *function = motion->function;
  const float *frequency = motion->frequencies->of_block;
  const Node *node = node_at(function, id);
  BlockId home = node->block, loop = block_at(function, home)->loop;
  for (unsigned depth = 0; loop && depth < DEEPEST_NEST; depth++) {
    const Block *header = block_at(function, loop);
    if (4 * motion->calls[loop] > frequency[node->block]) break;
    if (2 * frequency[header->dominator] < frequency[home]) home = header->dominator;
    loop = header->outer_loop;
  }
  if (home == node->block) return;

  uint32_t key[3 + MAX_KEY_OPERANDS] = {home, node->op, node->attribute};
  for (uint32_t i = 0; i < node->count; i++) key[3 + i] = node_operand(function, id, i);
  NameEntry *entry =
      name_table_insert(function->scratch, &motion->hoisted, (const char *)key, sizeof key);
  if (entry->value) {
    graph_replace(function, id, entry->value);
    graph_remove(function, id);
    return;
  }
  entry->name = arena_copy(function->scratch, key, sizeof key);
  entry->value = id;
  graph_insert_before(function, flow_group_start(function, block_at(function, home)->last));
  graph_move(function, id);
}

static bool reads(const Function *function, NodeId node, NodeId value) {
  for (uint32_t i = node_at(function, node)->count; i--;)
    if (node_operand(function, node, i) == value) return true;
  return false;
}

static void delay_update(Function *function, NodeId phi, NodeId update) {
  const InstructionInfo *info = info_of(function, update);
  if (!info || info->traits & (TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED)) return;
  if (!reads(function, update, phi) || flow_group_start(function, update) != update) return;
  NodeId place = 0, node = node_next(function, update);
  bool wanted = false;
  for (unsigned distance = 0; distance < LONGEST_DELAY; distance++) {
    NodeId next = node_next(function, node);
    if (!next || reads(function, node, update)) break;
    wanted |= reads(function, node, phi);
    if (wanted && type_kind(node_type(function, node)) < KIND_OPERAND) {
      place = next;
      wanted = false;
    }
    node = next;
  }
  if (!place || node_op(function, place) == OP_ABI_INCOMING) return;
  graph_insert_before(function, place);
  graph_move(function, update);
}

static void delay_updates(Function *function, BlockId header) {
  FOR_EACH_NODE(function, header, phi) {
    if (node_op(function, phi) != OP_PHI) break;
    if (node_at(function, phi)->use_count < 2) continue;
    for (uint32_t i = node_at(function, phi)->count; i--;)
      delay_update(function, phi, node_operand(function, phi, i));
  }
}

static void survey(Motion *motion, BlockId id) {
  Function *function = motion->function;
  BlockId loop = block_at(function, id)->loop;
  FOR_EACH_NODE(function, id, node) {
    const InstructionInfo *info = info_of(function, node);
    if (info ? info->properties & INSTRUCTION_CALLS : node_op(function, node) == OP_ABI_CALL)
      motion->calls[loop] += motion->frequencies->of_block[id];
    else if (info && info->properties & INSTRUCTION_REMATERIALIZABLE &&
             is_worth_a_register(function, node))
      LIST_PUSH(function->scratch, motion->repeats, node);
  }
}

void motion_improve_loops(Function *function, const Frequencies *frequencies) {
  Motion motion = {.function = function, .frequencies = frequencies};
  /* A header comes after the rest of its loop in this order. */
  for (uint32_t rank = function->order.count; rank--;) {
    BlockId id = function->order.items[rank];
    const Block *block = block_at(function, id);
    if (!block->loop) continue;
    if (!motion.calls)
      motion.calls = ARENA_ZEROED(function->scratch, float, function->blocks.count);
    survey(&motion, id);
    if (block->loop != id) continue;
    motion.calls[block->outer_loop] += motion.calls[id];
    delay_updates(function, id);
  }
  for (uint32_t i = 0; i < motion.repeats.count; i++) hoist(&motion, motion.repeats.items[i]);
}
