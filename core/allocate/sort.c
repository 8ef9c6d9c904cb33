/* Insertion sort for short runs, then merges from the bottom up. */
#include "core/allocate/sort.h"

enum { RUN = 16 };

static void merge(const Keyed *from, Keyed *to, size_t left, size_t middle, size_t end) {
  for (size_t right = middle, next = left; next < end; next++) {
    bool from_left = right == end || (left < middle && from[left].key <= from[right].key);
    if (from_left)
      to[next] = from[left++];
    else
      to[next] = from[right++];
  }
}

void sort_keyed(Arena *arena, KeyedList *list) {
  Keyed *items = list->items;
  size_t count = list->count;
  for (size_t i = 1; i < count; i++) {
    Keyed moving = items[i];
    size_t place = i;
    for (; place % RUN && items[place - 1].key > moving.key; place--)
      items[place] = items[place - 1];
    items[place] = moving;
  }
  if (count <= RUN) return;
  Keyed *spare = ARENA_ARRAY(arena, Keyed, count);
  for (size_t width = RUN; width < count; width *= 2) {
    for (size_t left = 0; left < count; left += 2 * width) {
      size_t middle = left + width < count ? left + width : count;
      merge(items, spare, left, middle, middle + width < count ? middle + width : count);
    }
    Keyed *sorted = spare;
    spare = items;
    items = sorted;
  }
  if (items != list->items) memcpy(list->items, items, count * sizeof *items);
}
