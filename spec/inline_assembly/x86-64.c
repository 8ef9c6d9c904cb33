#define ADD_TO(a, b) "addq " b ", " a
#define ADD_NUMBER "addq %1, %0"
#define MOVE "movq %1, %0"
#define LOAD MOVE
#define STORE MOVE
#define IF_ZERO(a) "testq " a ", " a "\njz "
#define JUMP "jmp "
#define PADDING ".fill 1000, 1, 0x90"
#define SPOIL                                                                                      \
  ".irp r,rax,rbx,rcx,rdx,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\nmovq $-1, %%\\r\n.endr\n"         \
  ".irp r,0,1,2,3,12,13,14,15\npxor %%xmm\\r, %%xmm\\r\n.endr"
#define SPOILED                                                                                    \
  "rax", "ebx", "cl", "dx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12d", "r13", "r14", "r15",   \
      "xmm0", "xmm1", "xmm2", "ymm3", "xmm12", "xmm13", "xmm14", "xmm15", "st", "mm1", "cc"
#include "common.h"
#include <cpuid.h>

typedef int Lanes __attribute__((vector_size(16)));
typedef int WideLanes __attribute__((vector_size(32)));
register unsigned long stack_pointer __asm__("rsp");

static void named(void) {
  unsigned a, b, c, d;
  CHECK(__get_cpuid(1, &a, &b, &c, &d) && d & bit_SSE2);
  long result;
  register long fourth __asm__("r10") = 40;
  __asm__("leaq (%%rdi,%%r10), %%rax; addq %%rsi, %%rax"
          : "=a"(result)
          : "D"(one), "S"(2L), "r"(fourth));
  CHECK(result == 43);
  unsigned __int128 product;
  __asm__("mulq %2" : "=A"(product) : "a"(1UL << 63), "rm"(one * 6));
  CHECK(product == (unsigned __int128)3 << 64);
  __asm__ volatile("movq %%rsp, %0" : "=r"(result), "+r"(stack_pointer));
  CHECK(result == stack_pointer && result % 16 == 0);
}

static void modifiers(void) {
  unsigned long value = 0x1122334455667788 * one;
  __asm__("xchgb %b0, %h0; rolw $4, %w0; bswapq %q0" : "+Q"(value));
  CHECK(value == 0x7887665544332211);
  __asm__("shll %b1, %k0; addl %2, %k0" : "+r"(value) : "cI"(4), "cI"((int)one * 32));
  CHECK(value == 0x43322130);
  __asm__("movq %H1, %0; addq %a2, %0"
          : "=&r"(value)
          : "o"(words[0]), "r"(words + one - 1)
          : "memory");
  CHECK(value == words[0] + words[1]);
  __asm__("{movl $1, %k0|mov %k0, 2}" : "=r"(value));
  CHECK(value == 1);
}

static void flags(void) {
  unsigned long value = -one;
  _Bool carry;
  long zero;
  char negative;
  __asm__("addq $1, %0" : "+r"(value), "=@ccc"(carry), "=@ccz"(zero), "=@ccs"(negative));
  CHECK(carry && zero == 1 && !negative && !value);
}

static void floats(void) {
  double real = 16 * one, other;
  Lanes lanes = {1, 2, 3, one};
  __asm__("sqrtsd %1, %0" : "=x"(real) : "xm"(real));
  __asm__("paddd %0, %0" : "+x"(lanes));
  CHECK(real == 4 && lanes[0] == 2 && lanes[3] == 2);
  for (int round = 0; round < 10; round++) {
    __asm__("fmul %2, %0" : "=t"(other) : "0"(real), "u"(0.5F));
    __asm__("fscale; fstp %%st(1)" : "=t"(other) : "0"(other), "u"(3.0) : "st(1)");
    CHECK(other == 16);
  }
  long double extended = 0x1p-60L * one + 1;
  __float128 quad = -3 * one;
  __asm__("fadd %0, %0" : "+t"(extended));
  __asm__("pand %1, %0" : "+x"(quad) : "x"((Lanes){-1, -1, -1, 0x7fffffff}));
  CHECK(extended - 2 == 0x1p-59L && quad == 3);
  int whole;
  __asm__("fistpl %0" : "=m"(whole) : "t"(other) : "st");
  CHECK(whole == 16);
}

__attribute__((target("avx2"))) APART static void wide(void) {
  WideLanes lanes = {1, 2, 3, 4, 5, 6, 7, one};
  Lanes high;
  __asm__("vpaddd %0, %0, %0" : "+x"(lanes));
  __asm__("vextracti128 $1, %1, %x0" : "=x"(high) : "x"(lanes));
  CHECK(lanes[6] == 14 && high[0] == 10);
}

/* Only memory is left for these. */
static void crowded(void) {
  long a = one, b = 2, c = 3;
  __asm__("movq %1, %%rax; addq %2, %%rax; addq %%rax, %0"
          : "+m"(a)
          : "g"(b * one), "g"(c * one)
          : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
            "r15");
  CHECK(a == 6);
}

APART static long pushes(long value) {
  volatile long kept = value;
  __asm__ volatile("pushq $0; pushq $0; pushq $0; addq $24, %%rsp" ::: "cc");
  return kept;
}

static void own(void) {
  named();
  modifiers();
  flags();
  floats();
  if (__builtin_cpu_supports("avx2")) wide();
  crowded();
  CHECK(pushes(one) == 1);
}
