/* The editor's landing pads, and the calls that unwind to them. */
#include "core/graph/cfg.h"
#include "core/graph/invoke.h"
#include "core/transform/editor.h"

static void require_personality(Editor *editor, const char *what) {
  if (editor->form != FORM_GENERIC) editor_refuse(editor, "%s is only for before `legalize`", what);
  if (!function_has_personality(editor->function))
    editor_refuse(editor, "%s needs a personality, which the function's first landing_pad names",
                  what);
}

static void require_types(Editor *editor, const NodeId *types, uint32_t count) {
  for (uint32_t index = 0; index < count; index++)
    if (!clause_is_type(editor->function, types[index]))
      editor_refuse(editor, "the type of an exception is a symbol, or 0 for any");
}

static void set_personality(Editor *editor, NodeId address) {
  Function *function = editor->function;
  const Node *node = node_at(function, address);
  Symbol *own = symbol_at(function->module, function->symbol);
  if (node->op != OP_GLOBAL_ADDRESS ||
      symbol_at(function->module, node->attribute)->kind != SYMBOL_FUNCTION)
    editor_refuse(editor, "a personality is a function");
  if (own->personality && own->personality != node->attribute)
    editor_refuse(editor, "the function already has the personality @%s",
                  symbol_at(function->module, own->personality)->name);
  if (editor->form == FORM_GENERIC) own->personality = node->attribute;
}

static uint32_t kind_of_pad(const Function *function, const Clauses *clauses) {
  if (clauses->cleans_up) return PAD_CLEANS_UP;
  for (uint32_t index = 0; index < clauses->caught_count; index++)
    if (node_op(function, clauses->caught[index]) == OP_CONST) return 0;
  return PAD_IS_EXACT;
}

NodeId editor_add_pad(Editor *editor, const Clauses *clauses) {
  Function *function = editor->function;
  require_types(editor, clauses->caught, clauses->caught_count);
  require_types(editor, clauses->allowed, clauses->allowed_count);
  if (!clauses->cleans_up && !clauses->caught_count && !clauses->has_filter)
    editor_refuse(editor, "a landing pad needs `cleanup`, `catch` or `filter`");
  if (clauses->personality) set_personality(editor, clauses->personality);
  require_personality(editor, "landing_pad");
  graph_insert_at_end(function, editor_add_block(editor, true));
  NodeId pad = graph_append(function, &(Draft){OP_LANDING_PAD, 0, TYPE_POINTER,
                                               kind_of_pad(function, clauses),
                                               clauses->caught_count, clauses->caught});
  if (clauses->has_filter)
    graph_add_operand(function, pad,
                      graph_constant(function, TYPE_I64, clauses->allowed_count + 1));
  for (uint32_t index = 0; index < clauses->allowed_count; index++)
    graph_add_operand(function, pad, clauses->allowed[index]);
  graph_append(function, &(Draft){.op = OP_EXCEPTION_SELECTOR, .type = TYPE_I32});
  if (editor->location) graph_set_location(function, pad, editor->location);
  return pad;
}

void editor_unwind_to(Editor *editor, BlockId pad) {
  if (pad && !invoke_pad(editor->function, pad))
    editor_refuse(editor, "block %u is no landing pad", pad);
  editor->pad = pad;
}

void editor_invoke(Editor *editor, NodeId call) {
  Function *function = editor->function;
  BlockId block = node_at(function, call)->block;
  NodeId earlier = invoke_call(function, block);
  if (earlier && editor_comes_before(function, earlier, call)) block = invoke_split(function, call);
  editor->block = invoke_make(function, call);
  if (editor->cursor)
    editor->cursor = node_at(function, editor->cursor)->block
                         ? editor->cursor
                         : block_at(function, editor->block)->last;
  cfg_add_edge(function, block, editor->pad);
  FOR_EACH_PHI(function, editor->pad, phi) graph_add_operand(function, phi, 0);
  editor->is_stale = editor->needs_check = true;
}

NodeId editor_type_id(Editor *editor, NodeId type) {
  require_personality(editor, "exception_type_id");
  require_types(editor, &type, 1);
  return editor_add(editor, &(Draft){OP_EXCEPTION_TYPE_ID, 0, TYPE_I32, 0, 1, &type});
}

void editor_resume(Editor *editor, const NodeId *operands) {
  require_personality(editor, "resume");
  editor_end_block(editor, &(Draft){OP_RESUME, 0, TYPE_VOID, 0, 2, operands}, NULL, 0);
}

/* A call that has been made right before takes the place of one that goes. */
static void pass_pad_on(Editor *editor, NodeId call) {
  Function *function = editor->function;
  for (NodeId node = node_previous(function, call); node >= editor->first_made;
       node = node_previous(function, node)) {
    if (node_op(function, node) != OP_CALL) continue;
    call_set_invoked(function, node, true);
    editor->is_near_invoke = true;
    return;
  }
}

void editor_release_pad(Editor *editor, NodeId node) {
  Function *function = editor->function;
  Opcode op = node_op(function, node);
  if (op == OP_LANDING_PAD) editor_refuse(editor, "a landing_pad goes only with its block");
  if (op == OP_INVOKE && function->frame)
    editor_refuse(editor, "invoke belongs to the calling convention");
  NodeId call = invoke_call(function, node_at(function, node)->block);
  if (op == OP_INVOKE && call) call_set_invoked(function, call, false);
  if (node == call) pass_pad_on(editor, call);
}
