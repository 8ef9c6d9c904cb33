/* A 64-bit little-endian relocatable file, as the System V ABI describes it.

   The object's sections keep their numbers. Their relocations, the note that asks for a stack that
   is not executable, the symbols and the strings follow. The symbols of the sections come first,
   and the other local ones next, since ELF wants them before the global ones. */
#include "core/emit/emitter.h"
#include "core/emit/internal.h"
#include <elf.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "records are written as the host holds them");

typedef struct Writer {
  const Object *object;
  Buffer *file;
  Buffer headers, symbols, strings;
  Buffer extended;           /* The section of each symbol, where 16 bits cannot name them all. */
  uint32_t *numbers;         /* By symbol of the module; 0 for one that is left out. */
  uint32_t *section_numbers; /* By section: its symbol, or a group's signature if that is local. */
  uint32_t next_anchor;      /* The symbol of the next relocation that has one of its own. */
  uint32_t anchor_name;
  bool is_gnu; /* It uses an extension that the header must announce. */
} Writer;

static bool needs_extended_numbers(const Object *object) {
  return object->sections.count > SHN_LORESERVE;
}

static uint32_t add_string(Writer *writer, const char *prefix, const char *name) {
  size_t offset = writer->strings.size;
  buffer_text(&writer->strings, prefix);
  buffer_append(&writer->strings, name, strlen(name) + 1);
  return (uint32_t)offset;
}

static uint32_t add_symbol(Writer *writer, Elf64_Sym symbol, uint32_t section) {
  if (section) symbol.st_shndx = section < SHN_LORESERVE ? (uint16_t)section : SHN_XINDEX;
  if (needs_extended_numbers(writer->object))
    buffer_integer(&writer->extended, section < SHN_LORESERVE ? 0 : section, 4);
  buffer_append(&writer->symbols, &symbol, sizeof symbol);
  return (uint32_t)(writer->symbols.size / sizeof symbol - 1);
}

static void add_module_symbol(Writer *writer, SymbolId id, bool locals) {
  const Module *module = writer->object->module;
  const Symbol *symbol = symbol_at(module, id);
  const Definition *definition = &writer->object->definitions.items[id];
  bool is_local = symbol->linkage == LINKAGE_INTERNAL || symbol->linkage == LINKAGE_PRIVATE;
  bool defined = symbol->flags & SYMBOL_DEFINED || symbol->resolver;
  unsigned kind = symbol_at(module, symbol->kind == SYMBOL_ALIAS ? symbol->aliasee : id)->kind;
  unsigned type = symbol->thread_model      ? STT_TLS
                  : !defined                ? STT_NOTYPE
                  : symbol->resolver        ? STT_GNU_IFUNC
                  : kind == SYMBOL_FUNCTION ? STT_FUNC
                                            : STT_OBJECT;
  /* An offset into its section can stand for a private symbol. But the linker needs a function's
     `st_other` and a thread-local's type, and makes entries of the global offset table by symbol.
   */
  bool is_implied =
      symbol->linkage == LINKAGE_PRIVATE && type == STT_OBJECT && symbol_is_local(module, symbol);
  if (is_local != locals || is_implied || (!defined && !definition->referenced)) return;
  unsigned binding = is_local ? STB_LOCAL : symbol->linkage == LINKAGE_WEAK ? STB_WEAK : STB_GLOBAL;
  Elf64_Sym entry = {
      .st_name = add_string(writer, symbol->linkage == LINKAGE_PRIVATE ? ".L." : "", symbol->name),
      .st_info = (uint8_t)ELF64_ST_INFO(binding, type),
      .st_other = symbol->visibility | definition->other,
      .st_value = definition->offset,
      .st_size = definition->size};
  if (symbol->linkage == LINKAGE_COMMON) {
    entry.st_shndx = SHN_COMMON;
    entry.st_value = (uint64_t)1 << symbol->alignment_log2;
    entry.st_size = symbol->size;
  }
  writer->is_gnu |= type == STT_GNU_IFUNC;
  writer->numbers[id] = add_symbol(writer, entry, definition->section);
}

/* The symbol that the file has under the group's name, or 0. */
static SymbolId namesake(const Module *module, const Section *group) {
  SymbolId id = module_find_symbol(module, group->signature, strlen(group->signature));
  const Symbol *symbol = symbol_at(module, id);
  return symbol->flags & SYMBOL_DEFINED && symbol->linkage != LINKAGE_PRIVATE ? id : 0;
}

static void add_anchors(Writer *writer, const Section *section) {
  for (uint32_t index = 0; index < section->relocations.count; index++) {
    const Relocation *relocation = &section->relocations.items[index];
    if (!(relocation->type & RELOCATION_ANCHORED)) continue;
    if (!writer->anchor_name) writer->anchor_name = add_string(writer, "", ".Lanchor");
    Elf64_Sym entry = {.st_name = writer->anchor_name, .st_value = (uint64_t)relocation->addend};
    add_symbol(writer, entry, relocation->section);
  }
}

/* The linker looks for the processor's errata only in what is marked as code. */
static void mark_code(Writer *writer) {
  const Object *object = writer->object;
  const char *name = object->module->target->encoder->code_symbol;
  if (!name) return;
  Elf64_Sym entry = {.st_name = add_string(writer, "", name)};
  for (uint32_t index = 1; index < object->sections.count; index++)
    if (object->sections.items[index].flags & SHF_EXECINSTR) add_symbol(writer, entry, index);
}

/* Returns the number of local symbols. */
static uint32_t collect_symbols(Writer *writer) {
  const Object *object = writer->object;
  add_symbol(writer, (Elf64_Sym){0}, 0);
  for (uint32_t index = 1; index < object->sections.count; index++) {
    const Section *section = &object->sections.items[index];
    Elf64_Sym entry = {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION)};
    if (section->type == SHT_GROUP) {
      if (namesake(object->module, section)) continue;
      entry = (Elf64_Sym){.st_name = add_string(writer, "", section->signature)};
    }
    writer->section_numbers[index] = add_symbol(writer, entry, index);
  }
  if (object->module->source_name)
    add_symbol(writer,
               (Elf64_Sym){.st_name = add_string(writer, "", object->module->source_name),
                           .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE),
                           .st_shndx = SHN_ABS},
               0);
  for (SymbolId id = 1; id < object->definitions.count; id++) add_module_symbol(writer, id, true);
  mark_code(writer);
  writer->next_anchor = (uint32_t)(writer->symbols.size / sizeof(Elf64_Sym));
  for (uint32_t index = 1; index < object->sections.count; index++)
    add_anchors(writer, &object->sections.items[index]);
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
                           .sh_flags = SHF_INFO_LINK | (section->flags & SHF_GROUP),
                           .sh_size = section->relocations.count * sizeof(Elf64_Rela),
                           .sh_link = symbol_table,
                           .sh_info = index,
                           .sh_addralign = 8,
                           .sh_entsize = sizeof(Elf64_Rela)},
              NULL);
  for (uint32_t i = 0; i < section->relocations.count; i++) {
    Relocation relocation = section->relocations.items[i];
    uint32_t number = relocation.symbol ? writer->numbers[relocation.symbol]
                                        : writer->section_numbers[relocation.section];
    if (relocation.type & RELOCATION_ANCHORED) {
      relocation.type ^= RELOCATION_ANCHORED;
      number = writer->next_anchor++;
      relocation.addend = 0;
    } else if (!number) {
      const Definition *definition = &object->definitions.items[relocation.symbol];
      number = writer->section_numbers[definition->section];
      relocation.addend = (int64_t)((uint64_t)relocation.addend + definition->offset);
    }
    Elf64_Rela entry = {relocation.offset, ELF64_R_INFO(number, relocation.type),
                        relocation.addend};
    buffer_append(writer->file, &entry, sizeof entry);
  }
}

/* Lists each section and its relocations in its group. Returns the number after the last. */
static uint32_t fill_groups(const Object *object) {
  uint32_t next = object->sections.count;
  for (uint32_t index = 1; index < object->sections.count; index++) {
    const Section *section = &object->sections.items[index];
    Buffer *members = &object->sections.items[section->key.group].bytes;
    if (section->key.group) buffer_integer(members, index, 4);
    if (!section->relocations.count) continue;
    if (section->key.group) buffer_integer(members, next, 4);
    next++;
  }
  return next;
}

static void add_own_section(Writer *writer, uint32_t index, uint32_t symbol_table) {
  const Object *object = writer->object;
  const Section *section = &object->sections.items[index];
  Elf64_Shdr header = {.sh_name = add_string(writer, "", section->name),
                       .sh_type = section->type,
                       .sh_flags = section->flags,
                       .sh_size = section_size(section),
                       .sh_link = object->definitions.items[section->key.associate].section,
                       .sh_addralign = (uint64_t)1 << section->alignment_log2,
                       .sh_entsize = (section->flags & SHF_STRINGS) != 0};
  if (section->type == SHT_GROUP) {
    SymbolId id = namesake(object->module, section);
    header.sh_link = symbol_table;
    header.sh_info = id ? writer->numbers[id] : writer->section_numbers[index];
    header.sh_entsize = 4;
  }
  writer->is_gnu |= (section->flags & SHF_GNU_RETAIN) != 0;
  add_section(writer, header, section->bytes.bytes);
}

static void add_sections(Writer *writer, uint32_t locals) {
  const Object *object = writer->object;
  uint32_t symbol_table = fill_groups(object) + 1;
  bool is_extended = needs_extended_numbers(object);
  buffer_fill(&writer->headers, 0, sizeof(Elf64_Shdr));
  for (uint32_t i = 1; i < object->sections.count; i++) add_own_section(writer, i, symbol_table);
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
                           .sh_link = symbol_table + 1 + is_extended,
                           .sh_info = locals,
                           .sh_addralign = 8,
                           .sh_entsize = sizeof(Elf64_Sym)},
              writer->symbols.bytes);
  if (is_extended)
    add_section(writer,
                (Elf64_Shdr){.sh_name = add_string(writer, "", ".symtab_shndx"),
                             .sh_type = SHT_SYMTAB_SHNDX,
                             .sh_size = writer->extended.size,
                             .sh_link = symbol_table,
                             .sh_addralign = 4,
                             .sh_entsize = 4},
                writer->extended.bytes);
  uint32_t name = add_string(writer, "", ".strtab");
  add_section(writer,
              (Elf64_Shdr){.sh_name = name,
                           .sh_type = SHT_STRTAB,
                           .sh_size = writer->strings.size,
                           .sh_addralign = 1},
              writer->strings.bytes);
}

/* Numbers that do not fit the file's header go into that of section 0. */
static void count_sections(Writer *writer, Elf64_Ehdr *header) {
  uint32_t count = (uint32_t)(writer->headers.size / sizeof(Elf64_Shdr));
  Elf64_Shdr first = {.sh_size = count < SHN_LORESERVE ? 0 : count,
                      .sh_link = count - 1 < SHN_LORESERVE ? 0 : count - 1};
  header->e_shnum = first.sh_size ? 0 : (uint16_t)count;
  header->e_shstrndx = first.sh_link ? SHN_XINDEX : (uint16_t)(count - 1);
  memcpy(writer->headers.bytes, &first, sizeof first);
}

void object_write_elf(Object *object, Buffer *file) {
  const Encoder *encoder = object->module->target->encoder;
  if (object->module->assembly_line)
    context_fail(object->module->context,
                 "%s:%u:1: an object with asm needs an assembler; ask for assembly",
                 object->module->name, object->module->assembly_line);
  Buffer empty = {.arena = object->arena};
  Writer writer = {.object = object,
                   .file = file,
                   .headers = empty,
                   .symbols = empty,
                   .strings = empty,
                   .extended = empty,
                   .numbers = ARENA_ZEROED(object->arena, uint32_t, object->definitions.count),
                   .section_numbers =
                       ARENA_ZEROED(object->arena, uint32_t, object->sections.count)};
  buffer_byte(&writer.strings, 0);
  buffer_fill(file, 0, sizeof(Elf64_Ehdr));
  add_sections(&writer, collect_symbols(&writer));
  buffer_fill(file, 0, -file->size & 7);
  Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                   EV_CURRENT, writer.is_gnu ? ELFOSABI_GNU : ELFOSABI_NONE},
                       .e_type = ET_REL,
                       .e_machine = encoder->elf_machine,
                       .e_version = EV_CURRENT,
                       .e_shoff = file->size,
                       .e_flags = encoder->elf_flags,
                       .e_ehsize = sizeof header,
                       .e_shentsize = sizeof(Elf64_Shdr)};
  count_sections(&writer, &header);
  memcpy(file->bytes, &header, sizeof header);
  buffer_append(file, writer.headers.bytes, writer.headers.size);
}
