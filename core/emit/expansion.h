/* What the files that walk a target's templates share.

   A template computes with 64-bit numbers. A register is its own number. What else an operand may
   be has a register, or one of two marks, in its low byte, and the rest above that. */
#ifndef LDAG_EMIT_EXPANSION_H
#define LDAG_EMIT_EXPANSION_H

#include "core/emit/emitter.h"

enum { VALUE_SYMBOL = 254, VALUE_ABSENT = NO_REGISTER };

static inline int64_t value_of_address(Register base, int64_t offset) {
  return (int64_t)((uint64_t)offset << 8 | base);
}
static inline int64_t value_of_reference(Reference reference) {
  return value_of_address(VALUE_SYMBOL, (int64_t)reference.index << 8 | reference.kind);
}
static inline bool value_is_reference(int64_t value) { return (value & 255) == VALUE_SYMBOL; }
static inline Reference value_reference(int64_t value) {
  return (Reference){value >> 8 & 255, (uint32_t)(value >> 16)};
}

typedef struct SavedRegister {
  Register which;
  int32_t offset; /* From the caller's stack pointer, as all offsets here are. */
} SavedRegister;

typedef struct FrameLayout {
  int32_t size;        /* How far down the stack pointer is after the prologue. */
  int32_t saved_bytes; /* How far down the saved registers reach. */
  int32_t pointer_offset;
  int32_t fixed_bytes; /* What stays at the stack pointer as that moves. */
  Register base;       /* Of locals and incoming arguments. */
  bool moves;          /* The stack pointer moves by amounts that are not known. */
  bool calls;
  bool is_surveyed, calls_indirectly, uses_symbols; /* See `frame_surveyed`. */
  RegisterSet saved_set;
  LIST(SavedRegister) saved;
} FrameLayout;

/* A branch whose size waits for the layout. Its number is the condition of `emit_branch`. */
typedef struct PendingBranch {
  Routine form;
  int64_t arguments[MAX_FIELDS];
} PendingBranch;

typedef struct Expansion {
  FrameLayout frame;
  LIST(PendingBranch) branches;

  /* What is being expanded; all NULL in the prologue. */
  const MachineBlock *block;
  const MachineInstruction *instruction;
  int64_t label; /* Where its branch goes. */
  bool when, negates;
  bool takes_next;                 /* Its template has done the work of the next instruction too. */
  bool is_leaving, has_remembered; /* An epilogue's changes to the unwind state are undone. */

  const Sequence *sequence; /* The innermost, for messages. */
  unsigned depth;
  const int64_t *linked; /* The argument that the linker fills in, or NULL. */
  const char *linked_text;
} Expansion;

/* expand.c */

int64_t expand_operand(Emitter *emitter, const MachineOperand *operand);
/* The instruction after the current one, if the two may become one; or NULL. */
const MachineInstruction *expand_next(const Emitter *emitter);

/* assembly.c */

void expand_assembly(Emitter *emitter, const MachineInstruction *instruction);

/* template.c */

/* Writes a machine instruction, or runs a sequence and gives its value. */
int64_t template_run(Emitter *emitter, Routine routine, const int64_t *arguments, unsigned count);
_Noreturn void template_fail(const Emitter *emitter, const char *format, ...) PRINTF_LIKE(2);

/* primitives.c */

int64_t template_primitive(Emitter *emitter, unsigned primitive, const int64_t *arguments);
Reference template_reference(const Emitter *emitter, int64_t value);
/* Records a relocation of the next instruction. Returns its text, in a listing. */
const char *template_relocate(Emitter *emitter, unsigned relocation, int64_t symbol,
                              int64_t addend);

/* fields.c */

void form_write(Emitter *emitter, Routine routine, const int64_t *arguments);
/* The bits of a word that hold the value. */
uint64_t field_place(const BitField *field, int64_t value);

/* frame.c */

void frame_lay_out(Emitter *emitter);
/* The layout, with what takes a look at every instruction. */
const FrameLayout *frame_surveyed(const Emitter *emitter);
/* A base register and an offset. */
int64_t frame_slot_address(const Emitter *emitter, uint32_t slot);

#endif
