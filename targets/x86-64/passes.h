/* The passes over allocated code. Each picks variants of instructions, which the encoder obeys;
   rules/passes.lua declares them. They are right in any order. */
#ifndef LDAG_X86_64_PASSES_H
#define LDAG_X86_64_PASSES_H

#include "core/graph/builtin.h"
#include "targets/x86-64/encode.h"

/* `MachineInstruction.variant`. */
typedef enum Variant {
  VARIANT_PLAIN,
  VARIANT_LEA,       /* A sum that goes to a register of neither operand, with no move. */
  VARIANT_STEP,      /* A sum with 1 or -1, as `inc` or `dec`. */
  VARIANT_OMITTED,   /* A compare whose answer is in the flags already. */
  VARIANT_XOR,       /* The constant 0. */
  VARIANT_CLEARS,    /* A compare that first clears the result of the `set_extended` after it. */
  VARIANT_CLEARED,   /* That `set_extended`. */
  VARIANT_ZERO_UPPER /* A call or a return that `vzeroupper` precedes. */
} Variant;

extern const Builtin x86_builtin_shorten_sums, x86_builtin_reuse_flags, x86_builtin_clear_by_xor,
    x86_builtin_zero_upper;

/* The copies of a block share its instructions, so a choice made here must suit them all. */
static inline MachineInstruction *x86_editable(const MachineBlock *block) {
  return (MachineInstruction *)block->instructions;
}

static inline bool x86_is_sum(Opcode op) {
  return op == X86_64_ADDL || op == X86_64_ADDQ || op == X86_64_ADDL_IMMEDIATE ||
         op == X86_64_ADDQ_IMMEDIATE;
}

static inline bool x86_is_in_register(const MachineOperand *operand, Register number) {
  return operand->kind == MACHINE_REGISTER && operand->value == number;
}

/* `NativeTarget.read_host`. */
void x86_read_host(uint64_t *words);

#endif
