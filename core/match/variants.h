/* Splits rules into variants: one for each way through their alternatives and operand orders, in
   the order in which the machine would try them. A variant is keys, which the index checks, and the
   code that is left to run once they hold. */
#ifndef LDAG_MATCH_VARIANTS_H
#define LDAG_MATCH_VARIANTS_H

#include "core/match/bytecode.h"
#include "core/match/matcher.h"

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
  PROBE_NAME, /* The hash of a symbol's. */
  PROBE_SAME  /* Whether two paths lead to one node. */
} ProbeKind;

/* One look at the graph. */
typedef struct Probe {
  uint8_t kind;
  Path path, other;
} Probe;

static inline bool probe_has_tests(Probe probe) { return probe.kind <= PROBE_ACCESS; }

/* Where a part of a `Variants` lies, in bytes from its start. */
typedef uint32_t Offset;

/* A bit per variant. Only the words from `first` up to `end` have any, and only they are stored. */
typedef struct VariantSet {
  Offset words;
  uint32_t first, end;
} VariantSet;

typedef struct Key {
  uint32_t value; /* What the probe must give, or the offset of a test: see shape.h. */
  VariantSet askers;
} Key;

/* A probe, and the keys that it settles. */
typedef struct Question {
  Probe probe;
  Offset keys;
  uint32_t key_count;
  VariantSet askers;
} Question;

/* A run of variants that have a key, because they have come the same way so far. */
typedef struct Stretch {
  uint32_t question;
  uint32_t outer; /* The stretch of their key before this one. */
} Stretch;

typedef struct Variant {
  uint32_t rule;
  uint32_t stretch; /* Of its last key. A node's keys come after one about its parent. */
  uint32_t turns;   /* A bit per choice: whether it takes the second way. */
} Variant;

/* Those of some rules at one root opcode, in one block without pointers, which an image can hold.
   Question 0 and stretch 0 stand for none. */
typedef struct Variants {
  uint32_t size, root;
  uint32_t count, question_count, rule_count;
  Offset list, questions, stretches;
  uint32_t rules[];
} Variants;

static inline const void *variants_part(const Variants *variants, Offset offset) {
  return (const char *)variants + offset;
}

/* The rules with one root opcode, in the order in which they are tried. */
typedef struct RuleList {
  const Matcher *matcher;
  const uint8_t *traits; /* By opcode. */
  Opcode root;
  IndexList numbers;
} RuleList;

const Variants *variants_split(const RuleList *rules, Arena *arena, Arena *temporary);
/* The code that is left of the variant. It goes on in `code`, which is its rule's. */
const Word *variants_make_entry(const uint8_t *traits, Opcode root, const Variant *variant,
                                const Word *code, Arena *arena);

#endif
