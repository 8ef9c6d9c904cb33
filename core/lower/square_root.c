/* C's `sqrt` is an instruction, except that a negative number sets `errno`. Only that case calls.
 */
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/steps.h"
#include "core/target/target.h"
#include <string.h>

bool lower_is_square_root(const Function *function, NodeId call) {
  Type type = node_type(function, call);
  if (!type_is_float(type) || node_at(function, call)->count != 2 ||
      node_type(function, node_operand(function, call, 1)) != type)
    return false;
  const char *name = graph_library_name(function, node_operand(function, call, 0));
  return name && !strcmp(name, type == TYPE_FLOAT ? "sqrtf" : "sqrt") &&
         !signature_at(function->module, node_at(function, call)->attribute)->flags &&
         !(symbol_at(function->module, function->symbol)->flags & SYMBOL_OPTIMIZE_SIZE) &&
         !type_is_vector(type) && target_is_legal(function, OP_SQRT, type, TYPE_VOID);
}

void lower_square_root(Function *function, NodeId call) {
  Type type = node_type(function, call);
  NodeId value = node_operand(function, call, 1);
  BlockId head = node_at(function, call)->block;
  BlockId rest = cfg_split_block(function, node_next(function, call));
  BlockId negative = cfg_split_block(function, call);
  block_at(function, negative)->cold = true;
  graph_set_flags(function, call, 0);
  graph_insert_at_end(function, negative);
  make_terminator(function, OP_JUMP, 0);

  graph_insert_at_end(function, head);
  NodeId root = make_unary(function, OP_SQRT, value);
  make_terminator(function, OP_BR,
                  graph_binary(function, OP_FOLT, value, graph_constant(function, type, 0)));
  cfg_add_edge(function, head, negative);
  cfg_add_edge(function, head, rest);
  cfg_add_edge(function, negative, rest);
  NodeId phi = graph_phi(function, rest, type, 2);
  graph_replace(function, call, phi);
  graph_set_operand(function, phi, 0, root);
  graph_set_operand(function, phi, 1, call);
}
