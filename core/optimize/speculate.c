/* Poison needs no care here: it does harm only at a use, and the uses stay where they were. */
#include "core/optimize/speculate.h"
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/support/bits.h"

enum { NODES_TO_LOOK_BACK = 64 };

static bool is_plain_access(const Function *function, NodeId node) {
  return access_address(function, node) && access_is_plain(node_at(function, node));
}

bool speculate_may_stop(const Function *function, NodeId node) {
  unsigned traits = node_traits(function, node);
  Opcode op = node_op(function, node);
  if (!(traits & TRAIT_EFFECT) || op == OP_JUMP || op == OP_BR || op == OP_SWITCH) return false;
  if (op == OP_CALL) return ~call_hints(function, node) & (HINT_WILL_RETURN | HINT_NO_UNWIND);
  return !access_is_plain(node_at(function, node)) ||
         !(op == OP_STORE || op == OP_MEMCPY || op == OP_MEMMOVE || op == OP_MEMSET ||
           op == OP_PREFETCH || opcode_is_marker(op));
}

bool speculate_is_total(const Function *function, NodeId node) {
  Opcode op = node_op(function, node);
  bool is_signed = op == OP_SDIV || op == OP_SREM;
  if (!is_signed && op != OP_UDIV && op != OP_UREM) return true;
  const Node *divisor = node_at(function, node_operand(function, node, 1));
  unsigned bits = type_bits(divisor->type);
  return divisor->op == OP_CONST && bits <= 64 && divisor->bits &&
         !(is_signed && divisor->bits == low_mask(bits));
}

static void limit_alignment(unsigned *alignment_log2, unsigned known, int64_t offset) {
  if (trailing_zeros((uint64_t)offset) < known) known = trailing_zeros((uint64_t)offset);
  if (known < *alignment_log2) *alignment_log2 = known;
}

/* Any effect that is no plain write may free memory, or let another thread do so. */
static bool may_free(const Function *function, NodeId node) {
  Opcode op = node_op(function, node);
  return op == OP_CALL || speculate_may_stop(function, node);
}

bool speculate_can_read(Function *function, const Location *location, NodeId place,
                        unsigned *alignment_log2) {
  unsigned known = 0;
  Location object = {.base = location->base, .size = object_size(function, location->base, &known)};
  if (location_covers(&object, location)) {
    limit_alignment(alignment_log2, known, location->offset);
    return true;
  }
  NodeId node = place;
  for (unsigned steps = 0; steps < NODES_TO_LOOK_BACK; steps++) {
    const EdgeList *edges = &block_at(function, node_at(function, node)->block)->predecessors;
    if (node_previous(function, node))
      node = node_previous(function, node);
    else if (edges->count == 1)
      node = block_at(function, edges->items[0].block)->last;
    else
      return false;
    if (may_free(function, node)) return false;
    if (!is_plain_access(function, node)) continue;
    Location earlier = {.size = access_bytes(function, node)};
    earlier.base = address_base(function, access_address(function, node), &earlier.offset);
    if (!location_covers(&earlier, location)) continue;
    limit_alignment(alignment_log2, access_alignment_log2(node_at(function, node)->attribute),
                    location->offset - earlier.offset);
    return true;
  }
  return false;
}
