/* Attributes and calling conventions. Groups come after the bodies that use them, so each use is
   noted, and all are applied at the end of the file. */
#include "core/llvm/reader.h"
#include "core/target/target.h"
#include <stdlib.h>

enum { USUAL_BUFFER_SIZE = 8, USUAL_PROBE_INTERVAL = 4096 };

/* Any other attribute in quotes only tunes, or permits what need not be done. */
static const char *const refused_strings[] = {"interrupt",
                                              "no_caller_saved_registers",
                                              "no_callee_saved_registers",
                                              "use-soft-float",
                                              "stackrealign",
                                              "split-stack",
                                              "fentry-call",
                                              "instrument-function-entry",
                                              "instrument-function-entry-inlined",
                                              "instrument-function-exit",
                                              "instrument-function-exit-inlined",
                                              "function-instrument",
                                              "xray-instruction-threshold",
                                              "patchable-function",
                                              "patchable-function-entry",
                                              "patchable-function-prefix",
                                              "trap-func-name",
                                              "zero-call-used-regs"};

static _Noreturn void refuse_attribute(Reader *reader, const char *position) {
  READER_FAIL(reader, position, "the attribute %s is not supported", spelling(reader, position));
}

static void read_hint(Reader *reader) {
  advance(reader);
  if (peek(reader)->kind == '(') lexer_skip_brackets(&reader->lexer);
}

/* Gives the `HINT_` bits for the accesses that the word rules out. */
static uint32_t read_access_kind(Reader *reader) {
  if (take_word(reader, "none")) return HINT_NO_READ | HINT_NO_WRITE;
  if (take_word(reader, "read")) return HINT_NO_WRITE;
  if (take_word(reader, "write")) return HINT_NO_READ;
  if (!take_word(reader, "readwrite")) reader_expected(reader, "a kind of memory access");
  return 0;
}

/* `memory(read, argmem: readwrite)`. A place that has no hint of its own counts as the rest. */
static uint32_t read_memory_effects(Reader *reader) {
  enum {
    ARGUMENT = HINT_NO_ARGUMENT_READ | HINT_NO_ARGUMENT_WRITE,
    INACCESSIBLE = HINT_NO_INACCESSIBLE_READ | HINT_NO_INACCESSIBLE_WRITE,
    OTHER = HINT_NO_OTHER_READ | HINT_NO_OTHER_WRITE
  };
  uint32_t hints = ARGUMENT | INACCESSIBLE | OTHER;
  expect(reader, '(', "'('");
  do {
    Token place = *peek(reader);
    if (!take(reader, TOKEN_LABEL)) {
      hints &= read_access_kind(reader);
      continue;
    }
    uint32_t bits = token_spells(&place, "argmem")            ? ARGUMENT
                    : token_spells(&place, "inaccessiblemem") ? INACCESSIBLE
                                                              : OTHER;
    uint32_t kept = bits == OTHER ? hints & OTHER : bits;
    hints = (hints & ~bits) | (read_access_kind(reader) & kept);
  } while (take(reader, ','));
  expect(reader, ')', "',' or ')'");
  return hints;
}

/* Returns the value, which is empty if there is none. */
static Token read_string_value(Reader *reader) {
  Token value = {.text = ""};
  advance(reader);
  if (take(reader, '=')) {
    value = *peek(reader);
    expect(reader, TOKEN_STRING, "a string");
  }
  return value;
}

Part read_part_attributes(Reader *reader) {
  Part part = {0};
  int stated_alignment = -1;
  for (const Token *token = peek(reader);;) {
    const char *position = token->start;
    if (token->kind == WORD_PART_ATTRIBUTE) {
      unsigned flag = (unsigned)token->value;
      part.flags |= (uint16_t)flag;
      advance(reader);
      if (!(flag & (PART_BY_VALUE | PART_STRUCT_RETURN))) continue;
      expect(reader, '(', "'(' and a type");
      const IrType *type = read_sized_type(reader);
      expect(reader, ')', "')'");
      if (flag != PART_BY_VALUE) continue;
      if (type->size >> MAX_FRAME_BYTES_LOG2)
        READER_FAIL(reader, position, "this argument is past the limit of 2^%d bytes",
                    MAX_FRAME_BYTES_LOG2);
      part.size = (uint32_t)type->size;
      part.alignment_log2 = type->alignment_log2;
    } else if (token->kind == WORD_FUNCTION_HINT) {
      if ((token->value & HINT_NO_READ) == HINT_NO_READ) part.flags |= PART_NO_READ;
      if ((token->value & HINT_NO_WRITE) == HINT_NO_WRITE) part.flags |= PART_NO_WRITE;
      advance(reader);
    } else if (token->kind == WORD_HINT) {
      if (starts_with(position, "captures(none)")) part.flags |= PART_NO_CAPTURE;
      read_hint(reader);
    } else if (take(reader, WORD_ALIGN)) {
      bool is_bracketed = take(reader, '(');
      stated_alignment = (int)read_alignment(reader);
      if (is_bracketed) expect(reader, ')', "')'");
    } else if (token->kind == TOKEN_STRING) {
      read_string_value(reader);
    } else if (token->kind == WORD_REFUSED_ATTRIBUTE) {
      refuse_attribute(reader, position);
    } else {
      break;
    }
  }
  if (stated_alignment >= 0) part.alignment_log2 = (uint16_t)stated_alignment;
  return part;
}

bool read_calling_convention(Reader *reader) {
  const Token *token = peek(reader);
  if (token->kind != TOKEN_WORD || take_word(reader, "ccc")) return false;
  if (take_word(reader, "fastcc") || take_word(reader, "coldcc")) return true;
  if (token->length >= 2 &&
      (memcmp(token->text + token->length - 2, "cc", 2) == 0 || memcmp(token->text, "cc", 2) == 0))
    READER_FAIL(reader, token->start, "the calling convention %s is not supported",
                spelling(reader, token->start));
  return false;
}

/* From 1 up, so that 0 can stand for none. */
static uint32_t number_in(Reader *reader, const Token *string) {
  uint64_t number = strtoull(arena_string(reader->arena, string->text, string->length), NULL, 0);
  return number > INT32_MAX ? INT32_MAX : number ? (uint32_t)number : 1;
}

static void read_string_attribute(Reader *reader, FunctionAttributes *attributes) {
  Token key = *peek(reader), value = read_string_value(reader);
  if (token_spells(&value, "false") || token_spells(&value, "none")) return;
  if (token_spells(&key, "frame-pointer")) {
    attributes->flags |= SYMBOL_FRAME_POINTER;
  } else if (token_spells(&key, "no-jump-tables")) {
    attributes->flags |= SYMBOL_NO_JUMP_TABLES;
  } else if (token_spells(&key, "target-cpu")) {
    attributes->cpu = value.text;
    attributes->cpu_length = value.length;
  } else if (token_spells(&key, "target-features")) {
    attributes->features = arena_string(reader->arena, value.text, value.length);
  } else if (token_spells(&key, "stack-protector-buffer-size")) {
    attributes->buffer_size = number_in(reader, &value);
  } else if (token_spells(&key, "probe-stack")) {
    if (!token_spells(&value, "inline-asm"))
      READER_FAIL(reader, key.start, "stack probes through a function are not supported");
    attributes->probes_stack = true;
  } else if (token_spells(&key, "stack-probe-size")) {
    attributes->probe_interval = number_in(reader, &value);
  } else if (!token_spells(&value, "0") && !token_spells(&value, "skip")) {
    for (size_t index = 0; index < COUNT_OF(refused_strings); index++)
      if (token_spells(&key, refused_strings[index])) refuse_attribute(reader, key.start);
  }
}

static bool read_attribute(Reader *reader, FunctionAttributes *attributes) {
  const Token *token = peek(reader);
  switch (token->kind) {
  case WORD_FUNCTION_ATTRIBUTE: attributes->flags |= (uint32_t)token->value; break;
  case WORD_PROTECTION: attributes->protection = (Protection)token->value; break;
  case WORD_FUNCTION_HINT: attributes->hints |= (uint32_t)token->value; break;
  case WORD_HINT:
    if (take_word(reader, "memory")) {
      attributes->hints |= read_memory_effects(reader);
    } else {
      read_hint(reader);
    }
    return true;
  case TOKEN_STRING: read_string_attribute(reader, attributes); return true;
  case WORD_REFUSED_ATTRIBUTE: refuse_attribute(reader, token->start);
  default: return false;
  }
  advance(reader);
  return true;
}

/* As in LLVM, a group that is never defined is an empty one. */
static uint32_t read_group_name(Reader *reader) {
  const Token *token = peek(reader);
  if (token->kind != TOKEN_GROUP) reader_expected(reader, "the number of an attribute group");
  NameEntry *entry =
      name_table_insert(reader->arena, &reader->group_names, token->text, token->length);
  if (!entry->value) {
    LIST_PUSH(reader->arena, reader->groups, (FunctionAttributes){0});
    entry->value = reader->groups.count;
  }
  advance(reader);
  return entry->value - 1;
}

static void merge(Reader *reader, const GroupUse *use, const FunctionAttributes *more) {
  if (!use->function) return;
  FunctionAttributes *attributes = &reader_notes(reader, use->function)->attributes;
  if (use->call)
    reader->calls.items[use->call - 1].flags |=
        more->hints | (more->flags & SYMBOL_NO_BRANCH_CHECK ? SIGNATURE_NO_BRANCH_CHECK : 0);
  if (use->at_call) {
    if (more->flags & SYMBOL_RETURNS_TWICE) {
      attributes->flags |= SYMBOL_CALLS_RETURNS_TWICE;
      if (use->call) reader->calls.items[use->call - 1].flags |= SIGNATURE_RETURNS_TWICE;
    }
    attributes->flags |= more->flags & SYMBOL_NO_BUILTIN;
    return;
  }
  attributes->flags |= more->flags;
  attributes->hints |= more->hints;
  attributes->probes_stack |= more->probes_stack;
  if (more->probe_interval) attributes->probe_interval = more->probe_interval;
  if (more->features) attributes->features = more->features;
  if (more->protection > attributes->protection) attributes->protection = more->protection;
  if (more->buffer_size) attributes->buffer_size = more->buffer_size;
  if (more->cpu) {
    attributes->cpu = more->cpu;
    attributes->cpu_length = more->cpu_length;
  }
}

void read_function_attributes(Reader *reader, GroupUse use) {
  FunctionAttributes attributes = {0};
  do {
    while (peek(reader)->kind == TOKEN_GROUP) {
      use.group = read_group_name(reader);
      LIST_PUSH(reader->arena, reader->group_uses, use);
    }
  } while (read_attribute(reader, &attributes));
  merge(reader, &use, &attributes);
}

void read_attribute_group(Reader *reader) {
  uint32_t group = read_group_name(reader);
  expect(reader, '=', "'='");
  expect(reader, '{', "'{'");
  while (read_attribute(reader, &reader->groups.items[group])) continue;
  if (peek(reader)->kind >= TOKEN_WORD) refuse_attribute(reader, here(reader));
  expect(reader, '}', "an attribute or '}'");
}

static bool has_wide_vector(const Part *parts, uint32_t count) {
  for (uint32_t index = 0; index < count; index++)
    if (type_is_vector(parts[index].type) && type_total_bits(parts[index].type) > 128) return true;
  return false;
}

static void check_features(Reader *reader, const Symbol *symbol, const SymbolNotes *notes) {
  const TargetTables *tables = reader->module->target->tables;
  const char *features = notes->attributes.features;
  const char *found = symbol->body ? target_find_feature(tables->refused_features, features) : NULL;
  if (found)
    READER_FAIL(reader, notes->mention, "the target feature %s is not supported on %s", found,
                tables->name);

  /* Other code would look for such a vector in a register that the target lacks. */
  const Signature *signature = signature_at(reader->module, symbol->signature);
  if (symbol->linkage == LINKAGE_INTERNAL || symbol->linkage == LINKAGE_PRIVATE) return;
  if (!has_wide_vector(signature->arguments, signature->argument_count) &&
      !has_wide_vector(signature->results, signature->result_count))
    return;
  found = target_find_feature(tables->wide_vector_features, features);
  if (found)
    READER_FAIL(reader, notes->mention,
                "passing vectors of more than 128 bits is not supported with the target feature %s",
                found);
}

void reader_apply_attributes(Reader *reader) {
  Module *module = reader->module;
  for (uint32_t index = 0; index < reader->group_uses.count; index++) {
    const GroupUse *use = &reader->group_uses.items[index];
    merge(reader, use, &reader->groups.items[use->group]);
  }
  for (SymbolId id = 1; id < reader->notes.count; id++) {
    const SymbolNotes *notes = &reader->notes.items[id];
    const FunctionAttributes *attributes = &notes->attributes;
    Symbol *symbol = symbol_at(module, id);
    symbol->flags |= attributes->flags;
    symbol->hints = attributes->hints;
    symbol->protection = (uint8_t)attributes->protection;
    symbol->buffer_size = attributes->buffer_size ? attributes->buffer_size : USUAL_BUFFER_SIZE;
    if (attributes->probes_stack)
      symbol->probe_interval =
          attributes->probe_interval ? attributes->probe_interval : USUAL_PROBE_INTERVAL;
    if (attributes->features && module->target) check_features(reader, symbol, notes);
    if (attributes->cpu && module->target)
      symbol->cpu_level =
          (uint8_t)target_cpu_level(module->target, attributes->cpu, attributes->cpu_length);
  }
}
