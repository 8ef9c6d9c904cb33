/* Floating-point lanes. Narrow floats are computed as doubles and rounded once more, which gives
   the correctly rounded result because a double has over twice their precision (Figueroa, 1995).

   No answer depends on how the host treats NaNs. Arithmetic gives its first NaN operand, made
   quiet, or else the positive quiet NaN; operations on the sign touch no other bit. */
#include "core/graph/evaluate_float.h"
#include "core/graph/wide.h"
#include "core/support/bits.h"
#include <float.h>
#include <math.h>
#include <string.h>

enum { HALF_MINIMUM_EXPONENT = -14, HALF_MAXIMUM_EXPONENT = 15 };

static unsigned fraction_bits(unsigned width) { return width == 16 ? 10 : width == 32 ? 23 : 52; }
static uint64_t sign_bit(unsigned width) { return (uint64_t)1 << (width - 1); }
static uint64_t quiet_bit(unsigned width) { return (uint64_t)1 << (fraction_bits(width) - 1); }
static uint64_t magnitude(uint64_t bits, unsigned width) { return bits & low_mask(width - 1); }
static uint64_t infinity(unsigned width) {
  return low_mask(width - 1) & ~low_mask(fraction_bits(width));
}
static bool is_nan(uint64_t bits, unsigned width) {
  return magnitude(bits, width) > infinity(width);
}

/* Keeps the sign and as much of the payload as fits. */
static uint64_t convert_nan(uint64_t bits, unsigned from, unsigned to) {
  uint64_t payload = bits << (64 - fraction_bits(from)) >> (64 - fraction_bits(to));
  return (bits & sign_bit(from) ? sign_bit(to) : 0) | infinity(to) |
         (payload ? payload : quiet_bit(to));
}

static double half_from_bits(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31);
  double fraction = (double)(bits & 1023);
  double value = exponent == 31 ? HUGE_VAL
                 : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                : ldexp(fraction, -24);
  return bits & sign_bit(16) ? -value : value;
}

/* A significand that rounds up carries into the exponent, and from there into infinity. */
static uint64_t half_to_bits(double value) {
  uint64_t sign = signbit(value) ? sign_bit(16) : 0;
  double size = fabs(value);
  int exponent = size < ldexp(1, HALF_MINIMUM_EXPONENT) ? HALF_MINIMUM_EXPONENT : ilogb(size);
  if (exponent > HALF_MAXIMUM_EXPONENT) return sign | infinity(16);
  uint64_t significand = (uint64_t)nearbyint(ldexp(size, 10 - exponent));
  return sign | (((uint64_t)(exponent - HALF_MINIMUM_EXPONENT) << 10) + significand);
}

double float_from_bits(uint64_t bits, unsigned width) {
  if (is_nan(bits, width)) {
    bits = convert_nan(bits, width, 64);
  } else if (width == 16) {
    return half_from_bits(bits);
  } else if (width == 32) {
    uint32_t word = (uint32_t)bits;
    float single;
    memcpy(&single, &word, sizeof single);
    return single;
  }
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

uint64_t float_to_bits(double value, unsigned width) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  if (width == 64) return bits;
  if (is_nan(bits, 64)) return convert_nan(bits, 64, width);
  if (width == 16) return half_to_bits(value);
  float single = (float)value;
  uint32_t word;
  memcpy(&word, &single, sizeof word);
  return word;
}

static bool breaks_flags(unsigned flags, uint64_t bits, unsigned width) {
  return (flags & FLAG_NNAN && is_nan(bits, width)) ||
         (flags & FLAG_NINF && magnitude(bits, width) == infinity(width));
}

/* Bits that are dropped leave a one in the last place kept, so only the final rounding counts. */
static Outcome integer_to_float(const Draft *draft, unsigned from, const uint64_t *operand,
                                uint64_t *result) {
  Wide value;
  wide_load(&value, from, operand);
  if (draft->flags & FLAG_NNEG && wide_is_negative(&value)) return OUTCOME_POISON;
  bool negative = draft->op == OP_SITOFP && wide_is_negative(&value);
  if (negative) wide_negate(&value, &value);

  unsigned width = type_bits(draft->type), length = wide_length(&value);
  unsigned kept = width == 64 ? 64 : DBL_MANT_DIG, dropped = length > kept ? length - kept : 0;
  bool inexact = wide_trailing_zeros(&value) < dropped;
  wide_shift_right(&value, &value, dropped, false);
  double size = ldexp((double)(value.words[0] | inexact), (int)dropped);
  *result = float_to_bits(negative ? -size : size, width);
  return OUTCOME_VALUE;
}

static Outcome float_to_integer(const Draft *draft, double value, uint64_t *result) {
  bool is_signed = draft->op == OP_FPTOSI || draft->op == OP_FPTOSI_SAT;
  bool saturates = draft->op == OP_FPTOSI_SAT || draft->op == OP_FPTOUI_SAT;
  if (!saturates && !isfinite(value)) return OUTCOME_POISON;

  unsigned bits = type_bits(draft->type);
  int exponent = (int)bits + 1; /* Out of every range, for an infinity. */
  double fraction = isnan(value) ? 0 : isinf(value) ? 0.5 : frexp(trunc(fabs(value)), &exponent);
  Wide exact;
  wide_set(&exact, bits + (unsigned)exponent + 64, (int64_t)ldexp(fraction, DBL_MANT_DIG));
  wide_shift_left(&exact, &exact, (unsigned)exponent);
  wide_shift_right(&exact, &exact, DBL_MANT_DIG, false);
  if (value < 0) wide_negate(&exact, &exact);

  if (!saturates && !wide_fits(&exact, bits, is_signed)) return OUTCOME_POISON;
  wide_saturate(&exact, &exact, bits, is_signed);
  wide_store(&exact, result);
  return OUTCOME_VALUE;
}

static bool compare(Opcode op, double left, double right) {
  switch (op) {
  case OP_FOEQ: return left == right;
  case OP_FONE: return islessgreater(left, right);
  case OP_FOLT: return left < right;
  case OP_FOLE: return left <= right;
  case OP_FOGT: return left > right;
  case OP_FOGE: return left >= right;
  case OP_FORD: return !isunordered(left, right);
  default: return !compare(opcode_info[op].inverse, left, right);
  }
}

/* Of two numbers, with -0 below +0. */
static double smaller(double left, double right) {
  return left < right || (left == right && signbit(left)) ? left : right;
}

static double compute(Opcode op, unsigned width, const double *values) {
  double x = values[0], y = values[1], z = values[2];
  switch (op) {
  case OP_FADD: return x + y;
  case OP_FSUB: return x - y;
  case OP_FMUL: return x * y;
  case OP_FDIV: return x / y;
  case OP_FREM: return fmod(x, y);
  case OP_MINNUM:
  case OP_MINIMUM: return smaller(x, y);
  case OP_MAXNUM:
  case OP_MAXIMUM: return -smaller(-x, -y);
  case OP_FMA: return width == 32 ? (double)fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
  case OP_FMULADD: return float_from_bits(float_to_bits(x * y, width), width) + z;
  case OP_SQRT: return sqrt(x);
  case OP_FTRUNC: return trunc(x);
  case OP_ROUND: return round(x);
  case OP_CEIL: return ceil(x);
  case OP_FLOOR: return floor(x);
  case OP_ROUNDEVEN:
  case OP_RINT:
  case OP_NEARBYINT: return nearbyint(x);
  default: return x; /* `fpext` and `fptrunc`. */
  }
}

static uint64_t arithmetic(const Draft *draft, unsigned from, const uint64_t *const *operands) {
  Opcode op = draft->op;
  unsigned width = type_bits(draft->type);
  uint64_t first = *operands[0];
  if (op == OP_FNEG) return first ^ sign_bit(width);
  if (op == OP_FABS) return magnitude(first, width);
  if (op == OP_COPYSIGN) return magnitude(first, width) | (*operands[1] & sign_bit(width));
  if ((op == OP_MINNUM || op == OP_MAXNUM) && is_nan(first, width) != is_nan(*operands[1], width))
    return is_nan(first, width) ? *operands[1] : first;

  double values[3] = {0};
  for (int i = 0; i < opcode_info[op].operands; i++) {
    if (is_nan(*operands[i], from))
      return convert_nan(*operands[i], from, width) | quiet_bit(width);
    values[i] = float_from_bits(*operands[i], from);
  }
  double value = compute(op, width, values);
  return isnan(value) ? infinity(width) | quiet_bit(width) : float_to_bits(value, width);
}

Outcome evaluate_float_lane(const Draft *draft, Type operand_type, const uint64_t *const *operands,
                            uint64_t *result) {
  const OpcodeInfo *info = &opcode_info[draft->op];
  unsigned from = type_bits(operand_type), width = type_bits(draft->type);
  if (info->typing == TYPING_TO_FLOAT) return integer_to_float(draft, from, operands[0], result);

  for (int i = 0; i < info->operands; i++)
    if (breaks_flags(draft->flags, *operands[i], from)) return OUTCOME_POISON;
  double first = float_from_bits(*operands[0], from);
  if (info->typing == TYPING_FROM_FLOAT) return float_to_integer(draft, first, result);
  if (info->typing == TYPING_FLOAT_COMPARE) {
    bool holds = compare(draft->op, first, float_from_bits(*operands[1], from));
    return evaluate_truth(draft, holds, result);
  }

  uint64_t bits = arithmetic(draft, from, operands);
  if (breaks_flags(draft->flags, bits, width)) return OUTCOME_POISON;
  if (draft->flags & FLAG_EXACT && islessgreater(first, float_from_bits(bits, width)))
    return OUTCOME_POISON;
  *result = bits;
  return OUTCOME_VALUE;
}
