#include "core/match/index.h"

#include "core/match/image.h"
#include "core/support/bits.h"
#include "core/target/target.h"

enum { MOST_AUTOMATA_BYTES = 16 << 20 };

static void add_to_buckets(Matcher *matcher, Index *index, uint32_t number) {
  const Rule *rule = &matcher->rules.items[number];
  const Word *roots = rule_words(rule, rule->record->roots);
  for (unsigned phases = rule->record->phases; phases; phases &= phases - 1) {
    Phase phase = (Phase)trailing_zeros(phases);
    if (rule->disabled && !phase_is_required(phase)) continue;
    for (unsigned i = 1; i <= roots[0]; i++) {
      Bucket *bucket = &index->buckets[phase][roots[i]];
      LIST_PUSH(&matcher->index_arena, index->members, (Member){number, bucket->last});
      bucket->last = index->members.count - 1;
      index->wanted[phase][roots[i]] = true;
    }
  }
}

/* Later images come first, and each is in order already. A bucket lists its rules from the one that
   was added last. */
static void add_rules(Matcher *matcher, Index *index) {
  const char *last_target = NULL;
  bool applies = false;
  for (uint32_t load = 0; load < matcher->loads.count; load++) {
    bool is_last = load + 1 == matcher->loads.count;
    uint32_t number = is_last ? matcher->rules.count : matcher->loads.items[load + 1];
    while (number-- > matcher->loads.items[load]) {
      const Rule *rule = &matcher->rules.items[number];
      if (rule->record->target) {
        const char *target = rule->image + rule->record->target;
        if (target != last_target)
          applies = index->target && strcmp(target, index->target->tables->name) == 0;
        last_target = target;
        if (!applies) continue;
      }
      add_to_buckets(matcher, index, number);
    }
  }
}

void index_prepare(Matcher *matcher, const Target *target) {
  if (matcher->index && !matcher->index_stale && matcher->index->target == target) return;
  Arena *arena = &matcher->index_arena;
  matcher->index = NULL;
  arena_reset(arena);
  arena_reset(&matcher->automaton_arena);
  Index *index = ARENA_ZEROED(arena, Index, 1);
  index->target = target;
  index->opcode_count = OP_COUNT + (target ? target->tables->instruction_count : 0);
  for (Phase phase = PHASE_BUILD; phase < PHASE_COUNT; phase++) {
    index->wanted[phase] = ARENA_ZEROED(arena, bool, index->opcode_count);
    index->buckets[phase] = ARENA_ZEROED(arena, Bucket, index->opcode_count);
  }
  index->automata.arena = &matcher->automaton_arena;
  LIST_RESERVE(arena, index->members, 2 * (size_t)matcher->rules.count + 1);
  LIST_PUSH(arena, index->members, (Member){0, 0});
  add_rules(matcher, index);
  matcher->index = index;
  matcher->index_stale = false;
}

void index_trim(Matcher *matcher) {
  Index *index = matcher->index;
  if (index->automata.bytes <= MOST_AUTOMATA_BYTES) return;
  for (Phase phase = PHASE_BUILD; phase < PHASE_COUNT; phase++)
    for (size_t op = 0; op < index->opcode_count; op++) index->buckets[phase][op].start = NULL;
  index->automata = (Automata){.arena = &matcher->automaton_arena};
  arena_reset(&matcher->automaton_arena);
}

State *index_make_automaton(Matcher *matcher, const Search *search, Bucket *bucket, Opcode op) {
  Index *index = matcher->index;
  Variants variants;
  variants_init(&variants, &matcher->automaton_arena, search->function->scratch, op);
  for (uint32_t member = bucket->last; member; member = index->members.items[member].previous) {
    uint32_t number = index->members.items[member].rule;
    const Rule *rule = &matcher->rules.items[number];
    variants_add_rule(&variants, search->function, number, rule_words(rule, rule->record->code));
  }
  variants_finish(&variants);
  return bucket->start = automaton_new(&index->automata, search, &variants);
}
