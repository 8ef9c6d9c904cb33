/* Attributes and calling conventions. Groups come after the bodies that use them, so each use is
   noted, and all are applied at the end of the file. requests.c says what each attribute does. */
#include "core/llvm/reader.h"
#include "core/target/encoder.h"
#include <elf.h>
#include <stdlib.h>

void reader_refuse_request(Reader *reader, const Request *request, const char *position) {
  static const char *const kinds[REQUEST_KIND_COUNT] = {"attribute", "attribute", "metadata",
                                                        "metadata", "module flag"};
  if (!request)
    READER_FAIL(reader, position, "the attribute %s is not supported", spelling(reader, position));
  READER_FAIL(reader, position, "the %s %s is not supported: it asks for %s", kinds[request->kind],
              spelling(reader, position), request->note);
}

const Request *reader_find_request(Reader *reader, RequestKind kind, const Token *name) {
  const Request *request = request_find(&reader->requests, kind, name->text, name->length);
  if (request || (kind != REQUEST_STRING && kind != REQUEST_MODULE_FLAG)) return request;
  NameEntry *entry = name_table_insert(reader->arena, &reader->unknown, name->text, name->length);
  if (!entry->value++ && reader->unknown.count <= MAX_WARNINGS)
    lexer_warn(&reader->lexer, name->start, "the %s %s is unknown, and has no effect",
               kind == REQUEST_STRING ? "attribute" : "module flag", spelling(reader, name->start));
  return NULL;
}

/* Gives the `HINT_` bits for the accesses that the word rules out. */
static uint32_t read_access_kind(Reader *reader) {
  if (take_word(reader, "none")) return HINT_NO_READ | HINT_NO_WRITE;
  if (take_word(reader, "read")) return HINT_NO_WRITE;
  if (take_word(reader, "write")) return HINT_NO_READ;
  if (!take_word(reader, "readwrite")) reader_expected(reader, "a kind of memory access");
  return 0;
}

/* `(read, argmem: readwrite)`. A place that has no hint of its own counts as the rest. */
static uint32_t read_memory_effects(Reader *reader) {
  uint32_t hints = HINT_NO_READ | HINT_NO_WRITE;
  expect(reader, '(', "'('");
  do {
    Token place = *peek(reader);
    if (!take(reader, TOKEN_LABEL)) {
      hints &= read_access_kind(reader);
      continue;
    }
    uint32_t bits = token_spells(&place, "argmem")            ? HINT_NO_ARGUMENT
                    : token_spells(&place, "inaccessiblemem") ? HINT_NO_INACCESSIBLE
                                                              : HINT_NO_OTHER;
    uint32_t kept = bits == HINT_NO_OTHER ? hints & bits : bits;
    hints = (hints & ~bits) | (read_access_kind(reader) & kept);
  } while (take(reader, ','));
  expect(reader, ')', "',' or ')'");
  return hints;
}

/* Adds the text from `start` up to the current token to that of the attributes being read. */
static void keep_text(Reader *reader, const char *start) {
  const char *end = here(reader);
  while (end[-1] == ' ') end--;
  buffer_append(&reader->attribute_text, start, (size_t)(end - start));
  buffer_byte(&reader->attribute_text, ' ');
}

uint32_t reader_finish_attribute_text(Reader *reader) {
  size_t size = reader->attribute_text.size;
  reader->attribute_text.size = 0;
  return size ? module_attribute_text(reader->module, reader->attribute_text.bytes, size) : 0;
}

static void skip_arguments(Reader *reader) {
  if (peek(reader)->kind == '(') lexer_skip_brackets(&reader->lexer);
}

/* Takes the word, unless it is refused. */
static const Request *read_word(Reader *reader) {
  const Request *request = &requests[peek(reader)->value];
  if (request->fate == FATE_REFUSED) reader_refuse_request(reader, request, here(reader));
  advance(reader);
  return request;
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

static void read_pointee(Reader *reader, Part *part, unsigned flag, const char *position) {
  expect(reader, '(', "'(' and a type");
  const IrType *type = read_sized_type(reader);
  expect(reader, ')', "')'");
  if (flag != PART_BY_VALUE) return;
  if (type->size >> MAX_FRAME_BYTES_LOG2)
    READER_FAIL(reader, position, "this argument is past the limit of 2^%d bytes",
                MAX_FRAME_BYTES_LOG2);
  part->size = (uint32_t)type->size;
  part->alignment_log2 = type->alignment_log2;
}

/* Returns whether its text must be kept, since the printer does not write it from the flags. */
static bool read_part_word(Reader *reader, Part *part) {
  const char *position = here(reader);
  const Request *request = read_word(reader);
  uint32_t value = request->value;
  switch (request->action) {
  case ACTION_PART_FLAG:
    part->flags |= (uint16_t)value;
    if (value & (PART_BY_VALUE | PART_STRUCT_RETURN)) read_pointee(reader, part, value, position);
    return value & (PART_NO_ALIAS | PART_NO_CAPTURE);
  case ACTION_HINT:
    if ((value & HINT_NO_READ) == HINT_NO_READ) part->flags |= PART_NO_READ;
    if ((value & HINT_NO_WRITE) == HINT_NO_WRITE) part->flags |= PART_NO_WRITE;
    return true;
  case ACTION_CAPTURES:
    if (starts_with(here(reader), "(none)")) part->flags |= PART_NO_CAPTURE;
    break;
  case ACTION_ELEMENT_TYPE:
    /* read_assembly.c takes it from there. */
    expect(reader, '(', "'(' and a type");
    part->size = read_type(reader)->leaf;
    expect(reader, ')', "')'");
    return false;
  case ACTION_PART_ALIGNMENT:
    if (starts_with(here(reader), "(8)"))
      part->flags |= PART_ALIGNED_8;
    else if (starts_with(here(reader), "(16)"))
      part->flags |= PART_ALIGNED_16;
    else
      READER_FAIL(reader, position, "an argument's alignstack must be 8 or 16");
    break;
  case ACTION_NONE: break;
  default:
    READER_FAIL(reader, position, "the attribute %s is for functions", spelling(reader, position));
  }
  skip_arguments(reader);
  return true;
}

Part read_part_attributes(Reader *reader) {
  Part part = {0};
  int stated_alignment = -1;
  for (const Token *token = peek(reader);;) {
    const char *position = token->start;
    if (token->kind == WORD_ATTRIBUTE) {
      if (read_part_word(reader, &part)) keep_text(reader, position);
    } else if (take(reader, WORD_ALIGN)) {
      bool is_bracketed = take(reader, '(');
      stated_alignment = (int)read_alignment(reader);
      if (is_bracketed) expect(reader, ')', "')'");
      if (!(part.flags & PART_BY_VALUE)) keep_text(reader, position);
    } else if (token->kind == TOKEN_STRING) {
      read_string_value(reader);
      keep_text(reader, position);
    } else {
      break;
    }
  }
  if (stated_alignment >= 0) part.alignment_log2 = (uint8_t)stated_alignment;
  part.attributes = reader_finish_attribute_text(reader);
  return part;
}

static bool ends_in(const Token *token, const char *end) {
  size_t length = strlen(end);
  return token->length >= length && !memcmp(token->text + token->length - length, end, length);
}

static bool names_convention(const Token *token) {
  return ends_in(token, "cc") || ends_in(token, "_pcs") ||
         (token->length >= 2 && !memcmp(token->text, "cc", 2));
}

bool read_calling_convention(Reader *reader) {
  const Token *token = peek(reader);
  if (token->kind != TOKEN_WORD || take_word(reader, "ccc")) return false;
  if (take_word(reader, "fastcc") || take_word(reader, "coldcc")) return true;
  if (names_convention(token))
    READER_FAIL(reader, token->start, "the calling convention %s is not supported",
                spelling(reader, token->start));
  return false;
}

static bool is_switched_off(const Token *value) {
  static const char *const words[] = {"false", "none", "0", "skip", "xray-never"};
  for (size_t index = 0; index < COUNT_OF(words); index++)
    if (token_spells(value, words[index])) return true;
  return false;
}

/* From 1 up, so that 0 can stand for none. */
static uint32_t number_in(Reader *reader, const Token *string) {
  uint64_t number = strtoull(arena_string(reader->arena, string->text, string->length), NULL, 0);
  return number > INT32_MAX ? INT32_MAX : number ? (uint32_t)number : 1;
}

void reader_protect(Reader *reader, ArmProtection protection, const char *position) {
  ModuleFlags *flags = &reader->module->flags;
  const Target *target = reader->module->target;
  if (target && target->encoder->protection_property != GNU_PROPERTY_AARCH64_FEATURE_1_AND)
    READER_FAIL(reader, position, "%s is not supported on %s", spelling(reader, position),
                target->tables->name);
  flags->protects_branches |= protection == ARM_BRANCH_TARGETS;
  flags->protects_returns |= protection == ARM_SIGNED_RETURNS || protection == ARM_SIGNED_LEAVES;
  flags->protects_leaves |= protection == ARM_SIGNED_LEAVES;
  flags->suits_guarded_stack |= protection == ARM_GUARDED_STACK;
}

static void read_protection(Reader *reader, ArmProtection protection, const Token *key,
                            const Token *value) {
  if (protection != ARM_SIGNING_KEY)
    reader_protect(reader, token_spells(value, "all") ? ARM_SIGNED_LEAVES : protection, key->start);
  else if (!token_spells(value, "a_key"))
    READER_FAIL(reader, key->start, "signing with the key %s is not supported",
                spelling(reader, value->start));
}

static uint32_t frame_pointer_flag(const Token *value) {
  bool spares_leaves =
      token_spells(value, "non-leaf") || token_spells(value, "non-leaf-no-reserve");
  return spares_leaves ? SYMBOL_FRAME_POINTER_IF_CALLS : SYMBOL_FRAME_POINTER;
}

static void read_string_attribute(Reader *reader, FunctionAttributes *attributes) {
  Token key = *peek(reader), value = read_string_value(reader);
  const Request *request = reader_find_request(reader, REQUEST_STRING, &key);
  if (!request) return;
  if (request->action == ACTION_NUMBER) {
    attributes->numbers[request->value] = number_in(reader, &value);
  } else if (request->action == ACTION_TEXT) {
    if (request->value == TEXT_PROBE && !token_spells(&value, "inline-asm"))
      READER_FAIL(reader, key.start, "stack probes through a function are not supported");
    attributes->texts[request->value] =
        arena_string(&reader->module->arena, value.text, value.length);
  } else if (request->fate != FATE_HARMLESS && !is_switched_off(&value)) {
    if (request->fate == FATE_REFUSED) reader_refuse_request(reader, request, key.start);
    if (request->action == ACTION_ARM_PROTECTION)
      read_protection(reader, (ArmProtection)request->value, &key, &value);
    else
      attributes->flags |=
          request->action == ACTION_FRAME_POINTER ? frame_pointer_flag(&value) : request->value;
  }
}

static void read_function_word(Reader *reader, FunctionAttributes *attributes) {
  const char *position = here(reader);
  const Request *request = read_word(reader);
  switch (request->action) {
  case ACTION_SYMBOL_FLAG: attributes->flags |= request->value; break;
  case ACTION_HINT: attributes->hints |= request->value; break;
  case ACTION_PROTECTION: attributes->protection = (Protection)request->value; break;
  case ACTION_MEMORY: attributes->hints |= read_memory_effects(reader); break;
  case ACTION_NONE: skip_arguments(reader); break;
  case ACTION_PART_ALIGNMENT:
    READER_FAIL(
        reader, position,
        "the attribute alignstack is not supported: it asks for realigning the stack on entry");
  default:
    READER_FAIL(reader, position, "the attribute %s is for parameters", spelling(reader, position));
  }
}

/* Reads all that are next into a group. */
static void read_attributes(Reader *reader, uint32_t group) {
  FunctionAttributes *attributes = &reader->groups.items[group];
  for (const Token *token = peek(reader);;) {
    const char *position = token->start;
    if (token->kind == WORD_ATTRIBUTE)
      read_function_word(reader, attributes);
    else if (token->kind == TOKEN_STRING)
      read_string_attribute(reader, attributes);
    else
      break;
    keep_text(reader, position);
  }
  attributes->text = reader_finish_attribute_text(reader);
}

static uint32_t add_group(Reader *reader) {
  LIST_PUSH(reader->arena, reader->groups, (FunctionAttributes){0});
  return reader->groups.count - 1;
}

/* As in LLVM, a group that is never defined is an empty one. */
static uint32_t read_group_name(Reader *reader) {
  const Token *token = peek(reader);
  if (token->kind != TOKEN_GROUP) reader_expected(reader, "the number of an attribute group");
  NameEntry *entry =
      name_table_insert(reader->arena, &reader->group_names, token->text, token->length);
  if (!entry->value) entry->value = add_group(reader) + 1;
  advance(reader);
  return entry->value - 1;
}

void read_function_attributes(Reader *reader, GroupUse use) {
  for (;;) {
    unsigned kind = peek(reader)->kind;
    if (kind != TOKEN_GROUP && kind != WORD_ATTRIBUTE && kind != TOKEN_STRING) return;
    use.group = kind == TOKEN_GROUP ? read_group_name(reader) : add_group(reader);
    if (kind != TOKEN_GROUP) read_attributes(reader, use.group);
    if (use.function) LIST_PUSH(reader->arena, reader->group_uses, use);
  }
}

void read_attribute_group(Reader *reader) {
  uint32_t group = read_group_name(reader);
  expect(reader, '=', "'='");
  expect(reader, '{', "'{'");
  read_attributes(reader, group);
  if (peek(reader)->kind >= TOKEN_WORD) reader_refuse_request(reader, NULL, here(reader));
  expect(reader, '}', "an attribute or '}'");
}
