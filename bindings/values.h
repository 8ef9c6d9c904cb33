/* Scalars and pointers between Lua and machine words, for the interpreter, the JIT and the builder.
 */
#ifndef LDAG_BINDINGS_VALUES_H
#define LDAG_BINDINGS_VALUES_H

#include "bindings/bindings.h"

#define POINTER_TYPE "ldag.pointer"

/* An address. Its one user value keeps alive whatever owns the memory. */
typedef struct LuaPointer {
  uint8_t *address;
  uint8_t *start; /* Of the `size` bytes that it may reach; NULL if they are not known. */
  size_t size;
  bool writable;
  struct CodeLife *life; /* Of the compiled code that it points into, or NULL. */
} LuaPointer;

/* Of code or of a callback. Either keeps its memory while other code is linked against it. */
typedef struct CodeLife {
  bool closed;
  uint32_t holders;
  int running;                         /* How many callbacks would return into it. */
  void (*free)(struct CodeLife *life); /* Set once it only waits for its holders. */
} CodeLife;

static inline void life_abandon(CodeLife *life, void (*free)(CodeLife *life)) {
  life->free = free;
  if (!life->holders) free(life);
}

static inline void life_release(CodeLife *life) {
  if (--life->holders == 0 && life->free) life->free(life);
}

static inline bool values_are_unsigned(const Part *part) {
  return part->flags & PART_ZERO_EXTEND || part->is_unsigned;
}

/* These three give NULL, or push and return why the value at `index` will not do. */
/* For a float, or an integer of up to 64 bits. The word is zero-extended. */
const char *values_to_word(lua_State *state, int index, Type type, uint64_t *word);
/* The same at any width. Above 64 bits it takes a string such as "0x1f" too. */
const char *values_to_lane(lua_State *state, int index, Type type, uint64_t *words);
/* From nil, a pointer object, a string, a userdata or an integer address. */
const char *values_to_pointer(lua_State *state, int index, LuaPointer *pointer);

/* An i1 is a boolean. Only the low bits of the word count. */
void values_push_word(lua_State *state, Type type, bool is_unsigned, uint64_t word);
/* Null is nil. `owner_index` is 0 for none. */
void values_push_pointer(lua_State *state, LuaPointer pointer, int owner_index);
/* Pushes a new buffer of zeros. */
LuaPointer *values_push_buffer(lua_State *state, size_t size);

static inline bool pointer_reaches(const LuaPointer *pointer, const uint8_t *address) {
  return pointer->start && (uintptr_t)address - (uintptr_t)pointer->start <= pointer->size;
}

static inline size_t pointer_room(const LuaPointer *pointer, const uint8_t *address) {
  return pointer_reaches(pointer, address) ? (size_t)(pointer->start + pointer->size - address) : 0;
}

/* The one place where a number becomes an address. */
static inline uint8_t *address_from_word(uint64_t word) {
  uint8_t *address;
  memcpy((void *)&address, &word, sizeof address);
  return address;
}

/* Adds `buffer` to the table of `ldag.core`, and makes the type of pointers. */
void values_open(lua_State *state);

#endif
