/* What every target is asked. A target's file defines these texts, and then `own`:

     ADD_TO(a, b)  a += b                 ADD_NUMBER  %0 += the number %1     MOVE     %0 = %1
     LOAD          %0 = the word %1       STORE       the word %0 = %1        PADDING  long nothing
     IF_ZERO(a)    and JUMP go to the label that follows
     SPOIL         writes every register of SPOILED, which has those that a callee saves */
#include <stdio.h>

#define CHECK(condition) ((condition) || printf("line %d of %s fails\n", __LINE__, __FILE__))
#define APART __attribute__((noinline))

static volatile long one = 1;
long words[3] = {10, 20, 30};
extern const long table[];

static void own(void);

static void registers(void) {
  long a = one, b = one + 1, sum, early;
  __asm__(MOVE "\n" ADD_TO("%0", "%2") : "=&r"(early) : "r"(a), "r"(b));
  CHECK(early == 3);
  __asm__(ADD_TO("%0", "%2") : "=r"(sum) : "0"(a), "r"(a));
  CHECK(sum == 2 && a == 1);
  __asm__(ADD_TO("%0", "%1") "\n" ADD_TO("%1", "%0") : "+r"(a), "+r"(b));
  CHECK(a == 3 && b == 5);

  double real = 1.5 * one;
  float single = -2 * one;
  signed char small = -one;
  __asm__(MOVE : "=r"(a) : "r"(real));
  CHECK(a == 0x3ff8000000000000);
  __asm__(MOVE : "=r"(real) : "r"(0x4000000000000000));
  CHECK(real == 2);
  __asm__("# %0 %1" : "+r"(single), "+r"(small));
  CHECK(single == -2 && small == -1);
}

static void memory(long *pointer) {
  long local[2] = {5, 6}, value, either = one;
  __asm__(LOAD : "=r"(value) : "m"(local[1]));
  CHECK(value == 6);
  __asm__(STORE : "=m"(words[2]) : "r"(7L));
  __asm__(STORE : "=m"(pointer[1]) : "r"(8L));
  CHECK(words[1] == 8 && words[2] == 7);
  _Alignas(64) long aligned = 9;
  __asm__(LOAD : "=r"(value) : "m"(aligned));
  CHECK(value == 9);
  /* The first alternative cannot be met. */
  __asm__(MOVE : "=r,r"(value) : "n,r"(one));
  CHECK(value == 1);
  __asm__("# %0" : "+rm"(either));
  CHECK(either == 1);

  local[0] = 1;
  __asm__ volatile(STORE : : "m"(*(char *)local), "r"(2L) : "memory");
  CHECK(local[0] == 2);
}

static inline __attribute__((always_inline)) long add_three(long value) {
  __asm__(ADD_NUMBER "\n" JUMP ".Lover%=\n" ADD_NUMBER "\n.Lover%=:" : "+r"(value) : "i"(3));
  return value;
}

static void constants(void) {
  CHECK(add_three(add_three(one)) == 7);
  __asm__ volatile(".pushsection .data\n.balign 8\ntable: .quad %c0, %c1, %n1, %c2\n.popsection"
                   :
                   : "i"(&words[1]), "i"((signed char)-5), "n"(1L << 40));
  CHECK(table[0] == (long)&words[1] && table[1] == -5 && table[2] == 5 && table[3] == 1L << 40);
}

APART static void spoil(void) { __asm__ volatile(SPOIL : : : SPOILED); }

#define TWELVE(each)                                                                               \
  each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11)
#define DECLARE(n)                                                                                 \
  long word##n = one + n;                                                                          \
  double real##n = one * 0.5 + n;
#define COMPARE(n) CHECK(word##n == 1 + n && real##n == 0.5 + n);

APART static void clobbers(void) {
  TWELVE(DECLARE)
  spoil();
  __asm__ volatile(SPOIL : : : SPOILED);
  TWELVE(COMPARE)
}

APART static int jumps(long first, long second) {
  __asm__ goto(IF_ZERO("%0") "%l2\n" IF_ZERO("%1") "%l3" : : "r"(first), "r"(second) : "cc" : a, b);
  return 0;
a:
  return 1;
b:
  return 2;
}

/* LLVM 14 leaves outputs undefined on the way to a label. */
APART static long count_down(long count) {
  long rounds = 0;
again:
  rounds += 10;
  __asm__ goto(ADD_NUMBER "\n" IF_ZERO("%0") "%l[done]" : "+r"(count) : "i"(-1) : "cc" : done);
  goto again;
done:
  return __clang_major__ < 16 ? rounds : rounds + count;
}

APART static long across(long count) {
  long total = 0;
  for (long index = 0; index < count; index++) {
    if (one == index) __asm__ volatile(PADDING);
    total += one;
  }
  return total;
}

int main(void) {
  registers();
  memory(words + one - 1);
  constants();
  clobbers();
  CHECK(jumps(1, 1) == 0 && jumps(0, 1) == 1 && jumps(1, 0) == 2);
  CHECK(count_down(3) == 30);
  CHECK(across(3) == 3);
  own();
  puts("done");
}
