/* What the JIT needs from a target's description to link its code in memory.

   The image lies within 2 GB. A symbol outside it may be anywhere: code reaches it through a slot
   in the image that holds its address, or through a stub that jumps through that slot. */
#ifndef LDAG_JIT_PATCH_H
#define LDAG_JIT_PATCH_H

#include "core/target/encoder.h"

/* NULL if the JIT cannot apply it. */
const RelocationForm *patch_form(const Encoder *encoder, uint32_t type);
/* `target` has the addend in it, and `base` is the address of `JitRules.base_symbol`. */
uint64_t patch_value(const RelocationForm *form, uint64_t target, uint64_t place, uint64_t base);
/* Puts the value into fields that are zeros. These two return false if it does not fit. */
bool patch_apply(const RelocationForm *form, uint8_t *code, uint64_t value);
/* Writes the draft of code that will lie at `address`. */
bool patch_write_thunk(const Encoder *encoder, const Thunk *thunk, uint8_t *draft,
                       const uint8_t *address, const uint8_t *slot);

#endif
