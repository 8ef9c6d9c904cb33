/* From selected SSA to machine code. */
#ifndef LDAG_ALLOCATE_ALLOCATE_H
#define LDAG_ALLOCATE_ALLOCATE_H

#include "core/target/machine.h"

/* Allocates registers. With `check`, fails unless every operand provably holds its value. The
   result lives in `function->scratch`. Its blocks are in reverse postorder, and some only jump.

   The function holds only selected instructions, phis, `jump`, `unreachable` and the `abi_` nodes.
   A value's class is `target_class_of` its type. A node of type `operand` or `flags` has one user,
   and only such nodes stand between the two. An operand is floating only where its table entry
   takes that, as a callee, or as `undef`, which any register will do for. A selected terminator
   with two successors and a bundle or flags operand is a branch; with a register operand, an
   indirect one. */
MachineFunction *allocate_function(Function *function, Arena *temporary, bool check);

#endif
