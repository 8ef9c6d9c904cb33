/* Initialisers, written straight to bytes. Zeros at the end take no room. An expression must come
   to what a linker can compute: an address, perhaps less another, plus a number. */
#include "core/graph/evaluate.h"
#include "core/llvm/reader.h"

static _Noreturn void refuse_expression(Reader *reader, const char *position) {
  READER_FAIL(reader, position,
              "this constant expression (%s) is not supported here: a linker cannot compute it",
              spelling(reader, position));
}

static bool is_number(const Relocatable *value) { return !value->symbol && !value->minus_symbol; }

static Relocatable read_typed_relocatable(Reader *reader, IrType **type) {
  *type = read_value_type(reader);
  return read_relocatable(reader, *type);
}

static Relocatable read_block_address(Reader *reader) {
  expect(reader, '(', "'('");
  BlockNote note = {.function = read_symbol(reader)};
  expect_comma(reader);
  note.label = *peek(reader);
  expect(reader, TOKEN_LOCAL, "the name of a block");
  expect(reader, ')', "')'");
  LIST_PUSH(reader->arena, reader->block_notes, note);
  return (Relocatable){.symbol = note.function, .block = reader->block_notes.count};
}

static Relocatable read_element_address(Reader *reader) {
  IrType *type = read_sized_type(reader), *index_type;
  expect_comma(reader);
  read_this_type(reader, reader->pointer);
  Relocatable address = read_relocatable(reader, reader->pointer);
  for (bool is_first = true; take(reader, ','); is_first = false) {
    read_element_flags(reader);
    const char *position = here(reader);
    Relocatable index = read_typed_relocatable(reader, &index_type);
    if (!is_number(&index) || !type_is_integer(index_type->leaf))
      refuse_expression(reader, position);
    uint64_t offset = is_first ? (uint64_t)index.addend * type->size
                               : reader_step_into(reader, &type, index.addend, position);
    address.addend = (int64_t)((uint64_t)address.addend + offset);
  }
  return address;
}

static Relocatable read_sum(Reader *reader, Opcode op, IrType **type, const char *position) {
  Relocatable left = read_typed_relocatable(reader, type);
  expect_comma(reader);
  read_this_type(reader, *type);
  Relocatable right = read_relocatable(reader, *type);
  if (op == OP_MUL && is_number(&left) && is_number(&right))
    return (Relocatable){.addend = (int64_t)((uint64_t)left.addend * (uint64_t)right.addend)};
  if (op == OP_SUB)
    right = (Relocatable){.addend = (int64_t)-(uint64_t)right.addend,
                          .symbol = right.minus_symbol,
                          .minus_symbol = right.symbol,
                          .block = right.minus_block,
                          .minus_block = right.block};
  if ((op != OP_ADD && op != OP_SUB) || !type_is_integer((*type)->leaf) ||
      (left.symbol && right.symbol) || (left.minus_symbol && right.minus_symbol))
    refuse_expression(reader, position);
  return (Relocatable){.addend = (int64_t)((uint64_t)left.addend + (uint64_t)right.addend),
                       .symbol = left.symbol | right.symbol,
                       .minus_symbol = left.minus_symbol | right.minus_symbol,
                       .block = left.block | right.block,
                       .minus_block = left.minus_block | right.minus_block};
}

static Relocatable read_conversion(Reader *reader, Opcode op, IrType **type, const char *position) {
  IrType *source;
  Relocatable value = read_typed_relocatable(reader, &source);
  expect(reader, WORD_TO, "'to'");
  *type = read_value_type(reader);
  unsigned from = type_bits(source->leaf), to = type_bits((*type)->leaf);
  bool keeps_bits = op == OP_BITCAST ? from == to
                                     : op == OP_PTRTOINT || op == OP_INTTOPTR || op == OP_TRUNC ||
                                           op == OP_ZEXT || op == OP_SEXT;
  if (!keeps_bits || (to > from && !is_number(&value))) refuse_expression(reader, position);
  if (to > from && op != OP_SEXT) value.addend = (int64_t)((uint64_t)value.addend & low_mask(from));
  return value;
}

static Relocatable read_expression(Reader *reader, IrType **type) {
  Token word = *peek(reader);
  *type = reader->pointer;
  if (take_word(reader, "blockaddress")) return read_block_address(reader);
  if (word.kind == TOKEN_GLOBAL || take_word(reader, "dso_local_equivalent") ||
      take_word(reader, "no_cfi"))
    return (Relocatable){.symbol = read_symbol(reader)};
  if (word.kind < WORD_BINARY || word.kind > WORD_VECTOR_OPERATION)
    reader_expected(reader, "a constant");
  advance(reader);
  read_flags(reader);
  read_element_flags(reader);
  if (word.kind != WORD_ELEMENT_POINTER && word.kind != WORD_BINARY && word.kind != WORD_CAST)
    refuse_expression(reader, word.start);
  expect(reader, '(', "'('");
  reader_enter(reader);
  Opcode op = (Opcode)word.value;
  Relocatable value = word.kind == WORD_BINARY ? read_sum(reader, op, type, word.start)
                      : word.kind == WORD_CAST ? read_conversion(reader, op, type, word.start)
                                               : read_element_address(reader);
  reader_leave(reader);
  expect(reader, ')', "')'");
  return value;
}

Relocatable read_relocatable(Reader *reader, IrType *type) {
  const char *position = here(reader);
  unsigned bits = type_bits(type->leaf);
  if (!bits || bits > 64 || type_is_vector(type->leaf)) refuse_expression(reader, position);
  Relocatable value = {0};
  uint64_t word = 0;
  if (read_literal(reader, type, &word) || take(reader, WORD_ZERO) ||
      take(reader, WORD_UNDEFINED)) {
    value.addend = (int64_t)word;
  } else {
    IrType *found;
    value = read_expression(reader, &found);
    if (found != type) reader_wrong_type(reader, position, found, type);
  }
  value.addend = sign_extend((uint64_t)value.addend, bits);
  return value;
}

/* The bytes at `offset`, which start as zeros. */
static uint8_t *reach(Reader *reader, uint64_t offset, uint64_t size) {
  Buffer *data = &reader->data;
  if (offset + size > data->size) {
    if ((reader->data_bytes + offset + size) >> MAX_DATA_BYTES_LOG2)
      READER_FAIL(reader, here(reader), "the initialised data is past the limit of 2^%d bytes",
                  MAX_DATA_BYTES_LOG2);
    buffer_fill(data, 0, offset + size - data->size);
  }
  return (uint8_t *)data->bytes + offset;
}

/* A leaf in memory is one integer, and its lanes are fields of that. */
typedef struct Field {
  uint64_t offset;
  uint32_t leaf_bytes, first_bit;
} Field;

static void write_field(Reader *reader, Field field, const uint64_t *words, unsigned bits) {
  for (unsigned bit = 0, step; bit < bits; bit += step) {
    uint32_t place = field.first_bit + bit, byte = place / 8;
    step = place % 8 || bit % 8 ? 1 : 8;
    unsigned piece = (unsigned)(words[bit / 64] >> bit % 64 & low_mask(step));
    if (reader->module->big_endian) byte = field.leaf_bytes - 1 - byte;
    if (piece) *reach(reader, field.offset + byte, 1) |= (uint8_t)(piece << place % 8);
  }
}

static void read_scalar(Reader *reader, IrType *type, Field field) {
  const char *position = here(reader);
  unsigned bits = type_bits(type->leaf);
  uint64_t words[MAX_WORDS];
  if (take(reader, WORD_ZERO) || take(reader, WORD_UNDEFINED)) return;
  if (!read_literal(reader, type, words)) {
    Relocatable value = read_relocatable(reader, type);
    words[0] = (uint64_t)value.addend & low_mask(bits);
    if (!is_number(&value)) {
      if (!value.symbol || bits < (value.minus_symbol ? 8U : 64U) || !is_power_of_two(bits))
        refuse_expression(reader, position);
      value.size = bits / 8;
      uint32_t byte = field.first_bit / 8;
      value.offset =
          field.offset + (reader->module->big_endian ? field.leaf_bytes - value.size - byte : byte);
      reach(reader, value.offset, value.size);
      LIST_PUSH(reader->arena, reader->data_addresses, value);
      return;
    }
  }
  write_field(reader, field, words, bits);
}

static Field lane_field(const Reader *reader, Type type, uint64_t offset, uint64_t lane) {
  if (reader->module->big_endian) lane = type_lanes(type) - 1 - lane;
  return (Field){offset, type_bytes(type), (uint32_t)lane * type_bits(type)};
}

static void read_splat(Reader *reader, IrType *type, uint64_t offset) {
  expect(reader, '(', "'('");
  IrType *lane_type = read_member_type(reader, type, 0);
  LexerState start = reader->lexer.at;
  for (uint32_t lane = 0; lane < type_lanes(type->leaf); lane++) {
    reader->lexer.at = start;
    read_scalar(reader, lane_type, lane_field(reader, type->leaf, offset, lane));
  }
  expect(reader, ')', "')'");
}

/* A zero needs no knowledge of its format, and clang writes one for an unused `__bf16`. */
static void read_foreign_zero(Reader *reader, const IrType *type) {
  const Token *token = peek(reader);
  if (token->kind != TOKEN_REAL || token->length < 4 || token->text[1] != 'x' ||
      token->text[2] < 'K' || strspn(token->text + 3, "0") != token->length - 3)
    reader_refuse_type(reader, type, token->start);
  advance(reader);
}

static void read_data(Reader *reader, IrType *type, uint64_t offset) {
  if (take(reader, WORD_ZERO) || take(reader, WORD_UNDEFINED)) return;
  if (type->kind == IR_UNSUPPORTED) {
    read_foreign_zero(reader, type);
  } else if (peek(reader)->kind == TOKEN_BYTES) {
    Token bytes = read_bytes(reader, type);
    if (bytes.length) memcpy(reach(reader, offset, bytes.length), bytes.text, bytes.length);
  } else if (type->leaf && !type_is_vector(type->leaf)) {
    read_scalar(reader, type, lane_field(reader, type->leaf, offset, 0));
  } else if (type->leaf && take_word(reader, "splat")) {
    read_splat(reader, type, offset);
  } else {
    uint64_t count = read_opening(reader, type);
    for (uint64_t index = 0; index < count; index++) {
      IrType *member = read_member_type(reader, type, index);
      if (type->leaf) {
        read_scalar(reader, member, lane_field(reader, type->leaf, offset, index));
      } else {
        read_data(reader, member, offset + ir_member_offset(type, index));
      }
    }
    read_closing(reader, type);
  }
}

void read_initializer(Reader *reader, SymbolId id, IrType *type) {
  Arena *arena = &reader->module->arena;
  reader->data.size = reader->data_addresses.count = 0;
  read_data(reader, type, 0);
  reader->data_bytes += reader->data.size;
  Symbol *symbol = symbol_at(reader->module, id);
  symbol->stored = reader->data.size;
  symbol->address_count = reader->data_addresses.count;
  if (symbol->stored) symbol->bytes = arena_copy(arena, reader->data.bytes, symbol->stored);
  if (symbol->address_count)
    symbol->addresses = arena_copy(arena, reader->data_addresses.items,
                                   symbol->address_count * sizeof(DataAddress));
}
