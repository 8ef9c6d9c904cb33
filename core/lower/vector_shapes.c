/* Operations that move lanes: access to one, shuffles, reductions and `bitcast`. */
#include "core/lower/vectors.h"

#include "core/graph/constant.h"
#include "core/support/bits.h"
#include "core/target/target.h"

/* Up to this many lanes, a variable index is compared with each. */
enum { MAX_COMPARED_LANES = 2, NO_LANE = MAX_LANES * 2 };

/* `NO_LANE` for an index that is undefined or not below `count`. */
static uint32_t constant_index(const Function *function, NodeId index, uint32_t count) {
  if (node_op(function, index) != OP_CONST) return NO_LANE;
  /* Higher words would make the result poison, so any lane will do for them. */
  uint64_t value = constant_words(function, index)[0];
  return value < count ? (uint32_t)value : NO_LANE;
}

static NodeId extract_through_memory(Rewriter *rewriter, NodeId vector, NodeId index) {
  Function *function = rewriter->function;
  Registers registers = vector_registers(rewriter, vector);
  uint32_t count = register_count(registers.lane, registers.lanes);
  uint64_t room = (uint64_t)1 << bit_length(count * (REGISTER_BITS / 8) - 1);
  NodeId slot = graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, room, 4, 0));
  for (uint32_t item = 0; item < count; item++)
    graph_store(function, registers.items[item],
                graph_offset(function, slot, (int64_t)item * (REGISTER_BITS / 8)), 4);
  /* An index out of range gives poison, and must not fault. */
  unsigned size_log2 = trailing_zeros(type_bytes(registers.lane));
  NodeId offset = graph_resize(function, OP_ZEXT, TYPE_I64, make_unary(function, OP_FREEZE, index));
  offset = graph_binary_constant(function, OP_BAND, offset, (int64_t)(room >> size_log2) - 1);
  offset = graph_binary_constant(function, OP_SHL, offset, size_log2);
  return graph_load(function, registers.lane, graph_binary(function, OP_PTRADD, slot, offset),
                    size_log2);
}

static NodeId extract(Rewriter *rewriter, NodeId vector, NodeId index) {
  Function *function = rewriter->function;
  Type type = node_type(function, vector);
  uint32_t count = type_lanes(type);
  if (node_is_constant(function, index)) {
    uint32_t lane = constant_index(function, index, count);
    return vector_lane(rewriter, vector, lane == NO_LANE ? 0 : lane);
  }
  if (count > MAX_COMPARED_LANES && !type_is_mask(type) && vector_fits_registers(function, type))
    return extract_through_memory(rewriter, vector, index);
  index = graph_resize(function, OP_ZEXT, TYPE_I32, index);
  NodeId result = vector_lane(rewriter, vector, 0);
  for (uint32_t lane = 1; lane < count; lane++) {
    NodeId is_wanted = graph_binary_constant(function, OP_EQ, index, lane);
    result = graph_select(function, is_wanted, vector_lane(rewriter, vector, lane), result);
  }
  return result;
}

/* v with x at i  =  select(<0, 1, ...> == i, x, v) */
static NodeId insert_at_variable(Rewriter *rewriter, NodeId vector, NodeId scalar, NodeId index) {
  Function *function = rewriter->function;
  Type type = node_type(function, vector);
  Type lane = type_bits(type) <= 16 ? TYPE_I16 : TYPE_I32, indexes = type_with_lane(type, lane);
  NodeId *numbers = rewriter_array(rewriter, type_lanes(type));
  for (uint32_t number = 0; number < type_lanes(type); number++)
    numbers[number] = graph_constant(function, lane, number);
  index = graph_unary(function, OP_SPLAT, indexes, graph_resize(function, OP_ZEXT, lane, index));
  NodeId is_wanted =
      graph_binary(function, OP_EQ, index, graph_constant_vector(function, indexes, numbers));
  return graph_select(function, is_wanted, graph_unary(function, OP_SPLAT, type, scalar), vector);
}

static Progress insert(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  NodeId vector = node_operand(function, node, 0), scalar = node_operand(function, node, 1);
  NodeId index = node_operand(function, node, 2);
  Type type = node_type(function, node);
  if (!node_is_constant(function, index))
    return vector_restate(rewriter, node, insert_at_variable(rewriter, vector, scalar, index));
  uint32_t lane = constant_index(function, index, type_lanes(type));
  if (lane == NO_LANE) return vector_restate(rewriter, node, vector);
  if (type_is_mask(type) || vector_has_lanes(rewriter, vector)) {
    NodeId *lanes = vector_lanes(rewriter, vector);
    lanes[lane] = scalar;
    vector_define_lanes(rewriter, node, lanes);
    return PROGRESS_DONE;
  }
  Registers source = vector_registers(rewriter, vector);
  uint32_t count = register_count(source.lane, source.lanes);
  uint32_t per_register = lanes_per_register(source.lane);
  NodeId *items = rewriter_array(rewriter, count);
  for (uint32_t item = 0; item < count; item++)
    items[item] = item == lane / per_register
                      ? register_insert(function, source.items[item], scalar, lane % per_register)
                      : source.items[item];
  vector_define_registers(rewriter, node, items);
  return PROGRESS_DONE;
}

/* Which of the lanes of all the sources, end to end, a lane of a shuffle or `concat` is. */
static uint32_t source_lane(Function *function, NodeId node, uint32_t lane) {
  if (node_op(function, node) == OP_CONCAT) return lane;
  uint32_t count = 2 * type_lanes(node_type(function, node_operand(function, node, 0)));
  return constant_index(function, constant_lane(function, node_operand(function, node, 2), lane),
                        count);
}

static void shuffle_lanes(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Type type = node_type(function, node);
  uint32_t size = type_lanes(node_type(function, node_operand(function, node, 0)));
  NodeId *lanes = rewriter_array(rewriter, type_lanes(type));
  for (uint32_t lane = 0; lane < type_lanes(type); lane++) {
    uint32_t from = source_lane(function, node, lane);
    lanes[lane] = from == NO_LANE ? graph_undef(function, type_lane(type))
                                  : vector_lane(rewriter, node_operand(function, node, from / size),
                                                from % size);
  }
  vector_define_lanes(rewriter, node, lanes);
}

static void shuffle_registers(Rewriter *rewriter, NodeId node, Type lane, uint32_t source_count) {
  Function *function = rewriter->function;
  uint32_t lanes = type_lanes(node_type(function, node)), per_register = lanes_per_register(lane);
  uint32_t size = type_lanes(node_type(function, node_operand(function, node, 0)));
  Registers *sources = ARENA_ARRAY(function->scratch, Registers, source_count);
  for (uint32_t index = 0; index < source_count; index++)
    sources[index] = vector_mask(rewriter, node_operand(function, node, index), lane);
  uint32_t count = register_count(lane, lanes);
  Pick *picks = ARENA_ZEROED(function->scratch, Pick, (size_t)count * per_register);
  for (uint32_t index = 0; index < lanes; index++) {
    uint32_t from = source_lane(function, node, index);
    if (from == NO_LANE) continue;
    NodeId source = sources[from / size].items[from % size / per_register];
    if (!node_is_undefined(function, source))
      picks[index] = (Pick){source, from % size % per_register};
  }
  vector_define_registers(rewriter, node, registers_permute(rewriter, lane, picks, count));
}

static void shuffle(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  uint32_t source_count = old.op == OP_CONCAT ? old.count : 2;
  Type lane = TYPE_VOID;
  for (uint32_t index = 0; index < source_count && !lane; index++)
    lane = vector_mask_lane(rewriter, node_operand(function, node, index));
  if (lane && vector_fits_registers(function, old.type))
    shuffle_registers(rewriter, node, lane, source_count);
  else
    shuffle_lanes(rewriter, node);
}

/* `count` lanes from `first` on, as a vector of `size` lanes. */
static NodeId slice(Function *function, NodeId vector, uint32_t first, uint32_t count,
                    uint32_t size) {
  Type type = node_type(function, vector);
  NodeId *mask = ARENA_ARRAY(function->scratch, NodeId, size);
  for (uint32_t lane = 0; lane < size; lane++)
    mask[lane] = lane < count ? graph_constant(function, TYPE_I32, first + lane)
                              : graph_undef(function, TYPE_I32);
  NodeId operands[] = {vector, graph_undef(function, type),
                       graph_constant_vector(function, type_vector(TYPE_I32, size), mask)};
  return graph_make(
      function, &(Draft){OP_SHUFFLEVECTOR, 0, type_vector(type_lane(type), size), 0, 3, operands});
}

static NodeId old_lane(Function *function, NodeId vector, uint32_t lane) {
  NodeId operands[] = {vector, graph_constant(function, TYPE_I32, lane)};
  Type type = type_lane(node_type(function, vector));
  return graph_make(function, &(Draft){OP_EXTRACTELEMENT, 0, type, 0, 2, operands});
}

/* Folds the upper half onto the lower until one lane is left. An odd lane is set aside. */
static NodeId reduce_by_halves(Function *function, Opcode step, NodeId vector) {
  NodeId aside = 0;
  for (uint32_t count = type_lanes(node_type(function, vector)); count > 1; count /= 2) {
    if (count % 2) {
      NodeId last = old_lane(function, vector, count - 1);
      aside = aside ? graph_binary(function, step, aside, last) : last;
    }
    uint32_t half = count / 2, size = half > 1 ? half : 2;
    NodeId low = slice(function, vector, 0, half, size);
    vector = graph_binary(function, step, low, slice(function, vector, half, half, size));
  }
  NodeId result = old_lane(function, vector, 0);
  return aside ? graph_binary(function, step, result, aside) : result;
}

void lower_reduction_steps(Function *function, NodeId node) {
  Opcode step = opcode_reduction_step(node_op(function, node));
  NodeId vector = node_operand(function, node, 0);
  Type type = node_type(function, vector);
  /* Scalars that were only just put together are better reduced as they are. */
  if (type_is_mask(type) || !vector_fits_registers(function, type) ||
      node_op(function, vector) == OP_INSERTELEMENT ||
      target_is_legal(function, step, register_type(type_lane(type)), TYPE_VOID))
    return;
  graph_insert_before(function, node);
  graph_replace(function, node, reduce_by_halves(function, step, vector));
  graph_remove(function, node);
}

/* A mask in registers as an integer with a bit for each lane; 0 if the target has no way to it. */
static NodeId gather_signs(Rewriter *rewriter, NodeId mask) {
  Function *function = rewriter->function;
  uint32_t lanes = type_lanes(node_type(function, mask));
  Type lane = vector_mask_lane(rewriter, mask);
  if (lanes > 64 || !target_is_legal(function, OP_LANE_SIGNS, TYPE_I32, register_type(lane)))
    return 0;
  Registers source = vector_mask(rewriter, mask, lane);
  uint32_t count = register_count(source.lane, lanes);
  bool takes_pairs =
      count % 2 == 0 && target_is_legal(function, OP_LANE_SIGNS, TYPE_I32, pair_type(lane));
  if (takes_pairs) count /= 2;
  NodeId *parts = rewriter_array(rewriter, count);
  for (size_t item = 0; item < count; item++) {
    NodeId value = takes_pairs
                       ? pair_join(function, source.items[2 * item], source.items[2 * item + 1])
                       : source.items[item];
    parts[item] =
        graph_resize(function, OP_ZEXT, type_integer(type_lanes(node_type(function, value))),
                     graph_unary(function, OP_LANE_SIGNS, TYPE_I32, value));
  }
  return vector_regroup(rewriter, parts, count, type_integer(lanes), 1)[0];
}

/* Whether any lane of a mask is set, or all are, or an odd number. */
static NodeId reduce_signs(Function *function, Opcode step, NodeId signs) {
  if (step == OP_BOR || step == OP_UMAX || step == OP_SMIN)
    return graph_binary_constant(function, OP_NE, signs, 0);
  if (step != OP_BXOR && step != OP_ADD) return graph_binary_constant(function, OP_EQ, signs, -1);
  unsigned bits = type_bits(node_type(function, signs));
  for (unsigned half = 1u << bit_length(bits - 1) >> 1; half; half /= 2)
    signs = graph_binary(function, OP_BXOR, signs,
                         graph_binary_constant(function, OP_LSHR, signs, half));
  return graph_unary(function, OP_TRUNC, TYPE_I1, signs);
}

static Progress reduce(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Opcode step = opcode_reduction_step(node_op(function, node));
  NodeId vector = node_operand(function, node, 0);
  if (!vector_has_lanes(rewriter, vector)) {
    NodeId signs = type_is_mask(node_type(function, vector)) ? gather_signs(rewriter, vector) : 0;
    if (!signs) return vector_restate(rewriter, node, reduce_by_halves(function, step, vector));
    rewriter_replace(rewriter, node, reduce_signs(function, step, signs));
    return PROGRESS_DONE;
  }
  const NodeId *lanes = vector_lanes(rewriter, vector);
  NodeId result = lanes[0];
  for (uint32_t lane = 1; lane < type_lanes(node_type(function, vector)); lane++)
    result = graph_binary(function, step, result, lanes[lane]);
  rewriter_replace(rewriter, node, result);
  return PROGRESS_DONE;
}

NodeId *vector_regroup(Rewriter *rewriter, const NodeId *parts, uint32_t count, Type type,
                       uint32_t wanted) {
  Function *function = rewriter->function;
  uint32_t from = type_bits(node_type(function, parts[0])), to = type_bits(type);
  NodeId *result = rewriter_array(rewriter, wanted);
  for (uint32_t index = 0; index < wanted; index++) {
    uint32_t start = index * to;
    NodeId value = 0;
    for (uint32_t part = start / from; part < count && part * from < start + to; part++) {
      NodeId piece = parts[part];
      if (node_is_undefined(function, piece))
        piece = graph_constant(function, type_integer(from), 0);
      if (part * from < start)
        piece = graph_binary_constant(function, OP_LSHR, piece, start - part * from);
      piece = graph_resize(function, OP_ZEXT, type, piece);
      if (part * from > start)
        piece = graph_binary_constant(function, OP_SHL, piece, part * from - start);
      value = value ? graph_binary(function, OP_BOR, value, piece) : piece;
    }
    result[index] = value;
  }
  return result;
}

static void cast_each(Function *function, NodeId *values, uint32_t count, Type type) {
  for (uint32_t index = 0; index < count; index++)
    if (node_type(function, values[index]) != type)
      values[index] = graph_unary(function, OP_BITCAST, type, values[index]);
}

/* A mask as an integer is the union of a weight for each lane that is set. */
static NodeId mask_to_integer(Rewriter *rewriter, NodeId mask, Type type) {
  Function *function = rewriter->function;
  Type lane = vector_mask_lane(rewriter, mask);
  while (type_bits(lane) < type_bits(type)) lane = type_integer(2 * type_bits(lane));
  Type wide = type_vector(lane, type_bits(type));
  NodeId *weights = rewriter_array(rewriter, type_bits(type));
  for (uint32_t index = 0; index < type_bits(type); index++)
    weights[index] = graph_constant(function, lane, (int64_t)((uint64_t)1 << index));
  NodeId bits = graph_binary(function, OP_BAND, graph_unary(function, OP_SEXT, wide, mask),
                             graph_constant_vector(function, wide, weights));
  return graph_resize(function, OP_ZEXT, type, graph_unary(function, OP_REDUCE_OR, lane, bits));
}

/* The widest scalar that carries a whole part of both types between registers and lanes. */
static Type cast_unit(Type in_registers, Type other) {
  if (type_is_float(other) && !type_is_long_float(other)) return type_lane(other);
  unsigned shift = trailing_zeros(type_total_bits(in_registers));
  return type_integer(shift < 6 ? 1u << shift : 64);
}

static Progress bitcast(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  NodeId source = node_operand(function, node, 0);
  Type from = node_type(function, source), to = node_type(function, node);
  bool from_registers = type_is_vector(from) && !vector_has_lanes(rewriter, source);
  bool to_registers = vector_fits_registers(function, to) && !type_is_mask(to);
  if (from == to) return vector_restate(rewriter, node, source);
  if (from_registers && type_is_mask(from) && to == type_integer(type_lanes(from)) &&
      type_bits(to) <= 64) {
    NodeId signs = gather_signs(rewriter, source);
    if (!signs) return vector_restate(rewriter, node, mask_to_integer(rewriter, source, to));
    rewriter_replace(rewriter, node, signs);
    return PROGRESS_DONE;
  }
  if (type_is_mask(from)) from_registers = false;
  if (to_registers && !type_is_mask(from) && vector_fits_registers(function, from)) {
    Registers registers = vector_registers(rewriter, source);
    vector_define_registers(rewriter, node,
                            registers_cast(rewriter, registers, type_lane(to)).items);
    return PROGRESS_DONE;
  }

  Type source_unit = from_registers ? cast_unit(from, to) : type_lane(from);
  Type unit = to_registers ? cast_unit(to, from) : type_lane(to);
  uint32_t count = type_total_bits(from) / type_bits(source_unit);
  uint32_t wanted = type_total_bits(to) / type_bits(unit);
  NodeId *parts = from_registers ? rewriter_array(rewriter, count) : vector_lanes(rewriter, source);
  if (from_registers) {
    Registers units = registers_cast(rewriter, vector_registers(rewriter, source), source_unit);
    uint32_t per_register = lanes_per_register(source_unit);
    for (uint32_t index = 0; index < count; index++)
      parts[index] =
          register_extract(function, units.items[index / per_register], index % per_register);
  }
  if (count != wanted) {
    cast_each(function, parts, count, integer_lane(source_unit));
    parts = vector_regroup(rewriter, parts, count, integer_lane(unit), wanted);
  }
  cast_each(function, parts, wanted, unit);
  if (to_registers)
    vector_define_registers(
        rewriter, node,
        registers_cast(rewriter, registers_pack(rewriter, parts, wanted), type_lane(to)).items);
  else
    vector_define_lanes(rewriter, node, parts);
  return PROGRESS_DONE;
}

static void list_lanes(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId *lanes = rewriter_array(rewriter, type_lanes(old.type));
  for (uint32_t lane = 0; lane < type_lanes(old.type); lane++)
    lanes[lane] = old.op == OP_SPLAT ? node_operand(function, node, 0)
                  : lane < old.count ? node_operand(function, node, lane)
                                     : graph_undef(function, type_lane(old.type));
  vector_define_lanes(rewriter, node, lanes);
}

Progress vector_reshape(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  switch (opcode_info[node_op(function, node)].typing) {
  case TYPING_INSERT: return insert(rewriter, node);
  case TYPING_REDUCE: return reduce(rewriter, node);
  case TYPING_BITCAST: return bitcast(rewriter, node);
  case TYPING_EXTRACT:
    rewriter_replace(
        rewriter, node,
        extract(rewriter, node_operand(function, node, 0), node_operand(function, node, 1)));
    return PROGRESS_DONE;
  case TYPING_SHUFFLE:
  case TYPING_CONCAT: shuffle(rewriter, node); return PROGRESS_DONE;
  case TYPING_LANES: list_lanes(rewriter, node); return PROGRESS_DONE;
  default: return PROGRESS_NONE;
  }
}
