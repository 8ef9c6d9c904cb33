/* Gathers the facts of a question. */
#include "core/graph/question.h"

enum { MAX_DOMINATORS = 64, MAX_ENTRIES = 8, MAX_USERS = 16 };

Logic question_logic(const Function *function, NodeId condition) {
  Opcode op = node_op(function, condition);
  if (op != OP_BAND && op != OP_BOR && op != OP_BXOR && op != OP_SELECT) return (Logic){0};
  NodeId first = node_operand(function, condition, 0),
         second = node_operand(function, condition, 1);
  if (node_type(function, first) != TYPE_I1 || node_type(function, second) != TYPE_I1)
    return (Logic){0};
  if (op != OP_SELECT)
    return op != OP_BXOR || is_truth(function, second, true) ? (Logic){op, first, second}
                                                             : (Logic){0};
  NodeId third = node_operand(function, condition, 2);
  if (node_type(function, third) != TYPE_I1) return (Logic){0};
  if (is_truth(function, third, false)) return (Logic){OP_BAND, first, second};
  return is_truth(function, second, true) ? (Logic){OP_BOR, first, third} : (Logic){0};
}

static void add_fact(Question *question, Fact fact) {
  const Function *function = question->function;
  if (fact.left && !(is_comparable(function, fact.left) && is_comparable(function, fact.right)))
    fact.left = fact.right = 0;
  if (question->fact_count < MAX_FACTS) question->facts[question->fact_count++] = fact;
}

static void assume(Question *question, NodeId condition, bool holds, unsigned depth) {
  const Function *function = question->function;
  if (node_type(function, condition) != TYPE_I1 || node_op(function, condition) == OP_UNDEF) return;
  Fact fact = {.condition = condition, .holds = holds};
  unsigned accepted = accepted_by(node_op(function, condition));
  if (accepted) {
    fact.left = node_operand(function, condition, 0);
    fact.right = node_operand(function, condition, 1);
    fact.relations = (uint8_t)(holds ? accepted : ANY & ~accepted);
  }
  add_fact(question, fact);
  if (!depth) return;
  Logic logic = question_logic(function, condition);
  if (logic.op == OP_BXOR) assume(question, logic.left, !holds, depth - 1);
  if (logic.op != (holds ? OP_BAND : OP_BOR)) return;
  assume(question, logic.left, holds, depth - 1);
  assume(question, logic.right, holds, depth - 1);
}

/* The one edge by which a block is entered, not counting those of the loop that it heads. */
static const Edge *only_entry(const Function *function, BlockId block) {
  const EdgeList *edges = &block_at(function, block)->predecessors;
  const Edge *entry = NULL;
  if (edges->count > MAX_ENTRIES) return NULL;
  for (uint32_t index = 0; index < edges->count; index++) {
    if (cfg_dominates(function, block, edges->items[index].block)) continue;
    if (entry) return NULL;
    entry = &edges->items[index];
  }
  return entry;
}

void question_assume_edge(Question *question, Edge edge) {
  const Function *function = question->function;
  NodeId branch = block_at(function, edge.block)->last;
  Opcode op = node_op(function, branch);
  if (op == OP_BR) assume(question, node_operand(function, branch, 0), edge.index == 0, MAX_DEPTH);
  if (op != OP_SWITCH) return;
  uint32_t first = edge.index ? edge.index : 1;
  uint32_t end = edge.index ? first + 1 : node_at(function, branch)->count;
  for (uint32_t index = first; index < end && index < first + MAX_ENTRIES; index++)
    add_fact(question, (Fact){.left = node_operand(function, branch, 0),
                              .right = node_operand(function, branch, index),
                              .relations = edge.index ? EQUAL : LESS | GREATER});
}

/* While edges are being changed, the dominators are out of date and nothing is known. */
void question_gather(Question *question, Function *function, BlockId block) {
  question->function = function;
  question->fact_count = 0;
  if (function->edges_changed) return;
  for (unsigned step = 0; step < MAX_DOMINATORS && block > ENTRY_BLOCK; step++) {
    const Edge *entry = only_entry(function, block);
    if (entry) question_assume_edge(question, *entry);
    block = block_at(function, block)->dominator;
  }
}

void question_gather_on_edge(Question *question, Function *function, Edge from) {
  question_gather(question, function, from.block);
  if (question->fact_count > MAX_FACTS - MAX_ENTRIES)
    question->fact_count = MAX_FACTS - MAX_ENTRIES;
  question_assume_edge(question, from);
}

/* Whether the edge is only taken once the sum that it brings has passed its test for overflow. */
static bool is_checked(Function *function, NodeId phi, uint32_t back) {
  NodeId step = node_operand(function, node_operand(function, phi, back), 1), test = 0;
  unsigned users = 0;
  FOR_EACH_USE(function, phi, use) {
    NodeId user = function->uses.items[use].user;
    if (users++ == MAX_USERS) break;
    if (node_op(function, user) == OP_SADD_OVERFLOW && node_operand(function, user, 1) == step)
      test = user;
  }
  if (!test) return false;
  Question question;
  question_gather_on_edge(
      &question, function,
      block_at(function, node_at(function, phi)->block)->predecessors.items[back]);
  for (uint32_t index = 0; index < question.fact_count; index++)
    if (question.facts[index].condition == test) return !question.facts[index].holds;
  return false;
}

NodeId question_counter(Function *function, NodeId phi, Int128 *step, unsigned *flags) {
  if (node_op(function, phi) != OP_PHI || node_at(function, phi)->count != 2) return 0;
  for (uint32_t back = 0; back < 2; back++) {
    NodeId next = node_operand(function, phi, back), start = node_operand(function, phi, !back);
    if (base_of_sum(function, next, step) != phi || !is_comparable(function, start)) continue;
    *flags = node_at(function, next)->flags;
    if (!(*flags & FLAG_NSW) && is_checked(function, phi, back)) *flags |= FLAG_NSW;
    return start;
  }
  return 0;
}
