/* A walker's changes: checked as they are asked for, and made or undone when it returns.

   Its nodes are added exactly as asked: nothing is shared and no rule runs, so no old node changes.
   Only when the walker returns are they simplified and its replacements made. If it gives up they
   are removed again.

   One rule keeps the graph sound: a value must come before each of its users, on every path. That
   also rules out cycles, other than through a phi. New nodes have no positions of their own yet, so
   each is ordered by the old node that it stands before, and then by age. */
#include "bindings/walk.h"
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/graph/invoke.h"
#include "core/graph/module.h"
#include "core/target/target.h"

static const char *text_of(const Walk *walk, NodeId node) {
  Buffer text = {.arena = walk->function->scratch};
  describe_node(walk->function, node, 1, &text);
  return buffer_string(&text);
}

/* Constants are made without a record, so the list may lag behind the graph. */
static MadeNode *record_of(Walk *walk, NodeId node) {
  while (walk->made.count <= node - walk->first_made)
    LIST_PUSH(walk->function->scratch, walk->made, (MadeNode){0});
  return &walk->made.items[node - walk->first_made];
}

static bool is_new_and_placed(const Walk *walk, NodeId node) {
  return walk_made(walk, node) && node_at(walk->function, node)->block &&
         node_op(walk->function, node) != OP_DEAD;
}

NodeId transaction_anchor_at(const Walk *walk, NodeId node) {
  const Function *function = walk->function;
  while (node && (walk_made(walk, node) || opcode_is_leading(node_op(function, node))))
    node = node_next(function, node);
  return node;
}

void transaction_begin(Walk *walk) {
  Function *function = walk->function;
  walk->first_made = function->nodes.count;
  walk->first_queued = function->queue.count;
  bool floating = !node_at(function, walk->root)->block;
  walk->home = walk->anchor = transaction_anchor_at(walk, floating ? function->cursor : walk->root);
}

/* Whether the value is ready just before the old node `place`. */
static bool is_available(Walk *walk, NodeId value, NodeId place) {
  if (!node_at(walk->function, value)->block) return true;
  if (!walk_made(walk, value)) return value != place && cfg_available(walk->function, value, place);
  NodeId anchor = record_of(walk, value)->anchor;
  return anchor == place || cfg_available(walk->function, anchor, place);
}

static NodeId end_of_predecessor(const Function *function, NodeId phi, uint32_t index) {
  const Block *block = block_at(function, node_at(function, phi)->block);
  Edge edge = block->predecessors.items[index];
  NodeId call = edge.index == INVOKE_UNWINDS ? invoke_call(function, edge.block) : 0;
  return call ? call : block_at(function, edge.block)->last;
}

static bool reaches_use(Walk *walk, NodeId value, UseId use) {
  const Function *function = walk->function;
  NodeId user = function->uses.items[use].user;
  if (node_op(function, user) == OP_PHI)
    return is_available(walk, value,
                        end_of_predecessor(function, user, use - node_at(function, user)->first));
  if (!walk_made(walk, user)) return is_available(walk, value, user);
  NodeId anchor = record_of(walk, user)->anchor;
  if (is_new_and_placed(walk, value) && node_op(function, value) != OP_PHI &&
      record_of(walk, value)->anchor == anchor)
    return value < user;
  return is_available(walk, value, anchor);
}

static _Noreturn void refuse_draft(const Walk *walk, const Draft *draft, const char *problem) {
  const Function *function = walk->function;
  Buffer types = {.arena = function->scratch};
  for (uint32_t index = 0; index < draft->count && index < 8; index++)
    buffer_format(&types, "%s%s", index ? ", " : "",
                  describe_type(function, node_type(function, draft->operands[index])).text);
  context_fail(function->context, "cannot make %s%s<%s>(%s): %s",
               opcode_is_selected(draft->op) ? "$" : "", describe_opcode(function, draft->op),
               describe_type(function, draft->type).text, buffer_string(&types), problem);
}

static void check_sources(const Walk *walk, const Draft *draft, const Options *options) {
  const Function *function = walk->function;
  unsigned traits = opcode_traits(function, draft->op);
  if (traits & (TRAIT_READS | TRAIT_EFFECT) && !(traits & TRAIT_TERMINATOR) && !options->from_count)
    refuse_draft(walk, draft, "it needs `from`, the access that it replaces");
  if (traits & TRAIT_TERMINATOR && walk->anchor != walk->root)
    refuse_draft(walk, draft, "a terminator can only replace the root");
  for (uint32_t index = 0; index < options->from_count; index++) {
    NodeId old = options->from[index];
    if (walk_made(walk, old)) refuse_draft(walk, draft, "`from` is a new node");
    if (old == walk->root) continue;
    if (!access_is_plain(node_at(function, old)))
      refuse_draft(walk, draft, "a volatile or atomic access can only be replaced as the root");
    if (walk->phase == PHASE_BUILD && node_traits(function, old) & TRAIT_EFFECT)
      refuse_draft(walk, draft, "the build phase cannot remove an effect");
  }
}

/* What an invoked call has no bearing on goes before it, where it serves both successors. */
static NodeId anchor_for(Walk *walk, Plan *plan, const PlanStep *step, NodeId anchor) {
  const Function *function = walk->function;
  NodeId call = node_op(function, anchor) == OP_INVOKE
                    ? invoke_call(function, node_at(function, anchor)->block)
                    : 0;
  if (!call || !(function->frame || opcode_can_precede_call(function, step->draft.op)))
    return anchor;
  for (uint32_t index = 0; !function->frame && index < step->draft.count; index++) {
    Value value = step->draft.operands[index];
    if (!is_available(walk, value_is_planned(value) ? plan_step(plan, value)->built : value, call))
      return anchor;
  }
  return call;
}

static NodeId add_step(Walk *walk, Plan *plan, const PlanStep *step, NodeId anchor) {
  Function *function = walk->function;
  NodeId operands[MAX_STEP_OPERANDS + 1];
  Draft draft = step->draft;
  anchor = anchor_for(walk, plan, step, anchor);
  for (uint32_t index = 0; index < draft.count; index++) {
    Value value = draft.operands[index];
    operands[index] = value_is_planned(value) ? plan_step(plan, value)->built : value;
    if (!is_available(walk, operands[index], anchor))
      context_fail(function->context, "%s does not dominate the new node, which goes before %s",
                   text_of(walk, operands[index]), text_of(walk, anchor));
  }
  draft.operands = operands;
  if (!plan_is_selectable(plan, step)) refuse_draft(walk, &draft, "the target cannot select it");
  graph_insert_before(function, anchor);
  NodeId node = graph_append(function, &draft);
  *record_of(walk, node) = (MadeNode){.anchor = anchor, .swap = step->swap};
  for (uint32_t index = 0; index < step->from_count; index++)
    LIST_PUSH(function->scratch, walk->accesses, (AccessReplacement){node, step->from[index]});
  return node;
}

NodeId transaction_add(Walk *walk, const Draft *draft, const Options *options) {
  Function *function = walk->function;
  if (!walk->anchor) context_fail(function->context, "there is no place for a new node here");
  check_sources(walk, draft, options);
  Plan plan;
  plan_init(&plan, function, walk->phase, walk->anchor);
  Value value = plan_add(&plan, draft, options);
  if (!value) refuse_draft(walk, draft, plan.refusal);
  if (!value_is_planned(value)) return value;
  /* A load goes where the one that it replaces was, and so does the sum that is its address. */
  NodeId anchor = plan_step(&plan, value)->place ? plan_step(&plan, value)->place : walk->anchor;
  for (uint32_t index = 0; index < plan.step_count; index++)
    plan.steps[index].built = add_step(walk, &plan, &plan.steps[index], anchor);
  return plan_step(&plan, value)->built;
}

NodeId transaction_add_phi(Walk *walk, BlockId block, Type type) {
  Function *function = walk->function;
  uint32_t count = block_at(function, block)->predecessors.count;
  if (!count) context_fail(function->context, "a phi needs a block with predecessors");
  if (type == TYPE_VOID || type_kind(type) > KIND_REGISTER ||
      (walk->phase >= PHASE_LOWER &&
       target_class_of(function->module->target, type) == NO_REGISTER))
    context_fail(function->context, "a phi cannot have the type %s here",
                 describe_type(function, type).text);
  NodeId anchor = transaction_anchor_at(walk, block_at(function, block)->first);
  NodeId phi = graph_phi(function, block, type, count);
  record_of(walk, phi)->anchor = anchor;
  return phi;
}

static void check_same_type(const Walk *walk, NodeId old, NodeId value) {
  const Function *function = walk->function;
  Type wanted = node_type(function, old), type = node_type(function, value);
  if (types_are_compatible(function, walk->phase, wanted, type)) {
    if (walk->phase != PHASE_PEEPHOLE || node_at(function, value)->block) return;
    context_fail(function->context, "%s would have to be selected", text_of(walk, value));
  }
  context_fail(function->context, "ill-typed: %s is of type %s, where %s is wanted",
               text_of(walk, value), describe_type(function, type).text,
               describe_type(function, wanted).text);
}

void transaction_set_incoming(Walk *walk, NodeId phi, uint32_t index, NodeId value) {
  Function *function = walk->function;
  check_same_type(walk, phi, value);
  if (!is_available(walk, value, end_of_predecessor(function, phi, index)))
    context_fail(function->context, "%s does not dominate the end of predecessor %u",
                 text_of(walk, value), index + 1);
  graph_set_operand(function, phi, index, value);
}

static void check_dominance(Walk *walk, NodeId old, NodeId value) {
  const Function *function = walk->function;
  if (!node_at(function, old)->block) {
    if (is_available(walk, value, walk->home)) return;
    context_fail(function->context, "%s does not dominate its user", text_of(walk, value));
  }
  if (is_available(walk, value, old)) return;
  FOR_EACH_USE(function, old, use) {
    NodeId user = function->uses.items[use].user;
    if (user == value && old != walk->root) continue;
    if (user == value || !reaches_use(walk, value, use))
      context_fail(function->context,
                   "%s cannot replace %s: it depends on, or does not dominate, the user %s",
                   text_of(walk, value), text_of(walk, old), text_of(walk, user));
  }
}

void transaction_replace(Walk *walk, NodeId old, NodeId value) {
  Function *function = walk->function;
  if (old == value) return;
  if (walk_made(walk, old) || (!node_at(function, old)->block && old != walk->root))
    context_fail(function->context, "%s is new or a constant, and cannot be replaced",
                 text_of(walk, old));
  check_same_type(walk, old, value);
  if (old != walk->root && node_traits(function, old) & TRAIT_EFFECT)
    context_fail(function->context, "%s is an effect, and can only be replaced as the root",
                 text_of(walk, old));
  if (node_type(function, old) == TYPE_VOID && node_at(function, old)->use_count)
    context_fail(function->context, "%s has several results", text_of(walk, old));
  check_dominance(walk, old, value);
  if (walk_made(walk, value)) record_of(walk, value)->wanted = true;
  LIST_PUSH(function->scratch, walk->replacements, (Replacement){old, value});
}

static void check_phi_is_complete(const Walk *walk, NodeId phi) {
  for (uint32_t index = 0; index < node_at(walk->function, phi)->count; index++)
    if (!node_operand(walk->function, phi, index))
      context_fail(walk->function->context, "a new phi has no value for predecessor %u", index + 1);
}

static void remove_unwanted(Walk *walk) {
  Function *function = walk->function;
  for (NodeId node = function->nodes.count - 1; node >= walk->first_made; node--) {
    if (!is_new_and_placed(walk, node)) continue;
    if (!node_at(function, node)->use_count && !record_of(walk, node)->wanted &&
        !(node_traits(function, node) & TRAIT_EFFECT))
      graph_remove(function, node);
    else if (node_op(function, node) == OP_PHI)
      check_phi_is_complete(walk, node);
  }
}

static bool is_used_by(const Function *function, NodeId value, NodeId user) {
  for (uint32_t index = 0; index < node_at(function, user)->count; index++)
    if (node_operand(function, user, index) == value) return true;
  return false;
}

/* A bundle and a value of type `flags` have one user, and a block has one terminator. */
static void check_sole_places(Walk *walk, NodeId result) {
  Function *function = walk->function;
  for (NodeId node = walk->first_made; node < function->nodes.count; node++) {
    if (!is_new_and_placed(walk, node)) continue;
    if (node_traits(function, node) & TRAIT_TERMINATOR &&
        (node != result || node_next(function, node) != walk->root))
      context_fail(function->context, "a new terminator must be made last, and be the result");
    for (uint32_t index = 0; index < node_at(function, node)->count; index++) {
      NodeId operand = node_operand(function, node, index);
      if (type_kind(node_type(function, operand)) <= KIND_REGISTER) continue;
      bool freed = result != walk->root && is_used_by(function, operand, walk->root);
      if (node_at(function, operand)->use_count > 1U + freed)
        context_fail(function->context, "%s cannot have a second user", text_of(walk, operand));
    }
  }
  if (node_traits(function, walk->root) & TRAIT_TERMINATOR && result != walk->root) {
    if (!is_new_and_placed(walk, result) || !(node_traits(function, result) & TRAIT_TERMINATOR))
      context_fail(function->context, "a terminator must be replaced by a new one");
    if (record_of(walk, result)->swap)
      cfg_swap_successors(function, node_at(function, result)->block);
  }
}

/* Removes the stores that new ones replace, and sees that an ordered root still happens once. */
static void settle_accesses(Walk *walk, NodeId result) {
  Function *function = walk->function;
  uint32_t new_accesses = 0;
  for (uint32_t index = 0; index < walk->accesses.count; index++) {
    AccessReplacement pair = walk->accesses.items[index];
    if (!(node_traits(function, pair.access) & TRAIT_EFFECT)) continue;
    if (pair.old == walk->root)
      new_accesses++;
    else if (node_type(function, pair.old) == TYPE_VOID)
      graph_remove(function, pair.old);
  }
  bool replaced = result != walk->root, plain = access_is_plain(node_at(function, walk->root));
  if (new_accesses && !replaced)
    context_fail(function->context, "the root's access would happen twice: return the new one");
  if (!plain && replaced && new_accesses != 1)
    context_fail(function->context, "it would %s a volatile or atomic access",
                 new_accesses ? "duplicate" : "drop");
}

NodeId transaction_commit(Walk *walk) {
  Function *function = walk->function;
  if (!walk->replacements.count) return 0;
  remove_unwanted(walk);
  NodeId end = function->nodes.count, result = walk->root;
  for (uint32_t index = 0; index < walk->replacements.count; index++) {
    Replacement change = walk->replacements.items[index];
    if (change.old == walk->root) {
      result = change.value;
      continue;
    }
    /* An earlier replacement may have given it more users. */
    check_dominance(walk, change.old, change.value);
    graph_replace(function, change.old, change.value);
  }
  if (result != walk->root) check_dominance(walk, walk->root, result);
  check_sole_places(walk, result);
  settle_accesses(walk, result);

  for (NodeId node = walk->first_made; node < end; node++) {
    if (!is_new_and_placed(walk, node) || opcode_is_selected(node_op(function, node))) continue;
    if (!node_at(function, node)->use_count && node != result) continue;
    /* Until the engine removes the root, it and its replacement are both in the block. */
    if (node_traits(function, node) & TRAIT_EFFECT) continue;
    graph_insert_before(function, node);
    NodeId simpler = graph_simplify(function, node);
    if (node == result) result = simpler;
  }
  return result;
}

/* Adding an effect gave it, and the nodes before it, a memory state of their own. */
static void remove_with_state(Function *function, NodeId node) {
  Place *places = function->places;
  uint32_t own = places[node].state, after = places[places[node].next].state;
  if (node_traits(function, node) & TRAIT_EFFECT)
    for (NodeId above = node; above && places[above].state == own; above = places[above].previous)
      places[above].state = after;
  graph_remove(function, node);
}

void transaction_abandon(Walk *walk) {
  Function *function = walk->function;
  NodeId end = function->nodes.count;
  if (end == walk->first_made) return;
  /* Only a phi can use a node that is younger than itself. */
  for (NodeId node = walk->first_made; node < end; node++) {
    if (node_op(function, node) != OP_PHI) continue;
    for (uint32_t index = 0; index < node_at(function, node)->count; index++)
      graph_set_operand(function, node, index, graph_poison(function, node_type(function, node)));
  }
  for (NodeId node = end - 1; node >= walk->first_made; node--)
    if (is_new_and_placed(walk, node)) remove_with_state(function, node);
  /* Nothing has changed, so nothing may wake the walker again. */
  while (function->queue.count > walk->first_queued)
    node_at(function, function->queue.items[--function->queue.count])->marks &= ~MARK_QUEUED;
}

void transaction_end(Walk *walk) {
  Function *function = walk->function;
  if (walk->phase == PHASE_BUILD || walk->phase >= PHASE_SELECT)
    context_fail(function->context, "in the %s phase a walker can only make what a rule can",
                 phase_names[walk->phase]);
  bool has_terminator = false;
  for (NodeId node = walk->first_made; node < function->nodes.count; node++) {
    has_terminator |= (node_traits(function, node) & TRAIT_TERMINATOR) != 0;
  }
  if (walk->accesses.count || has_terminator)
    context_fail(
        function->context,
        "this edit is made at once, so it cannot follow `from` or a branch without blocks");
  Form form = !function->types_legal ? FORM_GENERIC : function->frame ? FORM_LOWERED : FORM_LEGAL;
  editor_begin(&walk->editor, function, form);
  walk->editor.block = node_at(function, walk->anchor)->block;
  walk->editor.cursor = walk->anchor;
  walk->editor.first_made = walk->first_made;
  walk->mode = WALK_EDITS;
  uint32_t count = walk->replacements.count;
  walk->replacements.count = 0;
  for (uint32_t index = 0; index < count; index++) {
    Replacement change = walk->replacements.items[index];
    if (change.old != walk->root) {
      editor_replace(&walk->editor, change.old, change.value);
      continue;
    }
    walk->replacements.items[0] = change;
    walk->replacements.count = 1;
  }
}
