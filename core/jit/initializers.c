/* They are read from the sections, as a loader does, since a program may put entries there itself.
 */
#include "core/jit/initializers.h"
#include <elf.h>
#include <stdlib.h>
#include <string.h>

/* `.init_array.00101` has the priority 101. A section without a number comes after all of those. */
static int64_t priority_of(const Section *section) {
  if (section->type == SHT_PREINIT_ARRAY) return -1;
  const char *dot = strchr(section->name + 1, '.');
  return dot ? (uint32_t)strtoul(dot + 1, NULL, 10) : INT64_MAX;
}

void initializers_add(Initializers *list, Arena *arena, const Section *section,
                      const uint8_t *start) {
  bool is_destructor = section->type == SHT_FINI_ARRAY;
  if (!is_destructor && section->type != SHT_INIT_ARRAY && section->type != SHT_PREINIT_ARRAY)
    return;
  for (size_t end = sizeof(void *); end <= section->bytes.size; end += sizeof(void *)) {
    Initializer entry = {NULL, priority_of(section), list->count, is_destructor};
    memcpy((void *)&entry.function, start + end - sizeof(void *), sizeof(void *));
    if (entry.function) LIST_PUSH(arena, *list, entry);
  }
}

static int compare_initializers(const void *first, const void *second) {
  const Initializer *left = first, *right = second;
  if (left->is_destructor != right->is_destructor) return left->is_destructor ? -1 : 1;
  if (left->priority != right->priority) return left->priority < right->priority ? -1 : 1;
  return left->place < right->place ? -1 : 1;
}

void initializers_sort(Initializers *list) {
  if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_initializers);
}
