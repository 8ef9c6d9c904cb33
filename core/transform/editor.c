/* The editor's checks, and its edits of single nodes. */
#include "core/transform/editor.h"
#include "core/graph/assembly.h"
#include "core/graph/cfg.h"
#include "core/graph/check.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/graph/invoke.h"
#include "core/graph/module.h"
#include "core/graph/promote.h"
#include "core/target/target.h"

enum { LEAST_BUDGET = 1000000, BUDGET_PER_NODE = 64, STACK_ALIGNMENT_LOG2 = 4 };

void editor_begin(Editor *editor, Function *function, Form form) {
  *editor = (Editor){.function = function,
                     .form = form,
                     .block = ENTRY_BLOCK,
                     .cursor = block_at(function, ENTRY_BLOCK)->first,
                     .budget = LEAST_BUDGET + (int64_t)BUDGET_PER_NODE * function->nodes.count,
                     .first_made = function->nodes.count,
                     .is_stale = function->edges_changed,
                     .copier.to = function};
  while (opcode_is_leading(node_op(function, editor->cursor)))
    editor->cursor = node_next(function, editor->cursor);
}

void editor_refuse(Editor *editor, const char *format, ...) {
  Buffer text = {.arena = editor->function->scratch};
  va_list arguments;
  va_start(arguments, format);
  buffer_format_list(&text, format, arguments);
  va_end(arguments);
  const char *message = buffer_string(&text);
  editor->refused = true;
  context_fail(editor->function->context, "%s", message);
}

static const char *text_of(const Function *function, NodeId node) {
  Buffer text = {.arena = function->scratch};
  describe_node(function, node, 1, &text);
  return buffer_string(&text);
}

static void check_end(const Function *function, BlockId id) {
  const Block *block = block_at(function, id);
  bool is_used = id == ENTRY_BLOCK || block->last || block->predecessors.count;
  if (is_used && !(node_traits(function, block->last) & TRAIT_TERMINATOR))
    function_fail(function, "block %u is unfinished: it needs a terminator, such as br or ret", id);
}

static void check_operands(const Function *function, NodeId user) {
  const Node *node = node_at(function, user);
  for (uint32_t index = 0; index < node->count; index++) {
    NodeId operand = node_operand(function, user, index);
    BlockId home = node_at(function, operand)->block, block = node->block;
    if (node->op == OP_PHI) block = block_at(function, block)->predecessors.items[index].block;
    if (!operand)
      function_fail(function,
                    "a phi in block %u has no value for predecessor %u, which is block %u",
                    node->block, index + 1, block);
    if (home && !cfg_dominates(function, home, block))
      function_fail(function,
                    "%s, made in block %u, does not dominate its use in block %u; "
                    "pass it in a variable",
                    text_of(function, operand), home, block);
  }
}

void editor_check(Function *function) {
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++)
    check_end(function, block);
  cfg_survey(function);
  for (NodeId node = 1; node < function->nodes.count; node++)
    if (node_at(function, node)->block) check_operands(function, node);
  if (function_has_personality(function)) invoke_check(function);
}

/* While no edge has changed, only a new phi can be wrong. So a walker that makes one in each of
   many loops does not have the whole function checked each time. */
static bool are_new_phis_whole(const Editor *editor) {
  const Function *function = editor->function;
  for (NodeId phi = editor->first_made; phi < function->nodes.count; phi++) {
    const Node *node = node_at(function, phi);
    for (uint32_t index = 0; node->op == OP_PHI && index < node->count; index++) {
      NodeId operand = node_operand(function, phi, index);
      BlockId home = node_at(function, operand)->block;
      BlockId from = block_at(function, node->block)->predecessors.items[index].block;
      if (!operand || function->edges_changed || (home && !cfg_dominates(function, home, from)))
        return false;
    }
  }
  return true;
}

void editor_finish(Editor *editor) {
  Function *function = editor->function;
  if (editor->needs_check || !are_new_phis_whole(editor)) {
    graph_remove_dead(function);
    editor_check(function);
  }
  if ((editor->is_near_invoke || editor->needs_check) && function_has_personality(function) &&
      !function->frame)
    invoke_settle(function);
  cfg_analyze(function);
  if ((editor->has_variables || editor->copier.has_variables) && editor->form == FORM_GENERIC)
    graph_promote_slots(function);
}

void editor_survey(Editor *editor) {
  if (editor->is_stale) cfg_survey(editor->function);
  editor->is_stale = false;
}

bool editor_comes_before(Function *function, NodeId first, NodeId second) {
  if (first == second || node_comes_before(function, second, first)) return false;
  if (node_comes_before(function, first, second)) return true;
  graph_renumber(function, node_at(function, first)->block);
  return node_comes_before(function, first, second);
}

static bool dominates(Editor *editor, BlockId above, BlockId below) {
  if (editor->is_stale && editor->budget <= 0) {
    editor->needs_check = true;
    return true;
  }
  if (editor->is_stale) editor->budget -= editor->function->blocks.count;
  editor_survey(editor);
  return cfg_dominates(editor->function, above, below);
}

static bool is_available(Editor *editor, NodeId value, BlockId block, NodeId before) {
  BlockId home = node_at(editor->function, value)->block;
  if (!home) return true;
  editor->is_near_invoke |= block_invokes(editor->function, home);
  if (home != block) return dominates(editor, home, block);
  return !before || editor_comes_before(editor->function, value, before);
}

void editor_require_available(Editor *editor, NodeId value, BlockId block, NodeId before) {
  if (!is_available(editor, value, block, before))
    editor_refuse(editor, "%s does not dominate its use in block %u",
                  text_of(editor->function, value), block);
}

/* Where a use needs its value. */
static void place_of_use(const Function *function, UseId use, BlockId *block, NodeId *before) {
  *before = function->uses.items[use].user;
  const Node *user = node_at(function, *before);
  *block = user->block;
  if (user->op != OP_PHI) return;
  *block = block_at(function, user->block)->predecessors.items[use - user->first].block;
  *before = 0;
}

static _Noreturn void refuse_draft(Editor *editor, const Draft *draft, const char *fault,
                                   const char *reason) {
  enum { MOST_SHOWN = 8 };
  Buffer types = {.arena = editor->function->scratch};
  for (uint32_t index = 0; index < draft->count && index < MOST_SHOWN; index++)
    buffer_format(&types, "%s%s", index ? ", " : "",
                  type_name(node_type(editor->function, draft->operands[index])).text);
  editor_refuse(editor, "%s %s(%s): %s", fault, opcode_info[draft->op].name, buffer_string(&types),
                reason);
}

static const char *check_legality(const Editor *editor, const Draft *draft) {
  const Function *function = editor->function;
  if (draft->op == OP_CALL) return "calls can only be made before `legalize`";
  if (draft->op == OP_RET) return editor->form == FORM_LEGAL ? NULL : "it is too late for a return";
  for (uint32_t index = 0; index < draft->count; index++) {
    NodeId operand = draft->operands[index];
    if (node_op(function, operand) == OP_UNDEF || node_op(function, operand) == OP_POISON)
      return "its operands must be defined once types are legal";
    if (!target_holds_type(function, node_type(function, operand)))
      return "an operand's type is not legal";
  }
  if (draft->op == OP_EXTRACTELEMENT || draft->op == OP_INSERTELEMENT) {
    const Node *lane = node_at(function, draft->operands[draft->count - 1]);
    if (lane->op != OP_CONST || lane->bits >= type_lanes(node_type(function, draft->operands[0])))
      return "its index must be the number of a lane once types are legal";
  }
  Type first = draft->count ? node_type(function, draft->operands[0]) : TYPE_VOID;
  bool needs_frame = draft->op == OP_DYNAMIC_ALLOCA || draft->op == OP_STACKRESTORE ||
                     draft->op == OP_FRAMEADDRESS || draft->op == OP_INDIRECTBR ||
                     draft->flags & FLAG_ATOMIC || opcode_is_marker(draft->op);
  if (needs_frame) return "it can only be made before `legalize`";
  if (draft->op == OP_UNREACHABLE || target_node_is_legal(function, draft, first)) return NULL;
  return "the target cannot select it";
}

static void check_types_and_legality(Editor *editor, const Draft *draft) {
  const char *complaint = check_draft(editor->function, draft);
  if (complaint) refuse_draft(editor, draft, "type clash in", complaint);
  complaint = editor->form > FORM_GENERIC ? check_legality(editor, draft) : NULL;
  if (complaint) refuse_draft(editor, draft, "cannot make", complaint);
}

static void require_room(Editor *editor, const char *name) {
  const Function *function = editor->function;
  if (!editor->cursor &&
      node_traits(function, block_at(function, editor->block)->last) & TRAIT_TERMINATOR)
    editor_refuse(editor, "%s: the block has already ended with its terminator; enter another one",
                  name);
  if (function->frame && node_op(function, editor->cursor) == OP_INVOKE)
    editor_refuse(editor, "%s: nothing can come between a call and its invoke any more", name);
  editor->is_near_invoke |= block_invokes(function, editor->block);
}

void editor_check_draft(Editor *editor, const Draft *draft) {
  require_room(editor, opcode_info[draft->op].name);
  check_types_and_legality(editor, draft);
  for (uint32_t index = 0; index < draft->count; index++)
    editor_require_available(editor, draft->operands[index], editor->block, editor->cursor);
}

/* Such a store belongs to the prologue, which has no location. */
static bool keeps_parameter(const Editor *editor, const Draft *draft) {
  return draft->op == OP_STORE && editor->block == ENTRY_BLOCK &&
         node_op(editor->function, draft->operands[0]) == OP_PARAMETER &&
         node_op(editor->function, draft->operands[1]) == OP_FRAME_SLOT;
}

static NodeId append(Editor *editor, const Draft *draft) {
  editor->function->cursor_block = editor->block;
  editor->function->cursor = editor->cursor;
  editor->changes++;
  NodeId node = graph_append(editor->function, draft);
  if (editor->location)
    graph_set_location(editor->function, node,
                       keeps_parameter(editor, draft) ? 0 : editor->location);
  return node;
}

NodeId editor_add(Editor *editor, const Draft *draft) {
  editor_check_draft(editor, draft);
  return append(editor, draft);
}

static bool returns_twice(const Symbol *callee) {
  return callee->flags & SYMBOL_RETURNS_TWICE || strstr(callee->name, "setjmp") ||
         !strcmp(callee->name, "vfork") || !strcmp(callee->name, "getcontext");
}

static void note_callee(Function *function, NodeId address) {
  const Node *callee = node_at(function, address);
  if (callee->op == OP_GLOBAL_ADDRESS &&
      returns_twice(symbol_at(function->module, callee->attribute)))
    symbol_at(function->module, function->symbol)->flags |= SYMBOL_CALLS_RETURNS_TWICE;
}

NodeId editor_call(Editor *editor, uint32_t signature, const NodeId *operands, uint32_t count,
                   unsigned flags, NodeId *results) {
  const Signature *parts = signature_at(editor->function->module, signature);
  Type type = parts->result_count == 1 ? parts->results[0].type : TYPE_VOID;
  if (editor->pad && flags & FLAG_TAIL)
    editor_refuse(editor, "a tail call cannot unwind to a landing pad");
  if (editor->pad && !invoke_pad(editor->function, editor->pad))
    editor_refuse(editor, "block %u is no landing pad any more", editor->pad);
  NodeId call =
      editor_add(editor, &(Draft){OP_CALL, (uint16_t)flags, type, signature, count, operands});
  for (uint32_t index = 0; index < parts->result_count; index++) {
    Draft part = {OP_CALL_RESULT, 0, parts->results[index].type, index, 1, &call};
    results[index] = parts->result_count == 1 ? call : append(editor, &part);
  }
  note_callee(editor->function, operands[0]);
  if (editor->pad)
    editor_invoke(editor, call);
  else if (parts->flags & SIGNATURE_INVOKED)
    call_set_invoked(editor->function, call, false);
  return call;
}

NodeId editor_slot(Editor *editor, uint64_t size, unsigned alignment_log2) {
  if (editor->form > FORM_GENERIC && alignment_log2 > STACK_ALIGNMENT_LOG2)
    editor_refuse(editor, "a slot that is aligned beyond the stack must be made before `legalize`");
  Function *function = editor->function;
  return graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, size, alignment_log2, 0));
}

NodeId editor_parameter(Editor *editor, uint32_t index) {
  Function *function = editor->function;
  if (editor->form > FORM_LEGAL)
    editor_refuse(editor, "the convention has replaced the parameters");
  NodeId node = block_at(function, ENTRY_BLOCK)->first,
         last = block_at(function, ENTRY_BLOCK)->last;
  /* The builder makes them in order. */
  if (node_op(function, last) == OP_PARAMETER && node_at(function, last)->attribute < index)
    node = 0;
  for (; node_op(function, node) == OP_PARAMETER; node = node_next(function, node)) {
    if (node_at(function, node)->attribute == index) return node;
    if (node_at(function, node)->attribute > index) break;
  }
  function->cursor_block = ENTRY_BLOCK;
  function->cursor = node;
  Type type = signature_at(function->module, function->signature)->arguments[index].type;
  return graph_append(function, &(Draft){.op = OP_PARAMETER, .type = type, .attribute = index});
}

static void require_same_type(Editor *editor, NodeId old, NodeId value) {
  const Function *function = editor->function;
  if (node_type(function, old) == TYPE_VOID)
    editor_refuse(editor, "%s has no value", text_of(function, old));
  if (node_type(function, old) != node_type(function, value))
    editor_refuse(editor, "ill-typed: %s is of type %s, where %s is wanted",
                  text_of(function, value), type_name(node_type(function, value)).text,
                  type_name(node_type(function, old)).text);
}

void editor_set_operand(Editor *editor, NodeId node, uint32_t index, NodeId value) {
  Function *function = editor->function;
  Node record = *node_at(function, node);
  if (!record.block || index >= record.count)
    editor_refuse(editor, "%s has no operand %u", text_of(function, node), index + 1);
  if (record.op == OP_PHI) {
    editor_set_incoming(editor, node,
                        block_at(function, record.block)->predecessors.items[index].block, value);
    return;
  }
  bool is_fixed = index > 0 ? record.op == OP_SWITCH : node_is_assembly(function, node);
  if (is_fixed || (opcode_is_internal(record.op) && record.op != OP_CALL && record.op != OP_RET &&
                   record.op != OP_SWITCH && record.op != OP_INDIRECTBR))
    editor_refuse(editor, "operand %u of %s cannot change", index + 1, text_of(function, node));
  require_same_type(editor, node_operand(function, node, index), value);
  NodeId *operands = ARENA_ARRAY(function->scratch, NodeId, record.count);
  for (uint32_t other = 0; other < record.count; other++)
    operands[other] = other == index ? value : node_operand(function, node, other);
  check_types_and_legality(editor, &(Draft){record.op, record.flags, record.type, record.attribute,
                                            record.count, operands});
  editor_require_available(editor, value, record.block, node);
  graph_set_operand(function, node, index, value);
  if (record.op == OP_CALL) note_callee(function, operands[0]);
  editor->changes++;
}

void editor_replace(Editor *editor, NodeId old, NodeId value) {
  Function *function = editor->function;
  if (old == value) return;
  if (!node_at(function, old)->block)
    editor_refuse(editor, "%s is a constant, and cannot be replaced", text_of(function, old));
  require_same_type(editor, old, value);
  FOR_EACH_USE(function, old, use) {
    BlockId block;
    NodeId before, user = function->uses.items[use].user;
    place_of_use(function, use, &block, &before);
    if (before != value && !is_available(editor, value, block, before))
      editor_refuse(editor,
                    "%s cannot replace %s: it depends on, or does not dominate, the user %s",
                    text_of(function, value), text_of(function, old), text_of(function, user));
  }
  graph_replace(function, old, value);
  editor->changes++;
}

void editor_move(Editor *editor, NodeId node) {
  Function *function = editor->function;
  if (!node_at(function, node)->block ||
      node_traits(function, node) & (TRAIT_EFFECT | TRAIT_PINNED))
    editor_refuse(editor, "%s is a constant, an effect or tied to its place, and cannot move",
                  text_of(function, node));
  if (node == editor->cursor) return;
  require_room(editor, "move");
  for (uint32_t index = 0; index < node_at(function, node)->count; index++)
    editor_require_available(editor, node_operand(function, node, index), editor->block,
                             editor->cursor);
  FOR_EACH_USE(function, node, use) {
    BlockId block;
    NodeId before;
    place_of_use(function, use, &block, &before);
    bool reaches =
        block != editor->block
            ? dominates(editor, editor->block, block)
            : !before || (editor->cursor && !editor_comes_before(function, before, editor->cursor));
    if (!reaches)
      editor_refuse(editor, "%s would not dominate its user %s", text_of(function, node),
                    text_of(function, function->uses.items[use].user));
  }
  function->cursor_block = editor->block;
  function->cursor = editor->cursor;
  graph_move(function, node);
  editor->changes++;
}

static void require_unused(Editor *editor, NodeId node) {
  const Function *function = editor->function;
  FOR_EACH_USE(function, node, use) {
    NodeId user = function->uses.items[use].user;
    if (node_op(function, user) == OP_CALL_RESULT)
      require_unused(editor, user);
    else if (user != node)
      editor_refuse(editor, "%s cannot be removed: %s uses it", text_of(function, node),
                    text_of(function, user));
  }
}

void editor_remove(Editor *editor, NodeId node) {
  Function *function = editor->function;
  BlockId block = node_at(function, node)->block;
  if (!block) editor_refuse(editor, "%s is a constant, and has no place", text_of(function, node));
  if (opcode_is_site(node_op(function, node)) || node_op(function, node) == OP_ABI_INCOMING)
    editor_refuse(editor, "%s belongs to the calling convention", text_of(function, node));
  require_unused(editor, node);
  if (function_has_personality(function)) editor_release_pad(editor, node);
  while (node_op(function, node) == OP_CALL && node_at(function, node)->first_use)
    graph_remove(function, function->uses.items[node_at(function, node)->first_use].user);
  if (node_traits(function, node) & TRAIT_TERMINATOR) {
    for (uint32_t count = block_at(function, block)->successors.count; count > 0; count--)
      cfg_remove_edge(function, block, count - 1);
    block_at(function, block)->computes_jump = false;
    block_at(function, block)->odds = 0;
    editor->is_stale = editor->needs_check = true;
  }
  if (editor->cursor == node) editor->cursor = node_next(function, node);
  graph_remove(function, node);
  editor->changes++;
}
