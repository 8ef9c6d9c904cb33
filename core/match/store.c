/* A store is a count, then for each entry a digest and an offset, and then the variants. Those
   of one target lie together, so that a run maps few pages. */
#include "core/match/store.h"

#include "core/match/image.h"

#include <string.h>

typedef struct StoreEntry {
  uint32_t digest;
  uint32_t offset; /* From the end of the entries. */
} StoreEntry;

typedef struct Store {
  uint64_t count;
  StoreEntry entries[];
} Store;

static uint32_t digest_of(const RuleList *rules) {
  uint64_t hash = rules->root;
  for (uint32_t i = 0; i < rules->numbers.count; i++)
    hash = ((hash << 27 | hash >> 37) ^ rules->numbers.items[i]) * 0x9e3779b97f4a7c15u;
  return (uint32_t)(hash >> 32);
}

static bool is_of(const Variants *variants, const RuleList *rules) {
  return variants->root == rules->root && variants->rule_count == rules->numbers.count &&
         !memcmp(variants->rules, rules->numbers.items, variants->rule_count * sizeof(uint32_t));
}

const Variants *store_find(const RuleList *rules) {
  const char *image = rules->matcher->stock_image;
  for (uint32_t i = 0; i < rules->numbers.count; i++)
    if (!matcher_has_stock_code(rules->matcher, rules->numbers.items[i])) return NULL;
  uint32_t offset = image ? ((const ImageHeader *)(const void *)image)->store : 0;
  if (!offset || !rules->numbers.count) return NULL;

  const Store *store = (const void *)(image + offset);
  uint32_t digest = digest_of(rules);
  size_t low = 0;
  for (size_t high = store->count; low < high;) {
    size_t middle = (low + high) / 2;
    if (store->entries[middle].digest < digest)
      low = middle + 1;
    else
      high = middle;
  }
  for (; low < store->count && store->entries[low].digest == digest; low++) {
    const Variants *variants =
        (const void *)((const char *)(store->entries + store->count) + store->entries[low].offset);
    if (is_of(variants, rules)) return variants;
  }
  return NULL;
}

void store_add(StoreWriter *writer, const RuleList *rules) {
  uint32_t digest = digest_of(rules), place = 0;
  for (; place < writer->entries.count && writer->entries.items[place].digest <= digest; place++)
    if (is_of((const void *)(writer->variants.bytes + writer->entries.items[place].offset), rules))
      return;
  StoreEntry entry = {digest, (uint32_t)writer->variants.size};
  Arena *arena = writer->variants.arena;
  const Variants *variants = variants_split(rules, arena, arena);
  buffer_append(&writer->variants, variants, variants->size);
  LIST_PUSH(arena, writer->entries, entry);
  StoreEntry *at = &writer->entries.items[place];
  memmove(at + 1, at, (writer->entries.count - 1 - place) * sizeof *at);
  *at = entry;
}

Buffer store_finish(const StoreWriter *writer) {
  Buffer bytes = {.arena = writer->variants.arena};
  Store header = {writer->entries.count};
  buffer_append(&bytes, &header, sizeof header);
  buffer_append(&bytes, writer->entries.items, header.count * sizeof(StoreEntry));
  buffer_append(&bytes, writer->variants.bytes, writer->variants.size);
  return bytes;
}
