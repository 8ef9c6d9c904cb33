/* At the end of the file: module flags, other named metadata, and what is attached to symbols.
   requests.c says what each does. */
#include "core/llvm/reader.h"
#include "core/target/target.h"

/* Lists may share their members, so writing them out in full needs a bound. */
enum { MAX_KEPT_DEPTH = 8, MAX_KEPT_BYTES = 1 << 20 };

/* At `!{` or at the name of a list: goes to its first member, and gives the place after it. */
static LexerState open_list(Reader *reader) {
  Token name = *peek(reader);
  expect(reader, TOKEN_METADATA, "metadata");
  LexerState after = reader->lexer.at;
  if (name.numbered) {
    if (!reader_open_metadata(reader, name.value))
      READER_FAIL(reader, name.start, "'%s' is not a list of metadata",
                  spelling(reader, name.start));
    return after;
  }
  if (after.token.kind != '{') reader_expected(reader, "'{'");
  lexer_skip_brackets(&reader->lexer);
  LexerState opening = after;
  after = reader->lexer.at;
  reader->lexer.at = opening;
  advance(reader);
  return after;
}

static bool is_text(const Token *token) { return starts_with(token->start, "!\""); }

static uint64_t read_number(Reader *reader) {
  expect(reader, TOKEN_INTEGER_TYPE, "an integer");
  uint64_t number = peek(reader)->value;
  if (!take(reader, WORD_BOOLEAN)) expect(reader, TOKEN_INTEGER, "an integer");
  return number;
}

/* NULL for an empty one. */
static const char *read_text(Reader *reader) {
  Token token = *peek(reader);
  if (!is_text(&token)) reader_expected(reader, "a string");
  advance(reader);
  return token.length ? arena_string(&reader->module->arena, token.text, token.length) : NULL;
}

static void copy_token(Reader *reader, Buffer *text) {
  buffer_append(text, here(reader), (size_t)(reader->lexer.at.next - here(reader)));
  advance(reader);
}

/* From the first member of a list on. False if it holds more than strings, numbers and lists. */
static bool copy_list(Reader *reader, Buffer *text, unsigned depth) {
  const Token *token = peek(reader);
  buffer_text(text, "!{");
  while (token->kind != '}') {
    if (depth == MAX_KEPT_DEPTH || reader->kept_bytes + text->size > MAX_KEPT_BYTES) return false;
    if (token->kind == TOKEN_INTEGER_TYPE || token->kind == WORD_FLOAT_TYPE) {
      copy_token(reader, text);
      buffer_byte(text, ' ');
      copy_token(reader, text);
    } else if (is_text(token) || token->kind == WORD_NULL) {
      copy_token(reader, text);
    } else if (token->kind == TOKEN_METADATA &&
               (token->numbered ? reader_find_metadata(reader, token->value) != NULL
                                : !token->length)) {
      LexerState after = open_list(reader);
      if (!copy_list(reader, text, depth + 1)) return false;
      reader->lexer.at = after;
    } else {
      return false;
    }
    if (token->kind == '}') break;
    if (!take(reader, ',')) return false;
    buffer_text(text, ", ");
  }
  buffer_byte(text, '}');
  return true;
}

/* Keeps the list that is open for the printer, and stays at its first member. */
static void keep_list(Reader *reader, const Request *request) {
  Module *module = reader->module;
  LexerState start = reader->lexer.at;
  Buffer text = {.arena = reader->arena};
  if (copy_list(reader, &text, 0)) {
    NamedMetadata kept = {request->names, arena_string(&module->arena, text.bytes, text.size)};
    LIST_PUSH(&module->arena, module->metadata, kept);
  }
  reader->kept_bytes += text.size;
  reader->lexer.at = start;
}

static void read_abi(Reader *reader) {
  const char *position = here(reader), *abi = read_text(reader);
  const Target *target = reader->module->target;
  if (abi && target && strcmp(abi, target->tables->abi) != 0)
    READER_FAIL(reader, position, "the ABI %s is not supported on %s", abi, target->tables->name);
}

static void read_module_flag(Reader *reader) {
  ModuleFlags *flags = &reader->module->flags;
  read_number(reader);
  expect_comma(reader);
  Token key = *peek(reader);
  if (!is_text(&key)) reader_expected(reader, "the name of a module flag");
  advance(reader);
  expect_comma(reader);
  const Request *request = reader_find_request(reader, REQUEST_MODULE_FLAG, &key);
  if (!request) return;
  if (request->fate == FATE_REFUSED &&
      (peek(reader)->kind != TOKEN_INTEGER_TYPE || read_number(reader)))
    reader_refuse_request(reader, request, key.start);
  switch (request->action) {
  case ACTION_PROTECT_BRANCHES: flags->protects_branches = read_number(reader); break;
  case ACTION_PROTECT_RETURNS: flags->protects_returns = read_number(reader); break;
  case ACTION_ARM_PROTECTION:
    if (read_number(reader)) reader_protect(reader, (ArmProtection)request->value, key.start);
    break;
  case ACTION_CODE_MODEL: {
    uint64_t model = read_number(reader);
    if (model >= CODE_MODEL_LARGE) READER_FAIL(reader, key.start, "this code model is unknown");
    flags->code_model = (uint8_t)(CODE_MODEL_TINY + model);
    break;
  }
  case ACTION_LARGE_DATA:
    flags->has_large_data_threshold = true;
    flags->large_data_threshold = read_number(reader);
    break;
  case ACTION_STACK_ALIGNMENT: flags->stack_alignment = (uint32_t)read_number(reader); break;
  case ACTION_GUARD_PLACE: flags->guard.place = read_text(reader); break;
  case ACTION_GUARD_REGISTER: flags->guard.base_register = read_text(reader); break;
  case ACTION_GUARD_SYMBOL: flags->guard.symbol = read_text(reader); break;
  case ACTION_GUARD_OFFSET:
    flags->guard.offset = (int32_t)read_number(reader);
    flags->guard.has_offset = flags->guard.offset != INT32_MAX;
    break;
  case ACTION_SPLIT_CODE: flags->splits_code = read_number(reader); break;
  case ACTION_INTERPOSITION: flags->allows_interposition = read_number(reader); break;
  case ACTION_SPLIT_DATA: flags->splits_data = read_number(reader); break;
  case ACTION_ABI: read_abi(reader); break;
  default: break;
  }
}

static void read_notes(Reader *reader, NoteKind kind) {
  if (peek(reader)->kind == '}') return;
  do {
    const char *text = read_text(reader);
    LIST_PUSH(&reader->module->arena, reader->module->notes, (Note){kind, text ? text : ""});
  } while (take(reader, ','));
}

static void read_named_metadata(Reader *reader) {
  const Request *request = reader_find_request(reader, REQUEST_NAMED_METADATA, peek(reader));
  if (request && request->fate == FATE_REFUSED)
    reader_refuse_request(reader, request, here(reader));
  if (!request || !request->action) return;
  advance(reader);
  expect(reader, '=', "'='");
  open_list(reader);
  if (peek(reader)->kind == '}') return;
  NameTable seen = {0};
  do {
    Token name = *peek(reader);
    if (name.kind == TOKEN_METADATA && name.numbered &&
        name_table_insert(reader->arena, &seen, name.text, name.length)->value++) {
      advance(reader);
      continue;
    }
    LexerState after = open_list(reader);
    keep_list(reader, request);
    if (request->action == ACTION_MODULE_FLAGS) read_module_flag(reader);
    if (request->action == ACTION_NOTE) read_notes(reader, (NoteKind)request->value);
    reader->lexer.at = after;
  } while (take(reader, ','));
}

static void read_associated(Reader *reader, SymbolId id) {
  const char *position = here(reader);
  if (take(reader, WORD_NULL)) return;
  read_this_type(reader, reader->pointer);
  Relocatable other = read_relocatable(reader, reader->pointer);
  if (other.block || other.minus_symbol)
    READER_FAIL(reader, position, "expected the name of a global");
  symbol_at(reader->module, id)->associated = other.symbol;
}

static void apply_attachment(Reader *reader, const AttachmentNote *note) {
  if (note->action == ACTION_LOCATE) return;
  Symbol *symbol = symbol_at(reader->module, note->symbol);
  lexer_jump(&reader->lexer, note->position);
  open_list(reader);
  if (note->action == ACTION_ASSOCIATE) {
    read_associated(reader, note->symbol);
  } else if (note->action == ACTION_PREFIX) {
    symbol->has_type_signature = true;
    symbol->type_signature[0] = (uint32_t)read_number(reader);
    expect_comma(reader);
    symbol->type_signature[1] = (uint32_t)read_number(reader);
  } else if (!(symbol->flags & SYMBOL_DEFINED)) {
    symbol->flags &= ~(uint32_t)SYMBOL_DSO_LOCAL;
  }
}

void reader_apply_metadata(Reader *reader) {
  for (uint32_t index = 0; index < reader->named_metadata.count; index++) {
    lexer_jump(&reader->lexer, reader->named_metadata.items[index]);
    read_named_metadata(reader);
  }
  for (uint32_t index = 0; index < reader->attachments.count; index++)
    apply_attachment(reader, &reader->attachments.items[index]);
}
