/* The last resort for a piece: it stays in its slot, and its mentions get registers in runs.

   A run starts at a mention that can use a register, and takes in the next ones of its block for as
   long as some register stays free. A run of one mention that can do without is dropped. A run
   never touches either end of its block, so the piece is in its slot at every junction. */
#include "core/allocate/piece.h"

/* A register is worth little to a run whose next mention is this many positions away. */
enum { LONGEST_PAUSE = 160 };

typedef struct Run {
  uint32_t first, count; /* Among the piece's mentions. */
  uint32_t start, end;
  uint32_t reads; /* Mentions that cost something without it. */
  bool required, folds;
  RegisterMask allowed;
} Run;

/* Adds the next mention, and those that share a position with it. */
static void take_group(const Allocation *allocation, const Piece *piece, Run *run) {
  const Mention *mention = mention_at(allocation, piece->mentions[run->first + run->count]);
  do {
    bool remade = value_at(allocation, mention->value)->remade;
    if (mention_end(mention) > run->end) run->end = mention_end(mention);
    run->allowed &= allocation->allowed[mention->constraint];
    run->reads += !mention->idle && !(remade && mention->kind > MENTION_FOLDABLE);
    if (mention->kind == MENTION_FOLDABLE) {
      const RegisterClass *classes = allocation->tables->classes;
      unsigned held = value_at(allocation, mention->value)->register_class;
      run->required |= remade || run->folds ||
                       allocation->steps.items[mention->position / 2].folded ||
                       classes[held].spill_bytes < classes[mention->constraint].spill_bytes;
      run->folds = true;
    } else
      run->required |= mention->kind == MENTION_READ || (mention->kind == MENTION_WRITE && !remade);
    if (run->first + ++run->count == piece->mention_count) break;
    mention = mention_at(allocation, piece->mentions[run->first + run->count]);
  } while (mention->position < run->end);
}

/* `segment` covers the start of the run. Returns the registers that are still free. */
static RegisterMask extend(Allocation *allocation, const Piece *piece, const Segment *segment,
                           Run *run, RegisterMask free) {
  const Occupancy *occupancy = &bank_of_piece(allocation, piece)->occupancy;
  const Segment *last_segment = &piece->segments[piece->segment_count - 1];
  uint32_t block_end = 2 * flow_block_at(allocation, run->start)->end;
  for (Run longer = *run; longer.first + longer.count < piece->mention_count;) {
    const Mention *next = mention_at(allocation, piece->mentions[longer.first + longer.count]);
    if (next->position >= block_end || next->kind == MENTION_INCOMING) break;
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
  PieceId id = piece_add(allocation, piece, parts, count, piece->mentions + run->first, run->count);
  piece_place(allocation, id, piece_choose(allocation, piece_at(allocation, id), free));
}

void piece_spill(Allocation *allocation, PieceId id) {
  const Piece piece = *piece_at(allocation, id);
  Bank *bank = bank_of_piece(allocation, &piece);
  Value *web = value_at(allocation, piece.web);
  const Segment *segment = piece.segments;
  web->spilled = true;
  for (uint32_t next = 0; next < piece.mention_count;) {
    const Mention *mention = mention_at(allocation, piece.mentions[next]);
    if (mention->kind > MENTION_RESULT) {
      next++;
      continue;
    }
    Run run = {.first = next,
               .start = mention->position,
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
