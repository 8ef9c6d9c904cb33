/* A holder is a node, a parameter, a stack slot or a variable. Pointers flow between holders
   through phis, selects, direct calls, and loads and stores whose address is just a slot or a
   variable. What is done with a pointer then spreads back against that flow. Any other use keeps
   the pointer. A holder changes at most three times, so the work is linear. */
#include "core/jit/callees.h"

typedef struct Holder {
  PointerUse use;
  bool is_ambiguous;
  uint32_t first_source; /* In `Flow.sources`, or 0. */
} Holder;

typedef struct Source {
  uint32_t holder, next;
} Source;

typedef struct Flow {
  const Module *module;
  Arena *arena;
  LIST(Holder) holders; /* From index 1. */
  LIST(Source) sources; /* The same. */
  IndexList changed;
  uint32_t *of_symbol; /* A variable's holder, or that of a function's first parameter. */
  const Function *function;
  uint32_t first_node, first_slot;
} Flow;

static bool parts_agree(const Part *first, const Part *second, uint32_t count) {
  const unsigned binding = PART_SIGN_EXTEND | PART_ZERO_EXTEND | PART_BY_VALUE | PART_STRUCT_RETURN;
  for (uint32_t i = 0; i < count; i++)
    if (first[i].type != second[i].type || (first[i].flags ^ second[i].flags) & binding ||
        (first[i].flags & PART_BY_VALUE && first[i].size != second[i].size))
      return false;
  return true;
}

bool signatures_agree(const Signature *first, const Signature *second) {
  return first->argument_count == second->argument_count &&
         first->result_count == second->result_count &&
         !((first->flags ^ second->flags) & SIGNATURE_VARIADIC) &&
         parts_agree(first->arguments, second->arguments, first->argument_count) &&
         parts_agree(first->results, second->results, first->result_count);
}

static uint32_t add_holders(Flow *flow, uint32_t count) {
  uint32_t first = flow->holders.count;
  LIST_RESERVE(flow->arena, flow->holders, (size_t)first + count);
  while (count--) flow->holders.items[flow->holders.count++] = (Holder){0};
  return first;
}

static void learn(Flow *flow, uint32_t index, Holder news) {
  Holder *holder = &flow->holders.items[index], before = *holder;
  SignatureId old = before.use.signature, called = news.use.signature;
  if (!old) holder->use.signature = called;
  if (news.is_ambiguous ||
      (old && called &&
       !signatures_agree(signature_at(flow->module, old), signature_at(flow->module, called))))
    holder->is_ambiguous = true;
  if (news.use.is_kept) holder->use.is_kept = true;
  if (holder->use.signature != old || holder->is_ambiguous != before.is_ambiguous ||
      holder->use.is_kept != before.use.is_kept)
    LIST_PUSH(flow->arena, flow->changed, index);
}

static void keep(Flow *flow, uint32_t holder) {
  learn(flow, holder, (Holder){.use.is_kept = true});
}

static void add_flow(Flow *flow, uint32_t from, uint32_t to) {
  LIST_PUSH(flow->arena, flow->sources, (Source){from, flow->holders.items[to].first_source});
  flow->holders.items[to].first_source = flow->sources.count - 1;
}

/* The slot or the variable that has this address, or 0. */
static uint32_t holder_at(const Flow *flow, NodeId address) {
  const Node *node = node_at(flow->function, address);
  if (node->op == OP_FRAME_SLOT) return flow->first_slot + node->attribute;
  bool is_variable = node->op == OP_GLOBAL_ADDRESS &&
                     symbol_at(flow->module, node->attribute)->kind == SYMBOL_VARIABLE;
  return is_variable ? flow->of_symbol[node->attribute] : 0;
}

/* The value goes to a holder or, if that is 0, anywhere. */
static void pass(Flow *flow, NodeId value, uint32_t to) {
  if (!value || node_type(flow->function, value) != TYPE_POINTER) return;
  if (node_op(flow->function, value) == OP_FRAME_SLOT)
    keep(flow, holder_at(flow, value));
  else if (to)
    add_flow(flow, flow->first_node + value, to);
  else
    keep(flow, flow->first_node + value);
}

static void follow_call(Flow *flow, NodeId call) {
  const Function *function = flow->function;
  const Node *node = node_at(function, call);
  NodeId target = node_operand(function, call, 0);
  uint32_t parameters = 0;
  if (node_op(function, target) == OP_GLOBAL_ADDRESS) {
    SymbolId id = node_at(function, target)->attribute;
    const Symbol *callee = symbol_at(flow->module, id);
    if (callee->body &&
        signature_at(flow->module, callee->signature)->argument_count == node->count - 1U)
      parameters = flow->of_symbol[id];
  } else {
    bool is_variadic = signature_at(flow->module, node->attribute)->flags & SIGNATURE_VARIADIC;
    learn(flow, flow->first_node + target,
          (Holder){.use.signature = node->attribute, .is_ambiguous = is_variadic});
  }
  for (uint32_t i = 1; i < node->count; i++)
    pass(flow, node_operand(function, call, i), parameters ? parameters + i - 1 : 0);
}

static void follow_node(Flow *flow, NodeId id) {
  const Function *function = flow->function;
  const Node *node = node_at(function, id);
  uint32_t self = flow->first_node + id, to = 0;
  switch (node->op) {
  case OP_PARAMETER:
    add_flow(flow, flow->of_symbol[function->symbol] + node->attribute, self);
    return;
  case OP_CALL: follow_call(flow, id); return;
  case OP_STORE:
    pass(flow, node_operand(function, id, 0), holder_at(flow, node_operand(function, id, 1)));
    return;
  case OP_LOAD: {
    uint32_t from = holder_at(flow, node_operand(function, id, 0));
    if (!from) return;
    if (node->type != TYPE_POINTER) break;
    add_flow(flow, from, self);
    return;
  }
  case OP_EQ:
  case OP_NE:
  case OP_LIFETIME_START:
  case OP_LIFETIME_END: return;
  case OP_PHI:
  case OP_SELECT:
  case OP_FREEZE: to = self; break;
  default: break;
  }
  for (uint32_t i = 0; i < node->count; i++) pass(flow, node_operand(function, id, i), to);
}

static void follow_bodies(Flow *flow) {
  const Module *module = flow->module;
  Function copy = {.arena = flow->arena, .scratch = flow->arena};
  flow->function = &copy;
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    if (!symbol_at(module, id)->body) continue;
    function_copy(&copy, symbol_at(module, id)->body);
    flow->first_node = add_holders(flow, copy.nodes.count);
    flow->first_slot = add_holders(flow, copy.slots.count);
    for (BlockId block = ENTRY_BLOCK; block < copy.blocks.count; block++)
      FOR_EACH_NODE(&copy, block, node) follow_node(flow, node);
  }
  flow->function = NULL;
}

static uint32_t holder_count(const Module *module, const Symbol *symbol) {
  if (symbol->body) return signature_at(module, symbol->signature)->argument_count;
  return symbol->kind == SYMBOL_VARIABLE;
}

PointerUse *const *callees_infer(const Module *module, Arena *arena) {
  Flow flow = {.module = module, .arena = arena};
  flow.of_symbol = ARENA_ZEROED(arena, uint32_t, module->symbols.count);
  add_holders(&flow, 1);
  LIST_PUSH(arena, flow.sources, (Source){0});
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    flow.of_symbol[id] = add_holders(&flow, holder_count(module, symbol));
    /* Another definition may do anything with its parameters. */
    if (!symbol->body || symbol->linkage == LINKAGE_WEAK)
      for (uint32_t i = flow.of_symbol[id]; i < flow.holders.count; i++) keep(&flow, i);
  }
  follow_bodies(&flow);
  while (flow.changed.count) {
    Holder holder = flow.holders.items[flow.changed.items[--flow.changed.count]];
    for (uint32_t i = holder.first_source; i; i = flow.sources.items[i].next)
      learn(&flow, flow.sources.items[i].holder, holder);
  }

  PointerUse **uses = ARENA_ZEROED(arena, PointerUse *, module->symbols.count);
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    if (!symbol_at(module, id)->body) continue;
    uint32_t count = holder_count(module, symbol_at(module, id));
    uses[id] = ARENA_ARRAY(arena, PointerUse, count + 1);
    for (uint32_t i = 0; i < count; i++) {
      const Holder *holder = &flow.holders.items[flow.of_symbol[id] + i];
      uses[id][i] = holder->is_ambiguous ? (PointerUse){0} : holder->use;
    }
  }
  return uses;
}
