/* The bits of floats that are wider than a double. ldag reads, moves and prints these, and leaves
   all arithmetic on them to the target. A double-double has its larger part in the low word. */
#ifndef LDAG_GRAPH_LONG_FLOAT_H
#define LDAG_GRAPH_LONG_FLOAT_H

#include "core/graph/type.h"
#include "core/support/context.h"

/* Of any format; for a double-double, those of its larger part. Taken as integers, magnitudes rise
   from zero through the subnormal, normal and infinite ones to signaling and then quiet NaNs. */
typedef struct FloatLandmarks {
  Unsigned128 least_normal, infinity, quiet, sign; /* The last two are single bits. */
} FloatLandmarks;

FloatLandmarks float_landmarks(Type type);

/* `significand` * 2^`exponent`, rounded to nearest. False if that is too large for the format. */
bool long_float_round(Type type, bool is_negative, Unsigned128 significand, int exponent,
                      Unsigned128 *bits);
/* Exact. */
Unsigned128 long_float_of_double(Type type, double value);

#endif
