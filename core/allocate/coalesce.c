/* Joins values into webs, and makes the first piece of each web.

   A copy whose two webs are never live together joins them, the most frequent copies first. A web's
   segments form a sorted list with a finger where it was last searched, and the shorter list is
   merged into the longer, so that a chain of copies costs no more than its length. */
#include "core/allocate/allocation.h"
#include "core/allocate/sort.h"
#include "core/graph/module.h"

enum { SHORT_SEARCH = 64 };

/* Segments are linked by their index, and `END` is beyond both ends of a list. */
#define END UINT32_MAX
typedef struct Link {
  uint32_t previous, next;
} Link;

typedef struct Web {
  uint32_t first, finger, count;
  ValueId rival; /* The last web that it was found to overlap. Webs only grow, so it still does. */
} Web;

typedef struct Coalescer {
  Allocation *allocation;
  Link *links;
  Web *webs;         /* By value; valid once it is `merged` or `prepare` has seen it. */
  uint32_t *anchors; /* By segment: the one of the other web that it would follow. */
} Coalescer;

static ValueId web_of(const Allocation *allocation, ValueId id) {
  Value *values = allocation->values.items;
  while (values[id].web != id) {
    values[id].web = values[values[id].web].web;
    id = values[id].web;
  }
  return id;
}

/* The segment that ends with the occurrence. */
static Segment *segment_ending(const Allocation *allocation, const Occurrence *occurrence) {
  const Value *value = value_at(allocation, occurrence->value);
  Segment *first = &allocation->segments.items[value->first_segment];
  for (uint32_t count = value->segment_count; count > 1;) {
    uint32_t half = count / 2;
    if (first[half].start <= occurrence->position) first += half;
    count -= half;
  }
  return first;
}

/* Whether the result goes on, through a few ties, to be copied to the phi that `operand` comes from
   in the same way: then the two belong in one register. */
static bool closes_cycle(const Allocation *allocation, const ValueId *ends, ValueId operand,
                         ValueId result) {
  for (unsigned depth = 0; depth < 8; depth++) {
    const Occurrence *definition =
        occurrence_at(allocation, value_at(allocation, operand)->definition);
    if (definition->kind == OCCURRENCE_PHI) return ends[result] == operand;
    if (definition->partner < FIRST_OCCURRENCE) return false;
    operand = occurrence_at(allocation, definition->partner)->value;
  }
  return false;
}

/* By value: the phi that it may reach as the operand of instructions that overwrite it. */
static ValueId *find_chain_ends(const Allocation *allocation) {
  ValueId *ends = ARENA_ZEROED(allocation->arena, ValueId, allocation->values.count);
  uint32_t commutable = allocation->commutables.count;
  for (OccurrenceId id = allocation->occurrences.count; id-- > FIRST_OCCURRENCE;) {
    const Occurrence *occurrence = occurrence_at(allocation, id);
    OccurrenceId partner = occurrence->partner;
    if (commutable && allocation->commutables.items[commutable - 1].other == id) {
      commutable--;
      partner = allocation->copies.items[allocation->commutables.items[commutable].copy].to;
    }
    if (!occurrence->last || partner < FIRST_OCCURRENCE) continue;
    const Occurrence *next = occurrence_at(allocation, partner);
    /* A value that leaves a loop reaches other phis too, but its own is the nearest. */
    if (next->kind == OCCURRENCE_INCOMING)
      ends[occurrence->value] = next->value;
    else if (!ends[occurrence->value])
      ends[occurrence->value] = ends[next->value];
  }
  return ends;
}

static bool is_only_read(const FlowStep *step, const Allocation *allocation, OccurrenceId read) {
  for (unsigned i = 2; i < step->operand_count; i++) {
    const MachineOperand *operand = &step->operands[i];
    if (operand->kind == MACHINE_REGISTER && operand->value >= FIRST_OCCURRENCE &&
        occurrence_at(allocation, operand->value)->value == occurrence_at(allocation, read)->value)
      return false;
  }
  return true;
}

/* Ties the result to the operand that dies, or to the one that carries it round a loop. */
static void commute(Allocation *allocation) {
  const ValueId *ends = NULL;
  for (uint32_t i = 0; i < allocation->commutables.count; i++) {
    const Commutable *choice = &allocation->commutables.items[i];
    const Copy *copy = &allocation->copies.items[choice->copy];
    Occurrence *tied = occurrence_at(allocation, copy->from);
    Occurrence *other = occurrence_at(allocation, choice->other);
    const Value *candidate = value_at(allocation, other->value);
    if (!other->last || candidate->start == other->position || copy->to < FIRST_OCCURRENCE)
      continue;
    /* Joining its web would end its remaking, on which its other copies rely. */
    if (candidate->remade) continue;
    if (!is_only_read(&allocation->steps.items[copy->step], allocation, choice->other)) continue;
    ValueId result = occurrence_at(allocation, copy->to)->value;
    if (tied->last && !flow_block_at(allocation, tied->position)->loop) continue;
    if (tied->last && !ends) ends = find_chain_ends(allocation);
    if (tied->last && (!closes_cycle(allocation, ends, other->value, result) ||
                       closes_cycle(allocation, ends, tied->value, result)))
      continue;
    segment_ending(allocation, other)->end--;
    Segment *kept = segment_ending(allocation, tied);
    if (kept->end == other->position) kept->end++;
    allocation->steps.items[copy->step].swapped ^= true;
    Occurrence old = *tied;
    tied->value = other->value;
    tied->constraint = candidate->register_class;
    tied->last = true;
    other->value = old.value;
    other->last = old.last;
  }
}

static Web *prepare(Coalescer *coalescer, ValueId id) {
  const Value *value = value_at(coalescer->allocation, id);
  Web *web = &coalescer->webs[id];
  if (web->count) return web;
  uint32_t first = value->first_segment, end = first + value->segment_count;
  for (uint32_t at = first; at < end; at++) coalescer->links[at] = (Link){at - 1, at + 1};
  coalescer->links[first].previous = coalescer->links[end - 1].next = END;
  *web = (Web){first, first, value->segment_count, 0};
  return web;
}

/* Finds where each segment of `small` would go. False if one overlaps `large`. */
static bool find_anchors(Coalescer *coalescer, const Web *small, Web *large) {
  Allocation *allocation = coalescer->allocation;
  const Segment *segments = allocation->segments.items;
  const Link *links = coalescer->links;
  int64_t allowance = allocation->budget > 0 ? INT64_MAX : SHORT_SEARCH, work = 0;
  uint32_t before = large->finger, at = small->first;
  for (; before != END && segments[before].start > segments[at].start && work < allowance; work++)
    before = links[before].previous;
  uint32_t after = before == END ? large->first : links[before].next;
  for (; at != END && work < allowance; work++) {
    if (after != END && segments[after].start <= segments[at].start) {
      before = after;
      after = links[after].next;
      continue;
    }
    if (before != END && segments[before].end > segments[at].start) break;
    if (after != END && segments[after].start < segments[at].end) break;
    coalescer->anchors[at] = before;
    at = links[at].next;
  }
  if (before != END) large->finger = before;
  allocation->budget -= work / 8;
  return at == END;
}

static void merge_lists(Coalescer *coalescer, const Web *small, Web *large) {
  Link *links = coalescer->links;
  uint32_t last = END, last_anchor = END;
  for (uint32_t at = small->first, next; at != END; last = at, at = next) {
    next = links[at].next;
    uint32_t anchor = coalescer->anchors[at];
    uint32_t before = last != END && anchor == last_anchor ? last : anchor;
    uint32_t *forward = before == END ? &large->first : &links[before].next;
    links[at] = (Link){before, *forward};
    if (*forward != END) links[*forward].previous = at;
    *forward = at;
    last_anchor = anchor;
  }
  large->finger = last;
  large->count += small->count;
}

static void try_join(Coalescer *coalescer, const Copy *copy) {
  Allocation *allocation = coalescer->allocation;
  Occurrence *from = occurrence_at(allocation, copy->from),
             *to = occurrence_at(allocation, copy->to);
  ValueId small = web_of(allocation, from->value), large = web_of(allocation, to->value);
  if (small != large) {
    const Value *first = value_at(allocation, small), *second = value_at(allocation, large);
    if (!from->last || first->homed || second->homed) return;
    if (first->register_class != second->register_class) return;
    if (prepare(coalescer, small)->count > prepare(coalescer, large)->count) {
      ValueId swapped = small;
      small = large;
      large = swapped;
    }
    if (coalescer->webs[small].rival == large) return;
    if (!find_anchors(coalescer, &coalescer->webs[small], &coalescer->webs[large])) {
      coalescer->webs[small].rival = large;
      return;
    }
    merge_lists(coalescer, &coalescer->webs[small], &coalescer->webs[large]);
    value_at(allocation, small)->web = large;
    value_at(allocation, small)->merged = value_at(allocation, large)->merged = true;
  }
  value_at(allocation, from->value)->remade = false;
  from->idle = true;
  to->idle = to->kind == OCCURRENCE_INCOMING;
}

static void join_copies(Coalescer *coalescer) {
  Allocation *allocation = coalescer->allocation;
  KeyedList order = {0};
  LIST_RESERVE(allocation->arena, order, allocation->copies.count);
  for (uint32_t i = 0; i < allocation->copies.count; i++) {
    const Copy *copy = &allocation->copies.items[i];
    if (copy->from < FIRST_OCCURRENCE || copy->to < FIRST_OCCURRENCE) continue;
    const Occurrence *from = occurrence_at(allocation, copy->from);
    if (from->kind != OCCURRENCE_SOURCE) continue;
    /* A copy on an edge costs a jump too, and a constant is as cheap to make as to copy. */
    const FlowBlock *block = flow_block_at(allocation, from->position);
    float weight = block->frequency * (block->is_edge ? 2 : 1);
    uint32_t rank = value_at(allocation, from->value)->remade ? 0 : sort_logarithm(weight, 0);
    order.items[order.count++] = (Keyed){UINT32_MAX - rank, i};
  }
  sort_keyed(allocation->arena, &order);
  for (uint32_t i = 0; i < order.count; i++)
    try_join(coalescer, &allocation->copies.items[order.items[i].item]);
}

static inline Segment *segments_of_web(const Coalescer *coalescer, ValueId id, Segment **room,
                                       uint32_t *count) {
  const Allocation *allocation = coalescer->allocation;
  const Value *value = value_at(allocation, id);
  *count = value->merged ? coalescer->webs[id].count : value->segment_count;
  if (!value->merged) return &allocation->segments.items[value->first_segment];
  Segment *segments = *room, *next = segments;
  for (uint32_t at = coalescer->webs[id].first; at != END; at = coalescer->links[at].next)
    *next++ = allocation->segments.items[at];
  *room = next;
  return segments;
}

/* The piece of a web has the number of its value; other values have an empty one. */
static void make_pieces(const Coalescer *coalescer) {
  Allocation *allocation = coalescer->allocation;
  Arena *arena = allocation->arena;
  uint32_t count = allocation->values.count, merged_segments = 1;
  LIST_RESERVE(arena, allocation->pieces, count + count / 4);
  allocation->pieces.count = count;
  Piece *pieces = allocation->pieces.items;
  for (ValueId id = 1; id < count; id++) {
    Value *value = value_at(allocation, id);
    if (!value->merged) continue;
    value->web = web_of(allocation, id);
    merged_segments += value->segment_count;
    if (value->web != id)
      value_at(allocation, value->web)->occurrence_count += value->occurrence_count;
  }
  OccurrenceId *occurrences = ARENA_ARRAY(arena, OccurrenceId, allocation->occurrences.count);
  Segment *room = ARENA_ARRAY(arena, Segment, merged_segments);
  for (ValueId id = 0; id < count; id++) {
    const Value *value = value_at(allocation, id);
    Piece *piece = &pieces[id];
    *piece = (Piece){.occurrences = occurrences, .web = id, .where = NO_REGISTER};
    if (value->web != id) continue;
    piece->segments = segments_of_web(coalescer, id, &room, &piece->segment_count);
    occurrences += value->occurrence_count;
  }
  /* Occurrences are in order but for those of one step. */
  for (OccurrenceId id = FIRST_OCCURRENCE; id < allocation->occurrences.count; id++) {
    const Occurrence *occurrence = occurrence_at(allocation, id);
    if (occurrence->kind >= OCCURRENCE_REMAKE) continue;
    Piece *piece = &pieces[value_at(allocation, occurrence->value)->web];
    OccurrenceId *place = &piece->occurrences[piece->occurrence_count++];
    for (; place > piece->occurrences &&
           occurrence_at(allocation, place[-1])->position > occurrence->position;
         place--)
      *place = place[-1];
    *place = id;
  }
}

void allocation_coalesce(Allocation *allocation) {
  Arena *arena = allocation->arena;
  Coalescer coalescer = {.allocation = allocation,
                         .links = ARENA_ARRAY(arena, Link, allocation->segments.count + 1),
                         .anchors = ARENA_ARRAY(arena, uint32_t, allocation->segments.count + 1),
                         .webs = ARENA_ZEROED(arena, Web, allocation->values.count)};
  if (allocation->commutables.count) commute(allocation);
  /* A second return from `setjmp` may read a value that seemed dead, so its slot must be its own.
   */
  if (!allocation->returns_twice) join_copies(&coalescer);
  make_pieces(&coalescer);
}
