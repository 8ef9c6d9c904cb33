/* Conversions, and pointer objects. A buffer is a pointer that owns its bytes. A pointer whose
   bounds are known checks every access; one that came from native code is trusted as C would trust
   it. */
#include "bindings/values.h"
#include "core/graph/evaluate.h"
#include "core/graph/long_float.h"
#include "core/graph/wide.h"
#include "core/support/bits.h"
#include <ctype.h>

enum { BUFFER_ALIGNMENT = 64 };

static const char *mismatch(lua_State *state, int index, Type type) {
  const char *given = luaL_typename(state, index);
  return lua_pushfstring(state, "%s expected, got %s", type_name(type).text, given);
}

const char *values_to_word(lua_State *state, int index, Type type, uint64_t *word) {
  unsigned bits = type_bits(type);
  if (lua_isboolean(state, index) && type_is_integer(type)) {
    *word = (uint64_t)lua_toboolean(state, index);
    return NULL;
  }
  if (lua_type(state, index) != LUA_TNUMBER) return mismatch(state, index, type);
  if (type_is_float(type)) {
    *word = float_to_bits(lua_tonumber(state, index), bits);
    return NULL;
  }
  int is_integer;
  lua_Integer value = lua_tointegerx(state, index, &is_integer);
  if (!is_integer)
    return lua_pushfstring(state, "%f is not an integer", lua_tonumber(state, index));
  *word = (uint64_t)value & low_mask(bits);
  if (*word == (uint64_t)value || fits_signed(value, bits)) return NULL;
  return lua_pushfstring(state, "%I does not fit %s", value, type_name(type).text);
}

static const char *from_hexadecimal(lua_State *state, const char *text, Type type, uint64_t *lane) {
  static const char digits[] = "0123456789abcdef";
  bool valid = strncmp(text, "0x", 2) == 0 && text[2];
  size_t place = 0;
  for (size_t i = strlen(text); valid && i-- > 2; place += 4) {
    const char *found = strchr(digits, tolower((unsigned char)text[i]));
    uint64_t digit = found ? (uint64_t)(found - digits) : 0;
    valid = found && (!digit || place + bit_length(digit) <= type_bits(type));
    if (valid && digit) lane[place / 64] |= digit << place % 64;
  }
  if (valid) return NULL;
  return lua_pushfstring(state, "'%s' is not an %s in hexadecimal", text, type_name(type).text);
}

const char *values_to_lane(lua_State *state, int index, Type type, uint64_t *words) {
  memset(words, 0, words_for_bits(type_bits(type)) * sizeof *words);
  if (type_bits(type) <= 64) return values_to_word(state, index, type, words);
  if (lua_type(state, index) == LUA_TSTRING)
    return from_hexadecimal(state, lua_tostring(state, index), type, words);
  if (type_is_float(type)) {
    if (lua_type(state, index) != LUA_TNUMBER) return mismatch(state, index, type);
    Unsigned128 bits = long_float_of_double(type, lua_tonumber(state, index));
    words[0] = (uint64_t)bits;
    words[1] = (uint64_t)(bits >> 64);
    return NULL;
  }
  const char *fault = values_to_word(state, index, TYPE_I64, words);
  Wide extended;
  wide_set(&extended, type_bits(type), (int64_t)*words);
  wide_store(&extended, words);
  return fault;
}

/* An open file stands for its `FILE`, and any other userdata for its bytes. ldag's own hide theirs.
 */
static const char *from_userdata(lua_State *state, int index, LuaPointer *pointer) {
  const luaL_Stream *stream = luaL_testudata(state, index, LUA_FILEHANDLE);
  if (stream) {
    pointer->address = (uint8_t *)stream->f;
    return stream->closef ? NULL : lua_pushstring(state, "the file is closed");
  }
  if (luaL_getmetafield(state, index, "__name") != LUA_TNIL) {
    const char *name = lua_tostring(state, -1);
    bool is_own = name && starts_with(name, "ldag.");
    lua_pop(state, 1);
    if (is_own) return mismatch(state, index, TYPE_POINTER);
  }
  pointer->address = pointer->start = lua_touserdata(state, index);
  pointer->size = lua_rawlen(state, index);
  return NULL;
}

const char *values_to_pointer(lua_State *state, int index, LuaPointer *pointer) {
  *pointer = (LuaPointer){.writable = true};
  const LuaPointer *object = luaL_testudata(state, index, POINTER_TYPE);
  if (object) {
    *pointer = *object;
    if (object->life && object->life->closed)
      return lua_pushstring(state, "it points into code that is closed");
  } else if (lua_type(state, index) == LUA_TSTRING) {
    size_t length;
    uint8_t *text = (uint8_t *)lua_tolstring(state, index, &length);
    *pointer = (LuaPointer){.address = text, .start = text, .size = length + 1};
  } else if (lua_type(state, index) == LUA_TUSERDATA) {
    return from_userdata(state, index, pointer);
  } else if (lua_islightuserdata(state, index)) {
    pointer->address = lua_touserdata(state, index);
  } else if (lua_isinteger(state, index)) {
    pointer->address = address_from_word((uint64_t)lua_tointeger(state, index));
  } else if (!lua_isnoneornil(state, index)) {
    return mismatch(state, index, TYPE_POINTER);
  }
  return NULL;
}

void values_push_word(lua_State *state, Type type, bool is_unsigned, uint64_t word) {
  unsigned bits = type_bits(type);
  word &= low_mask(bits);
  if (type_is_float(type))
    lua_pushnumber(state, float_from_bits(word, bits));
  else if (bits == 1)
    lua_pushboolean(state, (int)word);
  else
    lua_pushinteger(state, is_unsigned ? (lua_Integer)word : sign_extend(word, bits));
}

void values_push_pointer(lua_State *state, LuaPointer pointer, int owner_index) {
  if (!pointer.address) {
    lua_pushnil(state);
    return;
  }
  int owner = owner_index ? lua_absindex(state, owner_index) : 0;
  *(LuaPointer *)lua_newuserdatauv(state, sizeof pointer, 1) = pointer;
  luaL_setmetatable(state, POINTER_TYPE);
  if (!owner) return;
  /* Pointers that are made from pointers must not form a chain. */
  if (!luaL_testudata(state, owner, POINTER_TYPE) ||
      lua_getiuservalue(state, owner, 1) == LUA_TNIL) {
    lua_settop(state, lua_gettop(state) - lua_isnil(state, -1));
    lua_pushvalue(state, owner);
  }
  lua_setiuservalue(state, -2, 1);
}

/* A zero follows the bytes, so that C finds the end of a buffer that was made from a string. */
LuaPointer *values_push_buffer(lua_State *state, size_t size) {
  LuaPointer *buffer = lua_newuserdatauv(state, sizeof *buffer + BUFFER_ALIGNMENT + size, 1);
  uint8_t *start = (uint8_t *)(buffer + 1);
  start += -(uintptr_t)start % BUFFER_ALIGNMENT;
  memset(start, 0, size + 1);
  *buffer = (LuaPointer){.address = start, .start = start, .size = size, .writable = true};
  luaL_setmetatable(state, POINTER_TYPE);
  return buffer;
}

static int new_buffer(lua_State *state) {
  if (lua_type(state, 1) == LUA_TSTRING) {
    size_t size;
    const char *bytes = lua_tolstring(state, 1, &size);
    memcpy(values_push_buffer(state, size)->start, bytes, size);
    return 1;
  }
  lua_Integer size = luaL_checkinteger(state, 1);
  luaL_argcheck(state, size >= 0, 1, "a size cannot be negative");
  values_push_buffer(state, (size_t)size);
  return 1;
}

static LuaPointer check_pointer(lua_State *state) {
  LuaPointer pointer;
  luaL_checkudata(state, 1, POINTER_TYPE);
  const char *fault = values_to_pointer(state, 1, &pointer);
  luaL_argcheck(state, !fault, 1, fault);
  return pointer;
}

static uint8_t *moved(const LuaPointer *pointer, lua_Integer offset) {
  return address_from_word((uintptr_t)pointer->address + (uint64_t)offset);
}

static uint8_t *reach(lua_State *state, const LuaPointer *pointer, lua_Integer offset,
                      size_t size) {
  uint8_t *address = moved(pointer, offset);
  if (pointer->start && size > pointer_room(pointer, address))
    luaL_error(state, "%I bytes at offset %I are out of the bounds of a block of %I bytes",
               (lua_Integer)size, offset, (lua_Integer)pointer->size);
  return address;
}

static Type check_scalar_type(lua_State *state, int index, bool *is_unsigned) {
  static const char *const names[] = {"u8",  "u16", "u32",   "u64",    "i1",  "i8", "i16",
                                      "i32", "i64", "float", "double", "ptr", NULL};
  static const Type types[] = {TYPE_I8,  TYPE_I16, TYPE_I32, TYPE_I64,   TYPE_I1,     TYPE_I8,
                               TYPE_I16, TYPE_I32, TYPE_I64, TYPE_FLOAT, TYPE_DOUBLE, TYPE_POINTER};
  int found = luaL_checkoption(state, index, NULL, names);
  *is_unsigned = names[found][0] == 'u';
  return types[found];
}

/* pointer:read(type, offset?) */
static int pointer_read(lua_State *state) {
  LuaPointer pointer = check_pointer(state);
  bool is_unsigned;
  Type type = check_scalar_type(state, 2, &is_unsigned);
  uint64_t word = 0;
  size_t size = type_bytes(type);
  memcpy(&word, reach(state, &pointer, luaL_optinteger(state, 3, 0), size), size);
  if (type == TYPE_POINTER)
    values_push_pointer(state, (LuaPointer){.address = address_from_word(word), .writable = true},
                        0);
  else
    values_push_word(state, type, is_unsigned, word);
  return 1;
}

/* pointer:write(type, value, offset?) */
static int pointer_write(lua_State *state) {
  LuaPointer pointer = check_pointer(state), stored;
  luaL_argcheck(state, pointer.writable, 1, "the memory is constant");
  bool is_unsigned;
  Type type = check_scalar_type(state, 2, &is_unsigned);
  uint64_t word = 0;
  const char *fault = type == TYPE_POINTER ? values_to_pointer(state, 3, &stored)
                                           : values_to_word(state, 3, type, &word);
  luaL_argcheck(state, !fault, 3, fault);
  if (type == TYPE_POINTER) word = (uintptr_t)stored.address;
  size_t size = type_bytes(type);
  memcpy(reach(state, &pointer, luaL_optinteger(state, 4, 0), size), &word, size);
  return 0;
}

/* pointer:string(length?) */
static int pointer_string(lua_State *state) {
  LuaPointer pointer = check_pointer(state);
  const char *text = (const char *)pointer.address;
  if (lua_isnoneornil(state, 2)) {
    size_t length =
        pointer.start ? strnlen(text, pointer_room(&pointer, pointer.address)) : strlen(text);
    lua_pushlstring(state, text, length);
    return 1;
  }
  lua_Integer length = luaL_checkinteger(state, 2);
  luaL_argcheck(state, length >= 0, 2, "a length cannot be negative");
  lua_pushlstring(state, (const char *)reach(state, &pointer, 0, (size_t)length), (size_t)length);
  return 1;
}

static int pointer_address(lua_State *state) {
  lua_pushinteger(state, (lua_Integer)(uintptr_t)check_pointer(state).address);
  return 1;
}

static int pointer_add(lua_State *state) {
  LuaPointer pointer = check_pointer(state);
  pointer.address = moved(&pointer, luaL_checkinteger(state, 2));
  values_push_pointer(state, pointer, 1);
  return 1;
}

static int pointer_length(lua_State *state) {
  LuaPointer pointer = check_pointer(state);
  if (!pointer.start) return luaL_error(state, "the size of this pointer's memory is not known");
  lua_pushinteger(state, (lua_Integer)pointer_room(&pointer, pointer.address));
  return 1;
}

static int pointer_equals(lua_State *state) {
  const LuaPointer *left = luaL_testudata(state, 1, POINTER_TYPE);
  const LuaPointer *right = luaL_testudata(state, 2, POINTER_TYPE);
  lua_pushboolean(state, left && right && left->address == right->address);
  return 1;
}

static int pointer_describe(lua_State *state) {
  const LuaPointer *pointer = luaL_checkudata(state, 1, POINTER_TYPE);
  lua_pushfstring(state, POINTER_TYPE ": %p", (void *)pointer->address);
  return 1;
}

void values_open(lua_State *state) {
  static const luaL_Reg methods[] = {
      {"read", pointer_read},       {"write", pointer_write},         {"string", pointer_string},
      {"address", pointer_address}, {"__add", pointer_add},           {"__len", pointer_length},
      {"__eq", pointer_equals},     {"__tostring", pointer_describe}, {NULL, NULL}};
  bindings_add_methods(state, POINTER_TYPE, methods);
  lua_pushcfunction(state, new_buffer);
  lua_setfield(state, -2, "buffer");
}
