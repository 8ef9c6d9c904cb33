/* One pass in reverse postorder meets operands before their users. After each node it revisits what
   the graph has queued: new nodes, the users of a replaced one, and a value's last remaining user.

   Rules that undo each other would keep that queue alive for ever, so a pass has a budget of
   firings that is linear in the function's size. */
#include "core/pipeline/combine.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/target/target.h"
#include "core/transform/inline.h"

enum {
  BUDGET_BASE = 500,
  BUDGET_PER_NODE = 16,
  LOWERING_FACTOR = 16,   /* An expansion may be long, and be expanded in turn. */
  BUDGET_AFTER_CYCLE = 2, /* A cycle in one function is likely to be in many. */
  DEEPEST_BUILD = 48,
  BRANCH_ROUNDS = 4 /* Each analyses the whole function again. */
};

typedef struct Combiner {
  Matcher *matcher;
  Function *function;
  Phase phase;
  const bool *wanted;
  uint64_t budget;
  unsigned build_depth;
  bool simplifies; /* It folds and shares too. */
  bool sees_all;   /* It does so to every node, and not only around what its rules change. */
  bool fired;
  IndexList revisited; /* Blocks, in the peephole phase. */
  IndexList decided;   /* Blocks that may branch on a constant. */
} Combiner;

static NodeId try_rules(Combiner *combiner, Phase phase, NodeId node) {
  uint32_t node_count = combiner->function->nodes.count;
  NodeId result = matcher_rewrite(combiner->matcher, combiner->function, phase, node);
  /* A result that is built and then dropped is no firing, but it too can queue the root again. */
  if (!result && combiner->function->nodes.count == node_count) return 0;
  if (result) combiner->fired = true;
  if (!combiner->budget--) {
    matcher_report_cycle(combiner->matcher, combiner->function, phase);
    combiner->budget =
        BUDGET_BASE + (uint64_t)BUDGET_PER_NODE * LOWERING_FACTOR * combiner->function->nodes.count;
  }
  return result;
}

/* A node that lies too deep is queued, like every new one, and gets its turn then. */
static NodeId try_build_rules(void *user, Function *function, NodeId node) {
  Combiner *combiner = user;
  (void)function;
  if (combiner->build_depth == DEEPEST_BUILD) return 0;
  combiner->build_depth++;
  NodeId result = try_rules(combiner, PHASE_BUILD, node);
  combiner->build_depth--;
  return result;
}

static inline bool is_legal(const Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  Draft draft = {record->op, record->flags, record->type, record->attribute, record->count, NULL};
  Type operand = record->count ? node_type(function, node_operand(function, node, 0)) : TYPE_VOID;
  return target_node_is_legal(function, &draft, operand);
}

static inline bool is_wanted(const Combiner *combiner, NodeId node) {
  return combiner->wanted[node_op(combiner->function, node)] &&
         (combiner->phase != PHASE_LOWER || !is_legal(combiner->function, node));
}

static ALWAYS_INLINE void visit(Combiner *combiner, NodeId node) {
  Function *function = combiner->function;
  Node *record = node_at(function, node);
  node_set_marks(record, (record->marks & (MARK_KNOWN | MARK_TO_INLINE)) | MARK_VISITED);
  if (combiner->simplifies) {
    graph_insert_before(function, node);
    if (graph_simplify(function, node) != node) return;
    record = node_at(function, node);
    if ((record->op == OP_BR || record->op == OP_SWITCH) &&
        node_is_constant(function, node_operand(function, node, 0)))
      LIST_PUSH(function->scratch, combiner->decided, record->block);
  }
  if (!is_wanted(combiner, node)) return;
  graph_insert_before(function, node);
  /* A node that changed in place gets another turn. */
  if (try_rules(combiner, combiner->phase, node) == node) graph_touch(function, node);
}

static NEVER_INLINE void settle(Combiner *combiner) {
  Function *function = combiner->function;
  if (function->orphans.count) graph_sweep(function);
  for (uint32_t next = 0; next < function->queue.count; next++) {
    NodeId node = function->queue.items[next];
    BlockId block = node_at(function, node)->block;
    if (!block) continue;
    if (combiner->phase == PHASE_PEEPHOLE) LIST_PUSH(function->scratch, combiner->revisited, block);
    visit(combiner, node);
    graph_sweep(function);
  }
  function->queue.count = 0;
}

static void visit_block(Combiner *combiner, BlockId block) {
  Function *function = combiner->function;
  FOR_EACH_NODE(function, block, node) {
    const Node *record = node_at(function, node);
    if (record->op == OP_DEAD || record->marks & MARK_VISITED) continue;
    visit(combiner, node);
    if (function->orphans.count | function->queue.count) settle(combiner);
  }
}

/* Edges go only between passes: rules must never see a block that cannot be reached, where a value
   may depend on itself. */
static void fold_branches(Combiner *combiner) {
  Function *function = combiner->function;
  for (unsigned round = 0; combiner->decided.count && round < BRANCH_ROUNDS; round++) {
    while (combiner->decided.count) {
      BlockId block = combiner->decided.items[--combiner->decided.count];
      NodeId branch = block_at(function, block)->last;
      Opcode op = node_op(function, branch);
      if ((op == OP_BR || op == OP_SWITCH) &&
          node_is_constant(function, node_operand(function, branch, 0)))
        cfg_keep_successor(
            function, block,
            cfg_taken_successor(function, branch, node_operand(function, branch, 0)));
    }
    cfg_analyze(function);
    settle(combiner);
  }
}

/* Marks as visited what the pass has no need to see, and says for each block if anything is left.
 */
static bool *find_work(const Combiner *combiner) {
  Function *function = combiner->function;
  bool *has_work = ARENA_ARRAY(function->scratch, bool, function->blocks.count);
  memset(has_work, combiner->sees_all, function->blocks.count);
  Node *nodes = function->nodes.items;
  uint32_t count = function->nodes.count;
  if (combiner->sees_all) {
    for (NodeId node = 1; node < count; node++) nodes[node].marks &= MARK_KNOWN;
    return has_work;
  }
  for (NodeId node = 1; node < count; node++) {
    nodes[node].marks = (nodes[node].marks & MARK_KNOWN) | MARK_VISITED;
    if (LIKELY(!is_wanted(combiner, node)) || !nodes[node].block) continue;
    nodes[node].marks &= MARK_KNOWN;
    has_work[nodes[node].block] = true;
  }
  return has_work;
}

/* Returns whether it came to the end. Without `has_work`, any block may have some. */
static bool visit_blocks(Combiner *combiner, const bool *has_work) {
  Function *function = combiner->function;
  uint32_t version = function->cfg_version;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    if (combiner->phase == PHASE_LATE) graph_renumber(function, block);
    if (!has_work || has_work[block]) visit_block(combiner, block);
    if (function->cfg_version != version) return false;
  }
  return true;
}

/* A rule changes only the blocks of its root and of the nodes that it queues. */
static const bool *find_changes(const Combiner *combiner, bool *had_work, bool could_be_any) {
  Function *function = combiner->function;
  if (could_be_any || combiner->phase != PHASE_PEEPHOLE)
    return memset(ARENA_ARRAY(function->scratch, bool, function->blocks.count), true,
                  function->blocks.count);
  for (uint32_t i = 0; i < combiner->revisited.count; i++)
    had_work[combiner->revisited.items[i]] = true;
  return had_work;
}

const bool *combine_function(Matcher *matcher, Function *function, Phase phase) {
  Combiner combiner = {.matcher = matcher,
                       .function = function,
                       .phase = phase,
                       .simplifies = phase == PHASE_EARLY || phase == PHASE_LATE,
                       .wanted = matcher_wanted(matcher, phase)};
  combiner.sees_all = combiner.simplifies && matcher_phases(matcher, phase) >> phase & 1;
  uint64_t per_node =
      matcher->has_cycled && phase != PHASE_LOWER ? BUDGET_AFTER_CYCLE : BUDGET_PER_NODE;
  combiner.budget = BUDGET_BASE + per_node * function->nodes.count;
  if (phase == PHASE_LOWER) combiner.budget *= LOWERING_FACTOR;
  cfg_analyze(function);
  graph_sweep(function);
  bool *has_work = find_work(&combiner);
  uint32_t walks = matcher->walks;

  matcher->combines_off = false;
  function->build_hook = phase == PHASE_PEEPHOLE ? NULL : try_build_rules;
  function->build_user = &combiner;
  function->build_wanted = matcher_wanted(matcher, PHASE_BUILD);
  /* Selection has chosen what to share and what to repeat. */
  function->share_from = phase == PHASE_PEEPHOLE ? SHARE_NOTHING : 0;
  function->watching = true;
  /* If a walker changes the edges, the new order is taken from its start. */
  while (!visit_blocks(&combiner, has_work)) has_work = NULL;
  fold_branches(&combiner);
  function->watching = false;
  function->build_hook = NULL;
  function->build_user = NULL;
  if (function->to_inline.count) inline_requested(function);
  return combiner.fired ? find_changes(&combiner, has_work, matcher->walks != walks) : NULL;
}
