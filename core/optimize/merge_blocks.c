/* Takes out the blocks and branches that decide nothing: a branch whose ways are one, a block that
   only leads on, and the jump to a block that has no other way in. */
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/invoke.h"
#include "core/optimize/optimize.h"

/* By block: that it has an edge into `target`, which is this successor. */
typedef struct Neighbour {
  BlockId target;
  uint32_t successor;
} Neighbour;

typedef struct Merging {
  const PassRun *pass;
  Function *function;
  Neighbour *neighbours;
  IndexList values, waiting;
} Merging;

static void remove_case(Function *function, BlockId block, uint32_t index) {
  graph_remove_operand(function, block_at(function, block)->last, index);
  cfg_remove_edge(function, block, index);
}

/* Edges between the same two blocks bring a phi the same value, so one is as good as another. */
static void simplify_switch(const Merging *merging, BlockId block) {
  Function *function = merging->function;
  const EdgeList *edges = &block_at(function, block)->successors;
  NodeId branch = block_at(function, block)->last;
  const Block *otherwise = block_at(function, edges->items[0].block);
  if (edges->count > 1 && edges->count <= 3 &&
      node_op(function, otherwise->first) == OP_UNREACHABLE && pass_fires(merging->pass, branch)) {
    graph_remove_operand(function, branch, edges->count - 1);
    cfg_remove_edge(function, block, 0);
  }
  for (uint32_t index = edges->count; --index;)
    if (edges->items[index].block == edges->items[0].block && pass_fires(merging->pass, branch))
      remove_case(function, block, index);
  if (edges->count > 2 || !pass_fires(merging->pass, branch)) return;
  if (edges->count == 1) {
    cfg_keep_successor(function, block, 0);
    return;
  }
  graph_insert_before(function, branch);
  NodeId differs = graph_binary(function, OP_NE, node_operand(function, branch, 0),
                                node_operand(function, branch, 1));
  graph_recast(function, branch, &(Draft){.op = OP_BR, .count = 1, .operands = &differs});
}

static void simplify_branch(const Merging *merging, BlockId id) {
  Function *function = merging->function;
  const Block *block = block_at(function, id);
  Opcode op = node_op(function, block->last);
  if (op == OP_SWITCH) simplify_switch(merging, id);
  if (op == OP_INVOKE) {
    NodeId call = invoke_call(function, id);
    if (!(call && call_may_unwind(function, call)) && pass_fires(merging->pass, block->last))
      invoke_drop(function, id);
  }
  if (op == OP_BR && block->successors.items[0].block == block->successors.items[1].block &&
      pass_fires(merging->pass, block->last))
    cfg_keep_successor(function, id, 0);
}

/* Whether the block has nothing but a jump to `target`, and phis that only feed those there. The
   one block before a loop's header, or after all its rounds, keeps the loop simple. */
static bool only_leads_on(const Function *function, BlockId id, BlockId target) {
  const Block *block = block_at(function, id), *next = block_at(function, target);
  if (id == ENTRY_BLOCK || block->address_taken || block->loop == id || block->cold > next->cold ||
      node_op(function, block->last) != OP_JUMP ||
      (next->loop == target && block->predecessors.count > 1))
    return false;
  for (NodeId phi = block->first; phi != block->last; phi = node_next(function, phi)) {
    if (node_op(function, phi) != OP_PHI) return false;
    FOR_EACH_USE(function, phi, use) {
      const Node *user = node_at(function, function->uses.items[use].user);
      if (user->op != OP_PHI || user->block != target ||
          use - user->first != block->successors.items[0].index)
        return false;
    }
  }
  return true;
}

/* Makes the edge that enters `middle` at `index` go straight to its successor. */
static void bypass(Merging *merging, BlockId middle, uint32_t index) {
  Function *function = merging->function;
  Edge from = block_at(function, middle)->predecessors.items[index];
  Edge to = block_at(function, middle)->successors.items[0];
  const Block *source = block_at(function, from.block);
  if (node_op(function, source->last) == OP_INDIRECTBR) return;
  Neighbour *neighbour = &merging->neighbours[from.block];
  merging->values.count = 0;
  FOR_EACH_PHI(function, to.block, phi) {
    NodeId value = node_operand(function, phi, to.index);
    if (node_at(function, value)->block == middle) value = node_operand(function, value, index);
    if (neighbour->target == to.block &&
        value != node_operand(function, phi, source->successors.items[neighbour->successor].index))
      return;
    LIST_PUSH(function->scratch, merging->values, value);
  }
  if (!pass_fires(merging->pass, source->last)) return;
  cfg_redirect_edge(function, from.block, from.index, to.block, merging->values.items);
  if (neighbour->target != to.block) LIST_PUSH(function->scratch, merging->waiting, from.block);
  *neighbour = (Neighbour){to.block, from.index};
}

/* An edge moves once, however many empty blocks it skips. */
static void skip_empty_blocks(Merging *merging, BlockId target) {
  Function *function = merging->function;
  const EdgeList *edges = &block_at(function, target)->predecessors;
  for (uint32_t i = 0; i < edges->count; i++) {
    Edge edge = edges->items[i];
    if (merging->neighbours[edge.block].target != target)
      LIST_PUSH(function->scratch, merging->waiting, edge.block);
    merging->neighbours[edge.block] = (Neighbour){target, edge.index};
  }
  while (merging->waiting.count) {
    BlockId middle = merging->waiting.items[--merging->waiting.count];
    if (middle == target || !only_leads_on(function, middle, target)) continue;
    const EdgeList *entries = &block_at(function, middle)->predecessors;
    for (uint32_t index = entries->count; index--;) bypass(merging, middle, index);
    if (!entries->count) cfg_remove_block(function, middle);
  }
}

bool merge_successor(const PassRun *pass, BlockId id) {
  Function *function = pass->function;
  const Block *block = block_at(function, id);
  if (node_op(function, block->last) != OP_JUMP) return false;
  const Block *next = block_at(function, block->successors.items[0].block);
  if (next == block || next->predecessors.count > 1 || next->address_taken ||
      !pass_fires(pass, block->last))
    return false;
  cfg_merge_successor(function, id);
  return true;
}

static void merge_chains(const Merging *merging) {
  const IndexList *order = &merging->function->order;
  for (uint32_t rank = 0; rank < order->count; rank++) {
    simplify_branch(merging, order->items[rank]);
    while (merge_successor(merging->pass, order->items[rank])) {
      simplify_branch(merging, order->items[rank]);
    }
  }
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  if (function->order.count == 1) return;
  graph_sweep(function);
  Merging merging = {pass, function,
                     ARENA_ZEROED(function->scratch, Neighbour, function->blocks.count),
                     .values = {0}};
  for (uint32_t rank = function->order.count; rank--;)
    if (block_at(function, function->order.items[rank])->predecessors.count > 1)
      skip_empty_blocks(&merging, function->order.items[rank]);
  merge_chains(&merging);
  cfg_analyze(function);
  graph_sweep(function);
  if (4 * function->order.count < 3 * function->blocks.count) cfg_compact(function);
}

const Builtin builtin_merge_blocks = {"merge_blocks", run, FORM_GENERIC, FORM_GENERIC,
                                      .settings = {{0}}};
