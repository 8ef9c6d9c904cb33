/* Errors in the use of a graph. They are raised at the line of the script or program, even where
   the package's own Lua stands in between. */
#include "bindings/walk.h"

void misuse_raise(lua_State *state, const char *format, ...) {
  lua_Debug frame;
  int level = 1;
  for (; lua_getstack(state, level, &frame); level++) {
    lua_getinfo(state, "Sl", &frame);
    if (frame.currentline > 0 && !strstr(frame.source, "ldag/builder/")) break;
  }
  luaL_where(state, level);
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(state, format, arguments);
  va_end(arguments);
  lua_concat(state, 2);
  lua_error(state);
  __builtin_unreachable();
}

void misuse_require(lua_State *state, const char *module, const char *field) {
  luaL_checkstack(state, LUA_MINSTACK, NULL);
  lua_getglobal(state, "require");
  lua_pushstring(state, module);
  lua_call(state, 1, 1);
  lua_getfield(state, -1, field);
  lua_replace(state, -2);
}

const char *misuse_describe(lua_State *state, int index) {
  index = lua_absindex(state, index);
  if (lua_isnone(state, index)) return lua_pushliteral(state, "nil");
  misuse_require(state, "ldag.builder.misuse", "describe");
  lua_pushvalue(state, index);
  lua_call(state, 1, 1);
  return lua_tostring(state, -1);
}

void misuse_unknown_key(lua_State *state, int given, const char *subject) {
  misuse_require(state, "ldag.keys", "unknown");
  lua_pushvalue(state, given);
  lua_pushvalue(state, -3);
  lua_call(state, 2, 1);
  misuse_raise(state, "%s: %s", subject, luaL_tolstring(state, -1, NULL));
}

void misuse_check_list(lua_State *state, int index, const char *what) {
  index = lua_absindex(state, index);
  if (!lua_istable(state, index))
    misuse_raise(state, "a list of %s is expected, not %s", what, misuse_describe(state, index));
  bool has_keys = false;
  for (lua_pushnil(state); lua_next(state, index); lua_pop(state, 1))
    has_keys |= !lua_isinteger(state, -2);
  if (!has_keys) return;
  misuse_require(state, "ldag.keys", "stray");
  lua_pushvalue(state, index);
  lua_pushstring(state, what);
  lua_call(state, 2, 1);
  if (lua_isstring(state, -1)) misuse_raise(state, "%s", lua_tostring(state, -1));
  lua_pop(state, 1);
}

void misuse_check_surplus(lua_State *state, int last) {
  int count = lua_gettop(state) - last;
  if (count <= 0) return;
  misuse_require(state, "ldag.keys", "surplus");
  lua_insert(state, last + 1);
  lua_call(state, count, 1);
  if (lua_isstring(state, -1)) misuse_raise(state, "%s", lua_tostring(state, -1));
  lua_pop(state, 1);
}
