/* What a target does in C of its own, where its description cannot say it. Each member may be NULL,
   and then the description does that job. */
#ifndef LDAG_TARGET_NATIVE_H
#define LDAG_TARGET_NATIVE_H

#include "core/support/buffer.h"
#include "core/target/machine.h"

struct Emitter;

typedef struct NativeTarget {
  const struct Builtin *const *builtins; /* Its own passes, up to a NULL. */
  /* Changes the words that describe the host, which begin as `AT_HWCAP` and `AT_HWCAP2`. */
  void (*read_host)(uint64_t *words);

  /* Writes a machine instruction that has `data` in place of a word. */
  void (*encode)(struct Emitter *emitter, const void *data, const int64_t *arguments);
  /* Writes an instruction that has no template, but not the branch that ends a block. */
  void (*instruction)(struct Emitter *emitter, const MachineBlock *block,
                      const MachineInstruction *instruction);
  /* That one: goes to `label` if its condition equals `when`, through `emit_branch`. */
  void (*branch)(struct Emitter *emitter, const MachineInstruction *instruction, bool when,
                 uint32_t label);

  /* The size of the shortest branch that reaches `distance` bytes from its own start. */
  unsigned (*branch_size)(unsigned condition, int64_t distance);
  /* `size` came from `branch_size`, perhaps for a longer distance. */
  void (*encode_branch)(uint8_t *code, unsigned condition, int64_t distance, unsigned size);
  /* Whole lines. */
  void (*print_branch)(Buffer *text, unsigned condition, const char *label, unsigned size);
  /* Instructions that do nothing. */
  void (*fill)(uint8_t *code, size_t size);
} NativeTarget;

#endif
