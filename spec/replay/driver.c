/* Runs the trials of replay.lua. The reference goes first, and memory gets its contents as it asks
   for them, so that a pointer is loaded where a pointer is wanted. The subject then starts from the
   memory that was so invented. Arguments and the results of mocks come from a seed. */
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPACE_BYTES = 1 << 17, MOST_CALLS = 60, FUEL = 3000, PATIENCE_SECONDS = 20 };
enum { KIND_INTEGER, KIND_POINTER, KIND_FLOAT };
enum { FINISHED = 1, GAVE_UP, CRASHED };

typedef struct Case {
  const char *name;
  void (*caller)(void *function);
  void *reference, *subject;
  const int64_t *numbers;
  uint64_t number_count;
} Case;

extern const Case cases[];
_Alignas(64) char space[SPACE_BYTES], value[256];

void stop(void), spend(void), observe(void), end_call(void), require(bool condition);
void invent(uint64_t size, uint64_t lane, uint64_t kind);
void touch(const char *address, uint64_t alignment, uint64_t size, uint64_t lane, uint64_t kind);
void touch_blocks(const char *target, const char *source, uint64_t size, uint64_t are_apart);

static char initial[SPACE_BYTES], expected[SPACE_BYTES], touched[SPACE_BYTES];
static const Case *current;
static uint64_t value_stream, memory_stream, trace;
static unsigned calls, call_limit, fuel, null_odds;
static sigjmp_buf recovery;

static uint64_t draw(uint64_t *stream, uint64_t limit) {
  *stream = *stream * 6364136223846793005U + 1442695040888963407U;
  return (*stream >> 33) % limit;
}

static uint64_t draw_integer(uint64_t *stream) {
  uint64_t number = (uint64_t)current->numbers[draw(stream, current->number_count)];
  switch (draw(stream, 12)) {
  case 0:
  case 1: return 0;
  case 2: return 1;
  case 3: return UINT64_MAX;
  case 4: return number + draw(stream, 3) - 1;
  case 5: return *stream >> draw(stream, 64);
  case 6:
  case 7:
  case 8: return number;
  default: return draw(stream, 40);
  }
}

static uint64_t draw_lane(uint64_t *stream, uint64_t bytes, uint64_t kind) {
  if (kind == KIND_INTEGER) return draw_integer(stream);
  if (kind == KIND_POINTER)
    return draw(stream, null_odds) ? (uintptr_t)space + 16 * draw(stream, SPACE_BYTES / 20) : 0;
  double wide = ((double)draw(stream, 41) - 10) / (draw(stream, 2) ? 1 : 7);
  float narrow = (float)wide;
  uint64_t bits = 0;
  memcpy(&bits, bytes == sizeof narrow ? (void *)&narrow : (void *)&wide, bytes);
  return bits;
}

void stop(void) { siglongjmp(recovery, FINISHED); }

void require(bool condition) {
  if (!condition) siglongjmp(recovery, GAVE_UP);
}

void spend(void) { require(--fuel); }

void invent(uint64_t size, uint64_t lane, uint64_t kind) {
  for (uint64_t at = 0; at < size; at += lane) {
    uint64_t bits = draw_lane(&value_stream, lane, kind);
    memcpy(value + at, &bits, lane);
  }
}

void observe(void) {
  for (size_t at = 0; at < 4 * sizeof trace; at += sizeof trace) {
    uint64_t word = 0;
    memcpy(&word, value + at, sizeof word);
    trace = (trace ^ trace >> 29 ^ word) * 0x9e3779b97f4a7c15U;
  }
}

void end_call(void) {
  if (++calls == call_limit) stop();
}

void touch(const char *address, uint64_t alignment, uint64_t size, uint64_t lane, uint64_t kind) {
  uint64_t start = (uintptr_t)address - (uintptr_t)space, bits = 0;
  require(start % alignment == 0 && start <= SPACE_BYTES && size <= SPACE_BYTES - start);
  for (uint64_t at = start; at < start + size; at++, bits >>= 8) {
    if ((at - start) % lane == 0) bits = draw_lane(&memory_stream, lane, kind);
    if (!touched[at]) space[at] = initial[at] = (char)bits;
    touched[at] = 1;
  }
}

void touch_blocks(const char *target, const char *source, uint64_t size, uint64_t are_apart) {
  require(size < 4096);
  touch(source, 1, size, 8, KIND_INTEGER);
  touch(target, 1, size, 8, KIND_INTEGER);
  require(!are_apart || target + size <= source || source + size <= target);
}

static int run(void *function, uint64_t seed) {
  memcpy(space, initial, SPACE_BYTES);
  memset(value, 0, sizeof value);
  value_stream = memory_stream = seed;
  memory_stream ^= 0x5555555555555555U;
  trace = calls = 0;
  fuel = FUEL;
  int ending = sigsetjmp(recovery, 0);
  if (ending) return ending;
  current->caller(function);
  return FINISHED;
}

/* Where the reference gives up, what led to its last call is still worth comparing. */
static bool run_reference(uint64_t seed) {
  memset(initial, 0, SPACE_BYTES);
  memset(touched, 0, SPACE_BYTES);
  null_odds = seed % 2 ? 4 : 30;
  call_limit = MOST_CALLS;
  if (run(current->reference, seed) == FINISHED) return true;
  call_limit = calls;
  return calls && run(current->reference, seed) == FINISHED;
}

static const char *difference(uint64_t seed) {
  uint64_t expected_trace = trace;
  memcpy(expected, space, SPACE_BYTES);
  if (run(current->subject, seed) != FINISHED) return "crashes or hangs";
  if (trace != expected_trace) return "makes other calls or gives another result";
  return memcmp(expected, space, SPACE_BYTES) != 0 ? "leaves other memory" : NULL;
}

static void recover(int signal_number) {
  (void)signal_number;
  siglongjmp(recovery, CRASHED);
}

int main(int count, char **words) {
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGALRM};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    sigaction(signals[i], &(struct sigaction){.sa_handler = recover, .sa_flags = SA_NODEFER}, NULL);
  unsigned long trials = count == 2 ? strtoul(words[1], NULL, 10) : 0, compared = 0;
  for (current = cases; current->name; current++) {
    const char *problem = NULL;
    alarm(PATIENCE_SECONDS);
    for (unsigned long trial = 1; trial <= trials && !problem; trial++) {
      uint64_t seed = trial * 0x9e3779b97f4a7c15U;
      if (!run_reference(seed)) continue;
      compared++;
      problem = difference(seed);
      if (problem) printf("@%s %s in trial %lu\n", current->name, problem, trial);
    }
  }
  printf("%lu compared\n", compared);
  return 0;
}
