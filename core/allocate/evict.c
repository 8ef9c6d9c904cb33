/* Takes a register away from the least dense piece that holds it at one step.

   Most functions never need this, so a bank learns who holds what only at its first eviction. Each
   segment is filed under the chunk where it starts, at the level whose chunks are at least as long
   as itself. Whatever covers a position is then in two chunks per level. */
#include "core/allocate/piece.h"
#include "core/support/bits.h"

enum { FIRST_SHIFT = 4, LEVEL_SHIFT = 2, MAX_LEVELS = 15 };

typedef struct Holding {
  uint32_t start, end;
  PieceId piece;
  uint32_t next;
} Holding;

typedef struct Holders {
  uint32_t *chunks[MAX_LEVELS]; /* Each is the first of a list of holdings, or 0. */
  unsigned level_count;
  LIST(Holding) holdings;
} Holders;

static unsigned shift_of(unsigned level) { return FIRST_SHIFT + LEVEL_SHIFT * level; }

void evict_record(Allocation *allocation, Bank *bank, PieceId id) {
  Holders *holders = bank->holders;
  const Piece *piece = piece_at(allocation, id);
  for (uint32_t i = 0; i < piece->segment_count; i++) {
    const Segment *segment = &piece->segments[i];
    unsigned level = 0;
    while ((uint64_t)(segment->end - segment->start) >> shift_of(level)) level++;
    uint32_t *chunk = &holders->chunks[level][(uint64_t)segment->start >> shift_of(level)];
    LIST_PUSH(allocation->arena, holders->holdings,
              (Holding){segment->start, segment->end, id, *chunk});
    *chunk = holders->holdings.count - 1;
  }
}

static void find_holders(Allocation *allocation, Bank *bank) {
  Holders *holders = ARENA_ZEROED(allocation->arena, Holders, 1);
  bank->holders = holders;
  for (uint64_t chunks = 1; chunks; holders->level_count++) {
    chunks = (uint64_t)2 * allocation->steps.count >> shift_of(holders->level_count);
    holders->chunks[holders->level_count] = ARENA_ZEROED(allocation->arena, uint32_t, chunks + 1);
  }
  LIST_RESERVE(allocation->arena, holders->holdings, allocation->segments.count + 1);
  holders->holdings.count = 1;
  for (PieceId id = 1; id < allocation->pieces.count; id++) {
    const Piece *piece = piece_at(allocation, id);
    if (piece->where != NO_REGISTER && bank_of_piece(allocation, piece) == bank)
      evict_record(allocation, bank, id);
  }
}

/* Fills in, by bit, the pieces at the position. Returns their registers. */
static RegisterMask holders_at(const Allocation *allocation, const Bank *bank, uint32_t position,
                               PieceId *pieces) {
  Holders *holders = bank->holders;
  RegisterMask held = 0;
  for (unsigned level = 0; level < holders->level_count; level++) {
    uint32_t last = (uint64_t)position >> shift_of(level);
    for (uint32_t chunk = last ? last - 1 : 0; chunk <= last; chunk++) {
      for (uint32_t *link = &holders->chunks[level][chunk]; *link;) {
        Holding *holding = &holders->holdings.items[*link];
        if (holding->start <= position && position < holding->end) {
          Register where = piece_at(allocation, holding->piece)->where;
          if (where == NO_REGISTER) {
            *link = holding->next;
            continue;
          }
          pieces[where - bank->base] = holding->piece;
          held |= (RegisterMask)1 << (where - bank->base);
        }
        link = &holding->next;
      }
    }
  }
  return held;
}

/* Whether the piece would only have to find another register for the position. */
static bool needs_register(const Allocation *allocation, const Piece *piece, uint32_t position) {
  uint32_t low = 0, high = piece->occurrence_count;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (occurrence_at(allocation, piece->occurrences[middle])->position < step_start(position))
      low = middle + 1;
    else
      high = middle;
  }
  for (; low < piece->occurrence_count; low++) {
    const Occurrence *occurrence = occurrence_at(allocation, piece->occurrences[low]);
    if (occurrence->position > position) break;
    if (occurrence->kind <= OCCURRENCE_WRITE && occurrence_end(occurrence) > position) return true;
  }
  return false;
}

/* The piece comes back under a new number, so that its old holdings are known to be stale. */
static void evict(Allocation *allocation, Bank *bank, PieceId id) {
  Piece *piece = piece_at(allocation, id);
  if (piece->where == NO_REGISTER) return;
  RegisterMask mask = (RegisterMask)1 << (piece->where - bank->base);
  for (uint32_t i = 0; i < piece->segment_count; i++) {
    const Segment *segment = &piece->segments[i];
    occupancy_release(&bank->occupancy, segment->start, segment->end, mask);
    allocation->budget -= 1 + (segment->end - segment->start) / 32;
  }
  for (uint32_t i = 0; i < piece->occurrence_count; i++)
    allocation->placed[piece->occurrences[i]] = NO_REGISTER;
  allocation->budget -= piece->occurrence_count;
  piece->where = NO_REGISTER;
  piece_enqueue(allocation, piece_add(allocation, piece, piece->segments, piece->segment_count,
                                      piece->occurrences, piece->occurrence_count));
}

RegisterMask evict_cheapest(Allocation *allocation, Bank *bank, RegisterMask allowed,
                            uint32_t start, uint32_t end) {
  if (!bank->holders) find_holders(allocation, bank);
  REQUIRE(allocation->function->context, end - start <= 2);
  PieceId pieces[2][64];
  RegisterMask held[2] = {0, 0};
  for (uint32_t at = start; at < end; at++) {
    held[at - start] = holders_at(allocation, bank, at, pieces[at - start]);
    allowed &= held[at - start] | ~occupancy_query(&bank->occupancy, at, at + 1);
  }
  unsigned best = 64;
  float least = 0;
  for (; allowed; allowed &= allowed - 1) {
    unsigned bit = trailing_zeros(allowed);
    float cost = 0;
    for (unsigned i = 0; i < 2; i++)
      if (held[i] >> bit & 1) cost += piece_at(allocation, pieces[i][bit])->density;
    bool better = best == 64 || cost < least;
    for (unsigned i = 0; better && i < 2; i++)
      better = !(held[i] >> bit & 1) ||
               !needs_register(allocation, piece_at(allocation, pieces[i][bit]), start + i);
    if (!better) continue;
    best = bit;
    least = cost;
  }
  REQUIRE(allocation->function->context, best < 64);
  for (unsigned i = 0; i < 2; i++)
    if (held[i] >> best & 1) evict(allocation, bank, pieces[i][best]);
  return (RegisterMask)1 << best;
}
