/* A hash table from byte strings to numbers. It points to its keys and does not copy them. */
#ifndef LDAG_SUPPORT_NAME_TABLE_H
#define LDAG_SUPPORT_NAME_TABLE_H

#include "core/support/arena.h"

typedef struct NameEntry {
  const char *name;
  uint32_t length, hash, value;
} NameEntry;

/* All zeros is an empty table. */
typedef struct NameTable {
  NameEntry *entries;
  uint32_t count, capacity;
} NameTable;

/* The value of the name, or 0. */
uint32_t name_table_get(const NameTable *table, const char *name, size_t length);
/* The name's entry, whose value is 0 if it is new. Valid until the next insertion. The caller may
   point `name` at an equal copy that lives longer. */
NameEntry *name_table_insert(Arena *arena, NameTable *table, const char *name, size_t length);

uint32_t name_hash(const char *name, size_t length);

#endif
