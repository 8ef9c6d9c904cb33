/* Compiled rules, as lua/ldag/rules/image.lua writes them. An image holds no pointers: a header, a
   record per rule in the order in which they are tried, then what the records' offsets point to.
   Whatever follows `size` bytes belongs to the Lua package. */
#ifndef LDAG_MATCH_IMAGE_H
#define LDAG_MATCH_IMAGE_H

#include "core/match/bytecode.h"
#include "core/match/matcher.h"

enum {
  IMAGE_MAGIC = 0x6761646c,
  /* Changes with either numbering, which catches most images of another build. */
  IMAGE_FINGERPRINT = OP_COUNT << 16 | INSTRUCTION_COUNT
};

typedef struct ImageHeader {
  uint32_t magic, fingerprint, size, rule_count;
  uint32_t passes; /* The offset of a list that takes the place of any earlier one, or 0. */
  uint32_t store;  /* In the stock image, the offset of what store.h describes; else 0. */
} ImageHeader;

enum {
  RECORD_WALKER = 1,
  RECORD_DISABLED = 2,
  RECORD_OVERRIDE = 4, /* Takes the place of the rule with its name. */
  RECORD_EXPLAINED = 8
};

typedef struct RuleRecord {
  uint32_t name;
  uint32_t target; /* Its name, or 0 for every target. */
  uint32_t code;
  uint32_t roots;  /* Words: how many opcodes its root may have, and those. */
  uint32_t source; /* For the Lua package. */
  uint32_t phases; /* A bit each: those of `Phase`, and then the ones that scripts add. */
  uint32_t flags;
  uint32_t features; /* Of its target: it cannot fire without them. */
} RuleRecord;

static inline const Word *rule_words(const Rule *rule, uint32_t offset) {
  return (const Word *)(const void *)(rule->image + offset);
}

/* Whether compiling would fail without the phase's rules. */
static inline bool phase_is_required(Phase phase) {
  return phase == PHASE_LOWER || phase == PHASE_SELECT;
}

#endif
