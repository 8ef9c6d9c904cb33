/* Copies are mapped, since a context's allocator belongs to one thread. Each ends in its list link.
 */
#include "core/jit/threads.h"
#include "core/jit/libraries.h"
#include "core/support/bits.h"
#include <string.h>
#include <sys/mman.h>

typedef struct ThreadCopy {
  ThreadStorage *storage;
  uint8_t *bytes;
  struct ThreadCopy *next, **link;
} ThreadCopy;

static size_t link_offset(const ThreadStorage *storage) {
  return align_up(storage->size, _Alignof(ThreadCopy));
}

static void free_copy(void *data) {
  ThreadCopy *copy = data;
  ThreadStorage *storage = copy->storage;
  pthread_mutex_lock(&storage->lock);
  *copy->link = copy->next;
  if (copy->next) copy->next->link = copy->link;
  pthread_mutex_unlock(&storage->lock);
  munmap(copy->bytes, link_offset(storage) + sizeof *copy);
}

static ThreadCopy *make_copy(ThreadStorage *storage) {
  uint8_t *bytes = mmap(NULL, link_offset(storage) + sizeof(ThreadCopy), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) return NULL;
  memcpy(bytes, storage->initial, storage->stored);
  ThreadCopy *copy = (ThreadCopy *)(bytes + link_offset(storage));
  pthread_mutex_lock(&storage->lock);
  *copy = (ThreadCopy){storage, bytes, storage->copies, &storage->copies};
  if (copy->next) copy->next->link = &copy->next;
  storage->copies = copy;
  pthread_mutex_unlock(&storage->lock);
  if (pthread_setspecific(storage->key, copy) == 0) return copy;
  free_copy(copy);
  return NULL;
}

void threads_start(ThreadStorage *storage, Context *context) {
  if (pthread_key_create(&storage->key, free_copy) != 0)
    context_fail(context, "too many modules with thread-locals are loaded at once");
  pthread_mutex_init(&storage->lock, NULL);
  storage->started = true;
  if (!make_copy(storage)) context_fail(context, "not enough memory for thread-locals");
}

void threads_free(ThreadStorage *storage) {
  if (!storage->started) return;
  pthread_key_delete(storage->key);
  while (storage->copies) free_copy(storage->copies);
  pthread_mutex_destroy(&storage->lock);
  storage->started = false;
}

void *threads_address(const ThreadIndex *index) {
  if (!index->storage) return process_symbol(index->name);
  ThreadCopy *copy = pthread_getspecific(index->storage->key);
  if (!copy) copy = make_copy(index->storage);
  return copy ? copy->bytes + index->offset : NULL;
}
