/* The life of compiled code: linking it, starting it, finding its symbols, and freeing it.

   The code behaves as a small program inside the process. Its constructors run when it is made; its
   destructors and `atexit` handlers run when it is closed; and its `exit` comes back to Lua. */
#include "bindings/jit.h"
#include <stdio.h>
#include <stdlib.h>

#define JIT_TYPE "ldag.jit"
#define JIT_KEY "ldag.jit.state"

extern char **environ;

LuaJit *jit_of(lua_State *state) {
  lua_getfield(state, LUA_REGISTRYINDEX, JIT_KEY);
  LuaJit *jit = lua_touserdata(state, -1);
  lua_pop(state, 1);
  return jit;
}

static int collect_jit(lua_State *state) {
  LuaJit *jit = luaL_checkudata(state, 1, JIT_TYPE);
  pages_free(&jit->core.pages);
  return 0;
}

void jit_push_table(lua_State *state, int code_index, int which) {
  code_index = lua_absindex(state, code_index);
  if (lua_getiuservalue(state, code_index, which) != LUA_TNIL) return;
  lua_pop(state, 1);
  lua_newtable(state);
  lua_pushvalue(state, -1);
  lua_setiuservalue(state, code_index, which);
}

/* Code and callbacks both start with their life. */
void jit_hold(lua_State *state, int code_index, int owner_index) {
  LuaCode *code = lua_touserdata(state, code_index);
  CodeLife *life = lua_touserdata(state, owner_index);
  if (life == &code->life) return;
  int top = lua_gettop(state);
  lua_pushvalue(state, owner_index);
  jit_push_table(state, code_index, CODE_KEPT);
  if (lua_rawgetp(state, -1, life) == LUA_TNIL) {
    lua_pushvalue(state, top + 1);
    lua_rawsetp(state, top + 2, life);
    size_t count = code->held_count;
    if ((count & (count + 1)) == 0) {
      void *grown = realloc((void *)code->held, (2 * count + 1) * sizeof(void *));
      if (!grown) luaL_error(state, "not enough memory");
      code->held = (CodeLife **)grown;
    }
    code->held[code->held_count++] = life;
    life->holders++;
  }
  lua_settop(state, top);
}

static void free_code(CodeLife *life) {
  LuaCode *code = (LuaCode *)life;
  program_free(&code->program);
  while (code->held_count) life_release(code->held[--code->held_count]);
  free((void *)code->held);
  code->held = NULL;
}

static LuaCode *push_code(lua_State *state, bool grows) {
  LuaCode *code = lua_newuserdatauv(state, sizeof *code, CODE_VALUE_COUNT);
  *code = (LuaCode){0};
  program_init(&code->program, &jit_of(state)->core, grows);
  luaL_setmetatable(state, CODE_TYPE);
  return code;
}

/* ldag.program() */
static int new_program(lua_State *state) {
  push_code(state, true);
  return 1;
}

/* The stack of `module_jit`. SYMBOLS and FORMS are by name. STRUCTS has the number of each
   signature that passes a struct, as a key. */
enum { MODULE = 1, SYMBOLS, LIBRARIES, FORMS, STRUCTS, PERF_MAP, CODE };

/* A value of the option `symbols`. */
typedef struct Supplied {
  const char *name;
  Callback *callback; /* Or NULL. */
  LuaPointer pointer;
} Supplied;

typedef struct Job {
  Addition addition;
  lua_State *state;
  LuaModule *module;
  LuaCode *code;
  Supplied *supplied;
  uint32_t supplied_count;
  NameTable supplied_names;
  Arena names_arena;
  const char **libraries;
  size_t library_count;
} Job;

static bool supply(void *user, const Module *module, const Symbol *symbol, void **address) {
  const Job *job = user;
  uint32_t found = name_table_get(&job->supplied_names, symbol->name, strlen(symbol->name));
  if (!found) {
    *address = (void *)jit_exit;
    return strcmp(symbol->name, "exit") == 0 &&
           !program_find(job->addition.program, symbol->name, strlen(symbol->name));
  }
  const Supplied *supplied = &job->supplied[found - 1];
  *address = supplied->pointer.address;
  if (!supplied->callback) return true;
  if (symbol->kind != SYMBOL_FUNCTION || !symbol->signature)
    context_fail(module->context, "%s: @%s is not declared as a function", module->name,
                 symbol->name);
  Buffer name = {.arena = &job->module->backend->core.output};
  buffer_format(&name, "@%s", symbol->name);
  const char *fault = jit_start_callback(supplied->callback, buffer_string(&name),
                                         signature_at(module, symbol->signature));
  if (fault) context_fail(module->context, "@%s cannot be a Lua function: %s", symbol->name, fault);
  *address = jit_callback_address(supplied->callback);
  return true;
}

/* Parts do not say which struct they came from. A raw read raises no error. */
static bool accepts_callee(void *user, SignatureId signature) {
  const Job *job = user;
  bool has_struct = lua_rawgeti(job->state, STRUCTS, signature) != LUA_TNIL;
  lua_pop(job->state, 1);
  const Signature *parts = signature_at(&job->module->core, signature);
  for (uint32_t i = 0; i < parts->argument_count; i++)
    if (parts->arguments[i].shape) has_struct = true;
  return !has_struct;
}

static bool supplies(void *user, const char *name) {
  const Job *job = user;
  return name_table_get(&job->supplied_names, name, strlen(name)) != 0;
}

static void link_work(void *data) {
  Job *job = data;
  for (uint32_t i = 0; i < job->supplied_count; i++) {
    const char *name = job->supplied[i].name;
    name_table_insert(&job->names_arena, &job->supplied_names, name, strlen(name))->value = i + 1;
  }
  const Module *module = addition_begin(&job->addition);
  const Object *object = backend_compile(&job->module->backend->core, module, true);
  for (size_t i = 0; i < job->library_count; i++)
    libraries_add(&job->addition.program->libraries, job->libraries[i]);
  addition_link(&job->addition, object);
}

/* A walker runs Lua, which must neither close the program nor add to it. */
static void add_work(void *data) {
  Job *job = data;
  Context *context = job->module->core.context;
  if (job->code->life.closed) context_fail(context, "the program is closed");
  job->code->is_growing = true;
  arena_init(&job->names_arena, context);
  bool succeeded = context_protect(context, link_work, job);
  addition_end(&job->addition);
  arena_free(&job->names_arena);
  job->code->is_growing = false;
  if (!succeeded) context_fail(context, "%s", context->message);
}

static void start_work(void *data) {
  const Addition *addition = data;
  program_start(addition->program, addition->image);
}

/* Leaves the list on the stack. In SYMBOLS, a callback takes the place of each function. */
static void read_symbols(lua_State *state, Job *job) {
  size_t count = 0;
  for (lua_pushnil(state); lua_next(state, SYMBOLS); lua_pop(state, 1)) count++;
  Supplied *next = job->supplied = lua_newuserdatauv(state, count * sizeof *next, 0);
  job->supplied_count = (uint32_t)count;
  int key = lua_gettop(state) + 1, value = key + 1;
  for (lua_pushnil(state); lua_next(state, SYMBOLS); lua_settop(state, key), next++) {
    if (lua_type(state, key) != LUA_TSTRING) luaL_error(state, "the keys of 'symbols' are names");
    *next = (Supplied){.name = lua_tostring(state, key)};
    if (lua_isfunction(state, value)) {
      lua_getfield(state, FORMS, next->name);
      next->callback = jit_push_callback(state, value, value + 1, CODE);
      lua_setfield(state, SYMBOLS, next->name);
      continue;
    }
    const char *fault = values_to_pointer(state, value, &next->pointer);
    if (fault) luaL_error(state, "symbol '%s': a function or a %s", next->name, fault);
  }
}

/* Keeps the values of the symbols that the module names, and the callbacks that were started. */
static void keep_symbols(lua_State *state, const Job *job) {
  jit_push_table(state, CODE, CODE_KEPT);
  int kept = lua_gettop(state), value = kept + 1;
  for (uint32_t i = 0; i < job->supplied_count; i++, lua_settop(state, kept)) {
    const Supplied *supplied = &job->supplied[i];
    lua_getfield(state, SYMBOLS, supplied->name);
    if (supplied->callback) {
      if (jit_callback_address(supplied->callback)) jit_hold(state, CODE, value);
    } else if (module_find_symbol(&job->module->core, supplied->name, strlen(supplied->name))) {
      if (supplied->pointer.life) {
        lua_getiuservalue(state, value, 1);
        jit_hold(state, CODE, value + 1);
      }
      lua_pushvalue(state, value);
      lua_pushboolean(state, true);
      lua_rawset(state, kept);
    }
  }
}

/* A function that is replaced gets the forms of its new definition. */
static void record_forms(lua_State *state, const Job *job) {
  const Module *module = &job->module->core;
  lua_pushnil(state);
  if (!job->addition.program->grows && !lua_next(state, FORMS)) return;
  jit_push_table(state, CODE, CODE_FORMS);
  jit_push_table(state, CODE, CODE_FUNCTIONS);
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    if (!program_exports(module, symbol)) continue;
    lua_getfield(state, FORMS, symbol->name);
    lua_setfield(state, -3, symbol->name);
    lua_pushnil(state);
    lua_setfield(state, -2, symbol->name);
  }
}

static void read_libraries(lua_State *state, Job *job) {
  job->library_count = lua_rawlen(state, LIBRARIES);
  job->libraries = (const char **)lua_newuserdatauv(state, job->library_count * sizeof(char *), 0);
  for (size_t i = 0; i < job->library_count; i++, lua_pop(state, 1)) {
    if (lua_rawgeti(state, LIBRARIES, (lua_Integer)i + 1) != LUA_TSTRING)
      luaL_error(state, "'libraries' is a list of names");
    job->libraries[i] = lua_tostring(state, -1);
  }
}

static LuaCode *choose_code(lua_State *state) {
  if (lua_isnil(state, CODE)) {
    push_code(state, false);
    lua_replace(state, CODE);
    return lua_touserdata(state, CODE);
  }
  LuaCode *code = luaL_testudata(state, CODE, CODE_TYPE);
  if (!code || !code->program.grows) luaL_error(state, "'into' is what ldag.program gives");
  if (code->life.closed) luaL_error(state, "the program is closed");
  if (code->is_growing) luaL_error(state, "the program is busy with another module");
  return code;
}

/* native_module:jit(...); nothing else may hold the table of symbols. */
static int module_jit(lua_State *state) {
  Job job = {.state = state, .module = bindings_check_module(state, MODULE)};
  for (int table = SYMBOLS; table <= STRUCTS; table++) luaL_checktype(state, table, LUA_TTABLE);
  lua_settop(state, CODE);
  LuaCode *code = job.code = choose_code(state);
  read_symbols(state, &job);
  read_libraries(state, &job);
  job.addition = (Addition){.program = &code->program,
                            .module = &job.module->core,
                            .supply = supply,
                            .supplies = supplies,
                            .accepts_callee = accepts_callee,
                            .user = &job,
                            .perf_map = lua_type(state, PERF_MAP) == LUA_TSTRING ? PERF_LINES
                                        : lua_toboolean(state, PERF_MAP)         ? PERF_FUNCTIONS
                                                                                 : PERF_NOTHING};
  lua_getiuservalue(state, MODULE, MODULE_BACKEND);
  lua_setiuservalue(state, CODE, CODE_BACKEND);
  code->program.arena.context = job.module->core.context;

  if (!bindings_try_pipeline(state, MODULE, add_work, &job)) {
    if (!code->program.grows) free_code(&code->life);
    return bindings_failure(state, job.module->backend);
  }
  if (job.supplied_count) keep_symbols(state, &job);
  record_forms(state, &job);
  if (code->life.closed) return luaL_error(state, "the program is closed");
  const Image *image = job.addition.image;
  size_t size = 0;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) size += image->memory.extents[i].size;
  Exit exit =
      image->initializers.count ? jit_enter(state, CODE, start_work, &job.addition) : (Exit){0};
  bindings_report_memory(state, size);
  lua_settop(state, CODE);
  if (!exit.called) return 1;
  luaL_pushfail(state);
  lua_pushfstring(state, "a constructor called exit(%d)", exit.status);
  return 2;
}

static void finish_work(void *program) { program_finish(program); }

static int finish_once(lua_State *state) {
  LuaCode *code = lua_touserdata(state, 1);
  Exit exit = jit_enter(state, 1, finish_work, &code->program);
  lua_pushinteger(state, exit.status);
  return exit.called;
}

/* Runs every handler of the code at index 1, even past one that fails or exits: a handler that was
   left in the list would be called when the process ends. Pushes the first error, if there is one.
 */
static bool run_handlers(lua_State *state, int *status) {
  enum { MAX_FAILURES = 1000 };
  const LuaCode *code = lua_touserdata(state, 1);
  int failures = 0;
  for (bool again = code->program.has_exit_handlers; again && failures < MAX_FAILURES;) {
    lua_pushcfunction(state, finish_once);
    lua_pushvalue(state, 1);
    bool failed = lua_pcall(state, 1, 1, 0) != LUA_OK;
    again = failed || !lua_isnil(state, -1);
    if (again && !failed) *status = (int)lua_tointeger(state, -1);
    if (!failed || failures++) lua_pop(state, 1);
  }
  return !failures;
}

/* Code that other code is linked against keeps its memory, and its handlers, until it is collected.
 */
static int code_close(lua_State *state) {
  LuaCode *code = luaL_checkudata(state, 1, CODE_TYPE);
  if (code->life.running || code->is_growing)
    return luaL_error(state, "cannot close code while it is running");
  int ignored;
  bool clean = code->life.holders || run_handlers(state, &ignored);
  code->life.closed = true;
  if (!code->life.holders) free_code(&code->life);
  return clean ? 0 : lua_error(state);
}

/* Whatever still holds it is being collected too. */
static int code_collect(lua_State *state) {
  LuaCode *code = luaL_checkudata(state, 1, CODE_TYPE);
  int ignored;
  bool clean = run_handlers(state, &ignored);
  code->life.closed = true;
  life_abandon(&code->life, free_code);
  return clean ? 0 : lua_error(state);
}

static const Export *find_export(lua_State *state, const char *name, size_t length) {
  const LuaCode *code = luaL_checkudata(state, 1, CODE_TYPE);
  if (code->life.closed) luaL_error(state, "cannot reach @%s: its code is closed", name);
  return program_find(&code->program, name, length);
}

static void push_address(lua_State *state, const Export *export) {
  LuaCode *code = lua_touserdata(state, 1);
  uint8_t *address = program_address(export);
  values_push_pointer(
      state, (LuaPointer){address, address, export->size, export->writable, &code->life}, 1);
}

/* A function for a function, and a pointer for a variable. `close` yields to a symbol of that name.
 */
static int code_index(lua_State *state) {
  const LuaCode *code = luaL_checkudata(state, 1, CODE_TYPE);
  if (lua_type(state, 2) != LUA_TSTRING) return 0;
  lua_settop(state, 2);
  jit_push_table(state, 1, CODE_FUNCTIONS);
  lua_pushvalue(state, 2);
  if (lua_rawget(state, 3) != LUA_TNIL) return 1;
  size_t length;
  const char *name = lua_tolstring(state, 2, &length);
  bool is_close = strcmp(name, "close") == 0;
  const Export *export = is_close && code->life.closed ? NULL : find_export(state, name, length);
  if (!export) {
    lua_pushcfunction(state, code_close);
    return is_close;
  }
  if (!export->is_function) {
    push_address(state, export);
    return 1;
  }
  if (lua_getiuservalue(state, 1, CODE_FORMS) != LUA_TNIL) lua_getfield(state, -1, name);
  jit_push_function(state, 1, export, lua_gettop(state));
  lua_pushvalue(state, -1);
  lua_setfield(state, 3, name);
  return 1;
}

/* ldag.address(code, name) */
static int code_address(lua_State *state) {
  size_t length;
  const char *name = luaL_checklstring(state, 2, &length);
  const Export *export = find_export(state, name, length);
  if (!export) return luaL_error(state, "the code exports no @%s", name);
  push_address(state, export);
  return 1;
}

typedef struct Command {
  int (*main)(int count, char **arguments, char **environment);
  char **arguments;
  int count, status;
} Command;

static void main_work(void *data) {
  Command *command = data;
  command->status = command->main(command->count, command->arguments, environ);
}

/* A program may change its arguments, so they are copies. They stay on the stack. */
static void read_arguments(lua_State *state, int table, Command *command) {
  command->count = (int)lua_rawlen(state, table);
  luaL_checkstack(state, command->count + LUA_MINSTACK, "too many arguments");
  size_t size = ((size_t)command->count + 1) * sizeof(char *);
  command->arguments = (char **)values_push_buffer(state, size)->start;
  for (int i = 0; i < command->count; i++) {
    lua_rawgeti(state, table, i + 1);
    const char *text = lua_tolstring(state, -1, &size);
    luaL_argcheck(state, text, table, "a list of strings expected");
    command->arguments[i] = memcpy(values_push_buffer(state, size)->start, text, size);
    lua_replace(state, -2);
  }
}

/* ldag.run(code, arguments) */
static int code_run(lua_State *state) {
  luaL_checktype(state, 2, LUA_TTABLE);
  Command command = {0};
  read_arguments(state, 2, &command);
  const Export *export = find_export(state, "main", strlen("main"));
  if (!export || !export->is_function) {
    luaL_pushfail(state);
    lua_pushliteral(state, "there is no function @main");
    return 2;
  }
  command.main = (int (*)(int, char **, char **))(void *)export->address;
  bool has_status = export->signature.result_count != 0;
  Exit exit = jit_enter(state, 1, main_work, &command);
  int status = exit.called ? exit.status : has_status ? command.status : 0;
  bool clean = run_handlers(state, &status);
  (void)fflush(NULL);
  if (!clean) return lua_error(state);
  lua_pushinteger(state, status);
  return 1;
}

void bindings_open_jit(lua_State *state) {
  static const luaL_Reg metamethods[] = {
      {"__index", code_index}, {"__close", code_close}, {"__gc", code_collect}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"address", code_address}, {"run", code_run}, {"program", new_program}, {NULL, NULL}};
  bindings_add_methods(state, CODE_TYPE, metamethods);
  bindings_add_methods(state, MODULE_TYPE, (luaL_Reg[]){{"jit", module_jit}, {0}});
  luaL_setfuncs(state, functions, 0);
  jit_open_parts(state);
  jit_open_calls(state);
  jit_open_callbacks(state);
  if (jit_of(state)) return;
  bindings_add_methods(state, JIT_TYPE, (luaL_Reg[]){{"__gc", collect_jit}, {0}});
  memset(lua_newuserdatauv(state, sizeof(LuaJit), 0), 0, sizeof(LuaJit));
  luaL_setmetatable(state, JIT_TYPE);
  lua_setfield(state, LUA_REGISTRYINDEX, JIT_KEY);
}
