/* What a later module may replace, or an earlier one may have defined already, is compiled as a
   weak symbol that may be far away. So no pass looks into it, and every use has a relocation. */
#include "core/jit/program.h"
#include "core/graph/signature_fit.h"
#include "core/jit/callees.h"

extern char **environ;

/* The C++ ABI's list of what runs at exit, which the C library keeps but does not declare. */
int register_exit_handler(void *handler, void *argument, void *owner) __asm__("__cxa_atexit");
void run_exit_handlers(void *owner) __asm__("__cxa_finalize");

/* Enough for a module of one small function. */
enum { FIRST_CHUNK_BYTES = 2000 };

void program_init(Program *program, Jit *jit, bool grows) {
  *program = (Program){.jit = jit, .grows = grows, .libraries.arena = &program->arena};
  arena_init(&program->arena, NULL);
  program->arena.chunk_size = FIRST_CHUNK_BYTES;
}

void program_free(Program *program) {
  while (program->images.count) image_free(program->images.items[--program->images.count]);
  libraries_free(&program->libraries);
  arena_free(&program->arena);
  program_init(program, program->jit, program->grows);
}

static Export *find_export(const Program *program, const char *name, size_t length) {
  uint32_t found = name_table_get(&program->names, name, length);
  return found ? program->exports.items[found - 1] : NULL;
}

const Export *program_find(const Program *program, const char *name, size_t length) {
  return find_export(program, name, length);
}

uint8_t *program_address(const Export *export) {
  ThreadStorage *storage = export->threads;
  if (!storage) return export->address;
  return threads_address(&(ThreadIndex){storage, {(size_t)(export->address - storage->initial)}});
}

static uint32_t ranges_up_to(const Program *program, const void *address) {
  uint32_t low = 0, high = program->ranges.count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if ((uintptr_t)program->ranges.items[middle].start <= (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const Range *program_range_at(const Program *program, const void *address) {
  uint32_t count = ranges_up_to(program, address);
  const Range *range = count ? &program->ranges.items[count - 1] : NULL;
  return range && (uintptr_t)address - (uintptr_t)range->start < range->size ? range : NULL;
}

/* There is room for it. One that follows another but for padding becomes part of that. */
static void add_range(Program *program, const Extent *extent, bool writable) {
  enum { MOST_PADDING = 15 };
  uint32_t place = ranges_up_to(program, extent->start);
  Range *ranges = program->ranges.items, *before = place ? &ranges[place - 1] : NULL;
  size_t offset = before ? (uintptr_t)extent->start - (uintptr_t)before->start : 0;
  if (before && before->writable == writable && offset - before->size <= MOST_PADDING) {
    before->size = offset + extent->size;
    return;
  }
  memmove(&ranges[place + 1], &ranges[place], (program->ranges.count - place) * sizeof *ranges);
  ranges[place] = (Range){extent->start, extent->size, writable};
  program->ranges.count++;
}

static const Symbol *meaning_of(const Module *module, const Symbol *symbol) {
  return symbol->kind == SYMBOL_ALIAS ? symbol_at(module, symbol->aliasee) : symbol;
}

bool program_exports(const Module *module, const Symbol *symbol) {
  return meaning_of(module, symbol)->flags & SYMBOL_DEFINED &&
         symbol->linkage != LINKAGE_INTERNAL && symbol->linkage != LINKAGE_PRIVATE;
}

static bool yields(Linkage linkage) { return linkage == LINKAGE_WEAK || linkage == LINKAGE_COMMON; }

/* Such an external is not the C library's function, whatever its name. */
static bool is_given_by_host(const Addition *addition, const Symbol *symbol) {
  return !(symbol->flags & SYMBOL_DEFINED) &&
         (find_export(addition->program, symbol->name, strlen(symbol->name)) ||
          (addition->supplies && addition->supplies(addition->user, symbol->name)));
}

const Module *addition_begin(Addition *addition) {
  const Module *module = addition->module;
  addition->program->arena.context = module->context;
  addition->earlier_libraries = addition->program->libraries.handles.count;
  arena_init(&addition->scratch, module->context);
  image_check_target(module);
  Module *opened = &addition->opened;
  module_fork(opened, module);
  for (SymbolId id = 1; id < opened->symbols.count; id++) {
    Symbol *symbol = symbol_at(opened, id);
    if (is_given_by_host(addition, symbol)) symbol->flags |= SYMBOL_NO_BUILTIN;
    if (!addition->program->grows || !program_exports(opened, symbol)) continue;
    if (meaning_of(opened, symbol)->kind == SYMBOL_FUNCTION) symbol->linkage = LINKAGE_WEAK;
    if (yields(symbol->linkage))
      symbol->flags &= ~(uint32_t)(SYMBOL_DSO_LOCAL | SYMBOL_ONE_DEFINITION | SYMBOL_LINK_ONCE);
  }
  return opened;
}

void addition_end(Addition *addition) {
  if (!addition->is_done) {
    if (addition->image) image_free(addition->image);
    libraries_keep_first(&addition->program->libraries, addition->earlier_libraries);
  }
  module_free(&addition->opened);
  arena_free(&addition->scratch);
}

/* Whether a definition is one that gives way to an earlier one. Those that compiling adds do. */
static bool stated_to_yield(const Addition *addition, SymbolId id) {
  const Module *module = addition->module;
  return id >= module->symbols.count || yields(symbol_at(module, id)->linkage);
}

/* Why a definition cannot join a program that has this export, or NULL. */
static const char *clash(const Module *module, const Symbol *symbol, const Export *earlier,
                         bool gives_way) {
  const Symbol *meant = meaning_of(module, symbol);
  if (earlier->is_function != (meant->kind == SYMBOL_FUNCTION))
    return earlier->is_function ? "as a function" : "as a variable";
  if (!earlier->is_function)
    return gives_way && meant->size <= earlier->size ? NULL : "and a variable cannot be replaced";
  bool agrees = signatures_agree(&earlier->signature, signature_at(module, meant->signature));
  return agrees ? NULL : "with another signature";
}

/* Whether the calls of an external can be meant for this export. */
static bool calls_fit(const Module *module, const Symbol *external, const Export *earlier) {
  return !external->signature ||
         (earlier->is_function &&
          signature_fits(signature_at(module, external->signature), &earlier->signature));
}

static Binding bind(const Addition *addition, const Object *object, SymbolId id) {
  const Module *module = object->module;
  const Symbol *symbol = symbol_at(module, id), *meant = meaning_of(module, symbol);
  bool is_defined = meant->flags & SYMBOL_DEFINED;
  if (is_defined ? !program_exports(module, symbol) : !object->definitions.items[id].referenced)
    return (Binding){0};
  void *address = NULL;
  if (!is_defined && !symbol->thread_model && addition->supply &&
      addition->supply(addition->user, module, symbol, &address))
    return (Binding){.is_given = true, .address = address};

  const Program *program = addition->program;
  const Export *earlier = find_export(program, symbol->name, strlen(symbol->name));
  bool is_misfit = earlier && !is_defined && !calls_fit(module, symbol, earlier);
  if (!earlier || (is_misfit && symbol->flags & SYMBOL_SYNTHETIC))
    return (Binding){.is_replaceable =
                         program->grows && is_defined && meant->kind == SYMBOL_FUNCTION};
  const char *why =
      is_defined ? clash(module, symbol, earlier, stated_to_yield(addition, id)) : NULL;
  /* C may declare a function without its parameters. */
  if (is_misfit && !module->was_read)
    why = earlier->is_function ? "with another signature" : "as a variable";
  if (!earlier->threads != !meant->thread_model)
    why = earlier->threads ? "as a thread-local" : "and not as a thread-local";
  if (why)
    context_fail(module->context, "%s: @%s is in the program already, %s", module->name,
                 symbol->name, why);
  return (Binding){.is_given = true, .address = earlier->address, .threads = earlier->threads};
}

static Signature copy_signature(Arena *arena, const Signature *signature) {
  Signature copy = *signature;
  copy.arguments = arena_copy(arena, copy.arguments, copy.argument_count * sizeof(Part));
  copy.results = arena_copy(arena, copy.results, copy.result_count * sizeof(Part));
  return copy;
}

/* `uses` is found when the first function needs it. */
static const CalledAs *find_called_as(Addition *addition, SymbolId id, PointerUse *const **uses) {
  const Module *module = addition->module;
  if (!addition->accepts_callee || id >= module->symbols.count) return NULL;
  const Symbol *symbol = meaning_of(module, symbol_at(module, id));
  /* The pointers of `main` are known to be no functions. */
  if (!symbol->body || strcmp(symbol->name, "main") == 0) return NULL;
  const Signature *signature = signature_at(module, symbol->signature);
  Arena *arena = &addition->program->arena;
  CalledAs *found = NULL;
  for (uint32_t i = 0; i < signature->argument_count; i++) {
    if (signature->arguments[i].type != TYPE_POINTER) continue;
    if (!*uses) *uses = callees_infer(module, &addition->scratch);
    PointerUse use = (*uses)[symbol - module->symbols.items][i];
    if (!use.signature || !addition->accepts_callee(addition->user, use.signature)) continue;
    if (!found) found = ARENA_ZEROED(arena, CalledAs, signature->argument_count);
    Signature called = copy_signature(arena, signature_at(module, use.signature));
    found[i] = (CalledAs){arena_copy(arena, &called, sizeof called), use.is_kept};
  }
  return found;
}

/* A new export, and the body that is to be behind it. */
typedef struct Change {
  Export *export;
  void *body;
} Change;

static Export *new_export(Program *program, const Module *module, const Symbol *symbol,
                          const Binding *binding) {
  const Symbol *meant = meaning_of(module, symbol);
  uint64_t skipped = symbol != meant ? (uint64_t)symbol->alias_offset : 0;
  size_t length = strlen(symbol->name);
  Export export = {.name = arena_string(&program->arena, symbol->name, length),
                   .address = binding->address,
                   .size = skipped <= meant->size ? meant->size - skipped : 0,
                   .is_function = meant->kind == SYMBOL_FUNCTION,
                   .writable = meant->kind != SYMBOL_FUNCTION && !(meant->flags & SYMBOL_CONSTANT),
                   .threads = binding->threads,
                   .slot = binding->slot};
  if (export.is_function)
    export.signature = copy_signature(&program->arena, signature_at(module, meant->signature));
  NameEntry *entry = name_table_insert(&program->arena, &program->names, export.name, length);
  if (!entry->value) {
    LIST_PUSH(&program->arena, program->exports, NULL);
    entry->value = program->exports.count;
  }
  return arena_copy(&program->arena, &export, sizeof export);
}

/* The name has its place. Other threads may be calling the function. */
static void apply_change(Program *program, Change change) {
  const char *name = change.export->name;
  Export **place = &program->exports.items[name_table_get(&program->names, name, strlen(name)) - 1];
  if (!*place) {
    *place = change.export;
    return;
  }
  (*place)->called_as = change.export->called_as;
  __atomic_store_n((*place)->slot, change.body, __ATOMIC_RELEASE);
}

void addition_link(Addition *addition, const Object *object) {
  Program *program = addition->program;
  const Module *module = object->module;
  REQUIRE(module->context, program->grows || !program->images.count);
  Binding *bindings = ARENA_ZEROED(object->arena, Binding, module->symbols.count);
  for (SymbolId id = 1; id < module->symbols.count; id++) bindings[id] = bind(addition, object, id);
  Image *image = addition->image = ARENA_ZEROED(&program->arena, Image, 1);
  image_link(image, &(LinkRequest){.jit = program->jit,
                                   .object = object,
                                   .arena = &program->arena,
                                   .bindings = bindings,
                                   .libraries = &program->libraries,
                                   .handle = program,
                                   .perf_map = addition->perf_map});

  LIST(Change) changes = {0};
  PointerUse *const *uses = NULL;
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    if (!program_exports(module, symbol) || !bindings[id].own ||
        (bindings[id].is_given && stated_to_yield(addition, id)))
      continue;
    Export *export = new_export(program, module, symbol, &bindings[id]);
    export->called_as = find_called_as(addition, id, &uses);
    LIST_PUSH(object->arena, changes, (Change){export, bindings[id].own});
  }
  LIST_RESERVE(&program->arena, program->ranges, (size_t)program->ranges.count + SEGMENT_COUNT);
  LIST_PUSH(&program->arena, program->images, image);

  /* Nothing fails from here on. */
  addition->is_done = true;
  if (image->uses_handle) program->has_exit_handlers = true;
  for (Segment i = 0; i < SEGMENT_COUNT; i++)
    if (image->memory.extents[i].size)
      add_range(program, &image->memory.extents[i], i == SEGMENT_DATA);
  for (uint32_t i = 0; i < changes.count; i++) apply_change(program, changes.items[i]);
}

/* Destructors are registered before any constructor runs, so that they run after all handlers. A
   constructor may take the arguments of `main`, of which there are none yet. */
void program_start(Program *program, const Image *image) {
  for (uint32_t i = 0; i < image->initializers.count; i++) {
    const Initializer *entry = &image->initializers.items[i];
    if (entry->is_destructor) {
      program->has_exit_handlers = true;
      register_exit_handler(entry->function, NULL, program);
    } else {
      ((void (*)(int, char **, char **))entry->function)(0, (char *[]){NULL}, environ);
    }
  }
}

void program_finish(Program *program) { run_exit_handlers(program); }
