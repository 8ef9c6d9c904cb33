/* Calls of walkers, passes and visitors: the core asks for one, and it runs under Lua's protection.
 */
#include "bindings/walk.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/check.h"
#include <time.h>

typedef struct Call {
  Walk walk;
  Module *module;
  uint32_t symbol_count; /* When it began. */
  Walk *bodies;          /* Those of other functions that it has opened. */
  LIST(Walk *) opened;   /* The same by symbol. */
  struct Call *outer;

  uint32_t rule;
  const Capture *captures;
  uint32_t capture_count;
  NodeId result;
  const ScriptRun *script;
  /* Of a visitor or a hook. */
  int visitor;
  const char *hook;
  NodeId subject;
  const Miss *miss;
} Call;

static void push_captures(lua_State *state, const Walk *walk, const Capture *captures,
                          uint32_t count) {
  lua_createtable(state, 0, (int)count);
  for (const Capture *capture = captures; capture < captures + count; capture++) {
    /* As elsewhere in Lua, an unsigned 64-bit number wraps around. */
    if (capture->node)
      walk_push_node(state, walk, capture->node);
    else if (capture->number < INT64_MIN || capture->number > (Int128)UINT64_MAX)
      lua_pushnumber(state, (lua_Number)capture->number);
    else
      lua_pushinteger(state, (lua_Integer)(uint64_t)capture->number);
    lua_setfield(state, -2, capture->name);
  }
}

void bindings_push_captures(lua_State *state, int node_index, const Capture *captures,
                            uint32_t count) {
  NodeId node;
  push_captures(state, walk_check_object(state, node_index, &node_kind, &node), captures, count);
}

/* Runs `body`, which enters the walk, and leaves the walk however that ends. */
static bool run_call(Call *call, lua_CFunction body) {
  LuaBackend *backend = call->walk.backend;
  if (call->walk.function) call->module = call->walk.function->module;
  call->outer = backend->call;
  backend->call = call;
  backend->compiling = call->module;
  bool succeeded = bindings_try_lua(backend, body, call);
  backend->call = call->outer;
  walk_leave(backend->state, &call->walk);
  for (Walk *open = call->bodies; open; open = open->next) walk_leave(backend->state, open);
  if (!succeeded || !backend->working) return succeeded;
  return context_protect(&backend->core.context, bindings_check_built, backend->working);
}

Walk *walk_find_body(const LuaBackend *backend, SymbolId symbol) {
  const Call *call = backend->call;
  if (!call || !call->script || call->script->function || symbol >= call->opened.count) return NULL;
  return call->opened.items[symbol];
}

typedef struct Opening {
  Call *call;
  SymbolId symbol;
} Opening;

static void open_body(void *data) {
  const Opening *opening = data;
  Call *call = opening->call;
  Arena *scratch = &call->walk.backend->core.scratch;
  while (call->opened.count <= opening->symbol) LIST_PUSH(scratch, call->opened, NULL);
  if (call->opened.items[opening->symbol]) return;
  const Function *stored = symbol_at(call->module, opening->symbol)->body;
  Function *function = ARENA_ARRAY(scratch, Function, 1);
  *function = (Function){.arena = scratch, .scratch = scratch};
  function_copy(function, stored);
  function->module = call->module;
  if (!stored->packed) editor_check(function);
  cfg_analyze(function);
  Walk *walk = ARENA_ARRAY(scratch, Walk, 1);
  *walk = (Walk){.backend = call->walk.backend,
                 .function = function,
                 .phase = PHASE_EARLY,
                 .next = call->bodies};
  if (call->script && !call->script->function) {
    walk->mode = WALK_EDITS;
    editor_begin(&walk->editor, function, FORM_GENERIC);
  }
  call->bodies = call->opened.items[opening->symbol] = walk;
}

void walk_push_body(lua_State *state, LuaBackend *backend, SymbolId symbol) {
  bindings_run(state, backend, open_body, &(Opening){backend->call, symbol});
  Walk *walk = backend->call->opened.items[symbol];
  if (walk->graph)
    walk_push_graph(state, walk);
  else
    walk_enter(state, walk);
}

static void finish_edits(Walk *walk) {
  if (walk->damaged) context_fail(walk->function->context, "out of memory");
  editor_finish(&walk->editor);
}

/* Puts what the function returned in the place of the root, in a walk that edits at once. */
static void replace_root(void *data) {
  Call *call = data;
  Walk *walk = &call->walk;
  const Function *function = walk->function;
  NodeId root = walk->root, result = call->result;
  if (!result || result == root || node_op(function, root) == OP_DEAD) return;
  if (!access_is_plain(node_at(function, root)) && !(node_traits(function, result) & TRAIT_EFFECT))
    editor_refuse(&walk->editor, "it would drop a volatile or atomic access");
  editor_replace(&walk->editor, root, result);
  if (!node_at(function, root)->use_count) editor_remove(&walk->editor, root);
}

static void commit(void *data) {
  Call *call = data;
  Walk *walk = &call->walk;
  if (walk->mode == WALK_PLANS) {
    if (call->result && call->result != walk->root)
      transaction_replace(walk, walk->root, call->result);
    call->result = transaction_commit(walk);
    return;
  }
  if (!call->result && walk->replacements.count) call->result = walk->replacements.items[0].value;
  replace_root(call);
  finish_edits(walk);
  if (!call->result || node_op(walk->function, walk->root) != OP_DEAD) call->result = walk->root;
  if (!walk->editor.changes) call->result = 0;
}

/* (call, what the function returned) */
static int take_result(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  Walk *walk = &call->walk;
  call->result = 0;
  if (lua_toboolean(state, 2)) {
    if (lua_type(state, 2) != LUA_TNUMBER && !walk_test(state, 2, &node_kind))
      luaL_error(state, "a walker returns a node, nil or false, not a %s", luaL_typename(state, 2));
    call->result = walk_check_value(state, walk, 2, node_type(walk->function, walk->root));
  } else if (lua_isboolean(state, 2) && !call->script && walk->editor.changes) {
    luaL_error(state, "it returns false after an edit that cannot be undone");
  }
  bindings_run(state, walk->backend, call->script ? replace_root : commit, call);
  return 0;
}

/* The function's frame is gone, so a fault in what it has left is put at its first line. */
static void blame(lua_State *state, int function, lua_CFunction step, int result) {
  lua_pushcfunction(state, step);
  lua_pushvalue(state, 1);
  lua_pushvalue(state, result);
  if (lua_pcall(state, 2, 0, 0) == LUA_OK) return;
  lua_Debug source;
  lua_pushvalue(state, function);
  lua_getinfo(state, ">S", &source);
  luaL_error(state, "%s:%d: %s", source.short_src, source.linedefined, lua_tostring(state, -1));
}

/* The stack begins with the call, the hooks, a table of functions, and the one to call. */
enum { CALLED = 4 };

/* (call, hooks) */
static int call_walker(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  Walk *walk = &call->walk;
  lua_getfield(state, 2, "walkers");
  lua_geti(state, -1, call->rule);
  lua_pushvalue(state, CALLED);
  walk_enter(state, walk);
  push_captures(state, walk, call->captures, call->capture_count);
  lua_call(state, 2, 1);
  bool gave_up = lua_isnil(state, -1) ? !walk->replacements.count : !lua_toboolean(state, -1);
  if (!gave_up || walk->mode != WALK_PLANS) blame(state, CALLED, take_result, CALLED + 1);
  return 0;
}

static uint64_t read_clock(const LuaBackend *backend) {
  struct timespec time = {0};
  if (backend->core.timing) clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static bool run_timed(Call *call, lua_CFunction body) {
  LuaBackend *backend = call->walk.backend;
  uint64_t start = read_clock(backend);
  bool succeeded = run_call(call, body);
  backend->walker_calls++;
  backend->walker_nanoseconds += read_clock(backend) - start;
  return succeeded;
}

NodeId walk_run_walker(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       const Capture *captures, uint32_t count) {
  LuaBackend *backend = user;
  Call call = {.walk = {.backend = backend,
                        .function = function,
                        .phase = phase,
                        .mode = WALK_PLANS,
                        .root = root},
               .rule = rule,
               .captures = captures,
               .capture_count = count};
  transaction_begin(&call.walk);
  if (!run_timed(&call, call_walker))
    context_fail(function->context, "%s (in walker %s, on @%s)", function->context->message,
                 matcher_rule_name(&backend->core.matcher, rule),
                 symbol_at(function->module, function->symbol)->name);
  if (!call.result && call.walk.mode == WALK_PLANS) transaction_abandon(&call.walk);
  return call.result;
}

static Pass *pass_of(const Call *call) {
  return &call->walk.backend->core.acting->pipeline.passes[call->script->pass];
}

static void count_firing(void *data) {
  const Call *call = data;
  const Function *function = call->walk.function;
  backend_count_firing(call->walk.backend->core.acting, pass_of(call), call->module, function,
                       function && node_op(function, call->walk.root) != OP_DEAD ? call->walk.root
                                                                                 : 0);
}

typedef struct Rematch {
  const Call *call;
  int count;
  Capture captures[MAX_CAPTURES];
} Rematch;

static void match_again(void *data) {
  Rematch *match = data;
  const Walk *walk = &match->call->walk;
  match->count =
      matcher_match(walk->function, pass_of(match->call)->pattern, walk->root, match->captures);
}

/* An earlier call may have changed the node. Its facts about loops and dominators may be out of
   date: finding them again for each match would take quadratic time. */
static void call_for_match(lua_State *state, Call *call, NodeId root) {
  Walk *walk = &call->walk;
  Rematch match = {.call = call};
  walk->root = root;
  if (!node_at(walk->function, root)->block || !matcher_has_fuel(&walk->backend->core.matcher))
    return;
  if (walk->editor.budget > 0 && walk->editor.is_stale) {
    walk->editor.budget -= walk->function->blocks.count;
    walk_survey(state, walk);
  }
  bindings_run(state, walk->backend, match_again, &match);
  if (match.count < 0) return;
  walk->editor.block = node_at(walk->function, root)->block;
  walk->editor.cursor = root;
  while (opcode_is_leading(node_op(walk->function, walk->editor.cursor)))
    walk->editor.cursor = node_next(walk->function, walk->editor.cursor);
  uint64_t changes = walk->editor.changes;
  lua_pushvalue(state, CALLED);
  walk_push_graph(state, walk);
  push_captures(state, walk, match.captures, (uint32_t)match.count);
  lua_call(state, 2, 1);
  if (walk->mode == WALK_EDITS) blame(state, CALLED, take_result, lua_gettop(state));
  lua_pop(state, 1);
  if (walk->editor.changes != changes) bindings_run(state, walk->backend, count_firing, call);
}

static void finish_walk(Walk *walk) {
  finish_edits(walk);
  if (walk->editor.changes) graph_remove_dead(walk->function);
}

static void finish_pass(void *data) {
  Call *call = data;
  bool changed = call->walk.editor.changes && !pass_of(call)->pattern;
  if (call->walk.mode == WALK_EDITS) finish_walk(&call->walk);
  for (SymbolId symbol = 1; !call->script->function && symbol < call->opened.count; symbol++) {
    Walk *walk = call->opened.items[symbol];
    if (!walk || !(walk->editor.changes || walk->editor.needs_check || walk->damaged)) continue;
    finish_walk(walk);
    if (walk->backend->core.verify) graph_verify(walk->function, pass_of(call)->name);
    module_store_body(call->module, symbol, walk->function);
    changed = true;
  }
  if (changed || (!call->script->function && call->module->symbols.count != call->symbol_count))
    count_firing(call);
}

static int end_pass(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  bindings_run(state, call->walk.backend, finish_pass, call);
  return 0;
}

/* (call, hooks) */
static int call_pass(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  const ScriptRun *script = call->script;
  lua_getfield(state, 2, "passes");
  lua_geti(state, -1, (lua_Integer)script->pass + 1);
  lua_pushvalue(state, CALLED);
  if (script->function)
    walk_enter(state, &call->walk);
  else
    bindings_push_working_module(state, call->walk.backend);
  if (!pass_of(call)->pattern) lua_call(state, 1, 0);
  /* Backward, so that a pass that splits a long block at each match moves each node once. */
  for (uint32_t index = script->matches.count; index--;)
    call_for_match(state, call, script->matches.items[index]);
  blame(state, CALLED, end_pass, CALLED);
  return 0;
}

void walk_run_script(void *user, const ScriptRun *run) {
  Call call = {.walk = {.backend = user, .function = run->function, .phase = form_phase(run->form)},
               .module = run->module,
               .script = run,
               .symbol_count = run->module->symbols.count};
  /* Selected instructions have constraints that only a walker's transaction checks. */
  if (run->function && run->form < FORM_SELECTED) {
    call.walk.mode = WALK_EDITS;
    editor_begin(&call.walk.editor, run->function, run->form);
  }
  if (run_timed(&call, call_pass)) return;
  Context *context = run->module->context;
  if (!run->function)
    context_fail(context, "%s (in pass %s)", context->message, pass_of(&call)->name);
  context_fail(context, "%s (in pass %s, on @%s)", context->message, pass_of(&call)->name,
               symbol_at(run->module, run->function->symbol)->name);
}

static int call_visitor(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  lua_rawgeti(state, LUA_REGISTRYINDEX, call->visitor);
  walk_enter(state, &call->walk);
  lua_call(state, 1, 0);
  return 0;
}

static void run_reader(Call *call, lua_CFunction body) {
  Context *context = call->walk.function->context;
  if (!run_call(call, body)) context_fail(context, "%s", context->message);
}

void walk_run_visitor(LuaBackend *backend, Function *function, Phase phase, int visitor) {
  run_reader(
      &(Call){{.backend = backend, .function = function, .phase = phase}, .visitor = visitor},
      call_visitor);
}

/* Calls `hook(graph, rule, node)`, and for a miss also with its site, reason and captures. */
static int call_hook(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  Walk *walk = &call->walk;
  lua_getfield(state, 2, call->hook);
  walk_enter(state, walk);
  lua_pushstring(state, matcher_rule_name(&walk->backend->core.matcher, call->rule));
  walk_push_node(state, walk,
                 node_op(walk->function, call->subject) == OP_DEAD ? 0 : call->subject);
  if (call->miss) {
    lua_pushinteger(state, call->miss->site);
    lua_pushstring(state, call->miss->reason);
    push_captures(state, walk, call->miss->captures, call->miss->count);
  }
  lua_call(state, lua_gettop(state) - 3, 0);
  return 0;
}

void walk_before_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root) {
  run_reader(&(Call){{.backend = user, .function = function, .phase = phase},
                     .rule = rule,
                     .hook = "before_firing",
                     .subject = root},
             call_hook);
}

void walk_after_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       NodeId result) {
  (void)root;
  run_reader(&(Call){{.backend = user, .function = function, .phase = phase},
                     .rule = rule,
                     .hook = "after_firing",
                     .subject = result},
             call_hook);
}

void walk_miss(void *user, Function *function, Phase phase, NodeId root, const Miss *miss) {
  Call call = {{.backend = user, .function = function, .phase = phase},
               .rule = miss->rule,
               .hook = "miss",
               .subject = root,
               .miss = miss};
  run_reader(&call, call_hook);
}

void bindings_open_walker(lua_State *state) {
  walk_open_objects(state);
  walk_open_node(state);
  walk_open_block(state);
  walk_open_graph(state);
  walk_add_primitives(state);
}
