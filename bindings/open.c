/* The entry point of `ldag.core`, which is the only symbol that the Lua module exports. */
#include "bindings/bindings.h"
#include "bindings/files.h"
#include "bindings/processes.h"

void bindings_add_methods(lua_State *state, const char *type, const luaL_Reg *methods) {
  if (luaL_newmetatable(state, type)) {
    lua_newtable(state);
    lua_setfield(state, -2, "__index");
    /* Out of reach, so that nobody can call `__gc` on an object that is in use. */
    lua_pushstring(state, type);
    lua_setfield(state, -2, "__metatable");
  }
  lua_getfield(state, -1, "__index");
  for (; methods->name; methods++) {
    bool is_metamethod = methods->name[0] == '_' && methods->name[1] == '_';
    lua_pushcfunction(state, methods->func);
    lua_setfield(state, is_metamethod ? -3 : -2, methods->name);
  }
  lua_pop(state, 2);
}

int luaopen_ldag_core(lua_State *state) {
  luaL_checkversion(state);
  lua_newtable(state);
  bindings_open_backend(state);
  bindings_open_files(state);
  bindings_open_processes(state);
  bindings_open_heap(state);
  bindings_open_module(state);
  bindings_open_walker(state);
  bindings_open_rules(state);
  bindings_open_interpret(state);
  bindings_open_jit(state);
  bindings_open_builder(state);
  return 1;
}
