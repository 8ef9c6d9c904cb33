/* Tasks are taken in order. Those that wait for an earlier one keep their memory, which is about
   what the others could make in the time that the earlier one takes.

   A heavy task near the end would keep one thread busy alone, so the other threads begin with the
   heavy ones. The calling thread does not, since nothing is joined while it works. */
#include "core/pipeline/crew.h"
#include <pthread.h>
#include <signal.h>

enum {
  MOST_WAITING = 512,
  HEAVY_PARTS = 8, /* A task is heavy if it is over one of so many parts of a worker's share. */
  STACK_BYTES = 8 << 20
};

typedef struct Worker {
  Backend backend; /* Kept from one run to the next, for its automata. */
  struct Crew *crew;
  struct Run *run;
  uint32_t index; /* Of its task. */
  pthread_t thread;
} Worker;

typedef struct Crew {
  Backend *owner;
  pthread_mutex_t host_lock; /* Recursive, since a walker allocates. */
  LIST(Worker *) workers;    /* The first runs on the calling thread. */
} Crew;

typedef struct Task {
  Arena arena;
  uint32_t index;
  bool is_done;
  void *result;
  /* What it adds to the statistics if it is joined. */
  IndexList fired;
  const Pass *passes;
  struct Task *next_idle;
} Task;

typedef struct Run {
  Crew *crew;
  const Tasks *tasks;
  uint32_t worker_count;
  pthread_mutex_t lock; /* Guards the rest. */
  pthread_cond_t changed;
  Task **taken;          /* By index; NULL until a worker takes it. */
  uint32_t joined, next; /* All before `next` are taken. */
  _Atomic uint32_t end;  /* None from here on will be joined. It may be read without the lock. */
  IndexList heavy;       /* By falling index. */
  Task *idle;
  uint32_t warm_count; /* Of the idle tasks that have kept their memory. They come first. */
} Run;

static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  Crew *crew = user;
  const Context *context = &crew->owner->context;
  pthread_mutex_lock(&crew->host_lock);
  block = context->allocator(context->allocator_user, block, old_size, new_size);
  pthread_mutex_unlock(&crew->host_lock);
  return block;
}

_Noreturn static void give_up(Worker *worker) {
  context_fail(&worker->backend.context, "this is for the calling thread");
}

static void refuse_warning(void *worker, const char *line, size_t size) {
  (void)line, (void)size;
  give_up(worker);
}

typedef struct HostCall {
  const Backend *owner;
  const ScriptRun *script; /* Or NULL, for a walker. */
  Function *function;
  uint32_t rule;
  Phase phase;
  NodeId node; /* The root, and then the result. */
  const Capture *captures;
  uint32_t count;
} HostCall;

static void call_host(void *data) {
  HostCall *call = data;
  const MatcherHost *host = &call->owner->matcher.host;
  if (call->script)
    call->owner->run_script(host->user, call->script);
  else
    call->node = host->walk(host->user, call->function, call->rule, call->phase, call->node,
                            call->captures, call->count);
}

static void borrow_host(Worker *worker, HostCall *call) {
  Backend *owner = worker->crew->owner;
  call->owner = owner;
  pthread_mutex_lock(&worker->crew->host_lock);
  owner->acting = &worker->backend;
  bool succeeded = context_protect(&worker->backend.context, call_host, call);
  owner->acting = owner;
  pthread_mutex_unlock(&worker->crew->host_lock);
  if (!succeeded) give_up(worker);
}

static NodeId run_walker(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                         const Capture *captures, uint32_t count) {
  Worker *worker = user;
  if (!matcher_has_stock_code(&worker->backend.matcher, rule)) give_up(worker);
  HostCall call = {NULL, NULL, function, rule, phase, root, captures, count};
  borrow_host(worker, &call);
  return call.node;
}

static void run_script(void *user, const ScriptRun *script) {
  Worker *worker = user;
  if (!(worker->backend.pipeline.passes[script->pass].record->flags & PASS_STOCK)) give_up(worker);
  borrow_host(worker, &(HostCall){.script = script});
}

static Crew *crew_of(Backend *owner) {
  if (owner->crew) return owner->crew;
  Crew *crew = ARENA_ZEROED(&owner->arena, Crew, 1);
  crew->owner = owner;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&crew->host_lock, &attributes);
  pthread_mutexattr_destroy(&attributes);
  return owner->crew = crew;
}

static void add_worker(Crew *crew) {
  Worker *worker = ARENA_ZEROED(&crew->owner->arena, Worker, 1);
  worker->crew = crew;
  backend_init(&worker->backend, allocate, crew);
  worker->backend.context.warn = refuse_warning;
  worker->backend.context.warn_user = worker;
  worker->backend.is_on_own_thread = crew->workers.count > 0;
  LIST_PUSH(&crew->owner->arena, crew->workers, worker);
}

static void prepare_worker(void *data) {
  Worker *worker = data;
  Backend *backend = &worker->backend;
  const Backend *owner = worker->crew->owner;
  matcher_borrow(&backend->matcher, &owner->matcher);
  backend->matcher.host =
      (MatcherHost){.user = worker, .walk = owner->matcher.host.walk ? run_walker : NULL};
  backend->run_script = owner->run_script ? run_script : NULL;
  backend->verify = owner->verify;
  backend->timing = owner->timing;
  pipeline_of(backend);
  const Tasks *tasks = worker->run->tasks;
  if (tasks->prepare) tasks->prepare(tasks->user, backend);
}

typedef struct Attempt {
  Worker *worker;
  Task *task;
} Attempt;

static void attempt_task(void *data) {
  const Attempt *attempt = data;
  Backend *backend = &attempt->worker->backend;
  const Tasks *tasks = attempt->worker->run->tasks;
  Task *task = attempt->task;
  Pipeline *pipeline = &backend->pipeline;
  IndexList *fired = &backend->matcher.fired;
  fired->count = 0;
  for (uint32_t index = 0; index < pipeline->count; index++)
    pipeline->passes[index].firings = pipeline->passes[index].nanoseconds = 0;
  task->arena.context = &backend->context;
  task->result = tasks->attempt(tasks->user, backend, task->index, &task->arena);
  task->fired = *fired;
  task->fired.items = arena_copy(&task->arena, fired->items, fired->count * sizeof *fired->items);
  task->passes = arena_copy(&task->arena, pipeline->passes, pipeline->count * sizeof(Pass));
}

static uint32_t choose_task(const Worker *worker) {
  Run *run = worker->run;
  while (worker->backend.is_on_own_thread && run->heavy.count) {
    uint32_t index = run->heavy.items[--run->heavy.count];
    if (index < run->end && !run->taken[index]) return index;
  }
  return run->next;
}

/* With the run's lock held. Attempts a task, or waits until there may be something to do. */
static void work_or_wait(Worker *worker) {
  Run *run = worker->run;
  if (run->next >= run->end || !run->idle) {
    pthread_cond_wait(&run->changed, &run->lock);
    return;
  }
  Task *task = run->idle;
  run->idle = task->next_idle;
  if (run->warm_count) run->warm_count--;
  task->index = worker->index = choose_task(worker);
  task->is_done = false;
  run->taken[task->index] = task;
  while (run->next < run->end && run->taken[run->next]) run->next++;

  pthread_mutex_unlock(&run->lock);
  bool succeeded =
      context_protect(&worker->backend.context, attempt_task, &(Attempt){worker, task});
  pthread_mutex_lock(&run->lock);

  task->is_done = true;
  if (!succeeded && task->index < run->end) run->end = task->index;
  if (task->index == run->joined) pthread_cond_broadcast(&run->changed);
}

static void *help(void *data) {
  Worker *worker = data;
  Run *run = worker->run;
  pthread_mutex_lock(&run->lock);
  while (run->next < run->end) work_or_wait(worker);
  pthread_mutex_unlock(&run->lock);
  return NULL;
}

typedef struct Joining {
  const Run *run;
  Task *task;
  bool is_taken;
} Joining;

static void join_task(void *data) {
  Joining *joining = data;
  const Tasks *tasks = joining->run->tasks;
  Backend *owner = joining->run->crew->owner;
  Task *task = joining->task;
  task->arena.context = &owner->context;
  joining->is_taken = tasks->join(tasks->user, task->index, task->result);
  if (!joining->is_taken) return;
  for (uint32_t index = 0; index < task->fired.count; index++)
    owner->matcher.rules.items[task->fired.items[index]].firings++;
  for (uint32_t index = 0; index < owner->pipeline.count; index++) {
    owner->pipeline.passes[index].firings += task->passes[index].firings;
    owner->pipeline.passes[index].nanoseconds += task->passes[index].nanoseconds;
  }
}

/* With the run's lock held. Returns false if the join failed. */
static bool join_next(Run *run, Task *task) {
  Joining joining = {run, task, false};
  bool keeps_memory = run->warm_count < 2 * run->worker_count;
  pthread_mutex_unlock(&run->lock);
  pthread_mutex_lock(&run->crew->host_lock);
  bool succeeded = context_protect(&run->crew->owner->context, join_task, &joining);
  if (keeps_memory)
    arena_reset(&task->arena);
  else
    arena_free(&task->arena);
  pthread_mutex_unlock(&run->crew->host_lock);
  pthread_mutex_lock(&run->lock);

  if (succeeded && joining.is_taken)
    run->joined++;
  else
    run->end = run->joined;
  if (!run->idle) pthread_cond_broadcast(&run->changed);
  Task **link = &run->idle;
  for (uint32_t passed = 0; !keeps_memory && passed < run->warm_count; passed++)
    link = &(*link)->next_idle;
  task->next_idle = *link;
  *link = task;
  run->warm_count += keeps_memory;
  return succeeded;
}

static bool lead(Worker *worker) {
  Run *run = worker->run;
  bool succeeded = true;
  pthread_mutex_lock(&run->lock);
  while (run->joined < run->end) {
    Task *next = run->taken[run->joined];
    if (next && next->is_done)
      succeeded = join_next(run, next);
    else
      work_or_wait(worker);
  }
  pthread_cond_broadcast(&run->changed);
  pthread_mutex_unlock(&run->lock);
  return succeeded;
}

/* Returns how many workers there are now: the system may refuse a thread. The host's signals stay
   with the host's threads. */
static uint32_t start_threads(const Run *run) {
  Worker *const *workers = run->crew->workers.items;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  uint32_t count = 1;
  while (count < run->worker_count &&
         pthread_create(&workers[count]->thread, &attributes, help, workers[count]) == 0)
    count++;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return count;
}

static void find_heavy_tasks(Run *run, Arena *arena) {
  const Tasks *tasks = run->tasks;
  uint64_t *weights = ARENA_ARRAY(arena, uint64_t, tasks->count), total = 0;
  for (uint32_t index = 0; index < tasks->count; index++) {
    weights[index] = tasks->weigh(tasks->user, index);
    total += weights[index];
  }
  for (uint32_t index = tasks->count; index--;)
    if (weights[index] * HEAVY_PARTS * run->worker_count > total)
      LIST_PUSH(arena, run->heavy, index);
}

void crew_check_task(Backend *backend) {
  Worker *worker = (Worker *)backend;
  if (worker->index >= worker->run->end) give_up(worker);
}

bool crew_is_wanted(const Backend *backend) {
  const MatcherHost *host = &backend->matcher.host;
  return backend->jobs > 1 && backend->matcher.fuel == UINT64_MAX && !host->trace && !host->miss &&
         !host->before_firing && !host->after_firing;
}

uint32_t crew_run(Backend *backend, const Tasks *tasks) {
  if (tasks->count < 2) return 0;
  Crew *crew = crew_of(backend);
  pipeline_of(backend);
  Run run = {.crew = crew,
             .tasks = tasks,
             .worker_count = backend->jobs < tasks->count ? backend->jobs : tasks->count,
             .lock = PTHREAD_MUTEX_INITIALIZER,
             .changed = PTHREAD_COND_INITIALIZER,
             .end = tasks->count};
  while (crew->workers.count < run.worker_count) add_worker(crew);
  for (uint32_t index = 0; index < run.worker_count; index++) {
    Worker *worker = crew->workers.items[index];
    worker->run = &run;
    if (!context_protect(&worker->backend.context, prepare_worker, worker)) return 0;
  }
  arena_reset(&backend->scratch);
  run.taken = ARENA_ZEROED(&backend->scratch, Task *, tasks->count);
  find_heavy_tasks(&run, &backend->scratch);
  /* Those that are taken ahead of their turn must leave room for the next in order. */
  uint32_t task_count = MOST_WAITING + run.heavy.count;
  if (task_count > tasks->count) task_count = tasks->count;
  Task *all_tasks = ARENA_ARRAY(&backend->scratch, Task, task_count);
  for (Task *task = all_tasks; task < all_tasks + task_count; task++) {
    arena_init(&task->arena, &backend->context);
    task->next_idle = run.idle;
    run.idle = task;
  }

  uint32_t started = start_threads(&run);
  bool succeeded = lead(crew->workers.items[0]);
  for (uint32_t index = 1; index < started; index++)
    pthread_join(crew->workers.items[index]->thread, NULL);

  for (uint32_t index = 0; index < task_count; index++) arena_free(&all_tasks[index].arena);
  pthread_cond_destroy(&run.changed);
  pthread_mutex_destroy(&run.lock);
  if (!succeeded) context_fail(&backend->context, "%s", backend->context.message);
  return run.joined;
}

void crew_free(Backend *backend) {
  Crew *crew = backend->crew;
  if (!crew) return;
  for (uint32_t index = 0; index < crew->workers.count; index++)
    backend_free(&crew->workers.items[index]->backend);
  pthread_mutex_destroy(&crew->host_lock);
}
