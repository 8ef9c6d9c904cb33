/* Floating-point intrinsics that have no opcode: calls of the C library, and tests of bits. */
#include "core/graph/build.h"
#include "core/graph/evaluate.h"
#include "core/graph/long_float.h"
#include "core/llvm/intrinsics.h"
#include "core/target/convention.h"
#include <stdio.h>

typedef struct RoutineName {
  char text[32];
} RoutineName;

static bool is_named(const IntrinsicCall *call, const char *name) {
  return strlen(name) == call->name_length && memcmp(call->name, name, call->name_length) == 0;
}

/* The library has nothing for `half`, which goes through `float`. */
static Type working_type(const IntrinsicCall *call) {
  intrinsic_require(call, call->count > 0 && type_is_float(call->types[0]) &&
                              type_lanes(call->types[0]) == type_lanes(call->type));
  return type_is_half(call->types[0]) ? TYPE_FLOAT : type_lane(call->types[0]);
}

/* The C library has `l` for the target's `long double`, and the runtime library `tf` for whichever
   128 bits that is. */
static RoutineName routine_name(const IntrinsicCall *call, Type type) {
  const Target *target = call->reader->module->target;
  Type long_double = target ? target->tables->convention->long_double : type;
  const char *suffix = "l";
  char mode = type == TYPE_EXTENDED ? 'x' : 't';
  if (!type_is_long_float(type)) {
    suffix = type == TYPE_DOUBLE ? "" : "f";
    mode = type == TYPE_DOUBLE ? 'd' : 's';
  } else if (type == TYPE_QUAD && long_double != TYPE_QUAD) {
    suffix = "f128";
    if (long_double == TYPE_DOUBLE_DOUBLE) mode = 'k';
  } else if (type != long_double) {
    READER_FAIL(call->reader, call->position, "the target's C library has nothing for the type %s",
                type_name(type).text);
  }
  RoutineName name;
  if (is_named(call, "powi")) {
    (void)snprintf(name.text, sizeof name.text, "__powi%cf2", mode);
  } else {
    (void)snprintf(name.text, sizeof name.text, "%.*s%s", (int)call->name_length, call->name,
                   suffix);
  }
  return name;
}

static NodeId convert(Reader *reader, NodeId value, Type to) {
  Type from = node_type(reader->function, value);
  if (from == to) return value;
  bool widens = type_bits(from) < type_bits(to);
  Opcode op = type_is_float(to) ? (widens ? OP_FPEXT : OP_FPTRUNC) : (widens ? OP_SEXT : OP_TRUNC);
  return reader_unary(reader, op, to, value);
}

NodeId expand_library_call(IntrinsicCall *call) {
  Reader *reader = call->reader;
  Type type = working_type(call);
  bool takes_integer = is_named(call, "powi") || is_named(call, "ldexp");
  bool is_binary = takes_integer || is_named(call, "pow") || is_named(call, "atan2");
  bool gives_integer = is_named(call, "lround") || is_named(call, "llround") ||
                       is_named(call, "lrint") || is_named(call, "llrint");
  intrinsic_require(
      call, call->count == 1U + is_binary &&
                (gives_integer ? type_is_integer(call->type) : call->type == call->types[0]));
  if (is_binary)
    intrinsic_require(call, takes_integer ? type_lane(call->types[1]) == TYPE_I32
                                          : call->types[1] == call->type);
  RoutineName name = routine_name(call, type);
  uint32_t base = reader->stack.count;
  for (uint32_t lane = 0; lane < type_lanes(call->type); lane++) {
    NodeId arguments[2];
    for (uint32_t index = 0; index < call->count; index++)
      arguments[index] = convert(reader, reader_lane(reader, call->arguments[index], lane),
                                 index && takes_integer ? TYPE_I32 : type);
    NodeId result = graph_library_call(reader->function, name.text, gives_integer ? TYPE_I64 : type,
                                       call->count, arguments);
    reader_push(reader, convert(reader, result, type_lane(call->type)));
  }
  return reader_gather_lanes(reader, call->type, base);
}

/* The library returns the second result through a pointer, and `sincos` the first as well. */
NodeId expand_two_results(IntrinsicCall *call) {
  Reader *reader = call->reader;
  Type type = working_type(call), stored = is_named(call, "frexp") ? TYPE_I32 : type;
  uint32_t lanes = type_lanes(call->type), base = reader->stack.count;
  intrinsic_require(call, call->count == 1 && call->second_type &&
                              type_lanes(call->second_type) == lanes);
  bool stores_both = is_named(call, "sincos");
  RoutineName name = routine_name(call, type);
  unsigned size_log2 = type_is_long_float(type) ? 4 : 3;
  NodeId arguments[3] = {0};
  for (unsigned index = 1; index < 2U + stores_both; index++)
    arguments[index] = reader_slot(reader, 1U << size_log2, size_log2);
  NodeId *seconds = ARENA_ARRAY(reader->function->scratch, NodeId, lanes);
  for (uint32_t lane = 0; lane < lanes; lane++) {
    arguments[0] = convert(reader, reader_lane(reader, call->arguments[0], lane), type);
    NodeId first = graph_library_call(reader->function, name.text, stores_both ? TYPE_VOID : type,
                                      2U + stores_both, arguments);
    if (stores_both) first = reader_load(reader, type, arguments[1], 3);
    reader_push(reader, convert(reader, first, type_lane(call->type)));
    seconds[lane] = convert(reader, reader_load(reader, stored, arguments[1 + stores_both], 3),
                            type_lane(call->second_type));
  }
  NodeId result = reader_gather_lanes(reader, call->type, base);
  for (uint32_t lane = 0; lane < lanes; lane++) reader_push(reader, seconds[lane]);
  call->second = reader_gather_lanes(reader, call->second_type, base);
  return result;
}

/* Taken as integers, the magnitudes of floats rise through these classes in order. */
enum { ZERO, SUBNORMAL, NORMAL, INFINITE, SIGNALING_NAN, QUIET_NAN, CLASS_COUNT };

static NodeId with_bits(Reader *reader, Opcode op, NodeId value, Unsigned128 bits) {
  Function *function = reader->function;
  return reader_binary(reader, op, value,
                       graph_constant_128(function, node_type(function, value), bits));
}

/* Or-s onto `test` whether `bits` less `sign` lies in one of the classes, a run of them at a time.
 */
static NodeId test_classes(Reader *reader, NodeId test, NodeId bits, FloatLandmarks marks,
                           Unsigned128 sign, unsigned classes) {
  const Unsigned128 starts[CLASS_COUNT + 1] = {0,
                                               1,
                                               marks.least_normal,
                                               marks.infinity,
                                               marks.infinity + 1,
                                               marks.infinity + marks.quiet,
                                               marks.sign};
  while (classes) {
    unsigned first = trailing_zeros(classes), after = first + trailing_zeros(~(classes >> first));
    Unsigned128 start = sign + starts[first], length = starts[after] - starts[first];
    classes &= ~0U << after;
    NodeId inside;
    if (length == 1) {
      inside = with_bits(reader, OP_EQ, bits, start);
    } else {
      NodeId offset = start ? with_bits(reader, OP_ADD, bits, -start) : bits;
      inside = with_bits(reader, OP_ULT, offset, length);
    }
    test = test ? reader_binary(reader, OP_BOR, test, inside) : inside;
  }
  return test;
}

NodeId expand_float_class(IntrinsicCall *call) {
  /* The bit of LLVM's mask for each class. */
  static const uint8_t positive_bits[CLASS_COUNT] = {6, 7, 8, 9, 0, 1};
  static const uint8_t negative_bits[CLASS_COUNT] = {5, 4, 3, 2, 0, 1};
  Reader *reader = call->reader;
  uint64_t mask = intrinsic_immediate(call, 1);
  intrinsic_require(call, type_is_float(call->types[0]));
  unsigned positive = 0, negative = 0;
  for (unsigned index = 0; index < CLASS_COUNT; index++) {
    positive |= (unsigned)(mask >> positive_bits[index] & 1) << index;
    negative |= (unsigned)(mask >> negative_bits[index] & 1) << index;
  }
  Type type = type_with_lane(call->types[0], type_integer(type_bits(call->types[0])));
  NodeId bits = reader_unary(reader, OP_BITCAST, type, call->arguments[0]), test = 0;
  if (type_lane(call->types[0]) == TYPE_DOUBLE_DOUBLE) {
    if (reader->module->big_endian) bits = with_bits(reader, OP_LSHR, bits, 64);
    bits = reader_unary(reader, OP_TRUNC, type_with_lane(type, TYPE_I64), bits);
  }
  FloatLandmarks marks = float_landmarks(call->types[0]);
  unsigned both = positive & negative;
  if (both)
    test = test_classes(reader, test, with_bits(reader, OP_BAND, bits, marks.sign - 1), marks, 0,
                        both);
  test = test_classes(reader, test, bits, marks, 0, positive & ~both);
  test = test_classes(reader, test, bits, marks, marks.sign, negative & ~both);
  return test ? test : graph_constant(reader->function, type_with_lane(type, TYPE_I1), 0);
}

/* All that it changes in these formats is a signaling NaN, to a quiet one. */
NodeId expand_canonicalize(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 1);
  NodeId value = call->arguments[0], is_nan = reader_binary(reader, OP_FUNO, value, value);
  return reader_select(reader, is_nan, reader_binary(reader, OP_FADD, value, value), value);
}

/* `op` gives NaN for a NaN, so each NaN first gives way to the other operand. */
NodeId expand_extreme_number(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 2);
  NodeId x = call->arguments[0], y = call->arguments[1];
  NodeId left = reader_select(reader, reader_binary(reader, OP_FUNO, x, x), y, x);
  NodeId right = reader_select(reader, reader_binary(reader, OP_FUNO, y, y), x, y);
  return reader_binary(reader, call->op, left, right);
}

/* These keep a `half` in an i16. */
NodeId expand_half_conversion(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 1);
  NodeId value = call->arguments[0];
  if (call->op == OP_FPTRUNC)
    return reader_unary(reader, OP_BITCAST, TYPE_I16,
                        reader_unary(reader, OP_FPTRUNC, TYPE_HALF, value));
  return reader_unary(reader, OP_FPEXT, call->type,
                      reader_unary(reader, OP_BITCAST, TYPE_HALF, value));
}

/* The same float, of which no combine knows anything, and which is computed by this point. */
static NodeId conceal(Reader *reader, NodeId slot, NodeId value) {
  NodeId operands[] = {value, slot};
  uint32_t access = access_make(32, 2, ORDERING_NONE);
  reader_emit(reader, (Draft){OP_STORE, FLAG_VOLATILE, TYPE_VOID, access, 2, operands});
  return reader_emit(reader, (Draft){OP_LOAD, FLAG_VOLATILE, TYPE_FLOAT, access, 1, &slot});
}

/* 1 if a small step leads away from `start`, else 0. */
static NodeId step_moves(Reader *reader, NodeId slot, double start, double step) {
  NodeId terms[2];
  for (unsigned index = 0; index < 2; index++) {
    int64_t bits = (int64_t)float_to_bits(index ? step : start, 32);
    terms[index] = conceal(reader, slot, graph_constant(reader->function, TYPE_FLOAT, bits));
  }
  NodeId sum = conceal(reader, slot, reader_binary(reader, OP_FADD, terms[0], terms[1]));
  return reader_unary(reader, OP_ZEXT, TYPE_I32, reader_binary(reader, OP_FUNE, sum, terms[0]));
}

/* Three inexact sums show the mode on any processor: 0 is toward zero, 1 to nearest, 2 upward and
   3 downward. The status flag that they set is one that code without `strictfp` may not rely on. */
NodeId expand_rounding_mode(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, !call->count);
  const double step = 0x1p-30;
  NodeId slot = reader_slot(reader, 4, 2);
  NodeId upward = step_moves(reader, slot, 1, step);
  NodeId downward = step_moves(reader, slot, -1, -step);
  NodeId downward_or_to_zero = step_moves(reader, slot, 1, -step);
  NodeId mode = reader_binary(reader, OP_ADD, reader_binary_constant(reader, OP_ADD, upward, 1),
                              reader_binary_constant(reader, OP_MUL, downward, 3));
  return reader_binary(reader, OP_SUB, mode, downward_or_to_zero);
}
