/* One machine instruction as bytes and as AT&T text. */
#ifndef LDAG_X86_64_ENCODE_H
#define LDAG_X86_64_ENCODE_H

#include "core/emit/emitter.h"
#include "generated/x86-64/tables.h"

enum {
  R11 = X86_64_REGISTER_R11, /* Free on entry, and at a call of a symbol. */
  RAX = X86_64_REGISTER_RAX,
  RBP = X86_64_REGISTER_RBP,
  RSP = X86_64_REGISTER_RSP,
  XMM0 = X86_64_REGISTER_XMM0
};

/* The numbers of registers.lua. The lowest bit negates. */
enum {
  CONDITION_EQUAL = 4,
  CONDITION_NOT_EQUAL = 5,
  CONDITION_BELOW_OR_EQUAL = 6,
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
static inline Location at_index(Register base, Register index, unsigned shift) {
  return (Location){.kind = LOCATION_MEMORY, .base = base, .index = index, .shift = (uint8_t)shift};
}
static inline Location at_thread(int32_t offset) {
  return (Location){LOCATION_THREAD, NO_REGISTER, NO_REGISTER, 0, offset, {0}};
}
static inline Location at_symbol(LocationKind kind, Reference reference, int32_t offset) {
  return (Location){(uint8_t)kind, NO_REGISTER, NO_REGISTER, 0, offset, reference};
}

/* A field that the form lacks is ignored. `number` is the immediate or the condition. */
void x86_encode(Emitter *emitter, FormId id, Register reg, Location rm, int64_t number);
/* The same for a form with a VEX prefix, where `number` may also be the last register. */
void x86_encode_vex(Emitter *emitter, FormId id, Register reg, Register second, Location rm,
                    int64_t number);

/* For forms without an r/m field. */
static inline void x86_encode_plain(Emitter *emitter, FormId id, Register reg, int64_t number) {
  x86_encode(emitter, id, reg, in_register(RAX), number);
}
/* For forms without a reg field. */
static inline void x86_encode_on(Emitter *emitter, FormId id, Location rm, int64_t number) {
  x86_encode(emitter, id, RAX, rm, number);
}

/* Calls a symbol, or jumps to it. The linker sends it through the PLT if it has to. */
void x86_encode_call(Emitter *emitter, Reference callee, bool jump, bool local);
/* `endbr64`, where an indirect call or jump may arrive, if the module asks for such marks. */
void x86_encode_landing(Emitter *emitter);
/* The prefix that lets the next indirect call or jump arrive where there is no such mark. */
void x86_encode_untracked(Emitter *emitter);
/* Bytes that the linker expects in a sequence that it may rewrite. */
void x86_encode_padding(Emitter *emitter, const char *bytes);

/* For `Encoder`. */
unsigned x86_branch_size(unsigned condition, int64_t distance);
void x86_encode_branch(uint8_t *code, unsigned condition, int64_t distance, unsigned size);
void x86_print_branch(Buffer *text, unsigned condition, const char *label, unsigned size);
void x86_fill(uint8_t *code, size_t size);

#endif
