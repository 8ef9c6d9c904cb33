/* The exact integers of guards, and their way to and from constants. A false return means that
   there is no answer, and so no match. */
#ifndef LDAG_MATCH_NUMBERS_H
#define LDAG_MATCH_NUMBERS_H

#include "core/graph/graph.h"
#include "core/match/bytecode.h"

/* One of `NUMBER_INSTRUCTIONS`. */
bool number_compute(Instruction instruction, Int128 left, Int128 right, Int128 *result);
/* As signed or as unsigned. */
bool number_fits(Int128 number, unsigned bits);

/* Of any `const`. */
bool number_of_constant(const Function *function, NodeId constant, bool is_signed, Int128 *result);
/* Whether the integer or pointer `const` is what `number_to_constant` would make. */
bool number_is_constant(const Function *function, NodeId constant, Int128 number);
/* The `const` with these bits, or 0 if the number does not fit a lane. */
NodeId number_to_constant(Function *function, Int128 number, Type type);

#endif
