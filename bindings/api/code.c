/* The JIT. An `LdagCode` is a userdata that holds the package's code object, and the registry holds
   that under its own address until it is closed. */
#include "bindings/api/api.h"
#include "bindings/jit.h"
#include "bindings/walk.h"

struct LdagCode {
  LdagCompiler *compiler;
  const Program *program;
};

typedef struct Request {
  LdagCompiler *compiler;
  const char *name, *text;
  size_t size;
  LdagJitOptions options;
} Request;

/* Of the code object on top of the stack. */
static void push_handle(lua_State *state, LdagCompiler *compiler) {
  const LuaCode *object = lua_touserdata(state, -1);
  LdagCode *code = lua_newuserdatauv(state, sizeof *code, 1);
  *code = (LdagCode){compiler, &object->program};
  lua_pushvalue(state, -2);
  lua_setiuservalue(state, -2, 1);
  lua_pushvalue(state, -1);
  lua_rawsetp(state, LUA_REGISTRYINDEX, code);
}

static void push_code_object(lua_State *state, const LdagCode *code) {
  if (lua_rawgetp(state, LUA_REGISTRYINDEX, code) == LUA_TNIL)
    luaL_error(state, "the program is closed, or is another compiler's");
  lua_getiuservalue(state, -1, 1);
  lua_remove(state, -2);
}

static void push_options(lua_State *state, const LdagJitOptions *options) {
  lua_newtable(state);
  lua_newtable(state);
  for (const LdagSymbol *symbol = options->symbols; symbol && symbol->name; symbol++) {
    lua_pushlightuserdata(state, symbol->address);
    lua_setfield(state, -2, symbol->name);
  }
  lua_setfield(state, -2, "symbols");
  api_push_strings(state, options->libraries);
  lua_setfield(state, -2, "libraries");
  if (options->perf_map) bindings_set_boolean(state, "perf_map", true);
  if (!options->into) return;
  push_code_object(state, options->into);
  lua_setfield(state, -2, "into");
}

static int compile(lua_State *state) {
  const Request *request = lua_touserdata(state, 1);
  api_push_module(state, request->name, request->text, request->size);
  push_options(state, &request->options);
  api_call_method(state, "jit", 1);
  if (request->options.into)
    lua_pushlightuserdata(state, request->options.into);
  else
    push_handle(state, request->compiler);
  return 1;
}

static int make_program(lua_State *state) {
  misuse_require(state, "ldag", "program");
  lua_call(state, 0, 1);
  push_handle(state, lua_touserdata(state, 1));
  return 1;
}

static LdagJitResult make_code(LdagCompiler *compiler, lua_CFunction work, void *data) {
  const char *error = api_call(compiler, work, data);
  return (LdagJitResult){error ? NULL : lua_touserdata(compiler->state, 1), error};
}

LdagJitResult ldag_jit(LdagCompiler *compiler, const char *name, const char *text, size_t size,
                       const LdagJitOptions *options) {
  Request request = {compiler, name, text, size, options ? *options : (LdagJitOptions){0}};
  return make_code(compiler, compile, &request);
}

LdagJitResult ldag_program(LdagCompiler *compiler) {
  return make_code(compiler, make_program, compiler);
}

void *ldag_address(const LdagCode *code, const char *name) {
  const Export *export = program_find(code->program, name, strlen(name));
  return export ? program_address(export) : NULL;
}

/* A symbol could hide the method `close`. */
static int close_code(lua_State *state) {
  const LdagCode *code = lua_touserdata(state, 1);
  push_code_object(state, code);
  lua_pushnil(state);
  lua_rawsetp(state, LUA_REGISTRYINDEX, code);
  luaL_callmeta(state, -1, "__close");
  return 0;
}

void ldag_close(LdagCode *code) {
  if (code) api_call(code->compiler, close_code, code);
}
