// Throws through every kind of frame, and prints what arrives. It needs no header, and is C++14 for
// the sake of `throw(...)`.
extern "C" int printf(const char *, ...);
#define APART __attribute__((noinline))

typedef int Ints __attribute__((vector_size(16)));
typedef double Doubles __attribute__((vector_size(32)));

struct Base {
  int code;
  virtual ~Base() {}
};
struct Derived : Base {
  explicit Derived(int given) { code = given; }
};
namespace {
struct Hidden {
  long code;
};
} // namespace

static volatile long seed = 3;
static volatile double scale = 1.5;
__attribute__((weak)) unsigned long trail;

static void note(unsigned long value) { trail = trail * 31 + value; }

struct Noted {
  long value;
  ~Noted() { note(value); }
};

APART static void raise(int kind) {
  switch (kind) {
  case 1: throw 11;
  case 2: throw Derived(22);
  case 3: throw 3.5;
  case 4: throw Hidden{44};
  case 5: throw "text";
  }
}

// Fills the callee-saved registers with its own values before it throws.
APART static long churn(int kind) {
#define VALUE(n)                                                                                   \
  long i##n = seed * n;                                                                            \
  double d##n = scale * n;                                                                         \
  Ints v##n = {(int)seed, n, n, (int)seed};
#define SUM(n) + i##n + (long)d##n + (v##n * v##n)[kind & 3]
#define EACH(f)                                                                                    \
  f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15) f(16) f(17)     \
      f(18) f(19) f(20)
  EACH(VALUE)
  raise(kind);
  return 0 EACH(SUM);
}

APART static long crowded(int kind) {
  EACH(VALUE)
  Doubles wide = {scale, scale * 2, scale * 3, scale * 4};
  bool flag = seed > kind;
  __int128 big = (__int128)seed << 70 | kind;
  signed char small = (signed char)(seed - 9);
  try {
    i1 += churn(0);
    d2 += (double)churn(kind & 1);
    v3 += 5;
    wide *= wide;
    small += 3;
    big *= 3;
    flag = !flag;
    i4 ^= churn(kind);
  } catch (int code) {
    i5 += code;
  } catch (...) {
    d6 *= d2;
  }
  return (flag ? small : 7) + (long)(big >> 68) + (long)(wide[0] + wide[3]) EACH(SUM);
}

static int nested(int kind) {
  Noted outer{1};
  try {
    Noted middle{2};
    try {
      Noted inner{3};
      raise(kind);
      return 0;
    } catch (int code) {
      Noted handling{4};
      if (code == 11) throw Derived(code);
    } catch (double) {
      note(5);
      throw;
    }
  } catch (const Base &caught) {
    return caught.code;
  } catch (Hidden caught) {
    return (int)caught.code;
  }
  return -1;
}

APART static long classified(int kind) {
  try {
    return nested(kind);
  } catch (double value) {
    return (long)(value * 2);
  } catch (const char *text) {
    return text[1];
  }
}

struct Pair {
  long whole;
  double part;
};
struct Large {
  long words[12];
};

APART static Pair pair(int kind) { return raise(kind), Pair{seed, scale}; }
APART static __int128 wide(int kind) { return raise(kind), (__int128)seed << 64; }
APART static Ints lanes(int kind) { return raise(kind), Ints{1, 2, 3, (int)seed}; }
APART static signed char narrow(int kind) { return raise(kind), (signed char)-seed; }
APART long stacked(int kind, long a, long b, long c, long d, long e, long f, long g, long h, long i,
                   Large large) {
  large.words[3] += a + b + c + d + e + f + g + h;
  raise(kind);
  return large.words[3] + large.words[11] * i;
}

// Each result meets a default in a phi.
APART static long results(int kind) {
  Pair both = {1, 2};
  __int128 big = 5;
  Ints vector = {};
  signed char byte = 1;
  long far = 2, s = seed;
  Large large = {{1, 2, 3, s, 5, 6, 7, 8, 9, 10, 11, s}};
  long (*volatile pointer)(int) = churn;
  try {
    if (kind != 5) both = pair(kind == 1);
    big = wide(kind == 2);
    vector = lanes(kind == 3);
    if (kind != 5) byte = narrow(kind == 4);
    far = stacked(kind == 5, s, 2, 3, s, 5, 6, s, 8, 9, large);
    far += pointer(0);
  } catch (int) {
    far += large.words[3];
  }
  return both.whole + (long)both.part + (long)(big >> 63) + vector[3] + byte + far;
}

APART static long looping(int kind) {
  long total = 0, retries = 0;
  double weight = 1;
  for (int round = 0; round < 12; round++) {
    try {
      Noted each{round};
      total += round;
      raise(round % 4 ? 0 : kind);
      weight *= 1.25;
      raise(round % 3 ? 0 : 1);
      total *= 3;
    } catch (int) {
      retries++;
      continue;
    } catch (...) {
      if (round > 7) break;
    }
    total++;
  }
  return total * 100 + retries + (long)weight;
}

APART static void fill(char *bytes, long size) { __builtin_memset(bytes, (int)size, size); }

static inline __attribute__((always_inline)) long growing(int kind, long size) {
  char *bytes = (char *)__builtin_alloca(size);
  fill(bytes, size);
  raise(kind);
  return bytes[size - 1];
}

APART static long allocating(int kind) {
  alignas(64) char aligned[64];
  long size = seed * 11, total = 0;
  char bytes[size];
  fill(aligned, sizeof aligned);
  fill(bytes, size);
  for (int round = 0; round < 3; round++) {
    try {
      total += growing(kind, size + round);
    } catch (...) {
      total += bytes[round] + aligned[63] + (long)aligned % 64;
    }
  }
  return total;
}

namespace std {
void (*set_unexpected(void (*)()))();
}

static void limited(int kind) throw(int, Hidden) {
  Noted inside{6};
  raise(kind);
}

APART static long filtered(int kind) {
  std::set_unexpected([] { throw 99; });
  try {
    limited(kind);
  } catch (int code) {
    return code;
  } catch (Hidden &) {
    return 4;
  }
  return 0;
}

// The destructor throws and catches while another exception is on its way.
struct Busy {
  ~Busy() { note(classified(2)); }
};

template <int depth> APART long descend(int kind) {
  Busy busy;
  return descend<depth - 1>(kind) + depth;
}
template <> inline long descend<0>(int kind) { return raise(kind), 0; }

APART static long deep(int kind) {
  try {
    return descend<3>(kind);
  } catch (...) {
    return -kind;
  }
}

int main() {
  long (*const cases[])(int) = {crowded, classified, results, looping, allocating, filtered, deep};
  for (auto run : cases) {
    for (int kind = 0; kind < 6; kind++) printf("%ld ", run(kind));
    printf("%lx\n", trail);
  }
}
