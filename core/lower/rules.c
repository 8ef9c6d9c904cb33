/* Hands to the lower rules each operation that the stages of `lower_types` could neither keep,
   widen nor split. That is done between the stages, so a rule always sees a whole graph, and the
   stages that follow legalize what it makes. */
#include "core/graph/cfg.h"
#include "core/lower/integers.h"

/* No expansion takes more, with those of its parts, unless rules undo each other. */
enum { FIRINGS_PER_NODE = 256, SPARE_NODES = 32 };

static inline bool needs_rule(const Function *function, NodeId node) {
  if (!node_at(function, node)->block) return false;
  if (integer_needs_rule(function, node)) return true;
  return function->pending == PENDING_ALL &&
         (lower_vector_needs_rule(function, node) || lower_float_needs_rule(function, node));
}

static void expand(Function *function, LowerRules rules, NodeId node, uint64_t *budget) {
  const Node *record = node_at(function, node);
  if (record->block && opcode_info[record->op].typing == TYPING_REDUCE)
    lower_reduction_steps(function, node);
  else
    lower_long_lanes(function, node);
  /* A node that changed in place gets another turn. */
  while (needs_rule(function, node)) {
    if (!(*budget)--) rules.report_cycle(rules.user, function);
    graph_insert_before(function, node);
    if (!rules.rewrite(rules.user, function, node)) return;
  }
}

void lower_by_rules(Function *function, LowerRules rules, Pending pending, IndexList nodes,
                    NodeId first) {
  uint64_t budget =
      (uint64_t)FIRINGS_PER_NODE * (SPARE_NODES + nodes.count + function->nodes.count - first);
  cfg_analyze(function);
  function->pending = pending;
  for (uint32_t index = 0; index < nodes.count; index++)
    expand(function, rules, nodes.items[index], &budget);
  for (NodeId node = first; node < function->nodes.count; node++)
    if (pending == PENDING_ALL || integer_needs_rule(function, node))
      expand(function, rules, node, &budget);
  function->pending = PENDING_NONE;
  graph_sweep(function);
}
