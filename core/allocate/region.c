/* A span pulls the junction at each of its ends: towards the register if that is free up to the
   nearest mention, and away if it is not. A span with no mention and no conflict only wants its two
   ends alike. Junctions take the sign of what pulls on them until none changes, as in LLVM's spill
   placement, which moves stores and reloads to the rarest blocks. */
#include "core/allocate/region.h"
#include "core/support/bits.h"

/* A register carried further than these many spans saves too little for its time. */
enum { LEAST_REACH = 24, REACH_PER_MENTION = 4, MAX_CHANGES = 6 };
static const float forbidden = -1e30F;

void region_init(Region *region, Allocation *allocation) {
  const Flow *flow = &allocation->flow;
  size_t ends = 2 * (size_t)flow->count;
  uint32_t *numbers = ARENA_ZEROED(allocation->arena, uint32_t, 4 * ends + 1);
  *region = (Region){.allocation = allocation,
                     .knot_of = numbers,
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

static inline uint32_t knot_for(Region *region, uint32_t block_end, uint32_t junction) {
  uint32_t *knot = &region->knot_of[junction];
  region->seen[block_end] = region->stamp;
  if (*knot && *knot < region->knots.count && region->knots.items[*knot].junction == junction)
    return *knot;
  LIST_PUSH(region->allocation->arena, region->knots, (Knot){.junction = junction});
  return *knot = region->knots.count - 1;
}

/* `segment` covers a position of the block. */
static Span *add_span(Region *region, const Segment *segment, uint32_t index) {
  const FlowBlock *block = &region->allocation->flow.blocks[index];
  const Segment *first = segment, *last = segment, *all = region->piece->segments;
  uint32_t start = 2 * block->first, end = 2 * block->end;
  while (first->start > start && first > all && first[-1].end == first->start) first--;
  while (last->end < end && last + 1 < all + region->piece->segment_count &&
         last[1].start == last->end)
    last++;
  LIST_RESERVE(region->allocation->arena, region->spans, region->spans.count + 1);
  Span *span = &region->spans.items[region->spans.count++];
  *span = (Span){.start = first->start > start ? first->start : start,
                 .end = last->end < end ? last->end : end,
                 .frequency = block->is_edge ? 1.5F * block->frequency : block->frequency};
  span->taken = span->near[0] = span->near[1] =
      occupancy_query(region->occupancy, span->start, span->end);
  if (span->start == start) span->ends[0] = knot_for(region, 2 * index, block->entry_junction);
  if (span->end == end) span->ends[1] = knot_for(region, 2 * index + 1, block->exit_junction);
  return span;
}

static void weigh_mentions(const Region *region, Span *span) {
  const Allocation *allocation = region->allocation;
  const Mention *first = NULL, *last = NULL;
  for (uint32_t i = span->first_mention; i < span->mention_end; i++) {
    const Mention *mention = mention_at(allocation, region->piece->mentions[i]);
    if (mention_cost(allocation, mention) <= 0) continue;
    if (!first) first = mention;
    last = mention;
  }
  if (!first) return;
  span->saving[0] = span->frequency * mention_cost(allocation, first);
  span->saving[1] = span->frequency * mention_cost(allocation, last);
  if (!(span->taken & region->piece->allowed)) return;
  span->near[0] = occupancy_query(region->occupancy, span->start, mention_end(first));
  span->near[1] = occupancy_query(region->occupancy, last->position & ~1U, span->end);
}

static void add_mentioned_spans(Region *region) {
  const Allocation *allocation = region->allocation;
  const Piece *piece = region->piece;
  const Segment *segment = piece->segments;
  for (uint32_t next = 0; next < piece->mention_count;) {
    uint32_t position = mention_at(allocation, piece->mentions[next])->position;
    while (segment->end <= position) segment++;
    Span *span = add_span(region, segment, block_index_at(allocation, position));
    span->first_mention = next;
    while (next < piece->mention_count &&
           mention_at(allocation, piece->mentions[next])->position < span->end)
      next++;
    span->mention_end = next;
    weigh_mentions(region, span);
  }
}

static inline void add_to_each(float *scores, RegisterMask registers, float amount) {
  for (; registers; registers &= registers - 1) scores[trailing_zeros(registers)] += amount;
}

/* The registers that the piece could keep from `start` up to `end`. `segment` moves along. */
static RegisterMask free_between(const Region *region, const Segment **segment, uint32_t start,
                                 uint32_t end, RegisterMask free) {
  while ((*segment)->end <= start) ++*segment;
  for (const Segment *at = *segment; free && at->start < end; at++) {
    free &= ~occupancy_query(region->occupancy, at->start > start ? at->start : start,
                             at->end < end ? at->end : end);
    if (at->end >= end) break;
  }
  return free;
}

/* The best register that calls keep, and the best that they do not. One scores where it is free up
   to a mention, and again where it is free all the way from one mention to the next. */
static RegisterMask find_candidates(const Region *region, RegisterMask allowed,
                                    RegisterMask callee_saved) {
  float scores[64] = {0};
  const Segment *segment = region->piece->segments;
  const Span *spans = region->spans.items, *before = NULL;
  for (const Span *span = spans; span < spans + region->spans.count; span++) {
    if (span->saving[0] <= 0) continue;
    for (unsigned end = 0; end < 2; end++)
      if (span->ends[end]) add_to_each(scores, allowed & ~span->near[end], span->saving[end]);
    if (before && before->end < span->start) {
      RegisterMask free = allowed & ~before->near[1] & ~span->near[0];
      add_to_each(scores, free_between(region, &segment, before->end, span->start, free),
                  before->saving[1] < span->saving[0] ? before->saving[1] : span->saving[0]);
    }
    before = span;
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

static inline bool is_link(const Span *span, RegisterMask candidate) {
  return span->ends[0] && span->ends[1] && span->saving[0] <= 0 && !(span->taken & candidate);
}

static inline void wake(Region *region, uint32_t index) {
  Knot *knot = &region->knots.items[index];
  if (knot->pending || knot->changes >= MAX_CHANGES) return;
  knot->pending = true;
  LIST_PUSH(region->allocation->arena, region->pending, index);
}

/* Lets the span pull on its knots. */
static void attach(Region *region, uint32_t index, RegisterMask candidate) {
  Span *span = &region->spans.items[index];
  Knot *knots = region->knots.items;
  bool link = is_link(span, candidate);
  if (link && span->ends[0] == span->ends[1]) return;
  for (unsigned end = 0; end < 2; end++) {
    if (!span->ends[end]) continue;
    Knot *knot = &knots[span->ends[end]];
    if (link) {
      span->next[end] = knot->first_link;
      knot->first_link = 2 * (index + 1) + end;
      knot->pull += (float)knots[span->ends[!end]].state * span->frequency;
    } else if (span->near[end] & candidate) {
      const RegisterMask *edge = &region->occupancy->levels[0][end ? span->end - 2 : span->start];
      knot->bias += (edge[0] | edge[1]) & candidate ? forbidden : -span->frequency;
    } else {
      knot->bias += span->saving[end];
    }
    if (knot->bias + knot->pull != 0) wake(region, span->ends[end]);
  }
}

/* The first of the segments that ends after the position, or `end`. */
static inline const Segment *skip_segments(const Segment *first, const Segment *end,
                                           uint32_t position) {
  for (size_t count = (size_t)(end - first); count;) {
    bool is_before = first[count / 2].end <= position;
    first += is_before ? count / 2 + 1 : 0;
    count = (count - is_before) / 2;
  }
  return first;
}

static inline const uint32_t *skip_borders(const uint32_t *first, const uint32_t *end,
                                           uint32_t position) {
  for (size_t count = (size_t)(end - first); count;) {
    bool is_before = first[count / 2] < position;
    first += is_before ? count / 2 + 1 : 0;
    count = (count - is_before) / 2;
  }
  return first;
}

/* Adds the rest of the spans that end at the knot. A piece may touch little of a large junction. */
static void explore(Region *region, uint32_t index, RegisterMask candidate) {
  region->knots.items[index].explored = true;
  const uint32_t *first = &region->first_border[region->knots.items[index].junction];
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
    if (region->seen[2 * block + *border++ % 2] == region->stamp) continue;
    add_span(region, segment, block);
    attach(region, region->spans.count - 1, candidate);
  }
}

static inline int leaning(const Knot *knot) { return knot->bias + knot->pull > 0 ? 1 : -1; }

static void settle(Region *region, RegisterMask candidate, uint32_t most_spans) {
  region->pending.count = 0;
  for (uint32_t i = 1; i < region->knots.count; i++) {
    Knot *knot = &region->knots.items[i];
    *knot = (Knot){.junction = knot->junction, .explored = knot->explored, .chosen = knot->chosen};
  }
  for (uint32_t i = 0; i < region->spans.count; i++) attach(region, i, candidate);
  for (uint32_t next = 0; next < region->pending.count; next++) {
    uint32_t index = region->pending.items[next];
    if (leaning(&region->knots.items[index]) > 0 && !region->knots.items[index].explored) {
      if (region->spans.count < most_spans)
        explore(region, index, candidate);
      else
        region->knots.items[index].bias = forbidden;
    }
    Knot *knots = region->knots.items, *knot = &knots[index];
    int state = leaning(knot), change = state - knot->state;
    knot->pending = false;
    if (!change) continue;
    knot->changes++;
    knot->state = (int8_t)state;
    for (uint32_t link = knot->first_link; link;) {
      const Span *span = &region->spans.items[link / 2 - 1];
      uint32_t other = span->ends[~link & 1];
      knots[other].pull += (float)change * span->frequency;
      if (knots[other].state != state) wake(region, other);
      link = span->next[link & 1];
    }
  }
}

static float gain_of(const Region *region, RegisterMask candidate) {
  const Knot *knots = region->knots.items;
  float gain = 0;
  for (uint32_t i = 1; i < region->knots.count; i++)
    if (knots[i].state > 0) gain += knots[i].bias;
  for (uint32_t i = 0; i < region->spans.count; i++) {
    const Span *span = &region->spans.items[i];
    if ((knots[span->ends[0]].state > 0) != (knots[span->ends[1]].state > 0) &&
        is_link(span, candidate))
      gain -= span->frequency;
  }
  return gain;
}

RegisterMask region_find(Region *region, const Piece *piece) {
  Allocation *allocation = region->allocation;
  const Bank *bank = bank_of_piece(allocation, piece);
  region->piece = piece;
  region->occupancy = &bank->occupancy;
  region->stamp++;
  region->spans.count = region->knots.count = 0;
  LIST_PUSH(allocation->arena, region->knots, (Knot){0});
  add_mentioned_spans(region);
  uint32_t reach = LEAST_REACH + REACH_PER_MENTION * region->spans.count;

  RegisterMask best = 0, unpaid = bank->callee_saved & ~bank->used;
  RegisterMask allowed = piece->benefit < 1 ? piece->allowed & ~unpaid : piece->allowed;
  float best_gain = piece->benefit / 32;
  for (RegisterMask left = find_candidates(region, allowed, bank->callee_saved); left;
       left &= left - 1) {
    RegisterMask candidate = left & -left;
    settle(region, candidate, region->spans.count + reach);
    float gain = gain_of(region, candidate);
    if (gain <= best_gain) continue;
    best = candidate;
    best_gain = gain;
    for (uint32_t i = 1; i < region->knots.count; i++)
      region->knots.items[i].chosen = region->knots.items[i].state > 0;
  }
  allocation->budget -=
      3 * (int64_t)region->spans.count + piece->segment_count + piece->mention_count;
  return best;
}
