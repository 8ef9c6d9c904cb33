/* Copies are mapped, since a context's allocator belongs to one thread. Each ends in its list link.

   No hook runs after the last of a thread's key destructors, and any of those may read its
   variables. So a thread that ends only moves its copy to another list, and a later thread frees
   the copy once its owner is gone. */
#include "core/jit/threads.h"
#include "core/jit/libraries.h"
#include "core/support/bits.h"
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct ThreadCopy {
  ThreadStorage *storage;
  uint8_t *bytes;
  long ending_thread; /* The kernel's number for its owner, once that has begun to end. */
  struct ThreadCopy *next, **link;
} ThreadCopy;

static size_t link_offset(const ThreadStorage *storage) {
  return align_up(storage->size, _Alignof(ThreadCopy));
}

/* These four need the lock, while other threads may use the storage. */

static void add_to(ThreadCopy **list, ThreadCopy *copy) {
  copy->next = *list;
  copy->link = list;
  if (copy->next) copy->next->link = &copy->next;
  *list = copy;
}

static void take_out(const ThreadCopy *copy) {
  *copy->link = copy->next;
  if (copy->next) copy->next->link = copy->link;
}

static void free_copy(ThreadCopy *copy) {
  take_out(copy);
  munmap(copy->bytes, link_offset(copy->storage) + sizeof *copy);
}

static void free_abandoned(ThreadStorage *storage) {
  int program_error = errno;
  for (ThreadCopy *copy = storage->ending, *next; copy; copy = next) {
    next = copy->next;
    if (syscall(SYS_tgkill, getpid(), copy->ending_thread, 0) != 0 && errno == ESRCH)
      free_copy(copy);
  }
  errno = program_error;
}

/* The key's destructor. The C library has just cleared the key, as it does in every round. */
static void keep_while_ending(void *data) {
  ThreadCopy *copy = data;
  ThreadStorage *storage = copy->storage;
  pthread_setspecific(storage->key, copy);
  if (copy->ending_thread) return;
  pthread_mutex_lock(&storage->lock);
  free_abandoned(storage);
  take_out(copy);
  copy->ending_thread = syscall(SYS_gettid);
  add_to(&storage->ending, copy);
  pthread_mutex_unlock(&storage->lock);
}

static ThreadCopy *make_copy(ThreadStorage *storage) {
  uint8_t *bytes = mmap(NULL, link_offset(storage) + sizeof(ThreadCopy), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) return NULL;
  memcpy(bytes, storage->initial, storage->stored);
  ThreadCopy *copy = (ThreadCopy *)(bytes + link_offset(storage));
  *copy = (ThreadCopy){.storage = storage, .bytes = bytes};
  pthread_mutex_lock(&storage->lock);
  add_to(&storage->copies, copy);
  bool is_set = pthread_setspecific(storage->key, copy) == 0;
  if (!is_set) free_copy(copy);
  pthread_mutex_unlock(&storage->lock);
  return is_set ? copy : NULL;
}

void threads_start(ThreadStorage *storage, Context *context) {
  if (pthread_key_create(&storage->key, keep_while_ending) != 0)
    context_fail(context, "too many modules with thread-locals are loaded at once");
  pthread_mutex_init(&storage->lock, NULL);
  storage->started = true;
  if (!make_copy(storage)) context_fail(context, "not enough memory for thread-locals");
}

void threads_free(ThreadStorage *storage) {
  if (!storage->started) return;
  pthread_key_delete(storage->key);
  while (storage->copies) free_copy(storage->copies);
  while (storage->ending) free_copy(storage->ending);
  pthread_mutex_destroy(&storage->lock);
  storage->started = false;
}

void *threads_address(const ThreadIndex *index) {
  if (!index->storage) return process_symbol(index->name);
  ThreadCopy *copy = pthread_getspecific(index->storage->key);
  if (!copy) copy = make_copy(index->storage);
  return copy ? copy->bytes + index->offset : NULL;
}
