/* The targets of a back end. Each comes from an image without pointers, which lua/ldag/target/
   compiles from its description. Those of the stock targets are built in, and one is loaded when it
   is first asked for. A loaded target never changes. */
#ifndef LDAG_TARGET_LOAD_H
#define LDAG_TARGET_LOAD_H

#include "core/target/encoder.h"

/* An image is this, the records that have pointers, all the others, and the places of the pointers.
   A pointer is an offset into the first part; or the second, if its place is odd. */
typedef struct TargetImage {
  uint32_t linked_bytes, constant_bytes, pointer_count, padding;
} TargetImage;

/* The first record. */
typedef struct TargetRoot {
  TargetTables tables;
  Encoder encoder;
  const char *native; /* The stock target whose C it uses, or NULL. */
} TargetRoot;

/* What one who calls through libffi must know of the convention. */
typedef struct HostCalls {
  /* So many integer arguments, and so many floats, are passed as C passes `int64_t` and `double`,
     whatever their types and whatever the other kind takes. */
  uint8_t integer_registers, float_registers;
  /* A struct of up to so many floats of one type takes float registers, and is an array in IR. Any
     other takes none. With 0, each member of a small struct takes a register of its own kind. */
  uint8_t float_members;
  bool by_reference, has_result_register;
  bool widens_singles; /* A register holds a float as a double. */
} HostCalls;

typedef struct StockTarget {
  const char *name, *triple;
  const char *const *architectures; /* First words of triples that mean it, up to a NULL. */
  const TargetImage *image;
  const struct NativeTarget *native; /* Or NULL. */
  HostCalls calls;
  bool is_host; /* ldag itself was compiled for it. */
} StockTarget;

/* Up to one without a name. Generated from the folders of targets/. */
extern const StockTarget stock_targets[];

typedef struct TargetSet {
  Arena *arena;
  LIST(const Target *) loaded;
} TargetSet;

/* By name or by triple; NULL if there is none. */
const StockTarget *target_find_stock(const char *name);
/* NULL if ldag runs on none of them. */
const StockTarget *target_stock_host(void);

/* These three may fail. They use `context->targets`. */

/* The latest that was added under the name, or else a stock one; NULL if there is none. */
const Target *target_find(Context *context, const char *name);
const Target *target_host(Context *context);
/* Copies the image, which must be one that this build of ldag made. */
const Target *target_add(Context *context, const void *image, size_t size);

#endif
