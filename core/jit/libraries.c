/* A linker gives every program the compiler's runtime, for wide division, wide atomics and the
   like. The host may not have loaded it, so it is loaded when a name is found nowhere else. */
#include "core/jit/libraries.h"
#include <dlfcn.h>

static const char *const runtime_names[] = {"libgcc_s.so.1", "libatomic.so.1"};

void *process_symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

static bool try_to_add(Libraries *libraries, const char *name) {
  LIST_RESERVE(libraries->arena, libraries->handles, libraries->handles.count + 1);
  void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (handle) libraries->handles.items[libraries->handles.count++] = handle;
  return handle;
}

void libraries_add(Libraries *libraries, const char *name) {
  if (!try_to_add(libraries, name)) context_fail(libraries->arena->context, "%s", dlerror());
}

void *libraries_find(Libraries *libraries, const char *name) {
  void *address = NULL;
  for (uint32_t i = 0; !address && i < libraries->handles.count; i++)
    address = dlsym(libraries->handles.items[i], name);
  if (!address) address = process_symbol(name);
  if (address || libraries->has_runtime) return address;

  libraries->has_runtime = true;
  for (size_t i = 0; i < COUNT_OF(runtime_names); i++) try_to_add(libraries, runtime_names[i]);
  return libraries_find(libraries, name);
}

void libraries_free(Libraries *libraries) {
  while (libraries->handles.count) dlclose(libraries->handles.items[--libraries->handles.count]);
}
