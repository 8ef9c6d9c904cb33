/* Intrinsics of which only rules know the meaning. Each is a symbol, and a call of it is an effect
   until its declaration, which may come last, says that it touches no memory. */
#include "core/graph/pack.h"
#include "core/llvm/reader.h"
#include "core/target/load.h"
#include "core/target/target.h"

enum { MOST_RESULTS = 8 };

static const char returns_twice[] = "llvm.eh.sjlj.setjmp";
static const char strips_signature[] = "llvm.ptrauth.strip";

const Target *reader_target(const Reader *reader) {
  return reader->module->target ? reader->module->target : target_host(reader->module->context);
}

static bool begins_with(const Token *name, const char *start) {
  return name->length >= strlen(start) && !memcmp(name->text, start, strlen(start));
}

/* Any other name may promise something of the code around it, which the optimiser would break. */
bool intrinsic_is_opaque(const Reader *reader, const Token *name) {
  static const char *const of_every_target[] = {"llvm.readcyclecounter", "llvm.thread.pointer",
                                                "llvm.eh.unwind.init",   "llvm.eh.sjlj.longjmp",
                                                returns_twice,           strips_signature};
  for (size_t index = 0; index < COUNT_OF(of_every_target); index++)
    if (name->text[5] == of_every_target[index][5] && begins_with(name, of_every_target[index]))
      return true;
  const Target *target = reader_target(reader);
  const char *prefix = target ? target->tables->intrinsic_prefix : "";
  return *prefix && name->text[5] == prefix[5] && begins_with(name, prefix);
}

/* An access through `elementtype` is one half of an exclusive pair, which a spill would break. */
static bool has_plain_arguments(const Reader *reader) {
  for (uint32_t index = 0; index < reader->arguments.count; index++)
    if (!reader->arguments.items[index].type->leaf) return false;
  for (uint32_t index = 0; index < reader->argument_parts.count; index++) {
    uint32_t text = reader->argument_parts.items[index].attributes;
    if (text && strstr(reader->module->attribute_texts.items[text], "elementtype")) return false;
  }
  return true;
}

Value read_opaque_intrinsic(Reader *reader, IrType *type) {
  const char *position = here(reader);
  NodeId symbol = read_value(reader, reader->pointer).node;
  read_arguments(reader);
  if (type->leaf_count > MOST_RESULTS || !has_plain_arguments(reader))
    READER_FAIL(reader, position, "the intrinsic %s is not supported", spelling(reader, position));
  Value result = reader_new_value(reader, type);
  for (uint32_t part = 0; part < type->leaf_count || !part; part++) {
    uint32_t base = reader->stack.count;
    reader_push(reader, symbol);
    for (uint32_t index = 0; index < reader->arguments.count; index++)
      reader_push(reader, reader->arguments.items[index].node);
    Draft draft = {.op = OP_INTRINSIC_EFFECT, .attribute = part};
    if (type->leaf_count) draft.type = ir_leaf(type, part).type;
    NodeId node = reader_emit_stacked(reader, draft, base);
    LIST_PUSH(reader->arena, reader->calls,
              (CallNote){.caller = reader->body.symbol, .call = node});
    if (draft.type) value_set_part(reader, &result, part, node);
  }
  return result;
}

NodeId reader_strip_signature(Reader *reader, NodeId address) {
  Function *function = reader->function;
  Part parts[] = {{.type = TYPE_I64}, {.type = TYPE_I32}};
  SignatureId signature =
      module_signature(reader->module, &(Signature){parts, parts, 2, 1, 2, .flags = 0});
  SymbolId symbol = module_library_symbol(reader->module, strips_signature, signature);
  NodeId operands[] = {graph_global_address(function, symbol),
                       reader_unary(reader, OP_PTRTOINT, TYPE_I64, address),
                       graph_constant(function, TYPE_I32, 0)};
  NodeId bits = reader_emit(reader, (Draft){OP_INTRINSIC, 0, TYPE_I64, 0, 3, operands});
  return reader_unary(reader, OP_INTTOPTR, TYPE_POINTER, bits);
}

void resolve_opaque_intrinsic(Reader *reader, const CallNote *note, PackedNode *node) {
  Module *module = reader->module;
  const Symbol *intrinsic = symbol_at(module, note->callee);
  const Signature *declared = signature_at(module, intrinsic->signature);
  const char *position = reader_notes(reader, note->callee)->mention;
  Type result = node->attribute < declared->result_count ? declared->results[node->attribute].type
                                                         : TYPE_VOID;
  if (node->count != declared->argument_count + 1 || node->type != result)
    READER_FAIL(reader, position, "the intrinsic @%s is called with the wrong types or arguments",
                intrinsic->name);
  if (node->type && !(~intrinsic->hints & (HINT_NO_READ | HINT_NO_WRITE)))
    node->op = OP_INTRINSIC;
  else if (declared->result_count > 1)
    READER_FAIL(reader, position,
                "the intrinsic @%s is not supported: it has an effect and several results",
                intrinsic->name);
  if (!strcmp(intrinsic->name, returns_twice))
    symbol_at(module, note->caller)->flags |= SYMBOL_CALLS_RETURNS_TWICE;
}
