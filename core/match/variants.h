/* Splits rules into variants: one for each way through their alternatives and operand orders, in
   the order in which the machine would try them. A variant is keys, which the index checks, and the
   code that is left to run once they hold. */
#ifndef LDAG_MATCH_VARIANTS_H
#define LDAG_MATCH_VARIANTS_H

#include "core/graph/graph.h"
#include "core/match/bytecode.h"

/* The way from the root to a node. Its digits in base 4 are operand numbers from 1. */
typedef uint8_t Path;

enum { PATH_COUNT = 256 };

static inline Path path_parent(Path path) { return path >> 2; }
static inline unsigned path_operand(Path path) { return (path & 3u) - 1; }

typedef enum ProbeKind {
  PROBE_SHAPE,
  PROBE_ACCESS,
  PROBE_UNSIGNED, /* The low 32 bits of a constant. */
  PROBE_SIGNED,
  PROBE_SAME /* Whether two paths lead to one node. */
} ProbeKind;

/* One look at the graph. */
typedef struct Probe {
  uint8_t kind;
  Path path, other;
} Probe;

/* A bit per variant. Only the words from `first` up to `end` have any, and only they are stored. */
typedef struct VariantSet {
  uint64_t *words;
  uint32_t first, end;
} VariantSet;

/* A probe, and the keys that it settles. */
typedef struct Question {
  Probe probe;
  uint32_t last_key;
  VariantSet askers;
} Question;

typedef struct Key {
  uint64_t digest[2]; /* The probe, the value and the start of the test, to find equal keys by. */
  const Word *test;   /* Of a shape or an access: see shape.h. */
  uint32_t value;     /* The length of that, or else what the probe must give. */
  uint32_t question, previous; /* The key before it with the same question. */
  VariantSet askers;
} Key;

/* A run of variants that have a key, because they have come the same way so far. */
typedef struct Stretch {
  uint32_t key, outer; /* The stretch of their key before this one. */
  uint32_t first, end;
} Stretch;

typedef struct Variant {
  const Word *entry; /* NULL before `variants_make_entry`. It goes on in the rule's own code. */
  uint32_t rule;
  uint32_t stretch; /* Of its last key. A node's keys come after one about its parent. */
  uint32_t turns;   /* A bit per choice: whether it takes the second way. */
} Variant;

/* Those with one root opcode. Entry 0 of the first three lists stands for none. */
typedef struct Variants {
  LIST(Question) questions;
  LIST(Key) keys;
  LIST(Stretch) stretches;
  LIST(Variant) list;
  IndexList key_table;      /* A hash table. */
  Arena *arena, *temporary; /* The lists grow in the second until they are finished. */
  Opcode root;
} Variants;

void variants_init(Variants *variants, Arena *arena, Arena *temporary, Opcode root);
void variants_add_rule(Variants *variants, const Function *function, uint32_t rule,
                       const Word *code);
/* After the last rule: fills the sets. */
void variants_finish(Variants *variants);
void variants_make_entry(Variants *variants, const Function *function, Variant *variant,
                         const Word *code);

#endif
