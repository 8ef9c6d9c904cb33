/* Chooses how a loop's addresses are to be made: see strength.h.

   What the loop saves is the arithmetic that only those addresses need and that no access would
   absorb, and the steps of counters that nothing else needs. What it pays is a step for each new
   pointer, and the registers. */
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/module.h"
#include "core/optimize/strength.h"
#include "core/support/bits.h"
#include "core/target/target.h"

/* Costs are in halves of an instruction, since a block that not every round runs counts half. */
enum { INSTRUCTION = 2, MOST_HELD = 64, LARGEST_TESTED_STEP = 1 << 20 };

typedef struct Release {
  uint32_t uses; /* Those that go with the old addresses. */
  bool is_charged;
} Release;

static int64_t setting(const Reduction *reduction, unsigned index) {
  return (int64_t)reduction->pass->settings[index];
}

static bool runs_every_round(const Reduction *reduction, NodeId node) {
  const Function *function = reduction->function;
  return cfg_dominates(function, node_at(function, node)->block, reduction->loop.latch);
}

/* Groups. */

static int64_t constant_step(const Reduction *reduction, const Terms *moving) {
  uint64_t sum = 0;
  for (const Term *term = moving->items; term < moving->items + moving->count; term++) {
    const Counter *counter = loop_counter_of(&reduction->loop, term->value);
    const Node *step = node_at(reduction->function, counter->step);
    if (term->factor || step->op != OP_CONST) return 0;
    sum += term->coefficient * step->bits;
  }
  return (int64_t)sum;
}

static bool can_reach(const Reduction *reduction, uint64_t offset, uint32_t bytes) {
  uint64_t reach = (uint64_t)setting(reduction, STRENGTH_REACH);
  return offset + reach <= 2 * reach ||
         (offset <= bytes * (uint64_t)setting(reduction, STRENGTH_SCALED_REACH) &&
          offset % bytes == 0);
}

static Group *group_for(Reduction *reduction, const Affine *address, uint32_t bytes) {
  Group *group = reduction->groups;
  for (; group < reduction->groups + reduction->group_count; group++)
    if (can_reach(reduction, address->offset - group->address.offset, bytes) &&
        terms_equal(&address->moving, &group->address.moving) &&
        terms_equal(&address->fixed, &group->address.fixed))
      return group;
  if (reduction->group_count == MAX_GROUPS) return NULL;
  reduction->group_count++;
  *group = (Group){*address, .step = constant_step(reduction, &address->moving), .bytes = bytes};
  return group;
}

static NodeId address_of(const Function *function, NodeId access) {
  return node_operand(function, access, (uint32_t)loop_address_index(function, access));
}

/* A prefetch has none, so it says nothing of its address. */
static uint32_t bytes_of(const Function *function, NodeId access) {
  return node_op(function, access) == OP_PREFETCH ? 0 : access_bytes(function, access);
}

static void add_access(Reduction *reduction, NodeId node) {
  Function *function = reduction->function;
  Affine address;
  if (!loop_affine(&reduction->loop, address_of(function, node), &address) || !address.moving.count)
    return;
  uint32_t bytes = bytes_of(function, node);
  Group *group = group_for(reduction, &address, bytes);
  if (!group) return;
  int64_t offset = (int64_t)(address.offset - group->address.offset);
  group->has_offsets |= offset != 0;
  if (group->bytes != bytes) group->bytes = 0;
  if (!group->anchor && bytes && runs_every_round(reduction, node)) {
    group->anchor = node;
    group->anchor_offset = offset;
  }
  LIST_PUSH(function->scratch, reduction->accesses, (GroupedAccess){node, group, offset});
}

/* What goes with the old addresses. */

static bool dies(const Reduction *reduction, NodeId node) {
  return loop_has(&reduction->loop, node) && !loop_counter_of(&reduction->loop, node) &&
         reduction->releases[node].uses &&
         reduction->releases[node].uses == node_at(reduction->function, node)->use_count;
}

/* Only as deep as an affine sum is. */
static void release(const Reduction *reduction, NodeId node) {
  if (!loop_has(&reduction->loop, node)) return;
  reduction->releases[node].uses++;
  if (!dies(reduction, node)) return;
  for (uint32_t i = 0; i < node_at(reduction->function, node)->count; i++)
    release(reduction, node_operand(reduction->function, node, i));
}

static int charge(const Reduction *reduction, NodeId node) {
  const Function *function = reduction->function;
  if (!dies(reduction, node) || reduction->releases[node].is_charged) return 0;
  reduction->releases[node].is_charged = true;
  int cost = runs_every_round(reduction, node) ? INSTRUCTION : INSTRUCTION / 2;
  if (node_op(function, node) == OP_MUL) cost *= 2;
  for (uint32_t i = 0; i < node_at(function, node)->count; i++)
    cost += charge(reduction, node_operand(function, node, i));
  return cost;
}

static bool can_scale(const Reduction *reduction, uint64_t scale, uint32_t bytes) {
  return is_power_of_two(scale) && (scale <= (uint64_t)setting(reduction, STRENGTH_LARGEST_SCALE) ||
                                    (setting(reduction, STRENGTH_SIZE_SCALES) && scale == bytes));
}

static bool adds_constant(const Function *function, NodeId node) {
  return node_is_sum(node_at(function, node)) &&
         node_op(function, node_operand(function, node, 1)) == OP_CONST;
}

/* The cost of the old address, less what its access would absorb. */
static int charge_address(const Reduction *reduction, NodeId access) {
  const Function *function = reduction->function;
  NodeId address = address_of(function, access);
  bool has_offset = adds_constant(function, address);
  bool takes_both = setting(reduction, STRENGTH_INDEX_OFFSET);
  if (has_offset) address = node_operand(function, address, 0);
  if (!node_is_sum(node_at(function, address)) || !can_scale(reduction, 1, 0) ||
      (has_offset && !takes_both))
    return charge(reduction, address);
  NodeId index = node_operand(function, address, 1);
  if (node_op(function, index) == OP_SHL) {
    const Node *amount = node_at(function, node_operand(function, index, 1));
    if (amount->op == OP_CONST && amount->bits < 64 &&
        can_scale(reduction, (uint64_t)1 << amount->bits, bytes_of(function, access)))
      index = node_operand(function, index, 0);
  }
  if (takes_both && adds_constant(function, index)) index = node_operand(function, index, 0);
  return charge(reduction, node_operand(function, address, 0)) + charge(reduction, index);
}

/* Counters. */

/* A pointer can stand in for the tested counter if it cannot come round to its last value early.
   It would have to pass through all of the address space for that, with an access in each round. */
static bool can_be_tested(const Reduction *reduction, const Group *group) {
  const SimpleLoop *loop = &reduction->loop;
  return loop_ends_at_bound(loop) && group_counter(reduction, group) == loop->test.counter &&
         node_at(reduction->function, loop->test.compare)->use_count == 1 && group->anchor &&
         group->step && group->step < LARGEST_TESTED_STEP && group->step > -LARGEST_TESTED_STEP;
}

static bool can_drop(const Reduction *reduction, const Counter *counter) {
  const SimpleLoop *loop = &reduction->loop;
  const Function *function = reduction->function;
  bool has_tester = false, has_twin = false;
  for (const Group *at = reduction->groups; at < reduction->groups + reduction->group_count; at++) {
    if (group_counter(reduction, at) != counter) continue;
    has_tester |= can_be_tested(reduction, at);
    has_twin |= group_is_counter(reduction, at) && at->step && loop->only_latch_exits;
  }
  NodeId values[] = {counter->phi, counter->next};
  for (unsigned i = 0; i < COUNT_OF(values); i++) {
    uint32_t kept = node_at(function, values[i])->use_count - reduction->releases[values[i]].uses;
    FOR_EACH_USE(function, values[i], use) {
      NodeId user = function->uses.items[use].user;
      kept -= loop_has(loop, user) ? has_tester && user == loop->test.compare
                                   : has_twin || (has_tester && values[i] == loop->test.tested);
    }
    if (kept > 1) return false;
  }
  return true;
}

/* Ways. */

static bool can_index(const Reduction *reduction, const Group *group) {
  return can_scale(reduction, 1, 0) &&
         (!group->has_offsets || setting(reduction, STRENGTH_INDEX_OFFSET));
}

static void choose_way(Reduction *reduction, Group *group) {
  const Counter *counter = group_counter(reduction, group);
  bool is_dropped = counter && reduction->drops[counter - reduction->loop.counters];
  bool is_counter = group_is_counter(reduction, group);
  group->way = BY_POINTER;
  if (counter && !is_dropped &&
      (is_counter ||
       (can_index(reduction, group) && group->address.fixed.count &&
        can_scale(reduction, group->address.moving.items[0].coefficient, group->bytes)))) {
    group->way = BY_COUNTER;
  } else if (is_dropped && !reduction->tester && can_be_tested(reduction, group)) {
    reduction->tester = group;
  } else if (!is_counter && can_index(reduction, group)) {
    for (Group *other = reduction->groups; other < group; other++) {
      if (other->way != BY_POINTER || !terms_equal(&other->address.moving, &group->address.moving))
        continue;
      group->way = BY_LEADER;
      group->leader = other;
    }
  }
}

/* Gives what the steps of the counters and pointers then cost, beyond what they do now. */
static int choose_ways(Reduction *reduction, bool drops_counters) {
  int cost = 0;
  for (uint32_t i = 0; i < reduction->loop.counter_count; i++) {
    reduction->drops[i] = drops_counters && reduction->can_drop[i];
    if (reduction->drops[i]) cost -= INSTRUCTION;
  }
  reduction->tester = NULL;
  for (Group *at = reduction->groups; at < reduction->groups + reduction->group_count; at++) {
    choose_way(reduction, at);
    if (at->way == BY_POINTER && !group_updates(reduction, at)) cost += INSTRUCTION;
  }
  return cost;
}

static bool has_plain_base(const Group *group) {
  const Term *first = &group->address.fixed.items[0];
  return group->address.fixed.count == 1 && !first->factor && first->coefficient == 1;
}

static int setup_cost(const Reduction *reduction) {
  uint32_t count = reduction->tester ? 2 : 0;
  for (const Group *at = reduction->groups; at < reduction->groups + reduction->group_count; at++)
    if (at->way != BY_COUNTER)
      count += at->address.fixed.count + (at->way == BY_LEADER || at->step ? 1 : 3);
    else if (!has_plain_base(at))
      count += at->address.fixed.count;
  return INSTRUCTION * (int)count;
}

/* Registers. */

typedef struct Held {
  NodeId values[MOST_HELD];
  int count;
} Held;

static void hold(const Reduction *reduction, Held *held, NodeId value) {
  const Node *node = node_at(reduction->function, value);
  if (!node->block || (node->type != TYPE_I64 && node->type != TYPE_I32)) return;
  if (loop_has(&reduction->loop, value) &&
      (node->op != OP_PHI || node->block != reduction->loop.header))
    return;
  for (int i = 0; i < held->count; i++)
    if (held->values[i] == value) return;
  if (held->count < MOST_HELD) held->values[held->count++] = value;
}

/* Compares the integer registers that are held all through the loop, now and with the plan. */
static bool has_registers(const Reduction *reduction) {
  const Function *function = reduction->function;
  const SimpleLoop *loop = &reduction->loop;
  Held before = {.count = 0}, after = {.count = 0};
  for (uint32_t index = 0; index < loop->block_count; index++) {
    FOR_EACH_NODE(function, loop->blocks[index], node) {
      if (node_op(function, node) == OP_PHI && loop->blocks[index] == loop->header) continue;
      for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
        hold(reduction, &before, node_operand(function, node, i));
        if (!dies(reduction, node)) hold(reduction, &after, node_operand(function, node, i));
      }
    }
  }
  int more = 0;
  for (uint32_t i = 0; i < loop->counter_count; i++) more -= reduction->drops[i];
  for (const Group *at = reduction->groups; at < reduction->groups + reduction->group_count; at++)
    if (at->way != BY_COUNTER)
      more += at->way == BY_POINTER && !at->step ? 2 : 1;
    else if (has_plain_base(at))
      hold(reduction, &after, at->address.fixed.items[0].value);
    else
      more += at->address.fixed.count > 0;
  const Target *target = function->module->target;
  int registers = target->tables->classes[target_class_of(target, TYPE_I64)].count;
  return after.count + more <= before.count ||
         after.count + more <= registers - setting(reduction, STRENGTH_SPARE_REGISTERS);
}

bool strength_plan(Reduction *reduction) {
  Function *function = reduction->function;
  const SimpleLoop *loop = &reduction->loop;
  reduction->group_count = reduction->accesses.count = 0;
  for (uint32_t index = 0; index < loop->block_count; index++) {
    FOR_EACH_NODE(function, loop->blocks[index], node) {
      if (loop_address_index(function, node) >= 0) add_access(reduction, node);
    }
  }
  if (!reduction->accesses.count) return false;
  /* A loop gets no new node before its turn, and no node is in two. */
  if (!reduction->releases)
    reduction->releases = ARENA_ZEROED(function->scratch, Release, function->nodes.count);
  for (uint32_t i = 0; i < reduction->accesses.count; i++)
    release(reduction, address_of(function, reduction->accesses.items[i].node));
  int gain = 0;
  for (uint32_t i = 0; i < reduction->accesses.count; i++)
    gain += charge_address(reduction, reduction->accesses.items[i].node);
  for (uint32_t i = 0; i < loop->counter_count; i++)
    reduction->can_drop[i] = can_drop(reduction, &loop->counters[i]);

  int dropping = choose_ways(reduction, true), keeping = choose_ways(reduction, false);
  gain -= dropping < keeping ? choose_ways(reduction, true) : keeping;
  return gain * setting(reduction, STRENGTH_USUAL_ROUNDS) > setup_cost(reduction) &&
         has_registers(reduction);
}
