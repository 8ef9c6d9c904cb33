/* Passes work on a fork of the module, so the user's stays as it was. */
#include "core/pipeline/backend.h"
#include "core/emit/output.h"
#include "core/graph/debug_info.h"
#include "core/graph/describe.h"
#include "core/llvm/llvm.h"
#include "core/pipeline/crew.h"
#include "core/target/processor.h"
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { TRACE_DEPTH = 3, LEAST_MAPPED_BYTES = 1 << 20 };

void backend_init(Backend *backend, Allocator allocator, void *user) {
  *backend = (Backend){.jobs = 1, .acting = backend};
  context_init(&backend->context, allocator, user);
  matcher_init(&backend->matcher, &backend->context);
  arena_init(&backend->arena, &backend->context);
  backend->targets.arena = &backend->arena;
  backend->context.targets = &backend->targets;
  arena_init(&backend->scratch, &backend->context);
  arena_init(&backend->temporary, &backend->context);
  arena_init(&backend->output, &backend->context);
  backend->work = (Function){
      .context = &backend->context, .arena = &backend->arena, .scratch = &backend->scratch};
}

static void unmap_text(Backend *backend) {
  if (backend->mapping) (void)munmap(backend->mapping, backend->mapping_size);
  backend->mapping = NULL;
}

/* The zero that ends the text may lie in a page of its own. */
static bool map_text(Backend *backend, int file, size_t size) {
  unmap_text(backend);
  void *room = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return false;
  backend->mapping = room;
  backend->mapping_size = size + 1;
  return mmap(room, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == room;
}

void backend_free(Backend *backend) {
  unmap_text(backend);
  crew_free(backend);
  matcher_free(&backend->matcher);
  arena_free(&backend->arena);
  arena_free(&backend->scratch);
  arena_free(&backend->temporary);
  arena_free(&backend->output);
  module_free(&backend->working);
}

static void read_text(Backend *backend, Module *module, const char *text, size_t size) {
  arena_reset(&backend->scratch);
  backend->work.module = module;
  function_clear(&backend->work);
  llvm_read(module, text, size, text == backend->mapping, &backend->work, &backend->output);
  unmap_text(backend);
  arena_free(&backend->output);
  driver_charge(backend, &pipeline_of(backend)->passes[0]);
}

void backend_read(Backend *backend, Module *module, const char *text, size_t size) {
  driver_charge(backend, NULL);
  arena_reset(&backend->output);
  read_text(backend, module, text, size);
}

void backend_read_stream(Backend *backend, Module *module, FILE *stream) {
  driver_charge(backend, NULL);
  arena_reset(&backend->output);
  Buffer text = {.arena = &backend->output};
  struct stat status;
  size_t size =
      !fstat(fileno(stream), &status) && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
  if (backend->compiles_once && size >= LEAST_MAPPED_BYTES &&
      map_text(backend, fileno(stream), size)) {
    read_text(backend, module, backend->mapping, size);
    return;
  }
  buffer_reserve(&text, size + BUFSIZ);
  while (!feof(stream)) {
    char *end = buffer_reserve(&text, BUFSIZ);
    text.size += fread(end, 1, text.capacity - text.size - 1, stream);
    if (ferror(stream)) context_fail(&backend->context, "%s: %s", module->name, strerror(errno));
  }
  read_text(backend, module, buffer_string(&text), text.size);
}

bool backend_count_firing(Backend *backend, Pass *pass, const Module *module,
                          const Function *function, NodeId subject) {
  Matcher *matcher = &backend->matcher;
  if (!matcher_has_fuel(matcher)) return false;
  matcher->firings++;
  pass->firings++;
  if (!matcher->host.trace) return true;
  Buffer line = {.arena = &backend->scratch};
  buffer_format(&line, "#%llu @%s %s: ", (unsigned long long)matcher->firings,
                function ? symbol_at(module, function->symbol)->name : "*", pass->name);
  if (subject)
    describe_node(function, subject, TRACE_DEPTH, &line);
  else
    buffer_text(&line, function ? "the function" : "the module");
  if (subject) describe_location(function, subject, &line);
  matcher->host.trace(matcher->host.user, buffer_string(&line), line.size);
  return true;
}

static Module *begin_result(Backend *backend, const Module *module) {
  arena_reset(&backend->output);
  module_fork(&backend->working, module);
  return &backend->working;
}

static void finish_result(Backend *backend) {
  driver_charge(backend, &backend->pipeline.passes[backend->pipeline.count - 1]);
}

void backend_visit(Backend *backend, const Module *module, uint32_t last, Visitor visit,
                   void *user) {
  driver_run(backend, begin_result(backend, module),
             &(Route){.last = last, .visit = visit, .user = user});
}

void backend_transform(Backend *backend, const Module *module, uint32_t last, Module *fork) {
  module_fork(fork, module);
  driver_run(backend, fork, &(Route){.last = last});
}

static void print_function(void *printer, Function *function) {
  llvm_print_function(printer, function);
}

Buffer backend_combine(Backend *backend, const Module *module) {
  Buffer text = {.arena = &backend->output};
  Module *working = begin_result(backend, module);
  LlvmPrinter *printer = llvm_print_begin(working, &text);
  uint32_t last = pipeline_last_in(pipeline_of(backend), FORM_GENERIC);
  driver_run(backend, working,
             &(Route){.last = last, .makes_ir = true, .visit = print_function, .user = printer});
  llvm_print_end(printer);
  finish_result(backend);
  return text;
}

static Object *compile(Backend *backend, const Module *module, bool in_memory, Buffer *listing) {
  Module *working = begin_result(backend, module);
  working->in_memory = in_memory;
  if (in_memory && !*module->cpu && !module->was_read)
    processor_find(module->target, "native", &working->features);
  if (in_memory || module->debug_info) debug_add_stand_ins(working);
  Output *output = output_begin(working, &backend->output, listing);
  driver_run(backend, working, &(Route){.last = pipeline_of(backend)->count - 1, .output = output});
  Object *object = output_end(output);
  finish_result(backend);
  return object;
}

Object *backend_compile(Backend *backend, const Module *module, bool in_memory) {
  return compile(backend, module, in_memory, NULL);
}

Buffer backend_object(Backend *backend, const Module *module) {
  Buffer file = {.arena = &backend->output};
  object_write_elf(compile(backend, module, false, NULL), &file);
  finish_result(backend);
  return file;
}

Buffer backend_assembly(Backend *backend, const Module *module) {
  Buffer text = {.arena = &backend->output};
  compile(backend, module, false, &text);
  return text;
}
