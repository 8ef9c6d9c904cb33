#include "core/graph/long_float.h"

#include "core/graph/evaluate.h"
#include "core/support/bits.h"
#include <float.h>
#include <math.h>

static Unsigned128 bit_at(unsigned place) { return (Unsigned128)1 << place; }

FloatLandmarks float_landmarks(Type type) {
  unsigned width = type_lane(type) == TYPE_DOUBLE_DOUBLE ? 64 : type_bits(type);
  Unsigned128 sign = bit_at(width - 1);
  /* This format stores the leading bit of its significand. */
  if (width == 80) return (FloatLandmarks){bit_at(64), sign - bit_at(63), bit_at(62), sign};
  Unsigned128 least = bit_at(width == 16 ? 10 : width == 32 ? 23 : width == 64 ? 52 : 112);
  return (FloatLandmarks){least, sign - least, least / 2, sign};
}

static int length_of(Unsigned128 number) {
  uint64_t high = (uint64_t)(number >> 64);
  return (int)(high ? 64 + bit_length(high) : bit_length((uint64_t)number));
}

/* Divides by 2^`dropped`, with ties to even. The number is below 2^127. */
static Unsigned128 round_off(Unsigned128 number, int dropped) {
  if (dropped <= 0) return number ? number << -dropped : 0;
  if (dropped > 127) return 0;
  return (number + bit_at((unsigned)dropped - 1) - 1 + (number >> dropped & 1)) >> dropped;
}

static bool as_two_doubles(bool is_negative, Unsigned128 significand, int exponent,
                           Unsigned128 *bits) {
  double larger = (double)significand, sign = is_negative ? -1 : 1;
  Int128 rest = (Int128)(significand - (Unsigned128)larger);
  uint64_t smaller = rest ? float_to_bits(ldexp(sign * (double)rest, exponent), 64) : 0;
  larger = ldexp(sign * larger, exponent);
  *bits = (Unsigned128)smaller << 64 | float_to_bits(larger, 64);
  return isfinite(larger);
}

bool long_float_round(Type type, bool is_negative, Unsigned128 significand, int exponent,
                      Unsigned128 *bits) {
  enum { LEAST_NORMAL_EXPONENT = -16382, INFINITE_FIELD = 0x7fff };
  bool is_pair = type_lane(type) == TYPE_DOUBLE_DOUBLE;
  int precision = is_pair ? 2 * DBL_MANT_DIG : type_bits(type) == 80 ? 64 : 113;
  /* The exponents of the last place of a subnormal, and of the result. */
  int least = is_pair ? DBL_MIN_EXP - DBL_MANT_DIG : LEAST_NORMAL_EXPONENT + 1 - precision;
  int last = exponent + length_of(significand) - precision;
  if (last < least || !significand) last = least;
  significand = round_off(significand, last - exponent);
  if (is_pair) return as_two_doubles(is_negative, significand, last, bits);
  if (length_of(significand) > precision) {
    significand >>= 1;
    last++;
  }
  FloatLandmarks marks = float_landmarks(type);
  int field = length_of(significand) == precision ? last - least + 1 : 0;
  *bits = (is_negative ? marks.sign : 0) | (unsigned)field * marks.least_normal |
          (significand & (marks.least_normal - 1));
  return field < INFINITE_FIELD;
}

Unsigned128 long_float_of_double(Type type, double value) {
  Unsigned128 bits = float_to_bits(value, 64);
  if (type_lane(type) == TYPE_DOUBLE_DOUBLE) return bits;
  if (!isfinite(value)) {
    FloatLandmarks from = float_landmarks(TYPE_DOUBLE), to = float_landmarks(type);
    return (signbit(value) ? to.sign : 0) | to.infinity |
           (bits & (from.least_normal - 1)) << (length_of(to.quiet) - length_of(from.quiet));
  }
  int exponent;
  uint64_t significand = (uint64_t)ldexp(frexp(fabs(value), &exponent), DBL_MANT_DIG);
  long_float_round(type, signbit(value), significand, exponent - DBL_MANT_DIG, &bits);
  return bits;
}
