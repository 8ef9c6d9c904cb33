/* Known bits and sign bits, computed together.

   An entry records the depth that its search reached before it was cut off, and serves any later
   question that asks for no more. A pass that goes operands first therefore finds each operand
   cached, and sees further than the bound. */
#include "core/graph/known.h"
#include "core/graph/access.h"
#include "core/graph/module.h"
#include "core/support/bits.h"

enum { SEARCH_DEPTH = 6, PHI_DEPTH = 3, WIDEST_PHI = 8, COMPLETE = 1000 };

/* The state of one node's computation. */
typedef struct Query {
  Function *function;
  NodeId node;
  unsigned width, depth;
  unsigned reached; /* The least depth among the operands that were asked. */
  uint64_t mask;
} Query;

static KnownEntry lookup(Function *function, NodeId node, unsigned depth);

static inline KnownEntry facts(uint64_t zero, uint64_t one, unsigned sign_bits) {
  return (KnownEntry){{zero, one}, (uint16_t)sign_bits, COMPLETE};
}

static inline unsigned least(unsigned first, unsigned second) {
  return first < second ? first : second;
}
static inline unsigned most(unsigned first, unsigned second) {
  return first > second ? first : second;
}

/* How many top bits of a lane are set in `bits`. */
static inline unsigned leading(uint64_t bits, unsigned width) {
  return width - bit_length(~bits & low_mask(width));
}

/* What is known of a value that is at most `maximum`. */
static inline KnownEntry at_most(uint64_t maximum) {
  return facts(~low_mask(bit_length(maximum)), 0, 1);
}

static inline KnownEntry meet(KnownEntry first, KnownEntry second) {
  return facts(first.bits.zero & second.bits.zero, first.bits.one & second.bits.one,
               least(first.sign_bits, second.sign_bits));
}

static KnownEntry operand(Query *query, uint32_t index) {
  KnownEntry entry =
      lookup(query->function, node_operand(query->function, query->node, index), query->depth - 1);
  query->reached = least(query->reached, entry.depth);
  return entry;
}

static KnownEntry all_operands(Query *query, uint32_t first, uint32_t end) {
  for (uint32_t i = first; i < end; i++) {
    Type type = node_type(query->function, node_operand(query->function, query->node, i));
    /* Selection, and a lane that travels in a wider integer, leave operands of another width. */
    if (type_bits(type) != query->width) return facts(0, 0, 1);
  }
  KnownEntry entry = operand(query, first);
  while (++first < end && (entry.bits.zero || entry.bits.one || entry.sign_bits > 1))
    entry = meet(entry, operand(query, first));
  return entry;
}

/* Whether each lane of the shuffle is one of its first operand. */
static bool draws_on_first(const Function *function, NodeId shuffle) {
  NodeId mask = node_operand(function, shuffle, 2);
  uint32_t lanes = type_lanes(node_type(function, node_operand(function, shuffle, 0)));
  if (node_op(function, mask) != OP_CONST_VECTOR) return false;
  for (uint32_t lane = 0; lane < node_at(function, mask)->count; lane++) {
    const Node *index = node_at(function, node_operand(function, mask, lane));
    if (index->op != OP_CONST || index->bits >= lanes) return false;
  }
  return true;
}

/* A bit of a sum is known where both addends and the carry into it are. The carries are bounded by
   those of the largest and the smallest possible sum. */
static KnownEntry sum(const Query *query, bool subtract, KnownEntry left, KnownEntry right) {
  KnownBits a = left.bits, b = subtract ? (KnownBits){right.bits.one, right.bits.zero} : right.bits;
  uint64_t largest = ~a.zero + ~b.zero + subtract, smallest = a.one + b.one + subtract;
  uint64_t carries = ~(largest ^ a.zero ^ b.zero) | (smallest ^ a.one ^ b.one);
  uint64_t known = (a.zero | a.one) & (b.zero | b.one) & carries;
  KnownEntry entry = facts(~largest & known, smallest & known,
                           most(least(left.sign_bits, right.sign_bits), 2) - 1);
  if (node_at(query->function, query->node)->flags & FLAG_NSW) {
    uint64_t sign = (uint64_t)1 << (query->width - 1) & ~known;
    entry.bits.zero |= a.zero & b.zero & sign;
    entry.bits.one |= a.one & b.one & sign;
  }
  return entry;
}

static KnownEntry product(const Query *query, KnownEntry left, KnownEntry right) {
  uint64_t maximum,
      zero = low_mask(trailing_zeros(~left.bits.zero) + trailing_zeros(~right.bits.zero));
  if (!__builtin_mul_overflow(~left.bits.zero & query->mask, ~right.bits.zero & query->mask,
                              &maximum))
    zero |= at_most(maximum).bits.zero;
  unsigned needed = 2 * (query->width + 1) - left.sign_bits - right.sign_bits;
  return facts(zero, 0, needed > query->width ? 1 : query->width - needed + 1);
}

static KnownEntry shift(const Query *query, Opcode op, KnownEntry value, KnownBits amount) {
  unsigned width = query->width;
  uint64_t zero = value.bits.zero, one = value.bits.one, largest = ~amount.zero & query->mask;
  if (amount.one >= width) return facts(0, 0, 1);
  unsigned by = (unsigned)amount.one;
  if (largest != amount.one) {
    /* Only the run at the end that the value moves away from survives an unknown amount. */
    uint64_t run =
        op == OP_SHL ? low_mask(trailing_zeros(~zero)) : ~low_mask(width - leading(zero, width));
    if (op == OP_SHL && largest < leading(zero, width)) {
      uint64_t top = at_most((~zero & query->mask) << largest).bits.zero;
      return facts(run << by | low_mask(by) | top, 0, 1);
    }
    zero &= run;
    one = op == OP_ASHR ? one & ~low_mask(width - leading(one, width)) : 0;
  }
  if (op == OP_SHL)
    return facts(zero << by | low_mask(by), one << by,
                 value.sign_bits > largest ? value.sign_bits - (unsigned)largest : 1);
  if (op == OP_LSHR) return facts(zero >> by | ~low_mask(width - by), one >> by, 1);
  return facts((uint64_t)(sign_extend(zero, width) >> by),
               (uint64_t)(sign_extend(one, width) >> by), least(width, value.sign_bits + by));
}

/* The low `bits` bits of a value, extended to the query's width. */
static KnownEntry extend(const Query *query, Opcode op, KnownEntry value, unsigned bits) {
  uint64_t zero = value.bits.zero & low_mask(bits), one = value.bits.one & low_mask(bits);
  if (op == OP_AEXT) return facts(zero, one, 1);
  if (op == OP_ZEXT) return facts(zero | ~low_mask(bits), one, 1);
  return facts((uint64_t)sign_extend(zero, bits), (uint64_t)sign_extend(one, bits),
               query->width - bits + 1);
}

static KnownEntry cast(Query *query, const Node *record) {
  unsigned from =
      type_bits(node_type(query->function, node_operand(query->function, query->node, 0)));
  KnownEntry value = operand(query, 0);
  if (from >= query->width) {
    unsigned dropped = from - query->width;
    return facts(value.bits.zero, value.bits.one,
                 value.sign_bits > dropped ? value.sign_bits - dropped : 1);
  }
  if (record->op != OP_SEXT)
    return extend(query,
                  record->op == OP_AEXT || record->op == OP_EXTRACTELEMENT ? OP_AEXT : OP_ZEXT,
                  value, from);
  KnownEntry entry = extend(query, OP_SEXT, value, from);
  entry.sign_bits += value.sign_bits - 1;
  return entry;
}

static KnownEntry binary(Query *query, Opcode op) {
  KnownEntry left = operand(query, 0), right = operand(query, 1);
  KnownBits a = left.bits, b = right.bits;
  unsigned sign_bits = least(left.sign_bits, right.sign_bits), width = query->width;
  uint64_t largest = ~a.zero & query->mask, largest_right = ~b.zero & query->mask;
  KnownEntry entry = meet(left, right);
  switch (op) {
  case OP_BAND: return facts(a.zero | b.zero, a.one & b.one, sign_bits);
  case OP_BOR: return facts(a.zero & b.zero, a.one | b.one, sign_bits);
  case OP_BXOR:
    return facts((a.zero & b.zero) | (a.one & b.one), (a.zero & b.one) | (a.one & b.zero),
                 sign_bits);
  case OP_ADD:
  case OP_PTRADD:
  case OP_SUB: return sum(query, op == OP_SUB, left, right);
  case OP_MUL: return product(query, left, right);
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR: return shift(query, op, left, b);
  case OP_UMULH: return at_most((uint64_t)((Unsigned128)largest * largest_right >> width));
  case OP_UDIV: return at_most(b.one ? largest / b.one : largest);
  case OP_UREM:
    return at_most(largest_right && largest_right - 1 < largest ? largest_right - 1 : largest);
  case OP_USUB_SAT: return at_most(largest);
  case OP_SREM:
    return facts(a.zero & ~low_mask(width - leading(a.zero, width)), 0,
                 most(left.sign_bits, right.sign_bits));
  case OP_UMIN:
    entry.bits.zero |= at_most(largest < largest_right ? largest : largest_right).bits.zero;
    return entry;
  case OP_SMAX: entry.bits.zero |= (a.zero | b.zero) & (uint64_t)1 << (width - 1); return entry;
  default: return entry;
  }
}

static KnownEntry phi(Query *query, const Node *record) {
  if (!record->count || record->count > WIDEST_PHI) return facts(0, 0, 1);

  bool deep_enough = query->depth >= PHI_DEPTH;
  query->depth = least(query->depth, PHI_DEPTH);
  KnownEntry entry = all_operands(query, 0, record->count);
  if (deep_enough) query->reached = COMPLETE;
  return entry;
}

static KnownEntry compute(Query *query) {
  Function *function = query->function;
  const Node *record = node_at(function, query->node);
  unsigned width = query->width, bits = access_bits(record->attribute);
  const KnownEntry unknown = facts(0, 0, 1);
  KnownEntry value, entry;
  switch (record->op) {
  case OP_BAND:
  case OP_BOR:
  case OP_BXOR:
  case OP_ADD:
  case OP_PTRADD:
  case OP_SUB:
  case OP_MUL:
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR:
  case OP_UMULH:
  case OP_UDIV:
  case OP_UREM:
  case OP_USUB_SAT:
  case OP_SREM:
  case OP_UMIN:
  case OP_UMAX:
  case OP_SMIN:
  case OP_SMAX: return binary(query, record->op);
  case OP_ZEXT:
  case OP_SEXT:
  case OP_AEXT:
  case OP_TRUNC:
  case OP_PTRTOINT:
  case OP_INTTOPTR: return cast(query, record);
  case OP_SEXT_INREG:
  case OP_ASSERT_SEXT:
    value = operand(query, 0);
    entry = extend(query, OP_SEXT, value, bits);
    entry.sign_bits = (uint16_t)most(entry.sign_bits, value.sign_bits);
    return entry;
  case OP_ASSERT_ZEXT: return extend(query, OP_ZEXT, operand(query, 0), bits);
  case OP_ZLOAD: return extend(query, OP_ZEXT, unknown, bits);
  case OP_SLOAD: return extend(query, OP_SEXT, unknown, bits);
  case OP_MASKED_ZLOAD:
  case OP_ZGATHER: return meet(extend(query, OP_ZEXT, unknown, bits), operand(query, 2));
  case OP_CTPOP:
    return at_most((unsigned)__builtin_popcountll(~operand(query, 0).bits.zero & query->mask));
  case OP_CTLZ:
  case OP_CTTZ: return at_most(record->flags & FLAG_ZERO_POISON ? width - 1 : width);
  case OP_BSWAP:
    value = operand(query, 0);
    return facts(__builtin_bswap64(value.bits.zero) >> (64 - width),
                 __builtin_bswap64(value.bits.one) >> (64 - width), 1);
  case OP_ABS:
    value = operand(query, 0);
    if (value.sign_bits > 1) return facts(~low_mask(width - value.sign_bits + 1), 0, 1);
    return facts(record->flags & FLAG_NSW ? ~low_mask(width - 1) : 0, 0, 1);
  case OP_SELECT: return all_operands(query, 1, 3);
  case OP_PHI: return phi(query, record);
  case OP_FREEZE:
    return known_well_defined(function, node_operand(function, query->node, 0)) ? operand(query, 0)
                                                                                : unknown;

  case OP_SPLAT:
  case OP_EXTRACTELEMENT: return cast(query, record);
  case OP_SHUFFLEVECTOR:
    return draws_on_first(function, query->node) ? all_operands(query, 0, 1) : unknown;
  case OP_INSERTELEMENT: return all_operands(query, 0, 2);
  case OP_CONST_VECTOR:
  case OP_BUILD_VECTOR:
  case OP_CONCAT: return all_operands(query, 0, record->count);
  case OP_FRAME_SLOT: {
    const Slot *slot = &function->slots.items[record->attribute];
    return facts(slot->kind == SLOT_LOCAL ? low_mask(slot->alignment_log2) : 0, 0, 1);
  }
  case OP_GLOBAL_ADDRESS: {
    const Symbol *symbol = symbol_at(function->module, record->attribute);
    return facts(symbol->kind == SYMBOL_VARIABLE ? low_mask(symbol->alignment_log2) : 0, 0, 1);
  }
  }
  if (opcode_info[record->op].swapped) return facts(0, 0, width);
  return opcode_info[record->op].typing == TYPING_ATOMIC ? extend(query, OP_ZEXT, unknown, bits)
                                                         : unknown;
}

/* Cuts the facts to the width, and lets each kind tell the other what it can. */
static inline KnownEntry finish(KnownEntry entry, unsigned width) {
  entry.bits.zero &= low_mask(width);
  entry.bits.one &= low_mask(width) & ~entry.bits.zero;
  unsigned zeros = leading(entry.bits.zero, width), ones = leading(entry.bits.one, width);
  entry.sign_bits = (uint16_t)most(entry.sign_bits, most(zeros, ones));
  return entry;
}

static KnownEntry lookup(Function *function, NodeId node, unsigned depth) {
  const Node *record = node_at(function, node);
  unsigned width = type_bits(record->type);
  if (width > 64 || !(type_is_integer(record->type) || type_is_pointer(record->type)))
    return facts(0, 0, 1);
  if (record->op == OP_CONST) return finish(facts(~record->bits, record->bits, 1), width);
  if (record->marks & MARK_KNOWN && function->known.items[node].depth >= depth)
    return function->known.items[node];
  if (!depth) return (KnownEntry){.sign_bits = 1};
  Query query = {function, node, width, depth, COMPLETE, low_mask(width)};
  KnownEntry entry = finish(compute(&query), width);
  entry.depth = (uint16_t)least(query.reached + 1, COMPLETE);
  LIST_RESERVE(function->arena, function->known, function->nodes.count);
  function->known.count = function->nodes.count;
  node_at(function, node)->marks |= MARK_KNOWN;
  return function->known.items[node] = entry;
}

KnownBits known_bits(Function *function, NodeId node) {
  return lookup(function, node, SEARCH_DEPTH).bits;
}

unsigned known_sign_bits(Function *function, NodeId node) {
  return lookup(function, node, SEARCH_DEPTH).sign_bits;
}

void known_forget(Function *function, NodeId node) {
  IndexList *stack = &function->stack;
  uint32_t base = stack->count;
  for (;; node = stack->items[--stack->count]) {
    if (node_at(function, node)->marks & MARK_KNOWN) {
      node_at(function, node)->marks &= ~(unsigned)MARK_KNOWN;
      FOR_EACH_USE(function, node, use) {
        NodeId user = function->uses.items[use].user;
        if (node_at(function, user)->marks & MARK_KNOWN) LIST_PUSH(function->arena, *stack, user);
      }
    }
    if (stack->count == base) return;
  }
}
