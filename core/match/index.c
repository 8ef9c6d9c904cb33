#include "core/match/index.h"

#include "core/match/image.h"
#include "core/support/bits.h"
#include "core/target/target.h"

enum { MOST_AUTOMATA_BYTES = 16 << 20 };

static void add_to_group(Matcher *matcher, Index *index, RuleGroup *group, uint32_t number) {
  const Rule *rule = &matcher->rules.items[number];
  if (rule->disabled && !phase_is_required((Phase)trailing_zeros(group->phases))) return;
  if (rule->record->features & ~group->features) return;
  const Word *roots = rule_words(rule, rule->record->roots);
  for (unsigned i = 1; i <= roots[0]; i++) {
    Bucket *bucket = &group->buckets[roots[i]];
    LIST_PUSH(&matcher->index_arena, index->members, (Member){number, bucket->last});
    bucket->last = index->members.count - 1;
    group->wanted[roots[i]] = true;
  }
}

static void add_group(Arena *arena, Index *index, uint32_t phases, uint32_t features) {
  RuleGroup group = {phases, features, ARENA_ZEROED(arena, bool, index->opcode_count),
                     ARENA_ZEROED(arena, Bucket, index->opcode_count)};
  LIST_PUSH(arena, index->groups, group);
}

/* Fills one later group, or with 0 all the first. Later images come first, and each is in order
   already. A bucket lists its rules from the one that was added last. */
static void fill_groups(Matcher *matcher, Index *index, uint32_t later_group) {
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
      index->used_phases |= rule->record->phases;
      /* The first groups are one for each phase. */
      uint32_t phases = rule->record->phases;
      for (uint32_t own = later_group ? 0 : phases & low_mask(PHASE_COUNT); own; own &= own - 1)
        add_to_group(matcher, index, &index->groups.items[trailing_zeros(own)], number);
      if (later_group && index->groups.items[later_group].phases & phases)
        add_to_group(matcher, index, &index->groups.items[later_group], number);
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
  index->used_phases = (1U << PHASE_COUNT) - 1;
  index->opcode_count = OP_COUNT + (target ? target->tables->instruction_count : 0);
  for (Phase phase = PHASE_BUILD; phase < PHASE_COUNT; phase++) {
    add_group(arena, index, 1U << phase, phase == PHASE_SELECT ? 0 : UINT32_MAX);
    index->current[phase] = index->groups.items[phase];
  }
  index->automata.arena = &matcher->automaton_arena;
  LIST_RESERVE(arena, index->members, 2 * (size_t)matcher->rules.count + 1);
  LIST_PUSH(arena, index->members, (Member){0, 0});
  fill_groups(matcher, index, 0);
  matcher->index = index;
  matcher->index_stale = false;
}

static void enter(Matcher *matcher, Phase phase, uint32_t phases, uint32_t features) {
  Index *index = matcher->index;
  uint32_t group = 0;
  for (; group < index->groups.count; group++)
    if (index->groups.items[group].phases == phases &&
        index->groups.items[group].features == features)
      break;
  if (group == index->groups.count) {
    matcher->index_stale = true; /* In case it fails half way. */
    add_group(&matcher->index_arena, index, phases, features);
    fill_groups(matcher, index, group);
    matcher->index_stale = false;
  }
  index->current[phase] = index->groups.items[group];
}

void index_enter(Matcher *matcher, Phase phase, uint32_t phases) {
  enter(matcher, phase, phases, UINT32_MAX);
}

void index_enter_selection(Matcher *matcher, uint32_t features) {
  if (matcher->index->current[PHASE_SELECT].features != features)
    enter(matcher, PHASE_SELECT, 1U << PHASE_SELECT, features);
}

void index_trim(Matcher *matcher) {
  Index *index = matcher->index;
  if (index->automata.bytes <= MOST_AUTOMATA_BYTES) return;
  for (uint32_t group = 0; group < index->groups.count; group++)
    for (size_t op = 0; op < index->opcode_count; op++)
      index->groups.items[group].buckets[op].start = NULL;
  index->automata = (Automata){.arena = &matcher->automaton_arena};
  arena_reset(&matcher->automaton_arena);
}

static RuleList list_rules(const Matcher *matcher, const Bucket *bucket, Opcode op, Arena *arena) {
  const Index *index = matcher->index;
  RuleList rules = {
      matcher, index->target ? index->target->tables->traits : untargeted_traits, op, {0}};
  for (uint32_t member = bucket->last; member; member = index->members.items[member].previous)
    LIST_PUSH(arena, rules.numbers, index->members.items[member].rule);
  return rules;
}

State *index_make_automaton(Matcher *matcher, const Search *search, Bucket *bucket, Opcode op) {
  Arena *scratch = search->function->scratch;
  RuleList rules = list_rules(matcher, bucket, op, scratch);
  const Variants *variants = store_find(&rules);
  if (!variants) variants = variants_split(&rules, &matcher->automaton_arena, scratch);
  return bucket->start = automaton_new(&matcher->index->automata, search, variants);
}

void index_store_groups(const Matcher *matcher, StoreWriter *writer) {
  const Index *index = matcher->index;
  for (uint32_t group = 0; group < index->groups.count; group++)
    for (Opcode op = 0; op < index->opcode_count; op++) {
      RuleList rules =
          list_rules(matcher, &index->groups.items[group].buckets[op], op, writer->variants.arena);
      if (rules.numbers.count) store_add(writer, &rules);
    }
}
