/* Turns the cuts between pieces into moves, loads and stores, and gives out the spill slots.

   A value never changes, so one store serves every later load that it dominates. Each value is
   stored either once, at its definition, or wherever it leaves its registers and is not yet known
   to be in its slot: whichever is rarer. */
#include "core/allocate/piece.h"
#include "core/allocate/sort.h"
#include "core/graph/cfg.h"
#include "core/support/bits.h"

enum { ANCHORS = 4 };

typedef struct Resolver {
  Allocation *allocation;
  /* The key is the value, the position, and whether a register takes the value or gives it up. */
  KeyedList cuts;
  /* The key is the step, and the item an index in `found`. */
  KeyedList order;
  LIST(Transfer) found, stores;
  /* Blocks from which on the current value is in its slot. */
  uint32_t anchors[ANCHORS], anchor_count;
} Resolver;

static Keyed make_cut(ValueId value, uint32_t position, bool enters, Register where) {
  return (Keyed){(uint64_t)value << 33 | (uint64_t)position << 1 | enters, where};
}
static ValueId cut_value(const Keyed *cut) { return cut->key >> 33; }
static uint32_t cut_position(const Keyed *cut) { return (uint32_t)(cut->key >> 1); }
static bool cut_enters(const Keyed *cut) { return cut->key & 1; }

static void find_cuts(Resolver *resolver) {
  Allocation *allocation = resolver->allocation;
  for (PieceId id = allocation->values.count; id < allocation->pieces.count; id++) {
    const Piece *piece = piece_at(allocation, id);
    for (uint32_t i = 0; piece->where != NO_REGISTER && i < piece->segment_count; i++) {
      const Segment *segment = &piece->segments[i];
      if (segment->cut_start)
        LIST_PUSH(allocation->arena, resolver->cuts,
                  make_cut(segment->value, segment->start, true, piece->where));
      if (segment->cut_end)
        LIST_PUSH(allocation->arena, resolver->cuts,
                  make_cut(segment->value, segment->end, false, piece->where));
    }
  }
  sort_keyed(allocation->arena, &resolver->cuts);
}

static void add_transfer(Resolver *resolver, Transfer transfer) {
  Arena *arena = resolver->allocation->arena;
  LIST_PUSH(arena, resolver->order, (Keyed){transfer.step, resolver->found.count});
  LIST_PUSH(arena, resolver->found, transfer);
}

/* Notes that the value is in its slot from this step on. Returns whether that was known. */
static bool anchor(Resolver *resolver, uint32_t step) {
  const Allocation *allocation = resolver->allocation;
  uint32_t index = allocation->steps.items[step].block;
  const FlowBlock *block = &allocation->flow.blocks[index];
  for (uint32_t i = 0; i < resolver->anchor_count; i++) {
    const FlowBlock *known = &allocation->flow.blocks[resolver->anchors[i]];
    if (known == block ||
        (!known->is_edge && cfg_dominates(allocation->function, known->source, block->source)))
      return true;
  }
  if (resolver->anchor_count < ANCHORS) resolver->anchor_count++;
  resolver->anchors[resolver->anchor_count - 1] = index;
  return false;
}

static void place_stores(Resolver *resolver, ValueId id) {
  Allocation *allocation = resolver->allocation;
  Value *value = value_at(allocation, id);
  Register defined = allocation->placed[value->definition];
  if (value->remade || defined == NO_REGISTER || !resolver->stores.count) return;
  /* A store is worth a little in code size, however rare. */
  float at_definition = flow_block_at(allocation, value->start)->frequency, at_cuts = 0;
  for (uint32_t i = 0; i < resolver->stores.count; i++)
    at_cuts += flow_block_at(allocation, 2 * resolver->stores.items[i].step)->frequency +
               (i ? at_definition / 32 : 0);
  value->stored = at_definition <= at_cuts;
  if (!value->stored) {
    for (uint32_t i = 0; i < resolver->stores.count; i++)
      add_transfer(resolver, resolver->stores.items[i]);
  } else if (value->fixed != NO_REGISTER)
    add_transfer(resolver, (Transfer){value->start / 2, id, value->fixed, NOWHERE});
  else
    add_transfer(resolver, (Transfer){value->start / 2 + 1, id, defined, NOWHERE});
}

/* Takes the cuts of one value, and returns the first of the next. */
static const Keyed *resolve_value(Resolver *resolver, const Keyed *cut, const Keyed *end) {
  ValueId value = cut_value(cut);
  Transfer filled = {0};
  resolver->stores.count = resolver->anchor_count = 0;
  for (; cut < end && cut_value(cut) == value; cut++) {
    uint32_t step = cut_position(cut) / 2;
    if (cut_enters(cut)) {
      filled = (Transfer){step, value, NOWHERE, cut->item};
      add_transfer(resolver, filled);
      anchor(resolver, step);
    } else if (cut + 1 < end && cut[1].key == cut->key + 1) {
      filled = (Transfer){step, value, cut->item, cut[1].item};
      add_transfer(resolver, filled);
      cut++;
    } else if (!anchor(resolver, step)) {
      /* A register that is given up within a step is stored in the gap before, from wherever the
         value was then. */
      Register from = filled.step == step ? filled.from : cut->item;
      LIST_PUSH(resolver->allocation->arena, resolver->stores,
                (Transfer){step, value, from, NOWHERE});
    }
  }
  place_stores(resolver, value);
  return cut;
}

static uint32_t add_slot(const Allocation *allocation, unsigned bytes) {
  return flow_add_spill_slot(allocation->function, bytes) + 1;
}

/* A linear scan over the webs, each from its first position to its last. */
static void assign_slots(Allocation *allocation) {
  KeyedList events = {0};
  for (ValueId id = 1; id < allocation->values.count; id++) {
    const Value *web = value_at(allocation, id);
    if (!web->spilled || web->remade) continue;
    const Piece *piece = piece_at(allocation, id);
    uint64_t start = piece->segments[0].start, end = piece->segments[piece->segment_count - 1].end;
    LIST_PUSH(allocation->arena, events, (Keyed){2 * start, id});
    if (!allocation->returns_twice) LIST_PUSH(allocation->arena, events, (Keyed){2 * end + 1, id});
  }
  sort_keyed(allocation->arena, &events);
  IndexList spare[8] = {0}; /* By the logarithm of their size. */
  for (uint32_t i = 0; i < events.count; i++) {
    Value *web = value_at(allocation, events.items[i].item);
    unsigned bytes = allocation->tables->classes[web->register_class].spill_bytes;
    IndexList *free = &spare[trailing_zeros(bytes)];
    if (web->slot)
      LIST_PUSH(allocation->arena, *free, web->slot);
    else if (free->count)
      web->slot = free->items[--free->count];
    else
      web->slot = add_slot(allocation, bytes);
  }
}

void allocation_resolve(Allocation *allocation) {
  Resolver resolver = {.allocation = allocation};
  find_cuts(&resolver);
  if (resolver.cuts.count) {
    const Keyed *end = resolver.cuts.items + resolver.cuts.count;
    for (const Keyed *cut = resolver.cuts.items; cut < end;)
      cut = resolve_value(&resolver, cut, end);
  }
  sort_keyed(allocation->arena, &resolver.order);
  LIST_RESERVE(allocation->arena, allocation->transfers, resolver.order.count);
  for (uint32_t i = 0; i < resolver.order.count; i++)
    allocation->transfers.items[i] = resolver.found.items[resolver.order.items[i].item];
  allocation->transfers.count = resolver.order.count;
  assign_slots(allocation);
}
