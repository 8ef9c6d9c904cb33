/* The verifier: checks every invariant of graph.h, without trusting what it is checking. */
#include "core/graph/cfg.h"
#include "core/graph/check.h"
#include "core/graph/describe.h"
#include "core/graph/invoke.h"
#include "core/graph/module.h"
#include "core/target/target.h"

typedef struct Verifier {
  Function *function;
  const char *step;
  uint32_t *rank;      /* By node: its place in its block, from 1. */
  uint32_t *use_count; /* By node, counted from the operands. */
  bool *state_closed;  /* By memory state. */
} Verifier;

static void expect(const Verifier *verifier, bool holds, NodeId node, const char *complaint) {
  if (holds) return;
  Buffer text = {.arena = verifier->function->scratch};
  describe_node(verifier->function, node, 1, &text);
  function_fail(verifier->function, "the graph is broken after %s: %%%u = %s: %s", verifier->step,
                node, buffer_string(&text), complaint);
}

/* How many successors a terminator must have; -1 for any number. */
static int64_t successor_count(const Node *terminator) {
  switch (terminator->op) {
  case OP_JUMP: return 1;
  case OP_BR:
  case OP_BR_COUNT:
  case OP_INVOKE: return 2;
  case OP_SWITCH: return terminator->count;
  case OP_RET:
  case OP_RESUME:
  case OP_UNREACHABLE:
  case OP_ABI_RETURN:
  case OP_ABI_TAIL_CALL: return 0;
  default: return -1;
  }
}

static void verify_edges(const Verifier *verifier, BlockId block) {
  const Function *function = verifier->function;
  const Block *record = block_at(function, block);
  NodeId last = record->last;
  expect(verifier, node_traits(function, last) & TRAIT_TERMINATOR, last, "its block does not end");
  int64_t count = successor_count(node_at(function, last));
  expect(verifier, count < 0 || count == record->successors.count, last,
         "the number of successors is wrong");
  for (uint32_t i = 0; i < record->successors.count; i++) {
    Edge edge = record->successors.items[i];
    const EdgeList *back = &block_at(function, edge.block)->predecessors;
    expect(verifier,
           edge.block != ENTRY_BLOCK && edge.index < back->count &&
               back->items[edge.index].block == block && back->items[edge.index].index == i,
           last, "the two ends of an edge disagree");
  }
}

static void verify_unwinding(const Verifier *verifier, NodeId node) {
  const Function *function = verifier->function;
  BlockId block = node_at(function, node)->block;
  Opcode op = node_op(function, node);
  if (call_is_invoked(function, node))
    expect(verifier, invoke_call(function, block) == node, node, "no invoke follows it");
  if (op == OP_LANDING_PAD)
    expect(verifier, invoke_pad(function, block) == node, node, "it does not begin its block");
  if (op == OP_EXCEPTION_SELECTOR)
    expect(verifier, node_op(function, node_previous(function, node)) == OP_LANDING_PAD, node,
           "it does not follow a landing pad");
  if (op == OP_INVOKE || op == OP_RESUME)
    expect(verifier, function_has_personality(function), node, "the function has no personality");
}

static void verify_list(const Verifier *verifier, BlockId block) {
  const Function *function = verifier->function;
  const Place *places = function->places;
  NodeId previous = 0;
  FOR_EACH_NODE(function, block, node) {
    const Node *record = node_at(function, node);
    expect(verifier, record->block == block && places[node].previous == previous, node,
           "it is not where its links say");
    expect(verifier, places[previous].position <= places[node].position, node,
           "its position falls");
    if (previous && places[previous].state != places[node].state)
      verifier->state_closed[places[previous].state] = true;
    expect(verifier, !verifier->state_closed[places[node].state], node,
           "its memory state has ended");
    unsigned traits = node_traits(function, node);
    if (traits & TRAIT_EFFECT) verifier->state_closed[places[node].state] = true;
    expect(verifier, !(traits & TRAIT_TERMINATOR) || !places[node].next, node,
           "nodes follow the terminator");
    if (record->op == OP_PHI) {
      expect(verifier, !previous || node_op(function, previous) == OP_PHI, node,
             "a phi follows another kind of node");
      expect(verifier, record->count == block_at(function, block)->predecessors.count, node,
             "it needs an operand for each predecessor");
    }
    verify_unwinding(verifier, node);
    verifier->rank[node] = verifier->rank[previous] + 1;
    previous = node;
  }
  expect(verifier, block_at(function, block)->last == previous, previous,
         "it is not the end of its block");
}

static void verify_operands(const Verifier *verifier, NodeId node) {
  const Function *function = verifier->function;
  const Node *record = node_at(function, node);
  bool selected = opcode_is_selected(record->op) || type_kind(record->type) == KIND_REGISTER;
  for (uint32_t i = 0; i < record->count; i++) {
    NodeId operand = node_operand(function, node, i);
    verifier->use_count[operand]++;
    if (node_is_floating(function, operand)) continue;
    expect(verifier, verifier->rank[operand], node, "an operand is missing or has been removed");
    BlockId home = node_at(function, operand)->block, block = record->block;
    if (record->op == OP_PHI) block = block_at(function, block)->predecessors.items[i].block;
    expect(verifier,
           home == block && record->op != OP_PHI ? verifier->rank[operand] < verifier->rank[node]
                                                 : cfg_dominates(function, home, block),
           node, "an operand does not dominate it");
  }
  const Target *target = function->module->target;
  if (opcode_is_selected(record->op)) {
    expect(verifier, record->count == target_instruction(target, record->op)->operand_count, node,
           "the number of operands is wrong");
  } else if (record->op == OP_PHI && function->frame) {
    /* Selection keeps only the register class of a phi's operands. */
    for (uint32_t i = 0; i < record->count; i++)
      expect(verifier,
             target_class_of(target, node_type(function, node_operand(function, node, i))) ==
                 target_class_of(target, record->type),
             node, "an operand has another register class");
  } else if (!selected) {
    const char *complaint = check_node(function, node);
    expect(verifier, !complaint, node, complaint);
  }
}

static void verify_users(const Verifier *verifier, NodeId node) {
  const Function *function = verifier->function;
  uint32_t listed = 0, counted = verifier->use_count[node];
  FOR_EACH_USE(function, node, use) {
    const Node *user = node_at(function, function->uses.items[use].user);
    expect(verifier,
           ++listed <= counted && function->uses.items[use].value == node &&
               use - user->first < user->count,
           node, "its user list holds a stranger");
  }
  expect(verifier, listed == counted && node_at(function, node)->use_count == counted, node,
         "its use count is wrong");
}

void graph_verify(Function *function, const char *step) {
  cfg_analyze(function);
  Verifier verifier = {function, step,
                       ARENA_ZEROED(function->scratch, uint32_t, function->nodes.count),
                       ARENA_ZEROED(function->scratch, uint32_t, function->nodes.count),
                       ARENA_ZEROED(function->scratch, bool, function->state_count + 1)};
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    verify_list(&verifier, function->order.items[rank]);
    verify_edges(&verifier, function->order.items[rank]);
  }
  for (NodeId node = 1; node < function->nodes.count; node++) {
    expect(&verifier, !node_at(function, node)->block == !verifier.rank[node], node,
           "it is missing from its block");
    if (verifier.rank[node]) verify_operands(&verifier, node);
  }
  for (NodeId node = 1; node < function->nodes.count; node++)
    if (verifier.rank[node]) verify_users(&verifier, node);
  if (function_has_personality(function)) invoke_check(function);
}
