/* The integer stage of `lower_types`. Private to core/lower.

   An integer of up to 32 bits lives in an i32, one of up to 64 in an i64, and a wider one in a list
   of i64 words, the least significant first. The bits of the last word above the integer's own are
   arbitrary, zeros, or copies of its sign: these are its three forms. An operation takes the form
   that it needs and says which ones its result already has, so that an extension is made only where
   one is lacking, and once. An i1 keeps its type, and is widened for the operations that need it.
 */
#ifndef LDAG_LOWER_INTEGERS_H
#define LDAG_LOWER_INTEGERS_H

#include "core/lower/rewriter.h"
#include "core/lower/steps.h"

typedef enum Extension { EXTEND_ANY, EXTEND_ZERO, EXTEND_SIGN } Extension;

/* A set of extensions. */
enum { IS_ZERO_EXTENDED = 1 << EXTEND_ZERO, IS_SIGN_EXTENDED = 1 << EXTEND_SIGN };

static inline Type word_type(unsigned bits) { return bits > 32 ? TYPE_I64 : TYPE_I32; }
static inline uint32_t word_count(unsigned bits) { return (bits + 63) / 64; }
/* How many of the bits are in the last word. */
static inline unsigned top_bits(unsigned bits) { return (bits - 1) % 64 + 1; }
static inline unsigned node_bits(const Function *function, NodeId node) {
  return type_bits(node_type(function, node));
}

/* The width of the integers that an operation works on. */
static inline unsigned integer_operation_bits(const Function *function, NodeId node) {
  unsigned typing = opcode_info[node_op(function, node)].typing;
  bool by_operand =
      typing == TYPING_COMPARE || typing == TYPING_OVERFLOW || typing == TYPING_TO_FLOAT;
  return node_bits(function, by_operand ? node_operand(function, node, 0) : node);
}

/* Whether the stage can neither widen nor split the operation, so that a rule has to expand it
   first. Inline, since every node is asked. */
static inline bool integer_needs_rule(const Function *function, NodeId node) {
  enum { NOT_WIDENED = 1, NOT_SPLIT = 2, NEITHER = NOT_WIDENED | NOT_SPLIT };
  static const uint8_t lacks[OP_COUNT] = {
      [OP_UMULH] = NOT_WIDENED,     [OP_SMULH] = NOT_WIDENED,     [OP_SMIN] = NOT_SPLIT,
      [OP_SMAX] = NOT_SPLIT,        [OP_UMIN] = NOT_SPLIT,        [OP_UMAX] = NOT_SPLIT,
      [OP_ABS] = NOT_SPLIT,         [OP_SEXT_INREG] = NOT_SPLIT,  [OP_USUB_SAT] = NOT_SPLIT,
      [OP_SITOFP] = NOT_SPLIT,      [OP_UITOFP] = NOT_SPLIT,      [OP_FPTOSI] = NOT_SPLIT,
      [OP_FPTOUI] = NOT_SPLIT,      [OP_ROTL] = NEITHER,          [OP_ROTR] = NEITHER,
      [OP_FSHL] = NEITHER,          [OP_FSHR] = NEITHER,          [OP_UADD_SAT] = NEITHER,
      [OP_SADD_SAT] = NEITHER,      [OP_SSUB_SAT] = NEITHER,      [OP_USHL_SAT] = NEITHER,
      [OP_SSHL_SAT] = NEITHER,      [OP_FPTOSI_SAT] = NEITHER,    [OP_FPTOUI_SAT] = NEITHER,
      [OP_UADD_OVERFLOW] = NEITHER, [OP_SADD_OVERFLOW] = NEITHER, [OP_USUB_OVERFLOW] = NEITHER,
      [OP_SSUB_OVERFLOW] = NEITHER, [OP_UMUL_OVERFLOW] = NEITHER, [OP_SMUL_OVERFLOW] = NEITHER};
  unsigned lacking = lacks[node_op(function, node)];
  if (LIKELY(!lacking) || type_is_vector(node_type(function, node))) return false;
  unsigned bits = integer_operation_bits(function, node);
  return bits != 32 && bits != 64 && lacking & (bits > 64 ? NOT_SPLIT : NOT_WIDENED);
}

/* The words of an old value of any integer type, made at the cursor if need be. */
const NodeId *integer_words(Rewriter *rewriter, NodeId value, Extension extension);
static inline const NodeId *integer_operand(Rewriter *rewriter, NodeId node, uint32_t index,
                                            Extension extension) {
  return integer_words(rewriter, node_operand(rewriter->function, node, index), extension);
}
/* Whether that form costs nothing. */
bool integer_has(const Rewriter *rewriter, NodeId value, Extension extension);
/* A form that both have, else `EXTEND_ANY`. */
Extension integer_common(const Rewriter *rewriter, NodeId first, NodeId second);
/* The form that the value's users would like best. */
Extension integer_demand(const Function *function, NodeId value);
/* Gives an old node its words. `extended` is the set of forms that they are in. */
void integer_define(Rewriter *rewriter, NodeId node, const NodeId *words, unsigned extended);
void integer_define_word(Rewriter *rewriter, NodeId node, NodeId word, unsigned extended);

/* Extends a word from its low bits. */
NodeId word_extend(Function *function, NodeId word, unsigned bits, Extension extension);
/* Copies `have` extended i64 words, and continues them up to `count`. */
NodeId *words_extend(Rewriter *rewriter, const NodeId *words, uint32_t have, uint32_t count,
                     Extension extension);

/* These rewrite a node at the cursor. Those that return false have no way to. */

/* integer_moves.c: casts, bitwise logic, `select` and `freeze`, at any width. */
bool integer_move(Rewriter *rewriter, NodeId node);
/* integer_memory.c */
void integer_load(Rewriter *rewriter, NodeId node);
void integer_store(Rewriter *rewriter, NodeId node);
void integer_atomic(Rewriter *rewriter, NodeId node);
/* promote.c and expand.c: arithmetic on `bits` bits, in one word or in several. */
bool integer_promote(Rewriter *rewriter, NodeId node, unsigned bits);
bool integer_expand(Rewriter *rewriter, NodeId node, unsigned bits);

#endif
