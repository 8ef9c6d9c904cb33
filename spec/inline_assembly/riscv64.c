#define ADD_TO(a, b) "add " a ", " a ", " b
#define ADD_NUMBER "addi %0, %0, %1"
#define MOVE "mv %0, %1"
#define LOAD "ld %0, %1"
#define STORE "sd %1, %0"
#define IF_ZERO(a) "beqz " a ", "
#define JUMP "j "
#define PADDING "j 1f\n.skip 1 << 16\n1:"
#define SPOIL                                                                                      \
  ".irp r,ra,a0,a1,t1,s1,s2,s3,s11\nli \\r, -1\n.endr\n"                                           \
  ".irp r,fa0,fs0,fs1,fs11\nfmv.d.x \\r, zero\n.endr"
#define SPOILED "ra", "a0", "x11", "t1", "s1", "x18", "s3", "s11", "fa0", "f8", "fs1", "fs11"
#include "common.h"

register unsigned long stack_pointer __asm__("sp");

static void own(void) {
  register long first __asm__("a0") = one, second __asm__("a7") = 2, scratch __asm__("t1") = 4;
  __asm__("add a0, a0, a7; add %1, t1, a0" : "+r"(first), "+r"(scratch) : "r"(second));
  long value = scratch;
  CHECK(value == 7);
  __asm__ volatile("mv %0, sp" : "=r"(value));
  CHECK(value == stack_pointer);

  __asm__("add%i1 %0, %z2, %1; add%i3 %0, %0, %3"
          : "=&r"(value)
          : "rI"(5L), "rJ"(0L), "rI"(1L << 20));
  CHECK(value == 5 + (1 << 20));
  __asm__("amoadd.d %0, %2, %1" : "=r"(value), "+A"(words[0]) : "r"(one));
  CHECK(value == 10 && words[0] == 11);
  /* The text need not extend a word. */
  int word;
  __asm__("slli %0, %1, 31" : "=r"(word) : "r"(one));
  CHECK(word < 0);

  double real = 16 * one;
  float single = 3 * one;
  __asm__("fsqrt.d %0, %0; fadd.s %1, %1, %1" : "+f"(real), "+f"(single));
  CHECK(real == 4 && single == 6);
}
