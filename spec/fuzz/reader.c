/* A libFuzzer harness: LLVM IR through the reader and then the whole pipeline, for each target.
   An input must compile or be refused with a location, and what the printer writes must read back.
   LDAG_IMAGE names the image of the stock rules. Walkers need Lua, and are skipped. */
#include "core/pipeline/backend.h"
#include "core/target/target.h"
#include <stdio.h>
#include <stdlib.h>

typedef struct Trial {
  Backend backend;
  Module module;
  const char *target;
  const char *image;
  char *text;
  size_t size;
  bool must_read; /* The text is the printer's. */
} Trial;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void set_text(Trial *trial, const void *text, size_t size) {
  free(trial->text);
  trial->text = calloc(size + 1, 1);
  if (!trial->text) abort();
  if (size) memcpy(trial->text, text, size);
  trial->size = size;
}

static void read_text(Trial *trial) {
  module_free(&trial->module);
  module_init(&trial->module, &trial->backend.context, "input.ll");
  trial->module.target = target_find(&trial->backend.context, trial->target);
  backend_read(&trial->backend, &trial->module, trial->text, trial->size);
}

static void compile(void *data) {
  Trial *trial = data;
  read_text(trial);
  matcher_load_file(&trial->backend.matcher, trial->image);
  backend_compile(&trial->backend, &trial->module, false);
  Buffer printed = backend_combine(&trial->backend, &trial->module);
  set_text(trial, printed.bytes, printed.size);
  trial->must_read = true;
  read_text(trial);
}

/* Messages quote the input, and the fuzzer soon learns to put these very words into it. */
static bool says(const Trial *trial, const char *words) {
  const char *in_function = strstr(trial->backend.context.message, ": in @");
  return in_function && strstr(in_function, words) && !strstr(trial->text, words);
}

static bool is_located_refusal(const Trial *trial) {
  const char *message = trial->backend.context.message, *prefix = "input.ll:";
  return starts_with(message, prefix) && message[strlen(prefix)] != ' ' &&
         !says(trial, "graph is broken") && !says(trial, "internal error");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (const StockTarget *stock = stock_targets; stock->name; stock++) {
    Trial trial = {.target = stock->name, .image = getenv("LDAG_IMAGE")};
    if (!trial.image) abort();
    backend_init(&trial.backend, NULL, NULL);
    trial.backend.verify = true;
    set_text(&trial, data, size);
    const char *message = trial.backend.context.message;
    if (!context_protect(&trial.backend.context, compile, &trial) &&
        (!is_located_refusal(&trial) || (trial.must_read && !strstr(message, "the limit")))) {
      (void)fprintf(stderr, "%s: %s\n", stock->name, message);
      abort();
    }
    free(trial.text);
    module_free(&trial.module);
    backend_free(&trial.backend);
  }
  return 0;
}
