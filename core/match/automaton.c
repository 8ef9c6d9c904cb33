/* A deterministic automaton over the variants of one phase and root opcode.

   A state is the set of variants that may still match, and the questions that have been settled. If
   the first variant has no other, it is the one to try. Otherwise the state probes for that
   variant's next key, and the answer settles the question for all the others too. So a search never
   looks at a node for the sake of a rule that an earlier one makes needless.

   All possible states would be far too many. Each is made when a node first leads to it. */
#include "core/match/automaton.h"

#include "core/graph/module.h"
#include "core/match/image.h"
#include "core/match/shape.h"
#include "core/support/bits.h"

#define NO_LITERAL UINT64_MAX

enum { HAS_OUTCOME = UINT8_MAX, CACHE_LINE = 64, STATES_AT_ONCE = 63, FIRST_TABLE_LOG2 = 3 };

typedef struct Automaton {
  Automata *all;
  const Variants *variants;
  const Question *questions;
  const Word **entries; /* By variant; NULL until it is first tried. */
  uint32_t variant_words, set_words;
  uint64_t *sets; /* Of the state that is being made. */
  State **table;  /* A hash table of its states, by their sets. It is at most half full. */
  uint32_t state_count, table_size;
} Automaton;

typedef struct Transition {
  uint64_t answer;
  State *to;
} Transition;

/* What a state needs only to make its successors. */
typedef struct Details {
  Automaton *automaton;
  uint32_t question, variant;
  uint64_t sets[]; /* A bit per variant, and then one per question. */
} Details;

/* A search is bound by cache misses, so a step reads one line unless its state has many exits. */
struct State {
  _Alignas(CACHE_LINE) Probe probe; /* Of the kind `HAS_OUTCOME` where there is nothing to ask. */
  uint8_t shift;                    /* Of a hash, to make it an index into `table`. */
  uint32_t transition_count;
  union {
    struct {
      uint64_t mask; /* What the variants ask of a shape. */
      Transition few[2];
      Transition *table; /* The others. It is at most half full. */
    };
    struct {
      Candidate outcome; /* Without an entry if no variant is left. */
      State *after;      /* Without that variant; NULL until it has failed. */
    };
  };
  Details *details;
};

static inline bool has_bit(const uint64_t *words, uint32_t bit) {
  return words[bit / 64] >> bit % 64 & 1;
}

static inline bool meets(const Variants *variants, VariantSet set, const uint64_t *alive) {
  const uint64_t *words = variants_part(variants, set.words);
  for (uint32_t i = set.first; i < set.end; i++)
    if (*words++ & alive[i]) return true;
  return false;
}

static inline uint32_t literal_bit(uint32_t value) {
  return value * 0x9e3779b1u >> (32 - LITERAL_BITS_LOG2);
}

static void ask(State *state, uint32_t number) {
  Automaton *automaton = state->details->automaton;
  const Variants *variants = automaton->variants;
  const Question *question = &automaton->questions[number];
  state->details->question = number;
  state->probe = question->probe;
  const Key *key = variants_part(variants, question->keys);
  for (const Key *end = key + question->key_count; key < end; key++) {
    if (!meets(variants, key->askers, state->details->sets)) continue;
    if (probe_has_tests(question->probe)) {
      state->mask |= shape_test_mask(variants_part(variants, key->value));
    } else {
      uint32_t bit = literal_bit(key->value);
      automaton->all->literals[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
  }
}

static void choose_probe(const Search *search, State *state) {
  Details *details = state->details;
  Automaton *automaton = details->automaton;
  const Variants *variants = automaton->variants;
  uint32_t word = 0;
  while (word < automaton->variant_words && !details->sets[word]) word++;
  if (word == automaton->variant_words) return;

  details->variant = 64 * word + trailing_zeros(details->sets[word]);
  const Variant *first =
      (const Variant *)variants_part(variants, variants->list) + details->variant;
  const Stretch *stretches = variants_part(variants, variants->stretches);
  uint32_t earliest = 0;
  for (uint32_t at = first->stretch; at; at = stretches[at].outer)
    if (!has_bit(details->sets + automaton->variant_words, stretches[at].question))
      earliest = stretches[at].question;
  if (earliest) {
    ask(state, earliest);
    return;
  }
  const Rule *rule = &search->matcher->rules.items[first->rule];
  const Word *code = rule_words(rule, rule->record->code);
  const Word **entry = &automaton->entries[details->variant];
  if (!*entry)
    *entry = variants_make_entry(search->function->traits, variants->root, first, code,
                                 automaton->all->arena);
  state->outcome = (Candidate){*entry, code, first->rule, rule->record->flags, rule->stock};
}

static State *allocate_state(Automata *all) {
  if (all->spare == all->spare_end) {
    char *room = arena_zeroed(all->arena, (STATES_AT_ONCE + 1) * sizeof(State));
    all->spare = (State *)(void *)(room + -(uintptr_t)room % CACHE_LINE);
    all->spare_end = all->spare + STATES_AT_ONCE;
  }
  return all->spare++;
}

/* States that differ only in questions which no variant has any more are one. */
static void forget_idle_questions(Automaton *automaton) {
  uint64_t *settled = automaton->sets + automaton->variant_words;
  for (uint32_t word = 0; word < automaton->set_words - automaton->variant_words; word++)
    for (uint64_t left = settled[word]; left; left &= left - 1) {
      uint32_t question = 64 * word + trailing_zeros(left);
      if (!meets(automaton->variants, automaton->questions[question].askers, automaton->sets))
        settled[word] ^= left & -left;
    }
}

static State **find_entry(const Automaton *automaton, const uint64_t *sets) {
  uint64_t hash = 0;
  for (uint32_t i = 0; i < automaton->set_words; i++)
    hash = ((hash << 27 | hash >> 37) ^ sets[i]) * 0x9e3779b97f4a7c15u;
  for (hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15u >> 32;; hash++) {
    State **entry = &automaton->table[hash & (automaton->table_size - 1)];
    if (!*entry || !memcmp((*entry)->details->sets, sets, automaton->set_words * sizeof *sets))
      return entry;
  }
}

static void grow_state_table(Automaton *automaton) {
  State **old = automaton->table;
  uint32_t old_size = automaton->table_size;
  automaton->table_size = old_size ? 4 * old_size : 16;
  automaton->table = ARENA_ZEROED(automaton->all->arena, State *, automaton->table_size);
  for (uint32_t i = 0; i < old_size; i++)
    if (old[i]) *find_entry(automaton, old[i]->details->sets) = old[i];
}

/* The state with `automaton->sets`. */
static State *find_state(const Search *search, Automaton *automaton) {
  Arena *arena = automaton->all->arena;
  size_t size = automaton->set_words * sizeof(uint64_t);
  forget_idle_questions(automaton);
  if (2 * automaton->state_count >= automaton->table_size) grow_state_table(automaton);
  State **entry = find_entry(automaton, automaton->sets);
  if (*entry) return *entry;

  Details *details = arena_allocate(arena, sizeof *details + size);
  details->automaton = automaton;
  memcpy(details->sets, automaton->sets, size);
  State *state = allocate_state(automaton->all);
  state->probe.kind = HAS_OUTCOME;
  state->details = details;
  automaton->all->bytes += sizeof *state + sizeof *details + size;
  choose_probe(search, state);
  automaton->state_count++;
  return *entry = state;
}

State *automaton_new(Automata *automata, const Search *search, const Variants *variants) {
  Automaton *automaton = ARENA_ARRAY(automata->arena, Automaton, 1);
  uint32_t count = variants->count, words = (count + 63) / 64;
  *automaton = (Automaton){.all = automata,
                           .variants = variants,
                           .questions = variants_part(variants, variants->questions),
                           .entries = ARENA_ZEROED(automata->arena, const Word *, count),
                           .variant_words = words,
                           .set_words = words + (variants->question_count + 63) / 64};
  automaton->sets = ARENA_ZEROED(automata->arena, uint64_t, automaton->set_words);
  for (uint32_t i = 0; i < words; i++) automaton->sets[i] = low_mask(count - 64 * i);
  return find_state(search, automaton);
}

/* The transition in the table, or the empty entry where it belongs. */
static inline Transition *find_in_table(const State *state, uint64_t answer) {
  for (uint64_t hash = answer * 0x9e3779b97f4a7c15u;; hash += (uint64_t)1 << state->shift) {
    Transition *transition = &state->table[hash >> state->shift];
    if (LIKELY(transition->answer == answer) || !transition->to) return transition;
  }
}

static inline State *find_successor(const State *state, uint64_t answer) {
  if (state->few[0].answer == answer) return state->few[0].to;
  if (state->few[1].answer == answer && state->few[1].to) return state->few[1].to;
  return state->table ? find_in_table(state, answer)->to : NULL;
}

static void grow_table(State *state) {
  Automata *all = state->details->automaton->all;
  const Transition *old = state->table;
  size_t old_size = old ? (size_t)1 << (64 - state->shift) : 0;
  unsigned size_log2 = old ? 64u - state->shift + 1 : FIRST_TABLE_LOG2;
  state->table = ARENA_ZEROED(all->arena, Transition, (size_t)1 << size_log2);
  state->shift = (uint8_t)(64 - size_log2);
  all->bytes += sizeof(Transition) << size_log2;
  for (size_t i = 0; i < old_size; i++)
    if (old[i].to) *find_in_table(state, old[i].answer) = old[i];
}

static void remember(State *state, Transition transition) {
  uint32_t count = state->transition_count;
  if (count < COUNT_OF(state->few)) {
    state->few[count] = transition;
  } else {
    if (!state->table || count >> (63 - state->shift)) grow_table(state);
    *find_in_table(state, transition.answer) = transition;
  }
  state->transition_count++;
}

static NEVER_INLINE State *add_transition(const Search *search, State *from, uint64_t answer) {
  const Details *details = from->details;
  Automaton *automaton = details->automaton;
  const Variants *variants = automaton->variants;
  const Question *question = &automaton->questions[details->question];
  uint64_t *alive = memcpy(automaton->sets, details->sets, automaton->set_words * sizeof(uint64_t));
  alive[automaton->variant_words + details->question / 64] |= (uint64_t)1 << details->question % 64;
  NodeId node = search->nodes[from->probe.path];
  const Key *key = variants_part(variants, question->keys);
  for (const Key *end = key + question->key_count; key < end; key++) {
    if (!meets(variants, key->askers, alive) ||
        (probe_has_tests(question->probe)
             ? shape_holds(search->function, variants_part(variants, key->value), node)
             : key->value == answer))
      continue;
    const uint64_t *words = variants_part(variants, key->askers.words);
    for (uint32_t i = key->askers.first; i < key->askers.end; i++) alive[i] &= ~*words++;
  }
  State *to = find_state(search, automaton);
  remember(from, (Transition){answer, to});
  return to;
}

/* Node 0 stands for an operand that is not there. The variant's code then fails. */
static inline NodeId find_node(Search *search, const Node *nodes, const Use *uses, Path path) {
  if (!path) return search->nodes[0];
  const Node *parent = &nodes[search->nodes[path_parent(path)]];
  unsigned operand = path_operand(path);
  return search->nodes[path] =
             LIKELY(operand < parent->count) ? uses[parent->first + operand].value : 0;
}

static NEVER_INLINE uint64_t find_name(const Search *search, const Node *node) {
  if (node->op != OP_GLOBAL_ADDRESS) return NO_LITERAL;
  const char *name = symbol_at(search->function->module, node->attribute)->name;
  uint32_t hash = name_hash(name, strlen(name)), bit = literal_bit(hash);
  return search->literals[bit / 8] >> bit % 8 & 1 ? hash : NO_LITERAL;
}

static inline uint64_t find_literal(const Search *search, const State *state, const Node *node) {
  if (node->op != OP_CONST)
    return state->probe.kind == PROBE_NAME ? find_name(search, node) : NO_LITERAL;
  unsigned bits = type_bits(node->type);
  uint64_t low = bits <= 64 ? node->bits : search->function->words.items[node->bits];
  if (state->probe.kind == PROBE_SIGNED) low = (uint64_t)sign_extend(low, bits);
  uint32_t bit = literal_bit((uint32_t)low);
  return search->literals[bit / 8] >> bit % 8 & 1 ? (uint32_t)low : NO_LITERAL;
}

const Candidate *automaton_run(Search *search) {
  const Node *nodes = search->function->nodes.items;
  const Use *uses = search->function->uses.items;
  State *state = search->state;
  while (state->probe.kind != HAS_OUTCOME) {
    NodeId node = find_node(search, nodes, uses, state->probe.path);
    uint64_t answer;
    if (LIKELY(state->probe.kind == PROBE_SHAPE))
      answer = shape_of(&nodes[node]) & state->mask;
    else if (state->probe.kind == PROBE_ACCESS)
      answer = shape_of_access(&nodes[node]) & state->mask;
    else if (state->probe.kind == PROBE_SAME)
      answer = node == find_node(search, nodes, uses, state->probe.other);
    else
      answer = find_literal(search, state, &nodes[node]);
    State *next = find_successor(state, answer);
    state = LIKELY(next) ? next : add_transition(search, state, answer);
  }
  search->state = state;
  return state->outcome.entry ? &state->outcome : NULL;
}

const Candidate *automaton_resume(Search *search) {
  State *state = search->state;
  if (UNLIKELY(!state->after)) {
    Automaton *automaton = state->details->automaton;
    uint32_t failed = state->details->variant;
    memcpy(automaton->sets, state->details->sets, automaton->set_words * sizeof(uint64_t));
    automaton->sets[failed / 64] ^= (uint64_t)1 << failed % 64;
    state->after = find_state(search, automaton);
  }
  search->state = state->after;
  return automaton_run(search);
}
