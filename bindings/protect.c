/* The border between Lua's errors and the core's failures. Each side is entered under its own
   guard, and what goes wrong crosses the border as text. */
#include "bindings/bindings.h"
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Growth is reported in lumps, since each report may cost a step of the collector. */
enum { REPORT_BYTES = 32 * 1024 };

void bindings_report_memory(lua_State *state, size_t bytes) {
  size_t kilobytes = bytes / 1024;
  /* A step would run even where the host has stopped the collector. */
  if (kilobytes && lua_gc(state, LUA_GCISRUNNING) == 1)
    lua_gc(state, LUA_GCSTEP, kilobytes > INT_MAX ? INT_MAX : (int)kilobytes);
}

static void report_growth(lua_State *state, LuaBackend *backend) {
  size_t bytes = backend->unreported_bytes;
  if (bytes < REPORT_BYTES || backend->busy) return;
  backend->unreported_bytes = 0;
  /* A finalizer must not overwrite the result or the message that the caller is about to read. */
  backend->busy = true;
  bindings_report_memory(state, bytes);
  backend->busy = false;
}

bool bindings_try(lua_State *state, LuaBackend *backend, void (*work)(void *data), void *data) {
  lua_State *outer = backend->state;
  backend->state = state;
  bool succeeded = context_protect(bindings_context(backend), work, data);
  backend->state = outer;
  report_growth(state, backend);
  return succeeded;
}

/* The hooks are in the registry, under the back end's address, only while the pipeline runs: there
   they can be found from any depth, and afterwards they do not keep the back end alive. */
bool bindings_try_pipeline(lua_State *state, int module_index, void (*work)(void *data),
                           void *data) {
  LuaModule *module = bindings_check_module(state, module_index);
  LuaBackend *backend = module->backend;
  if (!bindings_try(state, backend, bindings_check_built, module)) return false;
  luaL_checkstack(state, 4, NULL);
  lua_getiuservalue(state, module_index, MODULE_BACKEND);
  lua_getiuservalue(state, -1, BACKEND_HOOKS);
  lua_rawsetp(state, LUA_REGISTRYINDEX, backend);
  lua_pop(state, 1);
  lua_getiuservalue(state, module_index, MODULE_WRAPPER);
  lua_rawsetp(state, LUA_REGISTRYINDEX, &backend->working);

  backend->busy = true;
  bool succeeded = bindings_try(state, backend, work, data);
  backend->busy = false;

  if (backend->working) backend->working->closed = true;
  backend->working = NULL;
  lua_pushnil(state);
  lua_rawsetp(state, LUA_REGISTRYINDEX, &backend->working);
  lua_pushnil(state);
  lua_rawsetp(state, LUA_REGISTRYINDEX, &backend->compiling);
  lua_pushnil(state);
  lua_rawsetp(state, LUA_REGISTRYINDEX, backend);
  report_growth(state, backend);
  return succeeded;
}

/* The registry has the latest Lua error here, since the core holds only the start of a long one. */
static const char whole_error_key = 0;

int bindings_failure(lua_State *state, const LuaBackend *backend) {
  const char *message = backend->core.context.message;
  size_t room = sizeof backend->core.context.message - 1;
  luaL_pushfail(state);
  bool was_cut = lua_rawgetp(state, LUA_REGISTRYINDEX, &whole_error_key) == LUA_TSTRING &&
                 strlen(message) == room && !strncmp(message, lua_tostring(state, -1), room);
  if (was_cut) return 2;
  lua_pop(state, 1);
  lua_pushstring(state, message);
  return 2;
}

void bindings_run(lua_State *state, LuaBackend *backend, void (*work)(void *data), void *data) {
  if (!bindings_try(state, backend, work, data))
    luaL_error(state, "%s", bindings_context(backend)->message);
}

static bool has_location(const char *message) {
  for (const char *colon = strchr(message, ':'); colon; colon = strchr(colon + 1, ':')) {
    size_t digits = strspn(colon + 1, "0123456789");
    if (digits && colon[1 + digits] == ':') return true;
  }
  return false;
}

/* The message handler: any error value becomes text that says where it was raised. */
static int locate_error(lua_State *state) {
  const char *message = luaL_tolstring(state, 1, NULL);
  lua_Debug frame;
  for (int level = 1; !has_location(message) && lua_getstack(state, level, &frame); level++) {
    lua_getinfo(state, "Sl", &frame);
    if (frame.currentline <= 0) continue;
    lua_pushfstring(state, "%s:%d: %s", frame.short_src, frame.currentline, message);
    break;
  }
  lua_pushvalue(state, -1);
  lua_rawsetp(state, LUA_REGISTRYINDEX, &whole_error_key);
  return 1;
}

bool bindings_try_lua(LuaBackend *backend, lua_CFunction body, void *data) {
  lua_State *state = bindings_serves_worker(backend) ? backend->coroutine : backend->state;
  Context *context = bindings_context(backend);
  /* Finalizers are the host's code, so the collector rests while another thread has the state. */
  bool rests = backend->core.acting->is_on_own_thread && lua_gc(state, LUA_GCISRUNNING) == 1;
  if (rests) lua_gc(state, LUA_GCSTOP);
  const char *problem = "out of memory";
  int top = lua_gettop(state);
  if (lua_checkstack(state, 4)) {
    lua_pushcfunction(state, locate_error);
    lua_pushcfunction(state, body);
    lua_pushlightuserdata(state, data);
    lua_rawgetp(state, LUA_REGISTRYINDEX, backend);
    int status = lua_pcall(state, 2, 0, top + 1);
    if (status == LUA_OK)
      problem = NULL;
    else if (status != LUA_ERRMEM)
      problem = lua_tostring(state, -1);
  }
  if (problem) (void)snprintf(context->message, sizeof context->message, "%s", problem);
  lua_settop(state, top);
  if (rests) lua_gc(state, LUA_GCRESTART);
  return !problem;
}

void bindings_call_lua(LuaBackend *backend, lua_CFunction body, void *data) {
  Context *context = bindings_context(backend);
  if (!bindings_try_lua(backend, body, data)) context_fail(context, "%s", context->message);
}
