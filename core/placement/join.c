/* Two instructions on the same operands become one, where the target has one that leaves both
   results: the halves of a product, a quotient and its remainder, a sum and its carry.

   The second result is then an `abi_incoming` right after that instruction, like the result of a
   call. Nothing may come between them, so this is the last pass before the allocator. */
#include "core/placement/instruction.h"
#include "core/placement/placement.h"

/* So many users are looked at, and so many nodes may lie between the two. */
enum { SEARCH };

static bool has_same_operands(const Function *function, NodeId first, NodeId second) {
  NodeId left = node_operand(function, second, 0), right = node_operand(function, second, 1);
  NodeId one = node_operand(function, first, 0), other = node_operand(function, first, 1);
  return (one == left && other == right) ||
         (one == right && other == left && node_traits(function, first) & TRAIT_COMMUTATIVE);
}

static NodeId find_partner(const Function *function, NodeId second, Opcode op, unsigned search) {
  NodeId left = node_operand(function, second, 0), right = node_operand(function, second, 1);
  bool is_left_rarer = node_at(function, left)->use_count < node_at(function, right)->use_count;
  NodeId rarer = is_left_rarer || node_is_floating(function, right) ? left : right;
  FOR_EACH_USE(function, rarer, use) {
    NodeId user = function->uses.items[use].user;
    if (!search--) break;
    if (node_op(function, user) == op &&
        node_at(function, user)->block == node_at(function, second)->block &&
        has_same_operands(function, user, second))
      return user;
  }
  return 0;
}

/* Where the two can stand, as the node that they go before; or 0. Flags stay with their user, so
   their partner may have to move down. */
static NodeId find_place(const Function *function, NodeId partner, NodeId second, unsigned search) {
  bool is_wanted = false;
  NodeId after_partner = partner, after_second = second;
  for (; search; search--) {
    if (after_second) after_second = node_next(function, after_second);
    if (after_partner) after_partner = node_next(function, after_partner);
    if (after_second == partner) return second;
    if (after_partner == second) break;
    is_wanted |= after_partner && node_reads(function, after_partner, partner);
  }
  if (!search) return 0;
  if (node_type(function, second) != TYPE_FLAGS) return partner;
  return is_wanted ? 0 : second;
}

static void join(const PassRun *pass, NodeId second, const InstructionInfo *info) {
  Function *function = pass->function;
  unsigned search = (unsigned)pass->settings[SEARCH];
  NodeId partner = find_partner(function, second, info->partner, search);
  NodeId place = partner ? find_place(function, partner, second, search) : 0;
  if (!place || !pass_fires(pass, second)) return;
  graph_insert_before(function, place);
  graph_move(function, partner);
  node_at(function, partner)->op = info->joint;
  graph_insert_after(function, partner);
  graph_move(function, second);
  Draft incoming = {OP_ABI_INCOMING, 0, info->result, info->joint_register, 1, &partner};
  graph_recast(function, second, &incoming);
}

static void join_results(const PassRun *pass) {
  const Function *function = pass->function;
  const InstructionInfo *instructions = pass->module->target->tables->instructions;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    Opcode op = node_op(function, node);
    if (opcode_is_selected(op) && UNLIKELY(instructions[op - OP_COUNT].partner))
      join(pass, node, &instructions[op - OP_COUNT]);
  }
}

const Builtin builtin_join_results = {"join_results", join_results, FORM_SELECTED, FORM_SELECTED,
                                      .settings = {[SEARCH] = {"search", 0, 10000}}};
