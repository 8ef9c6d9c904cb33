/* SSA construction after Cytron and others (1991), pruned: a variable gets phis at the iterated
   dominance frontier of its stores, where it is live. One walk of the dominator tree then gives
   each load the value that reaches it.

   Frontiers, live ranges and phis can each grow with the square of the function. They share a
   budget that is linear in it. Once that is spent, a variable that needs them stays in memory. */
#include "core/graph/promote.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"

enum { LEAST_BUDGET = 200000, BUDGET_PER_USE = 64, COST_OF_PHI_OPERAND = 8 };

typedef struct Variable {
  Type type;
  bool is_used, escapes;
  BlockId last_store, last_load;
  IndexList stores; /* The blocks that store to it. */
  IndexList loads;  /* Those that load it before they store to it. */
  NodeId value;     /* At the current point of the walk. */
} Variable;

/* A value to restore when the walk leaves the subtree that ends at `tree_exit`. */
typedef struct Undo {
  Variable *variable;
  NodeId value;
  uint32_t tree_exit;
} Undo;

/* By block: the tag of the last variable of which each holds. A tag is a slot plus 1. */
typedef struct Marks {
  uint32_t stores, is_live, has_phi;
} Marks;

typedef struct Promotion {
  Function *function;
  Variable *variables;  /* By slot. */
  IndexList *frontiers; /* By block. */
  Marks *marks;
  int64_t budget;
  LIST(Undo) undo;
} Promotion;

static Variable *variable_at(const Promotion *promotion, NodeId address) {
  const Node *record = node_at(promotion->function, address);
  return record->op == OP_FRAME_SLOT ? &promotion->variables[record->attribute] : NULL;
}

static void note_use(const Promotion *promotion, NodeId node, uint32_t index, Variable *variable) {
  Function *function = promotion->function;
  const Node *record = node_at(function, node);
  variable->is_used = true;
  if (opcode_is_marker(record->op)) return;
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
  else if (variable->last_load != record->block)
    LIST_PUSH(function->scratch, variable->loads, variable->last_load = record->block);
}

static void survey(const Promotion *promotion) {
  Function *function = promotion->function;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    FOR_EACH_NODE(function, function->order.items[rank], node) {
      for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
        Variable *variable = variable_at(promotion, node_operand(function, node, i));
        if (variable) note_use(promotion, node, i, variable);
      }
    }
  }
}

static void find_frontiers(Promotion *promotion) {
  Function *function = promotion->function;
  promotion->frontiers = ARENA_ZEROED(function->scratch, IndexList, function->blocks.count);
  promotion->marks = ARENA_ZEROED(function->scratch, Marks, function->blocks.count);
  for (uint32_t rank = 0; rank < function->order.count && promotion->budget > 0; rank++) {
    BlockId join = function->order.items[rank];
    const Block *record = block_at(function, join);
    for (uint32_t i = 0; i < record->predecessors.count; i++) {
      BlockId block = record->predecessors.items[i].block;
      for (; block != record->dominator; block = block_at(function, block)->dominator) {
        IndexList *frontier = &promotion->frontiers[block];
        if (frontier->count && frontier->items[frontier->count - 1] == join) break;
        LIST_PUSH(function->scratch, *frontier, join);
        promotion->budget -= 2;
      }
    }
  }
}

/* Marks the blocks at whose start the variable is live. This uses up its list of loads. */
static void mark_live_range(Promotion *promotion, Variable *variable, uint32_t tag) {
  Function *function = promotion->function;
  Marks *marks = promotion->marks;
  IndexList *waiting = &variable->loads;
  for (uint32_t i = 0; i < variable->stores.count; i++)
    marks[variable->stores.items[i]].stores = tag;
  for (uint32_t i = 0; i < waiting->count; i++) marks[waiting->items[i]].is_live = tag;
  while (waiting->count) {
    const EdgeList *edges = &block_at(function, waiting->items[--waiting->count])->predecessors;
    promotion->budget -= edges->count;
    for (uint32_t i = 0; i < edges->count; i++) {
      BlockId before = edges->items[i].block;
      if (marks[before].is_live == tag || marks[before].stores == tag) continue;
      marks[before].is_live = tag;
      LIST_PUSH(function->scratch, *waiting, before);
    }
  }
}

/* Until the walk is over, a new phi's attribute is its variable's tag. */
static void place_phis(Promotion *promotion, Variable *variable, uint32_t tag) {
  Function *function = promotion->function;
  mark_live_range(promotion, variable, tag);
  while (variable->stores.count) {
    const IndexList *frontier =
        &promotion->frontiers[variable->stores.items[--variable->stores.count]];
    promotion->budget -= frontier->count;
    for (uint32_t i = 0; i < frontier->count; i++) {
      BlockId join = frontier->items[i];
      Marks *marks = &promotion->marks[join];
      if (marks->has_phi == tag || marks->is_live != tag) continue;
      marks->has_phi = tag;
      uint32_t count = block_at(function, join)->predecessors.count;
      NodeId phi = graph_phi(function, join, variable->type, count);
      node_at(function, phi)->attribute = tag;
      promotion->budget -= (int64_t)COST_OF_PHI_OPERAND * count;
      if (marks->stores != tag) LIST_PUSH(function->scratch, variable->stores, join);
    }
  }
}

/* Settles which slots are promoted, and returns whether any of those is used. */
static bool choose_variables(Promotion *promotion) {
  Function *function = promotion->function;
  bool any = false;
  for (uint32_t i = 0; i < function->slots.count; i++) {
    Variable *variable = &promotion->variables[i];
    if (function->slots.items[i].kind != SLOT_LOCAL) variable->escapes = true;
    if (!variable->escapes && variable->loads.count) {
      if (!promotion->frontiers) find_frontiers(promotion);
      variable->escapes = promotion->budget <= 0;
      if (!variable->escapes) place_phis(promotion, variable, i + 1);
    }
    if (variable->escapes) continue;
    function->slots.items[i].kind = SLOT_UNUSED;
    any |= variable->is_used;
  }
  return any;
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
    if (record->op != OP_LOAD && record->op != OP_STORE && !opcode_is_marker(record->op)) continue;
    NodeId address = node_operand(function, node, record->op == OP_STORE);
    Variable *variable = variable_at(promotion, address);
    if (!variable || variable->escapes) continue;
    if (record->op == OP_STORE)
      assign(promotion, variable, node_operand(function, node, 0), block);
    else if (record->op == OP_LOAD)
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
  const Symbol *symbol = symbol_at(function->module, function->symbol);
  if (symbol->flags & SYMBOL_CALLS_RETURNS_TWICE) return;
  /* A debugger sees only the variables that are in memory. */
  if (symbol->hints & HINT_OPTIMIZE_NONE && function->module->level == 0) return;
  cfg_analyze(function);
  Promotion promotion = {.function = function,
                         .variables =
                             ARENA_ZEROED(function->scratch, Variable, function->slots.count),
                         .budget = LEAST_BUDGET + (int64_t)BUDGET_PER_USE * function->uses.count};
  NodeId first_new = function->nodes.count;
  survey(&promotion);
  if (!choose_variables(&promotion)) return;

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
