/* Aliasing rests on two facts: accesses at known offsets from one base overlap only if their ranges
   do, and a pointer made by `ptradd` from one object never reaches another. */
#include "core/graph/access.h"
#include "core/graph/module.h"
#include "core/support/bits.h"

/* The bounds of the walks along an address and along a block. */
enum { ADDRESS_SEARCH = 8, BLOCK_SEARCH = 128 };

uint32_t access_part(uint32_t access, int64_t offset, unsigned bits) {
  unsigned alignment = access_alignment_log2(access), kept = trailing_zeros((uint64_t)offset);
  return access_make(bits, kept < alignment ? kept : alignment, access_ordering(access));
}

NodeId access_address(const Function *function, NodeId node) {
  Opcode op = node_op(function, node);
  if (opcode_is_selected(op)) return 0;
  unsigned typing = opcode_info[op].typing;
  if (typing == TYPING_STORE) return node_operand(function, node, 1);
  return typing == TYPING_LOAD || typing == TYPING_ATOMIC ? node_operand(function, node, 0) : 0;
}

uint32_t access_bytes(const Function *function, NodeId node) {
  NodeId value = node_op(function, node) == OP_STORE ? node_operand(function, node, 0) : node;
  unsigned lanes = type_lanes(node_type(function, value));
  return (access_bits(node_at(function, node)->attribute) * lanes + 7) / 8;
}

NodeId address_base(const Function *function, NodeId address, int64_t *offset) {
  for (unsigned i = 0; i < ADDRESS_SEARCH && node_op(function, address) == OP_PTRADD; i++) {
    const Node *step = node_at(function, node_operand(function, address, 1));
    if (step->op != OP_CONST) break;
    *offset = (int64_t)((uint64_t)*offset + step->bits);
    address = node_operand(function, address, 0);
  }
  return address;
}

bool address_distance(const Function *function, NodeId from, NodeId to, int64_t *distance) {
  int64_t start = 0, end = 0;
  NodeId base = address_base(function, from, &start);
  if (base != address_base(function, to, &end) || node_op(function, base) == OP_UNDEF) return false;
  *distance = (int64_t)((uint64_t)end - (uint64_t)start);
  return true;
}

/* The local slot or the variable that an address points into, or 0. Once types are legal, `ptradd`
   no longer tells a pointer from an integer that was added to it, so only constant steps count. */
static NodeId object_of(const Function *function, NodeId address) {
  int64_t offset = 0;
  address = address_base(function, address, &offset);
  for (unsigned i = 0; !function->types_legal && i < ADDRESS_SEARCH; i++)
    if (node_op(function, address) == OP_PTRADD) address = node_operand(function, address, 0);
  const Node *record = node_at(function, address);
  if (record->op == OP_FRAME_SLOT)
    return function->slots.items[record->attribute].kind == SLOT_LOCAL ? address : 0;
  if (record->op != OP_GLOBAL_ADDRESS) return 0;
  const Symbol *symbol = symbol_at(function->module, record->attribute);
  bool is_own = symbol->kind == SYMBOL_VARIABLE && symbol->flags & SYMBOL_DEFINED &&
                symbol->linkage != LINKAGE_WEAK;
  return is_own ? address : 0;
}

static bool is_marker(const Function *function, NodeId node) {
  return opcode_is_marker(node_op(function, node));
}

static NodeId touched_address(const Function *function, NodeId node) {
  return is_marker(function, node) ? node_operand(function, node, 0)
                                   : access_address(function, node);
}

bool access_may_alias(const Function *function, NodeId first, NodeId second) {
  NodeId from = touched_address(function, first), to = touched_address(function, second);
  if (!from || !to) return true;
  int64_t distance;
  if (!is_marker(function, first) && !is_marker(function, second) &&
      address_distance(function, from, to, &distance))
    return distance < (int64_t)access_bytes(function, first) &&
           distance > -(int64_t)access_bytes(function, second);
  NodeId one = object_of(function, from), other = object_of(function, to);
  return !one || !other || one == other;
}

NodeId access_previous_effect(const Function *function, NodeId node) {
  for (unsigned steps = 0; steps < BLOCK_SEARCH; steps++) {
    node = node_previous(function, node);
    if (!node || (node_traits(function, node) & TRAIT_EFFECT && !is_marker(function, node)))
      return node;
  }
  return 0;
}

static bool obstructs(const Function *function, NodeId node, NodeId access, const NodeId *ignored,
                      uint32_t ignored_count) {
  unsigned conflicts =
      node_op(function, access) == OP_STORE ? TRAIT_EFFECT | TRAIT_READS : TRAIT_EFFECT;
  if (!(node_traits(function, node) & conflicts)) return false;
  for (uint32_t i = 0; i < ignored_count; i++)
    if (ignored[i] == node) return false;
  return !access_is_plain(node_at(function, node)) || access_may_alias(function, access, node);
}

bool access_can_move(const Function *function, NodeId access, NodeId place, const NodeId *ignored,
                     uint32_t ignored_count) {
  if (access == place) return true;
  const Node *record = node_at(function, access);
  if (record->block != node_at(function, place)->block || !access_is_plain(record)) return false;
  if (record->op != OP_STORE && function->places[access].state == function->places[place].state)
    return true;
  bool down = node_comes_before(function, access, place);
  NodeId node = down ? node_next(function, access) : place, end = down ? place : access;
  for (unsigned steps = 0; node != end; node = node_next(function, node))
    if (!node || ++steps > BLOCK_SEARCH ||
        obstructs(function, node, access, ignored, ignored_count))
      return false;
  return true;
}
