/* Registers of 256 bits, each of which holds a pair of the 128-bit ones: see vectors.h.

   What is computed on a pair is taken apart at once, and the next operation on pairs joins the
   halves again. The two steps cancel, and halves that nothing else uses are swept. */
#include "core/graph/invoke.h"
#include "core/lower/vectors.h"

#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/target/target.h"

/* The pair that a register was taken from, or 0. */
static NodeId pair_around(Function *function, NodeId value, unsigned *half) {
  if (node_op(function, value) != OP_SHUFFLEVECTOR) return 0;
  NodeId pair = node_operand(function, value, 0);
  if (type_lanes(node_type(function, pair)) != 2 * type_lanes(node_type(function, value))) return 0;
  *half =
      node_at(function, constant_lane(function, node_operand(function, value, 2), 0))->bits != 0;
  return pair;
}

static NodeId take_half(Function *function, NodeId pair, unsigned half) {
  Type type = register_type(type_lane(node_type(function, pair)));
  if (node_is_undefined(function, pair)) return graph_undef(function, type);
  if (node_op(function, pair) == OP_CONCAT) return node_operand(function, pair, half);
  int32_t indexes[MAX_REGISTER_LANES];
  for (uint32_t lane = 0; lane < type_lanes(type); lane++)
    indexes[lane] = (int32_t)(half * type_lanes(type) + lane);
  return register_shuffle(function, type, pair, graph_undef(function, node_type(function, pair)),
                          indexes);
}

void pair_split(Function *function, NodeId pair, NodeId *halves) {
  halves[0] = take_half(function, pair, 0);
  halves[1] = take_half(function, pair, 1);
}

static NodeId cast_pair(Function *function, NodeId pair, Type lane) {
  if (node_op(function, pair) == OP_BITCAST) pair = node_operand(function, pair, 0);
  if (node_type(function, pair) == pair_type(lane)) return pair;
  return graph_unary(function, OP_BITCAST, pair_type(lane), pair);
}

NodeId pair_cast_half(Function *function, NodeId value, Type lane) {
  unsigned half = 0;
  NodeId pair = pair_around(function, value, &half);
  return pair ? take_half(function, cast_pair(function, pair, lane), half) : 0;
}

/* Each half has a `bitcast` of its own. */
static NodeId uncast(const Function *function, NodeId value) {
  return node_op(function, value) == OP_BITCAST ? node_operand(function, value, 0) : value;
}

/* The pair that both were taken from, in this order; or 0. */
static NodeId whole_pair(Function *function, NodeId low, NodeId high) {
  unsigned first = 0, second = 0;
  NodeId one = pair_around(function, low, &first), other = pair_around(function, high, &second);
  bool is_one = one && other && uncast(function, one) == uncast(function, other);
  return is_one && first < second ? one : 0;
}

static bool is_one_splat(const Function *function, NodeId low, NodeId high) {
  return low == high && node_op(function, low) == OP_SPLAT &&
         target_is_legal(function, OP_SPLAT, pair_type(type_lane(node_type(function, low))),
                         TYPE_VOID);
}

bool pair_is_ready(Function *function, NodeId low, NodeId high) {
  return whole_pair(function, low, high) || is_one_splat(function, low, high) ||
         (node_is_constant(function, low) && node_is_constant(function, high));
}

/* Halves that come from outside a loop are joined there. */
NodeId pair_join(Function *function, NodeId low, NodeId high) {
  NodeId pair = whole_pair(function, low, high), cursor = function->cursor;
  if (pair) return pair;
  BlockId here = function->cursor_block, home = node_at(function, low)->block;
  BlockId other = node_at(function, high)->block;
  if (!home || (other && cfg_dominates(function, home, other))) home = other;
  if (home && block_at(function, home)->loop_depth < block_at(function, here)->loop_depth &&
      !block_invokes(function, home))
    graph_insert_at_end(function, home);
  Type type = pair_type(type_lane(node_type(function, low)));
  pair = is_one_splat(function, low, high)
             ? graph_unary(function, OP_SPLAT, type, node_operand(function, low, 0))
             : graph_make(function, &(Draft){OP_CONCAT, 0, type, 0, 2, (NodeId[]){low, high}});
  function->cursor_block = here;
  function->cursor = cursor;
  return pair;
}

const NodeId *registers_map(Rewriter *rewriter, Draft draft, const Registers *operands) {
  Function *function = rewriter->function;
  uint32_t count = register_count(operands->lane, operands->lanes), item = 0;
  NodeId *items = rewriter_array(rewriter, count), inputs[3];
  draft.operands = inputs;
  Draft paired = draft;
  paired.type = pair_type(type_lane(draft.type));
  bool takes_pairs =
      count > 1 && target_node_is_legal(function, &paired, pair_type(operands->lane));
  for (; takes_pairs && item + 1 < count; item += 2) {
    for (uint32_t index = 0; index < draft.count; index++)
      inputs[index] =
          pair_join(function, operands[index].items[item], operands[index].items[item + 1]);
    pair_split(function, graph_make(function, &paired), items + item);
  }
  for (; item < count; item++) {
    for (uint32_t index = 0; index < draft.count; index++)
      inputs[index] = operands[index].items[item];
    items[item] = graph_make(function, &draft);
  }
  return items;
}

/* Shuffles. Few of them cross from one half of a pair to the other in a single step. */

/* The registers that each half of a result draws on. Those with one index become one pair. */
typedef struct Sources {
  NodeId halves[2][2 * MAX_REGISTER_LANES];
  uint32_t count;
} Sources;

static uint32_t find_source(const Sources *sources, unsigned half, NodeId source) {
  uint32_t index = 0;
  while (index < sources->count && sources->halves[half][index] != source) index++;
  return index;
}

static void add_source(Sources *sources, unsigned half, NodeId source) {
  if (!source || find_source(sources, half, source) < sources->count) return;
  uint32_t index = find_source(sources, half, 0);
  sources->halves[half][index] = source;
  sources->count += index == sources->count;
}

static void list_sources(Function *function, const Pick *picks, uint32_t lanes, Sources *sources) {
  for (uint32_t lane = 0; lane < lanes; lane++) add_source(sources, 0, picks[lane].source);
  for (uint32_t index = 0; index < sources->count; index++)
    for (const Pick *pick = picks + lanes; pick < picks + 2 * (size_t)lanes; pick++)
      if (pick->source && pair_is_ready(function, sources->halves[0][index], pick->source))
        sources->halves[1][index] = pick->source;
  for (uint32_t lane = lanes; lane < 2 * lanes; lane++) add_source(sources, 1, picks[lane].source);
}

/* Lanes of 32 bits or more may come from anywhere in one pair, or in one register. */
static NodeId permute_one_source(Function *function, Type lane, const Pick *picks) {
  uint32_t lanes = lanes_per_register(lane);
  Pick moved[MAX_REGISTER_LANES] = {0};
  NodeId only = 0;
  for (uint32_t index = 0; index < 2 * lanes; index++) {
    if (!picks[index].source) continue;
    unsigned half = 0;
    NodeId pair = pair_around(function, picks[index].source, &half);
    NodeId source = pair ? pair : picks[index].source;
    if (only && uncast(function, only) != uncast(function, source)) return 0;
    only = source;
    moved[index].lane = half * lanes + picks[index].lane;
  }
  if (node_type(function, only) != pair_type(lane))
    only = pair_join(function, only, graph_undef(function, register_type(lane)));
  for (uint32_t index = 0; index < 2 * lanes; index++)
    if (picks[index].source) moved[index].source = only;
  return register_permute(function, pair_type(lane), moved);
}

/* One shuffle serves both halves if the sources are pairs already, or if it is the same for both.
 */
static bool pays_in_pairs(Function *function, const Sources *sources, const Pick *picks,
                          uint32_t lanes) {
  bool all_ready = true, has_half = false, repeats = true;
  unsigned half = 0;
  for (uint32_t index = 0; index < sources->count; index++) {
    NodeId low = sources->halves[0][index], high = sources->halves[1][index];
    all_ready = all_ready && pair_is_ready(function, low, high);
    has_half = has_half || pair_around(function, low, &half) || pair_around(function, high, &half);
  }
  for (const Pick *low = picks, *high = low + lanes; low < picks + lanes; low++, high++)
    if (low->source && high->source)
      repeats = repeats && low->lane == high->lane &&
                find_source(sources, 0, low->source) == find_source(sources, 1, high->source);
  return all_ready || (has_half && (repeats || sources->count == 1));
}

static bool is_identity(const Pick *picks, uint32_t lanes) {
  NodeId source = 0;
  for (uint32_t lane = 0; lane < lanes; lane++) {
    if (!picks[lane].source) continue;
    if (picks[lane].lane != lane || (source && source != picks[lane].source)) return false;
    source = picks[lane].source;
  }
  return true;
}

/* 0 if each half is better made alone. */
static NodeId permute_pair(Function *function, Type lane, const Pick *picks) {
  uint32_t lanes = lanes_per_register(lane);
  if (is_identity(picks, lanes) && is_identity(picks + lanes, lanes)) return 0;
  NodeId result = type_bits(lane) >= 32 ? permute_one_source(function, lane, picks) : 0;
  if (result) return result;
  Sources sources = {0};
  list_sources(function, picks, lanes, &sources);
  if (!pays_in_pairs(function, &sources, picks, lanes)) return 0;
  NodeId joined[COUNT_OF(sources.halves[0])], none = graph_undef(function, register_type(lane));
  for (uint32_t index = 0; index < sources.count; index++) {
    NodeId low = sources.halves[0][index], high = sources.halves[1][index];
    joined[index] = pair_join(function, low ? low : high, high ? high : none);
  }
  Pick moved[MAX_REGISTER_LANES] = {0};
  for (uint32_t index = 0; index < 2 * lanes; index++)
    if (picks[index].source)
      moved[index] = (Pick){joined[find_source(&sources, index / lanes, picks[index].source)],
                            index / lanes * lanes + picks[index].lane};
  return register_permute(function, pair_type(lane), moved);
}

const NodeId *registers_permute(Rewriter *rewriter, Type lane, const Pick *picks, uint32_t count) {
  Function *function = rewriter->function;
  NodeId *items = rewriter_array(rewriter, count);
  bool takes_pairs = target_is_legal(function, OP_SHUFFLEVECTOR, pair_type(lane), TYPE_VOID);
  for (uint32_t item = 0; item < count; item++) {
    const Pick *own = picks + (size_t)item * lanes_per_register(lane);
    bool starts_pair = takes_pairs && item % 2 == 0 && item + 1 < count;
    NodeId pair = starts_pair ? permute_pair(function, lane, own) : 0;
    if (pair)
      pair_split(function, pair, items + item++);
    else
      items[item] = register_permute(function, register_type(lane), own);
  }
  return items;
}

void pairs_sink_halves(Function *function, NodeId first) {
  for (NodeId node = first, end = function->nodes.count; node < end; node++) {
    unsigned half = 0;
    NodeId pair = pair_around(function, node, &half);
    if (!pair) continue;
    BlockId home = node_at(function, node)->block;
    for (UseId use = node_at(function, node)->first_use, next; use; use = next) {
      next = function->uses.items[use].next;
      NodeId user = function->uses.items[use].user;
      BlockId block = node_at(function, user)->block;
      if (block == home || node_op(function, user) == OP_PHI ||
          block_at(function, block)->loop_depth > block_at(function, home)->loop_depth)
        continue;
      graph_insert_before(function, user);
      NodeId copy = take_half(function, pair, half);
      graph_set_operand(function, user, use - node_at(function, user)->first, copy);
    }
  }
  graph_sweep(function);
}
