/* A slot is cut wherever an access begins or ends, so that as a rule each access is made of whole
   pieces. A struct that the ABI has packed into an integer or a short vector thus falls into its
   fields. Copies carry cuts and types from one slot to the other, so that both divide alike.

   A float, a pointer or a full vector that is stored as such is solid: it is not cut, as putting it
   together at each use would cost more than taking the odd part out. */
#include "core/optimize/partition.h"
#include "core/analysis/object.h"
#include "core/graph/access.h"
#include "core/transform/bytes.h"

enum { CUT = 1, INSIDE_SOLID = 2, STARTS_SOLID = 4 };
enum { WORD_BYTES = 8, VECTOR_BYTES = 16, COPY_ROUNDS = 6 };

/* What the accesses say of one byte. */
typedef struct Byte {
  Type type; /* The best for a piece that begins here. */
  uint32_t marks;
} Byte;

typedef struct Layout {
  Byte *bytes; /* With one more for the end. NULL until it is accessed. */
  bool stays_whole, is_loaded, is_copied, is_passed;
} Layout;

/* Some bytes of a slot; `layout` is NULL if they are elsewhere. */
typedef struct Range {
  Layout *layout;
  uint32_t offset, size;
} Range;

typedef struct Copy {
  Range from, to;
} Copy;

typedef struct Survey {
  Function *function;
  PartitionLimits limits;
  Layout *layouts; /* By slot. */
  LIST(Copy) copies;
} Survey;

static Layout *layout_at(const Survey *survey, NodeId address, int64_t *offset) {
  const Node *base = node_at(survey->function, address_base(survey->function, address, offset));
  return base->op == OP_FRAME_SLOT ? &survey->layouts[base->attribute] : NULL;
}

/* Cuts at both ends. An access that leaves its slot is on a path that is never taken. */
static Range cut_range(const Survey *survey, NodeId address, uint64_t size) {
  int64_t offset = 0;
  Layout *layout = layout_at(survey, address, &offset);
  if (!layout) return (Range){0};
  uint64_t total = survey->function->slots.items[layout - survey->layouts].size;
  if (total > survey->limits.bytes || size > total || (uint64_t)offset > total - size) {
    layout->stays_whole = true;
    return (Range){0};
  }
  if (!layout->bytes) layout->bytes = ARENA_ZEROED(survey->function->scratch, Byte, total + 1);
  layout->bytes[offset].marks |= CUT;
  layout->bytes[(uint64_t)offset + size].marks |= CUT;
  return (Range){layout, (uint32_t)offset, (uint32_t)size};
}

/* The shortest type has the best chance to fit the piece, and an integer says least. */
static bool offer_type(Byte *byte, Type type) {
  if (!type || byte->marks & STARTS_SOLID) return false;
  bool is_better = !byte->type || type_bytes(type) < type_bytes(byte->type) ||
                   (type_bytes(type) == type_bytes(byte->type) &&
                    byte->type == type_integer(8 * type_bytes(type)) && !type_is_integer(type));
  if (is_better) byte->type = type;
  return is_better;
}

static bool note_access(const Survey *survey, NodeId node) {
  const Function *function = survey->function;
  Type type = bytes_accessed_type(function, node);
  if (!type || !access_is_plain(node_at(function, node))) return false;
  Range range = cut_range(survey, access_address(function, node), type_bytes(type));
  if (!range.layout) return false;
  Byte *bytes = &range.layout->bytes[range.offset];
  bool stores = node_op(function, node) == OP_STORE;
  range.layout->is_loaded |= !stores;
  /* Spare bits would be lost in a piece of such a type. */
  if (type_bits(type) % 8) type = type_integer(8 * range.size);
  if (type_is_vector(type) && range.size < VECTOR_BYTES) type = type_lane(type);
  for (uint32_t at = 0; at < range.size; at += type_bytes(type)) {
    bytes[at].marks |= CUT;
    offer_type(&bytes[at], type);
    if (!stores || bytes[at].marks & STARTS_SOLID || type == type_integer(type_bits(type)))
      continue;
    bytes[at].type = type;
    bytes[at].marks |= STARTS_SOLID;
    for (uint32_t i = 1; i < type_bytes(type); i++) bytes[at + i].marks |= INSIDE_SOLID;
  }
  return true;
}

static bool note_block_operation(Survey *survey, NodeId node, uint32_t operand) {
  Function *function = survey->function;
  const Node *size = node_at(function, node_operand(function, node, 2));
  if (size->op != OP_CONST || !access_is_plain(node_at(function, node))) return false;
  Range range = cut_range(survey, node_operand(function, node, operand), size->bits);
  if (!range.layout || operand == 0) return range.layout;
  range.layout->is_copied = true;
  Range to = cut_range(survey, node_operand(function, node, 0), size->bits);
  if (to.layout) LIST_PUSH(function->scratch, survey->copies, (Copy){range, to});
  return true;
}

static bool note_argument(const Survey *survey, NodeId call, uint32_t operand) {
  const Function *function = survey->function;
  if (!operand) return false;
  const Part *part =
      &signature_at(function->module, node_at(function, call)->attribute)->arguments[operand - 1];
  if (!(part->flags & PART_BY_VALUE)) return false;
  Range range = cut_range(survey, node_operand(function, call, operand), part->size);
  if (range.layout) range.layout->is_passed = true;
  return range.layout;
}

/* Returns whether this use of an address in a slot lets the slot be split. */
static bool note_use(Survey *survey, NodeId node, uint32_t operand) {
  Opcode op = node_op(survey->function, node);
  int64_t offset = 0;
  switch (op) {
  case OP_PTRADD: return layout_at(survey, node, &offset);
  case OP_STORE: return operand == 1 && note_access(survey, node);
  case OP_MEMCPY:
  case OP_MEMMOVE:
  case OP_MEMSET: return note_block_operation(survey, node, operand);
  case OP_CALL: return note_argument(survey, node, operand);
  default: return opcode_is_marker(op) || (opcode_is_load(op) && note_access(survey, node));
  }
}

static void survey_block(Survey *survey, BlockId block, IndexList *accesses) {
  Function *function = survey->function;
  FOR_EACH_NODE(function, block, node) {
    bool uses_slot = false;
    for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
      NodeId operand = node_operand(function, node, i);
      Opcode op = node_op(function, operand);
      int64_t offset = 0;
      Layout *layout =
          op == OP_FRAME_SLOT || op == OP_PTRADD ? layout_at(survey, operand, &offset) : NULL;
      if (!layout) continue;
      if (note_use(survey, node, i))
        uses_slot = true;
      else
        layout->stays_whole = true;
    }
    if (uses_slot && node_op(function, node) != OP_PTRADD)
      LIST_PUSH(function->scratch, *accesses, node);
  }
}

static bool is_cut(const Byte *byte) { return (byte->marks & (CUT | INSIDE_SOLID)) == CUT; }

static bool carry_cuts(Range from, Range to) {
  const Byte *source = &from.layout->bytes[from.offset];
  Byte *target = &to.layout->bytes[to.offset];
  bool changed = false;
  for (uint32_t i = 0; i < from.size; i++) {
    if (!is_cut(&source[i])) continue;
    changed |= !(target[i].marks & CUT);
    target[i].marks |= CUT;
    changed |= offer_type(&target[i], source[i].type);
  }
  return changed;
}

/* Any partition is right, so it does not matter if the rounds run out. */
static void follow_copies(const Survey *survey) {
  bool changed = true;
  for (unsigned round = 0; changed && round < COPY_ROUNDS; round++) {
    changed = false;
    for (uint32_t i = 0; i < survey->copies.count; i++) {
      const Copy *copy = &survey->copies.items[round % 2 ? i : survey->copies.count - 1 - i];
      changed |= carry_cuts(copy->from, copy->to);
      changed |= carry_cuts(copy->to, copy->from);
    }
  }
}

/* The widest aligned integer of a usual size that fits. */
static Type plain_word(uint32_t offset, uint32_t room) {
  uint32_t size = WORD_BYTES;
  while (size > room || (offset % size && room != size)) size /= 2;
  return type_integer(8 * size);
}

static PieceList divide(const Survey *survey, const Layout *layout, uint32_t size) {
  PieceList pieces = {0};
  uint32_t untyped = 0;
  for (uint32_t start = 0, end; start < size; start = end) {
    for (end = start + 1; end < size && !is_cut(&layout->bytes[end]);) end++;
    Type known = layout->bytes[start].type;
    for (uint32_t at = start; at < end;) {
      bool fits = known && type_bytes(known) == end - start;
      Type type = fits ? known : plain_word(at, end - at);
      untyped += !fits && type == TYPE_I64;
      LIST_PUSH(survey->function->scratch, pieces, (Piece){at, type, 0});
      at += type_bytes(type);
    }
  }
  bool is_moved = layout->is_copied || layout->is_passed;
  return is_moved && untyped > survey->limits.copied ? (PieceList){0} : pieces;
}

Partition partition_slots(Function *function, PartitionLimits limits) {
  uint32_t count = function->slots.count;
  Survey survey = {function, limits, ARENA_ZEROED(function->scratch, Layout, count), {0}};
  Partition partition = {.pieces = ARENA_ZEROED(function->scratch, PieceList, count)};
  for (uint32_t rank = 0; rank < function->order.count; rank++)
    survey_block(&survey, function->order.items[rank], &partition.accesses);
  follow_copies(&survey);
  for (uint32_t slot = 0; slot < count; slot++) {
    const Layout *layout = &survey.layouts[slot];
    /* What is only passed by value would just move to another slot. */
    bool gains = !layout->is_passed || layout->is_loaded || layout->is_copied;
    if (layout->bytes && !layout->stays_whole && gains &&
        function->slots.items[slot].kind == SLOT_LOCAL)
      partition.pieces[slot] = divide(&survey, layout, (uint32_t)function->slots.items[slot].size);
  }
  return partition;
}
