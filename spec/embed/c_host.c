/* A host of the C API. Usage: c_host MODE TARGET FILE. Each mode writes the object file to standard
   output, after it has checked that every other way to it gives the same bytes. */
#include "ldag.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREAD_ROUNDS = 20 };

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
  long countdown; /* The allocation that takes it to 0 fails. */
  size_t live_bytes;
} Memory;

static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  Memory *memory = user;
  if (new_size > old_size && --memory->countdown == 0) return NULL;
  memory->live_bytes += new_size - old_size;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

static void fail_each_allocation(const Job *job) {
  long turn = 1;
  for (bool failed = true; failed; turn++) {
    Memory memory = {.countdown = turn};
    LdagOptions options = {.target = job->target, .allocate = allocate, .user = &memory};
    LdagCompiler *compiler = ldag_new(&options);
    bool is_set_up = memory.countdown > 0;
    LdagResult result = compiler ? compile(compiler, job) : (LdagResult){.error = "no memory"};
    failed = memory.countdown <= 0;
    require(!failed || (result.error && strstr(result.error, "memory")), "a failure went unsaid");
    require(!is_set_up || is_expected(job, failed ? compile(compiler, job) : result),
            "the compiler is broken after a failure");
    ldag_free(compiler);
    require(memory.live_bytes == 0, "memory leaks");
  }
  (void)fprintf(stderr, "%ld allocations\n", turn - 2);
}

int main(int count, char **words) {
  static char text[1 << 20];
  require(count == 4, "usage: c_host MODE TARGET FILE");
  FILE *file = fopen(words[3], "rb");
  require(file, "no such file");
  Job job = {.target = words[2], .text = text, .size = fread(text, 1, sizeof text, file)};
  (void)fclose(file);

  LdagCompiler *compiler = ldag_new(&(LdagOptions){.target = job.target, .verify = true});
  job.expected = compile(compiler, &job);
  require(!job.expected.error, job.expected.error);
  if (strcmp(words[1], "threads") == 0) run_two_threads(&job);
  if (strcmp(words[1], "memory") == 0) fail_each_allocation(&job);
  require(fwrite(job.expected.bytes, job.expected.size, 1, stdout) == 1, "cannot write");
  ldag_free(compiler);
  return 0;
}
