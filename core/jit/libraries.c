/* Names mean what they would in a program that was linked with the libraries: what a library itself
   defines comes before the process, and what it only depends on comes after. But memory passes
   between all of them, so the allocator is always the process's; and what interposes on a name for
   the rest of the process does so here too.

   A linker also gives every program the compiler's runtime, for wide division, wide atomics and the
   like. The host may not have loaded it, so it is loaded when a name is found nowhere else. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "core/jit/libraries.h"
#include "core/support/buffer.h"
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

static const char *const runtime_names[] = {"libgcc_s.so.1", "libatomic.so.1"};

/* The version under which the runtime has what programs are meant to link statically. */
#define STATIC_RUNTIME_VERSION "GCC_4.8.0"

void *process_symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

void libraries_add(Libraries *libraries, const char *name) {
  LIST_RESERVE(libraries->arena, libraries->handles, libraries->handles.count + 1);
  void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!handle) context_fail(libraries->arena->context, "%s", dlerror());
  for (uint32_t i = 0; i < libraries->handles.count; i++) {
    if (libraries->handles.items[i] != handle) continue;
    dlclose(handle);
    return;
  }
  libraries->handles.items[libraries->handles.count++] = handle;
}

void libraries_keep_first(Libraries *libraries, uint32_t count) {
  while (libraries->handles.count > count)
    dlclose(libraries->handles.items[--libraries->handles.count]);
}

static bool is_allocator(const char *name) {
  static const char *const names[] = {"malloc",        "calloc",         "realloc",
                                      "reallocarray",  "free",           "free_sized",
                                      "aligned_alloc", "posix_memalign", "memalign",
                                      "valloc",        "pvalloc",        "malloc_usable_size"};
  static const char *const operators[] = {"_Znw", "_Zna", "_Zdl", "_Zda"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (strcmp(name, names[i]) == 0) return true;
  for (size_t i = 0; i < COUNT_OF(operators); i++)
    if (starts_with(name, operators[i])) return true;
  return false;
}

static const struct link_map *library_at(const void *address) {
  Dl_info info;
  struct link_map *library = NULL;
  return dladdr1(address, &info, (void **)&library, RTLD_DL_LINKMAP) ? library : NULL;
}

static bool is_preloaded(const struct link_map *library) {
  const char *preloaded = getenv("LD_PRELOAD");
  const char *file = library ? strrchr(library->l_name, '/') : NULL;
  return preloaded && file && strstr(preloaded, file + 1);
}

/* What the program was started with is in the process's own order of search. */
static bool is_loaded_up_to_libc(const struct link_map *library) {
  const struct link_map *libc = library_at(process_symbol("__libc_start_main"));
  while (library && library != libc) library = library->l_next;
  return library;
}

/* `own` is what the library's handle gives for a name, and `shared` what the process does. */
static bool overrides_process(void *handle, const void *own, const void *shared) {
  struct link_map *library = NULL;
  dlinfo(handle, RTLD_DI_LINKMAP, (void *)&library);
  return library_at(own) == library && !is_loaded_up_to_libc(library) &&
         !is_preloaded(library_at(shared));
}

static void *find_in_runtime(Libraries *libraries, const char *name) {
  _Static_assert(COUNT_OF(runtime_names) == COUNT_OF(libraries->runtime), "a handle for each");
  void *address = NULL;
  for (size_t i = 0; !address && i < COUNT_OF(runtime_names); i++) {
    void **handle = &libraries->runtime[i];
    if (!*handle) *handle = dlopen(runtime_names[i], RTLD_NOW | RTLD_LOCAL);
    if (*handle) address = dlsym(*handle, name);
    if (*handle && !address) address = dlvsym(*handle, name, STATIC_RUNTIME_VERSION);
  }
  return address;
}

void *libraries_find(Libraries *libraries, const char *name) {
  void *shared = process_symbol(name);
  if (shared && is_allocator(name)) return shared;
  for (uint32_t i = 0; i < libraries->handles.count; i++) {
    void *handle = libraries->handles.items[i], *own = dlsym(handle, name);
    if (own && (!shared || (own != shared && overrides_process(handle, own, shared)))) return own;
  }
  return shared ? shared : find_in_runtime(libraries, name);
}

void libraries_free(Libraries *libraries) {
  libraries_keep_first(libraries, 0);
  for (size_t i = 0; i < COUNT_OF(libraries->runtime); i++) {
    if (libraries->runtime[i]) dlclose(libraries->runtime[i]);
    libraries->runtime[i] = NULL;
  }
}
