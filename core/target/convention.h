/* Calling conventions. After the lower phase, when all types are legal, core/lower/ rewrites each
   parameter list, call, return and variadic operation in terms of registers and stack slots. The
   nodes that it makes must be legal, but for `memcpy`, which is expanded afterwards. */
#ifndef LDAG_TARGET_CONVENTION_H
#define LDAG_TARGET_CONVENTION_H

#include "core/graph/module.h"
#include "core/support/buffer.h"
#include "core/target/target.h"

/* The attribute of `abi_call`, `abi_tail_call` and `abi_return` is an index into `Frame.sites`.
   A call's operand 0 is its callee: with `NO_REGISTER`, a `global_address` stays as it is and any
   other value takes any register (for a tail call, any that is not callee-saved).
   `abi_assembly` is a site too. Its operands with `NO_REGISTER` all stay as they are, and the first
   is its number in `Function.assembly_uses`. */
typedef struct Site {
  const Register *registers; /* Where each operand must be. */
  uint32_t notes;            /* The convention's own, for the encoder. */
  uint32_t action;           /* Of an invoked call: see `Handlers`. */
} Site;

/* `Site.notes`. From bit `SITE_CLASSES` on, there is one for each class that a vector is passed in.
 */
enum { SITE_IS_UNTRACKED = 1, SITE_RETURNS_TWICE = 2, SITE_IS_INVOKED = 4, SITE_CLASSES = 8 };
/* The two bits from this one on count the results in `BANK_EXTENDED`. */
enum { SITE_EXTENDED_RESULTS = 6 };

/* A value in a register, at a site. */
typedef struct Passed {
  NodeId value;
  Register where;
} Passed;

/* What the personality needs to know of a function's landing pads, in the form that it reads. An
   action is one more than a place in `actions`, or 0 for a pad that only cleans up. */
typedef struct Handlers {
  IndexList types; /* Symbols, or 0 for any. The selector of the first is 1. */
  Buffer actions, filters;
} Handlers;

/* What the convention and the allocator learn about a function's frame. */
typedef struct Frame {
  LIST(Site) sites;
  uint64_t outgoing_bytes; /* The most that any call needs at the stack pointer. */
  uint64_t incoming_bytes; /* Of the function's own arguments on the stack. */
  uint64_t home_bytes;     /* Right below those, for the registers that `va_arg` walks over. */
  uint8_t alignment_log2;  /* Of the stack pointer at any call. */
  bool has_calls;          /* Tail calls aside. */
  bool has_dynamic_alloca, has_assembly;
  /* Asked for, or needed for dynamic or over-aligned slots, or for `frameaddress`. */
  bool uses_frame_pointer;
  uint32_t scratch_slot;    /* Plus 1; or 0 if no template needs one. */
  const Handlers *handlers; /* NULL if the unwinder has no need to call a personality. */
  void *target_data;
} Frame;

static inline void frame_reserve_scratch(Function *function) {
  if (!function->frame->scratch_slot)
    function->frame->scratch_slot = 1 + graph_add_slot(function, SLOT_LOCAL, 16, 4, 0);
}

enum { STACK_ALIGNMENT_LOG2 = 4 };

/* Vectors take the float registers where they have none of their own. */
typedef enum ArgumentBank {
  BANK_INTEGER,
  BANK_FLOAT,
  BANK_VECTOR,
  BANK_EXTENDED,
  BANK_COUNT
} ArgumentBank;

typedef struct RegisterList {
  const Register *registers;
  uint32_t count;
} RegisterList;

/* For the two words of an i128. In all but the first case they are aligned to 16 on the stack. */
typedef enum PairRule {
  PAIRS_APART,          /* Each is an argument by itself. */
  PAIRS_WHOLE,          /* Both are in registers, or neither. */
  PAIRS_EVEN,           /* They start at an even register. */
  PAIRS_EVEN_IF_UNNAMED /* Only a variadic argument does. */
} PairRule;

typedef enum ArrayRule {
  ARRAYS_APART,  /* Each element is an argument by itself. */
  ARRAYS_PACKED, /* In memory, floats lie side by side. */
  ARRAYS_WHOLE /* Also, all are in registers or none; and then no later argument of the kind is. */
} ArrayRule;

typedef enum ListOrigin { LIST_FROM_ZERO, LIST_FROM_STACK, LIST_FROM_SAVED } ListOrigin;

/* A member of a `va_list`: an i32, or an address among the stack arguments or in the save area. Its
   first value grows with each register that the named arguments have taken. */
typedef struct ListField {
  uint8_t origin;
  int16_t offset, per_integer, per_float;
} ListField;

/* A description's `convention`, which doc/target-language.md explains. */
typedef struct ConventionRules {
  RegisterList arguments[BANK_COUNT], results[BANK_COUNT];
  Register struct_return, returned_address, float_count; /* Each may be `NO_REGISTER`. */
  uint8_t pairs, arrays;
  uint16_t header;
  bool has_homes, floats_in_integers, unnamed_in_integers, by_reference, jumps_within_module;
  bool realigns, extends_booleans, short_vectors, halves_in_integers;
  Type long_double;
  const ListField *list_fields;
  uint32_t list_field_count, list_bytes;
} ConventionRules;

/* Whether a direct call surely reaches the code that this module has for the symbol. */
static inline bool symbol_is_own_function(const Symbol *callee) {
  unsigned needed = SYMBOL_DEFINED | SYMBOL_DSO_LOCAL;
  return (callee->flags & needed) == needed && callee->kind == SYMBOL_FUNCTION &&
         callee->linkage != LINKAGE_WEAK && !callee->comdat;
}

/* A call destroys every register that is not callee-saved. */

/* Makes an `abi_call`, `abi_tail_call` or `abi_return` at the cursor. */
NodeId convention_site(Function *function, Opcode op, const Passed *operands, uint32_t count);
/* The value that is in a register on entry (`call` is 0) or right after an `abi_call`. It is an
   `abi_incoming` whose attribute is the register, and is placed there whatever the cursor. */
NodeId convention_incoming(Function *function, NodeId call, Register where, Type type);

#endif
