/* The System V calling convention, for the parts that LLVM IR spells out. The front end has already
   classified C's aggregates: each is a few scalars, or a pointer to a copy that goes on the stack.
 */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/support/bits.h"
#include "targets/x86-64/frame.h"

const Register x86_argument_gprs[ARGUMENT_GPR_COUNT] = {X86_64_REGISTER_RDI, X86_64_REGISTER_RSI,
                                                        X86_64_REGISTER_RDX, X86_64_REGISTER_RCX,
                                                        X86_64_REGISTER_R8,  X86_64_REGISTER_R9};

/* The ABI has two of each. The others are LLVM's, for results that C cannot express. */
static const Register result_gprs[] = {RAX, X86_64_REGISTER_RDX, X86_64_REGISTER_RCX};
enum { RESULT_XMM_COUNT = 4 };

enum { VA_LIST_BYTES = 24, SAVE_AREA_BYTES = ARGUMENT_GPR_COUNT * 8 + ARGUMENT_XMM_COUNT * 16 };

/* A register, or else an offset among the arguments on the stack. */
typedef struct Home {
  Register where;
  int64_t offset;
} Home;

static bool goes_in_xmm(Type type) { return type_is_float(type) || type_is_vector(type); }

static bool is_wide(Type type) { return type_total_bits(type) > 128; }

static Home on_stack(ArgumentUse *use, uint64_t size, unsigned alignment_log2) {
  if (alignment_log2 < 3) alignment_log2 = 3;
  if (alignment_log2 > use->stack_alignment_log2) use->stack_alignment_log2 = alignment_log2;
  uint64_t offset = align_up(use->stack_bytes, (uint64_t)1 << alignment_log2);
  use->stack_bytes = offset + align_up(size, 8);
  return (Home){NO_REGISTER, (int64_t)offset};
}

static bool is_later_word(const Signature *signature, uint32_t index) {
  unsigned both = PART_SPLIT | PART_CONTINUES;
  return index < signature->argument_count && (signature->arguments[index].flags & both) == both;
}

/* An i128 is never divided between a register and the stack. */
static bool starts_pair(const Signature *signature, uint32_t index) {
  return (signature->arguments[index].flags & (PART_SPLIT | PART_CONTINUES)) == PART_SPLIT &&
         is_later_word(signature, index + 1) && !is_later_word(signature, index + 2);
}

static Home *assign_arguments(Function *function, const Signature *signature, ArgumentUse *use) {
  Home *homes = ARENA_ARRAY(function->scratch, Home, signature->argument_count);
  *use = (ArgumentUse){0};
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    if (part->flags & PART_BY_VALUE) {
      homes[index] = on_stack(use, part->size, part->alignment_log2);
    } else if (goes_in_xmm(part->type)) {
      /* The area that `va_arg` reads has no room for an upper half. */
      bool fits = use->xmms < ARGUMENT_XMM_COUNT &&
                  !(is_wide(part->type) && index >= signature->fixed_count);
      uint32_t bytes = type_bytes(part->type);
      homes[index] = fits ? (Home){(Register)(XMM0 + use->xmms++), 0}
                          : on_stack(use, bytes, trailing_zeros(bytes));
    } else if (use->gprs + 2 > ARGUMENT_GPR_COUNT && starts_pair(signature, index)) {
      homes[index++] = on_stack(use, 8, 4);
      homes[index] = on_stack(use, 8, 3);
    } else {
      homes[index] = use->gprs < ARGUMENT_GPR_COUNT ? (Home){x86_argument_gprs[use->gprs++], 0}
                                                    : on_stack(use, 8, 3);
    }
  }
  return homes;
}

/* `NO_REGISTER` once they run out. */
static Register next_result_register(ArgumentUse *use, Type type) {
  if (goes_in_xmm(type))
    return use->xmms < RESULT_XMM_COUNT ? (Register)(XMM0 + use->xmms++) : NO_REGISTER;
  return use->gprs < COUNT_OF(result_gprs) ? result_gprs[use->gprs++] : NO_REGISTER;
}

static bool can_return(const Function *function, const Signature *signature) {
  (void)function;
  ArgumentUse use = {0};
  for (uint32_t index = 0; index < signature->result_count; index++)
    if (next_result_register(&use, signature->results[index].type) == NO_REGISTER) return false;
  return true;
}

static NodeId incoming_address(Function *function, int64_t offset) {
  CallState *state = function->frame->target_data;
  if (!state->has_incoming) {
    /* Variadic arguments lie beyond the named ones, so the size is not known. */
    state->incoming_slot = graph_add_slot(function, SLOT_INCOMING, INT32_MAX, 4, 0);
    state->has_incoming = true;
  }
  return graph_offset(function, graph_frame_slot(function, state->incoming_slot), offset);
}

static NodeId outgoing_address(Function *function, int64_t offset) {
  CallState *state = function->frame->target_data;
  if (!state->has_outgoing) {
    state->outgoing_slot = graph_add_slot(function, SLOT_OUTGOING, INT32_MAX, 4, 0);
    state->has_outgoing = true;
  }
  return graph_offset(function, graph_frame_slot(function, state->outgoing_slot), offset);
}

static unsigned stack_alignment_log2(Type type) { return type_is_vector(type) ? 4 : 3; }

static void copy_bytes(Function *function, NodeId to, NodeId from, uint64_t size,
                       unsigned alignment_log2) {
  NodeId operands[] = {to, from, graph_constant(function, TYPE_I64, (int64_t)size)};
  graph_make(function, &(Draft){.op = OP_MEMCPY,
                                .type = TYPE_VOID,
                                .attribute = access_make(8, alignment_log2, ORDERING_NONE),
                                .count = 3,
                                .operands = operands});
}

/* A larger alignment is not taken on trust: a function that calls aligns the stack itself. */
static unsigned call_alignment_log2(const Function *function) {
  uint32_t bytes = function->module->flags.stack_alignment;
  if (bytes && (bytes < 16 || bytes > 1 << 24 || !is_power_of_two(bytes)))
    function_fail(function, "a stack alignment of %u bytes is not supported", bytes);
  return bytes ? trailing_zeros(bytes) : 4;
}

static void receive(Function *function, const Signature *signature, NodeId *values) {
  CallState *state = ARENA_ZEROED(function->scratch, CallState, 1);
  function->frame->target_data = state;
  state->call_alignment_log2 = call_alignment_log2(function);
  const Home *homes = assign_arguments(function, signature, &state->received);
  function->frame->incoming_bytes = state->received.stack_bytes;
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    if (homes[index].where != NO_REGISTER) {
      values[index] = convention_incoming(function, 0, homes[index].where, part->type);
    } else {
      NodeId address = incoming_address(function, homes[index].offset);
      values[index] = part->flags & PART_BY_VALUE ? address
                                                  : graph_load(function, part->type, address,
                                                               stack_alignment_log2(part->type));
    }
    if (part->flags & PART_STRUCT_RETURN) state->struct_return = values[index];
  }
}

/* Whether a struct already lies where the callee of a jump looks for it. */
static bool is_in_place(const Function *function, NodeId address, Home home) {
  const CallState *state = function->frame->target_data;
  int64_t offset = 0;
  const Node *base = node_at(function, address_base(function, address, &offset));
  return state->has_incoming && base->op == OP_FRAME_SLOT &&
         base->attribute == state->incoming_slot && offset == home.offset;
}

/* The callee's stack arguments overwrite this function's own. A function that was given a place for
   its result must return that address, and so must the callee. */
static bool can_jump_to(const Function *function, const Signature *callee, const ArgumentUse *use,
                        const Home *homes, const NodeId *values) {
  const CallState *state = function->frame->target_data;
  const Signature *own = signature_at(function->module, function->signature);
  if (callee->flags & SIGNATURE_MUST_TAIL) {
    if (own->flags & SIGNATURE_VARIADIC)
      function_fail(function, "a musttail call that forwards variadic arguments is not supported");
    return use->stack_bytes <= state->received.stack_bytes;
  }
  if (use->stack_bytes > state->received.stack_bytes) return false;
  if (use->stack_alignment_log2 > 4 &&
      use->stack_alignment_log2 > state->received.stack_alignment_log2)
    return false;
  bool returns_address = false;
  for (uint32_t index = 0; index < callee->argument_count; index++) {
    unsigned flags = callee->arguments[index].flags;
    if (flags & PART_BY_VALUE && !is_in_place(function, values[index], homes[index])) return false;
    if (flags & PART_STRUCT_RETURN) returns_address = values[index] == state->struct_return;
  }
  return !state->struct_return || (returns_address && !callee->result_count);
}

/* Copies come first, since a large one is itself a call. */
static void store_arguments(Function *function, const Signature *signature, const Home *homes,
                            NodeId *values, bool tail) {
  NodeId (*address)(Function *, int64_t) = tail ? incoming_address : outgoing_address;
  for (uint32_t index = 0; tail && index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    if (!(part->flags & PART_BY_VALUE) || is_in_place(function, values[index], homes[index]))
      continue;
    /* The source may be among the arguments that are about to be overwritten. */
    NodeId copy =
        graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, part->size, 4, 0));
    copy_bytes(function, copy, values[index], part->size, 0);
    values[index] = copy;
  }
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    if (part->flags & PART_BY_VALUE &&
        !(tail && is_in_place(function, values[index], homes[index])))
      copy_bytes(function, address(function, homes[index].offset), values[index], part->size, 0);
  }
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    Opcode op = node_op(function, values[index]);
    if (homes[index].where != NO_REGISTER || part->flags & PART_BY_VALUE) continue;
    if (op == OP_UNDEF || op == OP_POISON) continue;
    graph_store(function, values[index], address(function, homes[index].offset),
                stack_alignment_log2(part->type));
  }
}

static void reserve_outgoing(Function *function, const ArgumentUse *use) {
  Frame *frame = function->frame;
  CallState *state = frame->target_data;
  if (use->stack_bytes > frame->outgoing_bytes) frame->outgoing_bytes = use->stack_bytes;
  unsigned wanted = use->stack_alignment_log2 > state->call_alignment_log2
                        ? use->stack_alignment_log2
                        : state->call_alignment_log2;
  if (wanted > state->outgoing_alignment_log2) state->outgoing_alignment_log2 = wanted;
  if (wanted > 4) frame->uses_frame_pointer = true;
}

static uint32_t call_notes(const Function *function, NodeId callee, const Signature *signature) {
  const Node *record = node_at(function, callee);
  uint32_t flags =
      record->op == OP_GLOBAL_ADDRESS ? symbol_at(function->module, record->attribute)->flags : 0;
  bool is_untracked =
      signature->flags & SIGNATURE_NO_BRANCH_CHECK || flags & SYMBOL_NO_BRANCH_CHECK;
  bool returns_twice = signature->flags & SIGNATURE_RETURNS_TWICE || flags & SYMBOL_RETURNS_TWICE;
  return (is_untracked ? CALL_IS_UNTRACKED : 0) | (returns_twice ? CALL_RETURNS_TWICE : 0);
}

static void add_notes(Function *function, NodeId site, uint32_t notes) {
  for (uint32_t index = 0; index < node_at(function, site)->count; index++)
    if (UNLIKELY(is_wide(node_type(function, node_operand(function, site, index)))))
      notes |= SITE_PASSES_WIDE;
  function->frame->sites.items[node_at(function, site)->attribute].notes = notes;
}

static bool call(Function *function, NodeId node, const Signature *signature, bool tail,
                 NodeId *results) {
  ArgumentUse use;
  const Home *homes = assign_arguments(function, signature, &use);
  NodeId *values = ARENA_ARRAY(function->scratch, NodeId, signature->argument_count);
  for (uint32_t index = 0; index < signature->argument_count; index++)
    values[index] = node_operand(function, node, index + 1);
  tail = tail && can_jump_to(function, signature, &use, homes, values);
  if (!tail) reserve_outgoing(function, &use);
  if (use.stack_bytes) store_arguments(function, signature, homes, values, tail);

  Passed passed[ARGUMENT_GPR_COUNT + ARGUMENT_XMM_COUNT + 2];
  uint32_t count = 0;
  passed[count++] = (Passed){node_operand(function, node, 0), NO_REGISTER};
  for (uint32_t index = 0; index < signature->argument_count; index++)
    if (homes[index].where != NO_REGISTER)
      passed[count++] = (Passed){values[index], homes[index].where};
  if (signature->flags & SIGNATURE_VARIADIC)
    passed[count++] = (Passed){graph_constant(function, TYPE_I32, use.xmms), RAX};
  NodeId site = convention_site(function, tail ? OP_ABI_TAIL_CALL : OP_ABI_CALL, passed, count);
  add_notes(function, site, call_notes(function, passed[0].value, signature));

  ArgumentUse returned = {0};
  for (uint32_t index = 0; !tail && index < signature->result_count; index++) {
    Type type = signature->results[index].type;
    results[index] =
        convention_incoming(function, site, next_result_register(&returned, type), type);
  }
  return tail;
}

static void leave(Function *function, NodeId ret, const Signature *signature) {
  const CallState *state = function->frame->target_data;
  Passed passed[COUNT_OF(result_gprs) + RESULT_XMM_COUNT];
  ArgumentUse use = {0};
  uint32_t count = 0;
  for (; count < signature->result_count; count++) {
    Register where = next_result_register(&use, signature->results[count].type);
    passed[count] = (Passed){node_operand(function, ret, count), where};
  }
  if (state->struct_return && !use.gprs) passed[count++] = (Passed){state->struct_return, RAX};
  add_notes(function, convention_site(function, OP_ABI_RETURN, passed, count), 0);
}

/* A `va_list` is two offsets into the save area, the next stack argument, and that area. */
static void start_variadic(Function *function, NodeId list) {
  CallState *state = function->frame->target_data;
  if (!state->has_variadic) {
    state->variadic_slot = graph_add_slot(function, SLOT_LOCAL, SAVE_AREA_BYTES, 4, 0);
    state->has_variadic = true;
  }
  const ArgumentUse *use = &state->received;
  int64_t gpr_offset = (int64_t)use->gprs * 8, xmm_offset = ARGUMENT_GPR_COUNT * 8 + use->xmms * 16;
  graph_store(function, graph_constant(function, TYPE_I32, gpr_offset), list, 2);
  NodeId fields[] = {graph_constant(function, TYPE_I32, xmm_offset),
                     incoming_address(function, (int64_t)use->stack_bytes),
                     graph_frame_slot(function, state->variadic_slot)};
  for (unsigned index = 0; index < COUNT_OF(fields); index++)
    graph_store(function, fields[index], graph_offset(function, list, 4 << index), 2);
}

static void copy_variadic(Function *function, NodeId to, NodeId from) {
  copy_bytes(function, to, from, VA_LIST_BYTES, 3);
}

const Convention x86_convention = {receive, call, leave, start_variadic, copy_variadic, can_return};
