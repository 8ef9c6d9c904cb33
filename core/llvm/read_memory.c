/* Addresses, the stack, loads and stores, and atomic operations. The graph's atomic operations are
   on integers and pointers, so a float goes through its bits. */
#include "core/llvm/reader.h"

void read_element_flags(Reader *reader) {
  if (peek(reader)->kind != TOKEN_WORD || !take_word(reader, "inrange")) return;
  if (peek(reader)->kind == '(') lexer_skip_brackets(&reader->lexer);
}

uint64_t reader_step_into(Reader *reader, IrType **type, int64_t index, const char *position) {
  IrType *outer = *type;
  if (type_is_vector(outer->leaf)) {
    *type = reader_leaf_type(reader, type_lane(outer->leaf));
    if (type_bits(outer->leaf) % 8 == 0) return (uint64_t)index * (type_bits(outer->leaf) / 8);
  } else if (outer->kind == IR_ARRAY ||
             (outer->kind == IR_STRUCT && (uint64_t)index < outer->count)) {
    *type = ir_member(outer, (uint64_t)index);
    return ir_member_offset(outer, (uint64_t)index);
  }
  READER_FAIL(reader, position, "this index names no member of the type %s",
              reader_type_name(reader, outer));
}

static NodeId spread(Reader *reader, NodeId value, Type shape) {
  Type type = node_type(reader->function, value);
  if (type_is_vector(type) || !type_is_vector(shape)) return value;
  return reader_unary(reader, OP_SPLAT, type_with_lane(shape, type), value);
}

static NodeId add_scaled(Reader *reader, NodeId address, NodeId index, uint64_t stride) {
  if (!stride) return address;
  index = reader_resize(reader, OP_SEXT, index, 64);
  /* Not a shift, which early combines would merge with others, out of the addressing mode's reach.
   */
  if (stride > 1) index = reader_binary_constant(reader, OP_MUL, index, (int64_t)stride);
  index = spread(reader, index, node_type(reader->function, address));
  return reader_binary(reader, OP_PTRADD, address, index);
}

/* Variable indexes are added in order, and all constant ones at once, last. */
Value read_element_pointer(Reader *reader) {
  Function *function = reader->function;
  IrType *type = read_sized_type(reader);
  expect_comma(reader);
  const char *position = here(reader);
  NodeId address = read_operand(reader).node;
  if (!type_is_pointer(node_type(function, address)))
    READER_FAIL(reader, position, "getelementptr needs a pointer");
  uint64_t offset = 0;
  for (bool is_first = true; read_comma(reader); is_first = false) {
    read_element_flags(reader);
    position = here(reader);
    Value index = read_operand(reader);
    Type index_type = index.type->leaf;
    if (!type_is_integer(index_type)) READER_FAIL(reader, position, "an index must be an integer");
    address = spread(reader, address, index_type);
    bool is_constant = node_op(function, index.node) == OP_CONST;
    if (!is_constant && !is_first && type->kind == IR_STRUCT)
      READER_FAIL(reader, position, "an index into a struct must be a constant");
    int64_t steps =
        is_constant ? sign_extend(*constant_words(function, index.node), type_bits(index_type)) : 1;
    uint64_t bytes =
        is_first ? (uint64_t)steps * type->size : reader_step_into(reader, &type, steps, position);
    if (is_constant) {
      offset += bytes;
    } else {
      address = add_scaled(reader, address, index.node, bytes);
    }
  }
  address = reader_offset(reader, address, (int64_t)offset);
  Type result = node_type(function, address);
  return (Value){result == TYPE_POINTER ? reader->pointer : reader_leaf_type(reader, result),
                 address};
}

static uint16_t saturated_length(uint64_t bytes) {
  return bytes < UINT16_MAX ? (uint16_t)bytes : UINT16_MAX;
}

Value read_alloca(Reader *reader) {
  Function *function = reader->function;
  if (peek(reader)->kind == WORD_ATTRIBUTE) read_part_attributes(reader);
  IrType *type = read_sized_type(reader);
  unsigned alignment_log2 = type->alignment_log2;
  NodeId count = 0;
  while (read_comma(reader)) {
    const char *position = here(reader);
    if (take(reader, WORD_ALIGN)) {
      alignment_log2 = read_object_alignment(reader);
    } else if (peek(reader)->kind == WORD_ADDRESS_SPACE) {
      read_address_space(reader);
    } else {
      count = read_operand(reader).node;
      if (!type_is_integer(node_type(function, count)) ||
          type_is_vector(node_type(function, count)))
        READER_FAIL(reader, position, "the count of an alloca must be an integer");
    }
  }
  bool is_static = reader->body.in_entry && (!count || node_op(function, count) == OP_CONST);
  uint64_t size = type->size;
  if (is_static && count && __builtin_mul_overflow(size, *constant_words(function, count), &size))
    size = UINT64_MAX;

  if (is_static) {
    NodeId address = reader_slot(reader, size, alignment_log2);
    Slot *slot = &function->slots.items[node_at(function, address)->attribute];
    /* Several of any type count as a buffer. */
    slot->longest_array = saturated_length(size != type->size ? size : type->longest_array);
    slot->longest_buffer = saturated_length(size != type->size ? size : type->longest_buffer);
    return (Value){reader->pointer, address};
  }

  NodeId bytes = graph_constant(function, TYPE_I64, (int64_t)size);
  if (count)
    bytes = reader_binary(reader, OP_MUL, reader_resize(reader, OP_ZEXT, count, 64), bytes);
  uint32_t access = access_make(8, alignment_log2, ORDERING_NONE);
  Draft draft = {OP_DYNAMIC_ALLOCA, 0, TYPE_POINTER, access, 1, &bytes};
  return (Value){reader->pointer, reader_emit(reader, draft)};
}

/* Every scope is served by the widest. Returns whether it is that of one thread. */
static bool read_scope(Reader *reader) {
  if (!take_word(reader, "syncscope")) return false;
  expect(reader, '(', "'('");
  bool is_single_thread = strcmp(read_string(reader), "singlethread") == 0;
  expect(reader, ')', "')'");
  return is_single_thread;
}

/* `refused` has a bit for each ordering that the instruction cannot have. */
static Ordering read_ordering(Reader *reader, unsigned refused) {
  read_scope(reader);
  for (unsigned ordering = ORDERING_UNORDERED; ordering <= ORDERING_SEQUENTIAL; ordering++)
    if (!(refused >> ordering & 1) && take_word(reader, llvm_ordering_names[ordering]))
      return (Ordering)ordering;
  reader_expected(reader, "an ordering that suits this instruction");
}

typedef struct Access {
  unsigned flags, alignment_log2;
  Ordering ordering;
  uint32_t tag; /* As bits of the attribute. */
} Access;

static void read_access_alignment(Reader *reader, const IrType *type, Access *access) {
  bool is_atomic = access->flags & FLAG_ATOMIC;
  access->alignment_log2 = is_atomic ? trailing_zeros(type->size) : type->alignment_log2;
  if (read_comma(reader)) {
    expect(reader, WORD_ALIGN, "'align'");
    access->alignment_log2 = read_alignment(reader);
    if (reader->keeps_alias_tags && type->leaf) access->tag = read_alias_tag(reader, here(reader));
  }
  if (LIKELY(!is_atomic)) return;
  unsigned bits = type_total_bits(type->leaf);
  if (bits < 8 || bits > 128 || !is_power_of_two(bits) || type_is_vector(type->leaf) ||
      (uint64_t)8 << access->alignment_log2 < bits)
    READER_FAIL(reader, reader->body.instruction,
                "this atomic access to %s is not supported: only scalars of 1, 2, 4, 8 or 16 bytes "
                "at their natural alignment are",
                reader_type_name(reader, type));
}

static NodeId emit_access(Reader *reader, Opcode op, Type type, const Access *access,
                          uint32_t count, const NodeId *operands) {
  uint32_t attribute =
      access_make(type_bits(type), access->alignment_log2, access->ordering) | access->tag;
  Type result = op == OP_STORE ? TYPE_VOID : type;
  return reader_emit(
      reader, (Draft){(uint16_t)op, (uint16_t)access->flags, result, attribute, count, operands});
}

static Access access_to_leaf(Access access, Leaf leaf) {
  if (trailing_zeros(leaf.offset) < access.alignment_log2)
    access.alignment_log2 = trailing_zeros(leaf.offset);
  return access;
}

static Type atomic_type(Type type) {
  return type_is_float(type) ? type_integer(type_bits(type)) : type;
}

static NodeId reinterpret(Reader *reader, NodeId value, Type type) {
  if (node_type(reader->function, value) == type) return value;
  return reader_unary(reader, OP_BITCAST, type, value);
}

Value read_load(Reader *reader) {
  Access access = {.flags = read_flags(reader)};
  IrType *type = read_value_type(reader);
  expect_comma(reader);
  NodeId base = read_pointer(reader);
  if (access.flags & FLAG_ATOMIC)
    access.ordering = read_ordering(reader, 1 << ORDERING_RELEASE | 1 << ORDERING_ACQUIRE_RELEASE);
  read_access_alignment(reader, type, &access);
  if (LIKELY(type->leaf && !access.ordering))
    return (Value){type, emit_access(reader, OP_LOAD, type->leaf, &access, 1, &base)};
  Value value = reader_new_value(reader, type);
  for (uint32_t part = 0; part < type->leaf_count; part++) {
    Leaf leaf = ir_leaf(type, part);
    Access narrowed = access_to_leaf(access, leaf);
    NodeId address = reader_offset(reader, base, (int64_t)leaf.offset);
    Type loaded = access.ordering ? atomic_type(leaf.type) : leaf.type;
    NodeId node = emit_access(reader, OP_LOAD, loaded, &narrowed, 1, &address);
    value_set_part(reader, &value, part, reinterpret(reader, node, leaf.type));
  }
  return value;
}

void read_store(Reader *reader) {
  Access access = {.flags = read_flags(reader)};
  Value value = read_typed_value(reader);
  expect_comma(reader);
  NodeId base = read_pointer(reader);
  if (access.flags & FLAG_ATOMIC)
    access.ordering = read_ordering(reader, 1 << ORDERING_ACQUIRE | 1 << ORDERING_ACQUIRE_RELEASE);
  read_access_alignment(reader, value.type, &access);
  for (uint32_t part = 0; part < value.type->leaf_count; part++) {
    Leaf leaf = ir_leaf(value.type, part);
    Access narrowed = access_to_leaf(access, leaf);
    Type stored = access.ordering ? atomic_type(leaf.type) : leaf.type;
    NodeId operands[2] = {reinterpret(reader, value_part(reader, value, part), stored)};
    operands[1] = reader_offset(reader, base, (int64_t)leaf.offset);
    emit_access(reader, OP_STORE, stored, &narrowed, 2, operands);
  }
}

void read_fence(Reader *reader) {
  bool is_single_thread = read_scope(reader);
  Ordering ordering = read_ordering(reader, 1 << ORDERING_UNORDERED | 1 << ORDERING_MONOTONIC);
  Draft fence = {.op = OP_FENCE, .flags = FLAG_ATOMIC, .attribute = access_make(0, 0, ordering)};
  reader_emit(reader, is_single_thread ? (Draft){.op = OP_BARRIER} : fence);
}

Value read_compare_exchange(Reader *reader) {
  take_word(reader, "weak");
  Access access = {.flags = read_flags(reader) | FLAG_ATOMIC};
  NodeId operands[3] = {read_pointer(reader)};
  expect_comma(reader);
  const char *position = here(reader);
  Value expected = read_operand(reader);
  if (type_is_float(expected.type->leaf))
    READER_FAIL(reader, position, "cmpxchg needs an integer or a pointer");
  expect_comma(reader);
  read_this_type(reader, expected.type);
  operands[1] = expected.node;
  operands[2] = read_value(reader, expected.type).node;

  /* The node has one ordering, which must also serve a failure. */
  Ordering success = read_ordering(reader, 1 << ORDERING_UNORDERED);
  Ordering failure = read_ordering(reader, 1 << ORDERING_UNORDERED | 1 << ORDERING_RELEASE |
                                               1 << ORDERING_ACQUIRE_RELEASE);
  access.ordering = success > failure ? success : failure;
  if (success == ORDERING_RELEASE && failure == ORDERING_ACQUIRE)
    access.ordering = ORDERING_ACQUIRE_RELEASE;
  read_access_alignment(reader, expected.type, &access);
  NodeId old = emit_access(reader, OP_CMPXCHG, expected.type->leaf, &access, 3, operands);
  return reader_pair(reader, old, reader_binary(reader, OP_EQ, old, expected.node));
}

/* Returns the old bits. */
static NodeId emit_update_loop(Reader *reader, Opcode op, NodeId address, Value value,
                               const Access *access) {
  Function *function = reader->function;
  Type type = value.type->leaf, bits = atomic_type(type);
  Access relaxed = {access->flags, access->alignment_log2, ORDERING_MONOTONIC, 0};
  NodeId first = emit_access(reader, OP_LOAD, bits, &relaxed, 1, &address);
  uint32_t loop = reader_hidden_local(reader), done = reader_hidden_local(reader);
  reader_branch(reader, 0, loop, 0);
  reader_continue_at(reader, loop);
  NodeId expected = graph_phi(function, function->cursor_block, bits, 2);
  NodeId updated = reader_binary(reader, op, reinterpret(reader, expected, type), value.node);
  NodeId operands[] = {address, expected, reinterpret(reader, updated, bits)};
  NodeId old = emit_access(reader, OP_CMPXCHG, bits, access, 3, operands);
  graph_set_operand(function, expected, 0, first);
  graph_set_operand(function, expected, 1, old);
  reader_branch(reader, reader_binary(reader, OP_EQ, old, expected), done, loop);
  reader_continue_at(reader, done);
  return old;
}

Value read_read_modify_write(Reader *reader) {
  Access access = {.flags = read_flags(reader) | FLAG_ATOMIC};
  const char *position = here(reader);
  Opcode op = 0;
  for (Opcode each = 0; !op && each < OP_COUNT; each++)
    if (llvm_update_names[each] && take_word(reader, llvm_update_names[each])) op = each;
  if (!op)
    READER_FAIL(reader, position, "atomicrmw %s is not supported", spelling(reader, position));
  NodeId operands[2] = {read_pointer(reader)};
  expect_comma(reader);
  Value value = read_operand(reader);
  access.ordering = read_ordering(reader, 1 << ORDERING_UNORDERED);
  read_access_alignment(reader, value.type, &access);

  Type type = value.type->leaf;
  NodeId old;
  if (opcode_info[op].traits & TRAIT_EFFECT) {
    if (op != OP_ATOMIC_XCHG && !type_is_integer(type))
      READER_FAIL(reader, position, "atomicrmw %s needs an integer", spelling(reader, position));
    operands[1] = reinterpret(reader, value.node, atomic_type(type));
    old = emit_access(reader, op, atomic_type(type), &access, 2, operands);
  } else {
    old = emit_update_loop(reader, op, operands[0], value, &access);
  }
  return (Value){value.type, reinterpret(reader, old, type)};
}
