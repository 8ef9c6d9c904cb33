/* What the processor that ldag runs on can do, in the words that processors.lua speaks of. */
#include "targets/x86-64/passes.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <stdbool.h>

/* Whether the kernel saves the XMM registers and their upper halves. */
static bool keeps_wide_registers(void) {
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return (low & 6) == 6;
}
#endif

void x86_read_host(uint64_t *words) {
  words[0] = words[1] = words[2] = 0;
#ifdef __x86_64__
  unsigned eax, ebx, ecx, edx;
  if (__get_cpuid(1, &eax, &ebx, &ecx, &edx))
    words[0] = ecx & bit_OSXSAVE && keeps_wide_registers() ? ecx : ecx & ~(unsigned)bit_AVX;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) words[1] = ebx;
  if (__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx)) words[2] = ecx;
#endif
}
