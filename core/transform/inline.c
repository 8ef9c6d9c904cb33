/*   head: ...; r = call f(a); rest     =>    head: ...; jump f's entry
                                              f's blocks, where each `ret v` is a jump to tail
                                              tail: r = phi(v, ...); rest                        */
#include "core/transform/inline.h"
#include "core/analysis/object.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/debug_info.h"
#include "core/graph/invoke.h"
#include "core/target/processor.h"
#include "core/transform/summary.h"

SymbolId inline_callee(const Function *caller, NodeId call) {
  return node_op(caller, call) == OP_CALL
             ? inline_function_at(caller, node_operand(caller, call, 0))
             : 0;
}

SymbolId inline_function_at(const Function *caller, NodeId node) {
  const Node *address = node_at(caller, node);
  if (address->op != OP_GLOBAL_ADDRESS) return 0;
  const Symbol *symbol = symbol_at(caller->module, address->attribute);
  bool is_fixed_alias = symbol->kind == SYMBOL_ALIAS && !symbol->alias_offset &&
                        !symbol_is_interposable(caller->module, symbol);
  SymbolId callee = is_fixed_alias ? symbol->aliasee : address->attribute;
  return symbol_at(caller->module, callee)->kind == SYMBOL_FUNCTION ? callee : 0;
}

const Function *inline_body(const Module *module, SymbolId symbol) {
  const Symbol *callee = symbol_at(module, symbol);
  if (!callee->body) return callee->copy;
  return symbol_is_interposable(module, callee) ? NULL : callee->body;
}

static bool parts_agree(const Part *passed, const Part *taken, uint32_t count) {
  for (uint32_t index = 0; index < count; index++)
    if (passed[index].type != taken[index].type ||
        (passed[index].flags ^ taken[index].flags) & PART_BY_VALUE ||
        (taken[index].flags & PART_BY_VALUE && passed[index].size != taken[index].size))
      return false;
  return true;
}

const char *inline_check_signature(const Function *caller, NodeId call) {
  const Module *module = caller->module;
  const Signature *passed = signature_at(module, node_at(caller, call)->attribute);
  const Signature *taken =
      signature_at(module, symbol_at(module, inline_callee(caller, call))->signature);
  if (taken->flags & SIGNATURE_VARIADIC) return "the callee is variadic";
  if (passed->argument_count != taken->argument_count ||
      passed->result_count != taken->result_count ||
      !parts_agree(passed->arguments, taken->arguments, taken->argument_count) ||
      !parts_agree(passed->results, taken->results, taken->result_count))
    return "the call and the callee have different signatures";
  return NULL;
}

const char *inline_check_call(const Function *caller, NodeId call) {
  const Module *module = caller->module;
  SymbolId id = inline_callee(caller, call);
  if (!id) return "it is no call of a known function";
  const Symbol *callee = symbol_at(module, id), *host = symbol_at(module, caller->symbol);
  if (!inline_body(module, id))
    return callee->body ? "another definition may take the callee's place"
                        : "the callee has no body";
  const Signature *passed = signature_at(module, node_at(caller, call)->attribute);
  if (callee->call_error || callee->call_warning) return "a call of it must be reported";
  if (caller->is_protected && callee->protection)
    return "the callee wants a stack protector, and those have been placed";
  if (passed->flags & SIGNATURE_MUST_TAIL) return "it must be a tail call";
  if (callee->flags & (SYMBOL_CALLS_RETURNS_TWICE | SYMBOL_RETURNS_TWICE))
    return "the callee may return twice";
  /* The caller may be the one that sets the canary's value. */
  if (callee->protection && !host->protection)
    return "the callee has a stack protector, and the caller must not";
  if (callee->personality && host->personality && callee->personality != host->personality)
    return "the callee has another personality";
  unsigned constraints = SYMBOL_NO_BUILTIN | SYMBOL_NO_IMPLICIT_FLOAT | SYMBOL_NO_JUMP_TABLES;
  if (!processor_can_inline(module, host, callee) || callee->flags & ~host->flags & constraints)
    return "the callee asks for other code than the caller does";
  return inline_check_signature(caller, call);
}

/* Its selector could not be told from that of a filter of the caller's. */
static bool lets_types_pass(const Function *body, NodeId pad) {
  for (uint32_t index = 0; index < node_at(body, pad)->count; index++)
    if (clause_filter_length(body, node_operand(body, pad, index)) > 1) return true;
  return false;
}

const char *inline_check_body(const Function *body) {
  for (BlockId block = ENTRY_BLOCK; block < body->blocks.count; block++)
    if (block_at(body, block)->address_taken) return "the callee takes the address of a block";
  for (NodeId id = 1; id < body->nodes.count; id++) {
    const Node *node = node_at(body, id);
    if (node->op == OP_FRAMEADDRESS || node->op == OP_RETURNADDRESS)
      return "the callee looks at its own frame";
    if (node->op == OP_LANDING_PAD && lets_types_pass(body, id))
      return "the callee has a filter that lets some exceptions pass";
    if (node->op == OP_CALL &&
        signature_at(body->module, node->attribute)->flags & SIGNATURE_MUST_TAIL)
      return "the callee makes a call that must be a tail call";
  }
  return NULL;
}

typedef struct Inlining {
  Copier *copier;
  Function *caller;
  const Function *body;
  NodeId call;
  IndexList scoped;   /* The slots whose lifetime is the call. */
  NodeId saved_stack; /* If the callee allocates on the stack as it runs. */
} Inlining;

static NodeId add_effect(Function *function, Opcode op, Type type, NodeId operand) {
  return graph_append(function, &(Draft){(uint16_t)op, 0, type, 0, operand != 0, &operand});
}

static NodeId open_slot(Inlining *inlining, uint32_t slot) {
  NodeId address = graph_frame_slot(inlining->caller, slot);
  add_effect(inlining->caller, OP_LIFETIME_START, TYPE_VOID, address);
  LIST_PUSH(inlining->caller->scratch, inlining->scoped, address);
  return address;
}

/* The frames of callees share their room, as they did when they were called. */
static void open_frame(Inlining *inlining) {
  Function *caller = inlining->caller;
  const Function *body = inlining->body;
  bool *has_start = ARENA_ZEROED(caller->scratch, bool, body->slots.count);
  for (NodeId id = 1; id < body->nodes.count; id++) {
    if (node_op(body, id) == OP_DYNAMIC_ALLOCA && !inlining->saved_stack)
      inlining->saved_stack = add_effect(caller, OP_STACKSAVE, TYPE_POINTER, 0);
    if (node_op(body, id) != OP_LIFETIME_START) continue;
    const Node *address = node_at(body, node_operand(body, id, 0));
    if (address->op == OP_FRAME_SLOT) has_start[address->attribute] = true;
  }
  IndexList *copies = &inlining->copier->slots;
  uint32_t unused = UINT32_MAX; /* One stands for all that were promoted. */
  copies->count = 0;
  for (uint32_t slot = 0; slot < body->slots.count; slot++) {
    SlotKind kind = body->slots.items[slot].kind;
    uint32_t copy = kind == SLOT_UNUSED && unused != UINT32_MAX ? unused : caller->slots.count;
    if (copy == caller->slots.count)
      LIST_PUSH(caller->arena, caller->slots, body->slots.items[slot]);
    LIST_PUSH(caller->scratch, *copies, copy);
    if (kind == SLOT_UNUSED) unused = copy;
    if (kind == SLOT_LOCAL && !has_start[slot]) open_slot(inlining, copy);
  }
}

static NodeId copy_argument(Inlining *inlining, NodeId source, const Part *part) {
  Function *caller = inlining->caller;
  uint32_t slot = graph_add_slot(caller, SLOT_LOCAL, part->size, part->alignment_log2, 0);
  NodeId operands[] = {open_slot(inlining, slot), source,
                       graph_constant(caller, TYPE_I64, part->size)};
  graph_append(caller,
               &(Draft){OP_MEMCPY, 0, TYPE_VOID, access_make(0, 0, ORDERING_NONE), 3, operands});
  return operands[0];
}

static void pass_arguments(Inlining *inlining) {
  const Function *body = inlining->body;
  Function *caller = inlining->caller;
  const Signature *signature = signature_at(caller->module, body->signature);
  FOR_EACH_NODE(body, ENTRY_BLOCK, parameter) {
    if (node_op(body, parameter) != OP_PARAMETER) break;
    uint32_t index = node_at(body, parameter)->attribute;
    NodeId value = node_operand(caller, inlining->call, index + 1);
    /* A parameter is one value, however often it is used. */
    if (node_op(caller, value) == OP_UNDEF)
      value = graph_constant(caller, node_type(caller, value), 0);
    if (signature->arguments[index].flags & PART_BY_VALUE)
      value = copy_argument(inlining, value, &signature->arguments[index]);
    copier_map(inlining->copier, parameter, value);
  }
}

/* A tail call promises to leave its caller's slots alone, which now are more. */
static void finish_block(const Inlining *inlining, BlockId block, BlockId tail,
                         const NodeId *results) {
  Function *caller = inlining->caller;
  bool keeps_tails = node_at(caller, inlining->call)->flags & FLAG_TAIL &&
                     !inlining->scoped.count && !inlining->saved_stack;
  block_at(caller, block)->cold |= block_at(caller, tail)->cold;
  FOR_EACH_NODE(caller, block, node) {
    if (node_op(caller, node) == OP_CALL && !keeps_tails) graph_set_flags(caller, node, 0);
  }
  NodeId ret = block_at(caller, block)->last;
  if (node_op(caller, ret) != OP_RET) return;
  for (uint32_t index = 0; index < node_at(caller, ret)->count; index++)
    graph_add_operand(caller, results[index], node_operand(caller, ret, index));
  graph_remove(caller, ret);
  cfg_add_jump(caller, block, tail);
}

static void replace_results(Function *caller, NodeId call, const NodeId *results, uint32_t count) {
  if (count == 1) graph_replace(caller, call, results[0]);
  while (node_at(caller, call)->first_use) {
    NodeId part = caller->uses.items[node_at(caller, call)->first_use].user;
    graph_replace(caller, part, results[node_at(caller, part)->attribute]);
    graph_remove(caller, part);
  }
  graph_remove(caller, call);
}

/* The callee's slots keep the protection that they had. */
static void inherit_requests(Symbol *host, const Symbol *callee) {
  if (callee->protection > host->protection) host->protection = callee->protection;
  if (callee->protection && callee->buffer_size < host->buffer_size)
    host->buffer_size = callee->buffer_size;
  if (callee->probe_interval &&
      (!host->probe_interval || callee->probe_interval < host->probe_interval))
    host->probe_interval = callee->probe_interval;
  if (callee->personality) host->personality = callee->personality;
  if (callee->nesting >= host->nesting) host->nesting = callee->nesting + 1;
  host->flags |= callee->flags & (SYMBOL_NO_MERGE | SYMBOL_NO_RED_ZONE | SYMBOL_NULL_IS_VALID);
  /* A loop that need not end may not be taken for one that must. */
  if (!(callee->hints & (HINT_MUST_PROGRESS | HINT_WILL_RETURN)))
    host->hints &= ~(uint32_t)HINT_MUST_PROGRESS;
}

/* A function without locations gets them only here, so that no other pays for them. */
static void locate_in_stand_in(Function *function) {
  DebugId entry = debug_stand_in(function->module, function->symbol);
  if (!entry || function_has_locations(function)) return;
  locations_begin(function, entry);
  LocationId opening = locations_add(function, (SourceLocation){.scope = entry});
  for (NodeId id = 1; id < function->nodes.count; id++)
    if (node_at(function, id)->block) graph_set_location(function, id, opening);
}

static void unwind_to_pad(const Inlining *inlining) {
  Function *caller = inlining->caller;
  const IndexList *order = &inlining->body->order;
  IndexList blocks = {0};
  for (uint32_t rank = 0; rank < order->count; rank++)
    LIST_PUSH(caller->scratch, blocks, copier_block(inlining->copier, order->items[rank]));
  BlockId site = node_at(caller, inlining->call)->block;
  inline_unwinding(caller, site, &blocks, inlining->saved_stack);
  invoke_drop(caller, site);
}

BlockId inline_call(Copier *copier, NodeId call, const Function *body) {
  Function *caller = copier->to;
  Inlining inlining = {.copier = copier, .caller = caller, .body = body, .call = call};
  inherit_requests(symbol_at(caller->module, caller->symbol),
                   symbol_at(caller->module, body->symbol));
  locate_in_stand_in(caller);
  if (!node_location(caller, call)) graph_set_location(caller, call, LOCATION_OPENING);
  copier_begin(copier, body);
  graph_insert_before(caller, call);
  open_frame(&inlining);
  copier_inline_at(copier, node_location(caller, call));
  pass_arguments(&inlining);
  BlockId head = node_at(caller, call)->block, tail = cfg_split_block(caller, call);
  copier_copy(copier, body->order.items, body->order.count);
  caller->locations.latest = node_location(caller, call);
  cfg_add_jump(caller, head, copier_block(copier, ENTRY_BLOCK));

  /* A copy, since calls that get a pad add signatures. */
  Signature signature = *signature_at(caller->module, body->signature);
  NodeId *results = ARENA_ARRAY(caller->scratch, NodeId, signature.result_count);
  for (uint32_t index = 0; index < signature.result_count; index++)
    results[index] = graph_phi(caller, tail, signature.results[index].type, 0);
  for (uint32_t rank = 0; rank < body->order.count; rank++)
    finish_block(&inlining, copier_block(copier, body->order.items[rank]), tail, results);
  if (call_is_invoked(caller, call)) unwind_to_pad(&inlining);

  graph_insert_before(caller, call);
  for (uint32_t index = 0; index < inlining.scoped.count; index++)
    add_effect(caller, OP_LIFETIME_END, TYPE_VOID, inlining.scoped.items[index]);
  if (inlining.saved_stack) add_effect(caller, OP_STACKRESTORE, TYPE_VOID, inlining.saved_stack);
  replace_results(caller, call, results, signature.result_count);
  return tail;
}

const Function *inline_unpack(Function *caller, SymbolId callee) {
  if (!caller->callee) {
    caller->callee = ARENA_ARRAY(caller->scratch, Function, 1);
    *caller->callee = (Function){.arena = caller->scratch, .scratch = caller->scratch};
  }
  if (caller->callee->symbol != callee) {
    function_copy(caller->callee, inline_body(caller->module, callee));
    caller->callee->module = caller->module;
    cfg_analyze(caller->callee);
  }
  return caller->callee;
}

const char *inline_check_request(Function *caller, NodeId call) {
  if (node_at(caller, call)->marks & MARK_TO_INLINE) return "it is going to be inlined already";
  const char *obstacle = inline_check_call(caller, call);
  if (obstacle) return obstacle;
  uint32_t own = signature_at(caller->module, node_at(caller, call)->attribute)->flags;
  uint32_t hints = own & (HINT_ALWAYS_INLINE | HINT_NO_INLINE) ? own : call_hints(caller, call);
  if (hints & HINT_NO_INLINE) return "it is marked noinline";
  return summary_of(caller, inline_callee(caller, call))->obstacle;
}

void inline_request(Function *caller, NodeId call) {
  node_at(caller, call)->marks |= MARK_TO_INLINE;
  caller->growth += summary_of(caller, inline_callee(caller, call))->size;
  LIST_PUSH(caller->scratch, caller->to_inline, call);
}

/* Backward, so that what follows a call moves to a new block only once. */
void inline_requested(Function *caller) {
  Copier copier = {.to = caller};
  while (caller->to_inline.count) {
    NodeId call = caller->to_inline.items[--caller->to_inline.count];
    node_at(caller, call)->marks &= (uint8_t)~MARK_TO_INLINE;
    if (!inline_check_request(caller, call))
      inline_call(&copier, call, inline_unpack(caller, inline_callee(caller, call)));
  }
  cfg_analyze(caller);
}
