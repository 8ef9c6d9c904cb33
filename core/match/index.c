#include "core/match/index.h"

#include "core/match/image.h"
#include "core/target/target.h"

enum { MOST_AUTOMATA_BYTES = 16 << 20 };

/* Those that compiling needs cannot be switched off. */
static uint32_t active_phases(const Rule *rule) {
  return rule->record->phases & (rule->disabled ? 1U << PHASE_LOWER | 1U << PHASE_SELECT : ~0U);
}

static void add_to_buckets(Matcher *matcher, Index *index, uint32_t number) {
  const Rule *rule = &matcher->rules.items[number];
  const Word *roots = rule_words(rule, rule->record->roots);
  index->used_phases |= rule->record->phases;
  for (unsigned i = 1; i <= roots[0]; i++) {
    Bucket *bucket = &index->buckets[roots[i]];
    LIST_PUSH(&matcher->index_arena, index->members, (Member){number, bucket->last});
    bucket->last = index->members.count - 1;
    bucket->phases |= active_phases(rule);
  }
}

/* Later images come first, and each is in order already. A bucket lists its rules from the one that
   was added last. */
static void fill_buckets(Matcher *matcher, Index *index) {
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

static RuleGroup find_group(Arena *arena, Index *index, uint32_t phases, uint32_t features) {
  for (uint32_t i = 0; i < index->groups.count; i++)
    if (index->groups.items[i].phases == phases && index->groups.items[i].features == features)
      return index->groups.items[i];
  RuleGroup group = {phases, features, ARENA_ARRAY(arena, bool, index->opcode_count),
                     ARENA_ZEROED(arena, State *, index->opcode_count)};
  for (size_t op = 0; op < index->opcode_count; op++)
    group.wanted[op] = index->buckets[op].phases & phases;
  LIST_PUSH(arena, index->groups, group);
  return group;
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
  index->automata.arena = &matcher->automaton_arena;
  index->buckets = ARENA_ZEROED(arena, Bucket, index->opcode_count);
  LIST_RESERVE(arena, index->members, (size_t)matcher->rules.count + 1);
  LIST_PUSH(arena, index->members, (Member){0, 0});
  fill_buckets(matcher, index);
  for (Phase phase = PHASE_BUILD; phase < PHASE_COUNT; phase++)
    index->current[phase] =
        find_group(arena, index, 1U << phase, phase == PHASE_SELECT ? 0 : UINT32_MAX);
  matcher->index = index;
  matcher->index_stale = false;
}

void index_enter(Matcher *matcher, Phase phase, uint32_t phases) {
  matcher->index->current[phase] =
      find_group(&matcher->index_arena, matcher->index, phases, UINT32_MAX);
}

void index_enter_selection(Matcher *matcher, uint32_t features) {
  RuleGroup *current = &matcher->index->current[PHASE_SELECT];
  if (current->features != features)
    *current = find_group(&matcher->index_arena, matcher->index, 1U << PHASE_SELECT, features);
}

void index_trim(Matcher *matcher) {
  Index *index = matcher->index;
  if (index->automata.bytes <= MOST_AUTOMATA_BYTES) return;
  for (uint32_t group = 0; group < index->groups.count; group++)
    for (size_t op = 0; op < index->opcode_count; op++)
      index->groups.items[group].starts[op] = NULL;
  index->automata = (Automata){.arena = &matcher->automaton_arena};
  arena_reset(&matcher->automaton_arena);
}

static RuleList list_rules(const Matcher *matcher, const RuleGroup *group, Opcode op,
                           Arena *arena) {
  const Index *index = matcher->index;
  RuleList rules = {
      matcher, index->target ? index->target->tables->traits : untargeted_traits, op, {0}};
  for (uint32_t member = index->buckets[op].last; member;
       member = index->members.items[member].previous) {
    uint32_t number = index->members.items[member].rule;
    const Rule *rule = &matcher->rules.items[number];
    if (active_phases(rule) & group->phases && !(rule->record->features & ~group->features))
      LIST_PUSH(arena, rules.numbers, number);
  }
  return rules;
}

State *index_make_automaton(Matcher *matcher, const Search *search, const RuleGroup *group,
                            Opcode op) {
  Arena *scratch = search->function->scratch;
  RuleList rules = list_rules(matcher, group, op, scratch);
  const Variants *variants = store_find(&rules);
  if (!variants) variants = variants_split(&rules, &matcher->automaton_arena, scratch);
  return group->starts[op] = automaton_new(&matcher->index->automata, search, variants);
}

void index_store_groups(const Matcher *matcher, StoreWriter *writer) {
  const Index *index = matcher->index;
  for (uint32_t group = 0; group < index->groups.count; group++)
    for (Opcode op = 0; op < index->opcode_count; op++) {
      RuleList rules = list_rules(matcher, &index->groups.items[group], op, writer->variants.arena);
      if (rules.numbers.count) store_add(writer, &rules);
    }
}
