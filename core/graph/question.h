/* What the files behind implied.h share. A question first gathers facts: the conditions of the
   edges that every path to a block takes, with `and`, `or` and `not` taken apart. */
#ifndef LDAG_GRAPH_QUESTION_H
#define LDAG_GRAPH_QUESTION_H

#include "core/graph/cfg.h"
#include "core/support/bits.h"

enum { MAX_FACTS = 48, MAX_DEPTH = 4 };

/* The relations. Below and above are the unsigned order, less and greater the signed one. */
enum {
  EQUAL = 1,
  LESS_BELOW = 2,
  LESS_ABOVE = 4,
  GREATER_BELOW = 8,
  GREATER_ABOVE = 16,
  LESS = LESS_BELOW | LESS_ABOVE,
  GREATER = GREATER_BELOW | GREATER_ABOVE,
  BELOW = LESS_BELOW | GREATER_BELOW,
  ABOVE = LESS_ABOVE | GREATER_ABOVE,
  ANY = EQUAL | LESS | GREATER
};

/* By signedness. */
static const unsigned smaller[2] = {BELOW, LESS}, larger[2] = {ABOVE, GREATER};

/* `condition` is true or false. For an integer compare, its operands stand in one of `relations`.
 */
typedef struct Fact {
  NodeId condition, left, right;
  uint8_t relations;
  bool holds;
} Fact;

typedef struct Question {
  Function *function;
  uint32_t fact_count, ranges_left;
  Fact facts[MAX_FACTS];
} Question;

/* Inclusive bounds, by signedness. */
typedef struct Range {
  Int128 low[2], high[2];
} Range;

/* An i1 as `left and right`, as `left or right` or as `not left`, by the opcode of each. */
typedef struct Logic {
  Opcode op;
  NodeId left, right;
} Logic;

/* question.c */

Logic question_logic(const Function *function, NodeId condition);
void question_assume_edge(Question *question, Edge edge);
void question_gather(Question *question, Function *function, BlockId block);
void question_gather_on_edge(Question *question, Function *function, Edge from);
/* For a phi of two values, of which one adds a constant to the phi itself, gives the other; or else
   0. The flags are those of the sum, and `nsw` if it only comes back where it has not overflowed.
 */
NodeId question_counter(Function *function, NodeId phi, Int128 *step, unsigned *flags);

/* ranges.c */

/* Of a comparable value of at most 64 bits. */
Range question_range(Question *question, NodeId value);
/* Whether the node is a test for signed overflow that its operands' ranges make false. */
bool question_cannot_overflow(Question *question, NodeId test);

/* None for what is no integer compare. */
static inline unsigned accepted_by(Opcode op) {
  switch (op) {
  case OP_EQ: return EQUAL;
  case OP_NE: return LESS | GREATER;
  case OP_ULT: return BELOW;
  case OP_ULE: return BELOW | EQUAL;
  case OP_UGT: return ABOVE;
  case OP_UGE: return ABOVE | EQUAL;
  case OP_SLT: return LESS;
  case OP_SLE: return LESS | EQUAL;
  case OP_SGT: return GREATER;
  case OP_SGE: return GREATER | EQUAL;
  default: return 0;
  }
}

static inline unsigned mirrored(unsigned relations) {
  return (relations & EQUAL) | (relations & LESS_BELOW ? GREATER_ABOVE : 0) |
         (relations & GREATER_ABOVE ? LESS_BELOW : 0) |
         (relations & LESS_ABOVE ? GREATER_BELOW : 0) |
         (relations & GREATER_BELOW ? LESS_ABOVE : 0);
}

/* Each use of `undef` is a value of its own, so what is said of one holds for no other. */
static inline bool is_comparable(const Function *function, NodeId value) {
  Type type = node_type(function, value);
  return (type_is_integer(type) || type_is_pointer(type)) && !type_is_vector(type) &&
         node_op(function, value) != OP_UNDEF;
}

static inline bool is_truth(const Function *function, NodeId value, bool truth) {
  return node_op(function, value) == OP_CONST && node_at(function, value)->bits == truth;
}

/* The `x` of `add(x, C)`, or 0. */
static inline NodeId base_of_sum(const Function *function, NodeId value, Int128 *addend) {
  if (node_op(function, value) != OP_ADD) return 0;
  const Node *constant = node_at(function, node_operand(function, value, 1));
  NodeId base = node_operand(function, value, 0);
  if (constant->op != OP_CONST || !is_comparable(function, base)) return 0;
  *addend = sign_extend(constant->bits, type_bits(constant->type));
  return base;
}

static inline bool is_made_before(const Function *function, NodeId value, BlockId block) {
  BlockId home = node_at(function, value)->block;
  return !home ||
         (home != block && !function->edges_changed && cfg_dominates(function, home, block));
}

#endif
