/* The node constructor.

   Nodes are shared within a block only, so the table of them treats an entry from another block as
   free. It therefore never needs emptying, and stays as small as the largest block. Entries are
   checked against the node as it is now, so edits and removals need not update them. */
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/graph/module.h"
#include "core/target/target.h"

enum { MAX_SHARED_OPERANDS = 16, LONGEST_PROBE = 12, FIRST_CAPACITY = 128, MARKER_SEARCH = 32 };

static inline bool is_shareable(unsigned traits, Type type) {
  return !(traits & (TRAIT_EFFECT | TRAIT_PINNED)) && type_kind(type) - 1u < KIND_REGISTER;
}

static inline Draft draft_of(const Function *function, NodeId node, NodeId *operands) {
  const Node *record = node_at(function, node);
  for (uint32_t i = 0; i < record->count; i++) operands[i] = node_operand(function, node, i);
  return (Draft){record->op,        record->flags, record->type,
                 record->attribute, record->count, operands};
}

static inline uint32_t hash_head(Opcode op, Type type, uint32_t attribute) {
  return (uint32_t)((op + type + attribute * 31) * 0x9e3779b97f4a7c15u >> 32);
}

/* The hash rises gently with the operands. So the nodes of a huge block, whose operands are mostly
   recent, go through the table in order, and do not miss the cache each time. */
static inline uint32_t hash_operand(uint32_t hash, uint32_t index, NodeId operand) {
  return hash + operand * (3 + 4 * index);
}

static inline uint32_t hash_draft(const Draft *draft) {
  uint32_t hash = hash_head(draft->op, draft->type, draft->attribute);
  for (uint32_t i = 0; i < draft->count; i++) hash = hash_operand(hash, i, draft->operands[i]);
  return hash;
}

static inline uint32_t hash_node(const Function *function, const Node *node) {
  uint32_t hash = hash_head(node->op, node->type, node->attribute);
  const Use *uses = &function->uses.items[node->first];
  for (uint32_t i = 0; i < node->count; i++) hash = hash_operand(hash, i, uses[i].value);
  return hash;
}

static inline bool is_equal(const Function *function, NodeId node, const Draft *draft) {
  const Node *record = node_at(function, node);
  if (record->op != draft->op || record->type != draft->type || record->count != draft->count ||
      record->attribute != draft->attribute || record->flags & (FLAG_VOLATILE | FLAG_ATOMIC))
    return false;
  for (uint32_t i = 0; i < draft->count; i++)
    if (node_operand(function, node, i) != draft->operands[i]) return false;
  return true;
}

/* The entry of an equal node, else a free one; NULL if the neighbourhood is full. */
static NEVER_INLINE NodeId *probe(const Function *function, BlockId block, const Draft *draft) {
  uint32_t hash = hash_draft(draft);
  NodeId *vacant = NULL;
  for (uint32_t i = 0; i < LONGEST_PROBE; i++) {
    NodeId *entry = &function->shared.items[(hash + i) & (function->shared.capacity - 1)];
    BlockId owner = node_at(function, *entry)->block;
    if (owner == block) {
      if (is_equal(function, *entry, draft)) return entry;
      continue;
    }
    if (!vacant) vacant = entry;
    if (owner || !*entry) break; /* A removed node may have had others pushed past it. */
  }
  return vacant;
}

static void grow_table(Function *function, BlockId block) {
  IndexList old = function->shared;
  uint32_t capacity = old.capacity ? 4 * old.capacity : FIRST_CAPACITY;
  function->shared = (IndexList){ARENA_ZEROED(function->scratch, NodeId, capacity), 0, capacity};
  for (uint32_t i = 0; i < old.capacity; i++) {
    NodeId node = old.items[i], operands[MAX_SHARED_OPERANDS];
    const Node *record = node_at(function, node);
    if (record->block != block || record->count > MAX_SHARED_OPERANDS) continue;
    Draft draft = draft_of(function, node, operands);
    NodeId *entry = probe(function, block, &draft);
    if (entry) *entry = node;
  }
}

static NEVER_INLINE NodeId *search_entry(Function *function, BlockId block, const Draft *draft) {
  NodeId *entry = function->shared.capacity ? probe(function, block, draft) : NULL;
  while (UNLIKELY(!entry)) {
    if (function->shared.capacity > FIRST_CAPACITY + 8 * (size_t)function->nodes.count)
      return function->shared.items;
    grow_table(function, block);
    entry = probe(function, block, draft);
  }
  return entry;
}

/* Nearly always the first entry is from an earlier block. */
static ALWAYS_INLINE NodeId *first_entry_if_free(const Function *function, BlockId block,
                                                 uint32_t hash) {
  if (!function->shared.capacity) return NULL;
  NodeId *entry = &function->shared.items[hash & (function->shared.capacity - 1)];
  BlockId owner = node_at(function, *entry)->block;
  return owner != block && (owner || !*entry) ? entry : NULL;
}

static inline NodeId *find_entry(Function *function, BlockId block, const Draft *draft) {
  NodeId *entry = first_entry_if_free(function, block, hash_draft(draft));
  return entry ? entry : search_entry(function, block, draft);
}

/* Whether only lifetime markers lie between a load and a later memory state of its block. What a
   local held before one will do for what it holds after. */
static NEVER_INLINE bool lasts_until(const Function *function, NodeId load, uint32_t state) {
  NodeId node = load;
  for (unsigned steps = 0; steps < MARKER_SEARCH && !function->types_legal; steps++) {
    node = node_next(function, node);
    if (!node) return block_at(function, node_at(function, load)->block)->state == state;
    if (function->places[node].state == state) return true;
    if (node_traits(function, node) & TRAIT_EFFECT && !opcode_is_marker(node_op(function, node)))
      break;
  }
  return false;
}

/* Whether the node of an entry gives the draft's value in a block and a memory state. */
static inline bool serves(const Function *function, NodeId node, const Draft *draft,
                          unsigned traits, BlockId block, uint32_t state) {
  return node_at(function, node)->block == block && is_equal(function, node, draft) &&
         function->places[node].position >= function->share_from &&
         (!(traits & TRAIT_READS) || function->places[node].state == state ||
          lasts_until(function, node, state));
}

/* The opcode with the operands exchanged, if that puts a lone constant on the right; else 0. */
static inline uint16_t exchanged(const Function *function, const Draft *draft) {
  if (draft->count != 2 || !node_is_constant(function, draft->operands[0]) ||
      node_is_constant(function, draft->operands[1]) || opcode_is_selected(draft->op))
    return 0;
  const OpcodeInfo *info = &opcode_info[draft->op];
  if (info->traits & TRAIT_COMMUTATIVE) return draft->op;
  /* A target may have a compare in one direction only. */
  Type type = node_type(function, draft->operands[0]);
  return !function->types_legal || target_is_legal(function, info->swapped, type, TYPE_VOID)
             ? info->swapped
             : 0;
}

static NEVER_INLINE NodeId call_build_hook(Function *function, NodeId node) {
  BlockId block = function->cursor_block;
  NodeId cursor = function->cursor, after = node_next(function, node);
  graph_insert_before(function, node);
  NodeId result = function->build_hook(function->build_user, function, node);
  function->cursor_block = block;
  function->cursor = cursor == node && node_op(function, node) == OP_DEAD ? after : cursor;
  return result ? result : node;
}

static inline NodeId run_build_rules(Function *function, NodeId node) {
  bool is_wanted = function->build_hook && function->build_wanted[node_op(function, node)];
  return is_wanted ? call_build_hook(function, node) : node;
}

NodeId graph_make(Function *function, const Draft *draft) {
  if (draft->count && node_is_constant(function, draft->operands[0])) {
    NodeId folded = graph_fold(function, draft);
    if (folded) return folded;
    uint16_t op = exchanged(function, draft);
    if (op) {
      NodeId operands[] = {draft->operands[1], draft->operands[0]};
      return graph_make(function,
                        &(Draft){op, draft->flags, draft->type, draft->attribute, 2, operands});
    }
  }
  unsigned traits = flagged_traits(function, draft->op, draft->flags);
  if (function->share_from == SHARE_NOTHING || draft->count > MAX_SHARED_OPERANDS ||
      !is_shareable(traits, draft->type))
    return run_build_rules(function, graph_append(function, draft));

  BlockId block = function->cursor_block;
  NodeId cursor = function->cursor, *entry = find_entry(function, block, draft), found = *entry;
  uint32_t state = cursor ? function->places[cursor].state : block_at(function, block)->state;
  if (serves(function, found, draft, traits, block, state) &&
      (!cursor || node_comes_before(function, found, cursor))) {
    graph_set_flags(function, found, node_at(function, found)->flags & draft->flags);
    return found;
  }
  *entry = graph_append(function, draft);
  return run_build_rules(function, *entry);
}

/* The one value that a phi has apart from itself, or 0. */
static NodeId sole_input(const Function *function, NodeId phi) {
  NodeId sole = 0;
  for (uint32_t i = 0; i < node_at(function, phi)->count; i++) {
    NodeId input = node_operand(function, phi, i);
    if (input == phi) continue;
    if (!input || (sole && input != sole)) return 0;
    sole = input;
  }
  return sole;
}

static NodeId give_way(Function *function, NodeId node, NodeId value) {
  if (!value) return node;
  graph_replace(function, node, value);
  graph_remove(function, node);
  return value;
}

static NEVER_INLINE NodeId simplify_fully(Function *function, NodeId node) {
  Node *record = node_at(function, node);
  if (record->op == OP_PHI) return give_way(function, node, sole_input(function, node));
  if (record->count > MAX_SHARED_OPERANDS) return node;
  NodeId operands[MAX_SHARED_OPERANDS];
  Draft draft = draft_of(function, node, operands);
  if (draft.count && node_is_constant(function, operands[0])) {
    NodeId folded = graph_fold(function, &draft);
    if (folded) return give_way(function, node, folded);
    uint16_t op = exchanged(function, &draft);
    if (op) {
      node_at(function, node)->op = op;
      graph_set_operand(function, node, 0, operands[1]);
      graph_set_operand(function, node, 1, operands[0]);
      draft = draft_of(function, node, operands);
    }
  }
  unsigned traits = flagged_traits(function, draft.op, draft.flags);
  if (is_shareable(traits, draft.type)) {
    BlockId block = node_at(function, node)->block;
    NodeId *entry = find_entry(function, block, &draft), found = *entry;
    if (found != node &&
        serves(function, found, &draft, traits, block, function->places[node].state) &&
        node_comes_before(function, found, node)) {
      graph_set_flags(function, found, node_at(function, found)->flags & draft.flags);
      return give_way(function, node, found);
    }
    *entry = node;
  }
  return run_build_rules(function, node);
}

/* Most nodes have no constant to fold, and nothing in their block that they could be equal to. */
NodeId graph_simplify(Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  if (record->op == OP_PHI || record->count > MAX_SHARED_OPERANDS ||
      (record->count && node_is_constant(function, node_operand(function, node, 0))))
    return simplify_fully(function, node);
  if (is_shareable(node_traits(function, node), record->type)) {
    NodeId *entry = first_entry_if_free(function, record->block, hash_node(function, record));
    if (!entry) return simplify_fully(function, node);
    *entry = node;
  }
  return run_build_rules(function, node);
}
