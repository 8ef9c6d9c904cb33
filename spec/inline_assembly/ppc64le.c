#define ADD_TO(a, b) "add " a ", " a ", " b
#define ADD_NUMBER "addic %0, %0, %1"
#define MOVE "mr %0, %1"
#define LOAD "ld%U1%X1 %0, %1"
#define STORE "std%U0%X0 %1, %0"
#define IF_ZERO(a) "cmpdi " a ", 0\nbeq "
#define JUMP "b "
#define PADDING "b 1f\n.skip 1 << 16\n1:"
#define SPOIL                                                                                      \
  ".irp r,0,3,4,12,14,15,28,29,30\nli \\r, -1\n.endr\nmtlr 0\nmtctr 0\nmtcrf 0xb8, 0\n"            \
  ".irp r,0,1,14,29,30,31,34,52,63\nxxlxor \\r, \\r, \\r\n.endr"
#define SPOILED                                                                                    \
  "r0", "r3", "r4", "r12", "r14", "r15", "r28", "r29", "r30", "lr", "ctr", "xer", "cc", "cr2",     \
      "cr3", "cr4", "f0", "fr1", "f14", "vs29", "f30", "f31", "v2", "vs52", "v31"
#include "common.h"

typedef int Lanes __attribute__((vector_size(16)));

static void own(void) {
  /* getpid */
  register long number __asm__("r0") = 20, result __asm__("r3");
  __asm__ volatile("sc"
                   : "+r"(number), "=r"(result)
                   :
                   : "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr",
                     "memory");
  long process = result;
  extern int getpid(void);
  CHECK(process == getpid());

  long value = one;
  __asm__("add%I1 %0, %0, %1; add%I2 %0, %0, %2" : "+b"(value) : "rI"(-3L), "rI"(1L << 20));
  CHECK(value == (1 << 20) - 2);
  __asm__("ldbrx %0, %y1" : "=r"(value) : "Z"(words[0]));
  CHECK(value == 10L << 56);

  double real = 16 * one;
  float single = 3 * one;
  Lanes lanes = {1, 2, 3, one};
  __asm__("fsqrt %0, %0; fadds %1, %1, %1; vadduwm %2, %2, %2"
          : "+d"(real), "+f"(single), "+v"(lanes));
  CHECK(real == 4 && single == 6 && lanes[0] == 2 && lanes[2] == 6);
  __asm__("xsadddp %x0, %x0, %x0; xxlnor %x1, %x1, %x1" : "+wa"(real), "+wa"(lanes));
  CHECK(real == 8 && lanes[2] == ~6);
  __asm__("fctidz %0, %1" : "=d"(value) : "d"(real));
  CHECK(value == 8);
}
