/* What is known about each target-independent operation. lua/ldag/opcodes.lua is the source: it
   gives `OP_NAME`, `FLAG_NAME`, `TYPING_NAME` and `opcode_is_PROPERTY`. Nothing may depend on the
   order of the list. A target's instruction n is `OP_COUNT + n`. */
#ifndef LDAG_GRAPH_OPCODE_H
#define LDAG_GRAPH_OPCODE_H

#include "generated/opcodes.h"
#include <stdbool.h>
#include <stdint.h>

typedef unsigned Opcode;

enum {
  TRAIT_COMMUTATIVE = 1,
  TRAIT_FLOATING = 2,
  TRAIT_READS = 4,
  TRAIT_EFFECT = 8,
  TRAIT_TERMINATOR = 16,
  TRAIT_PINNED = 32,
  TRAIT_ACCESS = 64, /* The attribute is an access. */
  TRAIT_BITS = 128   /* The attribute is a width. */
};

typedef struct OpcodeInfo {
  const char *name;
  int8_t operands; /* -1 for any number. */
  uint8_t typing, type_rule, traits;
  uint16_t flags;
  uint16_t swapped, inverse, other_sign; /* For compares; else 0. */
} OpcodeInfo;

extern const OpcodeInfo opcode_info[OP_COUNT];
extern const uint8_t untargeted_traits[OP_COUNT];
extern const char *const flag_names[16];

static inline bool opcode_is_selected(Opcode op) { return op >= OP_COUNT; }

/* The binary operation that a `reduce_` operation repeats. */
static inline uint16_t opcode_reduction_step(Opcode op) {
  switch (op) {
  case OP_REDUCE_ADD: return OP_ADD;
  case OP_REDUCE_MUL: return OP_MUL;
  case OP_REDUCE_AND: return OP_BAND;
  case OP_REDUCE_OR: return OP_BOR;
  case OP_REDUCE_XOR: return OP_BXOR;
  case OP_REDUCE_SMIN: return OP_SMIN;
  case OP_REDUCE_SMAX: return OP_SMAX;
  case OP_REDUCE_UMIN: return OP_UMIN;
  default: return OP_UMAX;
  }
}

/* Whether it depends on what a float's bits mean, and does not just move them. */
static inline bool opcode_computes_float(Opcode op) {
  switch (opcode_info[op].typing) {
  case TYPING_FLOAT:
  case TYPING_FLOAT_COMPARE:
  case TYPING_FLOAT_EXTEND:
  case TYPING_FLOAT_TRUNCATE:
  case TYPING_TO_FLOAT:
  case TYPING_FROM_FLOAT: return true;
  default: return false;
  }
}

#endif
