/* Locals that are never live together become one slot.

   A local is live from a `lifetime_start` to a `lifetime_end`, on any path. Its address may have
   been computed long before, so where that is mentioned says nothing in general. But if no mention
   can come before a start, the local is live only from its mentions on. That lets these two share:

       char a[100], b[100];
       if (c) f(a); else f(b);

   Of two locals that are live together, one is live at a birth of the other: an event from which
   that one is live. So a walk from the births of each finds all conflicts. The walks share a budget
   that is linear in the function, the largest locals first; past it, a local keeps its own room.

   Sharers get the very same address node, so that later steps see which accesses overlap. */
#include "core/graph/builtin.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/lower.h"
#include "core/lower/steps.h"
#include <stdlib.h>

enum { LEAST_BUDGET = 200000, BUDGET_PER_NODE = 32 };

typedef struct Local {
  uint32_t slot;
  uint64_t size;
  bool has_start, born_at_start;
  IndexList starts, mentions; /* Events. */
  LIST(struct Local *) conflicts;
  struct Local *host;          /* Whose slot it takes. */
  const struct Local *seen_by; /* The last whose walk met it. */
  const struct Local *barred;  /* Of a host: the last that it cannot take in. */
} Local;

typedef enum EventKind { EVENT_START, EVENT_END, EVENT_MENTION, EVENT_RETURNS_TWICE } EventKind;

typedef struct Event {
  Local *local;
  uint32_t rank; /* Of its block. */
  EventKind kind;
} Event;

typedef struct Sharing {
  Function *function;
  Arena *arena;
  Local *locals;         /* By slot. */
  LIST(Event) events;    /* In the order of the blocks. */
  uint32_t *first_event; /* By rank, and one more. */
  const Local **entered; /* By rank: the last whose walk came in at the top. */
  IndexList waiting;     /* Ranks. */
  int64_t budget;
} Sharing;

static Local *local_at(const Sharing *sharing, NodeId address) {
  const Node *record = node_at(sharing->function, address);
  return record->op == OP_FRAME_SLOT ? &sharing->locals[record->attribute] : NULL;
}

/* Returns how many locals have a start; none if some start could be that of any. */
static uint32_t find_starts(const Sharing *sharing) {
  const Function *function = sharing->function;
  uint32_t count = 0;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    if (node_op(function, node) != OP_LIFETIME_START) continue;
    Local *local = local_at(sharing, node_operand(function, node, 0));
    if (!local) return 0;
    count += !local->has_start;
    local->has_start = true;
  }
  return count;
}

static void add_event(Sharing *sharing, Local *local, uint32_t rank, EventKind kind) {
  if (kind == EVENT_START) {
    LIST_PUSH(sharing->arena, local->starts, sharing->events.count);
    local->born_at_start |= local->mentions.count > 0;
  } else if (kind == EVENT_MENTION) {
    LIST_PUSH(sharing->arena, local->mentions, sharing->events.count);
  }
  LIST_PUSH(sharing->arena, sharing->events, (Event){local, rank, kind});
}

static void list_events(Sharing *sharing, bool returns_twice) {
  const Function *function = sharing->function;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    sharing->first_event[rank] = sharing->events.count;
    FOR_EACH_NODE(function, function->order.items[rank], node) {
      Opcode op = node_op(function, node);
      EventKind kind = op == OP_LIFETIME_START ? EVENT_START
                       : op == OP_LIFETIME_END ? EVENT_END
                                               : EVENT_MENTION;
      for (uint32_t index = 0; index < node_at(function, node)->count; index++) {
        Local *local = local_at(sharing, node_operand(function, node, index));
        if (local && local->has_start) add_event(sharing, local, rank, kind);
      }
      if (returns_twice && op == OP_CALL && lower_returns_twice(function, node))
        add_event(sharing, NULL, rank, EVENT_RETURNS_TWICE);
    }
  }
  sharing->first_event[function->order.count] = sharing->events.count;
}

/* A mention can come before a start that stands above it, if an edge leads back over that start. */
static void note_repeated_starts(const Sharing *sharing) {
  const Function *function = sharing->function;
  uint32_t highest = UINT32_MAX;
  for (uint32_t rank = function->order.count; rank--;) {
    const EdgeList *edges = &block_at(function, function->order.items[rank])->successors;
    for (uint32_t index = 0; index < edges->count; index++) {
      uint32_t to = block_at(function, edges->items[index].block)->rank;
      if (to < highest) highest = to;
    }
    if (highest > rank) continue;
    for (uint32_t at = sharing->first_event[rank]; at < sharing->first_event[rank + 1]; at++) {
      const Event *event = &sharing->events.items[at];
      if (event->kind == EVENT_START) event->local->born_at_start = true;
    }
  }
}

static bool is_birth(const Event *event) {
  return event->kind == (event->local->born_at_start ? EVENT_START : EVENT_MENTION);
}

/* Goes from the event `from` to the end of its block. False if the local must not share. */
static bool walk_block(Sharing *sharing, Local *local, uint32_t rank, uint32_t from) {
  const Function *function = sharing->function;
  for (uint32_t at = from; at < sharing->first_event[rank + 1]; at++) {
    const Event *event = &sharing->events.items[at];
    Local *other = event->local;
    /* A `longjmp` comes back here along no edge, perhaps from past the local's end. */
    if (event->kind == EVENT_RETURNS_TWICE || --sharing->budget < 0) return false;
    if (other == local && (event->kind == EVENT_END || is_birth(event))) return true;
    if (!is_birth(event) || other->seen_by == local) continue;
    other->seen_by = local;
    LIST_PUSH(sharing->arena, local->conflicts, other);
    LIST_PUSH(sharing->arena, other->conflicts, local);
  }
  const EdgeList *edges = &block_at(function, function->order.items[rank])->successors;
  for (uint32_t index = 0; index < edges->count; index++) {
    uint32_t next = block_at(function, edges->items[index].block)->rank;
    if (--sharing->budget < 0) return false;
    if (sharing->entered[next] == local) continue;
    sharing->entered[next] = local;
    LIST_PUSH(sharing->arena, sharing->waiting, next);
  }
  return true;
}

static bool find_conflicts(Sharing *sharing, Local *local) {
  const IndexList *births = local->born_at_start ? &local->starts : &local->mentions;
  sharing->waiting.count = 0;
  for (uint32_t index = 0; index < births->count; index++) {
    uint32_t birth = births->items[index];
    if (!walk_block(sharing, local, sharing->events.items[birth].rank, birth + 1)) return false;
  }
  while (sharing->waiting.count) {
    uint32_t rank = sharing->waiting.items[--sharing->waiting.count];
    if (!walk_block(sharing, local, rank, sharing->first_event[rank])) return false;
  }
  return true;
}

typedef LIST(Local *) LocalList;

/* The first of `hosts` that holds nothing in conflict with the local, or NULL. */
static Local *find_host(const Local *local, const LocalList *hosts) {
  for (uint32_t index = 0; index < local->conflicts.count; index++) {
    Local *host = local->conflicts.items[index]->host;
    if (host) host->barred = local;
  }
  for (uint32_t index = 0; index < hosts->count; index++)
    if (hosts->items[index]->barred != local) return hosts->items[index];
  return NULL;
}

static int largest_first(const void *first, const void *second) {
  const Local *one = *(Local *const *)first, *other = *(Local *const *)second;
  if (one->size != other->size) return one->size > other->size ? -1 : 1;
  return one->slot < other->slot ? -1 : 1;
}

/* Only locals of one exposure share, or an array would lie below a scalar. Returns whether any do.
 */
static bool choose_hosts(const PassRun *pass, Sharing *sharing, const LocalList *locals) {
  Function *function = sharing->function;
  LocalList hosts[EXPOSURE_COUNT] = {0};
  bool any = false;
  for (uint32_t index = 0; index < locals->count; index++) {
    Local *local = locals->items[index];
    if (!find_conflicts(sharing, local)) continue;
    Slot *slot = &function->slots.items[local->slot];
    local->host = find_host(local, &hosts[slot->exposure]);
    if (!local->host || !pass_fires(pass, graph_frame_slot(function, local->slot))) {
      local->host = local;
      LIST_PUSH(sharing->arena, hosts[slot->exposure], local);
      continue;
    }
    Slot *room = &function->slots.items[local->host->slot];
    if (room->alignment_log2 < slot->alignment_log2) room->alignment_log2 = slot->alignment_log2;
    slot->kind = SLOT_UNUSED;
    any = true;
  }
  return any;
}

/* The markers go, since those of one sharer say nothing of the others. */
static void move_to_hosts(const Sharing *sharing) {
  Function *function = sharing->function;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    if (opcode_is_marker(node_op(function, node))) graph_remove(function, node);
    for (uint32_t index = 0; index < node_at(function, node)->count; index++) {
      const Local *local = local_at(sharing, node_operand(function, node, index));
      if (local && local->host)
        graph_set_operand(function, node, index, graph_frame_slot(function, local->host->slot));
    }
  }
  for (uint32_t index = 0; index < function->locations.variables.count; index++) {
    SlotVariable *variable = &function->locations.variables.items[index];
    const Local *host = variable->home == HOME_SLOT ? sharing->locals[variable->slot].host : NULL;
    if (host) variable->slot = host->slot;
  }
}

static void share_slots(const PassRun *pass) {
  Function *function = pass->function;
  uint32_t in_memory = 0;
  for (uint32_t slot = 0; slot < function->slots.count; slot++)
    in_memory += function->slots.items[slot].kind == SLOT_LOCAL;
  if (in_memory < 2) return;
  Arena *arena = pass->temporary;
  cfg_analyze(function);
  Sharing sharing = {.function = function,
                     .arena = arena,
                     .locals = ARENA_ZEROED(arena, Local, function->slots.count),
                     .budget = LEAST_BUDGET + (int64_t)BUDGET_PER_NODE * function->nodes.count};
  if (find_starts(&sharing) < 2) return;

  bool returns_twice =
      symbol_at(function->module, function->symbol)->flags & SYMBOL_CALLS_RETURNS_TWICE;
  LocalList locals = {0};
  for (uint32_t slot = 0; slot < function->slots.count; slot++) {
    Local *local = &sharing.locals[slot];
    local->slot = slot;
    local->size = function->slots.items[slot].size;
    local->born_at_start = returns_twice;
    if (local->has_start && function->slots.items[slot].kind == SLOT_LOCAL)
      LIST_PUSH(arena, locals, local);
  }
  if (locals.count < 2) return;
  qsort((void *)locals.items, locals.count, sizeof *locals.items, largest_first);
  sharing.first_event = ARENA_ARRAY(arena, uint32_t, function->order.count + 1);
  sharing.entered = ARENA_ZEROED(arena, const Local *, function->order.count);
  list_events(&sharing, returns_twice);
  note_repeated_starts(&sharing);
  lower_rate_exposure(function);
  if (choose_hosts(pass, &sharing, &locals)) move_to_hosts(&sharing);
}

const Builtin builtin_share_slots = {
    .name = "share_slots", .run = share_slots, .needs = FORM_GENERIC, .leaves = FORM_GENERIC};
