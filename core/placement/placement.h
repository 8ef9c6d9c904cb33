/* Passes that choose where selected code stands. None is needed for right code. */
#ifndef LDAG_PLACEMENT_PLACEMENT_H
#define LDAG_PLACEMENT_PLACEMENT_H

#include "core/target/machine.h"

/* Before registers are allocated. */

/* Moves constants and addresses out of at most `deepest_nest` loops. One stays in a loop unless it
   is needed at least `uses_per_call` times for each call there. */
void hoist_constants(Function *function, unsigned deepest_nest, unsigned uses_per_call);
/* Moves the update of a loop's variable down, past at most `longest_delay` nodes. */
void delay_updates(Function *function, unsigned longest_delay);

/* After that. Each replaces the blocks, and may change the targets of the old ones. */

/* A block is rare if it runs on less than `rare_percent` of the ways through the function. To
   rotate a loop, at most `longest_rotation` blocks move. */
void order_blocks(MachineFunction *machine, unsigned rare_percent, unsigned longest_rotation);
/* A merge that adds a jump must save `least_saving` instructions besides. */
void merge_tails(MachineFunction *machine, unsigned least_saving);
/* Copies blocks of up to `longest_copy` instructions, or `longest_dispatch` with a computed jump.
 */
void duplicate_tails(MachineFunction *machine, unsigned longest_copy, unsigned longest_dispatch);

/* A copy that those passes leave alone. */
const MachineFunction *placement_snapshot(const MachineFunction *machine);
/* Fails, and blames the pass, unless both run the same instructions on every path. */
void placement_check(const MachineFunction *before, const MachineFunction *after, const char *pass);

#endif
