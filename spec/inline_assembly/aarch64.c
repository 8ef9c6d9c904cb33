#define ADD_TO(a, b) "add " a ", " a ", " b
#define ADD_NUMBER "add %0, %0, %1"
#define MOVE "mov %x0, %x1"
#define LOAD "ldr %0, %1"
#define STORE "str %1, %0"
#define IF_ZERO(a) "cbz " a ", "
#define JUMP "b "
#define PADDING "b 1f\n.skip 1 << 20\n1:"
#define SPOIL                                                                                      \
  ".irp r,0,1,2,3,16,19,20,21,22,27,28,30\nmov x\\r, -1\n.endr\n"                                  \
  ".irp r,0,1,8,9,15,16,31\nmovi d\\r, 0\n.endr"
#define SPOILED                                                                                    \
  "x0", "w1", "x2", "x3", "x16", "x19", "w20", "x21", "x22", "x27", "x28", "lr", "v0", "s1", "d8", \
      "v9", "v15", "v16", "v31", "cc"
#include "common.h"

typedef int Lanes __attribute__((vector_size(16)));
typedef short ShortLanes __attribute__((vector_size(8)));
register unsigned long stack_pointer __asm__("sp");

static void own(void) {
  register long first __asm__("x0") = one, second __asm__("x8") = 2, scratch __asm__("x16") = 4;
  __asm__("add x0, x0, x8; add %1, x16, x0" : "+r"(first), "+r"(scratch) : "r"(second));
  long sum = scratch, top;
  CHECK(sum == 7);
  __asm__ volatile("mov %0, sp" : "=r"(top));
  CHECK(top == stack_pointer);

  int word = 0x1234 * one;
  __asm__("and %w0, %w0, %1; add %w0, %w0, %w2; eor %w0, %w0, %w3"
          : "+r"(word)
          : "K"(0xff), "rZ"(0), "rK"(0x1235));
  CHECK(word == (0x34 ^ 0x1235));
  __asm__("1: ldxr %0, %2; add %0, %0, 1; stxr %w1, %0, %2; cbnz %w1, 1b"
          : "=&r"(sum), "=&r"(word), "+Q"(words[0]));
  CHECK(words[0] == 11);
  __asm__(".arch_extension crc\ncrc32b %w0, wzr, %w1" : "=r"(word) : "r"(one));
  CHECK(word == 0x77073096);

  double real = 16 * one;
  float single = 3 * one;
  ShortLanes halves = {1, 2, 3, one};
  register Lanes lanes __asm__("v8") = {1, 2, 3, one};
  __asm__("fsqrt %d0, %d0; fneg %s1, %s1; add %2.4h, %2.4h, %2.4h; add v8.4s, %3.4s, v8.4s"
          : "+w"(real), "+x"(single), "+w"(halves), "+w"(lanes));
  Lanes copy = lanes;
  CHECK(real == 4 && single == -3 && halves[2] == 6 && copy[2] == 6 && copy[3] == 2);
#ifdef __GCC_ASM_FLAG_OUTPUTS__
  int below, equal;
  __asm__("cmp %2, 2" : "=@cclo"(below), "=@cceq"(equal) : "r"(one));
  CHECK(below == 1 && !equal);
#endif
}
