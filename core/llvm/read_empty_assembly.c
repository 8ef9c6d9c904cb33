/* The one kind of inline assembly that needs no assembler: the empty one. Programs use it to order
   memory, to keep a value from being dropped, and to hide what is known of one. */
#include "core/llvm/reader.h"
#include <stdlib.h>

static _Noreturn void refuse_constraints(Reader *reader, const char *position) {
  READER_FAIL(reader, position, "inline assembly with these constraints is not supported");
}

/* The same integer, a word at a time. */
static NodeId conceal_bits(Reader *reader, NodeId value) {
  unsigned bits = type_bits(node_type(reader->function, value));
  NodeId whole = 0;
  for (unsigned start = 0; start < bits; start += 64) {
    NodeId word = start ? reader_binary_constant(reader, OP_LSHR, value, start) : value;
    word = reader_unary(reader, OP_ASM_OPERAND, TYPE_I64, reader_resize(reader, OP_AEXT, word, 64));
    word = reader_resize(reader, OP_ZEXT, word, bits);
    if (start) word = reader_binary_constant(reader, OP_SHL, word, start);
    whole = start ? reader_binary(reader, OP_BOR, whole, word) : word;
  }
  return whole;
}

/* The same value, which is computed by this point and of which no combine knows anything. */
static NodeId conceal(Reader *reader, NodeId value, const char *position) {
  Type type = node_type(reader->function, value);
  if (type_is_pointer(type)) {
    NodeId bits = reader_unary(reader, OP_PTRTOINT, type_with_lane(type, TYPE_I64), value);
    return reader_unary(reader, OP_INTTOPTR, type, conceal(reader, bits, position));
  }
  if (type_total_bits(type) > MAX_INTEGER_BITS) refuse_constraints(reader, position);
  Type integer = type_integer(type_total_bits(type));
  if (type == integer) return conceal_bits(reader, value);
  /* One lane that is poison would spoil the others. */
  value = reader_unary(reader, OP_BITCAST, integer, reader_unary(reader, OP_FREEZE, type, value));
  return reader_unary(reader, OP_BITCAST, type, conceal_bits(reader, value));
}

/* A register holds either of two integer or pointer types, and either of two types of one size. */
static NodeId convert_tied(Reader *reader, NodeId input, Type type) {
  Type from = node_type(reader->function, input);
  if (from == type) return input;
  if (from == TYPE_POINTER)
    return convert_tied(reader, reader_unary(reader, OP_PTRTOINT, TYPE_I64, input), type);
  if (type == TYPE_POINTER)
    return reader_unary(reader, OP_INTTOPTR, type, convert_tied(reader, input, TYPE_I64));
  if (type_total_bits(from) == type_total_bits(type))
    return reader_unary(reader, OP_BITCAST, type, input);
  return reader_unary(reader, type_bits(from) < type_bits(type) ? OP_ZEXT : OP_TRUNC, type, input);
}

/* The input that is tied to the output, or NULL. */
static const AssemblyOperand *tied_input(const Assembly *statement, uint32_t output) {
  for (uint32_t index = output + 1; index < statement->count; index++) {
    const char *codes = statement->operands[index].codes;
    if (*codes >= '0' && *codes <= '9' && strtoul(codes, NULL, 10) == output)
      return &statement->operands[index];
  }
  return NULL;
}

/* An output that names its register holds whatever is there. */
bool assembly_needs_no_assembler(const Assembly *statement) {
  if (!assembly_is_blank(statement) || statement->label_count) return false;
  for (uint32_t index = 0; index < statement->count; index++) {
    const AssemblyOperand *operand = &statement->operands[index];
    if (operand->role == ASSEMBLY_OUTPUT && strchr(operand->codes, '{') &&
        !tied_input(statement, index))
      return false;
  }
  return true;
}

Value reader_emit_empty_assembly(Reader *reader, const Assembly *statement, IrType *type,
                                 bool is_barrier, const char *position) {
  Value *arguments = reader->arguments.items;
  for (uint32_t index = 0; index < reader->arguments.count; index++)
    arguments[index].node = conceal(reader, arguments[index].node, position);
  /* Each concealed operand is a barrier already. */
  if (!reader->arguments.count && is_barrier) reader_emit(reader, (Draft){.op = OP_BARRIER});
  Value result = reader_new_value(reader, type);
  for (uint32_t index = 0; index < statement->count; index++) {
    const AssemblyOperand *output = &statement->operands[index];
    if (output->role != ASSEMBLY_OUTPUT) break;
    const AssemblyOperand *tied = tied_input(statement, index);
    NodeId input = tied ? arguments[tied->index - 1].node : 0;
    if (output->is_indirect) {
      if (input) reader_store(reader, input, arguments[output->index - 1].node, 0);
      continue;
    }
    Type leaf = ir_leaf(type, output->index).type;
    value_set_part(reader, &result, output->index,
                   input ? convert_tied(reader, input, leaf)
                         : graph_constant(reader->function, leaf, 0));
  }
  return result;
}
