/* Integer lanes, as LLVM's language reference defines them.

   The general path works at any width: it computes the mathematical result in a `Wide` of over
   twice the width, and then asks whether that fits. The commonest operations on one word take a
   short cut, which gives up wherever a flag or an edge case would need thought. */
#include "core/graph/evaluate.h"
#include "core/graph/evaluate_float.h"
#include "core/graph/wide.h"
#include "core/support/bits.h"

static bool is_signed_compare(Opcode op) {
  return op == OP_SLT || op == OP_SLE || op == OP_SGT || op == OP_SGE;
}

/* `order` is negative, zero or positive. */
static bool compare_holds(Opcode op, int order) {
  switch (op) {
  case OP_EQ: return order == 0;
  case OP_NE: return order != 0;
  case OP_ULT:
  case OP_SLT: return order < 0;
  case OP_ULE:
  case OP_SLE: return order <= 0;
  case OP_UGT:
  case OP_SGT: return order > 0;
  default: return order >= 0;
  }
}

Outcome evaluate_truth(const Draft *draft, bool holds, uint64_t *result) {
  unsigned bits = type_bits(draft->type);
  for (unsigned i = 0; i < words_for_bits(bits); i++)
    result[i] = holds ? low_mask(bits - i * 64) : 0;
  return OUTCOME_VALUE;
}

/* Returns false to leave the operation to the general path. */
static bool short_cut(const Draft *draft, unsigned bits, uint64_t x, uint64_t y, uint64_t *result) {
  int64_t signed_x = sign_extend(x, bits), signed_y = sign_extend(y, bits);
  if (opcode_info[draft->op].typing == TYPING_COMPARE) {
    int order = is_signed_compare(draft->op) ? (signed_x > signed_y) - (signed_x < signed_y)
                                             : (x > y) - (x < y);
    evaluate_truth(draft, compare_holds(draft->op, order), result);
    return true;
  }

  bool small = x <= low_mask((bits - 1) / 2) && y <= low_mask((bits - 1) / 2);
  bool wraps_safely = !draft->flags || (small && bits > 2),
       shifts_safely = !draft->flags && y < bits;
  bool safe = !draft->flags;
  uint64_t value = 0;
  switch (draft->op) {
  case OP_ADD:
  case OP_PTRADD: value = x + y, safe = wraps_safely; break;
  case OP_MUL: value = x * y, safe = wraps_safely; break;
  case OP_SUB: value = x - y, safe = wraps_safely && (safe || x >= y); break;
  case OP_BAND: value = x & y; break;
  case OP_BOR: value = x | y; break;
  case OP_BXOR: value = x ^ y; break;
  case OP_SHL: value = x << y % 64, safe = shifts_safely; break;
  case OP_LSHR: value = x >> y % 64, safe = shifts_safely; break;
  case OP_ASHR: value = (uint64_t)(signed_x >> y % 64), safe = shifts_safely; break;
  case OP_UDIV:
  case OP_UREM:
    if (y == 0) return false;
    value = draft->op == OP_UDIV ? x / y : x % y;
    break;
  case OP_SDIV:
  case OP_SREM:
    if (signed_y == 0 || signed_y == -1) return false;
    value = (uint64_t)(draft->op == OP_SDIV ? signed_x / signed_y : signed_x % signed_y);
    break;
  case OP_SEXT: value = (uint64_t)signed_x; break;
  case OP_ZEXT:
  case OP_AEXT:
  case OP_TRUNC:
  case OP_INTTOPTR:
  case OP_PTRTOINT:
  case OP_BITCAST: value = x; break;
  default: return false;
  }
  if (safe) *result = value & low_mask(type_bits(draft->type));
  return safe;
}

/* An `add`, `sub`, `mul` or `shl` without loss. A shift amount is below the width. */
static void exactly(Wide *exact, Opcode op, const Wide *x, const Wide *y, bool is_signed) {
  Wide right;
  wide_resize(exact, x, 2 * x->bits + 1, is_signed);
  wide_resize(&right, y, exact->bits, is_signed);
  switch (op) {
  case OP_ADD: wide_add(exact, exact, &right); break;
  case OP_SUB: wide_subtract(exact, exact, &right); break;
  case OP_MUL: wide_multiply(exact, exact, &right); break;
  default: wide_shift_left(exact, exact, (unsigned)y->words[0]); break;
  }
}

static bool overflows(Opcode op, const Wide *x, const Wide *y, bool is_signed) {
  Wide exact;
  exactly(&exact, op, x, y, is_signed);
  return !wide_fits(&exact, x->bits, is_signed);
}

static bool shifts_too_far(const Wide *amount) {
  return wide_length(amount) > 32 || amount->words[0] >= amount->bits;
}

static Outcome wrapping(Opcode op, unsigned flags, Wide *x, const Wide *y) {
  if (op == OP_SHL && shifts_too_far(y)) return OUTCOME_POISON;
  if (flags & FLAG_NUW && overflows(op, x, y, false)) return OUTCOME_POISON;
  if (flags & FLAG_NSW && overflows(op, x, y, true)) return OUTCOME_POISON;
  Wide exact;
  exactly(&exact, op, x, y, false);
  wide_resize(x, &exact, x->bits, false);
  return OUTCOME_VALUE;
}

static Outcome saturating(Opcode op, Wide *x, const Wide *y, bool is_signed) {
  if (op == OP_SHL && shifts_too_far(y)) return OUTCOME_POISON;
  Wide exact;
  exactly(&exact, op, x, y, is_signed);
  wide_saturate(x, &exact, x->bits, is_signed);
  return OUTCOME_VALUE;
}

static Outcome overflow_test(Opcode op, Wide *x, const Wide *y, bool is_signed) {
  wide_set(x, 1, overflows(op, x, y, is_signed));
  return OUTCOME_VALUE;
}

static Outcome high_product(Wide *x, const Wide *y, bool is_signed) {
  Wide exact;
  exactly(&exact, OP_MUL, x, y, is_signed);
  wide_shift_right(&exact, &exact, x->bits, false);
  wide_resize(x, &exact, x->bits, false);
  return OUTCOME_VALUE;
}

static Outcome divide(const Draft *draft, Wide *x, Wide *y) {
  bool is_signed = draft->op == OP_SDIV || draft->op == OP_SREM;
  bool negative_x = is_signed && wide_is_negative(x), negative_y = is_signed && wide_is_negative(y);
  if (!wide_length(y)) return OUTCOME_UNDEFINED;
  if (negative_x) wide_negate(x, x);
  if (negative_y) wide_negate(y, y);
  Wide quotient, remainder;
  wide_divide(&quotient, &remainder, x, y);
  if (negative_x && negative_y && wide_is_negative(&quotient)) return OUTCOME_UNDEFINED;
  if (draft->flags & FLAG_EXACT && wide_length(&remainder)) return OUTCOME_POISON;

  bool wants_quotient = draft->op == OP_SDIV || draft->op == OP_UDIV;
  wide_load(x, x->bits, wants_quotient ? quotient.words : remainder.words);
  if (wants_quotient ? negative_x != negative_y : negative_x) wide_negate(x, x);
  return OUTCOME_VALUE;
}

static Outcome shift_right(const Draft *draft, Wide *x, const Wide *y) {
  if (shifts_too_far(y)) return OUTCOME_POISON;
  if (draft->flags & FLAG_EXACT && wide_trailing_zeros(x) < y->words[0]) return OUTCOME_POISON;
  wide_shift_right(x, x, (unsigned)y->words[0], draft->op == OP_ASHR);
  return OUTCOME_VALUE;
}

/* Leaves the result in `high`, which `low` may be. */
static Outcome funnel(Wide *high, const Wide *low, const Wide *amount, bool leftwards) {
  unsigned bits = high->bits;
  Unsigned128 rest = 0;
  for (unsigned i = words_for_bits(bits); i-- > 0;) rest = (rest << 64 | amount->words[i]) % bits;
  unsigned left = leftwards ? (unsigned)rest : bits - (unsigned)rest;
  Wide from_low;
  wide_shift_right(&from_low, low, bits - left, false);
  wide_shift_left(high, high, left);
  wide_add(high, high, &from_low);
  return OUTCOME_VALUE;
}

static Outcome bitwise(const Draft *draft, Wide *x, const Wide *y) {
  for (unsigned i = 0; i < words_for_bits(x->bits); i++) {
    uint64_t both = x->words[i] & y->words[i], either = x->words[i] | y->words[i];
    if (draft->flags & FLAG_DISJOINT && both) return OUTCOME_POISON;
    x->words[i] = draft->op == OP_BAND ? both : draft->op == OP_BOR ? either : either - both;
  }
  return OUTCOME_VALUE;
}

static Outcome choose(Wide *x, const Wide *y, Opcode keeps_first) {
  if (!compare_holds(keeps_first, wide_compare(x, y, is_signed_compare(keeps_first))))
    wide_load(x, y->bits, y->words);
  return OUTCOME_VALUE;
}

static Outcome count_bits(const Draft *draft, Wide *x) {
  if (draft->flags & FLAG_ZERO_POISON && !wide_length(x)) return OUTCOME_POISON;
  unsigned count = 0;
  if (draft->op == OP_CTLZ) count = x->bits - wide_length(x);
  if (draft->op == OP_CTTZ) count = wide_trailing_zeros(x);
  for (unsigned i = 0; draft->op == OP_CTPOP && i < words_for_bits(x->bits); i++)
    count += (unsigned)__builtin_popcountll(x->words[i]);
  wide_set(x, x->bits, count);
  return OUTCOME_VALUE;
}

/* Reverses the order of groups of `unit` bits. */
static Outcome reverse(Wide *x, unsigned unit) {
  if (x->bits % unit) return OUTCOME_UNKNOWN;
  Wide reversed;
  wide_set(&reversed, x->bits, 0);
  for (unsigned i = 0; i < x->bits; i++)
    if (wide_bit(x, i)) wide_flip_bit(&reversed, x->bits - unit - (i - i % unit) + i % unit);
  wide_load(x, x->bits, reversed.words);
  return OUTCOME_VALUE;
}

static Outcome resize(const Draft *draft, Wide *x) {
  unsigned bits = type_bits(draft->type);
  if (draft->flags & FLAG_NNEG && wide_is_negative(x)) return OUTCOME_POISON;
  if (draft->flags & FLAG_NUW && wide_length(x) > bits) return OUTCOME_POISON;
  if (draft->flags & FLAG_NSW && !wide_fits(x, bits, true)) return OUTCOME_POISON;
  wide_resize(x, x, bits, draft->op == OP_SEXT);
  return OUTCOME_VALUE;
}

/* Leaves the result in `x`. */
static Outcome general(const Draft *draft, Wide *x, Wide *y, const Wide *z) {
  switch (draft->op) {
  case OP_PTRADD: return wrapping(OP_ADD, 0, x, y);
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_SHL: return wrapping(draft->op, draft->flags, x, y);
  case OP_UDIV:
  case OP_SDIV:
  case OP_UREM:
  case OP_SREM: return divide(draft, x, y);
  case OP_LSHR:
  case OP_ASHR: return shift_right(draft, x, y);
  case OP_ROTL: return funnel(x, x, y, true);
  case OP_ROTR: return funnel(x, x, y, false);
  case OP_FSHL: return funnel(x, y, z, true);
  case OP_FSHR: return funnel(x, y, z, false);
  case OP_BAND:
  case OP_BOR:
  case OP_BXOR: return bitwise(draft, x, y);
  case OP_SMIN: return choose(x, y, OP_SLT);
  case OP_SMAX: return choose(x, y, OP_SGT);
  case OP_UMIN: return choose(x, y, OP_ULT);
  case OP_UMAX: return choose(x, y, OP_UGT);
  case OP_UMULH: return high_product(x, y, false);
  case OP_SMULH: return high_product(x, y, true);
  case OP_UADD_SAT: return saturating(OP_ADD, x, y, false);
  case OP_SADD_SAT: return saturating(OP_ADD, x, y, true);
  case OP_USUB_SAT: return saturating(OP_SUB, x, y, false);
  case OP_SSUB_SAT: return saturating(OP_SUB, x, y, true);
  case OP_USHL_SAT: return saturating(OP_SHL, x, y, false);
  case OP_SSHL_SAT: return saturating(OP_SHL, x, y, true);
  case OP_UADD_OVERFLOW: return overflow_test(OP_ADD, x, y, false);
  case OP_SADD_OVERFLOW: return overflow_test(OP_ADD, x, y, true);
  case OP_USUB_OVERFLOW: return overflow_test(OP_SUB, x, y, false);
  case OP_SSUB_OVERFLOW: return overflow_test(OP_SUB, x, y, true);
  case OP_UMUL_OVERFLOW: return overflow_test(OP_MUL, x, y, false);
  case OP_SMUL_OVERFLOW: return overflow_test(OP_MUL, x, y, true);
  case OP_CTLZ:
  case OP_CTTZ:
  case OP_CTPOP: return count_bits(draft, x);
  case OP_BSWAP: return reverse(x, 8);
  case OP_BITREVERSE: return reverse(x, 1);
  case OP_ABS:
    if (wide_is_negative(x)) wide_negate(x, x);
    return draft->flags & FLAG_NSW && wide_is_negative(x) ? OUTCOME_POISON : OUTCOME_VALUE;
  case OP_SEXT_INREG:
    wide_resize(x, x, draft->attribute, true);
    wide_resize(x, x, type_bits(draft->type), true);
    return OUTCOME_VALUE;
  case OP_ASSERT_ZEXT: return wide_length(x) <= draft->attribute ? OUTCOME_VALUE : OUTCOME_POISON;
  case OP_ASSERT_SEXT: return wide_fits(x, draft->attribute, true) ? OUTCOME_VALUE : OUTCOME_POISON;
  case OP_VSCALE: return OUTCOME_VALUE;
  default: return resize(draft, x);
  }
}

Outcome evaluate_lane(const Draft *draft, Type operand_type, const uint64_t *const *operands,
                      uint64_t *result) {
  if (opcode_is_selected(draft->op)) return OUTCOME_UNKNOWN;
  const OpcodeInfo *info = &opcode_info[draft->op];
  unsigned bits = type_bits(operand_type);
  if (opcode_computes_float(draft->op))
    return type_is_long_float(operand_type) || type_is_long_float(draft->type)
               ? OUTCOME_UNKNOWN
               : evaluate_float_lane(draft, operand_type, operands, result);
  switch (info->typing) {
  case TYPING_BITCAST:
    if (bits != type_bits(draft->type)) return OUTCOME_UNKNOWN;
    break;
  case TYPING_INTEGER:
  case TYPING_COMPARE:
  case TYPING_OVERFLOW:
  case TYPING_EXTEND:
  case TYPING_TRUNCATE:
  case TYPING_TO_POINTER:
  case TYPING_FROM_POINTER:
  case TYPING_PTRADD: break;
  default: return OUTCOME_UNKNOWN;
  }

  const uint64_t *second = operands[info->operands > 1], *last = operands[info->operands - 1];
  if (bits <= 64 && type_bits(draft->type) <= 64 &&
      short_cut(draft, bits, *operands[0], *second, result))
    return OUTCOME_VALUE;

  Wide x, y, z;
  wide_load(&x, bits, operands[0]);
  wide_load(&y, bits, second);
  wide_load(&z, bits, last);
  if (info->typing == TYPING_COMPARE) {
    int order = wide_compare(&x, &y, is_signed_compare(draft->op));
    return evaluate_truth(draft, compare_holds(draft->op, order), result);
  }
  Outcome outcome = general(draft, &x, &y, &z);
  if (outcome == OUTCOME_VALUE) wide_store(&x, result);
  return outcome;
}
