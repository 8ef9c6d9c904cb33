/* How an instruction is written, as assemble.lua packs it: one or more alternatives, each a run of
   steps. The first whose guard holds is taken. The mnemonics follow the last step. */
#ifndef LDAG_X86_64_STEP_H
#define LDAG_X86_64_STEP_H

#include "core/target/encoder.h"

/* What the passes over allocated code know of an instruction. */
typedef enum Purpose {
  PURPOSE_UNKNOWN, /* A template expands it. */
  PURPOSE_PLAIN,
  PURPOSE_SUM,
  PURPOSE_CONSTANT,
  PURPOSE_SET_EXTENDED,
  PURPOSE_BRANCH,
  PURPOSE_TEST_RESULT
} Purpose;

typedef enum Guard {
  GUARD_NONE,
  GUARD_VARIANT,
  GUARD_IN_RESULT, /* The operand is in the result's register. */
  GUARD_UNSIGNED,  /* The first operand fits 32 bits. */
  GUARD_SIGNED,
  GUARD_FEATURE
} Guard;

typedef enum StepKind { STEP_PLAIN, STEP_VEX, STEP_CALL, STEP_LABEL, STEP_BRANCH } StepKind;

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

typedef enum SourceKind {
  SOURCE_NONE,
  SOURCE_RESULT,
  SOURCE_SCRATCH,
  SOURCE_OPERAND, /* The one with this index. */
  SOURCE_ADDRESS, /* The operands from this index on. */
  SOURCE_SUM,     /* The address that the first two add up to. */
  SOURCE_PLACE,   /* An address or a symbol from a template. */
  SOURCE_REGISTER,
  SOURCE_NUMBER
} SourceKind;

typedef struct Source {
  uint8_t kind, value;
} Source;

enum {
  IS_LOCKED = 1 << 0,
  IS_WIDE = 1 << 1, /* REX.W */
  IS_LONG = 1 << 2, /* VEX.L */
  IS_INDIRECT = 1 << 3,
  HAS_MODRM = 1 << 4,
  HAS_TRAILER = 1 << 5,
  HAS_REVERSED = 1 << 6,
  ADDS_REGISTER = 1 << 7,
  ADDS_CONDITION = 1 << 8,
  ENDS_IN_REGISTER = 1 << 9,
  TAKES_MEMORY = 1 << 10
};

/* One machine instruction, and where its fields come from. forms.lua explains the opcodes. It may
   lie anywhere in the text of a description. */
typedef struct __attribute__((packed)) Step {
  /* Of the whole, in its first step. */
  uint8_t purpose;
  uint8_t tested_bits; /* It sets ZF and SF from this many bits of its result, or of its operand. */
  uint8_t operand_count;
  /* Of an alternative, in its first step. */
  uint8_t guard, guarded, length;

  uint8_t kind;
  uint8_t prefix, map, opcode, extension, trailer; /* The map is none, 0f, 0f 38 or 0f 3a. */
  uint8_t byte_opcode, accumulator_opcode, once_opcode, reversed_opcode;
  uint8_t reg_bytes, rm_bytes, second_bytes, immediate_bytes;
  uint8_t syntax[4]; /* The fields in the order of the listing. */
  uint8_t location;  /* The `LocationKind` of a symbol or a place, if it is not the usual one. */
  uint8_t spare;
  Source reg, second, rm, number;
  uint16_t traits;
  uint16_t mnemonic; /* How many bytes after this step's start. */
} Step;

_Static_assert(sizeof(Step) == 38, "assemble.lua packs it so");

/* Without steps, the bytes are those of an empty text. */
static inline const Step *x86_steps(const Encoder *encoder, Opcode op) {
  return (const Step *)(const void *)(encoder->text + encoder->instruction_data[op - OP_COUNT]);
}

#endif
