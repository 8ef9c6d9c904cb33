/* Makes a tree of the entries that have been read. Metadata may name anything anywhere, so this is
   where it gets the shape that the writer of DWARF relies on: scopes do not lead back to
   themselves, a block or a local lies in a function, and a type is a type. */
#include "core/llvm/debug_reader.h"

static bool is_type(unsigned tag) {
  return tag != TAG_NONE && tag != TAG_BLOCK && tag != TAG_FUNCTION && tag != TAG_NAMESPACE &&
         tag != TAG_VARIABLE && tag != TAG_PARAMETER;
}

static bool can_nest(unsigned tag) {
  return tag == TAG_FUNCTION || tag == TAG_NAMESPACE || tag == TAG_STRUCT || tag == TAG_CLASS ||
         tag == TAG_UNION;
}

static const char *position_of(const DebugReader *debug, DebugId id) {
  return debug->positions.items[id] ? debug->positions.items[id] : debug->reader->lexer.text;
}

/* Its parent is settled. `homes` has, for a block, the function around it. */
static void settle(DebugReader *debug, DebugId id, DebugId *homes) {
  DebugInfo *info = debug->info;
  DebugEntry *entry = debug_entry(info, id);
  const DebugEntry *parent = debug_entry(info, entry->parent);
  if (!is_type(debug_entry(info, entry->type)->tag)) entry->type = 0;
  bool is_element = !debug->positions.items[id] && !entry->symbol;
  homes[id] = entry->tag == TAG_BLOCK ? homes[entry->parent] : id;
  if (entry->tag == TAG_BLOCK || entry->flags & DEBUG_LOCAL) {
    if (parent->tag != TAG_BLOCK && parent->tag != TAG_FUNCTION)
      debug_fault(debug, position_of(debug, id), "this lies in no function");
    if (!entry->file) entry->file = parent->file;
  } else if (!is_element) {
    entry->parent = homes[entry->parent];
    if (!can_nest(debug_entry(info, entry->parent)->tag)) entry->parent = 0;
  }
  if (entry->tag == TAG_MEMBER_POINTER && !is_type(debug_entry(info, entry->other)->tag))
    entry->other = 0;
  if (entry->tag == TAG_FUNCTION && !entry->file)
    entry->file = debug_file(debug->reader->module, "", 0);
}

void debug_link_entries(DebugReader *debug) {
  enum { UNSEEN, ON_PATH, SETTLED };
  DebugInfo *info = debug->info;
  IndexList *path = &debug->reader->stack;
  uint8_t *states = ARENA_ZEROED(debug->reader->arena, uint8_t, info->entries.count);
  DebugId *homes = ARENA_ZEROED(debug->reader->arena, DebugId, info->entries.count);
  states[0] = SETTLED;
  for (DebugId id = 1; id < info->entries.count && !debug->is_faulty; id++) {
    uint32_t base = path->count;
    DebugId outer = id;
    for (; states[outer] == UNSEEN; outer = debug_entry(info, outer)->parent) {
      states[outer] = ON_PATH;
      reader_push(debug->reader, outer);
    }
    if (states[outer] == ON_PATH)
      debug_fault(debug, position_of(debug, outer), "this lies within itself");
    while (path->count > base) {
      DebugId inner = path->items[--path->count];
      settle(debug, inner, homes);
      states[inner] = SETTLED;
    }
    unsigned tag = debug_entry(info, id)->tag;
    if (tag != TAG_NONE && tag != TAG_BLOCK) debug_link(info, id);
  }
}
