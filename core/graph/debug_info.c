#include "core/graph/debug_info.h"
#include <string.h>

DebugInfo *debug_info_of(Module *module) {
  if (module->debug_info) return module->debug_info;
  DebugInfo *info = ARENA_ZEROED(&module->arena, DebugInfo, 1);
  info->language = LANGUAGE_C;
  LIST_PUSH(&module->arena, info->entries, (DebugEntry){0});
  LIST_PUSH(&module->arena, info->files, "");
  return module->debug_info = info;
}

uint32_t debug_file(Module *module, const char *path, size_t length) {
  DebugInfo *info = debug_info_of(module);
  /* In a line table, an empty name ends the list of files. */
  if (!length || !*path) return debug_file(module, "<unknown>", strlen("<unknown>"));
  uint32_t known = name_table_get(&info->file_numbers, path, length);
  if (known) return known;
  path = arena_string(&module->arena, path, length);
  LIST_PUSH(&module->arena, info->files, path);
  NameEntry *entry = name_table_insert(&module->arena, &info->file_numbers, path, length);
  return entry->value = info->files.count - 1;
}

DebugId debug_add(Module *module, const DebugEntry *entry) {
  DebugInfo *info = debug_info_of(module);
  LIST_PUSH(&module->arena, info->entries, *entry);
  return info->entries.count - 1;
}

void debug_link(DebugInfo *info, DebugId entry) {
  DebugEntry *parent = debug_entry(info, debug_entry(info, entry)->parent);
  if (parent->last_child)
    debug_entry(info, parent->last_child)->next = entry;
  else
    parent->first_child = entry;
  parent->last_child = entry;
}

/* A fork shares its parent's, to which it must not add. */
static DebugInfo *own_debug_info(Module *fork) {
  if (!fork->debug_info) return debug_info_of(fork);
  Arena *arena = &fork->arena;
  DebugInfo *info = arena_copy(arena, fork->debug_info, sizeof *info);
  info->entries.items =
      arena_copy(arena, info->entries.items, info->entries.count * sizeof(DebugEntry));
  info->files.items = (const char **)arena_copy(arena, (const void *)info->files.items,
                                                info->files.count * sizeof(char *));
  info->entries.capacity = info->entries.count;
  info->files.capacity = info->files.count;
  info->file_numbers = (NameTable){0};
  return fork->debug_info = info;
}

void debug_add_stand_ins(Module *fork) {
  if (fork->bodies.count < 2 || (fork->debug_info && fork->was_read)) return;
  DebugInfo *info = NULL;
  uint32_t file = 0, count = fork->symbols.count;
  for (uint32_t index = 0; index < fork->bodies.count; index++) {
    SymbolId id = fork->bodies.items[index];
    const Symbol *symbol = symbol_at(fork, id);
    if (!symbol->body || symbol->body->locations.function) continue;
    if (!info) {
      info = own_debug_info(fork);
      info->stand_ins = (IndexList){ARENA_ZEROED(&fork->arena, DebugId, count), count, count};
      file = debug_file(fork, "", 0);
    }
    DebugEntry entry = {.tag = TAG_FUNCTION, .name = symbol->name, .file = file};
    entry.flags = symbol->linkage == LINKAGE_INTERNAL ? 0 : DEBUG_EXTERNAL;
    info->stand_ins.items[id] = debug_add(fork, &entry);
    debug_link(info, info->stand_ins.items[id]);
  }
}

DebugId debug_stand_in(const Module *module, SymbolId function) {
  const DebugInfo *info = module->debug_info;
  return info && function < info->stand_ins.count ? info->stand_ins.items[function] : 0;
}
