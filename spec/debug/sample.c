/* The specs find lines by the words in their comments. */
enum color { RED, GREEN = -5 };
typedef struct Record {
  int small : 3, large;
  const char *name;
  union {
    float real;
    long whole;
  };
  enum color color;
  short grid[2][3];
} Record;

Record shared = {.small = -2, .large = 7, .name = "shared", .color = GREEN};
__attribute__((weak)) void look(void *place) {}

static inline __attribute__((always_inline)) int peek(volatile int *place) {
  static int peeks = 40;
  int pair[2] = {11, ++peeks};
  look(pair);
  return *place; /* CRASH */
}

__attribute__((noinline)) int middle(Record given, volatile int *place) {
  long count = 5;
  look(&given);
  look(&count);
  {
    double count = 1.5;
    look(&count);
    return peek(place) + (int)count; /* INLINED */
  }
}

int main(void) {
  Record record = shared;
  for (int turn = 0; turn < 3; turn++) {
    record.grid[1][turn] = (short)(turn + 1); /* FILL */
    look(&record);                            /* LOOK */
  }
  return middle(record, 0) + 1; /* CALL */
}
