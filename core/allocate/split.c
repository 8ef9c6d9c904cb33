/* Splits a piece into the region where one register pays, and the rest. */
#include "core/allocate/region.h"
#include "core/allocate/sort.h"
#include "core/support/bits.h"

/* With less benefit than this, a piece is not worth the time. Most second splits find nothing. */
static const float least_to_split = 1.0F / 16, least_to_split_again = 0.5F;

typedef struct Splitter {
  Region region;
  KeyedList chosen; /* Spans by their start. */
  LIST(Segment) segments[2];
  IndexList mentions[2];
} Splitter;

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
  uint32_t position, segment, mention;
} Dealer;

/* Gives what is left of the piece before `end` to the region (1) or to the rest (0). */
static void deal(Dealer *dealer, uint32_t end, bool side) {
  Allocation *allocation = dealer->allocation;
  Splitter *splitter = allocation->splitter;
  const Piece *piece = dealer->piece;
  uint32_t start = dealer->position;
  if (end <= start) return;
  dealer->position = end;
  for (; dealer->segment < piece->segment_count; dealer->segment++) {
    const Segment *whole = &piece->segments[dealer->segment];
    if (whole->start >= end) break;
    Segment part = segment_clip(allocation, whole, start, end);
    uint32_t count = splitter->segments[side].count;
    Segment *last = count ? &splitter->segments[side].items[count - 1] : NULL;
    if (last && start > whole->start && last->end == start) {
      last->end = part.end;
      last->cut_end = part.cut_end;
    } else
      LIST_PUSH(allocation->arena, splitter->segments[side], part);
    if (whole->end > end) break;
  }
  for (; dealer->mention < piece->mention_count; dealer->mention++) {
    MentionId mention = piece->mentions[dealer->mention];
    if (mention_at(allocation, mention)->position >= end) break;
    LIST_PUSH(allocation->arena, splitter->mentions[side], mention);
  }
}

static void divide(Allocation *allocation, const Piece *piece, RegisterMask candidate) {
  Splitter *splitter = allocation->splitter;
  const Region *region = &splitter->region;
  const Knot *knots = region->knots.items;
  Dealer dealer = {.allocation = allocation, .piece = piece};
  for (unsigned side = 0; side < 2; side++)
    splitter->segments[side].count = splitter->mentions[side].count = 0;
  splitter->chosen.count = 0;
  for (uint32_t i = 0; i < region->spans.count; i++) {
    const Span *span = &region->spans.items[i];
    if (knots[span->ends[0]].chosen || knots[span->ends[1]].chosen)
      LIST_PUSH(allocation->arena, splitter->chosen, (Keyed){span->start, i});
  }
  sort_keyed(allocation->arena, &splitter->chosen);
  for (uint32_t i = 0; i < splitter->chosen.count; i++) {
    const Span *span = &region->spans.items[splitter->chosen.items[i].item];
    bool enters = knots[span->ends[0]].chosen, leaves = knots[span->ends[1]].chosen;
    deal(&dealer, span->start, false);
    if (!enters || !leaves || span->taken & candidate) {
      uint32_t stop = span->start, resume = span->end;
      if (enters) stop = reach_from_entry(allocation, piece, region->occupancy, span, candidate);
      uint32_t floor = span->ends[0] && !enters ? span->start + 2 : stop;
      if (leaves)
        resume = reach_from_exit(allocation, piece, region->occupancy, span, candidate, floor);
      deal(&dealer, stop, true);
      deal(&dealer, resume, false);
    }
    deal(&dealer, span->end, true);
  }
  deal(&dealer, UINT32_MAX, false);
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
  if (piece.benefit < (piece.generation ? least_to_split_again : least_to_split)) return false;
  if (!allocation->splitter) {
    allocation->splitter = ARENA_ZEROED(allocation->arena, Splitter, 1);
    region_init(&allocation->splitter->region, allocation);
  }
  Splitter *splitter = allocation->splitter;
  const Bank *bank = bank_of_piece(allocation, &piece);
  RegisterMask best = region_find(&splitter->region, &piece);
  if (!best) return false;
  divide(allocation, &piece, best);
  piece_place(allocation, make_side(allocation, &piece, true), bank->base + trailing_zeros(best));
  if (splitter->segments[false].count)
    piece_enqueue(allocation, make_side(allocation, &piece, false));
  return true;
}
