/* Rewrites a loop's addresses as planned: see strength.h. */
#include "core/optimize/strength.h"
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"
#include "core/optimize/optimize.h"
#include "core/support/bits.h"

/* No combine follows this pass, so these leave out what does nothing. */

static NodeId plus(Function *function, NodeId left, NodeId right) {
  if (node_is_zero(function, left) || node_is_zero(function, right))
    return node_is_zero(function, left) ? right : left;
  return graph_binary(function, OP_ADD, left, right);
}

static NodeId minus(Function *function, NodeId left, NodeId right) {
  return node_is_zero(function, right) ? left : graph_binary(function, OP_SUB, left, right);
}

static NodeId times(Function *function, NodeId value, uint64_t factor) {
  if (factor == 1) return value;
  if (is_power_of_two(factor))
    return graph_binary_constant(function, OP_SHL, value, trailing_zeros(factor));
  return graph_binary_constant(function, OP_MUL, value, (int64_t)factor);
}

static NodeId constant(Function *function, uint64_t value) {
  return graph_constant(function, TYPE_I64, (int64_t)value);
}

/* A value that is being made. Its constants are kept apart, to be added once. */
typedef struct Sum {
  NodeId value;
  uint64_t offset;
} Sum;

static void add_term(Function *function, Sum *sum, Term term) {
  if (node_op(function, term.value) == OP_CONST) {
    term = (Term){term.factor, 0, term.coefficient * node_at(function, term.value)->bits};
    if (!term.value) sum->offset += term.coefficient;
  }
  if (!term.value || !term.coefficient) return;
  NodeId value = term.factor ? graph_binary(function, OP_MUL, term.value, term.factor) : term.value;
  if (term.coefficient >> 63 && node_op(function, sum->value) != OP_CONST)
    sum->value = minus(function, sum->value, times(function, value, -term.coefficient));
  else
    sum->value = plus(function, sum->value, times(function, value, term.coefficient));
}

static Sum make_sum(Function *function, const Terms *terms, uint64_t offset) {
  Sum sum = {constant(function, 0), offset};
  for (uint32_t i = 0; i < terms->count; i++) add_term(function, &sum, terms->items[i]);
  return sum;
}

static NodeId finish_sum(Function *function, Sum sum) {
  return plus(function, sum.value, constant(function, sum.offset));
}

/* Adds the moving part of the group's address in the first round, or else what each round adds. */
static NodeId plus_moving(const Reduction *reduction, const Group *group, Sum sum, bool at_start) {
  const Terms *terms = &group->address.moving;
  for (uint32_t i = 0; i < terms->count; i++) {
    Term term = terms->items[i];
    const Counter *counter = loop_counter_of(&reduction->loop, term.value);
    term.value = at_start ? loop_start_of(&reduction->loop, counter) : counter->step;
    add_term(reduction->function, &sum, term);
  }
  return finish_sum(reduction->function, sum);
}

/* The anchor steps the pointer if its offset is the step, and the sum follows it at once. */
static void make_pointer(const Reduction *reduction, Group *group, BlockId preheader) {
  Function *function = reduction->function;
  const SimpleLoop *loop = &reduction->loop;
  bool updates = group_updates(reduction, group);
  group->bias = updates ? group->step - group->anchor_offset : 0;
  Sum start =
      make_sum(function, &group->address.fixed, group->address.offset - (uint64_t)group->bias);
  group->base = plus_moving(reduction, group, start, true);
  NodeId step = plus_moving(reduction, group, (Sum){constant(function, 0), 0}, false);
  group->pointer = graph_phi(function, loop->header, TYPE_I64, 2);
  if (updates)
    graph_insert_after(function, group->anchor);
  else
    graph_insert_at_end(function, loop->latch);
  NodeId operands[] = {group->pointer, step};
  group->next = graph_append(function, &(Draft){OP_ADD, 0, TYPE_I64, 0, 2, operands});
  for (uint32_t i = 0; i < 2; i++) {
    bool enters = block_at(function, loop->header)->predecessors.items[i].block == preheader;
    graph_set_operand(function, group->pointer, i, enters ? group->base : group->next);
  }
}

static void make_base(const Reduction *reduction, Group *group) {
  Function *function = reduction->function;
  const Group *leader = group->leader;
  uint64_t offset = group->address.offset;
  if (group->way == BY_COUNTER) {
    group->base = make_sum(function, &group->address.fixed, 0).value;
  } else {
    Terms own = group->address.fixed, other = leader->address.fixed;
    terms_cancel(&own, &other);
    group->base =
        minus(function, make_sum(function, &own, 0).value, make_sum(function, &other, 0).value);
    offset -= leader->address.offset - (uint64_t)leader->bias;
    /* Then it is the stepped pointer that most accesses see. */
    if (group_updates(reduction, leader)) offset -= (uint64_t)leader->step;
  }
  uint64_t reach = (uint64_t)reduction->pass->settings[STRENGTH_REACH];
  bool keeps_offset = reduction->pass->settings[STRENGTH_INDEX_OFFSET] > 0 ||
                      (group->way == BY_COUNTER && !group->address.fixed.count);
  if (keeps_offset && offset + reach <= 2 * reach)
    group->bias = (int64_t)offset;
  else
    group->base = plus(function, group->base, constant(function, offset));
}

static bool follows_update(const Reduction *reduction, const Group *group, NodeId access) {
  return group_updates(reduction, group) && cfg_available(reduction->function, group->next, access);
}

static void rewrite_access(const Reduction *reduction, const GroupedAccess *access) {
  Function *function = reduction->function;
  const Group *group = access->group;
  int64_t offset = group->bias + access->offset;
  NodeId address;
  graph_insert_before(function, access->node);
  if (group->way == BY_POINTER) {
    bool follows = follows_update(reduction, group, access->node);
    address = follows ? group->next : group->pointer;
    if (follows) offset -= group->step;
  } else {
    const Term *term = &group->address.moving.items[0];
    if (group->way == BY_COUNTER) {
      address = times(function, term->value, term->coefficient);
    } else if (follows_update(reduction, group->leader, access->node)) {
      address = group->leader->next;
    } else {
      address = group->leader->pointer;
      if (group_updates(reduction, group->leader)) offset += group->leader->step;
    }
    if (!node_is_zero(function, group->base))
      address = graph_binary(function, OP_PTRADD, group->base, address);
  }
  graph_set_operand(function, access->node, (uint32_t)loop_address_index(function, access->node),
                    graph_offset(function, address, offset));
}

static void rewrite_test(const Reduction *reduction, BlockId preheader) {
  Function *function = reduction->function;
  const SimpleLoop *loop = &reduction->loop;
  const LoopTest *test = &loop->test;
  const Group *group = reduction->tester;
  graph_insert_at_end(function, preheader);
  Term last = {test->bound, 0, group->address.moving.items[0].coefficient};
  uint64_t offset = group->address.offset - (uint64_t)group->bias;
  if (test->tested == test->counter->phi) offset += (uint64_t)group->step;
  Sum sum = make_sum(function, &group->address.fixed, offset);
  add_term(function, &sum, last);
  NodeId end = finish_sum(function, sum);
  graph_insert_at_end(function, loop->latch);
  graph_replace(function, test->compare,
                graph_binary(function, node_op(function, test->compare), group->next, end));
  loop_replace_outside(loop, test->tested, test->bound);
}

static bool is_used_outside(const SimpleLoop *loop, NodeId node) {
  FOR_EACH_USE(loop->function, node, use) {
    if (!loop_has(loop, loop->function->uses.items[use].user)) return true;
  }
  return false;
}

/* Has the users of `old` after the loop take `next + offset`. Only the latch may leave the loop. */
static void recover(Reduction *reduction, NodeId old, NodeId next, uint64_t offset) {
  Function *function = reduction->function;
  const SimpleLoop *loop = &reduction->loop;
  const Edge *edges = block_at(function, loop->latch)->successors.items;
  if (!reduction->exit)
    reduction->exit = cfg_split_edge(function, loop->latch, edges[0].block == loop->header);
  graph_insert_before(function, block_at(function, reduction->exit)->first);
  if (offset) next = graph_binary_constant(function, OP_ADD, next, (int64_t)offset);
  loop_replace_outside(loop, old, next);
}

/* A dropped counter is found again from the pointer that took its place. */
static void recover_counters(Reduction *reduction) {
  for (const Group *at = reduction->groups; at < reduction->groups + reduction->group_count; at++) {
    if (at->way != BY_POINTER || !at->step || !group_is_counter(reduction, at)) continue;
    const Counter *counter = group_counter(reduction, at);
    uint64_t offset = (uint64_t)at->bias - at->address.offset;
    if (is_used_outside(&reduction->loop, counter->next))
      recover(reduction, counter->next, at->next, offset);
    if (is_used_outside(&reduction->loop, counter->phi))
      recover(reduction, counter->phi, at->next, offset - (uint64_t)at->step);
  }
}

/* A counter's old value that outlives the loop would need a register of its own, and a copy in each
   round. So it is found again from the new one, which may then be no poison. */
static void recover_old_values(Reduction *reduction) {
  Function *function = reduction->function;
  const SimpleLoop *loop = &reduction->loop;
  for (const Counter *at = loop->counters; at < loop->counters + loop->counter_count; at++) {
    if (node_op(function, at->step) != OP_CONST || !is_used_outside(loop, at->phi) ||
        !pass_fires(reduction->pass, at->phi))
      continue;
    graph_set_flags(function, at->next, 0);
    recover(reduction, at->phi, at->next, -node_at(function, at->step)->bits);
  }
}

static void reduce(Reduction *reduction) {
  Function *function = reduction->function;
  BlockId preheader = loop_preheader(&reduction->loop);
  for (Group *at = reduction->groups; at < reduction->groups + reduction->group_count; at++) {
    graph_insert_at_end(function, preheader);
    if (at->way == BY_POINTER)
      make_pointer(reduction, at, preheader);
    else
      make_base(reduction, at);
  }
  for (uint32_t i = 0; i < reduction->accesses.count; i++)
    rewrite_access(reduction, &reduction->accesses.items[i]);
  if (reduction->tester) rewrite_test(reduction, preheader);
  if (reduction->loop.only_latch_exits) recover_counters(reduction);
  loop_remove_idle_counters(&reduction->loop);
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  if (symbol_at(pass->module, function->symbol)->flags & SYMBOL_OPTIMIZE_SIZE) return;
  cfg_analyze(function);
  Reduction *reduction = NULL;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId header = function->order.items[rank];
    if (block_at(function, header)->loop != header) continue;
    if (!reduction) {
      reduction = ARENA_ZEROED(function->scratch, Reduction, 1);
      reduction->pass = pass;
      reduction->function = function;
    }
    SimpleLoop *loop = &reduction->loop;
    if (!loop_survey(loop, function, header, (uint32_t)pass->settings[STRENGTH_MOST_NODES]) ||
        loop_is_short(loop, (uint64_t)pass->settings[STRENGTH_SHORT_ROUNDS]))
      continue;
    reduction->exit = 0;
    if (loop->only_latch_exits) recover_old_values(reduction);
    if (strength_plan(reduction) && pass_fires(pass, loop->counters[0].phi)) reduce(reduction);
  }
}

const Builtin builtin_reduce_strength = {
    "reduce_strength", run, FORM_LOWERED, FORM_LOWERED,
    .settings = {[STRENGTH_MOST_NODES] = {"most_nodes", 0, 10000},
                 [STRENGTH_SHORT_ROUNDS] = {"short_rounds", 0, 1000},
                 [STRENGTH_USUAL_ROUNDS] = {"usual_rounds", 0, 1000},
                 [STRENGTH_SPARE_REGISTERS] = {"spare_registers", 0, 128},
                 [STRENGTH_REACH] = {"reach", 0, 1 << 30},
                 [STRENGTH_SCALED_REACH] = {"scaled_reach", 0, 1 << 30},
                 [STRENGTH_LARGEST_SCALE] = {"largest_scale", 0, 256},
                 [STRENGTH_SIZE_SCALES] = {"size_scales", 0, 1},
                 [STRENGTH_INDEX_OFFSET] = {"index_with_offset", 0, 1},
                 [STRENGTH_UPDATE_REACH] = {"update_reach", 0, 1 << 30}}};
