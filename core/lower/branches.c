/* Each condition of an `and` or an `or` gets a branch of its own.

       c = a < b; d = load(p) == 0           br a < b, next, no
       br c & d, yes, no               =>    next: br load(p) == 0, yes, no

   That saves making the conditions into values, unless the target has registers just for them. */
#include "core/graph/builtin.h"
#include "core/graph/cfg.h"
#include "core/lower/steps.h"
#include "core/target/target.h"

enum { DEEPEST, DEEPEST_WITH_CONDITION_REGISTERS, DEEPEST_DELAY, MOST_PHIS };

/* A branch goes to successor `shortcut` if `first` alone would take it there. */
typedef struct Junction {
  NodeId first, second;
  uint32_t shortcut;
} Junction;

static bool is_only_used_in(const Function *function, NodeId node, BlockId block) {
  return node_at(function, node)->block == block && node_at(function, node)->use_count == 1;
}

static bool is_boolean(const Function *function, NodeId node, bool value) {
  return node_op(function, node) == OP_CONST && node_at(function, node)->bits == value;
}

/* `first` is 0 if the condition is no junction. */
static Junction junction_of(const Function *function, NodeId condition) {
  Opcode op = node_op(function, condition);
  if (op != OP_BAND && op != OP_BOR && op != OP_SELECT) return (Junction){0};
  NodeId first = node_operand(function, condition, 0),
         second = node_operand(function, condition, 1);
  if (op != OP_SELECT) return (Junction){first, second, op == OP_BAND};
  NodeId third = node_operand(function, condition, 2);
  if (is_boolean(function, third, false)) return (Junction){first, second, 1};
  return is_boolean(function, second, true) ? (Junction){first, third, 0} : (Junction){0};
}

static bool has_more_phis(const Function *function, BlockId block, unsigned most) {
  NodeId node = block_at(function, block)->first;
  for (unsigned count = 0; count < most && node_op(function, node) == OP_PHI; count++)
    node = node_next(function, node);
  return node_op(function, node) == OP_PHI;
}

/* Moves the work that only `node` needs from the end of `block` to just before it. */
static void delay_operands(Function *function, NodeId node, BlockId block, unsigned depth) {
  for (uint32_t index = 0; depth && index < node_at(function, node)->count; index++) {
    NodeId operand = node_operand(function, node, index);
    if (!is_only_used_in(function, operand, block)) continue;
    unsigned traits = node_traits(function, operand);
    if (traits & (TRAIT_EFFECT | TRAIT_PINNED)) continue;
    uint32_t last_state = function->places[block_at(function, block)->last].state;
    if (traits & TRAIT_READS && function->places[operand].state != last_state) continue;
    graph_insert_before(function, node);
    graph_move(function, operand);
    delay_operands(function, operand, block, depth - 1);
  }
}

/* Each test is taken to send half of all that go to the shortcut. */
static void share_odds(Block *first, Block *second, uint32_t shortcut) {
  if (second->odds <= 0) return;
  float half = (shortcut ? 1 / second->odds : second->odds) / 2;
  first->odds = shortcut ? (half + 1) / half : half / (half + 1);
  second->odds = shortcut ? 1 / half : half;
}

/* Returns the new block, which tests the second condition. */
static BlockId split_branch(const PassRun *pass, BlockId block, Junction junction) {
  Function *function = pass->function;
  NodeId branch = block_at(function, block)->last, whole = node_operand(function, branch, 0);
  BlockId next = cfg_split_block(function, branch);
  graph_set_operand(function, branch, 0, junction.second);
  graph_remove(function, whole);
  graph_insert_at_end(function, block);
  make_terminator(function, OP_BR, junction.first);
  delay_operands(function, branch, block, (unsigned)pass->settings[DEEPEST_DELAY]);
  for (uint32_t successor = 0; successor < 2; successor++) {
    if (successor == junction.shortcut)
      cfg_copy_edge(function, block, next, successor);
    else
      cfg_add_edge(function, block, next);
  }
  share_odds(block_at(function, block), block_at(function, next), junction.shortcut);
  return next;
}

static void split_junctions(const PassRun *pass, BlockId block, unsigned depth) {
  Function *function = pass->function;
  const Block *record = block_at(function, block);
  NodeId condition = node_operand(function, record->last, 0);
  Junction junction = junction_of(function, condition);
  if (!depth || !junction.first || !is_only_used_in(function, condition, block)) return;
  BlockId shortcut = record->successors.items[junction.shortcut].block;
  if (has_more_phis(function, shortcut, (unsigned)pass->settings[MOST_PHIS])) return;
  if (!pass_fires(pass, record->last)) return;
  BlockId next = split_branch(pass, block, junction);
  split_junctions(pass, block, depth - 1);
  split_junctions(pass, next, depth - 1);
}

static void split_branches(const PassRun *pass) {
  Function *function = pass->function;
  const uint8_t *classes = function->module->target->tables->class_of_type;
  bool has_condition_registers = classes[SIMPLE_I1] != classes[SIMPLE_I32];
  unsigned depth =
      (unsigned)
          pass->settings[has_condition_registers ? DEEPEST_WITH_CONDITION_REGISTERS : DEEPEST];
  for (BlockId block = ENTRY_BLOCK, count = function->blocks.count; depth && block < count; block++)
    if (node_op(function, block_at(function, block)->last) == OP_BR)
      split_junctions(pass, block, depth);
}

const Builtin builtin_split_branches = {
    "split_branches", split_branches, FORM_GENERIC, FORM_GENERIC,
    .settings = {[DEEPEST] = {"deepest", 0, 64},
                 [DEEPEST_WITH_CONDITION_REGISTERS] = {"deepest_with_condition_registers", 0, 64},
                 [DEEPEST_DELAY] = {"deepest_delay", 0, 64},
                 [MOST_PHIS] = {"most_phis", 0, 1000}}};
