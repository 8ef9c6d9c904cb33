/* Two locations are apart if their offsets from one pointer are, if their objects differ, or if
   their types may not share memory. */
#include "core/analysis/alias.h"
#include "core/graph/access.h"
#include "core/graph/known.h"

/* Offsets and sizes below this are added without a thought for overflow. */
#define MODEST ((int64_t)1 << 48)
enum { ADDRESS_SEARCH = 6 };

typedef enum Touch { TOUCH_READ, TOUCH_WRITE } Touch;

Location location_at(Function *function, NodeId address, uint64_t size) {
  Location location = {.size = size};
  location.base = address_base(function, address, &location.offset);
  location.object = object_of_address(function, location.base);
  return location;
}

static bool is_block_operation(Opcode op) {
  return op == OP_MEMCPY || op == OP_MEMMOVE || op == OP_MEMSET;
}

static Location block_operand(Function *function, NodeId node, uint32_t operand) {
  const Node *size = node_at(function, node_operand(function, node, 2));
  return location_at(function, node_operand(function, node, operand),
                     size->op == OP_CONST ? size->bits : UNKNOWN_SIZE);
}

Location location_of_source(Function *function, NodeId copy) {
  return block_operand(function, copy, 1);
}

static Location anywhere_near(Function *function, NodeId address) {
  return (Location){.object = object_of_address(function, address), .size = UNKNOWN_SIZE};
}

Location location_of_access(Function *function, NodeId node) {
  NodeId address = access_address(function, node);
  if (address) {
    Location location = location_at(function, address, access_bytes(function, node));
    location.tag = access_tag(node_at(function, node)->attribute);
    return location;
  }
  Opcode op = node_op(function, node);
  if (is_block_operation(op)) return block_operand(function, node, 0);
  if (!opcode_is_marker(op)) return (Location){.size = UNKNOWN_SIZE};
  address = node_operand(function, node, 0);
  const Node *slot = node_at(function, address);
  return slot->op == OP_FRAME_SLOT
             ? location_at(function, address, function->slots.items[slot->attribute].size)
             : anywhere_near(function, address);
}

/* Two declarations may be names for one variable, and so may what replaces a weak definition. */
static bool is_own_variable(const Function *function, NodeId object) {
  const Symbol *symbol = symbol_at(function->module, node_at(function, object)->attribute);
  return symbol->flags & SYMBOL_DEFINED && symbol->linkage != LINKAGE_WEAK;
}

static bool objects_may_overlap(Function *function, NodeId first, NodeId second) {
  if (first == second) return true;
  if (!first || !second) return object_escapes(function, first | second);
  ObjectKind one = object_kind(function, first), other = object_kind(function, second);
  if (one >= OBJECT_LOCAL || other >= OBJECT_LOCAL) return false;
  return one != OBJECT_VARIABLE || other != OBJECT_VARIABLE ||
         !(is_own_variable(function, first) || is_own_variable(function, second));
}

/* The bytes from `low` up to `high`, counted from `root`, hold the location. */
typedef struct Extent {
  NodeId root;
  int64_t low, high;
} Extent;

static bool is_modest(int64_t number) { return number > -MODEST && number < MODEST; }

/* Steps back over the indexes that known bits put a bound on, as in `record.bytes[i & 15]`. */
static Extent extent_of(Function *function, const Location *location) {
  int64_t size = location->size < (uint64_t)MODEST ? (int64_t)location->size : 64 * MODEST;
  Extent extent = {location->base, location->offset, location->offset + size};
  for (unsigned i = 0; i < ADDRESS_SEARCH && node_op(function, extent.root) == OP_PTRADD; i++) {
    KnownBits step = known_bits(function, node_operand(function, extent.root, 1));
    int64_t least = (int64_t)step.one, most = (int64_t)~step.zero;
    if (least > most || (least < 0) != (most < 0) || !is_modest(least) || !is_modest(most)) break;
    extent =
        (Extent){node_operand(function, extent.root, 0), extent.low + least, extent.high + most};
  }
  return extent;
}

static bool offsets_may_overlap(Function *function, const Location *first, const Location *second) {
  if (!first->base || !second->base || !is_modest(first->offset) || !is_modest(second->offset) ||
      node_op(function, first->base) == OP_UNDEF)
    return true;
  if (first->base == second->base)
    return first->offset <= second->offset
               ? first->size > (uint64_t)(second->offset - first->offset)
               : second->size > (uint64_t)(first->offset - second->offset);
  if (first->object != second->object ||
      (node_op(function, first->base) != OP_PTRADD && node_op(function, second->base) != OP_PTRADD))
    return true;
  Extent one = extent_of(function, first), other = extent_of(function, second);
  return one.root != other.root || (one.low < other.high && other.low < one.high);
}

/* Whether what `inner` is accessed through may be the part of `outer` that that accesses. */
static bool may_lie_within(const AliasTag *outer, const AliasTag *inner) {
  for (uint32_t i = 0; i < outer->count; i++)
    if (outer->path[i].type == inner->path[0].type &&
        (outer->path[i].offset == inner->path[0].offset || i >= outer->accessed ||
         !inner->accessed))
      return true;
  return false;
}

/* Types with different roots are of different languages, and say nothing of each other. */
static bool types_may_overlap(const Module *module, uint32_t first, uint32_t second) {
  if (!first || !second || first == second) return true;
  const AliasTag *one = &module->alias_tags[first], *other = &module->alias_tags[second];
  return !one->count || !other->count ||
         one->path[one->count - 1].type != other->path[other->count - 1].type ||
         may_lie_within(one, other) || may_lie_within(other, one);
}

/* Offsets from one base overrule types, so that plain type punning does what it seems to. */
bool locations_may_overlap(Function *function, const Location *first, const Location *second) {
  return objects_may_overlap(function, first->object, second->object) &&
         (first->base == second->base ||
          types_may_overlap(function->module, first->tag, second->tag)) &&
         offsets_may_overlap(function, first, second);
}

static bool may_point_near(Function *function, NodeId pointer, const Location *location) {
  return type_is_pointer(node_type(function, pointer)) &&
         objects_may_overlap(function, object_of_address(function, pointer), location->object);
}

static bool call_may_touch(Function *function, NodeId call, const Location *location, Touch touch) {
  bool reads = touch == TOUCH_READ;
  uint32_t hints = call_hints(function, call);
  if (function->types_legal || (!reads && call == location->object) ||
      symbol_at(function->module, function->symbol)->flags & SYMBOL_CALLS_RETURNS_TWICE)
    return true;
  if (!(hints & (reads ? HINT_NO_OTHER_READ : HINT_NO_OTHER_WRITE)) &&
      object_escapes(function, location->object))
    return true;
  bool spares_arguments = hints & (reads ? HINT_NO_ARGUMENT_READ : HINT_NO_ARGUMENT_WRITE);
  for (uint32_t i = 1; i < node_at(function, call)->count; i++) {
    if (!may_point_near(function, node_operand(function, call, i), location)) continue;
    unsigned flags = call_argument_flags(function, call, i);
    if (flags & PART_BY_VALUE
            ? reads
            : !spares_arguments && !(flags & (reads ? PART_NO_READ : PART_NO_WRITE)))
      return true;
  }
  return false;
}

/* It reaches what has escaped, and what its operands point into. */
static bool stranger_may_touch(Function *function, NodeId node, const Location *location) {
  if (node == location->object || object_escapes(function, location->object)) return true;
  for (uint32_t i = 0; i < node_at(function, node)->count; i++)
    if (may_point_near(function, node_operand(function, node, i), location)) return true;
  return false;
}

static bool access_overlaps(Function *function, NodeId node, const Location *location) {
  Location own = location_of_access(function, node);
  return locations_may_overlap(function, &own, location);
}

/* Another thread's stores become visible at an atomic operation. A volatile access is only kept in
   order with others of its kind, but what it reads may have changed. */
static bool may_touch(Function *function, NodeId id, const Location *location, Touch touch) {
  const Node *node = node_at(function, id);
  Opcode op = node->op;
  unsigned traits = node_traits(function, id);
  if (!(traits & (touch == TOUCH_READ ? TRAIT_READS | TRAIT_EFFECT : TRAIT_EFFECT))) return false;
  if (node->flags & FLAG_ATOMIC) return stranger_may_touch(function, id, location);
  if (opcode_is_load(op)) return access_overlaps(function, id, location);
  if (op == OP_STORE || op == OP_MEMSET || opcode_is_marker(op))
    return (touch == TOUCH_WRITE || node->flags & FLAG_VOLATILE) &&
           access_overlaps(function, id, location);
  switch (op) {
  case OP_MEMCPY:
  case OP_MEMMOVE: {
    Location own = block_operand(function, id, touch == TOUCH_READ);
    return locations_may_overlap(function, &own, location);
  }
  case OP_CALL: return call_may_touch(function, id, location, touch);
  case OP_RET:
  case OP_RESUME:
    return touch == TOUCH_READ && object_kind(function, location->object) != OBJECT_LOCAL;
  case OP_JUMP:
  case OP_BR:
  case OP_SWITCH:
  case OP_JUMP_TABLE:
  case OP_INDIRECTBR:
  case OP_INVOKE:
  case OP_UNREACHABLE:
  case OP_PREFETCH: return false;
  default: return stranger_may_touch(function, id, location);
  }
}

bool alias_may_read(Function *function, NodeId node, const Location *location) {
  return may_touch(function, node, location, TOUCH_READ);
}

bool alias_may_write(Function *function, NodeId node, const Location *location) {
  return may_touch(function, node, location, TOUCH_WRITE) &&
         !object_constant(function, location->object);
}

/* Types and `noalias` promise only that what is written is not reached in another way. */
static bool reads_may_overlap(Function *function, Location first, Location second) {
  first.tag = second.tag = 0;
  if (object_kind(function, first.object) == OBJECT_UNIQUE ||
      object_kind(function, second.object) == OBJECT_UNIQUE)
    return offsets_may_overlap(function, &first, &second);
  return locations_may_overlap(function, &first, &second);
}

bool alias_may_share_bytes(Function *function, NodeId first, NodeId second) {
  if (!access_may_alias(function, first, second)) return false;
  if (!access_address(function, first)) {
    if (!access_address(function, second)) return true;
    return alias_may_share_bytes(function, second, first);
  }
  Location own = location_of_access(function, first);
  if (access_address(function, second)) {
    Location other = location_of_access(function, second);
    /* A store may give memory a new type. */
    if (node_op(function, first) == OP_STORE && node_op(function, second) == OP_STORE)
      own.tag = other.tag = 0;
    return node_op(function, first) == OP_STORE || node_op(function, second) == OP_STORE
               ? locations_may_overlap(function, &own, &other)
               : reads_may_overlap(function, own, other);
  }
  if (!(node_traits(function, second) & TRAIT_EFFECT) ||
      (node_op(function, first) != OP_STORE && object_kind(function, own.object) == OBJECT_UNIQUE))
    return true;
  return alias_may_read(function, second, &own) || alias_may_write(function, second, &own);
}
