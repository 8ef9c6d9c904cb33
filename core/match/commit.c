/* Checking a whole plan, and carrying it out.

   Steps go where the root is, with two exceptions: a load goes where the one that it replaces was,
   and the replacement of another node must be ready for all of that node's users. Whatever such a
   step needs is hoisted with it. Steps are in order of dependence, so building them in order, each
   just before its place, keeps definitions before uses. */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/invoke.h"
#include "core/graph/module.h"
#include "core/match/plan.h"
#include "core/target/target.h"

inline bool types_are_compatible(const Function *function, Phase phase, Type old, Type value) {
  if (old == value) return true;
  if (phase < PHASE_SELECT) return false;
  unsigned old_class = target_class_of(function->module->target, old);
  return old_class != NO_REGISTER && old_class == target_class_of(function->module->target, value);
}

bool type_is_allowed(const Function *function, Type type) {
  if (!function->types_legal || target_holds_type(function, type)) return true;
  if (function->pending == PENDING_ALL) return type_is_integer(type) || type_is_float(type);
  return function->pending == PENDING_INTEGERS && type_is_integer(type) && !type_is_vector(type);
}

static inline bool is_effect(const Function *function, const Draft *draft) {
  return flagged_traits(function, draft->op, draft->flags) & TRAIT_EFFECT;
}

inline bool plan_is_selectable(Plan *plan, const PlanStep *step) {
  const Function *function = plan->function;
  const Draft *draft = &step->draft;
  if (!function->types_legal || opcode_is_selected(draft->op)) return true;
  if (plan->phase == PHASE_PEEPHOLE) return false;
  if (opcode_info[draft->op].typing == TYPING_OPERAND) return plan->phase == PHASE_SELECT;
  if (plan->phase == PHASE_LOWER)
    return draft->type == TYPE_VOID || type_is_allowed(function, draft->type);
  Type operand = draft->count ? plan_type(plan, draft->operands[0]) : TYPE_VOID;
  return type_kind(operand) == KIND_REGISTER || target_node_is_legal(function, draft, operand);
}

static inline bool mark_used(Plan *plan, Value value) {
  if (value_is_planned(value)) plan_step(plan, value)->live = true;
  return value != plan->root || !node_at(plan->function, value)->block ||
         plan_refuse(plan, "the result uses the root");
}

/* Finds the steps that are needed, and checks each. */
static ALWAYS_INLINE bool check_steps(Plan *plan, Value result) {
  const Function *function = plan->function;
  for (uint32_t i = plan->step_count; i-- > 0;) {
    PlanStep *step = &plan->steps[i];
    const Draft *draft = &step->draft;
    unsigned traits = flagged_traits(function, draft->op, draft->flags);
    if (step->from_count && (step->from_count > 1 || step->from[0] != plan->root || step->place))
      plan->moves_access = true;
    step->live |= (traits & TRAIT_EFFECT) != 0;
    if (!step->live) continue;
    if (!opcode_is_selected(draft->op) && !plan_is_selectable(plan, step))
      return plan_refuse(plan, "the result is not selectable");
    for (uint32_t j = 0; j < draft->count; j++)
      if (!mark_used(plan, draft->operands[j])) return false;
    if (traits & TRAIT_TERMINATOR && (result != (PLANNED | i) || i + 1 != plan->step_count))
      return plan_refuse(plan, "a terminator must come last");
  }
  return true;
}

/* Nothing may come between phis, parameters or a call and its results. */
static inline NodeId place_of(Function *function, NodeId node) {
  if (!opcode_is_leading(node_op(function, node))) return node;
  BlockId block = function->cursor_block;
  NodeId cursor = function->cursor;
  graph_insert_after(function, node);
  NodeId place = function->cursor;
  function->cursor_block = block;
  function->cursor = cursor;
  return place;
}

static bool may_trap(Opcode op) {
  return op == OP_UDIV || op == OP_SDIV || op == OP_UREM || op == OP_SREM;
}

/* Arranges for the value to exist before `place`. */
static bool hoist(Plan *plan, Value value, NodeId place) {
  const Function *function = plan->function;
  if (!value_is_planned(value)) return cfg_available(function, value, place);
  PlanStep *step = plan_step(plan, value);
  NodeId current = step->place ? step->place : plan->root;
  if (current == place || cfg_available(function, current, place)) return true;
  if ((opcode_traits(function, step->draft.op) & (TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED)) ||
      may_trap(step->draft.op) || !cfg_available(function, place, current))
    return false;
  step->place = place;
  for (uint32_t i = 0; i < step->draft.count; i++)
    if (!hoist(plan, step->draft.operands[i], place)) return false;
  return true;
}

static bool place_steps(Plan *plan) {
  bool placed = true;
  for (const PlanStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
    for (uint32_t i = 0; step->live && step->place && step->from_count && i < step->draft.count;
         i++)
      placed = placed && hoist(plan, step->draft.operands[i], step->place);
  for (uint32_t i = 0; i < plan->replacement_count; i++) {
    const Replacement *other = &plan->replacements[i];
    if (other->old != plan->root && other->value != other->old)
      placed = placed && hoist(plan, other->value, place_of(plan->function, other->old));
  }
  return placed || plan_refuse(plan, "a value would be used before it is made");
}

static bool step_repeats(Plan *plan, Value value, NodeId id, bool with_flags);

/* Whether building the value would only make the node again; at the top, perhaps with other flags.
 */
static inline bool repeats(Plan *plan, Value value, NodeId id, bool with_flags) {
  if (!value_is_planned(value)) return value == id;
  return plan_step(plan, value)->draft.op == node_op(plan->function, id) &&
         step_repeats(plan, value, id, with_flags);
}

static bool step_repeats(Plan *plan, Value value, NodeId id, bool with_flags) {
  const Function *function = plan->function;
  const PlanStep *step = plan_step(plan, value);
  const Draft *draft = &step->draft;
  const Node *node = node_at(function, id);
  if (draft->type != node->type || draft->count != node->count ||
      draft->attribute != node->attribute || step->swap || step->library)
    return false;
  if (opcode_traits(function, draft->op) & (TRAIT_READS | TRAIT_EFFECT)) {
    if (id != plan->root && (step->from_count != 1 || step->from[0] != id)) return false;
    with_flags = true;
  }
  if (with_flags && draft->flags != node->flags) return false;
  for (uint32_t i = 0; i < draft->count; i++)
    if (!repeats(plan, draft->operands[i], node_operand(function, id, i), true)) return false;
  return true;
}

static inline bool changes_flags_only(Plan *plan, const Replacement *replacement) {
  return value_is_planned(replacement->value) &&
         repeats(plan, replacement->value, replacement->old, false) &&
         !(opcode_traits(plan->function, node_op(plan->function, replacement->old)) &
           (TRAIT_READS | TRAIT_EFFECT));
}

static bool loses_unwinding(const Plan *plan, NodeId old) {
  Opcode op = node_op(plan->function, old);
  if (op == OP_INVOKE || op == OP_LANDING_PAD) return true;
  for (uint32_t i = 0; call_is_invoked(plan->function, old) && i < plan->step_count; i++)
    if (plan->steps[i].library) return true;
  return false;
}

static ALWAYS_INLINE bool can_stand_for(Plan *plan, Value value, NodeId old) {
  const Function *function = plan->function;
  const Node *node = node_at(function, old);
  unsigned traits =
      value_is_planned(value) ? opcode_traits(function, plan_step(plan, value)->draft.op) : 0;
  if ((traits ^ opcode_traits(function, node->op)) & TRAIT_TERMINATOR)
    return plan_refuse(plan, "a terminator must be replaced by one");
  if (node->type == TYPE_VOID) {
    if (node->use_count || (value && !(traits & TRAIT_EFFECT)))
      return plan_refuse(plan, "an effect must be replaced by one");
  } else if (!value ||
             !types_are_compatible(function, plan->phase, node->type, plan_type(plan, value))) {
    return plan_refuse(plan, "the result has another type than what it replaces");
  } else if (!value_is_planned(value) && plan->phase >= PHASE_SELECT) {
    if (node->type == TYPE_OPERAND || node->type == TYPE_FLAGS)
      return plan_refuse(plan, "a bundle or flags cannot have a second user");
    if (plan->phase == PHASE_PEEPHOLE && !node_at(function, value)->block)
      return plan_refuse(plan, "the result is not selectable");
  }
  return true;
}

static bool check_replacement(Plan *plan, const Replacement *replacement) {
  NodeId old = replacement->old;
  Value value = replacement->value;
  if (old != plan->root &&
      opcode_traits(plan->function, node_op(plan->function, old)) & (TRAIT_FLOATING | TRAIT_EFFECT))
    return plan_refuse(plan, "such a node can only be replaced as the root");
  if (function_has_personality(plan->function) && loses_unwinding(plan, old))
    return plan_refuse(plan, "an exception would miss its landing pad");
  return can_stand_for(plan, value, old) &&
         (changes_flags_only(plan, replacement) || !value || mark_used(plan, value));
}

static NEVER_INLINE bool check_replacements(Plan *plan) {
  bool changes = false;
  for (uint32_t i = 0; i < plan->replacement_count; i++) {
    Replacement *replacement = &plan->replacements[i];
    for (uint32_t j = 0; j < i; j++)
      if (plan->replacements[j].old == replacement->old)
        return plan_refuse(plan, "a node is replaced twice");
    if (replacement->value && repeats(plan, replacement->value, replacement->old, true) &&
        !(value_is_planned(replacement->value) && plan->step_count > 1 &&
          is_effect(plan->function, &plan_step(plan, replacement->value)->draft)))
      replacement->value = replacement->old;
    if (replacement->value == replacement->old) continue;
    if (!check_replacement(plan, replacement)) return false;
    changes = true;
  }
  return changes || plan_refuse(plan, "the result is the root itself");
}

/* Nearly every selection ends in one instruction for the root, which can then keep its node, its
   place and its users. Selection shares nothing while it runs, so no other step can be the root. */
bool plan_check(Plan *plan, Value value) {
  const Function *function = plan->function;
  const Node *root = node_at(function, plan->root);
  PlanStep *last = plan_step(plan, value_is_planned(value) ? value : 0);
  bool selects_root = plan->phase == PHASE_SELECT && !plan->replacement_count &&
                      value == (PLANNED | (plan->step_count - 1)) &&
                      opcode_is_selected(last->draft.op) && !opcode_is_selected(root->op);
  plan->replacements[plan->replacement_count++] = (Replacement){plan->root, value};
  plan->moves_access = !access_is_plain(root);
  plan->is_in_root =
      selects_root && function->cursor == plan->root && !opcode_is_leading(root->op) &&
      is_effect(function, &last->draft) == !!(node_traits(function, plan->root) & TRAIT_EFFECT);
  if (selects_root) {
    if (!can_stand_for(plan, value, plan->root)) return false;
    last->live = true;
  } else if (!check_replacements(plan)) {
    return false;
  }
  if (!check_steps(plan, value)) return false;
  if (!plan->moves_access && plan->replacement_count == 1) return true;
  return place_steps(plan) && plan_keeps_accesses(plan);
}

static NodeId built_value(Plan *plan, Value value) {
  return value_is_planned(value) ? plan_step(plan, value)->built : value;
}

static inline Draft built_draft(Plan *plan, const PlanStep *step, NodeId *operands) {
  Draft draft = step->draft;
  for (uint32_t i = 0; i < draft.count; i++) operands[i] = built_value(plan, draft.operands[i]);
  draft.operands = operands;
  return draft;
}

/* Steps without a place go at the cursor. False if sharing has made one of them the root. */
static bool build_steps(Plan *plan, uint32_t count, Value result) {
  Function *function = plan->function;
  BlockId block = function->cursor_block;
  NodeId cursor = function->cursor;
  for (uint32_t i = 0; i < count; i++) {
    PlanStep *step = &plan->steps[i];
    if (!step->live) continue;
    NodeId operands[MAX_STEP_OPERANDS + 1];
    Draft draft = built_draft(plan, step, operands);
    if (step->place) graph_insert_before(function, step->place);
    step->built = step->library ? graph_library_call(function, step->library, draft.type,
                                                     draft.count, operands)
                                : graph_make(function, &draft);
    function->cursor_block = block;
    function->cursor = cursor;
    if (step->swap) cfg_swap_successors(function, block);
    if (step->built == plan->root && result != (PLANNED | i)) return false;
  }
  return true;
}

/* The constructor may have put a result back into the root's own form. */
static bool is_same_operation(const Function *function, NodeId first, NodeId second) {
  const Node *one = node_at(function, first), *other = node_at(function, second);
  if (one->op != other->op || one->type != other->type || one->flags != other->flags ||
      one->attribute != other->attribute || one->count != other->count || !one->count ||
      (node_traits(function, first) & (TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED)))
    return false;
  for (uint32_t i = 0; i < one->count; i++)
    if (node_operand(function, first, i) != node_operand(function, second, i)) return false;
  return true;
}

static NodeId commit_in_root(Plan *plan) {
  Function *function = plan->function;
  const PlanStep *step = &plan->steps[plan->step_count - 1];
  NodeId operands[MAX_STEP_OPERANDS + 1];
  if (plan->step_count > 1) build_steps(plan, plan->step_count - 1, 0);
  Draft draft = built_draft(plan, step, operands);
  graph_recast(function, plan->root, &draft);
  if (step->swap) cfg_swap_successors(function, function->cursor_block);
  if (plan->moves_access) plan_remove_accesses(plan);
  return plan->root;
}

static NEVER_INLINE NodeId commit_anew(Plan *plan) {
  Function *function = plan->function;
  NodeId root = plan->root;
  bool floating = !node_at(function, root)->block;
  Value value = plan->replacements[plan->replacement_count - 1].value;
  if (!floating) graph_insert_before(function, place_of(function, root));
  if (!build_steps(plan, plan->step_count, value)) return 0;
  if (floating) return built_value(plan, value);

  bool changed = false;
  NodeId result = root;
  for (uint32_t i = plan->replacement_count; i-- > 0;) {
    const Replacement *replacement = &plan->replacements[i];
    NodeId old = replacement->old;
    if (replacement->value == old) continue;
    if (changes_flags_only(plan, replacement)) {
      graph_set_flags(function, old, plan_step(plan, replacement->value)->draft.flags);
      changed = true;
      continue;
    }
    NodeId built = built_value(plan, replacement->value);
    if (built == old ||
        (value_is_planned(replacement->value) && is_same_operation(function, built, old)))
      continue;
    if (node_type(function, old) != TYPE_VOID) graph_replace(function, old, built);
    if (old == result) result = built;
    changed = true;
  }
  if (result != root) graph_remove(function, root);
  if (plan->moves_access) plan_remove_accesses(plan);
  return !changed ? 0 : result ? result : root;
}

NodeId plan_commit(Plan *plan, bool is_watched) {
  return plan->is_in_root && !is_watched ? commit_in_root(plan) : commit_anew(plan);
}
