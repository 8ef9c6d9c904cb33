/* Numbers, and the brackets of aggregates: the syntax that operands and initialisers share. */
#include "core/graph/evaluate.h"
#include "core/llvm/reader.h"
#include <stdio.h>
#include <stdlib.h>

/* Enough for any integer within the limit, and for the exact decimal form of any double. */
enum { MAX_DIGITS = 1500 };

static _Noreturn void refuse_constant(Reader *reader, const IrType *type) {
  READER_FAIL(reader, here(reader), "'%s' is not a constant of type %s",
              spelling(reader, here(reader)), reader_type_name(reader, type));
}

static void convert_wide_integer(const Token *token, uint64_t *words, unsigned count) {
  bool negative = *token->text == '-';
  memset(words, 0, count * sizeof *words);
  for (size_t digit = negative; digit < token->length; digit++) {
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

/* `strtod` would look for the decimal point of the host's locale, so it is given none. */
static double convert_decimal(const Token *token) {
  char digits[MAX_DIGITS + 32];
  size_t length = 0;
  long exponent = 0;
  bool after_point = false;
  const char *at = token->text, *end = at + token->length;
  for (; at < end && (*at | 32) != 'e'; at++) {
    exponent -= after_point;
    if (*at == '.') {
      after_point = true;
    } else {
      digits[length++] = *at;
    }
  }
  long stated = at + 1 < end ? strtol(at + 1, NULL, 10) : 0;
  exponent += stated > INT32_MAX ? INT32_MAX : stated < INT32_MIN ? INT32_MIN : stated;
  (void)snprintf(digits + length, sizeof digits - length, "e%ld", exponent);
  return strtod(digits, NULL);
}

/* Every float is written as the double of the same value. A NaN keeps its payload at the top. */
static bool narrow_double(uint64_t bits, unsigned width, uint64_t *narrow) {
  unsigned fraction = width == 32 ? 23 : 10, dropped = 52 - fraction;
  if ((bits >> 52 & 0x7ff) == 0x7ff) {
    *narrow = bits >> 63 << (width - 1) | (bits >> dropped & low_mask(width - 1));
    return !(bits & low_mask(dropped));
  }
  *narrow = float_to_bits(float_from_bits(bits, 64), width);
  return float_to_bits(float_from_bits(*narrow, width), 64) == bits;
}

static uint64_t convert_real(Reader *reader, const IrType *type) {
  const Token *token = peek(reader);
  unsigned width = type_bits(type->leaf);
  uint64_t bits;
  if (token->text[1] == 'x') {
    bool is_half = token->text[2] == 'H';
    const char *digits = token->text + 2 + is_half;
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    if (digits + count != token->text + token->length || !count || count > (is_half ? 4U : 16U) ||
        (is_half && width != 16))
      refuse_constant(reader, type);
    bits = strtoull(digits, NULL, 16);
    if (is_half) return bits;
  } else {
    bits = float_to_bits(convert_decimal(token), 64);
  }
  if (width < 64 && !narrow_double(bits, width, &bits))
    READER_FAIL(reader, token->start, "the type %s cannot hold %s exactly",
                type_name(type->leaf).text, spelling(reader, token->start));
  return bits;
}

bool read_literal(Reader *reader, const IrType *type, uint64_t *words) {
  const Token *token = peek(reader);
  Type leaf = type_is_vector(type->leaf) ? TYPE_VOID : type->leaf;
  unsigned bits = type_bits(leaf);
  if ((token->kind == TOKEN_INTEGER || token->kind == TOKEN_REAL) && token->length > MAX_DIGITS)
    READER_FAIL(reader, token->start, "this number is past the limit of %d digits", MAX_DIGITS);
  switch (token->kind) {
  case TOKEN_INTEGER:
    if (!type_is_integer(leaf)) refuse_constant(reader, type);
    words[0] = token->value;
    if (bits > 64) convert_wide_integer(token, words, (bits + 63) / 64);
    words[(bits - 1) / 64] &= low_mask((bits - 1) % 64 + 1);
    break;
  case TOKEN_REAL:
    if (!type_is_float(leaf)) refuse_constant(reader, type);
    words[0] = convert_real(reader, type);
    break;
  case WORD_BOOLEAN:
  case WORD_NULL:
    if (leaf != (token->kind == WORD_NULL ? TYPE_POINTER : TYPE_I1)) refuse_constant(reader, type);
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
  if ((type->leaf && !is_vector) || !take(reader, opening)) refuse_constant(reader, type);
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
