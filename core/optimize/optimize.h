/* The builtins of the optimiser. scripts/optimize.lua says when each runs, and what its settings
   mean. */
#ifndef LDAG_OPTIMIZE_OPTIMIZE_H
#define LDAG_OPTIMIZE_OPTIMIZE_H

#include "core/graph/builtin.h"

extern const Builtin builtin_order_functions;
extern const Builtin builtin_remove_unused_symbols;
extern const Builtin builtin_split_slots;
extern const Builtin builtin_propagate_constants;
extern const Builtin builtin_merge_blocks;
extern const Builtin builtin_thread_jumps;
extern const Builtin builtin_make_selects;
extern const Builtin builtin_number_values;
extern const Builtin builtin_merge_loads;
extern const Builtin builtin_remove_dead_stores;
extern const Builtin builtin_remove_tail_recursion;
extern const Builtin builtin_mark_tail_calls;
extern const Builtin builtin_rotate_loops;
extern const Builtin builtin_unroll_loops;
extern const Builtin builtin_hoist_invariants;
/* These two run at every level, on lowered code: see scripts/loops.lua. */
extern const Builtin builtin_count_loops;
extern const Builtin builtin_reduce_strength;

/* For the passes that need these done as they go. */
void propagate_constants(const PassRun *pass);
/* Whether the block ended in the only way into another, and has taken that one over. */
bool merge_successor(const PassRun *pass, BlockId block);

#endif
