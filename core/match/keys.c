#include "core/match/keys.h"

#include "core/support/bits.h"

#include <string.h>

enum { DIGESTED_WORDS = 6 };

typedef struct OpenKey {
  uint64_t digest[2]; /* The probe, the value and the start of the test, to find equal keys by. */
  const Word *test;
  uint32_t value, question;
  VariantSet askers;
} OpenKey;

typedef struct OpenStretch {
  uint32_t key, outer;
  uint32_t first, end; /* Its variants. It has no end if all its ways have failed. */
} OpenStretch;

static inline bool is_same_probe(Probe first, Probe second) {
  return first.path == second.path && first.kind == second.kind && first.other == second.other;
}

static uint32_t find_question(Keys *keys, Probe probe) {
  for (uint32_t i = 1; i < keys->questions.count; i++)
    if (is_same_probe(keys->questions.items[i].probe, probe)) return i;
  LIST_PUSH(keys->arena, keys->questions, (Question){.probe = probe});
  return keys->questions.count - 1;
}

/* A test's register plays no part. */
static inline OpenKey make_key(Probe probe, const Word *test, uint32_t value) {
  OpenKey key = {.test = test, .value = value};
  key.digest[0] = (uint64_t)value << 32 | probe.kind << 16 | probe.other << 8 | probe.path;
  if (!test) return key;
  key.digest[0] |= (uint64_t)test[0] << 24;
  for (unsigned i = 2; i < value && i < DIGESTED_WORDS; i++)
    key.digest[1] = key.digest[1] << 16 | test[i];
  return key;
}

static inline uint32_t *find_entry(const Keys *keys, const OpenKey *key) {
  uint64_t hash = (key->digest[0] + key->digest[1] * 0xd6e8feb86659fd93u) * 0x9e3779b97f4a7c15u;
  for (uint32_t slot = (uint32_t)(hash >> 40);; slot++) {
    uint32_t *entry = &keys->table.items[slot & (keys->table.capacity - 1)];
    const OpenKey *other = &keys->keys.items[*entry];
    if (!*entry) return entry;
    if (other->digest[0] == key->digest[0] && other->digest[1] == key->digest[1] &&
        (!key->test || key->value <= DIGESTED_WORDS ||
         memcmp(other->test + 2, key->test + 2, (key->value - 2) * sizeof(Word)) == 0))
      return entry;
  }
}

static void grow_table(Keys *keys) {
  uint32_t capacity = keys->table.capacity ? 4 * keys->table.capacity : 32;
  keys->table = (IndexList){ARENA_ZEROED(keys->arena, uint32_t, capacity), 0, capacity};
  for (uint32_t i = 1; i < keys->keys.count; i++) *find_entry(keys, &keys->keys.items[i]) = i;
}

void keys_init(Keys *keys, Arena *arena) {
  *keys = (Keys){.arena = arena};
  LIST_PUSH(arena, keys->questions, (Question){0});
  LIST_PUSH(arena, keys->keys, (OpenKey){0});
  LIST_PUSH(arena, keys->stretches, (OpenStretch){0});
  grow_table(keys);
}

uint32_t keys_add_stretch(Keys *keys, uint32_t outer, Probe probe, const Word *test,
                          uint32_t value) {
  OpenKey key = make_key(probe, test, value);
  uint32_t *entry = find_entry(keys, &key), number = *entry;
  if (!number) {
    key.question = find_question(keys, probe);
    number = *entry = keys->keys.count;
    LIST_PUSH(keys->arena, keys->keys, key);
    if (2 * keys->keys.count > keys->table.capacity) grow_table(keys);
  }
  LIST_PUSH(keys->arena, keys->stretches, (OpenStretch){number, outer, keys->variants.count, 0});
  return keys->stretches.count - 1;
}

void keys_add_variant(Keys *keys, Variant variant) {
  LIST_PUSH(keys->arena, keys->variants, variant);
  keys->stretches.items[variant.stretch].end = keys->variants.count;
}

static inline void widen(VariantSet *set, uint32_t first, uint32_t end) {
  if (!set->end || first < set->first) set->first = first;
  if (end > set->end) set->end = end;
}

/* A stretch comes after the one around it. */
static void measure_sets(Keys *keys) {
  OpenStretch *stretches = keys->stretches.items;
  for (uint32_t i = keys->stretches.count; --i;) {
    const OpenStretch *stretch = &stretches[i];
    if (!stretch->end) continue;
    if (stretch->end > stretches[stretch->outer].end) stretches[stretch->outer].end = stretch->end;
    OpenKey *key = &keys->keys.items[stretch->key];
    Question *question = &keys->questions.items[key->question];
    question->key_count += !key->askers.end;
    widen(&key->askers, stretch->first / 64, (stretch->end + 63) / 64);
    widen(&question->askers, key->askers.first, key->askers.end);
  }
}

static Offset reserve(size_t *size, size_t count, size_t item_size) {
  size_t offset = *size;
  *size += count * item_size;
  return (Offset)offset;
}

/* Gives every part its offset. A key with a test gets that of the test in `tests`. */
static void lay_out(Keys *keys, const RuleList *rules, Offset *tests, Variants *header) {
  *header = (Variants){.root = rules->root,
                       .count = keys->variants.count,
                       .question_count = keys->questions.count,
                       .rule_count = rules->numbers.count};
  size_t size = sizeof *header + header->rule_count * sizeof *header->rules;
  header->list = reserve(&size, header->count, sizeof(Variant));
  header->stretches = reserve(&size, keys->stretches.count, sizeof(Stretch));
  header->questions = reserve(&size, header->question_count, sizeof(Question));
  size = align_up(size, sizeof(uint64_t));
  for (uint32_t i = 1; i < keys->questions.count; i++) {
    Question *question = &keys->questions.items[i];
    VariantSet *set = &question->askers;
    question->keys = reserve(&size, question->key_count, sizeof(Key));
    set->words = reserve(&size, set->end - set->first, sizeof(uint64_t));
  }
  for (uint32_t i = 1; i < keys->keys.count; i++) {
    OpenKey *key = &keys->keys.items[i];
    key->askers.words = reserve(&size, key->askers.end - key->askers.first, sizeof(uint64_t));
    if (key->test) tests[i] = reserve(&size, key->value, sizeof(Word));
    size = align_up(size, sizeof(uint64_t));
  }
  if (size > UINT32_MAX) context_fail(keys->arena->context, "there are too many rules");
  header->size = (uint32_t)size;
}

static void add_variants(char *block, VariantSet set, uint32_t first, uint32_t end) {
  uint64_t *words = (uint64_t *)(void *)(block + set.words);
  for (; first < end; first = (first | 63) + 1)
    words[first / 64 - set.first] |= low_mask(end - first) << first % 64;
}

const Variants *keys_pack(Keys *keys, const RuleList *rules, Arena *arena) {
  Offset *tests = ARENA_ARRAY(keys->arena, Offset, keys->keys.count);
  measure_sets(keys);
  Variants header;
  lay_out(keys, rules, tests, &header);
  char *block = arena_zeroed(arena, header.size);
  Variants *variants = memcpy(block, &header, sizeof header);
  for (uint32_t i = 0; i < header.rule_count; i++) variants->rules[i] = rules->numbers.items[i];
  if (header.count)
    memcpy(block + header.list, keys->variants.items, header.count * sizeof(Variant));

  /* Field by field, so that the padding stays zero and equal rules give equal bytes. */
  Question *questions = (Question *)(void *)(block + header.questions);
  for (uint32_t i = 1; i < header.question_count; i++) {
    questions[i].probe = keys->questions.items[i].probe;
    questions[i].keys = keys->questions.items[i].keys;
    questions[i].askers = keys->questions.items[i].askers;
  }
  for (uint32_t i = 1; i < keys->keys.count; i++) {
    const OpenKey *key = &keys->keys.items[i];
    if (!key->askers.end) continue;
    Question *question = &questions[key->question];
    Key *packed = (Key *)(void *)(block + question->keys) + question->key_count++;
    *packed = (Key){key->test ? tests[i] : key->value, key->askers};
    if (key->test) memcpy(block + tests[i], key->test, key->value * sizeof(Word));
  }
  Stretch *stretches = (Stretch *)(void *)(block + header.stretches);
  for (uint32_t i = 1; i < keys->stretches.count; i++) {
    const OpenStretch *stretch = &keys->stretches.items[i];
    const OpenKey *key = &keys->keys.items[stretch->key];
    stretches[i] = (Stretch){key->question, stretch->outer};
    add_variants(block, key->askers, stretch->first, stretch->end);
    add_variants(block, questions[key->question].askers, stretch->first, stretch->end);
  }
  return variants;
}
