#include "core/graph/module.h"
#include <string.h>

void locations_begin(Function *function, DebugId entry) {
  Locations *locations = &function->locations;
  locations->function = entry;
  LIST_RESERVE(function->arena, locations->of_nodes, function->nodes.count);
  locations->of_nodes.count = function->nodes.count;
  memset(locations->of_nodes.items, 0, function->nodes.count * sizeof(LocationId));
  LIST_PUSH(function->arena, locations->table, (SourceLocation){0});
}

LocationId locations_add(Function *function, SourceLocation location) {
  LIST_PUSH(function->arena, function->locations.table, location);
  return function->locations.table.count - 1;
}

static void place_at(const Function *function, SlotVariable *variable, NodeId address) {
  const Node *node = node_at(function, address);
  if ((node->op == OP_ADD || node->op == OP_PTRADD) &&
      node_op(function, node_operand(function, address, 1)) == OP_CONST) {
    variable->offset = (int64_t)node_at(function, node_operand(function, address, 1))->bits;
    node = node_at(function, node_operand(function, address, 0));
  }
  variable->home = node->op == OP_FRAME_SLOT ? HOME_SLOT : HOME_NONE;
  variable->slot = node->attribute;
}

void locations_place_arguments(Function *function, const NodeId *values) {
  if (!function->locations.variables.count) return;
  const Signature *signature = signature_at(function->module, function->signature);
  IndexList copies = {0};
  for (uint32_t index = 0; index < signature->argument_count; index++)
    if (signature->arguments[index].flags & PART_BY_VALUE)
      LIST_PUSH(function->scratch, copies, values[index]);
  for (uint32_t index = 0; index < function->locations.variables.count; index++) {
    SlotVariable *variable = &function->locations.variables.items[index];
    if (variable->home == HOME_ARGUMENT && variable->slot < copies.count)
      place_at(function, variable, copies.items[variable->slot]);
  }
}

void locations_inherit(Function *function, NodeId next) {
  Locations *locations = &function->locations;
  bool is_placed = node_at(function, locations->of_nodes.count)->block;
  if (next) locations->latest = locations->of_nodes.items[next];
  LIST_PUSH(function->arena, locations->of_nodes, is_placed ? locations->latest : 0);
}
