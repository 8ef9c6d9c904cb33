/* What a guard may ask about nodes, types and the target. */
#ifndef LDAG_MATCH_FACTS_H
#define LDAG_MATCH_FACTS_H

#include "core/match/bytecode.h"
#include "core/match/matcher.h"

/* One of `FACT_INSTRUCTIONS`. False if the question makes no sense. */
bool fact_compute(Function *function, Phase phase, Instruction instruction, Int128 first,
                  Int128 second, Int128 *result);

/* The bits of the double `bits` as a float of `width` bits, if that is the same value. */
bool float_narrow_exactly(uint64_t bits, unsigned width, uint64_t *result);

#endif
