/* What a crew is given to do: the functions of one module, or whole files.

   A worker takes a function through every pass but the last, in a fork of the module. The owner
   emits it. The library functions that it came to call have their numbers in that fork alone, so
   the owner declares them again, in the order in which one thread would have. */
#include "core/graph/pack.h"
#include "core/pipeline/crew.h"
#include <sys/stat.h>

typedef struct Functions {
  Backend *owner;
  Module *module;
  const Module *base; /* The module as it began. */
  const Route *route;
  const IndexList *passes;
} Functions;

/* A function that only waits to be emitted. */
typedef struct Fragment {
  Function function;
  Symbol symbol;
  Signature signature;
  Symbol *new_symbols;
  Signature *new_signatures; /* Of those. */
  uint32_t new_count;
} Fragment;

static void fork_module(void *user, Backend *worker) {
  const Functions *functions = user;
  if (!worker->working.arena.context) arena_init(&worker->working.arena, &worker->context);
  module_fork(&worker->working, functions->base);
  worker->working.in_memory = functions->base->in_memory;
}

static uint64_t weigh_function(void *user, uint32_t index) {
  const Module *module = ((const Functions *)user)->module;
  const Function *body = symbol_at(module, module->bodies.items[index])->body;
  return body->packed ? body->packed->node_count : body->nodes.count;
}

static void *compile_function(void *user, Backend *worker, uint32_t index, Arena *arena) {
  const Functions *functions = user;
  Module *module = &worker->working;
  uint32_t inherited = module->inherited_symbols;
  module->symbols.count = inherited;
  module->symbol_names = (NameTable){0};

  Fragment *fragment = ARENA_ZEROED(arena, Fragment, 1);
  Function *function = &fragment->function;
  function->arena = function->scratch = arena;
  driver_charge(worker, NULL);
  matcher_begin(&worker->matcher, module);
  driver_unpack(worker, module, module->bodies.items[index], function);
  driver_run_passes(worker, function, functions->route, functions->passes->items,
                    functions->passes->count - 1);

  memcpy(&fragment->symbol, symbol_at(module, function->symbol), sizeof(Symbol));
  fragment->signature = *signature_at(module, function->signature);
  uint32_t count = fragment->new_count = module->symbols.count - inherited;
  fragment->new_symbols =
      arena_copy(arena, module->symbols.items + inherited, count * sizeof(Symbol));
  fragment->new_signatures = ARENA_ARRAY(arena, Signature, count);
  for (uint32_t place = 0; place < count; place++)
    fragment->new_signatures[place] = *signature_at(module, fragment->new_symbols[place].signature);
  return fragment;
}

static void declare_new_symbols(const Functions *functions, Fragment *fragment) {
  Function *function = &fragment->function;
  SymbolId *numbers = ARENA_ARRAY(function->scratch, SymbolId, fragment->new_count);
  for (uint32_t place = 0; place < fragment->new_count; place++) {
    const Symbol *symbol = &fragment->new_symbols[place];
    SignatureId signature =
        symbol->signature ? module_signature(functions->module, &fragment->new_signatures[place])
                          : 0;
    numbers[place] = module_library_symbol(functions->module, symbol->name, signature);
  }
  uint32_t inherited = functions->base->symbols.count;
  for (NodeId id = 1; id < function->nodes.count; id++) {
    Node *node = node_at(function, id);
    if (node->op == OP_GLOBAL_ADDRESS && node->attribute >= inherited)
      node->attribute = numbers[node->attribute - inherited];
  }
}

static bool emit_function(void *user, uint32_t index, void *result) {
  (void)index;
  const Functions *functions = user;
  Fragment *fragment = result;
  Function *function = &fragment->function;
  Module *module = functions->module;
  /* What a pass has noted on the symbol, later functions may read. */
  const void *before = symbol_at(module, function->symbol), *after = &fragment->symbol;
  if (memcmp(before, after, sizeof(Symbol)) != 0) return false;

  driver_charge(functions->owner, NULL);
  function->context = module->context;
  function->module = module;
  function->signature = module_signature(module, &fragment->signature);
  if (fragment->new_count) declare_new_symbols(functions, fragment);
  driver_run_passes(functions->owner, function, functions->route,
                    &functions->passes->items[functions->passes->count - 1], 1);
  return true;
}

/* Moves the module's names to a new parent, in which forks can look them up while it grows. */
static const Module *freeze_names(Module *module) {
  const Module *base = arena_copy(&module->arena, module, sizeof *module);
  module->parent = base;
  module->inherited_symbols = module->symbols.count;
  module->symbol_names = module->signature_keys = (NameTable){0};
  return base;
}

uint32_t spread_functions(Backend *backend, Module *module, const Route *route,
                          const IndexList *passes) {
  /* After a cycle, later functions have smaller budgets. */
  if (!crew_is_wanted(backend) || backend->matcher.has_cycled) return 0;
  Functions functions = {backend, module, freeze_names(module), route, passes};
  uint32_t done = crew_run(backend, &(Tasks){module->bodies.count, &functions, fork_module,
                                             weigh_function, compile_function, emit_function});
  driver_charge(backend, NULL);
  return done;
}

typedef struct Files {
  Backend *owner;
  const FileBatch *batch;
} Files;

typedef struct Source {
  const FileBatch *batch;
  Backend *worker;
  const char *path;
  FILE *stream;
  Module module;
  Buffer product;
} Source;

static void compile_source(void *data) {
  Source *source = data;
  const FileBatch *batch = source->batch;
  Backend *worker = source->worker;
  Module *module = &source->module;
  arena_init(&module->arena, &worker->context);
  module_fork(module, batch->model);
  module->name = source->path;
  backend_read_stream(worker, module, source->stream);
  if (module->assembly_line) context_fail(&worker->context, "it needs the assembler");
  source->product = batch->produce(worker, module);
}

static uint64_t weigh_file(void *user, uint32_t index) {
  struct stat status;
  return stat(((const Files *)user)->batch->paths[index], &status) ? 0 : (uint64_t)status.st_size;
}

static void *compile_file(void *user, Backend *worker, uint32_t index, Arena *arena) {
  const FileBatch *batch = ((const Files *)user)->batch;
  Source source = {.batch = batch, .worker = worker, .path = batch->paths[index]};
  source.stream = fopen(source.path, "rbe");
  if (!source.stream) context_fail(&worker->context, "%s cannot be opened", source.path);
  bool succeeded = context_protect(&worker->context, compile_source, &source);
  (void)fclose(source.stream);
  module_free(&source.module);
  if (!succeeded) context_fail(&worker->context, "%s", worker->context.message);
  source.product.bytes = arena_copy(arena, source.product.bytes, source.product.size);
  return arena_copy(arena, &source.product, sizeof source.product);
}

static bool keep_product(void *user, uint32_t index, void *result) {
  const Files *files = user;
  const Buffer *product = result;
  Buffer *kept = &files->batch->products[index];
  *kept = (Buffer){.arena = &files->owner->output};
  buffer_append(kept, product->bytes, product->size);
  return true;
}

uint32_t backend_compile_files(Backend *backend, const FileBatch *batch) {
  if (!crew_is_wanted(backend)) return 0;
  arena_reset(&backend->output);
  Files files = {backend, batch};
  return crew_run(backend,
                  &(Tasks){batch->count, &files, NULL, weigh_file, compile_file, keep_product});
}
