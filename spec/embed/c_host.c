/* A host of the C API. Usage: c_host MODE TARGET FILE [SCRIPT]. Each mode writes the object file to
   standard output, after it has checked that every other way to it gives the same bytes. */
#include "ldag.h"
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREAD_ROUNDS = 20, MEMORY_STEP = 29, MOST_JOB_ROUNDS = 2000 };

typedef struct Job {
  const char *target, *text;
  size_t size;
  LdagResult expected;
  pthread_barrier_t start;
} Job;

static void require(bool condition, const char *complaint) {
  if (condition) return;
  (void)fprintf(stderr, "%s\n", complaint);
  exit(1);
}

static bool is_expected(const Job *job, LdagResult result) {
  return result.bytes && result.size == job->expected.size &&
         memcmp(result.bytes, job->expected.bytes, result.size) == 0;
}

static LdagResult compile(LdagCompiler *compiler, const Job *job) {
  return ldag_compile(compiler, "host.ll", job->text, job->size, LDAG_OBJECT);
}

static void *compile_often(void *data) {
  Job *job = data;
  pthread_barrier_wait(&job->start);
  LdagCompiler *compiler = ldag_new(&(LdagOptions){.target = job->target});
  for (int round = 0; round < THREAD_ROUNDS; round++) {
    require(is_expected(job, compile(compiler, job)), "a thread made other bytes");
    require(ldag_compile(compiler, "bad.ll", "bad", 3, LDAG_IR).error, "bad input was taken");
  }
  ldag_free(compiler);
  return NULL;
}

static void run_two_threads(Job *job) {
  pthread_t other;
  pthread_barrier_init(&job->start, NULL, 2);
  require(pthread_create(&other, NULL, compile_often, job) == 0, "no thread");
  compile_often(job);
  pthread_join(other, NULL);
}

typedef struct Memory {
  long countdown; /* From the allocation that takes it to 0 on, all fail. */
  size_t live_bytes;
  pthread_t caller;
  atomic_bool is_busy;
  bool has_seen_others;
} Memory;

static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  Memory *memory = user;
  require(!atomic_exchange_explicit(&memory->is_busy, true, memory_order_relaxed),
          "two threads allocate at once");
  memory->has_seen_others |= !pthread_equal(memory->caller, pthread_self());
  bool fails = new_size > old_size && --memory->countdown <= 0;
  if (!fails) memory->live_bytes += new_size - old_size;
  atomic_store_explicit(&memory->is_busy, false, memory_order_relaxed);
  if (fails) return NULL;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

/* A compiler takes thousands of allocations, so the step between those that fail first is a prime.
   Every other round has threads. */
static void run_out_of_memory(const Job *job) {
  long failures = 0;
  for (bool failed = true; failed; failures++) {
    Memory memory = {.countdown = 1 + failures * MEMORY_STEP};
    LdagOptions options = {
        .target = job->target, .allocate = allocate, .user = &memory, .jobs = 1 + failures % 2};
    LdagCompiler *compiler = ldag_new(&options);
    bool is_set_up = memory.countdown > 0;
    LdagResult result = compiler ? compile(compiler, job) : (LdagResult){.error = "no memory"};
    failed = memory.countdown <= 0;
    require(result.error ? failed && strstr(result.error, "memory") : is_expected(job, result),
            result.error ? result.error : "a failure went unsaid");
    memory.countdown = LONG_MAX;
    require(!is_set_up || is_expected(job, compile(compiler, job)),
            "the compiler is broken after a failure");
    ldag_free(compiler);
    require(memory.live_bytes == 0, "memory leaks");
  }
  (void)fprintf(stderr, "%ld failures\n", failures - 1);
}

/* A thread may start too late to get any work, so it has many turns. */
static void watch_jobs(const Job *job) {
  for (unsigned jobs = 0; jobs <= 3; jobs += 3) {
    Memory memory = {.countdown = LONG_MAX, .caller = pthread_self()};
    LdagOptions options = {job->target, .allocate = allocate, .user = &memory, .jobs = jobs};
    LdagCompiler *compiler = ldag_new(&options);
    for (int round = 0; round < (jobs ? MOST_JOB_ROUNDS : 1) && !memory.has_seen_others; round++)
      require(is_expected(job, compile(compiler, job)), "threads made other bytes");
    ldag_free(compiler);
    require(memory.has_seen_others == (jobs > 1), "the threads are not those that were asked for");
    require(memory.live_bytes == 0, "memory leaks");
  }
}

static void print_line(void *user, const char *line, size_t size) {
  (void)fprintf(user, "%.*s\n", (int)size, line);
}

int main(int count, char **words) {
  static char text[1 << 20];
  require(count >= 4, "usage: c_host MODE TARGET FILE [SCRIPT]");
  FILE *file = fopen(words[3], "rb");
  require(file, "no such file");
  Job job = {.target = words[2], .text = text, .size = fread(text, 1, sizeof text, file)};
  (void)fclose(file);

  LdagScript scripts[] = {{.name = words[4]}, {0}};
  LdagOptions options = {.target = job.target, .verify = true, .user = stderr, .scripts = scripts};
  if (strcmp(words[1], "trace") == 0) options.trace = print_line;
  if (strcmp(words[1], "scripts") == 0) options.optimize = LDAG_O2;
  LdagCompiler *compiler = ldag_new(&options);
  job.expected = compile(compiler, &job);
  require(!job.expected.error, job.expected.error);
  if (strcmp(words[1], "threads") == 0) run_two_threads(&job);
  if (strcmp(words[1], "memory") == 0) run_out_of_memory(&job);
  if (strcmp(words[1], "jobs") == 0) watch_jobs(&job);
  require(fwrite(job.expected.bytes, job.expected.size, 1, stdout) == 1, "cannot write");
  ldag_free(compiler);
  return 0;
}
