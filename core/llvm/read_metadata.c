/* Metadata is most of a file that has debug information, and is passed over a line at a time. Where
   each node begins is noted, so that those that matter can be read at the end of the file. */
#include "core/llvm/reader.h"
#include "core/llvm/scan.h"
#include <stdlib.h>

/* An edge is cold if it is taken less than once in so many times. */
enum { COLD_RATIO = 500 };

static void skip_node(Reader *reader) {
  bool is_reference = peek(reader)->numbered;
  expect(reader, TOKEN_METADATA, "metadata");
  if (!is_reference && (peek(reader)->kind == '(' || peek(reader)->kind == '{'))
    lexer_skip_brackets(&reader->lexer);
}

void reader_skip_token(Reader *reader) {
  unsigned kind = peek(reader)->kind;
  if (kind == '(' || kind == '[' || kind == '{' || kind == '<')
    lexer_skip_brackets(&reader->lexer);
  else
    advance(reader);
}

bool reader_at_argument_end(const Reader *reader) {
  unsigned kind = peek(reader)->kind;
  return kind == ',' || kind == ')' || kind == '}' || kind == TOKEN_END;
}

void reader_skip_argument(Reader *reader) {
  while (!reader_at_argument_end(reader)) reader_skip_token(reader);
}

Handle reader_handle_in_place(Reader *reader, const char *position) {
  LIST_PUSH(reader->arena, reader->metadata_in_place, (MetadataNote){.position = position});
  return FIRST_IN_PLACE + reader->metadata_in_place.count - 1;
}

Handle reader_handle(Reader *reader, const Token *token) {
  if (token->kind != TOKEN_METADATA) return 0;
  return token->numbered ? handle_of_number(token->value)
                         : reader_handle_in_place(reader, token->start);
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
  reader->has_debug_info |= action == ACTION_LOCATE && symbol;
  if (action == ACTION_LOCATE && symbol && symbol == reader->body.symbol) {
    if (!function_has_locations(reader->function))
      locations_begin(reader->function, reader_handle(reader, peek(reader)));
  } else if (action && symbol) {
    LIST_PUSH(reader->arena, reader->attachments, (AttachmentNote){symbol, action, here(reader)});
  }
  skip_node(reader);
}

static void read_attachment(Reader *reader) {
  const Token *token = peek(reader);
  const Function *function = reader->function;
  /* A `select` may have weights too. */
  bool is_profile =
      reader->body.symbol && token_spells(token, "prof") &&
      node_traits(function, block_at(function, function->cursor_block)->last) & TRAIT_TERMINATOR;
  if (read_attachment_kind(reader) == ACTION_LOCATE)
    reader_locate(reader, reader_handle(reader, token));
  if (is_profile && token->kind == TOKEN_METADATA && token->numbered) {
    WeightNote note = {reader->body.symbol, reader->function->cursor_block, token->value};
    LIST_PUSH(reader->arena, reader->weights, note);
  }
  skip_node(reader);
}

bool read_comma(Reader *reader) {
  while (peek(reader)->kind == ',') {
    uint64_t number;
    const char *at = here(reader);
    const char *after = at < reader->lexer.fast_end ? scan_location(at, &number) : at;
    if (after != at) {
      reader_locate(reader, handle_of_number(number));
      lexer_jump(&reader->lexer, after);
      continue;
    }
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
  bool is_assignment = token_spells(token, "dbg_assign");
  if (function_has_locations(reader->function) &&
      (is_assignment || token_spells(token, "dbg_declare"))) {
    advance(reader);
    read_declaration(reader, is_assignment);
    return;
  }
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
  } else {
    uint32_t count = reader->metadata.count;
    MetadataNote note = {.position = rest,
                         .number = token->value < UINT32_MAX ? (uint32_t)token->value : UINT32_MAX};
    if (count && reader->metadata.items[count - 1].number > note.number)
      reader->is_metadata_unsorted = true;
    LIST_PUSH(reader->arena, reader->metadata, note);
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

MetadataNote *reader_search_metadata(Reader *reader, uint64_t number) {
  MetadataNote key = {.number = (uint32_t)number}, *notes = reader->metadata.items;
  if (!notes || number >= UINT32_MAX) return NULL;
  if (reader->is_metadata_unsorted) qsort(notes, reader->metadata.count, sizeof key, compare_notes);
  reader->is_metadata_unsorted = false;
  if (number < reader->metadata.count && notes[number].number == number) return &notes[number];
  return bsearch(&key, notes, reader->metadata.count, sizeof key, compare_notes);
}

const char *reader_find_metadata(Reader *reader, uint64_t number) {
  const MetadataNote *note = reader_search_metadata(reader, number);
  const char *at = note ? note->position : NULL;
  return at && (at[0] != '!' || at[1] < 'A' || at[1] > 'Z') ? at : NULL;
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
    const Function *body = symbol_any_body(symbol_at(reader->module, note->function));
    if (reader_open_metadata(reader, note->metadata))
      apply_weights(reader, body, block_at(body, note->block));
  }
}
