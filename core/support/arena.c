/* Small blocks are cut from chunks that double in size up to a limit. A large block has a chunk of
   its own, so that growing it is a `realloc` and leaves no dead copy behind. Under the address
   sanitizer, what is not handed out is poisoned, and blocks have gaps between them. */
#include "core/support/arena.h"
#include "core/support/bits.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif

#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define POISON(block, size) __asan_poison_memory_region(block, size)
#define UNPOISON(block, size) __asan_unpoison_memory_region(block, size)
enum { GAP = 16 };
#else
#define POISON(block, size) ((void)0)
#define UNPOISON(block, size) ((void)0)
enum { GAP = 0 };
#endif

enum {
  FIRST_CHUNK = 4 << 10,
  USUAL_CHUNK = 256 << 10,
  LAST_CHUNK = 8 << 20,
  LARGE_BLOCK = 64 << 10
};

struct ArenaChunk {
  ArenaChunk *next, *previous;
  size_t size;
  _Alignas(16) char bytes[];
};

void arena_init(Arena *arena, Context *context) {
  *arena = (Arena){.context = context, .chunk_size = FIRST_CHUNK};
}

/* The advice covers every page of the block: a mapping that it split could no longer grow in place.
 */
void arena_advise_huge_pages(void *block, size_t size) {
  size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
  (void)madvise((char *)block - before, before + size, MADV_HUGEPAGE);
}

/* Linux aligns a mapping to huge pages only if it is a whole number of them, so a very large chunk
   asks for that, less room for the allocator's own header. */
static size_t allocated_size(size_t size) {
  enum { HEADER_ROOM = 64 };
  size += sizeof(ArenaChunk);
  if (size < 2 * (size_t)HUGE_PAGE_BYTES) return size;
  return align_up(size + HEADER_ROOM, HUGE_PAGE_BYTES) - HEADER_ROOM;
}

static ArenaChunk *resize_chunk(Arena *arena, ArenaChunk *old, size_t size) {
  Context *context = arena->context;
  ArenaChunk *chunk = NULL;
  if (size < SIZE_MAX / 2)
    chunk = context->allocator(context->allocator_user, old, old ? allocated_size(old->size) : 0,
                               allocated_size(size));
  if (!chunk) context_fail(context, "not enough memory");
  if (size >= HUGE_PAGE_BYTES) arena_advise_huge_pages(chunk, allocated_size(size));
  chunk->size = size;
  return chunk;
}

static void free_chunks(Arena *arena, ArenaChunk *chunk) {
  while (chunk) {
    ArenaChunk *next = chunk->next;
    UNPOISON(chunk->bytes, chunk->size);
    arena->context->allocator(arena->context->allocator_user, chunk, allocated_size(chunk->size),
                              0);
    chunk = next;
  }
}

void arena_reset(Arena *arena) {
  free_chunks(arena, arena->large);
  while (arena->used) {
    ArenaChunk *chunk = arena->used;
    arena->used = chunk->next;
    chunk->next = arena->spare;
    arena->spare = chunk;
    POISON(chunk->bytes, chunk->size);
  }
  arena->large = NULL;
  arena->next = arena->end = NULL;
}

void arena_free(Arena *arena) {
  arena_reset(arena);
  free_chunks(arena, arena->spare);
  arena->spare = NULL;
  arena->chunk_size = FIRST_CHUNK;
  arena->chunk_bytes = 0;
}

static void link_large(Arena *arena, ArenaChunk *chunk) {
  if (chunk->previous)
    chunk->previous->next = chunk;
  else
    arena->large = chunk;
  if (chunk->next) chunk->next->previous = chunk;
}

void *arena_allocate_apart(Arena *arena, size_t size) {
  ArenaChunk *chunk = resize_chunk(arena, NULL, size);
  chunk->previous = NULL;
  chunk->next = arena->large;
  link_large(arena, chunk);
  return chunk->bytes;
}

static ArenaChunk *chunk_of(void *block) {
  return (ArenaChunk *)((char *)block - offsetof(ArenaChunk, bytes));
}

void arena_release(Arena *arena, void *block) {
  ArenaChunk *chunk = chunk_of(block);
  *(chunk->previous ? &chunk->previous->next : &arena->large) = chunk->next;
  if (chunk->next) chunk->next->previous = chunk->previous;
  chunk->next = NULL;
  free_chunks(arena, chunk);
}

static void open_chunk(Arena *arena, size_t size) {
  ArenaChunk **link = &arena->spare;
  while (*link && (*link)->size <= size) link = &(*link)->next;
  ArenaChunk *chunk = *link;
  if (chunk) {
    *link = chunk->next;
  } else {
    while (arena->chunk_size <= size) arena->chunk_size *= 2;
    chunk = resize_chunk(arena, NULL, arena->chunk_size);
    POISON(chunk->bytes, chunk->size);
    arena->chunk_bytes += chunk->size;
    /* In huge pages, the unused end of a chunk takes memory. */
    bool is_small = chunk->size < USUAL_CHUNK || chunk->size < arena->chunk_bytes / 8;
    if (is_small && chunk->size < LAST_CHUNK) arena->chunk_size *= 2;
  }
  chunk->next = arena->used;
  arena->used = chunk;
  arena->next = chunk->bytes;
  arena->end = chunk->bytes + chunk->size;
}

void *arena_allocate(Arena *arena, size_t size) {
  if (UNLIKELY(size >= LARGE_BLOCK)) return arena_allocate_apart(arena, size);
  size_t room = (size + GAP + 15) & ~(size_t)15;
  if (UNLIKELY((uintptr_t)arena->end - (uintptr_t)arena->next <= room)) open_chunk(arena, room);
  char *block = arena->next;
  arena->next += room;
  UNPOISON(block, size);
  return block;
}

void *arena_zeroed(Arena *arena, size_t size) {
  return memset(arena_allocate(arena, size), 0, size);
}

void *arena_copy(Arena *arena, const void *source, size_t size) {
  void *block = arena_allocate(arena, size);
  return size ? memcpy(block, source, size) : block;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
  char *copy = arena_allocate(arena, length + 1);
  if (length) memcpy(copy, text, length);
  copy[length] = 0;
  return copy;
}

void *arena_grow(Arena *arena, void *block, size_t old_size, size_t new_size) {
  if (old_size >= LARGE_BLOCK) {
    ArenaChunk *chunk = resize_chunk(arena, chunk_of(block), new_size);
    link_large(arena, chunk);
    return chunk->bytes;
  }
  void *grown = arena_allocate(arena, new_size);
  if (old_size) {
    memcpy(grown, block, old_size);
    POISON(block, old_size);
  }
  return grown;
}

void *list_grow(Arena *arena, void *items, uint32_t *capacity, size_t needed, size_t item_size) {
  if (needed > UINT32_MAX / 2) context_fail(arena->context, "the input is too large");
  size_t wanted = *capacity ? 2 * (size_t)*capacity : item_size > 4 ? 2 : 4;
  if (wanted < needed) wanted = needed;
  items = arena_grow(arena, items, *capacity * item_size, wanted * item_size);
  *capacity = (uint32_t)wanted;
  return items;
}
