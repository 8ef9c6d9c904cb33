#include "core/graph/graph.h"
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

void locations_inherit(Function *function, NodeId next) {
  Locations *locations = &function->locations;
  bool is_placed = node_at(function, locations->of_nodes.count)->block;
  if (next) locations->latest = locations->of_nodes.items[next];
  LIST_PUSH(function->arena, locations->of_nodes, is_placed ? locations->latest : 0);
}
