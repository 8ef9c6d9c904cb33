/* What the files of the Lua module `ldag.core` share.

   Lua and the core both unwind with `longjmp`, and neither may jump over the other's frames. So
   core work that can fail runs inside `bindings_try` and calls nothing of Lua's that can raise, and
   Lua work that the core asks for runs inside `bindings_call_lua`. The two nest to any depth. */
#ifndef LDAG_BINDINGS_H
#define LDAG_BINDINGS_H

#include "core/pipeline/backend.h"
#include <lauxlib.h>
#include <lua.h>

#define BACKEND_TYPE "ldag.backend"
#define MODULE_TYPE "ldag.module"

/* The user values of a back end. */
enum {
  BACKEND_HOOKS = 1, /* The table that `configure` was given. */
  BACKEND_RULES,     /* Whatever the loaded rules need to keep alive. */
  BACKEND_COROUTINE, /* See `LuaBackend.coroutine`. */
  BACKEND_VALUE_COUNT = BACKEND_COROUTINE
};

/* The user values of a module. */
enum {
  MODULE_BACKEND = 1,
  MODULE_WRAPPER, /* The table that programs know it by. */
  MODULE_VALUE_COUNT = MODULE_WRAPPER
};

typedef struct LuaBackend {
  Backend core;
  lua_State *state; /* The thread inside `bindings_try`, else NULL. */
  /* Workers run the stock walkers in this. It has no debug hook, so an interrupt or a host's limit
     waits for the caller and is not lost with an attempt. */
  lua_State *coroutine;
  bool busy; /* It is in the pipeline, and refuses other work. */
  bool closed;

  /* The core allocates through the state's allocator, and the collector is told of the growth. */
  lua_Alloc allocator;
  void *allocator_user;
  size_t unreported_bytes;

  /* In the pipeline: the innermost call of Lua, the fork that is compiled, and that fork as an
     object once a script has asked for it. The registry has its wrapper under the address of
     `working`. */
  struct Call *call;
  Module *compiling;
  struct LuaModule *working;

  uint64_t walker_calls, walker_nanoseconds;
} LuaBackend;

typedef struct LuaModule {
  Module core;
  LuaBackend *backend;
  bool closed;
  Module *working;     /* In place of `core`: a fork that is being compiled. */
  IndexList unchecked; /* The bodies that the builder has changed since `bindings_check_built`. */
  uint64_t check_count;
  bool damaged; /* The builder failed half way through a change. */
} LuaModule;

/* Where the failures of the running core work go. */
static inline Context *bindings_context(const LuaBackend *backend) {
  return &backend->core.acting->context;
}
static inline bool bindings_serves_worker(const LuaBackend *backend) {
  return backend->core.acting != &backend->core;
}
static inline Module *bindings_module(LuaModule *module) {
  return module->working ? module->working : &module->core;
}
/* Pushes the wrapper of `backend->compiling`. */
void bindings_push_working_module(lua_State *state, LuaBackend *backend);

/* Core work on a `LuaModule`: fails unless every body that the builder made is complete. */
void bindings_check_built(void *module);

/* These three raise an error for a closed object, and while the back end is in the pipeline. */
void bindings_require_idle(lua_State *state, const LuaBackend *backend);
LuaBackend *bindings_check_backend(lua_State *state, int index);
LuaModule *bindings_check_module(lua_State *state, int index);

/* Runs core work, and returns whether it succeeded. The collector may run before it returns. */
bool bindings_try(lua_State *state, LuaBackend *backend, void (*work)(void *data), void *data);
/* The same for work that takes the module at `module_index` through the pipeline, where walkers and
   traces call Lua. Until it returns, the back end refuses other work. */
bool bindings_try_pipeline(lua_State *state, int module_index, void (*work)(void *data),
                           void *data);
/* For bad input: `if (!bindings_try(...)) return bindings_failure(...)` gives `nil, message`. */
int bindings_failure(lua_State *state, const LuaBackend *backend);
/* For misuse: runs core work, and raises its failure as an error at the Lua caller's line. */
void bindings_run(lua_State *state, LuaBackend *backend, void (*work)(void *data), void *data);

/* From inside core work: calls `body` in protected mode, with `data` as a light userdata and the
   hooks (or nil outside the pipeline) as its arguments. A Lua error becomes a failure of the core.
 */
void bindings_call_lua(LuaBackend *backend, lua_CFunction body, void *data);
/* The same, but it returns false and leaves the failure in the context's message. */
bool bindings_try_lua(LuaBackend *backend, lua_CFunction body, void *data);

/* Tells the collector about memory that an object holds outside any arena, such as mapped code. */
void bindings_report_memory(lua_State *state, size_t bytes);

/* Adds methods to the metatable called `type`, which it makes if need be. Names that start with
   two underscores are metamethods. */
void bindings_add_methods(lua_State *state, const char *type, const luaL_Reg *methods);

/* Each sets a field of the table on top of the stack. */
static inline void bindings_set_integer(lua_State *state, const char *key, lua_Integer value) {
  lua_pushinteger(state, value);
  lua_setfield(state, -2, key);
}
static inline void bindings_set_boolean(lua_State *state, const char *key, bool value) {
  lua_pushboolean(state, value);
  lua_setfield(state, -2, key);
}
static inline void bindings_set_string(lua_State *state, const char *key, const char *value) {
  lua_pushstring(state, value);
  lua_setfield(state, -2, key);
}

const Pipeline *bindings_pipeline(lua_State *state, LuaBackend *backend);
/* The index of the pass whose number, from 1, is at `index`. It must leave that form or an earlier
   one. */
uint32_t bindings_check_pass(lua_State *state, int index, LuaBackend *backend, Form latest);

/* A node object, which lives as long as the walker or visitor that got it. */
typedef struct NodeHandle {
  LuaBackend *backend;
  Function *function;
  Phase phase;
  NodeId node;
} NodeHandle;

/* Raises an error for anything but a live node. */
NodeHandle bindings_check_node(lua_State *state, int index);
/* Pushes a table from names to nodes and numbers. The nodes are of the same function as the node
   object at `node_index`. */
void bindings_push_captures(lua_State *state, int node_index, const Capture *captures,
                            uint32_t count);

__attribute__((visibility("default"))) int luaopen_ldag_core(lua_State *state);

/* Each adds its functions to the table of `ldag.core`, which is on top of the stack and stays
   there, and its methods to the two types above. They run again when the package is reloaded. */
void bindings_open_backend(lua_State *state);
void bindings_open_heap(lua_State *state);
void bindings_open_module(lua_State *state);
void bindings_open_walker(lua_State *state);
void bindings_open_rules(lua_State *state);
void bindings_open_interpret(lua_State *state);
void bindings_open_jit(lua_State *state);
void bindings_open_builder(lua_State *state);

#endif
