/* A load behind a join becomes a phi, if the value is at hand on the edges into the join. An edge
   that lacks it gets a load of its own, where that runs less often and cannot trap. At the header
   of a loop, this keeps in a register what each round stores and the next one loads.

     loop: x = load(p); store(x + 1, p)   =>   first = load(p); loop: x = phi(first, x + 1); store

   The phis are planned first and made only if the whole plan pays. */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/frequency.h"
#include "core/optimize/available.h"
#include "core/optimize/optimize.h"
#include "core/optimize/speculate.h"
#include "core/transform/bytes.h"

enum { SETTING_SEARCH, SETTING_EDGES, SETTING_NEW_LOADS, SETTING_SHARE };
enum { MOST_EDGES = 64, NODES_TO_LOOK_BACK = 64 };

typedef struct Merge {
  BlockId join;
  Location location;
  NodeId phi;
} Merge;

/* How a merge gets its value on one edge: from a source, from another merge, or by a new load. */
typedef struct Input {
  uint32_t merge, edge;
  Location location;
  NodeId source;
  const Merge *from;
  unsigned alignment_log2;
} Input;

typedef struct Plan {
  const PassRun *pass;
  Function *function;
  Accesses accesses;
  const float *frequency;
  NodeId load;
  Type type;
  Merge merges[MOST_EDGES];
  Input inputs[MOST_EDGES];
  uint32_t merge_count, input_count, load_count, edges_left;
  double spare_frequency; /* That new loads may still add up to. */
} Plan;

static BlockId predecessor(const Function *function, BlockId block, uint32_t edge) {
  return block_at(function, block)->predecessors.items[edge].block;
}

/* Whether control that enters the join is sure to reach the node. */
static bool is_anticipated(const Function *function, BlockId join, NodeId node) {
  for (unsigned steps = 0; steps < NODES_TO_LOOK_BACK; steps++) {
    BlockId block = node_at(function, node)->block;
    node = node_previous(function, node);
    if (!node && block == join) return true;
    if (!node && block_at(function, block)->predecessors.count == 1)
      node = block_at(function, predecessor(function, block, 0))->last;
    if (!node || speculate_may_stop(function, node) ||
        (node_traits(function, node) & TRAIT_TERMINATOR && node_op(function, node) != OP_JUMP))
      break;
  }
  return false;
}

static bool is_phi_of(const Function *function, NodeId node, BlockId block) {
  return node_op(function, node) == OP_PHI && node_at(function, node)->block == block;
}

/* The location as it is named at the other end of an edge. */
static Location across_edge(Function *function, const Merge *merge, uint32_t edge) {
  Location location = merge->location;
  if (!is_phi_of(function, location.base, merge->join)) return location;
  Location moved =
      location_at(function, node_operand(function, location.base, edge), location.size);
  moved.offset = (int64_t)((uint64_t)moved.offset + (uint64_t)location.offset);
  moved.tag = location.tag;
  return moved;
}

static const Merge *plan_merge(Plan *plan, Point since, const Location *location, NodeId place,
                               bool is_wanted);

static bool plan_new_load(Plan *plan, Input *input, BlockId block, bool is_wanted) {
  Function *function = plan->function;
  input->alignment_log2 = access_alignment_log2(node_at(function, plan->load)->attribute);
  plan->spare_frequency -= plan->frequency[block];
  return plan->spare_frequency >= 0 &&
         ++plan->load_count <= plan->pass->settings[SETTING_NEW_LOADS] &&
         (is_wanted || speculate_can_read(function, &input->location,
                                          block_at(function, block)->last, &input->alignment_log2));
}

/* `is_wanted` says that the old load is sure to follow the join, so that a new one cannot trap. */
static bool plan_input(Plan *plan, Input *input, bool is_wanted) {
  Function *function = plan->function;
  const Merge *merge = &plan->merges[input->merge];
  BlockId block = predecessor(function, merge->join, input->edge);
  NodeId end = block_at(function, block)->last;
  if (speculate_may_stop(function, end)) return false;
  is_wanted &= block_at(function, block)->successors.count == 1;
  input->location = across_edge(function, merge, input->edge);
  Point since;
  input->source = accesses_find_source(&plan->accesses, &input->location, plan->type, end, &since);
  if (input->source) return true;

  uint32_t merge_count = plan->merge_count, input_count = plan->input_count;
  uint32_t load_count = plan->load_count;
  double spare_frequency = plan->spare_frequency;
  input->from = plan_merge(plan, since, &input->location, end, is_wanted);
  if (input->from) return true;
  plan->merge_count = merge_count;
  plan->input_count = input_count;
  plan->load_count = load_count;
  plan->spare_frequency = spare_frequency;
  return plan_new_load(plan, input, block, is_wanted);
}

/* Plans a phi for a location that is unchanged from `since` to `place`, or gives NULL. */
static const Merge *plan_merge(Plan *plan, Point since, const Location *location, NodeId place,
                               bool is_wanted) {
  Function *function = plan->function;
  BlockId join = since.block, home = node_at(function, location->base)->block;
  uint32_t count = block_at(function, join)->predecessors.count;
  if (since.node || count < 2) return NULL;
  for (const Merge *merge = plan->merges; merge < plan->merges + plan->merge_count; merge++)
    if (merge->join == join) return location_covers(&merge->location, location) ? merge : NULL;
  if (count > plan->edges_left ||
      (home && cfg_dominates(function, join, home) && !is_phi_of(function, location->base, join)))
    return NULL;
  plan->edges_left -= count;

  uint32_t index = plan->merge_count++, first = plan->input_count, load_count = plan->load_count;
  plan->merges[index] = (Merge){join, *location, 0};
  plan->input_count += count;
  is_wanted = is_wanted && is_anticipated(function, join, place);
  for (uint32_t edge = 0; edge < count; edge++) {
    plan->inputs[first + edge] = (Input){.merge = index, .edge = edge};
    if (!plan_input(plan, &plan->inputs[first + edge], is_wanted)) return NULL;
  }
  /* With a new load on every edge, one after the join is better. */
  return plan->load_count - load_count < count ? &plan->merges[index] : NULL;
}

static NodeId make_input(Plan *plan, const Input *input) {
  Function *function = plan->function;
  if (input->from) return input->from->phi;
  graph_insert_at_end(function,
                      predecessor(function, plan->merges[input->merge].join, input->edge));
  if (input->source) return accesses_value(function, input->source, &input->location, plan->type);
  NodeId address = graph_offset(function, input->location.base, input->location.offset);
  uint32_t access = access_make(type_bits(plan->type), input->alignment_log2, ORDERING_NONE) |
                    access_of_tag(input->location.tag);
  return graph_make(function, &(Draft){OP_LOAD, 0, plan->type, access, 1, &address});
}

static void carry_out(Plan *plan) {
  Function *function = plan->function;
  for (Merge *merge = plan->merges; merge < plan->merges + plan->merge_count; merge++)
    merge->phi = graph_phi(function, merge->join, plan->type,
                           block_at(function, merge->join)->predecessors.count);
  for (const Input *input = plan->inputs; input < plan->inputs + plan->input_count; input++)
    graph_set_operand(function, plan->merges[input->merge].phi, input->edge,
                      make_input(plan, input));
  graph_insert_before(function, plan->load);
  graph_replace(function, plan->load, bytes_loaded(function, plan->load, plan->merges[0].phi));
  graph_remove(function, plan->load);
}

static void merge_load(Plan *plan, NodeId load) {
  Function *function = plan->function;
  const double *settings = plan->pass->settings;
  Location location = location_of_access(function, load);
  bool may_repeat = block_at(function, node_at(function, load)->block)->loop;
  if (node_op(function, location.base) != OP_PHI &&
      !accesses_may_supply(&plan->accesses, &location, may_repeat ? 0 : load))
    return;
  plan->load = load;
  plan->type = bytes_accessed_type(function, load);
  plan->merge_count = plan->input_count = plan->load_count = 0;
  plan->edges_left = (uint32_t)settings[SETTING_EDGES];
  plan->spare_frequency = settings[SETTING_SHARE] * plan->frequency[node_at(function, load)->block];
  Point since = memory_unchanged_since(function, &location, load, 0, plan->accesses.steps);
  if (plan_merge(plan, since, &location, load, true) && pass_fires(plan->pass, load))
    carry_out(plan);
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  if (function->order.count < 2) return;
  Plan *plan = ARENA_ARRAY(function->scratch, Plan, 1);
  plan->pass = pass;
  plan->function = function;
  plan->accesses = (Accesses){.function = function, (uint32_t)pass->settings[SETTING_SEARCH]};
  plan->frequency = frequencies_estimate(function)->of_block;
  IndexList loads = {0};
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    FOR_EACH_NODE(function, function->order.items[rank], node) {
      if (!(node_traits(function, node) & (TRAIT_READS | TRAIT_EFFECT))) continue;
      accesses_note(&plan->accesses, node);
      if (rank && opcode_is_load(node_op(function, node)) &&
          access_is_plain(node_at(function, node)) && bytes_accessed_type(function, node))
        LIST_PUSH(function->scratch, loads, node);
    }
  }
  for (uint32_t i = 0; i < loads.count; i++) merge_load(plan, loads.items[i]);
  graph_sweep(function);
}

const Builtin builtin_merge_loads = {
    "merge_loads", run, FORM_GENERIC, FORM_GENERIC,
    .settings = {
        {"search", 0, 10000}, {"edges", 0, MOST_EDGES}, {"new_loads", 0, 16}, {"share", 0, 1}}};
