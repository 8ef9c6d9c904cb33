/* The programs of doc/example, line for line in C: the specs compare results, the benchmark times.
 */
#include <math.h>
#include <stdbool.h>

long sieve(long rounds);
double nbody(long steps);

static bool composite[100000];

static long count_primes(long limit) {
  for (long i = 0; i < limit; i++) composite[i] = false;
  long count = 0;
  for (long i = 2; i < limit; i++) {
    if (composite[i]) continue;
    count++;
    for (long multiple = i * i; multiple < limit; multiple += i) composite[multiple] = true;
  }
  return count;
}

long sieve(long rounds) {
  long total = 0;
  for (long round = 0; round < rounds; round++) total += count_primes(100000 - round % 16);
  return total;
}

typedef struct Vector {
  double x, y, z;
} Vector;

typedef struct Body {
  Vector at, speed;
  double mass;
} Body;

static Body bodies[5];

static Vector scaled(Vector v, double factor) {
  return (Vector){v.x * factor, v.y * factor, v.z * factor};
}

static Body planet(Vector at, Vector per_day, double mass) {
  return (Body){at, scaled(per_day, 365.24), mass * 39.47841760435743};
}

static void start(void) {
  bodies[0] = planet((Vector){0, 0, 0}, (Vector){0, 0, 0}, 1);
  bodies[1] =
      planet((Vector){4.841, -1.160, -0.104}, (Vector){1.660e-3, 7.699e-3, -6.905e-5}, 9.548e-4);
  bodies[2] =
      planet((Vector){8.343, 4.125, -0.404}, (Vector){-2.767e-3, 4.999e-3, 2.304e-5}, 2.859e-4);
  bodies[3] =
      planet((Vector){12.894, -15.111, -0.223}, (Vector){2.965e-3, 2.378e-3, -2.966e-5}, 4.366e-5);
  bodies[4] =
      planet((Vector){15.380, -25.919, 0.179}, (Vector){2.681e-3, 1.628e-3, -9.516e-5}, 5.151e-5);
}

static void advance(Body *system, double step) {
  for (long i = 0; i < 5; i++) {
    Body *a = &system[i];
    for (long j = i + 1; j < 5; j++) {
      Body *b = &system[j];
      double dx = a->at.x - b->at.x, dy = a->at.y - b->at.y, dz = a->at.z - b->at.z;
      double square = dx * dx + dy * dy + dz * dz;
      double pull = step / (square * sqrt(square));
      double on_a = b->mass * pull, on_b = a->mass * pull;
      a->speed.x -= dx * on_a;
      a->speed.y -= dy * on_a;
      a->speed.z -= dz * on_a;
      b->speed.x += dx * on_b;
      b->speed.y += dy * on_b;
      b->speed.z += dz * on_b;
    }
  }
  for (long i = 0; i < 5; i++) {
    Body *body = &system[i];
    body->at.x += step * body->speed.x;
    body->at.y += step * body->speed.y;
    body->at.z += step * body->speed.z;
  }
}

static double square_of(Vector v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

static double energy(void) {
  double total = 0;
  for (long i = 0; i < 5; i++) {
    const Body *a = &bodies[i];
    total += 0.5 * a->mass * square_of(a->speed);
    for (long j = i + 1; j < 5; j++) {
      const Body *b = &bodies[j];
      Vector apart = {a->at.x - b->at.x, a->at.y - b->at.y, a->at.z - b->at.z};
      total -= a->mass * b->mass / sqrt(square_of(apart));
    }
  }
  return total;
}

double nbody(long steps) {
  start();
  for (long step = 0; step < steps; step++) advance(bodies, 0.01);
  return energy();
}
