#include "core/emit/internal.h"
#include "core/support/bits.h"
#include <elf.h>

/* doc/limits.md states these. */
enum { MAX_STORED_BYTES_LOG2 = 28, MAX_ZERO_BYTES_LOG2 = 48 };

void object_refuse(const Object *object, const Symbol *symbol, const char *reason) {
  context_fail(object->module->context, "%s:%u:%u: in @%s: %s", object->module->name, symbol->line,
               symbol->column, symbol->name, reason);
}

void object_claim(Object *object, const Symbol *symbol, uint32_t section, uint64_t size) {
  bool is_stored = object->sections.items[section].type != SHT_NOBITS;
  uint64_t *total = is_stored ? &object->stored_bytes : &object->zero_bytes;
  *total += size + ((uint64_t)1 << symbol->alignment_log2);
  if (object->stored_bytes >> MAX_STORED_BYTES_LOG2)
    object_refuse(object, symbol, "the object's code and data are past the limit of 2^28 bytes");
  if (object->zero_bytes >> MAX_ZERO_BYTES_LOG2)
    object_refuse(object, symbol, "the zeroed variables are past the limit of 2^48 bytes");
}

uint32_t object_keyed_section(Object *object, const char *name, SectionKey key, uint32_t type,
                              uint32_t flags) {
  size_t length = strlen(name);
  if (key.group || key.owner) {
    char *keyed = arena_allocate(object->arena, length + 1 + sizeof key);
    memcpy(keyed + length + 1, &key, sizeof key);
    name = memcpy(keyed, name, length + 1);
    length += 1 + sizeof key;
  }
  uint32_t index = name_table_get(&object->section_names, name, length);
  if (!index) {
    name = arena_string(object->arena, name, length);
    LIST_PUSH(object->arena, object->sections,
              (Section){.name = name, .key = key, .type = type, .bytes = {.arena = object->arena}});
    index = object->sections.count - 1;
    name_table_insert(object->arena, &object->section_names, name, length)->value = index;
  }
  object->sections.items[index].flags |= flags | (key.group ? SHF_GROUP : 0);
  return index;
}

uint32_t object_section(Object *object, const char *name, uint32_t type, uint32_t flags) {
  return object_keyed_section(object, name, (SectionKey){0}, type, flags);
}

uint32_t object_read_only(Object *object) {
  return object_section(object, ".rodata", SHT_PROGBITS, SHF_ALLOC);
}

uint64_t object_align(Object *object, uint32_t index, unsigned alignment_log2) {
  Section *section = &object->sections.items[index];
  uint64_t size = align_up(section_size(section), (uint64_t)1 << alignment_log2);
  if (section->alignment_log2 < alignment_log2) section->alignment_log2 = (uint8_t)alignment_log2;
  if (section->type == SHT_NOBITS)
    section->zeros = size;
  else
    buffer_fill(&section->bytes, 0, size - section->bytes.size);
  return size;
}

Definition *object_definition(Object *object, SymbolId symbol) {
  while (object->definitions.count < object->module->symbols.count)
    LIST_PUSH(object->arena, object->definitions, (Definition){0});
  return &object->definitions.items[symbol];
}

void object_relocate(Object *object, uint32_t section, Relocation relocation) {
  if (relocation.symbol) object_definition(object, relocation.symbol)->referenced = true;
  LIST_PUSH(object->arena, object->sections.items[section].relocations, relocation);
}
