/* Metadata is most of a file that has debug information, and is passed over a line at a time. Where
   each list begins is noted, so that the few that matter can be read at the end of the file. */
#include "core/llvm/reader.h"
#include <stdlib.h>

/* An edge is cold if it is taken less than once in so many times. */
enum { COLD_RATIO = 500 };

static void skip_node(Reader *reader) {
  bool is_reference = peek(reader)->numbered;
  expect(reader, TOKEN_METADATA, "metadata");
  if (!is_reference && (peek(reader)->kind == '(' || peek(reader)->kind == '{'))
    lexer_skip_brackets(&reader->lexer);
}

/* Takes the attachment's name. */
static Action read_attachment_kind(Reader *reader) {
  const Request *request = reader_find_request(reader, REQUEST_ATTACHMENT, peek(reader));
  if (request && request->fate == FATE_REFUSED)
    reader_refuse_request(reader, request, here(reader));
  advance(reader);
  return request ? (Action)request->action : ACTION_NONE;
}

void read_symbol_attachment(Reader *reader, SymbolId symbol) {
  Action action = read_attachment_kind(reader);
  if (action && symbol)
    LIST_PUSH(reader->arena, reader->attachments, (AttachmentNote){symbol, action, here(reader)});
  skip_node(reader);
}

static void read_attachment(Reader *reader) {
  const Token *token = peek(reader);
  const Function *function = reader->function;
  /* A `select` may have weights too. */
  bool is_profile =
      reader->body.symbol && token_spells(token, "prof") &&
      node_traits(function, block_at(function, function->cursor_block)->last) & TRAIT_TERMINATOR;
  read_attachment_kind(reader);
  if (is_profile && token->kind == TOKEN_METADATA && token->numbered) {
    WeightNote note = {reader->body.symbol, reader->function->cursor_block, token->value};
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
  const Token *token = peek(reader);
  const char *rest = reader->lexer.at.next;
  while (*rest == ' ' || *rest == '\t' || *rest == '=') rest++;
  if (*rest == 'd' && starts_with(rest, "distinct ")) rest += strlen("distinct ");
  if (!token->numbered) {
    LIST_PUSH(reader->arena, reader->named_metadata, token->start);
  } else if (rest[0] != '!' || rest[1] < 'A' || rest[1] > 'Z') {
    uint32_t count = reader->metadata.count;
    if (count && reader->metadata.items[count - 1].number > token->value)
      reader->is_metadata_unsorted = true;
    LIST_PUSH(reader->arena, reader->metadata, (MetadataNote){token->value, rest});
  }
  if (lexer_skip_bracketed_line(&reader->lexer)) return;
  advance(reader);
  expect(reader, '=', "'='");
  take_word(reader, "distinct");
  skip_node(reader);
}

static int compare_notes(const void *left, const void *right) {
  uint64_t first = ((const MetadataNote *)left)->number;
  uint64_t second = ((const MetadataNote *)right)->number;
  return (first > second) - (first < second);
}

const char *reader_find_metadata(Reader *reader, uint64_t number) {
  MetadataNote key = {.number = number}, *notes = reader->metadata.items;
  if (!notes) return NULL;
  if (reader->is_metadata_unsorted) qsort(notes, reader->metadata.count, sizeof key, compare_notes);
  reader->is_metadata_unsorted = false;
  const MetadataNote *note =
      bsearch(&key, notes, reader->metadata.count, sizeof key, compare_notes);
  return note ? note->position : NULL;
}

bool reader_open_metadata(Reader *reader, uint64_t number) {
  const char *position = reader_find_metadata(reader, number);
  if (!position) return false;
  lexer_jump(&reader->lexer, position);
  take_word(reader, "distinct");
  return take(reader, TOKEN_METADATA) && take(reader, '{');
}

/* Weights give odds, and mark the blocks that are seldom reached. */
static void apply_weights(Reader *reader, const Function *body, Block *block) {
  uint32_t base = reader->stack.count;
  uint64_t total = 0;
  if (!token_spells(peek(reader), "branch_weights") || !take(reader, TOKEN_METADATA)) return;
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
    const Symbol *symbol = symbol_at(reader->module, note->function);
    const Function *body = symbol->body ? symbol->body : symbol->copy;
    if (reader_open_metadata(reader, note->metadata))
      apply_weights(reader, body, block_at(body, note->block));
  }
}
