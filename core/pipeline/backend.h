/* A back end: rules, options and working memory, and the pipeline that takes a module through them.
 */
#ifndef LDAG_PIPELINE_BACKEND_H
#define LDAG_PIPELINE_BACKEND_H

#include "core/emit/object.h"
#include "core/match/matcher.h"

#include <stdio.h>

/* In the order in which they run. */
typedef enum Step {
  STEP_READ,
  STEP_PROMOTE,
  STEP_EARLY,
  STEP_LEGALIZE,
  STEP_LOWER,
  STEP_LATE,
  STEP_SELECT,
  STEP_PEEPHOLE,
  STEP_ALLOCATE,
  STEP_EMIT,
  STEP_COUNT
} Step;

extern const char *const step_names[STEP_COUNT];

typedef struct Backend {
  Context context;
  Matcher matcher;
  bool verify; /* Check the graph after every step, and each register allocation. */
  bool timing; /* Add to `nanoseconds`. */
  uint64_t nanoseconds[STEP_COUNT], clock;

  Arena arena;   /* As long as the back end. */
  Arena scratch; /* For one function. */
  Arena output;  /* For one result; reset when the next is begun. */
  Function work; /* The copy that is being compiled. */
} Backend;

/* Cannot fail. A back end must not move afterwards, and must outlive its modules. */
void backend_init(Backend *backend, Allocator allocator, void *user);
void backend_free(Backend *backend);

/* All of these may fail: call them under `context_protect`. Results live in `backend->output`. */

/* Reads LLVM IR into an initialised module. Where `module->target` is NULL, it becomes that of the
   triple, else the host. */
void backend_read(Backend *backend, Module *module, const char *text, size_t size);
/* The same from the rest of a stream. */
void backend_read_stream(Backend *backend, Module *module, FILE *stream);

/* Calls `visit` with each function that has a body, as it is after `last`, which is no later than
   `STEP_PEEPHOLE`. The function is gone when `visit` returns. */
void backend_visit(Backend *backend, Module *module, Step last,
                   void (*visit)(void *user, Function *function), void *user);
/* LLVM IR after the early phase. */
Buffer backend_combine(Backend *backend, Module *module);
Object *backend_compile(Backend *backend, Module *module, bool in_memory);
Buffer backend_object(Backend *backend, Module *module);
Buffer backend_assembly(Backend *backend, Module *module);

#endif
