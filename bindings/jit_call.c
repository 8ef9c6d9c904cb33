/* Calls between Lua and native code, through libffi. Every scalar travels as one word.

   A Lua error in a callback, like a call of `exit`, unwinds straight through the native frames, as
   `longjmp` would. Neither libffi nor ldag holds anything in those frames. */
#include "bindings/jit.h"
#include "core/support/bits.h"
#include <stdlib.h>

#define ENROLLED_KEY "ldag.code.enrolled"

enum { MAX_ARGUMENTS = 256, MAX_RESULTS = 2 };

typedef struct Entry {
  lua_State *state;
  LuaCode *code;
  void (*work)(void *data);
  void *data;
  Exit exit;
  struct Entry *outer;
} Entry;

/* A callback has no other way to learn which Lua thread, if any, is waiting on this native one. */
static _Thread_local Entry *innermost;

/* The stack of an entry while native code runs: its code object, and what `keep_result` holds. */
enum { ENTRY_CODE = 2, ENTRY_KEPT };

static int run_entry(lua_State *state) {
  const Entry *entry = lua_touserdata(state, 1);
  lua_settop(state, ENTRY_KEPT);
  entry->work(entry->data);
  return 0;
}

Exit jit_enter(lua_State *state, int code_index, void (*work)(void *data), void *data) {
  LuaCode *code = lua_touserdata(state, code_index);
  Entry entry = {.state = state, .code = code, .work = work, .data = data, .outer = innermost};
  code_index = lua_absindex(state, code_index);
  luaL_checkstack(state, 3, NULL);
  lua_pushcfunction(state, run_entry);
  lua_pushlightuserdata(state, &entry);
  lua_pushvalue(state, code_index);
  innermost = &entry;
  int status = lua_pcall(state, 2, 0, 0);
  innermost = entry.outer;

  const char *stray = code->stray_callback ? atomic_exchange(&code->stray_callback, NULL) : NULL;
  if (status != LUA_OK && !entry.exit.called) lua_error(state);
  if (stray) luaL_error(state, "the Lua function for @%s was called from another thread", stray);
  if (status != LUA_OK) lua_pop(state, 1);
  return entry.exit;
}

bool jit_is_running(const LuaCode *code) {
  for (const Entry *entry = innermost; entry; entry = entry->outer)
    if (entry->code == code) return true;
  return false;
}

/* A thread that the code started itself has no Lua to return to. */
void jit_exit(int status) {
  if (!innermost) exit(status);
  innermost->exit = (Exit){true, status};
  lua_pushnil(innermost->state);
  lua_error(innermost->state);
}

/* A signature for libffi. It must not move. */
typedef struct Interface {
  ffi_cif cif;
  ffi_type pair, *halves[MAX_RESULTS + 1];
} Interface;

static bool is_word(const Part *part) {
  return !type_is_vector(part->type) && type_bits(part->type) <= 64 && part->type != TYPE_HALF &&
         !(part->flags & (PART_BY_VALUE | PART_IN_ARRAY));
}

static bool is_convertible(const Signature *signature) {
  bool fits = signature->argument_count <= MAX_ARGUMENTS && signature->result_count <= MAX_RESULTS;
  for (uint32_t i = 0; fits && i < signature->argument_count; i++)
    fits = is_word(&signature->arguments[i]);
  for (uint32_t i = 0; fits && i < signature->result_count; i++)
    fits = is_word(&signature->results[i]);
  return fits;
}

/* A float is the low half of a double's word, in a register and on the stack alike. */
static ffi_type *carrier(Type type) {
  return type_is_float(type) ? &ffi_type_double : &ffi_type_uint64;
}

/* `types` has `count` entries; those past the signature's own are filled in already. */
static bool prepare(Interface *interface, const Signature *signature, ffi_type **types,
                    unsigned count) {
  for (uint32_t i = 0; i < signature->argument_count; i++)
    types[i] = carrier(signature->arguments[i].type);
  *interface = (Interface){.pair = {.type = FFI_TYPE_STRUCT, .elements = interface->halves}};
  for (uint32_t i = 0; i < signature->result_count; i++)
    interface->halves[i] = carrier(signature->results[i].type);
  ffi_type *result = signature->result_count == 0   ? &ffi_type_void
                     : signature->result_count == 1 ? interface->halves[0]
                                                    : &interface->pair;
  if (signature->flags & SIGNATURE_VARIADIC)
    return ffi_prep_cif_var(&interface->cif, FFI_DEFAULT_ABI, signature->argument_count, count,
                            result, types) == FFI_OK;
  return ffi_prep_cif(&interface->cif, FFI_DEFAULT_ABI, count, result, types) == FFI_OK;
}

static const char *to_native(lua_State *state, int index, const Part *part, uint64_t *word) {
  if (part->type == TYPE_POINTER) {
    LuaPointer pointer;
    const char *fault = values_to_pointer(state, index, &pointer);
    *word = (uintptr_t)pointer.address;
    return fault;
  }
  const char *fault = values_to_word(state, index, part->type, word);
  if (!fault && part->flags & PART_SIGN_EXTEND)
    *word = (uint64_t)sign_extend(*word, type_bits(part->type));
  return fault;
}

/* A pointer into one of the first `given` values of the stack, or into the code, is tied to it. */
static void push_native(lua_State *state, int code_index, int given, const Part *part,
                        uint64_t word) {
  if (part->type != TYPE_POINTER) {
    values_push_word(state, part->type, part->flags & PART_ZERO_EXTEND, word);
    return;
  }
  uint8_t *address = address_from_word(word);
  for (int i = 1; i <= given; i++) {
    LuaPointer source;
    bool may_own = lua_type(state, i) == LUA_TSTRING || lua_type(state, i) == LUA_TUSERDATA;
    if (!may_own || values_to_pointer(state, i, &source) || !pointer_reaches(&source, address))
      continue;
    source.address = address;
    values_push_pointer(state, source, i);
    return;
  }
  LuaCode *code = lua_touserdata(state, code_index);
  size_t offset = (uintptr_t)address - (uintptr_t)code->image.mapping;
  LuaPointer pointer = {.address = address, .writable = true};
  if (offset < code->image.size)
    pointer = (LuaPointer){address, code->image.mapping, code->image.size,
                           address >= code->image.data, &code->life};
  values_push_pointer(state, pointer, pointer.life ? code_index : 0);
}

/* From Lua to native code. */

typedef struct Call {
  Interface interface;
  void *function;
  ffi_type *types[MAX_ARGUMENTS];
  void *places[MAX_ARGUMENTS];
  uint64_t arguments[MAX_ARGUMENTS], results[MAX_RESULTS];
} Call;

static void call_work(void *data) {
  Call *call = data;
  ffi_call(&call->interface.cif, FFI_FN(call->function), call->results, call->places);
}

/* An argument after the `...` takes its type from its Lua value. */
static Part variadic_part(lua_State *state, int index) {
  if (lua_isinteger(state, index) || lua_isboolean(state, index)) return (Part){.type = TYPE_I64};
  return (Part){.type = lua_type(state, index) == LUA_TNUMBER ? TYPE_DOUBLE : TYPE_POINTER};
}

/* The upvalues are the code object, the export and its name. */
static int call_export(lua_State *state) {
  const LuaCode *code = lua_touserdata(state, lua_upvalueindex(1));
  const Export *export = lua_touserdata(state, lua_upvalueindex(2));
  const char *name = lua_tostring(state, lua_upvalueindex(3));
  if (code->life.closed) return luaL_error(state, "cannot call @%s: its code is closed", name);
  const Signature *signature = &export->signature;
  if (!is_convertible(signature))
    return luaL_error(state, "cannot call @%s: its signature has no Lua form", name);
  int given = lua_gettop(state), fixed = (int)signature->argument_count;
  bool variadic = signature->flags & SIGNATURE_VARIADIC;
  if (given < fixed || given > (variadic ? MAX_ARGUMENTS : fixed))
    return luaL_error(state, "@%s takes %d argument%s, got %d", name, fixed, fixed == 1 ? "" : "s",
                      given);

  Call call;
  call.function = export->address;
  for (int i = 0; i < given; i++) {
    Part part = i < fixed ? signature->arguments[i] : variadic_part(state, i + 1);
    const char *fault = to_native(state, i + 1, &part, &call.arguments[i]);
    if (fault) return luaL_error(state, "argument %d of @%s: %s", i + 1, name, fault);
    call.types[i] = carrier(part.type);
    call.places[i] = &call.arguments[i];
  }
  if (!prepare(&call.interface, signature, call.types, (unsigned)given))
    return luaL_error(state, "cannot call @%s: libffi refuses its signature", name);

  /* Converting a result may run a finalizer that closes the code. */
  Part results[MAX_RESULTS];
  uint32_t count = signature->result_count;
  for (uint32_t i = 0; i < count; i++) results[i] = signature->results[i];
  Exit exit = jit_enter(state, lua_upvalueindex(1), call_work, &call);
  if (exit.called) return luaL_error(state, "@%s called exit(%d)", name, exit.status);
  for (uint32_t i = 0; i < count; i++)
    push_native(state, lua_upvalueindex(1), given, &results[i], call.results[i]);
  return (int)count;
}

void jit_push_function(lua_State *state, int code_index, const Export *export) {
  lua_pushvalue(state, code_index);
  lua_pushlightuserdata(state, (void *)export);
  lua_pushstring(state, export->name);
  lua_pushcclosure(state, call_export, 3);
}

/* From native code to Lua. */

typedef struct Callback {
  Interface interface;
  LuaCode *code;
  const char *name;
  Signature signature;
} Callback;

void jit_enrol(lua_State *state, int index) {
  if (!luaL_getsubtable(state, LUA_REGISTRYINDEX, ENROLLED_KEY) || !lua_getmetatable(state, -1)) {
    lua_newtable(state);
    lua_pushliteral(state, "v");
    lua_setfield(state, -2, "__mode");
    lua_pushvalue(state, -1);
    lua_setmetatable(state, -3);
  }
  lua_pushvalue(state, index);
  lua_rawsetp(state, -3, lua_touserdata(state, index));
  lua_pop(state, 2);
}

static void push_owner(lua_State *state, const Callback *callback) {
  if (innermost->code == callback->code) {
    lua_pushvalue(state, ENTRY_CODE);
    return;
  }
  luaL_getsubtable(state, LUA_REGISTRYINDEX, ENROLLED_KEY);
  if (lua_rawgetp(state, -1, callback->code) == LUA_TNIL)
    luaL_error(state, "the Lua function for @%s is gone", callback->name);
}

/* Native code may keep a string or a buffer that it was given until it returns to Lua. */
static void keep_result(lua_State *state, int index) {
  if (lua_isnil(state, ENTRY_KEPT)) {
    lua_newtable(state);
    lua_replace(state, ENTRY_KEPT);
  }
  lua_pushvalue(state, index);
  lua_rawsetp(state, ENTRY_KEPT, lua_topointer(state, index));
}

static void run_callback(ffi_cif *cif, void *results, void **arguments, void *data) {
  const Callback *callback = data;
  const Signature *signature = &callback->signature;
  uint64_t *words = results;
  if (!innermost) {
    callback->code->stray_callback = callback->name;
    if (signature->result_count) memset(results, 0, cif->rtype->size);
    return;
  }
  lua_State *state = innermost->state;
  luaL_checkstack(state, (int)signature->argument_count + LUA_MINSTACK, NULL);
  push_owner(state, callback);
  int owner = lua_gettop(state), first = owner + 2;
  lua_getiuservalue(state, owner, CODE_SYMBOLS);
  lua_getfield(state, -1, callback->name);
  for (uint32_t i = 0; i < signature->argument_count; i++)
    push_native(state, owner, 0, &signature->arguments[i], *(const uint64_t *)arguments[i]);
  lua_call(state, (int)signature->argument_count, (int)signature->result_count);
  for (int i = 0; i < (int)signature->result_count; i++) {
    const char *fault = to_native(state, first + i, &signature->results[i], &words[i]);
    if (fault)
      luaL_error(state, "the result of the Lua function for @%s: %s", callback->name, fault);
    if (signature->results[i].type == TYPE_POINTER) keep_result(state, first + i);
  }
  lua_settop(state, ENTRY_KEPT);
}

/* The closure is written into the image, since libffi's own allocator may map writable code. */
static void *make_closure(LuaCode *code, const char *name, const Signature *signature,
                          void (*handler)(ffi_cif *, void *, void **, void *)) {
  Arena *arena = &code->arena;
  Callback *callback = ARENA_ARRAY(arena, Callback, 1);
  *callback = (Callback){.code = code,
                         .name = arena_string(arena, name, strlen(name)),
                         .signature = jit_copy_signature(arena, signature)};
  ffi_type **types = ARENA_ARRAY(arena, ffi_type *, signature->argument_count + 1);
  void *closure = code->image.host_code;
  code->image.host_code += JIT_CLOSURE_SIZE;
  if (!is_convertible(signature) ||
      !prepare(&callback->interface, signature, types, signature->argument_count) ||
      ffi_prep_closure_loc(closure, &callback->interface.cif, handler, callback, closure) != FFI_OK)
    context_fail(arena->context, "@%s cannot be a Lua function: its signature has no Lua form",
                 name);
  return closure;
}

void *jit_make_callback(LuaCode *code, const char *name, const Signature *signature) {
  return make_closure(code, name, signature, run_callback);
}
