/* One machine instruction as bytes and as AT&T text. */
#ifndef LDAG_X86_64_ENCODE_H
#define LDAG_X86_64_ENCODE_H

#include "core/emit/emitter.h"
#include "targets/x86-64/step.h"

/* The order of registers.lua is that of the encodings. */
enum { RAX = 0, RSP = 4, RBP = 5, XMM0 = 16 };

/* The numbers of registers.lua. The lowest bit negates. */
enum {
  CONDITION_EQUAL = 4,
  CONDITION_NOT_EQUAL = 5,
  CONDITION_PARITY = 10,
  CONDITION_EQUAL_AND_ORDERED = 16,
  CONDITION_UNEQUAL_OR_UNORDERED = 17
};

typedef enum LocationKind {
  LOCATION_REGISTER, /* `base` itself. */
  LOCATION_MEMORY,   /* base + (index << shift) + offset; either register may be absent. */
  LOCATION_THREAD,   /* The same in the segment `fs`, which starts at the thread's control block. */
  LOCATION_GS,       /* The same in the segment `gs`. */
  /* Relative to the next instruction: */
  LOCATION_SYMBOL,       /* `reference` + offset. */
  LOCATION_GOT,          /* The word that holds its address. */
  LOCATION_FIXED_GOT,    /* The same, in an instruction that the linker may not rewrite. */
  LOCATION_THREAD_GOT,   /* The word that holds its distance from the thread pointer. */
  LOCATION_THREAD_INDEX, /* The argument for `__tls_get_addr`. */
} LocationKind;

/* What an r/m field names. */
typedef struct Location {
  uint8_t kind;
  Register base, index;
  uint8_t shift;
  int32_t offset;
  Reference reference;
} Location;

static inline Location in_register(Register number) {
  return (Location){.kind = LOCATION_REGISTER, .base = number, .index = NO_REGISTER};
}
static inline Location at_offset(Register base, int32_t offset) {
  return (Location){.kind = LOCATION_MEMORY, .base = base, .index = NO_REGISTER, .offset = offset};
}
static inline Location at_symbol(Reference reference, int32_t offset) {
  return (Location){LOCATION_SYMBOL, NO_REGISTER, NO_REGISTER, 0, offset, reference};
}

/* A field that the form lacks is ignored. `number` is the immediate or the condition. */
void x86_encode(Emitter *emitter, const Step *form, Register reg, Location rm, int64_t number);
/* The same for a form with a VEX prefix, where `number` may also be the last register. */
void x86_encode_vex(Emitter *emitter, const Step *form, Register reg, Register second, Location rm,
                    int64_t number);
/* Calls a symbol, or jumps to it. The linker sends it through the PLT if it has to. */
void x86_encode_call(Emitter *emitter, const Step *form, Reference callee);

/* For `NativeTarget`. */
unsigned x86_branch_size(unsigned condition, int64_t distance);
void x86_encode_branch(uint8_t *code, unsigned condition, int64_t distance, unsigned size);
void x86_print_branch(Buffer *text, unsigned condition, const char *label, unsigned size);
void x86_fill(uint8_t *code, size_t size);

#endif
