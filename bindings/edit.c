/* A walker's changes: checked as they are asked for, and made or undone when it returns.

   One rule keeps the graph sound: a value must come before each of its users, on every path. That
   also rules out cycles, other than through a phi. New nodes have no positions of their own yet, so
   each is ordered by the old node that it stands before, and then by age. */
#include "bindings/walk.h"
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/check.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/graph/evaluate.h"
#include "core/graph/module.h"
#include "core/target/target.h"

const char *edit_describe(const Walk *walk, NodeId node) {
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

static bool leads_its_block(Opcode op) {
  return op == OP_PHI || op == OP_PARAMETER || op == OP_CALL_RESULT || op == OP_ABI_INCOMING;
}

NodeId edit_anchor_at(const Walk *walk, NodeId node) {
  const Function *function = walk->function;
  while (node && (walk_made(walk, node) || leads_its_block(node_op(function, node))))
    node = node_next(function, node);
  return node;
}

void edit_begin(Walk *walk) {
  Function *function = walk->function;
  walk->first_queued = function->queue.count;
  bool floating = !node_at(function, walk->root)->block;
  walk->home = walk->anchor = edit_anchor_at(walk, floating ? function->cursor : walk->root);
}

/* Of two placed nodes. */
static bool precedes(const Function *function, NodeId first, NodeId second) {
  BlockId block = node_at(function, first)->block;
  if (block != node_at(function, second)->block) return cfg_available(function, first, second);
  uint32_t position = function->places[first].position;
  if (position != function->places[second].position)
    return position < function->places[second].position;
  for (NodeId node = node_next(function, first);
       node && function->places[node].position == position; node = node_next(function, node))
    if (node == second) return true;
  return false;
}

/* Whether the value is ready just before the old node `place`. */
static bool is_available(Walk *walk, NodeId value, NodeId place) {
  if (!node_at(walk->function, value)->block) return true;
  if (!walk_made(walk, value)) return value != place && precedes(walk->function, value, place);
  NodeId anchor = record_of(walk, value)->anchor;
  return anchor == place || precedes(walk->function, anchor, place);
}

static NodeId end_of_predecessor(const Function *function, NodeId phi, uint32_t index) {
  const Block *block = block_at(function, node_at(function, phi)->block);
  return block_at(function, block->predecessors.items[index].block)->last;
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

void edit_check_operand(Walk *walk, NodeId operand) {
  Context *context = walk->function->context;
  if (!walk->anchor) context_fail(context, "there is no place for a new node here");
  if (node_type(walk->function, operand) == TYPE_VOID)
    context_fail(context, "%s has no value", edit_describe(walk, operand));
  if (!is_available(walk, operand, walk->anchor))
    context_fail(context, "%s does not dominate the new node, which goes before %s",
                 edit_describe(walk, operand), edit_describe(walk, walk->anchor));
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

NodeId edit_add(Walk *walk, const Draft *draft) {
  Function *function = walk->function;
  if (!walk->anchor) context_fail(function->context, "there is no place for a new node here");
  for (uint32_t index = 0; index < draft->count; index++)
    edit_check_operand(walk, draft->operands[index]);
  const char *problem = check_draft(function, draft);
  if (problem) refuse_draft(walk, draft, problem);
  NodeId folded = graph_fold(function, draft);
  if (folded) return folded;
  Type operand_type = draft->count ? node_type(function, draft->operands[0]) : TYPE_VOID;
  if (walk->phase >= PHASE_LATE && !target_node_is_legal(function, draft, operand_type))
    refuse_draft(walk, draft, "the target cannot select it; ask graph:legal first");
  graph_insert_before(function, walk->anchor);
  NodeId node = graph_append(function, draft);
  record_of(walk, node)->anchor = walk->anchor;
  return node;
}

NodeId edit_add_phi(Walk *walk, BlockId block, Type type) {
  Function *function = walk->function;
  uint32_t count = block_at(function, block)->predecessors.count;
  if (!count) context_fail(function->context, "a phi needs a block with predecessors");
  if (type == TYPE_VOID || type_kind(type) > KIND_REGISTER ||
      (walk->phase >= PHASE_LOWER &&
       target_class_of(function->module->target, type) == NO_REGISTER))
    context_fail(function->context, "a phi cannot have the type %s here",
                 describe_type(function, type).text);
  NodeId anchor = edit_anchor_at(walk, block_at(function, block)->first);
  NodeId phi = graph_phi(function, block, type, count);
  record_of(walk, phi)->anchor = anchor;
  return phi;
}

/* From selection on, a value may stand for any other of its register class. */
static void check_same_type(const Walk *walk, NodeId old, NodeId value) {
  const Function *function = walk->function;
  Type wanted = node_type(function, old), type = node_type(function, value);
  if (type == wanted) return;
  if (walk->phase >= PHASE_SELECT) {
    unsigned class = target_class_of(function->module->target, wanted);
    if (class != NO_REGISTER && class == target_class_of(function->module->target, type)) return;
  }
  context_fail(function->context, "ill-typed: %s is of type %s, where %s is wanted",
               edit_describe(walk, value), describe_type(function, type).text,
               describe_type(function, wanted).text);
}

void edit_set_incoming(Walk *walk, NodeId phi, uint32_t index, NodeId value) {
  Function *function = walk->function;
  check_same_type(walk, phi, value);
  if (!is_available(walk, value, end_of_predecessor(function, phi, index)))
    context_fail(function->context, "%s does not dominate the end of predecessor %u",
                 edit_describe(walk, value), index + 1);
  graph_set_operand(function, phi, index, value);
}

static void check_dominance(Walk *walk, NodeId old, NodeId value) {
  const Function *function = walk->function;
  if (!node_at(function, old)->block) {
    if (is_available(walk, value, walk->home)) return;
    context_fail(function->context, "%s does not dominate its user", edit_describe(walk, value));
  }
  if (is_available(walk, value, old)) return;
  FOR_EACH_USE(function, old, use) {
    NodeId user = function->uses.items[use].user;
    if (user == value && old != walk->root) continue;
    if (user == value || !reaches_use(walk, value, use))
      context_fail(function->context,
                   "%s cannot replace %s: it depends on, or does not dominate, the user %s",
                   edit_describe(walk, value), edit_describe(walk, old), edit_describe(walk, user));
  }
}

void edit_replace(Walk *walk, NodeId old, NodeId value) {
  Function *function = walk->function;
  if (old == value) return;
  if (walk_made(walk, old) || (!node_at(function, old)->block && old != walk->root))
    context_fail(function->context, "%s is new or a constant, and cannot be replaced",
                 edit_describe(walk, old));
  check_same_type(walk, old, value);
  if (node_type(function, old) == TYPE_VOID)
    context_fail(function->context, "%s has no value to replace", edit_describe(walk, old));
  if (node_traits(function, old) & TRAIT_ACCESS && !access_is_plain(node_at(function, old)))
    context_fail(function->context, "a volatile or atomic access cannot be dropped");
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

NodeId edit_commit(Walk *walk) {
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

  for (NodeId node = walk->first_made; node < end; node++) {
    if (!is_new_and_placed(walk, node) || opcode_is_selected(node_op(function, node))) continue;
    if (!node_at(function, node)->use_count && node != result) continue;
    graph_insert_before(function, node);
    NodeId simpler = graph_simplify(function, node);
    if (node == result) result = simpler;
  }
  return result;
}

void edit_abandon(Walk *walk) {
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
    if (is_new_and_placed(walk, node)) graph_remove(function, node);
  /* Nothing has changed, so nothing may wake the walker again. */
  while (function->queue.count > walk->first_queued)
    node_at(function, function->queue.items[--function->queue.count])->marks &= ~MARK_QUEUED;
}
