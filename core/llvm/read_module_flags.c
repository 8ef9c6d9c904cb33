/* Named metadata, and chiefly the module flags, which ask something of all the code. */
#include "core/llvm/reader.h"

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

static uint64_t read_number(Reader *reader) {
  expect(reader, TOKEN_INTEGER_TYPE, "an integer");
  uint64_t number = peek(reader)->value;
  if (!take(reader, WORD_BOOLEAN)) expect(reader, TOKEN_INTEGER, "an integer");
  return number;
}

/* NULL for an empty one. */
static const char *read_text(Reader *reader) {
  Token token = *peek(reader);
  if (!starts_with(token.start, "!\"")) reader_expected(reader, "a string");
  advance(reader);
  return token.length ? arena_string(&reader->module->arena, token.text, token.length) : NULL;
}

static void read_module_flag(Reader *reader) {
  ModuleFlags *flags = &reader->module->flags;
  read_number(reader);
  expect_comma(reader);
  Token key = *peek(reader);
  expect(reader, TOKEN_METADATA, "the name of a module flag");
  expect_comma(reader);
  if (token_spells(&key, "cf-protection-branch")) {
    flags->protects_branches = read_number(reader);
  } else if (token_spells(&key, "cf-protection-return")) {
    flags->protects_returns = read_number(reader);
  } else if (token_spells(&key, "Code Model")) {
    uint64_t model = read_number(reader);
    if (model >= CODE_MODEL_LARGE) READER_FAIL(reader, key.start, "this code model is unknown");
    flags->code_model = (uint8_t)(CODE_MODEL_TINY + model);
  } else if (token_spells(&key, "Large Data Threshold")) {
    flags->has_large_data_threshold = true;
    flags->large_data_threshold = read_number(reader);
  } else if (token_spells(&key, "override-stack-alignment")) {
    flags->stack_alignment = (uint32_t)read_number(reader);
  } else if (token_spells(&key, "stack-protector-guard")) {
    flags->guard.place = read_text(reader);
  } else if (token_spells(&key, "stack-protector-guard-reg")) {
    flags->guard.base_register = read_text(reader);
  } else if (token_spells(&key, "stack-protector-guard-symbol")) {
    flags->guard.symbol = read_text(reader);
  } else if (token_spells(&key, "stack-protector-guard-offset")) {
    flags->guard.offset = (int32_t)read_number(reader);
    flags->guard.has_offset = flags->guard.offset != INT32_MAX;
  }
}

void reader_apply_named_metadata(Reader *reader) {
  for (uint32_t index = 0; index < reader->named_metadata.count; index++) {
    lexer_jump(&reader->lexer, reader->named_metadata.items[index]);
    if (!token_spells(peek(reader), "llvm.module.flags")) continue;
    advance(reader);
    expect(reader, '=', "'='");
    open_list(reader);
    if (peek(reader)->kind == '}') continue;
    do {
      LexerState after = open_list(reader);
      read_module_flag(reader);
      reader->lexer.at = after;
    } while (take(reader, ','));
  }
}
