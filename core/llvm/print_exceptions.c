/* Landing pads and `resume`, and the results of an `invoke`, which LLVM has only after its edge. */
#include "core/graph/cfg.h"
#include "core/graph/invoke.h"
#include "core/llvm/printer.h"

static bool returns_aggregate(const Function *function, NodeId call) {
  PartGroup result =
      result_group(signature_at(function->module, node_at(function, call)->attribute));
  return group_is_aggregate(&result);
}

void prepare_invokes(Function *function) {
  invoke_settle(function);
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    if (invoke_pad(function, block)) invoke_guard_pad(function, invoke_pad(function, block));
    NodeId call = invoke_call(function, block);
    if (!call || !returns_aggregate(function, call)) continue;
    const Block *next = block_at(function, invoke_successor(function, block, INVOKE_RETURNS));
    if (next->predecessors.count > 1 || node_op(function, next->first) == OP_PHI)
      cfg_split_edge(function, block, INVOKE_RETURNS);
  }
  cfg_analyze(function);
}

void print_invoke_results(LlvmPrinter *printer, BlockId block) {
  const Function *function = printer->function;
  const EdgeList *edges = &block_at(function, block)->predecessors;
  if (edges->count != 1 || edges->items[0].index != INVOKE_RETURNS) return;
  NodeId call = invoke_call(function, edges->items[0].block);
  if (!call || !returns_aggregate(function, call)) return;
  for (NodeId node = call; node; node = node_next(function, node)) {
    if (!node_type(function, node)) continue;
    print_call_result(printer, node);
    print_text(printer, "\n");
  }
}

void print_landing_pad(LlvmPrinter *printer, NodeId pad) {
  const Function *function = printer->function;
  const Node *node = node_at(function, pad);
  print_text(printer, "  $v.all = landingpad { ptr, i32 }$s", pad,
             node->attribute == PAD_CLEANS_UP ? " cleanup" : "");
  for (uint32_t index = 0; index < node->count; index++) {
    uint32_t length = clause_filter_length(function, node_operand(function, pad, index));
    if (!length) {
      print_text(printer, " catch $V", node_operand(function, pad, index));
      continue;
    }
    /* LLVM takes `[]` for poison. */
    print_text(printer, " filter [$u x ptr] $s", length - 1, length > 1 ? "[" : "zeroinitializer");
    for (uint32_t listed = 1; listed < length; listed++)
      print_text(printer, listed > 1 ? ", $V" : "$V", node_operand(function, pad, ++index));
    if (length > 1) print_text(printer, "]");
  }
  print_text(printer, "\n  $v = extractvalue { ptr, i32 } $v.all, 0", pad, pad);
}

void print_selector(LlvmPrinter *printer, NodeId selector) {
  print_text(printer, "  $v = extractvalue { ptr, i32 } $v.all, 1", selector,
             node_previous(printer->function, selector));
}

void print_resume(LlvmPrinter *printer, NodeId resume) {
  uint32_t first = ++printer->temporary_count, whole = ++printer->temporary_count;
  print_text(printer, "  %t$u = insertvalue { ptr, i32 } poison, $V, 0\n", first,
             node_operand(printer->function, resume, 0));
  print_text(printer, "  %t$u = insertvalue { ptr, i32 } %t$u, $V, 1\n", whole, first,
             node_operand(printer->function, resume, 1));
  print_text(printer, "  resume { ptr, i32 } %t$u", whole);
}
