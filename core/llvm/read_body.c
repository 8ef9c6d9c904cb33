/* The blocks of a function. They are numbered in the order of the text, so edges are added only at
   the end, when every label is known. Dominance is checked then too, for the few uses that reach
   from one block into another. */
#include "core/graph/cfg.h"
#include "core/graph/invoke.h"
#include "core/llvm/reader.h"

void reader_begin_body(Reader *reader, SymbolId symbol, IrType *result) {
  Function *function = reader->function;
  arena_reset(function->scratch);
  function->module = reader->module;
  function_clear(function);
  function->symbol = symbol;

  Body *body = &reader->body;
  body->symbol = symbol;
  body->result = result;
  body->instruction = here(reader);
  body->required_tail_call = NULL;
  body->next_number = body->frame_bytes = 0;
  body->names = (NameTable){0};
  body->first_call = reader->calls.count;
  body->locals.count = body->parts.count = body->placeholders.count = body->references.count = 0;
  body->jumps.count = body->incoming.count = body->phis.count = body->addresses.count = 0;
  reader_hidden_local(reader);
}

static void add_jump(Reader *reader, uint32_t label) {
  LIST_PUSH(reader->arena, reader->body.jumps, (Jump){reader->function->cursor_block, label});
}

static uint32_t read_target_label(Reader *reader) {
  expect(reader, WORD_LABEL, "'label'");
  return read_label_name(reader);
}

void read_successor(Reader *reader) { add_jump(reader, read_target_label(reader)); }

void reader_branch(Reader *reader, NodeId condition, uint32_t if_true, uint32_t if_false) {
  add_jump(reader, if_true);
  if (condition) {
    add_jump(reader, if_false);
    reader_unary(reader, OP_BR, TYPE_VOID, condition);
  } else {
    reader_emit(reader, (Draft){.op = OP_JUMP});
  }
}

static void place_label(Reader *reader, uint32_t label, BlockId block) {
  Local *local = &reader->body.locals.items[label];
  if (local->value.type) reader_wrong_type(reader, local->mention, NULL, local->value.type);
  local->value.node = local->block = reader->function->cursor_block = block;
}

void reader_continue_at(Reader *reader, uint32_t label) {
  BlockId block = cfg_add_block(reader->function);
  place_label(reader, label, block);
  reader->body.locals.items[reader->body.label].block = block;
}

static void read_branch(Reader *reader) {
  if (peek(reader)->kind == WORD_LABEL) {
    reader_branch(reader, 0, read_target_label(reader), 0);
    return;
  }
  IrType *boolean = reader_leaf_type(reader, TYPE_I1);
  read_this_type(reader, boolean);
  NodeId condition = read_value(reader, boolean).node;
  expect_comma(reader);
  uint32_t if_true = read_target_label(reader);
  expect_comma(reader);
  reader_branch(reader, condition, if_true, read_target_label(reader));
}

static void read_switch(Reader *reader) {
  Function *function = reader->function;
  const char *position = here(reader);
  Value value = read_operand(reader);
  if (!type_is_integer(value.type->leaf) || type_is_vector(value.type->leaf))
    READER_FAIL(reader, position, "a switch needs an integer");
  uint32_t base = reader->stack.count;
  reader_push(reader, value.node);
  expect_comma(reader);
  read_successor(reader);
  expect(reader, '[', "'['");
  while (!take(reader, ']')) {
    read_this_type(reader, value.type);
    position = here(reader);
    if (peek(reader)->kind != TOKEN_INTEGER && peek(reader)->kind != WORD_BOOLEAN)
      reader_expected(reader, "an integer constant");
    NodeId constant = read_value(reader, value.type).node;
    /* Equal constants are one node, so a mark finds a repeat. */
    if (node_at(function, constant)->marks & MARK_VISITED)
      READER_FAIL(reader, position, "this switch has two cases for %s", spelling(reader, position));
    node_at(function, constant)->marks |= MARK_VISITED;
    reader_push(reader, constant);
    expect_comma(reader);
    read_successor(reader);
  }
  for (uint32_t index = base + 1; index < reader->stack.count; index++)
    node_at(function, reader->stack.items[index])->marks &= ~MARK_VISITED & 0xff;
  reader_emit_stacked(reader, (Draft){.op = OP_SWITCH}, base);
}

static void read_indirect_branch(Reader *reader) {
  NodeId address = read_pointer(reader);
  expect_comma(reader);
  expect(reader, '[', "'['");
  if (take(reader, ']')) {
    reader_emit(reader, (Draft){.op = OP_UNREACHABLE});
    return;
  }
  do read_successor(reader);
  while (take(reader, ','));
  expect(reader, ']', "',' or ']'");
  reader_unary(reader, OP_INDIRECTBR, TYPE_VOID, address);
}

static void read_return(Reader *reader) {
  IrType *type = reader->body.result;
  const char *position = here(reader);
  const IrType *found = read_type(reader);
  if (found != type)
    READER_FAIL(reader, position, "this returns the type %s, but the function returns %s",
                reader_type_name(reader, found), reader_type_name(reader, type));
  uint32_t base = reader->stack.count;
  if (type->kind != IR_VOID) {
    Value value = read_value(reader, type);
    for (uint32_t part = 0; part < type->leaf_count; part++)
      reader_push(reader, value_part(reader, value, part));
  }
  reader_emit_stacked(reader, (Draft){.op = OP_RET}, base);
}

static _Noreturn void refuse_instruction(Reader *reader, const Token *token) {
  const char *word = spelling(reader, token->start);
  if (token->kind == WORD_EXCEPTION)
    READER_FAIL(reader, token->start, "Windows exception handling (%s) is not supported", word);
  if (token->kind == TOKEN_LABEL || token->kind == '}')
    READER_FAIL(reader, token->start, "the block before this has no terminator, such as ret or br");
  if (token->kind < TOKEN_WORD) reader_expected(reader, "an instruction");
  if (token_spells(token, "va_arg") || token_spells(token, "addrspacecast"))
    READER_FAIL(reader, token->start, "the instruction %s is not supported", word);
  READER_FAIL(reader, token->start, "unknown instruction '%s'", word);
}

static Value read_instruction(Reader *reader) {
  const Token *token = peek(reader);
  unsigned kind = token->kind;
  if (kind < WORD_BINARY || kind > WORD_UNREACHABLE) refuse_instruction(reader, token);
  if (kind <= WORD_VECTOR_OPERATION) return read_operation(reader, false);
  TailKind tail = (TailKind)token->value;
  advance(reader);
  switch (kind) {
  case WORD_FREEZE: return read_freeze(reader);
  case WORD_EXTRACT_VALUE: return read_extract_value(reader);
  case WORD_INSERT_VALUE: return read_insert_value(reader);
  case WORD_ALLOCA: return read_alloca(reader);
  case WORD_LOAD: return read_load(reader);
  case WORD_COMPARE_EXCHANGE: return read_compare_exchange(reader);
  case WORD_READ_MODIFY_WRITE: return read_read_modify_write(reader);
  case WORD_PHI: return read_phi(reader);
  case WORD_TAIL: expect(reader, WORD_CALL, "'call'"); return read_call(reader, tail);
  case WORD_CALL: return read_call(reader, TAIL_NONE);
  case WORD_CALL_BRANCH: return read_call_branch(reader);
  case WORD_INVOKE: return read_invoke(reader);
  case WORD_LANDING_PAD: return read_landing_pad(reader);
  case WORD_RESUME: read_resume(reader); break;
  case WORD_STORE: read_store(reader); break;
  case WORD_FENCE: read_fence(reader); break;
  case WORD_BRANCH: read_branch(reader); break;
  case WORD_SWITCH: read_switch(reader); break;
  case WORD_INDIRECT_BRANCH: read_indirect_branch(reader); break;
  case WORD_RETURN: read_return(reader); break;
  default: reader_emit(reader, (Draft){.op = OP_UNREACHABLE}); break;
  }
  return (Value){reader->void_type, 0};
}

static void check_order(Reader *reader, unsigned kind) {
  Body *body = &reader->body;
  if (kind == WORD_PHI && !body->takes_phis)
    READER_FAIL(reader, body->instruction,
                body->in_entry ? "the entry block cannot have a phi"
                               : "a phi must come before the other instructions of its block");
  if (kind == WORD_LANDING_PAD && !body->takes_phis)
    READER_FAIL(reader, body->instruction,
                "a landingpad must come first in its block but for phis, and not in the entry");
  if (body->required_tail_call && kind != WORD_RETURN && kind != WORD_CAST)
    READER_FAIL(reader, body->required_tail_call, "a musttail call must come just before a ret");
  if (kind == WORD_RETURN) body->required_tail_call = NULL;
  if (reader->function->nodes.count >> MAX_NODES_LOG2)
    READER_FAIL(reader, body->instruction, "this function is past the limit of 2^%d operations",
                MAX_NODES_LOG2);
}

void reader_begin_block(Reader *reader, BlockId block, const Token *name) {
  Body *body = &reader->body;
  body->in_entry = block == ENTRY_BLOCK;
  body->takes_phis = !body->in_entry;
  body->instruction = name ? name->start : here(reader);
  body->label = reader_new_local(reader, name);
  place_label(reader, body->label, block);
  LabelNote note = {body->instruction, body->locals.items[body->label].number, block};
  LIST_PUSH(reader->arena, reader->labels, note);
}

/* And those after it that begin with plain lines. */
static void read_block(Reader *reader, BlockId block) {
  Body *body = &reader->body;
  const Token *token = peek(reader);
  reader_begin_block(reader, block, token->kind == TOKEN_LABEL ? token : NULL);
  take(reader, TOKEN_LABEL);

  unsigned kind;
  do {
    do {
      while (token->kind == TOKEN_RECORD) read_debug_record(reader);
      if (!body->required_tail_call && read_plain_lines(reader)) return;
    } while (token->kind == TOKEN_RECORD);
    body->instruction = token->start;
    body->first_node = reader->function->nodes.count;
    reader->function->locations.latest = 0;
    Token name = *token;
    if (take(reader, TOKEN_LOCAL)) expect(reader, '=', "'='");
    kind = token->kind;
    check_order(reader, kind);
    body->takes_phis = kind == WORD_PHI;
    Value value = read_instruction(reader);
    if (token->kind == ',' && read_comma(reader)) reader_expected(reader, "metadata");
    if (value.type->kind != IR_VOID) {
      reader_define(reader, name.kind == TOKEN_LOCAL ? &name : NULL, value);
    } else if (name.kind == TOKEN_LOCAL) {
      READER_FAIL(reader, name.start, "this instruction has no result to name");
    }
  } while (kind < WORD_BRANCH);
}

static BlockId block_of_label(Reader *reader, uint32_t label) {
  const Local *local = &reader->body.locals.items[label];
  if (local->value.type)
    READER_FAIL(reader, local->mention, "'%s' is a value, but is used as a label",
                spelling(reader, local->mention));
  if (local->value.node == ENTRY_BLOCK)
    READER_FAIL(reader, local->mention, "nothing may branch to the entry block");
  return local->value.node;
}

static void check_definitions(Reader *reader, uint32_t first) {
  const Body *body = &reader->body;
  for (uint32_t index = first; index < body->locals.count; index++) {
    const Local *local = &body->locals.items[index];
    if (!local->block)
      READER_FAIL(reader, local->mention, "'%s' is undefined", spelling(reader, local->mention));
  }
}

static void check_dominance(Reader *reader) {
  const Function *function = reader->function;
  const Body *body = &reader->body;
  for (uint32_t index = 0; index < body->references.count; index++) {
    const Reference *use = &body->references.items[index];
    BlockId home = body->locals.items[use->local].block;
    if (!block_at(function, use->block)->first) continue;
    if (home == use->block
            ? use->is_early
            : !block_at(function, home)->first || !cfg_dominates(function, home, use->block))
      READER_FAIL(reader, use->position, "the definition of '%s' does not dominate this use",
                  spelling(reader, use->position));
  }
}

static void finish_body(Reader *reader) {
  Function *function = reader->function;
  Body *body = &reader->body;
  check_definitions(reader, 1);
  for (uint32_t index = 0; index < body->jumps.count; index++) {
    const Jump *jump = &body->jumps.items[index];
    cfg_add_edge(function, jump->from, block_of_label(reader, jump->label));
  }
  /* The constants of phis may name further labels. */
  uint32_t checked = body->locals.count;
  reader_settle_phis(reader);
  check_definitions(reader, checked);
  for (uint32_t index = 0; index < body->addresses.count; index++) {
    const PendingAddress *pending = &body->addresses.items[index];
    BlockId block = block_of_label(reader, pending->label);
    NodeId address = graph_block_address(function, block);
    block_at(function, block)->address_taken = true;
    node_at(function, pending->placeholder)->attribute = address;
  }
  reader_settle_placeholders(reader);
  cfg_analyze(function);
  check_dominance(reader);
  if (function_has_personality(function)) invoke_check(function);
  for (uint32_t index = 0; index < body->placeholders.count; index++)
    graph_remove(function, body->placeholders.items[index]);
}

static uint64_t words_of_lane(Type type) { return (type_bits(type) + 63) / 64; }

/* A few lines on wide types can stand for more operations than a function may have. So each counts
   once for every word of every lane that it handles, and a product for every pair of words. */
static void check_expanded_size(Reader *reader, const char *position) {
  const Function *function = reader->function;
  uint64_t total = 0;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    const Node *at = node_at(function, node);
    bool is_product = at->op == OP_MUL || at->op == OP_UMUL_OVERFLOW || at->op == OP_SMUL_OVERFLOW;
    uint64_t taken = 0, given = type_lanes(at->type) * words_of_lane(at->type);
    for (uint32_t index = 0; index < at->count; index++) {
      Type type = node_type(function, node_operand(function, node, index));
      taken += type_lanes(type) * words_of_lane(type) * (is_product ? words_of_lane(type) : 1);
    }
    total += taken > given ? taken : given;
  }
  if (total >> MAX_NODES_LOG2)
    READER_FAIL(reader, position,
                "with its wide integers and vectors split into words, this function is past the "
                "limit of 2^%d operations",
                MAX_NODES_LOG2);
}

void read_body(Reader *reader) {
  uint32_t first_label = reader->labels.count;
  expect(reader, '{', "'{'");
  if (peek(reader)->kind == '}') reader_expected(reader, "at least one block");
  read_block(reader, ENTRY_BLOCK);
  while (peek(reader)->kind != '}') {
    if (peek(reader)->kind == TOKEN_END || lexer_is(&reader->lexer, "define"))
      reader_expected(reader, "'}'");
    read_block(reader, cfg_add_block(reader->function));
  }
  finish_body(reader);
  SymbolNotes *notes = reader_notes(reader, reader->body.symbol);
  if (reader->has_wide_types) check_expanded_size(reader, notes->mention);
  notes->first_label = first_label;
  notes->label_count = reader->labels.count - first_label;
  reader->body.symbol = 0;
  advance(reader);
}
