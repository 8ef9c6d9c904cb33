/* Sparse conditional constant propagation, after Wegman and Zadeck (1991). It takes every value for
   a constant and every edge for dead until it learns otherwise, and so finds what rules cannot:
   constants that go round a loop, and those that only a dead edge would spoil.

   What is known of a node only ever falls, from nothing through undefined and a constant to
   `VARIES`. So each use is looked at a few times at most. */
#include "core/graph/cfg.h"
#include "core/optimize/optimize.h"
#include "core/optimize/partial.h"

typedef struct Flow {
  uint32_t taken; /* 0 for no successor yet, one more than the only one, or `VARIES`. */
  bool is_reached;
} Flow;

typedef struct Propagation {
  Function *function;
  NodeId *known;
  Flow *flows;             /* By block. */
  IndexList blocks, nodes; /* Newly reached, and changed. */
} Propagation;

static void lower(Propagation *propagation, NodeId node, NodeId value) {
  Function *function = propagation->function;
  NodeId old = propagation->known[node];
  propagation->known[node] = partial_meet(function, old, value);
  /* At first only phis can have looked at it, and those do so when their edge is taken. */
  if (old && propagation->known[node] != old)
    LIST_PUSH(function->scratch, propagation->nodes, node);
}

static void take_edge(Propagation *propagation, Edge edge) {
  Function *function = propagation->function;
  FOR_EACH_PHI(function, edge.block, phi) {
    NodeId input = node_operand(function, phi, edge.index);
    lower(propagation, phi, partial_of(function, propagation->known, input));
  }
  if (propagation->flows[edge.block].is_reached) return;
  propagation->flows[edge.block].is_reached = true;
  LIST_PUSH(function->scratch, propagation->blocks, edge.block);
}

static void visit_branch(Propagation *propagation, BlockId block) {
  Flow *flow = &propagation->flows[block];
  if (flow->taken == VARIES) return;
  const EdgeList *edges = &block_at(propagation->function, block)->successors;
  uint32_t taken = partial_successor(propagation->function, propagation->known, block);
  if (taken != VARIES && (!flow->taken || flow->taken == taken + 1)) {
    flow->taken = taken + 1;
    take_edge(propagation, edges->items[taken]);
    return;
  }
  flow->taken = VARIES;
  for (uint32_t i = 0; i < edges->count; i++) take_edge(propagation, edges->items[i]);
}

static void visit(Propagation *propagation, NodeId node) {
  Function *function = propagation->function;
  if (node_traits(function, node) & TRAIT_TERMINATOR)
    visit_branch(propagation, node_at(function, node)->block);
  else if (propagation->known[node] != VARIES)
    lower(propagation, node, partial_evaluate(function, propagation->known, node));
}

static void visit_use(Propagation *propagation, UseId use) {
  Function *function = propagation->function;
  Use record = function->uses.items[use];
  const Node *user = node_at(function, record.user);
  if (user->op != OP_PHI) {
    if (propagation->flows[user->block].taken) visit(propagation, record.user);
    return;
  }
  Edge from = block_at(function, user->block)->predecessors.items[use - user->first];
  uint32_t taken = propagation->flows[from.block].taken;
  if (taken == VARIES || taken == from.index + 1)
    lower(propagation, record.user, propagation->known[record.value]);
}

/* A load looks through its address, so it hangs on more than its operand. */
static void revisit_users(Propagation *propagation, NodeId node, unsigned depth) {
  Function *function = propagation->function;
  FOR_EACH_USE(function, node, use) {
    NodeId user = function->uses.items[use].user;
    if (depth && node_op(function, user) == OP_PTRADD) revisit_users(propagation, user, depth - 1);
    visit_use(propagation, use);
  }
}

static void solve(Propagation *propagation) {
  Function *function = propagation->function;
  LIST_PUSH(function->scratch, propagation->blocks, ENTRY_BLOCK);
  for (uint32_t next = 0; next < propagation->blocks.count || propagation->nodes.count;) {
    if (next == propagation->blocks.count) {
      revisit_users(propagation, propagation->nodes.items[--propagation->nodes.count],
                    LONGEST_ADDRESS);
      continue;
    }
    BlockId block = propagation->blocks.items[next++];
    FOR_EACH_NODE(function, block, node) {
      if (node_op(function, node) != OP_PHI) visit(propagation, node);
    }
  }
}

void propagate_constants(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  uint32_t count = function->nodes.count;
  Propagation propagation = {function, ARENA_ZEROED(function->scratch, NodeId, count),
                             ARENA_ZEROED(function->scratch, Flow, function->blocks.count),
                             .blocks = {0}};
  solve(&propagation);
  /* One choice for an undefined value may rest on another, so they are made all or none. */
  bool has_fired = false;
  for (uint32_t i = 0; i < propagation.blocks.count; i++) {
    BlockId block = propagation.blocks.items[i];
    FOR_EACH_NODE(function, block, node) {
      bool is_decided = node == block_at(function, block)->last &&
                        node_op(function, node) != OP_JUMP &&
                        propagation.flows[block].taken != VARIES;
      NodeId value = node < count ? propagation.known[node] : 0;
      if (!is_decided && (!value || value == VARIES)) continue;
      if (!has_fired && !pass_fires(pass, node)) return;
      has_fired = true;
      if (is_decided) {
        cfg_keep_successor(function, block, propagation.flows[block].taken - 1);
        break;
      }
      graph_replace(function, node, value);
    }
  }
  cfg_analyze(function);
  graph_sweep(function);
}

const Builtin builtin_propagate_constants = {"propagate_constants", propagate_constants,
                                             FORM_GENERIC, FORM_GENERIC, .settings = {{0}}};
