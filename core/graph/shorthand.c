/* The constructors of build.h for common shapes. */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"
#include "core/graph/signature_fit.h"
#include <string.h>

enum { MAX_LIBRARY_ARGUMENTS = 8 };

NodeId graph_unary(Function *function, Opcode op, Type type, NodeId operand) {
  return graph_make(function,
                    &(Draft){.op = (uint16_t)op, .type = type, .count = 1, .operands = &operand});
}

NodeId graph_binary(Function *function, Opcode op, NodeId left, NodeId right) {
  Type type = node_type(function, left);
  unsigned typing = opcode_info[op].typing;
  if (typing == TYPING_COMPARE || typing == TYPING_FLOAT_COMPARE || typing == TYPING_OVERFLOW)
    type = type_with_lane(type, TYPE_I1);
  NodeId operands[] = {left, right};
  return graph_make(function,
                    &(Draft){.op = (uint16_t)op, .type = type, .count = 2, .operands = operands});
}

NodeId graph_binary_constant(Function *function, Opcode op, NodeId left, int64_t right) {
  Type type = node_type(function, left);
  if (op == OP_PTRADD) type = type_with_lane(type, TYPE_I64);
  return graph_binary(function, op, left, graph_constant(function, type, right));
}

NodeId graph_select(Function *function, NodeId condition, NodeId if_true, NodeId if_false) {
  NodeId operands[] = {condition, if_true, if_false};
  Type type = node_type(function, if_true);
  return graph_make(function,
                    &(Draft){.op = OP_SELECT, .type = type, .count = 3, .operands = operands});
}

NodeId graph_resize(Function *function, Opcode extension, Type type, NodeId value) {
  unsigned from = type_bits(node_type(function, value)), to = type_bits(type);
  return from == to ? value : graph_unary(function, from < to ? extension : OP_TRUNC, type, value);
}

NodeId graph_offset(Function *function, NodeId address, int64_t offset) {
  return offset ? graph_binary_constant(function, OP_PTRADD, address, offset) : address;
}

NodeId graph_load(Function *function, Type type, NodeId address, unsigned alignment_log2) {
  uint32_t access = access_make(type_bits(type), alignment_log2, ORDERING_NONE);
  return graph_make(function, &(Draft){OP_LOAD, 0, type, access, 1, &address});
}

NodeId graph_store(Function *function, NodeId value, NodeId address, unsigned alignment_log2) {
  unsigned bits = type_bits(node_type(function, value));
  uint32_t access = access_make(bits, alignment_log2, ORDERING_NONE);
  NodeId operands[] = {value, address};
  return graph_make(function, &(Draft){OP_STORE, 0, TYPE_VOID, access, 2, operands});
}

static Part library_part(Type type) {
  bool narrow = type_is_integer(type) && !type_is_vector(type) && type_bits(type) < 64;
  return (Part){.type = type, .flags = narrow ? PART_SIGN_EXTEND : 0};
}

/* C reserves the library's names, but the language of a front end need not. */
static void check_library_symbol(const Function *function, const Symbol *symbol, SignatureId call) {
  const Module *module = function->module;
  if (module->was_read || !(symbol->flags & SYMBOL_DEFINED)) return;
  if (symbol->kind != SYMBOL_FUNCTION ||
      !signature_fits(signature_at(module, call), signature_at(module, symbol->signature)))
    function_fail(function,
                  "it needs the C library's %s, so the module's own @%s needs another name",
                  symbol->name, symbol->name);
}

NodeId graph_library_call(Function *function, const char *name, Type result, uint32_t count,
                          const NodeId *arguments) {
  Module *module = function->module;
  REQUIRE(function->context, count <= MAX_LIBRARY_ARGUMENTS);
  Part parts[MAX_LIBRARY_ARGUMENTS], result_part = library_part(result);
  NodeId operands[1 + MAX_LIBRARY_ARGUMENTS];
  for (uint32_t i = 0; i < count; i++) {
    parts[i] = library_part(node_type(function, arguments[i]));
    operands[1 + i] = arguments[i];
  }
  SignatureId signature = module_signature(
      module, &(Signature){parts, &result_part, count, result != TYPE_VOID, count, 0, 0, 0});
  SymbolId callee = module_library_symbol(module, name, signature);
  check_library_symbol(function, symbol_at(module, callee), signature);
  operands[0] = graph_global_address(function, callee);
  return graph_make(function, &(Draft){OP_CALL, 0, result, signature, 1 + count, operands});
}

const char *graph_library_name(const Function *function, NodeId callee) {
  if (node_op(function, callee) != OP_GLOBAL_ADDRESS) return NULL;
  const Symbol *symbol = symbol_at(function->module, node_at(function, callee)->attribute);
  unsigned flags = symbol->flags | symbol_at(function->module, function->symbol)->flags;
  return symbol->flags & SYMBOL_DEFINED || flags & SYMBOL_NO_BUILTIN ? NULL : symbol->name;
}
