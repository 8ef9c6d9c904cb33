/* Open addressing with linear probing, at most half full. */
#include "core/support/name_table.h"
#include <string.h>

static uint32_t hash_bytes(const char *name, size_t length) {
  const uint64_t multiplier = 0x9e3779b97f4a7c15u;
  uint64_t hash = length, word = 0;
  for (; length >= 8; name += 8, length -= 8) {
    memcpy(&word, name, 8);
    hash = (hash ^ word) * multiplier;
    hash ^= hash >> 32;
  }
  for (word = 0; length; length--) word = word << 8 | (uint8_t)*name++;
  hash = (hash ^ word) * multiplier;
  return (uint32_t)(((hash ^ hash >> 32) * multiplier) >> 32);
}

/* Names that count upward get neighbouring entries, which spares a large table most cache misses.
 */
uint32_t name_hash(const char *name, size_t length) {
  return length ? hash_bytes(name, length - 1) + (uint8_t)name[length - 1] : 0;
}

static NameEntry *probe(const NameTable *table, const char *name, size_t length, uint32_t hash) {
  for (uint32_t i = hash;; i++) {
    NameEntry *entry = &table->entries[i & (table->capacity - 1)];
    if (!entry->name ||
        (entry->hash == hash && entry->length == length && !memcmp(entry->name, name, length)))
      return entry;
  }
}

uint32_t name_table_get(const NameTable *table, const char *name, size_t length) {
  return table->count ? probe(table, name, length, name_hash(name, length))->value : 0;
}

static void grow(Arena *arena, NameTable *table) {
  NameTable grown = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : 16};
  grown.entries = ARENA_ZEROED(arena, NameEntry, grown.capacity);
  for (uint32_t i = 0; i < table->capacity; i++) {
    const NameEntry *entry = &table->entries[i];
    if (entry->name) *probe(&grown, entry->name, entry->length, entry->hash) = *entry;
  }
  *table = grown;
}

NameEntry *name_table_insert(Arena *arena, NameTable *table, const char *name, size_t length) {
  if (2 * table->count >= table->capacity) grow(arena, table);
  uint32_t hash = name_hash(name, length);
  NameEntry *entry = probe(table, name, length, hash);
  if (!entry->name) {
    *entry = (NameEntry){name, (uint32_t)length, hash, 0};
    table->count++;
  }
  return entry;
}
