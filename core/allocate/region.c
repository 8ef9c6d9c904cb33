/* A range pulls the junction at each of its ends: towards the register if that is free up to the
   nearest occurrence, and away if it is not. A range with no occurrence and no conflict only wants
   its two ends alike. Junctions take the sign of what pulls on them until none changes, as in
   LLVM's spill placement, which moves stores and reloads to the rarest blocks. */
#include "core/allocate/region.h"
#include "core/support/bits.h"

/* A register carried further than these many ranges saves too little for its time. */
enum { LEAST_REACH = 24, REACH_PER_OCCURRENCE = 4, MAX_CHANGES = 6 };
static const float forbidden = -1e30F;

void region_init(Region *region, Allocation *allocation) {
  const Flow *flow = &allocation->flow;
  size_t ends = 2 * (size_t)flow->count;
  uint32_t *numbers = ARENA_ZEROED(allocation->arena, uint32_t, 4 * ends + 1);
  *region = (Region){.allocation = allocation,
                     .crossing_of = numbers,
                     .borders = numbers + ends,
                     .seen = numbers + 2 * ends,
                     .first_border = numbers + 3 * ends};
  uint32_t *first = region->first_border;
  for (const FlowBlock *block = flow->blocks; block < flow->blocks + flow->count; block++) {
    first[block->entry_junction]++;
    first[block->exit_junction]++;
  }
  for (size_t junction = 0; junction < ends; junction++) first[junction + 1] += first[junction];
  for (const FlowBlock *block = flow->blocks + flow->count; block-- > flow->blocks;) {
    region->borders[--first[block->exit_junction]] = 2 * block->end - 1;
    region->borders[--first[block->entry_junction]] = 2 * block->first;
  }
}

static inline uint32_t crossing_for(Region *region, uint32_t block_end, uint32_t junction) {
  uint32_t *crossing = &region->crossing_of[junction];
  region->seen[block_end] = region->stamp;
  if (*crossing && *crossing < region->crossings.count &&
      region->crossings.items[*crossing].junction == junction)
    return *crossing;
  LIST_PUSH(region->allocation->arena, region->crossings, (Crossing){.junction = junction});
  *crossing = region->crossings.count - 1;
  return *crossing;
}

/* `segment` covers a position of the block. */
static BlockRange *add_range(Region *region, const Segment *segment, uint32_t index) {
  const FlowBlock *block = &region->allocation->flow.blocks[index];
  const Segment *first = segment, *last = segment, *all = region->piece->segments;
  uint32_t start = 2 * block->first, end = 2 * block->end;
  while (first->start > start && first > all && first[-1].end == first->start) first--;
  while (last->end < end && last + 1 < all + region->piece->segment_count &&
         last[1].start == last->end)
    last++;
  LIST_RESERVE(region->allocation->arena, region->ranges, region->ranges.count + 1);
  BlockRange *range = &region->ranges.items[region->ranges.count++];
  *range = (BlockRange){.start = first->start > start ? first->start : start,
                        .end = last->end < end ? last->end : end,
                        .frequency = block->is_edge ? 1.5F * block->frequency : block->frequency};
  range->taken = range->near[0] = range->near[1] =
      occupancy_query(region->occupancy, range->start, range->end);
  if (range->start == start)
    range->ends[0] = crossing_for(region, 2 * index, block->entry_junction);
  if (range->end == end) range->ends[1] = crossing_for(region, 2 * index + 1, block->exit_junction);
  return range;
}

static void weigh_occurrences(const Region *region, BlockRange *range) {
  const Allocation *allocation = region->allocation;
  const Occurrence *first = NULL, *last = NULL;
  for (uint32_t i = range->first_occurrence; i < range->occurrence_end; i++) {
    const Occurrence *occurrence = occurrence_at(allocation, region->piece->occurrences[i]);
    if (occurrence_cost(allocation, occurrence) <= 0) continue;
    if (!first) first = occurrence;
    last = occurrence;
  }
  if (!first) return;
  range->saving[0] = range->frequency * occurrence_cost(allocation, first);
  range->saving[1] = range->frequency * occurrence_cost(allocation, last);
  if (!(range->taken & region->piece->allowed)) return;
  range->near[0] = occupancy_query(region->occupancy, range->start, occurrence_end(first));
  range->near[1] = occupancy_query(region->occupancy, step_start(last->position), range->end);
}

static void add_ranges_with_occurrences(Region *region) {
  const Allocation *allocation = region->allocation;
  const Piece *piece = region->piece;
  const Segment *segment = piece->segments;
  for (uint32_t next = 0; next < piece->occurrence_count;) {
    uint32_t position = occurrence_at(allocation, piece->occurrences[next])->position;
    while (segment->end <= position) segment++;
    BlockRange *range = add_range(region, segment, block_index_at(allocation, position));
    range->first_occurrence = next;
    while (next < piece->occurrence_count &&
           occurrence_at(allocation, piece->occurrences[next])->position < range->end)
      next++;
    range->occurrence_end = next;
    weigh_occurrences(region, range);
  }
}

static inline void add_to_each(float *scores, RegisterMask registers, float amount) {
  for (; registers; registers &= registers - 1) scores[trailing_zeros(registers)] += amount;
}

/* The registers that the piece could keep from `start` up to `end`. `segment` moves along. */
static RegisterMask free_between(const Region *region, const Segment **segment, uint32_t start,
                                 uint32_t end, RegisterMask free) {
  while ((*segment)->end <= start) *segment += 1;
  for (const Segment *at = *segment; free && at->start < end; at++) {
    free &= ~occupancy_query(region->occupancy, at->start > start ? at->start : start,
                             at->end < end ? at->end : end);
    if (at->end >= end) break;
  }
  return free;
}

/* The best register that calls keep, and the best that they do not. One scores where it is free up
   to an occurrence, and again where it is free all the way from one occurrence to the next. */
static RegisterMask find_candidates(const Region *region, RegisterMask allowed,
                                    RegisterMask callee_saved) {
  float scores[64] = {0};
  const Segment *segment = region->piece->segments;
  const BlockRange *ranges = region->ranges.items, *before = NULL;
  for (const BlockRange *range = ranges; range < ranges + region->ranges.count; range++) {
    if (range->saving[0] <= 0) continue;
    for (unsigned end = 0; end < 2; end++)
      if (range->ends[end]) add_to_each(scores, allowed & ~range->near[end], range->saving[end]);
    if (before && before->end < range->start) {
      RegisterMask free = allowed & ~before->near[1] & ~range->near[0];
      add_to_each(scores, free_between(region, &segment, before->end, range->start, free),
                  before->saving[1] < range->saving[0] ? before->saving[1] : range->saving[0]);
    }
    before = range;
  }
  RegisterMask best[2] = {0, 0};
  float best_score[2] = {0, 0};
  for (; allowed; allowed &= allowed - 1) {
    unsigned bit = trailing_zeros(allowed), kind = callee_saved >> bit & 1;
    if (scores[bit] <= best_score[kind]) continue;
    best[kind] = allowed & -allowed;
    best_score[kind] = scores[bit];
  }
  return best[0] | best[1];
}

static inline bool is_link(const BlockRange *range, RegisterMask candidate) {
  return range->ends[0] && range->ends[1] && range->saving[0] <= 0 && !(range->taken & candidate);
}

static inline void wake(Region *region, uint32_t index) {
  Crossing *crossing = &region->crossings.items[index];
  if (crossing->pending || crossing->changes >= MAX_CHANGES) return;
  crossing->pending = true;
  LIST_PUSH(region->allocation->arena, region->pending, index);
}

/* Lets the range pull on its crossings. */
static void attach(Region *region, uint32_t index, RegisterMask candidate) {
  BlockRange *range = &region->ranges.items[index];
  Crossing *crossings = region->crossings.items;
  bool link = is_link(range, candidate);
  if (link && range->ends[0] == range->ends[1]) return;
  for (unsigned end = 0; end < 2; end++) {
    if (!range->ends[end]) continue;
    Crossing *crossing = &crossings[range->ends[end]];
    if (link) {
      range->next[end] = crossing->first_link;
      crossing->first_link = 2 * (index + 1) + end;
      crossing->pull += (float)crossings[range->ends[1 - end]].state * range->frequency;
    } else if (range->near[end] & candidate) {
      const RegisterMask *edge = &region->occupancy->levels[0][end ? range->end - 2 : range->start];
      crossing->bias += (edge[0] | edge[1]) & candidate ? forbidden : -range->frequency;
    } else {
      crossing->bias += range->saving[end];
    }
    if (crossing->bias + crossing->pull != 0) wake(region, range->ends[end]);
  }
}

/* The first of the segments that ends after the position, or `end`. */
static inline const Segment *skip_segments(const Segment *first, const Segment *end,
                                           uint32_t position) {
  for (size_t count = (size_t)(end - first); count;) {
    bool is_before = first[count / 2].end <= position;
    first += is_before ? count / 2 + 1 : 0;
    count = (is_before ? count - 1 : count) / 2;
  }
  return first;
}

static inline const uint32_t *skip_borders(const uint32_t *first, const uint32_t *end,
                                           uint32_t position) {
  for (size_t count = (size_t)(end - first); count;) {
    bool is_before = first[count / 2] < position;
    first += is_before ? count / 2 + 1 : 0;
    count = (is_before ? count - 1 : count) / 2;
  }
  return first;
}

/* Adds the other ranges that end at the crossing. A piece may touch little of a large junction. */
static void explore(Region *region, uint32_t index, RegisterMask candidate) {
  region->crossings.items[index].explored = true;
  const uint32_t *first = &region->first_border[region->crossings.items[index].junction];
  const uint32_t *border = region->borders + first[0], *end = region->borders + first[1];
  const Segment *segment = region->piece->segments, *last = segment + region->piece->segment_count;
  while (border < end) {
    if (segment->end <= *border) segment = skip_segments(segment, last, *border);
    if (segment == last) return;
    if (*border < segment->start) {
      border = skip_borders(border, end, segment->start);
      continue;
    }
    uint32_t block = block_index_at(region->allocation, *border);
    uint32_t block_end = 2 * block + *border % 2;
    border++;
    if (region->seen[block_end] == region->stamp) continue;
    add_range(region, segment, block);
    attach(region, region->ranges.count - 1, candidate);
  }
}

static inline int leaning(const Crossing *crossing) {
  return crossing->bias + crossing->pull > 0 ? 1 : -1;
}

static void settle(Region *region, RegisterMask candidate, uint32_t most_ranges) {
  region->pending.count = 0;
  for (uint32_t i = 1; i < region->crossings.count; i++) {
    Crossing *crossing = &region->crossings.items[i];
    *crossing = (Crossing){
        .junction = crossing->junction, .explored = crossing->explored, .chosen = crossing->chosen};
  }
  for (uint32_t i = 0; i < region->ranges.count; i++) attach(region, i, candidate);
  for (uint32_t next = 0; next < region->pending.count; next++) {
    uint32_t index = region->pending.items[next];
    if (leaning(&region->crossings.items[index]) > 0 && !region->crossings.items[index].explored) {
      if (region->ranges.count < most_ranges)
        explore(region, index, candidate);
      else
        region->crossings.items[index].bias = forbidden;
    }
    Crossing *crossings = region->crossings.items, *crossing = &crossings[index];
    int state = leaning(crossing), change = state - crossing->state;
    crossing->pending = false;
    if (!change) continue;
    crossing->changes++;
    crossing->state = (int8_t)state;
    for (uint32_t link = crossing->first_link; link;) {
      const BlockRange *range = &region->ranges.items[link / 2 - 1];
      uint32_t other = range->ends[1 - link % 2];
      crossings[other].pull += (float)change * range->frequency;
      if (crossings[other].state != state) wake(region, other);
      link = range->next[link % 2];
    }
  }
}

static float gain_of(const Region *region, RegisterMask candidate) {
  const Crossing *crossings = region->crossings.items;
  float gain = 0;
  for (uint32_t i = 1; i < region->crossings.count; i++)
    if (crossings[i].state > 0) gain += crossings[i].bias;
  for (uint32_t i = 0; i < region->ranges.count; i++) {
    const BlockRange *range = &region->ranges.items[i];
    if ((crossings[range->ends[0]].state > 0) != (crossings[range->ends[1]].state > 0) &&
        is_link(range, candidate))
      gain -= range->frequency;
  }
  return gain;
}

RegisterMask region_find(Region *region, const Piece *piece) {
  Allocation *allocation = region->allocation;
  const Bank *bank = bank_of_piece(allocation, piece);
  region->piece = piece;
  region->occupancy = &bank->occupancy;
  region->stamp++;
  region->ranges.count = region->crossings.count = 0;
  LIST_PUSH(allocation->arena, region->crossings, (Crossing){0});
  add_ranges_with_occurrences(region);
  uint32_t reach = LEAST_REACH + REACH_PER_OCCURRENCE * region->ranges.count;

  RegisterMask best = 0, unpaid = bank->callee_saved & ~bank->used;
  RegisterMask allowed = piece->benefit < 1 ? piece->allowed & ~unpaid : piece->allowed;
  float best_gain = piece->benefit / 32;
  for (RegisterMask left = find_candidates(region, allowed, bank->callee_saved); left;
       left &= left - 1) {
    RegisterMask candidate = left & -left;
    settle(region, candidate, region->ranges.count + reach);
    float gain = gain_of(region, candidate);
    if (gain <= best_gain) continue;
    best = candidate;
    best_gain = gain;
    for (uint32_t i = 1; i < region->crossings.count; i++)
      region->crossings.items[i].chosen = region->crossings.items[i].state > 0;
  }
  allocation->budget -=
      3 * (int64_t)region->ranges.count + piece->segment_count + piece->occurrence_count;
  return best;
}
