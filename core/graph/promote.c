/* SSA construction after Cytron and others (1991), semi-pruned: a variable gets phis at the
   iterated dominance frontier of its stores, unless every load of it follows a store in the same
   block. One walk of the dominator tree then gives each load the value that reaches it. */
#include "core/graph/promote.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"

typedef struct Variable {
  Type type;
  bool escapes, crosses_blocks;
  BlockId last_store;
  IndexList stores; /* The blocks that store to it. */
  NodeId value;     /* At the current point of the walk. */
} Variable;

/* A value to restore when the walk leaves the subtree that ends at `tree_exit`. */
typedef struct Undo {
  Variable *variable;
  NodeId value;
  uint32_t tree_exit;
} Undo;

typedef struct Promotion {
  Function *function;
  Variable *variables; /* By slot. */
  LIST(Undo) undo;
} Promotion;

static Variable *variable_at(const Promotion *promotion, NodeId address) {
  const Node *record = node_at(promotion->function, address);
  return record->op == OP_FRAME_SLOT ? &promotion->variables[record->attribute] : NULL;
}

static void note_use(const Promotion *promotion, NodeId node, uint32_t index, Variable *variable) {
  Function *function = promotion->function;
  const Node *record = node_at(function, node);
  bool stores = record->op == OP_STORE && index == 1;
  Type type = stores ? node_type(function, node_operand(function, node, 0)) : record->type;
  if (!(stores || record->op == OP_LOAD) || !access_is_plain(record) ||
      access_bits(record->attribute) != type_bits(type) ||
      (variable->type && variable->type != type))
    variable->escapes = true;
  variable->type = type;
  if (variable->escapes || variable->last_store == record->block) return;
  if (stores)
    LIST_PUSH(function->scratch, variable->stores, variable->last_store = record->block);
  else
    variable->crosses_blocks = true;
}

/* Returns whether any slot is to be promoted. */
static bool survey(const Promotion *promotion) {
  Function *function = promotion->function;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    FOR_EACH_NODE(function, function->order.items[rank], node) {
      for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
        Variable *variable = variable_at(promotion, node_operand(function, node, i));
        if (variable) note_use(promotion, node, i, variable);
      }
    }
  }
  bool any = false;
  for (uint32_t i = 0; i < function->slots.count; i++) {
    Variable *variable = &promotion->variables[i];
    if (function->slots.items[i].kind != SLOT_LOCAL) variable->escapes = true;
    if (variable->escapes) continue;
    function->slots.items[i].kind = SLOT_UNUSED;
    if (variable->type) any = true;
  }
  return any;
}

static IndexList *dominance_frontiers(Function *function) {
  IndexList *frontiers = ARENA_ZEROED(function->scratch, IndexList, function->blocks.count);
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId join = function->order.items[rank];
    const Block *record = block_at(function, join);
    for (uint32_t i = 0; i < record->predecessors.count; i++) {
      BlockId block = record->predecessors.items[i].block;
      for (; block != record->dominator; block = block_at(function, block)->dominator) {
        IndexList *frontier = &frontiers[block];
        if (frontier->count && frontier->items[frontier->count - 1] == join) break;
        LIST_PUSH(function->scratch, *frontier, join);
      }
    }
  }
  return frontiers;
}

/* Until the walk is over, a new phi's attribute is its slot plus 1. */
static void place_phis(const Promotion *promotion) {
  Function *function = promotion->function;
  const IndexList *frontiers = dominance_frontiers(function);
  uint32_t *has_phi = ARENA_ZEROED(function->scratch, uint32_t, function->blocks.count);
  for (uint32_t tag = 1; tag <= function->slots.count; tag++) {
    Variable *variable = &promotion->variables[tag - 1];
    if (variable->escapes || !variable->crosses_blocks) continue;
    while (variable->stores.count) {
      const IndexList *frontier = &frontiers[variable->stores.items[--variable->stores.count]];
      for (uint32_t i = 0; i < frontier->count; i++) {
        BlockId join = frontier->items[i];
        if (has_phi[join] == tag) continue;
        has_phi[join] = tag;
        NodeId phi =
            graph_phi(function, join, variable->type, block_at(function, join)->predecessors.count);
        node_at(function, phi)->attribute = tag;
        LIST_PUSH(function->scratch, variable->stores, join);
      }
    }
  }
}

static NodeId current_value(Function *function, const Variable *variable) {
  return variable->value ? variable->value : graph_undef(function, variable->type);
}

static void assign(Promotion *promotion, Variable *variable, NodeId value, BlockId block) {
  Function *function = promotion->function;
  LIST_PUSH(function->scratch, promotion->undo,
            (Undo){variable, variable->value, block_at(function, block)->tree_exit});
  variable->value = value;
}

static void rename_block(Promotion *promotion, BlockId block) {
  Function *function = promotion->function;
  FOR_EACH_NODE(function, block, node) {
    const Node *record = node_at(function, node);
    if (record->op == OP_PHI && record->attribute)
      assign(promotion, &promotion->variables[record->attribute - 1], node, block);
    if (record->op != OP_LOAD && record->op != OP_STORE) continue;
    Variable *variable = variable_at(promotion, access_address(function, node));
    if (!variable || variable->escapes) continue;
    if (record->op == OP_STORE)
      assign(promotion, variable, node_operand(function, node, 0), block);
    else
      graph_replace(function, node, current_value(function, variable));
    graph_remove(function, node);
  }
  const EdgeList *edges = &block_at(function, block)->successors;
  for (uint32_t i = 0; i < edges->count; i++) {
    FOR_EACH_NODE(function, edges->items[i].block, phi) {
      uint32_t tag = node_at(function, phi)->attribute;
      if (node_op(function, phi) != OP_PHI || !tag) break;
      graph_set_operand(function, phi, edges->items[i].index,
                        current_value(function, &promotion->variables[tag - 1]));
    }
  }
}

void graph_promote_slots(Function *function) {
  if (!function->slots.count) return;
  /* No edge leads from a `longjmp` to its `setjmp`, so the stores between them would be lost. */
  if (symbol_at(function->module, function->symbol)->flags & SYMBOL_CALLS_RETURNS_TWICE) return;
  cfg_analyze(function);
  Promotion promotion = {.function = function,
                         .variables =
                             ARENA_ZEROED(function->scratch, Variable, function->slots.count)};
  if (!survey(&promotion)) return;
  NodeId first_new = function->nodes.count;
  place_phis(&promotion);

  BlockId *preorder = ARENA_ARRAY(function->scratch, BlockId, function->order.count);
  for (uint32_t rank = 0; rank < function->order.count; rank++)
    preorder[block_at(function, function->order.items[rank])->tree_entry] =
        function->order.items[rank];
  for (uint32_t entry = 0; entry < function->order.count; entry++) {
    while (promotion.undo.count &&
           promotion.undo.items[promotion.undo.count - 1].tree_exit < entry) {
      const Undo *undo = &promotion.undo.items[--promotion.undo.count];
      undo->variable->value = undo->value;
    }
    rename_block(&promotion, preorder[entry]);
  }
  for (NodeId node = first_new; node < function->nodes.count; node++)
    if (node_op(function, node) == OP_PHI) node_at(function, node)->attribute = 0;
}
