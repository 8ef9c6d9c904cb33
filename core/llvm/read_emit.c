/* How the reader makes nodes. Each is checked against the graph's type rules, so that an ill-typed
   instruction is reported where it stands, whatever it was expanded to. */
#include "core/graph/check.h"
#include "core/llvm/reader.h"

static _Noreturn void refuse_draft(Reader *reader, const Draft *draft, const char *reason) {
  Buffer types = {.arena = reader->arena};
  for (uint32_t index = 0; index < draft->count && index < 4; index++)
    buffer_format(&types, "%s%s", index ? ", " : "",
                  type_name(node_type(reader->function, draft->operands[index])).text);
  READER_FAIL(reader, reader->body.instruction, "invalid types for %s (%s) -> %s: %s",
              opcode_info[draft->op].name, buffer_string(&types), type_name(draft->type).text,
              reason);
}

NodeId reader_emit(Reader *reader, Draft draft) {
  draft.flags &= opcode_info[draft.op].flags;
  const char *reason = check_draft(reader->function, &draft);
  if (UNLIKELY(reason != NULL)) refuse_draft(reader, &draft, reason);
  return graph_append(reader->function, &draft);
}

NodeId reader_emit_stacked(Reader *reader, Draft draft, uint32_t base) {
  draft.count = reader->stack.count - base;
  draft.operands = draft.count ? reader->stack.items + base : NULL;
  reader->stack.count = base;
  return reader_emit(reader, draft);
}

NodeId reader_unary(Reader *reader, Opcode op, Type type, NodeId operand) {
  return reader_emit(reader,
                     (Draft){.op = (uint16_t)op, .type = type, .count = 1, .operands = &operand});
}

NodeId reader_binary(Reader *reader, Opcode op, NodeId left, NodeId right) {
  Type type = node_type(reader->function, left);
  if (opcode_info[op].inverse || opcode_info[op].typing == TYPING_OVERFLOW)
    type = type_with_lane(type, TYPE_I1);
  NodeId operands[] = {left, right};
  return reader_emit(reader,
                     (Draft){.op = (uint16_t)op, .type = type, .count = 2, .operands = operands});
}

NodeId reader_binary_constant(Reader *reader, Opcode op, NodeId left, int64_t right) {
  Function *function = reader->function;
  return reader_binary(reader, op, left,
                       graph_constant(function, node_type(function, left), right));
}

NodeId reader_select(Reader *reader, NodeId condition, NodeId if_true, NodeId if_false) {
  NodeId operands[] = {condition, if_true, if_false};
  Type type = node_type(reader->function, if_true);
  return reader_emit(reader,
                     (Draft){.op = OP_SELECT, .type = type, .count = 3, .operands = operands});
}

NodeId reader_resize(Reader *reader, Opcode extension, NodeId value, unsigned bits) {
  Type from = node_type(reader->function, value), to = type_with_lane(from, type_integer(bits));
  if (from == to) return value;
  return reader_unary(reader, type_bits(from) < bits ? extension : OP_TRUNC, to, value);
}

NodeId reader_offset(Reader *reader, NodeId address, int64_t offset) {
  if (!offset) return address;
  Type type = type_with_lane(node_type(reader->function, address), TYPE_I64);
  return reader_binary(reader, OP_PTRADD, address, graph_constant(reader->function, type, offset));
}

NodeId reader_lane(Reader *reader, NodeId vector, uint32_t lane) {
  Type type = node_type(reader->function, vector);
  if (!type_is_vector(type)) return vector;
  NodeId operands[] = {vector, graph_constant(reader->function, TYPE_I64, lane)};
  Draft draft = {
      .op = OP_EXTRACTELEMENT, .type = type_lane(type), .count = 2, .operands = operands};
  return reader_emit(reader, draft);
}

NodeId reader_gather_lanes(Reader *reader, Type type, uint32_t base) {
  const NodeId *lanes = reader->stack.items + base;
  if (!type_is_vector(type)) {
    reader->stack.count = base;
    return lanes[0];
  }
  for (uint32_t index = 0; index < type_lanes(type); index++)
    if (!node_is_constant(reader->function, lanes[index]))
      return reader_emit_stacked(reader, (Draft){.op = OP_BUILD_VECTOR, .type = type}, base);
  reader->stack.count = base;
  return graph_constant_vector(reader->function, type, lanes);
}

NodeId reader_load(Reader *reader, Type type, NodeId address, unsigned alignment_log2) {
  uint32_t access = access_make(type_bits(type), alignment_log2, ORDERING_NONE);
  return reader_emit(reader, (Draft){OP_LOAD, 0, type, access, 1, &address});
}

void reader_store(Reader *reader, NodeId value, NodeId address, unsigned alignment_log2) {
  unsigned bits = type_bits(node_type(reader->function, value));
  NodeId operands[] = {value, address};
  uint32_t access = access_make(bits, alignment_log2, ORDERING_NONE);
  reader_emit(reader, (Draft){OP_STORE, 0, TYPE_VOID, access, 2, operands});
}

NodeId reader_slot(Reader *reader, uint64_t size, unsigned alignment_log2) {
  const uint64_t limit = (uint64_t)1 << MAX_FRAME_BYTES_LOG2;
  Body *body = &reader->body;
  body->frame_bytes += align_up(size < limit ? size + 1 : limit + 1, (uint64_t)1 << alignment_log2);
  if (body->frame_bytes > limit)
    READER_FAIL(reader, body->instruction, "the stack frame is past the limit of 2^%d bytes",
                MAX_FRAME_BYTES_LOG2);
  /* Even empty objects have distinct addresses. */
  uint32_t slot = graph_add_slot(reader->function, SLOT_LOCAL, size ? size : 1, alignment_log2, 0);
  return graph_frame_slot(reader->function, slot);
}

Value reader_pair(Reader *reader, NodeId first, NodeId second) {
  const Function *function = reader->function;
  IrType *type = reader_pair_type(reader, node_type(function, first), node_type(function, second));
  reader_require_value_type(reader, type, reader->body.instruction);
  Value value = reader_new_value(reader, type);
  value_set_part(reader, &value, 0, first);
  value_set_part(reader, &value, 1, second);
  return value;
}
