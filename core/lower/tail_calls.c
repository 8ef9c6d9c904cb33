/* Calls in tail position: those marked `tail` after which the function has nothing left to do but
   to return what is in the callee's result registers. The target's convention may make a jump of
   such a call.

   A front end often gives a function one `ret`, which calls reach through jumps and phis. Each of
   those calls first gets a `ret` of its own:

       r = tail call f(); jump done      =>    r = tail call f(); ret r
       done: ret phi(r, 0) */
#include "core/graph/builtin.h"
#include "core/graph/cfg.h"
#include "core/lower/lower.h"
#include "core/lower/steps.h"

enum { LONGEST_PATH = 16, LONGEST_CAST_CHAIN = 8 };

/* The way from a call to a `ret`. */
typedef struct Path {
  NodeId call, ret;
  NodeId returned; /* The argument that the callee gives back, or 0. */
  Edge jumps[LONGEST_PATH];
  uint32_t jump_count;
} Path;

static bool does_nothing(const Function *function, NodeId node) {
  return !(node_traits(function, node) & TRAIT_EFFECT) || opcode_is_marker(node_op(function, node));
}

static bool find_return(const Function *function, Path *path, uint32_t most_jumps,
                        uint32_t most_nodes) {
  NodeId node = node_next(function, path->call);
  for (uint32_t seen = 0; node_op(function, node) != OP_RET;) {
    if (path->jump_count && ++seen > most_nodes) return false;
    if (does_nothing(function, node)) {
      node = node_next(function, node);
      continue;
    }
    if (node_op(function, node) != OP_JUMP || path->jump_count == most_jumps) return false;
    Edge edge = block_at(function, node_at(function, node)->block)->successors.items[0];
    path->jumps[path->jump_count++] = edge;
    node = block_at(function, edge.block)->first;
  }
  path->ret = node;
  return true;
}

/* What a value is, for one who has come along the path. */
static NodeId past_phis(const Function *function, const Path *path, NodeId value) {
  for (uint32_t index = path->jump_count; index-- && node_op(function, value) == OP_PHI;)
    if (node_at(function, value)->block == path->jumps[index].block)
      value = node_operand(function, value, path->jumps[index].index);
  return value == path->returned ? path->call : value;
}

/* Whether the register of the node's operand can stand for its value, as the result `part`. */
static bool keeps_register(const Function *function, NodeId node, const Part *part) {
  bool is_vector = type_is_vector(node_type(function, node));
  switch (node_op(function, node)) {
  case OP_BITCAST:
    return is_vector && type_is_vector(node_type(function, node_operand(function, node, 0)));
  case OP_TRUNC: return !is_vector && !(part->flags & (PART_SIGN_EXTEND | PART_ZERO_EXTEND));
  case OP_AEXT: return !is_vector;
  case OP_PTRTOINT: return node_type(function, node) == TYPE_I64;
  case OP_INTTOPTR: return node_type(function, node_operand(function, node, 0)) == TYPE_I64;
  case OP_ASSERT_SEXT:
  case OP_ASSERT_ZEXT:
  case OP_FREEZE: return true;
  default: return false;
  }
}

static bool is_result(const Function *function, NodeId value, NodeId call, uint32_t index) {
  if (node_op(function, value) != OP_CALL_RESULT) return value == call && index == 0;
  return node_operand(function, value, 0) == call && node_at(function, value)->attribute == index;
}

static bool go_in_like_registers(Type first, Type second) {
  if (type_is_unusual_float(first) || type_is_unusual_float(second)) return first == second;
  return type_is_vector(first) == type_is_vector(second) &&
         (type_is_vector(first) || type_is_float(first) == type_is_float(second));
}

/* Whether each value that is returned is undefined, or is the call's result in the same place. */
static bool returns_results(const Function *function, const Path *path) {
  const Signature *own = signature_at(function->module, function->signature);
  const Signature *callee =
      signature_at(function->module, node_at(function, path->call)->attribute);
  bool in_step = true;
  for (uint32_t index = 0; index < node_at(function, path->ret)->count; index++) {
    NodeId value = past_phis(function, path, node_operand(function, path->ret, index));
    in_step = in_step && index < callee->result_count &&
              go_in_like_registers(node_type(function, value), callee->results[index].type);
    if (node_is_undefined(function, value)) continue;
    if (!in_step) return false;
    for (unsigned casts = 0; !is_result(function, value, path->call, index); casts++) {
      if (casts == LONGEST_CAST_CHAIN || !keeps_register(function, value, &own->results[index]))
        return false;
      value = past_phis(function, path, node_operand(function, value, 0));
    }
  }
  return true;
}

NodeId lower_tail_return(const Function *function, NodeId call) {
  Path path = {.call = call};
  bool is_last = node_at(function, call)->flags & FLAG_TAIL && find_return(function, &path, 0, 0) &&
                 returns_results(function, &path);
  return is_last ? path.ret : 0;
}

NodeId lower_tail_call(const Function *function, NodeId ret) {
  NodeId call = node_previous(function, ret);
  while (call && does_nothing(function, call)) call = node_previous(function, call);
  return node_op(function, call) == OP_CALL && lower_tail_return(function, call) ? call : 0;
}

bool lower_returns_all_results(const Function *function, NodeId ret, NodeId call) {
  uint32_t count = node_at(function, ret)->count;
  for (uint32_t index = 0; index < count; index++)
    if (!is_result(function, node_operand(function, ret, index), call, index)) return false;
  return count == signature_at(function->module, node_at(function, call)->attribute)->result_count;
}

/* The call says which argument comes back, or else the callee's declaration does. */
static NodeId returned_argument(const Function *function, NodeId call) {
  const Module *module = function->module;
  const Signature *stated = signature_at(module, node_at(function, call)->attribute);
  const Signature *declared = stated;
  const Node *callee = node_at(function, node_operand(function, call, 0));
  if (callee->op == OP_GLOBAL_ADDRESS && symbol_at(module, callee->attribute)->signature)
    declared = signature_at(module, symbol_at(module, callee->attribute)->signature);
  if (declared->fixed_count != stated->fixed_count) return 0;
  for (uint32_t index = 0; index < stated->fixed_count; index++) {
    unsigned flags = stated->arguments[index].flags | declared->arguments[index].flags;
    NodeId argument = node_operand(function, call, index + 1);
    if (flags & PART_RETURNED && node_type(function, argument) == node_type(function, call) &&
        declared->arguments[index].type == node_type(function, call))
      return argument;
  }
  return 0;
}

/* Makes the casts between the call's result and a returned value again, at the cursor. */
static NodeId copy_casts(Function *function, const Path *path, NodeId value, uint32_t index) {
  value = past_phis(function, path, value);
  if (node_is_undefined(function, value) || is_result(function, value, path->call, index))
    return value;
  Node cast = *node_at(function, value);
  NodeId operand = copy_casts(function, path, node_operand(function, value, 0), index);
  return graph_append(function, &(Draft){cast.op, 0, cast.type, cast.attribute, 1, &operand});
}

static void expose(const PassRun *pass, NodeId call) {
  Function *function = pass->function;
  Path path = {.call = call};
  if (!find_return(function, &path, (uint32_t)pass->settings[0], (uint32_t)pass->settings[1]))
    return;
  path.returned = returned_argument(function, call);
  if ((!path.jump_count && !path.returned) || !returns_results(function, &path)) return;
  if (!pass_fires(pass, call)) return;
  BlockId block = node_at(function, call)->block;
  graph_insert_at_end(function, block);
  uint32_t count = node_at(function, path.ret)->count;
  NodeId *values = ARENA_ARRAY(function->scratch, NodeId, count);
  for (uint32_t index = 0; index < count; index++)
    values[index] = copy_casts(function, &path, node_operand(function, path.ret, index), index);
  if (path.jump_count) cfg_remove_edge(function, block, 0);
  graph_remove(function, block_at(function, block)->last);
  graph_insert_at_end(function, block);
  graph_append(function, &(Draft){.op = OP_RET, .count = count, .operands = values});
}

static void expose_tail_calls(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  for (NodeId node = 1; node < function->nodes.count; node++)
    if (node_at(function, node)->flags & FLAG_TAIL && node_op(function, node) == OP_CALL)
      expose(pass, node);
  cfg_analyze(function);
  graph_sweep(function);
}

const Builtin builtin_expose_tail_calls = {
    "expose_tail_calls", expose_tail_calls, FORM_GENERIC, FORM_GENERIC,
    .settings = {{"most_jumps", 0, LONGEST_PATH}, {"most_nodes", 0, 1000}}};
