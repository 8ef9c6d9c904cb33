/* Gives a guess to each two-way branch that has no odds, after Ball and Larus, "Branch Prediction
   for Free", 1993. */
#include "core/graph/cfg.h"
#include "core/placement/placement.h"
#include "core/support/bits.h"

enum { UNEQUAL, POSITIVE, AGAINST_CALL, CALL_DISTANCE };

static float odds_of_condition(const PassRun *pass, NodeId condition) {
  const Function *function = pass->function;
  float unequal = (float)pass->settings[UNEQUAL], positive = (float)pass->settings[POSITIVE];
  Opcode op = node_op(function, condition);
  if (op == OP_FOEQ || op == OP_FUEQ || op == OP_FUNO) return 1 / unequal;
  if (op == OP_FONE || op == OP_FUNE || op == OP_FORD) return unequal;
  if (opcode_info[op].typing != TYPING_COMPARE) return 1;
  const Node *left = node_at(function, node_operand(function, condition, 0));
  const Node *right = node_at(function, node_operand(function, condition, 1));
  bool is_small = right->op == OP_CONST && type_bits(right->type) <= 64;
  bool is_zero = is_small && right->bits == 0;
  bool is_minus_one = is_small && right->bits == low_mask(type_bits(right->type));
  /* A flag is as likely to be set as not. */
  if (left->op == OP_BAND) return 1;
  if ((op == OP_EQ || op == OP_NE) && (is_small || type_is_pointer(right->type)))
    return op == OP_NE ? unequal : 1 / unequal;
  if (op == OP_SLT && is_small && right->bits <= 1) return 1 / positive;
  return op == OP_SGT && (is_zero || is_minus_one) ? positive : 1;
}

/* Whether a loop ends at the branch says more than its condition does. */
static bool stays_in_loop(const Function *function, const Block *block) {
  for (uint32_t index = 0; index < 2; index++)
    if (block_at(function, block->successors.items[index].block)->loop_depth < block->loop_depth)
      return false;
  return true;
}

static bool starts_a_call(const Function *function, Edge edge, unsigned distance) {
  const Block *block = block_at(function, edge.block);
  NodeId node = block->first;
  for (unsigned seen = 0; node && block->predecessors.count == 1 && seen < distance; seen++) {
    if (node_op(function, node) == OP_CALL) return true;
    node = node_next(function, node);
  }
  return false;
}

static float odds_of_branch(const PassRun *pass, const Block *block) {
  const Function *function = pass->function;
  float odds = odds_of_condition(pass, node_operand(function, block->last, 0));
  float against_call = (float)pass->settings[AGAINST_CALL];
  unsigned distance = (unsigned)pass->settings[CALL_DISTANCE];
  if (starts_a_call(function, block->successors.items[0], distance)) odds /= against_call;
  if (starts_a_call(function, block->successors.items[1], distance)) odds *= against_call;
  return odds;
}

/* All the guesses in a function are one firing. */
static void guess_odds(const PassRun *pass) {
  Function *function = pass->function;
  bool has_fired = false;
  cfg_analyze(function);
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    Block *block = block_at(function, function->order.items[rank]);
    if (node_op(function, block->last) != OP_BR || block->odds > 0) continue;
    if (!stays_in_loop(function, block)) continue;
    if (!has_fired && !pass_fires(pass, 0)) return;
    has_fired = true;
    block->odds = odds_of_branch(pass, block);
    function->frequencies = NULL;
  }
}

const Builtin builtin_guess_odds = {"guess_odds", guess_odds, FORM_GENERIC, FORM_GENERIC,
                                    .settings = {[UNEQUAL] = {"unequal", 0.01, 100},
                                                 [POSITIVE] = {"positive", 0.01, 100},
                                                 [AGAINST_CALL] = {"against_call", 0.01, 100},
                                                 [CALL_DISTANCE] = {"call_distance", 0, 1000}}};
