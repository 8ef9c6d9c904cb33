/* The stack frame, from high addresses to low:

     arguments on the stack
     return address
     saved registers          the frame pointer first, if there is one; it points at its own word
     locals and spill slots
     dynamic allocations
     outgoing arguments       the stack pointer is here, a multiple of 16 at each call

   A function that calls nothing keeps up to 128 bytes of locals below the stack pointer.

   With stack probes, the stack pointer never gets a whole interval below the lowest word that was
   touched, so it cannot step over a guard page. A probe only reads. */
#ifndef LDAG_X86_64_FRAME_H
#define LDAG_X86_64_FRAME_H

#include "core/target/convention.h"
#include "targets/x86-64/encode.h"

enum { ARGUMENT_GPR_COUNT = 6, ARGUMENT_XMM_COUNT = 8 };
extern const Register x86_argument_gprs[ARGUMENT_GPR_COUNT];

/* How much of each resource a list of arguments takes. */
typedef struct ArgumentUse {
  unsigned gprs, xmms;
  uint64_t stack_bytes;
  unsigned stack_alignment_log2;
} ArgumentUse;

/* `Frame.target_data`. Each area is one slot, so that accesses to it are known to overlap. */
typedef struct CallState {
  ArgumentUse received;
  NodeId struct_return;
  uint32_t incoming_slot, outgoing_slot, variadic_slot;
  bool has_incoming, has_outgoing, has_variadic;
  unsigned call_alignment_log2, outgoing_alignment_log2; /* Of every call, and the most of any. */
} CallState;

/* `Site.notes`. */
enum { CALL_IS_UNTRACKED = 1, CALL_RETURNS_TWICE = 2, SITE_PASSES_WIDE = 4 };

/* `Emitter.target_data`. */
typedef struct Layout {
  Register saved[6]; /* In the order of the pushes. */
  unsigned saved_count;
  bool has_frame_pointer;
  bool moves_stack_pointer; /* By an amount that is not known: locals need the frame pointer. */
  int32_t reserved;         /* What the prologue subtracts after the pushes. */
  int32_t size;             /* From the lowest local's base up to the pushes. */
  int32_t outgoing;
  int32_t probe_interval; /* Or 0. */
  unsigned stack_alignment_log2;
} Layout;

extern const Convention x86_convention;

void x86_begin_frame(Emitter *emitter);
/* Leaves the stack as it was on entry. After the return or jump, `x86_resume_frame` is due. */
void x86_end_frame(Emitter *emitter);
void x86_resume_frame(Emitter *emitter);
Location x86_slot_location(Emitter *emitter, uint32_t slot, int64_t offset);
Location x86_return_address(Emitter *emitter);
void x86_grow_stack(Emitter *emitter, Register result, Register size, int64_t alignment);

#endif
