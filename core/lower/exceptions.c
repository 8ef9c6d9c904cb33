/* Exceptions, by the Itanium C++ ABI. The unwinder enters a pad with the callee-saved registers and
   the stack as they were at the call, and with the exception and the selector in the first two
   result registers. So no code can stand on either edge of an `invoke`: its call becomes the last
   instruction of its block, neither successor has phis, and what arrives in registers is taken at
   their tops. */
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/invoke.h"
#include "core/lower/steps.h"
#include "core/target/convention.h"

static bool has_phis(const Function *function, BlockId block) {
  return node_op(function, block_at(function, block)->first) == OP_PHI;
}

static bool bring_same_values(const Function *function, BlockId block, uint32_t first,
                              uint32_t second) {
  FOR_EACH_PHI(function, block, phi) {
    if (node_operand(function, phi, first) != node_operand(function, phi, second)) return false;
  }
  return true;
}

/* The pad becomes an ordinary block, behind a pad for each run of edges that agree on its phis. */
static void split_pad(Function *function, BlockId block) {
  NodeId pad = invoke_pad(function, block), selector = invoke_selector(function, pad);
  Node old = *node_at(function, pad);
  NodeId *clauses = ARENA_ARRAY(function->scratch, NodeId, old.count);
  for (uint32_t index = 0; index < old.count; index++)
    clauses[index] = node_operand(function, pad, index);
  const EdgeList *entries = &block_at(function, block)->predecessors;
  uint32_t count = entries->count;
  const Edge *edges = arena_copy(function->scratch, entries->items, count * sizeof(Edge));
  BlockId *fronts = ARENA_ARRAY(function->scratch, BlockId, count);
  for (uint32_t index = 0; index < count; index++) {
    if (index && bring_same_values(function, block, index - 1, index)) {
      fronts[index] = fronts[index - 1];
      continue;
    }
    fronts[index] = cfg_add_block(function);
    block_at(function, fronts[index])->cold = true;
    graph_insert_at_end(function, fronts[index]);
    function->locations.latest = node_location(function, pad);
    graph_append(function, &(Draft){old.op, 0, old.type, old.attribute, old.count, clauses});
    graph_append(function, &(Draft){.op = OP_EXCEPTION_SELECTOR, .type = TYPE_I32});
    make_terminator(function, OP_JUMP, 0);
    cfg_copy_edge(function, fronts[index], edges[index].block, INVOKE_UNWINDS);
  }
  for (uint32_t index = 0; index < count; index++)
    cfg_redirect_edge(function, edges[index].block, INVOKE_UNWINDS, fronts[index], NULL);

  entries = &block_at(function, block)->predecessors;
  for (NodeId node = selector ? selector : pad; node; node = node == pad ? 0 : pad) {
    NodeId phi = graph_phi(function, block, node_type(function, node), entries->count);
    for (uint32_t index = 0; index < entries->count; index++) {
      NodeId front = block_at(function, entries->items[index].block)->first;
      graph_set_operand(function, phi, index, node == pad ? front : node_next(function, front));
    }
    graph_replace(function, node, phi);
    graph_remove(function, node);
  }
}

/* A successor that others lead to as well would hold their values to the call's constraints. */
static void clear_edges(Function *function) {
  invoke_settle(function);
  for (BlockId block = ENTRY_BLOCK, count = function->blocks.count; block < count; block++) {
    if (!block_invokes(function, block)) continue;
    BlockId next = invoke_successor(function, block, INVOKE_RETURNS);
    if (block_at(function, next)->predecessors.count > 1 || has_phis(function, next))
      cfg_split_edge(function, block, INVOKE_RETURNS);
    BlockId pad = invoke_successor(function, block, INVOKE_UNWINDS);
    if (has_phis(function, pad)) split_pad(function, pad);
  }
}

static void lower_resume(Function *function, BlockId block) {
  NodeId resume = block_at(function, block)->last, exception = node_operand(function, resume, 0);
  graph_insert_before(function, resume);
  graph_library_call(function, "_Unwind_Resume", TYPE_VOID, 1, &exception);
  graph_recast(function, resume, &(Draft){.op = OP_UNREACHABLE});
}

void lower_prepare_unwinding(Function *function) {
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    if (node_op(function, block_at(function, block)->last) == OP_RESUME)
      lower_resume(function, block);
    NodeId call = invoke_call(function, block);
    if (call && !call_may_unwind(function, call)) invoke_drop(function, block);
  }
  graph_sweep(function);
  clear_edges(function);
  graph_sweep(function);
}

typedef struct Numbering {
  Function *function;
  Handlers *handlers;
  NameTable known; /* Types, filters and actions, by a key that begins with one of these. */
} Numbering;

enum { KEY_TYPE, KEY_FILTER, KEY_ACTION };

/* Valid until the next call. */
static uint32_t *number_for(Numbering *numbering, const uint32_t *key, size_t count) {
  Arena *arena = numbering->function->scratch;
  size_t size = count * sizeof *key;
  NameEntry *entry = name_table_insert(arena, &numbering->known, (const char *)key, size);
  if (!entry->value) entry->name = arena_copy(arena, key, size);
  return &entry->value;
}

static uint32_t type_number(Numbering *numbering, NodeId type) {
  const Function *function = numbering->function;
  if (!clause_is_type(function, type))
    function_fail(function, "the type of an exception must be the address of a symbol, or null");
  SymbolId symbol = node_op(function, type) == OP_CONST ? 0 : node_at(function, type)->attribute;
  uint32_t *number = number_for(numbering, (uint32_t[]){KEY_TYPE, symbol}, 2);
  if (*number) return *number;
  LIST_PUSH(function->scratch, numbering->handlers->types, symbol);
  return *number = numbering->handlers->types.count;
}

/* One more than where its list begins. */
static uint32_t filter_number(Numbering *numbering, NodeId pad, uint32_t first, uint32_t length) {
  const Function *function = numbering->function;
  uint32_t *key = ARENA_ARRAY(function->scratch, uint32_t, length);
  key[0] = KEY_FILTER;
  for (uint32_t index = 1; index < length; index++)
    key[index] = type_number(numbering, node_operand(function, pad, first + index));
  uint32_t *number = number_for(numbering, key, length);
  if (*number) return *number;
  Buffer *filters = &numbering->handlers->filters;
  *number = (uint32_t)filters->size + 1;
  for (uint32_t index = 1; index < length; index++) buffer_unsigned(filters, key[index]);
  buffer_byte(filters, 0);
  return *number;
}

/* An action is one more than where its record begins: a selector, and the distance to the next. */
static uint32_t prepend_action(Numbering *numbering, uint32_t selector, uint32_t next) {
  uint32_t *action = number_for(numbering, (uint32_t[]){KEY_ACTION, selector, next}, 3);
  if (*action) return *action;
  Buffer *actions = &numbering->handlers->actions;
  *action = (uint32_t)actions->size + 1;
  buffer_signed(actions, (int32_t)selector);
  buffer_signed(actions, next ? (int64_t)next - 1 - (int64_t)actions->size : 0);
  return *action;
}

/* 0 for a pad that only cleans up. */
static uint32_t action_of(Numbering *numbering, NodeId pad) {
  Function *function = numbering->function;
  const Node *node = node_at(function, pad);
  IndexList selectors = {0};
  for (uint32_t index = 0; index < node->count;) {
    NodeId clause = node_operand(function, pad, index);
    uint32_t length = clause_filter_length(function, clause);
    uint32_t selector =
        length ? -filter_number(numbering, pad, index, length) : type_number(numbering, clause);
    LIST_PUSH(function->scratch, selectors, selector);
    index += length ? length : 1;
  }
  uint32_t action =
      node->count && node->attribute == PAD_CLEANS_UP ? prepend_action(numbering, 0, 0) : 0;
  while (selectors.count)
    action = prepend_action(numbering, selectors.items[--selectors.count], action);
  return action;
}

static void receive(Function *function, NodeId old, unsigned position) {
  const ConventionRules *rules = function->module->target->tables->convention;
  Register where = rules->results[BANK_INTEGER].registers[position];
  graph_insert_before(function, block_at(function, node_at(function, old)->block)->first);
  NodeId value = graph_append(function, &(Draft){OP_ABI_INCOMING, 0, TYPE_I64, where, 0, NULL});
  graph_insert_after(function, old);
  graph_replace(function, old, graph_resize(function, OP_ZEXT, node_type(function, old), value));
  graph_remove(function, old);
}

static void lower_pad(Numbering *numbering, NodeId pad) {
  Function *function = numbering->function;
  uint32_t action = action_of(numbering, pad);
  const EdgeList *edges = &block_at(function, node_at(function, pad)->block)->predecessors;
  for (uint32_t index = 0; index < edges->count; index++) {
    NodeId call = invoke_call(function, edges->items[index].block);
    function->frame->sites.items[node_at(function, call)->attribute].action = action;
  }
  if (invoke_selector(function, pad)) receive(function, invoke_selector(function, pad), 1);
  receive(function, pad, 0);
}

/* With no landing pad, these do nothing. The unwinder has to call any other. */
static bool is_idle_personality(const Symbol *routine) {
  static const char *const names[] = {"__gcc_personality_v0",  "__gxx_personality_v0",
                                      "__gnat_personality_v0", "__objc_personality_v0",
                                      "__gnat_eh_personality", "rust_eh_personality"};
  for (size_t index = 0; index < COUNT_OF(names); index++)
    if (!strcmp(routine->name, names[index])) return true;
  return false;
}

bool lower_needs_handlers(const Function *function) {
  const Symbol *symbol = symbol_at(function->module, function->symbol);
  if (symbol->hints & HINT_NO_UNWIND ||
      is_idle_personality(symbol_at(function->module, symbol->personality)))
    return false;
  for (NodeId node = 1; node < function->nodes.count; node++)
    if (node_op(function, node) == OP_CALL && call_may_unwind(function, node)) return true;
  return false;
}

void lower_unwinding(Function *function, bool needs_handlers) {
  graph_sweep(function);
  clear_edges(function);
  cfg_analyze(function);
  Buffer empty = {.arena = function->scratch};
  Handlers handlers = {.actions = empty, .filters = empty};
  Numbering numbering = {function, &handlers, .known = {0}};
  for (NodeId node = 1; node < function->nodes.count; node++) {
    if (node_op(function, node) == OP_LANDING_PAD) {
      needs_handlers = true;
      lower_pad(&numbering, node);
    } else if (node_op(function, node) == OP_EXCEPTION_TYPE_ID) {
      uint32_t number = type_number(&numbering, node_operand(function, node, 0));
      graph_replace(function, node, graph_constant(function, TYPE_I32, number));
    }
  }
  if (needs_handlers)
    function->frame->handlers = arena_copy(function->scratch, &handlers, sizeof handlers);
}
