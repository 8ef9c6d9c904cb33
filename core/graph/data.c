/* What decides where a variable is placed. */
#include "core/graph/module.h"
#include "core/support/buffer.h"

bool symbol_is_all_zeros(const Symbol *variable) {
  for (uint64_t index = 0; index < variable->stored; index++)
    if (variable->bytes[index]) return false;
  return !variable->address_count;
}

DataKind symbol_data_kind(const Symbol *variable) {
  if (!(variable->flags & SYMBOL_CONSTANT))
    return symbol_is_all_zeros(variable) ? DATA_ZEROS : DATA_WRITABLE;
  for (uint32_t index = 0; index < variable->address_count; index++)
    if (!variable->addresses[index].minus_symbol) return DATA_RELOCATED;
  return DATA_CONSTANT;
}

bool symbol_is_large(const Module *module, const Symbol *symbol) {
  if (symbol->kind == SYMBOL_ALIAS) symbol = symbol_at(module, symbol->aliasee);
  if (symbol->kind != SYMBOL_VARIABLE || symbol->thread_model) return false;
  if (symbol->code_model) return symbol->code_model == CODE_MODEL_LARGE;
  if (symbol->section)
    return section_is_in_family(symbol->section, ".lbss") ||
           section_is_in_family(symbol->section, ".ldata") ||
           section_is_in_family(symbol->section, ".lrodata");
  if (module->flags.code_model < CODE_MODEL_MEDIUM) return false;
  /* The linker defines these, anywhere in the program. */
  bool is_bound = starts_with(symbol->name, "__start_") || starts_with(symbol->name, "__stop_") ||
                  !strcmp(symbol->name, "__ehdr_start");
  return is_bound || !symbol->size || symbol->size > module->flags.large_data_threshold;
}

bool section_is_in_family(const char *name, const char *family) {
  size_t length = strlen(family);
  return !strncmp(name, family, length) && (!name[length] || name[length] == '.');
}
