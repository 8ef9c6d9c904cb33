/* Value numbering. One walk of the dominator tree replaces a node by an equal one that dominates
   it, and a load by the value that is known to be in memory. The two feed each other: equal loads
   make equal addresses.

   The table has one node for each computation. Once the walk has left the subtree of that node, it
   can serve no more, and the next equal one takes its place. */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/optimize/available.h"
#include "core/optimize/optimize.h"
#include "core/transform/bytes.h"

enum { SETTING_SEARCH };
enum { MOST_OPERANDS = 16, LONGEST_PROBE = 16 };

typedef struct Numbering {
  const PassRun *pass;
  Function *function;
  NodeId *table;
  uint32_t mask;
  Accesses accesses;
} Numbering;

/* The opcode that gives the same value with the two operands exchanged, or 0. */
static Opcode mirror_of(const Node *node) {
  const OpcodeInfo *info = &opcode_info[node->op];
  if (node->count != 2) return 0;
  return info->traits & TRAIT_COMMUTATIVE ? node->op : info->swapped;
}

/* A node and its mirror image have one hash. */
static uint32_t hash_of(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  Opcode mirror = mirror_of(node);
  uint64_t hash = node->op + mirror + node->type + (node->op == OP_PHI ? node->block : 0);
  for (uint32_t i = 0; i < node->count; i++) {
    uint64_t operand = node_operand(function, id, i);
    hash = (mirror ? hash : hash * 1000003) + operand * operand * 0x9e3779b1 + operand;
  }
  return (uint32_t)(hash * 0x9e3779b97f4a7c15u >> 32);
}

static bool are_equal(const Function *function, NodeId first, NodeId second) {
  const Node *one = node_at(function, first), *other = node_at(function, second);
  if (one->type != other->type || one->count != other->count ||
      one->attribute != other->attribute || (one->op == OP_PHI && one->block != other->block))
    return false;
  bool is_same = one->op == other->op;
  for (uint32_t i = 0; is_same && i < one->count; i++)
    is_same = node_operand(function, first, i) == node_operand(function, second, i);
  return is_same || (other->op != OP_DEAD && mirror_of(one) == other->op &&
                     node_operand(function, first, 0) == node_operand(function, second, 1) &&
                     node_operand(function, first, 1) == node_operand(function, second, 0));
}

static void replace(Function *function, NodeId node, NodeId value) {
  graph_replace(function, node, value);
  graph_remove(function, node);
}

static void number_value(const Numbering *numbering, NodeId node) {
  Function *function = numbering->function;
  uint32_t hash = hash_of(function, node);
  NodeId *entry = NULL, *vacant = NULL;
  for (uint32_t i = 0; i < LONGEST_PROBE; i++) {
    entry = &numbering->table[(hash + i) & numbering->mask];
    if (!*entry) break;
    BlockId home = node_at(function, *entry)->block;
    if (!home || !cfg_dominates(function, home, node_at(function, node)->block)) {
      if (!vacant) vacant = entry;
    } else if (are_equal(function, node, *entry)) {
      if (!pass_fires(numbering->pass, node)) return;
      /* It may be poison only where both were. */
      graph_set_flags(function, *entry,
                      node_at(function, *entry)->flags & node_at(function, node)->flags);
      replace(function, node, *entry);
      return;
    }
  }
  *(vacant ? vacant : entry) = node;
}

/* Returns whether the load is gone. */
static bool forward_load(Numbering *numbering, NodeId load) {
  Function *function = numbering->function;
  Type type = bytes_accessed_type(function, load);
  if (!type) return false;
  Location location = location_of_access(function, load);
  graph_insert_before(function, load);
  NodeId value = bytes_of_constant(function, location.base, location.offset, type);
  NodeId source =
      value ? 0 : accesses_find_source(&numbering->accesses, &location, type, load, NULL);
  if (!(value || source) || !pass_fires(numbering->pass, load)) return false;
  if (source) value = accesses_value(function, source, &location, type);
  replace(function, load, bytes_loaded(function, load, value));
  return true;
}

/* Whether memory already holds what the store writes, with the same type for aliasing. A store
   gives memory a type, so one of any other type may have been there in between. */
static bool changes_nothing(Numbering *numbering, NodeId store) {
  Function *function = numbering->function;
  NodeId value = node_operand(function, store, 0);
  Type type = node_type(function, value);
  if (bytes_accessed_type(function, store) != type) return false;
  Location location = location_of_access(function, store);
  if (node_op(function, value) != OP_LOAD) return false;
  Location loaded = location_of_access(function, value);
  if (!location_covers(&loaded, &location) || loaded.tag != location.tag) return false;
  location.tag = 0;
  return accesses_find_source(&numbering->accesses, &location, type, store, NULL) == value;
}

static void visit(Numbering *numbering, NodeId node) {
  Function *function = numbering->function;
  const Node *record = node_at(function, node);
  Opcode op = record->op;
  unsigned traits = node_traits(function, node);
  if (traits & (TRAIT_READS | TRAIT_EFFECT)) {
    if (!access_is_plain(record) || (opcode_is_load(op) && forward_load(numbering, node))) return;
    if (op == OP_STORE && changes_nothing(numbering, node) && pass_fires(numbering->pass, node))
      graph_remove(function, node);
    else
      accesses_note(&numbering->accesses, node);
    return;
  }
  if ((traits & TRAIT_PINNED && op != OP_PHI) || !record->count || record->count > MOST_OPERANDS)
    return;
  /* What has become constant is folded now, as it may be an address. */
  if ((op == OP_PHI || node_is_constant(function, node_operand(function, node, 0))) &&
      graph_simplify(function, node) != node)
    return;
  number_value(numbering, node);
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  graph_sweep(function);
  uint32_t capacity = 16, count = function->order.count;
  while (capacity < function->nodes.count) capacity *= 2;
  Numbering numbering = {
      pass, function, ARENA_ZEROED(function->scratch, NodeId, capacity), capacity - 1,
      .accesses = {.function = function, .steps = (uint32_t)pass->settings[SETTING_SEARCH]}};
  BlockId *preorder = ARENA_ARRAY(function->scratch, BlockId, count);
  for (uint32_t rank = 0; rank < count; rank++) {
    BlockId block = function->order.items[rank];
    preorder[block_at(function, block)->tree_entry] = block;
    graph_renumber(function, block);
  }
  for (uint32_t i = 0; i < count; i++)
    FOR_EACH_NODE(function, preorder[i], node) visit(&numbering, node);
  graph_sweep(function);
}

const Builtin builtin_number_values = {"number_values", run, FORM_GENERIC, FORM_GENERIC,
                                       .settings = {{"search", 0, 10000}}};
