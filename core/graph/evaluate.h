/* The meaning of every lane-wise operation, for the constant folder and the interpreter. */
#ifndef LDAG_GRAPH_EVALUATE_H
#define LDAG_GRAPH_EVALUATE_H

#include "core/graph/graph.h"

enum { MAX_WORDS = MAX_INTEGER_BITS / 64 };

typedef enum Outcome {
  OUTCOME_VALUE,
  OUTCOME_POISON,
  OUTCOME_UNDEFINED, /* Undefined behaviour. */
  OUTCOME_UNKNOWN    /* Not a lane-wise operation, or arithmetic on a long float. */
} Outcome;

/* Computes one lane of the draft, whose `operands` are not read. `operand_type` is that of the
   first operand. Values are zero-extended words, least significant first, and none is poison;
   floats are their bits. `aext` fills with zeros. `select` and `freeze` are left to the caller, and
   so is a `bitcast` that changes the lane count. */
Outcome evaluate_lane(const Draft *draft, Type operand_type, const uint64_t *const *operands,
                      uint64_t *result);

/* Between a float's bits and its value, for lanes of 16, 32 and 64 bits. */
double float_from_bits(uint64_t bits, unsigned width);
uint64_t float_to_bits(double value, unsigned width);

/* The constant that the draft comes to, or 0. */
NodeId graph_fold(Function *function, const Draft *draft);

#endif
