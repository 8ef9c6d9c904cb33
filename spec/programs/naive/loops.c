#include "slice.h"
typedef struct {
  SLICE(long) v;
  long w, h;
} Grid;
static void blur(Grid *a, Grid *b) {
  for (long y = 1, h = a->h - 1; y < h; y++)
    for (long x = 1, w = a->w - 1; x < w; x++) {
      long s = (unsigned long)(IX(a->v, y * a->w + x - 1) + IX(a->v, y * a->w + x + 1) +
                               IX(a->v, (y - 1) * a->w + x) + IX(a->v, (y + 1) * a->w + x)) >>
               2;
      IX(b->v, y * a->w + x) = s;
    }
}
int main(void) {
  Grid a = {NEW(long, 128 * 128), 128, 128}, b = {NEW(long, 128 * 128), 128, 128};
  for (long i = 0; i < a.v.len; i++) IX(a.v, i) = i * i;
  for (long r = 0; r < 4000; r++) blur(&a, &b), blur(&b, &a), IX(a.v, r) = r * 999;
  printf("%ld\n", IX(a.v, 4000));
}
