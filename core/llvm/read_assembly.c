/* The one kind of inline assembly that needs no assembler: the empty one. Programs use it to order
   memory, to keep a value from being dropped, and to hide what is known of one. */
#include "core/llvm/reader.h"
#include <stdlib.h>

/* An output of an empty `asm` holds the input that is tied to it, if there is one. */
typedef struct Output {
  NodeId address; /* Where it goes, unless it is a part of the result. */
  uint32_t part;
  bool names_register;
  NodeId input;
} Output;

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

/* Returns the number of outputs. */
static uint32_t match_constraints(Reader *reader, const char *constraint, Output *outputs,
                                  const char *position) {
  uint32_t output_count = 0, argument = 0, part = 0;
  while (*constraint) {
    size_t length = strcspn(constraint, ",");
    bool is_output = *constraint == '=';
    NodeId operand = 0;
    if (is_output ? constraint[1] == '*' : *constraint != '~') {
      if (argument == reader->arguments.count || !reader->arguments.items[argument].type->leaf)
        refuse_constraints(reader, position);
      operand = conceal(reader, reader->arguments.items[argument++].node, position);
    }
    if (is_output) {
      outputs[output_count++] = (Output){operand, part, memchr(constraint, '{', length) != NULL, 0};
      part += !operand;
    } else if (*constraint >= '0' && *constraint <= '9') {
      unsigned long tied = strtoul(constraint, NULL, 10);
      if (tied >= output_count) refuse_constraints(reader, position);
      outputs[tied].input = operand;
    }
    constraint += length + (constraint[length] == ',');
  }
  if (argument != reader->arguments.count || part != reader->result_parts.count)
    refuse_constraints(reader, position);
  return output_count;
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

Value read_assembly(Reader *reader, IrType *type, const char *position) {
  bool is_volatile = take_word(reader, "sideeffect");
  take_word(reader, "alignstack");
  take_word(reader, "inteldialect");
  take_word(reader, "unwind");
  const char *text = read_string(reader);
  if (text[strspn(text, " \t\r\n")])
    READER_FAIL(reader, position, "inline assembly (asm) is not supported, unless it is empty");
  expect_comma(reader);
  const char *constraints = read_string(reader);
  read_arguments(reader);

  Output *outputs = ARENA_ARRAY(reader->function->scratch, Output,
                                reader->arguments.count + strlen(constraints) / 2 + 1);
  uint32_t count = match_constraints(reader, constraints, outputs, position);
  /* Each concealed operand is a barrier already. */
  if (!reader->arguments.count && (is_volatile || strstr(constraints, "~{memory}")))
    reader_emit(reader, (Draft){.op = OP_BARRIER});
  Value result = reader_new_value(reader, type);
  for (const Output *output = outputs; output < outputs + count; output++) {
    if (!output->input && output->names_register) refuse_constraints(reader, position);
    if (output->address) {
      if (output->input) reader_store(reader, output->input, output->address, 0);
      continue;
    }
    Type leaf = ir_leaf(type, output->part).type;
    value_set_part(reader, &result, output->part,
                   output->input ? convert_tied(reader, output->input, leaf)
                                 : graph_constant(reader->function, leaf, 0));
  }
  return result;
}
