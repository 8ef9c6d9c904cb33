/* Accesses in a plan. A rule only says which accesses a new one replaces; this file keeps the order
   of memory, whatever the rule says.

   A load without an address takes that of the first in `from`, and goes where the last of them was.
   Any other access goes where the root is, so each access in `from` must be able to move there. A
   volatile or atomic access keeps its size, and the old one must be gone afterwards. */
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/match/plan.h"
#include "core/support/bits.h"

enum { ORDERED = FLAG_VOLATILE | FLAG_ATOMIC, MAX_WALK = 32, MAX_DYING_USES = 4, MAX_DYING = 8 };

static bool is_load(const Function *function, NodeId node) {
  return !(opcode_traits(function, node_op(function, node)) & TRAIT_EFFECT);
}

/* For the accesses whose address, size and lanes are understood here. */
static bool is_addressed(Opcode op) {
  if (opcode_is_selected(op)) return false;
  unsigned typing = opcode_info[op].typing;
  return typing == TYPING_LOAD || typing == TYPING_STORE || typing == TYPING_ATOMIC ||
         typing == TYPING_MASKED_LOAD;
}

static bool is_masked(Opcode op) {
  return !opcode_is_selected(op) && opcode_info[op].typing == TYPING_MASKED_LOAD;
}

static NodeId address_of(const Function *function, NodeId node) {
  return node_operand(function, node, node_op(function, node) == OP_STORE);
}

static uint32_t total_bits(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  Type type =
      node->op == OP_STORE ? node_type(function, node_operand(function, id, 0)) : node->type;
  return access_bits(node->attribute) * type_lanes(type);
}

static bool nothing_touches_memory_between(const Function *function, NodeId access, NodeId place) {
  NodeId node = node_previous(function, place);
  for (unsigned steps = 0; node && steps < MAX_WALK; steps++) {
    if (node == access) return true;
    if (node_traits(function, node) & (TRAIT_READS | TRAIT_EFFECT)) return false;
    node = node_previous(function, node);
  }
  return false;
}

static bool can_move(const Function *function, NodeId access, NodeId place,
                     const Options *options) {
  if (access == place) return true;
  const Node *node = node_at(function, access);
  if (node->block != node_at(function, place)->block) return false;
  if (!access_is_plain(node)) return nothing_touches_memory_between(function, access, place);
  bool loads = is_load(function, access);
  if (loads && function->places[access].state == function->places[place].state) return true;
  if (!opcode_is_load(node->op) && node->op != OP_STORE)
    return nothing_touches_memory_between(function, access, place);
  /* Stores that merge with it land where it does, in the same order. A load must still see, or not
     see, each of them. */
  uint32_t ignored = 0;
  NodeId stores[MAX_FROM];
  for (uint32_t i = 0; !loads && i < options->from_count; i++)
    if (!is_load(function, options->from[i])) stores[ignored++] = options->from[i];
  return access_can_move(function, access, place, stores, ignored);
}

/* Whether the old accesses together touch every byte from `start` to `end`, counted from the
   first's address. Only a store makes it safe to write. */
static bool is_covered(const Function *function, const Options *options, bool writes, int64_t start,
                       int64_t end) {
  NodeId base = address_of(function, options->from[0]);
  for (bool advanced = true; advanced && start < end;) {
    advanced = false;
    for (uint32_t i = 0; i < options->from_count; i++) {
      NodeId old = options->from[i];
      int64_t first = 0;
      if (writes && is_load(function, old)) continue;
      if (i > 0 && !address_distance(function, base, address_of(function, old), &first)) continue;
      if (first > start || first < INT32_MIN) continue;
      int64_t last = first + (total_bits(function, old) + 7) / 8;
      if (last <= start) continue;
      start = last;
      advanced = true;
    }
  }
  return start >= end;
}

/* By default an access is as large as what it replaces, if its type has room for that. */
static int64_t lane_bits(const Function *function, Opcode op, Type type, const Options *options) {
  if (option_is_given(options, OPTION_BITS)) return options->values[OPTION_BITS];
  if (op == OP_LOAD || op == OP_MASKED_LOAD || op == OP_GATHER || !options->from_count)
    return type_bits(type);
  uint32_t total = 0;
  for (uint32_t i = 0; i < options->from_count; i++)
    if (options->from_count == 1 || is_load(function, options->from[i]) == (op != OP_STORE))
      total += total_bits(function, options->from[i]);
  uint32_t bits = total / type_lanes(type);
  return bits < type_bits(type) ? bits : type_bits(type);
}

static bool insert_address(Plan *plan, Draft *draft, Value *operands, NodeId old, int64_t offset) {
  Function *function = plan->function;
  Value address = address_of(function, old);
  if (offset) {
    Value parts[] = {address, graph_constant(function, TYPE_I64, offset)};
    Draft sum = {OP_PTRADD, 0, graph_pointer_type(function), 0, 2, parts};
    address = plan_add(plan, &sum, &(Options){0});
  }
  uint32_t position = draft->op == OP_STORE;
  for (uint32_t i = draft->count++; i > position; i--) operands[i] = operands[i - 1];
  operands[position] = address;
  return address != 0;
}

static NodeId last_access(const Function *function, const Options *options) {
  NodeId last = options->from[0];
  for (uint32_t i = 1; i < options->from_count; i++) {
    NodeId other = options->from[i];
    if (node_at(function, other)->block == node_at(function, last)->block &&
        node_comes_before(function, last, other))
      last = other;
  }
  return last;
}

static bool check_sources(Plan *plan, const Draft *draft, const Options *options) {
  const Function *function = plan->function;
  for (uint32_t i = 0; i < options->from_count; i++) {
    const Node *old = node_at(function, options->from[i]);
    if (!opcode_has_access(function, old->op)) return plan_refuse(plan, "`from` is not an access");
    if (is_addressed(draft->op) && !is_addressed(old->op))
      return plan_refuse(plan, "`from` is another kind of access");
    if (is_masked(old->op) && !opcode_is_selected(draft->op) &&
        (!is_masked(draft->op) || options->from_count > 1))
      return plan_refuse(plan, "a masked load can only be replaced by another");
    unsigned forbidden = opcode_is_selected(draft->op) ? FLAG_ATOMIC : ORDERED;
    if (options->from_count > 1 && (old->flags & forbidden))
      return plan_refuse(plan, "it would merge a volatile or atomic access");
  }
  return true;
}

static uint32_t common_tag(const Function *function, const Options *options) {
  uint32_t tag = access_tag(node_at(function, options->from[0])->attribute);
  for (uint32_t i = 1; i < options->from_count; i++)
    if (access_tag(node_at(function, options->from[i])->attribute) != tag) return 0;
  return tag;
}

/* A load or store with `from` that is not selected. */
static bool derive_addressed(Plan *plan, PlanStep *step, Value *operands, const Options *options,
                             Type type, unsigned bits) {
  const Function *function = plan->function;
  Draft *draft = &step->draft;
  NodeId first = options->from[0];
  bool has_offset = option_is_given(options, OPTION_OFFSET);
  int64_t offset = has_offset ? options->values[OPTION_OFFSET] : 0;
  if (offset < INT32_MIN || offset > INT32_MAX)
    return plan_refuse(plan, "the access leaves the old bytes");
  uint32_t total = bits * type_lanes(type);
  bool same_bytes = !offset && options->from_count == 1 && total == total_bits(function, first);
  if (!same_bytes && !access_is_plain(node_at(function, first)))
    return plan_refuse(plan, "it would resize a volatile or atomic access");
  if (!same_bytes && (total % 8 || is_masked(draft->op)))
    return plan_refuse(plan, "the access is not whole bytes of the old one");

  bool implicit = (int)draft->count + 1 == opcode_info[draft->op].operands;
  bool writes = opcode_info[draft->op].traits & TRAIT_EFFECT;
  if (!implicit && !has_offset && !same_bytes) {
    /* Nothing is known of the address, but it may be a known distance away. */
    Value address = operands[draft->op == OP_STORE];
    if (value_is_planned(address) ||
        !address_distance(function, address_of(function, first), address, &offset) ||
        offset != (int32_t)offset) {
      draft->attribute = access_make(bits, 0, ORDERING_NONE);
      return true;
    }
  }
  if (!is_covered(function, options, writes, offset, offset + (total + 7) / 8))
    return plan_refuse(plan, "the access leaves the old bytes");
  draft->attribute = access_part(node_at(function, first)->attribute, offset, bits);
  if (!implicit) return true;
  draft->attribute |= access_of_tag(common_tag(function, options));
  if (!writes) step->place = last_access(function, options);
  return insert_address(plan, draft, operands, first, offset);
}

static bool plan_addressed(Plan *plan, PlanStep *step, Value *operands, const Options *options) {
  Draft *draft = &step->draft;
  if ((int)draft->count + (options->from_count > 0) < opcode_info[draft->op].operands ||
      (draft->op == OP_STORE && !draft->count))
    return plan_refuse(plan, "the access lacks an operand");
  Type type = draft->op == OP_STORE ? plan_type(plan, operands[0]) : draft->type;
  int64_t bits = lane_bits(plan->function, draft->op, type, options);
  if (bits < 1 || bits > type_bits(type)) return plan_refuse(plan, "`bits` is out of range");
  if (bits == type_bits(type) && opcode_is_load(draft->op)) draft->op = OP_LOAD;
  if (options->from_count)
    return derive_addressed(plan, step, operands, options, type, (unsigned)bits);
  draft->attribute = access_make((unsigned)bits, 0, ORDERING_NONE);
  return true;
}

static bool apply_options(Plan *plan, Draft *draft, const Options *options) {
  uint32_t access = draft->attribute;
  int64_t bits = access_bits(access), ordering = access_ordering(access);
  unsigned alignment = access_alignment_log2(access);
  if (option_is_given(options, OPTION_BITS)) bits = options->values[OPTION_BITS];
  if (option_is_given(options, OPTION_ORDERING)) ordering = options->values[OPTION_ORDERING];
  if (option_is_given(options, OPTION_ALIGN)) {
    int64_t bytes = options->values[OPTION_ALIGN];
    if (bytes < 1 || !is_power_of_two((uint64_t)bytes))
      return plan_refuse(plan, "`align` is not a power of two");
    alignment = trailing_zeros((uint64_t)bytes);
  }
  if (bits < 0 || bits > MAX_INTEGER_BITS) return plan_refuse(plan, "`bits` is out of range");
  if ((draft->flags & ORDERED) && options->from_count && opcode_is_selected(draft->op) &&
      bits != access_bits(access))
    return plan_refuse(plan, "it would resize a volatile or atomic access");
  if (ordering < ((draft->flags & FLAG_ATOMIC) != 0) || ordering > ORDERING_SEQUENTIAL)
    return plan_refuse(plan, "`ordering` is out of range");
  if (ordering) draft->flags |= FLAG_ATOMIC;
  draft->attribute = access_make((unsigned)bits, alignment, (Ordering)ordering) |
                     access_of_tag(access_tag(access));
  return true;
}

bool plan_access(Plan *plan, PlanStep *step, Value *operands, const Options *options) {
  const Function *function = plan->function;
  Draft *draft = &step->draft;
  if (!check_sources(plan, draft, options)) return false;
  step->from = options->from;
  step->from_count = (uint8_t)options->from_count;
  for (uint32_t i = 0; i < options->from_count; i++) {
    const Node *old = node_at(function, options->from[i]);
    draft->flags |= old->flags & ORDERED;
    if (i == 0 || !is_load(function, options->from[i])) draft->attribute = old->attribute;
  }
  if (is_addressed(draft->op) && !plan_addressed(plan, step, operands, options)) return false;
  bool is_effect = opcode_traits(function, draft->op) & TRAIT_EFFECT;
  for (uint32_t i = 0; i < options->from_count; i++) {
    NodeId old = options->from[i];
    if (!is_effect && !is_load(function, old) && (step->place || old != plan->root))
      return plan_refuse(plan, "a load cannot replace a store");
    if (!can_move(function, old, step->place ? step->place : plan->root, options))
      return plan_refuse(plan, "memory may change between the old access and the new one");
  }
  return !(options->given & ~(1u << OPTION_FROM)) || apply_options(plan, draft, options);
}

static bool is_replaced(const Plan *plan, NodeId node) {
  for (uint32_t i = 0; i < plan->replacement_count; i++)
    if (plan->replacements[i].old == node) return plan->replacements[i].value != node;
  return false;
}

static bool result_uses(const Plan *plan, NodeId node) {
  for (uint32_t i = 0; i < plan->replacement_count; i++)
    if (plan->replacements[i].value == node) return true;
  for (const PlanStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
    for (uint32_t i = 0; step->live && i < step->draft.count; i++)
      if (step->draft.operands[i] == node) return true;
  return false;
}

/* Whether nothing needs the node's value once the plan is carried out. */
static bool falls_unused(const Plan *plan, NodeId node, unsigned depth) {
  const Function *function = plan->function;
  if (is_replaced(plan, node)) return true;
  if (depth == MAX_DYING || node_at(function, node)->use_count > MAX_DYING_USES ||
      result_uses(plan, node))
    return false;
  FOR_EACH_USE(function, node, use) {
    NodeId user = function->uses.items[use].user;
    if (user == plan->root && is_replaced(plan, user)) continue;
    if ((node_traits(function, user) & TRAIT_EFFECT) || node_op(function, user) == OP_PHI ||
        !falls_unused(plan, user, depth + 1))
      return false;
  }
  return true;
}

static unsigned count_replacing_steps(const Plan *plan, NodeId old) {
  unsigned count = 0;
  for (const PlanStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
    for (uint32_t i = 0; step->live && i < step->from_count; i++) count += step->from[i] == old;
  return count;
}

/* Whether building the step makes the old access's effect needless. */
static bool supersedes(const Function *function, const PlanStep *step, NodeId old) {
  return (node_traits(function, old) & TRAIT_EFFECT) &&
         (is_load(function, old) || (opcode_traits(function, step->draft.op) & TRAIT_EFFECT));
}

bool plan_keeps_accesses(Plan *plan) {
  const Function *function = plan->function;
  bool has_effect = false;
  for (const PlanStep *step = plan->steps; step < plan->steps + plan->step_count; step++) {
    if (!step->live) continue;
    if (opcode_traits(function, step->draft.op) & TRAIT_EFFECT) has_effect = true;
    for (uint32_t i = 0; i < step->from_count; i++) {
      NodeId old = step->from[i];
      if (!access_is_plain(node_at(function, old)) && count_replacing_steps(plan, old) > 1)
        return plan_refuse(plan, "it would duplicate a volatile or atomic access");
      if (old == plan->root || !supersedes(function, step, old)) continue;
      if (plan->phase == PHASE_BUILD)
        return plan_refuse(plan, "a build rule cannot remove an effect");
      if (!falls_unused(plan, old, 0))
        return plan_refuse(plan, "it would duplicate a volatile or atomic access");
    }
  }
  const Node *root = node_at(function, plan->root);
  if (access_is_plain(root) || !is_replaced(plan, plan->root) ||
      count_replacing_steps(plan, plan->root))
    return true;
  /* Such a node may be lowered to a call, and a fence to anything. */
  if (has_effect && (plan->phase == PHASE_LOWER || !is_addressed(root->op))) return true;
  return plan_refuse(plan, "it would drop a volatile or atomic access");
}

/* As deep as `falls_unused` looked, unless a build rule has reused one of the users since. */
static void remove_with_users(Function *function, NodeId node, unsigned depth) {
  REQUIRE(function->context, depth <= MAX_DYING);
  while (node_at(function, node)->first_use) {
    NodeId user = function->uses.items[node_at(function, node)->first_use].user;
    REQUIRE(function->context, !(node_traits(function, user) & TRAIT_EFFECT));
    remove_with_users(function, user, depth + 1);
  }
  graph_remove(function, node);
}

void plan_remove_accesses(Plan *plan) {
  Function *function = plan->function;
  for (const PlanStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
    for (uint32_t i = 0; step->live && i < step->from_count; i++) {
      NodeId old = step->from[i];
      if (old != plan->root && node_op(function, old) != OP_DEAD && supersedes(function, step, old))
        remove_with_users(function, old, 0);
    }
}
