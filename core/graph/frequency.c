/* Static estimates of how often blocks and edges run.

   A branch shares its block's frequency among its successors, by its odds if it has any, with
   little for one that leaves a loop and next to nothing for a cold one. A loop's exits must give
   back exactly what entered it, or errors would multiply along a run of loops. So there are two
   passes: the first measures what each loop gives back, and the second corrects by that. */
#include "core/graph/frequency.h"
#include "core/graph/builtin.h"
#include "core/graph/cfg.h"
#include "core/graph/module.h"

enum { COLD_SHARE, EXIT_SHARE, LEAST_TRIPS, MOST_TRIPS, LEAST_ENTRIES };

static const float least_frequency = 1e-6F, most_frequency = 1e12F;

typedef struct LoopFlow {
  float entering, leaving, trips, exit_scale, boost;
} LoopFlow;

static float clamp(float value, float least, float most) {
  return value > least ? (value < most ? value : most) : least;
}

/* Until a pass has given the weights, no edge counts for less than another. */
static float weight(const Function *function, unsigned which) {
  const double *weights = function->module->block_weights;
  return weights ? (float)weights[which] : 1;
}

static bool leaves_loop(const Function *function, const Block *from, BlockId to) {
  const Block *target = block_at(function, to);
  if (!from->loop || target->loop == from->loop) return false;
  return target->loop != to || target->outer_loop != from->loop;
}

static bool has_odds(const Block *block) { return block->odds > 0 && block->successors.count == 2; }

static float share_by_odds(const Block *block, uint32_t successor) {
  return (successor ? 1 : block->odds) / (block->odds + 1);
}

/* A block is cold if it says so, gives up, or lies only on paths to or from cold blocks. */
static void find_cold(const Function *function, bool *cold) {
  float rare_share = function->module->block_weights ? 4 * weight(function, COLD_SHARE) : 0;
  const IndexList *order = &function->order;
  for (uint32_t rank = order->count; rank--;) {
    const Block *block = block_at(function, order->items[rank]);
    bool doomed = block->successors.count || node_op(function, block->last) == OP_UNREACHABLE;
    for (uint32_t i = 0; doomed && i < block->successors.count; i++)
      doomed = cold[block->successors.items[i].block];
    cold[order->items[rank]] = doomed || block->cold;
  }
  cold[ENTRY_BLOCK] = false;
  for (uint32_t rank = 1; rank < order->count; rank++) {
    const Block *block = block_at(function, order->items[rank]);
    bool remote = true;
    for (uint32_t i = 0; remote && i < block->predecessors.count; i++) {
      Edge edge = block->predecessors.items[i];
      const Block *from = block_at(function, edge.block);
      remote = cold[edge.block] || from->rank >= rank ||
               (has_odds(from) && share_by_odds(from, edge.index) < rare_share &&
                !leaves_loop(function, from, order->items[rank]));
    }
    cold[order->items[rank]] |= remote;
  }
}

static void propagate(const Function *function, const Frequencies *result, LoopFlow *loops) {
  float cold_share = weight(function, COLD_SHARE), exit_share = weight(function, EXIT_SHARE);
  float least_entries = weight(function, LEAST_ENTRIES);
  const IndexList *order = &function->order;
  for (uint32_t rank = 0; rank < order->count; rank++) result->of_block[order->items[rank]] = 0;
  result->of_block[ENTRY_BLOCK] = 1;
  for (uint32_t rank = 0; rank < order->count; rank++) {
    BlockId id = order->items[rank];
    const Block *block = block_at(function, id);
    float frequency = result->of_block[id];
    if (block->loop == id) {
      frequency = clamp(frequency, least_frequency, most_frequency);
      loops[id].boost =
          result->cold[id] || frequency > least_entries ? 1 : least_entries / frequency;
      loops[id].entering = frequency;
      frequency *= loops[id].boost * loops[id].trips;
    }
    frequency = result->of_block[id] = clamp(frequency, least_frequency, most_frequency);

    float *edges = &result->of_edge[result->first_edge[id]], total = 0;
    for (uint32_t i = 0; i < block->successors.count; i++) {
      BlockId to = block->successors.items[i].block;
      edges[i] = result->cold[to] && !result->cold[id] ? cold_share
                 : leaves_loop(function, block, to)    ? exit_share
                                                       : 1;
      if (has_odds(block)) edges[i] *= share_by_odds(block, i);
      total += edges[i];
    }
    for (uint32_t i = 0; i < block->successors.count; i++) {
      BlockId to = block->successors.items[i].block;
      edges[i] *= frequency / total;
      if (leaves_loop(function, block, to)) {
        edges[i] /= loops[block->loop].boost;
        loops[block->loop].leaving += edges[i];
        edges[i] *= loops[block->loop].exit_scale;
      }
      if (block_at(function, to)->rank > rank) result->of_block[to] += edges[i];
    }
  }
}

static Frequencies estimate(Function *function) {
  float least_trips = weight(function, LEAST_TRIPS), most_trips = weight(function, MOST_TRIPS);
  Arena *arena = function->scratch;
  uint32_t count = function->blocks.count, edges = 0;
  Frequencies result = {.of_block = ARENA_ARRAY(arena, float, count),
                        .first_edge = ARENA_ARRAY(arena, uint32_t, count),
                        .cold = ARENA_ZEROED(arena, bool, count)};
  LoopFlow *loops = ARENA_ARRAY(arena, LoopFlow, count);
  bool has_loops = false;
  for (BlockId block = ENTRY_BLOCK; block < count; block++) {
    result.first_edge[block] = edges;
    edges += block_at(function, block)->successors.count;
    if (block_at(function, block)->loop != block) continue;
    loops[block] = (LoopFlow){.trips = least_trips, .exit_scale = 1};
    has_loops = true;
  }
  result.of_edge = ARENA_ARRAY(arena, float, edges + 1);
  find_cold(function, result.cold);
  propagate(function, &result, loops);
  if (!has_loops) return result;

  for (BlockId block = ENTRY_BLOCK; block < count; block++) {
    if (block_at(function, block)->loop != block) continue;
    LoopFlow *loop = &loops[block];
    float given_back = clamp(loop->leaving / loop->entering, least_trips / most_trips, 1024);
    loop->trips = clamp(least_trips / given_back, least_trips / 2, most_trips);
    loop->exit_scale = least_trips / (given_back * loop->trips);
  }
  propagate(function, &result, loops);
  return result;
}

const Frequencies *frequencies_estimate(Function *function) {
  cfg_analyze(function);
  if (!function->frequencies) {
    Frequencies result = estimate(function);
    function->frequencies = arena_copy(function->scratch, &result, sizeof result);
  }
  return function->frequencies;
}

static void weigh_blocks(const PassRun *pass) { pass->module->block_weights = pass->settings; }

const Builtin builtin_weigh_blocks = {"weigh_blocks",
                                      weigh_blocks,
                                      FORM_GENERIC,
                                      FORM_GENERIC,
                                      .takes_module = true,
                                      .settings = {[COLD_SHARE] = {"cold_share", 1e-6, 0.1},
                                                   [EXIT_SHARE] = {"exit_share", 1e-3, 1},
                                                   [LEAST_TRIPS] = {"least_trips", 1, 1000},
                                                   [MOST_TRIPS] = {"most_trips", 1, 1000},
                                                   [LEAST_ENTRIES] = {"least_entries", 0, 1}}};
