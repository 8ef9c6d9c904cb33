/* The entries of one function: itself, the calls that were inlined in it, and the lexical blocks
   that have variables, each with the code that its rows cover and with its variables. */
#include "core/emit/dwarf.h"
#include "core/support/bits.h"

/* Deep scopes that take turns, or many copies of many variables, can multiply. doc/debugging.md
   states this. */
enum { MOST_ITEMS_LOG2 = 22 };

/* A scope in one inlined copy of its function. Instance 0 is the function itself. */
typedef struct Instance {
  DebugId scope;
  LocationId inlined_at;
  uint32_t parent, depth, first_child, last_child, next;
  uint32_t first_range, last_range;
} Instance;

typedef struct Range {
  uint32_t from, to, next;
} Range;

/* From a scope to its instance, and from a variable to its `SlotVariable`. */
typedef struct Binding {
  DebugId entry;
  LocationId inlined_at;
  uint32_t index;
} Binding;

typedef struct Scopes {
  const Emitter *emitter;
  Function *function;
  const DebugInfo *info;
  LIST(Instance) instances;
  LIST(Range) ranges;
  LIST(Binding) bindings; /* A hash table. */
  LIST(Binding) path;
  FunctionDwarf *dwarf;
  uint32_t items; /* Ranges and variables. */
} Scopes;

static void count_item(Scopes *scopes) {
  if (UNLIKELY(++scopes->items >> MOST_ITEMS_LOG2))
    function_fail(scopes->function,
                  "the debug information is past the limit of 2^%d ranges and variables",
                  MOST_ITEMS_LOG2);
}

static Binding *find_binding(const Scopes *scopes, DebugId entry, LocationId inlined_at) {
  for (uint32_t slot = (entry + 61 * inlined_at) * 0x9e3779b9U >> 7;; slot++) {
    Binding *binding = &scopes->bindings.items[slot & (scopes->bindings.capacity - 1)];
    if (!binding->entry || (binding->entry == entry && binding->inlined_at == inlined_at))
      return binding;
  }
}

static void add_binding(Scopes *scopes, Binding binding) {
  const Binding *old = scopes->bindings.items;
  uint32_t capacity = scopes->bindings.capacity;
  if (2 * ++scopes->bindings.count > capacity) {
    scopes->bindings.capacity = capacity ? 4 * capacity : 32;
    scopes->bindings.items =
        ARENA_ZEROED(scopes->function->scratch, Binding, scopes->bindings.capacity);
    for (uint32_t slot = 0; slot < capacity; slot++)
      if (old[slot].entry) *find_binding(scopes, old[slot].entry, old[slot].inlined_at) = old[slot];
  }
  *find_binding(scopes, binding.entry, binding.inlined_at) = binding;
}

static uint32_t add_instance(Scopes *scopes, Binding key, uint32_t parent) {
  uint32_t index = scopes->instances.count, depth = scopes->instances.items[parent].depth + 1;
  LIST_PUSH(scopes->function->scratch, scopes->instances,
            (Instance){key.entry, key.inlined_at, parent, depth, 0, 0, 0, 0, 0});
  Instance *instances = scopes->instances.items, *outer = &instances[parent];
  *(outer->last_child ? &instances[outer->last_child].next : &outer->first_child) = index;
  outer->last_child = index;
  return index;
}

/* Goes outward to a scope that is known, then makes the instances on the way back. */
static uint32_t instance_of(Scopes *scopes, const SourceLocation *location) {
  Binding key = {location->scope, location->inlined_at, 0};
  uint32_t instance = 0;
  for (;;) {
    const Binding *known = find_binding(scopes, key.entry, key.inlined_at);
    const DebugEntry *entry = debug_entry(scopes->info, key.entry);
    instance = known->index;
    if (known->entry || (entry->tag == TAG_FUNCTION && !key.inlined_at)) break;
    LIST_PUSH(scopes->function->scratch, scopes->path, key);
    const SourceLocation *call = location_record(scopes->function, key.inlined_at);
    key = entry->tag == TAG_BLOCK ? (Binding){entry->parent, key.inlined_at, 0}
                                  : (Binding){call->scope, call->inlined_at, 0};
  }
  while (scopes->path.count) {
    key = scopes->path.items[--scopes->path.count];
    const DebugEntry *entry = debug_entry(scopes->info, key.entry);
    if (entry->tag == TAG_FUNCTION || entry->first_child)
      instance = add_instance(scopes, key, instance);
    key.index = instance;
    add_binding(scopes, key);
  }
  return instance;
}

static void open_range(Scopes *scopes, Instance *instance, uint32_t address) {
  count_item(scopes);
  uint32_t index = scopes->ranges.count;
  LIST_PUSH(scopes->function->scratch, scopes->ranges, (Range){address, address, 0});
  *(instance->last_range ? &scopes->ranges.items[instance->last_range].next
                         : &instance->first_range) = index;
  instance->last_range = index;
}

/* The code leaves one instance for another. Those around both go on. */
static void cross(Scopes *scopes, uint32_t from, uint32_t to, uint32_t address) {
  Instance *instances = scopes->instances.items;
  while (from != to) {
    if (instances[from].depth >= instances[to].depth) {
      scopes->ranges.items[instances[from].last_range].to = address;
      from = instances[from].parent;
    } else {
      open_range(scopes, &instances[to], address);
      to = instances[to].parent;
    }
  }
}

static void find_ranges(Scopes *scopes, uint32_t size) {
  const EmitterState *state = scopes->emitter->state;
  const SourceLocation *last = location_record(scopes->function, 0);
  uint32_t current = 0;
  open_range(scopes, scopes->instances.items, 0);
  scopes->ranges.items[scopes->instances.items->first_range].to = size;
  for (uint32_t index = 0; index < state->rows.count; index++) {
    const Row *row = &state->rows.items[index];
    const SourceLocation *location = location_record(scopes->function, row->location);
    if (location->scope == last->scope && location->inlined_at == last->inlined_at) continue;
    uint32_t instance = instance_of(scopes, location);
    cross(scopes, current, instance, row->spot.offset);
    current = instance;
    last = location;
  }
  cross(scopes, current, 0, size);
}

/* An abbreviation's code is 1, plus 8 times the role, plus a bit for each choice. */
typedef enum Role { ROLE_FUNCTION, ROLE_INLINED, ROLE_BLOCK, ROLE_VARIABLE, ROLE_PARAMETER } Role;
enum { HAS_CHILDREN = 1, HAS_RANGES = 2 };
enum { HAS_NAME = 1, HAS_TYPE = 2, HAS_PLACE = 4 };

DieShape dwarf_fixed_shape(uint32_t code) {
  static const DieShape roles[] = {
      {ATTRIBUTE_BIT(AT_ORIGIN) | ATTRIBUTE_BIT(AT_FRAME_BASE), TAG_FUNCTION, 0},
      {ATTRIBUTE_BIT(AT_ORIGIN) | ATTRIBUTE_BIT(AT_CALL_FILE) | ATTRIBUTE_BIT(AT_CALL_LINE) |
           ATTRIBUTE_BIT(AT_CALL_COLUMN),
       TAG_INLINED, 0},
      {0, TAG_BLOCK, 0},
      {ATTRIBUTE_BIT(AT_FILE) | ATTRIBUTE_BIT(AT_LINE), TAG_VARIABLE, 0},
      {ATTRIBUTE_BIT(AT_FILE) | ATTRIBUTE_BIT(AT_LINE), TAG_PARAMETER, 0}};
  unsigned role = (code - 1) / 8, choices = (code - 1) % 8;
  DieShape shape = roles[role];
  if (role < ROLE_VARIABLE) {
    shape.has_children = choices & HAS_CHILDREN;
    shape.attributes |= choices & HAS_RANGES ? ATTRIBUTE_BIT(AT_RANGES)
                                             : ATTRIBUTE_BIT(AT_LOW) | ATTRIBUTE_BIT(AT_LENGTH);
    return shape;
  }
  if (choices & HAS_NAME) shape.attributes |= ATTRIBUTE_BIT(AT_NAME);
  if (choices & HAS_TYPE) shape.attributes |= ATTRIBUTE_BIT(AT_TYPE);
  if (choices & HAS_PLACE) shape.attributes |= ATTRIBUTE_BIT(AT_IN_FRAME);
  return shape;
}

static inline void put_fixed(Scopes *scopes, Die *die, Role role, unsigned choices) {
  uint32_t code = 1 + 8 * role + choices;
  die->shape = dwarf_fixed_shape(code);
  piece_die(&scopes->dwarf->pieces[DWARF_INFO], code, die);
}

static void bind_variables(Scopes *scopes) {
  const Function *function = scopes->function;
  for (uint32_t index = function->locations.variables.count; index--;) {
    const SlotVariable *variable = &function->locations.variables.items[index];
    if (variable->home != HOME_SLOT || !variable->variable) continue;
    if (function->slots.items[variable->slot].kind != SLOT_UNUSED &&
        debug_entry(scopes->info, variable->variable)->flags & DEBUG_LOCAL)
      add_binding(scopes, (Binding){variable->variable, variable->inlined_at, index});
  }
}

static void put_variable(Scopes *scopes, DebugId id, LocationId inlined_at) {
  const DebugEntry *entry = debug_entry(scopes->info, id);
  const Binding *binding = find_binding(scopes, id, inlined_at);
  count_item(scopes);
  Die die;
  die.values[AT_NAME].text = entry->name;
  die.values[AT_FILE].number = entry->file;
  die.values[AT_LINE].number = entry->line;
  die.values[AT_TYPE].number = entry->type;
  if (binding->entry) {
    const SlotVariable *variable = &scopes->function->locations.variables.items[binding->index];
    const Slot *slot = &scopes->function->slots.items[variable->slot];
    int64_t base = slot->kind == SLOT_INCOMING ? 0 : scopes->emitter->locals_from_frame;
    die.values[AT_IN_FRAME].number = (uint64_t)(base + slot->offset + variable->offset);
  }
  put_fixed(scopes, &die, entry->tag == TAG_PARAMETER ? ROLE_PARAMETER : ROLE_VARIABLE,
            (entry->name ? HAS_NAME : 0) | (entry->type ? HAS_TYPE : 0) |
                (binding->entry ? HAS_PLACE : 0));
}

/* A list begins by making the function's start its base. */
static uint32_t put_ranges(Scopes *scopes, const Instance *instance) {
  Piece *piece = &scopes->dwarf->pieces[DWARF_RANGES];
  uint32_t start = (uint32_t)piece->bytes.size;
  buffer_fill(&piece->bytes, UINT8_MAX, 8);
  piece_hole(piece, HOLE_ADDRESS, 0, 0);
  for (uint32_t index = instance->first_range; index; index = scopes->ranges.items[index].next) {
    piece_hole(piece, HOLE_OFFSET, 0, scopes->ranges.items[index].from);
    piece_hole(piece, HOLE_OFFSET, 0, scopes->ranges.items[index].to);
  }
  buffer_fill(&piece->bytes, 0, 16);
  return start;
}

static DebugId next_local(const DebugInfo *info, DebugId id) {
  while (id && !(debug_entry(info, id)->flags & DEBUG_LOCAL)) id = debug_entry(info, id)->next;
  return id;
}

/* With its variables. Gives whether a list of children is open. */
static bool put_instance(Scopes *scopes, const Instance *instance) {
  const DebugInfo *info = scopes->info;
  const DebugEntry *entry = debug_entry(info, instance->scope);
  const SourceLocation *call = location_record(scopes->function, instance->inlined_at);
  const Range *range = &scopes->ranges.items[instance->first_range];
  DebugId local = next_local(info, entry->first_child);
  bool has_children = local || instance->first_child;
  Die die;
  die.values[AT_ORIGIN].number = instance->scope;
  die.values[AT_LOW].number = range->from;
  die.values[AT_LENGTH].number = range->to;
  die.values[AT_RANGES].number = range->next ? put_ranges(scopes, instance) : 0;
  die.values[AT_CALL_FILE].number = debug_entry(info, call->scope)->file;
  die.values[AT_CALL_LINE].number = call->line;
  die.values[AT_CALL_COLUMN].number = call->column;
  die.values[AT_FRAME_BASE].number = 0;
  Role role = entry->tag == TAG_BLOCK ? ROLE_BLOCK : instance->depth ? ROLE_INLINED : ROLE_FUNCTION;
  put_fixed(scopes, &die, role, (has_children ? HAS_CHILDREN : 0) | (range->next ? HAS_RANGES : 0));
  for (; local; local = next_local(info, debug_entry(info, local)->next))
    put_variable(scopes, local, instance->inlined_at);
  return has_children;
}

static void put_instances(Scopes *scopes) {
  const Instance *instances = scopes->instances.items;
  Buffer *bytes = &scopes->dwarf->pieces[DWARF_INFO].bytes;
  uint32_t index = 0;
  do {
    bool is_open = put_instance(scopes, &instances[index]);
    if (instances[index].first_child) {
      index = instances[index].first_child;
      continue;
    }
    if (is_open) buffer_byte(bytes, 0);
    for (; index && !instances[index].next; index = instances[index].parent) buffer_byte(bytes, 0);
    index = instances[index].next;
  } while (index);
}

static void keep_piece(Piece *piece, Arena *arena) {
  piece->bytes.bytes = arena_copy(arena, piece->bytes.bytes, piece->bytes.size);
  piece->holes.items = arena_copy(arena, piece->holes.items, piece->holes.count * sizeof(Hole));
}

const FunctionDwarf *dwarf_describe_function(const Emitter *emitter, uint32_t size, Arena *arena) {
  /* An empty range would end the list that it is in. */
  if (!emitter->state->rows.count || !size) return NULL;
  Function *function = emitter->function;
  FunctionDwarf *dwarf = ARENA_ARRAY(arena, FunctionDwarf, 1);
  for (size_t index = 0; index < COUNT_OF(dwarf->pieces); index++)
    dwarf->pieces[index] =
        (Piece){.bytes = {.arena = function->scratch}, .is_listed = emitter->listing};
  dwarf_describe_lines(emitter, size, &dwarf->pieces[DWARF_LINES]);

  Scopes scopes = {.emitter = emitter,
                   .function = function,
                   .info = emitter->module->debug_info,
                   .dwarf = dwarf};
  LIST_PUSH(function->scratch, scopes.instances, (Instance){.scope = function->locations.function});
  LIST_PUSH(function->scratch, scopes.ranges, (Range){0});
  add_binding(&scopes, (Binding){.entry = function->locations.function});
  bind_variables(&scopes);
  find_ranges(&scopes, size);
  put_instances(&scopes);
  for (size_t index = 0; index < COUNT_OF(dwarf->pieces); index++)
    keep_piece(&dwarf->pieces[index], arena);
  return dwarf;
}
