/* Where code in memory finds the symbols that its host does not supply. */
#ifndef LDAG_JIT_LIBRARIES_H
#define LDAG_JIT_LIBRARIES_H

#include "core/support/arena.h"

/* `(Libraries){.arena = arena}` is an empty set. */
typedef struct Libraries {
  Arena *arena;
  LIST(void *) handles;
  void *runtime[2]; /* Each is loaded when it is first needed. */
} Libraries;

/* Among what the process has loaded, or NULL. For a thread-local, the calling thread's. */
void *process_symbol(const char *name);

/* Loads a shared library, by the dynamic linker's rules for its name, or fails. */
void libraries_add(Libraries *libraries, const char *name);
/* Looks in the libraries, then in the process, then in the C compiler's runtime. NULL if in none.
 */
void *libraries_find(Libraries *libraries, const char *name);
void libraries_keep_first(Libraries *libraries, uint32_t count);
void libraries_free(Libraries *libraries);

#endif
