#include "slice.h"
typedef struct {
  SLICE(double) v;
  long n;
} Mat;
static double at(Mat *m, long i, long j) { return IX(m->v, i * m->n + j); }
static void put(Mat *m, long i, long j, double x) { IX(m->v, i * m->n + j) = x; }
static void mul(Mat *a, Mat *b, Mat *c) {
  for (long i = 0, n = a->n; i < n; i++)
    for (long j = 0; j < n; j++) {
      double s = 0;
      for (long k = 0; k < n; k++) s += at(a, i, k) * at(b, k, j);
      put(c, i, j, s);
    }
}
int main(void) {
  long n = 150;
  Mat a = {NEW(double, n *n), n}, b = {NEW(double, n *n), n}, c = {NEW(double, n *n), n};
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) put(&a, i, j, i + j), put(&b, i, j, i - j);
  for (long r = 0; r < 60; r++) put(&a, 0, 0, r), mul(&a, &b, &c);
  printf("%f\n", at(&c, 0, 7));
}
