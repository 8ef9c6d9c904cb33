/* Operands inside a function: locals, constants and constant expressions.

   A value that is used before its definition is a placeholder, whose attribute is set to the real
   node later. Placeholders are replaced only at the end of the function, because an instruction
   that makes no node (a cast between pointers, say) may have handed one on to another name. */
#include "core/graph/evaluate.h"
#include "core/llvm/reader.h"

enum { NO_NUMBER = UINT32_MAX, SPARE_NUMBERS = 1 << 20 };

uint32_t reader_hidden_local(Reader *reader) {
  Body *body = &reader->body;
  LIST_PUSH(reader->arena, body->locals, (Local){.number = NO_NUMBER, .mention = here(reader)});
  return body->locals.count - 1;
}

static NEVER_INLINE void make_room_for_number(Reader *reader, uint64_t number,
                                              const char *position) {
  Body *body = &reader->body;
  if (number > SPARE_NUMBERS + (uint64_t)(reader->lexer.end - reader->lexer.text) / 8)
    READER_FAIL(reader, position, "this number is too far beyond the values before it");
  uint32_t old = body->numbers.count;
  LIST_RESERVE(reader->arena, body->numbers, number + 1);
  body->numbers.count = body->numbers.capacity;
  memset(body->numbers.items + old, 0, (body->numbers.count - old) * sizeof(uint32_t));
}

static ALWAYS_INLINE uint32_t add_numbered_local(Reader *reader, uint64_t number,
                                                 const char *position) {
  Body *body = &reader->body;
  if (UNLIKELY(number >= body->numbers.count)) make_room_for_number(reader, number, position);
  LIST_PUSH(reader->arena, body->locals, (Local){.number = (uint32_t)number, .mention = position});
  return body->numbers.items[number] = body->locals.count - 1;
}

static ALWAYS_INLINE uint32_t numbered_local(Reader *reader, uint64_t number,
                                             const char *position) {
  uint32_t local = reader_find_number(&reader->body, number);
  return local ? local : add_numbered_local(reader, number, position);
}

uint32_t reader_local(Reader *reader, const Token *name) {
  if (LIKELY(name->numbered)) return numbered_local(reader, name->value, name->start);
  Body *body = &reader->body;
  NameEntry *entry =
      name_table_insert(reader->function->scratch, &body->names, name->text, name->length);
  if (!entry->value) {
    entry->value = reader_hidden_local(reader);
    body->locals.items[entry->value].mention = name->start;
  }
  return entry->value;
}

static ALWAYS_INLINE uint32_t new_local(Reader *reader, const Token *name) {
  Body *body = &reader->body;
  if (!name) return numbered_local(reader, body->next_number++, body->instruction);
  uint32_t local = LIKELY(name->numbered) ? numbered_local(reader, name->value, name->start)
                                          : reader_local(reader, name);
  if (UNLIKELY(body->locals.items[local].block))
    READER_FAIL(reader, name->start, "'%s' is defined twice", spelling(reader, name->start));
  if (name->numbered) {
    if (UNLIKELY(name->value < body->next_number))
      READER_FAIL(reader, name->start, "numbers must rise: expected %%%llu or more",
                  (unsigned long long)body->next_number);
    body->next_number = name->value + 1;
  }
  return local;
}

uint32_t reader_new_local(Reader *reader, const Token *name) { return new_local(reader, name); }

void reader_wrong_type(Reader *reader, const char *position, const IrType *found,
                       const IrType *wanted) {
  READER_FAIL(reader, position, "'%s' has the type %s, but %s is expected",
              spelling(reader, position), found ? reader_type_name(reader, found) : "label",
              wanted ? reader_type_name(reader, wanted) : "a label");
}

void reader_define(Reader *reader, const Token *name, Value value) {
  uint32_t index = new_local(reader, name);
  Local *local = &reader->body.locals.items[index];
  if (UNLIKELY(local->value.type != NULL)) {
    if (local->value.type != value.type)
      reader_wrong_type(reader, local->mention, value.type, local->value.type);
    for (uint32_t part = 0; part < value.type->leaf_count; part++)
      node_at(reader->function, value_part(reader, local->value, part))->attribute =
          value_part(reader, value, part);
  }
  local->value = value;
  local->block = reader->function->cursor_block;
}

static NodeId new_placeholder(Reader *reader, Type type) {
  NodeId placeholder = graph_placeholder(reader->function, type);
  LIST_PUSH(reader->arena, reader->body.placeholders, placeholder);
  return placeholder;
}

static bool is_placeholder(const Function *function, NodeId node) {
  return node_op(function, node) == OP_PARAMETER && !node_at(function, node)->block;
}

/* Follows a chain of placeholders, and shortens it. Only dead code can hold a ring of them. */
static NodeId real_value(Reader *reader, NodeId placeholder) {
  Function *function = reader->function;
  NodeId value = placeholder;
  for (uint32_t left = reader->body.placeholders.count; left && is_placeholder(function, value);
       left--)
    value = node_at(function, value)->attribute;
  if (is_placeholder(function, value))
    value = graph_poison(function, node_type(function, placeholder));
  while (is_placeholder(function, placeholder)) {
    NodeId next = node_at(function, placeholder)->attribute;
    node_at(function, placeholder)->attribute = value;
    placeholder = next;
  }
  return value;
}

void reader_settle_placeholders(Reader *reader) {
  const IndexList *placeholders = &reader->body.placeholders;
  for (uint32_t index = 0; index < placeholders->count; index++) {
    NodeId placeholder = placeholders->items[index];
    graph_replace(reader->function, placeholder, real_value(reader, placeholder));
  }
}

Value reader_new_value(Reader *reader, IrType *type) {
  if (type->leaf) return (Value){type, 0};
  IndexList *parts = &reader->body.parts;
  if (parts->count >> (MAX_NODES_LOG2 + 4))
    READER_FAIL(reader, reader->body.instruction, "this function has too many aggregate values");
  Value value = {type, parts->count};
  LIST_RESERVE(reader->arena, *parts, (size_t)parts->count + type->leaf_count + 1);
  parts->count += type->leaf_count;
  return value;
}

uint32_t read_label_name(Reader *reader) {
  if (peek(reader)->kind != TOKEN_LOCAL) reader_expected(reader, "the name of a block");
  uint32_t label = reader_local(reader, peek(reader));
  advance(reader);
  return label;
}

static inline Value read_local(Reader *reader, IrType *type) {
  Body *body = &reader->body;
  const char *position = here(reader);
  uint32_t index = reader_local(reader, peek(reader));
  Local *local = &body->locals.items[index];
  if (UNLIKELY(local->value.type != type)) {
    if (local->value.type || local->block)
      reader_wrong_type(reader, position, local->value.type, type);
    local->value = reader_new_value(reader, type);
    local->mention = position;
    for (uint32_t part = 0; part < type->leaf_count; part++)
      value_set_part(reader, &local->value, part,
                     new_placeholder(reader, ir_leaf(type, part).type));
  }
  reader_note_use(reader, index, position);
  advance(reader);
  return local->value;
}

/* `zeroinitializer`, `undef` or `poison`. */
static Value read_uniform(Reader *reader, IrType *type) {
  Function *function = reader->function;
  uint64_t op = peek(reader)->value;
  Value value = reader_new_value(reader, type);
  for (uint32_t part = 0; part < type->leaf_count; part++) {
    Type leaf = ir_leaf(type, part).type;
    NodeId node = op == OP_UNDEF    ? graph_undef(function, leaf)
                  : op == OP_POISON ? graph_poison(function, leaf)
                                    : graph_constant(function, leaf, 0);
    value_set_part(reader, &value, part, node);
  }
  advance(reader);
  return value;
}

static Value read_constant(Reader *reader, IrType *type) {
  if (peek(reader)->kind == TOKEN_LOCAL) reader_expected(reader, "a constant");
  return read_value(reader, type);
}

static Value read_members(Reader *reader, IrType *type) {
  const char *position = here(reader);
  uint32_t base = reader->stack.count;
  if (peek(reader)->kind == TOKEN_BYTES) {
    Token bytes = read_bytes(reader, type);
    for (size_t index = 0; index < bytes.length; index++)
      reader_push(reader, graph_constant(reader->function, TYPE_I8, bytes.text[index]));
  } else {
    uint64_t count = read_opening(reader, type);
    for (uint64_t index = 0; index < count; index++) {
      IrType *member = read_member_type(reader, type, index);
      reader_require_value_type(reader, member, position);
      Value value = read_constant(reader, member);
      for (uint32_t part = 0; part < member->leaf_count; part++)
        reader_push(reader, value_part(reader, value, part));
    }
    read_closing(reader, type);
  }
  if (type->leaf) return (Value){type, reader_gather_lanes(reader, type->leaf, base)};
  Value value = reader_new_value(reader, type);
  for (uint32_t part = 0; part < type->leaf_count; part++)
    value_set_part(reader, &value, part, reader->stack.items[base + part]);
  reader->stack.count = base;
  return value;
}

static Value read_splat(Reader *reader, IrType *type) {
  expect(reader, '(', "'('");
  NodeId lane = read_constant(reader, read_member_type(reader, type, 0)).node;
  expect(reader, ')', "')'");
  uint32_t base = reader->stack.count;
  for (uint32_t index = 0; index < type_lanes(type->leaf); index++) reader_push(reader, lane);
  return (Value){type, reader_gather_lanes(reader, type->leaf, base)};
}

static Value read_block_address(Reader *reader) {
  expect(reader, '(', "'('");
  const char *position = here(reader);
  if (read_symbol(reader) != reader->body.symbol)
    READER_FAIL(reader, position, "a blockaddress of another function is not supported in code");
  expect_comma(reader);
  PendingAddress address = {new_placeholder(reader, TYPE_POINTER), read_label_name(reader)};
  LIST_PUSH(reader->arena, reader->body.addresses, address);
  expect(reader, ')', "')'");
  return (Value){reader->pointer, address.placeholder};
}

/* A constant that states its own type. An expression becomes instructions at the cursor. */
static Value read_expression(Reader *reader) {
  unsigned kind = peek(reader)->kind;
  if (kind >= WORD_BINARY && kind <= WORD_VECTOR_OPERATION) {
    reader_enter(reader);
    Value value = read_operation(reader, true);
    reader_leave(reader);
    return value;
  }
  if (kind != TOKEN_GLOBAL) {
    if (take_word(reader, "blockaddress")) return read_block_address(reader);
    if (!take_word(reader, "dso_local_equivalent") && !take_word(reader, "no_cfi"))
      reader_expected(reader, "a value");
  }
  return (Value){reader->pointer, graph_global_address(reader->function, read_symbol(reader))};
}

static Value read_other_value(Reader *reader, IrType *type) {
  const char *position = here(reader);
  unsigned kind = peek(reader)->kind;
  uint64_t words[MAX_WORDS];
  if (read_literal(reader, type, words))
    return (Value){type, graph_wide_constant(reader->function, type->leaf, words)};
  if (kind == WORD_ZERO || kind == WORD_UNDEFINED) return read_uniform(reader, type);
  if (kind == '<' || kind == '[' || kind == '{' || kind == TOKEN_BYTES)
    return read_members(reader, type);
  if (type_is_vector(type->leaf) && take_word(reader, "splat")) return read_splat(reader, type);
  Value value = read_expression(reader);
  if (value.type != type) reader_wrong_type(reader, position, value.type, type);
  return value;
}

Value read_value(Reader *reader, IrType *type) {
  return peek(reader)->kind == TOKEN_LOCAL ? read_local(reader, type)
                                           : read_other_value(reader, type);
}

Value read_typed_value(Reader *reader) { return read_value(reader, read_value_type(reader)); }

Value read_operand(Reader *reader) {
  const char *position = here(reader);
  IrType *type = read_value_type(reader);
  if (UNLIKELY(!type->leaf))
    READER_FAIL(reader, position, "expected a scalar or a vector, found the type %s",
                reader_type_name(reader, type));
  return read_value(reader, type);
}

NodeId read_pointer(Reader *reader) {
  read_this_type(reader, reader->pointer);
  return read_value(reader, reader->pointer).node;
}
