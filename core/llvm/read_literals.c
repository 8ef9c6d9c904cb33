/* Numbers, and the brackets of aggregates: the syntax that operands and initialisers share. */
#include "core/llvm/reader.h"

void reader_refuse_constant(Reader *reader, const IrType *type) {
  READER_FAIL(reader, here(reader), "'%s' is not a constant of type %s",
              spelling(reader, here(reader)), reader_type_name(reader, type));
}

static void convert_wide_integer(const Token *token, uint64_t *words, unsigned count) {
  bool negative = *token->text == '-';
  memset(words, 0, count * sizeof *words);
  for (size_t digit = negative || *token->text == '+'; digit < token->length; digit++) {
    Unsigned128 carry = (unsigned)(token->text[digit] - '0');
    for (unsigned index = 0; index < count; index++, carry >>= 64) {
      carry += (Unsigned128)words[index] * 10;
      words[index] = (uint64_t)carry;
    }
  }
  bool carry = true;
  for (unsigned index = 0; negative && index < count; index++) {
    words[index] = ~words[index] + carry;
    carry = carry && !words[index];
  }
}

bool read_literal(Reader *reader, const IrType *type, uint64_t *words) {
  const Token *token = peek(reader);
  Type leaf = type_is_vector(type->leaf) ? TYPE_VOID : type->leaf;
  unsigned bits = type_bits(leaf);
  if ((token->kind == TOKEN_INTEGER || token->kind == TOKEN_REAL) && token->length > MAX_DIGITS)
    READER_FAIL(reader, token->start, "this number is past the limit of %d digits", MAX_DIGITS);
  if (type_is_float(leaf) && read_real(reader, type, words)) return true;
  switch (token->kind) {
  case TOKEN_INTEGER:
    if (!type_is_integer(leaf)) reader_refuse_constant(reader, type);
    words[0] = token->value;
    if (bits > 64) convert_wide_integer(token, words, (bits + 63) / 64);
    words[(bits - 1) / 64] &= low_mask((bits - 1) % 64 + 1);
    break;
  case TOKEN_REAL: reader_refuse_constant(reader, type);
  case WORD_BOOLEAN:
  case WORD_NULL:
    if (leaf != (token->kind == WORD_NULL ? TYPE_POINTER : TYPE_I1))
      reader_refuse_constant(reader, type);
    words[0] = token->value;
    break;
  default: return false;
  }
  advance(reader);
  return true;
}

uint64_t read_opening(Reader *reader, const IrType *type) {
  bool is_vector = type_is_vector(type->leaf);
  unsigned opening = is_vector || type->packed ? '<' : type->kind == IR_ARRAY ? '[' : '{';
  if ((type->leaf && !is_vector) || !take(reader, opening)) reader_refuse_constant(reader, type);
  if (type->packed) expect(reader, '{', "'{'");
  reader_enter(reader);
  return is_vector ? type_lanes(type->leaf) : type->count;
}

void read_this_type(Reader *reader, const IrType *type) {
  const char *position = here(reader);
  const IrType *found = read_type(reader);
  if (found != type)
    READER_FAIL(reader, position, "expected the type %s, found %s", reader_type_name(reader, type),
                reader_type_name(reader, found));
}

IrType *read_member_type(Reader *reader, const IrType *type, uint64_t index) {
  IrType *member =
      type->leaf ? reader_leaf_type(reader, type_lane(type->leaf)) : ir_member(type, index);
  if (index) expect(reader, ',', "',' and as many elements as the type has");
  read_this_type(reader, member);
  return member;
}

void read_closing(Reader *reader, const IrType *type) {
  unsigned closing = type->leaf ? '>' : type->kind == IR_ARRAY ? ']' : '}';
  expect(reader, closing, "a closing bracket, since the type has no more elements");
  if (type->packed) expect(reader, '>', "'>'");
  reader_leave(reader);
}

Token read_bytes(Reader *reader, const IrType *type) {
  Token token = *peek(reader);
  if (type->kind != IR_ARRAY || type->members[0]->leaf != TYPE_I8 || type->count != token.length)
    READER_FAIL(reader, token.start, "this string has the type [%zu x i8], not %s", token.length,
                reader_type_name(reader, type));
  advance(reader);
  return token;
}
