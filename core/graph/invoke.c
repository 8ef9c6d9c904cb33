#include "core/graph/invoke.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/target/convention.h"

bool call_may_unwind(const Function *function, NodeId call) {
  const Node *callee = node_at(function, node_operand(function, call, 0));
  uint32_t hints = signature_at(function->module, node_at(function, call)->attribute)->flags;
  if (callee->op == OP_GLOBAL_ADDRESS)
    hints |= symbol_at(function->module, callee->attribute)->hints;
  return !(hints & HINT_NO_UNWIND);
}

bool call_is_invoked(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  if (node->op == OP_ABI_CALL)
    return function->frame->sites.items[node->attribute].notes & SITE_IS_INVOKED;
  return node->op == OP_CALL &&
         signature_at(function->module, node->attribute)->flags & SIGNATURE_INVOKED;
}

void call_set_invoked(Function *function, NodeId call, bool is_invoked) {
  Signature signature = *signature_at(function->module, node_at(function, call)->attribute);
  signature.flags &= ~(uint32_t)SIGNATURE_INVOKED;
  if (is_invoked) signature.flags |= SIGNATURE_INVOKED;
  node_at(function, call)->attribute = module_signature(function->module, &signature);
  node_at(function, call)->flags = 0;
}

NodeId invoke_call(const Function *function, BlockId block) {
  NodeId node = block_invokes(function, block) ? block_at(function, block)->last : 0;
  while (node && !call_is_invoked(function, node)) node = node_previous(function, node);
  return node;
}

NodeId invoke_pad(const Function *function, BlockId block) {
  NodeId node = block_at(function, block)->first;
  while (node_op(function, node) == OP_PHI) node = node_next(function, node);
  return node_op(function, node) == OP_LANDING_PAD ? node : 0;
}

NodeId invoke_selector(const Function *function, NodeId pad) {
  NodeId next = node_next(function, pad);
  return node_op(function, next) == OP_EXCEPTION_SELECTOR ? next : 0;
}

static bool is_only_way_in(const Function *function, BlockId home) {
  BlockId next = invoke_successor(function, home, INVOKE_RETURNS);
  const EdgeList *edges = &block_at(function, next)->predecessors;
  for (uint32_t index = 0; index < edges->count; index++)
    if (edges->items[index].block != home &&
        !cfg_dominates(function, next, edges->items[index].block))
      return false;
  return true;
}

bool invoke_returns_before(const Function *function, BlockId home, BlockId block) {
  return cfg_dominates(function, invoke_successor(function, home, INVOKE_RETURNS), block) &&
         is_only_way_in(function, home);
}

static NodeId first_of_tail(const Function *function, NodeId call) {
  NodeId node = node_next(function, call);
  while (node_op(function, node) == OP_CALL_RESULT) node = node_next(function, node);
  return node;
}

static void end_with_invoke(Function *function, BlockId block, BlockId next, LocationId location) {
  graph_insert_at_end(function, block);
  graph_set_location(function, graph_append(function, &(Draft){.op = OP_INVOKE}), location);
  cfg_add_edge(function, block, next);
}

BlockId invoke_make(Function *function, NodeId call) {
  BlockId block = node_at(function, call)->block;
  NodeId rest = first_of_tail(function, call);
  BlockId next = rest ? cfg_split_block(function, rest) : cfg_add_block(function);
  block_at(function, next)->cold = block_at(function, block)->cold;
  call_set_invoked(function, call, true);
  end_with_invoke(function, block, next, node_location(function, call));
  return next;
}

BlockId invoke_split(Function *function, NodeId node) {
  BlockId block = node_at(function, node)->block;
  LocationId location = node_location(function, block_at(function, block)->last);
  BlockId next = cfg_split_block(function, node);
  end_with_invoke(function, block, next, location);
  cfg_copy_edge(function, block, next, INVOKE_UNWINDS);
  cfg_keep_successor(function, next, INVOKE_RETURNS);
  return next;
}

void invoke_drop(Function *function, BlockId block) {
  NodeId call = invoke_call(function, block);
  if (call) call_set_invoked(function, call, false);
  cfg_keep_successor(function, block, INVOKE_RETURNS);
}

static NodeId test_clauses(Function *function, NodeId pad, NodeId selector) {
  NodeId is_own = graph_constant(function, TYPE_I1, 0);
  for (uint32_t index = 0; index < node_at(function, pad)->count;) {
    NodeId clause = node_operand(function, pad, index);
    uint32_t length = clause_filter_length(function, clause);
    Draft number = {OP_EXCEPTION_TYPE_ID, 0, TYPE_I32, 0, 1, &clause};
    NodeId test = length ? graph_binary_constant(function, OP_SLT, selector, 0)
                         : graph_binary(function, OP_EQ, selector, graph_make(function, &number));
    is_own = graph_binary(function, OP_BOR, is_own, test);
    index += length ? length : 1;
  }
  return is_own;
}

NodeId invoke_guard_pad(Function *function, NodeId pad) {
  if (node_at(function, pad)->attribute != PAD_IS_EXACT) return 0;
  node_at(function, pad)->attribute = 0;
  graph_insert_after(function, pad);
  NodeId values[] = {pad, invoke_selector(function, pad)};
  if (!values[1])
    values[1] = graph_append(function, &(Draft){.op = OP_EXCEPTION_SELECTOR, .type = TYPE_I32});
  BlockId block = node_at(function, pad)->block;
  BlockId own = cfg_split_block(function, node_next(function, values[1]));
  BlockId other = cfg_add_block(function);
  block_at(function, other)->cold = true;
  graph_insert_at_end(function, block);
  NodeId is_own = test_clauses(function, pad, values[1]);
  graph_append(function, &(Draft){OP_BR, 0, TYPE_VOID, 0, 1, &is_own});
  cfg_add_edge(function, block, own);
  cfg_add_edge(function, block, other);
  graph_insert_at_end(function, other);
  return graph_append(function, &(Draft){OP_RESUME, 0, TYPE_VOID, 0, 2, values});
}

/* The node is the call of its block, or in the tail. */
static void check_uses(const Function *function, NodeId node) {
  BlockId home = node_at(function, node)->block;
  BlockId next = invoke_successor(function, home, INVOKE_RETURNS);
  bool is_right = true, goes_beyond = false;
  FOR_EACH_USE(function, node, use) {
    const Node *user = node_at(function, function->uses.items[use].user);
    Edge edge = {user->block, INVOKE_RETURNS};
    if (user->op == OP_PHI)
      edge = block_at(function, user->block)->predecessors.items[use - user->first];
    if (!cfg_is_reached(block_at(function, edge.block))) continue;
    goes_beyond |= edge.block != home;
    is_right &= edge.block == home ? edge.index == INVOKE_RETURNS
                                   : cfg_dominates(function, next, edge.block);
  }
  if (!is_right || (goes_beyond && !is_only_way_in(function, home)))
    function_fail(function,
                  "a value that exists only once the call of block %u has returned is used where "
                  "that may have unwound",
                  home);
}

static bool can_precede_call(const Function *function, NodeId node) {
  if (!opcode_can_precede_call(function, node_op(function, node))) return false;
  for (uint32_t index = 0; index < node_at(function, node)->count; index++)
    if (node_at(function, node_operand(function, node, index))->marks & MARK_AFTER_CALL)
      return false;
  return true;
}

static void hoist_from_tail(Function *function, NodeId call) {
  graph_insert_before(function, call);
  for (NodeId node = call, next; node; node = next) {
    next = node_next(function, node);
    if (can_precede_call(function, node))
      graph_move(function, node);
    else
      node_at(function, node)->marks |= MARK_AFTER_CALL;
  }
  for (NodeId node = call; node; node = node_next(function, node))
    node_at(function, node)->marks &= (uint8_t)~MARK_AFTER_CALL;
}

void invoke_settle(Function *function) {
  cfg_analyze(function);
  IndexList tails = {0}, idle = {0};
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    if (!block_invokes(function, block)) continue;
    NodeId call = invoke_call(function, block), end = block_at(function, block)->last;
    if (!call) {
      LIST_PUSH(function->scratch, idle, block);
      continue;
    }
    if (first_of_tail(function, call) != end) hoist_from_tail(function, call);
    for (NodeId node = call; node != end; node = node_next(function, node))
      check_uses(function, node);
    if (first_of_tail(function, call) != end)
      LIST_PUSH(function->scratch, tails, first_of_tail(function, call));
  }
  while (idle.count) invoke_drop(function, idle.items[--idle.count]);
  while (tails.count) {
    BlockId middle = invoke_split(function, tails.items[--tails.count]);
    const Block *next = block_at(function, invoke_successor(function, middle, 0));
    if (next->predecessors.count == 1 && !next->address_taken)
      cfg_merge_successor(function, middle);
  }
}

static void check_entries(const Function *function, BlockId block) {
  bool is_pad = invoke_pad(function, block);
  const EdgeList *edges = &block_at(function, block)->predecessors;
  for (const Edge *edge = edges->items; edge < edges->items + edges->count; edge++) {
    if (is_pad == (block_invokes(function, edge->block) && edge->index == INVOKE_UNWINDS)) continue;
    function_fail(function,
                  is_pad ? "block %u is a landing pad, so only unwinding may enter it"
                         : "a call unwinds to block %u, which is no landing pad",
                  block);
  }
}

void invoke_check(const Function *function) {
  for (uint32_t rank = 0; !function->frame && rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    check_entries(function, block);
    NodeId call = invoke_call(function, block), end = call ? first_of_tail(function, call) : 0;
    for (NodeId node = call; node != end; node = node_next(function, node))
      check_uses(function, node);
  }
}
