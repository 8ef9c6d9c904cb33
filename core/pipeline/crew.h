/* Threads that give the very results that one thread would.

   A worker is a back end of its own that borrows the rules and passes of its owner, and changes
   nothing that another can see. It attempts a task ahead of its turn. The calling thread, which
   runs a worker too, joins the results in order.

   A worker gives up wherever the order of tasks could be seen: at a failure, a warning, a cycle of
   rules, and a user's walker or pass. The crew then stops before that task and drops all later
   ones, and the owner does the rest alone. So every message is the owner's, and a user's code runs
   only on the calling thread, once and in order.

   One lock guards the host: its allocator, the stock walkers and passes, and each join. */
#ifndef LDAG_PIPELINE_CREW_H
#define LDAG_PIPELINE_CREW_H

#include "core/pipeline/backend.h"

typedef struct Tasks {
  uint32_t count;
  void *user;
  /* For each worker, before any thread starts. May be NULL. */
  void (*prepare)(void *user, Backend *worker);
  /* How long it may take, in any unit. */
  uint64_t (*weigh)(void *user, uint32_t index);
  /* On any thread. The result lives in the arena. To fail is to give up. */
  void *(*attempt)(void *user, Backend *worker, uint32_t index, Arena *arena);
  /* On the calling thread, where the arena is now the owner's. False gives up. */
  bool (*join)(void *user, uint32_t index, void *result);
} Tasks;

/* Whether threads are asked for, and nothing counts or watches firings in their order. */
bool crew_is_wanted(const Backend *backend);
/* Returns how many tasks it has joined. No thread outlives the call, even where a join fails. */
uint32_t crew_run(Backend *backend, const Tasks *tasks);
/* For the back end of a worker: gives up if the result would be dropped anyway. */
void crew_check_task(Backend *backend);
void crew_free(Backend *backend);

#endif
