/* A stable sort by an integer key, in memory from an arena. */
#ifndef LDAG_ALLOCATE_SORT_H
#define LDAG_ALLOCATE_SORT_H

#include "core/support/arena.h"
#include <string.h>

typedef struct Keyed {
  uint64_t key;
  uint32_t item;
} Keyed;
typedef LIST(Keyed) KeyedList;

void sort_keyed(Arena *arena, KeyedList *list);

/* Rises with a number that is not negative, by `1 << precision` for each doubling. */
static inline uint32_t sort_logarithm(float number, unsigned precision) {
  uint32_t bits;
  memcpy(&bits, &number, sizeof bits);
  return bits >> (23 - precision);
}

#endif
