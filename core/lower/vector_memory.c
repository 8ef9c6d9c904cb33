/* Loads and stores of vectors, which touch exactly the old bytes: whole registers first, then
   pieces of 8, 4, 2 and 1 bytes. Lanes that are not whole bytes lie in memory without gaps. */
#include "core/lower/vectors.h"

#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/support/bits.h"
#include "core/target/target.h"

enum { REGISTER_BYTES = REGISTER_BITS / 8 };

typedef struct Access {
  Function *function;
  NodeId address;
  uint32_t attribute;
  unsigned flags;
  Type type; /* The vector as it is in memory. */
} Access;

static Access describe_access(Function *function, NodeId node, Type type, NodeId address) {
  const Node *old = node_at(function, node);
  if (old->flags & FLAG_ATOMIC)
    function_fail(function, "an atomic access of type '%s' is not supported", type_name(type).text);
  unsigned bits = access_bits(old->attribute);
  Type lane = type_is_float(type) ? type_float(bits) : type_integer(bits);
  return (Access){function, address, old->attribute, old->flags, type_with_lane(type, lane)};
}

static NodeId load_at(const Access *access, Type type, uint32_t offset) {
  Function *function = access->function;
  return make_load(function, OP_LOAD, type, graph_offset(function, access->address, offset),
                   access_part(access->attribute, offset, type_bits(type)), access->flags);
}

static void store_at(const Access *access, NodeId value, uint32_t offset) {
  Function *function = access->function;
  unsigned bits = type_bits(node_type(function, value));
  make_store(function, value, graph_offset(function, access->address, offset),
             access_part(access->attribute, offset, bits), access->flags);
}

static Type piece_type(uint32_t rest) { return type_integer(8u << (bit_length(rest) - 1)); }

static bool uses_registers(const Access *access, Type type) {
  return !type_is_mask(access->type) && vector_fits_registers(access->function, access->type) &&
         (type == access->type ||
          (type_is_integer(type) && vector_fits_registers(access->function, type)));
}

static Registers load_registers(Rewriter *rewriter, const Access *access) {
  Function *function = rewriter->function;
  Type lane = type_lane(access->type);
  uint32_t bytes = type_bytes(access->type), whole = bytes / REGISTER_BYTES;
  NodeId *items = rewriter_array(rewriter, whole + 1), partial = 0;
  uint32_t paired = whole > 1 && target_holds_type(function, pair_type(lane)) ? whole / 2 * 2 : 0;
  for (uint32_t item = 0; item < paired; item += 2)
    pair_split(function, load_at(access, pair_type(lane), item * REGISTER_BYTES), items + item);
  for (uint32_t item = paired; item < whole; item++)
    items[item] = load_at(access, register_type(lane), item * REGISTER_BYTES);
  for (uint32_t offset = whole * REGISTER_BYTES; offset < bytes;) {
    Type piece = piece_type(bytes - offset);
    /* The upper bytes of a first piece are free, so a narrow one can arrive as an i32. */
    NodeId scalar = load_at(access, piece, offset);
    if (!partial && type_bits(piece) < 32)
      scalar = graph_unary(function, OP_ZEXT, TYPE_I32, scalar);
    partial = register_insert(function, partial ? register_cast(function, partial, piece) : 0,
                              scalar, offset % REGISTER_BYTES / type_bytes(piece));
    offset += type_bytes(piece);
  }
  if (partial) items[whole] = register_cast(function, partial, lane);
  return (Registers){items, lane, type_lanes(access->type)};
}

static NodeId *load_lanes(Rewriter *rewriter, const Access *access) {
  Type lane = type_lane(access->type), unit = type_bits(lane) % 8 ? TYPE_I8 : lane;
  uint32_t count = type_bytes(access->type) / type_bytes(unit);
  NodeId *units = rewriter_array(rewriter, count);
  for (uint32_t index = 0; index < count; index++)
    units[index] = load_at(access, unit, index * type_bytes(unit));
  return unit == lane ? units
                      : vector_regroup(rewriter, units, count, lane, type_lanes(access->type));
}

void vector_load(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  Access access = describe_access(function, node, old.type, node_operand(function, node, 0));
  Opcode extension = old.op == OP_FLOAD ? OP_FPEXT : old.op == OP_SLOAD ? OP_SEXT : OP_ZEXT;
  Type lane = type_lane(old.type);
  if (uses_registers(&access, old.type)) {
    Registers loaded = load_registers(rewriter, &access);
    vector_define_registers(rewriter, node,
                            registers_resize(rewriter, loaded, extension, lane).items);
    return;
  }
  NodeId *lanes = load_lanes(rewriter, &access);
  for (uint32_t index = 0; index < type_lanes(old.type); index++)
    lanes[index] = graph_resize(function, extension, lane, lanes[index]);
  vector_define_lanes(rewriter, node, lanes);
}

static void store_registers(Rewriter *rewriter, const Access *access, NodeId value) {
  Function *function = rewriter->function;
  Registers registers = registers_resize(rewriter, vector_registers(rewriter, value), OP_ZEXT,
                                         type_lane(access->type));
  uint32_t bytes = type_bytes(access->type), whole = bytes / REGISTER_BYTES;
  bool has_pairs = target_holds_type(function, pair_type(registers.lane));
  for (uint32_t item = 0; item < whole; item++) {
    const NodeId *next = registers.items + item;
    bool is_pair = has_pairs && item + 1 < whole && pair_is_ready(function, next[0], next[1]);
    store_at(access, is_pair ? pair_join(function, next[0], next[1]) : *next,
             item * REGISTER_BYTES);
    item += is_pair;
  }
  for (uint32_t offset = whole * REGISTER_BYTES; offset < bytes;) {
    Type piece = piece_type(bytes - offset);
    NodeId pieces = register_cast(function, registers.items[whole], piece);
    store_at(access,
             register_extract(function, pieces, offset % REGISTER_BYTES / type_bytes(piece)),
             offset);
    offset += type_bytes(piece);
  }
}

static void store_lanes(Rewriter *rewriter, const Access *access, NodeId value) {
  Function *function = rewriter->function;
  Type lane = type_lane(access->type), unit = type_bits(lane) % 8 ? TYPE_I8 : lane;
  uint32_t lanes = type_lanes(access->type), count = type_bytes(access->type) / type_bytes(unit);
  NodeId *units = vector_lanes(rewriter, value);
  for (uint32_t index = 0; index < lanes; index++)
    if (node_type(function, units[index]) != lane)
      units[index] =
          graph_unary(function, type_is_float(lane) ? OP_FPTRUNC : OP_TRUNC, lane, units[index]);
  if (unit != lane) units = vector_regroup(rewriter, units, lanes, unit, count);
  for (uint32_t index = 0; index < count; index++)
    store_at(access, units[index], index * type_bytes(unit));
}

/* Scalars are stored as they are, unless they are packed already or make one constant or splat. */
static bool is_scattered(Rewriter *rewriter, NodeId value) {
  const Function *function = rewriter->function;
  return !node_is_constant(function, value) && !rewriter_find(rewriter, value, FORM_REGISTERS) &&
         vector_lane(rewriter, value, 0) != vector_lane(rewriter, value, 1) &&
         block_at(function, node_at(function, value)->block)->loop_depth >=
             block_at(function, function->cursor_block)->loop_depth;
}

void vector_store(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  NodeId value = node_operand(function, node, 0);
  Type type = node_type(function, value);
  Access access = describe_access(function, node, type, node_operand(function, node, 1));
  if (uses_registers(&access, type) &&
      (access.flags & FLAG_VOLATILE || !is_scattered(rewriter, value)))
    store_registers(rewriter, &access, value);
  else
    store_lanes(rewriter, &access, value);
  graph_remove(function, node);
}

/* A lane that is left out reads a stack slot instead, which needs no branch. */
void vector_masked_load(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId addresses = node_operand(function, node, 0);
  Type lane = type_lane(old.type),
       stored = type_lane(describe_access(function, node, old.type, 0).type);
  bool is_gather = opcode_is_gather(old.op);
  if (type_bits(stored) % 8 && !is_gather)
    function_fail(function, "a masked load of '%s' is not supported", type_name(old.type).text);
  Opcode extension = type_is_float(lane)                                 ? OP_FPEXT
                     : old.op == OP_MASKED_SLOAD || old.op == OP_SGATHER ? OP_SEXT
                                                                         : OP_ZEXT;
  NodeId harmless =
      graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, type_bytes(stored), 4, 0));
  NodeId *lanes = rewriter_array(rewriter, type_lanes(old.type));
  for (uint32_t index = 0; index < type_lanes(old.type); index++) {
    NodeId address = is_gather ? vector_lane(rewriter, addresses, index)
                               : graph_offset(function, addresses, index * type_bytes(stored));
    NodeId is_wanted = vector_lane(rewriter, node_operand(function, node, 1), index);
    NodeId value =
        graph_load(function, stored, graph_select(function, is_wanted, address, harmless), 0);
    value = graph_resize(function, extension, lane, value);
    lanes[index] = graph_select(function, is_wanted, value,
                                vector_lane(rewriter, node_operand(function, node, 2), index));
  }
  vector_define_lanes(rewriter, node, lanes);
}
