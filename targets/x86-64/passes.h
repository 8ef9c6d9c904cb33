/* The passes over allocated code. Each picks variants of instructions, which the encoder obeys;
   rules/passes.lua declares them. They are right in any order. */
#ifndef LDAG_X86_64_PASSES_H
#define LDAG_X86_64_PASSES_H

#include "core/graph/builtin.h"
#include "core/target/native.h"
#include "targets/x86-64/encode.h"

/* `MachineInstruction.variant`, which a guard of assemble.lua asks for. */
typedef enum Variant {
  VARIANT_PLAIN,
  VARIANT_LEA, /* A sum that goes to a register of neither operand, with no move. */
  VARIANT_INC, /* A sum with 1. */
  VARIANT_DEC,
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

extern const NativeTarget x86_64_native;
void x86_read_host(uint64_t *words);

/* NULL in a function for another target. */
static inline const Target *x86_target(const PassRun *pass) {
  return pass->module->target->native == &x86_64_native ? pass->module->target : NULL;
}

static inline Purpose x86_purpose(const Target *target, Opcode op) {
  return opcode_is_selected(op) ? x86_steps(target->encoder, op)->purpose : PURPOSE_UNKNOWN;
}

static inline bool x86_is_in_register(const MachineOperand *operand, Register number) {
  return operand->kind == MACHINE_REGISTER && operand->value == number;
}

#endif
