/* `invoke`, `landingpad` and `resume`: core/graph/invoke.h says what they become. */
#include "core/graph/assembly.h"
#include "core/graph/invoke.h"
#include "core/llvm/reader.h"

static void require_personality(Reader *reader) {
  if (!function_has_personality(reader->function))
    READER_FAIL(reader, reader->body.instruction,
                "a function that handles exceptions needs a personality");
}

static void require_exception_type(Reader *reader, const IrType *type, const char *position) {
  if (type->leaf_count != 2 || ir_leaf(type, 0).type != TYPE_POINTER ||
      ir_leaf(type, 1).type != TYPE_I32)
    READER_FAIL(reader, position, "an exception must have the type { ptr, i32 }, not %s",
                reader_type_name(reader, type));
}

Value read_invoke(Reader *reader) {
  require_personality(reader);
  uint32_t earlier_calls = reader->calls.count;
  Value result = read_call(reader, TAIL_NONE);
  NodeId call = reader->calls.count > earlier_calls ? reader->calls.items[earlier_calls].call : 0;
  if (call && !node_is_assembly(reader->function, call))
    call_set_invoked(reader->function, call, true);
  expect(reader, WORD_TO, "'to'");
  read_successor(reader);
  if (!take_word(reader, "unwind")) reader_expected(reader, "'unwind'");
  read_successor(reader);
  reader_emit(reader, (Draft){.op = OP_INVOKE});
  return result;
}

static void read_clause(Reader *reader, bool is_filter) {
  Function *function = reader->function;
  const char *position = here(reader);
  Value value = read_typed_value(reader);
  if (is_filter != (value.type->kind == IR_ARRAY))
    READER_FAIL(reader, position, "a filter takes an array of types, and a catch one type");
  if (is_filter)
    reader_push(reader, graph_constant(function, TYPE_I64, value.type->leaf_count + 1));
  for (uint32_t part = 0; part < value.type->leaf_count; part++) {
    if (!clause_is_type(function, value_part(reader, value, part)))
      READER_FAIL(reader, position,
                  "the type of an exception must be the address of a symbol, or null");
    reader_push(reader, value_part(reader, value, part));
  }
}

Value read_landing_pad(Reader *reader) {
  require_personality(reader);
  const char *position = here(reader);
  IrType *type = read_value_type(reader);
  require_exception_type(reader, type, position);
  Draft draft = {.op = OP_LANDING_PAD, .type = TYPE_POINTER};
  if (take_word(reader, "cleanup")) draft.attribute = PAD_CLEANS_UP;
  uint32_t base = reader->stack.count;
  for (bool is_filter; (is_filter = take_word(reader, "filter")) || take_word(reader, "catch");)
    read_clause(reader, is_filter);
  if (!draft.attribute && reader->stack.count == base)
    reader_expected(reader, "'cleanup', 'catch' or 'filter'");
  block_at(reader->function, reader->function->cursor_block)->cold = true;
  Value value = reader_new_value(reader, type);
  value_set_part(reader, &value, 0, reader_emit_stacked(reader, draft, base));
  value_set_part(reader, &value, 1,
                 reader_emit(reader, (Draft){.op = OP_EXCEPTION_SELECTOR, .type = TYPE_I32}));
  return value;
}

void read_resume(Reader *reader) {
  require_personality(reader);
  const char *position = here(reader);
  Value value = read_typed_value(reader);
  require_exception_type(reader, value.type, position);
  NodeId operands[] = {value_part(reader, value, 0), value_part(reader, value, 1)};
  reader_emit(reader, (Draft){.op = OP_RESUME, .count = 2, .operands = operands});
}
