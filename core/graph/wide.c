/* Schoolbook arithmetic on 64-bit words. Only the words that the width needs are ever touched. */
#include "core/graph/wide.h"
#include "core/support/bits.h"
#include "core/support/context.h"
#include <string.h>

static void finish(Wide *value, unsigned bits) {
  value->bits = bits;
  if (bits % 64) value->words[bits / 64] &= low_mask(bits % 64);
}

/* A word of the value as if it went on for ever with the bits of `fill`. */
static uint64_t extended_word(const Wide *value, unsigned index, uint64_t fill) {
  if (index >= words_for_bits(value->bits)) return fill;
  return value->words[index] | (fill & ~low_mask(value->bits - index * 64));
}

static uint64_t fill_of(const Wide *value, bool is_signed) {
  return is_signed && wide_is_negative(value) ? UINT64_MAX : 0;
}

void wide_load(Wide *result, unsigned bits, const uint64_t *words) {
  memcpy(result->words, words, words_for_bits(bits) * sizeof *words);
  finish(result, bits);
}

void wide_store(const Wide *value, uint64_t *words) {
  memcpy(words, value->words, words_for_bits(value->bits) * sizeof *words);
}

void wide_set(Wide *result, unsigned bits, int64_t value) {
  result->words[0] = (uint64_t)value;
  for (unsigned i = 1; i < words_for_bits(bits); i++) result->words[i] = value < 0 ? UINT64_MAX : 0;
  finish(result, bits);
}

void wide_resize(Wide *result, const Wide *value, unsigned bits, bool is_signed) {
  uint64_t fill = fill_of(value, is_signed);
  for (unsigned i = 0; i < words_for_bits(bits); i++)
    result->words[i] = extended_word(value, i, fill);
  finish(result, bits);
}

unsigned wide_length(const Wide *value) {
  for (unsigned i = words_for_bits(value->bits); i-- > 0;)
    if (value->words[i]) return i * 64 + bit_length(value->words[i]);
  return 0;
}

unsigned wide_trailing_zeros(const Wide *value) {
  for (unsigned i = 0; i < words_for_bits(value->bits); i++)
    if (value->words[i]) return i * 64 + trailing_zeros(value->words[i]);
  return value->bits;
}

int wide_compare(const Wide *left, const Wide *right, bool is_signed) {
  if (is_signed && wide_is_negative(left) != wide_is_negative(right))
    return wide_is_negative(left) ? -1 : 1;
  for (unsigned i = words_for_bits(left->bits); i-- > 0;)
    if (left->words[i] != right->words[i]) return left->words[i] < right->words[i] ? -1 : 1;
  return 0;
}

bool wide_fits(const Wide *value, unsigned bits, bool is_signed) {
  Wide again;
  wide_resize(&again, value, bits, true);
  wide_resize(&again, &again, value->bits, is_signed);
  return wide_compare(&again, value, false) == 0;
}

void wide_saturate(Wide *result, const Wide *value, unsigned bits, bool is_signed) {
  if (wide_fits(value, bits, is_signed)) {
    wide_resize(result, value, bits, true);
    return;
  }
  wide_set(result, bits, wide_is_negative(value) ? 0 : -1);
  if (is_signed) wide_flip_bit(result, bits - 1);
}

static void add_words(Wide *result, const Wide *left, const Wide *right, bool subtract) {
  Unsigned128 carry = subtract;
  for (unsigned i = 0; i < words_for_bits(left->bits); i++) {
    carry += (Unsigned128)left->words[i] + (subtract ? ~right->words[i] : right->words[i]);
    result->words[i] = (uint64_t)carry;
    carry >>= 64;
  }
  finish(result, left->bits);
}

void wide_add(Wide *result, const Wide *left, const Wide *right) {
  add_words(result, left, right, false);
}

void wide_subtract(Wide *result, const Wide *left, const Wide *right) {
  add_words(result, left, right, true);
}

void wide_negate(Wide *result, const Wide *value) {
  Wide zero;
  wide_set(&zero, value->bits, 0);
  wide_subtract(result, &zero, value);
}

void wide_multiply(Wide *result, const Wide *left, const Wide *right) {
  unsigned count = words_for_bits(left->bits);
  Wide product;
  wide_set(&product, left->bits, 0);
  for (unsigned i = 0; i < count; i++) {
    Unsigned128 carry = 0;
    for (unsigned j = 0; i + j < count; j++) {
      carry += (Unsigned128)left->words[i] * right->words[j] + product.words[i + j];
      product.words[i + j] = (uint64_t)carry;
      carry >>= 64;
    }
  }
  wide_load(result, left->bits, product.words);
}

/* A bit at a time. The remainder never exceeds the dividend's leading bits, so it cannot overflow.
 */
void wide_divide(Wide *quotient, Wide *remainder, const Wide *dividend, const Wide *divisor) {
  wide_set(quotient, dividend->bits, 0);
  wide_set(remainder, dividend->bits, 0);
  for (unsigned i = wide_length(dividend); i-- > 0;) {
    wide_shift_left(remainder, remainder, 1);
    remainder->words[0] |= wide_bit(dividend, i);
    if (wide_compare(remainder, divisor, false) < 0) continue;
    wide_subtract(remainder, remainder, divisor);
    wide_flip_bit(quotient, i);
  }
}

void wide_shift_left(Wide *result, const Wide *value, unsigned amount) {
  unsigned skip = amount / 64, rest = amount % 64;
  for (unsigned i = words_for_bits(value->bits); i-- > 0;) {
    uint64_t high = i >= skip ? value->words[i - skip] : 0;
    uint64_t low = i > skip ? value->words[i - skip - 1] : 0;
    result->words[i] = rest ? high << rest | low >> (64 - rest) : high;
  }
  finish(result, value->bits);
}

void wide_shift_right(Wide *result, const Wide *value, unsigned amount, bool is_signed) {
  unsigned skip = amount / 64, rest = amount % 64;
  uint64_t fill = fill_of(value, is_signed);
  for (unsigned i = 0; i < words_for_bits(value->bits); i++) {
    uint64_t low = extended_word(value, i + skip, fill);
    uint64_t high = extended_word(value, i + skip + 1, fill);
    result->words[i] = rest ? low >> rest | high << (64 - rest) : low;
  }
  finish(result, value->bits);
}
