/* For a process that runs one job and ends. It touches each page of its heap for the first time,
   and those faults would be a third of the time that a small file takes. */
#include "bindings/bindings.h"

#include <limits.h>
#include <malloc.h>
#include <stdlib.h>

/* Very large blocks keep mappings of their own, so that growing one leaves no hole. */
enum { HEAP_BYTES = 256 << 20, OWN_MAPPING_BYTES = 4 << 20, USUAL_MAPPINGS = 1 << 16 };

/* Grows the C library's heap without touching it, and asks for huge pages there. */
static int prefer_huge_pages(lua_State *state) {
  (void)state;
#ifdef __GLIBC__
  if (!mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES) || !mallopt(M_TRIM_THRESHOLD, INT_MAX))
    return 0;
  /* Workers are to use this heap too. They allocate in turns anyway. */
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_MAX, 0);
  char *block = malloc(HEAP_BYTES);
  mallopt(M_MMAP_MAX, USUAL_MAPPINGS);
  size_t to_boundary = -(uintptr_t)block % HUGE_PAGE_BYTES;
  if (block) arena_advise_huge_pages(block, HEAP_BYTES);
  free(block);
  /* What comes next is to lie beyond the first boundary. */
  lua_newuserdatauv(state, to_boundary, 0);
  lua_setfield(state, LUA_REGISTRYINDEX, "ldag.padding");
#endif
  return 0;
}

void bindings_open_heap(lua_State *state) {
  lua_pushcfunction(state, prefer_huge_pages);
  lua_setfield(state, -2, "prefer_huge_pages");
}
