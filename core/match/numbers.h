/* The exact integers of guards, and their way to and from constants. A false return means that
   there is no answer, and so no match. */
#ifndef LDAG_MATCH_NUMBERS_H
#define LDAG_MATCH_NUMBERS_H

#include "core/graph/graph.h"
#include "core/match/bytecode.h"
#include "core/support/bits.h"

bool number_compute_rare(Instruction instruction, Int128 left, Int128 right, Int128 *result);

/* One of `NUMBER_INSTRUCTIONS`. */
static ALWAYS_INLINE bool number_compute(Instruction instruction, Int128 left, Int128 right,
                                         Int128 *result) {
  switch (instruction) {
  case DO_ADD: return !__builtin_add_overflow(left, right, result);
  case DO_SUBTRACT: return !__builtin_sub_overflow(left, right, result);
  case DO_AND: *result = left & right; return true;
  case DO_OR: *result = left | right; return true;
  case DO_XOR: *result = left ^ right; return true;
  case DO_LOW:
    if ((Unsigned128)left > 64) break;
    *result = low_mask((unsigned)left);
    return true;
  default: break;
  }
  return number_compute_rare(instruction, left, right, result);
}

bool number_of_wide_constant(const Function *function, NodeId constant, bool is_signed,
                             Int128 *result);

/* Of any `const`. */
static inline bool number_of_constant(const Function *function, NodeId constant, bool is_signed,
                                      Int128 *result) {
  const Node *node = node_at(function, constant);
  unsigned bits = type_bits(node->type);
  if (UNLIKELY(bits > 64)) return number_of_wide_constant(function, constant, is_signed, result);
  *result = is_signed ? (Int128)sign_extend(node->bits, bits) : (Int128)node->bits;
  return true;
}
/* Whether the integer or pointer `const` is what `number_to_constant` would make. */
bool number_is_constant(const Function *function, NodeId constant, Int128 number);
/* The `const` with these bits, or 0 if the number does not fit a lane. */
NodeId number_to_constant(Function *function, Int128 number, Type type);

#endif
