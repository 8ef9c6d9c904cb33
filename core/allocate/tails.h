/* Trading size for jumps at the ends of blocks. Both replace the blocks, and add labels. */
#ifndef LDAG_ALLOCATE_TAILS_H
#define LDAG_ALLOCATE_TAILS_H

#include "core/target/machine.h"

void tails_merge(MachineFunction *machine);
void tails_duplicate(MachineFunction *machine);

#endif
