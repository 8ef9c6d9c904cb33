/* Sharing the equal ends of blocks. */
#ifndef LDAG_ALLOCATE_MERGE_H
#define LDAG_ALLOCATE_MERGE_H

#include "core/target/machine.h"

/* How much an extra jump on the way through a block matters. */
typedef enum Heat { HEAT_COLD, HEAT_RARE, HEAT_HOT } Heat;

/* `heats` is parallel to the blocks. Changes those, and adds labels. */
void merge_tails(MachineFunction *machine, const uint8_t *heats);

#endif
