/* Arithmetic on signed 128-bit integers that never wraps, and on doubles that never rounds: it
   gives the true answer, or none. */
#include "core/match/numbers.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/support/bits.h"
#include <math.h>

enum { NUMBER_BITS = 128 };

/* Of a number that is not negative. */
static unsigned length(Int128 number) {
  uint64_t high = (uint64_t)(number >> 64);
  return high ? 64 + bit_length(high) : bit_length((uint64_t)number);
}

static bool fits_as_signed(Int128 number, Int128 bits) {
  return length(number < 0 ? ~number : number) < bits;
}

static bool fits_as_unsigned(Int128 number, Int128 bits) {
  return number >= 0 && length(number) <= bits;
}

/* As signed or as unsigned. */
static bool number_fits(Int128 number, unsigned bits) {
  return number < 0 ? fits_as_signed(number, bits) : fits_as_unsigned(number, bits);
}

static bool wrap(Int128 number, Int128 bits, Int128 *result) {
  if (bits < 0 || (bits >= NUMBER_BITS && number < 0)) return false;
  *result = bits >= NUMBER_BITS ? number : number & (Int128)(((Unsigned128)1 << bits) - 1);
  return true;
}

static bool shift_left(Int128 number, Int128 amount, Int128 *result) {
  if (amount < 0 || (number && !fits_as_signed(number, NUMBER_BITS - amount))) return false;
  *result = number ? (Int128)((Unsigned128)number << amount) : 0;
  return true;
}

/* The builtin for this needs a routine that not every compiler's runtime has. */
static bool multiply(Int128 left, Int128 right, Int128 *result) {
  Unsigned128 first = left < 0 ? -(Unsigned128)left : (Unsigned128)left;
  Unsigned128 second = right < 0 ? -(Unsigned128)right : (Unsigned128)right, size;
  bool negative = (left < 0) != (right < 0);
  Unsigned128 limit = ((Unsigned128)1 << (NUMBER_BITS - 1)) - !negative;
  if (__builtin_mul_overflow(first, second, &size) || size > limit) return false;
  *result = (Int128)(negative ? -size : size);
  return true;
}

/* Rounds down, like Lua. */
static bool divide(Int128 left, Int128 right, bool wants_remainder, Int128 *result) {
  if (right == 0) return false;
  if (right == -1) return multiply(left, wants_remainder ? 0 : -1, result);
  Int128 quotient = left / right, remainder = left - quotient * right;
  if (remainder && (remainder < 0) != (right < 0)) {
    quotient--;
    remainder += right;
  }
  *result = wants_remainder ? remainder : quotient;
  return true;
}

/* The number stands for `width` bits, so it must fit them. */
static bool compute_at_width(Instruction instruction, Int128 number, Int128 width, Int128 *result) {
  if (!fits_as_signed(number, width) && !fits_as_unsigned(number, width)) return false;
  if (instruction == DO_COMPLEMENT) return wrap(~number, width, result);
  if (instruction == DO_LEADING_ZEROS)
    *result = number < 0 ? 0 : width - length(number);
  else if (fits_as_signed(number, width) || number == 0)
    *result = number;
  else
    *result = (Int128)((Unsigned128)number - ((Unsigned128)1 << width));
  return true;
}

/* A product is tested on the fractions alone, where the error of rounding cannot underflow. */
static bool compute_floats(Instruction instruction, double left, double right, Int128 *result) {
  if (instruction == DO_FLOAT_ORDER) {
    *result = left < right ? 1 : left == right ? 2 : left > right ? 4 : 8;
    return true;
  }
  if (!isfinite(left) || !isfinite(right)) return false;
  int exponent;
  double first = frexp(left, &exponent), second = frexp(right, &exponent), value;
  bool is_exact;
  if (instruction == DO_FLOAT_MULTIPLY) {
    value = left * right;
    is_exact =
        left == 0 || right == 0 || (isnormal(value) && fma(first, second, -(first * second)) == 0);
  } else if (instruction == DO_FLOAT_DIVIDE) {
    if (right == 0) return false;
    value = left / right;
    is_exact = left == 0 || (isnormal(value) && fma(first / second, second, -first) == 0);
  } else {
    double addend = instruction == DO_FLOAT_ADD ? right : -right;
    value = left + addend;
    is_exact = value - left == addend && value - addend == left;
  }
  *result = float_to_bits(value, 64);
  return is_exact;
}

static bool to_integer(double value, Int128 *result) {
  if (!(fabs(value) < 0x1p127) || value != trunc(value)) return false;
  *result = (Int128)value;
  return true;
}

bool number_compute_rare(Instruction instruction, Int128 left, Int128 right, Int128 *result) {
  uint64_t low = (uint64_t)left, high = (uint64_t)(left >> 64);
  switch (instruction) {
  case DO_MULTIPLY: return multiply(left, right, result);
  case DO_DIVIDE: return divide(left, right, false, result);
  case DO_MODULO: return divide(left, right, true, result);
  case DO_SHIFT_LEFT: return shift_left(left, right, result);
  case DO_SHIFT_RIGHT:
    if (right < 0) return false;
    *result = left >> (right < NUMBER_BITS ? right : NUMBER_BITS - 1);
    return true;
  case DO_FLOAT_ADD:
  case DO_FLOAT_SUBTRACT:
  case DO_FLOAT_MULTIPLY:
  case DO_FLOAT_DIVIDE:
  case DO_FLOAT_ORDER:
    return compute_floats(instruction, float_from_bits(low, 64),
                          float_from_bits((uint64_t)right, 64), result);
  case DO_TO_INTEGER: return to_integer(float_from_bits(low, 64), result);
  case DO_TO_FLOAT: {
    Int128 back;
    *result = float_to_bits((double)left, 64);
    return to_integer((double)left, &back) && back == left;
  }
  case DO_MIN: *result = left < right ? left : right; return true;
  case DO_MAX: *result = left > right ? left : right; return true;
  case DO_LOW: return wrap(-1, left, result);
  case DO_BITS: return wrap(left, right, result);
  case DO_IS_POW2: *result = left > 0 && !(left & (left - 1)); return true;
  case DO_LOG2: *result = (Int128)length(left) - 1; return left > 0;
  case DO_POPCOUNT:
    *result = __builtin_popcountll(low) + __builtin_popcountll(high);
    return left >= 0;
  case DO_TRAILING_ZEROS:
    *result = left == 0 ? right : low ? trailing_zeros(low) : 64 + trailing_zeros(high);
    return left != 0 || right > 0;
  case DO_FITS_SIGNED: *result = fits_as_signed(left, right); return right >= 0;
  case DO_FITS_UNSIGNED: *result = fits_as_unsigned(left, right); return right >= 0;
  default: return compute_at_width(instruction, left, right, result);
  }
}

bool number_of_wide_constant(const Function *function, NodeId constant, bool is_signed,
                             Int128 *result) {
  unsigned bits = type_bits(node_type(function, constant));
  const uint64_t *words = constant_words(function, constant);
  unsigned last = (bits - 1) / 64;
  uint64_t top = is_signed ? (uint64_t)sign_extend(words[last], bits - 64 * last) : words[last];
  uint64_t fill = is_signed && (int64_t)top < 0 ? UINT64_MAX : 0;
  for (unsigned i = 2; i <= last; i++)
    if ((i == last ? top : words[i]) != fill) return false;
  *result = (Int128)((Unsigned128)(last == 1 ? top : words[1]) << 64 | words[0]);
  return (*result < 0) == (fill != 0);
}

bool number_is_constant(const Function *function, NodeId constant, Int128 number) {
  Int128 value;
  return number_of_constant(function, constant, number < 0, &value) && value == number;
}

NodeId number_to_constant(Function *function, Int128 number, Type type) {
  unsigned bits = type_bits(type);
  if (!(bits == 64 && number == (int64_t)number) && !number_fits(number, bits)) return 0;
  if (bits <= 64) return graph_constant(function, type, (int64_t)number);
  uint64_t words[MAX_WORDS] = {(uint64_t)number, (uint64_t)(number >> 64)};
  unsigned last = (bits - 1) / 64;
  for (unsigned i = 2; i <= last; i++) words[i] = number < 0 ? UINT64_MAX : 0;
  words[last] &= low_mask(bits - 64 * last);
  return graph_wide_constant(function, type, words);
}
