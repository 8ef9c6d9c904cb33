/* Splits a piece into the region where one register pays, and the rest. */
#include "core/allocate/region.h"
#include "core/allocate/sort.h"
#include "core/support/bits.h"

/* With less benefit than this, a piece is not worth the time. Most second splits find nothing. */
static const float least_to_split = 1.0F / 16, least_to_split_again = 0.5F;

typedef struct Splitter {
  Region region;
  KeyedList chosen; /* Ranges by their start. */
  LIST(Segment) segments[2];
  IndexList occurrences[2];
} Splitter;

/* How far the register carries the value from the entry of the range: past the last occurrence that
   it can reach. The cut falls in a gap, and before the last step if the value lives out. */
static uint32_t reach_from_entry(const Allocation *allocation, const Piece *piece,
                                 const Occupancy *occupancy, const BlockRange *range,
                                 RegisterMask candidate) {
  uint32_t reach = range->start + 2, limit = range->ends[1] ? range->end - 2 : range->end;
  for (uint32_t i = range->first_occurrence; i < range->occurrence_end; i++) {
    const Occurrence *occurrence = occurrence_at(allocation, piece->occurrences[i]);
    if (occurrence->idle && range->ends[1]) continue;
    uint32_t end = step_end(occurrence->position);
    if (end > range->end) end = range->end;
    if (end > limit || occupancy_query(occupancy, reach, end) & candidate) break;
    reach = end;
  }
  return reach;
}

/* The same from its exit, but not below `floor`. */
static uint32_t reach_from_exit(const Allocation *allocation, const Piece *piece,
                                const Occupancy *occupancy, const BlockRange *range,
                                RegisterMask candidate, uint32_t floor) {
  uint32_t reach = range->end - 2;
  for (uint32_t i = range->occurrence_end; i-- > range->first_occurrence;) {
    const Occurrence *occurrence = occurrence_at(allocation, piece->occurrences[i]);
    if (occurrence->idle || occurrence->kind == OCCURRENCE_PHI) continue;
    uint32_t start = step_start(occurrence->position);
    if (start < range->start) start = range->start;
    if (start < floor || occupancy_query(occupancy, start, reach) & candidate) break;
    if (start < reach) reach = start;
  }
  return reach;
}

typedef struct Dealer {
  Allocation *allocation;
  const Piece *piece;
  uint32_t position, segment, occurrence;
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
  for (; dealer->occurrence < piece->occurrence_count; dealer->occurrence++) {
    OccurrenceId occurrence = piece->occurrences[dealer->occurrence];
    if (occurrence_at(allocation, occurrence)->position >= end) break;
    LIST_PUSH(allocation->arena, splitter->occurrences[side], occurrence);
  }
}

static void divide(Allocation *allocation, const Piece *piece, RegisterMask candidate) {
  Splitter *splitter = allocation->splitter;
  const Region *region = &splitter->region;
  const Crossing *crossings = region->crossings.items;
  Dealer dealer = {.allocation = allocation, .piece = piece};
  for (unsigned side = 0; side < 2; side++)
    splitter->segments[side].count = splitter->occurrences[side].count = 0;
  splitter->chosen.count = 0;
  for (uint32_t i = 0; i < region->ranges.count; i++) {
    const BlockRange *range = &region->ranges.items[i];
    if (crossings[range->ends[0]].chosen || crossings[range->ends[1]].chosen)
      LIST_PUSH(allocation->arena, splitter->chosen, (Keyed){range->start, i});
  }
  sort_keyed(allocation->arena, &splitter->chosen);
  for (uint32_t i = 0; i < splitter->chosen.count; i++) {
    const BlockRange *range = &region->ranges.items[splitter->chosen.items[i].item];
    bool enters = crossings[range->ends[0]].chosen, leaves = crossings[range->ends[1]].chosen;
    deal(&dealer, range->start, false);
    if (!enters || !leaves || range->taken & candidate) {
      uint32_t stop = range->start, resume = range->end;
      if (enters) stop = reach_from_entry(allocation, piece, region->occupancy, range, candidate);
      uint32_t floor = range->ends[0] && !enters ? range->start + 2 : stop;
      if (leaves)
        resume = reach_from_exit(allocation, piece, region->occupancy, range, candidate, floor);
      deal(&dealer, stop, true);
      deal(&dealer, resume, false);
    }
    deal(&dealer, range->end, true);
  }
  deal(&dealer, UINT32_MAX, false);
}

static PieceId make_side(Allocation *allocation, const Piece *parent, bool side) {
  const Splitter *splitter = allocation->splitter;
  uint32_t segments = splitter->segments[side].count,
           occurrences = splitter->occurrences[side].count;
  return piece_add(
      allocation, parent,
      arena_copy(allocation->arena, splitter->segments[side].items, segments * sizeof(Segment)),
      segments,
      arena_copy(allocation->arena, splitter->occurrences[side].items,
                 occurrences * sizeof(OccurrenceId)),
      occurrences);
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
