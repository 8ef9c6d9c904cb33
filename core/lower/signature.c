/* Parameters, calls and returns under a signature whose parts a stage has split or widened. */
#include "core/lower/rewriter.h"

#include "core/graph/constant.h"
#include "core/lower/steps.h"

enum { PART_EXTENSIONS = PART_SIGN_EXTEND | PART_ZERO_EXTEND };

/* Where each old part starts among the new ones; the last item is their number. */
static const uint32_t *split_parts(Rewriter *rewriter, const Part *parts, uint32_t count,
                                   PartList *split) {
  uint32_t *starts = rewriter_array(rewriter, count + 1);
  for (uint32_t index = 0; index < count; index++) {
    starts[index] = split->count;
    rewriter->stage->split(rewriter->function, &parts[index], split);
  }
  starts[count] = split->count;
  return starts;
}

/* The same, or NULL in the common case that every part stays one part. */
static const uint32_t *part_starts(Rewriter *rewriter, const Part *parts, uint32_t count,
                                   uint32_t new_count) {
  PartList split = {0};
  return count == new_count ? NULL : split_parts(rewriter, parts, count, &split);
}

static uint32_t start_of(const uint32_t *starts, uint32_t index) {
  return starts ? starts[index] : index;
}

SignatureId rewriter_signature(Rewriter *rewriter, SignatureId old) {
  Module *module = rewriter->function->module;
  Signature signature = *signature_at(module, old);
  PartList arguments = {0}, results = {0};
  const uint32_t *starts =
      split_parts(rewriter, signature.arguments, signature.argument_count, &arguments);
  split_parts(rewriter, signature.results, signature.result_count, &results);
  return module_signature(module, &(Signature){.arguments = arguments.items,
                                               .results = results.items,
                                               .argument_count = arguments.count,
                                               .result_count = results.count,
                                               .fixed_count = starts[signature.fixed_count],
                                               .flags = signature.flags});
}

static bool stays(const Rewriter *rewriter, Type type, const Part *new) {
  return lower_address_type(type) == new->type &&
         !(rewriter->stage->replaces_vectors && type_is_vector(type));
}

void rewriter_parameters(Rewriter *rewriter, SignatureId lowered) {
  Function *function = rewriter->function;
  Signature old = *signature_at(function->module, function->signature);
  Signature new = *signature_at(function->module, lowered);
  if (function->signature == lowered && !lower_passes_vectors(&old)) return;
  function->signature = lowered;
  const uint32_t *starts =
      part_starts(rewriter, old.arguments, old.argument_count, new.argument_count);
  NodeId body = block_at(function, ENTRY_BLOCK)->first;
  IndexList parameters = {0};
  for (; node_op(function, body) == OP_PARAMETER; body = node_next(function, body))
    LIST_PUSH(function->scratch, parameters, body);

  for (uint32_t number = 0; number < parameters.count; number++) {
    NodeId parameter = parameters.items[number];
    uint32_t index = node_at(function, parameter)->attribute;
    uint32_t start = start_of(starts, index), count = start_of(starts, index + 1) - start;
    if (count == 1 && stays(rewriter, node_type(function, parameter), &new.arguments[start])) {
      node_at(function, parameter)->attribute = start;
      continue;
    }
    NodeId *values = rewriter_array(rewriter, count);
    graph_insert_before(function, parameter);
    for (uint32_t part = 0; part < count; part++)
      values[part] = graph_append(function, &(Draft){.op = OP_PARAMETER,
                                                     .type = new.arguments[start + part].type,
                                                     .attribute = start + part});
    graph_insert_before(function, body);
    rewriter->stage->receive(rewriter, parameter, &old.arguments[index], values, false);
  }
}

/* The new values of the node's operands from `first` on; those before it are kept. */
static NodeId *pass_operands(Rewriter *rewriter, NodeId node, uint32_t first, const Part *parts,
                             uint32_t count, uint32_t new_count) {
  Function *function = rewriter->function;
  const uint32_t *starts = part_starts(rewriter, parts, count, new_count);
  NodeId *operands = rewriter_array(rewriter, first + new_count);
  for (uint32_t index = 0; index < first; index++)
    operands[index] = node_operand(function, node, index);
  for (uint32_t index = 0; index < count; index++) {
    NodeId value = node_operand(function, node, first + index);
    const NodeId *values = rewriter->stage->pass(rewriter, value, &parts[index]);
    for (uint32_t part = start_of(starts, index); part < start_of(starts, index + 1); part++)
      operands[first + part] = *values++;
  }
  return operands;
}

static void set_operands(Function *function, NodeId node, const NodeId *operands) {
  for (uint32_t index = 0; index < node_at(function, node)->count; index++)
    if (node_operand(function, node, index) != operands[index])
      graph_set_operand(function, node, index, operands[index]);
}

static void replace_return(Rewriter *rewriter, NodeId ret, const NodeId *values, uint32_t count) {
  graph_insert_before(rewriter->function, ret);
  rewriter->new_return =
      graph_append(rewriter->function, &(Draft){.op = OP_RET, .count = count, .operands = values});
  rewriter_retire(rewriter, ret);
}

/* Whether the callee extends its results as this function's callers expect of it. */
static bool results_pass_through(const Rewriter *rewriter, const Signature *callee) {
  const Signature *own = signature_at(rewriter->function->module, rewriter->old_signature);
  if (own->result_count != callee->result_count) return false;
  for (uint32_t index = 0; index < own->result_count; index++)
    if (own->results[index].flags & ~callee->results[index].flags & PART_EXTENSIONS) return false;
  return true;
}

static void receive_results(Rewriter *rewriter, NodeId call, const Signature *old,
                            const NodeId *values, uint32_t count) {
  Function *function = rewriter->function;
  if (old->result_count == 1) {
    rewriter->stage->receive(rewriter, call, &old->results[0], values, true);
    return;
  }
  rewriter_retire(rewriter, call);
  const uint32_t *starts = part_starts(rewriter, old->results, old->result_count, count);
  for (UseId use = node_at(function, call)->first_use, next; use; use = next) {
    next = function->uses.items[use].next;
    NodeId result = function->uses.items[use].user;
    uint32_t index = node_at(function, result)->attribute;
    rewriter->stage->receive(rewriter, result, &old->results[index],
                             values + start_of(starts, index), true);
  }
}

static bool results_stay(const Rewriter *rewriter, const Signature *old, const Signature *new) {
  if (old->result_count != new->result_count) return false;
  for (uint32_t index = 0; index < old->result_count; index++)
    if (!stays(rewriter, old->results[index].type, &new->results[index])) return false;
  return true;
}

void rewriter_call(Rewriter *rewriter, NodeId call, SignatureId lowered) {
  Function *function = rewriter->function;
  Signature old = *signature_at(function->module, node_at(function, call)->attribute);
  Signature new = *signature_at(function->module, lowered);
  const NodeId *operands =
      pass_operands(rewriter, call, 1, old.arguments, old.argument_count, new.argument_count);
  if (old.argument_count == new.argument_count && results_stay(rewriter, &old, &new)) {
    set_operands(function, call, operands);
    node_at(function, call)->attribute = lowered;
    return;
  }
  NodeId ret = lower_tail_return(function, call);
  bool passes_through =
      ret && lower_returns_all_results(function, ret, call) && results_pass_through(rewriter, &old);
  NodeId *values = rewriter_array(rewriter, new.result_count);
  lower_make_call(function, node_at(function, call)->flags, lowered, operands, values);
  receive_results(rewriter, call, &old, values, new.result_count);
  /* Narrowing the results only to widen them again would hide the tail position. */
  if (passes_through) replace_return(rewriter, ret, values, new.result_count);
}

void rewriter_return(Rewriter *rewriter, NodeId ret) {
  Function *function = rewriter->function;
  if (ret == rewriter->new_return) return;
  Signature old = *signature_at(function->module, rewriter->old_signature);
  uint32_t count = signature_at(function->module, function->signature)->result_count;
  const NodeId *values = pass_operands(rewriter, ret, 0, old.results, old.result_count, count);
  if (count == old.result_count)
    set_operands(function, ret, values);
  else
    replace_return(rewriter, ret, values, count);
}
