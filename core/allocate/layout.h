/* The order of the blocks in the code. */
#ifndef LDAG_ALLOCATE_LAYOUT_H
#define LDAG_ALLOCATE_LAYOUT_H

#include "core/allocate/flow.h"

/* Each block's `first` and `end` index `code`. Sets the machine function's blocks and labels. */
void layout_blocks(Flow *flow, const MachineInstruction *code, MachineFunction *machine);

#endif
