/* Passes that choose where selected code stands. None is needed for right code. Each file says what
   its settings mean. */
#ifndef LDAG_PLACEMENT_PLACEMENT_H
#define LDAG_PLACEMENT_PLACEMENT_H

#include "core/graph/builtin.h"
#include "core/target/machine.h"

/* Before types are made legal. */
extern const Builtin builtin_guess_odds;
/* Before registers are allocated. */
extern const Builtin builtin_sink_values, builtin_delay_updates, builtin_hoist_constants;
extern const Builtin builtin_join_results;
/* After that. */
extern const Builtin builtin_order_blocks, builtin_merge_tails, builtin_duplicate_tails;

/* It may replace the blocks and change their targets, but no instruction. */
typedef void (*Rearrangement)(const PassRun *pass, MachineFunction *machine);

/* Runs it on the function's code. If the pass is verified, then fails, and blames `name`, unless
   every path has kept its instructions. */
void placement_rearrange(const PassRun *pass, const char *name, Rearrangement rearrange);

#endif
