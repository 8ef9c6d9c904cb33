/* The callee's side of a declared convention: its parameters, and its variadic arguments.

   `va_arg` finds those that came in registers in one of two places. Where a `va_list` knows of a
   save area, that is a local with the integer registers and then the float ones. Otherwise the
   integer registers go right below the stack arguments, and one pointer walks over both. */
#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/lower/homes.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"

enum { SAVED_FLOAT_BYTES = 16 };

typedef struct Receiver {
  Function *function;
  const Homes *homes;
  NodeId *words; /* Two floats may share one. */
} Receiver;

static NodeId incoming_word(Receiver *receiver, uint64_t place, Type type) {
  const Register *registers = receiver->homes->rules->arguments[BANK_INTEGER].registers;
  NodeId *word = &receiver->words[place / WORD_BYTES];
  if (!*word)
    *word = convention_incoming(receiver->function, 0, registers[place / WORD_BYTES], type);
  return *word;
}

/* Stores the registers that stand for `size` bytes at `place` of the window, at `address`. */
static void store_words(Receiver *receiver, NodeId address, uint64_t place, uint64_t size) {
  Function *function = receiver->function;
  for (uint64_t done = 0; done < size && place + done < receiver->homes->window; done += WORD_BYTES)
    graph_store(function, incoming_word(receiver, place + done, TYPE_I64),
                graph_offset(function, address, (int64_t)done), 3);
}

static NodeId receive_copy(Receiver *receiver, const Part *part, Home home) {
  Function *function = receiver->function;
  uint64_t size = align_up(home.size, WORD_BYTES);
  NodeId address =
      receiver->homes->stack_bytes
          ? homes_address(function, SLOT_INCOMING, (int64_t)home.offset)
          : graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, size,
                                                      part->alignment_log2 > 3 ? 4 : 3, 0));
  store_words(receiver, address, home.place, size);
  return address;
}

static NodeId receive_value(Receiver *receiver, Type type, Home home) {
  Function *function = receiver->function;
  if (home.own != NO_REGISTER) return convention_incoming(function, 0, home.own, type);
  if (home.size < type_bytes(type) && type_is_vector(type)) {
    NodeId word = receive_value(receiver, TYPE_DOUBLE, home);
    return graph_unary(
        function, OP_BITCAST, type,
        graph_unary(function, OP_SCALAR_TO_VECTOR, type_vector(TYPE_DOUBLE, 2), word));
  }
  if (home.place >= receiver->homes->window) {
    NodeId address = homes_address(function, SLOT_INCOMING, (int64_t)home.offset);
    unsigned alignment_log2 = trailing_zeros(home.offset | 1U << STACK_ALIGNMENT_LOG2);
    if (home.size >= type_bytes(type)) return graph_load(function, type, address, alignment_log2);
    uint32_t access = access_make(8 * (unsigned)home.size, alignment_log2, ORDERING_NONE);
    return graph_unary(function, OP_BITCAST, type,
                       make_load(function, OP_ZLOAD, TYPE_I32, address, access, 0));
  }
  if (!type_is_float(type)) return incoming_word(receiver, home.place, type);
  NodeId word = incoming_word(receiver, home.place, TYPE_I64);
  if (home.place % WORD_BYTES) word = graph_binary_constant(function, OP_LSHR, word, 32);
  word = graph_resize(function, OP_ZEXT, type_integer(type_bits(type)), word);
  return graph_unary(function, OP_BITCAST, type, word);
}

static bool has_save_area(const ConventionRules *rules) {
  for (uint32_t index = 0; index < rules->list_field_count; index++)
    if (rules->list_fields[index].origin == LIST_FROM_SAVED) return true;
  return false;
}

/* Where the named arguments end in the window. */
static uint64_t named_end(const Homes *homes) {
  return homes->rules->has_homes ? homes->stack_end
                                 : (uint64_t)WORD_BYTES * homes->used[BANK_INTEGER];
}

/* The offset of the first variadic argument that is not in a save area. */
static int64_t first_unnamed(const Homes *homes) {
  if (homes->rules->has_homes || has_save_area(homes->rules) || named_end(homes) >= homes->window)
    return (int64_t)homes->stack_end;
  return (int64_t)(named_end(homes) - homes->window);
}

static void fill_save_area(Receiver *receiver) {
  Function *function = receiver->function;
  const Homes *homes = receiver->homes;
  const RegisterList *floats = &homes->rules->arguments[BANK_FLOAT];
  CallState *state = function->frame->target_data;
  uint64_t start = align_up(homes->window, SAVED_FLOAT_BYTES);
  state->saved_slot = graph_add_slot(function, SLOT_LOCAL,
                                     start + (uint64_t)SAVED_FLOAT_BYTES * floats->count, 4, 0);
  NodeId area = graph_frame_slot(function, state->saved_slot);
  store_words(receiver, graph_offset(function, area, (int64_t)named_end(homes)), named_end(homes),
              homes->window);
  if (symbol_at(function->module, function->symbol)->flags & SYMBOL_NO_IMPLICIT_FLOAT) return;
  Type type = type_vector(TYPE_DOUBLE, 2);
  if (!target_type_is_legal(function->module->target, type)) type = TYPE_DOUBLE;
  for (unsigned index = homes->used[BANK_FLOAT]; index < floats->count; index++)
    graph_store(function, convention_incoming(function, 0, floats->registers[index], type),
                graph_offset(function, area, (int64_t)start + (int64_t)SAVED_FLOAT_BYTES * index),
                4);
}

static bool reads_variadic(const Function *function, const Signature *signature) {
  for (NodeId node = 1; signature->flags & SIGNATURE_VARIADIC && node < function->nodes.count;
       node++)
    if (node_op(function, node) == OP_VA_START) return true;
  return false;
}

/* A larger alignment is not taken on trust: a function that calls aligns the stack itself. */
static void check_stack_alignment(const Function *function, const ConventionRules *rules) {
  uint32_t bytes = function->module->flags.stack_alignment, least = 1 << STACK_ALIGNMENT_LOG2;
  if (bytes &&
      (bytes < least || bytes > (rules->realigns ? 1 << 24 : least) || !is_power_of_two(bytes)))
    function_fail(function, "a stack alignment of %u bytes is not supported", bytes);
}

void receive_arguments(Function *function, const Signature *signature, NodeId *values) {
  Frame *frame = function->frame;
  CallState *state = frame->target_data = ARENA_ZEROED(function->scratch, CallState, 1);
  state->received = homes_of_arguments(function, signature);
  const Homes *homes = &state->received;
  check_stack_alignment(function, homes->rules);
  bool is_variadic = reads_variadic(function, signature);
  frame->incoming_bytes = homes->stack_bytes;
  frame->alignment_log2 = STACK_ALIGNMENT_LOG2;
  if (is_variadic && first_unnamed(homes) < 0)
    frame->home_bytes = align_up((uint64_t)-first_unnamed(homes), 1 << STACK_ALIGNMENT_LOG2);

  Receiver receiver = {function, homes,
                       ARENA_ZEROED(function->scratch, NodeId, homes->window / WORD_BYTES)};
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    Home home = homes->parts[index];
    values[index] = home.is_copied ? receive_copy(&receiver, part, home)
                                   : receive_value(&receiver, part->type, home);
    if (part->flags & PART_STRUCT_RETURN) state->struct_return = values[index];
  }
  if (is_variadic && has_save_area(homes->rules))
    fill_save_area(&receiver);
  else if (is_variadic)
    store_words(&receiver, homes_address(function, SLOT_INCOMING, first_unnamed(homes)),
                named_end(homes), homes->window);
}

void receive_variadic(Function *function, NodeId list) {
  const CallState *state = function->frame->target_data;
  const Homes *homes = &state->received;
  if (!(signature_at(function->module, function->signature)->flags & SIGNATURE_VARIADIC))
    function_fail(function, "va_start in a function that is not variadic");
  int64_t offset = 0;
  for (uint32_t index = 0; index < homes->rules->list_field_count; index++) {
    ListField field = homes->rules->list_fields[index];
    int64_t number = field.offset + (int64_t)field.per_integer * homes->used[BANK_INTEGER] +
                     (int64_t)field.per_float * homes->used[BANK_FLOAT];
    NodeId value = 0;
    if (field.origin == LIST_FROM_STACK)
      value = homes_address(function, SLOT_INCOMING, first_unnamed(homes) + number);
    else if (field.origin == LIST_FROM_SAVED)
      value = graph_offset(function, graph_frame_slot(function, state->saved_slot), number);
    else
      value = graph_constant(function, TYPE_I32, number);
    unsigned bytes = type_bytes(node_type(function, value));
    offset = (int64_t)align_up((uint64_t)offset, bytes);
    graph_store(function, value, graph_offset(function, list, offset), trailing_zeros(bytes));
    offset += bytes;
  }
}
