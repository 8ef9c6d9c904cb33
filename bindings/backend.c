/* Back ends as Lua objects: their lifetime, their options, and the lines that they send to Lua. */
#include "bindings/walk.h"
#include "core/target/processor.h"
#include "core/target/target.h"

LuaBackend *bindings_check_backend(lua_State *state, int index) {
  LuaBackend *backend = luaL_checkudata(state, index, BACKEND_TYPE);
  bindings_require_idle(state, backend);
  return backend;
}

void bindings_require_idle(lua_State *state, const LuaBackend *backend) {
  if (backend->closed) luaL_error(state, "the back end has been collected");
  if (backend->busy)
    luaL_error(state, "the back end is busy: a walker, visitor or hook must use another one");
}

static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  LuaBackend *backend = user;
  if (new_size > old_size) backend->unreported_bytes += new_size - old_size;
  return backend->allocator(backend->allocator_user, block, old_size, new_size);
}

typedef struct Line {
  const char *hook, *text;
  size_t size;
} Line;

static int deliver_line(lua_State *state) {
  const Line *line = lua_touserdata(state, 1);
  if (!lua_istable(state, 2) || lua_getfield(state, 2, line->hook) == LUA_TNIL) return 0;
  lua_pushlstring(state, line->text, line->size);
  lua_call(state, 1, 0);
  return 0;
}

static void send_trace(void *user, const char *text, size_t size) {
  bindings_call_lua(user, deliver_line, &(Line){"trace", text, size});
}

static void send_warning(void *user, const char *text, size_t size) {
  bindings_call_lua(user, deliver_line, &(Line){"warn", text, size});
}

static int new_backend(lua_State *state) {
  LuaBackend *backend = lua_newuserdatauv(state, sizeof *backend, BACKEND_VALUE_COUNT);
  memset(backend, 0, sizeof *backend);
  backend->allocator = lua_getallocf(state, &backend->allocator_user);
  backend_init(&backend->core, allocate, backend);
  backend->core.matcher.host = (MatcherHost){.user = backend, .walk = walk_run_walker};
  backend->core.context.warn = send_warning;
  backend->core.context.warn_user = backend;
  backend->core.run_script = walk_run_script;
  luaL_setmetatable(state, BACKEND_TYPE);
  return 1;
}

static bool option_is_set(lua_State *state, const char *name) {
  lua_getfield(state, 2, name);
  bool set = lua_toboolean(state, -1);
  lua_pop(state, 1);
  return set;
}

static void add_coroutine(lua_State *state) {
  lua_State *coroutine = lua_newthread(state);
  lua_sethook(coroutine, NULL, 0, 0);
  lua_setiuservalue(state, 1, BACKEND_COROUTINE);
  bindings_check_backend(state, 1)->coroutine = coroutine;
}

/* The table of options also serves as the hooks. */
static int backend_configure(lua_State *state) {
  Backend *backend = &bindings_check_backend(state, 1)->core;
  luaL_checktype(state, 2, LUA_TTABLE);
  backend->verify = option_is_set(state, "verify");
  backend->compiles_once = option_is_set(state, "compiles_once");
  backend->timing = option_is_set(state, "timing");
  backend->matcher.trace_all = option_is_set(state, "trace_all");
  MatcherHost *host = &backend->matcher.host;
  host->trace = option_is_set(state, "trace") ? send_trace : NULL;
  host->miss = option_is_set(state, "miss") ? walk_miss : NULL;
  host->before_firing = option_is_set(state, "before_firing") ? walk_before_firing : NULL;
  host->after_firing = option_is_set(state, "after_firing") ? walk_after_firing : NULL;
  lua_getfield(state, 2, "fuel");
  backend->matcher.fuel = (uint64_t)luaL_optinteger(state, -1, -1);
  lua_getfield(state, 2, "jobs");
  lua_Integer jobs = luaL_optinteger(state, -1, 1);
  if (jobs > 1) add_coroutine(state);
  backend->jobs = jobs < 1 ? 1 : jobs > MAX_JOBS ? MAX_JOBS : (uint32_t)jobs;
  lua_pushvalue(state, 2);
  lua_setiuservalue(state, 1, BACKEND_HOOKS);
  return 0;
}

static void find_pipeline(void *backend) { pipeline_of(backend); }

const Pipeline *bindings_pipeline(lua_State *state, LuaBackend *backend) {
  if (!backend->core.matcher.passes) luaL_error(state, "the back end has no passes");
  bindings_run(state, backend, find_pipeline, &backend->core);
  return &backend->core.pipeline;
}

uint32_t bindings_check_pass(lua_State *state, int index, LuaBackend *backend, Form latest) {
  const Pipeline *pipeline = bindings_pipeline(state, backend);
  lua_Integer number = luaL_checkinteger(state, index);
  luaL_argcheck(state, number >= 1 && number <= pipeline_last_in(pipeline, latest) + 1, index,
                "there is no such graph after that pass");
  return (uint32_t)number - 1;
}

/* Gives a table for each pass, and the number and the time of the calls of Lua. */
static int backend_passes(lua_State *state) {
  LuaBackend *backend = bindings_check_backend(state, 1);
  const Pipeline *pipeline = bindings_pipeline(state, backend);
  lua_createtable(state, (int)pipeline->count, 0);
  for (uint32_t index = 0; index < pipeline->count; index++) {
    const Pass *pass = &pipeline->passes[index];
    lua_createtable(state, 0, 5);
    bindings_set_string(state, "name", pass->name);
    bindings_set_integer(state, "firings", (lua_Integer)pass->firings);
    bindings_set_integer(state, "nanoseconds", (lua_Integer)pass->nanoseconds);
    bindings_set_boolean(state, "leaves_graph", pass_leaves(pass) < FORM_ALLOCATED);
    bindings_set_boolean(state, "leaves_generic", pass_leaves(pass) == FORM_GENERIC);
    lua_rawseti(state, -2, (lua_Integer)index + 1);
  }
  lua_pushinteger(state, (lua_Integer)backend->walker_calls);
  lua_pushinteger(state, (lua_Integer)backend->walker_nanoseconds);
  return 3;
}

static void push_settings(lua_State *state, const Builtin *builtin) {
  lua_newtable(state);
  for (int index = 0; index < MAX_SETTINGS && builtin->settings[index].name; index++) {
    lua_createtable(state, 0, 3);
    bindings_set_string(state, "name", builtin->settings[index].name);
    lua_pushnumber(state, builtin->settings[index].least);
    lua_setfield(state, -2, "least");
    lua_pushnumber(state, builtin->settings[index].most);
    lua_setfield(state, -2, "most");
    lua_rawseti(state, -2, index + 1);
  }
}

static int list_builtins(lua_State *state) {
  lua_newtable(state);
  const Builtin *builtin;
  for (uint32_t index = 0; (builtin = builtin_at(index)); index++) {
    lua_createtable(state, 0, 4);
    bindings_set_integer(state, "needs", builtin->needs);
    bindings_set_integer(state, "leaves", builtin->leaves);
    bindings_set_boolean(state, "takes_module", builtin->takes_module);
    push_settings(state, builtin);
    lua_setfield(state, -2, "settings");
    lua_setfield(state, -2, builtin->name);
  }
  return 1;
}

static int backend_collect(lua_State *state) {
  LuaBackend *backend = luaL_checkudata(state, 1, BACKEND_TYPE);
  if (!backend->closed) backend_free(&backend->core);
  backend->closed = true;
  return 0;
}

static int find_target(lua_State *state) {
  const StockTarget *target = target_find_stock(luaL_checkstring(state, 1));
  lua_pushstring(state, target ? target->name : NULL);
  return 1;
}

typedef struct Inquiry {
  Context *context;
  const char *target, *processor;
  bool exists;
} Inquiry;

static void look_for_processor(void *data) {
  Inquiry *inquiry = data;
  const Target *target = target_find(inquiry->context, inquiry->target);
  FeatureSet features;
  inquiry->exists = target && processor_find(target, inquiry->processor, &features);
}

/* (backend, target, name) */
static int backend_has_processor(lua_State *state) {
  LuaBackend *backend = luaL_checkudata(state, 1, BACKEND_TYPE);
  luaL_argcheck(state, !backend->closed, 1, "the back end is closed");
  Inquiry inquiry = {&backend->core.context, luaL_checkstring(state, 2), luaL_checkstring(state, 3),
                     false};
  if (!context_protect(inquiry.context, look_for_processor, &inquiry))
    luaL_error(state, "%s", inquiry.context->message);
  lua_pushboolean(state, inquiry.exists);
  return 1;
}

typedef struct Addition {
  Context *context;
  const char *image;
  size_t size;
} Addition;

static void add_target(void *data) {
  const Addition *addition = data;
  target_add(addition->context, addition->image, addition->size);
}

/* (backend, image from `ldag.target`) */
static int backend_add_target(lua_State *state) {
  LuaBackend *backend = bindings_check_backend(state, 1);
  Addition addition = {.context = &backend->core.context};
  addition.image = luaL_checklstring(state, 2, &addition.size);
  bindings_run(state, backend, add_target, &addition);
  return 0;
}

void bindings_open_backend(lua_State *state) {
  static const luaL_Reg methods[] = {{"configure", backend_configure},
                                     {"passes", backend_passes},
                                     {"has_processor", backend_has_processor},
                                     {"add_target", backend_add_target},
                                     {"__gc", backend_collect},
                                     {NULL, NULL}};
  static const luaL_Reg functions[] = {{"new_backend", new_backend},
                                       {"find_target", find_target},
                                       {"builtins", list_builtins},
                                       {NULL, NULL}};
  bindings_add_methods(state, BACKEND_TYPE, methods);
  luaL_setfuncs(state, functions, 0);

  lua_newtable(state);
  for (int index = 0; stock_targets[index].name; index++) {
    lua_pushstring(state, stock_targets[index].name);
    lua_rawseti(state, -2, index + 1);
  }
  lua_setfield(state, -2, "targets");
  lua_pushstring(state, target_stock_host() ? target_stock_host()->name : NULL);
  lua_setfield(state, -2, "host");
  bindings_set_integer(state, "most_settings", MAX_SETTINGS);
}
