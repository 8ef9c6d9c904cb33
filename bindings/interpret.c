/* The interpreter as a Lua object. A vector is a list of lanes, an integer of over 64 bits is a
   string of hexadecimal digits, and any lane may be `ldag.poison`.

   The interpreter has an address space of its own. Buffers and strings are lent to it for a call; a
   pointer comes back as one into the buffer that was lent, or else into a copy of its object. */
#include "core/interpret/interpret.h"
#include "bindings/values.h"

#define INTERPRETER_TYPE "ldag.interpreter"
#define POISON_TYPE "ldag.poison"
#define POISON_KEY "ldag.poison.value"

enum { VALUE_MODULE = 1, VALUE_SYMBOLS, VALUE_LIST_BYTES, VALUE_LENT, VALUE_COUNT = VALUE_LENT };
/* Wherever values are converted, the interpreter is at this index of the stack. */
enum { SELF = 1 };

typedef struct LuaInterpreter {
  Arena arena;
  Interpreter *core; /* NULL once it is closed. */
  LuaModule *module;
  Module *program; /* The module itself, or `fork`: what the passes made of it. */
  Module fork;
  bool raw;      /* Every lane of up to 64 bits is a plain integer: its bits. */
  bool finished; /* Whether the last call returned. */
} LuaInterpreter;

/* One request to the core, and its answer. */
typedef struct Request {
  LuaInterpreter *self;
  InterpreterOptions options;
  uint32_t after;
  SymbolId symbol;
  const Signature *signature;
  const uint64_t *arguments;
  uint64_t *results;
  LuaPointer pointer;
  uint64_t address;
  Region region;
  bool found;
} Request;

static void push_poison(lua_State *state) { lua_getfield(state, LUA_REGISTRYINDEX, POISON_KEY); }

static void lend_work(void *data) {
  Request *request = data;
  const LuaPointer *pointer = &request->pointer;
  request->address =
      interpreter_lend(request->self->core, pointer->start, pointer->size, pointer->writable);
}

static void find_work(void *data) {
  Request *request = data;
  Interpreter *core = request->self->core;
  if (request->symbol) request->address = interpreter_symbol_address(core, request->symbol);
  request->found = interpreter_region(core, request->address, &request->region);
}

static const char *to_address(lua_State *state, int index, uint64_t *address) {
  Request request = {.self = lua_touserdata(state, SELF)};
  const char *fault = values_to_pointer(state, index, &request.pointer);
  *address = (uintptr_t)request.pointer.address;
  if (fault || !request.pointer.start) return fault;
  bindings_run(state, request.self->module->backend, lend_work, &request);
  *address += request.address - (uintptr_t)request.pointer.start;
  lua_getiuservalue(state, SELF, VALUE_LENT);
  lua_pushvalue(state, index);
  lua_rawsetp(state, -2, request.pointer.start);
  lua_pop(state, 1);
  return NULL;
}

static const char *to_lane(lua_State *state, int index, Type type, uint64_t *lane) {
  const LuaInterpreter *self = lua_touserdata(state, SELF);
  memset(lane, 0, lane_words(type) * sizeof *lane);
  if (luaL_testudata(state, index, POISON_TYPE)) {
    lane[lane_words(type) - 1] = 1;
    return NULL;
  }
  if (type_is_pointer(type)) return to_address(state, index, lane);
  return values_to_lane(state, index, self->raw ? type_integer(type_bits(type)) : type, lane);
}

/* Anything but a list stands for a vector of equal lanes. */
static const char *to_value(lua_State *state, int index, Type type, uint64_t *value) {
  bool listed = type_is_vector(type) && lua_istable(state, index);
  if (listed && lua_rawlen(state, index) != type_lanes(type))
    return lua_pushfstring(state, "a list of %d lanes expected", (int)type_lanes(type));
  for (unsigned i = 0; i < type_lanes(type); i++, value += lane_words(type)) {
    if (listed)
      lua_rawgeti(state, index, i + 1);
    else
      lua_pushvalue(state, index);
    const char *fault = to_lane(state, lua_gettop(state), type_lane(type), value);
    if (fault) return fault;
    lua_pop(state, 1);
  }
  return NULL;
}

/* Converts the values from `first` on. A fault is raised as `what N of @name: why`. */
static void to_parts(lua_State *state, int first, const Part *parts, uint32_t count,
                     uint64_t *words, const char *what, const char *name) {
  for (uint32_t i = 0; i < count; words += value_words(parts[i++].type)) {
    const char *fault = to_value(state, first + (int)i, parts[i].type, words);
    if (fault) luaL_error(state, "%s %d of @%s: %s", what, (int)i + 1, name, fault);
  }
}

static void push_address(lua_State *state, uint64_t address) {
  Request request = {.self = lua_touserdata(state, SELF), .address = address};
  bindings_run(state, request.self->module->backend, find_work, &request);
  if (!request.found) {
    if (address)
      lua_pushinteger(state, (lua_Integer)address);
    else
      lua_pushnil(state);
    return;
  }
  Region region = request.region;
  lua_getiuservalue(state, SELF, VALUE_LENT);
  if (lua_rawgetp(state, -1, region.bytes) == LUA_TNIL) {
    lua_pop(state, 1);
    memcpy(values_push_buffer(state, region.size)->start, region.bytes, region.size);
  }
  LuaPointer pointer;
  values_to_pointer(state, -1, &pointer);
  pointer.address = pointer.start + (address - region.address);
  values_push_pointer(state, pointer, -1);
  lua_replace(state, -3);
  lua_pop(state, 1);
}

static void push_hexadecimal(lua_State *state, const uint64_t *lane, unsigned bits) {
  char text[2 + MAX_INTEGER_BITS / 4] = {'0', 'x'};
  size_t length = 2;
  for (unsigned i = (bits + 3) / 4; i-- > 0;) {
    uint64_t digit = lane[i / 16] >> i % 16 * 4 & 15;
    if (digit || length > 2 || i == 0) text[length++] = "0123456789abcdef"[digit];
  }
  lua_pushlstring(state, text, length);
}

static void push_lane(lua_State *state, const Part *part, const uint64_t *lane) {
  const LuaInterpreter *self = lua_touserdata(state, SELF);
  Type type = type_lane(part->type);
  if (lane[lane_words(type) - 1])
    push_poison(state);
  else if (type_bits(type) > 64)
    push_hexadecimal(state, lane, type_bits(type));
  else if (self->raw)
    lua_pushinteger(state, (lua_Integer)*lane);
  else if (type_is_pointer(type))
    push_address(state, *lane);
  else
    values_push_word(state, type, values_are_unsigned(part), *lane);
}

static void push_parts(lua_State *state, const Part *parts, uint32_t count, const uint64_t *lane) {
  luaL_checkstack(state, (int)count + LUA_MINSTACK, "too many values");
  for (const Part *part = parts; part != parts + count; part++) {
    bool listed = type_is_vector(part->type);
    if (listed) lua_createtable(state, (int)type_lanes(part->type), 0);
    for (unsigned i = 0; i < type_lanes(part->type); i++, lane += lane_words(part->type)) {
      push_lane(state, part, lane);
      if (listed) lua_rawseti(state, -2, i + 1);
    }
  }
}

/* The registry knows an interpreter only while it runs, so that it can still be collected. */
static int external_body(lua_State *state) {
  Request *request = lua_touserdata(state, 1);
  const Signature *signature = request->signature;
  const char *name = symbol_at(request->self->program, request->symbol)->name;
  lua_settop(state, 0);
  lua_rawgetp(state, LUA_REGISTRYINDEX, request->self);
  lua_getiuservalue(state, SELF, VALUE_SYMBOLS);
  request->found = lua_getfield(state, -1, name) != LUA_TNIL;
  if (!request->found) return 0;
  push_parts(state, signature->arguments, signature->argument_count, request->arguments);
  luaL_checkstack(state, (int)signature->result_count + LUA_MINSTACK, "too many values");
  lua_call(state, (int)signature->argument_count, (int)signature->result_count);
  to_parts(state, 3, signature->results, signature->result_count, request->results, "result", name);
  return 0;
}

static bool call_external(void *user, SymbolId callee, const Signature *signature,
                          const uint64_t *arguments, uint64_t *results) {
  Request request = {
      .self = user, .symbol = callee, .signature = signature, .arguments = arguments};
  request.results = results;
  bindings_call_lua(request.self->module->backend, external_body, &request);
  return request.found;
}

static void create_work(void *data) {
  Request *request = data;
  LuaInterpreter *self = request->self;
  self->program = request->after ? &self->fork : &self->module->core;
  if (request->after)
    backend_transform(&self->module->backend->core, &self->module->core, request->after,
                      &self->fork);
  self->core = interpreter_new(&self->arena, self->program, &request->options);
}

/* native_module:interpreter(after, steps, choice, raw, symbols, list_bytes, list_area) */
static int module_interpreter(lua_State *state) {
  LuaModule *module = bindings_check_module(state, 1);
  Request request = {.after = bindings_check_pass(state, 2, module->backend, FORM_GENERIC)};
  InterpreterOptions *options = &request.options;
  options->step_limit = (uint64_t)luaL_checkinteger(state, 3);
  options->choice = (uint64_t)luaL_checkinteger(state, 4);
  luaL_checktype(state, 6, LUA_TTABLE);
  options->list_bytes = (const uint8_t *)luaL_checkstring(state, 7);
  options->list_size = (uint32_t)lua_rawlen(state, 7);
  options->list_area = (uint32_t)luaL_checkinteger(state, 8);
  options->call_external = call_external;

  options->user = request.self = lua_newuserdatauv(state, sizeof *request.self, VALUE_COUNT);
  *request.self = (LuaInterpreter){.module = module, .raw = lua_toboolean(state, 5)};
  arena_init(&request.self->arena, &module->backend->core.context);
  static const int kept[] = {[VALUE_MODULE] = 1, [VALUE_SYMBOLS] = 6, [VALUE_LIST_BYTES] = 7};
  for (int value = VALUE_MODULE; value <= VALUE_LIST_BYTES; value++) {
    lua_pushvalue(state, kept[value]);
    lua_setiuservalue(state, -2, value);
  }
  luaL_setmetatable(state, INTERPRETER_TYPE);
  if (!bindings_try_pipeline(state, 1, create_work, &request))
    return bindings_failure(state, module->backend);
  return 1;
}

/* Leaves the module on top of the stack. */
static LuaInterpreter *check_interpreter(lua_State *state) {
  LuaInterpreter *self = luaL_checkudata(state, SELF, INTERPRETER_TYPE);
  if (!self->core) luaL_error(state, "the interpreter is closed");
  lua_getiuservalue(state, SELF, VALUE_MODULE);
  bindings_check_module(state, lua_gettop(state));
  return self;
}

static SymbolId check_symbol(lua_State *state, const Module *module, int index) {
  size_t length;
  const char *name = luaL_checklstring(state, index, &length);
  SymbolId symbol = module_find_symbol(module, name, length);
  if (!symbol) luaL_error(state, "%s has no symbol @%s", module->name, name);
  return symbol;
}

static void call_work(void *data) {
  Request *request = data;
  interpreter_call(request->self->core, request->symbol, request->arguments, request->results);
}

static void register_running(lua_State *state, bool running) {
  if (running)
    lua_pushvalue(state, SELF);
  else
    lua_pushnil(state);
  lua_rawsetp(state, LUA_REGISTRYINDEX, lua_touserdata(state, SELF));
}

/* interpreter:call(name, ...) */
static int interpreter_run(lua_State *state) {
  int given = lua_gettop(state) - 2;
  luaL_checkstring(state, 2);
  Request request = {.self = check_interpreter(state)};
  int module_index = lua_gettop(state);
  const Module *module = request.self->program;
  request.symbol = check_symbol(state, module, 2);
  const Symbol *symbol = symbol_at(module, request.symbol);
  const char *name = symbol->name;
  if (symbol->kind == SYMBOL_ALIAS) symbol = symbol_at(module, symbol->aliasee);
  if (symbol->kind != SYMBOL_FUNCTION) return luaL_error(state, "@%s is not a function", name);
  Signature signature = *signature_at(module, symbol->signature);
  if (given != (int)signature.argument_count)
    return luaL_error(state, "@%s takes %d argument%s, got %d", name, (int)signature.argument_count,
                      signature.argument_count == 1 ? "" : "s", given);

  size_t argument_words = parts_words(signature.arguments, signature.argument_count);
  size_t words = argument_words + parts_words(signature.results, signature.result_count);
  uint64_t *arguments = lua_newuserdatauv(state, words * sizeof *arguments, 0);
  request.arguments = arguments;
  request.results = arguments + argument_words;
  interpreter_begin(request.self->core);
  request.self->finished = false;
  lua_newtable(state);
  lua_setiuservalue(state, SELF, VALUE_LENT);
  to_parts(state, 3, signature.arguments, signature.argument_count, arguments, "argument", name);

  register_running(state, true);
  request.self->finished = bindings_try_pipeline(state, module_index, call_work, &request);
  register_running(state, false);
  if (!request.self->finished) return bindings_failure(state, request.self->module->backend);
  push_parts(state, signature.results, signature.result_count, request.results);
  return (int)signature.result_count;
}

/* interpreter:bytes(buffer or name): a list of numbers, `ldag.poison`, and false for "not written".
 */
static int interpreter_bytes(lua_State *state) {
  luaL_checkany(state, 2);
  Request request = {.self = check_interpreter(state)};
  if (!request.self->finished) return luaL_error(state, "no call has returned");
  if (lua_type(state, 2) == LUA_TSTRING) {
    request.symbol = check_symbol(state, request.self->program, 2);
  } else {
    const char *fault = to_address(state, 2, &request.address);
    luaL_argcheck(state, !fault, 2, fault);
  }
  bindings_run(state, request.self->module->backend, find_work, &request);
  luaL_argcheck(state, request.found, 2, "a buffer or the name of a variable expected");
  Region region = request.region;
  lua_newtable(state);
  for (uint64_t first = request.address - region.address, i = first; i < region.size; i++) {
    if (region.unknown[i] & ~region.bytes[i])
      push_poison(state);
    else if (region.unknown[i])
      lua_pushboolean(state, false);
    else
      lua_pushinteger(state, region.bytes[i]);
    lua_rawseti(state, -2, (lua_Integer)(i - first) + 1);
  }
  return 1;
}

static int interpreter_count_choices(lua_State *state) {
  lua_pushinteger(state, (lua_Integer)interpreter_choices(check_interpreter(state)->core));
  return 1;
}

static int interpreter_close(lua_State *state) {
  LuaInterpreter *self = luaL_checkudata(state, SELF, INTERPRETER_TYPE);
  if (lua_rawgetp(state, LUA_REGISTRYINDEX, self) != LUA_TNIL)
    return luaL_error(state, "the interpreter is running");
  self->core = NULL;
  arena_free(&self->arena);
  module_free(&self->fork);
  return 0;
}

static int poison_describe(lua_State *state) {
  lua_pushliteral(state, "poison");
  return 1;
}

void bindings_open_interpret(lua_State *state) {
  static const luaL_Reg methods[] = {{"call", interpreter_run},
                                     {"bytes", interpreter_bytes},
                                     {"choices", interpreter_count_choices},
                                     {"close", interpreter_close},
                                     {"__close", interpreter_close},
                                     {"__gc", interpreter_close},
                                     {NULL, NULL}};
  values_open(state);
  bindings_add_methods(state, INTERPRETER_TYPE, methods);
  bindings_add_methods(state, MODULE_TYPE, (luaL_Reg[]){{"interpreter", module_interpreter}, {0}});
  bindings_add_methods(state, POISON_TYPE, (luaL_Reg[]){{"__tostring", poison_describe}, {0}});

  /* One value for the life of the state, however often the package is loaded. */
  if (lua_getfield(state, LUA_REGISTRYINDEX, POISON_KEY) == LUA_TNIL) {
    lua_newuserdatauv(state, 0, 0);
    luaL_setmetatable(state, POISON_TYPE);
    lua_setfield(state, LUA_REGISTRYINDEX, POISON_KEY);
  }
  lua_pop(state, 1);
  push_poison(state);
  lua_setfield(state, -2, "poison");
}
