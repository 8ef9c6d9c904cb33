/* Lua functions that native code can call. Each is a libffi closure, written into the JIT's own
   pages, since libffi's allocator may map writable code. */
#include "bindings/jit.h"
#include <stdlib.h>

/* A weak table from the address of each callback to its object. */
#define ENROLLED_KEY "ldag.callbacks"

enum { CALLBACK_FUNCTION = 1, CALLBACK_FORMS, CALLBACK_CODE, CALLBACK_VALUE_COUNT = CALLBACK_CODE };

/* One block from `malloc`. The arrays and the name follow. */
typedef struct Details {
  Interface interface;
  Signature signature;
  const char *name;
} Details;

struct Callback {
  CodeLife life;
  LuaJit *jit;
  LuaCode *code; /* That it was made for, or NULL. */
  Allotment memory;
  Details *details;
};

typedef struct Invocation {
  const Callback *callback;
  const uint64_t *arguments;
  uint64_t *results;
} Invocation;

/* The stack of `invoke`. */
enum { INVOCATION = 1, SELF, CODE, FORMS, FUNCTION };

/* A struct in memory is copied, since Lua may keep it. */
static void push_part(lua_State *state, const Invocation *invocation, uint32_t index) {
  const Part *part = &invocation->callback->details->signature.arguments[index];
  uint64_t word = invocation->arguments[index];
  if (part->flags & PART_BY_VALUE)
    memcpy(values_push_buffer(state, part->size)->start, address_from_word(word), part->size);
  else
    jit_push_word(state, lua_isnil(state, CODE) ? 0 : CODE, 0, part, word);
}

/* Gives the number of values that native code may now point into. */
static int store_results(lua_State *state, const Invocation *invocation, StructForm form) {
  const Signature *signature = &invocation->callback->details->signature;
  const char *fault = form.exists ? jit_take_apart(state, FORMS, 0, FUNCTION) : NULL;
  int first = FUNCTION + form.exists;
  bool has_pointers = form.exists;
  if (!fault && form.size) {
    uint64_t source;
    fault = jit_to_word(state, first, signature->arguments, &source);
    if (!fault)
      memmove(address_from_word(invocation->arguments[0]), address_from_word(source), form.size);
  }
  for (int i = 0; !fault && i < (int)signature->result_count; i++) {
    fault = jit_to_word(state, first + i, &signature->results[i], &invocation->results[i]);
    if (signature->results[i].type == TYPE_POINTER) has_pointers = true;
  }
  if (fault)
    luaL_error(state, "the result of the Lua function for %s: %s",
               invocation->callback->details->name, fault);
  if (!has_pointers) return 0;
  /* Of a struct, only a table can hold on to anything. */
  if (form.exists) lua_settop(state, lua_istable(state, FUNCTION) ? FUNCTION : FORMS);
  return lua_gettop(state) - FORMS;
}

static int invoke(lua_State *state) {
  const Invocation *invocation = lua_touserdata(state, INVOCATION);
  const Signature *signature = &invocation->callback->details->signature;
  luaL_checkstack(state, (int)signature->argument_count + LUA_MINSTACK, NULL);
  lua_getiuservalue(state, SELF, CALLBACK_FORMS);
  lua_getiuservalue(state, SELF, CALLBACK_FUNCTION);
  StructForm result = jit_form(state, FORMS, 0);
  int position = 0;
  for (uint32_t next = result.size != 0; next < signature->argument_count;) {
    StructForm form = jit_form(state, FORMS, ++position);
    for (uint32_t i = 0; i < form.parts; i++) push_part(state, invocation, next++);
    if (form.exists) jit_put_together(state, FORMS, position, form.parts);
  }
  lua_call(state, position, result.exists ? 1 : (int)signature->result_count);
  return store_results(state, invocation, result);
}

/* Pushes the callback's object, and the code that pointers are tied to or nil. While code is being
   finalized, only that code still knows its callbacks. */
static void push_owners(lua_State *state, const Callback *callback, const LuaCode *entered) {
  int code =
      entered && lua_touserdata(state, lua_upvalueindex(1)) == entered ? lua_upvalueindex(1) : 0;
  lua_getfield(state, LUA_REGISTRYINDEX, ENROLLED_KEY);
  if (lua_rawgetp(state, -1, callback) == LUA_TNIL && code) {
    lua_pop(state, 2);
    jit_push_table(state, code, CODE_KEPT);
    lua_rawgetp(state, -1, callback);
  }
  if (lua_isnil(state, -1))
    luaL_error(state, "the Lua function for %s is gone", callback->details->name);
  lua_replace(state, -2);
  if (lua_getiuservalue(state, -1, CALLBACK_CODE) == LUA_TNIL && code) lua_copy(state, code, -1);
}

/* Native code may keep a string or a buffer that it was given until it returns to Lua. They are
   the values above `top`, and go into a table that takes their place. */
static const void *keep_results(lua_State *state, int top, const void *kept) {
  if (lua_gettop(state) == top) return kept;
  if (!kept || !top || lua_topointer(state, top) != kept) {
    lua_newtable(state);
    lua_insert(state, ++top);
  }
  while (lua_gettop(state) > top) lua_rawsetp(state, top, lua_topointer(state, -1));
  return lua_topointer(state, top);
}

static void count_running(const Callback *callback, CodeLife *entered, int change) {
  if (entered) entered->running += change;
  if (callback->code) callback->code->life.running += change;
}

static void run_lua(const Invocation *invocation) {
  const Callback *callback = invocation->callback;
  Running running = jit_running;
  lua_State *state = running.state;
  if (!state) {
    callback->jit->stray_callback = callback->details->name;
    return;
  }
  jit_running = (Running){0};
  int top = lua_gettop(state);
  luaL_checkstack(state, LUA_MINSTACK, NULL);
  lua_pushcfunction(state, invoke);
  lua_pushlightuserdata(state, (void *)invocation);
  push_owners(state, callback, running.callee->code);
  count_running(callback, running.callee->life, 1);
  int status = lua_pcall(state, CODE, LUA_MULTRET, 0);
  count_running(callback, running.callee->life, -1);
  if (status != LUA_OK) lua_error(state);
  running.kept = keep_results(state, top, running.kept);
  jit_running = running;
}

/* Lua may free the callback, so the types of the results are copied first. */
static void run_callback(ffi_cif *cif, void *result, void **places, void *data) {
  (void)cif;
  const Callback *callback = data;
  Signature signature = callback->details->signature;
  uint64_t arguments[MAX_ARGUMENTS], results[MAX_MEMBERS] = {0};
  Part parts[MAX_MEMBERS];
  jit_receive_words(&signature, places, result, arguments);
  signature.results = memcpy(parts, signature.results, signature.result_count * sizeof *parts);
  run_lua(&(Invocation){callback, arguments, results});
  jit_return_words(&signature, results, result);
}

static void free_callback(CodeLife *life) {
  Callback *callback = (Callback *)life;
  const char *name = callback->details ? callback->details->name : NULL;
  atomic_compare_exchange_strong(&callback->jit->stray_callback, &name, NULL);
  pages_release(&callback->memory);
  free(callback->details);
  callback->details = NULL;
}

static int collect_callback(lua_State *state) {
  Callback *callback = luaL_checkudata(state, 1, CALLBACK_TYPE);
  callback->life.closed = true;
  life_abandon(&callback->life, free_callback);
  return 0;
}

static void push_weak_table(lua_State *state, const char *mode) {
  lua_newtable(state);
  lua_newtable(state);
  lua_pushstring(state, mode);
  lua_setfield(state, -2, "__mode");
  lua_setmetatable(state, -2);
}

Callback *jit_push_callback(lua_State *state, int function, int forms, int code_index) {
  const int values[] = {
      [CALLBACK_FUNCTION] = function, [CALLBACK_FORMS] = forms, [CALLBACK_CODE] = code_index};
  Callback *callback = lua_newuserdatauv(state, sizeof *callback, CALLBACK_VALUE_COUNT);
  *callback = (Callback){.jit = jit_of(state)};
  if (code_index) callback->code = lua_touserdata(state, code_index);
  luaL_setmetatable(state, CALLBACK_TYPE);
  for (int which = 1; which <= CALLBACK_VALUE_COUNT; which++) {
    if (!values[which]) continue;
    lua_pushvalue(state, values[which]);
    lua_setiuservalue(state, -2, which);
  }
  lua_getfield(state, LUA_REGISTRYINDEX, ENROLLED_KEY);
  lua_pushvalue(state, -2);
  lua_rawsetp(state, -2, callback);
  lua_pop(state, 1);
  return callback;
}

const char *jit_start_callback(Callback *callback, const char *name, const Signature *signature) {
  static const char no_form[] = "its signature has no Lua form", no_memory[] = "not enough memory";
  if (!jit_is_convertible(signature)) return no_form;
  size_t count = signature->argument_count, part_count = count + signature->result_count;
  size_t name_size = strlen(name) + 1;
  Details *details = malloc(sizeof *details + count * (sizeof(ffi_type) + sizeof(void *)) +
                            part_count * sizeof(Part) + name_size);
  if (!details) return no_memory;
  callback->details = details;
  ffi_type *structs = (ffi_type *)(details + 1), **types = (ffi_type **)(structs + count);
  Part *parts = (Part *)(types + count);
  details->signature = jit_copy_signature(signature, parts);
  details->name = memcpy(parts + part_count, name, name_size);
  if (!jit_prepare(&details->interface, signature, types, structs, (unsigned)count)) return no_form;

  Extent *code = &callback->memory.extents[SEGMENT_CODE];
  *code = (Extent){.size = sizeof(ffi_closure), .alignment = _Alignof(max_align_t)};
  /* On POWER, libffi flushes the cache at the closure's final address. */
  bool is_made = pages_allot(&callback->jit->core.pages, &callback->memory) &&
                 pages_reveal_code(&callback->memory) &&
                 ffi_prep_closure_loc((ffi_closure *)code->draft, &details->interface.cif,
                                      run_callback, callback, code->start) == FFI_OK &&
                 pages_publish(&callback->memory);
  if (!is_made) pages_release(&callback->memory);
  return is_made ? NULL : no_memory;
}

void *jit_callback_address(const Callback *callback) {
  return callback->memory.extents[SEGMENT_CODE].start;
}

static void start_or_raise(lua_State *state, Callback *callback, const Signature *signature) {
  const char *fault = jit_start_callback(callback, "a callback", signature);
  if (fault) luaL_error(state, "cannot make a callback: %s", fault);
}

/* Each function has a table of its callbacks, by their use. It is there while the function is. */
Callback *jit_callback_for(lua_State *state, int code_index, int function, const CalledAs *use) {
  int result = lua_gettop(state) + 1;
  if (lua_getiuservalue(state, code_index, CODE_CALLBACKS) == LUA_TNIL) {
    push_weak_table(state, "k");
    lua_copy(state, -1, result);
    lua_setiuservalue(state, code_index, CODE_CALLBACKS);
  }
  lua_pushvalue(state, function);
  if (lua_rawget(state, result) == LUA_TNIL) {
    lua_newtable(state);
    lua_pushvalue(state, function);
    lua_pushvalue(state, -2);
    lua_rawset(state, result);
  }
  int by_use = lua_gettop(state);
  Callback *callback =
      lua_rawgetp(state, by_use, use) != LUA_TNIL ? lua_touserdata(state, -1) : NULL;
  /* A finalizer may have brought the function back to life. */
  if (!callback || callback->life.closed) {
    callback = jit_push_callback(state, function, 0, code_index);
    start_or_raise(state, callback, use->signature);
    if (use->is_kept) jit_hold(state, code_index, -1);
    lua_pushvalue(state, -1);
    lua_rawsetp(state, by_use, use);
  }
  lua_copy(state, -1, result);
  lua_settop(state, result);
  return callback;
}

/* core.callback(function, native_module, name, forms): the signature is that function's. */
static int new_callback(lua_State *state) {
  enum { LUA_FUNCTION = 1, MODULE, NAME, ITS_FORMS };
  luaL_checktype(state, LUA_FUNCTION, LUA_TFUNCTION);
  lua_settop(state, ITS_FORMS);
  Callback *callback = jit_push_callback(state, LUA_FUNCTION, ITS_FORMS, 0);
  start_or_raise(state, callback, jit_check_signature(state, MODULE));
  uint8_t *address = jit_callback_address(callback);
  values_push_pointer(state, (LuaPointer){address, address, 0, false, &callback->life}, -1);
  return 1;
}

void jit_open_callbacks(lua_State *state) {
  if (lua_getfield(state, LUA_REGISTRYINDEX, ENROLLED_KEY) == LUA_TNIL) {
    push_weak_table(state, "v");
    lua_setfield(state, LUA_REGISTRYINDEX, ENROLLED_KEY);
  }
  lua_pop(state, 1);
  bindings_add_methods(state, CALLBACK_TYPE, (luaL_Reg[]){{"__gc", collect_callback}, {0}});
  lua_pushcfunction(state, new_callback);
  lua_setfield(state, -2, "callback");
}
