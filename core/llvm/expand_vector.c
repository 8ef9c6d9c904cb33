/* Vector intrinsics that need more than one opcode. None of the expansions branches. */
#include "core/llvm/intrinsics.h"

/* Up to LLVM 21 the alignment is an argument after the address, which this removes. */
static unsigned take_alignment(IntrinsicCall *call, uint32_t address) {
  intrinsic_require(call, call->count == 3 || call->count == 4);
  if (call->count == 3) return call->reader->argument_alignments[address];
  uint64_t alignment = intrinsic_immediate(call, address + 1);
  intrinsic_require(call, alignment <= UINT32_MAX);
  for (uint32_t index = address + 1; index < 3; index++) {
    call->arguments[index] = call->arguments[index + 1];
    call->types[index] = call->types[index + 1];
  }
  return alignment ? trailing_zeros(alignment) : 0;
}

static bool is_mask_for(Type mask, Type vector) {
  return type_is_vector(vector) && mask == type_with_lane(vector, TYPE_I1);
}

NodeId expand_masked_load(IntrinsicCall *call) {
  uint32_t access = access_make(type_bits(call->type), take_alignment(call, 0), ORDERING_NONE);
  Type address = call->op == OP_GATHER ? type_with_lane(call->type, TYPE_POINTER) : TYPE_POINTER;
  intrinsic_require(call, call->types[0] == address && is_mask_for(call->types[1], call->type));
  return reader_emit(call->reader,
                     (Draft){(uint16_t)call->op, 0, call->type, access, 3, call->arguments});
}

/* A lane that is left out is stored to a slot that nothing reads. */
NodeId expand_masked_store(IntrinsicCall *call) {
  Reader *reader = call->reader;
  take_alignment(call, 1);
  Type type = call->types[0];
  bool is_scatter = call->types[1] != TYPE_POINTER;
  intrinsic_require(call,
                    is_mask_for(call->types[2], type) && type_bits(type) % 8 == 0 &&
                        (!is_scatter || call->types[1] == type_with_lane(type, TYPE_POINTER)));
  unsigned bytes = type_bits(type) / 8;
  NodeId unread = reader_slot(reader, bytes, 0);
  for (uint32_t lane = 0; lane < type_lanes(type); lane++) {
    NodeId address = is_scatter ? reader_lane(reader, call->arguments[1], lane)
                                : reader_offset(reader, call->arguments[1], (int64_t)lane * bytes);
    address = reader_select(reader, reader_lane(reader, call->arguments[2], lane), address, unread);
    reader_store(reader, reader_lane(reader, call->arguments[0], lane), address, 0);
  }
  return 0;
}

/* The chosen lanes lie side by side in memory. The others go to, or come from, a slot. */
NodeId expand_packed_access(IntrinsicCall *call) {
  Reader *reader = call->reader;
  uint32_t at = call->op == OP_STORE, base = reader->stack.count;
  Type type = call->types[at ? 0 : 2];
  intrinsic_require(call, call->count == 3 && call->types[at] == TYPE_POINTER &&
                              is_mask_for(call->types[at + 1], type) && type_bits(type) % 8 == 0);
  unsigned bytes = type_bits(type) / 8;
  NodeId spare = reader_slot(reader, bytes, 0), next = call->arguments[at];
  for (uint32_t lane = 0; lane < type_lanes(type); lane++) {
    NodeId is_chosen = reader_lane(reader, call->arguments[at + 1], lane);
    NodeId value = reader_lane(reader, call->arguments[at ? 0 : 2], lane);
    NodeId address = reader_select(reader, is_chosen, next, spare);
    if (at)
      reader_store(reader, value, address, 0);
    else
      reader_push(reader, reader_select(reader, is_chosen,
                                        reader_load(reader, type_lane(type), address, 0), value));
    next = reader_select(reader, is_chosen, reader_offset(reader, next, bytes), next);
  }
  return at ? 0 : reader_gather_lanes(reader, type, base);
}

NodeId expand_ordered_reduction(IntrinsicCall *call) {
  Reader *reader = call->reader;
  uint32_t last = call->op == OP_FADD || call->op == OP_FMUL;
  intrinsic_require(call, call->count == last + 1 && type_is_vector(call->types[last]));
  NodeId total = last ? call->arguments[0] : 0;
  for (uint32_t lane = 0; lane < type_lanes(call->types[last]); lane++) {
    NodeId operands[] = {total, reader_lane(reader, call->arguments[last], lane)};
    Draft draft = {(uint16_t)call->op, (uint16_t)call->flags, call->type, 0, 2, operands};
    total = total ? reader_emit(reader, draft) : operands[1];
  }
  return total;
}

/* The constant vector `first`, `first + step`, and so on. */
static NodeId sequence(Reader *reader, Type type, int64_t first, int64_t step) {
  uint32_t base = reader->stack.count;
  for (uint32_t lane = 0; lane < type_lanes(type); lane++)
    reader_push(reader, graph_constant(reader->function, type_lane(type), first + step * lane));
  return reader_gather_lanes(reader, type, base);
}

NodeId expand_reverse(IntrinsicCall *call) {
  Reader *reader = call->reader;
  Type type = call->type;
  intrinsic_require(call, call->count == 1 && type_is_vector(type));
  NodeId operands[3] = {call->arguments[0], graph_poison(reader->function, type)};
  operands[2] = sequence(reader, type_with_lane(type, TYPE_I32), type_lanes(type) - 1, -1);
  return reader_emit(reader, (Draft){OP_SHUFFLEVECTOR, 0, type, 0, 3, operands});
}

NodeId expand_step_vector(IntrinsicCall *call) {
  intrinsic_require(call, !call->count && type_is_integer(call->type));
  return sequence(call->reader, call->type, 0, 1);
}

NodeId expand_lane_mask(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 2 && type_is_vector(call->type) &&
                              type_is_integer(call->types[0]) && !type_is_vector(call->types[0]));
  Type type = type_with_lane(call->type, call->types[0]);
  NodeId first = reader_unary(reader, OP_SPLAT, type, call->arguments[0]);
  /* The sum does not wrap, and neither does a lane's number that the type cannot hold. */
  Type wide = type_bits(type) < 16 ? type_with_lane(type, TYPE_I16) : type;
  NodeId numbers = sequence(reader, wide, 0, 1);
  if (wide != type) {
    numbers = reader_binary_constant(reader, OP_UMIN, numbers, (int64_t)low_mask(type_bits(type)));
    numbers = reader_unary(reader, OP_TRUNC, type, numbers);
  }
  NodeId indexes = reader_binary(reader, OP_UADD_SAT, first, numbers);
  return reader_binary(reader, OP_ULT, indexes,
                       reader_unary(reader, OP_SPLAT, type, call->arguments[1]));
}

NodeId expand_first_set_lane(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 2 && type_is_integer(call->type) &&
                              type_lane(call->types[0]) == TYPE_I1);
  uint32_t lane = type_lanes(call->types[0]);
  NodeId first = graph_constant(reader->function, call->type, lane);
  while (lane--) {
    NodeId is_set = reader_lane(reader, call->arguments[0], lane);
    first =
        reader_select(reader, is_set, graph_constant(reader->function, call->type, lane), first);
  }
  return first;
}

NodeId expand_last_active(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 3 && is_mask_for(call->types[1], call->types[0]));
  NodeId last = call->arguments[2];
  for (uint32_t lane = 0; lane < type_lanes(call->types[0]); lane++) {
    NodeId is_active = reader_lane(reader, call->arguments[1], lane);
    last = reader_select(reader, is_active, reader_lane(reader, call->arguments[0], lane), last);
  }
  return last;
}
