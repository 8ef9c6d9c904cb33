/* A vector as lanes or as registers, and the way from each to the other: see vectors.h. */
#include "core/lower/vectors.h"

#include "core/graph/constant.h"
#include "core/target/target.h"

Type vector_natural_lane(Type type) {
  if (!type_is_mask(type)) return type_lane(type);
  uint32_t lanes = type_lanes(type);
  return lanes <= 2 ? TYPE_I64 : lanes <= 4 ? TYPE_I32 : lanes <= 8 ? TYPE_I16 : TYPE_I8;
}

bool vector_fits_registers(const Function *function, Type type) {
  Type lane = vector_natural_lane(type);
  return type_lanes(type) > 1 && type_bits(lane) <= 64 &&
         target_holds_type(function, register_type(lane));
}

bool vector_has_lanes(const Rewriter *rewriter, NodeId value) {
  return node_is_constant(rewriter->function, value) ||
         rewriter_entry(rewriter, value)->forms[FORM_LANES].parts;
}

static Registers held(const Function *function, const NodeId *items, NodeId value) {
  return (Registers){items, type_lane(node_type(function, items[0])),
                     type_lanes(node_type(function, value))};
}

NodeId vector_lane(Rewriter *rewriter, NodeId value, uint32_t lane) {
  Function *function = rewriter->function;
  Type type = node_type(function, value);
  if (!type_is_vector(type)) return value;
  if (node_is_constant(function, value)) return constant_lane(function, value, lane);
  REQUIRE(function->context, rewriter_is_retired(rewriter, value));
  const Form *forms = rewriter_entry(rewriter, value)->forms;
  if (forms[FORM_LANES].parts) return forms[FORM_LANES].parts[lane];
  Registers registers = held(function, forms[FORM_REGISTERS].parts, value);
  uint32_t per_register = lanes_per_register(registers.lane);
  NodeId scalar =
      register_extract(function, registers.items[lane / per_register], lane % per_register);
  return type_is_mask(type) ? graph_unary(function, OP_TRUNC, TYPE_I1, scalar) : scalar;
}

NodeId *vector_lanes(Rewriter *rewriter, NodeId value) {
  uint32_t count = type_lanes(node_type(rewriter->function, value));
  NodeId *lanes = rewriter_array(rewriter, count);
  for (uint32_t lane = 0; lane < count; lane++) lanes[lane] = vector_lane(rewriter, value, lane);
  return lanes;
}

static Registers pack_value(Rewriter *rewriter, NodeId value, Type lane) {
  Function *function = rewriter->function;
  Type type = node_type(function, value);
  NodeId *lanes = vector_lanes(rewriter, value), previous = 0, extended = 0;
  for (uint32_t index = 0; type_is_mask(type) && index < type_lanes(type); index++) {
    if (lanes[index] != previous)
      extended = node_is_undefined(function, lanes[index])
                     ? graph_constant(function, lane, 0)
                     : graph_unary(function, OP_SEXT, lane, lanes[index]);
    previous = lanes[index];
    lanes[index] = extended;
  }
  return registers_pack(rewriter, lanes, type_lanes(type));
}

/* `lane` counts only for a mask that has to be packed. */
static Registers find_or_pack(Rewriter *rewriter, NodeId value, Type lane) {
  Function *function = rewriter->function;
  if (node_is_constant(function, value)) return pack_value(rewriter, value, lane);
  REQUIRE(function->context, rewriter_is_retired(rewriter, value));
  const NodeId *found = rewriter_find(rewriter, value, FORM_REGISTERS);
  if (found) return held(function, found, value);
  NodeId cursor = rewriter_begin_form(rewriter, value);
  Registers packed = pack_value(rewriter, value, lane);
  rewriter_end_form(rewriter, value, FORM_REGISTERS, packed.items, cursor);
  return packed;
}

Registers vector_registers(Rewriter *rewriter, NodeId value) {
  return vector_mask(rewriter, value, vector_natural_lane(node_type(rewriter->function, value)));
}

Registers vector_mask(Rewriter *rewriter, NodeId value, Type lane) {
  return registers_resize(rewriter, find_or_pack(rewriter, value, lane), OP_AEXT, lane);
}

Type vector_mask_lane(const Rewriter *rewriter, NodeId value) {
  if (vector_has_lanes(rewriter, value)) return TYPE_VOID;
  NodeId first = rewriter_entry(rewriter, value)->forms[FORM_REGISTERS].parts[0];
  return type_lane(node_type(rewriter->function, first));
}

void vector_define_lanes(Rewriter *rewriter, NodeId node, const NodeId *lanes) {
  if (type_is_vector(node_type(rewriter->function, node)))
    rewriter_define(rewriter, node, FORM_LANES, lanes);
  else
    rewriter_replace(rewriter, node, lanes[0]);
}

void vector_define_registers(Rewriter *rewriter, NodeId node, const NodeId *registers) {
  rewriter_define(rewriter, node, FORM_REGISTERS, registers);
}
