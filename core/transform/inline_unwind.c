/* Inlining a call that has a landing pad. What would have unwound out of the callee must reach that
   pad: the callee's calls unwind to it, its own pads also stop for what it stops for, and a
   `resume` jumps to the code after its `landing_pad`. */
#include "core/graph/cfg.h"
#include "core/graph/invoke.h"
#include "core/transform/inline.h"

typedef struct Unwinding {
  Function *function;
  BlockId site; /* Ends in the `invoke` of the call that is inlined. */
  NodeId pad;
  NodeId saved_stack;
  BlockId handler;    /* The pad's block after its first nodes, once that stands apart. */
  IndexList entering; /* Those first nodes, each followed by the phi that stands for it there. */
} Unwinding;

static bool catches(const Function *function, NodeId pad, NodeId type) {
  for (uint32_t index = 0; index < node_at(function, pad)->count;) {
    NodeId clause = node_operand(function, pad, index);
    uint32_t length = clause_filter_length(function, clause);
    if (clause == type) return true;
    index += length ? length : 1;
  }
  return false;
}

static void add_outer_clauses(const Unwinding *unwinding, NodeId inner) {
  Function *function = unwinding->function;
  NodeId outer = unwinding->pad;
  node_at(function, inner)->attribute |= node_at(function, outer)->attribute & PAD_CLEANS_UP;
  for (uint32_t index = 0; index < node_at(function, outer)->count;) {
    NodeId clause = node_operand(function, outer, index);
    uint32_t length = clause_filter_length(function, clause), end = index + (length ? length : 1);
    if (!length && catches(function, inner, clause)) index = end;
    for (; index < end; index++)
      graph_add_operand(function, inner, node_operand(function, outer, index));
  }
}

static void open_handler(Unwinding *unwinding) {
  Function *function = unwinding->function;
  BlockId block = node_at(function, unwinding->pad)->block;
  invoke_guard_pad(function, unwinding->pad);
  graph_insert_after(function, unwinding->pad);
  unwinding->handler = cfg_split_block(function, function->cursor);
  FOR_EACH_NODE(function, block, node) {
    NodeId phi = graph_phi(function, unwinding->handler, node_type(function, node), 0);
    graph_replace(function, node, phi);
    graph_add_operand(function, phi, node);
    LIST_PUSH(function->scratch, unwinding->entering, node);
    LIST_PUSH(function->scratch, unwinding->entering, phi);
  }
  cfg_add_jump(function, block, unwinding->handler);
}

static void resume_in_handler(Unwinding *unwinding, NodeId resume) {
  Function *function = unwinding->function;
  if (!unwinding->handler) open_handler(unwinding);
  Edge edge = block_at(function, unwinding->site)->successors.items[INVOKE_UNWINDS];
  for (uint32_t index = 0; index < unwinding->entering.count; index += 2) {
    NodeId node = unwinding->entering.items[index];
    NodeId value = node_op(function, node) == OP_PHI
                       ? node_operand(function, node, edge.index)
                       : node_operand(function, resume, node != unwinding->pad);
    graph_add_operand(function, unwinding->entering.items[index + 1], value);
  }
  graph_insert_before(function, resume);
  if (unwinding->saved_stack)
    graph_append(function, &(Draft){OP_STACKRESTORE, 0, TYPE_VOID, 0, 1, &unwinding->saved_stack});
  graph_recast(function, resume, &(Draft){.op = OP_JUMP});
  cfg_add_edge(function, node_at(function, resume)->block, unwinding->handler);
}

/* A pad that gives back what the callee has allocated on the stack, as leaving it would have. */
static BlockId add_restoring_pad(Unwinding *unwinding) {
  Function *function = unwinding->function;
  BlockId block = cfg_add_block(function);
  block_at(function, block)->cold = true;
  graph_insert_at_end(function, block);
  NodeId values[2];
  values[0] = graph_append(function, &(Draft){.op = OP_LANDING_PAD, .type = TYPE_POINTER});
  values[1] = graph_append(function, &(Draft){.op = OP_EXCEPTION_SELECTOR, .type = TYPE_I32});
  add_outer_clauses(unwinding, values[0]);
  resume_in_handler(unwinding,
                    graph_append(function, &(Draft){OP_RESUME, 0, TYPE_VOID, 0, 2, values}));
  return block;
}

static void extend_pad(Unwinding *unwinding, NodeId pad) {
  NodeId resume = invoke_guard_pad(unwinding->function, pad);
  if (resume) resume_in_handler(unwinding, resume);
  add_outer_clauses(unwinding, pad);
}

void inline_unwinding(Function *function, BlockId site, const IndexList *blocks,
                      NodeId saved_stack) {
  Unwinding unwinding = {function, site,
                         invoke_pad(function, invoke_successor(function, site, INVOKE_UNWINDS)),
                         saved_stack, .handler = 0};
  BlockId restoring = saved_stack ? add_restoring_pad(&unwinding) : 0;
  for (uint32_t index = 0; index < blocks->count; index++) {
    BlockId block = blocks->items[index];
    /* Backward, so that what follows a call moves only once. */
    for (NodeId node = block_at(function, block)->last; node;
         node = node_previous(function, node)) {
      Opcode op = node_op(function, node);
      if (op == OP_LANDING_PAD) extend_pad(&unwinding, node);
      if (op == OP_RESUME) resume_in_handler(&unwinding, node);
      if (op != OP_CALL || call_is_invoked(function, node) || !call_may_unwind(function, node))
        continue;
      invoke_make(function, node);
      if (restoring)
        cfg_add_edge(function, block, restoring);
      else
        cfg_copy_edge(function, block, site, INVOKE_UNWINDS);
    }
  }
}
