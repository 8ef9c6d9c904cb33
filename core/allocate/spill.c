/* The last resort for a piece: it stays in its slot, and its occurrences get registers in runs.

   A run starts at an occurrence that can use a register, and takes in the next ones of its block
   for as long as some register stays free. A run of one occurrence that can do without is dropped.
   A run never touches either end of its block, so the piece is in its slot at every junction. */
#include "core/allocate/piece.h"

/* A register is worth little to a run whose next occurrence is this many positions away. */
enum { LONGEST_PAUSE = 160 };

typedef struct Run {
  uint32_t first, count; /* Among the piece's occurrences. */
  uint32_t start, end;
  uint32_t reads; /* Occurrences that cost something without it. */
  bool required, folds;
  RegisterMask allowed;
} Run;

/* Adds the next occurrence, and those that share a position with it. */
static void take_group(const Allocation *allocation, const Piece *piece, Run *run) {
  const Occurrence *occurrence =
      occurrence_at(allocation, piece->occurrences[run->first + run->count]);
  do {
    bool remade = value_at(allocation, occurrence->value)->remade;
    if (occurrence_end(occurrence) > run->end) run->end = occurrence_end(occurrence);
    run->allowed &= allocation->allowed[occurrence->constraint];
    if (!occurrence->idle && !(remade && occurrence->kind > OCCURRENCE_FOLDABLE)) run->reads++;
    if (occurrence->kind == OCCURRENCE_FOLDABLE) {
      const RegisterClass *classes = allocation->tables->classes;
      unsigned held = value_at(allocation, occurrence->value)->register_class;
      run->required |= remade || run->folds ||
                       allocation->steps.items[occurrence->position / 2].folded ||
                       classes[held].spill_bytes < classes[occurrence->constraint].spill_bytes;
      run->folds = true;
    } else
      run->required |=
          occurrence->kind == OCCURRENCE_READ || (occurrence->kind == OCCURRENCE_WRITE && !remade);
    run->count++;
    if (run->first + run->count == piece->occurrence_count) break;
    occurrence = occurrence_at(allocation, piece->occurrences[run->first + run->count]);
  } while (occurrence->position < run->end);
}

/* `segment` covers the start of the run. Returns the registers that are still free. */
static RegisterMask extend(Allocation *allocation, const Piece *piece, const Segment *segment,
                           Run *run, RegisterMask free) {
  const Occupancy *occupancy = &bank_of_piece(allocation, piece)->occupancy;
  const Segment *last_segment = &piece->segments[piece->segment_count - 1];
  uint32_t block_end = 2 * flow_block_at(allocation, run->start)->end;
  for (Run longer = *run; longer.first + longer.count < piece->occurrence_count;) {
    const Occurrence *next =
        occurrence_at(allocation, piece->occurrences[longer.first + longer.count]);
    if (next->position >= block_end || next->kind == OCCURRENCE_INCOMING) break;
    if (next->position > run->end + LONGEST_PAUSE) break;
    while (segment->end <= next->position && segment < last_segment &&
           segment[1].start == segment->end)
      segment++;
    if (segment->end <= next->position) break;
    take_group(allocation, piece, &longer);
    if (longer.reads == run->reads) continue;
    RegisterMask left = free & longer.allowed & ~occupancy_query(occupancy, run->end, longer.end);
    if (!left) break;
    free = left;
    *run = longer;
  }
  return free;
}

static void place_run(Allocation *allocation, const Piece *piece, const Segment *segment,
                      const Run *run, RegisterMask free) {
  const Segment *end = piece->segments + piece->segment_count;
  uint32_t count = 1;
  while (segment + count < end && segment[count].start < run->end) count++;
  Segment *parts = ARENA_ARRAY(allocation->arena, Segment, count);
  for (uint32_t i = 0; i < count; i++)
    parts[i] = segment_clip(allocation, &segment[i], run->start, run->end);
  PieceId id =
      piece_add(allocation, piece, parts, count, piece->occurrences + run->first, run->count);
  piece_place(allocation, id, piece_choose(allocation, piece_at(allocation, id), free));
}

void piece_spill(Allocation *allocation, PieceId id) {
  const Piece piece = *piece_at(allocation, id);
  Bank *bank = bank_of_piece(allocation, &piece);
  Value *web = value_at(allocation, piece.web);
  const Segment *segment = piece.segments;
  web->spilled = true;
  for (uint32_t next = 0; next < piece.occurrence_count;) {
    const Occurrence *occurrence = occurrence_at(allocation, piece.occurrences[next]);
    if (occurrence->kind > OCCURRENCE_RESULT) {
      next++;
      continue;
    }
    Run run = {.first = next,
               .start = occurrence->position,
               .allowed = allocation->allowed[web->register_class]};
    take_group(allocation, &piece, &run);
    while (segment->end <= run.start) segment++;
    RegisterMask free = run.allowed & ~occupancy_query(&bank->occupancy, run.start, run.end);
    if (!free && run.required)
      free = evict_cheapest(allocation, bank, run.allowed, run.start, run.end);
    /* A run is not worth saving one more register for. */
    RegisterMask paid_for = free & (bank->used | ~bank->callee_saved);
    if (paid_for) free = paid_for;
    if (free && (allocation->budget > 0 || !piece.generation))
      free = extend(allocation, &piece, segment, &run, free);
    if (free && (run.required || run.reads > 1))
      place_run(allocation, &piece, segment, &run, free);
    else if (run.folds)
      allocation->steps.items[run.start / 2].folded = true;
    next += run.count;
  }
}
