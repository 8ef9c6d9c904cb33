/* An object, linked into the memory of this process. */
#ifndef LDAG_JIT_IMAGE_H
#define LDAG_JIT_IMAGE_H

#include "core/jit/announce.h"
#include "core/jit/initializers.h"
#include "core/jit/libraries.h"
#include "core/jit/pages.h"
#include "core/jit/threads.h"

/* What all the code of one host shares. All zeros is a new one, and `pages_free` ends it. */
typedef struct Jit {
  Pages pages;
  Unwinder unwinder;
} Jit;

/* All zeros is an empty one. It must not move once it is linked. */
typedef struct Image {
  Allotment memory;
  ThreadStorage threads;
  Initializers initializers; /* Sorted, for the host to call. */
  Announcement announcement;
  bool uses_handle; /* It may register handlers under `LinkRequest.handle`. */
} Image;

/* What a symbol means. The linker fills in those that are not given, and are defined or used. */
typedef struct Binding {
  bool is_given;          /* All uses go to `address`, even if the object has a definition. */
  bool is_replaceable;    /* `address` is to be a jump through `slot`, which starts as `own`. */
  uint8_t *address;       /* For a thread-local, it lies in the initial bytes of `threads`. */
  ThreadStorage *threads; /* NULL for a thread-local of the process. */
  uint8_t *own;           /* The object's definition, or NULL. */
  void **slot;
} Binding;

typedef struct LinkRequest {
  Jit *jit;
  const Object *object;
  Arena *arena;      /* Lasts as long as the image. */
  Binding *bindings; /* By symbol. */
  Libraries *libraries;
  void *handle; /* Its `__dso_handle`. */
  PerfMap perf_map;
} LinkRequest;

/* Fails unless this process can run the module's code. */
void image_check_target(const Module *module);
/* After this, even if it fails, `image_free` is due. */
void image_link(Image *image, const LinkRequest *request);
void image_free(Image *image);

#endif
