/* Runs the start of a rule's code without a graph, knowing of a register only which path or number
   it holds. A test of a shape becomes a key. Any other instruction that can only go on or fail is
   kept, in order; guards have no effects, so it does no harm that the keys are checked first. At
   the first instruction of any other kind, the variant jumps back into the rule's code.

   Few variants are ever tried. So the first run takes every way and notes only keys, and a second
   one takes the way of a single variant and writes its code. */
#include "core/match/variants.h"

#include "core/match/image.h"
#include "core/match/keys.h"
#include "core/match/shape.h"
#include "core/support/name_table.h"

#include <string.h>

/* Each choice that is followed may double the number of variants. */
enum { MOST_CHOICES = 8, MOST_STEPS = 96, LONGEST_KEPT = 10 };

typedef enum Holding { HOLDS_UNKNOWN, HOLDS_PATH, HOLDS_NUMBER, HOLDS_NEGATIVE } Holding;

typedef struct Content {
  uint8_t holding;
  bool is_probed; /* A key speaks of its node, so the index can find that node's operands. */
  uint32_t value;
} Content;

/* As in the machine, a register is never overwritten while a choice needs it. */
typedef struct Splitter {
  Keys *keys;            /* In the first run. */
  const Variant *chosen; /* In the second. */
  const uint8_t *traits;
  Opcode root;
  uint32_t rule;
  const Word *code, *rest; /* Where the chosen variant goes on in that. */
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

static inline void add_key(Splitter *splitter, Way *way, Probe probe, const Word *test,
                           uint32_t value) {
  if (splitter->keys)
    way->stretch = keys_add_stretch(splitter->keys, way->stretch, probe, test, value);
}

static inline void keep_words(Splitter *splitter, const Word *words, unsigned length) {
  if (!splitter->chosen) return;
  memcpy(splitter->kept + splitter->kept_count, words, length * sizeof *words);
  splitter->kept_count += length;
}

static void end_way(Splitter *splitter, Way way) {
  if (splitter->keys)
    keys_add_variant(splitter->keys, (Variant){splitter->rule, way.stretch, way.turns});
  splitter->rest = way.at;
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
    if (!shape_allows_opcode(splitter->traits, test, splitter->root)) return false;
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
  case DO_HAS_NAME: {
    const char *name = (const char *)&at[3];
    Content node = splitter->registers[at[1]];
    if (node.holding == HOLDS_PATH)
      add_key(splitter, way, (Probe){PROBE_NAME, (Path)node.value, 0}, NULL,
              name_hash(name, strlen(name)));
    return false;
  }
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

static void split(Splitter *splitter, uint32_t rule, const Word *code) {
  splitter->rule = rule;
  splitter->code = splitter->rest = code;
  splitter->kept_count = 0;
  splitter->registers[0] = (Content){HOLDS_PATH, true, 0};
  follow(splitter, (Way){.at = code});
}

const Variants *variants_split(const RuleList *rules, Arena *arena, Arena *temporary) {
  Keys keys;
  keys_init(&keys, temporary);
  Splitter splitter = {.keys = &keys, .traits = rules->traits, .root = rules->root};
  for (uint32_t i = 0; i < rules->numbers.count; i++) {
    const Rule *rule = &rules->matcher->rules.items[rules->numbers.items[i]];
    split(&splitter, rules->numbers.items[i], rule_words(rule, rule->record->code));
  }
  return keys_pack(&keys, rules, arena);
}

const Word *variants_make_entry(const uint8_t *traits, Opcode root, const Variant *variant,
                                const Word *code, Arena *arena) {
  Splitter splitter; /* Clearing it would take longer than the rest. */
  splitter.keys = NULL;
  splitter.chosen = variant;
  splitter.traits = traits;
  splitter.root = root;
  split(&splitter, variant->rule, code);
  if (!splitter.kept_count) return splitter.rest;
  keep_words(&splitter, (Word[]){DO_JUMP, (Word)(splitter.rest - code)}, 2);
  return arena_copy(arena, splitter.kept, splitter.kept_count * sizeof(Word));
}
