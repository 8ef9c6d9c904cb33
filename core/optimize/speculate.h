/* Whether a node may run where the program might not have run it. */
#ifndef LDAG_OPTIMIZE_SPECULATE_H
#define LDAG_OPTIMIZE_SPECULATE_H

#include "core/analysis/alias.h"

/* Whether control may never reach the node after this one: it may trap, unwind or never return. */
bool speculate_may_stop(const Function *function, NodeId node);
/* Whether a node that does not touch memory has no undefined behaviour, whatever its operands. */
bool speculate_is_total(const Function *function, NodeId node);
/* Whether the location can be read just before `place`. If so, lowers `alignment_log2` to what is
   certain there. */
bool speculate_can_read(Function *function, const Location *location, NodeId place,
                        unsigned *alignment_log2);

#endif
