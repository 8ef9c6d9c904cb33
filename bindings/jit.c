/* The life of compiled code: linking it, starting it, finding its symbols, and freeing it.

   The code behaves as a small program inside the process. Its constructors run when it is made; its
   destructors and `atexit` handlers run when it is closed; and its `exit` comes back to Lua. */
#include "bindings/jit.h"
#include <stdio.h>
#include <stdlib.h>

extern char **environ;

/* A value of the option `symbols`. */
typedef struct Supplied {
  const char *name;
  bool is_function;
  LuaPointer pointer;
} Supplied;

typedef struct Job {
  LuaModule *module;
  LuaCode *code;
  const Supplied *supplied;
  uint32_t supplied_count;
  NameTable supplied_names;
  const char **libraries;
  size_t library_count;
} Job;

static void hold(LuaCode *code, CodeLife *other) {
  LIST_PUSH(&code->arena, code->held, (LuaCode *)other);
  other->holders++;
}

static void *resolve(void *user, SymbolId id) {
  const Job *job = user;
  LuaCode *code = job->code;
  const Module *module = &job->module->core;
  const Symbol *symbol = symbol_at(module, id);
  const char *name = symbol->name;
  uint32_t found = name_table_get(&job->supplied_names, name, strlen(name));
  if (found) {
    const Supplied *supplied = &job->supplied[found - 1];
    if (supplied->pointer.life) hold(code, supplied->pointer.life);
    if (!supplied->is_function) return supplied->pointer.address;
    if (symbol->kind != SYMBOL_FUNCTION || !symbol->signature)
      context_fail(module->context, "%s: @%s is not declared as a function", module->name, name);
    return jit_make_callback(code, name, signature_at(module, symbol->signature));
  }
  return strcmp(name, "exit") == 0 ? (void *)jit_exit : NULL;
}

static void record_exports(LuaCode *code, const Module *module, uint8_t *const *addresses) {
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    bool is_alias = symbol->kind == SYMBOL_ALIAS;
    const Symbol *meant = is_alias ? symbol_at(module, symbol->aliasee) : symbol;
    if (!(meant->flags & SYMBOL_DEFINED) || symbol->linkage == LINKAGE_INTERNAL ||
        symbol->linkage == LINKAGE_PRIVATE || !addresses[id])
      continue;
    size_t length = strlen(symbol->name);
    uint64_t skipped = is_alias ? (uint64_t)symbol->alias_offset : 0;
    Export export = {.name = arena_string(&code->arena, symbol->name, length),
                     .address = addresses[id],
                     .size = skipped <= meant->size ? meant->size - skipped : 0,
                     .is_function = meant->kind == SYMBOL_FUNCTION,
                     .writable = !(meant->flags & SYMBOL_CONSTANT),
                     .per_thread = meant->thread_model != THREAD_NONE};
    if (export.is_function)
      export.signature = jit_copy_signature(&code->arena, signature_at(module, meant->signature));
    LIST_PUSH(&code->arena, code->exports, export);
    name_table_insert(&code->arena, &code->export_names, export.name, length)->value =
        code->exports.count;
  }
}

static void link_work(void *data) {
  Job *job = data;
  LuaCode *code = job->code;
  Module *module = &job->module->core;
  image_check_target(module);
  LinkRequest request = {.object = backend_compile(&job->module->backend->core, module, true),
                         .arena = &code->arena,
                         .libraries = &code->libraries,
                         .handle = code,
                         .resolve = resolve,
                         .user = job};
  for (size_t i = 0; i < job->library_count; i++)
    libraries_add(&code->libraries, job->libraries[i]);
  for (uint32_t i = 0; i < job->supplied_count; i++) {
    const Supplied *supplied = &job->supplied[i];
    name_table_insert(request.object->arena, &job->supplied_names, supplied->name,
                      strlen(supplied->name))
        ->value = i + 1;
    if (supplied->is_function) request.host_code_size += JIT_CLOSURE_SIZE;
  }
  uint8_t *const *addresses = image_link(&code->image, &request);
  code->has_exit_handlers = code->image.uses_handle;
  record_exports(code, module, addresses);
}

/* Destructors are registered before any constructor runs, so that they run after all handlers. A
   constructor may take the arguments of `main`, of which there are none yet. */
static void start_work(void *data) {
  LuaCode *code = data;
  for (uint32_t i = 0; i < code->image.initializers.count; i++) {
    const Initializer *entry = &code->image.initializers.items[i];
    if (entry->is_destructor) {
      code->has_exit_handlers = true;
      register_exit_handler(entry->function, NULL, code);
    } else {
      ((void (*)(int, char **, char **))entry->function)(0, (char *[]){NULL}, environ);
    }
  }
}

/* Code that this held, and that was closed meanwhile, waits for its own finalizer. */
static void release(LuaCode *code) {
  code->life.closed = true;
  if (code->life.holders) return;
  while (code->held.count) code->held.items[--code->held.count]->life.holders--;
  image_free(&code->image);
  libraries_free(&code->libraries);
  arena_free(&code->arena);
}

/* Leaves the list on the stack. The names point into the table, which the code keeps. */
static void read_symbols(lua_State *state, int table, Job *job) {
  size_t count = 0;
  for (lua_pushnil(state); lua_next(state, table); lua_pop(state, 1)) count++;
  Supplied *next = lua_newuserdatauv(state, count * sizeof *next, 0);
  job->supplied = next;
  job->supplied_count = (uint32_t)count;
  for (lua_pushnil(state); lua_next(state, table); lua_pop(state, 1), next++) {
    if (lua_type(state, -2) != LUA_TSTRING) luaL_error(state, "the keys of 'symbols' are names");
    *next = (Supplied){.name = lua_tostring(state, -2), .is_function = lua_isfunction(state, -1)};
    const char *fault = next->is_function ? NULL : values_to_pointer(state, -1, &next->pointer);
    if (fault) luaL_error(state, "symbol '%s': a function or a %s", next->name, fault);
  }
}

static void read_libraries(lua_State *state, int table, Job *job) {
  job->library_count = lua_rawlen(state, table);
  job->libraries = (const char **)lua_newuserdatauv(state, job->library_count * sizeof(char *), 0);
  for (size_t i = 0; i < job->library_count; i++, lua_pop(state, 1)) {
    if (lua_rawgeti(state, table, (lua_Integer)i + 1) != LUA_TSTRING)
      luaL_error(state, "'libraries' is a list of names");
    job->libraries[i] = lua_tostring(state, -1);
  }
}

/* native_module:jit(symbols, libraries); nothing else may hold the first table. */
static int module_jit(lua_State *state) {
  enum { MODULE = 1, SYMBOLS, LIBRARIES, CODE };
  Job job = {.module = bindings_check_module(state, MODULE)};
  luaL_checktype(state, SYMBOLS, LUA_TTABLE);
  luaL_checktype(state, LIBRARIES, LUA_TTABLE);
  lua_settop(state, LIBRARIES);
  LuaCode *code = job.code = lua_newuserdatauv(state, sizeof *code, CODE_VALUE_COUNT);
  *code = (LuaCode){.libraries.arena = &code->arena};
  arena_init(&code->arena, &job.module->backend->core.context);
  lua_getiuservalue(state, MODULE, MODULE_BACKEND);
  lua_setiuservalue(state, CODE, CODE_BACKEND);
  lua_pushvalue(state, SYMBOLS);
  lua_setiuservalue(state, CODE, CODE_SYMBOLS);
  lua_newtable(state);
  lua_setiuservalue(state, CODE, CODE_FUNCTIONS);
  luaL_setmetatable(state, CODE_TYPE);
  read_symbols(state, SYMBOLS, &job);
  read_libraries(state, LIBRARIES, &job);
  if (job.supplied_count) jit_enrol(state, CODE);

  if (!bindings_try_pipeline(state, MODULE, link_work, &job)) {
    release(code);
    return bindings_failure(state, job.module->backend);
  }
  bindings_report_memory(state, code->image.size);
  Exit exit = code->image.initializers.count ? jit_enter(state, CODE, start_work, code) : (Exit){0};
  lua_settop(state, CODE);
  if (!exit.called) return 1;
  luaL_pushfail(state);
  lua_pushfstring(state, "a constructor called exit(%d)", exit.status);
  return 2;
}

static int finish_once(lua_State *state) {
  Exit exit = jit_enter(state, 1, run_exit_handlers, lua_touserdata(state, 1));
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
  for (bool again = code->has_exit_handlers; again && failures < MAX_FAILURES;) {
    lua_pushcfunction(state, finish_once);
    lua_pushvalue(state, 1);
    bool failed = lua_pcall(state, 1, 1, 0) != LUA_OK;
    again = failed || !lua_isnil(state, -1);
    if (again && !failed) *status = (int)lua_tointeger(state, -1);
    if (!failed || failures++) lua_pop(state, 1);
  }
  return !failures;
}

static int code_close(lua_State *state) {
  LuaCode *code = luaL_checkudata(state, 1, CODE_TYPE);
  if (jit_is_running(code)) return luaL_error(state, "cannot close code while it is running");
  int ignored;
  bool clean = code->life.holders || run_handlers(state, &ignored);
  if (!code->life.holders) code->has_exit_handlers = false;
  release(code);
  return clean ? 0 : lua_error(state);
}

static const Export *find_export(lua_State *state, const char *name, size_t length) {
  const LuaCode *code = luaL_checkudata(state, 1, CODE_TYPE);
  if (code->life.closed) luaL_error(state, "cannot reach @%s: its code is closed", name);
  uint32_t found = name_table_get(&code->export_names, name, length);
  return found ? &code->exports.items[found - 1] : NULL;
}

static void push_address(lua_State *state, const Export *export) {
  LuaCode *code = lua_touserdata(state, 1);
  uint8_t *address = export->address;
  if (export->per_thread) {
    ThreadStorage *storage = &code->image.threads;
    address = threads_address(&(ThreadIndex){storage, {(size_t)(address - storage->initial)}});
  }
  bool writable = export->writable && !export->is_function;
  values_push_pointer(state, (LuaPointer){address, address, export->size, writable, &code->life},
                      1);
}

/* A function for a function, and a pointer for a variable. `close` yields to a symbol of that name.
 */
static int code_index(lua_State *state) {
  const LuaCode *code = luaL_checkudata(state, 1, CODE_TYPE);
  if (lua_type(state, 2) != LUA_TSTRING) return 0;
  lua_getiuservalue(state, 1, CODE_FUNCTIONS);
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
  jit_push_function(state, 1, export);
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

typedef struct Program {
  int (*main)(int count, char **arguments, char **environment);
  char **arguments;
  int count, status;
} Program;

static void main_work(void *data) {
  Program *program = data;
  program->status = program->main(program->count, program->arguments, environ);
}

/* A program may change its arguments, so they are copies. They stay on the stack. */
static void read_arguments(lua_State *state, int table, Program *program) {
  program->count = (int)lua_rawlen(state, table);
  luaL_checkstack(state, program->count + LUA_MINSTACK, "too many arguments");
  size_t size = ((size_t)program->count + 1) * sizeof(char *);
  program->arguments = (char **)values_push_buffer(state, size)->start;
  for (int i = 0; i < program->count; i++) {
    lua_rawgeti(state, table, i + 1);
    const char *text = lua_tolstring(state, -1, &size);
    luaL_argcheck(state, text, table, "a list of strings expected");
    program->arguments[i] = memcpy(values_push_buffer(state, size)->start, text, size);
    lua_replace(state, -2);
  }
}

/* ldag.run(code, arguments) */
static int code_run(lua_State *state) {
  luaL_checktype(state, 2, LUA_TTABLE);
  Program program = {0};
  read_arguments(state, 2, &program);
  const Export *export = find_export(state, "main", strlen("main"));
  if (!export || !export->is_function) {
    luaL_pushfail(state);
    lua_pushliteral(state, "there is no function @main");
    return 2;
  }
  program.main = (int (*)(int, char **, char **))(void *)export->address;
  bool has_status = export->signature.result_count != 0;
  Exit exit = jit_enter(state, 1, main_work, &program);
  int status = exit.called ? exit.status : has_status ? program.status : 0;
  bool clean = run_handlers(state, &status);
  (void)fflush(NULL);
  if (!clean) return lua_error(state);
  lua_pushinteger(state, status);
  return 1;
}

void bindings_open_jit(lua_State *state) {
  static const luaL_Reg metamethods[] = {
      {"__index", code_index}, {"__close", code_close}, {"__gc", code_close}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"address", code_address}, {"run", code_run}, {NULL, NULL}};
  bindings_add_methods(state, CODE_TYPE, metamethods);
  bindings_add_methods(state, MODULE_TYPE, (luaL_Reg[]){{"jit", module_jit}, {0}});
  luaL_setfuncs(state, functions, 0);
}
