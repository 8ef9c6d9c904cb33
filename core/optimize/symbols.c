/* The passes that follow references between symbols: one puts callees before their callers, and
   one removes what nothing refers to. */
#include "core/graph/pack.h"
#include "core/optimize/optimize.h"
#include "core/transform/inline.h"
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

static References find_references(const PassRun *pass, bool with_copies) {
  Module *module = pass->module;
  References references = {module, pass->function->scratch, .all = {0}};
  references.first = ARENA_ARRAY(references.arena, uint32_t, module->symbols.count + 1);
  for (SymbolId id = 0; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    references.first[id] = references.all.count;
    const Function *body = with_copies ? symbol_any_body(symbol) : symbol->body;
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

typedef struct Visit {
  uint32_t next; /* The reference to follow next. */
  bool is_begun, is_done;
} Visit;

/* The symbols that the roots lead to, each after those that it refers to. A cycle of calls is
   broken at the function through which the search enters it. */
static IndexList sort_symbols(const References *references, IndexList roots, bool only_calls) {
  Module *module = references->module;
  Visit *visits = ARENA_ZEROED(references->arena, Visit, module->symbols.count);
  IndexList path = {0}, sorted = {0};
  for (uint32_t root = 0; root < roots.count || path.count;) {
    if (!path.count && !visits[roots.items[root++]].is_begun)
      LIST_PUSH(references->arena, path, roots.items[root - 1]);
    if (!path.count) continue;
    SymbolId id = path.items[path.count - 1];
    Visit *visit = &visits[id];
    if (!visit->is_begun) *visit = (Visit){references->first[id], true, false};
    if (visit->next == references->first[id + 1]) {
      visit->is_done = true;
      path.count--;
      if (symbol_any_body(symbol_at(module, id))) LIST_PUSH(&module->arena, sorted, id);
      continue;
    }
    Reference reference = references->all.items[visit->next++];
    if ((only_calls && !reference.is_call) || visits[reference.symbol].is_done) continue;
    if (!visits[reference.symbol].is_begun)
      LIST_PUSH(references->arena, path, reference.symbol);
    else if (only_calls)
      symbol_at(module, reference.symbol)->is_recursive = true;
  }
  return sorted;
}

/* An address may come to be called, so it counts as a call wherever that makes no cycle. */
static void order_functions(const PassRun *pass) {
  Module *module = pass->module;
  References references = find_references(pass, true);
  for (SymbolId id = 1; id < module->symbols.count; id++) symbol_at(module, id)->references = 0;
  for (uint32_t i = 0; i < references.all.count; i++)
    symbol_at(module, references.all.items[i].symbol)->references++;
  module->schedule =
      sort_symbols(&references, sort_symbols(&references, module->bodies, false), true);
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
