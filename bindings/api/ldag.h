/* ldag from C: compiles LLVM IR as the command does, into bytes or into memory. Link with
   `pkg-config --libs ldag`.

   Each compiler has a Lua state of its own, and the library holds the package and the stock rules.
   A compiler and its code objects may be used by one thread at a time, and any number of compilers
   may run at once. Nothing ends the process. */
#ifndef LDAG_H
#define LDAG_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LDAG_API __attribute__((visibility("default")))

typedef struct LdagCompiler LdagCompiler;

typedef struct LdagScript {
  const char *name; /* For messages. */
  const char *text; /* If NULL, the name is the path of a file. */
} LdagScript;

/* The command's `-O0`, `-O1` and `-O2`. */
typedef enum LdagLevel { LDAG_DEFAULT_LEVEL, LDAG_O0, LDAG_O1, LDAG_O2 } LdagLevel;

/* All zeros is the default for each. */
typedef struct LdagOptions {
  const char *target;         /* A name or a triple; else the module's triple, else the host. */
  const char *const *disable; /* Globs of the names of rules and passes, up to a NULL. */
  bool verify;                /* Check the graph after every step. */

  /* Like `realloc`, but a new size of 0 frees. NULL for no memory makes the call fail cleanly. With
     `jobs`, any of the compiler's threads may call it, but never two at once. */
  void *(*allocate)(void *user, void *block, size_t old_size, size_t new_size);
  /* These get a line for each firing, and for each warning. It has no newline and no final zero. */
  void (*trace)(void *user, const char *line, size_t size);
  void (*warn)(void *user, const char *line, size_t size);
  void *user;

  const LdagScript *scripts; /* Loaded after the stock ones, up to one without a name. */
  LdagLevel optimize;
  const char *cpu; /* A processor or "native", in place of each function's `target-cpu`. */
  unsigned jobs;   /* Compile on up to so many threads, which end before the call returns. */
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
   option or a script is wrong, every compilation says so. */
LDAG_API LdagCompiler *ldag_new(const LdagOptions *options);
/* Closes the compiler's code too. Accepts NULL. */
LDAG_API void ldag_free(LdagCompiler *compiler);
/* `name` is for messages. The compiler can be used again after a failure. */
LDAG_API LdagResult ldag_compile(LdagCompiler *compiler, const char *name, const char *text,
                                 size_t size, LdagFormat format);

/* Code in the memory of this process. Any thread may call its functions. */
typedef struct LdagCode LdagCode;

typedef struct LdagSymbol {
  const char *name;
  void *address;
} LdagSymbol;

/* All zeros is the default for each. */
typedef struct LdagJitOptions {
  const LdagSymbol *symbols;    /* Externals, up to one without a name. */
  const char *const *libraries; /* To search next, up to a NULL. The process comes after them. */
  LdagCode *into;               /* A program of the same compiler, which the module joins. */
  bool perf_map;                /* Name the functions to perf. */
} LdagJitOptions;

/* Either `code` or `error` is NULL. The error lasts until the compiler's next call. */
typedef struct LdagJitResult {
  LdagCode *code;
  const char *error;
} LdagJitResult;

/* Compiles into memory and runs the constructors. `options` may be NULL. */
LDAG_API LdagJitResult ldag_jit(LdagCompiler *compiler, const char *name, const char *text,
                                size_t size, const LdagJitOptions *options);
/* Code with nothing in it yet, for `into`. A function that is defined again replaces the old one.
 */
LDAG_API LdagJitResult ldag_program(LdagCompiler *compiler);
/* Of a function or a variable that is not internal, or NULL. */
LDAG_API void *ldag_address(const LdagCode *code, const char *name);
/* Runs the code's destructors and `atexit` handlers, and frees it. Accepts NULL. */
LDAG_API void ldag_close(LdagCode *code);

#ifdef __cplusplus
}
#endif

#endif
