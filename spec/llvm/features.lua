-- Small C programs, each around one feature of real projects' code, with what they print.
local features = {}

local function feature(name, source, output, flags)
  source = "int printf(const char *, ...);\n#define OPAQUE __attribute__((noinline))\n" .. source
  table.insert(features, { name = name, source = source, output = output, flags = flags or {} })
end

feature(
  "computed goto",
  [[
OPAQUE int run(const char *code) {
  static void *const table[] = {&&add, &&twice, &&stop};
  int total = 0;
  goto *table[*code++];
add: total += 3; goto *table[*code++];
twice: total *= 2; goto *table[*code++];
stop: return total;
}
OPAQUE int relative(int which) {
  static const int offsets[] = {&&first - &&first, &&second - &&first, &&third - &&first};
  goto *(&&first + offsets[which]);
first: return printf("a");
second: return printf("bb");
third: return printf("ccc");
}
OPAQUE int chosen(int which) {
  void *volatile place = which ? &&yes : &&no;
  goto *place;
yes: return printf("y");
no: return printf("n");
}
int main(void) {
  relative(2), relative(0), relative(1), chosen(0), chosen(1);
  printf(" %d\n", run("\0\1\0\1\2"));
}]],
  "cccabbny 18\n"
)

feature(
  "variable-length arrays",
  [[
OPAQUE void fill(int *row, int count) { while (count--) row[count] = count; }
OPAQUE long sum(int rounds) {
  long total = 0;
  for (int round = 0; round < rounds; round++) {
    int count = 1000 + round % 2, row[count];
    fill(row, count);
    total += row[count - 1];
  }
  int *extra = __builtin_alloca(rounds);
  fill(extra, 5);
  return total + extra[4];
}
int main(void) { printf("%ld\n", sum(4000)); }]],
  "3998004\n"
)

feature(
  "over-aligned and very large frames",
  [[
OPAQUE unsigned long misalignment(void *volatile address, int alignment) {
  return (unsigned long)address % alignment;
}
OPAQUE int aligned(int count) {
  _Alignas(256) char fixed[3];
  _Alignas(128) char varying[count];
  return misalignment(fixed, 256) + misalignment(varying, 128) + count;
}
OPAQUE int large(int index) {
  volatile int cells[500000];
  cells[0] = 1, cells[499999] = 2, cells[index] = 4;
  return cells[0] + cells[499999] + cells[index];
}
int main(void) { printf("%d %d\n", aligned(5), large(70000)); }]],
  "5 7\n"
)

feature(
  "weak symbols and aliases",
  [[
extern int absent(void) __attribute__((weak));
extern int missing __attribute__((weak));
__attribute__((weak)) int fallback(void) { return 4; }
__attribute__((weak)) int setting = 5;
int real(int x) { return x + 1; }
int other(int) __attribute__((alias("real")));
int third(int) __attribute__((weak, alias("other")));
int cells[2] = {8, 9};
extern int view[2] __attribute__((alias("cells")));
int main(void) {
  printf("%d %d %d %d ", absent ? absent() : -1, &missing == 0, fallback(), setting);
  printf("%d %d %d\n", other(1), third(2), view[1]);
}]],
  "-1 1 4 5 2 3 9\n"
)

feature(
  "constructors and destructors",
  [[
__attribute__((constructor)) static void last(void) { printf("c"); }
__attribute__((constructor(200))) static void second(void) { printf("b"); }
__attribute__((constructor(101))) static void first(void) { printf("a"); }
__attribute__((destructor(101))) static void end(void) { printf("z\n"); }
__attribute__((destructor)) static void before_end(void) { printf("y"); }
int main(void) { printf("-"); }]],
  "abc-yz\n"
)

feature(
  "named sections",
  [[
__attribute__((used, section("entries"))) static int one = 1, two = 20;
extern int __start_entries[], __stop_entries[];
extern char __start_routines[], __stop_routines[];
__attribute__((section("routines"))) OPAQUE int placed(int x) { return x * 2; }
int main(void) {
  int total = 0;
  for (int *entry = __start_entries; entry != __stop_entries; entry++) total += *entry;
  char *volatile address = (char *)placed;
  printf("%d %d\n", placed(total), address >= __start_routines && address < __stop_routines);
}]],
  "42 1\n"
)

feature(
  "musttail",
  [[
OPAQUE long finish(long count, long total) { return count - total; }
OPAQUE long step(long count, long total) {
  if (!count) __attribute__((musttail)) return finish(total, count);
  __attribute__((musttail)) return step(count - 1, total + 1 + count % 2);
}
int main(int count, char **words) { printf("%ld\n", step(2000000 * count, 0)); }]],
  "3000000\n"
)

feature(
  "musttail with structs and narrow results",
  [[
struct large { long cells[5]; };
struct pair { long first, second; };
OPAQUE struct large make(long a, long b) { return (struct large){{a, b, 3, 4, 5}}; }
OPAQUE struct large turn(long a, long b) { __attribute__((musttail)) return make(b, a); }
OPAQUE struct pair swap(struct pair p, int n) { return (struct pair){p.second + n, p.first}; }
OPAQUE struct pair pass(struct pair p, int n) { __attribute__((musttail)) return swap(p, n + 1); }
OPAQUE signed char lower(signed char c) { return c - 100; }
OPAQUE signed char twice(signed char c) { __attribute__((musttail)) return lower(c - 100); }
int main(int one, char **words) {
  printf("%ld %ld %d\n", turn(one, 2).cells[0], pass((struct pair){1, 2}, one).first, twice(one));
}]],
  "2 4 57\n"
)

feature(
  "packed structs, bit fields and case ranges",
  [[
struct __attribute__((packed)) record { char tag; long count; unsigned low : 13; long wide : 50; };
struct { int count; short cells[]; } flexible = {2, {7, 8}};
OPAQUE struct record change(struct record r) { return r.count++, r.low -= 3, r.wide *= -2, r; }
OPAQUE int band(int x) {
  switch (x) { case 1 ... 5: return 1; case 100 ... 20000: return 2; default: return 3; }
}
static void leave(int *value) { printf("%d ", *value); }
int main(int one, char **words) {
  { int guarded __attribute__((cleanup(leave))) = flexible.cells[one]; }
  struct record r = change((struct record){1, 2, one, -77777777777});
  printf("%ld %d %ld %d%d%d\n", r.count, r.low, (long)r.wide, band(one), band(one * 150), band(-one));
}]],
  "8 3 8190 155555555554 123\n"
)

feature(
  "generic vectors of any size",
  [[
typedef int Wide __attribute__((vector_size(32)));
typedef short Short __attribute__((vector_size(4)));
typedef double Odd __attribute__((ext_vector_type(3)));
OPAQUE Wide mix(Wide x, Wide y) { return (x * y >> 1) / (y | 1) + (x > y); }
OPAQUE Short square(Short x) { return x * x; }
OPAQUE Odd turn(Odd x) { return x.zxy * x; }
int main(int one, char **words) {
  Wide x = {10, 20, 3, 4, 5, 6, 7, -80}, mixed = mix(x * one, 30 - x);
  printf("%d %d %d ", mixed[0], mixed[1], mixed[7]);
  printf("%d %g\n", square((Short){one, 300})[1], turn((Odd){2, 3, one}).y);
}]],
  "4 8 -39 24464 6\n"
)

feature(
  "empty inline asm",
  [[
int shared;
int main(void) {
  int number = 5, cell = 6, *pointer = &cell;
  long wide = 7, either = 8;
  shared = 1;
  __asm__ volatile("" ::: "memory");
  __asm__("" : "+r"(number));
  __asm__ volatile("" : "+r"(pointer), "+r"(wide) : "r"(number) : "memory");
  __asm__ volatile("" : "+m"(cell));
  __asm__ volatile("" : "+rm"(either));
  printf("%d %d %d %ld %ld\n", shared, number, *pointer, wide, either);
}]],
  "1 5 6 7 8\n"
)

feature(
  "empty inline asm that hides a value",
  [[
int fesetround(int);
#ifdef __x86_64__
enum { UPWARD = 0x800 };
#define FLOAT "+x"
#define VECTOR "+x"
#elif defined __aarch64__
enum { UPWARD = 0x400000 };
#define FLOAT "+w"
#define VECTOR "+w"
#elif defined __riscv
enum { UPWARD = 3 };
#define FLOAT "+f"
#define VECTOR(lanes) "+r"(*(int *)&lanes)
#else
enum { UPWARD = 2 };
#define FLOAT "+f"
#define VECTOR "+v"
#endif
typedef int Four __attribute__((vector_size(16)));
OPAQUE double third(void) {
  double one = 1;
  __asm__ volatile("" : FLOAT(one));
  return one / 3;
}
OPAQUE float inexact(void) {
  int odd = (1 << 24) + 1;
  __asm__("" : "+r"(odd));
  return odd;
}
int main(void) {
  signed char small = -3;
  float half = 0.5f;
  Four lanes = {1, -2, 3, -4};
  __asm__("" : "+r"(small), FLOAT(half), VECTOR(lanes));
  fesetround(UPWARD);
  printf("%a %a %d %a %d\n", third(), inexact(), small, half, lanes[0] + lanes[1] * lanes[3]);
}]],
  "0x1.5555555555556p-2 0x1.000002p+24 -3 0x1p-1 9\n"
)

feature(
  "_Complex",
  [[
OPAQUE double _Complex product(double _Complex a, double _Complex b) { return a * b; }
OPAQUE float _Complex quotient(float _Complex a, float _Complex b) { return a / b; }
int main(void) {
  double _Complex p = product(1 + 2i, 3 - 1i);
  float _Complex q = quotient(4 + 2i, 1 + 1i);
  printf("%g %g %g %g\n", __real__ p, __imag__ p, __real__ q, __imag__ q);
}]],
  "5 5 3 -1\n"
)

feature(
  "_BitInt",
  [[
typedef unsigned _BitInt(7) Small;
typedef _BitInt(100) Large;
Large stored = -((Large)1 << 80);
OPAQUE Small wrap(Small x) { return x * (Small)3; }
OPAQUE Large scale(Large x, _BitInt(37) y) { return x / 1024 * y + 5; }
int main(void) {
  Large result = scale(stored, -3);
  printf("%d %ld %ld\n", (int)wrap(100), (long)(result >> 64), (long)result);
}]],
  "44 192 5\n"
)

feature(
  "structs by value and variable arguments",
  [[
#include <stdarg.h>
struct mixed { long count; double weight; };
struct floats { float x, y, z; };
struct large { long cells[12]; };
OPAQUE struct mixed twice(struct mixed m) { return (struct mixed){m.count * 2, m.weight * 2}; }
OPAQUE struct floats turn(struct floats f) { return (struct floats){f.y, f.z, f.x}; }
OPAQUE struct large bump(struct large l) { l.cells[11]++; return l; }
OPAQUE double total(int count, ...) {
  va_list list, copy;
  va_start(list, count);
  va_copy(copy, list);
  double sum = va_arg(copy, struct mixed).count;
  while (count--) sum += va_arg(list, struct mixed).weight;
  va_end(list), va_end(copy);
  return sum;
}
int main(void) {
  struct mixed m = twice((struct mixed){3, 0.25});
  struct large l = {{[11] = 4}};
  printf("%g %g %ld ", total(2, m, m), turn((struct floats){1, 2, 3}).z, bump(l).cells[11]);
  printf("%ld\n", l.cells[11]);
}]],
  "7 1 5 4\n"
)

feature(
  "atomics and thread-locals",
  [[
_Thread_local int own = 3;
_Atomic short counter = 1;
_Atomic double weight = 1.5;
int *_Atomic slot;
float share = 2;
int main(void) {
  short expected = 7;
  counter += 5;
  int failed = __c11_atomic_compare_exchange_strong(&counter, &expected, 9, 5, 5);
  int done = __c11_atomic_compare_exchange_strong(&counter, &expected, 9, 3, 2);
  weight += 2;
  __atomic_thread_fence(5), __atomic_signal_fence(5);
  slot = &own;
  for (int round = 0; round < own; round++) __atomic_fetch_add(&share, 0.5f, 5);
  printf("%d %d %d %g %d %g\n", failed, done, counter, weight, *slot, share);
}]],
  "0 1 9 3.5 3 3.5\n"
)

feature(
  "builtins",
  [[
volatile int big = 2000000000, three = 3;
volatile double half = 0.5, tiny = 1e-310;
OPAQUE const char *word(int n) {
  switch (n) { case 0: return "zero"; case 1: return "one"; case 2: return "two";
               case 3: return "three"; case 4: return "four"; default: return "many"; }
}
OPAQUE int order(unsigned a, unsigned b) { return (a > b) - (a < b); }
int main(void) {
  int sum, exponent, overflowed = __builtin_add_overflow(big, big, &sum);
  char buffer[20];
  __builtin_prefetch(buffer);
  printf("%d %d %d %d ", overflowed, sum, __builtin_popcount(big), __builtin_clz(three));
  printf("%s %d %d ", word(three), order(three, big), __builtin_isnormal(tiny));
  printf("%g %g %ld ", __builtin_powi(half, three), __builtin_ldexp(half, three),
         __builtin_lround(half));
  double fraction = __builtin_frexp(three, &exponent);
  printf("%g %d %.3f ", fraction, exponent, __builtin_sin(half) + __builtin_pow(half, half));
  printf("%d %d\n", (int)__builtin_expect(three, 0), __builtin_frame_address(0) != 0);
}]],
  "1 -294967296 13 30 three -1 0 0.125 4 1 0.75 2 1.187 3 1\n",
  { "-fno-math-errno" }
)

feature(
  "setjmp, with more values than registers",
  [[
#include <setjmp.h>
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) \
  X(15) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23)
#define BEFORE(n) long before##n = source + n;
#define AFTER(n) long after##n = source * -n;
#define ADD_BEFORE(n) +before##n * source
#define ADD_AFTER(n) +after##n * source
static jmp_buf place;
static volatile long source = 1;
OPAQUE void leave_if(long sum) { if (sum) longjmp(place, 1); }
int main(void) {
  EACH(BEFORE)
  if (setjmp(place)) return printf("%ld\n", EACH(ADD_BEFORE)), 0;
  EACH(AFTER)
  leave_if(!source);
  leave_if(EACH(ADD_AFTER));
}]],
  "300\n"
)

feature(
  "FLT_ROUNDS",
  [[
#include <fenv.h>
#include <float.h>
int main(void) {
  static const int modes[] = {FE_DOWNWARD, FE_TOWARDZERO, FE_UPWARD, FE_TONEAREST};
  int before = FLT_ROUNDS;
  for (int index = 0; index < 4; index++) {
    fesetround(modes[index]);
    int mode = FLT_ROUNDS;
    fesetround(FE_TONEAREST);
    printf("%d ", mode);
  }
  printf("%d\n", before);
}]],
  "3 0 2 1 1\n"
)

feature(
  "initialisers",
  [[
struct node { char tag; const struct node *next; unsigned low : 3, high : 20; double weight; };
const struct node nodes[2] = {{'a', &nodes[1], 5, 70000, -0.1}, {'b', nodes, 1, 2, 1e300}};
const char *tail = "quote\"back\\slash" + 5;
long as_number = (long)&nodes[1].weight;
union { long double wide; int narrow; } padded;
struct { short head[2]; int rest[1000]; } sparse = {{-1, 2}, {[3] = 9}};
__int128 huge = -((__int128)3 << 70);
float specials[] = {__builtin_inff(), 1e-45f, 0.1f};
int renamed __asm__("odd.name$") = 6;
int common;
int main(void) {
  const struct node *volatile first = nodes;
  printf("%c %d %g %s ", first->next->tag, first->high, first->weight, tail);
  printf("%g %d %d %d ", *(double *)as_number, sparse.head[0], sparse.rest[3], sparse.rest[999]);
  printf("%ld %g %g %.9g ", (long)(huge >> 64), specials[0], specials[1], specials[2]);
  printf("%d %d\n", renamed + common + padded.narrow, (int)sizeof padded);
}]],
  'b 70000 -0.1 "back\\slash 1e+300 -1 9 0 -192 inf 1.4013e-45 0.100000001 6 16\n',
  { "-fcommon" }
)

return features
