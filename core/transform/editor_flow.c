/* The editor's edits of blocks, edges and phis. An operand of a phi is 0 until it is given. */
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/invoke.h"
#include "core/target/target.h"
#include "core/transform/editor.h"
#include "core/transform/inline.h"

static void note_reshaping(Editor *editor) {
  editor->is_stale = editor->needs_check = true;
  editor->changes++;
}

/* A node takes the cursor along to its new block. */
static void follow_cursor(Editor *editor) {
  if (editor->cursor) editor->block = node_at(editor->function, editor->cursor)->block;
}

static void require_generic(Editor *editor, const char *what) {
  if (editor->form != FORM_GENERIC) editor_refuse(editor, "%s only before `legalize`", what);
}

static bool has_ended(const Function *function, BlockId block) {
  return node_traits(function, block_at(function, block)->last) & TRAIT_TERMINATOR;
}

BlockId editor_add_block(Editor *editor, bool cold) {
  BlockId block = cfg_add_block(editor->function);
  block_at(editor->function, block)->cold = cold;
  cfg_mark_unreached(block_at(editor->function, block));
  editor->needs_check = true;
  return block;
}

/* Its index among the successors, or their number. */
static uint32_t find_edge(const Function *function, BlockId from, BlockId to) {
  const EdgeList *edges = &block_at(function, from)->successors;
  uint32_t index = 0;
  while (index < edges->count && edges->items[index].block != to) index++;
  return index;
}

static uint32_t require_edge(Editor *editor, BlockId from, BlockId to) {
  uint32_t index = find_edge(editor->function, from, to);
  if (index == block_at(editor->function, from)->successors.count)
    editor_refuse(editor, "block %u does not go to block %u", from, to);
  return index;
}

/* What a phi takes from a block, or 0. */
static NodeId incoming(const Function *function, NodeId phi, BlockId from) {
  const EdgeList *edges = &block_at(function, from)->successors;
  uint32_t index = find_edge(function, from, node_at(function, phi)->block);
  return index < edges->count ? node_operand(function, phi, edges->items[index].index) : 0;
}

static void require_target(Editor *editor, BlockId block) {
  if (block == ENTRY_BLOCK) editor_refuse(editor, "nothing may branch to a function's first block");
  if (node_op(editor->function, block_at(editor->function, block)->first) == OP_ABI_INCOMING)
    editor_refuse(editor, "block %u begins with what a call leaves in registers", block);
}

static void require_pad(Editor *editor, BlockId block, bool unwinds) {
  if (unwinds == !!invoke_pad(editor->function, block)) return;
  editor_refuse(editor,
                unwinds ? "block %u is no landing pad"
                        : "block %u is a landing pad, so only unwinding may enter it",
                block);
}

void editor_end_block(Editor *editor, const Draft *draft, const BlockId *successors,
                      uint32_t count) {
  Function *function = editor->function;
  BlockId block = editor->block;
  for (uint32_t index = 0; index < count; index++) {
    require_target(editor, successors[index]);
    require_pad(editor, successors[index], false);
  }
  editor_check_draft(editor, draft);
  if (editor->cursor && !(node_traits(function, editor->cursor) & TRAIT_TERMINATOR))
    editor_refuse(editor, "%s: a terminator goes at the end of its block; split the block first",
                  opcode_info[draft->op].name);
  IndexList values = {0};
  for (uint32_t index = 0; index < count; index++) FOR_EACH_PHI(function, successors[index], phi)
  LIST_PUSH(function->scratch, values, incoming(function, phi, block));
  if (editor->cursor) editor_remove(editor, editor->cursor);
  graph_insert_at_end(function, block);
  NodeId terminator = graph_append(function, draft);
  if (editor->location) graph_set_location(function, terminator, editor->location);
  for (uint32_t index = 0, taken = 0; index < count; index++) {
    cfg_add_edge(function, block, successors[index]);
    FOR_EACH_PHI(function, successors[index], phi)
    graph_add_operand(function, phi, values.items[taken++]);
  }
  note_reshaping(editor);
}

static NodeId origin_of(const Editor *editor, NodeId phi) {
  return phi < editor->origins.count && editor->origins.items[phi] ? editor->origins.items[phi]
                                                                   : phi;
}

/* What the phi, or one of `old` with the same origin, takes from a block; else 0. */
static NodeId inherited(const Editor *editor, NodeId phi, BlockId from, BlockId old) {
  const Function *function = editor->function;
  NodeId own = incoming(function, phi, from);
  FOR_EACH_PHI(function, old, other) {
    if (!own && origin_of(editor, other) == origin_of(editor, phi))
      return incoming(function, other, from);
  }
  return own;
}

static void require_movable_edges(Editor *editor, BlockId from) {
  const Block *block = block_at(editor->function, from);
  if (block->computes_jump || node_op(editor->function, block->last) == OP_INDIRECTBR)
    editor_refuse(editor, "block %u jumps to an address, so its edges cannot move", from);
  if (editor->function->frame && block_invokes(editor->function, from))
    editor_refuse(editor, "the edges of block %u belong to the calling convention", from);
}

void editor_redirect(Editor *editor, BlockId from, BlockId old, BlockId to) {
  Function *function = editor->function;
  require_edge(editor, from, old);
  require_target(editor, to);
  require_movable_edges(editor, from);
  require_pad(editor, to, invoke_pad(function, old));
  if (old == to) return;
  IndexList values = {0};
  FOR_EACH_PHI(function, to, phi)
  LIST_PUSH(function->scratch, values, inherited(editor, phi, from, old));
  for (uint32_t index = 0; index < block_at(function, from)->successors.count; index++)
    if (block_at(function, from)->successors.items[index].block == old)
      cfg_redirect_edge(function, from, index, to, values.items);
  note_reshaping(editor);
}

static void check_incoming(Editor *editor, Type type, BlockId from, NodeId value) {
  Type given = node_type(editor->function, value);
  if (given != type)
    editor_refuse(editor, "type clash: the phi takes %s, not %s", type_name(type).text,
                  type_name(given).text);
  editor_require_available(editor, value, from, 0);
}

static void check_values(Editor *editor, BlockId block, Type type, const NodeId *values) {
  const Function *function = editor->function;
  const EdgeList *edges = &block_at(function, block)->predecessors;
  for (uint32_t index = 0; index < edges->count; index++) {
    BlockId from = edges->items[index].block;
    check_incoming(editor, type, from, values[index]);
    Edge first = block_at(function, from)->successors.items[find_edge(function, from, block)];
    if (values[first.index] != values[index])
      editor_refuse(editor, "both edges from block %u must bring the phi the same value", from);
  }
}

static void set_values(Editor *editor, NodeId phi, const NodeId *values) {
  for (uint32_t index = 0; index < node_at(editor->function, phi)->count; index++)
    graph_set_operand(editor->function, phi, index, values[index]);
  editor->changes++;
}

NodeId editor_add_phi(Editor *editor, BlockId block, Type type, const NodeId *values) {
  Function *function = editor->function;
  if (block == ENTRY_BLOCK) editor_refuse(editor, "a phi needs a block with predecessors");
  const EdgeList *edges = &block_at(function, block)->predecessors;
  for (uint32_t index = 0; function->frame && index < edges->count; index++)
    if (block_invokes(function, edges->items[index].block))
      editor_refuse(editor, "block %u follows an invoke, so it is too late for a phi", block);
  if (type == TYPE_VOID || (function->types_legal && !target_holds_type(function, type)))
    editor_refuse(editor, "a phi cannot have the type %s here", type_name(type).text);
  if (values) check_values(editor, block, type, values);
  NodeId phi = graph_phi(function, block, type, block_at(function, block)->predecessors.count);
  if (values) set_values(editor, phi, values);
  editor->changes += !values;
  return phi;
}

static void require_phi(Editor *editor, NodeId node) {
  if (node_op(editor->function, node) != OP_PHI) editor_refuse(editor, "the node is not a phi");
}

void editor_fill_phi(Editor *editor, NodeId phi, const NodeId *values) {
  require_phi(editor, phi);
  check_values(editor, node_at(editor->function, phi)->block, node_type(editor->function, phi),
               values);
  set_values(editor, phi, values);
}

void editor_set_incoming(Editor *editor, NodeId phi, BlockId from, NodeId value) {
  Function *function = editor->function;
  require_phi(editor, phi);
  BlockId block = node_at(function, phi)->block;
  require_edge(editor, from, block);
  check_incoming(editor, node_type(function, phi), from, value);
  const EdgeList *edges = &block_at(function, from)->successors;
  for (uint32_t index = 0; index < edges->count; index++)
    if (edges->items[index].block == block)
      graph_set_operand(function, phi, edges->items[index].index, value);
  editor->changes++;
}

BlockId editor_split(Editor *editor, NodeId node) {
  Function *function = editor->function;
  BlockId head = node_at(function, node)->block;
  if (!head || opcode_is_leading(node_op(function, node)))
    editor_refuse(editor, "a block cannot be split at a constant, a phi, a parameter or a result");
  NodeId call = invoke_call(function, head);
  bool is_after_call = call && editor_comes_before(function, call, node);
  if (is_after_call) require_movable_edges(editor, head);
  bool is_at_invoke = is_after_call && editor->cursor == block_at(function, head)->last;
  BlockId tail = is_after_call ? invoke_split(function, node) : cfg_split_block(function, node);
  if (!is_after_call) cfg_add_jump(function, head, tail);
  if (is_at_invoke) editor->cursor = block_at(function, tail)->last;
  if (!editor->cursor && editor->block == head) editor->block = tail;
  follow_cursor(editor);
  note_reshaping(editor);
  return tail;
}

BlockId editor_split_edge(Editor *editor, BlockId from, BlockId to) {
  Function *function = editor->function;
  uint32_t first = require_edge(editor, from, to);
  require_movable_edges(editor, from);
  require_pad(editor, to, false);
  BlockId middle = cfg_split_edge(function, from, first);
  for (uint32_t index = first; index < block_at(function, from)->successors.count; index++)
    if (block_at(function, from)->successors.items[index].block == to)
      cfg_redirect_edge(function, from, index, middle, NULL);
  note_reshaping(editor);
  return middle;
}

BlockId editor_preheader(Editor *editor, BlockId header) {
  Function *function = editor->function;
  uint32_t count = function->blocks.count;
  editor_survey(editor);
  BlockId preheader = cfg_preheader(function, header);
  if (!preheader) editor_refuse(editor, "a jump to an address, or unwinding, enters the loop");
  if (preheader >= count) note_reshaping(editor);
  return preheader;
}

static void note_origins(Editor *editor, BlockId block) {
  Function *function = editor->function;
  FOR_EACH_PHI(function, block, phi) {
    NodeId copy = copier_node(&editor->copier, phi), origin = origin_of(editor, phi);
    while (editor->origins.count <= copy) LIST_PUSH(function->scratch, editor->origins, 0);
    editor->origins.items[copy] = origin;
  }
}

void editor_clone(Editor *editor, const BlockId *blocks, uint32_t count) {
  Function *function = editor->function;
  require_generic(editor, "blocks can be cloned");
  for (uint32_t index = 0; index < count; index++) {
    if (blocks[index] == ENTRY_BLOCK || block_at(function, blocks[index])->address_taken)
      editor_refuse(editor, "block %u is the first, or has its address taken, so it has no clone",
                    blocks[index]);
    if (!has_ended(function, blocks[index]))
      editor_refuse(editor, "block %u is unfinished", blocks[index]);
  }
  clone_blocks(&editor->copier, blocks, count);
  for (uint32_t index = 0; index < count; index++) note_origins(editor, blocks[index]);
  note_reshaping(editor);
}

typedef struct Unpacking {
  Function *copy;
  const Function *body;
} Unpacking;

static void unpack(void *data) {
  const Unpacking *job = data;
  Module *module = job->copy->module;
  function_copy(job->copy, job->body);
  job->copy->module = module;
  if (!job->body->packed) editor_check(job->copy);
  cfg_analyze(job->copy);
}

void editor_inline(Editor *editor, NodeId call, Function *body) {
  Function *function = editor->function;
  require_generic(editor, "calls can be inlined");
  const char *obstacle = inline_check_call(function, call);
  if (obstacle) editor_refuse(editor, "cannot inline: %s", obstacle);
  BlockId head = node_at(function, call)->block;
  bool is_invoked = call_is_invoked(function, call);
  if (is_invoked && !has_ended(function, invoke_successor(function, head, INVOKE_UNWINDS)))
    editor_refuse(editor, "cannot inline: the call's landing pad is unfinished");
  Function copy = {
      .module = function->module, .arena = function->scratch, .scratch = function->scratch};
  Unpacking job = {&copy,
                   body ? body : inline_body(function->module, inline_callee(function, call))};
  obstacle = context_protect(function->context, unpack, &job) ? inline_check_body(&copy)
                                                              : function->context->message;
  if (obstacle) editor_refuse(editor, "cannot inline: %s", obstacle);
  bool was_at_end = !editor->cursor && editor->block == head;
  if (editor->cursor == call) {
    graph_insert_after(function, call);
    was_at_end = !function->cursor;
    editor->cursor = function->cursor;
  }
  bool was_at_invoke = is_invoked && editor->cursor == block_at(function, head)->last;
  BlockId tail = inline_call(&editor->copier, call, &copy);
  if (was_at_invoke) editor->cursor = block_at(function, tail)->last;
  if (was_at_end) editor->block = tail;
  follow_cursor(editor);
  note_reshaping(editor);
}
