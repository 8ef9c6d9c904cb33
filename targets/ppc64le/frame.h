/* The stack frame, and the instructions that know its layout. */
#ifndef LDAG_PPC64LE_FRAME_H
#define LDAG_PPC64LE_FRAME_H

#include "targets/ppc64le/assembler.h"

/* What a frame holds at its stack pointer, after the back chain. Stack arguments follow. */
enum { CONDITION_SAVE = 8, LINK_SAVE = 16, TOC_SAVE = 24, FRAME_HEADER_BYTES = 32 };

/* The link register, in unwind information. */
enum { LINK_COLUMN = 65 };

/* Writes the entry points and the prologue. */
void ppc64le_frame_enter(Emitter *emitter);
/* Writes an epilogue, then a return or the jump of an `abi_tail_call`. */
void ppc64le_frame_leave(Emitter *emitter, const MachineInstruction *instruction);
void ppc64le_frame_call(Emitter *emitter, const MachineOperand *callee);
/* One of the instructions of control_instructions.lua that read or move the stack pointer. */
void ppc64le_frame_operation(Emitter *emitter, const MachineInstruction *instruction);

/* Gives the base register of a register or slot operand, and adds a slot's place to `*offset`. */
Register ppc64le_frame_base(const Emitter *emitter, const MachineOperand *operand, int32_t *offset);

/* Whether a direct call of the symbol leaves the TOC pointer as it is. */
static inline bool ppc64le_shares_toc(const Symbol *callee) {
  unsigned needed = SYMBOL_DEFINED | SYMBOL_DSO_LOCAL;
  return (callee->flags & needed) == needed && callee->kind == SYMBOL_FUNCTION &&
         callee->linkage != LINKAGE_WEAK && !callee->comdat;
}

#endif
