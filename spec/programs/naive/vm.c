#include "slice.h"
typedef struct {
  SLICE(unsigned char) code;
  SLICE(long) stack;
  long pc, sp;
} VM;
static long next(VM *m) {
  m->pc++;
  return IX(m->code, m->pc - 1);
}
static void push(VM *m, long x) {
  IX(m->stack, m->sp) = x;
  m->sp++;
}
static long pop(VM *m) {
  m->sp--;
  return IX(m->stack, m->sp);
}
static void emit(VM *m, long x) {
  IX(m->code, m->pc) = x;
  m->pc++;
}
static long run(VM *m) {
  long acc = 0, a, b;
  for (;;) switch (next(m)) {
    case 0: return acc;
    case 1: push(m, next(m)); break;
    case 2:
      b = pop(m);
      a = pop(m);
      push(m, a - b);
      break;
    case 3:
      a = pop(m);
      push(m, a);
      push(m, a);
      break;
    case 4: acc = (acc ^ pop(m)) + 3; break;
    case 5:
      a = next(m);
      if (pop(m)) m->pc = a;
    }
}
int main(void) {
  VM m = {NEW(unsigned char, 16), NEW(long, 16)};
  static volatile char p[] = {3, 4, 1, 1, 2, 3, 5, 0, 0};
  for (int i = 0; i < 9; i++) emit(&m, p[i]);
  m.pc = 0;
  push(&m, 20000000);
  printf("%ld\n", run(&m));
}
