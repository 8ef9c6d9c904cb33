/* Runs the start of a rule's code without a graph, knowing of a register only which path or number
   it holds. A test of a shape becomes a key. Any other instruction that can only go on or fail is
   kept, in order; guards have no effects, so it does no harm that the keys are checked first. At
   the first instruction of any other kind, the variant jumps back into the rule's code.

   Few variants are ever tried. So the first run takes every way and notes only keys, and a second
   one takes the way of a single variant and writes its code. */
#include "core/match/variants.h"

#include "core/match/shape.h"
#include "core/support/bits.h"

#include <string.h>

/* Each choice that is followed may double the number of variants. */
enum { MOST_CHOICES = 8, MOST_STEPS = 96, LONGEST_KEPT = 10, DIGESTED_WORDS = 6 };

typedef enum Holding { HOLDS_UNKNOWN, HOLDS_PATH, HOLDS_NUMBER, HOLDS_NEGATIVE } Holding;

typedef struct Content {
  uint8_t holding;
  bool is_probed; /* A key speaks of its node, so the index can find that node's operands. */
  uint32_t value;
} Content;

/* As in the machine, a register is never overwritten while a choice needs it. */
typedef struct Splitter {
  Variants *variants;
  const Function *function;
  const Word *code;
  uint32_t rule;
  Variant *chosen; /* In the second run. */
  unsigned kept_count;
  Word kept[MOST_STEPS * LONGEST_KEPT + 2];
  Content registers[REGISTER_COUNT];
} Splitter;

/* How far one way through the code has come. */
typedef struct Way {
  const Word *at;
  uint32_t stretch;
  uint16_t turns;
  uint8_t choice_count, step_count;
} Way;

static void follow(Splitter *splitter, Way way);

static inline bool is_same_probe(Probe first, Probe second) {
  return first.path == second.path && first.kind == second.kind && first.other == second.other;
}

static uint32_t find_question(Variants *variants, Probe probe) {
  for (uint32_t i = 1; i < variants->questions.count; i++)
    if (is_same_probe(variants->questions.items[i].probe, probe)) return i;
  LIST_PUSH(variants->temporary, variants->questions, (Question){.probe = probe});
  return variants->questions.count - 1;
}

/* A test's register plays no part. */
static ALWAYS_INLINE Key make_key(Probe probe, const Word *test, uint32_t value) {
  Key key = {.test = test, .value = value};
  key.digest[0] = (uint64_t)value << 32 | probe.kind << 16 | probe.other << 8 | probe.path;
  if (!test) return key;
  key.digest[0] |= (uint64_t)test[0] << 24;
  for (unsigned i = 2; i < value && i < DIGESTED_WORDS; i++)
    key.digest[1] = key.digest[1] << 16 | test[i];
  return key;
}

static ALWAYS_INLINE uint32_t *find_entry(const Variants *variants, const Key *key) {
  uint64_t hash = (key->digest[0] + key->digest[1] * 0xd6e8feb86659fd93u) * 0x9e3779b97f4a7c15u;
  for (uint32_t slot = (uint32_t)(hash >> 40);; slot++) {
    uint32_t *entry = &variants->key_table.items[slot & (variants->key_table.capacity - 1)];
    const Key *other = &variants->keys.items[*entry];
    if (!*entry) return entry;
    if (other->digest[0] == key->digest[0] && other->digest[1] == key->digest[1] &&
        (!key->test || key->value <= DIGESTED_WORDS ||
         memcmp(other->test + 2, key->test + 2, (key->value - 2) * sizeof(Word)) == 0))
      return entry;
  }
}

static void grow_key_table(Variants *variants) {
  uint32_t capacity = variants->key_table.capacity ? 4 * variants->key_table.capacity : 32;
  variants->key_table =
      (IndexList){ARENA_ZEROED(variants->temporary, uint32_t, capacity), 0, capacity};
  for (uint32_t i = 1; i < variants->keys.count; i++)
    *find_entry(variants, &variants->keys.items[i]) = i;
}

static NEVER_INLINE uint32_t add_new_key(Variants *variants, uint32_t *entry, Probe probe,
                                         const Word *test, uint32_t value) {
  Key key = make_key(probe, test, value);
  key.question = find_question(variants, probe);
  key.previous = variants->questions.items[key.question].last_key;
  LIST_PUSH(variants->temporary, variants->keys, key);
  uint32_t number = *entry = variants->questions.items[key.question].last_key =
      variants->keys.count - 1;
  if (2 * variants->keys.count > variants->key_table.capacity) grow_key_table(variants);
  return number;
}

static ALWAYS_INLINE uint32_t find_key(Variants *variants, Probe probe, const Word *test,
                                       uint32_t value) {
  Key key = make_key(probe, test, value);
  uint32_t *entry = find_entry(variants, &key);
  return *entry ? *entry : add_new_key(variants, entry, probe, test, value);
}

static ALWAYS_INLINE void add_key(Splitter *splitter, Way *way, Probe probe, const Word *test,
                                  uint32_t value) {
  if (splitter->chosen) return;
  Variants *variants = splitter->variants;
  Stretch stretch = {find_key(variants, probe, test, value), way->stretch, variants->list.count, 0};
  LIST_PUSH(variants->temporary, variants->stretches, stretch);
  way->stretch = variants->stretches.count - 1;
}

static inline void keep_words(Splitter *splitter, const Word *words, unsigned length) {
  if (!splitter->chosen) return;
  memcpy(splitter->kept + splitter->kept_count, words, length * sizeof *words);
  splitter->kept_count += length;
}

static void end_way(Splitter *splitter, Way way) {
  Variants *variants = splitter->variants;
  if (!splitter->chosen) {
    LIST_PUSH(variants->temporary, variants->list,
              (Variant){NULL, splitter->rule, way.stretch, way.turns});
    variants->stretches.items[way.stretch].end = variants->list.count;
  } else if (splitter->kept_count) {
    keep_words(splitter, (Word[]){DO_JUMP, (Word)(way.at - splitter->code)}, 2);
    splitter->chosen->entry =
        arena_copy(variants->arena, splitter->kept, splitter->kept_count * sizeof(Word));
  } else {
    splitter->chosen->entry = way.at;
  }
}

static void keep(Splitter *splitter, Way *way, unsigned length) {
  keep_words(splitter, way->at, length);
  way->at += length;
}

static void keep_result(Splitter *splitter, Way *way, unsigned length, Content result) {
  splitter->registers[way->at[1]] = result;
  keep(splitter, way, length);
}

static Content content_of(const Splitter *splitter, Word word) {
  if (word < REGISTER_COUNT) return splitter->registers[word];
  return (Content){word < SMALL_NUMBER_BIAS ? HOLDS_NEGATIVE : HOLDS_NUMBER, false,
                   (uint32_t)word - SMALL_NUMBER_BIAS};
}

/* False if it cannot hold. */
static ALWAYS_INLINE bool add_shape_key(Splitter *splitter, Way *way, Path path, unsigned length) {
  const Word *test = way->at;
  if (!path) {
    if (!shape_allows_opcode(splitter->function, test, splitter->variants->root)) return false;
    if (shape_test_mask(test) == UINT16_MAX) return true;
  }
  ProbeKind kind = shape_test_is_of_access(test) ? PROBE_ACCESS : PROBE_SHAPE;
  add_key(splitter, way, (Probe){(uint8_t)kind, path, 0}, test, length);
  return true;
}

static Content operand_of(Content parent, unsigned index) {
  if (!parent.is_probed || parent.value >= PATH_COUNT / 4 || index > 2) return (Content){0};
  return (Content){HOLDS_PATH, false, 4 * parent.value + index + 1};
}

static void follow_pair(Splitter *splitter, Way way, bool exchanged) {
  Word first = way.at[1], node = way.at[2];
  Content parent = splitter->registers[node];
  if (exchanged && !add_shape_key(splitter, &way, (Path)parent.value, 2)) return;
  for (unsigned i = 0; i < 2; i++) {
    Word words[] = {DO_OPERAND, (Word)(first + i), node, (Word)(i ^ exchanged)};
    splitter->registers[words[1]] = operand_of(parent, words[3]);
    keep_words(splitter, words, COUNT_OF(words));
  }
  way.at += 3;
  follow(splitter, way);
}

/* False if the choice is left to the machine. */
static bool follow_choice(Splitter *splitter, Way way) {
  const Word *at = way.at;
  if (way.choice_count == MOST_CHOICES ||
      (at[0] == DO_PAIR && splitter->registers[at[2]].holding != HOLDS_PATH))
    return false;
  unsigned choice = way.choice_count++;
  for (unsigned turn = 0; turn < 2; turn++) {
    if (splitter->chosen && (splitter->chosen->turns >> choice & 1) != turn) continue;
    way.turns |= (uint16_t)(turn << choice);
    if (at[0] == DO_PAIR) {
      follow_pair(splitter, way, turn);
    } else {
      way.at = turn ? splitter->code + at[1] : at + 2;
      follow(splitter, way);
    }
  }
  return true;
}

/* The key only filters, since it speaks of 32 bits. */
static void keep_number_test(Splitter *splitter, Way *way) {
  Content node = splitter->registers[way->at[1]], number = content_of(splitter, way->at[2]);
  if (node.holding == HOLDS_PATH && number.holding >= HOLDS_NUMBER) {
    ProbeKind kind = number.holding == HOLDS_NUMBER ? PROBE_UNSIGNED : PROBE_SIGNED;
    add_key(splitter, way, (Probe){(uint8_t)kind, (Path)node.value, 0}, NULL, number.value);
  }
  keep(splitter, way, 3);
}

static void take_comparison(Splitter *splitter, Way *way) {
  Content left = content_of(splitter, way->at[1]), right = content_of(splitter, way->at[2]);
  bool wants_same = way->at[0] == DO_UNLESS_EQUAL;
  if (left.holding != HOLDS_PATH || right.holding != HOLDS_PATH ||
      (!wants_same && way->at[0] != DO_UNLESS_DIFFERENT)) {
    keep(splitter, way, 4);
    return;
  }
  Path low = (Path)(left.value < right.value ? left.value : right.value);
  Probe probe = {PROBE_SAME, low, (Path)(left.value + right.value - low)};
  add_key(splitter, way, probe, NULL, wants_same);
  way->at += 4;
}

/* False at an instruction that has to run in the rule's own code. */
static bool take_straight(Splitter *splitter, Way *way) {
  const Word *at = way->at;
  const Content unknown = {0};
  switch ((Instruction)at[0]) {
  case DO_UNLESS_EQUAL:
  case DO_UNLESS_DIFFERENT:
  case DO_UNLESS_LESS:
  case DO_UNLESS_AT_MOST:
    if (at[3]) return false;
    take_comparison(splitter, way);
    return true;
  case DO_MOVE: keep_result(splitter, way, 3, content_of(splitter, at[2])); return true;
  case DO_LOAD_32:
  case DO_LOAD_128: {
    bool is_wide = at[0] == DO_LOAD_128;
    Content number = {is_wide && at[9] >> 15 ? HOLDS_NEGATIVE : HOLDS_NUMBER, false,
                      (uint32_t)at[3] << 16 | at[2]};
    keep_result(splitter, way, is_wide ? 10 : 4, number);
    return true;
  }
  case DO_IS_NUMBER: keep_number_test(splitter, way); return true;
  case DO_HAS_OPERANDS:
  case DO_HAS_TYPE:
  case DO_IS_FLOAT:
  case DO_SAME_NUMBER: keep(splitter, way, 3); return true;
  case DO_TYPE:
    keep_result(splitter, way, 3, unknown);
    return true;
    NUMBER_INSTRUCTIONS(INSTRUCTION_CASE)
    FACT_INSTRUCTIONS(INSTRUCTION_CASE)
    keep_result(splitter, way, 4, unknown);
    return true;
  default: return false;
  }
}

static void follow(Splitter *splitter, Way way) {
  for (bool goes_on = true; goes_on && way.step_count < MOST_STEPS;) {
    const Word *at = way.at;
    way.step_count++;
    switch ((Instruction)at[0]) {
    case DO_CHOICE:
    case DO_PAIR:
      if (follow_choice(splitter, way)) return;
      goes_on = false;
      break;
    case DO_OPERAND:
      keep_result(splitter, &way, 4, operand_of(splitter->registers[at[2]], at[3]));
      break;
    case DO_JUMP:
      if (!at[1]) return;
      way.at = splitter->code + at[1];
      break;
      SHAPE_INSTRUCTIONS(INSTRUCTION_CASE) {
        Content *node = &splitter->registers[at[1]];
        unsigned length = shape_test_length(at);
        goes_on = node->holding == HOLDS_PATH;
        if (!goes_on) break;
        if (!add_shape_key(splitter, &way, (Path)node->value, length)) return;
        /* Every way tests a node's opcode before it takes an operand, so this need not be undone.
         */
        node->is_probed = true;
        way.at += length;
        break;
      }
    default: goes_on = take_straight(splitter, &way);
    }
  }
  end_way(splitter, way);
}

static void split(Variants *variants, const Function *function, uint32_t rule, const Word *code,
                  Variant *chosen) {
  Splitter splitter;
  splitter.variants = variants;
  splitter.function = function;
  splitter.code = code;
  splitter.rule = rule;
  splitter.chosen = chosen;
  splitter.kept_count = 0;
  splitter.registers[0] = (Content){HOLDS_PATH, true, 0};
  follow(&splitter, (Way){.at = code});
}

void variants_init(Variants *variants, Arena *arena, Arena *temporary, Opcode root) {
  *variants = (Variants){.arena = arena, .temporary = temporary, .root = root};
  LIST_PUSH(temporary, variants->questions, (Question){0});
  LIST_PUSH(temporary, variants->keys, (Key){0});
  LIST_PUSH(temporary, variants->stretches, (Stretch){0});
  grow_key_table(variants);
}

void variants_add_rule(Variants *variants, const Function *function, uint32_t rule,
                       const Word *code) {
  split(variants, function, rule, code, NULL);
}

void variants_make_entry(Variants *variants, const Function *function, Variant *variant,
                         const Word *code) {
  split(variants, function, variant->rule, code, variant);
}

static inline void widen(VariantSet *set, uint32_t first, uint32_t end) {
  if (!set->end || first < set->first) set->first = first;
  if (end > set->end) set->end = end;
}

static inline void make_room(Arena *arena, VariantSet *set) {
  if (!set->words) set->words = ARENA_ZEROED(arena, uint64_t, set->end - set->first);
}

/* A stretch comes after the one around it, and has no end if all its ways have failed. */
static void fill_keys(Variants *variants) {
  Stretch *stretches = variants->stretches.items, *last = &stretches[variants->stretches.count - 1];
  for (const Stretch *stretch = last; stretch > stretches; stretch--) {
    if (!stretch->end) continue;
    if (stretch->end > stretches[stretch->outer].end) stretches[stretch->outer].end = stretch->end;
    widen(&variants->keys.items[stretch->key].askers, stretch->first / 64,
          (stretch->end + 63) / 64);
  }
  for (const Stretch *stretch = last; stretch > stretches; stretch--) {
    VariantSet *set = &variants->keys.items[stretch->key].askers;
    make_room(variants->arena, set);
    for (uint32_t from = stretch->first; from < stretch->end; from = (from | 63) + 1)
      set->words[from / 64 - set->first] |= low_mask(stretch->end - from) << from % 64;
  }
}

#define MOVE_LIST(arena, list)                                                                     \
  ((list).items = arena_copy(arena, (list).items, (list).count * sizeof *(list).items))

void variants_finish(Variants *variants) {
  MOVE_LIST(variants->arena, variants->questions);
  MOVE_LIST(variants->arena, variants->keys);
  MOVE_LIST(variants->arena, variants->stretches);
  MOVE_LIST(variants->arena, variants->list);
  fill_keys(variants);
  const Key *first = variants->keys.items + 1, *end = variants->keys.items + variants->keys.count;
  for (const Key *key = first; key < end; key++)
    if (key->askers.end)
      widen(&variants->questions.items[key->question].askers, key->askers.first, key->askers.end);
  for (const Key *key = first; key < end; key++) {
    VariantSet *set = &variants->questions.items[key->question].askers;
    make_room(variants->arena, set);
    for (uint32_t i = key->askers.first; i < key->askers.end; i++)
      set->words[i - set->first] |= key->askers.words[i - key->askers.first];
  }
}
