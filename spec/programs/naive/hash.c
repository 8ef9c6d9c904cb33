#include "slice.h"
typedef struct {
  long key, value;
} Entry;
typedef struct {
  SLICE(Entry) e;
  long count;
} Table;
static long mix(long k) {
  unsigned long h = k * 2654435761ul;
  return h ^ h >> 15;
}
static long mask(Table *t) { return t->e.len - 1; }
static Entry *find(Table *t, long k) {
  long i = mix(k) & mask(t);
  while (IX(t->e, i).key != 0 && IX(t->e, i).key != k) i = (i + 1) & mask(t);
  return &IX(t->e, i);
}
static void bump(Table *t, long k) {
  Entry *e = find(t, k);
  if (!e->key) e->key = k, t->count++;
  e->value++;
}
int main(void) {
  Table t = {NEW(Entry, 16384), 0};
  for (long i = 0; i < 60000000; i++) bump(&t, (i * 7 & 2047) + 1);
  printf("%ld %ld\n", t.count, find(&t, 5)->value);
}
