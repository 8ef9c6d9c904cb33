/* What a guard may ask about nodes, types and the target. */
#ifndef LDAG_MATCH_FACTS_H
#define LDAG_MATCH_FACTS_H

#include "core/graph/known.h"
#include "core/match/matcher.h"
#include "core/match/numbers.h"

static inline bool type_holds_data(Type type) { return type_kind(type) - 1u < KIND_POINTER; }

bool fact_compute_rare(Function *function, Phase phase, Instruction instruction, Int128 first,
                       Int128 second, Int128 *result);

/* One of `FACT_INSTRUCTIONS`. False if the question makes no sense. */
static ALWAYS_INLINE bool fact_compute(Function *function, Phase phase, Instruction instruction,
                                       Int128 first, Int128 second, Int128 *result) {
  switch (instruction) {
  case DO_UNSIGNED_VALUE:
  case DO_SIGNED_VALUE:
    return node_op(function, (NodeId)first) == OP_CONST &&
           number_of_constant(function, (NodeId)first, instruction == DO_SIGNED_VALUE, result);
  case DO_KNOWN_ZERO: *result = known_bits(function, (NodeId)first).zero; return true;
  case DO_KNOWN_ONE: *result = known_bits(function, (NodeId)first).one; return true;
  case DO_WIDTH: *result = type_bits((Type)first); return type_holds_data((Type)first);
  default: return fact_compute_rare(function, phase, instruction, first, second, result);
  }
}

/* Views a shuffle as lanes of `bits` bits, in memory order. Gives the lane of its two operands,
   side by side, that `lane` is a copy of; -1 if it is undefined, or -2 if it is no one whole lane.
 */
Int128 fact_source_lane(Function *function, NodeId shuffle, Int128 bits, Int128 lane);

/* The bits of the double `bits` as a float of `width` bits, if that is the same value. */
bool float_narrow_exactly(uint64_t bits, unsigned width, uint64_t *result);

#endif
