/* The vector stage of `lower_types`. */
#include "core/lower/steps.h"

void lower_vectors(Function *function) { function_fail(function, "vectors are not supported"); }
