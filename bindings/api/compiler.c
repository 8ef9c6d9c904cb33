/* A compiler is a Lua state with one back end. */
#include "bindings/api/api.h"
#include "bindings/walk.h"

#define BACKEND_KEY "ldag.api.backend"

const char *api_call(LdagCompiler *compiler, lua_CFunction work, void *data) {
  if (compiler->fault) return compiler->fault;
  lua_State *state = compiler->state;
  lua_pushcfunction(state, work);
  lua_pushlightuserdata(state, data);
  int status = lua_pcall(state, 1, 1, 0);
  lua_copy(state, -1, 1);
  lua_settop(state, 1);
  if (status == LUA_OK) return NULL;
  return lua_type(state, 1) == LUA_TSTRING ? lua_tostring(state, 1) : "a script has failed";
}

static void call_checked(lua_State *state, int argument_count) {
  lua_call(state, argument_count, 2);
  if (lua_isnil(state, -2)) lua_error(state);
  lua_pop(state, 1);
}

void api_call_method(lua_State *state, const char *name, int argument_count) {
  lua_getfield(state, -1 - argument_count, name);
  lua_insert(state, -2 - argument_count);
  call_checked(state, 1 + argument_count);
}

void api_push_module(lua_State *state, const char *name, const char *text, size_t size) {
  lua_getfield(state, LUA_REGISTRYINDEX, BACKEND_KEY);
  lua_pushlstring(state, text, size);
  lua_pushstring(state, name);
  api_call_method(state, "parse", 2);
}

void api_push_strings(lua_State *state, const char *const *strings) {
  lua_newtable(state);
  for (int index = 0; strings && strings[index]; index++) {
    lua_pushstring(state, strings[index]);
    lua_rawseti(state, -2, index + 1);
  }
}

/* Without a block, Lua passes the kind of object in place of the old size. */
static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  const LdagOptions *options = user;
  if (!block && !new_size) return NULL;
  return options->allocate(options->user, block, block ? old_size : 0, new_size);
}

static const LdagOptions *options_of(lua_State *state) {
  void *options;
  lua_getallocf(state, &options);
  return options;
}

static int send_trace(lua_State *state) {
  const LdagOptions *options = options_of(state);
  options->trace(options->user, lua_tostring(state, 1), lua_rawlen(state, 1));
  return 0;
}

static int send_warning(lua_State *state) {
  const LdagOptions *options = options_of(state);
  if (options->warn) options->warn(options->user, lua_tostring(state, 1), lua_rawlen(state, 1));
  return 0;
}

static void push_scripts(lua_State *state, const LdagScript *scripts) {
  lua_newtable(state);
  for (int index = 0; scripts && scripts[index].name; index++) {
    if (scripts[index].text) {
      lua_newtable(state);
      bindings_set_string(state, "name", scripts[index].name);
      bindings_set_string(state, "text", scripts[index].text);
    } else {
      lua_pushstring(state, scripts[index].name);
    }
    lua_rawseti(state, -2, index + 1);
  }
}

static void push_options(lua_State *state, const LdagOptions *options) {
  lua_newtable(state);
  bindings_set_string(state, "target", options->target);
  bindings_set_string(state, "cpu", options->cpu);
  bindings_set_boolean(state, "verify", options->verify);
  if (options->optimize > LDAG_O2) luaL_error(state, "unknown level %d", (int)options->optimize);
  if (options->optimize) bindings_set_integer(state, "optimize", options->optimize - LDAG_O0);
  if (options->jobs) bindings_set_integer(state, "jobs", options->jobs);
  api_push_strings(state, options->disable);
  lua_setfield(state, -2, "disable");
  push_scripts(state, options->scripts);
  lua_setfield(state, -2, "scripts");
  lua_pushcfunction(state, send_warning);
  lua_setfield(state, -2, "warn");
  if (!options->trace) return;
  lua_pushcfunction(state, send_trace);
  lua_setfield(state, -2, "trace");
}

static int set_up(lua_State *state) {
  api_open_package(state);
  misuse_require(state, "ldag.backend", "new");
  push_options(state, options_of(state));
  call_checked(state, 1);
  lua_setfield(state, LUA_REGISTRYINDEX, BACKEND_KEY);
  return 0;
}

LdagCompiler *ldag_new(const LdagOptions *given) {
  LdagOptions options = given ? *given : (LdagOptions){0};
  if (!options.allocate) options.allocate = context_standard_allocator;
  LdagCompiler *compiler = allocate(&options, NULL, 0, sizeof *compiler);
  if (!compiler) return NULL;
  *compiler = (LdagCompiler){.options = options};
  compiler->state = lua_newstate(allocate, &compiler->options);
  if (!compiler->state) {
    allocate(&options, compiler, sizeof *compiler, 0);
    return NULL;
  }
  compiler->fault = api_call(compiler, set_up, NULL);
  return compiler;
}

void ldag_free(LdagCompiler *compiler) {
  if (!compiler) return;
  lua_close(compiler->state);
  LdagOptions options = compiler->options;
  allocate(&options, compiler, sizeof *compiler, 0);
}

typedef struct Compilation {
  const char *name, *text;
  size_t size;
  LdagFormat format;
} Compilation;

static int compile(lua_State *state) {
  static const char *const methods[] = {
      [LDAG_OBJECT] = "object", [LDAG_ASSEMBLY] = "assembly", [LDAG_IR] = "combine"};
  const Compilation *job = lua_touserdata(state, 1);
  if (job->format >= COUNT_OF(methods))
    luaL_error(state, "unknown output format %d", (int)job->format);
  api_push_module(state, job->name, job->text, job->size);
  api_call_method(state, methods[job->format], 0);
  return 1;
}

LdagResult ldag_compile(LdagCompiler *compiler, const char *name, const char *text, size_t size,
                        LdagFormat format) {
  LdagResult result = {.error =
                           api_call(compiler, compile, &(Compilation){name, text, size, format})};
  if (!result.error) result.bytes = lua_tolstring(compiler->state, 1, &result.size);
  return result;
}
