/* The tables that assemble.lua generates: the machine's encodings, and the steps that make up each
   selected instruction. */
#ifndef LDAG_X86_64_FORM_H
#define LDAG_X86_64_FORM_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Field {
  FIELD_NONE,
  FIELD_REG,
  FIELD_OPCODE, /* A register that is added to the opcode. */
  FIELD_RM,
  FIELD_SECOND, /* A register in the VEX prefix. */
  FIELD_LAST,   /* A register in the high bits of the immediate. */
  FIELD_IMMEDIATE,
  FIELD_CONDITION,
  FIELD_CL,
  FIELD_RAX
} Field;

/* See forms.lua. A width of 128 bits stands for an XMM register, 256 for a YMM register, and an
 * opcode of 0 for none. */
typedef struct Encoding {
  const char *mnemonic;
  uint8_t prefix, opcode, extension, trailer;
  uint8_t byte_opcode, accumulator_opcode, once_opcode, reversed_opcode;
  uint16_t reg_bits, rm_bits, second_bits;
  uint8_t immediate_bits;
  uint8_t map;       /* What precedes the opcode: nothing, 0f, 0f 38 or 0f 3a. */
  uint8_t syntax[4]; /* The fields in the order of the listing. */
  bool locked : 1, wide : 1, has_modrm : 1, has_trailer : 1, has_reversed : 1;
  bool adds_register : 1, adds_condition : 1, indirect : 1, takes_register : 1, takes_memory : 1;
  bool vex : 1, is_long : 1, ends_in_register : 1;
} Encoding;

typedef enum SourceKind {
  SOURCE_NONE,
  SOURCE_RESULT,
  SOURCE_SCRATCH,
  SOURCE_OPERAND, /* The one with this index. */
  SOURCE_ADDRESS, /* The operands from this index on. */
  SOURCE_REGISTER,
  SOURCE_NUMBER
} SourceKind;

typedef struct Source {
  uint8_t kind, value;
} Source;

/* One machine instruction, and where its fields come from. */
typedef struct Step {
  uint16_t form;
  Source reg, second, rm, number;
} Step;

typedef struct Recipe {
  uint16_t first_step;
  uint8_t step_count;
  bool has_template;
  uint8_t tested_bits; /* It sets ZF and SF from this many bits of its result. */
} Recipe;

extern const Encoding x86_forms[];
extern const Step x86_steps[];
extern const Recipe x86_recipes[]; /* By instruction. */

#endif
