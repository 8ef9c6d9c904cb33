/* Two-way branches: each condition of an `and` or an `or` gets one of its own, and those without
   odds get a guess.

       c = a < b; d = load(p) == 0           br a < b, next, no
       br c & d, yes, no               =>    next: br load(p) == 0, yes, no

   That saves making the conditions into values, unless the target has registers just for them. */
#include "core/graph/cfg.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include "core/target/target.h"

enum { DEEPEST_CONDITION = 8, DEEPEST_DELAY = 4, MOST_PHIS = 16, CALL_DISTANCE = 12 };

/* After Ball and Larus, "Branch Prediction for Free", 1993. */
static const float guessed_odds = 5.0F / 3, odds_against_call = 2;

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

static bool has_many_phis(const Function *function, BlockId block) {
  NodeId node = block_at(function, block)->first;
  for (unsigned count = 0; count < MOST_PHIS && node_op(function, node) == OP_PHI; count++)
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
static BlockId split_branch(Function *function, BlockId block, Junction junction) {
  NodeId branch = block_at(function, block)->last, whole = node_operand(function, branch, 0);
  BlockId next = cfg_split_block(function, branch);
  graph_set_operand(function, branch, 0, junction.second);
  graph_remove(function, whole);
  graph_insert_at_end(function, block);
  make_terminator(function, OP_BR, junction.first);
  delay_operands(function, branch, block, DEEPEST_DELAY);
  for (uint32_t successor = 0; successor < 2; successor++) {
    if (successor == junction.shortcut)
      cfg_copy_edge(function, block, next, successor);
    else
      cfg_add_edge(function, block, next);
  }
  share_odds(block_at(function, block), block_at(function, next), junction.shortcut);
  return next;
}

static float odds_of_condition(const Function *function, NodeId condition) {
  Opcode op = node_op(function, condition);
  if (op == OP_FOEQ || op == OP_FUEQ || op == OP_FUNO) return 1 / guessed_odds;
  if (op == OP_FONE || op == OP_FUNE || op == OP_FORD) return guessed_odds;
  if (opcode_info[op].typing != TYPING_COMPARE) return 1;
  const Node *left = node_at(function, node_operand(function, condition, 0));
  const Node *right = node_at(function, node_operand(function, condition, 1));
  bool is_small = right->op == OP_CONST && type_bits(right->type) <= 64;
  bool is_zero = is_small && right->bits == 0;
  bool is_minus_one = is_small && right->bits == low_mask(type_bits(right->type));
  /* A flag is as likely to be set as not. */
  if (left->op == OP_BAND) return 1;
  if ((op == OP_EQ || op == OP_NE) && (is_small || type_is_pointer(right->type)))
    return op == OP_NE ? guessed_odds : 1 / guessed_odds;
  if (op == OP_SLT && is_small && right->bits <= 1) return 1 / guessed_odds;
  return op == OP_SGT && (is_zero || is_minus_one) ? guessed_odds : 1;
}

/* Whether a loop ends at the branch says more than its condition does. */
static bool stays_in_loop(const Function *function, const Block *block) {
  for (uint32_t index = 0; index < 2; index++)
    if (block_at(function, block->successors.items[index].block)->loop_depth < block->loop_depth)
      return false;
  return true;
}

static bool starts_a_call(const Function *function, Edge edge) {
  const Block *block = block_at(function, edge.block);
  NodeId node = block->first;
  for (unsigned seen = 0; node && block->predecessors.count == 1 && seen < CALL_DISTANCE; seen++) {
    if (node_op(function, node) == OP_CALL) return true;
    node = node_next(function, node);
  }
  return false;
}

/* Calls tend to handle what is unusual. */
static float guess_odds(const Function *function, const Block *block, NodeId condition) {
  float odds = odds_of_condition(function, condition);
  if (starts_a_call(function, block->successors.items[0])) odds /= odds_against_call;
  return starts_a_call(function, block->successors.items[1]) ? odds * odds_against_call : odds;
}

static void lower_branch(Function *function, BlockId block, bool may_guess, unsigned depth) {
  const Block *record = block_at(function, block);
  NodeId condition = node_operand(function, record->last, 0);
  Junction junction = junction_of(function, condition);
  if (depth && junction.first && is_only_used_in(function, condition, block) &&
      !has_many_phis(function, record->successors.items[junction.shortcut].block)) {
    BlockId next = split_branch(function, block, junction);
    lower_branch(function, block, may_guess, depth - 1);
    lower_branch(function, next, may_guess, depth - 1);
  } else if (may_guess) {
    block_at(function, block)->odds = guess_odds(function, record, condition);
  }
}

void lower_branches(Function *function) {
  const uint8_t *classes = function->module->target->tables->class_of_type;
  unsigned depth = classes[SIMPLE_I1] == classes[SIMPLE_I32] ? DEEPEST_CONDITION : 0;
  cfg_analyze(function);
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId id = function->order.items[rank];
    const Block *block = block_at(function, id);
    if (node_op(function, block->last) == OP_BR)
      lower_branch(function, id, block->odds <= 0 && stays_in_loop(function, block), depth);
  }
}
