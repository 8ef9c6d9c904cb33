/* Moves of selected instructions that suit the allocator. */
#ifndef LDAG_ALLOCATE_MOTION_H
#define LDAG_ALLOCATE_MOTION_H

#include "core/allocate/flow.h"

/* Hoists constants and addresses out of loops, and delays the updates of loop variables. */
void motion_improve_loops(Function *function, const Frequencies *frequencies);

#endif
