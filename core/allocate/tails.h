/* The last touches to a function's blocks, once they are in order. */
#ifndef LDAG_ALLOCATE_TAILS_H
#define LDAG_ALLOCATE_TAILS_H

#include "core/target/machine.h"

/* Sets `only_after`, and replaces jumps to a short way out by copies of it. */
void tails_finish(const MachineFunction *machine, MachineBlock *blocks);

#endif
