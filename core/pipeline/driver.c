/* Runs the passes. Each function is copied into one work area, whose memory is reused and so stays
   in cache, and goes through every pass before the next is begun. Only a pass over the whole module
   breaks that: the bodies are then stored, and taken up again after it. */
#include "core/graph/cfg.h"
#include "core/graph/check.h"
#include "core/pipeline/backend.h"
#include "core/pipeline/combine.h"
#include "core/pipeline/crew.h"
#include "core/target/target.h"
#include <time.h>

void driver_charge(Backend *backend, Pass *pass) {
  struct timespec time;
  if (!backend->timing || clock_gettime(CLOCK_MONOTONIC, &time)) return;
  uint64_t now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
  if (pass) pass->nanoseconds += now - backend->clock;
  backend->clock = now;
}

static bool fires(const PassRun *run, NodeId subject) {
  const Turn *turn = (const Turn *)run;
  const Function *function = turn->pass->record->flags & PASS_MODULE ? NULL : run->function;
  return backend_count_firing(turn->backend, turn->pass, run->module, function, subject);
}

static void run_phase(const Turn *turn) {
  Matcher *matcher = &turn->backend->matcher;
  Phase phase = form_phase((Form)turn->pass->record->form);
  matcher_enter_phase(matcher, phase, turn->pass->record->phases);
  const bool *changed = combine_function(matcher, turn->run.function, phase);
  if (changed && phase == PHASE_PEEPHOLE)
    select_function(matcher, turn->run.function, turn->run.temporary, changed);
}

static IndexList find_matches(Function *function, const void *pattern) {
  IndexList matches = {0};
  const bool *is_root = matcher_pattern_roots(function, pattern);
  Capture captures[MAX_CAPTURES];
  for (NodeId node = 1, count = function->nodes.count; node < count; node++)
    if (UNLIKELY(is_root[node_op(function, node)]) && node_at(function, node)->block &&
        matcher_match(function, pattern, node, captures) >= 0)
      LIST_PUSH(function->scratch, matches, node);
  return matches;
}

static void run_script(const Turn *turn) {
  Backend *backend = turn->backend;
  const Pass *pass = turn->pass;
  if (!backend->run_script || !matcher_has_fuel(&backend->matcher)) return;
  ScriptRun run = {.pass = (uint32_t)(pass - backend->pipeline.passes),
                   .module = turn->run.module,
                   .form = (Form)pass->record->form};
  if (!(pass->record->flags & PASS_MODULE)) {
    run.function = turn->run.function;
    cfg_analyze(run.function);
    if (pass->pattern) run.matches = find_matches(run.function, pass->pattern);
    if (pass->pattern && !run.matches.count) return;
  }
  backend->run_script(backend->matcher.host.user, &run);
}

static void run_pass(Backend *backend, Module *module, Function *function, const Route *route,
                     Pass *pass) {
  Turn turn = {
      {module, function, pass->record->settings, backend->verify, fires, &backend->temporary},
      backend,
      pass,
      route};
  if (pass->builtin)
    pass->builtin->run(&turn.run);
  else if (pass->record->flags & PASS_SCRIPT)
    run_script(&turn);
  else
    run_phase(&turn);
  /* The next pass to ask starts afresh, and so learns of escapes that are gone. */
  function->objects = NULL;
  function->memory_ssa = NULL;
  arena_reset(&backend->temporary);
  if (backend->verify && !(pass->record->flags & PASS_MODULE) && pass_leaves(pass) < FORM_ALLOCATED)
    graph_verify(function, pass->name);
  driver_charge(backend, pass);
}

void driver_unpack(Backend *backend, Module *module, uint32_t symbol, Function *function) {
  matcher_begin_function(&backend->matcher);
  function_copy(function, symbol_any_body(symbol_at(module, symbol)));
  function->context = &backend->context;
  function->module = module;
  driver_charge(backend, &backend->pipeline.passes[0]);
}

void driver_run_passes(Backend *backend, Function *function, const Route *route,
                       const uint32_t *passes, uint32_t count) {
  /* Any pass before these may have changed it. */
  uint32_t last_to_fire = count ? passes[0] - 1 : 0;
  for (uint32_t place = 0; place < count; place++) {
    Pass *pass = &backend->pipeline.passes[passes[place]];
    if (backend->matcher.borrows) crew_check_task(backend);
    uint64_t firings = backend->matcher.firings;
    if (pass->record->since <= last_to_fire)
      run_pass(backend, function->module, function, route, pass);
    if (backend->matcher.firings != firings) last_to_fire = passes[place];
    if (route->visit && passes[place] == route->visit_after &&
        symbol_at(function->module, function->symbol)->body)
      route->visit(route->user, function);
  }
}

static bool applies(const Module *module, const Route *route, const Pass *pass) {
  unsigned left_out = PASS_DISABLED | (route->makes_ir ? PASS_CODE_ONLY : 0);
  return !(pass->record->flags & left_out) && pass->record->level <= module->level &&
         (!pass->target || !strcmp(pass->target, module->target->tables->name));
}

static void run_on_function(Backend *backend, Module *module, const Route *route,
                            const IndexList *passes, SymbolId symbol, bool stores) {
  Function *function = &backend->work;
  arena_reset(&backend->scratch);
  driver_unpack(backend, module, symbol, function);
  if (backend->compiles_once && !stores) function_release(symbol_at(module, symbol)->body);
  driver_run_passes(backend, function, route, passes->items, passes->count);
  if (stores) {
    cfg_analyze(function);
    module_store_body(module, symbol, function);
  } else if (route->visit) {
    route->visit(route->user, function);
  }
  driver_charge(backend, &backend->pipeline.passes[backend->pipeline.count - 1]);
}

/* A pass may add functions meanwhile. They come last, and take the same way. */
static void run_on_functions(Backend *backend, Module *module, const Route *route,
                             const IndexList *passes, bool stores) {
  uint32_t first = stores ? module->scheduled_bodies : 0;
  for (uint32_t index = 0; stores && index < module->schedule.count; index++)
    run_on_function(backend, module, route, passes, module->schedule.items[index], true);
  if (!stores && route->output) first = spread_functions(backend, module, route, passes);
  for (uint32_t index = first; index < module->bodies.count; index++)
    run_on_function(backend, module, route, passes, module->bodies.items[index], stores);
}

/* What a pass does to a function may hang on what later passes have made of its callees. So a
   visitor that comes before the end of a schedule has to let those passes run too. */
static bool visit_on_the_way(Backend *backend, Module *module, Route route, IndexList passes) {
  if (!route.visit || !module->schedule.count || !passes.count) return false;
  route.visit_after = passes.items[passes.count - 1];
  const Pipeline *pipeline = &backend->pipeline;
  for (uint32_t index = route.last + 1; pipeline->passes[index].record->form == FORM_GENERIC;
       index++) {
    if (!applies(module, &route, &pipeline->passes[index])) continue;
    if (pipeline->passes[index].record->flags & PASS_MODULE) {
      run_on_functions(backend, module, &route, &passes, true);
      return true;
    }
    LIST_PUSH(&module->arena, passes, index);
  }
  return false;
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

void driver_run(Backend *backend, Module *module, const Route *route) {
  const Pipeline *pipeline = pipeline_of(backend);
  if (pass_leaves(&pipeline->passes[route->last]) > FORM_GENERIC) require_native_byte_order(module);
  driver_charge(backend, NULL);
  module->keeps_symbols = !route->output && !route->makes_ir;
  matcher_begin(&backend->matcher, module);
  IndexList passes = {0};
  /* Pass 0 is the copy into the work area. */
  for (uint32_t index = 1; index <= route->last; index++) {
    Pass *pass = &pipeline->passes[index];
    if (!applies(module, route, pass)) continue;
    if (!(pass->record->flags & PASS_MODULE)) {
      LIST_PUSH(&module->arena, passes, index);
      continue;
    }
    if (passes.count) run_on_functions(backend, module, route, &passes, true);
    passes.count = 0;
    arena_reset(&backend->scratch);
    run_pass(backend, module, &backend->work, route, pass);
  }
  if (route->last + 1 == pipeline->count || !visit_on_the_way(backend, module, *route, passes))
    run_on_functions(backend, module, route, &passes, !route->visit && !route->output);
}
