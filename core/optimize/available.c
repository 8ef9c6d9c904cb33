/* Loads are filed by base and offset, and writes by base alone, as they may hold more than is asked
   for. Most loads find neither, and then memory need not be searched at all. */
#include "core/optimize/available.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/transform/bytes.h"

#define ANY_OFFSET INT64_MIN
enum { LONGEST_CHAIN = 24 };

typedef struct AccessEntry {
  int64_t offset;
  NodeId base, node;
  uint32_t next; /* The older entry in its bucket. Entry 0 is none. */
} AccessEntry;

static uint32_t *bucket_of(const Accesses *accesses, NodeId base, int64_t offset) {
  uint64_t hash = (base + ((uint64_t)offset << 20) + (offset < 0)) * 0x9e3779b97f4a7c15u;
  return &accesses->buckets.items[hash >> 32 & (accesses->buckets.count - 1)];
}

/* The entry with this key that is, or is older than, `entry`; or NULL. */
static const AccessEntry *match_from(const Accesses *accesses, uint32_t entry, NodeId base,
                                     int64_t offset) {
  for (unsigned steps = 0; entry && steps < LONGEST_CHAIN; steps++) {
    const AccessEntry *record = &accesses->entries.items[entry];
    if (record->base == base && record->offset == offset) return record;
    entry = record->next;
  }
  return NULL;
}

static const AccessEntry *newest(const Accesses *accesses, NodeId base, int64_t offset) {
  if (!accesses->buckets.count) return NULL;
  return match_from(accesses, *bucket_of(accesses, base, offset), base, offset);
}

static const AccessEntry *older(const Accesses *accesses, const AccessEntry *entry) {
  return match_from(accesses, entry->next, entry->base, entry->offset);
}

static void add_entry(Accesses *accesses, NodeId base, int64_t offset, NodeId node) {
  Function *function = accesses->function;
  if (!accesses->buckets.count) {
    uint32_t count = 16;
    while (count < function->nodes.count / 2) count *= 2;
    accesses->buckets = (IndexList){ARENA_ZEROED(function->scratch, uint32_t, count), count, count};
    LIST_PUSH(function->scratch, accesses->entries, (AccessEntry){0});
  }
  uint32_t *bucket = bucket_of(accesses, base, offset);
  LIST_PUSH(function->scratch, accesses->entries, (AccessEntry){offset, base, node, *bucket});
  *bucket = accesses->entries.count - 1;
}

static bool is_known_write(const Node *node) {
  return (node->op == OP_STORE || node->op == OP_MEMSET || node->op == OP_LIFETIME_START) &&
         access_is_plain(node);
}

void accesses_note(Accesses *accesses, NodeId node) {
  const Function *function = accesses->function;
  const Node *record = node_at(function, node);
  bool loads = opcode_is_load(record->op) && access_is_plain(record);
  if (!loads && !is_known_write(record)) return;
  int64_t offset = 0;
  NodeId base =
      address_base(function, node_operand(function, node, record->op == OP_STORE), &offset);
  if (loads ? bytes_accessed_type(function, node) : !newest(accesses, base, ANY_OFFSET))
    add_entry(accesses, base, loads ? offset : ANY_OFFSET, node);
}

bool accesses_may_supply(const Accesses *accesses, const Location *location, NodeId but) {
  const AccessEntry *load = newest(accesses, location->base, location->offset);
  return (load && (load->node != but || older(accesses, load))) ||
         newest(accesses, location->base, ANY_OFFSET);
}

static bool dominates(const Function *function, NodeId node, NodeId place) {
  BlockId home = node_at(function, node)->block, block = node_at(function, place)->block;
  if (home != block) return home && cfg_dominates(function, home, block);
  return node != place && node_comes_before(function, node, place);
}

/* A load of other lanes, or of more bytes, may be poison where this one is not. */
static bool load_supplies(const Function *function, NodeId load, Type type) {
  Type own = bytes_accessed_type(function, load);
  return type_bits(own) == type_bits(type) && type_lanes(own) == type_lanes(type);
}

/* Entries were noted in an order that puts dominators first, so the newest is the nearest. */
static NodeId dominating_load(const Accesses *accesses, const Location *location, Type type,
                              NodeId place) {
  const AccessEntry *entry = newest(accesses, location->base, location->offset);
  for (unsigned steps = 0; entry && steps < LONGEST_CHAIN; steps++) {
    if (dominates(accesses->function, entry->node, place) &&
        load_supplies(accesses->function, entry->node, type))
      return entry->node;
    entry = older(accesses, entry);
  }
  return 0;
}

static bool lies_before(const Function *function, Point point, NodeId node) {
  BlockId block = node_at(function, node)->block;
  if (point.block != block) return cfg_dominates(function, point.block, block);
  return !point.node || point.node == node || node_comes_before(function, point.node, node);
}

static bool write_supplies(Function *function, NodeId node, const Location *location) {
  if (!is_known_write(node_at(function, node)) ||
      (node_op(function, node) == OP_STORE && !bytes_accessed_type(function, node)))
    return false;
  Location written = location_of_access(function, node);
  return location_covers(&written, location);
}

NodeId accesses_find_source(Accesses *accesses, const Location *location, Type type, NodeId place,
                            Point *since) {
  Function *function = accesses->function;
  if (node_op(function, location->base) == OP_UNDEF) {
    if (since) *since = (Point){node_at(function, place)->block, place};
    return 0;
  }
  NodeId load = dominating_load(accesses, location, type, place);
  if (load && object_constant(function, location->object)) return load;
  if (!load && !since && !newest(accesses, location->base, ANY_OFFSET)) return 0;
  Point point = memory_unchanged_since(function, location, place, load, accesses->steps);
  if (since) *since = point;
  if (load && lies_before(function, point, load)) return load;
  return write_supplies(function, point.node, location) ? point.node : 0;
}

NodeId accesses_value(Function *function, NodeId source, const Location *location, Type type) {
  switch (node_op(function, source)) {
  case OP_LIFETIME_START: return graph_undef(function, type);
  case OP_MEMSET: return bytes_repeated(function, node_operand(function, source, 1), type);
  case OP_STORE: {
    uint32_t offset = (uint32_t)(location->offset - location_of_access(function, source).offset);
    return bytes_extract(function, bytes_accessed(function, source), offset, type);
  }
  default: {
    /* It may have been moved to where memory has another type, and now stands for both loads. */
    uint32_t *access = &node_at(function, source)->attribute;
    if (access_tag(*access) != location->tag) *access ^= access_of_tag(access_tag(*access));
    return bytes_extract(function, bytes_accessed(function, source), 0, type);
  }
  }
}
