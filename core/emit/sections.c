/* Which section a function or a variable goes into.

   The linker keeps or drops a section whole. So a symbol gets one apart from the others if it is in
   a comdat, must be retained, or lives and dies with another. Code in memory keeps all it has. */
#include "core/emit/internal.h"
#include <elf.h>

static uint32_t section_type(const char *name) {
  if (section_is_in_family(name, ".bss") || section_is_in_family(name, ".tbss") ||
      section_is_in_family(name, ".lbss"))
    return SHT_NOBITS;
  if (section_is_in_family(name, ".init_array")) return SHT_INIT_ARRAY;
  if (section_is_in_family(name, ".fini_array")) return SHT_FINI_ARRAY;
  if (section_is_in_family(name, ".preinit_array")) return SHT_PREINIT_ARRAY;
  return section_is_in_family(name, ".note") ? SHT_NOTE : SHT_PROGBITS;
}

/* The group of the symbol's comdat, or 0. ELF wants it before its members. */
static uint32_t group_of(Object *object, const Symbol *symbol) {
  if (!symbol->comdat || object->module->in_memory) return 0;
  const char *name = symbol->comdat;
  NameEntry *entry = name_table_insert(object->arena, &object->groups, name, strlen(name));
  if (entry->value) return entry->value;
  Section group = {.name = ".group",
                   .type = SHT_GROUP,
                   .alignment_log2 = 2,
                   .bytes = {.arena = object->arena},
                   .signature = name};
  buffer_integer(&group.bytes, symbol->keeps_duplicates ? 0 : GRP_COMDAT, 4);
  LIST_PUSH(object->arena, object->sections, group);
  return entry->value = object->sections.count - 1;
}

static const char *name_after(Object *object, const char *family, const Symbol *symbol) {
  Buffer name = {.arena = object->arena};
  buffer_format(&name, "%s.%s", family, symbol->name);
  return buffer_string(&name);
}

static SymbolId associate_of(const Module *module, const Symbol *symbol) {
  const Symbol *other = symbol_at(module, symbol->associated);
  if (!(other->flags & SYMBOL_DEFINED) || other->linkage == LINKAGE_COMMON) return 0;
  return other->kind == SYMBOL_ALIAS ? other->aliasee : symbol->associated;
}

/* `family` is the name of the section that symbols like it share. */
static uint32_t choose(Object *object, SymbolId id, const char *family, uint32_t type,
                       uint32_t flags) {
  const Module *module = object->module;
  const Symbol *symbol = symbol_at(module, id);
  SectionKey key = {.group = group_of(object, symbol)};
  if (!module->in_memory) {
    key.associate = associate_of(module, symbol);
    if (key.associate) flags |= SHF_LINK_ORDER;
    if (symbol->flags & SYMBOL_RETAIN) flags |= SHF_GNU_RETAIN;
    bool is_split = flags & SHF_EXECINSTR ? module->flags.splits_code : module->flags.splits_data;
    if (flags & (SHF_LINK_ORDER | SHF_GNU_RETAIN) || (is_split && !symbol->section)) key.owner = id;
  }
  const char *name = symbol->section          ? symbol->section
                     : key.group || key.owner ? name_after(object, family, symbol)
                                              : family;
  return object_keyed_section(object, name, key, type, flags);
}

uint32_t section_of_function(Object *object, SymbolId id) {
  return choose(object, id, ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR);
}

uint32_t section_of_variable(Object *object, SymbolId id) {
  static const char *const families[][2] = {[DATA_ZEROS] = {".bss", ".lbss"},
                                            [DATA_WRITABLE] = {".data", ".ldata"},
                                            [DATA_RELOCATED] = {".data.rel.ro", ".ldata.rel.ro"},
                                            [DATA_CONSTANT] = {".rodata", ".lrodata"}};
  const Module *module = object->module;
  const Symbol *symbol = symbol_at(module, id);
  DataKind kind = symbol_data_kind(symbol);
  uint32_t large =
      symbol_is_large(module, symbol) ? module->target->encoder->large_section_flag : 0;
  uint32_t flags = SHF_ALLOC | (kind == DATA_CONSTANT ? 0 : SHF_WRITE) | large;
  const char *family = families[kind][large != 0];
  if (symbol->thread_model) {
    family = symbol_is_all_zeros(symbol) ? ".tbss" : ".tdata";
    flags = SHF_ALLOC | SHF_WRITE | SHF_TLS;
  }
  uint32_t type = symbol->has_implied_section && kind == DATA_ZEROS
                      ? SHT_NOBITS
                      : section_type(symbol->section ? symbol->section : family);
  uint32_t section = choose(object, id, family, type, flags);
  if (symbol->section && object->sections.items[section].type == SHT_NOBITS &&
      !symbol_is_all_zeros(symbol))
    object_refuse(object, symbol, "its section can hold only zeros");
  return section;
}

uint32_t section_of_tables(Object *object, SymbolId function, const char *family) {
  const Symbol *symbol = symbol_at(object->module, function);
  SectionKey key = {.group = group_of(object, symbol)};
  if (object->module->flags.splits_code && !object->module->in_memory) key.owner = function;
  const char *name = key.group || key.owner ? name_after(object, family, symbol) : family;
  return object_keyed_section(object, name, key, SHT_PROGBITS, SHF_ALLOC);
}

/* The linker sorts these sections by the number in their names. */
uint32_t section_of_constructor(Object *object, const Constructor *constructor) {
  enum { DEFAULT_PRIORITY = 65535 };
  Buffer name = {.arena = object->arena};
  buffer_format(&name, constructor->priority >= DEFAULT_PRIORITY ? "%s" : "%s.%05u",
                constructor->is_destructor ? ".fini_array" : ".init_array", constructor->priority);
  SectionKey key = {.group = group_of(object, symbol_at(object->module, constructor->key))};
  return object_keyed_section(object, buffer_string(&name), key,
                              constructor->is_destructor ? SHT_FINI_ARRAY : SHT_INIT_ARRAY,
                              SHF_ALLOC | SHF_WRITE);
}
