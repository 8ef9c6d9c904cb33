/* The instructions that take more than one look-up in the table, by subject. */
#ifndef LDAG_PPC64LE_EXPAND_H
#define LDAG_PPC64LE_EXPAND_H

#include "targets/ppc64le/assembler.h"

/* The bits of a condition field, and the `BO` field of a branch on one. */
enum { BIT_LESS, BIT_GREATER, BIT_EQUAL, BIT_UNORDERED };
enum {
  BRANCH_IF_CLEAR = 4,
  BRANCH_IF_SET = 12,
  BRANCH_WHILE_COUNTING = 16,
  BRANCH_IN_ANY_CASE = 20
};

static inline Register operand_register(const MachineInstruction *instruction, unsigned index) {
  return (Register)instruction->operands[index].value;
}

/* memory.c */

/* A load, a store or an atomic operation, with the fences that its ordering calls for. */
void ppc64le_expand_access(Emitter *emitter, const MachineInstruction *instruction);
/* The address of a symbol, or a load from the constant pool. */
void ppc64le_expand_symbol(Emitter *emitter, const MachineInstruction *instruction);

/* condition.c */

/* An instruction that reads a `$condition` and is no branch, or `crset`. */
void ppc64le_expand_condition(Emitter *emitter, const MachineInstruction *instruction);
/* Move a field to and from the top four bits of a word in a general register. */
void ppc64le_read_field(Emitter *emitter, Register to, Register field);
void ppc64le_write_field(Emitter *emitter, Register field, Register from);

/* The parts of `Encoder` that concern branches. */
void ppc64le_branch(Emitter *emitter, const MachineInstruction *instruction, bool when,
                    Label label);
unsigned ppc64le_branch_size(unsigned condition, int64_t distance);
void ppc64le_encode_branch(uint8_t *code, unsigned condition, int64_t distance, unsigned size);
void ppc64le_print_branch(Buffer *text, unsigned condition, const char *label, unsigned size);

#endif
