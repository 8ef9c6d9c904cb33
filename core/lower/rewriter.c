/* Entries, retired nodes and phis: see rewriter.h. */
#include "core/lower/rewriter.h"
#include "core/graph/invoke.h"

#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include <string.h>

/* Nodes that are retired with no value share this entry, which stays empty. */
enum { EMPTY_ENTRY = 1, POOL_SIZE = 256 };

void rewriter_begin(Rewriter *rewriter, Function *function, const Stage *stage) {
  *rewriter = (Rewriter){.function = function, .stage = stage};
  rewriter->old_signature = function->signature;
  cfg_analyze(function);
}

NodeId *rewriter_array(Rewriter *rewriter, uint32_t count) {
  if (!rewriter->pool || count > (size_t)(rewriter->pool_end - rewriter->pool)) {
    uint32_t size = count > POOL_SIZE ? count : POOL_SIZE;
    rewriter->pool = ARENA_ARRAY(rewriter->function->scratch, NodeId, size);
    rewriter->pool_end = rewriter->pool + size;
  }
  rewriter->pool += count;
  return rewriter->pool - count;
}

const NodeId *rewriter_single(Rewriter *rewriter, NodeId node) {
  NodeId *array = rewriter_array(rewriter, 1);
  array[0] = node;
  return array;
}

void rewriter_retire(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  IndexList *entry_of = &rewriter->entry_of;
  if (node >= entry_of->count) {
    uint32_t count = function->nodes.count;
    LIST_RESERVE(function->scratch, *entry_of, count);
    memset(entry_of->items + entry_of->count, 0, sizeof(uint32_t) * (count - entry_of->count));
    entry_of->count = count;
    while (rewriter->entries.count <= EMPTY_ENTRY)
      LIST_PUSH(function->scratch, rewriter->entries, (Entry){0});
  }
  if (entry_of->items[node]) return;
  entry_of->items[node] = EMPTY_ENTRY;
  LIST_PUSH(function->scratch, rewriter->retired, node);
}

void rewriter_replace(Rewriter *rewriter, NodeId node, NodeId value) {
  graph_replace(rewriter->function, node, value);
  graph_remove(rewriter->function, node);
}

void rewriter_define(Rewriter *rewriter, NodeId node, unsigned form, const NodeId *parts) {
  rewriter_retire(rewriter, node);
  if (rewriter->entry_of.items[node] == EMPTY_ENTRY) {
    rewriter->entry_of.items[node] = rewriter->entries.count;
    LIST_PUSH(rewriter->function->scratch, rewriter->entries, (Entry){0});
  }
  rewriter_entry(rewriter, node)->forms[form] = (Form){parts, ENTRY_BLOCK};
}

const NodeId *rewriter_find(const Rewriter *rewriter, NodeId node, unsigned form) {
  const Function *function = rewriter->function;
  const Form *found = &rewriter_entry(rewriter, node)->forms[form];
  bool usable = found->parts && cfg_dominates(function, found->block, function->cursor_block);
  return usable ? found->parts : NULL;
}

NodeId rewriter_begin_form(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  NodeId cursor = function->cursor;
  BlockId home = node_at(function, node)->block;
  if (block_at(function, home)->loop_depth <
          block_at(function, function->cursor_block)->loop_depth &&
      !block_invokes(function, home))
    graph_insert_at_end(function, home);
  return cursor;
}

void rewriter_end_form(Rewriter *rewriter, NodeId node, unsigned form, const NodeId *parts,
                       NodeId cursor) {
  rewriter_entry(rewriter, node)->forms[form] = (Form){parts, rewriter->function->cursor_block};
  graph_insert_before(rewriter->function, cursor);
}

const NodeId *rewriter_split_phi(Rewriter *rewriter, NodeId old, unsigned form, const Type *types,
                                 uint32_t count) {
  Function *function = rewriter->function;
  BlockId block = node_at(function, old)->block;
  NodeId *phis = rewriter_array(rewriter, count);
  for (uint32_t index = 0; index < count; index++)
    phis[index] = graph_phi(function, block, types[index], node_at(function, old)->count);
  LIST_PUSH(function->scratch, rewriter->phis, (PendingPhi){old, {phis, count}, form});
  return phis;
}

static void complete_phi(Rewriter *rewriter, const PendingPhi *pending) {
  Function *function = rewriter->function;
  BlockId block = node_at(function, pending->old)->block;
  NodeId nothing = graph_undef(function, node_type(function, pending->old));
  for (uint32_t edge = 0; edge < node_at(function, pending->old)->count; edge++) {
    graph_insert_at_end(function, block_at(function, block)->predecessors.items[edge].block);
    NodeId value = node_operand(function, pending->old, edge);
    const NodeId *parts = rewriter->stage->incoming(rewriter, value, pending);
    for (uint32_t index = 0; index < pending->phis.count; index++)
      graph_set_operand(function, pending->phis.items[index], edge, parts[index]);
    /* With the cycles cut, each retired node is used only by those retired after it. */
    graph_set_operand(function, pending->old, edge, nothing);
  }
}

void rewriter_end(Rewriter *rewriter) {
  for (uint32_t index = 0; index < rewriter->phis.count; index++)
    complete_phi(rewriter, &rewriter->phis.items[index]);
  for (uint32_t index = rewriter->retired.count; index-- > 0;)
    graph_remove(rewriter->function, rewriter->retired.items[index]);
  graph_sweep(rewriter->function);
}
