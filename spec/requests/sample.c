/* A little of everything that a code-generation option could bear on. */
void use(void *);
int next(int);
void *memcpy(void *, const void *, unsigned long);
int memcmp(const void *, const void *, unsigned long);
int choose(int which, int (*through)(int));
void frames(unsigned long size);
long bits(unsigned long value, long other);
double sum(const float *values, int count);

extern int imported;
int zeroed, counted = 1;
char big[100000];
const char text[] = "text";
int *const address = &counted;
_Thread_local int own;

int choose(int which, int (*through)(int)) {
  switch (which) {
  case 0: return next(3) + own;
  case 1: return through(imported) + 1;
  case 2: return next(zeroed) * 3;
  case 3: return big[counted];
  case 4: return memcmp(big, text, 4) == 0;
  case 5: return __atomic_fetch_add(big, 1, __ATOMIC_SEQ_CST);
  default: return next(which);
  }
}

void frames(unsigned long size) {
  char fixed[70000];
  use(fixed);
  use(memcpy(__builtin_alloca(size), big, size));
}

long bits(unsigned long value, long other) {
  volatile long least = other < (long)value ? other : (long)value;
  return __builtin_ctzl(value) + __builtin_popcountl(value) + least % other;
}

double sum(const float *values, int count) {
  double total = 0;
  for (int index = 0; index < count; index++) total += values[index] / (float)count;
  return total;
}
