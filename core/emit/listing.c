/* Names and directives in the syntax of GNU as.

   A name is only ever text: an odd one is quoted, and one that the assembler would misread even
   then is refused. ldag's own labels start with `.L` and a capital, and private symbols with `.L.`.
 */
#include "core/emit/internal.h"
#include <elf.h>

static bool is_plain(const char *name) {
  static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.0123456789";
  return *name && !name[strspn(name, allowed)];
}

static bool can_be_quoted(const char *name) {
  if (!*name || !strcmp(name, ".") || !strncmp(name, ".L", 2)) return false;
  for (; *name; name++)
    if ((uint8_t)*name < ' ' || strchr("\"\\@,;", *name)) return false;
  return true;
}

static void put_string(Buffer *text, const uint8_t *bytes, size_t size) {
  buffer_byte(text, '"');
  for (size_t i = 0; i < size; i++) {
    if (bytes[i] < ' ' || bytes[i] > '~' || bytes[i] == '"' || bytes[i] == '\\')
      buffer_format(text, "\\%03o", bytes[i]);
    else
      buffer_byte(text, bytes[i]);
  }
  buffer_byte(text, '"');
}

void listing_symbol(Buffer *text, const Module *module, SymbolId symbol) {
  const Symbol *record = symbol_at(module, symbol);
  const char *name = record->name;
  bool is_own = record->linkage == LINKAGE_PRIVATE || record->linkage == LINKAGE_INTERNAL;
  if (record->linkage == LINKAGE_PRIVATE && is_plain(name)) {
    buffer_format(text, ".L.%s", name);
  } else if (record->linkage == LINKAGE_PRIVATE || (is_own && !can_be_quoted(name))) {
    buffer_format(text, ".LS%u", symbol);
  } else if (can_be_quoted(name)) {
    buffer_format(text, is_plain(name) && (*name < '0' || *name > '9') ? "%s" : "\"%s\"", name);
  } else {
    Buffer quoted = {.arena = text->arena};
    listing_string(&quoted, name);
    context_fail(
        module->context,
        "%s:%u:%u: the assembler cannot read the symbol name %s; write an object file instead",
        module->name, record->line, record->column, buffer_string(&quoted));
  }
}

void listing_label(Buffer *text, SymbolId function, Label label) {
  buffer_format(text, ".LB%u_%u", function, label);
}

void listing_code_label(Buffer *text, SymbolId function, uint32_t offset) {
  buffer_format(text, ".LD%u_%u", function, offset);
}

void listing_string(Buffer *text, const char *string) {
  put_string(text, (const uint8_t *)string, strlen(string));
}

void listing_about(Buffer *text, const Module *module, SymbolId symbol, const char *format) {
  for (const char *mark; (mark = strstr(format, "%s")); format = mark + 2) {
    buffer_append(text, format, (size_t)(mark - format));
    listing_symbol(text, module, symbol);
  }
  buffer_text(text, format);
}

static const char *section_type_name(uint32_t type) {
  switch (type) {
  case SHT_NOBITS: return "nobits";
  case SHT_NOTE: return "note";
  case SHT_INIT_ARRAY: return "init_array";
  case SHT_FINI_ARRAY: return "fini_array";
  case SHT_PREINIT_ARRAY: return "preinit_array";
  case SHT_PROGBITS: return "progbits";
  default: return NULL;
  }
}

static void put_name(Buffer *text, const char *name) {
  if (is_plain(name))
    buffer_text(text, name);
  else
    listing_string(text, name);
}

static void put_flags(Buffer *text, uint32_t flags, const Encoder *encoder) {
  const struct {
    uint32_t flag;
    char letter;
  } letters[] = {{SHF_ALLOC, 'a'},
                 {SHF_WRITE, 'w'},
                 {SHF_EXECINSTR, 'x'},
                 {SHF_TLS, 'T'},
                 {SHF_MERGE, 'M'},
                 {SHF_STRINGS, 'S'},
                 {SHF_EXCLUDE, 'e'},
                 {SHF_LINK_ORDER, 'o'},
                 {SHF_GROUP, 'G'},
                 {SHF_GNU_RETAIN, 'R'},
                 {encoder->large_section_flag, 'l'}};
  for (size_t index = 0; index < COUNT_OF(letters); index++)
    if (flags & letters[index].flag) buffer_byte(text, (unsigned char)letters[index].letter);
}

void listing_section(Buffer *text, const Object *object, uint32_t index) {
  const Section *section = &object->sections.items[index];
  SectionKey key = section->key;
  if (!strcmp(section->name, ".text") && !key.group && !key.owner) {
    buffer_text(text, "\t.text\n");
    return;
  }
  buffer_text(text, "\t.section ");
  put_name(text, section->name);
  buffer_text(text, ",\"");
  put_flags(text, section->flags, object->module->target->encoder);
  if (section_type_name(section->type))
    buffer_format(text, "\",@%s", section_type_name(section->type));
  else
    buffer_format(text, "\",@%#x", section->type);
  if (section->flags & SHF_MERGE) buffer_text(text, ",1");
  if (key.associate) listing_about(text, object->module, key.associate, ",%s");
  if (key.group) {
    const Section *group = &object->sections.items[key.group];
    buffer_byte(text, ',');
    put_name(text, group->signature);
    if (group->bytes.bytes[0] & GRP_COMDAT) buffer_text(text, ",comdat");
  }
  if (key.owner) buffer_format(text, ",unique,%u", key.owner);
  buffer_byte(text, '\n');
}

void listing_declare(Buffer *text, const Module *module, SymbolId symbol) {
  const Symbol *record = symbol_at(module, symbol);
  bool defined = record->flags & SYMBOL_DEFINED;
  if (record->linkage == LINKAGE_WEAK) listing_about(text, module, symbol, "\t.weak %s\n");
  if (record->linkage == LINKAGE_EXTERNAL && (defined || record->resolver))
    listing_about(text, module, symbol, "\t.globl %s\n");
  if (record->visibility == VISIBILITY_HIDDEN)
    listing_about(text, module, symbol, "\t.hidden %s\n");
  if (record->visibility == VISIBILITY_PROTECTED)
    listing_about(text, module, symbol, "\t.protected %s\n");
  if (record->resolver) listing_about(text, module, symbol, "\t.type %s, @gnu_indirect_function\n");
  if (defined && record->kind != SYMBOL_ALIAS)
    listing_about(text, module, symbol,
                  record->kind == SYMBOL_FUNCTION ? "\t.type %s, @function\n"
                                                  : "\t.type %s, @object\n");
}

void listing_bytes(Buffer *text, const uint8_t *bytes, size_t size) {
  enum { BYTES_PER_LINE = 64 };
  for (size_t done = 0; done < size; done += BYTES_PER_LINE) {
    buffer_text(text, "\t.ascii ");
    put_string(text, bytes + done, size - done < BYTES_PER_LINE ? size - done : BYTES_PER_LINE);
    buffer_byte(text, '\n');
  }
}
