/* Compiled code as a Lua object: what jit.c, which makes and frees it, shares with jit_call.c,
   which calls into it and lets it call back. */
#ifndef LDAG_BINDINGS_JIT_H
#define LDAG_BINDINGS_JIT_H

#include "bindings/values.h"
#include "core/jit/image.h"
#include "core/jit/libraries.h"
#include <ffi.h>
#include <stdatomic.h>

#define CODE_TYPE "ldag.code"

enum {
  CODE_BACKEND = 1, /* Its context is the arena's. */
  CODE_SYMBOLS,     /* A copy of the option: it keeps callbacks and buffers alive. */
  CODE_FUNCTIONS,   /* The Lua functions that have been made for exports, by name. */
  CODE_VALUE_COUNT = CODE_FUNCTIONS
};

typedef struct Export {
  const char *name;
  uint8_t *address;
  uint64_t size;
  bool is_function, writable, per_thread;
  Signature signature;
} Export;

/* It depends on no module. Its own address names it to `__cxa_atexit`. */
typedef struct LuaCode {
  CodeLife life;
  Arena arena;
  Image image;
  Libraries libraries;
  NameTable export_names; /* To an index in `exports`, plus one. */
  LIST(Export) exports;
  LIST(struct LuaCode *) held; /* Other code that this is linked against. */
  bool has_exit_handlers;
  _Atomic(const char *) stray_callback; /* One that was called where Lua could not run. */
} LuaCode;

/* How native code that was entered from Lua came back. */
typedef struct Exit {
  bool called;
  int status;
} Exit;

/* Runs `work`, which calls native code on behalf of the code object at `code_index`. An error in a
   callback is raised from here, and a call of `exit` returns from here. */
Exit jit_enter(lua_State *state, int code_index, void (*work)(void *data), void *data);
bool jit_is_running(const LuaCode *code);
/* Pushes a Lua function that calls the export. */
void jit_push_function(lua_State *state, int code_index, const Export *export);

/* Core work while linking. Each takes `JIT_CLOSURE_SIZE` bytes of the image's room for host code.
 */
enum { JIT_CLOSURE_SIZE = (sizeof(ffi_closure) + 15) / 16 * 16 };
/* Native code that calls the Lua function of this name in `CODE_SYMBOLS`. */
void *jit_make_callback(LuaCode *code, const char *name, const Signature *signature);
/* Lets callbacks find the code object at `index` when they are reached through other code. */
void jit_enrol(lua_State *state, int index);
/* An `exit` that returns to the innermost `jit_enter` of its thread. */
void jit_exit(int status);

/* The C++ ABI's list of what runs at exit, which the C library keeps but does not declare. */
int register_exit_handler(void *handler, void *argument, void *owner) __asm__("__cxa_atexit");
void run_exit_handlers(void *owner) __asm__("__cxa_finalize");

static inline Signature jit_copy_signature(Arena *arena, const Signature *signature) {
  Signature copy = *signature;
  copy.arguments = arena_copy(arena, copy.arguments, copy.argument_count * sizeof(Part));
  copy.results = arena_copy(arena, copy.results, copy.result_count * sizeof(Part));
  return copy;
}

#endif
