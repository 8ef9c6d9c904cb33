/* What a guard may ask about nodes, types and the target. */
#ifndef LDAG_MATCH_FACTS_H
#define LDAG_MATCH_FACTS_H

#include "core/match/bytecode.h"
#include "core/match/matcher.h"

/* One of `FACT_INSTRUCTIONS`. False if the question makes no sense. */
bool fact_compute(Function *function, Phase phase, Instruction instruction, Int128 first,
                  Int128 second, Int128 *result);

/* Views a shuffle as lanes of `bits` bits, in memory order. Gives the lane of its two operands,
   side by side, that `lane` is a copy of; -1 if it is undefined, or -2 if it is no one whole lane.
 */
Int128 fact_source_lane(Function *function, NodeId shuffle, Int128 bits, Int128 lane);

/* The bits of the double `bits` as a float of `width` bits, if that is the same value. */
bool float_narrow_exactly(uint64_t bits, unsigned width, uint64_t *result);

#endif
