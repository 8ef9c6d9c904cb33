/* The caller's side of a declared convention, and returns. */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/lower/homes.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"

typedef struct Sender {
  Function *function;
  const Signature *signature;
  Homes homes;
  SlotKind area; /* After a jump, the callee has this function's own. */
  NodeId *values, *words;
} Sender;

static NodeId local_copy(Function *function, NodeId from, const Part *part) {
  unsigned alignment_log2 = part->alignment_log2;
  bool is_aligned = alignment_log2 <= STACK_ALIGNMENT_LOG2;
  uint64_t slack = is_aligned ? 0 : ((uint64_t)1 << alignment_log2) - 1;
  NodeId copy = graph_frame_slot(
      function, graph_add_slot(function, SLOT_LOCAL, part->size + slack, STACK_ALIGNMENT_LOG2, 0));
  if (!is_aligned)
    copy = graph_binary_constant(function, OP_BAND, graph_offset(function, copy, (int64_t)slack),
                                 (int64_t)~slack);
  homes_copy(function, copy, from, part->size, 0);
  return copy;
}

static void send_copy(Sender *sender, NodeId address, unsigned alignment_log2, Home home) {
  Function *function = sender->function;
  if (alignment_log2 > 3) alignment_log2 = 3;
  uint64_t done = 0;
  for (; done < home.size && home.place + done < sender->homes.window; done += WORD_BYTES) {
    NodeId from = graph_offset(function, address, (int64_t)done);
    if (home.size - done < WORD_BYTES) {
      /* A whole word would reach past the object. */
      NodeId padded =
          graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, WORD_BYTES, 3, 0));
      homes_copy(function, padded, from, home.size - done, alignment_log2);
      from = padded;
    }
    sender->words[(home.place + done) / WORD_BYTES] =
        graph_load(function, TYPE_I64, from, alignment_log2);
  }
  if (done >= home.size) return;
  NodeId to = homes_address(function, sender->area, (int64_t)(home.offset + done));
  homes_copy(function, to, graph_offset(function, address, (int64_t)done), home.size - done,
             alignment_log2);
}

static NodeId first_word(Function *function, NodeId vector) {
  NodeId operands[] = {graph_unary(function, OP_BITCAST, type_vector(TYPE_DOUBLE, 2), vector),
                       graph_constant(function, TYPE_I32, 0)};
  return graph_make(function, &(Draft){.op = OP_EXTRACTELEMENT,
                                       .type = TYPE_DOUBLE,
                                       .count = COUNT_OF(operands),
                                       .operands = operands});
}

/* Passes the value on the stack, or in the window. */
static void send_value(Sender *sender, NodeId value, Home home) {
  Function *function = sender->function;
  Type type = node_type(function, value);
  if (home.place >= sender->homes.window || type_is_vector(type)) {
    NodeId address = homes_address(function, sender->area, (int64_t)home.offset);
    unsigned alignment_log2 = trailing_zeros(home.offset | 1U << STACK_ALIGNMENT_LOG2);
    if (home.size >= type_bytes(type))
      graph_store(function, value, address, alignment_log2);
    else if (type_is_vector(type))
      graph_store(function, first_word(function, value), address, alignment_log2);
    else
      make_store(function, graph_unary(function, OP_BITCAST, TYPE_I32, value), address,
                 access_make(8 * (unsigned)home.size, alignment_log2, ORDERING_NONE), 0);
    if (home.place < sender->homes.window) send_copy(sender, address, 3, home);
    return;
  }
  NodeId *word = &sender->words[home.place / WORD_BYTES];
  if (type_is_float(type)) {
    value = graph_unary(function, OP_BITCAST, type_integer(type_bits(type)), value);
    value = graph_resize(function, OP_ZEXT, TYPE_I64, value);
    if (home.place % WORD_BYTES) value = graph_binary_constant(function, OP_SHL, value, 32);
    if (*word) value = graph_binary(function, OP_BOR, *word, value);
  }
  *word = value;
}

/* Whether a struct already lies where the callee of a jump looks for it. */
static bool is_in_place(const Sender *sender, uint32_t index) {
  Home home = sender->homes.parts[index];
  return home.is_copied && home.place >= sender->homes.window &&
         homes_is_incoming(sender->function, sender->values[index], (int64_t)home.offset);
}

/* Copies of structs among the arguments that are being overwritten are not worth the care, unless
   the jump is required. */
static bool can_pass_structs(const Sender *sender) {
  const Signature *signature = sender->signature;
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    if (!(signature->arguments[index].flags & PART_BY_VALUE)) continue;
    if (sender->homes.rules->by_reference) return false;
    if (sender->homes.stack_bytes && !(signature->flags & SIGNATURE_MUST_TAIL) &&
        !is_in_place(sender, index))
      return false;
  }
  return true;
}

/* A function that was given a place for its result may have to return that address, and so must the
   callee. */
static bool returns_same_address(const Sender *sender) {
  const CallState *state = sender->function->frame->target_data;
  const Signature *signature = sender->signature;
  if (!state->struct_return || sender->homes.rules->returned_address == NO_REGISTER ||
      signature->flags & SIGNATURE_MUST_TAIL)
    return true;
  for (uint32_t index = 0; index < signature->argument_count; index++)
    if (signature->arguments[index].flags & PART_STRUCT_RETURN)
      return sender->values[index] == state->struct_return && !signature->result_count;
  return false;
}

static unsigned extended_results(const Signature *signature) {
  unsigned count = 0;
  for (uint32_t index = 0; index < signature->result_count; index++)
    count += signature->results[index].type == TYPE_EXTENDED;
  return count;
}

/* The templates of a call and of a return move such results, by way of the scratch bytes. */
static uint32_t note_extended_results(Function *function, unsigned count) {
  if (count) frame_reserve_scratch(function);
  return count << SITE_EXTENDED_RESULTS;
}

/* The callee must make do with the room of this function's own stack arguments. */
static bool can_jump(const Sender *sender, NodeId callee) {
  const Function *function = sender->function;
  const Homes *homes = &sender->homes;
  const Homes *own = &((const CallState *)function->frame->target_data)->received;
  const Node *address = node_at(function, callee);
  if (sender->signature->flags & SIGNATURE_MUST_TAIL &&
      signature_at(function->module, function->signature)->flags & SIGNATURE_VARIADIC)
    function_fail(function, "a musttail call that forwards variadic arguments is not supported");
  if (homes->rules->jumps_within_module &&
      (address->op != OP_GLOBAL_ADDRESS ||
       !symbol_is_own_function(symbol_at(function->module, address->attribute))))
    return false;
  if (homes->stack_bytes > own->stack_bytes) return false;
  /* These results lie on a stack, from which the caller takes as many as it expects. */
  if (extended_results(sender->signature) !=
      extended_results(signature_at(function->module, function->signature)))
    return false;
  if (homes->rules->has_homes && sender->signature->flags & SIGNATURE_VARIADIC) return false;
  if (homes->rules->realigns && homes->alignment_log2 > STACK_ALIGNMENT_LOG2 &&
      homes->alignment_log2 > own->alignment_log2)
    return false;
  return can_pass_structs(sender) && returns_same_address(sender);
}

/* Before a jump, a struct may lie where others are about to go. */
static void copy_structs(Sender *sender) {
  bool overwrites_own = sender->area == SLOT_INCOMING && sender->homes.stack_bytes;
  for (uint32_t index = 0; index < sender->signature->argument_count; index++) {
    const Part *part = &sender->signature->arguments[index];
    if (part->flags & PART_BY_VALUE &&
        (sender->homes.rules->by_reference || (overwrites_own && !is_in_place(sender, index))))
      sender->values[index] = local_copy(sender->function, sender->values[index], part);
  }
}

static void reserve_outgoing(const Sender *sender) {
  Frame *frame = sender->function->frame;
  const Homes *homes = &sender->homes;
  if (frame->outgoing_bytes < homes->stack_bytes) frame->outgoing_bytes = homes->stack_bytes;
  if (!homes->rules->realigns) return;
  uint32_t asked = sender->function->module->flags.stack_alignment;
  unsigned wanted = bit_length(asked | 1U << homes->alignment_log2) - 1;
  if (frame->alignment_log2 < wanted) frame->alignment_log2 = (uint8_t)wanted;
  if (wanted > STACK_ALIGNMENT_LOG2) frame->uses_frame_pointer = true;
}

static uint32_t call_notes(const Function *function, NodeId callee, const Signature *signature) {
  const Node *record = node_at(function, callee);
  uint32_t flags =
      record->op == OP_GLOBAL_ADDRESS ? symbol_at(function->module, record->attribute)->flags : 0;
  bool is_untracked =
      signature->flags & SIGNATURE_NO_BRANCH_CHECK || flags & SYMBOL_NO_BRANCH_CHECK;
  bool returns_twice = signature->flags & SIGNATURE_RETURNS_TWICE || flags & SYMBOL_RETURNS_TWICE;
  return (is_untracked ? SITE_IS_UNTRACKED : 0) | (returns_twice ? SITE_RETURNS_TWICE : 0) |
         (signature->flags & SIGNATURE_INVOKED ? SITE_IS_INVOKED : 0);
}

static NodeId make_site(Function *function, Opcode op, const Passed *passed, uint32_t count,
                        uint32_t notes) {
  for (uint32_t index = 0; index < count; index++) {
    Type type = node_type(function, passed[index].value);
    if (type_is_vector(type))
      notes |= 1U << (SITE_CLASSES + target_class_of(function->module->target, type));
  }
  NodeId site = convention_site(function, op, passed, count);
  function->frame->sites.items[node_at(function, site)->attribute].notes = notes;
  return site;
}

/* Returns how many of `passed` are filled, the callee's place among them. */
static uint32_t send_arguments(Sender *sender, Passed *passed) {
  Function *function = sender->function;
  const Signature *signature = sender->signature;
  const ConventionRules *rules = sender->homes.rules;
  bool is_variadic = signature->flags & SIGNATURE_VARIADIC;
  uint32_t count = 1;
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    NodeId value = sender->values[index];
    Home home = sender->homes.parts[index];
    if (node_is_undefined(function, value)) continue;
    if (sender->area == SLOT_INCOMING && is_in_place(sender, index)) continue;
    if (home.own != NO_REGISTER) passed[count++] = (Passed){value, home.own};
    /* A call without a prototype looks variadic, and its callee may look in either place. */
    if (home.is_copied)
      send_copy(sender, value, signature->arguments[index].alignment_log2, home);
    else if (home.own == NO_REGISTER || (rules->has_homes && is_variadic))
      send_value(sender, value, home);
  }
  const RegisterList *integers = &rules->arguments[BANK_INTEGER];
  for (unsigned index = 0; index < integers->count; index++)
    if (sender->words[index])
      passed[count++] = (Passed){sender->words[index], integers->registers[index]};
  if (is_variadic && rules->float_count != NO_REGISTER)
    passed[count++] = (Passed){graph_constant(function, TYPE_I32, sender->homes.used[BANK_FLOAT]),
                               rules->float_count};
  return count;
}

bool send_call(Function *function, NodeId node, const Signature *signature, bool tail,
               NodeId *results) {
  Sender sender = {function, signature, .homes = homes_of_arguments(function, signature)};
  uint64_t words = sender.homes.window / WORD_BYTES;
  sender.words = ARENA_ZEROED(function->scratch, NodeId, words + signature->argument_count);
  sender.values = sender.words + words;
  for (uint32_t index = 0; index < signature->argument_count; index++)
    sender.values[index] = node_operand(function, node, index + 1);
  NodeId callee = node_operand(function, node, 0);
  tail = tail && can_jump(&sender, callee);
  sender.area = tail ? SLOT_INCOMING : SLOT_OUTGOING;
  if (!tail) reserve_outgoing(&sender);
  copy_structs(&sender);

  Passed passed[MAX_REGISTERS + 1];
  passed[0] = (Passed){callee, NO_REGISTER};
  uint32_t count = send_arguments(&sender, passed);
  uint32_t notes = call_notes(function, callee, signature);
  if (!tail) notes |= note_extended_results(function, extended_results(signature));
  NodeId site = make_site(function, tail ? OP_ABI_TAIL_CALL : OP_ABI_CALL, passed, count, notes);
  unsigned used[BANK_COUNT] = {0};
  for (uint32_t index = 0; !tail && index < signature->result_count; index++) {
    Type type = signature->results[index].type;
    results[index] = convention_incoming(function, site,
                                         homes_next_result(sender.homes.rules, used, type), type);
  }
  return tail;
}

void send_results(Function *function, NodeId ret, const Signature *signature) {
  const CallState *state = function->frame->target_data;
  const ConventionRules *rules = state->received.rules;
  Passed passed[MAX_REGISTERS + 1];
  unsigned used[BANK_COUNT] = {0};
  uint32_t count = 0;
  for (; count < signature->result_count; count++)
    passed[count] = (Passed){node_operand(function, ret, count),
                             homes_next_result(rules, used, signature->results[count].type)};
  if (state->struct_return && rules->returned_address != NO_REGISTER && !used[BANK_INTEGER])
    passed[count++] = (Passed){state->struct_return, rules->returned_address};
  make_site(function, OP_ABI_RETURN, passed, count,
            note_extended_results(function, used[BANK_EXTENDED]));
}
