/* `simplify` in a guard: does an expression reduce to a constant, or to a node that exists?

   The expression becomes a sum of multiples of opaque values, modulo its width, in which terms can
   cancel: `n + (20 - n)` is 20. Other operations are folded if their operands reduce to constants.
   Flags are ignored, which can only turn poison into a value. Nothing is built. */
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/match/plan.h"
#include "core/support/bits.h"

enum { MAX_TERMS = 8, MAX_VISITS = 48, MAX_FOLDED_OPERANDS = 3 };

typedef struct Sum {
  uint64_t constant, factors[MAX_TERMS];
  Value values[MAX_TERMS];
  unsigned count;
} Sum;

typedef struct Simplifier {
  Plan *plan;
  unsigned visits;
} Simplifier;

/* An operation of at most `MAX_FOLDED_OPERANDS`, planned or existing. */
typedef struct View {
  Draft draft;
  Value operands[MAX_FOLDED_OPERANDS];
} View;

static bool view_value(Plan *plan, Value value, View *view) {
  if (value_is_planned(value)) {
    view->draft = plan_step(plan, value)->draft;
  } else {
    const Node *node = node_at(plan->function, value);
    view->draft = (Draft){node->op, node->flags, node->type, node->attribute, node->count, NULL};
  }
  Draft *draft = &view->draft;
  if (!draft->count || draft->count > MAX_FOLDED_OPERANDS ||
      (opcode_traits(plan->function, draft->op) & ~(unsigned)(TRAIT_COMMUTATIVE | TRAIT_BITS)) ||
      opcode_is_selected(draft->op))
    return false;
  for (uint32_t i = 0; i < draft->count; i++)
    view->operands[i] =
        draft->operands ? draft->operands[i] : node_operand(plan->function, value, i);
  draft->operands = view->operands;
  return true;
}

static bool read_constant(const Plan *plan, Value value, uint64_t *bits) {
  if (value_is_planned(value) || node_op(plan->function, value) != OP_CONST) return false;
  *bits = node_at(plan->function, value)->bits;
  return true;
}

static NodeId reduce(Simplifier *simplifier, Value value);

static NodeId fold_operands(Simplifier *simplifier, Value value) {
  Function *function = simplifier->plan->function;
  View view;
  if (!view_value(simplifier->plan, value, &view)) return 0;
  for (uint32_t i = 0; i < view.draft.count; i++) {
    view.operands[i] = reduce(simplifier, view.operands[i]);
    if (!view.operands[i] || !node_is_constant(function, view.operands[i])) return 0;
  }
  return graph_fold(function, &view.draft);
}

static bool add_opaque(Simplifier *simplifier, Sum *sum, Value value, uint64_t factor) {
  /* Two uses of `undef` do not cancel. */
  if (!value_is_planned(value) && node_is_constant(simplifier->plan->function, value)) return false;
  unsigned term = 0;
  while (term < sum->count && sum->values[term] != value) term++;
  if (term == MAX_TERMS) return false;
  if (term == sum->count) {
    sum->values[sum->count] = value;
    sum->factors[sum->count++] = 0;
  }
  sum->factors[term] += factor;
  return true;
}

static bool add_term(Simplifier *simplifier, Sum *sum, Value value, uint64_t factor, bool is_top) {
  Plan *plan = simplifier->plan;
  uint64_t right = 0;
  if (read_constant(plan, value, &right)) {
    sum->constant += factor * right;
    return true;
  }
  View view;
  if (simplifier->visits++ >= MAX_VISITS || !view_value(plan, value, &view))
    return add_opaque(simplifier, sum, value, factor);
  Opcode op = view.draft.op;
  Value *operands = view.operands;
  unsigned bits = type_bits(view.draft.type);
  if (op == OP_ADD || op == OP_SUB || (op == OP_BOR && (view.draft.flags & FLAG_DISJOINT)))
    return add_term(simplifier, sum, operands[0], factor, false) &&
           add_term(simplifier, sum, operands[1], op == OP_SUB ? -factor : factor, false);
  if (op == OP_MUL && read_constant(plan, operands[0], &right))
    return add_term(simplifier, sum, operands[1], factor * right, false);
  if ((op == OP_MUL || op == OP_SHL || op == OP_BXOR) && read_constant(plan, operands[1], &right)) {
    if (op == OP_MUL) return add_term(simplifier, sum, operands[0], factor * right, false);
    if (op == OP_SHL && right < bits)
      return add_term(simplifier, sum, operands[0], factor << right, false);
    if (op == OP_BXOR && right == low_mask(bits)) {
      sum->constant -= factor;
      return add_term(simplifier, sum, operands[0], -factor, false);
    }
  }
  NodeId folded = !is_top && value_is_planned(value) ? fold_operands(simplifier, value) : 0;
  return folded ? add_term(simplifier, sum, folded, factor, false)
                : add_opaque(simplifier, sum, value, factor);
}

static NodeId reduce_sum(Simplifier *simplifier, Value value, Type type) {
  Sum sum = {0};
  if (!add_term(simplifier, &sum, value, 1, true)) return 0;
  uint64_t mask = low_mask(type_bits(type));
  Value only = 0;
  for (unsigned term = 0; term < sum.count; term++) {
    if (!(sum.factors[term] & mask)) continue;
    if (only || (sum.factors[term] & mask) != 1 || (sum.constant & mask)) return 0;
    only = sum.values[term];
  }
  if (!only) return graph_constant(simplifier->plan->function, type, (int64_t)sum.constant);
  return value_is_planned(only) ? 0 : only;
}

static NodeId reduce(Simplifier *simplifier, Value value) {
  Plan *plan = simplifier->plan;
  bool planned = value_is_planned(value);
  if (!planned && node_is_constant(plan->function, value)) return value;
  Type type = plan_type(plan, value);
  NodeId reduced = 0;
  if (simplifier->visits++ < MAX_VISITS) {
    if (type_is_integer(type) && type_bits(type) <= 64)
      reduced = reduce_sum(simplifier, value, type);
    if (!reduced && planned) reduced = fold_operands(simplifier, value);
  }
  return reduced || planned ? reduced : value;
}

Value plan_simplify(Plan *plan, Value value) {
  NodeId reduced = reduce(&(Simplifier){plan, 0}, value);
  return reduced ? reduced : plan_refuse(plan, "it does not simplify");
}
