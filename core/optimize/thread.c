/* Jump threading. Where the edge into a block decides the branch at its end, that edge gets a copy
   of the block without the branch.

   A decision is a fact about every run that takes the edge, and copying blocks changes no run. So
   all are made first, while the dominators hold, and then carried out. A loop's header is never
   copied, as that would give the loop a second entrance. */
#include "core/analysis/cost.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/implied.h"
#include "core/optimize/optimize.h"
#include "core/optimize/partial.h"
#include "core/transform/copy.h"
#include <string.h>

enum { SETTING_SIZE, SETTING_ROUNDS };
enum { MOST_NODES = 96, MOST_CASES = 64 };

typedef struct Thread {
  BlockId block;
  Edge from;
  uint32_t successor;
} Thread;

typedef struct Threading {
  const PassRun *pass;
  Function *function;
  NodeId *known; /* `VARIES`, but for the block that is being looked at. */
  LIST(Thread) threads;
  Copier copier;
} Threading;

static bool has_few_nodes(const Function *function, BlockId block, Opcode only) {
  NodeId node = block_at(function, block)->first;
  for (unsigned count = 0; node && (!only || node_op(function, node) == only); count++) {
    if (count == MOST_NODES) return false;
    node = node_next(function, node);
  }
  return true;
}

static bool is_candidate(const Threading *threading, BlockId id) {
  const Function *function = threading->function;
  const Block *block = block_at(function, id);
  Opcode op = node_op(function, block->last);
  return (op == OP_BR || op == OP_SWITCH) && block->predecessors.count > 1 && block->loop != id &&
         block->successors.count <= MOST_CASES && has_few_nodes(function, id, 0) &&
         size_to_copy(function, id) <= threading->pass->settings[SETTING_SIZE];
}

/* The value as it is at the end of the predecessor, or 0 if only the block makes it. */
static NodeId translate(const Threading *threading, NodeId value, BlockId block, uint32_t edge) {
  const Function *function = threading->function;
  if (node_at(function, value)->block != block) return value;
  if (threading->known[value] != VARIES) return threading->known[value];
  return node_op(function, value) == OP_PHI ? node_operand(function, value, edge) : 0;
}

static Implied decide_by_branches(const Threading *threading, BlockId block, uint32_t edge) {
  Function *function = threading->function;
  Edge from = block_at(function, block)->predecessors.items[edge];
  NodeId condition = node_operand(function, block_at(function, block)->last, 0);
  NodeId whole = translate(threading, condition, block, edge);
  if (whole) return implied_condition_on_edge(function, from, whole);
  Opcode op = node_op(function, condition);
  if (opcode_info[op].typing != TYPING_COMPARE) return IMPLIED_NOTHING;
  NodeId left = translate(threading, node_operand(function, condition, 0), block, edge);
  NodeId right = translate(threading, node_operand(function, condition, 1), block, edge);
  return left && right ? implied_compare_on_edge(function, from, op, left, right) : IMPLIED_NOTHING;
}

static uint32_t decide(const Threading *threading, BlockId block, uint32_t edge) {
  Function *function = threading->function;
  NodeId *known = threading->known;
  bool has_constant = false;
  FOR_EACH_NODE(function, block, node) {
    known[node] = VARIES;
    if (node_op(function, node) == OP_PHI) {
      NodeId input = node_operand(function, node, edge);
      if (node_is_floating(function, input) && node_op(function, input) != OP_UNDEF)
        known[node] = input;
      has_constant |= known[node] != VARIES;
    } else if (has_constant && !(node_traits(function, node) & TRAIT_READS)) {
      known[node] = partial_evaluate(function, known, node);
    }
  }
  uint32_t successor = partial_successor(function, known, block);
  if (successor != VARIES || node_op(function, block_at(function, block)->last) != OP_BR)
    return successor;
  Implied answer = decide_by_branches(threading, block, edge);
  return answer ? answer == IMPLIED_FALSE : VARIES;
}

static void find_threads(Threading *threading, BlockId id) {
  Function *function = threading->function;
  const Block *block = block_at(function, id);
  for (uint32_t edge = 0; edge < block->predecessors.count; edge++) {
    Edge from = block->predecessors.items[edge];
    if (node_op(function, block_at(function, from.block)->last) == OP_INDIRECTBR) continue;
    uint32_t successor = decide(threading, id, edge);
    if (successor != VARIES &&
        has_few_nodes(function, block->successors.items[successor].block, OP_PHI))
      LIST_PUSH(function->scratch, threading->threads, (Thread){id, from, successor});
  }
  FOR_EACH_NODE(function, id, node) threading->known[node] = VARIES;
}

/* Edges that go the same way share a copy. Gives the first thread of another block. */
static uint32_t thread_block(Threading *threading, uint32_t next) {
  Function *function = threading->function;
  BlockId block = threading->threads.items[next].block, copies[MOST_CASES] = {0};
  for (; next < threading->threads.count && threading->threads.items[next].block == block; next++) {
    Thread thread = threading->threads.items[next];
    if (!pass_fires(threading->pass, block_at(function, block)->last)) continue;
    if (!copies[thread.successor]) {
      clone_blocks(&threading->copier, &block, 1);
      copies[thread.successor] = copier_block(&threading->copier, block);
      cfg_keep_successor(function, copies[thread.successor], thread.successor);
    }
    clone_redirect(function, thread.from, copies[thread.successor]);
  }
  return next;
}

/* Later blocks go first, so that a copy of an earlier one has their new edges. */
static bool run_round(Threading *threading) {
  Function *function = threading->function;
  cfg_analyze(function);
  graph_sweep(function);
  threading->known = NULL;
  threading->threads.count = 0;
  for (uint32_t rank = function->order.count; rank--;) {
    if (!is_candidate(threading, function->order.items[rank])) continue;
    if (!threading->known)
      threading->known = memset(ARENA_ARRAY(function->scratch, NodeId, function->nodes.count), 0xff,
                                function->nodes.count * sizeof(NodeId));
    find_threads(threading, function->order.items[rank]);
  }
  for (uint32_t next = 0; next < threading->threads.count;) next = thread_block(threading, next);
  if (!function->edges_changed) return false;
  clone_finish(&threading->copier);
  for (uint32_t rank = 0; rank < function->order.count; rank++)
    while (merge_successor(threading->pass, function->order.items[rank])) continue;
  return true;
}

static void run(const PassRun *pass) {
  Threading threading = {pass, pass->function, .copier = {.to = pass->function}};
  for (unsigned round = 0; round < pass->settings[SETTING_ROUNDS] && run_round(&threading);)
    round++;
  cfg_analyze(pass->function);
  graph_sweep(pass->function);
}

const Builtin builtin_thread_jumps = {"thread_jumps", run, FORM_GENERIC, FORM_GENERIC,
                                      .settings = {{"size", 0, 1000}, {"rounds", 0, 100}}};
