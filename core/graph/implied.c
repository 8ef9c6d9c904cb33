/* Two integers stand in one of five relations, and a compare accepts some of them. Facts about the
   same two integers, the range of each, and what each is made from rule relations out. If all that
   are left are accepted, or none is, the compare is decided. */
#include "core/graph/implied.h"
#include "core/graph/question.h"

static unsigned relations_of_ranges(Range left, Range right) {
  unsigned possible = ANY;
  for (unsigned is_signed = 0; is_signed < 2; is_signed++) {
    if (left.high[is_signed] <= right.low[is_signed]) possible &= ~larger[is_signed];
    if (left.low[is_signed] >= right.high[is_signed]) possible &= ~smaller[is_signed];
    if (left.high[is_signed] < right.low[is_signed] || left.low[is_signed] > right.high[is_signed])
      possible &= ~(unsigned)EQUAL;
  }
  /* The two orders differ only between numbers of opposite signs. */
  if (left.low[1] >= 0 || right.high[1] < 0) possible &= ~(unsigned)LESS_ABOVE;
  if (left.high[1] < 0 || right.low[1] >= 0) possible &= ~(unsigned)GREATER_BELOW;
  return possible;
}

static unsigned relations_of(Question *question, NodeId left, NodeId right, unsigned depth);

/* A loop's variable stands to a value from outside as it does on one of the edges that bring it. */
static unsigned relations_on_entry(Function *function, NodeId phi, NodeId other) {
  const Node *node = node_at(function, phi);
  if (node->op != OP_PHI || node->count != 2 || function->edges_changed ||
      block_at(function, node->block)->loop != node->block ||
      !is_made_before(function, other, node->block))
    return ANY;
  unsigned possible = 0;
  Question question;
  for (uint32_t index = 2; index-- && possible != ANY;) {
    question_gather_on_edge(&question, function,
                            block_at(function, node->block)->predecessors.items[index]);
    possible |= relations_of(&question, node_operand(function, phi, index), other, 0);
  }
  return possible;
}

/* x < y and y <= z give x < z, in either order. */
static unsigned chained(unsigned near, unsigned far) {
  unsigned possible = ANY, equal = near & far & EQUAL;
  for (unsigned is_signed = 0; is_signed < 2; is_signed++) {
    if (!((near | far) & larger[is_signed])) possible &= smaller[is_signed] | equal;
    if (!((near | far) & smaller[is_signed])) possible &= larger[is_signed] | equal;
  }
  return possible;
}

static unsigned relations_by_way_of(const Question *question, NodeId left, NodeId right) {
  unsigned possible = ANY;
  for (uint32_t i = 0; i < question->fact_count; i++) {
    const Fact *first = &question->facts[i];
    if (first->left != left && first->right != left) continue;
    NodeId middle = first->left == left ? first->right : first->left;
    unsigned near = first->left == left ? first->relations : mirrored(first->relations), far = ANY;
    for (uint32_t j = 0; j < question->fact_count; j++) {
      const Fact *second = &question->facts[j];
      if (second->left == middle && second->right == right) far &= second->relations;
      if (second->right == middle && second->left == right) far &= mirrored(second->relations);
    }
    possible &= chained(near, far);
  }
  return possible;
}

/* Whether `add(base, addend)` keeps within the signed range. */
static bool is_exact_sum(Question *question, NodeId sum, NodeId base, Int128 addend) {
  const Node *node = node_at(question->function, sum);
  if (node->flags & FLAG_NSW) return true;
  Int128 half = (Int128)1 << (type_bits(node->type) - 1);
  Range range = question_range(question, base);
  return range.low[1] + addend >= -half && range.high[1] + addend < half;
}

/* How a value stands to the `source` that it is made from, where that is plain to see. */
static unsigned relations_to_source(Question *question, NodeId value, NodeId *source) {
  Function *function = question->function;
  Opcode op = node_op(function, value);
  if (op == OP_UREM || op == OP_UDIV || op == OP_LSHR) {
    *source = node_operand(function, value, op == OP_UREM);
    return op == OP_UREM ? BELOW : BELOW | EQUAL;
  }
  Int128 step = 0;
  unsigned flags = 0;
  *source = base_of_sum(function, value, &step);
  if (*source)
    return step && is_exact_sum(question, value, *source, step) ? step < 0 ? LESS : GREATER : ANY;
  *source = question_counter(function, value, &step, &flags);
  if (!*source || !(flags & FLAG_NSW) ||
      !is_made_before(function, *source, node_at(function, value)->block))
    return ANY;
  return EQUAL | (step < 0 ? LESS : GREATER);
}

/* i < n - 1 gives i + 1 < n. */
static unsigned relations_across(Question *question, NodeId left, NodeId right) {
  const Function *function = question->function;
  Int128 addend = 0, other = 0;
  NodeId base = base_of_sum(function, left, &addend);
  for (uint32_t index = 0; base && index < question->fact_count; index++) {
    Fact fact = question->facts[index];
    if (fact.left != base && fact.right != base) continue;
    NodeId bound = fact.left == base ? fact.right : fact.left;
    if (base_of_sum(function, bound, &other) == right && other == -addend &&
        is_exact_sum(question, bound, right, other) && is_exact_sum(question, left, base, addend)) {
      unsigned relations = fact.left == base ? fact.relations : mirrored(fact.relations);
      return (relations & EQUAL) | (relations & LESS ? LESS : 0) |
             (relations & GREATER ? GREATER : 0);
    }
  }
  return ANY;
}

/* Ranges already say all this of a constant. */
static unsigned relations_by_source(Question *question, NodeId left, NodeId right, unsigned depth) {
  if (node_op(question->function, right) == OP_CONST) return ANY;
  NodeId source = 0;
  unsigned near = relations_to_source(question, left, &source);
  if (near == ANY) return ANY;
  return chained(near, relations_of(question, source, right, depth)) &
         relations_across(question, left, right);
}

static unsigned relations_of(Question *question, NodeId left, NodeId right, unsigned depth) {
  const Function *function = question->function;
  Type type = node_type(function, left);
  if (!is_comparable(function, left) || !is_comparable(function, right) ||
      type != node_type(function, right))
    return ANY;
  unsigned possible = left == right ? EQUAL : ANY;
  for (uint32_t index = 0; index < question->fact_count; index++) {
    const Fact *fact = &question->facts[index];
    if (fact->left == left && fact->right == right) possible &= fact->relations;
    if (fact->left == right && fact->right == left) possible &= mirrored(fact->relations);
  }
  if (type_bits(type) <= 64) {
    Range first = question_range(question, left);
    possible &= relations_of_ranges(first, question_range(question, right));
  }
  if (!depth) return possible;
  possible &= relations_by_way_of(question, left, right) &
              relations_on_entry(question->function, left, right) &
              mirrored(relations_on_entry(question->function, right, left));
  if (type_bits(type) <= 64)
    possible &= relations_by_source(question, left, right, depth - 1) &
                mirrored(relations_by_source(question, right, left, depth - 1));
  Opcode op = node_op(function, left);
  if (op != node_op(function, right) || (op != OP_SEXT && op != OP_ZEXT)) return possible;
  unsigned narrow = relations_of(question, node_operand(function, left, 0),
                                 node_operand(function, right, 0), depth - 1);
  if (op == OP_ZEXT)
    narrow = (narrow & EQUAL) | (narrow & BELOW ? BELOW : 0) | (narrow & ABOVE ? ABOVE : 0);
  return possible & narrow;
}

static Implied decide_compare(Question *question, Opcode op, NodeId left, NodeId right) {
  unsigned accepted = accepted_by(op);
  if (!accepted) return IMPLIED_NOTHING;
  unsigned possible = relations_of(question, left, right, 2);
  if (!(possible & accepted)) return IMPLIED_FALSE;
  return possible & ~accepted ? IMPLIED_NOTHING : IMPLIED_TRUE;
}

static Implied decide(Question *question, NodeId condition, unsigned depth) {
  const Function *function = question->function;
  Opcode op = node_op(function, condition);
  if (node_type(function, condition) != TYPE_I1) return IMPLIED_NOTHING;
  if (op == OP_CONST) return is_truth(function, condition, true) ? IMPLIED_TRUE : IMPLIED_FALSE;
  for (uint32_t index = 0; index < question->fact_count; index++)
    if (question->facts[index].condition == condition)
      return question->facts[index].holds ? IMPLIED_TRUE : IMPLIED_FALSE;
  if (accepted_by(op))
    return decide_compare(question, op, node_operand(function, condition, 0),
                          node_operand(function, condition, 1));
  if (question_cannot_overflow(question, condition)) return IMPLIED_FALSE;
  Logic logic = question_logic(function, condition);
  if (!logic.op || !depth) return IMPLIED_NOTHING;
  Implied left = decide(question, logic.left, depth - 1);
  if (logic.op == OP_BXOR) return implied_opposite(left);
  Implied decisive = logic.op == OP_BAND ? IMPLIED_FALSE : IMPLIED_TRUE;
  if (left == decisive) return left;
  Implied right = decide(question, logic.right, depth - 1);
  return right == decisive || right == left ? right : IMPLIED_NOTHING;
}

Implied implied_condition(Function *function, BlockId block, NodeId condition) {
  Question question;
  question_gather(&question, function, block);
  return decide(&question, condition, MAX_DEPTH - 1);
}

Implied implied_compare(Function *function, BlockId block, Opcode op, NodeId left, NodeId right) {
  Question question;
  question_gather(&question, function, block);
  return decide_compare(&question, op, left, right);
}

Implied implied_condition_on_edge(Function *function, Edge from, NodeId condition) {
  Question question;
  question_gather_on_edge(&question, function, from);
  return decide(&question, condition, MAX_DEPTH - 1);
}

Implied implied_compare_on_edge(Function *function, Edge from, Opcode op, NodeId left,
                                NodeId right) {
  Question question;
  question_gather_on_edge(&question, function, from);
  return decide_compare(&question, op, left, right);
}
