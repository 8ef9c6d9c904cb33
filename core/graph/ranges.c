/* The range of an integer, from its known bits, its operands and the facts of a question. */
#include "core/graph/known.h"
#include "core/graph/question.h"

enum { MAX_RANGES = 16, FACTS_PER_RANGE = 6 };

static void confine(Range *range, bool is_signed, Int128 low, Int128 high) {
  if (low > range->low[is_signed]) range->low[is_signed] = low;
  if (high < range->high[is_signed]) range->high[is_signed] = high;
}

/* The value is one of the numbers from `low` to `high`, modulo `span`. That helps either order in
   which they do not wrap around. */
static void confine_modulo(Range *range, Int128 span, Int128 low, Int128 high) {
  for (unsigned is_signed = 0; is_signed < 2; is_signed++) {
    Int128 least = is_signed ? -span / 2 : 0, start = least + ((low - least) & (span - 1));
    if (start + high - low < least + span) confine(range, is_signed, start, start + high - low);
  }
}

static void confine_shifted(Range *range, Int128 span, Range other, Int128 offset) {
  for (unsigned is_signed = 0; is_signed < 2; is_signed++)
    confine_modulo(range, span, other.low[is_signed] + offset, other.high[is_signed] + offset);
}

static void confine_by(Range *range, unsigned relations, Range other) {
  Int128 gap = !(relations & EQUAL);
  for (unsigned is_signed = 0; is_signed < 2; is_signed++) {
    Int128 *low = &range->low[is_signed], *high = &range->high[is_signed];
    if (!(relations & larger[is_signed]))
      confine(range, is_signed, *low, other.high[is_signed] - gap);
    if (!(relations & smaller[is_signed]))
      confine(range, is_signed, other.low[is_signed] + gap, *high);
    if (other.low[is_signed] != other.high[is_signed]) continue;
    if (*low == other.low[is_signed]) *low += gap;
    if (*high == other.low[is_signed]) *high -= gap;
  }
}

static Range range_of(Question *question, NodeId value, unsigned depth);

/* The left side of the fact may be the value, or its sum with a constant, which is how a test of
 * both ends of a range is written. */
static void confine_by_fact(Question *question, Range *range, Int128 span, NodeId value, Fact fact,
                            unsigned depth) {
  Int128 addend = 0;
  if (fact.left == value) {
    confine_by(range, fact.relations, range_of(question, fact.right, depth));
  } else if (node_type(question->function, fact.left) == node_type(question->function, value) &&
             base_of_sum(question->function, fact.left, &addend) == value) {
    Range sum = {{0, -span / 2}, {span - 1, span / 2 - 1}};
    confine_by(&sum, fact.relations, range_of(question, fact.right, depth));
    confine_shifted(range, span, sum, -addend);
  }
}

static Fact mirrored_fact(Fact fact) {
  return (Fact){0, fact.right, fact.left, (uint8_t)mirrored(fact.relations), false};
}

/* What an edge's own branch says of the value that it brings to a phi. */
static Range range_on_edge(Function *function, Int128 span, NodeId phi, uint32_t index) {
  Question question;
  question.function = function;
  question.fact_count = question.ranges_left = 0;
  question_assume_edge(
      &question, block_at(function, node_at(function, phi)->block)->predecessors.items[index]);
  NodeId value = node_operand(function, phi, index);
  Range range = {{0, -span / 2}, {span - 1, span / 2 - 1}};
  for (const Fact *fact = question.facts; fact < question.facts + question.fact_count; fact++) {
    if (!fact->left) continue;
    confine_by_fact(&question, &range, span, value, *fact, 0);
    confine_by_fact(&question, &range, span, value, mirrored_fact(*fact), 0);
  }
  return range;
}

/* A counter that does not wrap never goes back past its start. The facts at hand hold for that
   start only if it is not made anew after the phi, as it cannot be if it dominates the phi. */
static void confine_counter(Question *question, Range *range, Int128 span, NodeId phi,
                            unsigned depth) {
  Function *function = question->function;
  Int128 step = 0;
  unsigned flags = 0;
  NodeId start = question_counter(function, phi, &step, &flags);
  if (!start || !is_made_before(function, start, node_at(function, phi)->block)) return;
  Range first = range_of(question, start, depth);
  /* A loop that tests at its bottom bounds every value but the first. */
  Range later = range_on_edge(function, span, phi, node_operand(function, phi, 0) == start);
  for (unsigned is_signed = 0; is_signed < 2; is_signed++)
    confine(range, is_signed,
            first.low[is_signed] < later.low[is_signed] ? first.low[is_signed]
                                                        : later.low[is_signed],
            first.high[is_signed] > later.high[is_signed] ? first.high[is_signed]
                                                          : later.high[is_signed]);
  if (flags & FLAG_NUW) confine(range, false, first.low[0], span);
  if (flags & FLAG_NSW)
    confine(range, true, step < 0 ? -span : first.low[1], step < 0 ? first.high[1] : span);
}

/* The signed bounds of `op` on a node's operands, as if nothing wrapped. Each operation is
   monotonic in either operand, so its extremes lie at the corners. */
static bool find_extremes(Question *question, Opcode op, NodeId node, unsigned depth, Int128 *low,
                          Int128 *high) {
  const Function *function = question->function;
  NodeId first = node_operand(function, node, 0), second = node_operand(function, node, 1);
  if (!is_comparable(function, first) || !is_comparable(function, second)) return false;
  Range left = range_of(question, first, depth), right = range_of(question, second, depth);
  if (left.low[1] > left.high[1] || right.low[1] > right.high[1]) return false;
  if (op == OP_SHL && (right.low[1] < 0 || right.high[1] > 62)) return false;
  for (unsigned corner = 0; corner < 4; corner++) {
    Int128 x = corner & 1 ? left.high[1] : left.low[1],
           y = corner & 2 ? right.high[1] : right.low[1];
    Int128 result = op == OP_ADD   ? x + y
                    : op == OP_SUB ? x - y
                    : op == OP_MUL ? x * y
                                   : x * ((Int128)1 << y);
    if (!corner || result < *low) *low = result;
    if (!corner || result > *high) *high = result;
  }
  return true;
}

static void confine_by_operand(Question *question, Range *range, Int128 span, NodeId value,
                               unsigned depth) {
  const Function *function = question->function;
  const Node *node = node_at(function, value);
  Int128 addend = 0;
  NodeId base = base_of_sum(function, value, &addend);
  if (base) {
    /* Offsets are so common that they do not count as a level. */
    Range other = range_of(question, base, depth + 1);
    confine_shifted(range, span, other, addend);
    if (node->flags & FLAG_NSW) confine(range, true, other.low[1] + addend, other.high[1] + addend);
    if (node->flags & FLAG_NUW) confine(range, false, other.low[0] + (addend & (span - 1)), span);
  } else if (node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL || node->op == OP_SHL) {
    Int128 low = 0, high = 0;
    if (find_extremes(question, node->op, value, depth, &low, &high) && high - low < span)
      confine_modulo(range, span, low, high);
  } else if (node->op == OP_UREM && is_comparable(function, node_operand(function, value, 1))) {
    confine(range, false, 0,
            range_of(question, node_operand(function, value, 1), depth).high[0] - 1);
  } else if (node->op == OP_PHI) {
    confine_counter(question, range, span, value, depth);
  } else if (node->op == OP_ZEXT || node->op == OP_SEXT) {
    NodeId source = node_operand(function, value, 0);
    if (!is_comparable(function, source)) return;
    bool is_signed = node->op == OP_SEXT;
    Range other = range_of(question, source, depth);
    confine(range, is_signed, other.low[is_signed], other.high[is_signed]);
  }
}

static inline bool is_about(const Function *function, NodeId side, NodeId value) {
  return side == value ||
         (node_op(function, side) == OP_ADD && node_operand(function, side, 0) == value);
}

/* Of a comparable value of at most 64 bits. */
static Range range_of(Question *question, NodeId value, unsigned depth) {
  Function *function = question->function;
  unsigned width = type_bits(node_type(function, value));
  Int128 span = (Int128)1 << width;
  if (node_op(function, value) == OP_CONST) {
    Int128 bits = node_at(function, value)->bits, number = sign_extend((uint64_t)bits, width);
    return (Range){{bits, number}, {bits, number}};
  }
  KnownBits known = known_bits(function, value);
  Int128 reach = span >> known_sign_bits(function, value);
  Range range = {{known.one, -reach}, {~known.zero & low_mask(width), reach - 1}};
  if (depth && question->ranges_left && !node_is_floating(function, value)) {
    question->ranges_left--;
    confine_by_operand(question, &range, span, value, depth - 1);
    const Fact *nearest[FACTS_PER_RANGE];
    uint32_t count = 0;
    for (uint32_t index = 0; index < question->fact_count && count < FACTS_PER_RANGE; index++) {
      const Fact *fact = &question->facts[index];
      if (fact->left &&
          (is_about(function, fact->left, value) || is_about(function, fact->right, value)))
        nearest[count++] = fact;
    }
    /* The outermost first, since `x != 0` tells something only once 0 is a bound. */
    while (count) {
      Fact fact = *nearest[--count];
      confine_by_fact(question, &range, span, value, fact, depth - 1);
      confine_by_fact(question, &range, span, value, mirrored_fact(fact), depth - 1);
    }
  }
  confine_shifted(&range, span, range, 0);
  return range;
}

Range question_range(Question *question, NodeId value) {
  question->ranges_left = MAX_RANGES;
  return range_of(question, value, MAX_DEPTH);
}

bool question_cannot_overflow(Question *question, NodeId test) {
  const Function *function = question->function;
  Opcode kind = node_op(function, test);
  if (kind != OP_SADD_OVERFLOW && kind != OP_SSUB_OVERFLOW && kind != OP_SMUL_OVERFLOW)
    return false;
  unsigned width = type_bits(node_type(function, node_operand(function, test, 0)));
  if (width > 64) return false;
  Opcode op = kind == OP_SADD_OVERFLOW ? OP_ADD : kind == OP_SSUB_OVERFLOW ? OP_SUB : OP_MUL;
  Int128 half = (Int128)1 << (width - 1), low = 0, high = 0;
  question->ranges_left = MAX_RANGES;
  return find_extremes(question, op, test, MAX_DEPTH, &low, &high) && low >= -half && high < half;
}
