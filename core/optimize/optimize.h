/* The builtins of the optimiser. scripts/optimize.lua says when each runs, and what its settings
   mean. */
#ifndef LDAG_OPTIMIZE_OPTIMIZE_H
#define LDAG_OPTIMIZE_OPTIMIZE_H

#include "core/graph/builtin.h"

extern const Builtin builtin_split_slots;
extern const Builtin builtin_number_values;
extern const Builtin builtin_merge_loads;
extern const Builtin builtin_remove_dead_stores;
extern const Builtin builtin_add_preheaders;
extern const Builtin builtin_hoist_invariants;

#endif
