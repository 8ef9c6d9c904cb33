/* Hands parameters, calls, returns and variadic operations to the target's convention.

   Results that it has no registers for go through memory: the caller passes a slot as a hidden
   first argument, and the parts lie in it in order, each at its natural alignment. */
#include "core/target/convention.h"
#include "core/graph/invoke.h"

#include "core/graph/constant.h"
#include "core/lower/homes.h"
#include "core/lower/lower.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"

typedef struct Lowering {
  Function *function;
  NodeId result_address; /* Where the function's own results go, if not in registers. */
} Lowering;

NodeId convention_site(Function *function, Opcode op, const Passed *operands, uint32_t count) {
  Frame *frame = function->frame;
  NodeId *values = ARENA_ARRAY(function->scratch, NodeId, count);
  Register *registers = ARENA_ARRAY(function->scratch, Register, count);
  for (uint32_t index = 0; index < count; index++) {
    values[index] = operands[index].value;
    registers[index] = operands[index].where;
  }
  frame->has_calls |= op == OP_ABI_CALL;
  LIST_PUSH(function->scratch, frame->sites, (Site){.registers = registers});
  return graph_append(function,
                      &(Draft){(uint16_t)op, 0, TYPE_VOID, frame->sites.count - 1, count, values});
}

NodeId convention_incoming(Function *function, NodeId call, Register where, Type type) {
  BlockId cursor_block = function->cursor_block;
  NodeId cursor = function->cursor;
  graph_insert_before(function,
                      call ? node_next(function, call) : block_at(function, ENTRY_BLOCK)->first);
  NodeId value =
      graph_append(function, &(Draft){OP_ABI_INCOMING, 0, type, where, call != 0, &call});
  function->cursor_block = cursor_block;
  function->cursor = cursor;
  return value;
}

static bool returns_in_memory(const Lowering *lowering, const Signature *signature) {
  return signature->result_count > 1 && !homes_fit_results(lowering->function, signature);
}

static SignatureId with_result_address(Function *function, const Signature *signature) {
  Part *parts = ARENA_ARRAY(function->scratch, Part, signature->argument_count + 1);
  parts[0] = (Part){.type = TYPE_I64, .flags = PART_STRUCT_RETURN};
  for (uint32_t index = 0; index < signature->argument_count; index++)
    parts[index + 1] = signature->arguments[index];
  return module_signature(function->module,
                          &(Signature){.arguments = parts,
                                       .argument_count = signature->argument_count + 1,
                                       .fixed_count = signature->fixed_count + 1,
                                       .flags = signature->flags});
}

/* Returns the part's offset, and moves `*end` past it. */
static int64_t place_result(const Part *part, uint64_t *end) {
  uint64_t offset = align_up(*end, (uint64_t)1 << bit_length(type_bytes(part->type) - 1));
  *end = offset + type_bytes(part->type);
  return (int64_t)offset;
}

static void receive_parameters(Lowering *lowering) {
  Function *function = lowering->function;
  Signature signature = *signature_at(function->module, function->signature);
  uint32_t hidden = returns_in_memory(lowering, &signature);
  if (hidden) {
    function->signature = with_result_address(function, &signature);
    signature = *signature_at(function->module, function->signature);
  }
  NodeId *values = ARENA_ZEROED(function->scratch, NodeId, signature.argument_count);
  NodeId first = block_at(function, ENTRY_BLOCK)->first;
  graph_insert_before(function, first);
  receive_arguments(function, &signature, values);
  locations_place_arguments(function, values);
  if (hidden) lowering->result_address = values[0];
  for (NodeId node = first; node_op(function, node) == OP_PARAMETER;
       node = node_next(function, node)) {
    graph_replace(function, node, values[node_at(function, node)->attribute + hidden]);
    graph_remove(function, node);
  }
}

static void call_through_memory(Function *function, NodeId call, const Signature *signature,
                                NodeId *results) {
  uint64_t size = 0;
  for (uint32_t index = 0; index < signature->result_count; index++)
    place_result(&signature->results[index], &size);
  NodeId slot = graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, size, 4, 0));
  NodeId *operands = ARENA_ARRAY(function->scratch, NodeId, signature->argument_count + 2);
  operands[0] = node_operand(function, call, 0);
  operands[1] = slot;
  for (uint32_t index = 0; index < signature->argument_count; index++)
    operands[index + 2] = node_operand(function, call, index + 1);
  lower_make_call(function, 0, with_result_address(function, signature), operands, NULL);
  size = 0;
  for (uint32_t index = 0; index < signature->result_count; index++) {
    const Part *part = &signature->results[index];
    results[index] =
        graph_load(function, part->type, graph_offset(function, slot, place_result(part, &size)),
                   trailing_zeros(type_bytes(part->type)));
  }
}

static void remove_tail(Function *function, NodeId call, NodeId ret) {
  for (NodeId node = ret; node != call;) {
    NodeId previous = node_previous(function, node);
    graph_remove(function, node);
    node = previous;
  }
  graph_remove(function, call);
}

/* No call is optimised away after this point. */
static void report_unwanted_call(const Function *function, NodeId call) {
  const Node *address = node_at(function, node_operand(function, call, 0));
  if (address->op != OP_GLOBAL_ADDRESS) return;
  const Symbol *callee = symbol_at(function->module, address->attribute);
  if (callee->call_error)
    function_fail(function, "call to @%s, which is marked dontcall-error: %s", callee->name,
                  callee->call_error);
  if (callee->call_warning)
    function_warn(function, "call to @%s, which is marked dontcall-warn: %s", callee->name,
                  callee->call_warning);
}

static void lower_call(const Lowering *lowering, NodeId call) {
  Function *function = lowering->function;
  Signature signature = *signature_at(function->module, node_at(function, call)->attribute);
  if (UNLIKELY(signature.flags & SIGNATURE_ASSEMBLY)) {
    lower_assembly_site(function, call);
    return;
  }
  NodeId *results = ARENA_ZEROED(function->scratch, NodeId, signature.result_count);
  uint32_t flags = symbol_at(function->module, function->symbol)->flags;
  bool must_tail = signature.flags & SIGNATURE_MUST_TAIL;
  report_unwanted_call(function, call);
  /* A `longjmp` from the callee needs this frame. */
  bool frame_may_go = must_tail || !(flags & (SYMBOL_CALLS_RETURNS_TWICE | SYMBOL_NO_TAIL_CALLS));
  NodeId ret = frame_may_go && !lowering->result_address ? lower_tail_return(function, call) : 0;
  graph_insert_before(function, call);
  if (returns_in_memory(lowering, &signature)) {
    call_through_memory(function, call, &signature, results);
  } else if (send_call(function, call, &signature, ret != 0, results)) {
    remove_tail(function, call, ret);
    return;
  }
  if (must_tail) function_fail(function, "a 'musttail' call cannot be made as a tail call");
  lower_replace_call(function, call, results, signature.result_count);
}

static void lower_return(const Lowering *lowering, NodeId ret) {
  Function *function = lowering->function;
  Signature signature = *signature_at(function->module, function->signature);
  graph_insert_before(function, ret);
  if (lowering->result_address) {
    uint64_t size = 0;
    for (uint32_t index = 0; index < node_at(function, ret)->count; index++) {
      NodeId value = node_operand(function, ret, index);
      int64_t offset = place_result(&(Part){.type = node_type(function, value)}, &size);
      if (!node_is_undefined(function, value))
        graph_store(function, value, graph_offset(function, lowering->result_address, offset), 0);
    }
    BlockId block = node_at(function, ret)->block;
    graph_remove(function, ret);
    graph_insert_at_end(function, block);
    ret = make_terminator(function, OP_RET, 0);
    graph_insert_before(function, ret);
  }
  send_results(function, ret, &signature);
  graph_remove(function, ret);
}

/* Nodes that are made meanwhile are reached too, since they come last in the array. */
static void lower_operations(const Lowering *lowering, uint32_t copy_pieces, IndexList *returns) {
  Function *function = lowering->function;
  Frame *frame = function->frame;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    switch (node_op(function, node)) {
    case OP_CALL: lower_call(lowering, node); break;
    case OP_RET: LIST_PUSH(function->scratch, *returns, node); break;
    case OP_MEMCPY: lower_block_operation(function, node, copy_pieces); break;
    case OP_VA_START:
      graph_insert_before(function, node);
      receive_variadic(function, node_operand(function, node, 0));
      graph_remove(function, node);
      break;
    case OP_VA_COPY:
      graph_insert_before(function, node);
      homes_copy(function, node_operand(function, node, 0), node_operand(function, node, 1),
                 function->module->target->tables->convention->list_bytes, 3);
      graph_remove(function, node);
      break;
    case OP_DYNAMIC_ALLOCA:
    case OP_STACKRESTORE: frame->has_dynamic_alloca = frame->uses_frame_pointer = true; break;
    case OP_INDIRECTBR:
      block_at(function, node_at(function, node)->block)->computes_jump = true;
      break;
    case OP_FRAMEADDRESS: frame->uses_frame_pointer = true; break;
    default: break;
    }
  }
}

void lower_convention(Function *function, uint32_t copy_pieces) {
  Lowering lowering = {.function = function};
  function->frame = ARENA_ZEROED(function->scratch, Frame, 1);
  uint32_t flags = symbol_at(function->module, function->symbol)->flags;
  function->frame->uses_frame_pointer = flags & SYMBOL_FRAME_POINTER;
  bool unwinds = function_has_personality(function);
  bool needs_handlers = unwinds && lower_needs_handlers(function);
  receive_parameters(&lowering);
  /* Returns wait until every tail call has claimed its own. */
  IndexList returns = {0};
  lower_operations(&lowering, copy_pieces, &returns);
  for (uint32_t index = 0; index < returns.count; index++)
    if (node_op(function, returns.items[index]) == OP_RET)
      lower_return(&lowering, returns.items[index]);
  if (flags & SYMBOL_FRAME_POINTER_IF_CALLS && function->frame->has_calls)
    function->frame->uses_frame_pointer = true;
  if (function->frame->has_assembly) lower_check_assembly(function);
  if (unwinds) lower_unwinding(function, needs_handlers);
  graph_sweep(function);
}
