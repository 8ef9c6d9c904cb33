/* Full unrolling. An innermost loop is run on what is constant, round by round, until no way leads
   back. If that leaves little code, each round but the last is peeled off in front, and constant
   propagation removes the way back. Peeling is right for any loop, so the count is only advice. */
#include "core/analysis/cost.h"
#include "core/graph/cfg.h"
#include "core/optimize/optimize.h"
#include "core/optimize/partial.h"
#include "core/transform/copy.h"
#include <string.h>

enum { SETTING_TRIPS, SETTING_SIZE, SETTING_SIZE_WITH_CALLS, SETTING_DEPTH };

typedef struct Loop {
  IndexList blocks; /* In order, the header first. */
  bool has_inner;
  uint32_t trips;
  BlockId preheader;
} Loop;

typedef struct Unrolling {
  const PassRun *pass;
  Function *function;
  NodeId *known;
  uint32_t *taken; /* By block, in this round: 0, one more than the successor, or `VARIES`. */
  IndexList next;  /* What the header's phis get. */
} Unrolling;

static bool is_taken(const Unrolling *unrolling, Edge from) {
  uint32_t taken = unrolling->taken[from.block];
  return taken == VARIES || taken == from.index + 1;
}

static NodeId meet_inputs(const Unrolling *unrolling, NodeId phi) {
  const Function *function = unrolling->function;
  const EdgeList *edges = &block_at(function, node_at(function, phi)->block)->predecessors;
  NodeId value = 0;
  for (uint32_t i = 0; i < edges->count; i++)
    if (is_taken(unrolling, edges->items[i]))
      value = partial_meet(function, value,
                           partial_of(function, unrolling->known, node_operand(function, phi, i)));
  return value;
}

static bool is_entered(const Unrolling *unrolling, BlockId block) {
  const EdgeList *edges = &block_at(unrolling->function, block)->predecessors;
  for (uint32_t i = 0; i < edges->count; i++)
    if (is_taken(unrolling, edges->items[i])) return true;
  return false;
}

/* Gives the size of what is left of one round. */
static double run_round(Unrolling *unrolling, const Loop *loop, bool *has_calls) {
  Function *function = unrolling->function;
  BlockId header = loop->blocks.items[0];
  double size = 0;
  unrolling->next.count = 0;
  FOR_EACH_PHI(function, header, phi) {
    NodeId value = meet_inputs(unrolling, phi);
    LIST_PUSH(function->scratch, unrolling->next, value);
  }
  const EdgeList *entries = &block_at(function, header)->predecessors;
  for (uint32_t i = 0; i < entries->count; i++) unrolling->taken[entries->items[i].block] = 0;
  for (uint32_t i = 0; i < loop->blocks.count; i++) unrolling->taken[loop->blocks.items[i]] = 0;
  for (uint32_t i = 0, phis = 0; i < loop->blocks.count; i++) {
    BlockId block = loop->blocks.items[i];
    if (i && !is_entered(unrolling, block)) continue;
    FOR_EACH_NODE(function, block, node) {
      NodeId value = node_op(function, node) != OP_PHI
                         ? partial_evaluate(function, unrolling->known, node)
                     : i ? meet_inputs(unrolling, node)
                         : unrolling->next.items[phis++];
      unrolling->known[node] = value ? value : VARIES;
      *has_calls |= node_op(function, node) == OP_CALL;
      bool is_offset =
          node_op(function, node) == OP_PTRADD &&
          partial_of(function, unrolling->known, node_operand(function, node, 1)) != VARIES;
      if (value == VARIES && !is_offset && node != block_at(function, block)->last)
        size += size_of_node(function, node);
    }
    uint32_t successor = partial_successor(function, unrolling->known, block);
    unrolling->taken[block] = successor == VARIES ? VARIES : successor + 1;
    if (successor == VARIES) size += size_of_node(function, block_at(function, block)->last);
  }
  return size;
}

static bool can_peel(const PassRun *pass, const Loop *loop) {
  const Function *function = pass->function;
  double size = 0;
  for (uint32_t i = 0; i < loop->blocks.count; i++)
    size += size_to_copy(function, loop->blocks.items[i]);
  return size <= pass->settings[SETTING_SIZE];
}

/* 0 if it is not known, or the rounds are too much. */
static uint32_t count_trips(Unrolling *unrolling, const Loop *loop) {
  Function *function = unrolling->function;
  const double *settings = unrolling->pass->settings;
  BlockId header = loop->blocks.items[0];
  const EdgeList *entries = &block_at(function, header)->predecessors;
  for (uint32_t i = 0; i < entries->count; i++)
    if (!cfg_dominates(function, header, entries->items[i].block))
      unrolling->taken[entries->items[i].block] = VARIES;
  uint32_t trips = 0;
  double size = 0;
  for (bool has_calls = false, goes_on = true; goes_on; goes_on = is_entered(unrolling, header)) {
    size += run_round(unrolling, loop, &has_calls);
    bool has_counter = false;
    FOR_EACH_PHI(function, header, phi) has_counter |= unrolling->known[phi] != VARIES;
    if (has_counter && ++trips <= settings[SETTING_TRIPS] &&
        size <= settings[has_calls ? SETTING_SIZE_WITH_CALLS : SETTING_SIZE])
      continue;
    trips = 0;
    break;
  }
  for (uint32_t i = 0; i < loop->blocks.count; i++) {
    unrolling->taken[loop->blocks.items[i]] = 0;
    FOR_EACH_NODE(function, loop->blocks.items[i], node) unrolling->known[node] = VARIES;
  }
  return trips;
}

/* The copy is entered in place of the loop, and its ways back lead into the loop. */
static void peel(Copier *copier, const Loop *loop, EdgeList *entries) {
  Function *function = copier->to;
  BlockId header = loop->blocks.items[0];
  clone_blocks(copier, loop->blocks.items, loop->blocks.count);
  BlockId copy = copier_block(copier, header);
  uint32_t old = entries->count;
  for (const EdgeList *back = &block_at(function, copy)->predecessors; back->count;) {
    LIST_PUSH(function->scratch, *entries, back->items[0]);
    clone_redirect(function, back->items[0], header);
  }
  for (uint32_t i = 0; i < old; i++) clone_redirect(function, entries->items[i], copy);
  entries->count -= old;
  memmove(entries->items, entries->items + old, entries->count * sizeof(Edge));
}

/* By header. NULL if the function has no loop. */
static Loop *find_loops(Function *function) {
  Loop *loops = NULL;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId id = function->order.items[rank];
    const Block *block = block_at(function, id);
    if (!block->loop) continue;
    if (!loops) loops = ARENA_ZEROED(function->scratch, Loop, function->blocks.count);
    LIST_PUSH(function->scratch, loops[block->loop].blocks, id);
    if (block->loop == id) loops[block->outer_loop].has_inner = true;
  }
  return loops;
}

static bool unroll_innermost(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  graph_sweep(function);
  Loop *loops = find_loops(function);
  if (!loops) return false;
  size_t size = function->nodes.count * sizeof(NodeId);
  Unrolling unrolling = {
      pass, function, memset(arena_allocate(function->scratch, size), 0xff, size),
      ARENA_ZEROED(function->scratch, uint32_t, function->blocks.count), .next = {0}};
  IndexList chosen = {0};
  for (BlockId header = ENTRY_BLOCK; header < function->blocks.count; header++) {
    Loop *loop = &loops[header];
    if (!loop->blocks.count || loop->has_inner || !can_peel(pass, loop)) continue;
    loop->trips = count_trips(&unrolling, loop);
    if (loop->trips && pass_fires(pass, block_at(function, header)->first))
      LIST_PUSH(function->scratch, chosen, header);
  }
  if (!chosen.count) return false;
  for (uint32_t i = 0; i < chosen.count; i++)
    loops[chosen.items[i]].preheader = cfg_preheader(function, chosen.items[i]);
  Copier copier = {.to = function};
  for (uint32_t i = 0; i < chosen.count; i++) {
    const Loop *loop = &loops[chosen.items[i]];
    EdgeList entries = {0};
    LIST_PUSH(function->scratch, entries, (Edge){loop->preheader, 0});
    for (uint32_t trip = 1; loop->preheader && trip < loop->trips; trip++)
      peel(&copier, loop, &entries);
  }
  clone_finish(&copier);
  propagate_constants(pass);
  return true;
}

static void run(const PassRun *pass) {
  for (unsigned depth = 0; depth < pass->settings[SETTING_DEPTH] && unroll_innermost(pass);)
    depth++;
}

const Builtin builtin_unroll_loops = {
    "unroll_loops", run, FORM_GENERIC, FORM_GENERIC,
    .settings = {
        {"trips", 0, 1000}, {"size", 0, 100000}, {"size_with_calls", 0, 100000}, {"depth", 0, 8}}};
