/* ldag from C: compiles LLVM IR with the stock rules. Link with `pkg-config --libs ldag`.

   Walkers need a Lua state, so they are skipped here; the code is still right. A compiler may be
   used by one thread at a time, and any number of them may run at once. Nothing ends the process.
 */
#ifndef LDAG_H
#define LDAG_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LDAG_API __attribute__((visibility("default")))

typedef struct LdagCompiler LdagCompiler;

/* All zeros is the default for each. */
typedef struct LdagOptions {
  const char *target;         /* A name or a triple; else the module's triple, else the host. */
  const char *const *disable; /* Globs of rule names, up to a NULL. */
  bool verify;                /* Check the graph after every step. */

  /* Like `realloc`, but a new size of 0 frees. NULL for no memory makes the call fail cleanly. */
  void *(*allocate)(void *user, void *block, size_t old_size, size_t new_size);
  /* These get a line for each firing, and for each warning. It has no newline and no final zero. */
  void (*trace)(void *user, const char *line, size_t size);
  void (*warn)(void *user, const char *line, size_t size);
  void *user;
} LdagOptions;

typedef enum LdagFormat {
  LDAG_OBJECT,   /* A position-independent ELF object. */
  LDAG_ASSEMBLY, /* Text for GNU as. */
  LDAG_IR        /* LLVM IR after the early combines. */
} LdagFormat;

/* Either `bytes` or `error` is NULL. Both last until the compiler's next call. */
typedef struct LdagResult {
  const char *bytes; /* Followed by a zero, which `size` does not count. */
  size_t size;
  const char *error; /* For bad input, `NAME:LINE:COLUMN: message`. */
} LdagResult;

/* `options` may be NULL, and need not outlast the call. Returns NULL only for lack of memory. If an
   option is wrong, every compilation says so. */
LDAG_API LdagCompiler *ldag_new(const LdagOptions *options);
/* Accepts NULL. */
LDAG_API void ldag_free(LdagCompiler *compiler);
/* `name` is for messages. The compiler can be used again after a failure. */
LDAG_API LdagResult ldag_compile(LdagCompiler *compiler, const char *name, const char *text,
                                 size_t size, LdagFormat format);

#ifdef __cplusplus
}
#endif

#endif
