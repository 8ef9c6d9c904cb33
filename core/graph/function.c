/* A function's storage: making, emptying and copying it. */
#include "core/graph/cfg.h"
#include "core/graph/module.h"
#include "core/graph/pack.h"
#include "core/target/target.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void graph_reserve(Function *function, uint32_t count) {
  size_t needed = (size_t)function->nodes.count + count;
  if (needed > function->place_capacity)
    function->places = list_grow(function->arena, function->places, &function->place_capacity,
                                 needed, sizeof(Place));
  LIST_RESERVE(function->arena, function->nodes, function->place_capacity);
}

/* Drops all that lives in the scratch arena or belongs to one pass. */
static void forget_passes(Function *function) {
  const Target *target = function->module->target;
  function->traits = target ? target->tables->traits : untargeted_traits;
  function->floating = function->shared = (IndexList){0};
  function->order.count = function->known.count = function->stack.count = 0;
  function->orphans.count = function->queue.count = 0;
  function->edges_changed = true;
  function->watching = false;
  function->share_from = 0;
  function->build_hook = NULL;
  function->build_wanted = NULL;
  function->frame = NULL;
  function->machine = NULL;
  function->frequencies = NULL;
  function->objects = NULL;
  function->memory_ssa = NULL;
  function->to_inline = (IndexList){0};
  function->growth = 0;
  function->callee = NULL;
  function->cursor_block = ENTRY_BLOCK;
  function->cursor = 0;
}

void function_clear(Function *function) {
  forget_passes(function);
  function->nodes.count = function->uses.count = function->blocks.count = 0;
  function->words.count = function->slots.count = function->jump_tables.count = 0;
  function->symbol = function->signature = function->state_count = 0;
  function->types_legal = function->is_protected = false;
  Locations *locations = &function->locations;
  locations->of_nodes.count = locations->table.count = locations->variables.count = 0;
  locations->function = locations->latest = 0;
  graph_reserve(function, 1);
  function->places[0] = (Place){0};
  function->nodes.items[function->nodes.count++] = (Node){0};
  LIST_PUSH(function->arena, function->uses, (Use){0});
  LIST_PUSH(function->arena, function->blocks, (Block){0});
  cfg_add_block(function);
}

void function_init(Function *function, Module *module, Arena *arena, Arena *scratch) {
  *function =
      (Function){.context = module->context, .module = module, .arena = arena, .scratch = scratch};
  function_clear(function);
}

#define COPY_LIST(arena, to, from)                                                                 \
  do {                                                                                             \
    LIST_RESERVE(arena, to, (from).count);                                                         \
    (to).count = (from).count;                                                                     \
    if ((from).count) memcpy((to).items, (from).items, (from).count * sizeof *(from).items);       \
  } while (0)

static inline Edge *own_edges(EdgeList *edges, Edge *room) {
  for (uint32_t i = 0; i < edges->count; i++) room[i] = edges->items[i];
  edges->items = room;
  edges->capacity = edges->count;
  return room + edges->count;
}

/* A list that is large enough to grow in place needs a block of its own. */
static void copy_edges(Function *function) {
  enum { LONGEST_SHARING = 16 };
  size_t total = 0;
  Block *first = block_at(function, ENTRY_BLOCK), *end = block_at(function, function->blocks.count);
  for (const Block *block = first; block < end; block++)
    total += 2 * (size_t)block->successors.count;
  Edge *room = ARENA_ARRAY(function->scratch, Edge, total);
  for (Block *block = first; block < end; block++) {
    EdgeList *lists[] = {&block->predecessors, &block->successors};
    for (unsigned i = 0; i < COUNT_OF(lists); i++)
      if (LIKELY(lists[i]->count <= LONGEST_SHARING))
        room = own_edges(lists[i], room);
      else
        own_edges(lists[i], ARENA_ARRAY(function->scratch, Edge, lists[i]->count));
  }
}

static void copy_all_but_nodes(Function *to, const Function *from) {
  to->context = from->context;
  to->module = from->module;
  to->symbol = from->symbol;
  to->signature = from->signature;
  to->types_legal = from->types_legal;
  to->is_protected = from->is_protected;
  to->state_count = from->state_count;
  forget_passes(to);

  COPY_LIST(to->arena, to->blocks, from->blocks);
  COPY_LIST(to->arena, to->words, from->words);
  COPY_LIST(to->arena, to->slots, from->slots);
  COPY_LIST(to->arena, to->locations.table, from->locations.table);
  COPY_LIST(to->arena, to->locations.variables, from->locations.variables);
  to->locations.function = from->locations.function;
  to->locations.latest = 0;
  COPY_LIST(to->arena, to->jump_tables, from->jump_tables);
  for (uint32_t index = 0; index < to->jump_tables.count; index++) {
    JumpTable *table = &to->jump_tables.items[index];
    table->entries = arena_copy(to->scratch, table->entries, table->count * sizeof *table->entries);
  }
  COPY_LIST(to->arena, to->order, from->order);
  to->edges_changed = from->edges_changed;
  copy_edges(to);
}

const NodeId *function_pack(Function *to, const Function *from) {
  to->blocks.items = arena_allocate_apart(to->arena, from->blocks.count * sizeof(Block));
  to->blocks.capacity = from->blocks.count;
  copy_all_but_nodes(to, from);
  return function_pack_nodes(to, from);
}

void function_release(Function *body) {
  if (!body->packed) return;
  arena_release(body->arena, body->packed->nodes);
  arena_release(body->arena, body->blocks.items);
  body->packed = NULL;
  body->blocks.count = 0;
}

void function_copy(Function *to, const Function *from) {
  REQUIRE(from->context, from->blocks.count);
  copy_all_but_nodes(to, from);
  COPY_LIST(to->arena, to->locations.of_nodes, from->locations.of_nodes);
  if (from->packed) {
    function_unpack_nodes(to, from->packed);
    return;
  }
  to->nodes.count = 0;
  graph_reserve(to, from->nodes.count);
  COPY_LIST(to->arena, to->nodes, from->nodes);
  memcpy(to->places, from->places, from->nodes.count * sizeof(Place));
  COPY_LIST(to->arena, to->uses, from->uses);
  to->floating = from->floating;
  to->floating.items =
      arena_copy(to->scratch, from->floating.items, from->floating.capacity * sizeof(NodeId));
  /* The cache of known bits stays behind, so its marks must too. */
  if (from->known.count)
    for (NodeId node = 0; node < to->nodes.count; node++) node_at(to, node)->marks = 0;
}

void function_fail(const Function *function, const char *format, ...) {
  char message[sizeof function->context->message];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  const Symbol *symbol = symbol_at(function->module, function->symbol);
  if (!symbol->line)
    context_fail(function->context, "%s: in @%s: %s", function->module->name, symbol->name,
                 message);
  context_fail(function->context, "%s:%u:%u: in @%s: %s", function->module->name, symbol->line,
               symbol->column, symbol->name, message);
}

uint32_t graph_add_slot(Function *function, SlotKind kind, uint64_t size, unsigned alignment_log2,
                        int64_t offset) {
  LIST_PUSH(function->arena, function->slots,
            (Slot){.size = size,
                   .offset = offset,
                   .kind = (uint8_t)kind,
                   .alignment_log2 = (uint8_t)alignment_log2});
  return function->slots.count - 1;
}
