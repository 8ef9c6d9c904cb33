/* A question first gathers facts: the conditions of the edges that every path to the block takes,
   with `and`, `or` and `not` taken apart. Two integers then stand in one of five relations, and a
   compare accepts some of them. Facts about the same two integers, and the ranges that facts and
   known bits give each, rule relations out. If all that are left are accepted, or none is, the
   compare is decided. */
#include "core/graph/implied.h"
#include "core/graph/cfg.h"
#include "core/graph/known.h"
#include "core/support/bits.h"

enum { MAX_DOMINATORS = 64, MAX_ENTRIES = 8, MAX_FACTS = 48, MAX_DEPTH = 4, MAX_RANGES = 16 };
enum { FACTS_PER_RANGE = 6 };

/* The relations. Below and above are the unsigned order, less and greater the signed one. */
enum {
  EQUAL = 1,
  LESS_BELOW = 2,
  LESS_ABOVE = 4,
  GREATER_BELOW = 8,
  GREATER_ABOVE = 16,
  LESS = LESS_BELOW | LESS_ABOVE,
  GREATER = GREATER_BELOW | GREATER_ABOVE,
  BELOW = LESS_BELOW | GREATER_BELOW,
  ABOVE = LESS_ABOVE | GREATER_ABOVE,
  ANY = EQUAL | LESS | GREATER
};

/* By signedness. */
static const unsigned smaller[2] = {BELOW, LESS}, larger[2] = {ABOVE, GREATER};

/* `condition` is true or false. For an integer compare, its operands stand in one of `relations`.
 */
typedef struct Fact {
  NodeId condition, left, right;
  uint8_t relations;
  bool holds;
} Fact;

typedef struct Question {
  Function *function;
  uint32_t fact_count, ranges_left;
  Fact facts[MAX_FACTS];
} Question;

/* Inclusive bounds, by signedness. */
typedef struct Range {
  Int128 low[2], high[2];
} Range;

/* None for what is no integer compare. */
static unsigned accepted_by(Opcode op) {
  switch (op) {
  case OP_EQ: return EQUAL;
  case OP_NE: return LESS | GREATER;
  case OP_ULT: return BELOW;
  case OP_ULE: return BELOW | EQUAL;
  case OP_UGT: return ABOVE;
  case OP_UGE: return ABOVE | EQUAL;
  case OP_SLT: return LESS;
  case OP_SLE: return LESS | EQUAL;
  case OP_SGT: return GREATER;
  case OP_SGE: return GREATER | EQUAL;
  default: return 0;
  }
}

static unsigned mirrored(unsigned relations) {
  return (relations & EQUAL) | (relations & LESS_BELOW ? GREATER_ABOVE : 0) |
         (relations & GREATER_ABOVE ? LESS_BELOW : 0) |
         (relations & LESS_ABOVE ? GREATER_BELOW : 0) |
         (relations & GREATER_BELOW ? LESS_ABOVE : 0);
}

/* Each use of `undef` is a value of its own, so what is said of one holds for no other. */
static bool is_comparable(const Function *function, NodeId value) {
  Type type = node_type(function, value);
  return (type_is_integer(type) || type_is_pointer(type)) && !type_is_vector(type) &&
         node_op(function, value) != OP_UNDEF;
}

static bool is_truth(const Function *function, NodeId value, bool truth) {
  return node_op(function, value) == OP_CONST && node_at(function, value)->bits == truth;
}

/* An i1 as `left and right`, as `left or right` or as `not left`, by the opcode of each. */
typedef struct Logic {
  Opcode op;
  NodeId left, right;
} Logic;

static Logic logic_of(const Function *function, NodeId condition) {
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
  Logic logic = logic_of(function, condition);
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

static void assume_edge(Question *question, Edge edge) {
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
static void gather(Question *question, Function *function, BlockId block) {
  question->function = function;
  question->fact_count = 0;
  if (function->edges_changed) return;
  for (unsigned step = 0; step < MAX_DOMINATORS && block > ENTRY_BLOCK; step++) {
    const Edge *entry = only_entry(function, block);
    if (entry) assume_edge(question, *entry);
    block = block_at(function, block)->dominator;
  }
}

static void gather_on_edge(Question *question, Function *function, Edge from) {
  gather(question, function, from.block);
  if (question->fact_count > MAX_FACTS - MAX_ENTRIES)
    question->fact_count = MAX_FACTS - MAX_ENTRIES;
  assume_edge(question, from);
}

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

/* The `x` of `add(x, C)`, or 0. */
static NodeId base_of_sum(const Function *function, NodeId value, Int128 *addend) {
  if (node_op(function, value) != OP_ADD) return 0;
  const Node *constant = node_at(function, node_operand(function, value, 1));
  NodeId base = node_operand(function, value, 0);
  if (constant->op != OP_CONST || !is_comparable(function, base)) return 0;
  *addend = sign_extend(constant->bits, type_bits(constant->type));
  return base;
}

static Range range_of(Question *question, NodeId value, unsigned depth);

static bool is_made_before(const Function *function, NodeId value, BlockId block) {
  BlockId home = node_at(function, value)->block;
  return !home ||
         (home != block && !function->edges_changed && cfg_dominates(function, home, block));
}

/* A phi of two values, of which one adds a constant to the phi itself. Gives the other, or 0. */
static NodeId start_of_counter(const Function *function, NodeId phi, Int128 *step,
                               unsigned *flags) {
  for (uint32_t back = 0;
       node_op(function, phi) == OP_PHI && node_at(function, phi)->count == 2 && back < 2; back++) {
    NodeId next = node_operand(function, phi, back), start = node_operand(function, phi, !back);
    *flags = node_at(function, next)->flags;
    if (base_of_sum(function, next, step) == phi && is_comparable(function, start)) return start;
  }
  return 0;
}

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
  assume_edge(&question,
              block_at(function, node_at(function, phi)->block)->predecessors.items[index]);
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
  NodeId start = start_of_counter(function, phi, &step, &flags);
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

/* Each operation is monotonic in either operand, so its extremes lie at the corners. */
static void confine_arithmetic(Question *question, Range *range, Int128 span, NodeId value,
                               unsigned depth) {
  const Function *function = question->function;
  Opcode op = node_op(function, value);
  NodeId first = node_operand(function, value, 0), second = node_operand(function, value, 1);
  if (!is_comparable(function, first) || !is_comparable(function, second)) return;
  Range left = range_of(question, first, depth), right = range_of(question, second, depth);
  if (left.low[1] > left.high[1] || right.low[1] > right.high[1]) return;
  if (op == OP_SHL && (right.low[1] < 0 || right.high[1] > 62)) return;
  Int128 low = 0, high = 0;
  for (unsigned corner = 0; corner < 4; corner++) {
    Int128 x = corner & 1 ? left.high[1] : left.low[1],
           y = corner & 2 ? right.high[1] : right.low[1];
    Int128 result = op == OP_ADD   ? x + y
                    : op == OP_SUB ? x - y
                    : op == OP_MUL ? x * y
                                   : x * ((Int128)1 << y);
    if (!corner || result < low) low = result;
    if (!corner || result > high) high = result;
  }
  if (high - low < span) confine_modulo(range, span, low, high);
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
    confine_arithmetic(question, range, span, value, depth);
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

static Range search_range(Question *question, NodeId value) {
  question->ranges_left = MAX_RANGES;
  return range_of(question, value, MAX_DEPTH);
}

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
    gather_on_edge(&question, function, block_at(function, node->block)->predecessors.items[index]);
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
  Range range = search_range(question, base);
  return range.low[1] + addend >= -half && range.high[1] + addend < half;
}

/* How a value stands to the `source` that it is made from, where that is plain to see. */
static unsigned relations_to_source(Question *question, NodeId value, NodeId *source) {
  const Function *function = question->function;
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
  *source = start_of_counter(function, value, &step, &flags);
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
    Range first = search_range(question, left);
    possible &= relations_of_ranges(first, search_range(question, right));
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
  Logic logic = logic_of(function, condition);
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
  gather(&question, function, block);
  return decide(&question, condition, MAX_DEPTH - 1);
}

Implied implied_compare(Function *function, BlockId block, Opcode op, NodeId left, NodeId right) {
  Question question;
  gather(&question, function, block);
  return decide_compare(&question, op, left, right);
}

Implied implied_condition_on_edge(Function *function, Edge from, NodeId condition) {
  Question question;
  gather_on_edge(&question, function, from);
  return decide(&question, condition, MAX_DEPTH - 1);
}

Implied implied_compare_on_edge(Function *function, Edge from, Opcode op, NodeId left,
                                NodeId right) {
  Question question;
  gather_on_edge(&question, function, from);
  return decide_compare(&question, op, left, right);
}
