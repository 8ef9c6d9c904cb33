/* Which of up to 64 registers are taken at each position of a function. */
#ifndef LDAG_ALLOCATE_OCCUPANCY_H
#define LDAG_ALLOCATE_OCCUPANCY_H

#include "core/support/arena.h"

typedef uint64_t RegisterMask;

enum { OCCUPANCY_SHIFT = 3, OCCUPANCY_FAN = 1 << OCCUPANCY_SHIFT, OCCUPANCY_LEVELS = 11 };

/* Level 0 has a mask per position. A mask of a later level is the union of `OCCUPANCY_FAN` masks
   of the one before, so one query answers for every register in logarithmic time. */
typedef struct Occupancy {
  RegisterMask *levels[OCCUPANCY_LEVELS + 1]; /* Up to a NULL. */
  unsigned level_count;
} Occupancy;

/* Of one that is all zeros. */
void occupancy_init(Occupancy *occupancy, Arena *arena, uint32_t positions);

/* A range runs from `start` up to `end`, without `end`. Only a query may have an empty one. */
static inline void occupancy_take(Occupancy *occupancy, uint32_t start, uint32_t end,
                                  RegisterMask registers) {
  size_t first = start, last = end - 1;
  for (RegisterMask **level = occupancy->levels; *level; level++) {
    RegisterMask *masks = *level;
    if (first == last && (masks[first] & registers) == registers) return;
    /* Two at a time make one vector operation. */
    for (size_t i = first; i < last; i += 2) {
      masks[i] |= registers;
      masks[i + 1] |= registers;
    }
    masks[last] |= registers;
    first >>= OCCUPANCY_SHIFT;
    last >>= OCCUPANCY_SHIFT;
  }
}
void occupancy_release(Occupancy *occupancy, uint32_t start, uint32_t end, RegisterMask registers);
RegisterMask occupancy_long_query(const Occupancy *occupancy, uint32_t start, uint32_t end);

/* The registers that are taken anywhere in the range. */
static inline RegisterMask occupancy_query(const Occupancy *occupancy, uint32_t start,
                                           uint32_t end) {
  if (end > start + 2 * OCCUPANCY_FAN) return occupancy_long_query(occupancy, start, end);
  RegisterMask taken = 0;
  for (; start < end; start++) taken |= occupancy->levels[0][start];
  return taken;
}

#endif
