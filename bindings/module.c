/* Modules as Lua objects, and the ways out of the pipeline. A module keeps its back end alive. */
#include "bindings/walk.h"
#include "core/graph/cfg.h"
#include "core/target/processor.h"
#include "core/target/target.h"

LuaModule *bindings_check_module(lua_State *state, int index) {
  LuaModule *module = luaL_checkudata(state, index, MODULE_TYPE);
  if (module->working)
    luaL_error(state, "a module that is being compiled cannot be compiled or run");
  if (module->closed) luaL_error(state, "the module has been collected");
  bindings_require_idle(state, module->backend);
  return module;
}

/* The arguments and the result of one piece of core work. */
typedef struct Job {
  LuaModule *module;
  const char *text;
  size_t size;
  FILE *stream;
  Buffer (*produce)(Backend *backend, const Module *module);
  Buffer result;
  const Object *object;
  uint32_t last;
  int visitor;
} Job;

static void initialize(void *data) {
  Job *job = data;
  module_init(&job->module->core, &job->module->backend->core.context, job->text);
}

/* Pushes an empty module of the back end at `backend_index`. It may raise an error. */
static LuaModule *push_module(lua_State *state, int backend_index, const char *name) {
  LuaBackend *backend = bindings_check_backend(state, backend_index);
  LuaModule *module = lua_newuserdatauv(state, sizeof *module, MODULE_VALUE_COUNT);
  *module = (LuaModule){.backend = backend};
  lua_pushvalue(state, backend_index);
  lua_setiuservalue(state, -2, MODULE_BACKEND);
  luaL_setmetatable(state, MODULE_TYPE);
  bindings_run(state, backend, initialize, &(Job){.module = module, .text = name});
  return module;
}

/* Until then the registry has the wrapper of the module that it is a fork of. */
void bindings_push_working_module(lua_State *state, LuaBackend *backend) {
  if (bindings_serves_worker(backend)) luaL_error(state, "the module is for the calling thread");
  lua_rawgetp(state, LUA_REGISTRYINDEX, &backend->working);
  if (backend->working) return;
  misuse_require(state, "ldag.module", "wrap_fork");
  lua_insert(state, -2);
  LuaModule *module = lua_newuserdatauv(state, sizeof *module, MODULE_VALUE_COUNT);
  *module = (LuaModule){.backend = backend, .working = backend->compiling, .closed = true};
  luaL_setmetatable(state, MODULE_TYPE);
  lua_pushvalue(state, -1);
  lua_rotate(state, -4, 1);
  lua_call(state, 2, 1);
  /* A script could take the object out of its wrapper, so the back end holds it too. */
  lua_rotate(state, -2, 1);
  lua_rawsetp(state, LUA_REGISTRYINDEX, &backend->compiling);
  lua_pushvalue(state, -1);
  lua_rawsetp(state, LUA_REGISTRYINDEX, &backend->working);
  module->closed = false;
  backend->working = module;
}

/* (module, wrapper) */
static int module_set_wrapper(lua_State *state) {
  bindings_check_module(state, 1);
  lua_settop(state, 2);
  lua_setiuservalue(state, 1, MODULE_WRAPPER);
  return 0;
}

typedef struct TargetSearch {
  LuaBackend *backend;
  const char *name;
  const Target *found;
} TargetSearch;

static void find_target(void *data) {
  TargetSearch *search = data;
  search->found = target_find(&search->backend->core.context, search->name);
}

/* (backend, name, target or nil, level, processor or nil) */
static int backend_new_module(lua_State *state) {
  TargetSearch search = {.backend = bindings_check_backend(state, 1),
                         .name = luaL_optstring(state, 3, NULL)};
  if (search.name) bindings_run(state, search.backend, find_target, &search);
  const Target *target = search.found;
  luaL_argcheck(state, target || !search.name, 3, "unknown target");
  lua_Integer level = luaL_checkinteger(state, 4);
  const char *cpu = luaL_optstring(state, 5, "");
  Module *module = &push_module(state, 1, luaL_checkstring(state, 2))->core;
  (void)snprintf(module->cpu, sizeof module->cpu, "%s", cpu);
  if (target) processor_find(target, cpu, &module->features);
  module->target = target;
  module->level = (uint8_t)level;
  module->big_endian = target && target->tables->big_endian;
  return 1;
}

static void read_text(void *data) {
  Job *job = data;
  Backend *backend = &job->module->backend->core;
  if (job->stream)
    backend_read_stream(backend, &job->module->core, job->stream);
  else
    backend_read(backend, &job->module->core, job->text, job->size);
}

/* (module, a string or an open file) */
static int module_read(lua_State *state) {
  Job job = {.module = bindings_check_module(state, 1)};
  const luaL_Stream *file = luaL_testudata(state, 2, LUA_FILEHANDLE);
  if (file && file->closef)
    job.stream = file->f;
  else
    job.text = luaL_checklstring(state, 2, &job.size);
  if (!bindings_try_pipeline(state, 1, read_text, &job))
    return bindings_failure(state, job.module->backend);
  lua_pushboolean(state, true);
  return 1;
}

static int module_set_big_endian(lua_State *state) {
  bindings_check_module(state, 1)->core.big_endian = lua_toboolean(state, 2);
  return 0;
}

static int module_target(lua_State *state) {
  const Target *target = bindings_check_module(state, 1)->core.target;
  lua_pushstring(state, target ? target->tables->name : NULL);
  return 1;
}

static int module_assembly_place(lua_State *state) {
  const Module *module = &bindings_check_module(state, 1)->core;
  if (!module->assembly_line) return 0;
  lua_pushfstring(state, "%s:%I:1", module->name, (lua_Integer)module->assembly_line);
  return 1;
}

static void run_producer(void *data) {
  Job *job = data;
  job->result = job->produce(&job->module->backend->core, &job->module->core);
}

static int push_product(lua_State *state,
                        Buffer (*produce)(Backend *backend, const Module *module)) {
  Job job = {.module = bindings_check_module(state, 1), .produce = produce};
  if (!bindings_try_pipeline(state, 1, run_producer, &job))
    return bindings_failure(state, job.module->backend);
  lua_pushlstring(state, job.result.bytes, job.result.size);
  return 1;
}

static int module_combine(lua_State *state) { return push_product(state, backend_combine); }
static int module_object(lua_State *state) { return push_product(state, backend_object); }
static int module_assembly(lua_State *state) { return push_product(state, backend_assembly); }

typedef struct BatchJob {
  Backend *backend;
  FileBatch batch;
  uint32_t done;
} BatchJob;

static void compile_batch(void *data) {
  BatchJob *job = data;
  job->done = backend_compile_files(job->backend, &job->batch);
}

static int push_products(lua_State *state) {
  const BatchJob *job = lua_touserdata(state, 1);
  lua_createtable(state, (int)job->done, 0);
  for (uint32_t index = 0; index < job->done; index++) {
    lua_pushlstring(state, job->batch.products[index].bytes, job->batch.products[index].size);
    lua_rawseti(state, -2, (lua_Integer)index + 1);
  }
  return 1;
}

/* A finalizer that runs while the results are read must not compile something else. */
static int push_results(lua_State *state, LuaBackend *backend, lua_CFunction push, void *data) {
  backend->busy = true;
  lua_pushcfunction(state, push);
  lua_pushlightuserdata(state, data);
  int status = lua_pcall(state, 1, 1, 0);
  backend->busy = false;
  return status == LUA_OK ? 1 : lua_error(state);
}

/* (an empty module as the model, whether assembly is wanted, paths...) gives a list of the first
   files' products: see `backend_compile_files`. */
static int module_compile_files(lua_State *state) {
  LuaModule *model = bindings_check_module(state, 1);
  luaL_checkany(state, 2);
  uint32_t count = (uint32_t)lua_gettop(state) - 2;
  const char **paths = (const char **)lua_newuserdatauv(state, count * sizeof *paths, 0);
  for (uint32_t index = 0; index < count; index++)
    paths[index] = luaL_checkstring(state, (int)index + 3);
  BatchJob job = {.backend = &model->backend->core,
                  .batch = {paths, count, &model->core,
                            lua_toboolean(state, 2) ? backend_assembly : backend_object,
                            lua_newuserdatauv(state, count * sizeof(Buffer), 0)}};
  if (!bindings_try_pipeline(state, 1, compile_batch, &job))
    return bindings_failure(state, model->backend);
  return push_results(state, model->backend, push_products, &job);
}

static void compile_object(void *data) {
  Job *job = data;
  job->object = backend_compile(&job->module->backend->core, &job->module->core, false);
}

static int push_sizes(lua_State *state) {
  const Object *object = lua_touserdata(state, 1);
  const Module *module = object->module;
  lua_newtable(state);
  for (uint32_t index = 0; index < module->bodies.count; index++) {
    SymbolId symbol = module->bodies.items[index];
    if (symbol >= object->definitions.count) continue;
    lua_createtable(state, 0, 2);
    bindings_set_string(state, "name", symbol_at(module, symbol)->name);
    bindings_set_integer(state, "bytes", (lua_Integer)object->definitions.items[symbol].size);
    lua_rawseti(state, -2, (lua_Integer)lua_rawlen(state, -2) + 1);
  }
  return 1;
}

static int module_sizes(lua_State *state) {
  Job job = {.module = bindings_check_module(state, 1)};
  if (!bindings_try_pipeline(state, 1, compile_object, &job))
    return bindings_failure(state, job.module->backend);
  return push_results(state, job.module->backend, push_sizes, (void *)job.object);
}

static void visit_function(void *data, Function *function) {
  const Job *job = data;
  Form form = pass_leaves(&job->module->backend->core.pipeline.passes[job->last]);
  cfg_analyze(function);
  walk_run_visitor(job->module->backend, function,
                   form == FORM_LEGAL ? PHASE_LOWER : form_phase(form), job->visitor);
}

static void visit_functions(void *data) {
  Job *job = data;
  backend_visit(&job->module->backend->core, &job->module->core, job->last, visit_function, job);
}

/* (module, number of a pass from 1, visitor) */
static int module_visit(lua_State *state) {
  Job job = {.module = bindings_check_module(state, 1)};
  job.last = bindings_check_pass(state, 2, job.module->backend, FORM_SELECTED);
  luaL_checktype(state, 3, LUA_TFUNCTION);
  lua_settop(state, 3);
  job.visitor = luaL_ref(state, LUA_REGISTRYINDEX);
  bool succeeded = bindings_try_pipeline(state, 1, visit_functions, &job);
  luaL_unref(state, LUA_REGISTRYINDEX, job.visitor);
  if (!succeeded) return bindings_failure(state, job.module->backend);
  lua_pushboolean(state, true);
  return 1;
}

static int module_collect(lua_State *state) {
  LuaModule *module = luaL_checkudata(state, 1, MODULE_TYPE);
  if (!module->closed) module_free(&module->core);
  module->closed = true;
  return 0;
}

void bindings_open_module(lua_State *state) {
  static const luaL_Reg backend_methods[] = {{"new_module", backend_new_module}, {NULL, NULL}};
  static const luaL_Reg methods[] = {{"read", module_read},
                                     {"set_big_endian", module_set_big_endian},
                                     {"set_wrapper", module_set_wrapper},
                                     {"target", module_target},
                                     {"assembly_place", module_assembly_place},
                                     {"combine", module_combine},
                                     {"object", module_object},
                                     {"assembly", module_assembly},
                                     {"compile_files", module_compile_files},
                                     {"sizes", module_sizes},
                                     {"visit", module_visit},
                                     {"__gc", module_collect},
                                     {NULL, NULL}};
  bindings_add_methods(state, BACKEND_TYPE, backend_methods);
  bindings_add_methods(state, MODULE_TYPE, methods);
}
