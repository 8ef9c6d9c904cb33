/* Arithmetic on integers of several words, without branches. A carry is the `ult` of a sum and one
   of its terms. Words that are known to be zero are skipped, so that a product of two extended
   words is just `mul` and `umulh`. */
#include "core/lower/integers.h"

#include "core/graph/constant.h"

static NodeId word_constant(Function *function, int64_t value) {
  return graph_constant(function, TYPE_I64, value);
}

static bool word_is(const Function *function, NodeId word, int64_t value) {
  return node_op(function, word) == OP_CONST && node_at(function, word)->bits == (uint64_t)value;
}

/* For an operation that zero on the right leaves alone. */
static NodeId apply(Function *function, Opcode op, NodeId left, NodeId right) {
  if (word_is(function, right, 0)) return left;
  if (word_is(function, left, 0) && opcode_info[op].traits & TRAIT_COMMUTATIVE) return right;
  return graph_binary(function, op, left, right);
}

/* Adds or subtracts, and adds what passes to the next word to `*carry`. */
static NodeId with_carry(Function *function, Opcode op, NodeId left, NodeId right, NodeId *carry) {
  NodeId result = apply(function, op, left, right);
  if (!carry || word_is(function, right, 0) || (op == OP_ADD && word_is(function, left, 0)))
    return result;
  NodeId wraps = op == OP_ADD ? graph_binary(function, OP_ULT, result, left)
                              : graph_binary(function, OP_ULT, left, right);
  *carry = apply(function, OP_ADD, *carry, graph_unary(function, OP_ZEXT, TYPE_I64, wraps));
  return result;
}

static NodeId *add_words(Rewriter *rewriter, Opcode op, const NodeId *left, const NodeId *right,
                         uint32_t count) {
  Function *function = rewriter->function;
  NodeId *words = rewriter_array(rewriter, count), carry = word_constant(function, 0);
  for (uint32_t index = 0; index < count; index++) {
    NodeId carried = carry, *out = index + 1 < count ? &carry : NULL;
    carry = word_constant(function, 0);
    NodeId partial = with_carry(function, op, left[index], right[index], out);
    words[index] = with_carry(function, op, partial, carried, out);
  }
  return words;
}

static bool is_sign_of(const Function *function, NodeId high, NodeId low) {
  if (node_op(function, low) == OP_CONST)
    return word_is(function, high, (int64_t)node_at(function, low)->bits >> 63);
  return node_op(function, high) == OP_ASHR && node_operand(function, high, 0) == low &&
         word_is(function, node_operand(function, high, 1), 63);
}

/* Long multiplication. A word plus a product plus a carry always fits in two words. */
static NodeId *multiply_words(Rewriter *rewriter, const NodeId *left, const NodeId *right,
                              uint32_t count) {
  Function *function = rewriter->function;
  NodeId zero = word_constant(function, 0);
  NodeId *words = words_extend(rewriter, NULL, 0, count, EXTEND_ZERO);
  if (count == 2 && is_sign_of(function, left[1], left[0]) &&
      is_sign_of(function, right[1], right[0])) {
    words[0] = graph_binary(function, OP_MUL, left[0], right[0]);
    words[1] = graph_binary(function, OP_SMULH, left[0], right[0]);
    return words;
  }
  for (uint32_t row = 0; row < count; row++) {
    NodeId carry = zero;
    for (uint32_t place = row; place < count && left[row] != zero; place++) {
      NodeId factor = right[place - row], carried = carry, low = zero;
      NodeId *out = place + 1 < count ? &carry : NULL;
      carry = zero;
      if (factor != zero) {
        low = graph_binary(function, OP_MUL, left[row], factor);
        if (out) carry = graph_binary(function, OP_UMULH, left[row], factor);
      }
      low = with_carry(function, OP_ADD, low, carried, out);
      words[place] = with_carry(function, OP_ADD, words[place], low, out);
    }
  }
  return words;
}

typedef struct Shift {
  Opcode op;
  const NodeId *words; /* Extended, for a shift to the right. */
  uint32_t count;
  NodeId fill;
} Shift;

static Shift start_shift(Function *function, Opcode op, const NodeId *words, uint32_t count) {
  NodeId fill = op == OP_ASHR ? graph_binary_constant(function, OP_ASHR, words[count - 1], 63)
                              : word_constant(function, 0);
  return (Shift){op, words, count, fill};
}

/* The word that lands at `index` after a shift by whole words. */
static NodeId shifted_word(const Shift *shift, uint32_t index, uint64_t distance) {
  if (shift->op == OP_SHL) return distance <= index ? shift->words[index - distance] : shift->fill;
  return distance < shift->count - index ? shift->words[index + distance] : shift->fill;
}

/* `amount` is below 64. */
static NodeId *shift_bits(Rewriter *rewriter, const Shift *shift, NodeId amount,
                          uint64_t distance) {
  Function *function = rewriter->function;
  NodeId *words = rewriter_array(rewriter, shift->count), zero = word_constant(function, 0);
  for (uint32_t index = 0; index < shift->count; index++) {
    NodeId word = shifted_word(shift, index, distance);
    NodeId next = shifted_word(shift, index, distance + 1);
    if (amount == zero || (word == shift->fill && next == shift->fill))
      words[index] = word;
    else if (next == zero)
      words[index] = graph_binary(function, shift->op == OP_SHL ? OP_SHL : OP_LSHR, word, amount);
    else if (shift->op == OP_SHL)
      words[index] = make_ternary(function, OP_FSHL, word, next, amount);
    else if (index + distance + 1 == shift->count)
      words[index] = graph_binary(function, OP_ASHR, word, amount);
    else
      words[index] = make_ternary(function, OP_FSHR, next, word, amount);
  }
  return words;
}

static NodeId *shift_by_constant(Rewriter *rewriter, Opcode op, const NodeId *words, uint32_t count,
                                 uint64_t amount) {
  Function *function = rewriter->function;
  Shift shift = start_shift(function, op, words, count);
  return shift_bits(rewriter, &shift, word_constant(function, (int64_t)(amount % 64)), amount / 64);
}

/* Shifts within words, then by 1, 2, 4... words for each bit of the amount that is set. */
static const NodeId *shift_words(Rewriter *rewriter, Opcode op, const NodeId *source,
                                 uint32_t count, NodeId amount) {
  Function *function = rewriter->function;
  if (node_op(function, amount) == OP_CONST)
    return shift_by_constant(rewriter, op, source, count, node_at(function, amount)->bits);
  Shift shift = start_shift(function, op, source, count);
  shift.words =
      shift_bits(rewriter, &shift, graph_binary_constant(function, OP_BAND, amount, 63), 0);
  for (uint32_t distance = 1; distance < count; distance *= 2) {
    NodeId bit = graph_binary_constant(function, OP_BAND, amount, (int64_t)distance * 64);
    NodeId is_set = graph_binary_constant(function, OP_NE, bit, 0);
    NodeId *words = rewriter_array(rewriter, count);
    for (uint32_t index = 0; index < count; index++)
      words[index] =
          graph_select(function, is_set, shifted_word(&shift, index, distance), shift.words[index]);
    shift.words = words;
  }
  return shift.words;
}

static NodeId test_equality(Function *function, Opcode op, const NodeId *left, const NodeId *right,
                            uint32_t count) {
  NodeId differences = word_constant(function, 0);
  for (uint32_t index = 0; index < count; index++)
    differences =
        apply(function, OP_BOR, differences, apply(function, OP_BXOR, left[index], right[index]));
  return graph_binary_constant(function, op, differences, 0);
}

/* Each word decides unless it is equal. Low words that cannot tip the balance are left out, which
   leaves one compare for a test of the sign. */
static NodeId test_order(Function *function, Opcode op, const NodeId *left, const NodeId *right,
                         uint32_t count) {
  Opcode unsigned_op = opcode_is_signed_order(op) ? opcode_info[op].other_sign : op;
  int64_t extreme = unsigned_op == OP_ULT || unsigned_op == OP_UGE ? 0 : -1;
  NodeId result = 0;
  for (uint32_t index = 0; index < count; index++) {
    bool is_top = index + 1 == count;
    if (!result && !is_top && word_is(function, right[index], extreme)) continue;
    NodeId order = graph_binary(function, is_top ? op : unsigned_op, left[index], right[index]);
    result = result
                 ? graph_select(function, graph_binary(function, OP_EQ, left[index], right[index]),
                                result, order)
                 : order;
  }
  return result;
}

static void compare(Rewriter *rewriter, NodeId node, uint32_t count) {
  Function *function = rewriter->function;
  Opcode op = node_op(function, node);
  Extension extension = opcode_is_signed_order(op) ? EXTEND_SIGN : EXTEND_ZERO;
  const NodeId *left = integer_operand(rewriter, node, 0, extension);
  const NodeId *right = integer_operand(rewriter, node, 1, extension);
  rewriter_replace(rewriter, node,
                   op == OP_EQ || op == OP_NE ? test_equality(function, op, left, right, count)
                                              : test_order(function, op, left, right, count));
}

static NodeId count_bits(Function *function, Opcode op, const NodeId *words, unsigned bits) {
  uint32_t count = word_count(bits);
  NodeId total = word_constant(function, op == OP_CTPOP ? 0 : bits);
  for (uint32_t step = 0; step < count; step++) {
    /* The word that is looked at last wins. */
    uint32_t index = op == OP_CTTZ ? count - 1 - step : step;
    uint16_t flags = op == OP_CTPOP ? 0 : FLAG_ZERO_POISON;
    NodeId part =
        graph_make(function, &(Draft){(uint16_t)op, flags, TYPE_I64, 0, 1, &words[index]});
    if (op == OP_CTPOP) {
      total = apply(function, OP_ADD, total, part);
      continue;
    }
    int64_t before = op == OP_CTTZ ? (int64_t)index * 64 : bits - ((int64_t)index + 1) * 64;
    total = graph_select(function, graph_binary_constant(function, OP_NE, words[index], 0),
                         apply(function, OP_ADD, part, word_constant(function, before)), total);
  }
  return total;
}

static const NodeId *reverse_words(Rewriter *rewriter, NodeId node, unsigned bits) {
  uint32_t count = word_count(bits);
  const NodeId *source = integer_operand(rewriter, node, 0, EXTEND_ANY);
  NodeId *words = rewriter_array(rewriter, count);
  for (uint32_t index = 0; index < count; index++)
    words[index] = make_unary(rewriter->function, node_op(rewriter->function, node),
                              source[count - 1 - index]);
  return shift_by_constant(rewriter, OP_LSHR, words, count, count * 64 - bits);
}

static const NodeId *high_product(Rewriter *rewriter, NodeId node, unsigned bits) {
  Extension extension = node_op(rewriter->function, node) == OP_SMULH ? EXTEND_SIGN : EXTEND_ZERO;
  uint32_t count = word_count(2 * bits);
  const NodeId *factors[2];
  for (uint32_t index = 0; index < 2; index++)
    factors[index] = words_extend(rewriter, integer_operand(rewriter, node, index, extension),
                                  word_count(bits), count, extension);
  return shift_by_constant(rewriter, OP_LSHR,
                           multiply_words(rewriter, factors[0], factors[1], count), count, bits);
}

bool integer_expand(Rewriter *rewriter, NodeId node, unsigned bits) {
  Function *function = rewriter->function;
  Opcode op = node_op(function, node);
  uint32_t count = word_count(bits);
  Extension extension = EXTEND_ANY;
  const NodeId *words;
  switch (op) {
  case OP_ADD:
  case OP_SUB:
  case OP_MUL: {
    const NodeId *left = integer_operand(rewriter, node, 0, EXTEND_ANY);
    const NodeId *right = integer_operand(rewriter, node, 1, EXTEND_ANY);
    words = op == OP_MUL ? multiply_words(rewriter, left, right, count)
                         : add_words(rewriter, op, left, right, count);
    break;
  }
  case OP_UMULH:
  case OP_SMULH: words = high_product(rewriter, node, bits); break;
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR:
    extension = op == OP_SHL ? EXTEND_ANY : op == OP_LSHR ? EXTEND_ZERO : EXTEND_SIGN;
    words = integer_operand(rewriter, node, 0, extension);
    words =
        shift_words(rewriter, op, words, count, integer_operand(rewriter, node, 1, EXTEND_ANY)[0]);
    break;
  case OP_CTLZ:
  case OP_CTTZ:
  case OP_CTPOP: {
    extension = EXTEND_ZERO;
    NodeId total = count_bits(function, op, integer_operand(rewriter, node, 0, extension), bits);
    words = words_extend(rewriter, &total, 1, count, extension);
    break;
  }
  case OP_BSWAP:
  case OP_BITREVERSE:
    extension = EXTEND_ZERO;
    words = reverse_words(rewriter, node, bits);
    break;
  default:
    if (opcode_info[op].typing != TYPING_COMPARE) return false;
    compare(rewriter, node, count);
    return true;
  }
  integer_define(rewriter, node, words, 1u << extension);
  return true;
}
