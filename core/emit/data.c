/* Variables, aliases and constructors. Everything is placed first, since an address may be a
   difference of two symbols that only their places can turn into a relocation. */
#include "core/emit/internal.h"
#include <elf.h>
#include <inttypes.h>

static void place_variable(Object *object, SymbolId id) {
  const Symbol *symbol = symbol_at(object->module, id);
  uint32_t index = section_of_variable(object, id);
  Definition *definition = object_definition(object, id);
  definition->section = index;
  object_claim(object, symbol, index, symbol->size);
  definition->offset = object_align(object, index, symbol->alignment_log2);
  definition->size = symbol->size;
  Section *section = &object->sections.items[index];
  if (section->type == SHT_NOBITS) {
    section->zeros += symbol->size;
  } else {
    buffer_append(&section->bytes, symbol->bytes, symbol->stored);
    buffer_fill(&section->bytes, 0, symbol->size - symbol->stored);
  }
}

static void place_alias(Object *object, SymbolId id) {
  const Symbol *symbol = symbol_at(object->module, id);
  Definition *definition = object_definition(object, id),
             target =
                 *object_definition(object, symbol->resolver ? symbol->resolver : symbol->aliasee);
  if (!target.section) object_refuse(object, symbol, "an alias must name a definition");
  target.offset += (uint64_t)symbol->alias_offset;
  if (symbol->alias_offset) target.size = symbol->size;
  target.referenced = definition->referenced;
  *definition = target;
}

static int64_t block_offset(Object *object, SymbolId function, BlockId block) {
  const uint32_t *offsets = object_definition(object, function)->block_offsets;
  return block && offsets ? offsets[block] : 0;
}

static void write_address(Output *output, SymbolId id, const DataAddress *address) {
  Object *object = &output->object;
  const Encoder *encoder = output->encoder;
  const Symbol *symbol = symbol_at(object->module, id);
  Definition home = *object_definition(object, id),
             target = *object_definition(object, address->symbol);
  Relocation relocation = {.offset = home.offset + address->offset,
                           .addend = address->addend,
                           .symbol = address->symbol,
                           .type = address->size == 8 ? encoder->relocation_absolute64
                                                      : encoder->relocation_absolute32};
  int64_t start = (int64_t)target.offset + block_offset(object, address->symbol, address->block);
  if (address->block) {
    relocation.symbol = 0;
    relocation.section = target.section;
    relocation.addend += start;
  }
  if (address->minus_symbol) {
    Definition minus = *object_definition(object, address->minus_symbol);
    int64_t end =
        (int64_t)minus.offset + block_offset(object, address->minus_symbol, address->minus_block);
    const Symbol *named = symbol_at(object->module, address->symbol);
    bool can_move = !address->block && (named->linkage == LINKAGE_WEAK || named->resolver);
    if (target.section && target.section == minus.section && !can_move) {
      uint64_t distance = (uint64_t)address->addend + (uint64_t)(start - end);
      char *field = object->sections.items[home.section].bytes.bytes + relocation.offset;
      for (unsigned i = 0; i < address->size && i < 8; i++) field[i] = (char)(distance >> 8 * i);
      return;
    }
    if (minus.section != home.section)
      object_refuse(object, symbol, "no relocation can subtract an address in another section");
    relocation.addend += (int64_t)relocation.offset - end;
    relocation.type =
        address->size == 8 ? encoder->relocation_relative64 : encoder->relocation_relative32;
  }
  if (address->size != 4 && address->size != 8)
    object_refuse(object, symbol, "an address needs 32 or 64 bits");
  object_relocate(object, home.section, relocation);
}

static void print_term(Buffer *text, const Module *module, SymbolId symbol, BlockId block) {
  if (block)
    listing_label(text, symbol, block);
  else
    listing_symbol(text, module, symbol);
}

static void print_contents(Buffer *text, const Symbol *symbol, uint64_t start, uint64_t end) {
  uint64_t stored = symbol->stored < end ? symbol->stored : end;
  while (stored > start && !symbol->bytes[stored - 1]) stored--;
  if (stored > start) {
    listing_bytes(text, symbol->bytes + start, stored - start);
    start = stored;
  }
  if (start < end) buffer_format(text, "\t.zero %" PRIu64 "\n", end - start);
}

static void print_variable(Output *output, SymbolId id) {
  Buffer *text = output->listing;
  const Module *module = output->object.module;
  const Symbol *symbol = symbol_at(module, id);
  listing_section(text, &output->object, object_definition(&output->object, id)->section);
  buffer_format(text, "\t.p2align %u\n", symbol->alignment_log2);
  listing_about(text, module, id, "%s:\n");
  uint64_t done = 0;
  for (uint32_t i = 0; i < symbol->address_count; i++) {
    const DataAddress *address = &symbol->addresses[i];
    print_contents(text, symbol, done, address->offset);
    buffer_format(text, address->size == 1 ? "\t.byte " : "\t.%ubyte ", address->size);
    print_term(text, module, address->symbol, address->block);
    if (address->minus_symbol) {
      buffer_byte(text, '-');
      print_term(text, module, address->minus_symbol, address->minus_block);
    }
    buffer_format(text, address->addend ? "%+" PRId64 "\n" : "\n", address->addend);
    done = address->offset + address->size;
  }
  print_contents(text, symbol, done, symbol->size);
  listing_about(text, module, id, "\t.size %s, ");
  buffer_format(text, "%" PRIu64 "\n", symbol->size);
}

static void print_symbol(Output *output, SymbolId id) {
  Buffer *text = output->listing;
  const Module *module = output->object.module;
  const Symbol *symbol = symbol_at(module, id);
  bool defined = symbol->flags & SYMBOL_DEFINED;
  if (symbol->resolver) {
    listing_declare(text, module, id);
    listing_about(text, module, id, "\t.set %s, ");
    listing_about(text, module, symbol->resolver, "%s\n");
    return;
  }
  if (defined ? symbol->kind == SYMBOL_FUNCTION
              : !object_definition(&output->object, id)->referenced)
    return;
  listing_declare(text, module, id);
  if (!defined) return;
  if (symbol->kind == SYMBOL_ALIAS) {
    listing_about(text, module, id, "\t.set %s, ");
    listing_symbol(text, module, symbol->aliasee);
    buffer_format(text, symbol->alias_offset ? "%+" PRId64 "\n" : "\n", symbol->alias_offset);
  } else if (symbol->linkage == LINKAGE_COMMON) {
    listing_about(text, module, id, "\t.comm %s, ");
    buffer_format(text, "%" PRIu64 ", %" PRIu64 "\n", symbol->size,
                  (uint64_t)1 << symbol->alignment_log2);
  } else {
    print_variable(output, id);
  }
}

static void write_constructor(Output *output, const Constructor *constructor) {
  Object *object = &output->object;
  /* The module that defines the key runs it. */
  if (constructor->key && !(symbol_at(object->module, constructor->key)->flags & SYMBOL_DEFINED))
    return;
  uint32_t section = section_of_constructor(object, constructor);
  uint64_t offset = object_align(object, section, 3);
  buffer_fill(&object->sections.items[section].bytes, 0, 8);
  object_relocate(
      object, section,
      (Relocation){offset, 0, output->encoder->relocation_absolute64, constructor->function, 0});
  if (!output->listing) return;
  listing_section(output->listing, object, section);
  listing_about(output->listing, object->module, constructor->function,
                "\t.p2align 3\n\t.8byte %s\n");
}

void emit_data(Output *output) {
  Object *object = &output->object;
  const Module *module = object->module;
  uint32_t count = module->symbols.count;
  object_definition(object, 0);
  for (SymbolId id = 1; id < count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    if (symbol->kind == SYMBOL_VARIABLE && symbol->flags & SYMBOL_DEFINED &&
        symbol->linkage != LINKAGE_COMMON)
      place_variable(object, id);
  }
  for (SymbolId id = 1; id < count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    if (symbol->resolver && module->in_memory)
      object_refuse(object, symbol, "the JIT does not support ifunc");
    if (symbol->kind == SYMBOL_ALIAS || symbol->resolver) place_alias(object, id);
  }
  for (SymbolId id = 1; id < count; id++)
    for (uint32_t i = 0;
         object_definition(object, id)->section && i < symbol_at(module, id)->address_count; i++)
      write_address(output, id, &symbol_at(module, id)->addresses[i]);
  for (uint32_t i = 0; i < module->constructors.count; i++)
    write_constructor(output, &module->constructors.items[i]);
  for (SymbolId id = 1; output->listing && id < count; id++) print_symbol(output, id);
}
