/* Operations that work lane by lane: on whole registers where the target can, else on scalars. */
#include "core/lower/vectors.h"

#include "core/graph/constant.h"
#include "core/target/target.h"

static bool is_comparison(Opcode op) {
  unsigned typing = opcode_info[op].typing;
  return typing == TYPING_COMPARE || typing == TYPING_FLOAT_COMPARE || typing == TYPING_OVERFLOW;
}

static bool is_legal(const Function *function, Opcode op, Type lane) {
  return target_is_legal(function, op, register_type(lane), TYPE_VOID);
}

static const NodeId *scalarize(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  Type lane = type_lane(old.type);
  NodeId *lanes = rewriter_array(rewriter, type_lanes(old.type));
  for (uint32_t index = 0; index < type_lanes(old.type); index++) {
    NodeId operands[3];
    for (uint32_t operand = 0; operand < old.count; operand++)
      operands[operand] = vector_lane(rewriter, node_operand(function, node, operand), index);
    if (old.op == OP_SELECT) operands[0] = graph_resize(function, OP_ZEXT, TYPE_I1, operands[0]);
    Draft draft = {old.op,        old.flags, is_comparison(old.op) ? TYPE_I1 : lane,
                   old.attribute, old.count, operands};
    lanes[index] = graph_resize(function, OP_SEXT, lane, graph_make(function, &draft));
  }
  return lanes;
}

/* Applies `op` to each register of the operands; the result has lanes of type `lane`. */
static Progress map_registers(Rewriter *rewriter, NodeId node, Opcode op, Type lane,
                              const Registers *operands) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  uint32_t count = register_count(lane, type_lanes(old.type));
  /* A promise about the lanes in use does not hold for the others, nor for a mask's bits. */
  bool is_exact = type_total_bits(old.type) == count * REGISTER_BITS;
  Draft draft = {
      (uint16_t)op, is_exact ? old.flags : 0, register_type(lane), old.attribute, old.count, NULL};
  vector_define_registers(rewriter, node, registers_map(rewriter, draft, operands));
  return PROGRESS_DONE;
}

static Progress compare(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  Type lane = type_lane(node_type(function, node_operand(function, node, 0)));
  if (!is_legal(function, old.op, lane)) return PROGRESS_NONE;
  Registers left = vector_registers(rewriter, node_operand(function, node, 0));
  Registers right = vector_registers(rewriter, node_operand(function, node, 1));
  Draft draft = {old.op, 0, register_type(integer_lane(lane)), 0, 2, NULL};
  Registers mask = {registers_map(rewriter, draft, (Registers[]){left, right}), integer_lane(lane),
                    left.lanes};
  if (!type_is_mask(old.type))
    mask = registers_resize(rewriter, mask, OP_AEXT, type_lane(old.type));
  vector_define_registers(rewriter, node, mask.items);
  return PROGRESS_DONE;
}

/* The width at which to work on the node's masks: that of the first one that has a width. */
static Type working_lane(const Rewriter *rewriter, NodeId node) {
  const Function *function = rewriter->function;
  Type type = node_type(function, node);
  for (uint32_t index = 0; type_is_mask(type) && index < node_at(function, node)->count; index++) {
    NodeId operand = node_operand(function, node, index);
    Type lane = type_is_vector(node_type(function, operand)) ? vector_mask_lane(rewriter, operand)
                                                             : TYPE_VOID;
    if (lane) return lane;
  }
  return vector_natural_lane(type);
}

static NodeId blend(Function *function, NodeId mask, NodeId if_true, NodeId if_false) {
  Type type = node_type(function, if_true), mask_type = node_type(function, mask);
  NodeId kept =
      graph_binary(function, OP_BAND, mask, register_cast(function, if_true, type_lane(mask_type)));
  NodeId others =
      graph_binary(function, OP_BAND, graph_binary_constant(function, OP_BXOR, mask, -1),
                   register_cast(function, if_false, type_lane(mask_type)));
  return register_cast(function, graph_binary(function, OP_BOR, kept, others), type_lane(type));
}

static Progress choose(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Type type = node_type(function, node), lane = working_lane(rewriter, node);
  NodeId condition = node_operand(function, node, 0);
  NodeId if_true = node_operand(function, node, 1), if_false = node_operand(function, node, 2);
  if (!type_is_vector(node_type(function, condition))) {
    condition = graph_unary(function, OP_SPLAT, type_with_lane(type, TYPE_I1), condition);
    return vector_restate(rewriter, node, graph_select(function, condition, if_true, if_false));
  }
  Registers mask = vector_mask(rewriter, condition, integer_lane(lane));
  Registers first = vector_mask(rewriter, if_true, lane);
  Registers second = vector_mask(rewriter, if_false, lane);
  if (target_is_legal(function, OP_SELECT, register_type(lane), register_type(mask.lane))) {
    Draft draft = {.op = OP_SELECT, .type = register_type(lane), .count = 3};
    vector_define_registers(rewriter, node,
                            registers_map(rewriter, draft, (Registers[]){mask, first, second}));
    return PROGRESS_DONE;
  }
  uint32_t count = register_count(lane, mask.lanes);
  NodeId *items = rewriter_array(rewriter, count);
  for (uint32_t item = 0; item < count; item++)
    items[item] = blend(function, mask.items[item], first.items[item], second.items[item]);
  vector_define_registers(rewriter, node, items);
  return PROGRESS_DONE;
}

static bool is_uniform(Rewriter *rewriter, NodeId value) {
  const Function *function = rewriter->function;
  if (!vector_has_lanes(rewriter, value)) return false;
  NodeId first = vector_lane(rewriter, value, 0);
  for (uint32_t lane = 1; lane < type_lanes(node_type(function, value)); lane++)
    if (vector_lane(rewriter, value, lane) != first) return false;
  return true;
}

/* Casts. */

/* Scalars are extended as they are, unless each takes one step into a register and all one more. */
static bool resizes_as_lanes(Rewriter *rewriter, NodeId source, Type lane) {
  const Function *function = rewriter->function;
  Type from = node_type(function, source);
  if (!vector_has_lanes(rewriter, source)) return false;
  return type_is_mask(from) || type_lanes(from) < 4 || node_is_constant(function, source) ||
         !target_is_legal(function, OP_SEXT, register_type(lane), register_type(type_lane(from))) ||
         !target_is_legal(function, OP_INSERTELEMENT, register_type(type_lane(from)),
                          type_lane(from)) ||
         is_uniform(rewriter, source);
}

static Progress resize(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId source = node_operand(function, node, 0);
  Type from = node_type(function, source), lane = type_lane(old.type);
  if (from == old.type) return vector_restate(rewriter, node, source);
  if (type_is_mask(old.type)) {
    NodeId bit = graph_binary_constant(function, OP_BAND, source, 1);
    return vector_restate(rewriter, node, graph_binary_constant(function, OP_EQ, bit, 1));
  }
  bool is_signed = old.op == OP_SEXT;
  if (type_is_mask(from) && !is_signed) {
    NodeId mask = graph_unary(function, OP_SEXT, old.type, source);
    return vector_restate(rewriter, node, graph_binary_constant(function, OP_BAND, mask, 1));
  }
  if (resizes_as_lanes(rewriter, source, lane)) return PROGRESS_NONE;
  Registers result = type_is_mask(from)
                         ? vector_mask(rewriter, source, lane)
                         : registers_resize(rewriter, vector_registers(rewriter, source),
                                            is_signed ? OP_SEXT : OP_ZEXT, lane);
  vector_define_registers(rewriter, node, result.items);
  return PROGRESS_DONE;
}

/* Targets convert between lanes of one width, so a narrower integer goes by way of that. Returns
   the operation that does it in registers, or 0. */
static Opcode register_conversion(const Function *function, NodeId node) {
  const Node *old = node_at(function, node);
  Type from = node_type(function, node_operand(function, node, 0));
  bool to_float = type_is_float(old->type);
  Type real = type_lane(to_float ? old->type : from), peer = integer_lane(real);
  Type integer = type_lane(to_float ? from : old->type);
  if (old->op == OP_FPTOSI_SAT || old->op == OP_FPTOUI_SAT || type_bits(integer) > type_bits(real))
    return 0;
  Opcode op = old->op;
  if (integer != peer || old->flags & FLAG_NNEG) op = to_float ? OP_SITOFP : OP_FPTOSI;
  Type result = register_type(to_float ? real : peer);
  return target_is_legal(function, op, result, register_type(to_float ? peer : real)) ? op : 0;
}

/* An unused lane may hold a NaN, and in QEMU 7.2 that spoils the others when POWER converts them.
 */
static Registers repeat_into_unused_lanes(Rewriter *rewriter, Registers source) {
  uint32_t per_register = lanes_per_register(source.lane), used = source.lanes % per_register;
  if (!used) return source;
  uint32_t last = source.lanes / per_register;
  NodeId *items = rewriter_array(rewriter, last + 1);
  for (uint32_t item = 0; item < last; item++) items[item] = source.items[item];
  Pick picks[MAX_REGISTER_LANES];
  for (uint32_t lane = 0; lane < per_register; lane++)
    picks[lane] = (Pick){source.items[last], lane % used};
  items[last] = register_permute(rewriter->function, register_type(source.lane), picks);
  source.items = items;
  return source;
}

/* Between a register of 32-bit lanes and a pair of doubles. Narrower integers go by way of i32. */
static Progress convert_pairs(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId source = node_operand(function, node, 0);
  Type from = node_type(function, source), lane = type_lane(old.type);
  bool widens = lane == TYPE_DOUBLE;
  Type narrow = widens ? from : old.type, word = type_is_float(narrow) ? TYPE_FLOAT : TYPE_I32;
  bool is_short = type_is_integer(narrow) && type_bits(narrow) < 32;
  Opcode op = !is_short             ? old.op
              : old.op == OP_UITOFP ? OP_SITOFP
              : old.op == OP_FPTOUI ? OP_FPTOSI
                                    : old.op;
  Type single = register_type(word), pair = pair_type(TYPE_DOUBLE);
  if (type_lanes(from) <= 2 || type_lane(widens ? old.type : from) != TYPE_DOUBLE ||
      (!is_short && type_lane(narrow) != word) || vector_has_lanes(rewriter, source) ||
      !target_is_legal(function, op, widens ? pair : single, widens ? single : pair))
    return PROGRESS_NONE;
  if (is_short) {
    Type words = type_with_lane(from, TYPE_I32);
    source = graph_unary(function, !widens ? op : op == old.op ? OP_SEXT : OP_ZEXT, words, source);
    return vector_restate(rewriter, node,
                          graph_unary(function, widens ? op : OP_TRUNC, old.type, source));
  }
  const NodeId *sources = vector_registers(rewriter, source).items;
  uint32_t doubles = register_count(TYPE_DOUBLE, type_lanes(from));
  NodeId *items = rewriter_array(rewriter, doubles + 1);
  for (uint32_t item = 0; item < doubles; item += 2) {
    if (widens) {
      pair_split(function, graph_unary(function, op, pair, sources[item / 2]), items + item);
    } else {
      NodeId joined = pair_join(function, sources[item], sources[item + (item + 1 < doubles)]);
      items[item / 2] = graph_unary(function, op, single, joined);
    }
  }
  vector_define_registers(rewriter, node, items);
  return PROGRESS_DONE;
}

static Progress convert(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Opcode op = register_conversion(function, node);
  if (!op) return convert_pairs(rewriter, node);
  Node old = *node_at(function, node);
  NodeId source = node_operand(function, node, 0);
  Type from = node_type(function, source);
  bool to_float = type_is_float(old.type);
  Type real = to_float ? old.type : from, integer = to_float ? from : old.type;
  Type peer = type_with_lane(real, integer_lane(real));
  if (integer == peer && op == old.op) {
    Registers registers = vector_registers(rewriter, source);
    if (!to_float) registers = repeat_into_unused_lanes(rewriter, registers);
    return map_registers(rewriter, node, op, type_lane(old.type), &registers);
  }
  if (to_float) {
    source = graph_resize(function, old.op == OP_SITOFP ? OP_SEXT : OP_ZEXT, peer, source);
    return vector_restate(rewriter, node, graph_unary(function, op, real, source));
  }
  return vector_restate(
      rewriter, node,
      graph_unary(function, OP_TRUNC, integer, graph_unary(function, op, peer, source)));
}

/* Operations whose operands have the result's type. */

/* A target that lists a shift "from" its lane type only takes one amount for all lanes. */
static bool takes_whole(Rewriter *rewriter, NodeId node, Opcode op, Type lane) {
  Function *function = rewriter->function;
  if (!is_legal(function, op, lane)) return false;
  switch (op) {
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR:
  case OP_ROTL:
  case OP_ROTR:
    return target_is_legal(function, op, register_type(lane), register_type(lane)) ||
           is_uniform(rewriter, node_operand(function, node, 1));
  case OP_UDIV:
  case OP_SDIV:
  case OP_UREM:
  case OP_SREM: return type_total_bits(node_type(function, node)) % REGISTER_BITS == 0;
  case OP_SEXT_INREG:
  case OP_ASSERT_ZEXT:
  case OP_ASSERT_SEXT: return false;
  default: return true;
  }
}

static Progress operate(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  Type lane = working_lane(rewriter, node);
  Opcode op = old.op == OP_PTRADD ? OP_ADD : old.op;
  bool is_bitwise = op == OP_BAND || op == OP_BOR || op == OP_BXOR || op == OP_FREEZE;
  if (type_is_mask(old.type) && !is_bitwise) return PROGRESS_NONE;
  /* What is the same in every lane is worked out once, and stays fit to be a shift's amount. */
  bool all_uniform = true;
  for (uint32_t index = 0; index < old.count; index++)
    all_uniform = all_uniform && is_uniform(rewriter, node_operand(function, node, index));
  if (all_uniform) {
    NodeId scalars[3];
    for (uint32_t index = 0; index < old.count; index++)
      scalars[index] = vector_lane(rewriter, node_operand(function, node, index), 0);
    Draft draft = {old.op, old.flags, type_lane(old.type), old.attribute, old.count, scalars};
    return vector_restate(rewriter, node,
                          graph_unary(function, OP_SPLAT, old.type, graph_make(function, &draft)));
  }
  if (!takes_whole(rewriter, node, op, lane)) return PROGRESS_NONE;
  Registers operands[3];
  for (uint32_t index = 0; index < old.count; index++)
    operands[index] = vector_mask(rewriter, node_operand(function, node, index), lane);
  return map_registers(rewriter, node, op, lane, operands);
}

static bool fits_registers(const Function *function, NodeId node) {
  Type first = node_type(function, node_operand(function, node, 0));
  return vector_fits_registers(function, node_type(function, node)) &&
         (!type_is_vector(first) || vector_fits_registers(function, first));
}

bool lower_vector_needs_rule(const Function *function, NodeId node) {
  const Node *old = node_at(function, node);
  if (!type_is_vector(old->type)) return false;
  switch (opcode_info[old->op].typing) {
  case TYPING_INTEGER:
  case TYPING_FLOAT:
  case TYPING_COMPARE:
  case TYPING_FLOAT_COMPARE:
  case TYPING_OVERFLOW: {
    Type lane = type_lane(node_type(function, node_operand(function, node, 0)));
    return lane != TYPE_I1 && type_bits(lane) <= 64 && !is_legal(function, old->op, lane) &&
           fits_registers(function, node);
  }
  case TYPING_TO_FLOAT:
  case TYPING_FROM_FLOAT:
    return fits_registers(function, node) && !register_conversion(function, node);
  case TYPING_FLOAT_EXTEND:
  case TYPING_FLOAT_TRUNCATE: return fits_registers(function, node);
  default: return false;
  }
}

static Progress in_registers(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  if (!fits_registers(function, node)) return PROGRESS_NONE;
  Type first = node_type(function, node_operand(function, node, 0));
  switch (opcode_info[node_op(function, node)].typing) {
  case TYPING_COMPARE:
  case TYPING_FLOAT_COMPARE: return type_is_mask(first) ? PROGRESS_NONE : compare(rewriter, node);
  case TYPING_SELECT: return choose(rewriter, node);
  case TYPING_EXTEND:
  case TYPING_TRUNCATE:
  case TYPING_TO_POINTER:
  case TYPING_FROM_POINTER: return resize(rewriter, node);
  case TYPING_TO_FLOAT:
  case TYPING_FROM_FLOAT: return convert(rewriter, node);
  case TYPING_FLOAT_EXTEND:
  case TYPING_FLOAT_TRUNCATE: return convert_pairs(rewriter, node);
  case TYPING_OVERFLOW: return PROGRESS_NONE;
  default: return operate(rewriter, node);
  }
}

/* Whether the target narrows a register's lanes into half a register. Its rules find the single
   conversions where they are packed. */
static bool narrows_in_registers(const Rewriter *rewriter, NodeId node) {
  const Function *function = rewriter->function;
  Opcode op = node_op(function, node);
  NodeId source = node_operand(function, node, 0);
  return (op == OP_FPTRUNC || op == OP_FPTOSI) && type_bits(node_type(function, node)) == 32 &&
         !vector_has_lanes(rewriter, source) &&
         target_is_legal(function, op, register_type(type_lane(node_type(function, node))),
                         register_type(type_lane(node_type(function, source))));
}

Progress vector_arithmetic(Rewriter *rewriter, NodeId node) {
  Progress progress = in_registers(rewriter, node);
  if (progress != PROGRESS_NONE) return progress;
  bool packs = narrows_in_registers(rewriter, node);
  const NodeId *lanes = scalarize(rewriter, node);
  if (packs)
    vector_define_registers(
        rewriter, node,
        registers_pack(rewriter, lanes, type_lanes(node_type(rewriter->function, node))).items);
  else
    vector_define_lanes(rewriter, node, lanes);
  return PROGRESS_DONE;
}
