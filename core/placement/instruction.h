/* What the passes before allocation ask of a node. */
#ifndef LDAG_PLACEMENT_INSTRUCTION_H
#define LDAG_PLACEMENT_INSTRUCTION_H

#include "core/graph/module.h"
#include "core/target/target.h"

/* The node's entry in the target's table, or NULL if it is not a selected instruction. */
static inline const InstructionInfo *selected_instruction(const Function *function, NodeId node) {
  Opcode op = node_op(function, node);
  return opcode_is_selected(op) ? target_instruction(function->module->target, op) : NULL;
}

static inline bool node_reads(const Function *function, NodeId node, NodeId value) {
  for (uint32_t i = node_at(function, node)->count; i--;)
    if (node_operand(function, node, i) == value) return true;
  return false;
}

#endif
