/* The Lua package as part of the library, so that a host needs none of its files. */
#include "bindings/api/api.h"
#include <lualib.h>
#include <stdio.h>

/* See files.S. The last has no path. */
typedef struct BundledFile {
  const char *path, *bytes;
  size_t size;
} BundledFile;
extern const BundledFile api_bundled_files[];

/* The linker is given these two modules as shared libraries. */
int luaopen_lpeg(lua_State *state);
int luaopen_lfs(lua_State *state);

static const BundledFile *find_file(const char *stem, const char *ending) {
  size_t length = strlen(stem);
  for (const BundledFile *file = api_bundled_files; file->path; file++)
    if (!strncmp(file->path, stem, length) && !strcmp(file->path + length, ending)) return file;
  return NULL;
}

/* An entry of `package.searchers`. */
static int search_bundle(lua_State *state) {
  const char *name = luaL_checkstring(state, 1), *stem = luaL_gsub(state, name, ".", "/");
  const BundledFile *file = find_file(stem, ".lua");
  if (!file) file = find_file(stem, "/init.lua");
  if (!file) return 0;
  if (luaL_loadbuffer(state, file->bytes, file->size, name) != LUA_OK) lua_error(state);
  return 1;
}

static int close_stream(lua_State *state) {
  const luaL_Stream *stream = lua_touserdata(state, 1);
  return luaL_fileresult(state, fclose(stream->f) == 0, NULL);
}

static void load_image(void *backend) {
  const BundledFile *file = find_file("ldag/stock", ".image");
  matcher_load_lasting(&((Backend *)backend)->matcher, file->bytes, file->size);
}

static int load_bundled_image(lua_State *state) {
  LuaBackend *backend = bindings_check_backend(state, 1);
  bindings_run(state, backend, load_image, &backend->core);
  return 0;
}

/* Gives the image of the stock rules as an open file. */
static int open_bundled_image(lua_State *state) {
  const BundledFile *file = find_file("ldag/stock", ".image");
  luaL_Stream *stream = lua_newuserdatauv(state, sizeof *stream, 0);
  stream->closef = NULL;
  luaL_setmetatable(state, LUA_FILEHANDLE);
  stream->f = fmemopen((void *)file->bytes, file->size, "r");
  if (!stream->f) luaL_error(state, "not enough memory");
  stream->closef = close_stream;
  return 1;
}

static int open_core(lua_State *state) {
  static const luaL_Reg functions[] = {{"load_bundled_image", load_bundled_image},
                                       {"open_bundled_image", open_bundled_image},
                                       {NULL, NULL}};
  luaopen_ldag_core(state);
  luaL_setfuncs(state, functions, 0);
  return 1;
}

void api_open_package(lua_State *state) {
  static const luaL_Reg modules[] = {
      {"ldag.core", open_core}, {"lpeg", luaopen_lpeg}, {"lfs", luaopen_lfs}, {NULL, NULL}};
  int top = lua_gettop(state);
  luaL_openlibs(state);
  luaL_getsubtable(state, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  luaL_setfuncs(state, modules, 0);

  lua_getglobal(state, "os");
  lua_pushnil(state);
  lua_setfield(state, -2, "exit");

  /* Second, after `package.preload`. */
  lua_getglobal(state, "package");
  lua_getfield(state, -1, "searchers");
  for (lua_Integer index = luaL_len(state, -1); index > 1; index--) {
    lua_rawgeti(state, -1, index);
    lua_rawseti(state, -2, index + 1);
  }
  lua_pushcfunction(state, search_bundle);
  lua_rawseti(state, -2, 2);
  lua_settop(state, top);
}
