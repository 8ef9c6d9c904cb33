/* Float constants. Up to LLVM 22, each is written as the double of the same value, in decimal or as
   its bits. LLVM 23 writes the bits of the type itself, a decimal that rounds to the value, or the
   name of an infinity or a NaN. */
#include "core/graph/evaluate.h"
#include "core/llvm/reader.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned fraction_bits(unsigned width) { return width == 16 ? 10 : width == 32 ? 23 : 52; }

/* `strtod` would look for the decimal point of the host's locale, so it is given none. */
static uint64_t round_decimal(const Token *token, unsigned width) {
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
  /* Rounding twice would miss the nearest float to 7.038531e-26. */
  return float_to_bits(width == 32 ? strtof(digits, NULL) : strtod(digits, NULL), width);
}

/* A NaN keeps its payload at the top. */
static uint64_t narrow_exactly(Reader *reader, uint64_t bits, const IrType *type) {
  unsigned width = type_bits(type->leaf);
  uint64_t narrow = float_to_bits(float_from_bits(bits, 64), width);
  if (float_to_bits(float_from_bits(narrow, width), 64) != bits)
    READER_FAIL(reader, here(reader), "the type %s cannot hold %s exactly",
                type_name(type->leaf).text, spelling(reader, here(reader)));
  return narrow;
}

/* The token is this prefix, and then a number of at most `width` bits in hexadecimal. */
static bool spells_bits(const Token *token, const char *prefix, unsigned width, uint64_t *bits) {
  size_t skipped = strlen(prefix);
  if (token->length <= skipped || memcmp(token->text, prefix, skipped) != 0) return false;
  size_t count = strspn(token->text + skipped, "0123456789abcdefABCDEF");
  *bits = strtoull(token->text + skipped, NULL, 16);
  return skipped + count == token->length && count <= width / 4;
}

static uint64_t convert_number(Reader *reader, const IrType *type) {
  const Token *token = peek(reader);
  unsigned width = type_bits(type->leaf);
  uint64_t bits = 0;
  if (token->text[1] != 'x') {
    bits = round_decimal(token, width);
    if (memchr(token->text, 'e', token->length) && isfinite(float_from_bits(bits, width)))
      return bits;
    bits = round_decimal(token, 64);
  } else if (width == 16 && spells_bits(token, "0xH", width, &bits)) {
    return bits;
  } else if (!spells_bits(token, "0x", 64, &bits)) {
    reader_refuse_constant(reader, type);
  }
  return narrow_exactly(reader, bits, type);
}

static uint64_t read_payload(Reader *reader, const IrType *type, uint64_t least, uint64_t above) {
  uint64_t payload = 0;
  expect(reader, '(', "'(' and the payload of the NaN");
  if (peek(reader)->kind != TOKEN_REAL || !spells_bits(peek(reader), "0x", 64, &payload) ||
      payload < least || payload >= above)
    reader_refuse_constant(reader, type);
  advance(reader);
  expect(reader, ')', "')'");
  return payload;
}

static bool read_named_value(Reader *reader, const IrType *type, uint64_t *bits) {
  Token name = *peek(reader);
  if (*name.text != '+' && *name.text != '-') return false;
  unsigned width = type_bits(type->leaf);
  uint64_t quiet = (uint64_t)1 << (fraction_bits(width) - 1);
  *bits = low_mask(width - (*name.text == '+')) & ~low_mask(fraction_bits(width));
  name.text++;
  name.length--;
  bool is_signaling = token_spells(&name, "snan");
  bool has_payload = is_signaling || token_spells(&name, "nan");
  if (token_spells(&name, "qnan") || token_spells(&name, "nan")) {
    *bits |= quiet;
  } else if (!is_signaling && !token_spells(&name, "inf")) {
    return false;
  }
  advance(reader);
  if (has_payload) *bits |= read_payload(reader, type, is_signaling, quiet);
  return true;
}

bool read_real(Reader *reader, const IrType *type, uint64_t *bits) {
  const Token *token = peek(reader);
  if (token->kind == TOKEN_REAL) {
    *bits = convert_number(reader, type);
  } else if (token->kind != TOKEN_WORD) {
    return false;
  } else if (!spells_bits(token, "f0x", type_bits(type->leaf), bits)) {
    return read_named_value(reader, type, bits);
  }
  advance(reader);
  return true;
}
