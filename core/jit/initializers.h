/* The constructors and destructors of a linked image. */
#ifndef LDAG_JIT_INITIALIZERS_H
#define LDAG_JIT_INITIALIZERS_H

#include "core/emit/object.h"

typedef struct Initializer {
  void *function;
  int64_t priority;
  uint32_t place;
  bool is_destructor;
} Initializer;

typedef LIST(Initializer) Initializers;

/* Adds the entries of a section, if it is a list of such functions. `start` is where it lies, with
   its relocations applied. */
void initializers_add(Initializers *list, Arena *arena, const Section *section,
                      const uint8_t *start);
/* Destructors come first, in the reverse of the order in which they run; then constructors. */
void initializers_sort(Initializers *list);

#endif
