/* Finds the segments of each value.

   Most values live in one block, and their occurrences give the answer. The others are taken 64 at
   a time, a bit each: what a block needs flows back to its predecessors, through only those blocks
   where one of the 64 is live. Many values over many blocks would make even that quadratic: once
   the budget is spent, a batch that takes long is homed in its slots, and needs no answer. */
#include "core/allocate/allocation.h"
#include "core/support/bits.h"
#include <string.h>

enum { BATCH = 64, SHORT_WORK = 4096 };

typedef struct Batch {
  ValueId values[BATCH];
  unsigned count;
  OccurrenceId first, last; /* Of the list of their occurrences. */
} Batch;

/* All zeros between batches. */
typedef struct Live {
  uint64_t in, out, defined;
} Live;

/* The segment of one value that is being followed. */
typedef struct Trail {
  uint32_t start, end;
  OccurrenceId last; /* The occurrence that takes it to `end`, or 0. */
} Trail;

typedef struct Walker {
  Allocation *allocation;
  const Batch *batch;
  uint32_t *number; /* By global value: its place among them. */
  OccurrenceId *next_occurrence;
  Live *live;
  uint64_t *touched, *pending; /* A bit per block. */
  uint32_t lowest, highest;    /* Of the words of those that are in use. */
  LIST(Segment) found;
  Trail trails[BATCH];
} Walker;

static inline void set_bit(uint64_t *words, uint32_t index) {
  words[index / 64] |= (uint64_t)1 << index % 64;
}

static void note_occurrences(Walker *walker) {
  const Allocation *allocation = walker->allocation;
  const Batch *batch = walker->batch;
  walker->lowest =
      block_index_at(allocation, occurrence_at(allocation, batch->first)->position) / 64;
  walker->highest =
      block_index_at(allocation, occurrence_at(allocation, batch->last)->position) / 64;
  for (OccurrenceId id = batch->first; id; id = walker->next_occurrence[id]) {
    const Occurrence *occurrence = occurrence_at(allocation, id);
    uint32_t block = block_index_at(allocation, occurrence->position);
    uint64_t bit = (uint64_t)1 << walker->number[occurrence->value] % BATCH;
    Live *live = &walker->live[block];
    set_bit(walker->touched, block);
    if (occurrence_defines(occurrence)) {
      live->defined |= bit;
    } else if (occurrence->kind != OCCURRENCE_INCOMING && !(live->defined & bit)) {
      live->in |= bit;
      set_bit(walker->pending, block);
    }
  }
}

/* Returns the highest predecessor that has become pending, or 0. */
static inline uint32_t flow_back(Walker *walker, const FlowBlock *block, uint64_t needed) {
  uint32_t highest = 0;
  for (uint32_t i = 0; i < block->predecessor_count; i++) {
    uint32_t from = block->predecessors[i];
    Live *live = &walker->live[from];
    live->out |= needed;
    set_bit(walker->touched, from);
    if (!(needed & ~(live->defined | live->in))) continue;
    live->in |= needed & ~live->defined;
    set_bit(walker->pending, from);
    if (from > highest) highest = from;
  }
  return highest;
}

/* A definition dominates its uses, so nothing flows to a block before the first occurrence's.
   Returns false if it takes too long. */
static bool propagate(Walker *walker) {
  Allocation *allocation = walker->allocation;
  int64_t left = SHORT_WORK + (allocation->budget > 0 ? allocation->budget : 0);
  const int64_t allowed = left;
  for (uint32_t top = walker->highest + 1; top && left > 0;) {
    uint32_t word = top;
    left -= top - walker->lowest;
    for (top = 0; word-- > walker->lowest;) {
      for (uint64_t *bits = &walker->pending[word]; *bits && left > 0;) {
        uint32_t index = 64 * word + bit_length(*bits) - 1;
        const FlowBlock *block = &allocation->flow.blocks[index];
        *bits ^= (uint64_t)1 << index % 64;
        left -= block->predecessor_count;
        uint32_t reached = flow_back(walker, block, walker->live[index].in) / 64;
        if (reached > word && reached >= top) top = reached + 1;
      }
    }
    if (top > walker->highest + 1) walker->highest = top - 1;
  }
  allocation->budget -= allowed - left;
  return left > 0;
}

static inline void add_segment(Walker *walker, ValueId id, uint32_t start, uint32_t end) {
  LIST_PUSH(walker->allocation->arena, walker->found, (Segment){start, end, id, false, false});
  value_at(walker->allocation, id)->segment_count++;
}

static inline void close_trails(Walker *walker, uint64_t bits, uint32_t end) {
  for (; bits; bits &= bits - 1)
    add_segment(walker, walker->batch->values[trailing_zeros(bits)],
                walker->trails[trailing_zeros(bits)].start, end);
}

/* Follows the occurrences of a block from `id` on, and returns the first of a later one. */
static OccurrenceId follow_block(Walker *walker, OccurrenceId id, const Live *live,
                                 uint32_t block_end) {
  const Allocation *allocation = walker->allocation;
  uint64_t incoming = 0;
  for (; id && occurrence_at(allocation, id)->position < block_end;
       id = walker->next_occurrence[id]) {
    const Occurrence *occurrence = occurrence_at(allocation, id);
    unsigned bit = walker->number[occurrence->value] % BATCH;
    Trail *trail = &walker->trails[bit];
    if (occurrence_defines(occurrence)) {
      *trail = (Trail){occurrence->position, step_end(occurrence->position), 0};
    } else if (occurrence->kind == OCCURRENCE_INCOMING) {
      incoming |= (uint64_t)1 << bit;
    } else if (occurrence->position + 1 >= trail->end) {
      trail->end = occurrence->position + 1;
      trail->last = id;
    }
  }
  for (uint64_t dying = (live->in | live->defined) & ~live->out; dying; dying &= dying - 1) {
    const Trail *trail = &walker->trails[trailing_zeros(dying)];
    add_segment(walker, walker->batch->values[trailing_zeros(dying)], trail->start, trail->end);
    if (trail->last) occurrence_at(allocation, trail->last)->last = true;
  }
  /* A phi's next value is written in the last gap, and does not continue its last one. */
  for (; incoming; incoming &= incoming - 1)
    add_segment(walker, walker->batch->values[trailing_zeros(incoming)], block_end - 2, block_end);
  return id;
}

static void follow_trails(Walker *walker) {
  const FlowBlock *blocks = walker->allocation->flow.blocks;
  OccurrenceId next = walker->batch->first;
  uint64_t open = 0;
  uint32_t end = 0;
  memset(walker->trails, 0, walker->batch->count * sizeof(Trail));
  for (uint32_t word = walker->lowest; word <= walker->highest; word++) {
    for (uint64_t bits = walker->touched[word]; bits; bits &= bits - 1) {
      uint32_t index = 64 * word + trailing_zeros(bits), start = 2 * blocks[index].first;
      Live *live = &walker->live[index];
      uint64_t continued = end == start ? open & live->in : 0;
      close_trails(walker, open & ~continued, end);
      for (uint64_t entering = live->in & ~continued; entering; entering &= entering - 1)
        walker->trails[trailing_zeros(entering)].start = start;
      end = 2 * blocks[index].end;
      next = follow_block(walker, next, live, end);
      open = live->out;
      *live = (Live){0};
    }
    walker->touched[word] = 0;
  }
  close_trails(walker, open, end);
}

static void home_in_slots(Walker *walker) {
  for (uint32_t word = walker->lowest; word <= walker->highest; word++) {
    for (uint64_t bits = walker->touched[word]; bits; bits &= bits - 1)
      walker->live[64 * word + trailing_zeros(bits)] = (Live){0};
    walker->touched[word] = walker->pending[word] = 0;
  }
  for (unsigned bit = 0; bit < walker->batch->count; bit++) {
    value_at(walker->allocation, walker->batch->values[bit])->homed = true;
    add_segment(walker, walker->batch->values[bit], 0, 2 * walker->allocation->steps.count);
  }
}

/* Brings the segments of each value together. */
static void file_segments(Walker *walker) {
  Allocation *allocation = walker->allocation;
  uint32_t count = allocation->segments.count;
  for (unsigned bit = 0; bit < walker->batch->count; bit++) {
    Value *value = value_at(allocation, walker->batch->values[bit]);
    count += value->segment_count;
    value->first_segment = count;
  }
  LIST_RESERVE(allocation->arena, allocation->segments, count);
  allocation->segments.count = count;
  allocation->budget -= walker->found.count;
  while (walker->found.count) {
    const Segment *segment = &walker->found.items[--walker->found.count];
    Value *value = value_at(allocation, segment->value);
    value->first_segment--;
    allocation->segments.items[value->first_segment] = *segment;
  }
}

/* Settles the local values, and returns how many batches the others make. */
static uint32_t sort_values(Walker *walker, Batch *batches) {
  Allocation *allocation = walker->allocation;
  uint32_t globals = 0;
  Segment *segments = allocation->segments.items;
  for (ValueId id = 1; id < allocation->values.count; id++) {
    Value *value = value_at(allocation, id);
    if (value->global) {
      Batch *batch = &batches[globals / BATCH];
      batch->values[globals % BATCH] = id;
      batch->count = globals % BATCH + 1;
      batch->first = 0;
      walker->number[id] = globals++;
    } else if (value->end > value->start + (value->remade ? 1 : 0)) {
      /* That leaves out a result that goes straight on, and a constant that is only ever remade. */
      value->first_segment = allocation->segments.count++;
      value->segment_count = 1;
      segments[value->first_segment] = (Segment){value->start, value->end, id, false, false};
    }
  }
  return (globals + BATCH - 1) / BATCH;
}

static void sort_occurrences(Walker *walker, Batch *batches) {
  Allocation *allocation = walker->allocation;
  for (OccurrenceId id = FIRST_OCCURRENCE; id < allocation->occurrences.count; id++) {
    Occurrence *occurrence = occurrence_at(allocation, id);
    const Value *value = value_at(allocation, occurrence->value);
    if (occurrence->kind >= OCCURRENCE_REMAKE) continue;
    if (!value->global) {
      occurrence->last = occurrence->position + 1 == value->end && !occurrence_defines(occurrence);
      continue;
    }
    Batch *batch = &batches[walker->number[occurrence->value] / BATCH];
    if (batch->first)
      walker->next_occurrence[batch->last] = id;
    else
      batch->first = id;
    batch->last = id;
    walker->next_occurrence[id] = 0;
  }
}

void allocation_find_liveness(Allocation *allocation) {
  Arena *arena = allocation->arena;
  uint32_t values = allocation->values.count, words = allocation->flow.count / 64 + 1;
  Walker walker = {.allocation = allocation,
                   .number = ARENA_ARRAY(arena, uint32_t, values),
                   .next_occurrence =
                       ARENA_ARRAY(arena, OccurrenceId, allocation->occurrences.count),
                   .live = ARENA_ZEROED(arena, Live, allocation->flow.count),
                   .touched = ARENA_ZEROED(arena, uint64_t, words),
                   .pending = ARENA_ZEROED(arena, uint64_t, words)};
  Batch *batches = ARENA_ARRAY(arena, Batch, values / BATCH + 1);
  LIST_RESERVE(arena, allocation->segments, 2 * (size_t)values);
  const Batch *end = batches + sort_values(&walker, batches);
  sort_occurrences(&walker, batches);
  for (walker.batch = batches; walker.batch < end; walker.batch++) {
    note_occurrences(&walker);
    if (propagate(&walker))
      follow_trails(&walker);
    else
      home_in_slots(&walker);
    file_segments(&walker);
  }
}
