/* The list of passes. Lua has checked it, so only the builtins remain to be looked up. */
#include "core/pipeline/backend.h"

static const Builtin *find_builtin(Context *context, const char *name) {
  const Builtin *builtin;
  for (uint32_t index = 0; (builtin = builtin_at(index)); index++)
    if (!strcmp(builtin->name, name)) return builtin;
  context_fail(context, "this build of ldag has no builtin '%s'", name);
}

static const char *text_at(const PassList *list, uint32_t offset) {
  return offset ? (const char *)list + offset : NULL;
}

Pipeline *pipeline_of(Backend *backend) {
  const PassList *list = backend->matcher.passes;
  if (list == backend->pipeline.list) return &backend->pipeline;
  Pass *passes = ARENA_ARRAY(&backend->arena, Pass, list->count);
  for (uint32_t index = 0; index < list->count; index++) {
    const PassRecord *record = &list->records[index];
    passes[index] = (Pass){.record = record,
                           .name = text_at(list, record->name),
                           .target = text_at(list, record->target),
                           .pattern = text_at(list, record->pattern)};
    if (record->builtin)
      passes[index].builtin = find_builtin(&backend->context, text_at(list, record->builtin));
  }
  backend->pipeline = (Pipeline){list, passes, list->count};
  return &backend->pipeline;
}

bool pipeline_find(const Pipeline *pipeline, const char *name, uint32_t *index) {
  for (*index = 0; *index < pipeline->count; ++*index)
    if (!strcmp(pipeline->passes[*index].name, name)) return true;
  return false;
}

uint32_t pipeline_last_in(const Pipeline *pipeline, Form form) {
  uint32_t last = pipeline->count - 1;
  while (pass_leaves(&pipeline->passes[last]) > form) last--;
  return last;
}
