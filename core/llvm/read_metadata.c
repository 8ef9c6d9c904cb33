/* Metadata is most of a file that has debug information, and is passed over a line at a time. Only
   branch weights are kept: they give odds, and mark the blocks that are seldom reached. */
#include "core/llvm/reader.h"

/* An edge is cold if it is taken less than once in so many times. */
enum { COLD_RATIO = 500 };

static void skip_node(Reader *reader) {
  bool is_reference = peek(reader)->numbered;
  expect(reader, TOKEN_METADATA, "metadata");
  if (!is_reference && (peek(reader)->kind == '(' || peek(reader)->kind == '{'))
    lexer_skip_brackets(&reader->lexer);
}

void read_attachment(Reader *reader) {
  const Token *token = peek(reader);
  const Function *function = reader->function;
  /* A `select` may have weights too. */
  bool is_profile =
      reader->body.symbol && token_spells(token, "prof") &&
      node_traits(function, block_at(function, function->cursor_block)->last) & TRAIT_TERMINATOR;
  advance(reader);
  if (is_profile && token->kind == TOKEN_METADATA && token->numbered) {
    WeightNote note = {reader->body.symbol, reader->function->cursor_block, token->text,
                       token->length};
    LIST_PUSH(reader->arena, reader->weights, note);
  }
  skip_node(reader);
}

bool read_comma(Reader *reader) {
  while (peek(reader)->kind == ',') {
    if (lexer_skip_attachments(&reader->lexer)) continue;
    advance(reader);
    if (peek(reader)->kind != TOKEN_METADATA) return true;
    read_attachment(reader);
  }
  return false;
}

void read_debug_record(Reader *reader) {
  const Token *token = peek(reader);
  if (token->length < 4 || memcmp(token->text, "dbg_", 4) != 0)
    reader_expected(reader, "an instruction");
  if (lexer_skip_bracketed_line(&reader->lexer)) return;
  advance(reader);
  if (token->kind != '(') reader_expected(reader, "'('");
  lexer_skip_brackets(&reader->lexer);
}

void read_metadata_definition(Reader *reader) {
  static const char weights[] = "!{!\"branch_weights\"";
  const Token *token = peek(reader);
  const char *rest = reader->lexer.at.next;
  while (*rest == ' ' || *rest == '\t' || *rest == '=') rest++;
  if (rest[0] == '!' && rest[1] == '{' && strncmp(rest, weights, sizeof weights - 1) == 0) {
    LIST_PUSH(reader->arena, reader->weight_lists, rest + sizeof weights - 1);
    name_table_insert(reader->arena, &reader->weight_names, token->text, token->length)->value =
        reader->weight_lists.count;
  }
  if (lexer_skip_bracketed_line(&reader->lexer)) return;
  advance(reader);
  expect(reader, '=', "'='");
  take_word(reader, "distinct");
  skip_node(reader);
}

static void apply_weights(Reader *reader, const Function *body, Block *block, const char *list) {
  uint32_t base = reader->stack.count;
  uint64_t total = 0;
  lexer_jump(&reader->lexer, list);
  while (reader->stack.count - base <= block->successors.count && take(reader, ',')) {
    if (take(reader, TOKEN_METADATA)) continue;
    if (!take(reader, TOKEN_INTEGER_TYPE) || peek(reader)->kind != TOKEN_INTEGER) break;
    reader_push(reader, (uint32_t)peek(reader)->value);
    total += (uint32_t)peek(reader)->value;
    advance(reader);
  }
  bool is_complete = reader->stack.count - base == block->successors.count;
  for (uint32_t index = 0; is_complete && index < block->successors.count; index++) {
    Block *successor = block_at(body, block->successors.items[index].block);
    if ((uint64_t)reader->stack.items[base + index] * COLD_RATIO < total &&
        successor->predecessors.count == 1)
      successor->cold = true;
  }
  if (is_complete && block->successors.count == 2)
    block->odds =
        ((float)reader->stack.items[base] + 1) / ((float)reader->stack.items[base + 1] + 1);
  reader->stack.count = base;
}

void reader_apply_weights(Reader *reader) {
  for (uint32_t index = 0; index < reader->weights.count; index++) {
    const WeightNote *note = &reader->weights.items[index];
    const Function *body = symbol_at(reader->module, note->function)->body;
    uint32_t list = name_table_get(&reader->weight_names, note->metadata, note->length);
    if (body && list)
      apply_weights(reader, body, block_at(body, note->block),
                    reader->weight_lists.items[list - 1]);
  }
}
