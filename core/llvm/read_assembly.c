/* Inline assembly and `callbr`. core/graph/assembly.h says what they become. The attributes of the
   call are dropped, since the text is taken to do anything but unwind. */
#include "core/llvm/reader.h"

static _Noreturn void refuse_constraints(Reader *reader, const char *position) {
  READER_FAIL(reader, position,
              "the constraints of this inline assembly do not match its operands");
}

static AssemblyOperand parse_constraint(Reader *reader, const char *text, size_t length) {
  static const char marks[] = "= !~";
  const char *mark = length ? strchr(marks, *text) : NULL, *end = text + length;
  AssemblyOperand operand = {.role = mark ? (AssemblyRole)(mark - marks) : ASSEMBLY_INPUT};
  for (text += mark != NULL; text < end && strchr("*&%", *text); text++)
    operand.is_indirect |= *text == '*';
  operand.is_early = operand.role == ASSEMBLY_OUTPUT && memchr(end - length, '&', length);
  operand.codes = arena_string(&reader->module->arena, text, (size_t)(end - text));
  return operand;
}

static void parse_constraints(Reader *reader, Assembly *statement, const char *text,
                              const char *position) {
  LIST(AssemblyOperand) operands = {0};
  AssemblyRole last = ASSEMBLY_OUTPUT;
  while (*text) {
    size_t length = strcspn(text, ",");
    AssemblyOperand operand = parse_constraint(reader, text, length);
    if ((operand.role == ASSEMBLY_OUTPUT && last != ASSEMBLY_OUTPUT) ||
        (last == ASSEMBLY_CLOBBER && operand.role != ASSEMBLY_CLOBBER))
      refuse_constraints(reader, position);
    last = operand.role;
    statement->count += operand.role != ASSEMBLY_CLOBBER;
    if (statement->count > MAX_ASSEMBLY_OPERANDS || length > MAX_CONSTRAINT_BYTES)
      READER_FAIL(reader, position, "this is past the limit of %d constraints of %d bytes each",
                  MAX_ASSEMBLY_OPERANDS, MAX_CONSTRAINT_BYTES);
    LIST_PUSH(&reader->module->arena, operands, operand);
    text += length + (text[length] == ',');
  }
  statement->operands = operands.items;
  statement->clobber_count = operands.count - statement->count;
}

/* The number of the label that it is the address of, or 0. LLVM 14 passes labels so. */
static uint32_t label_of_argument(const Reader *reader, NodeId value, const IndexList *labels) {
  const Body *body = &reader->body;
  for (uint32_t index = body->addresses.count; labels->count && index--;) {
    const PendingAddress *address = &body->addresses.items[index];
    if (address->placeholder < value) break;
    for (uint32_t label = 1; address->placeholder == value && label < labels->count; label++)
      if (labels->items[label] == address->label) return label;
  }
  return 0;
}

/* Gives each operand its index, and takes the labels out of the arguments. */
static void match_operands(Reader *reader, Assembly *statement, const IndexList *labels,
                           const char *position) {
  uint32_t argument = 0, kept = 0, result = 0, label = 0;
  bool has_label_constraints = false;
  for (uint32_t index = 0; index < statement->count; index++)
    has_label_constraints |= statement->operands[index].role == ASSEMBLY_LABEL;
  for (uint32_t index = 0; index < statement->count; index++) {
    AssemblyOperand *operand = &statement->operands[index];
    if (operand_is_result(operand) || operand->role == ASSEMBLY_LABEL) {
      operand->index = operand->role == ASSEMBLY_LABEL ? ++label : result++;
      continue;
    }
    if (argument == reader->arguments.count) refuse_constraints(reader, position);
    Value value = reader->arguments.items[argument];
    if (!value.type->leaf || (operand->is_indirect && value.type->leaf != TYPE_POINTER))
      refuse_constraints(reader, position);
    operand->pointee = reader->argument_parts.items[argument++].size;
    if (!has_label_constraints && operand->role == ASSEMBLY_INPUT &&
        label_of_argument(reader, value.node, labels) == label + 1) {
      *operand = (AssemblyOperand){"i", ASSEMBLY_LABEL, .index = ++label};
      continue;
    }
    reader->argument_parts.items[kept] = (Part){.type = value.type->leaf};
    reader->arguments.items[kept++] = value;
    operand->index = kept;
  }
  if (argument != reader->arguments.count || result != reader->result_parts.count ||
      label != statement->label_count)
    refuse_constraints(reader, position);
  reader->arguments.count = reader->argument_parts.count = kept;
}

/* `to label %next [label %first, ...]`, in that order. */
static IndexList read_labels(Reader *reader) {
  IndexList labels = {0};
  read_function_attributes(reader, (GroupUse){.function = reader->body.symbol, .at_call = true});
  expect(reader, WORD_TO, "'to'");
  do {
    expect(reader, WORD_LABEL, "'label'");
    uint32_t label = read_label_name(reader);
    LIST_PUSH(reader->function->scratch, labels, label);
    if (labels.count == 1) expect(reader, '[', "'['");
  } while (labels.count == 1 ? peek(reader)->kind != ']' : take(reader, ','));
  expect(reader, ']', "',' or ']'");
  return labels;
}

static void end_block(Reader *reader, const IndexList *labels, NodeId number) {
  Function *function = reader->function;
  uint32_t base = reader->stack.count;
  for (uint32_t index = 0; index < labels->count; index++) {
    if (number) reader_push(reader, index ? graph_constant(function, TYPE_I32, index) : number);
    LIST_PUSH(reader->arena, reader->body.jumps,
              (Jump){function->cursor_block, labels->items[index]});
  }
  reader_emit_stacked(reader, (Draft){.op = number ? OP_SWITCH : OP_JUMP}, base);
  reader->body.wants_labels = false;
}

/* Gives the number of the label in `*number`, if there are any. */
static Value emit_statement(Reader *reader, const Assembly *statement, IrType *type,
                            NodeId *number) {
  Module *module = reader->module;
  Assembly *kept = arena_copy(&module->arena, statement, sizeof *statement);
  LIST_PUSH(&module->arena, module->statements, kept);
  if (!module->assembly_line) module->assembly_line = kept->line;
  if (statement->label_count)
    LIST_PUSH(reader->arena, reader->result_parts, (Part){.type = TYPE_I32});
  uint32_t base = reader->stack.count, count = reader->result_parts.count;
  for (uint32_t part = 0; part < count; part++)
    reader->result_parts.items[part] = (Part){.type = reader->result_parts.items[part].type};
  reader_push(reader, graph_constant(reader->function, TYPE_POINTER, module->statements.count));
  for (uint32_t index = 0; index < reader->arguments.count; index++)
    reader_push(reader, reader->arguments.items[index].node);
  Draft draft = {.op = OP_CALL,
                 .type = count == 1 ? reader->result_parts.items[0].type : TYPE_VOID,
                 .attribute = reader_end_signature(reader, reader->arguments.count, ASSEMBLY_CALL)};
  NodeId call = reader_emit_stacked(reader, draft, base);
  Value result = reader_new_value(reader, type);
  for (uint32_t part = 0; part < count; part++) {
    Draft piece = {OP_CALL_RESULT, 0, reader->result_parts.items[part].type, part, 1, &call};
    NodeId value = count == 1 ? call : reader_emit(reader, piece);
    if (part < type->leaf_count)
      value_set_part(reader, &result, part, value);
    else
      *number = value;
  }
  return result;
}

static Assembly statement_at(const Reader *reader, const char *position) {
  const LexerState *at = &reader->lexer.at;
  return (Assembly){.line = at->line,
                    .column =
                        position < at->line_start ? 1 : (uint32_t)(position - at->line_start) + 1};
}

Value read_assembly(Reader *reader, IrType *type, const char *position) {
  bool is_volatile = take_word(reader, "sideeffect");
  Assembly statement = statement_at(reader, position);
  statement.aligns_stack = take_word(reader, "alignstack");
  statement.is_intel = take_word(reader, "inteldialect");
  bool unwinds = take_word(reader, "unwind");
  statement.text = read_string(reader);
  if (unwinds && !assembly_is_blank(&statement))
    READER_FAIL(reader, position, "inline assembly that may unwind is not supported");
  expect_comma(reader);
  const char *constraints = read_string(reader);
  parse_constraints(reader, &statement, constraints, position);
  read_arguments(reader);
  IndexList labels = reader->body.wants_labels ? read_labels(reader) : (IndexList){0};
  statement.label_count = labels.count - (labels.count > 0);
  match_operands(reader, &statement, &labels, position);

  NodeId number = 0;
  bool is_barrier = is_volatile || strstr(constraints, "~{memory}");
  Value result = assembly_needs_no_assembler(&statement)
                     ? reader_emit_empty_assembly(reader, &statement, type, is_barrier, position)
                     : emit_statement(reader, &statement, type, &number);
  if (labels.count) end_block(reader, &labels, number);
  return result;
}

Value read_call_branch(Reader *reader) {
  reader->body.wants_labels = true;
  Value result = read_call(reader, TAIL_NONE);
  if (reader->body.wants_labels)
    READER_FAIL(reader, reader->body.instruction, "callbr is supported only with inline assembly");
  return result;
}

bool token_names_register_access(const Token *token) {
  return starts_with(token->text, "llvm.read_register.") ||
         starts_with(token->text, "llvm.read_volatile_register.") ||
         starts_with(token->text, "llvm.write_register.");
}

Value read_register_access(Reader *reader, IrType *type, const char *position) {
  Assembly statement = statement_at(reader, position);
  statement.text = "";
  statement.is_variable = true;
  parse_constraints(reader, &statement, type->leaf_count ? "=r" : "r", position);
  advance(reader);
  expect(reader, '(', "'('");
  if (!take_word(reader, "metadata") || peek(reader)->kind != TOKEN_METADATA ||
      !peek(reader)->numbered)
    reader_expected(reader, "the metadata that names a register");
  LIST_PUSH(reader->arena, reader->registers,
            (RegisterNote){statement.operands, peek(reader)->value, position});
  advance(reader);
  if (take(reader, ',')) reader_add_argument(reader, read_operand(reader), (Part){0}, position);
  expect(reader, ')', "')'");
  match_operands(reader, &statement, &(IndexList){0}, position);
  NodeId no_label = 0;
  return emit_statement(reader, &statement, type, &no_label);
}

void reader_name_registers(Reader *reader) {
  for (uint32_t index = 0; index < reader->registers.count; index++) {
    const RegisterNote *note = &reader->registers.items[index];
    if (!reader_open_metadata(reader, note->metadata) || peek(reader)->kind != TOKEN_METADATA)
      READER_FAIL(reader, note->position, "this metadata names no register");
    Buffer codes = {.arena = &reader->module->arena};
    buffer_format(&codes, "{%.*s}", (int)peek(reader)->length, peek(reader)->text);
    note->operand->codes = buffer_string(&codes);
  }
}
