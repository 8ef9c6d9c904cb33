/* Float constants. Up to LLVM 22, each is written as the double of the same value, in decimal or as
   its bits; a long float as its own bits. LLVM 23 writes the bits of the type itself, a decimal
   that rounds to the value, or the name of an infinity or a NaN. */
#include "core/graph/evaluate.h"
#include "core/graph/long_float.h"
#include "core/llvm/reader.h"
#include <math.h>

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
static bool spells_bits(const Token *token, const char *prefix, unsigned width, Unsigned128 *bits) {
  size_t skipped = strlen(prefix);
  if (token->length <= skipped || memcmp(token->text, prefix, skipped) != 0) return false;
  const char *digits = token->text + skipped;
  size_t count = strspn(digits, "0123456789abcdefABCDEF");
  *bits = 0;
  for (const char *at = digits; at < digits + count; at++)
    *bits = *bits << 4 | (unsigned)(*at <= '9' ? *at - '0' : (*at | 32) - 'a' + 10);
  return skipped + count == token->length && count <= width / 4;
}

static Unsigned128 swap_words(Unsigned128 bits) { return bits << 64 | bits >> 64; }

/* Of 128 bits, the low word is written first. */
static Unsigned128 convert_long_number(Reader *reader, const IrType *type) {
  const Token *token = peek(reader);
  Type leaf = type->leaf;
  const char *prefix = leaf == TYPE_EXTENDED ? "0xK" : leaf == TYPE_QUAD ? "0xL" : "0xM";
  Unsigned128 bits = 0;
  if (token->text[1] != 'x' && decimal_to_long_float(token, leaf, &bits)) return bits;
  if (!spells_bits(token, prefix, type_bits(leaf), &bits) ||
      token->length != strlen(prefix) + type_bits(leaf) / 4)
    reader_refuse_constant(reader, type);
  return leaf == TYPE_EXTENDED ? bits : swap_words(bits);
}

static Unsigned128 convert_number(Reader *reader, const IrType *type) {
  const Token *token = peek(reader);
  unsigned width = type_bits(type->leaf);
  Unsigned128 bits = 0;
  if (width > 64) return convert_long_number(reader, type);
  if (token->text[1] != 'x') {
    bits = decimal_to_float(token, width);
    if (memchr(token->text, 'e', token->length) && isfinite(float_from_bits((uint64_t)bits, width)))
      return bits;
    bits = decimal_to_float(token, 64);
  } else if (width == 16 && spells_bits(token, "0xH", width, &bits)) {
    return bits;
  } else if (!spells_bits(token, "0x", 64, &bits)) {
    reader_refuse_constant(reader, type);
  }
  return narrow_exactly(reader, (uint64_t)bits, type);
}

static Unsigned128 read_payload(Reader *reader, const IrType *type, unsigned least,
                                Unsigned128 above) {
  Unsigned128 payload = 0;
  expect(reader, '(', "'(' and the payload of the NaN");
  if (peek(reader)->kind != TOKEN_REAL || !spells_bits(peek(reader), "0x", 128, &payload) ||
      payload < least || payload >= above)
    reader_refuse_constant(reader, type);
  advance(reader);
  expect(reader, ')', "')'");
  return payload;
}

static bool read_named_value(Reader *reader, const IrType *type, Unsigned128 *bits) {
  Token name = *peek(reader);
  if (*name.text != '+' && *name.text != '-') return false;
  FloatLandmarks marks = float_landmarks(type->leaf);
  *bits = marks.infinity | (*name.text == '-' ? marks.sign : 0);
  name.text++;
  name.length--;
  bool is_signaling = token_spells(&name, "snan");
  bool has_payload = is_signaling || token_spells(&name, "nan");
  if (token_spells(&name, "qnan") || token_spells(&name, "nan")) {
    *bits |= marks.quiet;
  } else if (!is_signaling && !token_spells(&name, "inf")) {
    return false;
  }
  advance(reader);
  if (has_payload) *bits |= read_payload(reader, type, is_signaling, marks.quiet);
  return true;
}

bool read_real(Reader *reader, const IrType *type, uint64_t *words) {
  const Token *token = peek(reader);
  Unsigned128 bits = 0;
  if (token->kind == TOKEN_REAL) {
    bits = convert_number(reader, type);
    advance(reader);
  } else if (token->kind == TOKEN_WORD && spells_bits(token, "f0x", type_bits(type->leaf), &bits)) {
    advance(reader);
  } else if (token->kind != TOKEN_WORD || !read_named_value(reader, type, &bits)) {
    return false;
  }
  /* The larger of two doubles comes first in memory, in either byte order. */
  if (type->leaf == TYPE_DOUBLE_DOUBLE && reader->module->big_endian) bits = swap_words(bits);
  words[0] = (uint64_t)bits;
  if (type_is_long_float(type->leaf)) words[1] = (uint64_t)(bits >> 64);
  return true;
}
