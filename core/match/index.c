/* A decision tree per phase and root opcode, over the keys of stock and users' rules alike.

   A state has tests, and each test leads to at most one further state, by the opcode, type or value
   that it finds. Following every test reaches exactly the rules with a variant whose keys all hold.
   The tree only filters: a rule's code checks everything again, so keys may say too little but
   never too much. A tree is built when a node first needs it, which keeps start-up short. */
#include "core/match/index.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"
#include "core/match/image.h"
#include "core/support/bits.h"
#include "core/target/target.h"

enum { FIRST_BRANCH_CAPACITY = 1024 };

static uint32_t add_member(Index *index, uint32_t rank, uint32_t next) {
  LIST_PUSH(index->arena, index->members, (Link){rank, next});
  return index->members.count - 1;
}

static void add_to_buckets(Index *index, const Rule *rule, uint32_t rank) {
  const Word *roots = rule_words(rule, rule->record->keys);
  for (unsigned phases = rule->record->phases; phases; phases &= phases - 1) {
    Phase phase = (Phase)trailing_zeros(phases);
    if (rule->disabled && !phase_is_required(phase)) continue;
    for (unsigned i = 1; i <= roots[0]; i++) {
      Bucket *bucket = &index->buckets[phase][roots[i]];
      bucket->first = add_member(index, rank, bucket->first);
      index->wanted[phase][roots[i]] = true;
    }
  }
}

/* Later images come first, and each is in order already. */
static void rank_rules(const Matcher *matcher, Index *index) {
  const char *last_target = NULL;
  bool applies = false;
  uint32_t rank = 0, end = matcher->rules.count;
  for (uint32_t load = matcher->loads.count; load-- > 0; end = matcher->loads.items[load]) {
    for (uint32_t number = matcher->loads.items[load]; number < end; number++) {
      const Rule *rule = &matcher->rules.items[number];
      if (rule->record->target) {
        const char *target = rule->image + rule->record->target;
        if (target != last_target)
          applies = index->target && strcmp(target, index->target->tables->name) == 0;
        last_target = target;
        if (!applies) continue;
      }
      index->rule_of_rank[rank] = number;
      add_to_buckets(index, rule, rank++);
    }
  }
}

void index_prepare(Matcher *matcher, const Target *target) {
  if (matcher->index && !matcher->index_stale && matcher->index->target == target) {
    matcher->index->candidates.count = 0;
    return;
  }
  Arena *arena = &matcher->index_arena;
  matcher->index = NULL;
  arena_reset(arena);
  Index *index = ARENA_ZEROED(arena, Index, 1);
  index->arena = arena;
  index->target = target;
  index->rule_of_rank = ARENA_ARRAY(arena, uint32_t, matcher->rules.count + 1);
  size_t opcode_count = OP_COUNT + (target ? target->tables->instruction_count : 0);
  for (Phase phase = PHASE_BUILD; phase < PHASE_COUNT; phase++) {
    index->wanted[phase] = ARENA_ZEROED(arena, bool, opcode_count);
    index->buckets[phase] = ARENA_ZEROED(arena, Bucket, opcode_count);
  }
  LIST_RESERVE(arena, index->members, 2 * (size_t)matcher->rules.count);
  add_member(index, 0, 0);
  LIST_PUSH(arena, index->states, (State){0, 0});
  LIST_PUSH(arena, index->tests, (Test){0, 0, 0});
  index->branches = ARENA_ZEROED(arena, Branch, FIRST_BRANCH_CAPACITY);
  index->branch_mask = FIRST_BRANCH_CAPACITY - 1;
  rank_rules(matcher, index);
  matcher->index = index;
  matcher->index_stale = false;
}

/* The branch, or the empty entry where it belongs. */
static inline Branch *find_branch(const Index *index, uint32_t test, uint32_t value) {
  uint64_t hash = ((uint64_t)test << 32 | value) * 0x9e3779b97f4a7c15u;
  for (uint32_t slot = (uint32_t)(hash >> 40);; slot++) {
    Branch *branch = &index->branches[slot & index->branch_mask];
    if (!branch->test || (branch->test == test && branch->value == value)) return branch;
  }
}

static void grow_branches(Index *index) {
  const Branch *old = index->branches;
  uint32_t capacity = index->branch_mask + 1;
  index->branches = ARENA_ZEROED(index->arena, Branch, 4 * (size_t)capacity);
  index->branch_mask = 4 * capacity - 1;
  for (uint32_t i = 0; i < capacity; i++)
    if (old[i].test) *find_branch(index, old[i].test, old[i].value) = old[i];
}

static uint32_t add_state(Index *index) {
  LIST_PUSH(index->arena, index->states, (State){0, 0});
  return index->states.count - 1;
}

static uint32_t state_after(Index *index, uint32_t state, const Key *key) {
  uint32_t first = index->states.items[state].first_test, test = first;
  while (test &&
         (index->tests.items[test].path != key->path || index->tests.items[test].kind != key->kind))
    test = index->tests.items[test].next;
  if (!test) {
    LIST_PUSH(index->arena, index->tests, (Test){key->path, key->kind, first});
    test = index->states.items[state].first_test = index->tests.count - 1;
  }
  if (3 * index->branch_count > index->branch_mask) grow_branches(index);
  uint32_t value = (uint32_t)key->value_high << 16 | key->value_low;
  Branch *branch = find_branch(index, test, value);
  if (!branch->test) {
    *branch = (Branch){test, value, add_state(index)};
    index->branch_count++;
  }
  return branch->state;
}

static uint32_t build_tree(const Matcher *matcher, Index *index, uint32_t first_member) {
  uint32_t tree = add_state(index);
  for (uint32_t member = first_member; member; member = index->members.items[member].next) {
    uint32_t rank = index->members.items[member].value;
    const Rule *rule = &matcher->rules.items[index->rule_of_rank[rank]];
    const Word *words = rule_words(rule, rule->record->keys);
    words += 1 + words[0];
    for (unsigned variants = *words++; variants > 0; variants--) {
      uint32_t state = tree;
      for (unsigned keys = *words++; keys > 0; keys--, words += sizeof(Key) / sizeof(Word))
        state = state_after(index, state, (const Key *)words);
      uint32_t accepted = add_member(index, rank, index->states.items[state].first_rank);
      index->states.items[state].first_rank = accepted;
    }
  }
  return tree;
}

typedef struct Search {
  Index *index;
  const Function *function;
  const Node *root;
  uint32_t base; /* Of this search's candidates. */
} Search;

static void add_candidate(const Search *search, uint32_t rank) {
  IndexList *list = &search->index->candidates;
  LIST_RESERVE(search->index->arena, *list, (size_t)list->count + 1);
  uint32_t *items = list->items, place = list->count;
  while (place > search->base && items[place - 1] > rank) place--;
  if (place > search->base && items[place - 1] == rank) return;
  for (uint32_t i = list->count++; i > place; i--) items[i] = items[i - 1];
  items[place] = rank;
}

static inline bool read_key(const Search *search, const Test *test, uint32_t *value) {
  const Function *function = search->function;
  const Node *node = search->root;
  for (unsigned path = test->path; path; path >>= 4) {
    unsigned operand = (path & 15) - 1;
    if (operand >= node->count) return false;
    node = node_at(function, function->uses.items[node->first + operand].value);
  }
  if (test->kind == KEY_OPCODE) {
    *value = node->op;
  } else if (test->kind == KEY_TYPE) {
    *value = node->type;
  } else if (test->kind == KEY_LANE_TYPE) {
    *value = type_is_pointer(node->type) ? TYPE_I64 : type_lane(node->type);
  } else {
    if (node->op != OP_CONST) return false;
    unsigned bits = type_bits(node->type);
    uint64_t low = bits <= 64 ? node->bits : function->words.items[node->bits];
    *value = (uint32_t)(test->kind == KEY_SIGNED ? (uint64_t)sign_extend(low, bits) : low);
  }
  return true;
}

/* As deep as a variant has keys, which the size of a rule bounds. */
static void visit(const Search *search, uint32_t state) {
  const Index *index = search->index;
  State here = index->states.items[state];
  for (uint32_t link = here.first_rank; link; link = index->members.items[link].next)
    add_candidate(search, index->members.items[link].value);
  for (uint32_t test = here.first_test; test; test = index->tests.items[test].next) {
    uint32_t value;
    if (!read_key(search, &index->tests.items[test], &value)) continue;
    uint32_t next = find_branch(index, test, value)->state;
    if (next) visit(search, next);
  }
}

void index_find(Matcher *matcher, const Function *function, Phase phase, NodeId root) {
  Index *index = matcher->index;
  Search search = {index, function, node_at(function, root), index->candidates.count};
  Bucket *bucket = &index->buckets[phase][search.root->op];
  if (!bucket->first) return;
  if (UNLIKELY(!bucket->tree)) bucket->tree = build_tree(matcher, index, bucket->first);
  visit(&search, bucket->tree);
}
