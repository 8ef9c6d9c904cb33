/* Splits a piece into the region where one register pays, and the rest.

   The piece is cut into spans, one per stretch of a block. At each junction that it crosses, it is
   either in the register or not. A span pulls the junction at each of its ends: towards the
   register if that is free up to the nearest mention, and away if it is not. A span with no mention
   and no conflict only wants its two ends alike. Junctions take the sign of what pulls on them
   until none changes, as in LLVM's spill placement, which moves stores and reloads to the rarest
   blocks. */
#include "core/allocate/piece.h"
#include "core/support/bits.h"

enum { MAX_CHANGES = 6 };
static const float forbidden = -1e30F;

typedef struct Span {
  uint32_t start, end;
  uint32_t first_mention, mention_end;
  uint32_t ends[2]; /* The knots at its entry and exit, or 0 where it stops inside its block. */
  uint32_t next[2]; /* Among the links of those knots. */
  RegisterMask taken;
  /* For each end: what is taken from there to the nearest mention, and at the very edge. */
  RegisterMask near[2], edge[2];
  float frequency;
  float saving[2]; /* At each end; 0 if it has no mention that costs anything. */
} Span;

/* A junction that the piece crosses. */
typedef struct Knot {
  uint32_t junction;
  uint32_t first_link; /* Twice the span plus its end, counting spans from 1. */
  float bias, pull;
  int8_t state;
  uint8_t changes;
  bool pending, chosen;
} Knot;

typedef struct Splitter {
  uint32_t *knot_of; /* By junction; 0 between splits. */
  LIST(Span) spans;
  LIST(Knot) knots;
  IndexList pending;
  LIST(Segment) segments[2];
  IndexList mentions[2];
} Splitter;

static uint32_t knot_for(Allocation *allocation, uint32_t junction) {
  Splitter *splitter = allocation->splitter;
  if (!splitter->knot_of[junction]) {
    splitter->knot_of[junction] = splitter->knots.count;
    LIST_PUSH(allocation->arena, splitter->knots, (Knot){.junction = junction});
  }
  return splitter->knot_of[junction];
}

static void weigh_mentions(const Allocation *allocation, const Piece *piece,
                           const Occupancy *occupancy, Span *span) {
  const Mention *first = NULL, *last = NULL;
  for (uint32_t i = span->first_mention; i < span->mention_end; i++) {
    const Mention *mention = mention_at(allocation, piece->mentions[i]);
    if (mention_cost(allocation, mention) <= 0) continue;
    if (!first) first = mention;
    last = mention;
  }
  if (!first) return;
  span->saving[0] = span->frequency * mention_cost(allocation, first);
  span->saving[1] = span->frequency * mention_cost(allocation, last);
  if (!(span->taken & piece->allowed)) return;
  span->near[0] = occupancy_query(occupancy, span->start, mention_end(first));
  span->near[1] = occupancy_query(occupancy, last->position & ~1U, span->end);
}

static void add_span(Allocation *allocation, const Piece *piece, const Occupancy *occupancy,
                     uint32_t start, uint32_t end, uint32_t *next_mention) {
  const FlowBlock *block = flow_block_at(allocation, start);
  const RegisterMask *masks = occupancy->levels[0];
  Span span = {.start = start,
               .end = end,
               .first_mention = *next_mention,
               .taken = occupancy_query(occupancy, start, end),
               .frequency = block->is_edge ? 1.5F * block->frequency : block->frequency};
  span.near[0] = span.near[1] = span.taken;
  if (start == 2 * block->first) {
    span.ends[0] = knot_for(allocation, block->entry_junction);
    span.edge[0] = masks[start] | masks[start + 1];
  }
  if (end == 2 * block->end) {
    span.ends[1] = knot_for(allocation, block->exit_junction);
    span.edge[1] = masks[end - 2] | masks[end - 1];
  }
  while (*next_mention < piece->mention_count &&
         mention_at(allocation, piece->mentions[*next_mention])->position < end)
    ++*next_mention;
  span.mention_end = *next_mention;
  if (span.mention_end > span.first_mention) weigh_mentions(allocation, piece, occupancy, &span);
  LIST_PUSH(allocation->arena, allocation->splitter->spans, span);
}

static void find_spans(Allocation *allocation, const Piece *piece, const Occupancy *occupancy) {
  Splitter *splitter = allocation->splitter;
  splitter->spans.count = splitter->knots.count = 0;
  LIST_PUSH(allocation->arena, splitter->knots, (Knot){0});
  uint32_t next_mention = 0;
  for (uint32_t i = 0; i < piece->segment_count; i++) {
    uint32_t start = piece->segments[i].start;
    while (i + 1 < piece->segment_count && piece->segments[i + 1].start == piece->segments[i].end)
      i++;
    for (uint32_t end = piece->segments[i].end, stop; start < end; start = stop) {
      stop = 2 * flow_block_at(allocation, start)->end;
      if (stop > end) stop = end;
      add_span(allocation, piece, occupancy, start, stop, &next_mention);
    }
  }
  for (uint32_t i = 1; i < splitter->knots.count; i++)
    splitter->knot_of[splitter->knots.items[i].junction] = 0;
  allocation->budget -= 4 * (int64_t)splitter->spans.count + piece->mention_count;
}

static inline void add_to_each(float *scores, RegisterMask registers, float amount) {
  for (; registers; registers &= registers - 1) scores[trailing_zeros(registers)] += amount;
}

/* The register that is free at the most mentions, and the one with the fewest conflicts in all. */
static RegisterMask find_candidates(const Splitter *splitter, RegisterMask allowed) {
  float savings[64] = {0}, conflicts[64] = {0}, pending = 0;
  RegisterMask run = 0;
  for (uint32_t i = 0; i < splitter->spans.count; i++) {
    const Span *span = &splitter->spans.items[i];
    for (unsigned end = 0; end < 2; end++)
      if (span->ends[end] && span->saving[end] > 0)
        add_to_each(savings, allowed & ~span->near[end], span->saving[end]);
    if ((span->taken & allowed) != run) {
      add_to_each(conflicts, run, pending);
      run = span->taken & allowed;
      pending = 0;
    }
    pending += span->frequency;
  }
  add_to_each(conflicts, run, pending);
  RegisterMask candidates = 0;
  for (unsigned pass = 0; pass < 2; pass++) {
    RegisterMask best = 0;
    float best_score = 0;
    for (RegisterMask left = allowed; left; left &= left - 1) {
      unsigned bit = trailing_zeros(left);
      float score = savings[bit] - conflicts[bit] * (pass ? 1 : 1.0F / 64);
      if (savings[bit] <= 0 || (best && score <= best_score)) continue;
      best = left & -left;
      best_score = score;
    }
    candidates |= best;
  }
  return candidates;
}

static inline bool is_link(const Span *span, RegisterMask candidate) {
  return span->ends[0] && span->ends[1] && span->saving[0] <= 0 && !(span->taken & candidate);
}

static void set_biases(Splitter *splitter, RegisterMask candidate) {
  Knot *knots = splitter->knots.items;
  for (uint32_t i = 0; i < splitter->knots.count; i++) knots[i] = (Knot){.chosen = knots[i].chosen};
  for (uint32_t i = 0; i < splitter->spans.count; i++) {
    Span *span = &splitter->spans.items[i];
    bool link = is_link(span, candidate);
    if (link && span->ends[0] == span->ends[1]) continue;
    for (unsigned end = 0; end < 2; end++) {
      Knot *knot = &knots[span->ends[end]];
      if (link) {
        span->next[end] = knot->first_link;
        knot->first_link = 2 * (i + 1) + end;
      } else if (span->edge[end] & candidate)
        knot->bias = forbidden;
      else
        knot->bias += span->near[end] & candidate ? -span->frequency : span->saving[end];
    }
  }
}

static void settle(Allocation *allocation) {
  Splitter *splitter = allocation->splitter;
  Knot *knots = splitter->knots.items;
  IndexList *pending = &splitter->pending;
  pending->count = 0;
  for (uint32_t i = 1; i < splitter->knots.count; i++) {
    knots[i].pending = knots[i].bias != 0;
    if (knots[i].pending) LIST_PUSH(allocation->arena, *pending, i);
  }
  for (uint32_t next = 0; next < pending->count; next++) {
    Knot *knot = &knots[pending->items[next]];
    int state = knot->bias + knot->pull > 0 ? 1 : -1, change = state - knot->state;
    knot->pending = false;
    if (!change || knot->changes++ == MAX_CHANGES) continue;
    knot->state = (int8_t)state;
    for (uint32_t link = knot->first_link; link;) {
      const Span *span = &splitter->spans.items[link / 2 - 1];
      uint32_t other = span->ends[~link & 1];
      knots[other].pull += (float)change * span->frequency;
      if (!knots[other].pending && knots[other].state != state &&
          knots[other].changes < MAX_CHANGES) {
        knots[other].pending = true;
        LIST_PUSH(allocation->arena, *pending, other);
      }
      link = span->next[link & 1];
    }
  }
}

static float gain_of(const Splitter *splitter, RegisterMask candidate) {
  const Knot *knots = splitter->knots.items;
  float gain = 0;
  for (uint32_t i = 1; i < splitter->knots.count; i++)
    if (knots[i].state > 0) gain += knots[i].bias;
  for (uint32_t i = 0; i < splitter->spans.count; i++) {
    const Span *span = &splitter->spans.items[i];
    if ((knots[span->ends[0]].state > 0) != (knots[span->ends[1]].state > 0) &&
        is_link(span, candidate))
      gain -= span->frequency;
  }
  return gain;
}

/* How far the register carries the value from the entry of the span: past the last mention that it
   can reach. The cut falls in a gap, and before the last step if the value lives out. */
static uint32_t reach_from_entry(const Allocation *allocation, const Piece *piece,
                                 const Occupancy *occupancy, const Span *span,
                                 RegisterMask candidate) {
  uint32_t reach = span->start + 2, limit = span->ends[1] ? span->end - 2 : span->end;
  for (uint32_t i = span->first_mention; i < span->mention_end; i++) {
    const Mention *mention = mention_at(allocation, piece->mentions[i]);
    if (mention->idle && span->ends[1]) continue;
    uint32_t end = (mention->position | 1) + 1;
    if (end > span->end) end = span->end;
    if (end > limit || occupancy_query(occupancy, reach, end) & candidate) break;
    reach = end;
  }
  return reach;
}

/* The same from its exit, but not below `floor`. */
static uint32_t reach_from_exit(const Allocation *allocation, const Piece *piece,
                                const Occupancy *occupancy, const Span *span,
                                RegisterMask candidate, uint32_t floor) {
  uint32_t reach = span->end - 2;
  for (uint32_t i = span->mention_end; i-- > span->first_mention;) {
    const Mention *mention = mention_at(allocation, piece->mentions[i]);
    if (mention->idle || mention->kind == MENTION_PHI) continue;
    uint32_t start = mention->position & ~1U;
    if (start < span->start) start = span->start;
    if (start < floor || occupancy_query(occupancy, start, reach) & candidate) break;
    if (start < reach) reach = start;
  }
  return reach;
}

typedef struct Dealer {
  Allocation *allocation;
  const Piece *piece;
  uint32_t segment, mention;
} Dealer;

/* Gives the positions from `start` up to `end` to the region (1) or to the rest (0). */
static void deal(Dealer *dealer, uint32_t start, uint32_t end, bool side) {
  Allocation *allocation = dealer->allocation;
  Splitter *splitter = allocation->splitter;
  const Piece *piece = dealer->piece;
  while (start < end) {
    const Segment *whole = &piece->segments[dealer->segment];
    Segment part = segment_clip(allocation, whole, start, end);
    uint32_t count = splitter->segments[side].count;
    Segment *last = count ? &splitter->segments[side].items[count - 1] : NULL;
    if (last && start > whole->start && last->end == start) {
      last->end = part.end;
      last->cut_end = part.cut_end;
    } else
      LIST_PUSH(allocation->arena, splitter->segments[side], part);
    start = part.end;
    dealer->segment += start == whole->end;
  }
  for (; dealer->mention < piece->mention_count; dealer->mention++) {
    MentionId mention = piece->mentions[dealer->mention];
    if (mention_at(allocation, mention)->position >= end) break;
    LIST_PUSH(allocation->arena, splitter->mentions[side], mention);
  }
}

static void divide(Allocation *allocation, const Piece *piece, const Occupancy *occupancy,
                   RegisterMask candidate) {
  Splitter *splitter = allocation->splitter;
  Dealer dealer = {.allocation = allocation, .piece = piece};
  for (unsigned side = 0; side < 2; side++)
    splitter->segments[side].count = splitter->mentions[side].count = 0;
  for (uint32_t i = 0; i < splitter->spans.count; i++) {
    const Span *span = &splitter->spans.items[i];
    bool enters = splitter->knots.items[span->ends[0]].chosen;
    bool leaves = splitter->knots.items[span->ends[1]].chosen;
    if (enters == leaves && !(enters && span->taken & candidate)) {
      deal(&dealer, span->start, span->end, enters);
      continue;
    }
    uint32_t stop = span->start, resume = span->end;
    if (enters) stop = reach_from_entry(allocation, piece, occupancy, span, candidate);
    uint32_t floor = span->ends[0] && !enters ? span->start + 2 : stop;
    if (leaves) resume = reach_from_exit(allocation, piece, occupancy, span, candidate, floor);
    deal(&dealer, span->start, stop, true);
    deal(&dealer, stop, resume, false);
    deal(&dealer, resume, span->end, true);
  }
}

static PieceId make_side(Allocation *allocation, const Piece *parent, bool side) {
  const Splitter *splitter = allocation->splitter;
  uint32_t segments = splitter->segments[side].count, mentions = splitter->mentions[side].count;
  return piece_add(
      allocation, parent,
      arena_copy(allocation->arena, splitter->segments[side].items, segments * sizeof(Segment)),
      segments,
      arena_copy(allocation->arena, splitter->mentions[side].items, mentions * sizeof(MentionId)),
      mentions);
}

static bool crosses_junction(const Allocation *allocation, const Piece *piece) {
  const FlowBlock *block = flow_block_at(allocation, piece->segments[0].start);
  return piece->segments[piece->segment_count - 1].end >= 2 * block->end;
}

bool piece_split(Allocation *allocation, PieceId id) {
  const Piece piece = *piece_at(allocation, id);
  if (allocation->budget <= 0 || !crosses_junction(allocation, &piece)) return false;
  if (!allocation->splitter) {
    allocation->splitter = ARENA_ZEROED(allocation->arena, Splitter, 1);
    allocation->splitter->knot_of =
        ARENA_ZEROED(allocation->arena, uint32_t, 2 * (size_t)allocation->flow.count);
  }
  Splitter *splitter = allocation->splitter;
  Bank *bank = bank_of_piece(allocation, &piece);
  find_spans(allocation, &piece, &bank->occupancy);

  RegisterMask best = 0, unpaid = bank->callee_saved & ~bank->used;
  RegisterMask allowed = piece.benefit < 1 ? piece.allowed & ~unpaid : piece.allowed;
  float best_gain = piece.benefit / 32;
  for (RegisterMask left = find_candidates(splitter, allowed); left; left &= left - 1) {
    RegisterMask candidate = left & -left;
    set_biases(splitter, candidate);
    settle(allocation);
    float gain = gain_of(splitter, candidate);
    if (gain <= best_gain) continue;
    best = candidate;
    best_gain = gain;
    for (uint32_t i = 1; i < splitter->knots.count; i++)
      splitter->knots.items[i].chosen = splitter->knots.items[i].state > 0;
  }
  if (!best) return false;
  divide(allocation, &piece, &bank->occupancy, best);
  piece_place(allocation, make_side(allocation, &piece, true), bank->base + trailing_zeros(best));
  if (splitter->segments[false].count)
    piece_enqueue(allocation, make_side(allocation, &piece, false));
  return true;
}
