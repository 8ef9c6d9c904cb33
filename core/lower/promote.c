/* Arithmetic on an integer that is narrower than its one word. */
#include "core/lower/integers.h"

#include "core/graph/constant.h"

static NodeId operand_word(Rewriter *rewriter, NodeId node, uint32_t index, Extension extension) {
  return integer_operand(rewriter, node, index, extension)[0];
}

static bool is_shift(Opcode op) { return op == OP_SHL || op == OP_LSHR || op == OP_ASHR; }

/* Where the operation on words of one form gives a word of that form. */
static void keep_form(Rewriter *rewriter, NodeId node, Extension extension, unsigned flags) {
  Function *function = rewriter->function;
  Opcode op = node_op(function, node);
  NodeId operands[] = {operand_word(rewriter, node, 0, extension),
                       operand_word(rewriter, node, 1, is_shift(op) ? EXTEND_ZERO : extension)};
  Draft draft = {(uint16_t)op, (uint16_t)flags, node_type(function, operands[0]), 0, 2, operands};
  integer_define_word(rewriter, node, graph_make(function, &draft), 1u << extension);
}

/* The low bits of these depend on no higher ones. Without a wrap, they also keep a form. */
static void wrap_around(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  unsigned flags = node_at(function, node)->flags;
  NodeId left = node_operand(function, node, 0);
  NodeId right = node_op(function, node) == OP_SHL ? left : node_operand(function, node, 1);
  Extension extension = integer_common(rewriter, left, right);
  if (extension == EXTEND_ZERO && flags & FLAG_NUW)
    keep_form(rewriter, node, extension, FLAG_NUW | FLAG_NSW);
  else if (extension == EXTEND_SIGN && flags & FLAG_NSW)
    keep_form(rewriter, node, extension, FLAG_NSW);
  else
    keep_form(rewriter, node, EXTEND_ANY, 0);
}

static void compare(Rewriter *rewriter, NodeId node, unsigned bits) {
  Function *function = rewriter->function;
  Opcode op = node_op(function, node);
  NodeId left = node_operand(function, node, 0), right = node_operand(function, node, 1), result;
  if (bits == 1 && (op == OP_EQ || op == OP_NE)) {
    result = graph_binary(function, OP_BXOR, left, right);
    if (op == OP_EQ) result = graph_binary_constant(function, OP_BXOR, result, 1);
  } else {
    /* Sign extension keeps the unsigned order too. */
    Extension extension =
        opcode_is_signed_order(op) ? EXTEND_SIGN : integer_common(rewriter, left, right);
    if (extension == EXTEND_ANY) extension = EXTEND_ZERO;
    left = integer_words(rewriter, left, extension)[0];
    result = graph_binary(function, op, left, integer_words(rewriter, right, extension)[0]);
  }
  rewriter_replace(rewriter, node, result);
}

static NodeId count_bits(Function *function, Opcode op, unsigned flags, NodeId word) {
  return graph_make(
      function, &(Draft){(uint16_t)op, (uint16_t)flags, node_type(function, word), 0, 1, &word});
}

/* Returns 0 for another operation. Every result is zero-extended. */
static NodeId unary_word(Rewriter *rewriter, NodeId node, unsigned bits) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  int64_t spare = type_bits(word_type(bits)) - bits;
  NodeId word;
  switch (old.op) {
  case OP_ABS: return make_unary(function, OP_ABS, operand_word(rewriter, node, 0, EXTEND_SIGN));
  case OP_CTPOP:
    return make_unary(function, OP_CTPOP, operand_word(rewriter, node, 0, EXTEND_ZERO));
  case OP_CTLZ:
    word = count_bits(function, OP_CTLZ, old.flags, operand_word(rewriter, node, 0, EXTEND_ZERO));
    return graph_binary_constant(function, OP_ADD, word, -spare);
  case OP_CTTZ:
    word = graph_binary_constant(function, OP_BOR, operand_word(rewriter, node, 0, EXTEND_ANY),
                                 (int64_t)((uint64_t)1 << bits));
    return count_bits(function, OP_CTTZ, FLAG_ZERO_POISON, word);
  case OP_BSWAP:
  case OP_BITREVERSE:
    word = make_unary(function, old.op, operand_word(rewriter, node, 0, EXTEND_ANY));
    return graph_binary_constant(function, OP_LSHR, word, spare);
  case OP_FPTOUI:
    return graph_unary(function, OP_FPTOSI, word_type(bits), node_operand(function, node, 0));
  default: return 0;
  }
}

bool integer_promote(Rewriter *rewriter, NodeId node, unsigned bits) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId word;
  switch (old.op) {
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_SHL: wrap_around(rewriter, node); return true;
  case OP_UDIV:
  case OP_UREM:
  case OP_LSHR:
  case OP_UMIN:
  case OP_UMAX:
  case OP_USUB_SAT: keep_form(rewriter, node, EXTEND_ZERO, old.flags); return true;
  case OP_SDIV:
  case OP_SREM:
  case OP_ASHR:
  case OP_SMIN:
  case OP_SMAX: keep_form(rewriter, node, EXTEND_SIGN, old.flags); return true;
  case OP_SEXT_INREG:
    word = operand_word(rewriter, node, 0, EXTEND_ANY);
    integer_define_word(rewriter, node, word_extend(function, word, old.attribute, EXTEND_SIGN),
                        IS_SIGN_EXTENDED);
    return true;
  case OP_FPTOSI:
    word = graph_unary(function, OP_FPTOSI, word_type(bits), node_operand(function, node, 0));
    integer_define_word(rewriter, node, word, IS_SIGN_EXTENDED);
    return true;
  case OP_SITOFP:
  case OP_UITOFP:
    word = operand_word(rewriter, node, 0, old.op == OP_SITOFP ? EXTEND_SIGN : EXTEND_ZERO);
    rewriter_replace(rewriter, node, graph_unary(function, OP_SITOFP, old.type, word));
    return true;
  default: break;
  }
  if (opcode_info[old.op].typing == TYPING_COMPARE) {
    compare(rewriter, node, bits);
    return true;
  }
  word = unary_word(rewriter, node, bits);
  if (word) integer_define_word(rewriter, node, word, IS_ZERO_EXTENDED);
  return word != 0;
}
