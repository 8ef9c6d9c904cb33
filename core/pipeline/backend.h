/* A back end: rules, passes, options and working memory, and the products that it makes of a
   module. */
#ifndef LDAG_PIPELINE_BACKEND_H
#define LDAG_PIPELINE_BACKEND_H

#include "core/emit/object.h"
#include "core/pipeline/pipeline.h"
#include "core/target/load.h"

#include <stdio.h>

enum { MAX_JOBS = 256 };

struct Backend {
  Context context;
  TargetSet targets;
  Matcher matcher;
  Pipeline pipeline; /* See `pipeline_of`. */
  /* Gets the user of the matcher's host. Without it, the passes that are scripts are skipped. */
  void (*run_script)(void *user, const ScriptRun *run);
  bool verify; /* Check the graph after every pass, and each register allocation. */
  bool timing; /* Add to each pass's `nanoseconds`. */
  uint64_t clock;
  /* The host promises that its files stay as they are, that it makes one product of each module,
     and that no script looks at another function. Text and bodies then go as soon as they are used.
   */
  bool compiles_once;
  void *mapping; /* Of the file that is being read, or NULL. */
  size_t mapping_size;

  uint32_t jobs;         /* How many threads may compile, the calling one among them. */
  struct Crew *crew;     /* See crew.h. NULL until there has been work for one. */
  Backend *acting;       /* For whom the host runs a walker or a pass: itself, or a worker. */
  bool is_on_own_thread; /* Of a worker. */

  Arena arena;     /* As long as the back end. */
  Arena scratch;   /* For one function. */
  Arena temporary; /* For one pass. */
  Arena output;    /* For one result; reset when the next is begun. */
  Module working;  /* The fork from which that result was made. */
  Function work;   /* The copy that is being compiled. */
};

/* Cannot fail. A back end must not move afterwards, and must outlive its modules. */
void backend_init(Backend *backend, Allocator allocator, void *user);
void backend_free(Backend *backend);

/* All of these may fail: call them under `context_protect`. Results live in `backend->output`. */

/* Reads LLVM IR into an initialised module. Where `module->target` is NULL, it becomes that of the
   triple, else the host. */
void backend_read(Backend *backend, Module *module, const char *text, size_t size);
/* The same from the rest of a stream. */
void backend_read_stream(Backend *backend, Module *module, FILE *stream);

/* Calls `visit` with each function that has a body, as it is after the pass `last`, which leaves a
   graph. The function is gone when `visit` returns. */
void backend_visit(Backend *backend, const Module *module, uint32_t last, Visitor visit,
                   void *user);
/* Makes `fork` the module as it is after that pass, which leaves it generic. */
void backend_transform(Backend *backend, const Module *module, uint32_t last, Module *fork);
/* LLVM IR after all the passes that take it. */
Buffer backend_combine(Backend *backend, const Module *module);
Object *backend_compile(Backend *backend, const Module *module, bool in_memory);
Buffer backend_object(Backend *backend, const Module *module);
Buffer backend_assembly(Backend *backend, const Module *module);

/* Files of IR text, and what to make of each. */
typedef struct FileBatch {
  const char *const *paths;
  uint32_t count;
  const Module *model; /* An empty one, with the settings for all. */
  Buffer (*produce)(Backend *backend, const Module *module);
  Buffer *products; /* By file. */
} FileBatch;

/* Compiles several files at once, up to the first that a worker gives up on: see crew.h. Returns
   how many it has done. The caller compiles the next in the usual way, and so learns the reason. */
uint32_t backend_compile_files(Backend *backend, const FileBatch *batch);

/* Numbers and traces a change by a pass, or says that the fuel is spent. `function` is NULL for a
   change to the module, and `subject` is 0 for one to the function as a whole. */
bool backend_count_firing(Backend *backend, Pass *pass, const Module *module,
                          const Function *function, NodeId subject);

#endif
