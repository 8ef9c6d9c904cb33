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
