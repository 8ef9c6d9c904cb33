/* What the JIT needs from a target to link its code in memory.

   The image lies within 2 GB, so distances within it always fit 32 bits. A symbol
   outside it may be anywhere: code reaches it through a slot in the image that holds its address,
   or through a stub that jumps through that slot. The four data relocations of `Encoder` count as
   well. */
#ifndef LDAG_JIT_LINKER_H
#define LDAG_JIT_LINKER_H

#include <stddef.h>
#include <stdint.h>

/* What a field holds. Each is a value plus the addend; all but the absolute ones less the field's
   own address. Fields have the host's byte order. */
typedef enum LinkKind {
  LINK_UNSUPPORTED,
  LINK_ABSOLUTE64,
  LINK_ABSOLUTE32,
  LINK_RELATIVE64,
  LINK_RELATIVE32,
  LINK_CALL32, /* The symbol, or its stub if it is outside the image. */
  LINK_SLOT32, /* The symbol's slot. */
  /* Two words that describe a thread-local symbol, to pass to `thread_lookup`. Code for the JIT
     must use this general-dynamic model for every thread-local, whatever the symbol asks for. */
  LINK_THREAD_INDEX32
} LinkKind;

typedef struct Linker {
  LinkKind (*classify)(uint32_t relocation);
  const char *thread_lookup; /* The symbol that code calls for a thread-local's address. */
  uint8_t stub_size;
  /* Writes code that jumps to the address held in a slot, with every argument register intact.
     The slot will lie `distance` bytes from the stub. */
  void (*write_stub)(uint8_t *stub, ptrdiff_t distance);
  uint8_t bound_call_size;
  /* Writes code that jumps to `function` with `value` as its argument at `index`, which is one of
     the first four. All before it are integers or pointers. */
  void (*write_bound_call)(uint8_t *code, const void *function, unsigned index, const void *value);
  /* So many integer arguments, and so many floats, have registers whatever the other kind takes. */
  uint8_t integer_registers, float_registers;
} Linker;

#endif
