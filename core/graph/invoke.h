/* Calls that may unwind into a landing pad of their own function.

       call ...        its signature has `SIGNATURE_INVOKED`
       invoke          successor 0 if the call returns, successor 1 if it unwinds

   The call is an ordinary node, so whatever knows calls knows this one. The second successor is a
   pad: after its phis comes `landing_pad`, and only such edges enter it.

   The tail is what stands between the call and the terminator. It runs only if the call returns, so
   like the call it has no value on the way through the pad. Passes need not know: `invoke_settle`
   empties it. A terminator whose call has gone is a jump. */
#ifndef LDAG_GRAPH_INVOKE_H
#define LDAG_GRAPH_INVOKE_H

#include "core/graph/constant.h"
#include "core/graph/module.h"

enum { INVOKE_RETURNS, INVOKE_UNWINDS };

/* The attribute of `landing_pad`, if it is not 0. */
enum {
  PAD_CLEANS_UP = 1, /* It is entered for any exception, if only to clean up. */
  /* Its code counts on being entered for its clauses alone, as the builder promises. LLVM IR does
     not, since inlining adds to them. */
  PAD_IS_EXACT = 2
};

/* No other function has any of these nodes. */
static inline bool function_has_personality(const Function *function) {
  return UNLIKELY(symbol_at(function->module, function->symbol)->personality);
}
static inline bool block_invokes(const Function *function, BlockId block) {
  return node_op(function, block_at(function, block)->last) == OP_INVOKE;
}
static inline BlockId invoke_successor(const Function *function, BlockId block, uint32_t which) {
  return block_at(function, block)->successors.items[which].block;
}

/* The operands of `landing_pad` are its clauses, in order. A type is an address, or null for any.
   A filter is an i64 that says how many operands it has with itself, and then its types. */
static inline uint32_t clause_filter_length(const Function *function, NodeId operand) {
  return node_op(function, operand) == OP_CONST ? (uint32_t)node_at(function, operand)->bits : 0;
}
static inline bool clause_is_type(const Function *function, NodeId operand) {
  const Node *node = node_at(function, operand);
  return node->op == OP_GLOBAL_ADDRESS
             ? !symbol_at(function->module, node->attribute)->thread_model
             : node->op == OP_CONST && node->type == graph_pointer_type(function) && !node->bits;
}

/* Whether it does no harm where the call would not have returned. */
static inline bool opcode_can_precede_call(const Function *function, Opcode op) {
  return !(opcode_traits(function, op) & (TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED)) &&
         op != OP_UDIV && op != OP_SDIV && op != OP_UREM && op != OP_SREM;
}

bool call_may_unwind(const Function *function, NodeId call);
bool call_is_invoked(const Function *function, NodeId node);
void call_set_invoked(Function *function, NodeId call, bool is_invoked);
/* The block's invoked call, or 0. */
NodeId invoke_call(const Function *function, BlockId block);
/* The block's `landing_pad`, or 0. */
NodeId invoke_pad(const Function *function, BlockId block);
/* The `exception_selector` that follows a `landing_pad`, or 0. */
NodeId invoke_selector(const Function *function, NodeId pad);
/* Whether every path to `block` takes the edge on which the call of `home` returns. */
bool invoke_returns_before(const Function *function, BlockId home, BlockId block);

/* Ends the call's block after it, and gives the block where it returns. The caller adds the edge to
   the pad. */
BlockId invoke_make(Function *function, NodeId call);
/* Moves the tail from `node` on to a new block on the edge where the call returns. */
BlockId invoke_split(Function *function, NodeId node);
/* Gives an exact pad a test of its selector, after which it need not be exact. Returns the new
   `resume` for other exceptions, or 0. */
NodeId invoke_guard_pad(Function *function, NodeId pad);
/* The call no longer has a pad. */
void invoke_drop(Function *function, BlockId block);
/* Empties every tail: what the call has no bearing on goes before it, and the rest onto the edge
   where it returns. */
void invoke_settle(Function *function);

/* Fails unless pads and the results of calls are as above. The function is analysed. */
void invoke_check(const Function *function);

#endif
