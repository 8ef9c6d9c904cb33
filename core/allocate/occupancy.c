/* Taking a range costs its length. That is linear in all, since a register is taken once per
   position unless it is released again. */
#include "core/allocate/occupancy.h"
#include "core/support/bits.h"

void occupancy_init(Occupancy *occupancy, Arena *arena, uint32_t positions) {
  for (size_t size = positions;; size >>= OCCUPANCY_SHIFT) {
    size = align_up(size + 1, OCCUPANCY_FAN);
    occupancy->levels[occupancy->level_count++] = ARENA_ZEROED(arena, RegisterMask, size);
    if (size <= 4 * OCCUPANCY_FAN) break;
  }
}

static RegisterMask union_of_group(const RegisterMask *masks, uint32_t group) {
  RegisterMask taken = 0;
  for (unsigned i = 0; i < OCCUPANCY_FAN; i++) taken |= masks[group * OCCUPANCY_FAN + i];
  return taken;
}

void occupancy_release(Occupancy *occupancy, uint32_t start, uint32_t end, RegisterMask registers) {
  uint32_t first = start, last = end - 1;
  for (unsigned level = 0; level < occupancy->level_count; level++) {
    RegisterMask *masks = occupancy->levels[level];
    for (uint32_t i = first; i <= last; i++) masks[i] &= ~registers;
    if (level) {
      masks[first] = union_of_group(occupancy->levels[level - 1], first);
      masks[last] = union_of_group(occupancy->levels[level - 1], last);
    }
    first >>= OCCUPANCY_SHIFT;
    last >>= OCCUPANCY_SHIFT;
  }
}

RegisterMask occupancy_long_query(const Occupancy *occupancy, uint32_t start, uint32_t end) {
  RegisterMask taken = 0;
  unsigned level = 0;
  for (; end - start > 2 * OCCUPANCY_FAN && level + 1 < occupancy->level_count; level++) {
    const RegisterMask *masks = occupancy->levels[level];
    while (start % OCCUPANCY_FAN) taken |= masks[start++];
    while (end % OCCUPANCY_FAN) taken |= masks[--end];
    start >>= OCCUPANCY_SHIFT;
    end >>= OCCUPANCY_SHIFT;
  }
  for (; start < end; start++) taken |= occupancy->levels[level][start];
  return taken;
}
