/* An object, linked into the memory of this process. No page is ever both writable and executable.
 */
#ifndef LDAG_JIT_IMAGE_H
#define LDAG_JIT_IMAGE_H

#include "core/jit/initializers.h"
#include "core/jit/libraries.h"
#include "core/jit/threads.h"

/* All zeros is an empty one. It must not move once it is linked. */
typedef struct Image {
  uint8_t *mapping;
  size_t size;
  uint8_t *data; /* From here to the end, the mapping is writable. */
  ThreadStorage threads;
  Initializers initializers; /* Sorted, for the host to call. */
  bool uses_handle;          /* It may have registered handlers under `LinkRequest.handle`. */
  uint8_t *host_code; /* Room that the host asked for. It may write there while it resolves. */
} Image;

typedef struct LinkRequest {
  const Object *object;
  Arena *arena; /* Lasts as long as the image. */
  size_t host_code_size;
  Libraries *libraries;
  void *handle; /* Its `__dso_handle`. */
  /* The address of an undefined symbol that is used, or NULL to look further. */
  void *(*resolve)(void *user, SymbolId symbol);
  void *user;
} LinkRequest;

/* Fails unless this process can run the module's code. */
void image_check_target(const Module *module);
/* Returns the address of each symbol, in the object's arena; for a thread-local that is defined,
   its address in `threads.initial`. After this, even if it fails, `image_free` is due. */
uint8_t *const *image_link(Image *image, const LinkRequest *request);
void image_free(Image *image);

#endif
