/* The words that stand for an integer, in each of its forms: see integers.h. */
#include "core/lower/integers.h"

#include "core/graph/constant.h"
#include "core/support/bits.h"

enum { DEMAND_USES = 8, DEMAND_DEPTH = 3, WANTS_EITHER = 1 << EXTEND_ANY };

NodeId word_extend(Function *function, NodeId word, unsigned bits, Extension extension) {
  if (extension == EXTEND_ANY || bits == node_bits(function, word)) return word;
  if (extension == EXTEND_SIGN) return make_narrowed(function, OP_SEXT_INREG, word, bits);
  return graph_binary_constant(function, OP_BAND, word, (int64_t)low_mask(bits));
}

NodeId *words_extend(Rewriter *rewriter, const NodeId *words, uint32_t have, uint32_t count,
                     Extension extension) {
  Function *function = rewriter->function;
  NodeId *extended = rewriter_array(rewriter, count);
  NodeId fill = extension == EXTEND_SIGN && have < count
                    ? graph_binary_constant(function, OP_ASHR, words[have - 1], 63)
                    : graph_constant(function, TYPE_I64, 0);
  for (uint32_t index = 0; index < count; index++)
    extended[index] = index < have ? words[index] : fill;
  return extended;
}

/* Where the choice is free, a sign-extended constant makes the shorter immediate. */
static const NodeId *constant_in_words(Rewriter *rewriter, NodeId value, Extension extension) {
  Function *function = rewriter->function;
  unsigned bits = node_bits(function, value);
  uint32_t count = word_count(bits);
  NodeId *words = rewriter_array(rewriter, count);
  for (uint32_t index = 0; index < count; index++) {
    uint64_t word =
        node_op(function, value) == OP_CONST ? constant_words(function, value)[index] : 0;
    if (index + 1 == count && extension != EXTEND_ZERO)
      word = (uint64_t)sign_extend(word, top_bits(bits));
    words[index] = graph_constant(function, word_type(bits), (int64_t)word);
  }
  return words;
}

const NodeId *integer_words(Rewriter *rewriter, NodeId value, Extension extension) {
  Function *function = rewriter->function;
  if (node_is_constant(function, value)) return constant_in_words(rewriter, value, extension);
  unsigned bits = node_bits(function, value);
  if (bits == 32 || bits == 64) return rewriter_single(rewriter, value);
  if (bits == 1) {
    static const Opcode extensions[] = {
        [EXTEND_ANY] = OP_AEXT, [EXTEND_ZERO] = OP_ZEXT, [EXTEND_SIGN] = OP_SEXT};
    return rewriter_single(rewriter, graph_unary(function, extensions[extension], TYPE_I32, value));
  }
  REQUIRE(function->context, rewriter_is_retired(rewriter, value));
  const NodeId *found = rewriter_find(rewriter, value, extension);
  if (found) return found;

  uint32_t count = word_count(bits);
  const NodeId *plain = rewriter_entry(rewriter, value)->forms[EXTEND_ANY].parts;
  NodeId *words = rewriter_array(rewriter, count);
  NodeId cursor = rewriter_begin_form(rewriter, value);
  for (uint32_t index = 0; index + 1 < count; index++) words[index] = plain[index];
  words[count - 1] = word_extend(function, plain[count - 1], top_bits(bits), extension);
  rewriter_end_form(rewriter, value, extension, words, cursor);
  return words;
}

bool integer_has(const Rewriter *rewriter, NodeId value, Extension extension) {
  if (rewriter_is_retired(rewriter, value)) return rewriter_find(rewriter, value, extension);
  unsigned bits = node_bits(rewriter->function, value);
  return bits == 1 || bits == 32 || bits == 64 || node_is_constant(rewriter->function, value);
}

Extension integer_common(const Rewriter *rewriter, NodeId first, NodeId second) {
  for (Extension extension = EXTEND_ZERO; extension <= EXTEND_SIGN; extension++)
    if (integer_has(rewriter, first, extension) && integer_has(rewriter, second, extension))
      return extension;
  return EXTEND_ANY;
}

/* A user outside the value's loop can make the extension for itself, once. */
static unsigned wanted_forms(const Function *function, NodeId value, uint32_t loop_depth,
                             unsigned depth) {
  unsigned wanted = 0, seen = 0;
  FOR_EACH_USE(function, value, use) {
    NodeId user = function->uses.items[use].user;
    if (seen++ == DEMAND_USES) break;
    if (block_at(function, node_at(function, user)->block)->loop_depth < loop_depth) continue;
    switch (node_op(function, user)) {
    case OP_EQ:
    case OP_NE: wanted |= WANTS_EITHER; break;
    case OP_ZEXT:
    case OP_UITOFP:
    case OP_LSHR:
    case OP_UDIV:
    case OP_UREM:
    case OP_UMIN:
    case OP_UMAX:
    case OP_ULT:
    case OP_ULE:
    case OP_UGT:
    case OP_UGE: wanted |= IS_ZERO_EXTENDED; break;
    case OP_SEXT:
    case OP_SITOFP:
    case OP_ASHR:
    case OP_SDIV:
    case OP_SREM:
    case OP_SMIN:
    case OP_SMAX:
    case OP_ABS:
    case OP_SLT:
    case OP_SLE:
    case OP_SGT:
    case OP_SGE: wanted |= IS_SIGN_EXTENDED; break;
    case OP_PHI:
    case OP_SELECT:
      if (depth > 1) wanted |= wanted_forms(function, user, loop_depth, depth - 1);
      break;
    default: break;
    }
  }
  return wanted;
}

Extension integer_demand(const Function *function, NodeId value) {
  uint32_t loop_depth = block_at(function, node_at(function, value)->block)->loop_depth;
  unsigned wanted = wanted_forms(function, value, loop_depth, DEMAND_DEPTH);
  if ((wanted & ~(unsigned)WANTS_EITHER) == IS_SIGN_EXTENDED) return EXTEND_SIGN;
  return wanted ? EXTEND_ZERO : EXTEND_ANY;
}

void integer_define(Rewriter *rewriter, NodeId node, const NodeId *words, unsigned extended) {
  Function *function = rewriter->function;
  unsigned bits = node_bits(function, node);
  if (bits == 1 || bits == 32 || bits == 64) {
    rewriter_replace(rewriter, node,
                     graph_resize(function, OP_ZEXT, node_type(function, node), words[0]));
    return;
  }
  for (Extension extension = EXTEND_ANY; extension <= EXTEND_SIGN; extension++)
    if (extension == EXTEND_ANY || bits % 64 == 0 || extended >> extension & 1)
      rewriter_define(rewriter, node, extension, words);
}

void integer_define_word(Rewriter *rewriter, NodeId node, NodeId word, unsigned extended) {
  Function *function = rewriter->function;
  if (node_is_undefined(function, word))
    word = graph_constant(function, node_type(function, word), 0);
  integer_define(rewriter, node, rewriter_single(rewriter, word), extended);
}
