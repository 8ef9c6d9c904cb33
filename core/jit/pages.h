/* Memory for code, its constants and its data, all within 2 GB of each other. Small allotments
   share pages. No page is ever writable and executable at once, not even through another mapping,
   and other threads may run a page's code while more is added to it. */
#ifndef LDAG_JIT_PAGES_H
#define LDAG_JIT_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum Segment { SEGMENT_CODE, SEGMENT_CONSTANTS, SEGMENT_DATA, SEGMENT_COUNT } Segment;

/* All zeros is an empty one. It and its allotments are for one thread at a time. */
typedef struct Pages {
  struct Region *open; /* Where the next small allotment goes. */
} Pages;

typedef struct Extent {
  size_t size, alignment; /* What is asked for. The alignment is a power of two, or 0. */
  uint8_t *start;
  uint8_t *draft; /* Zeros, where its bytes are written until they are published. */
} Extent;

typedef struct Allotment {
  Extent extents[SEGMENT_COUNT];
  struct Region *region;
} Allotment;

/* These three leave the reason in `errno` if they fail, and `pages_release` is due even then. An
   allotment must be published or released before the next is made. */
bool pages_allot(Pages *pages, Allotment *allotment);
/* Makes the place of the code readable before it is published. Its page may have been released. */
bool pages_reveal_code(const Allotment *allotment);
bool pages_publish(Allotment *allotment);

/* Nothing else will get the allotment's addresses, even after it is released. */
void pages_retire_addresses(const Allotment *allotment);
/* Does nothing to one that is all zeros. */
void pages_release(Allotment *allotment);
/* Allotments stay valid. */
void pages_free(Pages *pages);

#endif
