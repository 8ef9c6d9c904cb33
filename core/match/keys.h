/* Collects the keys of variants while rules are split, and packs them. Private to variants.c. */
#ifndef LDAG_MATCH_KEYS_H
#define LDAG_MATCH_KEYS_H

#include "core/match/variants.h"

typedef struct Keys {
  Arena *arena;
  LIST(Question) questions;
  LIST(struct OpenKey) keys;
  LIST(struct OpenStretch) stretches;
  LIST(Variant) variants;
  IndexList table; /* A hash table of `keys`. */
} Keys;

void keys_init(Keys *keys, Arena *arena);
/* Begins a stretch inside another. Its key is a test of `value` words, or else that the probe gives
   `value`. */
uint32_t keys_add_stretch(Keys *keys, uint32_t outer, Probe probe, const Word *test,
                          uint32_t value);
void keys_add_variant(Keys *keys, Variant variant);
const Variants *keys_pack(Keys *keys, const RuleList *rules, Arena *arena);

#endif
