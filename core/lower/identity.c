/* Operations in terms of simpler ones of the same type, for the types that no lower rule ever sees:
   odd and wide integers, and vectors. The caller goes on to lower what is made here. */
#include "core/graph/constant.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include "core/target/target.h"

static unsigned width_of(const Function *function, NodeId value) {
  return type_bits(node_type(function, value));
}

static NodeId like(Function *function, NodeId value, int64_t constant) {
  return graph_constant(function, node_type(function, value), constant);
}

static NodeId most_negative(Function *function, Type type) {
  return graph_binary_constant(function, OP_SHL, graph_constant(function, type, 1),
                               type_bits(type) - 1);
}

static NodeId complement(Function *function, NodeId value) {
  return graph_binary_constant(function, OP_BXOR, value, -1);
}

/* 0 or -1. */
static NodeId sign_of(Function *function, NodeId value) {
  return graph_binary_constant(function, OP_ASHR, value, width_of(function, value) - 1);
}

static NodeId with_sign(Function *function, NodeId value, NodeId sign) {
  return graph_binary(function, OP_SUB, graph_binary(function, OP_BXOR, value, sign), sign);
}

/* Whether `result`, which is a + b or a - b, has the wrong sign. */
static NodeId signed_overflow(Function *function, Opcode op, NodeId a, NodeId b, NodeId result) {
  NodeId changed = graph_binary(function, OP_BXOR, result, a);
  NodeId possible = graph_binary(function, OP_BXOR, op == OP_ADD ? result : a, b);
  return graph_binary_constant(function, OP_SLT, graph_binary(function, OP_BAND, changed, possible),
                               0);
}

static NodeId test_overflow(Function *function, Opcode op, NodeId a, NodeId b) {
  switch (op) {
  case OP_UADD_OVERFLOW:
    return graph_binary(function, OP_ULT, graph_binary(function, OP_ADD, a, b), a);
  case OP_USUB_OVERFLOW: return graph_binary(function, OP_ULT, a, b);
  case OP_SADD_OVERFLOW:
    return signed_overflow(function, OP_ADD, a, b, graph_binary(function, OP_ADD, a, b));
  case OP_SSUB_OVERFLOW:
    return signed_overflow(function, OP_SUB, a, b, graph_binary(function, OP_SUB, a, b));
  case OP_UMUL_OVERFLOW:
    return graph_binary_constant(function, OP_NE, graph_binary(function, OP_UMULH, a, b), 0);
  default: {
    NodeId high = graph_binary(function, OP_SMULH, a, b);
    return graph_binary(function, OP_NE, high,
                        sign_of(function, graph_binary(function, OP_MUL, a, b)));
  }
  }
}

static NodeId saturate(Function *function, Opcode op, NodeId a, NodeId b) {
  bool is_signed = op == OP_SADD_SAT || op == OP_SSUB_SAT || op == OP_SSHL_SAT;
  Opcode plain = op == OP_UADD_SAT || op == OP_SADD_SAT   ? OP_ADD
                 : op == OP_USUB_SAT || op == OP_SSUB_SAT ? OP_SUB
                                                          : OP_SHL;
  NodeId result = graph_binary(function, plain, a, b), overflows;
  if (plain == OP_SHL)
    overflows = graph_binary(function, OP_NE, a,
                             graph_binary(function, is_signed ? OP_ASHR : OP_LSHR, result, b));
  else if (is_signed)
    overflows = signed_overflow(function, plain, a, b, result);
  else
    overflows = plain == OP_ADD ? graph_binary(function, OP_ULT, result, a)
                                : graph_binary(function, OP_ULT, a, b);
  /* A signed result overflows toward the side that `a` is on. */
  NodeId largest = complement(function, most_negative(function, node_type(function, a)));
  NodeId limit = is_signed ? graph_binary(function, OP_BXOR, sign_of(function, a), largest)
                           : like(function, a, plain == OP_SUB ? 0 : -1);
  return graph_select(function, overflows, limit, result);
}

/* Wide division is gone by now, so a wide amount is reduced 32 bits at a time. */
static NodeId modulo_width(Function *function, NodeId amount) {
  unsigned width = width_of(function, amount);
  if (is_power_of_two(width)) return graph_binary_constant(function, OP_BAND, amount, width - 1);
  if (width <= 64) return graph_binary_constant(function, OP_UREM, amount, width);
  NodeId rest = graph_constant(function, TYPE_I64, 0);
  for (int64_t start = (int64_t)(width - 1) / 32 * 32; start >= 0; start -= 32) {
    NodeId digit = graph_unary(function, OP_TRUNC, TYPE_I32,
                               graph_binary_constant(function, OP_LSHR, amount, start));
    rest = graph_binary_constant(function, OP_SHL, rest, 32);
    rest = graph_binary(function, OP_BOR, rest, graph_unary(function, OP_ZEXT, TYPE_I64, digit));
    rest = graph_binary_constant(function, OP_UREM, rest, width);
  }
  return graph_unary(function, OP_ZEXT, node_type(function, amount), rest);
}

static NodeId funnel(Function *function, bool leftward, NodeId high, NodeId low, NodeId amount) {
  unsigned width = width_of(function, high);
  NodeId kept = leftward ? high : low, entering = leftward ? low : high;
  Opcode forward = leftward ? OP_SHL : OP_LSHR, backward = leftward ? OP_LSHR : OP_SHL;
  if (width == 1) return kept;
  amount = modulo_width(function, amount);
  if (node_op(function, amount) == OP_CONST) {
    int64_t distance = (int64_t)constant_words(function, amount)[0];
    if (distance == 0) return kept;
    entering = graph_binary_constant(function, backward, entering, width - distance);
  } else {
    /* In two steps, since the amount may be 0. */
    NodeId rest = graph_binary(function, OP_SUB, like(function, amount, width - 1), amount);
    entering = graph_binary(function, backward,
                            graph_binary_constant(function, backward, entering, 1), rest);
  }
  return graph_binary(function, OP_BOR, graph_binary(function, forward, kept, amount), entering);
}

static NodeId high_product(Function *function, Opcode extension, NodeId a, NodeId b) {
  Type type = node_type(function, a);
  Type wide = type_with_lane(type, type_integer(2 * type_bits(type)));
  NodeId left = graph_unary(function, extension, wide, a);
  NodeId product = graph_binary(function, OP_MUL, left, graph_unary(function, extension, wide, b));
  return graph_unary(function, OP_TRUNC, type,
                     graph_binary_constant(function, OP_LSHR, product, type_bits(type)));
}

static unsigned fraction_bits(Type type) { return type_bits(type) == 32 ? 23 : 52; }
static int64_t exponent_bias(Type type) { return type_bits(type) == 32 ? 127 : 1023; }

/* 2^exponent, or infinity; with a minus sign if `negative`. */
static NodeId power_of_two(Function *function, Type type, unsigned exponent, bool negative) {
  int64_t bias = exponent_bias(type);
  uint64_t field = (uint64_t)(bias + (exponent > bias ? bias + 1 : exponent));
  uint64_t sign = (uint64_t)negative << (type_bits(type) - 1);
  return graph_constant(function, type, (int64_t)(sign | field << fraction_bits(type)));
}

static NodeId convert_saturating(Function *function, bool is_signed, Type type, NodeId value) {
  Type from = node_type(function, value);
  unsigned magnitude = type_bits(type) - is_signed;
  NodeId zero = graph_constant(function, type, 0);
  NodeId least = is_signed ? most_negative(function, type) : zero;
  NodeId floor =
      is_signed ? power_of_two(function, from, magnitude, true) : graph_constant(function, from, 0);
  NodeId ceiling = power_of_two(function, from, magnitude, false);
  NodeId result = graph_unary(function, is_signed ? OP_FPTOSI : OP_FPTOUI, type, value);
  result = graph_select(function, graph_binary(function, OP_FOLT, floor, value), result, least);
  result = graph_select(function, graph_binary(function, OP_FOLE, ceiling, value),
                        complement(function, least), result);
  return is_signed
             ? graph_select(function, graph_binary(function, OP_FOEQ, value, value), result, zero)
             : result;
}

static NodeId change_sign(Function *function, Opcode op, NodeId a, NodeId b) {
  Type type = node_type(function, a), integer = type_with_lane(type, type_integer(type_bits(type)));
  NodeId sign = most_negative(function, integer);
  NodeId bits = graph_unary(function, OP_BITCAST, integer, a);
  bits = op == OP_FNEG ? graph_binary(function, OP_BXOR, bits, sign)
                       : graph_binary(function, OP_BAND, bits, complement(function, sign));
  if (op == OP_COPYSIGN) {
    sign = graph_binary(function, OP_BAND, graph_unary(function, OP_BITCAST, integer, b), sign);
    bits = graph_binary(function, OP_BOR, bits, sign);
  }
  return graph_unary(function, OP_BITCAST, type, bits);
}

NodeId lower_by_identity(Function *function, NodeId node) {
  Node old = *node_at(function, node);
  NodeId a = old.count > 0 ? node_operand(function, node, 0) : 0;
  NodeId b = old.count > 1 ? node_operand(function, node, 1) : 0;
  NodeId c = old.count > 2 ? node_operand(function, node, 2) : 0;
  if (opcode_info[old.op].typing == TYPING_OVERFLOW) return test_overflow(function, old.op, a, b);
  switch (old.op) {
  case OP_SMIN: return graph_select(function, graph_binary(function, OP_SLT, a, b), a, b);
  case OP_SMAX: return graph_select(function, graph_binary(function, OP_SGT, a, b), a, b);
  case OP_UMIN: return graph_select(function, graph_binary(function, OP_ULT, a, b), a, b);
  case OP_UMAX: return graph_select(function, graph_binary(function, OP_UGT, a, b), a, b);
  case OP_ABS: return with_sign(function, a, sign_of(function, a));
  case OP_UADD_SAT:
  case OP_SADD_SAT:
  case OP_USUB_SAT:
  case OP_SSUB_SAT:
  case OP_USHL_SAT:
  case OP_SSHL_SAT: return saturate(function, old.op, a, b);
  case OP_ROTL:
  case OP_ROTR: return funnel(function, old.op == OP_ROTL, a, a, b);
  case OP_FSHL:
  case OP_FSHR:
    if (a == b && target_is_legal(function, OP_ROTL, old.type, TYPE_VOID))
      return graph_binary(
          function, OP_ROTL, a,
          old.op == OP_FSHL ? c : graph_binary(function, OP_SUB, like(function, c, 0), c));
    return funnel(function, old.op == OP_FSHL, a, b, c);
  case OP_UMULH: return high_product(function, OP_ZEXT, a, b);
  case OP_SMULH: return high_product(function, OP_SEXT, a, b);
  case OP_SEXT_INREG: {
    int64_t spare = type_bits(old.type) - old.attribute;
    return graph_binary_constant(function, OP_ASHR,
                                 graph_binary_constant(function, OP_SHL, a, spare), spare);
  }
  case OP_FPTOSI_SAT:
  case OP_FPTOUI_SAT: return convert_saturating(function, old.op == OP_FPTOSI_SAT, old.type, a);
  case OP_FNEG:
  case OP_FABS:
  case OP_COPYSIGN: return change_sign(function, old.op, a, b);
  case OP_FMULADD: return graph_binary(function, OP_FADD, graph_binary(function, OP_FMUL, a, b), c);
  default: return 0;
  }
}

/* The top 64 bits are converted, with the lowest set if any below them is, so that they round as
   the whole would; the scaling is exact. */
static NodeId unsigned_to_float(Function *function, Type type, NodeId value) {
  Type wide = node_type(function, value);
  NodeId zeros = graph_unary(function, OP_TRUNC, TYPE_I64, make_unary(function, OP_CTLZ, value));
  NodeId excess = graph_binary(function, OP_SUB,
                               graph_constant(function, TYPE_I64, type_bits(wide) - 64), zeros);
  excess = graph_binary_constant(function, OP_SMAX, excess, 0);
  NodeId amount = graph_unary(function, OP_ZEXT, wide, excess);
  NodeId top = graph_binary(function, OP_LSHR, value, amount);
  NodeId inexact =
      graph_binary(function, OP_NE, graph_binary(function, OP_SHL, top, amount), value);
  NodeId word = graph_unary(function, OP_TRUNC, TYPE_I64, top);
  word = graph_binary(function, OP_BOR, word, graph_unary(function, OP_ZEXT, TYPE_I64, inexact));
  NodeId scale = graph_binary_constant(function, OP_SMIN, excess, exponent_bias(type));
  scale = graph_binary_constant(function, OP_ADD, scale, exponent_bias(type));
  scale = graph_binary_constant(function, OP_SHL, scale, fraction_bits(type));
  scale = graph_resize(function, OP_ZEXT, type_integer(type_bits(type)), scale);
  scale = graph_unary(function, OP_BITCAST, type, scale);
  return graph_binary(function, OP_FMUL, graph_unary(function, OP_UITOFP, type, word), scale);
}

/* From 2^52 on a double is its significand, shifted left. */
static NodeId float_to_integer(Function *function, Type type, NodeId value) {
  if (node_type(function, value) != TYPE_DOUBLE)
    value = graph_unary(function, OP_FPEXT, TYPE_DOUBLE, value);
  NodeId bits = graph_unary(function, OP_BITCAST, TYPE_I64, value);
  NodeId exponent = graph_binary_constant(function, OP_LSHR, bits, 52);
  exponent = graph_binary_constant(function, OP_BAND, exponent, 0x7ff);
  exponent = graph_binary_constant(function, OP_ADD, exponent, -(1023 + 52));
  NodeId significand = graph_binary_constant(function, OP_BAND, bits, (int64_t)low_mask(52));
  significand = graph_binary_constant(function, OP_BOR, significand, (int64_t)1 << 52);
  significand = with_sign(function, significand, sign_of(function, bits));
  NodeId word = graph_select(function, graph_binary_constant(function, OP_SLT, exponent, 0),
                             graph_unary(function, OP_FPTOSI, TYPE_I64, value), significand);
  NodeId amount =
      graph_unary(function, OP_ZEXT, type, graph_binary_constant(function, OP_SMAX, exponent, 0));
  return graph_binary(function, OP_SHL, graph_unary(function, OP_SEXT, type, word), amount);
}

NodeId lower_wide_conversion(Function *function, NodeId node) {
  static const char *const to_float[2][2] = {{"__floatuntisf", "__floatuntidf"},
                                             {"__floattisf", "__floattidf"}};
  static const char *const from_float[2][2] = {{"__fixunssfti", "__fixunsdfti"},
                                               {"__fixsfti", "__fixdfti"}};
  Opcode op = node_op(function, node);
  REQUIRE(function->context,
          op == OP_SITOFP || op == OP_UITOFP || op == OP_FPTOSI || op == OP_FPTOUI);
  Type type = node_type(function, node);
  NodeId value = node_operand(function, node, 0);
  bool is_signed = op == OP_SITOFP || op == OP_FPTOSI;
  if (type_is_integer(type)) {
    if (type_bits(type) > 128) return float_to_integer(function, type, value);
    const char *name = from_float[is_signed][node_type(function, value) == TYPE_DOUBLE];
    return graph_resize(function, OP_ZEXT, type,
                        graph_library_call(function, name, TYPE_I128, 1, &value));
  }
  if (width_of(function, value) <= 128) {
    value = graph_resize(function, is_signed ? OP_SEXT : OP_ZEXT, TYPE_I128, value);
    return graph_library_call(function, to_float[is_signed][type == TYPE_DOUBLE], type, 1, &value);
  }
  if (!is_signed) return unsigned_to_float(function, type, value);
  NodeId magnitude = unsigned_to_float(function, type, make_unary(function, OP_ABS, value));
  return graph_select(function, graph_binary_constant(function, OP_SLT, value, 0),
                      make_unary(function, OP_FNEG, magnitude), magnitude);
}
