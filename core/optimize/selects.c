/* Makes selects of a branch whose arms are short, and can both run whichever way it goes.

       br c, a, b                               x = ...; y = ...
       a: x = ...    b: y = ...         =>      v = select(c, x, y)
       join: v = phi(x, y)

   Either arm may be missing, and other edges may enter the join. Inner branches go first. Two tests
   in a row that share a way out become one, of `a and b` or of `a or b`. */
#include "core/analysis/cost.h"
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/optimize/optimize.h"
#include "core/optimize/speculate.h"

enum { SETTING_COST, SETTING_FLOAT_COST, SETTING_TEST_COST, SETTING_ODDS };
enum { SLOW = 10, MOST_NODES = 32, MOST_PHIS = 32 };

/* One way from the branch to the join. `block` is 0 for a plain edge. */
typedef struct Arm {
  BlockId block;
  Edge exit;
} Arm;

static Arm arm_of(const Function *function, BlockId head, uint32_t successor) {
  Edge edge = block_at(function, head)->successors.items[successor];
  const Block *block = block_at(function, edge.block);
  if (block->predecessors.count > 1 || block->address_taken || block->cold ||
      node_op(function, block->last) != OP_JUMP)
    return (Arm){0, edge};
  return (Arm){edge.block, block->successors.items[0]};
}

static bool can_read_early(Function *function, NodeId load, NodeId branch) {
  if (!opcode_is_load(node_op(function, load))) return false;
  Location location = location_of_access(function, load);
  unsigned stated = access_alignment_log2(node_at(function, load)->attribute), certain = stated;
  return speculate_can_read(function, &location, branch, &certain) && certain == stated;
}

/* Takes what the arm costs from the budget. False if it cannot run on the other way. */
static bool charge_arm(Function *function, BlockId arm, NodeId branch, double *budget) {
  unsigned count = 0;
  for (NodeId node = block_at(function, arm)->first; arm && node != block_at(function, arm)->last;
       node = node_next(function, node)) {
    unsigned traits = node_traits(function, node);
    unsigned cost = cost_of_node(function, node);
    *budget -= cost < SLOW ? cost > 0 : cost; /* The two arms run side by side. */
    if (*budget < 0 || ++count > MOST_NODES || traits & (TRAIT_EFFECT | TRAIT_PINNED)) return false;
    if (traits & TRAIT_READS ? !can_read_early(function, node, branch)
                             : !speculate_is_total(function, node))
      return false;
  }
  return true;
}

static bool is_predictable(const PassRun *pass, const Block *block) {
  double odds = pass->settings[SETTING_ODDS];
  return block->odds > odds || (block->odds > 0 && block->odds * odds < 1);
}

static bool pays(const PassRun *pass, BlockId head, const Arm *arms) {
  Function *function = pass->function;
  const Block *block = block_at(function, head);
  double budget = pass->settings[SETTING_COST];
  if (is_predictable(pass, block)) return false;
  unsigned count = 0;
  FOR_EACH_PHI(function, arms[0].exit.block, phi) {
    if (++count > MOST_PHIS) return false;
    Type type = node_type(function, phi);
    if (node_operand(function, phi, arms[0].exit.index) !=
        node_operand(function, phi, arms[1].exit.index))
      budget -=
          type_is_float(type) || type_is_vector(type) ? pass->settings[SETTING_FLOAT_COST] : 1;
  }
  return budget >= 0 && charge_arm(function, arms[0].block, block->last, &budget) &&
         charge_arm(function, arms[1].block, block->last, &budget);
}

static void run_early(Function *function, BlockId head, BlockId arm) {
  graph_insert_at_end(function, head);
  for (const Block *block = block_at(function, arm); block->first != block->last;)
    graph_move(function, block->first);
}

static void convert(Function *function, BlockId head, const Arm *arms) {
  NodeId condition = node_operand(function, block_at(function, head)->last, 0);
  run_early(function, head, arms[0].block);
  run_early(function, head, arms[1].block);
  FOR_EACH_PHI(function, arms[0].exit.block, phi) {
    NodeId first = node_operand(function, phi, arms[0].exit.index);
    NodeId second = node_operand(function, phi, arms[1].exit.index);
    if (first == second) continue;
    NodeId value = graph_select(function, condition, first, second);
    graph_set_operand(function, phi, arms[0].exit.index, value);
  }
  block_at(function, head)->odds = 0;
  cfg_keep_successor(function, head, 0);
  if (arms[1].block) cfg_remove_block(function, arms[1].block);
  if (arms[0].block) cfg_merge_successor(function, head);
}

static bool make_selects(const PassRun *pass, BlockId head) {
  Function *function = pass->function;
  if (node_op(function, block_at(function, head)->last) != OP_BR) return false;
  Arm arms[] = {arm_of(function, head, 0), arm_of(function, head, 1)};
  if (arms[0].exit.block != arms[1].exit.block || !pays(pass, head, arms) ||
      !pass_fires(pass, block_at(function, head)->last))
    return false;
  convert(function, head, arms);
  return true;
}

static bool bring_same_values(const Function *function, Edge first, Edge second) {
  unsigned count = 0;
  FOR_EACH_PHI(function, first.block, phi) {
    if (++count > MOST_PHIS ||
        node_operand(function, phi, first.index) != node_operand(function, phi, second.index))
      return false;
  }
  return true;
}

/* The second test is the successor `onward` of the first. A failed check keeps its own branch. */
static bool join_tests(const PassRun *pass, BlockId head, uint32_t onward) {
  Function *function = pass->function;
  const Block *first = block_at(function, head);
  if (node_op(function, first->last) != OP_BR) return false;
  BlockId next = first->successors.items[onward].block;
  Edge shortcut = first->successors.items[!onward];
  const Block *second = block_at(function, next), *shared = block_at(function, shortcut.block);
  if (second->predecessors.count > 1 || node_op(function, second->last) != OP_BR ||
      second->address_taken || second->cold || first->odds > 0 || second->odds > 0 ||
      shared->cold || node_op(function, shared->last) == OP_UNREACHABLE)
    return false;
  uint32_t out = second->successors.items[1].block == shortcut.block;
  double budget = pass->settings[SETTING_TEST_COST];
  if (second->successors.items[out].block != shortcut.block ||
      !bring_same_values(function, shortcut, second->successors.items[out]) ||
      !charge_arm(function, next, first->last, &budget) || !pass_fires(pass, first->last))
    return false;
  run_early(function, head, next);
  NodeId test = node_operand(function, first->last, 0),
         other = node_operand(function, second->last, 0);
  if (out == onward) test = graph_binary_constant(function, OP_BXOR, test, 1);
  NodeId decided = graph_constant(function, TYPE_I1, !out);
  NodeId both = graph_select(function, test, out ? other : decided, out ? decided : other);
  graph_set_operand(function, second->last, 0, both);
  cfg_keep_successor(function, head, onward);
  cfg_merge_successor(function, head);
  return true;
}

/* Only a short join is merged here, or a run of branches would move it again and again. */
static bool is_short(const Function *function, BlockId block) {
  NodeId node = block_at(function, block)->first;
  for (unsigned count = 0; node && count < MOST_NODES; count++) node = node_next(function, node);
  return !node;
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  graph_sweep(function);
  for (uint32_t rank = function->order.count; rank--;) {
    BlockId head = function->order.items[rank];
    while (join_tests(pass, head, 0) || join_tests(pass, head, 1)) continue;
    if (make_selects(pass, head) &&
        is_short(function, block_at(function, head)->successors.items[0].block))
      merge_successor(pass, head);
  }
  cfg_analyze(function);
  graph_sweep(function);
}

const Builtin builtin_make_selects = {
    "make_selects", run, FORM_GENERIC, FORM_GENERIC,
    .settings = {
        {"cost", 0, 1000}, {"float_cost", 0, 1000}, {"test_cost", 0, 1000}, {"odds", 1, 1e9}}};
