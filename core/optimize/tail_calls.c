/* Calls that need nothing of their caller's frame. One pass marks them, so that lowering may make
   jumps of them. The other makes a loop of a function that ends by calling itself:

       f(n): ...; ret n * f(n - 1)      =>      product = 1; loop: ...; product *= n; n -= 1 */
#include "core/analysis/object.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/optimize/optimize.h"
#include "core/optimize/speculate.h"
#include "core/transform/inline.h"

enum { LONGEST_WAY_OUT = 16 };

static bool has_by_value(const Signature *signature) {
  for (uint32_t i = 0; i < signature->argument_count; i++)
    if (signature->arguments[i].flags & PART_BY_VALUE) return true;
  return false;
}

/* Whether a callee may find a pointer into the frame without being handed one. */
static bool is_frame_exposed(Function *function) {
  const Signature *signature = signature_at(function->module, function->signature);
  if (signature->flags & SIGNATURE_VARIADIC ||
      symbol_at(function->module, function->symbol)->flags & SYMBOL_CALLS_RETURNS_TWICE)
    return true;
  for (NodeId id = 1; id < function->nodes.count; id++) {
    const Node *node = node_at(function, id);
    if (node->op == OP_DYNAMIC_ALLOCA || node->op == OP_FRAMEADDRESS ||
        node->op == OP_RETURNADDRESS)
      return true;
    if ((node->op == OP_FRAME_SLOT || node->op == OP_PARAMETER) && node->use_count &&
        object_kind(function, id) == OBJECT_LOCAL && object_escapes(function, id))
      return true;
  }
  return false;
}

static bool is_handed_a_local(Function *function, NodeId call) {
  for (uint32_t i = 0; i < node_at(function, call)->count; i++) {
    NodeId argument = node_operand(function, call, i);
    if (node_type(function, argument) == TYPE_POINTER &&
        object_kind(function, object_of_address(function, argument)) == OBJECT_LOCAL)
      return true;
  }
  return false;
}

/* The last call of a block that returns or jumps on, if no effect follows it. */
static NodeId last_call(const Function *function, BlockId block) {
  NodeId node = block_at(function, block)->last;
  Opcode end = node_op(function, node);
  if (end != OP_RET && end != OP_JUMP) return 0;
  for (unsigned steps = 0; steps < LONGEST_WAY_OUT && (node = node_previous(function, node));
       steps++) {
    if (node_op(function, node) == OP_CALL) return node;
    if (node_traits(function, node) & TRAIT_EFFECT && !opcode_is_marker(node_op(function, node)))
      break;
  }
  return 0;
}

/* The `ret` that ends the block, or that is all that the next one does; or 0. */
static NodeId way_out(const Function *function, BlockId id) {
  const Block *block = block_at(function, id);
  if (node_op(function, block->last) == OP_RET) return block->last;
  NodeId node = block_at(function, block->successors.items[0].block)->first;
  for (unsigned steps = 0; steps < LONGEST_WAY_OUT && (node_op(function, node) == OP_PHI ||
                                                       opcode_is_marker(node_op(function, node)));
       steps++)
    node = node_next(function, node);
  return node_op(function, node) == OP_RET ? node : 0;
}

static void mark_tail_calls(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  bool is_checked = false;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    NodeId call = last_call(function, function->order.items[rank]);
    if (!call || node_at(function, call)->flags & FLAG_TAIL ||
        signature_at(function->module, node_at(function, call)->attribute)->flags &
            SIGNATURE_NO_TAIL ||
        !way_out(function, function->order.items[rank]))
      continue;
    if (!is_checked && is_frame_exposed(function)) return;
    is_checked = true;
    if (!is_handed_a_local(function, call) && pass_fires(pass, call))
      graph_set_flags(function, call, FLAG_TAIL);
  }
}

const Builtin builtin_mark_tail_calls = {"mark_tail_calls", mark_tail_calls, FORM_GENERIC,
                                         FORM_GENERIC, .settings = {{0}}};

/* `step` combines the call's result with `other`, where it is not returned as it is. */
typedef struct Recursion {
  NodeId call, step, other;
} Recursion;

typedef LIST(Recursion) Recursions;

static NodeId returned_value(const Function *function, BlockId block, NodeId ret, uint32_t index) {
  NodeId value = node_operand(function, ret, index);
  BlockId home = node_at(function, ret)->block;
  if (home == block || node_at(function, value)->block != home) return value;
  return node_operand(function, value, block_at(function, block)->successors.items[0].index);
}

static bool is_associative(Opcode op) {
  return op == OP_ADD || op == OP_MUL || op == OP_BAND || op == OP_BOR || op == OP_BXOR;
}

/* What follows the call is going to run before it. */
static bool can_run_first(const Function *function, const Recursion *recursion) {
  NodeId call = recursion->call, last = block_at(function, node_at(function, call)->block)->last;
  for (NodeId node = node_next(function, call); node != last; node = node_next(function, node)) {
    if (node == recursion->step || node_op(function, node) == OP_CALL_RESULT) continue;
    if (node_traits(function, node) & TRAIT_READS || !speculate_is_total(function, node))
      return false;
  }
  return true;
}

static bool returns_result(const Function *function, Recursion *recursion, NodeId ret) {
  NodeId call = recursion->call;
  BlockId block = node_at(function, call)->block;
  uint32_t count = node_at(function, ret)->count;
  if (node_at(function, call)->use_count != count) return false;
  for (uint32_t i = 0; i < count; i++) {
    NodeId value = returned_value(function, block, ret, i);
    const Node *node = node_at(function, value);
    if (node->block != block || node->use_count != 1) return false;
    if (value == call || (node->op == OP_CALL_RESULT && node->attribute == i &&
                          node_operand(function, value, 0) == call))
      continue;
    if (count > 1 || !is_associative(node->op)) return false;
    bool is_second = node_operand(function, value, 1) == call;
    if (node_operand(function, value, is_second) != call) return false;
    recursion->step = value;
    recursion->other = node_operand(function, value, !is_second);
  }
  return true;
}

/* Nothing may be done with the result of such a call, as a running total would need. */
static bool has_forced_tail_call(const Function *function) {
  for (NodeId id = 1; id < function->nodes.count; id++) {
    const Node *node = node_at(function, id);
    if (node->op == OP_CALL &&
        signature_at(function->module, node->attribute)->flags & SIGNATURE_MUST_TAIL)
      return true;
  }
  return false;
}

static Recursions find_recursions(Function *function, Opcode *step) {
  Recursions found = {0};
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    Recursion recursion = {.call = last_call(function, block)};
    if (!recursion.call || inline_callee(function, recursion.call) != function->symbol ||
        inline_check_signature(function, recursion.call))
      continue;
    NodeId ret = way_out(function, block);
    if (!ret || !returns_result(function, &recursion, ret) ||
        !can_run_first(function, &recursion) ||
        (recursion.step && *step && *step != node_op(function, recursion.step)) ||
        is_handed_a_local(function, recursion.call))
      continue;
    if (recursion.step) *step = node_op(function, recursion.step);
    LIST_PUSH(function->scratch, found, recursion);
  }
  return found;
}

static void jump_back(Function *function, const Recursion *recursion, BlockId header,
                      const NodeId *variables, NodeId total) {
  NodeId call = recursion->call;
  BlockId block = node_at(function, call)->block;
  for (uint32_t i = 1; i < node_at(function, call)->count; i++)
    if (variables[i]) graph_add_operand(function, variables[i], node_operand(function, call, i));
  if (block_at(function, block)->successors.count) cfg_remove_edge(function, block, 0);
  graph_remove(function, block_at(function, block)->last);
  cfg_add_jump(function, block, header);
  NodeId step = recursion->step, next = total;
  if (step) {
    bool is_second = node_operand(function, step, 1) == call;
    graph_set_operand(function, step, is_second, total);
    graph_set_flags(function, next = step, 0);
  }
  if (total) graph_add_operand(function, total, next);
  while (node_at(function, call)->first_use)
    graph_remove(function, function->uses.items[node_at(function, call)->first_use].user);
  graph_remove(function, call);
}

static void accumulate_results(Function *function, Opcode step, NodeId total) {
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    NodeId ret = block_at(function, block)->last;
    if (node_op(function, ret) != OP_RET) continue;
    graph_insert_before(function, ret);
    graph_set_operand(function, ret, 0,
                      graph_binary(function, step, total, node_operand(function, ret, 0)));
  }
}

/* Gives a phi for each operand of a call that the function has a parameter for. */
static NodeId *open_loop(Function *function, BlockId *header) {
  NodeId first = block_at(function, ENTRY_BLOCK)->first;
  while (node_op(function, first) == OP_PARAMETER) first = node_next(function, first);
  *header = cfg_split_block(function, first);
  cfg_add_jump(function, ENTRY_BLOCK, *header);
  uint32_t count = signature_at(function->module, function->signature)->argument_count;
  NodeId *variables = ARENA_ZEROED(function->scratch, NodeId, count + 1);
  FOR_EACH_NODE(function, ENTRY_BLOCK, parameter) {
    if (node_op(function, parameter) != OP_PARAMETER) break;
    NodeId phi = graph_phi(function, *header, node_type(function, parameter), 0);
    graph_replace(function, parameter, phi);
    graph_add_operand(function, phi, parameter);
    variables[node_at(function, parameter)->attribute + 1] = phi;
  }
  return variables;
}

static void remove_tail_recursion(const PassRun *pass) {
  Function *function = pass->function;
  const Symbol *symbol = symbol_at(function->module, function->symbol);
  if (symbol_is_interposable(function->module, symbol) || symbol->flags & SYMBOL_NO_TAIL_CALLS)
    return;
  cfg_analyze(function);
  graph_sweep(function);
  Opcode step = 0;
  Recursions found = find_recursions(function, &step);
  const Signature *signature = signature_at(function->module, function->signature);
  if (!found.count || has_by_value(signature) || is_frame_exposed(function) ||
      (step && has_forced_tail_call(function)) || !pass_fires(pass, found.items[0].call))
    return;
  BlockId header = 0;
  const NodeId *variables = open_loop(function, &header);
  NodeId total = step ? graph_phi(function, header, signature->results[0].type, 0) : 0;
  if (total) {
    int64_t identity = step == OP_BAND ? -1 : step == OP_MUL;
    graph_add_operand(function, total,
                      graph_constant(function, node_type(function, total), identity));
  }
  for (uint32_t i = 0; i < found.count; i++)
    jump_back(function, &found.items[i], header, variables, total);
  if (total) accumulate_results(function, step, total);
  cfg_analyze(function);
  graph_sweep(function);
}

const Builtin builtin_remove_tail_recursion = {"remove_tail_recursion", remove_tail_recursion,
                                               FORM_GENERIC, FORM_GENERIC, .settings = {{0}}};
