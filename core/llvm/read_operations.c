/* Instructions without effects. A constant expression is the same in brackets, with a type before
   each operand. Aggregates make no nodes: their instructions only regroup parts. */
#include "core/llvm/reader.h"

enum { PROMISES = FLAG_NUW | FLAG_NSW | FLAG_EXACT | FLAG_DISJOINT | FLAG_NNEG };

unsigned read_flags(Reader *reader) {
  unsigned flags = 0;
  for (; peek(reader)->kind == WORD_FLAG; advance(reader)) flags |= (unsigned)peek(reader)->value;
  return flags;
}

static Value emit_value(Reader *reader, Opcode op, unsigned flags, IrType *type, uint32_t count,
                        const NodeId *operands) {
  Draft draft = {(uint16_t)op, (uint16_t)flags, type->leaf, 0, count, operands};
  return (Value){type, reader_emit(reader, draft)};
}

static IrType *read_pair(Reader *reader, bool is_constant, NodeId *operands) {
  Value left = read_operand(reader);
  expect_comma(reader);
  if (is_constant) read_this_type(reader, left.type);
  operands[0] = left.node;
  operands[1] = read_value(reader, left.type).node;
  return left.type;
}

static Value read_compare(Reader *reader, const Token *predicate, unsigned shift, unsigned flags,
                          bool is_constant) {
  NodeId operands[2];
  Type type = read_pair(reader, is_constant, operands)->leaf;
  IrType *result = reader_leaf_type(reader, type_with_lane(type, TYPE_I1));
  if (predicate->kind == WORD_BOOLEAN && shift && type_is_float(type))
    return (Value){result,
                   graph_constant(reader->function, result->leaf, (int64_t)predicate->value)};
  Opcode op = predicate->kind == WORD_PREDICATE ? predicate->value >> shift & 0xffff : 0;
  if (!op)
    READER_FAIL(reader, predicate->start, "'%s' is not a predicate of %s",
                spelling(reader, predicate->start), shift ? "fcmp" : "icmp");
  return emit_value(reader, op, flags, result, 2, operands);
}

static Value read_cast(Reader *reader, Opcode op, unsigned flags) {
  Value source = read_operand(reader);
  expect(reader, WORD_TO, "'to'");
  const char *position = here(reader);
  IrType *type = read_value_type(reader);
  Type from = source.type->leaf, to = type->leaf;
  if (op == OP_BITCAST && from == to) return source;
  bool changes_kind = op == OP_BITCAST && type_is_pointer(from) != type_is_pointer(to);
  if (!to || from == to || changes_kind)
    READER_FAIL(reader, position, "invalid cast: %s cannot turn %s into %s", opcode_info[op].name,
                type_name(from).text, reader_type_name(reader, type));
  return emit_value(reader, op, flags, type, 1, &source.node);
}

static Value read_select(Reader *reader, unsigned flags) {
  const char *position = here(reader);
  Value condition = read_operand(reader);
  if (type_lane(condition.type->leaf) != TYPE_I1)
    READER_FAIL(reader, position, "the condition of a select must be i1 or a vector of i1");
  expect_comma(reader);
  Value if_true = read_typed_value(reader);
  expect_comma(reader);
  read_this_type(reader, if_true.type);
  Value if_false = read_value(reader, if_true.type);
  Value result = reader_new_value(reader, if_true.type);
  for (uint32_t part = 0; part < result.type->leaf_count; part++) {
    NodeId operands[] = {condition.node, value_part(reader, if_true, part),
                         value_part(reader, if_false, part)};
    Type type = ir_leaf(result.type, part).type;
    Draft draft = {OP_SELECT, type_is_float(type) ? (uint16_t)flags : 0, type, 0, 3, operands};
    value_set_part(reader, &result, part, reader_emit(reader, draft));
  }
  return result;
}

static void check_mask(Reader *reader, NodeId mask, uint32_t limit, const char *position) {
  Function *function = reader->function;
  Type type = node_type(function, mask);
  bool is_valid =
      node_is_constant(function, mask) && type_is_vector(type) && type_lane(type) == TYPE_I32;
  for (uint32_t index = 0; is_valid && index < type_lanes(type); index++) {
    NodeId lane = constant_lane(function, mask, index);
    is_valid = node_op(function, lane) != OP_CONST || node_at(function, lane)->bits < limit;
  }
  if (!is_valid)
    READER_FAIL(reader, position, "a shuffle's mask must be a constant vector of i32 below %u",
                limit);
}

static Value read_vector_operation(Reader *reader, Opcode op) {
  NodeId operands[3];
  uint32_t count = op == OP_EXTRACTELEMENT ? 2 : 3;
  const char *position = here(reader);
  for (uint32_t index = 0; index < count; index++) {
    if (index) expect_comma(reader);
    position = here(reader);
    operands[index] = read_operand(reader).node;
    if (!index && !type_is_vector(node_type(reader->function, operands[0])))
      READER_FAIL(reader, position, "%s needs a vector", opcode_info[op].name);
  }
  Type type = node_type(reader->function, operands[0]);
  if (op == OP_EXTRACTELEMENT) type = type_lane(type);
  if (op == OP_SHUFFLEVECTOR) {
    check_mask(reader, operands[2], 2 * type_lanes(type), position);
    type = type_with_lane(node_type(reader->function, operands[2]), type_lane(type));
  }
  return emit_value(reader, op, 0, reader_leaf_type(reader, type), count, operands);
}

Value read_operation(Reader *reader, bool is_constant) {
  unsigned kind = peek(reader)->kind;
  Opcode op = (Opcode)peek(reader)->value;
  advance(reader);
  const char *position = here(reader);
  unsigned flags = read_flags(reader);
  if (kind == WORD_ELEMENT_POINTER) {
    read_element_flags(reader);
  } else if (UNLIKELY(flags & PROMISES)) {
    bool takes_flags = kind == WORD_BINARY || (kind == WORD_CAST && op != OP_FPTRUNC);
    if (!takes_flags || flags & PROMISES & ~opcode_info[op].flags)
      READER_FAIL(reader, position, "this instruction cannot have these flags");
  }
  Token predicate;
  if (kind == WORD_COMPARE) {
    predicate = *peek(reader);
    advance(reader);
  }
  if (is_constant) expect(reader, '(', "'('");

  Value value;
  NodeId operands[2];
  switch (kind) {
  case WORD_BINARY:
    value = emit_value(reader, op, flags, read_pair(reader, is_constant, operands), 2, operands);
    break;
  case WORD_COMPARE: value = read_compare(reader, &predicate, op, flags, is_constant); break;
  case WORD_CAST: value = read_cast(reader, op, flags); break;
  case WORD_SELECT: value = read_select(reader, flags); break;
  case WORD_ELEMENT_POINTER: value = read_element_pointer(reader); break;
  case WORD_NEGATE:
    value = read_operand(reader);
    value = emit_value(reader, OP_FNEG, flags, value.type, 1, &value.node);
    break;
  default: value = read_vector_operation(reader, op); break;
  }
  if (is_constant) expect(reader, ')', "')'");
  return value;
}

Value read_freeze(Reader *reader) {
  Value source = read_typed_value(reader), result = reader_new_value(reader, source.type);
  for (uint32_t part = 0; part < source.type->leaf_count; part++) {
    Type type = ir_leaf(source.type, part).type;
    value_set_part(reader, &result, part,
                   reader_unary(reader, OP_FREEZE, type, value_part(reader, source, part)));
  }
  return result;
}

/* Narrows `*type` to the member that the indexes name, and returns the number of its first part. */
static uint32_t read_member_path(Reader *reader, IrType **type) {
  uint32_t first = 0;
  expect_comma(reader);
  do {
    const char *position = here(reader);
    uint64_t index = read_count(reader);
    if ((*type)->leaf || index >= (*type)->count)
      READER_FAIL(reader, position, "the type %s has no member %llu",
                  reader_type_name(reader, *type), (unsigned long long)index);
    for (uint64_t before = 0; before < index; before++)
      first += ir_member(*type, before)->leaf_count;
    *type = ir_member(*type, index);
    reader_require_value_type(reader, *type, position);
  } while (read_comma(reader));
  return first;
}

Value read_extract_value(Reader *reader) {
  Value whole = read_typed_value(reader);
  IrType *type = whole.type;
  uint32_t first = read_member_path(reader, &type);
  return (Value){type, type->leaf ? value_part(reader, whole, first) : whole.node + first};
}

Value read_insert_value(Reader *reader) {
  Value whole = read_typed_value(reader);
  expect_comma(reader);
  IrType *member_type = read_value_type(reader), *type = whole.type;
  const char *position = here(reader);
  Value member = read_value(reader, member_type);
  uint32_t first = read_member_path(reader, &type);
  if (type != member_type) reader_wrong_type(reader, position, member_type, type);
  Value result = reader_new_value(reader, whole.type);
  for (uint32_t part = 0; part < whole.type->leaf_count; part++) {
    bool is_replaced = part - first < type->leaf_count;
    value_set_part(reader, &result, part,
                   is_replaced ? value_part(reader, member, part - first)
                               : value_part(reader, whole, part));
  }
  return result;
}
