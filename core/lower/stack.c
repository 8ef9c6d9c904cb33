/* The stack protector, and alignments beyond that of the stack. */
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/steps.h"

enum { STACK_ALIGNMENT_LOG2 = 4 };

static void insert_after_parameters(Function *function) {
  NodeId first = block_at(function, ENTRY_BLOCK)->first;
  while (node_op(function, first) == OP_PARAMETER) first = node_next(function, first);
  graph_insert_before(function, first);
}

/* How much room rounding up an address with the stack's alignment can waste. */
static int64_t slack(unsigned alignment_log2) {
  return ((int64_t)1 << alignment_log2) - (1 << STACK_ALIGNMENT_LOG2);
}

static NodeId round_up(Function *function, NodeId address, unsigned alignment_log2) {
  return graph_binary_constant(function, OP_BAND,
                               graph_offset(function, address, slack(alignment_log2)),
                               -((int64_t)1 << alignment_log2));
}

/* An over-aligned slot lies somewhere inside a larger one, so no frame is ever realigned. */
void lower_aligned_slots(Function *function) {
  uint32_t slot_count = function->slots.count, node_count = function->nodes.count;
  NodeId *aligned = NULL;
  for (uint32_t index = 0; index < slot_count; index++) {
    Slot slot = function->slots.items[index];
    if (slot.kind != SLOT_LOCAL || slot.alignment_log2 <= STACK_ALIGNMENT_LOG2) continue;
    if (!aligned) {
      aligned = ARENA_ZEROED(function->scratch, NodeId, slot_count);
      insert_after_parameters(function);
    }
    function->slots.items[index].kind = SLOT_UNUSED;
    uint64_t size = slot.size + (uint64_t)slack(slot.alignment_log2);
    uint32_t larger = graph_add_slot(function, SLOT_LOCAL, size, STACK_ALIGNMENT_LOG2, 0);
    aligned[index] = round_up(function, graph_frame_slot(function, larger), slot.alignment_log2);
  }
  for (NodeId id = 1; aligned && id < node_count; id++) {
    if (node_op(function, id) == OP_DEAD) continue;
    for (uint32_t index = 0; index < node_at(function, id)->count; index++) {
      const Node *value = node_at(function, node_operand(function, id, index));
      if (value->op == OP_FRAME_SLOT && aligned[value->attribute])
        graph_set_operand(function, id, index, aligned[value->attribute]);
    }
  }
}

void lower_aligned_alloca(Function *function, NodeId node) {
  uint32_t access = node_at(function, node)->attribute;
  unsigned alignment_log2 = access_alignment_log2(access);
  if (alignment_log2 <= STACK_ALIGNMENT_LOG2) return;
  graph_insert_before(function, node);
  NodeId size = graph_binary_constant(function, OP_ADD, node_operand(function, node, 0),
                                      slack(alignment_log2));
  access = access_make(access_bits(access), STACK_ALIGNMENT_LOG2, ORDERING_NONE);
  NodeId larger =
      graph_append(function, &(Draft){OP_DYNAMIC_ALLOCA, 0, TYPE_I64, access, 1, &size});
  graph_replace(function, node, round_up(function, larger, alignment_log2));
  graph_remove(function, node);
}

static NodeId read_guard(Function *function) {
  return graph_append(function, &(Draft){.op = OP_STACK_GUARD, .type = TYPE_I64});
}

/* The frame is gone once a call that must be a tail call is made, so the check precedes it. */
static NodeId start_of_exit(const Function *function, NodeId ret) {
  NodeId call = node_previous(function, ret);
  while (node_op(function, call) == OP_CALL_RESULT) call = node_previous(function, call);
  bool must_tail = node_op(function, call) == OP_CALL &&
                   signature_at(function->module, node_at(function, call)->attribute)->flags &
                       SIGNATURE_MUST_TAIL;
  return must_tail ? call : ret;
}

void lower_stack_protector(Function *function) {
  NodeId canary = graph_frame_slot(function, graph_add_slot(function, SLOT_CANARY, 8, 3, 0));
  uint32_t access = access_make(64, 3, ORDERING_NONE);
  insert_after_parameters(function);
  make_store(function, read_guard(function), canary, access, FLAG_VOLATILE);

  uint32_t block_count = function->blocks.count;
  BlockId smashed = cfg_add_block(function);
  block_at(function, smashed)->cold = true;
  graph_insert_at_end(function, smashed);
  graph_library_call(function, "__stack_chk_fail", TYPE_VOID, 0, NULL);
  make_terminator(function, OP_UNREACHABLE, 0);

  for (BlockId block = ENTRY_BLOCK; block < block_count; block++) {
    NodeId ret = block_at(function, block)->last;
    if (node_op(function, ret) != OP_RET) continue;
    BlockId leaving = cfg_split_block(function, start_of_exit(function, ret));
    graph_insert_at_end(function, block);
    NodeId saved = make_load(function, OP_LOAD, TYPE_I64, canary, access, FLAG_VOLATILE);
    make_terminator(function, OP_BR, graph_binary(function, OP_EQ, saved, read_guard(function)));
    cfg_add_edge(function, block, leaving);
    cfg_add_edge(function, block, smashed);
  }
}
