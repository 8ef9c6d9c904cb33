/* Calls the functions of a batch. Each record of the file is a header, the memory and the
   arguments; each answer is how the call ended, the result, and the memory. A byte before them
   shows that the program has started. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>

enum { RETURNED, CRASHED, STOPPED };

typedef struct Entry {
  void (*caller)(void *function, void *memory, void *arguments, void *result);
  void *function;
} Entry;

extern const Entry ldag_entries[];

static sigjmp_buf recovery;

static void recover(int signal_number) { siglongjmp(recovery, signal_number); }

static int call(const Entry *entry, void *memory, void *arguments, void *result) {
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {.tv_sec = 1}}, NULL);
  switch (sigsetjmp(recovery, 0)) {
  case 0: break;
  case SIGVTALRM: return STOPPED;
  default: return CRASHED;
  }
  entry->caller(entry->function, memory, arguments, result);
  return RETURNED;
}

int main(int count, char **words) {
  static _Alignas(64) char memory[256], arguments[1024], result[32];
  struct {
    uint32_t entry, memory_size, arguments_size, result_size;
  } header;
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
    sigaction(signals[i], &(struct sigaction){.sa_handler = recover, .sa_flags = SA_NODEFER}, NULL);
  FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
  if (!file) return 1;
  (void)putchar(0);
  while (fflush(stdout) == 0 && fread(&header, sizeof header, 1, file) == 1) {
    if (fread(memory, 1, header.memory_size, file) != header.memory_size ||
        fread(arguments, 1, header.arguments_size, file) != header.arguments_size)
      break;
    (void)putchar(call(&ldag_entries[header.entry], memory, arguments, result));
    (void)fwrite(result, 1, header.result_size, stdout);
    (void)fwrite(memory, 1, header.memory_size, stdout);
  }
  return fclose(file) != 0;
}
