/* How the JIT links x86-64 code. */
#ifndef LDAG_X86_64_LINK_H
#define LDAG_X86_64_LINK_H

#include "core/jit/linker.h"

extern const Linker x86_linker;

void x86_read_host(uint64_t *words);

#endif
