/* Operations that treat every word alike: casts, bitwise logic, `select` and `freeze`. */
#include "core/lower/integers.h"

#include "core/graph/access.h"
#include "core/graph/constant.h"

static void truncate(Rewriter *rewriter, NodeId node, NodeId source) {
  Function *function = rewriter->function;
  unsigned bits = node_bits(function, node), flags = node_at(function, node)->flags;
  Extension extension = flags & FLAG_NUW && integer_has(rewriter, source, EXTEND_ZERO) ? EXTEND_ZERO
                        : flags & FLAG_NSW && integer_has(rewriter, source, EXTEND_SIGN)
                            ? EXTEND_SIGN
                            : EXTEND_ANY;
  const NodeId *words = integer_words(rewriter, source, extension);
  if (bits == 1 && extension != EXTEND_ANY)
    rewriter_replace(rewriter, node, graph_binary_constant(function, OP_NE, words[0], 0));
  else if (bits > 64)
    integer_define(rewriter, node, words, 1u << extension);
  else
    integer_define_word(rewriter, node, graph_resize(function, OP_ZEXT, word_type(bits), words[0]),
                        1u << extension);
}

/* The low word of the extended value. What is not extended yet is widened first, so that one
   instruction does both. */
static NodeId extend_word(Rewriter *rewriter, NodeId source, Type type, Extension extension) {
  static const Opcode extensions[] = {OP_AEXT, OP_ZEXT, OP_SEXT};
  Function *function = rewriter->function;
  unsigned bits = node_bits(function, source);
  if (bits == 1) return graph_unary(function, extensions[extension], type, source);
  if (type == word_type(bits) || integer_has(rewriter, source, extension))
    return graph_resize(function, extensions[extension], type,
                        integer_words(rewriter, source, extension)[0]);
  NodeId word =
      graph_unary(function, OP_AEXT, type, integer_words(rewriter, source, EXTEND_ANY)[0]);
  return word_extend(function, word, bits, extension);
}

static void extend(Rewriter *rewriter, NodeId node, NodeId source) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  unsigned from = node_bits(function, source), to = type_bits(old.type);
  Extension extension = old.op == OP_SEXT   ? EXTEND_SIGN
                        : old.op == OP_AEXT ? EXTEND_ANY
                                            : EXTEND_ZERO;
  unsigned extended =
      extension == EXTEND_ZERO ? IS_ZERO_EXTENDED | IS_SIGN_EXTENDED : 1u << extension;
  if (old.flags & FLAG_NNEG && !integer_has(rewriter, source, EXTEND_ZERO) &&
      integer_has(rewriter, source, EXTEND_SIGN))
    extension = EXTEND_SIGN;
  const NodeId *words =
      from > 64
          ? integer_words(rewriter, source, extension)
          : rewriter_single(rewriter, extend_word(rewriter, source, word_type(to), extension));
  if (to > 64) words = words_extend(rewriter, words, word_count(from), word_count(to), extension);
  integer_define(rewriter, node, words, extended);
}

static NodeId combine_words(Function *function, Opcode op, NodeId left, NodeId right) {
  if (node_op(function, left) == OP_CONST && node_at(function, left)->bits == 0)
    return op == OP_BAND ? left : right;
  if (node_op(function, right) == OP_CONST && node_at(function, right)->bits == 0)
    return op == OP_BAND ? right : left;
  return graph_binary(function, op, left, right);
}

static void combine_bits(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Opcode op = node_op(function, node);
  NodeId left = node_operand(function, node, 0), right = node_operand(function, node, 1);
  Extension extension = integer_common(rewriter, left, right);
  Extension left_form = extension, right_form = extension;
  if (op == OP_BAND && extension == EXTEND_ANY) {
    if (integer_has(rewriter, left, EXTEND_ZERO)) extension = left_form = EXTEND_ZERO;
    if (integer_has(rewriter, right, EXTEND_ZERO)) extension = right_form = EXTEND_ZERO;
  }
  const NodeId *first = integer_words(rewriter, left, left_form);
  const NodeId *second = integer_words(rewriter, right, right_form);
  uint32_t count = word_count(node_bits(function, node));
  NodeId *words = rewriter_array(rewriter, count);
  for (uint32_t index = 0; index < count; index++)
    words[index] = combine_words(function, op, first[index], second[index]);
  integer_define(rewriter, node, words, 1u << extension);
}

static void choose(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Extension extension =
      integer_common(rewriter, node_operand(function, node, 1), node_operand(function, node, 2));
  const NodeId *if_true = integer_operand(rewriter, node, 1, extension);
  const NodeId *if_false = integer_operand(rewriter, node, 2, extension);
  uint32_t count = word_count(node_bits(function, node));
  NodeId *words = rewriter_array(rewriter, count);
  for (uint32_t index = 0; index < count; index++)
    words[index] =
        graph_select(function, node_operand(function, node, 0), if_true[index], if_false[index]);
  integer_define(rewriter, node, words, 1u << extension);
}

/* A form is only a promise about values that are not poison, so the result has none. */
static void freeze(Rewriter *rewriter, NodeId node) {
  const NodeId *source = integer_operand(rewriter, node, 0, EXTEND_ANY);
  uint32_t count = word_count(node_bits(rewriter->function, node));
  NodeId *words = rewriter_array(rewriter, count);
  for (uint32_t index = 0; index < count; index++)
    words[index] = make_unary(rewriter->function, OP_FREEZE, source[index]);
  integer_define(rewriter, node, words, 0);
}

/* Between a long float in a register and its two words. */
static void cast_through_memory(Rewriter *rewriter, NodeId node, NodeId source) {
  Function *function = rewriter->function;
  Type type = node_type(function, node);
  NodeId slot = graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, 16, 4, 0));
  NodeId high = graph_offset(function, slot, 8);
  uint32_t rest = access_make(type_bits(type) - 64, 3, ORDERING_NONE);
  if (type_is_float(type)) {
    const NodeId *words = integer_words(rewriter, source, EXTEND_ANY);
    graph_store(function, words[0], slot, 4);
    make_store(function, words[1], high, rest, 0);
    rewriter_replace(rewriter, node, graph_load(function, type, slot, 4));
  } else {
    NodeId *words = rewriter_array(rewriter, 2);
    graph_store(function, source, slot, 4);
    words[0] = graph_load(function, TYPE_I64, slot, 4);
    words[1] = make_load(function, OP_ZLOAD, TYPE_I64, high, rest, 0);
    integer_define(rewriter, node, words, IS_ZERO_EXTENDED);
  }
}

bool integer_move(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  NodeId source = node_operand(function, node, 0);
  switch (node_op(function, node)) {
  case OP_ZEXT:
  case OP_SEXT:
  case OP_AEXT:
  case OP_TRUNC:
  case OP_FPEXT:
  case OP_FPTRUNC:
  case OP_INTTOPTR:
  case OP_PTRTOINT:
  case OP_BITCAST:
  case OP_ASSERT_ZEXT:
  case OP_ASSERT_SEXT:
  case OP_VSCALE:
    if (node_type(function, node) == node_type(function, source))
      rewriter_replace(rewriter, node, source);
    else if (type_is_long_float(node_type(function, node)) ||
             type_is_long_float(node_type(function, source)))
      cast_through_memory(rewriter, node, source);
    else if (node_bits(function, node) < node_bits(function, source))
      truncate(rewriter, node, source);
    else
      extend(rewriter, node, source);
    return true;
  case OP_BAND:
  case OP_BOR:
  case OP_BXOR: combine_bits(rewriter, node); return true;
  case OP_SELECT: choose(rewriter, node); return true;
  case OP_FREEZE: freeze(rewriter, node); return true;
  default: return false;
  }
}
