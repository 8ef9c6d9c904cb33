/* What a target writes a function's code to. The same calls give an ELF object, code in memory and
   an assembly listing.

   The core walks the blocks, places their labels, and makes the jumps that the order calls for. The
   target always encodes; when `listing` is set it prints each instruction as well. Branches start
   short, and the core lengthens those that do not reach. */
#ifndef LDAG_EMIT_EMITTER_H
#define LDAG_EMIT_EMITTER_H

#include "core/graph/module.h"
#include "core/support/buffer.h"
#include "core/target/encoder.h"
#include "core/target/native.h"

typedef uint32_t Label;

/* Something that a relocation or a listing can name. */
typedef struct Reference {
  enum {
    REFERENCE_SYMBOL,
    REFERENCE_LABEL,      /* In this function. */
    REFERENCE_ANCHOR,     /* A label that gets a symbol, for the linker to find its relocation. */
    REFERENCE_POOL,       /* An entry of the constant pool. */
    REFERENCE_JUMP_TABLE, /* 32-bit distances from the table's own start. */
  } kind;
  uint32_t index;
} Reference;

typedef struct Emitter {
  Context *context;
  Module *module;
  const Encoder *encoder;
  const NativeTarget *native;
  const MachineFunction *machine;
  Function *function;
  Buffer code;       /* The target appends bytes here. Branches are not in it. */
  bool listing;      /* Whether `emit_text` is wanted. */
  bool in_memory;    /* For the JIT. */
  void *target_data; /* For this function; allocate it in `function->scratch`. */
  /* `begin` sets it. A local lies this, plus its `Slot.offset`, from the frame's address. */
  int64_t locals_from_frame;
  struct EmitterState *state;
  struct Expansion *expansion;
} Emitter;

/* A branch's condition is a number of the target's, but for this one. */
enum { BRANCH_ALWAYS = 0xffff };

/* expand.c and fields.c: the target's part, by its description or else by its `NativeTarget`. */

void expand_begin(Emitter *emitter);
void expand_landing(Emitter *emitter, bool is_from_table);
/* Returns how many instructions it has written, from that one on. */
unsigned expand_instruction(Emitter *emitter, const MachineBlock *block,
                            const MachineInstruction *instruction);
void expand_branch(Emitter *emitter, const MachineInstruction *instruction, bool when, Label label);
unsigned expand_branch_size(const Emitter *emitter, unsigned condition, int64_t distance);
void expand_encode_branch(Emitter *emitter, uint8_t *code, unsigned condition, int64_t distance,
                          unsigned size);
void expand_print_branch(Emitter *emitter, Buffer *text, unsigned condition, const char *label,
                         unsigned size);
void expand_fill(const Target *target, uint8_t *code, size_t size);

/* Labels below `machine->label_count` are the blocks'. */
Label emit_new_label(Emitter *emitter);
void emit_label(Emitter *emitter, Label label);
void emit_branch(Emitter *emitter, unsigned condition, Label label);

/* For the node in a `MACHINE_SYMBOL` operand. */
Reference emit_reference(Emitter *emitter, NodeId node);
/* An undefined symbol that code needs, such as `__tls_get_addr`. */
Reference emit_external(Emitter *emitter, const char *name);
/* For the last instruction of a block that ends in a jump table. */
Reference emit_jump_table(Emitter *emitter, const MachineBlock *block,
                          const MachineInstruction *instruction);
/* An ELF relocation of the field at `offset` in `code`. Offsets must not fall. */
void emit_relocation(Emitter *emitter, size_t offset, uint32_t type, Reference reference,
                     int64_t addend);
/* Bits for `st_other` of this function's symbol, and of its aliases. */
void emit_symbol_other(Emitter *emitter, unsigned bits);

/* Whether it names something that exists. */
bool emit_knows(const Emitter *emitter, Reference reference);

Buffer *emit_listing(Emitter *emitter);
/* Adds to the listing; the caller writes the tab and the newline. */
void emit_text(Emitter *emitter, const char *format, ...) PRINTF_LIKE(2);
/* The reference as the assembler reads it, quoted where need be. Lasts for this function. */
const char *emit_name(Emitter *emitter, Reference reference);

/* How to unwind, from this point of the code on. Registers have DWARF's numbers. */
typedef enum Unwind {
  UNWIND_FRAME,          /* The frame's address is `column` plus `offset`. */
  UNWIND_FRAME_OFFSET,   /* The same, with the register that it had. */
  UNWIND_SAVED,          /* `column` is saved at `offset` from that address. */
  UNWIND_IN_REGISTER,    /* `column` is held in the register `offset`. */
  UNWIND_RESTORED,       /* `column` is as on entry. */
  UNWIND_NEGATE_SIGNED,  /* The return address becomes signed, or plain again. */
  UNWIND_REMEMBER_STATE, /* Before an epilogue. */
  UNWIND_RESTORE_STATE   /* After it. */
} Unwind;
void emit_unwind(Emitter *emitter, Unwind kind, unsigned column, int64_t offset);

/* How far the stack pointer may move between two probes: a multiple of 16 up to 2^14, or 0 if the
   function wants none. */
static inline int32_t emit_probe_interval(const Emitter *emitter) {
  uint32_t bytes = symbol_at(emitter->module, emitter->function->symbol)->probe_interval;
  return !bytes ? 0 : bytes < 16 ? 16 : bytes > 1 << 14 ? 1 << 14 : (int32_t)(bytes & ~15U);
}

/* Gives each local and spill slot an offset from `start` up: the small ones first, then those
   that the stack protector guards by rising exposure, then its canary. Returns the end, and raises
   `*alignment_log2` to the largest alignment among them. */
uint64_t emit_place_slots(Emitter *emitter, uint64_t start, unsigned *alignment_log2);

#endif
