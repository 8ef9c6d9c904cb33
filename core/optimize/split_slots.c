/* Scalar replacement of aggregates. Each piece of a slot (see partition.h) becomes a slot of its
   own, which is only loaded and stored whole and in one type. Promotion then makes it a value. That
   may free the address of another slot, so the two steps repeat.

     memcpy(a, p, 12); x = load<i32>(a + 8)   =>   x = load<i32>(p + 8), at the place of the copy */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"
#include "core/graph/promote.h"
#include "core/optimize/optimize.h"
#include "core/optimize/partition.h"
#include "core/support/bits.h"
#include "core/transform/bytes.h"

enum { SETTING_BYTES, SETTING_COPIED_WORDS, SETTING_ROUNDS };

typedef struct Splitting {
  Function *function;
  Partition partition;
  uint32_t slot_count; /* That the partition knows. */
  IndexList values;    /* Of one copy. */
} Splitting;

/* An address, as the pieces of a slot that is split and an offset into it, or else as it is. */
typedef struct Memory {
  const PieceList *pieces;
  uint32_t offset;
  NodeId address;
  unsigned alignment_log2;
} Memory;

static Memory memory_at(const Splitting *splitting, NodeId address, unsigned alignment_log2) {
  int64_t offset = 0;
  const Node *base =
      node_at(splitting->function, address_base(splitting->function, address, &offset));
  if (base->op != OP_FRAME_SLOT || base->attribute >= splitting->slot_count ||
      !splitting->partition.pieces[base->attribute].count)
    return (Memory){NULL, 0, address, alignment_log2};
  return (Memory){.pieces = &splitting->partition.pieces[base->attribute], (uint32_t)offset};
}

static unsigned alignment_at(Memory memory, uint32_t offset) {
  return trailing_zeros(offset) < memory.alignment_log2 ? trailing_zeros(offset)
                                                        : memory.alignment_log2;
}

/* The bytes that a piece has in common with a range: `size` of them, so far into each. */
typedef struct Overlap {
  Piece *piece;
  uint32_t in_piece, in_range, size;
} Overlap;

/* The overlap that begins `done` bytes into the range of `size` bytes at `offset`. */
static Overlap overlap_at(Memory memory, uint32_t offset, uint32_t size, uint32_t done) {
  uint32_t start = memory.offset + offset + done, low = 0, high = memory.pieces->count;
  while (high - low > 1) {
    uint32_t middle = (low + high) / 2;
    if (memory.pieces->items[middle].offset <= start)
      low = middle;
    else
      high = middle;
  }
  Piece *piece = &memory.pieces->items[low];
  uint32_t room = piece->offset + type_bytes(piece->type) - start;
  return (Overlap){piece, start - piece->offset, done, room < size - done ? room : size - done};
}

static Type type_of_overlap(Overlap overlap) {
  bool is_whole = overlap.size == type_bytes(overlap.piece->type);
  return is_whole ? overlap.piece->type : type_integer(8 * overlap.size);
}

static NodeId slot_of_piece(Function *function, Piece *piece) {
  if (!piece->slot)
    piece->slot = graph_frame_slot(
        function, graph_add_slot(function, SLOT_LOCAL, type_bytes(piece->type), 0, 0));
  return piece->slot;
}

static NodeId read_overlap(Function *function, Overlap overlap, Type type) {
  NodeId whole =
      graph_load(function, overlap.piece->type, slot_of_piece(function, overlap.piece), 0);
  return bytes_extract(function, whole, overlap.in_piece, type);
}

/* A copy keeps poison to its own bytes, so for one each part is frozen before they are joined. */
static NodeId read(Function *function, Memory memory, uint32_t offset, Type type, bool is_copy) {
  if (!memory.pieces)
    return graph_load(function, type, graph_offset(function, memory.address, offset),
                      alignment_at(memory, offset));
  uint32_t size = type_bytes(type);
  Overlap overlap = overlap_at(memory, offset, size, 0);
  if (overlap.size == size) return read_overlap(function, overlap, type);
  if (type_is_vector(type) && type_bits(type) % 8 == 0) {
    NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, type_lanes(type));
    for (uint32_t i = 0; i < type_lanes(type); i++)
      lanes[i] = read(function, memory, offset + i * type_bits(type) / 8, type_lane(type), is_copy);
    return graph_make(function, &(Draft){OP_BUILD_VECTOR, 0, type, 0, type_lanes(type), lanes});
  }
  NodeId whole = 0;
  for (uint32_t done = 0; done < size; done += overlap.size) {
    overlap = overlap_at(memory, offset, size, done);
    NodeId part = read_overlap(function, overlap, type_of_overlap(overlap));
    if (is_copy) part = graph_unary(function, OP_FREEZE, type_of_overlap(overlap), part);
    part = bytes_spread(function, part, done, size);
    whole = whole ? graph_binary(function, OP_BOR, whole, part) : part;
  }
  return bytes_extract(function, whole, 0, type);
}

static void write_overlap(Function *function, Overlap overlap, NodeId value) {
  Type type = type_of_overlap(overlap), given = node_type(function, value);
  NodeId slot = slot_of_piece(function, overlap.piece);
  if (node_op(function, value) == OP_POISON) value = graph_undef(function, given);
  /* Poison in a narrow lane must not take the wider one with it. */
  if (type_is_vector(given) && type_bits(given) != type_bits(type))
    value = graph_unary(function, OP_FREEZE, given, value);
  NodeId part = bytes_extract(function, value, overlap.in_range, type);
  if (type != overlap.piece->type)
    part = bytes_insert(function, graph_load(function, overlap.piece->type, slot, 0),
                        overlap.in_piece, part);
  graph_store(function, part, slot, 0);
}

static void write(Function *function, Memory memory, uint32_t offset, NodeId value) {
  if (!memory.pieces) {
    graph_store(function, value, graph_offset(function, memory.address, offset),
                alignment_at(memory, offset));
    return;
  }
  uint32_t size = type_bytes(node_type(function, value));
  for (uint32_t done = 0; done < size;) {
    Overlap overlap = overlap_at(memory, offset, size, done);
    write_overlap(function, overlap, value);
    done += overlap.size;
  }
}

/* All is read before anything is written, as the two may overlap. */
static void copy(Splitting *splitting, Memory to, Memory from, uint32_t size) {
  Function *function = splitting->function;
  splitting->values.count = 0;
  for (uint32_t done = 0; done < size;) {
    Overlap overlap = overlap_at(to.pieces ? to : from, 0, size, done);
    NodeId value = read(function, from, done, type_of_overlap(overlap), true);
    LIST_PUSH(function->scratch, splitting->values, value);
    done += overlap.size;
  }
  for (uint32_t i = 0, done = 0; i < splitting->values.count; i++) {
    write(function, to, done, splitting->values.items[i]);
    done += type_bytes(node_type(function, splitting->values.items[i]));
  }
}

static void fill(Function *function, Memory memory, NodeId byte, uint32_t size) {
  for (uint32_t done = 0; done < size;) {
    Overlap overlap = overlap_at(memory, 0, size, done);
    write(function, memory, done, bytes_repeated(function, byte, type_of_overlap(overlap)));
    done += overlap.size;
  }
}

static void mark(Function *function, Opcode op, NodeId slot) {
  graph_append(function, &(Draft){.op = (uint16_t)op, .count = 1, .operands = &slot});
}

/* A `byval` argument is put together in a slot of its own, just for the call. */
static void rewrite_call(Splitting *splitting, NodeId call) {
  Function *function = splitting->function;
  for (uint32_t i = 1; i < node_at(function, call)->count; i++) {
    Memory from = memory_at(splitting, node_operand(function, call, i), 0);
    if (!from.pieces) continue;
    Part part =
        signature_at(function->module, node_at(function, call)->attribute)->arguments[i - 1];
    NodeId slot =
        graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, part.size ? part.size : 1,
                                                  part.alignment_log2, 0));
    bool is_marked = !(node_at(function, call)->flags & FLAG_TAIL);
    graph_insert_before(function, call);
    if (is_marked) mark(function, OP_LIFETIME_START, slot);
    copy(splitting, (Memory){NULL, 0, slot, part.alignment_log2}, from, part.size);
    graph_set_operand(function, call, i, slot);
    graph_insert_after(function, call);
    if (is_marked) mark(function, OP_LIFETIME_END, slot);
  }
}

/* Without this, a field that is set on some paths only would be carried round a loop. */
static void start_life(Function *function, Memory memory) {
  for (uint32_t i = 0; i < memory.pieces->count; i++) {
    Piece *piece = &memory.pieces->items[i];
    graph_store(function, graph_undef(function, piece->type), slot_of_piece(function, piece), 0);
  }
}

static void rewrite(Splitting *splitting, NodeId node) {
  Function *function = splitting->function;
  Opcode op = node_op(function, node);
  if (op == OP_CALL) {
    rewrite_call(splitting, node);
    return;
  }
  unsigned alignment = access_alignment_log2(node_at(function, node)->attribute);
  Memory memory = memory_at(splitting, node_operand(function, node, op == OP_STORE), alignment);
  bool copies = op == OP_MEMCPY || op == OP_MEMMOVE;
  Memory from = copies ? memory_at(splitting, node_operand(function, node, 1), alignment) : memory;
  if (!memory.pieces && !from.pieces) return;
  graph_insert_before(function, node);
  if (copies || op == OP_MEMSET) {
    uint32_t size = (uint32_t)node_at(function, node_operand(function, node, 2))->bits;
    if (copies)
      copy(splitting, memory, from, size);
    else
      fill(function, memory, node_operand(function, node, 1), size);
  } else if (op == OP_STORE) {
    write(function, memory, 0, bytes_accessed(function, node));
  } else if (op == OP_LIFETIME_START) {
    start_life(function, memory);
  } else if (opcode_is_load(op)) {
    NodeId value = read(function, memory, 0, bytes_accessed_type(function, node), false);
    graph_replace(function, node, bytes_loaded(function, node, value));
  }
  graph_remove(function, node);
}

/* Returns whether any slot was split, and there may be more. */
static bool split_once(const PassRun *pass) {
  Function *function = pass->function;
  PartitionLimits limits = {(uint32_t)pass->settings[SETTING_BYTES],
                            (uint32_t)pass->settings[SETTING_COPIED_WORDS]};
  Splitting splitting = {function, partition_slots(function, limits), function->slots.count, {0}};
  bool any = false;
  for (uint32_t slot = 0; slot < splitting.slot_count; slot++) {
    PieceList *pieces = &splitting.partition.pieces[slot];
    if (pieces->count && !pass_fires(pass, graph_frame_slot(function, slot))) pieces->count = 0;
    if (pieces->count) any = true;
  }
  if (!any) return false;
  for (uint32_t i = 0; i < splitting.partition.accesses.count; i++)
    rewrite(&splitting, splitting.partition.accesses.items[i]);
  graph_sweep(function);
  graph_promote_slots(function);
  graph_remove_dead(function);
  return true;
}

static bool has_locals(const Function *function) {
  for (uint32_t slot = 0; slot < function->slots.count; slot++)
    if (function->slots.items[slot].kind == SLOT_LOCAL) return true;
  return false;
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  /* Promotion would refuse the pieces. */
  if (symbol_at(function->module, function->symbol)->flags & SYMBOL_CALLS_RETURNS_TWICE) return;
  cfg_analyze(function);
  graph_sweep(function);
  for (unsigned round = 0; round < pass->settings[SETTING_ROUNDS]; round++)
    if (!has_locals(function) || !split_once(pass)) break;
}

const Builtin builtin_split_slots = {
    "split_slots", run, FORM_GENERIC, FORM_GENERIC,
    .settings = {{"bytes", 0, 4096}, {"copied_words", 0, 512}, {"rounds", 0, 16}}};
