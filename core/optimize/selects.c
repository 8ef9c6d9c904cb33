/* Makes selects of a branch whose arms are short, and can both run whichever way it goes.

       br c, a, b                               x = ...; y = ...
       a: x = ...    b: y = ...         =>      v = select(c, x, y)
       join: v = phi(x, y)

   Either arm may be missing, and other edges may enter the join. Inner branches go first. */
#include "core/analysis/cost.h"
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/optimize/optimize.h"
#include "core/optimize/speculate.h"

enum { SETTING_COST, SETTING_FLOAT_COST, SETTING_ODDS };
enum { MOST_NODES = 32, MOST_PHIS = 32 };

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
    *budget -= cost_of_node(function, node);
    if (*budget < 0 || ++count > MOST_NODES || traits & (TRAIT_EFFECT | TRAIT_PINNED)) return false;
    if (traits & TRAIT_READS ? !can_read_early(function, node, branch)
                             : !speculate_is_total(function, node))
      return false;
  }
  return true;
}

static bool pays(const PassRun *pass, BlockId head, const Arm *arms) {
  Function *function = pass->function;
  const Block *block = block_at(function, head);
  double budget = pass->settings[SETTING_COST], odds = pass->settings[SETTING_ODDS];
  if (block->odds > odds || (block->odds > 0 && block->odds * odds < 1)) return false;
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

static void convert(Function *function, BlockId head, const Arm *arms) {
  NodeId condition = node_operand(function, block_at(function, head)->last, 0);
  graph_insert_at_end(function, head);
  for (unsigned way = 0; way < 2; way++) {
    const Block *arm = block_at(function, arms[way].block);
    while (arm->first != arm->last) graph_move(function, arm->first);
  }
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
    if (make_selects(pass, head) &&
        is_short(function, block_at(function, head)->successors.items[0].block))
      merge_successor(pass, head);
  }
  cfg_analyze(function);
  graph_sweep(function);
}

const Builtin builtin_make_selects = {
    "make_selects", run, FORM_GENERIC, FORM_GENERIC,
    .settings = {{"cost", 0, 1000}, {"float_cost", 0, 1000}, {"odds", 1, 1e9}}};
