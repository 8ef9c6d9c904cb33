/* Signatures and calls. */
#include "core/llvm/reader.h"

static uint32_t shape_of(Reader *reader, IrType *type) {
  if (type->shape) return type->shape;
  Module *module = reader->module;
  Shape shape = {type->leaf, type->kind == IR_ARRAY, type->packed, (uint32_t)type->count, NULL};
  if (type->kind == IR_UNSUPPORTED) shape.count = 0; /* Only inside an empty array. */
  if (!type->leaf) {
    uint32_t count = shape.is_array ? 1 : shape.count;
    uint32_t *members = ARENA_ARRAY(&module->arena, uint32_t, count);
    for (uint32_t index = 0; index < count; index++)
      members[index] = shape_of(reader, type->members[index]);
    shape.members = members;
  }
  LIST_PUSH(&module->arena, module->shapes, shape);
  return type->shape = module->shapes.count - 1;
}

static Part part_of(Reader *reader, IrType *type, uint32_t index, Part attributes) {
  attributes.type = ir_leaf(type, index).type;
  if (!(attributes.flags & PART_BY_VALUE)) attributes.alignment_log2 = 0;
  if (LIKELY(type->leaf)) return attributes;
  if (index) attributes.flags |= PART_CONTINUES;
  if (type->kind == IR_ARRAY) attributes.flags |= PART_IN_ARRAY;
  if (!index) attributes.shape = shape_of(reader, type);
  return attributes;
}

static void check_attributes(Reader *reader, const IrType *type, Part attributes,
                             const char *position) {
  unsigned extensions = attributes.flags & (PART_SIGN_EXTEND | PART_ZERO_EXTEND);
  unsigned pointees = attributes.flags & (PART_BY_VALUE | PART_STRUCT_RETURN);
  if ((extensions && (!type_is_integer(type->leaf) || !is_power_of_two(extensions))) ||
      (pointees && (type->leaf != TYPE_POINTER || !is_power_of_two(pointees))))
    READER_FAIL(reader, position, "these attributes do not suit the type %s",
                reader_type_name(reader, type));
  if (pointees && attributes.alignment_log2 > MAX_ALIGNMENT_LOG2)
    READER_FAIL(reader, position, "this alignment is past the limit of 2^%d bytes",
                MAX_ALIGNMENT_LOG2);
}

void reader_begin_signature(Reader *reader, IrType *result, Part attributes) {
  reader->arguments.count = reader->argument_parts.count = reader->result_parts.count = 0;
  if (attributes.flags & (PART_BY_VALUE | PART_STRUCT_RETURN))
    READER_FAIL(reader, here(reader), "a result cannot be byval or sret");
  check_attributes(reader, result, attributes, here(reader));
  for (uint32_t index = 0; index < result->leaf_count; index++) {
    Part part = part_of(reader, result, index, attributes);
    LIST_PUSH(reader->arena, reader->result_parts, part);
  }
}

void reader_add_argument(Reader *reader, Value value, Part attributes, const char *position) {
  check_attributes(reader, value.type, attributes, position);
  if (reader->arguments.count < COUNT_OF(reader->argument_alignments))
    reader->argument_alignments[reader->arguments.count] = (uint8_t)attributes.alignment_log2;
  LIST_PUSH(reader->arena, reader->arguments, value);
  for (uint32_t index = 0; index < value.type->leaf_count; index++) {
    Part part = part_of(reader, value.type, index, attributes);
    LIST_PUSH(reader->arena, reader->argument_parts, part);
  }
  if (reader->argument_parts.count > MAX_ARGUMENTS)
    READER_FAIL(reader, position, "this is past the limit of %d arguments", MAX_ARGUMENTS);
}

SignatureId reader_end_signature(Reader *reader, uint32_t fixed_count, uint32_t flags) {
  Signature signature = {.arguments = reader->argument_parts.items,
                         .results = reader->result_parts.items,
                         .argument_count = reader->argument_parts.count,
                         .result_count = reader->result_parts.count,
                         .fixed_count = fixed_count,
                         .flags = flags};
  return module_signature(reader->module, &signature);
}

void read_arguments(Reader *reader) {
  expect(reader, '(', "'('");
  if (take(reader, ')')) return;
  do {
    if (read_plain_arguments(reader)) continue;
    const char *position = here(reader);
    if (peek(reader)->kind == TOKEN_ELLIPSIS)
      READER_FAIL(reader, position, "forwarding variable arguments is not supported");
    IrType *type = read_value_type(reader);
    const char *start = here(reader);
    Part attributes = read_part_attributes(reader);
    reader_remember_attributes(reader, start, attributes);
    reader_add_argument(reader, read_value(reader, type), attributes, position);
  } while (take(reader, ','));
  expect(reader, ')', "',' or ')'");
}

/* Checks the arguments against the stated type; returns how many parts come before its `...`. */
static uint32_t count_fixed_parts(Reader *reader, const IrType *type) {
  uint64_t fixed = type->count - 1;
  bool matches =
      type->variadic ? reader->arguments.count >= fixed : reader->arguments.count == fixed;
  uint32_t parts = 0;
  for (uint64_t index = 0; matches && index < fixed; index++) {
    matches = reader->arguments.items[index].type == type->members[index + 1];
    parts += type->members[index + 1]->leaf_count;
  }
  if (!matches)
    READER_FAIL(reader, reader->body.instruction,
                "the arguments do not match the function type of this call");
  return parts;
}

static Value emit_call(Reader *reader, NodeId callee, SignatureId signature, IrType *type,
                       TailKind tail) {
  uint32_t base = reader->stack.count;
  reader_push(reader, callee);
  for (uint32_t index = 0; index < reader->arguments.count; index++) {
    Value argument = reader->arguments.items[index];
    for (uint32_t part = 0; part < argument.type->leaf_count; part++)
      reader_push(reader, value_part(reader, argument, part));
  }
  Draft draft = {.op = OP_CALL, .flags = tail ? FLAG_TAIL : 0, .attribute = signature};
  if (type->leaf_count == 1) draft.type = ir_leaf(type, 0).type;
  NodeId call = reader_emit_stacked(reader, draft, base);
  LIST_PUSH(reader->arena, reader->calls, (CallNote){.caller = reader->body.symbol, .call = call});

  Value result = reader_new_value(reader, type);
  for (uint32_t part = 0; part < type->leaf_count; part++) {
    Draft piece = {OP_CALL_RESULT, 0, ir_leaf(type, part).type, part, 1, &call};
    value_set_part(reader, &result, part, draft.type ? call : reader_emit(reader, piece));
  }
  return result;
}

static Value read_ordinary_call(Reader *reader, const IrType *stated, IrType *type, TailKind tail) {
  NodeId callee = read_value(reader, reader->pointer).node;
  read_arguments(reader);
  uint32_t fixed_count = stated ? count_fixed_parts(reader, stated) : reader->argument_parts.count;
  uint32_t flags = stated && stated->variadic ? SIGNATURE_VARIADIC : 0;
  if (tail == TAIL_FORBIDDEN) {
    flags |= SIGNATURE_NO_TAIL;
    tail = TAIL_NONE;
  } else if (tail == TAIL_REQUIRED) {
    flags |= SIGNATURE_MUST_TAIL;
    reader->body.required_tail_call = reader->body.instruction;
  }
  return emit_call(reader, callee, reader_end_signature(reader, fixed_count, flags), type, tail);
}

Value read_call(Reader *reader, TailKind tail) {
  unsigned flags = read_flags(reader);
  read_calling_convention(reader);
  Part attributes = read_part_attributes(reader);
  read_address_space(reader);
  const char *position = here(reader);
  IrType *type = read_type(reader), *stated = type->kind == IR_FUNCTION ? type : NULL;
  if (stated) type = stated->members[0];
  if (type->kind != IR_VOID) reader_require_value_type(reader, type, position);
  reader_begin_signature(reader, type, attributes);

  position = here(reader);
  bool is_intrinsic = token_names_intrinsic(peek(reader));
  uint32_t earlier_calls = reader->calls.count;
  Value result = is_intrinsic && token_names_register_access(peek(reader))
                     ? read_register_access(reader, type, position)
                 : is_intrinsic             ? read_intrinsic(reader, type, flags)
                 : take_word(reader, "asm") ? read_assembly(reader, type, position)
                                            : read_ordinary_call(reader, stated, type, tail);
  GroupUse use = {.function = reader->body.symbol, .at_call = true};
  if (reader->calls.count > earlier_calls) use.call = reader->calls.count;
  read_function_attributes(reader, use);
  if (peek(reader)->kind == '[') {
    if (!is_intrinsic) READER_FAIL(reader, here(reader), "operand bundles are not supported");
    lexer_skip_brackets(&reader->lexer);
  }
  return result;
}
