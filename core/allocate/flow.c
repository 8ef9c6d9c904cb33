/* Builds the allocator's blocks.

   A value keeps its location across every edge, so an edge needs a block of its own only for the
   copies of phis, or to give spills a place outside a loop. Such a block that stays empty is
   threaded away later. A computed jump goes to whichever block has the label, so the block on its
   edge takes the label over; that works for one jump only, and with more the phis go to memory. */
#include "core/allocate/flow.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"

enum { NO_EDGE_BLOCK = INT32_MAX };

static BlockExit exit_of(const Function *function, const Block *block) {
  if (!block->successors.count) return EXIT_NONE;
  const Node *last = node_at(function, block->last);
  if (last->op == OP_JUMP) return EXIT_JUMP;
  if (last->op == OP_INVOKE) return EXIT_INVOKE;
  bool branches =
      opcode_is_selected(last->op) &&
      target_instruction(function->module->target, last->op)->properties & INSTRUCTION_BRANCHES;
  return branches && block->successors.count == 2 ? EXIT_BRANCH : EXIT_INDIRECT;
}

static bool has_phis(const Function *function, BlockId block) {
  return node_op(function, block_at(function, block)->first) == OP_PHI;
}

static bool has_several_computed_jumps(const Function *function, const Block *block) {
  BlockId first = 0;
  for (uint32_t i = 0; i < block->predecessors.count; i++) {
    BlockId from = block->predecessors.items[i].block;
    if (!block_at(function, from)->computes_jump) continue;
    if (first && from != first) return true;
    first = from;
  }
  return false;
}

/* Only the phi's block reads the slot, so a jump that goes elsewhere has stored in vain. */
static void demote_phi(Function *function, NodeId phi) {
  const Target *target = function->module->target;
  Type type = node_type(function, phi);
  unsigned class_index = target_class_of(target, type);
  unsigned bytes = target->tables->classes[class_index].spill_bytes;
  NodeId slot = graph_frame_slot(function, flow_add_spill_slot(function, bytes));
  const EdgeList *edges = &block_at(function, node_at(function, phi)->block)->predecessors;
  for (uint32_t i = 0; i < edges->count; i++) {
    NodeId operands[] = {node_operand(function, phi, i), slot};
    if (node_is_floating(function, operands[0])) continue;
    NodeId jump = block_at(function, edges->items[i].block)->last;
    graph_insert_before(function, machine_group_start(function, jump));
    graph_append(function, &(Draft){OP_SPILL_REGISTER, 0, TYPE_VOID, class_index, 2, operands});
  }
  graph_insert_after(function, phi);
  NodeId load =
      graph_append(function, &(Draft){OP_RELOAD_REGISTER, 0, type, class_index, 1, &slot});
  graph_replace(function, phi, load);
  graph_remove(function, phi);
}

void flow_demote_phis(Function *function) {
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId id = function->order.items[rank];
    const Block *block = block_at(function, id);
    if (!block->address_taken || !has_several_computed_jumps(function, block)) continue;
    while (has_phis(function, id)) demote_phi(function, block->first);
  }
}

static bool needs_edge_block(const Function *function, const FlowBlock *from, BlockId to) {
  if (from->exit == EXIT_JUMP) return false;
  if (has_phis(function, to)) return true;
  const Block *target = block_at(function, to);
  return from->exit == EXIT_BRANCH && target->predecessors.count > 1 &&
         target->loop != block_at(function, from->source)->loop;
}

static bool same_phi_operands(const Function *function, Edge first, Edge second) {
  FOR_EACH_NODE(function, first.block, phi) {
    if (node_op(function, phi) != OP_PHI) break;
    if (node_operand(function, phi, first.index) != node_operand(function, phi, second.index))
      return false;
  }
  return true;
}

/* The innermost loop that holds both ends, or one inside it where the edge leaves several. */
static BlockId loop_of_edge(const Function *function, BlockId from, Edge edge) {
  const Block *to = block_at(function, edge.block);
  bool enters = to->loop == edge.block && !cfg_dominates(function, edge.block, from);
  return enters ? to->outer_loop : to->loop;
}

/* `last_edge` holds, by graph block, the last edge block that leads to it. */
static void add_edge_blocks(Flow *flow, uint32_t index, const Frequencies *frequencies,
                            uint32_t *last_edge, uint32_t **links) {
  Function *function = flow->function;
  FlowBlock *from = &flow->blocks[index];
  const Edge *edges = block_at(function, from->source)->successors.items;
  for (uint32_t i = 0; i < from->successor_count; i++) {
    BlockId to = edges[i].block;
    from->successors[i] = NO_EDGE_BLOCK;
    if (!needs_edge_block(function, from, to)) continue;
    float frequency = frequencies->of_edge[frequencies->first_edge[from->source] + i];
    FlowBlock *shared = &flow->blocks[last_edge[to]];
    /* Operands may be separate copies of one constant, but a jump cannot tell its edges apart. */
    if (last_edge[to] > index && (block_at(function, from->source)->computes_jump ||
                                  same_phi_operands(function, edges[i], edges[shared->edge]))) {
      from->successors[i] = last_edge[to];
      shared->frequency += frequency;
      continue;
    }
    from->successors[i] = last_edge[to] = flow->count;
    flow->blocks[flow->count++] =
        (FlowBlock){.source = from->source,
                    .edge = i,
                    .label = flow->label_count,
                    .exit = EXIT_JUMP,
                    .is_edge = true,
                    .cold = from->cold || frequencies->cold[to],
                    .frequency = frequency,
                    .loop = loop_of_edge(function, from->source, edges[i]),
                    .successors = *links,
                    .successor_count = 1};
    flow->label_count++;
    *links += 1;
  }
}

static uint32_t junction_of(uint32_t *leaders, uint32_t end) {
  while (leaders[end] != end) {
    leaders[end] = leaders[leaders[end]];
    end = leaders[end];
  }
  return end;
}

static void link_successors(Flow *flow) {
  Function *function = flow->function;
  for (uint32_t index = 0; index < flow->count; index++) {
    FlowBlock *block = &flow->blocks[index];
    const Edge *edges = block_at(function, block->source)->successors.items;
    for (uint32_t i = 0; i < block->successor_count; i++) {
      if (block->is_edge || block->successors[i] == NO_EDGE_BLOCK)
        block->successors[i] = flow->index_of[edges[block->edge + i].block];
      flow->blocks[block->successors[i]].predecessor_count++;
    }
    if (!block->is_edge || !block_at(function, block->source)->computes_jump) continue;
    FlowBlock *target = &flow->blocks[block->successors[0]];
    if (!block_at(function, target->source)->address_taken) continue;
    target->label = block->label;
    block->label = target->source;
  }
}

static void link_predecessors(Flow *flow, uint32_t *links) {
  uint32_t *leaders = ARENA_ARRAY(flow->function->scratch, uint32_t, 2 * (size_t)flow->count);
  for (uint32_t index = 0; index < flow->count; index++) {
    FlowBlock *block = &flow->blocks[index];
    block->predecessors = links;
    links += block->predecessor_count;
    block->predecessor_count = 0;
    leaders[2 * index] = 2 * index;
    leaders[2 * index + 1] = 2 * index + 1;
  }
  for (uint32_t index = 0; index < flow->count; index++) {
    const FlowBlock *block = &flow->blocks[index];
    for (uint32_t i = 0; i < block->successor_count; i++) {
      FlowBlock *next = &flow->blocks[block->successors[i]];
      next->predecessors[next->predecessor_count++] = index;
      uint32_t joined = junction_of(leaders, 2 * block->successors[i]);
      leaders[junction_of(leaders, 2 * index + 1)] = joined;
    }
  }
  for (uint32_t index = 0; index < flow->count; index++) {
    flow->blocks[index].entry_junction = junction_of(leaders, 2 * index);
    flow->blocks[index].exit_junction = junction_of(leaders, 2 * index + 1);
  }
}

Flow flow_build(Function *function, const Frequencies *frequencies) {
  Arena *arena = function->scratch;
  const IndexList *order = &function->order;
  size_t edges = 0;
  for (uint32_t rank = 0; rank < order->count; rank++)
    edges += block_at(function, order->items[rank])->successors.count;
  Flow flow = {.function = function,
               .blocks = ARENA_ARRAY(arena, FlowBlock, order->count + edges),
               .label_count = function->blocks.count,
               .index_of = ARENA_ARRAY(arena, uint32_t, function->blocks.count)};
  /* Each edge may become two, and each is listed at both ends. */
  uint32_t *links = ARENA_ARRAY(arena, uint32_t, 4 * edges + 1);
  uint32_t *last_edge = ARENA_ZEROED(arena, uint32_t, function->blocks.count);
  for (uint32_t rank = 0; rank < order->count; rank++) {
    BlockId id = order->items[rank];
    const Block *block = block_at(function, id);
    uint32_t index = flow.count++;
    flow.index_of[id] = index;
    flow.blocks[index] = (FlowBlock){.source = id,
                                     .label = id,
                                     .exit = exit_of(function, block),
                                     .cold = frequencies->cold[id],
                                     .frequency = frequencies->of_block[id],
                                     .loop = block->loop,
                                     .successors = links,
                                     .successor_count = block->successors.count};
    if (block->successors.count)
      flow.blocks[index].first_share =
          frequencies->of_edge[frequencies->first_edge[id]] / frequencies->of_block[id];
    links += block->successors.count;
    add_edge_blocks(&flow, index, frequencies, last_edge, &links);
  }
  link_successors(&flow);
  link_predecessors(&flow, links);
  return flow;
}
