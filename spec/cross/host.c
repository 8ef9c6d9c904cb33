/* A host for the JIT that needs no Lua, so that a bare cross compiler can build it. It adds each
   file of IR to one program, and runs its `main`. LDAG_IMAGE names the image of the stock rules. */
#include "core/jit/program.h"
#include "core/pipeline/backend.h"
#include <stdlib.h>

typedef struct Host {
  Backend backend;
  Jit jit;
  Program program;
  const char *path;
  bool is_loaded;
} Host;

static bool supply_nothing(void *user, const Module *module, const Symbol *symbol, void **address) {
  (void)user, (void)module, (void)symbol, (void)address;
  return false;
}

static void add_file(void *data) {
  Host *host = data;
  Context *context = &host->backend.context;
  const char *image = getenv("LDAG_IMAGE");
  FILE *stream = fopen(host->path, "rb");
  if (!stream || !image) context_fail(context, "%s: no such file, or no LDAG_IMAGE", host->path);
  if (!host->is_loaded) matcher_load_file(&host->backend.matcher, image);
  host->is_loaded = true;

  Module module;
  module_init(&module, context, host->path);
  module.target = target_host(context);
  module.level = 1;
  backend_read_stream(&host->backend, &module, stream);
  (void)fclose(stream);
  Addition addition = {.program = &host->program, .module = &module, .supply = supply_nothing};
  addition_link(&addition, backend_compile(&host->backend, addition_begin(&addition), true));
  addition_end(&addition);
  program_start(&host->program, addition.image);
  module_free(&module);
}

int main(int count, char **arguments) {
  static Host host;
  backend_init(&host.backend, NULL, NULL);
  host.backend.verify = true;
  program_init(&host.program, &host.jit, count > 2);
  for (int index = 1; index < count; index++) {
    host.path = arguments[index];
    if (context_protect(&host.backend.context, add_file, &host)) continue;
    (void)fprintf(stderr, "%s\n", host.backend.context.message);
    return EXIT_FAILURE;
  }
  const Export *entry = program_find(&host.program, "main", strlen("main"));
  int status = entry ? ((int (*)(int, char **))entry->address)(1, arguments) : EXIT_FAILURE;
  program_finish(&host.program);
  return status;
}
