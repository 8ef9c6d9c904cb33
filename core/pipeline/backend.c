/* The pipeline. Each function is copied into one work area, whose memory is reused and so stays in
   cache, and goes through every step before the next is begun. */
#include "core/pipeline/backend.h"
#include "core/allocate/allocate.h"
#include "core/emit/output.h"
#include "core/graph/cfg.h"
#include "core/graph/check.h"
#include "core/graph/promote.h"
#include "core/llvm/llvm.h"
#include "core/lower/lower.h"
#include "core/pipeline/combine.h"
#include "core/placement/placement.h"
#include <errno.h>
#include <sys/stat.h>
#include <time.h>

const char *const step_names[STEP_COUNT] = {"read", "promote", "early",    "legalize", "lower",
                                            "late", "select",  "peephole", "allocate", "emit"};

void backend_init(Backend *backend, Allocator allocator, void *user) {
  *backend = (Backend){0};
  context_init(&backend->context, allocator, user);
  matcher_init(&backend->matcher, &backend->context);
  arena_init(&backend->arena, &backend->context);
  arena_init(&backend->scratch, &backend->context);
  arena_init(&backend->output, &backend->context);
  backend->work = (Function){
      .context = &backend->context, .arena = &backend->arena, .scratch = &backend->scratch};
}

void backend_free(Backend *backend) {
  matcher_free(&backend->matcher);
  arena_free(&backend->arena);
  arena_free(&backend->scratch);
  arena_free(&backend->output);
}

/* Charges the time since the last call to a step; `STEP_COUNT` only starts the clock. */
static void charge(Backend *backend, Step step) {
  struct timespec time;
  if (!backend->timing || clock_gettime(CLOCK_MONOTONIC, &time)) return;
  uint64_t now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
  if (step < STEP_COUNT) backend->nanoseconds[step] += now - backend->clock;
  backend->clock = now;
}

static void run_step(Backend *backend, Function *function, Step step) {
  Matcher *matcher = &backend->matcher;
  switch (step) {
  case STEP_PROMOTE:
    cfg_analyze(function);
    graph_promote_slots(function);
    graph_remove_dead(function);
    break;
  case STEP_EARLY: combine_function(matcher, function, PHASE_EARLY); break;
  case STEP_LEGALIZE: lower_types(function); break;
  case STEP_LOWER:
    combine_function(matcher, function, PHASE_LOWER);
    lower_convention(function);
    break;
  case STEP_LATE: combine_function(matcher, function, PHASE_LATE); break;
  case STEP_SELECT: select_function(matcher, function); break;
  case STEP_PEEPHOLE:
    if (combine_function(matcher, function, PHASE_PEEPHOLE)) select_function(matcher, function);
    break;
  default: break;
  }
}

static void read_text(Backend *backend, Module *module, const char *text, size_t size) {
  arena_reset(&backend->scratch);
  backend->work.module = module;
  function_clear(&backend->work);
  llvm_read(module, text, size, &backend->work, &backend->output);
  arena_free(&backend->output);
  charge(backend, STEP_READ);
}

void backend_read(Backend *backend, Module *module, const char *text, size_t size) {
  charge(backend, STEP_COUNT);
  arena_reset(&backend->output);
  read_text(backend, module, text, size);
}

void backend_read_stream(Backend *backend, Module *module, FILE *stream) {
  charge(backend, STEP_COUNT);
  arena_reset(&backend->output);
  Buffer text = {.arena = &backend->output};
  struct stat status;
  if (!fstat(fileno(stream), &status) && S_ISREG(status.st_mode))
    buffer_reserve(&text, (size_t)status.st_size + BUFSIZ);
  while (!feof(stream)) {
    char *end = buffer_reserve(&text, BUFSIZ);
    text.size += fread(end, 1, text.capacity - text.size - 1, stream);
    if (ferror(stream)) context_fail(&backend->context, "%s: %s", module->name, strerror(errno));
  }
  read_text(backend, module, buffer_string(&text), text.size);
}

static void require_native_byte_order(const Module *module) {
  const TargetTables *tables = module->target->tables;
  if (module->big_endian == tables->big_endian) return;
  if (!module->layout_line)
    context_fail(module->context, "%s: %s has no code for that byte order", module->name,
                 tables->name);
  context_fail(module->context, "%s:%u:1: %s has no code for the byte order of this data layout",
               module->name, module->layout_line, tables->name);
}

static void visit_functions(Backend *backend, Module *module, Step last,
                            void (*visit)(void *user, Function *function), void *user) {
  Function *function = &backend->work;
  if (last > STEP_EARLY) require_native_byte_order(module);
  charge(backend, STEP_COUNT);
  matcher_begin(&backend->matcher, module);
  const IndexList *bodies = &module->bodies;
  for (uint32_t i = 0; i < bodies->count; i++) {
    arena_reset(&backend->scratch);
    matcher_begin_function(&backend->matcher);
    function_copy(function, symbol_at(module, bodies->items[i])->body);
    for (Step step = STEP_READ; step <= last; step++) {
      run_step(backend, function, step);
      if (backend->verify) graph_verify(function, step_names[step]);
      charge(backend, step);
    }
    visit(user, function);
    charge(backend, STEP_EMIT);
  }
}

static void begin_result(Backend *backend, Module *module, bool in_memory) {
  arena_reset(&backend->output);
  module->in_memory = in_memory;
}

void backend_visit(Backend *backend, Module *module, Step last,
                   void (*visit)(void *user, Function *function), void *user) {
  module->in_memory = false;
  visit_functions(backend, module, last, visit, user);
}

static void print_function(void *printer, Function *function) {
  llvm_print_function(printer, function);
}

Buffer backend_combine(Backend *backend, Module *module) {
  Buffer text = {.arena = &backend->output};
  begin_result(backend, module, false);
  LlvmPrinter *printer = llvm_print_begin(module, &text);
  visit_functions(backend, module, STEP_EARLY, print_function, printer);
  llvm_print_end(printer);
  charge(backend, STEP_EMIT);
  return text;
}

typedef struct Compilation {
  Backend *backend;
  Output *output;
} Compilation;

static void emit_function(void *user, Function *function) {
  const Compilation *compilation = user;
  bool verify = compilation->backend->verify;
  delay_updates(function, 200);
  hoist_constants(function, 4, 4);
  MachineFunction *machine = allocate_function(function, verify);
  const MachineFunction *allocated = verify ? placement_snapshot(machine) : NULL;
  order_blocks(machine, 30, 16);
  if (verify) placement_check(allocated, machine, "order-blocks");
  merge_tails(machine, 2);
  if (verify) placement_check(allocated, machine, "merge-tails");
  duplicate_tails(machine, 3, 12);
  if (verify) placement_check(allocated, machine, "duplicate-tails");
  charge(compilation->backend, STEP_ALLOCATE);
  output_function(compilation->output, machine);
}

static Object *compile(Backend *backend, Module *module, bool in_memory, Buffer *listing) {
  begin_result(backend, module, in_memory);
  Compilation compilation = {backend, output_begin(module, &backend->output, listing)};
  visit_functions(backend, module, STEP_PEEPHOLE, emit_function, &compilation);
  Object *object = output_end(compilation.output);
  charge(backend, STEP_EMIT);
  return object;
}

Object *backend_compile(Backend *backend, Module *module, bool in_memory) {
  return compile(backend, module, in_memory, NULL);
}

Buffer backend_object(Backend *backend, Module *module) {
  Buffer file = {.arena = &backend->output};
  object_write_elf(compile(backend, module, false, NULL), &file);
  charge(backend, STEP_EMIT);
  return file;
}

Buffer backend_assembly(Backend *backend, Module *module) {
  Buffer text = {.arena = &backend->output};
  compile(backend, module, false, &text);
  return text;
}
