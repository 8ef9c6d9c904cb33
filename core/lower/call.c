/* Making calls, and finding those in tail position. */
#include "core/graph/cfg.h"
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

static NodeId after_results(const Function *function, NodeId call) {
  NodeId next = node_next(function, call);
  while (node_op(function, next) == OP_CALL_RESULT) next = node_next(function, next);
  return next;
}

/* Whether `value` is part `index` of `count` results, which are all that the call has. */
static bool is_result(const Function *function, NodeId value, NodeId call, uint32_t index,
                      uint32_t count) {
  if (signature_at(function->module, node_at(function, call)->attribute)->result_count != count)
    return false;
  if (count == 1) return value == call;
  return node_op(function, value) == OP_CALL_RESULT && node_operand(function, value, 0) == call &&
         node_at(function, value)->attribute == index;
}

NodeId lower_tail_return(const Function *function, NodeId call) {
  if (!(node_at(function, call)->flags & FLAG_TAIL)) return 0;
  NodeId ret = after_results(function, call);
  if (node_op(function, ret) != OP_RET) return 0;
  uint32_t count = node_at(function, ret)->count;
  for (uint32_t index = 0; index < count; index++)
    if (!is_result(function, node_operand(function, ret, index), call, index, count)) return 0;
  return ret;
}

void lower_expose_tail_call(Function *function, NodeId call) {
  NodeId jump = after_results(function, call);
  if (node_op(function, jump) != OP_JUMP) return;
  BlockId block = node_at(function, jump)->block;
  Edge edge = block_at(function, block)->successors.items[0];
  NodeId first = block_at(function, edge.block)->first, ret = block_at(function, edge.block)->last;
  if (node_op(function, ret) != OP_RET) return;
  uint32_t count = node_at(function, ret)->count;
  if (count == 0
          ? first != ret
          : count != 1 || node_op(function, first) != OP_PHI || node_next(function, first) != ret ||
                node_operand(function, ret, 0) != first ||
                node_operand(function, first, edge.index) != call)
    return;
  cfg_remove_edge(function, block, 0);
  graph_remove(function, jump);
  graph_insert_at_end(function, block);
  make_terminator(function, OP_RET, count ? call : 0);
}
