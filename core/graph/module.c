#include "core/graph/module.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void module_init(Module *module, Context *context, const char *name) {
  *module = (Module){.context = context};
  arena_init(&module->arena, context);
  module->name = arena_string(&module->arena, name, strlen(name));
  LIST_PUSH(&module->arena, module->symbols, (Symbol){.name = ""});
  LIST_PUSH(&module->arena, module->signatures, (Signature){0});
  LIST_PUSH(&module->arena, module->shapes, (Shape){0});
  LIST_PUSH(&module->arena, module->attribute_texts, "");
}

void module_free(Module *module) { arena_free(&module->arena); }

/* With room for a few more, such as library functions, so that those do not double the list. */
static void *copy_with_room(Arena *arena, const void *items, uint32_t count, uint32_t *capacity,
                            size_t item_size) {
  *capacity = count + count / 16;
  void *copy = arena_allocate(arena, *capacity * item_size);
  return count ? memcpy(copy, items, count * item_size) : copy;
}

#define OWN_LIST(module, list)                                                                     \
  ((module)->list.items =                                                                          \
       copy_with_room(&(module)->arena, (module)->list.items, (module)->list.count,                \
                      &(module)->list.capacity, sizeof *(module)->list.items))

void module_fork(Module *fork, const Module *parent) {
  Arena arena = fork->arena;
  if (arena.context)
    arena_reset(&arena);
  else
    arena_init(&arena, parent->context);
  *fork = *parent;
  fork->arena = arena;
  fork->context = arena.context;
  fork->parent = parent;
  fork->in_memory = false;
  fork->inherited_symbols = parent->symbols.count;
  fork->symbol_names = fork->signature_keys = (NameTable){0};
  fork->key_capacity = 0;
  OWN_LIST(fork, symbols);
  OWN_LIST(fork, signatures);
  OWN_LIST(fork, bodies);
  OWN_LIST(fork, shapes);
  OWN_LIST(fork, attribute_texts);
}

uint32_t module_attribute_text(Module *module, const char *text, size_t length) {
  uint32_t known = name_table_get(&module->attribute_keys, text, length);
  if (known) return known;
  const char *copy = arena_string(&module->arena, text, length);
  LIST_PUSH(&module->arena, module->attribute_texts, copy);
  NameEntry *entry = name_table_insert(&module->arena, &module->attribute_keys, copy, length);
  return entry->value = module->attribute_texts.count - 1;
}

SymbolId module_find_symbol(const Module *module, const char *name, size_t length) {
  SymbolId found = 0;
  /* A parent may have grown since the fork. */
  for (uint32_t limit = UINT32_MAX; module && !found; module = module->parent) {
    found = name_table_get(&module->symbol_names, name, length);
    if (found >= limit) found = 0;
    limit = module->inherited_symbols;
  }
  return found;
}

SymbolId module_symbol(Module *module, const char *name, size_t length) {
  SymbolId symbol = module_find_symbol(module, name, length);
  if (symbol) return symbol;
  const char *copy = arena_string(&module->arena, name, length);
  LIST_RESERVE(&module->arena, module->symbols, (size_t)module->symbols.count + 1);
  NameEntry *entry = name_table_insert(&module->arena, &module->symbol_names, copy, length);
  module->symbols.items[module->symbols.count] = (Symbol){.name = copy};
  return entry->value = module->symbols.count++;
}

SymbolId module_library_symbol(Module *module, const char *name, SignatureId signature) {
  uint32_t known = module->symbols.count;
  SymbolId symbol = module_symbol(module, name, strlen(name));
  if (symbol >= known || symbol_at(module, symbol)->flags & SYMBOL_REMOVED) {
    symbol_at(module, symbol)->flags = SYMBOL_SYNTHETIC;
    symbol_at(module, symbol)->signature = signature;
  }
  return symbol;
}

/* A signature is interned as one run of bytes: this, then its arguments, then its results. */
typedef struct SignatureKey {
  uint32_t argument_count, result_count, fixed_count, flags, attributes;
  Part parts[];
} SignatureKey;
_Static_assert(sizeof(Part) == 20, "parts compare as bytes, so they must have no padding");

SignatureId module_signature(Module *module, const Signature *signature) {
  uint32_t arguments = signature->argument_count, results = signature->result_count;
  size_t size = sizeof(SignatureKey) + ((size_t)arguments + results) * sizeof(Part);
  if (size > module->key_capacity) {
    module->key = arena_allocate(&module->arena, 2 * size);
    module->key_capacity = 2 * size;
  }
  SignatureKey *key = module->key;
  *key = (SignatureKey){arguments, results, signature->fixed_count, signature->flags,
                        signature->attributes};
  if (arguments) memcpy(key->parts, signature->arguments, arguments * sizeof(Part));
  if (results) memcpy(key->parts + arguments, signature->results, results * sizeof(Part));
  for (const Module *owner = module; owner; owner = owner->parent) {
    SignatureId known = name_table_get(&owner->signature_keys, (const char *)key, size);
    if (known) return known;
  }

  key = arena_copy(&module->arena, key, size);
  LIST_RESERVE(&module->arena, module->signatures, (size_t)module->signatures.count + 1);
  NameEntry *entry =
      name_table_insert(&module->arena, &module->signature_keys, (const char *)key, size);
  module->signatures.items[module->signatures.count] = (Signature){
      key->parts, key->parts + arguments, arguments, results, key->fixed_count, key->flags,
      0,          key->attributes};
  return entry->value = module->signatures.count++;
}

static Function *attach_body(Module *module, SymbolId symbol, Function *body) {
  Symbol *record = symbol_at(module, symbol);
  body->symbol = symbol;
  body->signature = record->signature;
  if (record->flags & SYMBOL_AVAILABLE_EXTERNALLY) return record->copy = body;
  if (!record->body) LIST_PUSH(&module->arena, module->bodies, symbol);
  return record->body = body;
}

Function *module_add_body(Module *module, SymbolId symbol) {
  Function *body = ARENA_ARRAY(&module->arena, Function, 1);
  function_init(body, module, &module->arena, &module->arena);
  return attach_body(module, symbol, body);
}

const NodeId *module_store_body(Module *module, SymbolId symbol, const Function *built) {
  Function *body = ARENA_ARRAY(&module->arena, Function, 1);
  *body = (Function){.arena = &module->arena, .scratch = &module->arena};
  const NodeId *numbers = function_pack(body, built);
  attach_body(module, symbol, body);
  return numbers;
}

void function_warn(const Function *function, const char *format, ...) {
  const Symbol *symbol = symbol_at(function->module, function->symbol);
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  context_warn(function->context, "%s:%u:%u: warning: in @%s: %s", function->module->name,
               symbol->line, symbol->column, symbol->name, message);
}
