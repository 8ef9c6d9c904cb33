/* Writes single instructions, as words and as text, from the table that table.lua describes. */
#ifndef LDAG_PPC64LE_ASSEMBLER_H
#define LDAG_PPC64LE_ASSEMBLER_H

#include "core/emit/emitter.h"
#include "generated/ppc64le/tables.h"

/* The registers that have a role of their own. */
enum {
  SCRATCH = PPC64LE_REGISTER_R0, /* As a base it reads as zero, and is then `NO_BASE`. */
  NO_BASE = PPC64LE_REGISTER_R0,
  STACK_POINTER = PPC64LE_REGISTER_R1,
  TOC_POINTER = PPC64LE_REGISTER_R2,
  ADDRESS_SCRATCH = PPC64LE_REGISTER_R12, /* Also the address of a function's global entry. */
  THREAD_POINTER = PPC64LE_REGISTER_R13,
  FRAME_POINTER = PPC64LE_REGISTER_R31
};

typedef enum Form {
  FORM_PLAIN,
  FORM_ON_R0,
  FORM_DISPLACED,
  FORM_INDEXED,
  FORM_SYMBOL,
  FORM_ATOMIC,
  FORM_LINKED,
  FORM_CONDITION,
  FORM_PSEUDO
} Form;

typedef enum FieldStyle { STYLE_UNSIGNED, STYLE_SIGNED, STYLE_BASE, STYLE_RELATIVE } FieldStyle;

typedef struct Field {
  uint16_t mask;
  uint8_t shift;
  uint8_t high; /* What bit 5 of the operand sets in the word, if the field is split. */
  uint8_t style;
} Field;

enum { MAX_FIELDS = 5, INSTRUCTION_BYTES = 4 };
/* `b` with a distance of 0; its lowest bit makes it `bl`. */
enum { BRANCH_WORD = 18 << 26 };

typedef struct Encoding {
  const char *mnemonic;
  uint32_t word;
  uint16_t partner;
  uint8_t form, field_count;
  Field fields[MAX_FIELDS];
} Encoding;

extern const Encoding ppc64le_encodings[];

static inline const Encoding *ppc64le_encoding(Opcode op) {
  return &ppc64le_encodings[op - OP_COUNT];
}

/* Whether the displacement of this access must be a multiple of 4. */
static inline bool ppc64le_needs_aligned_displacement(Opcode op) {
  return !(ppc64le_encoding(op)->fields[1].mask & 1);
}

/* The operands are `Register`s and numbers, in the order of the assembly syntax. */
void ppc64le_assemble(Emitter *emitter, Opcode op, const int32_t *operands);
#define ASSEMBLE(emitter, op, ...) ppc64le_assemble(emitter, op, (const int32_t[]){__VA_ARGS__})

static inline void ppc64le_store_word(uint8_t *code, uint32_t word) {
  code[0] = (uint8_t)word;
  code[1] = (uint8_t)(word >> 8);
  code[2] = (uint8_t)(word >> 16);
  code[3] = (uint8_t)(word >> 24);
}

/* Appends a word, which the caller prints. */
static inline void ppc64le_word(Emitter *emitter, uint32_t word) {
  ppc64le_store_word((uint8_t *)buffer_reserve(&emitter->code, INSTRUCTION_BYTES), word);
  emitter->code.size += INSTRUCTION_BYTES;
}

/* An address, or the distance to one, that the linker splits between two instructions. */
typedef enum Split { SPLIT_TOC, SPLIT_GOT, SPLIT_TPREL, SPLIT_GOT_TPREL, SPLIT_GOT_TLSGD } Split;

typedef struct Linked {
  Split split;
  Reference reference;
  int64_t addend;
} Linked;

/* Adds the high half to the TOC or thread pointer, into `sum`. Then `op`, which is `addi` or a
   displaced access of `value`, adds the low half. */
void ppc64le_linked(Emitter *emitter, Opcode op, Register value, Register sum, Linked linked);
/* A call or a jump to a function's local entry, or to the linker's stub for it. */
void ppc64le_branch_to(Emitter *emitter, Reference callee, bool link);

/* These three take any 32-bit number. They may use `ADDRESS_SCRATCH`. */

void ppc64le_load_immediate(Emitter *emitter, Register to, int32_t value);
/* `to` is not `SCRATCH`. */
void ppc64le_add_immediate(Emitter *emitter, Register to, Register from, int32_t value);
/* `op` is a displaced access, `lvx` or `stvx`. */
void ppc64le_access(Emitter *emitter, Opcode op, Register value, Register base, int32_t offset);

/* Between two registers of a class. Writes nothing if they are one. */
void ppc64le_move(Emitter *emitter, Register to, Register from);

unsigned ppc64le_register_class(Register which);
/* The load or store that carries all that a register of the class holds. */
Opcode ppc64le_whole_access(unsigned class_index, bool store);

#endif
