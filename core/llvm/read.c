/* The top level of a file, and the small pieces of syntax that every part of the reader needs. */
#include "core/llvm/llvm.h"
#include "core/llvm/reader.h"
#include <sys/mman.h>

enum { RELEASED_BYTES = 1 << 20 };

void reader_expected(Reader *reader, const char *what) {
  const char *quote = peek(reader)->kind == TOKEN_END ? "" : "'";
  READER_FAIL(reader, here(reader), "expected %s, found %s%s%s", what, quote,
              spelling(reader, here(reader)), quote);
}

uint64_t read_count(Reader *reader) {
  const Token *token = peek(reader);
  if (token->kind != TOKEN_INTEGER || *token->start == '-') reader_expected(reader, "a number");
  if (token->length > 19)
    READER_FAIL(reader, token->start, "%s is too large", spelling(reader, token->start));
  uint64_t count = token->value;
  advance(reader);
  return count;
}

unsigned read_alignment(Reader *reader) {
  const char *position = here(reader);
  uint64_t alignment = read_count(reader);
  if (!is_power_of_two(alignment) || alignment > (uint64_t)1 << 32)
    READER_FAIL(reader, position, "an alignment must be a power of two, 2^32 at most");
  return trailing_zeros(alignment);
}

unsigned read_object_alignment(Reader *reader) {
  const char *position = here(reader);
  unsigned alignment_log2 = read_alignment(reader);
  if (alignment_log2 > MAX_ALIGNMENT_LOG2)
    READER_FAIL(reader, position, "this alignment is past the limit of 2^%d bytes",
                MAX_ALIGNMENT_LOG2);
  return alignment_log2;
}

const char *read_string(Reader *reader) {
  Token token = *peek(reader);
  expect(reader, TOKEN_STRING, "a string");
  if (memchr(token.text, 0, token.length))
    READER_FAIL(reader, token.start, "this string may not hold a zero byte");
  return arena_string(&reader->module->arena, token.text, token.length);
}

void reader_enter(Reader *reader) {
  if (++reader->depth > MAX_NESTING)
    READER_FAIL(reader, here(reader), "nesting is past the limit of %d levels", MAX_NESTING);
}

/* Names the files that people pass by mistake and that their first bytes give away. */
static void refuse_other_formats(Reader *reader) {
  const char *text = reader->lexer.text;
  if (starts_with(text, "BC\xc0\xde") || starts_with(text, "\xde\xc0\x17\x0b"))
    READER_FAIL(reader, text,
                "this is LLVM bitcode, not IR text; convert it with `llvm-dis FILE.bc -o FILE.ll`");
  if (starts_with(text, "\177ELF"))
    READER_FAIL(reader, text,
                "this is an object file, not IR text; compile with `clang -S -emit-llvm`");
  if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
    READER_FAIL(reader, text, "this file is in UTF-16; save it as UTF-8");
  const char *line_end = text + strcspn(text, "\r\n");
  if (*line_end == '\r' && line_end[strspn(line_end, "\r")] != '\n')
    READER_FAIL(reader, line_end, "lines end in a bare carriage return; save them with LF or CRLF");
}

static void read_module_assembly(Reader *reader) {
  Module *module = reader->module;
  uint32_t line = reader->lexer.at.line;
  if (!take_word(reader, "asm")) reader_expected(reader, "'asm'");
  const char *text = read_string(reader);
  if (!module->assembly.count && !text[strspn(text, " \t\r\n")]) return;
  if (!module->assembly.count) module->assembly_line = line;
  LIST_PUSH(&module->arena, module->assembly, text);
}

static bool read_entity(Reader *reader) {
  const char *position = here(reader);
  unsigned kind = peek(reader)->kind;
  if (kind == TOKEN_METADATA) {
    read_metadata_definition(reader);
  } else if (kind == '^') { /* A line of the summary that -flto adds for the linker. */
    lexer_jump(&reader->lexer, position + strcspn(position, "\n"));
  } else if (kind == TOKEN_GLOBAL) {
    read_global(reader);
  } else if (kind == TOKEN_LOCAL) {
    read_type_definition(reader);
  } else if (kind == TOKEN_COMDAT) {
    read_comdat_definition(reader);
  } else if (take_word(reader, "define")) {
    read_function(reader, true);
  } else if (take_word(reader, "declare")) {
    read_function(reader, false);
  } else if (take_word(reader, "attributes")) {
    read_attribute_group(reader);
  } else if (take_word(reader, "target")) {
    read_target(reader);
  } else if (take_word(reader, "source_filename")) {
    expect(reader, '=', "'='");
    reader->module->source_name = read_string(reader);
  } else if (take_word(reader, "module")) {
    read_module_assembly(reader);
  } else {
    return false;
  }
  return true;
}

void llvm_read(Module *module, const char *text, size_t size, bool is_mapped, Function *work,
               Arena *temporary) {
  REQUIRE(module->context, text[size] == 0);
  Reader *reader = ARENA_ZEROED(temporary, Reader, 1);
  reader->module = module;
  reader->function = work;
  reader->arena = temporary;
  reader->keeps_alias_tags = module->level >= 2;
  reader->data.arena = reader->attribute_text.arena = temporary;
  request_index_init(&reader->requests, temporary);
  lexer_init(&reader->lexer, temporary, module->name, text, size);
  lexer_add_language(&reader->lexer);
  refuse_other_formats(reader);
  reader_init_types(reader);

  const char *first = lexer_next_start(&reader->lexer);
  if (*first != '#') advance(reader);
  if (peek(reader)->kind != TOKEN_END && !read_entity(reader))
    READER_FAIL(reader, first,
                "this is not LLVM IR; if it is C source, make IR text from it with "
                "`clang -S -emit-llvm FILE.c -o FILE.ll`");
  for (const char *kept = text; peek(reader)->kind != TOKEN_END;) {
    if (!read_entity(reader)) reader_expected(reader, "a definition or a declaration");
    for (; is_mapped && here(reader) - kept > RELEASED_BYTES; kept += RELEASED_BYTES)
      (void)madvise((void *)kept, RELEASED_BYTES, MADV_DONTNEED);
  }
  reader_resolve(reader);
}
