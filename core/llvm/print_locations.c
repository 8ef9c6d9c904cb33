/* Source locations as metadata, with the functions and blocks that they lie in: what clang gives
   for `-gline-tables-only`. Its numbers follow those of the module's other metadata: three for the
   unit, one for each file and each entry, then each function's locations. */
#include "core/graph/debug_info.h"
#include "core/llvm/printer.h"

enum { NUMBER_UNIT, NUMBER_SIGNATURE, NUMBER_VERSION, NUMBER_FILES };

static unsigned file_number(const Module *module, uint32_t file) {
  return module->metadata.count + NUMBER_FILES + file;
}

static unsigned entry_number(const Module *module, DebugId entry) {
  return file_number(module, module->debug_info->files.count) + entry;
}

static unsigned location_number(const LlvmPrinter *printer, LocationId location) {
  const Module *module = printer->module;
  return entry_number(module, module->debug_info->entries.count) + printer->location_count +
         location;
}

void print_function_scope(LlvmPrinter *printer) {
  if (function_has_locations(printer->function))
    print_text(printer, " !dbg !$u",
               entry_number(printer->module, printer->function->locations.function));
}

/* LLVM wants a location on every call, so location 0 is printed as line 0. */
void print_location(LlvmPrinter *printer, NodeId node, size_t start) {
  const Function *function = printer->function;
  LocationId location = node_location(function, node);
  bool is_call = node_op(function, node) == OP_CALL;
  if (!function_has_locations(function) || (!location && !is_call)) return;
  Buffer *text = printer->text;
  if (!is_call) start = text->size - 1;
  const char *lines = arena_string(function->scratch, text->bytes + start, text->size - start);
  text->size = start;
  for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
    buffer_append(text, lines, (size_t)(end - lines));
    print_text(printer, ", !dbg !$u\n", location_number(printer, location));
  }
}

void keep_locations(LlvmPrinter *printer) {
  const Function *function = printer->function;
  const Locations *locations = &function->locations;
  if (!function_has_locations(function)) return;
  /* Two copies of a function that are inlined at one place differ only in being distinct. */
  bool *is_call = ARENA_ZEROED(function->scratch, bool, locations->table.count);
  for (LocationId id = 1; id < locations->table.count; id++)
    is_call[locations->table.items[id].inlined_at] = true;
  for (LocationId id = 0; id < locations->table.count; id++) {
    const SourceLocation *location = &locations->table.items[id];
    buffer_format(&printer->locations, "!%u = %s!DILocation(line: %u, column: %u, scope: !%u",
                  location_number(printer, id), id && is_call[id] ? "distinct " : "",
                  location->line, location->column > UINT16_MAX ? 0 : location->column,
                  entry_number(printer->module, id ? location->scope : locations->function));
    if (location->inlined_at)
      buffer_format(&printer->locations, ", inlinedAt: !%u",
                    location_number(printer, location->inlined_at));
    buffer_text(&printer->locations, ")\n");
  }
  printer->location_count += locations->table.count;
}

static void print_scope(LlvmPrinter *printer, DebugId id) {
  const Module *module = printer->module;
  const DebugEntry *entry = debug_entry(module->debug_info, id);
  unsigned file = file_number(module, entry->file), first = module->metadata.count;
  if (entry->tag == TAG_BLOCK)
    print_text(printer, "!$u = distinct !DILexicalBlock(scope: !$u, file: !$u, line: $u)\n",
               entry_number(module, id), entry_number(module, entry->parent), file, entry->line);
  if (entry->tag != TAG_FUNCTION) return;
  print_text(printer, "!$u = distinct !DISubprogram(name: $q, ", entry_number(module, id),
             entry->name ? entry->name : "");
  if (entry->linkage_name) print_text(printer, "linkageName: $q, ", entry->linkage_name);
  print_text(printer,
             "scope: !$u, file: !$u, line: $u, type: !$u, scopeLine: $u, spFlags: "
             "$sDISPFlagDefinition, unit: !$u)\n",
             file, file, entry->line, first + NUMBER_SIGNATURE, debug_opening_line(entry),
             entry->flags & DEBUG_EXTERNAL ? "" : "DISPFlagLocalToUnit | ", first + NUMBER_UNIT);
}

static bool states_version(const Module *module) {
  for (uint32_t index = 0; index < module->metadata.count; index++)
    if (strstr(module->metadata.items[index].text, "!\"Debug Info Version\"")) return true;
  return false;
}

static void print_unit(LlvmPrinter *printer) {
  const Module *module = printer->module;
  const DebugInfo *info = module->debug_info;
  unsigned first = module->metadata.count;
  if (!states_version(module))
    print_text(printer, "!llvm.module.flags = !{!$u}\n!$u = !{i32 2, !$q, i32 3}\n",
               first + NUMBER_VERSION, first + NUMBER_VERSION, "Debug Info Version");
  print_text(printer,
             "!llvm.dbg.cu = !{!$u}\n"
             "!$u = distinct !DICompileUnit(language: DW_LANG_$s, file: !$u, producer: $q, "
             "emissionKind: $s)\n"
             "!$u = !DISubroutineType(types: !{})\n",
             first + NUMBER_UNIT, first + NUMBER_UNIT,
             info->language == LANGUAGE_C      ? "C99"
             : info->language == LANGUAGE_RUST ? "Rust"
                                               : "C_plus_plus",
             file_number(module, 0), info->producer ? info->producer : "ldag",
             info->is_for_messages ? "NoDebug" : "LineTablesOnly", first + NUMBER_SIGNATURE);
}

void print_debug_info(LlvmPrinter *printer) {
  const Module *module = printer->module;
  const DebugInfo *info = module->debug_info;
  if (!printer->location_count) return;
  print_unit(printer);
  for (uint32_t file = 0; file < info->files.count; file++)
    print_text(printer, "!$u = !DIFile(filename: $q, directory: $q)\n", file_number(module, file),
               file         ? info->files.items[file]
               : info->name ? info->name
                            : module->name,
               info->directory ? info->directory : "");
  for (DebugId id = 1; id < info->entries.count; id++) print_scope(printer, id);
  buffer_append(printer->text, printer->locations.bytes, printer->locations.size);
}
