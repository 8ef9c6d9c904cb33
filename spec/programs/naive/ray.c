#include "slice.h"
typedef struct {
  double x, y, z;
} V;
typedef struct {
  V c;
  double r;
} Ball;
static V add(V a, V b) { return (V){a.x + b.x, a.y + b.y, a.z + b.z}; }
static V sub(V a, V b) { return (V){a.x - b.x, a.y - b.y, a.z - b.z}; }
static V scale(V a, double k) { return (V){a.x * k, a.y * k, a.z * k}; }
static double dot(V a, V b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static V unit(V a) { return scale(a, 1 / sqrt(dot(a, a))); }
static double hit(Ball *b, V o, V d) {
  V e = sub(b->c, o);
  double p = dot(e, d), q = p * p - dot(e, e) + b->r * b->r;
  return q < 0 ? -1 : p - sqrt(q);
}
int main(void) {
  SLICE(Ball) balls = NEW(Ball, 16);
  double sum = 0;
  V o = {0};
  for (long i = 0; i < 16; i++) IX(balls, i) = (Ball){{i % 4 - 1.5, i / 4 - 1.5, 5}, .45};
  for (long y = 0; y < 1500; y++)
    for (long x = 0; x < 1500; x++) {
      V d = unit((V){x / 1500. - .5, y / 1500. - .5, 1});
      for (long i = 0; i < balls.len; i++) {
        double t = hit(&IX(balls, i), o, d);
        if (t > 0) sum += dot(unit(sub(add(o, scale(d, t)), IX(balls, i).c)), d);
      }
    }
  printf("%f\n", sum);
}
