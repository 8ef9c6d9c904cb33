/* Thread-local variables of code in memory, of which the dynamic linker knows nothing. A thread
   gets its copy when it first asks, and keeps it until it has ended or the storage is freed. */
#ifndef LDAG_JIT_THREADS_H
#define LDAG_JIT_THREADS_H

#include "core/support/context.h"
#include <pthread.h>

/* All zeros is one that was never started. It must not move once it is. */
typedef struct ThreadStorage {
  const uint8_t *initial; /* The first `stored` bytes of each copy; the rest are zeros. */
  size_t stored, size;
  bool started;
  pthread_key_t key;
  pthread_mutex_t lock;
  struct ThreadCopy *copies, *ending;
} ThreadStorage;

/* What code passes to `threads_address`. Without a storage, it names a variable of the process. */
typedef struct ThreadIndex {
  ThreadStorage *storage;
  union {
    size_t offset;
    const char *name;
  };
} ThreadIndex;

/* Makes the calling thread's copy too. */
void threads_start(ThreadStorage *storage, Context *context);
void threads_free(ThreadStorage *storage);
/* The calling thread's variable; NULL if there is no memory for it. */
void *threads_address(const ThreadIndex *index);

#endif
