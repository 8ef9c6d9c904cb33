/* The passes that follow references between symbols: one puts callees before their callers, and
   one removes what nothing refers to. */
#include "core/graph/pack.h"
#include "core/optimize/optimize.h"
#include "core/transform/inline.h"
#include <stdlib.h>
#include <string.h>

typedef struct Reference {
  SymbolId symbol;
  bool is_call;
} Reference;

/* Those of symbol n are from `first[n]` to `first[n + 1]`. */
typedef struct References {
  Module *module;
  Arena *arena;
  LIST(Reference) all;
  uint32_t *first;
} References;

static void add_reference(void *user, SymbolId symbol, bool is_call) {
  References *references = user;
  if (symbol) LIST_PUSH(references->arena, references->all, (Reference){symbol, is_call});
}

static const Function *any_body(const Symbol *symbol) {
  return symbol->body ? symbol->body : symbol->copy;
}

static References find_references(const PassRun *pass, bool with_copies) {
  Module *module = pass->module;
  References references = {module, pass->function->scratch, .all = {0}};
  references.first = ARENA_ARRAY(references.arena, uint32_t, module->symbols.count + 1);
  for (SymbolId id = 0; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    references.first[id] = references.all.count;
    const Function *body = with_copies ? any_body(symbol) : symbol->body;
    if (body) function_visit_symbols(body, add_reference, &references);
    add_reference(&references, symbol->aliasee, true);
    add_reference(&references, symbol->resolver, false);
    add_reference(&references, symbol->personality, false);
    add_reference(&references, symbol->associated, false);
    for (uint32_t i = 0; i < symbol->address_count; i++) {
      add_reference(&references, symbol->addresses[i].symbol, false);
      add_reference(&references, symbol->addresses[i].minus_symbol, false);
    }
  }
  references.first[module->symbols.count] = references.all.count;
  return references;
}

typedef struct Search {
  uint32_t next; /* The reference to follow next. */
  bool is_begun, is_done, is_address_taken;
} Search;

/* A cycle is broken at the function through which the search enters it. */
static void schedule_from(const References *references, Search *searches, SymbolId root) {
  Module *module = references->module;
  IndexList path = {0};
  if (!searches[root].is_begun) LIST_PUSH(references->arena, path, root);
  while (path.count) {
    SymbolId id = path.items[path.count - 1];
    Search *search = &searches[id];
    if (!search->is_begun) search->next = references->first[id];
    search->is_begun = true;
    if (search->next == references->first[id + 1]) {
      search->is_done = true;
      path.count--;
      if (any_body(symbol_at(module, id))) LIST_PUSH(&module->arena, module->schedule, id);
      continue;
    }
    Reference reference = references->all.items[search->next++];
    if (!reference.is_call || searches[reference.symbol].is_done) continue;
    if (searches[reference.symbol].is_begun)
      symbol_at(module, reference.symbol)->is_recursive = true;
    else
      LIST_PUSH(references->arena, path, reference.symbol);
  }
}

static int compare_keys(const void *first, const void *second) {
  uint64_t one = *(const uint64_t *)first, other = *(const uint64_t *)second;
  return (one > other) - (one < other);
}

/* Any call through a pointer may turn out to be one of a function whose address is taken. So those
   come as early as they can, and first those that refer to the fewest others. */
static void order_functions(const PassRun *pass) {
  Module *module = pass->module;
  References references = find_references(pass, true);
  Search *searches = ARENA_ZEROED(references.arena, Search, module->symbols.count);
  LIST(uint64_t) roots = {0};
  for (SymbolId id = 1; id < module->symbols.count; id++) symbol_at(module, id)->references = 0;
  for (uint32_t i = 0; i < references.all.count; i++) {
    SymbolId id = references.all.items[i].symbol;
    symbol_at(module, id)->references++;
    if (references.all.items[i].is_call || searches[id].is_address_taken) continue;
    searches[id].is_address_taken = true;
    uint64_t count = references.first[id + 1] - references.first[id];
    if (any_body(symbol_at(module, id))) LIST_PUSH(references.arena, roots, count << 32 | id);
  }
  if (roots.count) qsort(roots.items, roots.count, sizeof *roots.items, compare_keys);
  module->schedule = (IndexList){0};
  for (uint32_t i = 0; i < roots.count; i++)
    schedule_from(&references, searches, (SymbolId)roots.items[i]);
  for (uint32_t i = 0; i < module->bodies.count; i++)
    schedule_from(&references, searches, module->bodies.items[i]);
  module->scheduled_bodies = module->bodies.count;
}

const Builtin builtin_order_functions = {
    "order_functions", order_functions, FORM_GENERIC, FORM_GENERIC, true, .settings = {{0}}};

typedef struct Marking {
  References references;
  bool *is_used;
  IndexList waiting;
} Marking;

static void mark(Marking *marking, SymbolId id) {
  if (!marking->is_used[id]) LIST_PUSH(marking->references.arena, marking->waiting, id);
  marking->is_used[id] = true;
}

/* The linker takes a comdat whole. Gives for each symbol the next in a ring of its members. */
static SymbolId *link_comdats(const References *references) {
  const Module *module = references->module;
  SymbolId *next = ARENA_ZEROED(references->arena, SymbolId, module->symbols.count);
  NameTable names = {0};
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    const char *name = symbol_at(module, id)->comdat;
    if (!name) continue;
    NameEntry *first = name_table_insert(references->arena, &names, name, strlen(name));
    if (!first->value) first->value = next[id] = id;
    next[id] = next[first->value];
    next[first->value] = id;
  }
  return next;
}

static const bool *find_used(const PassRun *pass) {
  Module *module = pass->module;
  Marking marking = {find_references(pass, false), .waiting = {0}};
  marking.is_used = ARENA_ZEROED(marking.references.arena, bool, module->symbols.count);
  const SymbolId *next_member = link_comdats(&marking.references);
  for (SymbolId id = 1; id < module->symbols.count; id++)
    if (!symbol_is_discardable(module, symbol_at(module, id))) mark(&marking, id);
  for (uint32_t i = 0; i < module->constructors.count; i++) {
    mark(&marking, module->constructors.items[i].function);
    mark(&marking, module->constructors.items[i].key);
  }
  while (marking.waiting.count) {
    SymbolId id = marking.waiting.items[--marking.waiting.count];
    mark(&marking, next_member[id]);
    for (uint32_t i = marking.references.first[id]; i < marking.references.first[id + 1]; i++)
      mark(&marking, marking.references.all.items[i].symbol);
  }
  return marking.is_used;
}

/* What goes may refer to more that goes, so it is one change. */
static void remove_unused_symbols(const PassRun *pass) {
  Module *module = pass->module;
  module->schedule.count = module->scheduled_bodies = 0;
  if (module->keeps_symbols) return;
  const bool *is_used = find_used(pass);
  bool has_fired = false;
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    if (is_used[id]) continue;
    if (!has_fired && !pass_fires(pass, 0)) return;
    has_fired = true;
    Symbol *symbol = symbol_at(module, id);
    *symbol = (Symbol){.name = symbol->name, .flags = SYMBOL_REMOVED};
  }
  uint32_t kept = 0;
  for (uint32_t i = 0; i < module->bodies.count; i++)
    if (is_used[module->bodies.items[i]]) module->bodies.items[kept++] = module->bodies.items[i];
  module->bodies.count = kept;
}

const Builtin builtin_remove_unused_symbols = {
    "remove_unused_symbols", remove_unused_symbols, FORM_GENERIC, FORM_GENERIC, true,
    .settings = {{0}}};
