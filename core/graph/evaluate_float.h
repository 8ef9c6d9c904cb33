/* The part of `evaluate_lane` that has a float as an operand or as its result. */
#ifndef LDAG_GRAPH_EVALUATE_FLOAT_H
#define LDAG_GRAPH_EVALUATE_FLOAT_H

#include "core/graph/evaluate.h"

Outcome evaluate_float_lane(const Draft *draft, Type operand_type, const uint64_t *const *operands,
                            uint64_t *result);

/* A compare's answer, as all ones or all zeros at the width of the draft's lanes. */
Outcome evaluate_truth(const Draft *draft, bool holds, uint64_t *result);

#endif
