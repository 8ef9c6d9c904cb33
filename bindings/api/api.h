/* What the files of the C library share. It is a client of the Lua package, like the command. */
#ifndef LDAG_BINDINGS_API_H
#define LDAG_BINDINGS_API_H

#include "bindings/api/ldag.h"
#include "bindings/bindings.h"

struct LdagCompiler {
  lua_State *state;    /* Between calls, its stack holds the latest result and nothing else. */
  LdagOptions options; /* Only its functions and `user` last. */
  const char *fault;   /* Of the options, or NULL. */
};

/* compiler.c */

/* Runs `work` with `data` as its argument, and keeps the value that it gives until the next call.
   Returns the message of its error, or NULL. */
const char *api_call(LdagCompiler *compiler, lua_CFunction work, void *data);
/* Calls a method of the object below its arguments, and leaves one value in the place of them all.
   `nil, message` becomes an error. */
void api_call_method(lua_State *state, const char *name, int argument_count);
void api_push_module(lua_State *state, const char *name, const char *text, size_t size);
void api_push_strings(lua_State *state, const char *const *strings);

/* package.c */

/* Opens Lua's libraries, and lets `require` find what is bundled before any file. */
void api_open_package(lua_State *state);

#endif
