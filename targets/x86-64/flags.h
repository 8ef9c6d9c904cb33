/* Which compares can be left out, since the flags already hold their answer. */
#ifndef LDAG_X86_64_FLAGS_H
#define LDAG_X86_64_FLAGS_H

#include "core/target/machine.h"

/* `compare` is an instruction of the block whose result is flags. */
bool x86_flags_are_set(const MachineBlock *block, const MachineInstruction *compare);

#endif
