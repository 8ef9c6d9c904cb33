/* A 64-bit little-endian relocatable file, as the System V ABI describes it.

   The object's sections keep their numbers. Their relocations, the note that asks for a stack that
   is not executable, the symbols and the strings follow. Symbol n is section n, for each of those
   sections; the other local symbols come next, since ELF wants them before the global ones. */
#include "core/emit/emitter.h"
#include "core/emit/internal.h"
#include <elf.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "records are written as the host holds them");

typedef struct Writer {
  const Object *object;
  Buffer *file;
  Buffer headers, symbols, strings;
  uint32_t *numbers; /* By symbol of the module; 0 for one that is left out. */
} Writer;

static uint32_t add_string(Writer *writer, const char *prefix, const char *name) {
  size_t offset = writer->strings.size;
  buffer_text(&writer->strings, prefix);
  buffer_append(&writer->strings, name, strlen(name) + 1);
  return (uint32_t)offset;
}

static uint32_t add_symbol(Writer *writer, Elf64_Sym symbol) {
  buffer_append(&writer->symbols, &symbol, sizeof symbol);
  return (uint32_t)(writer->symbols.size / sizeof symbol - 1);
}

static void add_module_symbol(Writer *writer, SymbolId id, bool locals) {
  const Module *module = writer->object->module;
  const Symbol *symbol = symbol_at(module, id);
  const Definition *definition = &writer->object->definitions.items[id];
  bool is_local = symbol->linkage == LINKAGE_INTERNAL || symbol->linkage == LINKAGE_PRIVATE;
  bool defined = symbol->flags & SYMBOL_DEFINED;
  unsigned kind = symbol_at(module, symbol->kind == SYMBOL_ALIAS ? symbol->aliasee : id)->kind;
  unsigned type = symbol->thread_model      ? STT_TLS
                  : !defined                ? STT_NOTYPE
                  : kind == SYMBOL_FUNCTION ? STT_FUNC
                                            : STT_OBJECT;
  /* The linker needs a function's `st_other`, and a thread-local's type. */
  if (is_local != locals || (symbol->linkage == LINKAGE_PRIVATE && type == STT_OBJECT)) return;
  if (!defined && !definition->referenced) return;
  unsigned binding = is_local ? STB_LOCAL : symbol->linkage == LINKAGE_WEAK ? STB_WEAK : STB_GLOBAL;
  Elf64_Sym entry = {
      .st_name = add_string(writer, symbol->linkage == LINKAGE_PRIVATE ? ".L." : "", symbol->name),
      .st_info = (uint8_t)ELF64_ST_INFO(binding, type),
      .st_other = symbol->visibility | definition->other,
      .st_shndx = (uint16_t)definition->section,
      .st_value = definition->offset,
      .st_size = definition->size};
  if (symbol->linkage == LINKAGE_COMMON) {
    entry.st_shndx = SHN_COMMON;
    entry.st_value = (uint64_t)1 << symbol->alignment_log2;
    entry.st_size = symbol->size;
  }
  writer->numbers[id] = add_symbol(writer, entry);
}

/* Returns the number of local symbols. */
static uint32_t collect_symbols(Writer *writer) {
  const Object *object = writer->object;
  add_symbol(writer, (Elf64_Sym){0});
  for (uint32_t section = 1; section < object->sections.count; section++)
    add_symbol(writer, (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                                   .st_shndx = (uint16_t)section});
  if (object->module->source_name)
    add_symbol(writer, (Elf64_Sym){.st_name = add_string(writer, "", object->module->source_name),
                                   .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE),
                                   .st_shndx = SHN_ABS});
  for (SymbolId id = 1; id < object->definitions.count; id++) add_module_symbol(writer, id, true);
  uint32_t locals = (uint32_t)(writer->symbols.size / sizeof(Elf64_Sym));
  for (SymbolId id = 1; id < object->definitions.count; id++) add_module_symbol(writer, id, false);
  return locals;
}

static void add_section(Writer *writer, Elf64_Shdr header, const void *bytes) {
  buffer_fill(writer->file, 0, -writer->file->size & 15);
  header.sh_offset = writer->file->size;
  if (bytes) buffer_append(writer->file, bytes, header.sh_size);
  buffer_append(&writer->headers, &header, sizeof header);
}

static void add_relocations(Writer *writer, uint32_t index, uint32_t symbol_table) {
  const Object *object = writer->object;
  const Section *section = &object->sections.items[index];
  add_section(writer,
              (Elf64_Shdr){.sh_name = add_string(writer, ".rela", section->name),
                           .sh_type = SHT_RELA,
                           .sh_flags = SHF_INFO_LINK,
                           .sh_size = section->relocations.count * sizeof(Elf64_Rela),
                           .sh_link = symbol_table,
                           .sh_info = index,
                           .sh_addralign = 8,
                           .sh_entsize = sizeof(Elf64_Rela)},
              NULL);
  for (uint32_t i = 0; i < section->relocations.count; i++) {
    Relocation relocation = section->relocations.items[i];
    uint32_t number = relocation.symbol ? writer->numbers[relocation.symbol] : relocation.section;
    if (!number) {
      const Definition *definition = &object->definitions.items[relocation.symbol];
      number = definition->section;
      relocation.addend = (int64_t)((uint64_t)relocation.addend + definition->offset);
    }
    Elf64_Rela entry = {relocation.offset, ELF64_R_INFO(number, relocation.type),
                        relocation.addend};
    buffer_append(writer->file, &entry, sizeof entry);
  }
}

/* Returns how many sections there are. */
static uint32_t add_sections(Writer *writer, uint32_t locals) {
  const Object *object = writer->object;
  uint32_t symbol_table = object->sections.count + 1;
  buffer_fill(&writer->headers, 0, sizeof(Elf64_Shdr));
  for (uint32_t i = 1; i < object->sections.count; i++) {
    const Section *section = &object->sections.items[i];
    symbol_table += section->relocations.count != 0;
    add_section(writer,
                (Elf64_Shdr){.sh_name = add_string(writer, "", section->name),
                             .sh_type = section->type,
                             .sh_flags = section->flags,
                             .sh_size = section_size(section),
                             .sh_addralign = (uint64_t)1 << section->alignment_log2},
                section->bytes.bytes);
  }
  for (uint32_t i = 1; i < object->sections.count; i++)
    if (object->sections.items[i].relocations.count) add_relocations(writer, i, symbol_table);
  add_section(writer,
              (Elf64_Shdr){.sh_name = add_string(writer, "", ".note.GNU-stack"),
                           .sh_type = SHT_PROGBITS,
                           .sh_addralign = 1},
              NULL);
  add_section(writer,
              (Elf64_Shdr){.sh_name = add_string(writer, "", ".symtab"),
                           .sh_type = SHT_SYMTAB,
                           .sh_size = writer->symbols.size,
                           .sh_link = symbol_table + 1,
                           .sh_info = locals,
                           .sh_addralign = 8,
                           .sh_entsize = sizeof(Elf64_Sym)},
              writer->symbols.bytes);
  uint32_t name = add_string(writer, "", ".strtab");
  add_section(writer,
              (Elf64_Shdr){.sh_name = name,
                           .sh_type = SHT_STRTAB,
                           .sh_size = writer->strings.size,
                           .sh_addralign = 1},
              writer->strings.bytes);
  return symbol_table + 2;
}

static const Symbol *last_placed_symbol(const Object *object) {
  const Definition *definitions = object->definitions.items;
  SymbolId last = 1;
  for (SymbolId id = 1; id < object->definitions.count; id++)
    if (definitions[id].section > definitions[last].section) last = id;
  return symbol_at(object->module, last);
}

void object_write_elf(const Object *object, Buffer *file) {
  const Module *module = object->module;
  Buffer empty = {.arena = object->arena};
  Writer writer = {object, file,  empty,
                   empty,  empty, ARENA_ZEROED(object->arena, uint32_t, object->definitions.count)};
  buffer_byte(&writer.strings, 0);
  buffer_fill(file, 0, sizeof(Elf64_Ehdr));
  uint32_t count = add_sections(&writer, collect_symbols(&writer));
  if (count >= SHN_LORESERVE)
    object_refuse(object, last_placed_symbol(object),
                  "the object is past the limit of 65279 sections, with those of relocations");
  buffer_fill(file, 0, -file->size & 7);
  Elf64_Ehdr header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_machine = module->target->encoder->elf_machine,
      .e_version = EV_CURRENT,
      .e_shoff = file->size,
      .e_flags = module->target->encoder->elf_flags,
      .e_ehsize = sizeof header,
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = (uint16_t)count,
      .e_shstrndx = (uint16_t)(count - 1)};
  memcpy(file->bytes, &header, sizeof header);
  buffer_append(file, writer.headers.bytes, writer.headers.size);
}
