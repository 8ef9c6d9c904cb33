/* How a target's code is written, as its description has it: the facts of its object files, its
   machine instructions with their fields, and the templates that expand all else into those.
   core/emit/ walks these tables. A member that is called an offset counts from `Encoder.text`. */
#ifndef LDAG_TARGET_ENCODER_H
#define LDAG_TARGET_ENCODER_H

#include "core/target/target.h"
#include "generated/templates.h"

enum { MAX_FIELD_PIECES = 6, MAX_FIELDS = 6 };

/* `width` bits of a value, from bit `from` up, go to bit `to` of the word. */
typedef struct FieldPiece {
  uint8_t from, to, width;
} FieldPiece;

typedef enum FieldKind { FIELD_OF_NUMBER, FIELD_OF_REGISTER, FIELD_OF_LABEL } FieldKind;

/* A machine instruction, or with this bit a sequence. Neither has the number 0. */
typedef uint16_t Routine;
enum { ROUTINE_IS_SEQUENCE = 0x8000 };

typedef struct BitField {
  int64_t minimum, maximum; /* Of a number, or of the distance to a label. */
  uint32_t multiple;        /* A power of two. */
  uint32_t name;            /* An offset. */
  uint32_t spellings;       /* If not 0, where its values' texts start in `Encoder.spellings`. */
  Routine encode, show;     /* If not 0, they give what is stored and what is printed. */
  uint8_t kind, piece_count;
  FieldPiece pieces[MAX_FIELD_PIECES];
} BitField;

/* In a syntax, the place of the next field. */
enum { SYNTAX_FIELD = 1 };

typedef struct MachineForm {
  uint64_t word;   /* With every field 0. */
  uint32_t syntax; /* An offset. */
  uint32_t data;   /* If not 0, the offset of what the target's own encoder needs instead. */
  uint16_t fields[MAX_FIELDS];
  /* Of a branch: the one that is taken where it is not, and one that reaches farther; or 0. */
  Routine opposite, farther;
  uint8_t field_count, bytes;
} MachineForm;

typedef struct Sequence {
  uint32_t code;                           /* Where it starts in `Encoder.code`. */
  uint32_t name;                           /* An offset. */
  uint8_t parameter_count, variable_count; /* The parameters are the first variables. */
  bool reads_when; /* A branch that does not is written as if its condition were to hold. */
} Sequence;

/* What the JIT aims a relocation at. */
typedef enum RelocationAim {
  AIM_UNSUPPORTED,
  AIM_NOTHING, /* It only advises a linker. */
  AIM_SYMBOL,
  AIM_CALLEE,       /* The symbol, or a stub that jumps there if it may be far. */
  AIM_SLOT,         /* A word that holds its address. */
  AIM_THREAD_INDEX, /* Two words that describe a thread-local. */
  AIM_ANCHOR        /* What the relocation at a label is aimed at, as seen from there. */
} RelocationAim;

/* What its value is counted from: the third is the distance between pages of 4 KB. */
typedef enum RelocationOrigin { FROM_ZERO, FROM_PLACE, FROM_PAGE, FROM_BASE } RelocationOrigin;

typedef struct RelocationForm {
  uint32_t type;
  uint32_t text; /* An offset; `%s` stands for the symbol and its addend. */
  uint8_t aim, origin;
  uint8_t low_bits; /* So many are added with a sign, which the bits above make up for. */
  BitField field;
} RelocationForm;

typedef struct ThunkPatch {
  uint8_t offset;
  int8_t addend;
  uint16_t relocation; /* An index. */
} ThunkPatch;

/* Code whose relocations are all aimed at one slot. */
typedef struct Thunk {
  uint32_t code; /* An offset. */
  uint8_t size, patch_count;
  ThunkPatch patches[3];
} Thunk;

typedef struct JitRules {
  const char *thread_lookup; /* The symbol that code calls for a thread-local's address. */
  const char *base_symbol;   /* One that stands for some address in the image, or NULL. */
  Thunk stub;                /* Jumps to the address in the slot, with every argument intact. */
  Thunk load_argument[4];    /* Loads the slot as that integer argument, and runs on. */
} JitRules;

/* What the allocator's own instructions become, for one register class. */
typedef struct ClassRoutines {
  Routine move, swap, spill, reload;
} ClassRoutines;

/* Callee-saved registers that take `bytes` each, from the top of the frame down. */
typedef struct SaveGroup {
  const Register *registers;
  uint8_t count, bytes;
} SaveGroup;

/* core/emit/frame.c has the picture. */
typedef struct FrameRules {
  const SaveGroup *saves;
  uint32_t save_count;
  uint32_t max_bytes;
  uint16_t red_zone;
  int16_t pointer_offset; /* Of the frame pointer, from the top of the saved registers. */
  bool pointer_at_bottom; /* Instead it is the stack pointer as the prologue leaves it. */
  bool shares_red_zone;   /* Locals that do not all fit there may lie there in part. */
  uint8_t leaf_alignment_log2;
  Register link_register; /* Or `NO_REGISTER`. */
  /* From a frame's address: where its caller's is kept, and its return address. */
  int16_t caller_offset, return_offset;
  bool has_chain;
  bool returns_in_caller; /* That is kept in the caller's frame. */
  bool may_sign_returns;
} FrameRules;

typedef struct Encoder {
  uint16_t elf_machine;
  uint32_t elf_flags;
  uint32_t relocation_absolute64, relocation_absolute32;
  uint32_t relocation_relative64, relocation_relative32;
  uint32_t protection_property; /* The GNU property for `-fcf-protection`, or 0. */
  uint32_t large_section_flag;  /* For the sections of `symbol_is_large` variables, or 0. */
  const char *file_directives;  /* The first lines of a listing. */
  const char
      *code_symbol; /* If not NULL, a local symbol of this name starts each section of code. */
  uint8_t function_alignment_log2, loop_alignment_log2;

  /* For `.eh_frame`: the state on entry, in DWARF's register numbers. */
  uint8_t code_alignment, stack_pointer_column, return_address_column;
  uint8_t entry_frame_offset; /* If not 0, the return address is in the word below the frame. */

  Register stack_pointer;
  const uint8_t *register_numbers, *register_columns; /* In a field, and in DWARF. */
  const FrameRules *frame;
  const JitRules *jit; /* Or NULL. */

  const char *text;
  const uint32_t *code, *spellings;
  const BitField *fields;
  const MachineForm *forms;
  const Sequence *sequences;
  const RelocationForm *relocations;
  uint32_t form_count, sequence_count, relocation_count;
  const Routine *expansions; /* By selected instruction; 0 if the target's own C writes it. */
  const uint32_t *instruction_data; /* Likewise: the offset of what that C needs, or 0. */
  const ClassRoutines *class_routines;
  Routine roles[ROLE_COUNT];
} Encoder;

#endif
