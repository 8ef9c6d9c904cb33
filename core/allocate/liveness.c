/* Finds the segments of each value.

   Most values live in one block, and their mentions give the answer. For each other one, a walk
   goes back from its mentions to its definition, so the work is the size of the answer. Many values
   over many blocks would make even that quadratic: once the budget is spent, a value whose walk is
   long is homed in its slot instead, and needs no answer. */
#include "core/allocate/allocation.h"
#include "core/support/bits.h"

enum { SHORT_WALK = 32, DISTANT_BLOCKS = 64 * SHORT_WALK };

/* The fields of a block are valid for the value `owner`. */
typedef struct Visit {
  ValueId owner;
  uint32_t end;      /* How far the value lives. */
  MentionId last;    /* The mention that takes it that far, or 0 if it lives out. */
  uint32_t incoming; /* For a phi: where its copy at the end of this block writes, or 0. */
} Visit;

typedef struct Walker {
  Allocation *allocation;
  MentionId *first_mention, *next_mention;
  Visit *visits;
  uint64_t *visited; /* A bit per block. */
  uint32_t *touched, touched_count;
  uint32_t *pending, pending_count;
  uint32_t lowest, highest;
} Walker;

static inline Visit *visit(Walker *walker, ValueId value, uint32_t block) {
  Visit *record = &walker->visits[block];
  if (record->owner == value) return record;
  *record = (Visit){.owner = value};
  walker->touched[walker->touched_count++] = block;
  walker->visited[block / 64] |= (uint64_t)1 << block % 64;
  if (block < walker->lowest) walker->lowest = block;
  if (block > walker->highest) walker->highest = block;
  return record;
}

/* The block of the definition is reached first, so it never becomes pending. */
static inline void reach(Walker *walker, ValueId value, uint32_t block, uint32_t end,
                         MentionId mention) {
  Visit *record = visit(walker, value, block);
  if (!record->end) walker->pending[walker->pending_count++] = block;
  if (record->end > end) return;
  record->end = end;
  record->last = mention;
}

static bool walk(Walker *walker, ValueId id) {
  Allocation *allocation = walker->allocation;
  const FlowBlock *blocks = allocation->flow.blocks;
  const Value *value = value_at(allocation, id);
  walker->touched_count = walker->pending_count = walker->highest = 0;
  walker->lowest = UINT32_MAX;
  visit(walker, id, block_index_at(allocation, value->start))->end = (value->start | 1) + 1;
  for (MentionId at = walker->first_mention[id]; at; at = walker->next_mention[at]) {
    const Mention *mention = mention_at(allocation, at);
    uint32_t block = block_index_at(allocation, mention->position);
    if (mention->kind == MENTION_INCOMING)
      visit(walker, id, block)->incoming = mention->position;
    else
      reach(walker, id, block, mention->position + 1, at);
  }
  int64_t allowance = allocation->budget > 0 ? INT64_MAX : SHORT_WALK, work = 0;
  while (walker->pending_count) {
    const FlowBlock *block = &blocks[walker->pending[--walker->pending_count]];
    work += block->predecessor_count;
    if (work > allowance) return false;
    for (uint32_t i = 0; i < block->predecessor_count; i++)
      reach(walker, id, block->predecessors[i], 2 * blocks[block->predecessors[i]].end, 0);
  }
  if (allocation->budget <= 0) return walker->highest - walker->lowest < DISTANT_BLOCKS;
  allocation->budget -= work + (walker->highest - walker->lowest) / 256;
  return true;
}

static inline void add_segment(Allocation *allocation, ValueId id, uint32_t start, uint32_t end) {
  LIST_PUSH(allocation->arena, allocation->segments, (Segment){start, end, id, false, false});
  value_at(allocation, id)->segment_count++;
}

static inline void continue_segment(Allocation *allocation, ValueId id, uint32_t start,
                                    uint32_t end) {
  Segment *segments = allocation->segments.items;
  if (value_at(allocation, id)->segment_count &&
      segments[allocation->segments.count - 1].end == start)
    segments[allocation->segments.count - 1].end = end;
  else
    add_segment(allocation, id, start, end);
}

static void collect(Walker *walker, ValueId id) {
  Allocation *allocation = walker->allocation;
  uint32_t start = value_at(allocation, id)->start, home = block_index_at(allocation, start);
  for (uint32_t word = walker->lowest / 64; word <= walker->highest / 64; word++) {
    for (uint64_t bits = walker->visited[word]; bits; bits &= bits - 1) {
      uint32_t block = 64 * word + trailing_zeros(bits);
      const Visit *record = &walker->visits[block];
      if (record->end)
        continue_segment(allocation, id,
                         block == home ? start : 2 * allocation->flow.blocks[block].first,
                         record->end);
      if (record->last) mention_at(allocation, record->last)->last = true;
      /* The phi's next value does not continue its last one. */
      if (record->incoming) add_segment(allocation, id, record->incoming, record->incoming + 2);
    }
    walker->visited[word] = 0;
  }
}

static void home_in_slot(Walker *walker, ValueId id) {
  Allocation *allocation = walker->allocation;
  for (uint32_t i = 0; i < walker->touched_count; i++) walker->visited[walker->touched[i] / 64] = 0;
  value_at(allocation, id)->homed = true;
  add_segment(allocation, id, 0, 2 * allocation->steps.count);
}

static void link_mentions(Walker *walker) {
  Allocation *allocation = walker->allocation;
  for (MentionId id = FIRST_MENTION; id < allocation->mentions.count; id++) {
    Mention *mention = mention_at(allocation, id);
    const Value *value = value_at(allocation, mention->value);
    if (mention->kind >= MENTION_PHI || id == value->definition) continue;
    if (value->global) {
      walker->next_mention[id] = walker->first_mention[mention->value];
      walker->first_mention[mention->value] = id;
    } else
      mention->last = mention->position + 1 == value->end;
  }
}

void allocation_find_liveness(Allocation *allocation) {
  Arena *arena = allocation->arena;
  uint32_t blocks = allocation->flow.count;
  Walker walker = {.allocation = allocation,
                   .first_mention = ARENA_ZEROED(arena, MentionId, allocation->values.count),
                   .next_mention = ARENA_ARRAY(arena, MentionId, allocation->mentions.count),
                   .visits = ARENA_ZEROED(arena, Visit, blocks),
                   .visited = ARENA_ZEROED(arena, uint64_t, blocks / 64 + 1),
                   .touched = ARENA_ARRAY(arena, uint32_t, blocks),
                   .pending = ARENA_ARRAY(arena, uint32_t, blocks)};
  link_mentions(&walker);
  LIST_RESERVE(arena, allocation->segments, 2 * (size_t)allocation->values.count);
  for (ValueId id = 1; id < allocation->values.count; id++) {
    Value *value = value_at(allocation, id);
    value->first_segment = allocation->segments.count;
    if (!value->global) {
      if (value->end > value->start) add_segment(allocation, id, value->start, value->end);
    } else if (walk(&walker, id))
      collect(&walker, id);
    else
      home_in_slot(&walker, id);
  }
}
