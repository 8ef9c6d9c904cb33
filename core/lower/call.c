/* Making calls, and facts about them. */
#include "core/lower/steps.h"

bool lower_passes_vectors(const Signature *signature) {
  for (uint32_t index = 0; index < signature->argument_count; index++)
    if (type_is_vector(signature->arguments[index].type)) return true;
  for (uint32_t index = 0; index < signature->result_count; index++)
    if (type_is_vector(signature->results[index].type)) return true;
  return false;
}

bool lower_returns_twice(const Function *function, NodeId call) {
  const Node *callee = node_at(function, node_operand(function, call, 0));
  return signature_at(function->module, node_at(function, call)->attribute)->flags &
             SIGNATURE_RETURNS_TWICE ||
         (callee->op == OP_GLOBAL_ADDRESS &&
          symbol_at(function->module, callee->attribute)->flags & SYMBOL_RETURNS_TWICE);
}

void lower_refuse_intrinsic(const Function *function, NodeId node, Type type) {
  SymbolId symbol = node_at(function, node_operand(function, node, 0))->attribute;
  function_fail(function, "the intrinsic @%s has the type '%s', which no register holds here",
                symbol_at(function->module, symbol)->name, type_name(type).text);
}

NodeId lower_make_call(Function *function, unsigned flags, SignatureId signature,
                       const NodeId *operands, NodeId *results) {
  const Signature *parts = signature_at(function->module, signature);
  Type type = parts->result_count == 1 ? parts->results[0].type : TYPE_VOID;
  NodeId call = graph_append(function, &(Draft){OP_CALL, (uint16_t)flags, type, signature,
                                                parts->argument_count + 1, operands});
  for (uint32_t index = 0; index < parts->result_count; index++) {
    Draft result = {OP_CALL_RESULT, 0, parts->results[index].type, index, 1, &call};
    results[index] = parts->result_count == 1 ? call : graph_append(function, &result);
  }
  return call;
}

void lower_replace_call(Function *function, NodeId call, const NodeId *results, uint32_t count) {
  if (count == 1) graph_replace(function, call, results[0]);
  while (node_at(function, call)->first_use) {
    NodeId result = function->uses.items[node_at(function, call)->first_use].user;
    graph_replace(function, result, results[node_at(function, result)->attribute]);
    graph_remove(function, result);
  }
  graph_remove(function, call);
}
