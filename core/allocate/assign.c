/* Gives registers to pieces, the densest first.

   A piece's density is the memory traffic that a register saves it, over the time for which it
   holds that register; both are weighted by frequency. So each piece sees everything that matters
   more than itself, and nothing is evicted for a better claim. A piece that finds no register free
   throughout is split, and at last spilled. Only an occurrence that cannot do without a register
   evicts. Pieces of like density go in the order of the code, which packs short ones as a linear
   scan would. */
#include "core/allocate/piece.h"
#include "core/allocate/sort.h"
#include "core/support/bits.h"

enum { MAX_GENERATION = 6, SHORT_POSITIONS = 16, SPARSE_POSITIONS = 256 };

/* From this density up, all pieces share the first queue. */
static const float top_density = 0.125F;
/* Saving and restoring a register costs two accesses, but less code than a spill. */
static const float callee_saved_cost = 0.25F;
/* A piece that wants a particular register goes before others that might take it by chance. */
static const float fixed_hint_boost = 2;

static Register lowest_register(RegisterSet registers) {
  return (uint64_t)registers ? trailing_zeros((uint64_t)registers)
                             : 64 + trailing_zeros((uint64_t)(registers >> 64));
}

static void open_bank(Allocation *allocation, Bank *bank, RegisterSet members) {
  bank->base = lowest_register(members);
  REQUIRE(allocation->function->context, members >> bank->base <= UINT64_MAX);
  RegisterMask all = (RegisterMask)(members >> bank->base);
  bank->callee_saved = (RegisterMask)(allocation->tables->callee_saved >> bank->base) & all;
  occupancy_init(&bank->occupancy, allocation->arena, 2 * allocation->steps.count);
  for (uint32_t i = 0; i < allocation->reservations.count; i++) {
    const Reservation *reserved = &allocation->reservations.items[i];
    RegisterMask mask = (RegisterMask)(reserved->registers >> bank->base) & all;
    if (mask) occupancy_take(&bank->occupancy, reserved->position, reserved->position + 1, mask);
  }
}

static void open_banks(Allocation *allocation) {
  const TargetTables *tables = allocation->tables;
  REQUIRE(allocation->function->context, tables->class_count <= MAX_CLASSES);
  RegisterSet members[MAX_CLASSES], usable = ~(RegisterSet)0;
  if (allocation->keeps_frame_pointer) usable &= ~REGISTER_BIT(tables->frame_pointer);
  for (unsigned index = 0; index < tables->class_count; index++) {
    members[index] = tables->classes[index].members;
    allocation->bank_of[index] = index;
    for (unsigned other = 0; other < index; other++) {
      unsigned bank = allocation->bank_of[other];
      if (!(members[bank] & members[index])) continue;
      members[index] |= members[bank];
      allocation->bank_of[other] = index;
    }
  }
  for (unsigned index = 0; index < tables->class_count; index++) {
    Bank *bank = bank_of_class(allocation, index);
    if (allocation->classes_used >> index & 1 && !bank->occupancy.level_count)
      open_bank(allocation, bank, members[allocation->bank_of[index]]);
  }
  for (unsigned index = 0; index < tables->class_count; index++) {
    const Bank *bank = bank_of_class(allocation, index);
    RegisterMask mask = (RegisterMask)((tables->classes[index].members & usable) >> bank->base);
    allocation->allowed[index] = mask;
    allocation->allowed[MAX_CLASSES + index] = mask & ~bank->callee_saved;
  }
}

static float time_of(const Allocation *allocation, const Segment *segment) {
  uint32_t first = block_index_at(allocation, segment->start);
  const FlowBlock *block = &allocation->flow.blocks[first];
  if (segment->end <= 2 * block->end) return block->frequency * (segment->end - segment->start);
  uint32_t last = block_index_at(allocation, segment->end - 1);
  const FlowBlock *last_block = &allocation->flow.blocks[last];
  return block->frequency * (2 * block->end - segment->start) +
         (float)(allocation->time_before[last] - allocation->time_before[first + 1]) +
         last_block->frequency * (segment->end - 2 * last_block->first);
}

static void measure(const Allocation *allocation, Piece *piece) {
  RegisterMask allowed = allocation->allowed[value_at(allocation, piece->web)->register_class];
  float benefit = 0, time = 0, boost = 1;
  for (uint32_t i = 0; i < piece->occurrence_count; i++) {
    const Occurrence *occurrence = occurrence_at(allocation, piece->occurrences[i]);
    allowed &= allocation->allowed[occurrence->constraint];
    benefit += occurrence_cost(allocation, occurrence) *
               flow_block_at(allocation, occurrence->position)->frequency;
    if (occurrence->partner < MAX_REGISTERS) boost = fixed_hint_boost;
  }
  for (uint32_t i = 0; i < piece->segment_count; i++)
    time += time_of(allocation, &piece->segments[i]);
  piece->allowed = allowed;
  piece->benefit = benefit;
  piece->density = time > 0 ? boost * benefit / time : 0;
}

Segment segment_clip(const Allocation *allocation, const Segment *segment, uint32_t start,
                     uint32_t end) {
  Segment part = *segment;
  if (start > segment->start) {
    part.start = start;
    part.cut_start = start != value_at(allocation, part.value)->start &&
                     start != 2 * flow_block_at(allocation, start)->first;
  }
  if (end < segment->end) {
    part.end = end;
    part.cut_end = end != 2 * flow_block_at(allocation, end)->first;
  }
  return part;
}

PieceId piece_add(Allocation *allocation, const Piece *parent, Segment *segments,
                  uint32_t segment_count, OccurrenceId *occurrences, uint32_t occurrence_count) {
  unsigned generation =
      parent->generation < MAX_GENERATION ? parent->generation + 1 : MAX_GENERATION;
  Piece piece = {.segments = segments,
                 .occurrences = occurrences,
                 .segment_count = segment_count,
                 .occurrence_count = occurrence_count,
                 .web = parent->web,
                 .where = NO_REGISTER,
                 .generation = generation};
  measure(allocation, &piece);
  LIST_PUSH(allocation->arena, allocation->pieces, piece);
  return allocation->pieces.count - 1;
}

void piece_enqueue(Allocation *allocation, PieceId id) {
  int rank = (int)sort_logarithm(top_density, 2) -
             (int)sort_logarithm(piece_at(allocation, id)->density, 2);
  unsigned queue = rank < 0 ? 0 : rank < QUEUE_COUNT ? (unsigned)rank : QUEUE_COUNT - 1;
  if (queue < allocation->current_queue) allocation->current_queue = queue;
  PieceId *first = &allocation->queues[queue].first, *last = &allocation->queues[queue].last;
  if (*first)
    piece_at(allocation, *last)->next = id;
  else
    *first = id;
  *last = id;
}

static inline bool mask_holds(const Bank *bank, RegisterMask mask, Register where) {
  unsigned bit = (unsigned)where - bank->base;
  return bit < 64 && mask >> bit & 1;
}

static Register best_hint(const Allocation *allocation, const Piece *piece, const Bank *bank,
                          RegisterMask free) {
  Register best = NO_REGISTER;
  float best_weight = 0;
  for (uint32_t i = 0; i < piece->occurrence_count; i++) {
    const Occurrence *occurrence = occurrence_at(allocation, piece->occurrences[i]);
    Register wanted = allocation->placed[occurrence->partner];
    if (!mask_holds(bank, free, wanted)) continue;
    float weight = flow_block_at(allocation, occurrence->position)->frequency;
    if (occurrence->suggested) weight /= 4;
    if (wanted == best)
      best_weight += weight;
    else if (weight > best_weight) {
      best = wanted;
      best_weight = weight;
    }
  }
  return best;
}

Register piece_choose(Allocation *allocation, const Piece *piece, RegisterMask free) {
  const Value *web = value_at(allocation, piece->web);
  const Bank *bank = bank_of_class(allocation, web->register_class);
  Register hint = best_hint(allocation, piece, bank, free);
  if (hint != NO_REGISTER) return hint;
  if (mask_holds(bank, free, web->recent)) return web->recent;
  RegisterMask paid_for = free & (bank->used | ~bank->callee_saved);
  if (paid_for) free = paid_for;
  const Register *order = allocation->tables->classes[web->register_class].order;
  while (!(free >> (*order - bank->base) & 1)) order++;
  return *order;
}

void piece_place(Allocation *allocation, PieceId id, Register where) {
  Piece *piece = piece_at(allocation, id);
  Bank *bank = bank_of_piece(allocation, piece);
  RegisterMask mask = (RegisterMask)1 << (where - bank->base);
  piece->where = where;
  value_at(allocation, piece->web)->recent = where;
  bank->used |= mask;
  for (uint32_t i = 0; i < piece->segment_count; i++)
    occupancy_take(&bank->occupancy, piece->segments[i].start, piece->segments[i].end, mask);
  for (uint32_t i = 0; i < piece->occurrence_count; i++)
    allocation->placed[piece->occurrences[i]] = where;
  if (bank->holders) evict_record(allocation, bank, id);
}

/* Once the budget is spent, a piece gets one chance. A long one with few occurrences gets none,
   since taking and losing a register cost its length. */
static bool is_hopeless(const Allocation *allocation, const Piece *piece) {
  if (piece->generation == MAX_GENERATION || piece->benefit <= 0) return true;
  if (value_at(allocation, piece->web)->homed) return true;
  if (allocation->budget > 0) return false;
  uint32_t length = piece->segments[piece->segment_count - 1].end - piece->segments[0].start;
  return piece->generation || length / SPARSE_POSITIONS > piece->occurrence_count;
}

static void assign(Allocation *allocation, PieceId id) {
  const Piece *piece = piece_at(allocation, id);
  if (is_hopeless(allocation, piece)) {
    piece_spill(allocation, id);
    return;
  }
  const Bank *bank = bank_of_piece(allocation, piece);
  RegisterMask free = piece->allowed;
  if (piece->benefit < callee_saved_cost) free &= bank->used | ~bank->callee_saved;
  for (uint32_t i = 0; free && i < piece->segment_count; i++)
    free &= ~occupancy_query(&bank->occupancy, piece->segments[i].start, piece->segments[i].end);
  if (free)
    piece_place(allocation, id, piece_choose(allocation, piece, free));
  else if (!piece_split(allocation, id))
    piece_spill(allocation, id);
}

/* Most pieces are so short that they are among the densest, and find a register at once. */
static bool assign_short(Allocation *allocation, PieceId id) {
  Piece *piece = piece_at(allocation, id);
  const Segment *segment = piece->segments;
  const Value *web = value_at(allocation, id);
  if (piece->segment_count > 1 || segment->end > segment->start + SHORT_POSITIONS || web->remade ||
      web->homed)
    return false;
  const Bank *bank = bank_of_class(allocation, web->register_class);
  RegisterMask free = allocation->allowed[web->register_class] &
                      (bank->used | ~bank->callee_saved) &
                      ~occupancy_query(&bank->occupancy, segment->start, segment->end);
  for (uint32_t i = 0; i < piece->occurrence_count; i++)
    free &= allocation->allowed[occurrence_at(allocation, piece->occurrences[i])->constraint];
  if (!free) return false;
  piece->density = top_density;
  piece_place(allocation, id, piece_choose(allocation, piece, free));
  return true;
}

static void prepare(Allocation *allocation) {
  const Flow *flow = &allocation->flow;
  allocation->placed = ARENA_ARRAY(allocation->arena, Register, allocation->occurrences.count);
  memset(allocation->placed, NO_REGISTER, allocation->occurrences.count);
  for (unsigned number = 0; number < MAX_REGISTERS; number++) allocation->placed[number] = number;
  double *time = ARENA_ARRAY(allocation->arena, double, flow->count + 1);
  allocation->time_before = time;
  time[0] = 0;
  for (uint32_t index = 0; index < flow->count; index++) {
    const FlowBlock *block = &flow->blocks[index];
    time[index + 1] = time[index] + 2.0 * block->frequency * (block->end - block->first);
  }
}

void allocation_assign(Allocation *allocation) {
  open_banks(allocation);
  prepare(allocation);
  allocation->current_queue = QUEUE_COUNT;
  for (PieceId id = 1; id < allocation->values.count; id++) {
    if (!piece_at(allocation, id)->segment_count || assign_short(allocation, id)) continue;
    measure(allocation, piece_at(allocation, id));
    if (piece_at(allocation, id)->density >= top_density)
      assign(allocation, id);
    else
      piece_enqueue(allocation, id);
  }
  while (allocation->current_queue < QUEUE_COUNT) {
    PieceId *first = &allocation->queues[allocation->current_queue].first;
    PieceId id = *first;
    if (!id) {
      allocation->current_queue++;
      continue;
    }
    *first = piece_at(allocation, id)->next;
    assign(allocation, id);
  }
}
