/* Compiled code as Lua objects. jit.c makes and frees it, jit_call.c calls into it, jit_callback.c
   lets it call Lua, jit_parts.c converts the values of both, and jit_interface.c describes them to
   libffi. */
#ifndef LDAG_BINDINGS_JIT_H
#define LDAG_BINDINGS_JIT_H

#include "bindings/values.h"
#include "core/jit/program.h"
#include "core/target/load.h"
#include <ffi.h>
#include <stdatomic.h>

#define CODE_TYPE "ldag.code"
#define CALLBACK_TYPE "ldag.callback"

enum { MAX_ARGUMENTS = 256, MAX_MEMBERS = 8 };

/* There is one for each Lua state. It is finalized after all of that state's code. */
typedef struct LuaJit {
  Jit core;
  _Atomic(const char *) stray_callback; /* The name of one that was called where Lua cannot run. */
} LuaJit;

LuaJit *jit_of(lua_State *state);

/* The user values of code. Each table is made when it is first needed. */
enum {
  CODE_BACKEND = 1, /* That of the latest module. Its context is the arena's. */
  CODE_FUNCTIONS,   /* The Lua functions that have been made for exports, by name. */
  CODE_FORMS,       /* The forms of exports, by name. */
  CODE_KEPT,        /* What native code may point to, as keys; and callbacks, by their address. */
  CODE_CALLBACKS,   /* Those made for Lua functions that were arguments, by function. */
  CODE_VALUE_COUNT = CODE_CALLBACKS
};

typedef struct LuaCode {
  CodeLife life;
  Program program;
  bool is_growing;
  CodeLife **held; /* Other code, and callbacks, that this may call. From `malloc`. */
  size_t held_count;
} LuaCode;

/* Pushes one of the tables of the code at `code_index`. */
void jit_push_table(lua_State *state, int code_index, int which);
/* Makes the memory of the code or callback at `owner_index` last as long as this code does. */
void jit_hold(lua_State *state, int code_index, int owner_index);

/* Values: jit_parts.c.

   A struct that is passed by value has a form, from lua/ldag/jit/forms.lua, which takes its Lua
   value apart into so many parts of a signature and puts it together again. A function's forms are
   a table by the position of the Lua argument, with the result's at 0. */

/* Its parts go into `room`. */
Signature jit_copy_signature(const Signature *signature, Part *room);

/* Gives NULL, or pushes and returns why the value at `index` will not do. */
const char *jit_to_word(lua_State *state, int index, const Part *part, uint64_t *word);
/* A pointer into one of the first `given` values of the stack, or into the code at `code_index`, is
   tied to it. Either may be 0. */
void jit_push_word(lua_State *state, int code_index, int given, const Part *part, uint64_t word);

/* A form, or what stands for a value that has none. */
typedef struct StructForm {
  bool exists;
  uint32_t parts;
  size_t size; /* If it is not 0, the one part is the address of so many bytes. */
} StructForm;

/* In these three, `forms` is the index of a table or of nil. */
StructForm jit_form(lua_State *state, int forms, int position);
/* Pushes the parts of the value at `index` and gives NULL, or pushes and returns a fault. */
const char *jit_take_apart(lua_State *state, int forms, int position, int index);
/* Replaces the `count` parts on top of the stack by their value. */
void jit_put_together(lua_State *state, int forms, int position, uint32_t count);
/* The signature of the function whose name is at `module_index + 1`. */
const Signature *jit_check_signature(lua_State *state, int module_index);
void jit_open_parts(lua_State *state);

/* Signatures for libffi: jit_interface.c. Outside it, each part is one word: a float is its bits,
   and what is passed or returned in memory its address. */

/* It must not move. */
typedef struct Interface {
  ffi_cif cif;
  ffi_type result, *members[MAX_MEMBERS + 1];
} Interface;

const HostCalls *jit_host_calls(void);
bool jit_is_convertible(const Signature *signature);
ffi_type *jit_carrier(Type type);
/* `types` has `count` entries; those past the signature's own are filled in already. `structs` has
   room for one for each of the signature's arguments. */
bool jit_prepare(Interface *interface, const Signature *signature, ffi_type **types,
                 ffi_type *structs, unsigned count);
/* Calls with `count` words, which it may change. `results` has room for `MAX_MEMBERS`. */
void jit_call_words(Interface *interface, const Signature *signature, void *address,
                    uint64_t *words, unsigned count, uint64_t *results);
/* For a closure: the words of its arguments, and its results from words. */
void jit_receive_words(const Signature *signature, void **places, void *result, uint64_t *words);
void jit_return_words(const Signature *signature, const uint64_t *words, void *result);

/* Calls: jit_call.c. */

/* How native code that was entered from Lua came back. */
typedef struct Exit {
  bool called;
  int status;
} Exit;

/* A native function that Lua calls. The C function that does so has the code, if there is any, as
   its first upvalue. */
typedef struct Callee {
  LuaJit *jit;
  CodeLife *life; /* Of what the function lies in, or NULL. */
  LuaCode *code;  /* The same if that is code, or NULL. */
  const char *name;
  Exit *exit; /* Or NULL, where `exit` is an error. */
  void *address;
  const CalledAs *const *called_as; /* An export's, or NULL. */
  Signature signature;
} Callee;

/* What this thread runs on behalf of Lua. It is all zeros while Lua itself runs, so an error that
   is raised through native frames leaves nothing to undo. */
typedef struct Running {
  lua_State *state;
  const Callee *callee;
  const void *kept; /* A table of callbacks' results, on top of the stack; or NULL. */
} Running;

extern _Thread_local Running jit_running;

/* Runs `work`, which calls native code on behalf of the code object at `code_index`. An error in a
   callback is raised from here, and a call of `exit` returns from here. */
Exit jit_enter(lua_State *state, int code_index, void (*work)(void *data), void *data);
/* An `exit` that goes back to the Lua that its thread was called from. */
void jit_exit(int status);
/* Pushes a Lua function that calls the export. */
void jit_push_function(lua_State *state, int code_index, const Export *export, int forms);
void jit_open_calls(lua_State *state);

/* Callbacks: jit_callback.c. */

typedef struct Callback Callback;

/* Pushes one without native code, for a Lua function. `forms` and `code_index` may be 0. */
Callback *jit_push_callback(lua_State *state, int function, int forms, int code_index);
/* Makes its native code and gives NULL, or gives why not. It calls nothing of Lua's. */
const char *jit_start_callback(Callback *callback, const char *name, const Signature *signature);
void *jit_callback_address(const Callback *callback);
/* Pushes a callback for a Lua function that is an argument of the code, or raises an error. */
Callback *jit_callback_for(lua_State *state, int code_index, int function, const CalledAs *use);
void jit_open_callbacks(lua_State *state);

#endif
