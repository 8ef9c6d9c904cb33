/* A bump allocator, and lists that grow inside one. Everything is freed in one step. */
#ifndef LDAG_SUPPORT_ARENA_H
#define LDAG_SUPPORT_ARENA_H

#include "core/support/context.h"

typedef struct ArenaChunk ArenaChunk;

typedef struct Arena {
  Context *context;
  char *next, *end;
  ArenaChunk *used, *spare;
  ArenaChunk *large; /* Blocks with a chunk of their own, which can grow without a copy. */
  size_t chunk_size, chunk_bytes; /* Of the next ordinary chunk, and of all so far. */
} Arena;

/* Allocates nothing, so it cannot fail. */
void arena_init(Arena *arena, Context *context);
/* Frees every block and keeps the ordinary chunks for reuse. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

/* Blocks are aligned to 16 bytes. */
void *arena_allocate(Arena *arena, size_t size);
void *arena_zeroed(Arena *arena, size_t size);
void *arena_copy(Arena *arena, const void *source, size_t size);
/* A copy with a terminating zero. */
char *arena_string(Arena *arena, const char *text, size_t length);
/* A block that can be freed before the others. */
void *arena_allocate_apart(Arena *arena, size_t size);
void arena_release(Arena *arena, void *block);
/* `old_size` is the size that the block was given. The old block is invalid afterwards. */
void *arena_grow(Arena *arena, void *block, size_t old_size, size_t new_size);

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* Only a hint. Memory in huge pages takes a tenth of the time to fault in. */
void arena_advise_huge_pages(void *block, size_t size);

#define ARENA_ARRAY(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (count)))
#define ARENA_ZEROED(arena, type, count) ((type *)arena_zeroed(arena, sizeof(type) * (count)))

/* A growable array; all zeros is an empty one. It must always grow in the same arena. */
#define LIST(type)                                                                                 \
  struct {                                                                                         \
    type *items;                                                                                   \
    uint32_t count, capacity;                                                                      \
  }

void *list_grow(Arena *arena, void *items, uint32_t *capacity, size_t needed, size_t item_size);

/* Makes room for `needed` items in all. */
#define LIST_RESERVE(arena, list, needed)                                                          \
  (UNLIKELY((size_t)(needed) > (list).capacity)                                                    \
       ? (void)((list).items = (__typeof__((list).items))list_grow(                                \
                    arena, (void *)(list).items, &(list).capacity, needed,                         \
                    sizeof(__typeof__(*(list).items))))                                            \
       : (void)0)

/* The item must not read or change the list itself. */
#define LIST_PUSH(arena, list, ...)                                                                \
  (LIST_RESERVE(arena, list, (size_t)(list).count + 1),                                            \
   (void)((list).items[(list).count++] = (__VA_ARGS__)))

typedef LIST(uint32_t) IndexList;

#endif
