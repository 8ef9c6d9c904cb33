/* A loop variable and its next value can share a register only if the old one is dead by then, so
   the update goes after the last use of the old one where it can. */
#include "core/graph/cfg.h"
#include "core/placement/instruction.h"
#include "core/placement/placement.h"

/* The update moves past at most this many nodes. */
enum { LONGEST_DELAY };

static void delay_update(const PassRun *pass, NodeId phi, NodeId update) {
  Function *function = pass->function;
  unsigned longest_delay = (unsigned)pass->settings[LONGEST_DELAY];
  const InstructionInfo *info = selected_instruction(function, update);
  if (!info || info->traits & (TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED)) return;
  if (!node_reads(function, update, phi) || machine_group_start(function, update) != update) return;
  NodeId place = 0, node = node_next(function, update);
  bool wanted = false;
  for (unsigned distance = 0; distance < longest_delay; distance++) {
    NodeId next = node_next(function, node);
    if (!next || node_reads(function, node, update)) break;
    wanted |= node_reads(function, node, phi);
    if (wanted && type_kind(node_type(function, node)) < KIND_OPERAND) {
      place = next;
      wanted = false;
    }
    node = next;
  }
  if (!place || node_op(function, place) == OP_ABI_INCOMING ||
      node_op(function, place) == OP_INVOKE || !pass_fires(pass, update))
    return;
  graph_insert_before(function, place);
  graph_move(function, update);
}

static void delay_updates(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  for (uint32_t rank = function->order.count; rank--;) {
    BlockId header = function->order.items[rank];
    if (block_at(function, header)->loop != header) continue;
    FOR_EACH_NODE(function, header, phi) {
      if (node_op(function, phi) != OP_PHI) break;
      if (node_at(function, phi)->use_count < 2) continue;
      for (uint32_t i = node_at(function, phi)->count; i--;)
        delay_update(pass, phi, node_operand(function, phi, i));
    }
  }
}

const Builtin builtin_delay_updates = {"delay_updates", delay_updates, FORM_SELECTED, FORM_SELECTED,
                                       .settings = {[LONGEST_DELAY] = {"longest_delay", 0, 10000}}};
