/* The syntax of types. Each is kept once, under a key made of its members' addresses. A typed
   pointer, as clang 14 writes it, is just `ptr`: its pointee needs no definition and may be
   anything. */
#include "core/llvm/reader.h"

typedef struct ForeignType {
  const char *name, *description;
  unsigned bytes;
} ForeignType;

static const ForeignType foreign_types[] = {{"x86_mmx", "the type x86_mmx", 8},
                                            {"x86_amx", "the type x86_amx", 0},
                                            {"token", "the type token", 0},
                                            {"metadata", "metadata as a value", 0},
                                            {"label", "a label as a value", 0}};

static IrType *add_type(Reader *reader, IrType model) {
  IrType *type = arena_copy(reader->arena, &model, sizeof model);
  LIST_PUSH(reader->arena, reader->types, type);
  return type;
}

static uint32_t member_count(const IrType *type) {
  return type->kind == IR_ARRAY ? 1 : type->members ? (uint32_t)type->count : 0;
}

/* The model's members are the types on the stack from `base` up, which it pops. */
static IrType *intern(Reader *reader, IrType model, uint32_t base) {
  uint32_t count = reader->type_stack.count - base;
  uint64_t header[2] = {model.count, (uint64_t)model.leaf << 32 | (uint64_t)model.kind << 2 |
                                         (uint64_t)model.packed << 1 | model.variadic};
  size_t members_size = count * sizeof(IrType *), size = members_size + sizeof header;
  LIST_RESERVE(reader->arena, reader->type_stack, base + size / sizeof(IrType *));
  char *key = (char *)(reader->type_stack.items + base);
  memcpy(key + members_size, header, sizeof header);
  reader->type_stack.count = base;

  NameEntry *entry = name_table_insert(reader->arena, &reader->type_keys, key, size);
  if (entry->value) return reader->types.items[entry->value - 1];
  void *kept = arena_copy(reader->arena, key, size);
  entry->name = kept;
  entry->value = reader->types.count + 1;
  model.members = count ? (IrType **)kept : NULL;
  model.layout = LAYOUT_DUE;
  if (model.leaf) reader_lay_out_leaf(reader, &model);
  return add_type(reader, model);
}

static void push_type(Reader *reader, IrType *type) {
  LIST_PUSH(reader->arena, reader->type_stack, type);
}

IrType *reader_leaf_type(Reader *reader, Type leaf) {
  bool is_small = type_is_integer(leaf) && leaf - type_integer(0) < COUNT_OF(reader->integers);
  if (is_small && reader->integers[type_bits(leaf)]) return reader->integers[type_bits(leaf)];
  IrType *type = intern(reader, (IrType){.leaf = leaf}, reader->type_stack.count);
  if (is_small) reader->integers[type_bits(leaf)] = type;
  if (type_bits(leaf) > 128 || type_lanes(leaf) > 16) reader->has_wide_types = true;
  return type;
}

IrType *reader_pair_type(Reader *reader, Type first, Type second) {
  uint32_t base = reader->type_stack.count;
  push_type(reader, reader_leaf_type(reader, first));
  push_type(reader, reader_leaf_type(reader, second));
  return intern(reader, (IrType){.kind = IR_STRUCT, .count = 2}, base);
}

/* One without a size takes no room in memory either. */
static IrType *unsupported_type(Reader *reader, uint32_t key, const char *name, unsigned bytes) {
  IrType *type =
      intern(reader, (IrType){.kind = IR_UNSUPPORTED, .count = key}, reader->type_stack.count);
  type->name = name;
  type->alignment_log2 = (uint8_t)(bytes ? bit_length(bytes - 1) : 0);
  type->size = align_up(bytes, (uint64_t)1 << type->alignment_log2);
  type->weight = type->leaf_count = 1;
  type->layout = bytes ? LAYOUT_DONE : LAYOUT_OPAQUE;
  return type;
}

static IrType *float_type(Reader *reader, const FloatFormat *format) {
  if (!format->unsupported) return reader_leaf_type(reader, format->type);
  return unsupported_type(reader, format->type, format->unsupported, type_bytes(format->type));
}

void reader_init_types(Reader *reader) {
  reader->i64_alignment_log2 = 3;
  reader->i128_alignment_log2 = 4;
  reader->void_type = add_type(reader, (IrType){.kind = IR_VOID, .layout = LAYOUT_OPAQUE});
  reader->pointer = reader_leaf_type(reader, TYPE_POINTER);
  for (unsigned index = 0; index < COUNT_OF(reader->floats); index++)
    reader->floats[index] = float_type(reader, &float_formats[index]);
}

static void append_type(Buffer *text, const IrType *type) {
  enum { LONGEST = 120 };
  if (text->size > LONGEST) {
    buffer_text(text, "...");
  } else if (type->name) {
    buffer_text(text, type->name);
  } else if (type->kind == IR_ARRAY) {
    buffer_format(text, "[%llu x ", (unsigned long long)type->count);
    append_type(text, type->members[0]);
    buffer_byte(text, ']');
  } else if (type->kind == IR_STRUCT) {
    buffer_text(text, type->packed ? "<{ " : "{ ");
    for (uint32_t index = 0; index < member_count(type) && text->size <= LONGEST; index++) {
      if (index) buffer_text(text, ", ");
      append_type(text, type->members[index]);
    }
    buffer_text(text, type->packed ? " }>" : " }");
  } else {
    buffer_text(text, type->kind == IR_FUNCTION ? "a function type" : type_name(type->leaf).text);
  }
}

const char *reader_type_name(Reader *reader, const IrType *type) {
  Buffer text = {.arena = reader->arena};
  append_type(&text, type);
  return buffer_string(&text);
}

void reader_refuse_type(Reader *reader, const IrType *type, const char *position) {
  if (type->kind == IR_UNSUPPORTED)
    READER_FAIL(reader, position, "%s is not supported", type->name);
  READER_FAIL(reader, position, "%s cannot be used here, since it has no size",
              reader_type_name(reader, type));
}

void read_address_space(Reader *reader) {
  const char *position = here(reader);
  if (!take(reader, WORD_ADDRESS_SPACE)) return;
  expect(reader, '(', "'('");
  if (read_count(reader))
    READER_FAIL(reader, position, "address spaces (addrspace) other than 0 are not supported");
  expect(reader, ')', "')'");
}

static IrType *read_type_name(Reader *reader) {
  const Token *token = peek(reader);
  NameEntry *entry =
      name_table_insert(reader->arena, &reader->type_names, token->text, token->length);
  if (!entry->value) {
    add_type(reader, (IrType){.kind = IR_STRUCT, .name = spelling(reader, token->start)});
    entry->value = reader->types.count;
  }
  IrType *type = reader->types.items[entry->value - 1];
  advance(reader);
  return type;
}

static IrType *read_foreign_type(Reader *reader) {
  for (uint32_t index = 0; index < COUNT_OF(foreign_types); index++) {
    const ForeignType *foreign = &foreign_types[index];
    if (take_word(reader, foreign->name))
      return unsupported_type(reader, index, foreign->description, foreign->bytes);
  }
  reader_expected(reader, "a type");
}

static IrType *read_element_type(Reader *reader) {
  if (!take_word(reader, "x")) reader_expected(reader, "'x'");
  return read_type(reader);
}

static IrType *read_vector_type(Reader *reader, const char *position) {
  if (lexer_is(&reader->lexer, "vscale"))
    READER_FAIL(reader, position, "scalable vectors (vscale) are not supported");
  uint64_t lanes = read_count(reader);
  const IrType *lane = read_element_type(reader);
  if (lane->kind == IR_UNSUPPORTED) reader_refuse_type(reader, lane, position);
  if (!lane->leaf || type_is_vector(lane->leaf) || !lanes)
    READER_FAIL(reader, position, "a vector holds one or more integers, floats or pointers");
  if (lanes > MAX_LANES)
    READER_FAIL(reader, position, "this vector is past the limit of %d lanes", MAX_LANES);
  expect(reader, '>', "'>'");
  return reader_leaf_type(reader, type_vector(lane->leaf, (unsigned)lanes));
}

static IrType *read_array_type(Reader *reader) {
  uint64_t count = read_count(reader);
  IrType *element = read_element_type(reader);
  expect(reader, ']', "']'");
  push_type(reader, element);
  return intern(reader, (IrType){.kind = IR_ARRAY, .count = count}, reader->type_stack.count - 1);
}

static IrType *read_struct_type(Reader *reader, bool packed) {
  uint32_t base = reader->type_stack.count;
  if (peek(reader)->kind != '}') {
    do push_type(reader, read_type(reader));
    while (take(reader, ','));
  }
  expect(reader, '}', "',' or '}'");
  if (packed) expect(reader, '>', "'>'");
  IrType model = {.kind = IR_STRUCT, .count = reader->type_stack.count - base, .packed = packed};
  return intern(reader, model, base);
}

static IrType *read_function_type(Reader *reader, IrType *result) {
  uint32_t base = reader->type_stack.count;
  IrType model = {.kind = IR_FUNCTION};
  reader_enter(reader);
  push_type(reader, result);
  if (peek(reader)->kind != ')') {
    do {
      model.variadic = take(reader, TOKEN_ELLIPSIS);
      if (!model.variadic) push_type(reader, read_type(reader));
    } while (!model.variadic && take(reader, ','));
  }
  expect(reader, ')', "',' or ')'");
  reader_leave(reader);
  model.count = reader->type_stack.count - base;
  return intern(reader, model, base);
}

static IrType *read_bracketed_type(Reader *reader) {
  const char *position = here(reader);
  IrType *type;
  reader_enter(reader);
  if (take(reader, '[')) {
    type = read_array_type(reader);
  } else if (take(reader, '{')) {
    type = read_struct_type(reader, false);
  } else if (take(reader, '<')) {
    type = take(reader, '{') ? read_struct_type(reader, true) : read_vector_type(reader, position);
  } else {
    type = read_foreign_type(reader);
  }
  reader_leave(reader);
  return type;
}

static IrType *new_integer_type(Reader *reader, uint64_t bits) {
  if (!bits) READER_FAIL(reader, here(reader), "an integer type needs at least one bit");
  if (bits > MAX_INTEGER_BITS)
    READER_FAIL(reader, here(reader), "%s is past the limit of %d bits",
                spelling(reader, here(reader)), MAX_INTEGER_BITS);
  return reader_leaf_type(reader, type_integer((unsigned)bits));
}

static IrType *read_type_suffixes(Reader *reader, IrType *type) {
  for (;;) {
    read_address_space(reader);
    if (take(reader, '*')) {
      type = reader->pointer;
    } else if (take(reader, '(')) {
      type = read_function_type(reader, type);
    } else {
      return type;
    }
  }
}

IrType *read_type(Reader *reader) {
  const Token *token = peek(reader);
  IrType *type = NULL;
  if (token->kind == WORD_POINTER) {
    type = reader->pointer;
  } else if (token->kind == TOKEN_INTEGER_TYPE) {
    if (token->value < COUNT_OF(reader->integers)) type = reader->integers[token->value];
    if (!type) type = new_integer_type(reader, token->value);
  } else if (token->kind == WORD_FLOAT_TYPE) {
    type = token->value < COUNT_OF(reader->floats)
               ? reader->floats[token->value]
               : float_type(reader, &float_formats[token->value]);
  } else if (token->kind == WORD_VOID) {
    type = reader->void_type;
  }
  if (type) {
    advance(reader);
  } else {
    type = token->kind == TOKEN_LOCAL ? read_type_name(reader) : read_bracketed_type(reader);
  }
  bool has_suffix = token->kind == '*' || token->kind == '(' || token->kind == WORD_ADDRESS_SPACE;
  return has_suffix ? read_type_suffixes(reader, type) : type;
}

void read_type_definition(Reader *reader) {
  const char *position = here(reader);
  IrType *type = read_type_name(reader);
  expect(reader, '=', "'='");
  if (!take_word(reader, "type")) reader_expected(reader, "'type'");
  if (type->definition && type->definition != position)
    READER_FAIL(reader, position, "the type %s is defined twice", type->name);
  bool is_new = !type->definition;
  type->definition = position;
  if (take_word(reader, "opaque")) {
    type->layout = LAYOUT_OPAQUE;
    return;
  }
  const char *body_position = here(reader);
  const IrType *body = read_type(reader);
  if (body->kind != IR_STRUCT || body->name)
    READER_FAIL(reader, body_position, "a named type must be a struct");
  if (!is_new) return;
  type->count = body->count;
  type->members = body->members;
  type->packed = body->packed;
  type->layout = LAYOUT_DUE;
}

void reader_search_types(Reader *reader) {
  if (reader->has_searched_types) return;
  reader->has_searched_types = true;
  Lexer *lexer = &reader->lexer;
  LexerState saved = lexer->at;
  while (peek(reader)->kind != TOKEN_END) {
    const char *position = here(reader);
    if (!take(reader, TOKEN_LOCAL)) {
      advance(reader);
    } else if (take(reader, '=') && lexer_is(lexer, "type")) {
      lexer_jump(lexer, position);
      read_type_definition(reader);
    }
  }
  lexer->at = saved;
}
