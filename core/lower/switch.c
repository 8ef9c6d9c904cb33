/* A switch becomes a binary search whose leaves are range tests, bit tests and jump tables.

   The cases are sorted and joined into ranges. One greedy pass groups them: a group swallows the
   one before it while the two together are dense. The search knows the bounds that its tests have
   established, and leaves out any test that they decide. All of this takes O(n log n) time.

   The old switch moves to a block of its own that nothing reaches. New edges copy their phi
   operands from its edges, which go when the graph is next analysed. */
#include "core/graph/builtin.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include <stdlib.h>

enum { MAX_BIT_TESTS = 3, DEFAULT = 0 };

enum {
  LEAST_TABLE_RANGES,
  ENTRIES_PER_RANGE,
  MOST_PADDING,
  LONGEST_CHAIN,
  COMPARES_FOR_BIT_TESTS /* One for each number of tests. */
};

/* Ranges that lead to one block name the same successor of the old switch. */
typedef struct Range {
  int64_t low, high;
  uint32_t successor;
} Range;

typedef enum ClusterKind { CLUSTER_RANGE, CLUSTER_BITS, CLUSTER_TABLE } ClusterKind;

typedef struct Cluster {
  const Range *ranges;
  uint32_t count;
  ClusterKind kind;
} Cluster;

typedef struct Bounds {
  int64_t low, high;
} Bounds;

typedef struct Switch {
  Function *function;
  const double *settings;
  BlockId holder;
  NodeId value;
  NodeId distance; /* From the start of the current cluster, once it is made. */
  bool has_default;
  uint32_t *table_successor; /* By old successor: 1 + its number in the table being made. */
} Switch;

static uint32_t setting(const Switch *lowering, unsigned which) {
  return (uint32_t)lowering->settings[which];
}

static BlockId destination(const Switch *lowering, uint32_t successor) {
  return block_at(lowering->function, lowering->holder)->successors.items[successor].block;
}

static void add_exit(const Switch *lowering, BlockId from, uint32_t successor) {
  cfg_copy_edge(lowering->function, from, lowering->holder, successor);
}

static BlockId add_successor(Function *function, BlockId from) {
  BlockId block = cfg_add_block(function);
  block_at(function, block)->cold = block_at(function, from)->cold;
  cfg_add_edge(function, from, block);
  return block;
}

static void jump_to(const Switch *lowering, uint32_t successor) {
  make_terminator(lowering->function, OP_JUMP, 0);
  add_exit(lowering, lowering->function->cursor_block, successor);
}

/* Leaves for the successor if the condition holds; the cursor goes to where it does not. */
static void leave_if(const Switch *lowering, NodeId condition, uint32_t successor) {
  Function *function = lowering->function;
  BlockId from = function->cursor_block;
  make_terminator(function, OP_BR, condition);
  add_exit(lowering, from, successor);
  graph_insert_at_end(function, add_successor(function, from));
}

static uint64_t span(int64_t low, int64_t high) { return (uint64_t)high - (uint64_t)low; }

static NodeId distance_from(Switch *lowering, int64_t base) {
  if (base == 0) return lowering->value;
  if (!lowering->distance)
    lowering->distance = graph_binary_constant(lowering->function, OP_ADD, lowering->value,
                                               (int64_t)-(uint64_t)base);
  return lowering->distance;
}

static NodeId test_range(Switch *lowering, int64_t low, int64_t high, Bounds bounds) {
  Function *function = lowering->function;
  if (low == high) return graph_binary_constant(function, OP_EQ, lowering->value, low);
  if (low <= bounds.low) return graph_binary_constant(function, OP_SLE, lowering->value, high);
  if (high >= bounds.high) return graph_binary_constant(function, OP_SGE, lowering->value, low);
  return graph_binary_constant(function, OP_ULE, distance_from(lowering, low),
                               (int64_t)span(low, high));
}

static void emit_table(Switch *lowering, const Cluster *cluster, int64_t base) {
  Function *function = lowering->function;
  BlockId block = function->cursor_block;
  uint32_t size = (uint32_t)span(base, cluster->ranges[cluster->count - 1].high) + 1;
  uint32_t *entries = ARENA_ARRAY(function->scratch, uint32_t, size), successors = 0;
  const Range *range = cluster->ranges;
  for (uint32_t index = 0; index < size; index++) {
    if (base + index > range->high) range++;
    bool covered = base + index >= range->low || !lowering->has_default;
    uint32_t successor = covered ? range->successor : DEFAULT;
    if (!lowering->table_successor[successor]) {
      lowering->table_successor[successor] = ++successors;
      add_exit(lowering, block, successor);
    }
    entries[index] = lowering->table_successor[successor] - 1;
  }
  lowering->table_successor[DEFAULT] = 0;
  for (uint32_t index = 0; index < cluster->count; index++)
    lowering->table_successor[cluster->ranges[index].successor] = 0;

  NodeId index = graph_resize(function, OP_ZEXT, TYPE_I64, distance_from(lowering, base));
  graph_append(function,
               &(Draft){OP_JUMP_TABLE, 0, TYPE_VOID, function->jump_tables.count, 1, &index});
  LIST_PUSH(function->arena, function->jump_tables, (JumpTable){entries, size});
}

/* The distinct successors of the ranges; more than `MAX_BIT_TESTS` if they do not fit. */
static uint32_t list_successors(const Range *ranges, uint32_t count, uint32_t *successors) {
  uint32_t found = 0;
  for (uint32_t index = 0; index < count; index++) {
    uint32_t place = 0;
    while (place < found && successors[place] != ranges[index].successor) place++;
    if (place == MAX_BIT_TESTS) return MAX_BIT_TESTS + 1;
    if (place == found) successors[found++] = ranges[index].successor;
  }
  return found;
}

static void emit_bit_tests(Switch *lowering, const Cluster *cluster, int64_t base) {
  Function *function = lowering->function;
  uint32_t successors[MAX_BIT_TESTS];
  uint32_t count = list_successors(cluster->ranges, cluster->count, successors);
  Type type = span(base, cluster->ranges[cluster->count - 1].high) < 32 ? TYPE_I32 : TYPE_I64;
  NodeId position = graph_resize(function, OP_ZEXT, type, distance_from(lowering, base));
  for (uint32_t test = 0; test < count; test++) {
    uint64_t mask = 0;
    for (const Range *range = cluster->ranges; range < cluster->ranges + cluster->count; range++)
      if (range->successor == successors[test])
        mask |= low_mask((unsigned)span(range->low, range->high) + 1) << span(base, range->low);
    if (test + 1 == count && !lowering->has_default) {
      jump_to(lowering, successors[test]);
      return;
    }
    NodeId shifted =
        graph_binary(function, OP_LSHR, graph_constant(function, type, (int64_t)mask), position);
    NodeId bit = graph_binary_constant(function, OP_BAND, shifted, 1);
    BlockId from = function->cursor_block;
    make_terminator(function, OP_BR, graph_binary_constant(function, OP_NE, bit, 0));
    add_exit(lowering, from, successors[test]);
    if (test + 1 == count)
      add_exit(lowering, from, DEFAULT);
    else
      graph_insert_at_end(function, add_successor(function, from));
  }
}

/* Ends the cursor's block. Returns the block for values outside the cluster, unless it is the last
   one to be tried: then they go to the default. `later` ranges come after it. */
static BlockId emit_cluster(Switch *lowering, const Cluster *cluster, Bounds bounds,
                            uint32_t later) {
  bool is_last = !later;
  Function *function = lowering->function;
  int64_t low = cluster->ranges[0].low, high = cluster->ranges[cluster->count - 1].high;
  /* Starting from 0 saves a subtraction, but claims the values below: no other cluster may follow.
   */
  if (is_last && low > 0 &&
      (cluster->kind == CLUSTER_BITS
           ? high < 64
           : cluster->kind == CLUSTER_TABLE && low <= setting(lowering, MOST_PADDING)))
    low = 0;
  bool certain = is_last && (!lowering->has_default || (low <= bounds.low && high >= bounds.high));
  BlockId from = function->cursor_block, outside = 0;
  lowering->distance = 0;
  if (!certain) {
    block_at(function, from)->odds = (float)cluster->count / (float)(later + 1);
    make_terminator(function, OP_BR, test_range(lowering, low, high, bounds));
    BlockId inside = 0;
    if (cluster->kind == CLUSTER_RANGE)
      add_exit(lowering, from, cluster->ranges[0].successor);
    else
      inside = add_successor(function, from);
    if (is_last)
      add_exit(lowering, from, DEFAULT);
    else
      outside = add_successor(function, from);
    if (!inside) return outside;
    graph_insert_at_end(function, inside);
  }
  if (cluster->kind == CLUSTER_TABLE)
    emit_table(lowering, cluster, low);
  else if (cluster->kind == CLUSTER_BITS)
    emit_bit_tests(lowering, cluster, low);
  else
    jump_to(lowering, cluster->ranges[0].successor);
  return outside;
}

/* Each range is taken to be as likely as any other, and as the default. */
static uint32_t count_ranges(const Cluster *clusters, uint32_t count) {
  if (!count) return 0;
  return (uint32_t)(clusters[count - 1].ranges - clusters[0].ranges) + clusters[count - 1].count;
}

/* The recursion is as deep as the logarithm of `count`. */
static void emit_search(Switch *lowering, const Cluster *clusters, uint32_t count, Bounds bounds) {
  Function *function = lowering->function;
  if (count <= setting(lowering, LONGEST_CHAIN)) {
    for (uint32_t index = 0; index < count; index++) {
      const Cluster *cluster = &clusters[index];
      BlockId outside =
          emit_cluster(lowering, cluster, bounds, count_ranges(cluster + 1, count - index - 1));
      if (!outside) return;
      graph_insert_at_end(function, outside);
      if (cluster->ranges[0].low <= bounds.low)
        bounds.low = cluster->ranges[cluster->count - 1].high + 1;
    }
    jump_to(lowering, DEFAULT);
    return;
  }
  uint32_t half = count / 2;
  int64_t pivot = clusters[half].ranges[0].low;
  BlockId from = function->cursor_block;
  make_terminator(function, OP_BR, graph_binary_constant(function, OP_SLT, lowering->value, pivot));
  block_at(function, from)->odds =
      (float)count_ranges(clusters, half) / (float)count_ranges(clusters + half, count - half);
  BlockId below = add_successor(function, from), above = add_successor(function, from);
  graph_insert_at_end(function, below);
  emit_search(lowering, clusters, half, (Bounds){bounds.low, pivot - 1});
  graph_insert_at_end(function, above);
  emit_search(lowering, clusters + half, count - half, (Bounds){pivot, bounds.high});
}

static ClusterKind classify(const Switch *lowering, const Range *ranges, uint32_t count) {
  const Function *function = lowering->function;
  if (count > 1 && span(ranges[0].low, ranges[count - 1].high) < 64) {
    uint32_t successors[MAX_BIT_TESTS], compares = 0;
    uint32_t tests = list_successors(ranges, count, successors);
    for (uint32_t index = 0; index < count; index++)
      compares += ranges[index].low == ranges[index].high ? 1 : 2;
    if (tests <= MAX_BIT_TESTS && compares >= setting(lowering, COMPARES_FOR_BIT_TESTS + tests - 1))
      return CLUSTER_BITS;
  }
  bool allowed = !(symbol_at(function->module, function->symbol)->flags & SYMBOL_NO_JUMP_TABLES);
  return allowed && count >= setting(lowering, LEAST_TABLE_RANGES) ? CLUSTER_TABLE : CLUSTER_RANGE;
}

static bool is_dense(const Switch *lowering, const Range *ranges, uint32_t count) {
  uint64_t size = span(ranges[0].low, ranges[count - 1].high);
  return size < 64 || size < (uint64_t)setting(lowering, ENTRIES_PER_RANGE) * count;
}

static uint32_t find_clusters(const Switch *lowering, const Range *ranges, uint32_t count,
                              Cluster *clusters) {
  uint32_t *starts = ARENA_ARRAY(lowering->function->scratch, uint32_t, count + 1), groups = 0,
           found = 0;
  for (uint32_t index = 0; index < count; index++) {
    starts[groups++] = index;
    while (groups > 1 &&
           is_dense(lowering, ranges + starts[groups - 2], index + 1 - starts[groups - 2]))
      groups--;
  }
  if (count > 0 && is_dense(lowering, ranges, count)) groups = 1;
  starts[groups] = count;
  for (uint32_t group = 0; group < groups; group++) {
    const Range *first = ranges + starts[group];
    uint32_t size = starts[group + 1] - starts[group];
    ClusterKind kind = classify(lowering, first, size);
    if (kind != CLUSTER_RANGE) clusters[found++] = (Cluster){first, size, kind};
    for (uint32_t index = 0; kind == CLUSTER_RANGE && index < size; index++)
      clusters[found++] = (Cluster){first + index, 1, kind};
  }
  return found;
}

static int compare_ranges(const void *left, const void *right) {
  int64_t first = ((const Range *)left)->low, second = ((const Range *)right)->low;
  return (first > second) - (first < second);
}

/* Gives the ranges of one destination one successor, by sorting on the block in `low`. */
static void unify_successors(const Switch *lowering, Range *ranges, uint32_t count) {
  for (uint32_t index = 0; index < count; index++)
    ranges[index].low = destination(lowering, ranges[index].successor);
  qsort(ranges, count, sizeof(Range), compare_ranges);
  for (uint32_t index = count; index-- > 1;)
    if (ranges[index - 1].low == ranges[index].low)
      ranges[index - 1].successor = ranges[index].successor;
}

/* A narrow value is zero-extended; otherwise the cases count as signed. */
static uint32_t find_ranges(const Switch *lowering, NodeId node, Range *ranges) {
  const Function *function = lowering->function;
  unsigned bits = type_bits(node_type(function, lowering->value));
  uint32_t count = 0, joined = 0;
  for (uint32_t index = 1; index < node_at(function, node)->count; index++) {
    uint64_t constant = node_at(function, node_operand(function, node, index))->bits;
    if (destination(lowering, index) != destination(lowering, DEFAULT))
      ranges[count++] = (Range){.high = sign_extend(constant, bits), .successor = index};
  }
  unify_successors(lowering, ranges, count);
  for (uint32_t index = 0; index < count; index++) ranges[index].low = ranges[index].high;
  qsort(ranges, count, sizeof(Range), compare_ranges);
  for (uint32_t index = 0; index < count; index++) {
    Range *last = joined ? &ranges[joined - 1] : NULL;
    if (last && last->successor == ranges[index].successor &&
        span(last->high, ranges[index].low) == 1)
      last->high = ranges[index].low;
    else
      ranges[joined++] = ranges[index];
  }
  return joined;
}

/* Leaves the cursor where the switch was. */
static Switch set_aside(Function *function, NodeId node) {
  BlockId block = node_at(function, node)->block;
  Switch lowering = {.function = function, .value = node_operand(function, node, 0)};
  lowering.holder = cfg_split_block(function, node);
  NodeId fallback = block_at(function, destination(&lowering, DEFAULT))->first;
  lowering.has_default = !fallback || node_op(function, fallback) != OP_UNREACHABLE;
  graph_insert_at_end(function, block);
  return lowering;
}

void lower_switch_to_compares(Function *function, NodeId node) {
  Switch lowering = set_aside(function, node);
  for (uint32_t index = 1; index < node_at(function, node)->count; index++)
    leave_if(&lowering,
             graph_binary(function, OP_EQ, lowering.value, node_operand(function, node, index)),
             index);
  jump_to(&lowering, DEFAULT);
}

static void expand_switch(const PassRun *pass, NodeId node) {
  Function *function = pass->function;
  uint32_t count = node_at(function, node)->count;
  unsigned bits = type_bits(node_type(function, node_operand(function, node, 0)));
  if (bits > 64) return;
  Switch lowering = set_aside(function, node);
  lowering.settings = pass->settings;
  Type type = bits > 32 ? TYPE_I64 : TYPE_I32;
  lowering.value = graph_resize(function, OP_ZEXT, type, lowering.value);
  int64_t largest = (int64_t)low_mask(type_bits(type) - 1);
  Bounds bounds = bits == type_bits(type) ? (Bounds){-largest - 1, largest}
                                          : (Bounds){0, (int64_t)low_mask(bits)};
  Range *ranges = ARENA_ARRAY(function->scratch, Range, count);
  Cluster *clusters = ARENA_ARRAY(function->scratch, Cluster, count);
  lowering.table_successor = ARENA_ZEROED(function->scratch, uint32_t, count);
  uint32_t range_count = find_ranges(&lowering, node, ranges);
  emit_search(&lowering, clusters, find_clusters(&lowering, ranges, range_count, clusters), bounds);
}

static void expand_switches(const PassRun *pass) {
  Function *function = pass->function;
  for (BlockId block = ENTRY_BLOCK, count = function->blocks.count; block < count; block++) {
    NodeId last = block_at(function, block)->last;
    if (node_op(function, last) == OP_SWITCH) expand_switch(pass, last);
  }
}

const Builtin builtin_expand_switches = {
    "expand_switches", expand_switches, FORM_GENERIC, FORM_GENERIC,
    .settings = {[LEAST_TABLE_RANGES] = {"least_table_ranges", 2, 1e9},
                 [ENTRIES_PER_RANGE] = {"entries_per_range", 1, 64},
                 [MOST_PADDING] = {"most_padding", 0, 256},
                 [LONGEST_CHAIN] = {"longest_chain", 1, 64},
                 [COMPARES_FOR_BIT_TESTS] = {"compares_for_one_bit_test", 0, 1000},
                 {"compares_for_two_bit_tests", 0, 1000},
                 {"compares_for_three_bit_tests", 0, 1000}}};
