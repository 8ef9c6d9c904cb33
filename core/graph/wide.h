/* Two's complement integers of any width. Bits above the width are always zero. There is room for
   the exact product of two of the widest integers, so an overflow is found by computing in full.

   Both operands of an operation have one width. A result may be an operand too, unless stated. */
#ifndef LDAG_GRAPH_WIDE_H
#define LDAG_GRAPH_WIDE_H

#include "core/graph/type.h"

enum { WIDE_WORDS = 2 * MAX_INTEGER_BITS / 64 + 1 };

typedef struct Wide {
  unsigned bits;
  uint64_t words[WIDE_WORDS];
} Wide;

static inline unsigned words_for_bits(unsigned bits) { return (bits + 63) / 64; }

void wide_load(Wide *result, unsigned bits, const uint64_t *words);
void wide_store(const Wide *value, uint64_t *words);
/* Sign-extends or cuts `value`. */
void wide_set(Wide *result, unsigned bits, int64_t value);
void wide_resize(Wide *result, const Wide *value, unsigned bits, bool is_signed);

static inline bool wide_bit(const Wide *value, unsigned index) {
  return value->words[index / 64] >> index % 64 & 1;
}
static inline bool wide_is_negative(const Wide *value) { return wide_bit(value, value->bits - 1); }
static inline void wide_flip_bit(Wide *value, unsigned index) {
  value->words[index / 64] ^= (uint64_t)1 << index % 64;
}

/* How many bits the unsigned value needs: 0 for zero. */
unsigned wide_length(const Wide *value);
/* The width, for zero. */
unsigned wide_trailing_zeros(const Wide *value);
/* Negative, zero or positive, like `strcmp`. */
int wide_compare(const Wide *left, const Wide *right, bool is_signed);
/* Whether the signed `value` is in the range of a narrower signed or unsigned integer. */
bool wide_fits(const Wide *value, unsigned bits, bool is_signed);
/* The nearest number in that range, at that width. */
void wide_saturate(Wide *result, const Wide *value, unsigned bits, bool is_signed);

void wide_add(Wide *result, const Wide *left, const Wide *right);
void wide_subtract(Wide *result, const Wide *left, const Wide *right);
void wide_negate(Wide *result, const Wide *value);
void wide_multiply(Wide *result, const Wide *left, const Wide *right);
/* Unsigned, by anything but zero. The results must not be operands. */
void wide_divide(Wide *quotient, Wide *remainder, const Wide *dividend, const Wide *divisor);
/* By any amount. */
void wide_shift_left(Wide *result, const Wide *value, unsigned amount);
void wide_shift_right(Wide *result, const Wide *value, unsigned amount, bool is_signed);

#endif
