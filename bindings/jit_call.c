/* Calls from Lua to native code. One whose arguments all fit registers is made by C, and any other
   by libffi.

   A Lua error in a callback, like a call of `exit`, unwinds straight through the native frames, as
   `longjmp` would. Neither libffi nor ldag holds anything in those frames. */
#include "bindings/jit.h"
#include "core/emit/emitter.h"
#include "core/support/bits.h"
#include <stdlib.h>

#define CODE_UPVALUE lua_upvalueindex(1)
#define CALLEE_UPVALUE lua_upvalueindex(2)
#define FORMS_UPVALUE lua_upvalueindex(3)

_Thread_local Running jit_running;

static void report_stray(lua_State *state, LuaJit *jit) {
  const char *name = atomic_exchange(&jit->stray_callback, NULL);
  if (name) luaL_error(state, "the Lua function for %s was called from another thread", name);
}

static inline void check_strays(lua_State *state, LuaJit *jit) {
  if (UNLIKELY(atomic_load_explicit(&jit->stray_callback, memory_order_relaxed)))
    report_stray(state, jit);
}

typedef struct Entry {
  Callee callee;
  void (*work)(void *data);
  void *data;
} Entry;

static int run_entry(lua_State *state) {
  const Entry *entry = lua_touserdata(state, 1);
  jit_running = (Running){.state = state, .callee = &entry->callee};
  entry->work(entry->data);
  return 0;
}

Exit jit_enter(lua_State *state, int code_index, void (*work)(void *data), void *data) {
  LuaCode *code = lua_touserdata(state, code_index);
  Exit exit = {0};
  Entry entry = {
      {.jit = jit_of(state), .life = &code->life, .code = code, .exit = &exit}, work, data};
  luaL_checkstack(state, 2, NULL);
  lua_pushvalue(state, code_index);
  lua_pushcclosure(state, run_entry, 1);
  lua_pushlightuserdata(state, &entry);
  Running outer = jit_running;
  int status = lua_pcall(state, 1, 0, 0);
  jit_running = outer;
  if (status != LUA_OK && !exit.called) lua_error(state);
  if (status != LUA_OK) lua_pop(state, 1);
  check_strays(state, entry.callee.jit);
  return exit;
}

/* A thread that the code started itself has no Lua to return to. */
void jit_exit(int status) {
  Running running = jit_running;
  if (!running.state) exit(status);
  jit_running = (Running){0};
  if (running.callee->exit) *running.callee->exit = (Exit){true, status};
  luaL_error(running.state, "%s called exit(%d)", running.callee->name, status);
}

/* Through libffi. */

typedef struct Call {
  Interface interface;
  uint32_t count;
  ffi_type *types[MAX_ARGUMENTS], structs[MAX_ARGUMENTS];
  uint64_t arguments[MAX_ARGUMENTS], results[MAX_MEMBERS];
} Call;

/* An argument after the `...` takes its type from its Lua value. */
static Part variadic_part(lua_State *state, int index) {
  if (lua_isinteger(state, index) || lua_isboolean(state, index)) return (Part){.type = TYPE_I64};
  return (Part){.type = lua_type(state, index) == LUA_TNUMBER ? TYPE_DOUBLE : TYPE_POINTER};
}

/* The callback stays on the stack for the call. */
static const char *to_callback(lua_State *state, const Callee *callee, int index, uint32_t part,
                               uint64_t *word) {
  bool is_known =
      callee->called_as && *callee->called_as && part < callee->signature.argument_count;
  const CalledAs *use = is_known ? &(*callee->called_as)[part] : NULL;
  if (!use || !use->signature)
    return "the code does not show how this function is called; give its signature with "
           "ldag.callback";
  luaL_checkstack(state, LUA_MINSTACK, NULL);
  *word = (uintptr_t)jit_callback_address(jit_callback_for(state, CODE_UPVALUE, index, use));
  return NULL;
}

static const char *add_part(lua_State *state, const Callee *callee, Call *call, int index) {
  uint32_t next = call->count++;
  bool is_fixed = next < callee->signature.argument_count;
  Part part = is_fixed ? callee->signature.arguments[next] : variadic_part(state, index);
  uint64_t *word = &call->arguments[next];
  const char *fault = part.type == TYPE_POINTER && !part.size && lua_isfunction(state, index)
                          ? to_callback(state, callee, index, next, word)
                          : jit_to_word(state, index, &part, word);
  call->types[next] = jit_carrier(part.type);
  if (fault || !(part.flags & PART_BY_VALUE) || !jit_host_calls()->by_reference) return fault;
  /* The callee may change its copy, which stays on the stack for the call. */
  luaL_checkstack(state, LUA_MINSTACK, NULL);
  uint8_t *copy = values_push_buffer(state, part.size)->start;
  *word = (uintptr_t)memcpy(copy, address_from_word(*word), part.size);
  return NULL;
}

static const char *add_argument(lua_State *state, const Callee *callee, Call *call, int position) {
  if (!jit_form(state, FORMS_UPVALUE, position).exists)
    return add_part(state, callee, call, position);
  int first = lua_gettop(state) + 1;
  const char *fault = jit_take_apart(state, FORMS_UPVALUE, position, position);
  for (int index = first, last = lua_gettop(state); !fault && index <= last; index++)
    fault = add_part(state, callee, call, index);
  return fault;
}

/* `used` parts are not Lua's to give. */
static void check_count(lua_State *state, const Callee *callee, uint32_t used, int given) {
  const Signature *signature = &callee->signature;
  int fixed = 0;
  while (used < signature->argument_count) used += jit_form(state, FORMS_UPVALUE, ++fixed).parts;
  int most = signature->flags & SIGNATURE_VARIADIC ? fixed + MAX_ARGUMENTS - (int)used : fixed;
  if (given < fixed || given > most)
    luaL_error(state, "%s takes %d argument%s, got %d", callee->name, fixed, fixed == 1 ? "" : "s",
               given);
}

static void check_open(lua_State *state, const Callee *callee) {
  if (callee->life && callee->life->closed)
    luaL_error(state, "cannot call %s: its code is closed", callee->name);
}

static int call_generally(lua_State *state) {
  const Callee *callee = lua_touserdata(state, CALLEE_UPVALUE);
  const Signature *signature = &callee->signature;
  check_open(state, callee);
  if (!jit_is_convertible(signature))
    return luaL_error(state, "cannot call %s: its signature has no Lua form", callee->name);
  int given = lua_gettop(state);
  StructForm result = jit_form(state, FORMS_UPVALUE, 0);
  check_count(state, callee, result.size != 0, given);

  Call call;
  call.count = 0;
  if (result.size) {
    values_push_buffer(state, result.size);
    add_part(state, callee, &call, given + 1);
  }
  for (int position = 1; position <= given; position++) {
    const char *fault = add_argument(state, callee, &call, position);
    if (fault) return luaL_error(state, "argument %d of %s: %s", position, callee->name, fault);
  }
  if (!jit_prepare(&call.interface, signature, call.types, call.structs, call.count))
    return luaL_error(state, "cannot call %s: libffi refuses its signature", callee->name);
  /* Converting the arguments may have run Lua. */
  check_open(state, callee);

  Running outer = jit_running;
  jit_running = (Running){.state = state, .callee = callee};
  jit_call_words(&call.interface, signature, callee->address, call.arguments, call.count,
                 call.results);
  jit_running = outer;
  check_strays(state, callee->jit);

  uint32_t count = signature->result_count;
  for (uint32_t i = 0; i < count; i++)
    jit_push_word(state, callee->code ? CODE_UPVALUE : 0, given, &signature->results[i],
                  call.results[i]);
  if (!result.exists) return (int)count;
  if (result.size) lua_pushvalue(state, given + 1);
  jit_put_together(state, FORMS_UPVALUE, 0, result.parts);
  return 1;
}

/* In registers. A function ignores those that it has no parameters for. */

enum { INTEGER_REGISTERS = 6, FLOAT_REGISTERS = 8 };

#define WORD_TYPES uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t
#define WORDS words[0], words[1], words[2], words[3], words[4], words[5]
#define REAL_TYPES double, double, double, double, double, double, double, double
#define REALS reals[0], reals[1], reals[2], reals[3], reals[4], reals[5], reals[6], reals[7]
#define CALL_FOR(type) ((type (*)(WORD_TYPES, REAL_TYPES))callee->address)(WORDS, REALS)

/* False for any value but the usual one, which is then left to `call_generally`. */
static ALWAYS_INLINE bool to_integer_register(lua_State *state, int index, const Part *part,
                                              uint64_t *word) {
  if (LIKELY(lua_isinteger(state, index))) {
    lua_Integer value = lua_tointeger(state, index);
    *word = (uint64_t)value;
    if (part->type == TYPE_I64 || part->type == TYPE_POINTER) return true;
    unsigned bits = type_bits(part->type);
    if (part->flags & PART_ZERO_EXTEND ? *word >> (bits - 1) <= 1 : fits_signed(value, bits))
      return true;
  }
  if (!jit_to_word(state, index, part, word)) return true;
  lua_pop(state, 1);
  return false;
}

static ALWAYS_INLINE void push_integer_result(lua_State *state, const Callee *callee, int given,
                                              uint64_t word) {
  const Part *part = callee->signature.results;
  if (part->type == TYPE_I64)
    lua_pushinteger(state, (lua_Integer)word);
  else if (part->type == TYPE_I32 && !values_are_unsigned(part))
    lua_pushinteger(state, (int32_t)word);
  else
    jit_push_word(state, callee->code ? CODE_UPVALUE : 0, given, part, word);
}

static ALWAYS_INLINE int call_in_registers(lua_State *state, bool has_floats) {
  Running *running = &jit_running;
  /* Hides where it came from, so that the compiler looks the thread's variable up only once, and
     before the arguments are in registers. */
  __asm__("" : "+r"(running));
  const Callee *callee = lua_touserdata(state, CALLEE_UPVALUE);
  const Signature *signature = &callee->signature;
  int given = lua_gettop(state);
  if (given != (int)signature->argument_count || (callee->life && callee->life->closed))
    return call_generally(state);
  uint64_t words[INTEGER_REGISTERS] = {0}, *next_word = words;
  double reals[FLOAT_REGISTERS] = {0}, *next_real = reals;
  const Part *part = signature->arguments;
  for (int index = 1; index <= given; index++, part++) {
    if (!has_floats || (part->type != TYPE_DOUBLE && part->type != TYPE_FLOAT)) {
      if (!to_integer_register(state, index, part, next_word++)) return call_generally(state);
    } else if (lua_type(state, index) != LUA_TNUMBER) {
      return call_generally(state);
    } else if (part->type == TYPE_DOUBLE) {
      *next_real++ = lua_tonumber(state, index);
    } else {
      float narrow = (float)lua_tonumber(state, index);
      memcpy(next_real++, &narrow, sizeof narrow);
    }
  }

  Type result = signature->result_count ? signature->results[0].type : TYPE_VOID;
  Running outer = *running;
  *running = (Running){.state = state, .callee = callee};
  if (has_floats && (result == TYPE_DOUBLE || result == TYPE_FLOAT)) {
    double real = result == TYPE_DOUBLE ? CALL_FOR(double) : CALL_FOR(float);
    *running = outer;
    lua_pushnumber(state, real);
  } else {
    uint64_t word =
        has_floats ? CALL_FOR(uint64_t) : ((uint64_t (*)(WORD_TYPES))callee->address)(WORDS);
    *running = outer;
    if (result != TYPE_VOID) push_integer_result(state, callee, given, word);
  }
  check_strays(state, callee->jit);
  return (int)signature->result_count;
}

static int call_with_words(lua_State *state) { return call_in_registers(state, false); }

static int call_with_floats(lua_State *state) { return call_in_registers(state, true); }

static lua_CFunction choose_caller(const Signature *signature) {
  if (!jit_is_convertible(signature) || signature->flags & SIGNATURE_VARIADIC ||
      signature->result_count > 1)
    return call_generally;
  unsigned floats = 0;
  for (uint32_t i = 0; i < signature->argument_count; i++) {
    if (signature->arguments[i].flags & (PART_BY_VALUE | PART_STRUCT_RETURN)) return call_generally;
    floats += type_is_float(signature->arguments[i].type);
  }
  const HostCalls *host = jit_host_calls();
  unsigned integers = signature->argument_count - floats;
  if (!host->integer_registers || integers > INTEGER_REGISTERS ||
      integers > host->integer_registers || floats > FLOAT_REGISTERS ||
      floats > host->float_registers)
    return call_generally;
  bool gives_float = signature->result_count && type_is_float(signature->results[0].type);
  return floats || gives_float ? call_with_floats : call_with_words;
}

/* Replaces the owner and the name, which are on top of the stack, by a function. */
static void make_function(lua_State *state, Callee model, int forms) {
  const Signature *signature = &model.signature;
  size_t parts = (size_t)signature->argument_count + signature->result_count;
  Callee *callee = lua_newuserdatauv(state, sizeof model + parts * sizeof(Part), 1);
  *callee = model;
  callee->jit = jit_of(state);
  callee->name = lua_tostring(state, -2);
  callee->signature = jit_copy_signature(signature, (Part *)(callee + 1));
  lua_insert(state, -2);
  lua_setiuservalue(state, -2, 1);
  lua_pushvalue(state, forms);
  lua_pushcclosure(state,
                   lua_isnil(state, forms) ? choose_caller(&callee->signature) : call_generally, 3);
}

void jit_push_function(lua_State *state, int code_index, const Export *export, int forms) {
  LuaCode *code = lua_touserdata(state, code_index);
  Callee callee = {.life = &code->life,
                   .code = code,
                   .address = export->address,
                   .called_as = &export->called_as,
                   .signature = export->signature};
  lua_pushvalue(state, code_index);
  lua_pushfstring(state, "@%s", export->name);
  make_function(state, callee, forms);
}

/* core.callable(pointer, native_module, name, forms): the signature is that function's. */
static int new_callable(lua_State *state) {
  enum { POINTER = 1, MODULE, NAME, FORMS };
  lua_settop(state, FORMS);
  LuaPointer pointer;
  const char *fault = values_to_pointer(state, POINTER, &pointer);
  if (fault) return luaL_error(state, "cannot call this: %s", fault);
  if (!pointer.address || (pointer.start && (!pointer.life || pointer.writable)))
    return luaL_error(state, "cannot call %s", pointer.address ? "data" : "a null pointer");
  Callee callee = {.life = pointer.life,
                   .address = pointer.address,
                   .signature = *jit_check_signature(state, MODULE)};
  if (!jit_is_convertible(&callee.signature))
    return luaL_error(state, "this signature has no Lua form");
  if (pointer.life)
    lua_getiuservalue(state, POINTER, 1);
  else
    lua_pushnil(state);
  callee.code = luaL_testudata(state, -1, CODE_TYPE);
  lua_pushfstring(state, "the function at %p", (void *)pointer.address);
  make_function(state, callee, FORMS);
  return 1;
}

void jit_open_calls(lua_State *state) {
  lua_pushcfunction(state, new_callable);
  lua_setfield(state, -2, "callable");
}
