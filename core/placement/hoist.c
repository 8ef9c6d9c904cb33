/* Selection makes a constant afresh in each block. Inside a loop that seldom calls, it is moved in
   front of the loop and shared there. That risks little: where registers run short, the allocator
   makes it again at its uses. */
#include "core/graph/frequency.h"
#include "core/placement/instruction.h"
#include "core/placement/placement.h"
#include "core/support/name_table.h"

enum {
  DEEPEST_NEST,  /* A constant leaves at most this many loops. */
  USES_PER_CALL, /* It leaves one only if it is needed this often for each call there, */
  LEAST_GAIN     /* and is then made more than this many times less often. */
};

enum { MAX_KEY_OPERANDS = 3 };

typedef struct Hoister {
  const PassRun *pass;
  Function *function;
  const Frequencies *frequencies;
  float *calls;      /* By header: how often its loop calls. */
  IndexList repeats; /* Nodes in loops that are cheap to make. */
  NameTable hoisted;
} Hoister;

/* A phi or a call takes a copy of its operand, and making the value is as cheap as copying it. */
static bool is_worth_a_register(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  if (node->count > MAX_KEY_OPERANDS) return false;
  for (uint32_t i = 0; i < node->count; i++)
    if (!node_is_floating(function, node_operand(function, id, i))) return false;
  FOR_EACH_USE(function, id, use) {
    NodeId user = function->uses.items[use].user;
    const InstructionInfo *info = selected_instruction(function, user);
    uint32_t index = use - node_at(function, user)->first;
    if (!info || info->operands[index].fixed != NO_REGISTER) continue;
    if (index != info->tied || instruction_can_swap(info)) return true;
  }
  return false;
}

static void hoist(Hoister *hoister, NodeId id) {
  Function *function = hoister->function;
  const float *frequency = hoister->frequencies->of_block;
  const double *settings = hoister->pass->settings;
  const Node *node = node_at(function, id);
  BlockId home = node->block, loop = block_at(function, home)->loop;
  for (unsigned depth = 0; loop && depth < settings[DEEPEST_NEST]; depth++) {
    const Block *header = block_at(function, loop);
    if (settings[USES_PER_CALL] * hoister->calls[loop] > frequency[node->block]) break;
    if (settings[LEAST_GAIN] * frequency[header->dominator] < frequency[home])
      home = header->dominator;
    loop = header->outer_loop;
  }
  if (home == node->block || !pass_fires(hoister->pass, id)) return;

  uint32_t key[3 + MAX_KEY_OPERANDS] = {home, node->op, node->attribute};
  for (uint32_t i = 0; i < node->count; i++) key[3 + i] = node_operand(function, id, i);
  NameEntry *entry =
      name_table_insert(function->scratch, &hoister->hoisted, (const char *)key, sizeof key);
  if (entry->value) {
    graph_replace(function, id, entry->value);
    graph_remove(function, id);
    return;
  }
  entry->name = arena_copy(function->scratch, key, sizeof key);
  entry->value = id;
  graph_insert_before(function, machine_group_start(function, block_at(function, home)->last));
  graph_move(function, id);
}

static void survey(Hoister *hoister, BlockId id) {
  Function *function = hoister->function;
  BlockId loop = block_at(function, id)->loop;
  FOR_EACH_NODE(function, id, node) {
    const InstructionInfo *info = selected_instruction(function, node);
    if (info ? info->properties & INSTRUCTION_CALLS : node_op(function, node) == OP_ABI_CALL)
      hoister->calls[loop] += hoister->frequencies->of_block[id];
    else if (info && info->properties & INSTRUCTION_REMATERIALIZABLE &&
             is_worth_a_register(function, node))
      LIST_PUSH(function->scratch, hoister->repeats, node);
  }
}

static void hoist_constants(const PassRun *pass) {
  Function *function = pass->function;
  Hoister hoister = {
      .pass = pass, .function = function, .frequencies = frequencies_estimate(function)};
  /* A header comes after the rest of its loop in this order. */
  for (uint32_t rank = function->order.count; rank--;) {
    BlockId id = function->order.items[rank];
    const Block *block = block_at(function, id);
    if (!block->loop) continue;
    if (!hoister.calls)
      hoister.calls = ARENA_ZEROED(function->scratch, float, function->blocks.count);
    survey(&hoister, id);
    if (block->loop == id) hoister.calls[block->outer_loop] += hoister.calls[id];
  }
  for (uint32_t i = 0; i < hoister.repeats.count; i++) hoist(&hoister, hoister.repeats.items[i]);
}

const Builtin builtin_hoist_constants = {"hoist_constants", hoist_constants, FORM_SELECTED,
                                         FORM_SELECTED,
                                         .settings = {[DEEPEST_NEST] = {"deepest_nest", 0, 100},
                                                      [USES_PER_CALL] = {"uses_per_call", 0, 1000},
                                                      [LEAST_GAIN] = {"least_gain", 1, 1000}}};
