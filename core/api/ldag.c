/* The public C interface: a back end, the stock rules, and one module at a time. */
#include "core/ldag.h"
#include "core/pipeline/backend.h"
#include "core/target/target.h"

/* See stock_image.S. */
extern const char ldag_stock_image[];
extern const uint64_t ldag_stock_image_size;

struct LdagCompiler {
  Backend backend;
  const Target *target;
  bool usable; /* If not, the context's message says why. */
};

typedef struct Setup {
  LdagCompiler *compiler;
  const LdagOptions *options;
} Setup;

static void set_up(void *data) {
  const Setup *setup = data;
  const LdagOptions *options = setup->options;
  Backend *backend = &setup->compiler->backend;
  if (options->target) {
    setup->compiler->target = target_find(options->target);
    if (!setup->compiler->target)
      context_fail(&backend->context, "unknown target '%s'", options->target);
  }
  backend->verify = options->verify;
  backend->matcher.host = (MatcherHost){.user = options->user, .trace = options->trace};
  backend->context.warn = options->warn;
  backend->context.warn_user = options->user;
  matcher_load(&backend->matcher, ldag_stock_image, ldag_stock_image_size);
  for (const char *const *glob = options->disable; glob && *glob; glob++)
    matcher_disable(&backend->matcher, *glob);
}

LdagCompiler *ldag_new(const LdagOptions *options) {
  static const LdagOptions defaults = {0};
  if (!options) options = &defaults;
  Context memory;
  context_init(&memory, options->allocate, options->user);
  LdagCompiler *compiler = memory.allocator(memory.allocator_user, NULL, 0, sizeof *compiler);
  if (!compiler) return NULL;
  memset(compiler, 0, sizeof *compiler);
  backend_init(&compiler->backend, options->allocate, options->user);
  compiler->usable =
      context_protect(&compiler->backend.context, set_up, &(Setup){compiler, options});
  return compiler;
}

void ldag_free(LdagCompiler *compiler) {
  if (!compiler) return;
  const Context *context = &compiler->backend.context;
  Allocator allocator = context->allocator;
  void *user = context->allocator_user;
  backend_free(&compiler->backend);
  allocator(user, compiler, sizeof *compiler, 0);
}

typedef struct Compilation {
  LdagCompiler *compiler;
  const char *name, *text;
  size_t size;
  LdagFormat format;
  Module module;
  Buffer output;
} Compilation;

static void compile(void *data) {
  Compilation *job = data;
  Backend *backend = &job->compiler->backend;
  Module *module = &job->module;
  module_init(module, &backend->context, job->name ? job->name : "input");
  module->target = job->compiler->target;
  module->level = 1;
  module->big_endian = module->target && module->target->tables->big_endian;
  /* The reader wants a final zero. The copy also lets the text be an earlier result. */
  backend_read(backend, module, arena_string(&module->arena, job->text, job->size), job->size);
  switch (job->format) {
  case LDAG_OBJECT: job->output = backend_object(backend, module); break;
  case LDAG_ASSEMBLY: job->output = backend_assembly(backend, module); break;
  case LDAG_IR: job->output = backend_combine(backend, module); break;
  default: context_fail(&backend->context, "unknown output format %d", (int)job->format);
  }
  buffer_string(&job->output);
}

LdagResult ldag_compile(LdagCompiler *compiler, const char *name, const char *text, size_t size,
                        LdagFormat format) {
  Context *context = &compiler->backend.context;
  if (!compiler->usable) return (LdagResult){.error = context->message};
  Compilation job = {compiler, name, text, size, .format = format};
  bool succeeded = context_protect(context, compile, &job);
  module_free(&job.module);
  if (!succeeded) return (LdagResult){.error = context->message};
  return (LdagResult){.bytes = job.output.bytes, .size = job.output.size};
}
