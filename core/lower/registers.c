/* Moving lanes into, out of and between 128-bit registers, with the operations that every target
   that has such registers must select. A lane of 8 or 16 bits travels in an i32. */
#include "core/lower/vectors.h"

#include "core/graph/constant.h"
#include "core/target/target.h"

static Type carrier(Type lane) { return type_bits(lane) < 32 ? TYPE_I32 : lane; }

static NodeId carried(Function *function, NodeId scalar) {
  return graph_resize(function, OP_AEXT, carrier(node_type(function, scalar)), scalar);
}

NodeId register_cast(Function *function, NodeId value, Type lane) {
  Type type = register_type(lane);
  if (node_op(function, value) == OP_BITCAST) value = node_operand(function, value, 0);
  if (node_type(function, value) == type) return value;
  if (node_is_undefined(function, value)) return graph_undef(function, type);
  NodeId half = pair_cast_half(function, value, lane);
  return half ? half : graph_unary(function, OP_BITCAST, type, value);
}

NodeId register_extract(Function *function, NodeId value, uint32_t lane) {
  Type type = type_lane(node_type(function, value));
  if (node_is_constant(function, value)) return constant_lane(function, value, lane);
  NodeId operands[] = {value, graph_constant(function, TYPE_I32, lane)};
  NodeId scalar =
      graph_make(function, &(Draft){OP_EXTRACTELEMENT, 0, carrier(type), 0, 2, operands});
  return graph_resize(function, OP_AEXT, type, scalar);
}

NodeId register_insert(Function *function, NodeId value, NodeId scalar, uint32_t lane) {
  Type type = register_type(node_type(function, scalar));
  if (node_is_undefined(function, scalar)) return value ? value : graph_undef(function, type);
  scalar = carried(function, scalar);
  if (!value) return graph_unary(function, OP_SCALAR_TO_VECTOR, type, scalar);
  return make_ternary(function, OP_INSERTELEMENT, value, scalar,
                      graph_constant(function, TYPE_I32, lane));
}

NodeId register_shuffle(Function *function, Type type, NodeId first, NodeId second,
                        const int32_t *indexes) {
  uint32_t count = type_lanes(type);
  NodeId mask[MAX_REGISTER_LANES];
  bool is_identity = type == node_type(function, first);
  for (uint32_t lane = 0; lane < count; lane++) {
    is_identity &= indexes[lane] < 0 || indexes[lane] == (int32_t)lane;
    mask[lane] = indexes[lane] < 0 ? graph_undef(function, TYPE_I32)
                                   : graph_constant(function, TYPE_I32, indexes[lane]);
  }
  if (is_identity) return first;
  NodeId operands[] = {first, second,
                       graph_constant_vector(function, type_vector(TYPE_I32, count), mask)};
  return graph_make(function, &(Draft){OP_SHUFFLEVECTOR, 0, type, 0, 3, operands});
}

/* One shuffle takes the first two sources, and one more each of the others. */
NodeId register_permute(Function *function, Type type, const Pick *picks) {
  uint32_t count = type_lanes(type), placed = 0;
  int32_t indexes[MAX_REGISTER_LANES];
  NodeId result = 0;
  bool is_pending = false;
  for (uint32_t index = 0; index < count; index++) indexes[index] = -1;
  for (uint32_t first = 0; first < count; first++) {
    NodeId source = picks[first].source;
    if (!source || placed >> first & 1) continue;
    for (uint32_t index = first; index < count; index++) {
      if (picks[index].source != source) continue;
      indexes[index] = (int32_t)(picks[index].lane + (result ? count : 0));
      placed |= 1u << index;
    }
    is_pending = !result;
    result = result ? register_shuffle(function, type, result, source, indexes) : source;
    for (uint32_t index = 0; !is_pending && index < count; index++)
      if (indexes[index] >= 0) indexes[index] = (int32_t)index;
  }
  if (!result) return graph_undef(function, type);
  return is_pending ? register_shuffle(function, type, result, result, indexes) : result;
}

/* Alternates the lanes of two registers from `start` on, until `used` lanes are filled. */
static NodeId interleave(Function *function, NodeId even, NodeId odd, uint32_t start,
                         uint32_t used) {
  Type type = node_type(function, even);
  Pick picks[MAX_REGISTER_LANES] = {0};
  for (uint32_t lane = 0; lane < type_lanes(type) && lane < used; lane++) {
    NodeId source = lane % 2 ? odd : even;
    if (!node_is_undefined(function, source)) picks[lane] = (Pick){source, start + lane / 2};
  }
  return register_permute(function, type, picks);
}

/* A register that starts with the scalars, from one for each half of them. */
static NodeId join_scalars(Function *function, const NodeId *scalars, uint32_t count) {
  if (count == 1) return register_insert(function, 0, scalars[0], 0);
  uint32_t half = count / 2;
  NodeId parts[] = {join_scalars(function, scalars, half), 0};
  parts[1] = join_scalars(function, scalars + half, half);
  Pick picks[MAX_REGISTER_LANES] = {0};
  for (uint32_t lane = 0; lane < count; lane++)
    if (!node_is_undefined(function, scalars[lane]))
      picks[lane] = (Pick){parts[lane / half], lane % half};
  return register_permute(function, register_type(node_type(function, scalars[0])), picks);
}

/* There is a scalar, perhaps undefined, for each lane. */
static NodeId pack_register(Function *function, Type lane, const NodeId *scalars) {
  Type type = register_type(lane);
  uint32_t count = type_lanes(type), variables = 0, constants = 0;
  NodeId base[MAX_REGISTER_LANES], common = 0;
  bool is_uniform = true;
  for (uint32_t index = 0; index < count; index++) {
    bool is_constant = node_op(function, scalars[index]) == OP_CONST;
    base[index] = is_constant ? scalars[index] : graph_constant(function, lane, 0);
    if (node_is_undefined(function, scalars[index])) continue;
    is_uniform &= !common || common == scalars[index];
    common = scalars[index];
    constants += is_constant;
    variables += !is_constant;
  }
  if (!common) return graph_undef(function, type);
  if (variables == 1 && !constants && common == scalars[0])
    return register_insert(function, 0, common, 0);
  if (is_uniform) return graph_unary(function, OP_SPLAT, type, carried(function, common));
  bool builds = target_is_legal(function, OP_BUILD_VECTOR, type, TYPE_VOID);
  if (variables > 1 && variables > count / 4 && builds) {
    for (uint32_t index = 0; index < count; index++)
      base[index] =
          carried(function, node_is_undefined(function, scalars[index]) ? common : scalars[index]);
    return graph_make(function, &(Draft){OP_BUILD_VECTOR, 0, type, 0, count, base});
  }
  /* A target that lists `insertelement` "from" the lane type does it in one step. */
  bool inserts = !builds && target_is_legal(function, OP_INSERTELEMENT, type, lane);
  if (variables > 1 && !inserts && (type_bits(lane) >= 32 || (type_bits(lane) == 8 && !constants)))
    return join_scalars(function, scalars, count);
  NodeId result = constants || node_is_undefined(function, scalars[0])
                      ? graph_constant_vector(function, type, base)
                      : 0;
  for (uint32_t index = 0; index < count; index++)
    if (!node_is_constant(function, scalars[index]))
      result = register_insert(function, result, scalars[index], index);
  return result;
}

Registers registers_pack(Rewriter *rewriter, const NodeId *scalars, uint32_t lanes) {
  Function *function = rewriter->function;
  Type lane = node_type(function, scalars[0]);
  uint32_t count = register_count(lane, lanes), per_register = lanes_per_register(lane);
  NodeId *items = rewriter_array(rewriter, count);
  bool is_uniform = true;
  for (uint32_t index = 1; index < lanes; index++) is_uniform &= scalars[index] == scalars[0];
  for (uint32_t item = 0; item < count; item++) {
    NodeId padded[MAX_REGISTER_LANES];
    for (uint32_t index = 0; index < per_register; index++) {
      uint32_t from = item * per_register + index;
      padded[index] = from < lanes              ? scalars[from]
                      : is_uniform && lanes > 1 ? scalars[0]
                                                : graph_undef(function, lane);
    }
    items[item] = is_uniform && item > 0 ? items[0] : pack_register(function, lane, padded);
  }
  return (Registers){items, lane, lanes};
}

Registers registers_cast(Rewriter *rewriter, Registers source, Type lane) {
  uint32_t count = register_count(source.lane, source.lanes);
  NodeId *items = rewriter_array(rewriter, count);
  for (uint32_t item = 0; item < count; item++)
    items[item] = register_cast(rewriter->function, source.items[item], lane);
  return (Registers){items, lane, source.lanes * type_bits(source.lane) / type_bits(lane)};
}

/* Each lane gets a high half: zeros, its sign, or itself again. */
static Registers double_lanes(Rewriter *rewriter, Registers source, Opcode extension) {
  Function *function = rewriter->function;
  Type lane = type_integer(2 * type_bits(source.lane));
  uint32_t count = register_count(lane, source.lanes), per_register = lanes_per_register(lane);
  NodeId *items = rewriter_array(rewriter, count), high = 0;
  for (uint32_t item = 0; item < count; item++) {
    NodeId low = source.items[item / 2];
    if (item % 2 == 0)
      high = extension == OP_ZEXT ? graph_constant(function, register_type(source.lane), 0)
             : extension == OP_SEXT
                 ? graph_binary_constant(function, OP_ASHR, low, type_bits(source.lane) - 1)
                 : low;
    NodeId paired = interleave(function, low, high, item % 2 * per_register, MAX_REGISTER_LANES);
    items[item] = register_cast(function, paired, lane);
  }
  return (Registers){items, lane, source.lanes};
}

/* Two pairs become one: each half gathers its own even lanes, and the quarters are put in order. */
static void halve_pairs(Function *function, const NodeId *sources, Type lane, NodeId *items) {
  uint32_t lanes = lanes_per_register(lane);
  int32_t indexes[MAX_REGISTER_LANES];
  for (uint32_t index = 0; index < 2 * lanes; index++) {
    uint32_t from = index % lanes * 2;
    indexes[index] = (int32_t)(index / lanes * lanes + (from < lanes ? from : from + lanes));
  }
  NodeId first = pair_join(function, sources[0], sources[1]);
  NodeId second = pair_join(function, sources[2], sources[3]);
  NodeId even = register_shuffle(function, pair_type(lane), first, second, indexes);
  even = graph_unary(function, OP_BITCAST, pair_type(TYPE_I64), even);
  even = register_shuffle(function, pair_type(TYPE_I64), even, even, (int32_t[]){0, 2, 1, 3});
  pair_split(function, graph_unary(function, OP_BITCAST, pair_type(lane), even), items);
}

static Registers halve_lanes(Rewriter *rewriter, Registers source) {
  Function *function = rewriter->function;
  Type lane = type_integer(type_bits(source.lane) / 2);
  Registers halves = registers_cast(rewriter, source, lane);
  uint32_t count = register_count(lane, source.lanes), per_register = lanes_per_register(lane);
  NodeId *items = rewriter_array(rewriter, count);
  uint32_t item = 0;
  if (target_is_legal(function, OP_SHUFFLEVECTOR, pair_type(lane), TYPE_VOID))
    for (; 2 * item + 4 <= register_count(lane, halves.lanes); item += 2)
      halve_pairs(function, halves.items + 2 * (size_t)item, lane, items + item);
  for (; item < count; item++) {
    Pick picks[MAX_REGISTER_LANES] = {0};
    for (uint32_t index = 0; index < per_register; index++) {
      uint32_t from = 2 * (item * per_register + index);
      if (from < halves.lanes)
        picks[index] = (Pick){halves.items[from / per_register], from % per_register};
    }
    items[item] = register_permute(function, register_type(lane), picks);
  }
  return (Registers){items, lane, source.lanes};
}

/* As many lanes of a register as fill `type`, from `start` on. Where those are not all of them,
   each is repeated to the new width and shifted down, which the target selects as one step. */
static NodeId extend_some(Function *function, NodeId value, uint32_t start, Opcode extension,
                          Type type) {
  Type from = node_type(function, value);
  if (type_lanes(from) == type_lanes(type)) return graph_unary(function, extension, type, value);
  int32_t indexes[MAX_REGISTER_LANES];
  for (uint32_t lane = 0; lane < type_lanes(from); lane++)
    indexes[lane] = lane < type_lanes(type) ? (int32_t)(start + lane) : -1;
  NodeId none = graph_undef(function, from);
  value = register_shuffle(function, from, value, none, indexes);
  uint32_t bits = type_bits(from), ratio = type_bits(type) / bits;
  Type repeated = type_vector(type_lane(from), ratio * type_lanes(type));
  for (uint32_t lane = 0; lane < type_lanes(repeated); lane++)
    indexes[lane] = (int32_t)(lane / ratio);
  value = graph_unary(function, OP_BITCAST, type,
                      register_shuffle(function, repeated, value, none, indexes));
  bool is_signed = extension == OP_SEXT;
  value =
      graph_binary_constant(function, is_signed ? OP_ASHR : OP_LSHR, value, type_bits(type) - bits);
  return make_narrowed(function, is_signed ? OP_ASSERT_SEXT : OP_ASSERT_ZEXT, value, bits);
}

/* For a target that lists the extension from a register with more lanes than the result has. */
static Registers extend_directly(Rewriter *rewriter, Registers source, Opcode extension,
                                 Type lane) {
  Function *function = rewriter->function;
  uint32_t count = register_count(lane, source.lanes), per_source = lanes_per_register(source.lane);
  NodeId *items = rewriter_array(rewriter, count);
  bool makes_pairs =
      target_is_legal(function, extension, pair_type(lane), register_type(source.lane));
  for (uint32_t item = 0; item < count; item++) {
    uint32_t first = item * lanes_per_register(lane);
    bool is_pair = makes_pairs && item + 1 < count;
    items[item] = extend_some(function, source.items[first / per_source], first % per_source,
                              extension, is_pair ? pair_type(lane) : register_type(lane));
    if (!is_pair) continue;
    pair_split(function, items[item], items + item);
    item++;
  }
  return (Registers){items, lane, source.lanes};
}

/* Up to 32 bits, a lane is repeated and then shifted down once. */
static Registers extend_sign(Rewriter *rewriter, Registers source, Type lane) {
  Type middle = type_bits(lane) > 32 ? TYPE_I32 : lane;
  int64_t spare = type_bits(middle) - type_bits(source.lane);
  if (spare > 0 && target_is_legal(rewriter->function, OP_SEXT, register_type(middle),
                                   register_type(source.lane)))
    return registers_resize(rewriter, extend_directly(rewriter, source, OP_SEXT, middle), OP_SEXT,
                            lane);
  if (spare > 0) {
    source = registers_resize(rewriter, source, OP_AEXT, middle);
    uint32_t count = register_count(middle, source.lanes);
    NodeId *items = rewriter_array(rewriter, count);
    for (uint32_t item = 0; item < count; item++)
      items[item] = graph_binary_constant(rewriter->function, OP_ASHR, source.items[item], spare);
    source.items = items;
  }
  return middle == lane ? source : double_lanes(rewriter, source, OP_SEXT);
}

/* The assertion tells later phases what the shuffles hide. */
static Registers extend_zero(Rewriter *rewriter, Registers source, Type lane) {
  unsigned bits = type_bits(source.lane);
  while (source.lane != lane) source = double_lanes(rewriter, source, OP_ZEXT);
  uint32_t count = register_count(lane, source.lanes);
  NodeId *items = rewriter_array(rewriter, count);
  for (uint32_t item = 0; item < count; item++)
    items[item] = make_narrowed(rewriter->function, OP_ASSERT_ZEXT, source.items[item], bits);
  source.items = items;
  return source;
}

Registers registers_resize(Rewriter *rewriter, Registers source, Opcode extension, Type lane) {
  if (type_bits(source.lane) < type_bits(lane) &&
      target_is_legal(rewriter->function, OP_SEXT, register_type(lane), register_type(source.lane)))
    return extend_directly(rewriter, source, extension == OP_ZEXT ? OP_ZEXT : OP_SEXT, lane);
  if (extension == OP_SEXT && type_bits(source.lane) < type_bits(lane))
    return extend_sign(rewriter, source, lane);
  if (extension == OP_ZEXT && type_bits(source.lane) < type_bits(lane))
    return extend_zero(rewriter, source, lane);
  while (type_bits(source.lane) < type_bits(lane))
    source = double_lanes(rewriter, source, extension);
  while (type_bits(source.lane) > type_bits(lane)) source = halve_lanes(rewriter, source);
  return source;
}
