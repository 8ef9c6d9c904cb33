/* The ELFv2 calling convention.

   Every argument has a home in one list of doublewords, as if all were passed in memory. r3 to r10
   stand for the first eight. A float or a vector takes the next register of its own kind instead,
   while there is one, and its home is skipped. The caller provides the list as memory, its
   parameter save area, only if the callee is variadic or some argument needs it. */
#include "targets/ppc64le/convention.h"

#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/support/bits.h"
#include "targets/ppc64le/frame.h"

enum {
  WORD_BYTES = 8,
  ARGUMENT_WORDS = 8,
  REGISTER_BYTES = ARGUMENT_WORDS * WORD_BYTES,
  ARGUMENT_FLOATS = 13,
  ARGUMENT_VECTORS = 12,
  RESULTS_PER_CLASS = 8,
  FIRST_WORD = PPC64LE_REGISTER_R3,
  FIRST_FLOAT = PPC64LE_REGISTER_F1,
  FIRST_VECTOR = PPC64LE_REGISTER_V2
};

typedef struct Home {
  uint64_t offset, size;
  Register own; /* A float or vector register, or `NO_REGISTER`. */
} Home;

typedef struct Plan {
  Home *homes;        /* By part. */
  uint64_t fixed_end; /* Where the variadic arguments start. */
  uint64_t area;      /* The size of the parameter save area; 0 if there is none. */
} Plan;

static uint64_t home_alignment(const Part *part) {
  if (part->flags & PART_BY_VALUE)
    return part->alignment_log2 > 3 ? (uint64_t)1 << part->alignment_log2 : WORD_BYTES;
  if (type_is_vector(part->type)) return 16;
  if (!(part->flags & PART_IN_ARRAY)) return WORD_BYTES;
  /* clang passes a small struct as an array, whose elements have the struct's alignment. */
  if (!(part->flags & PART_CONTINUES)) return part->flags & PART_SPLIT ? 16 : WORD_BYTES;
  return type_is_float(part->type) ? type_bytes(part->type) : WORD_BYTES;
}

static Plan plan_arguments(Function *function, const Signature *signature) {
  Plan plan = {.homes = ARENA_ARRAY(function->scratch, Home, signature->argument_count)};
  uint64_t end = 0;
  unsigned floats = 0, vectors = 0;
  bool in_memory = signature->flags & SIGNATURE_VARIADIC;
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    Home home = {align_up(end, home_alignment(part)),
                 part->flags & PART_BY_VALUE ? part->size : type_bytes(part->type), NO_REGISTER};
    if (type_is_vector(part->type)) {
      if (vectors < ARGUMENT_VECTORS) home.own = (Register)(FIRST_VECTOR + vectors++);
    } else if (type_is_float(part->type) && floats < ARGUMENT_FLOATS) {
      home.own = (Register)(FIRST_FLOAT + floats++);
    }
    end = home.offset + home.size;
    if (home.own == NO_REGISTER && end > REGISTER_BYTES) in_memory = true;
    if (index < signature->fixed_count) plan.fixed_end = align_up(end, WORD_BYTES);
    plan.homes[index] = home;
  }
  if (in_memory) plan.area = end > REGISTER_BYTES ? align_up(end, WORD_BYTES) : REGISTER_BYTES;
  return plan;
}

static unsigned alignment_of(uint64_t offset) { return trailing_zeros(offset | 16); }

static NodeId area_address(Function *function, SlotKind kind, uint64_t offset, uint64_t size) {
  return graph_frame_slot(function, graph_add_slot(function, kind, size, alignment_of(offset),
                                                   (int64_t)(FRAME_HEADER_BYTES + offset)));
}

/* The register of the next result of this type, or `NO_REGISTER`. `used` counts by class. */
static Register next_result(unsigned *used, Type type) {
  static const Register firsts[] = {FIRST_WORD, FIRST_FLOAT, FIRST_VECTOR};
  unsigned kind = type_is_vector(type) ? 2 : type_is_float(type);
  return used[kind] < RESULTS_PER_CLASS ? (Register)(firsts[kind] + used[kind]++) : NO_REGISTER;
}

static bool can_return(const Signature *signature) {
  unsigned used[3] = {0};
  for (uint32_t index = 0; index < signature->result_count; index++)
    if (next_result(used, signature->results[index].type) == NO_REGISTER) return false;
  return true;
}

static void leave(Function *function, NodeId ret, const Signature *signature) {
  Passed passed[3 * RESULTS_PER_CLASS];
  unsigned used[3] = {0};
  for (uint32_t index = 0; index < signature->result_count; index++)
    passed[index] = (Passed){node_operand(function, ret, index),
                             next_result(used, signature->results[index].type)};
  convention_site(function, OP_ABI_RETURN, passed, signature->result_count);
}

/* The callee's side. */

typedef struct Receiver {
  Function *function;
  NodeId words[ARGUMENT_WORDS]; /* Two floats may share one. */
} Receiver;

static NodeId incoming_word(Receiver *receiver, uint64_t offset) {
  NodeId *word = &receiver->words[offset / WORD_BYTES];
  if (!*word)
    *word = convention_incoming(receiver->function, 0, (Register)(FIRST_WORD + offset / WORD_BYTES),
                                TYPE_I64);
  return *word;
}

/* Stores the registers that stand for `size` bytes at `offset` of the list, at `address`. */
static void store_incoming_words(Receiver *receiver, NodeId address, uint64_t offset,
                                 uint64_t size) {
  Function *function = receiver->function;
  for (uint64_t done = 0; done < size && offset + done < REGISTER_BYTES; done += WORD_BYTES)
    graph_store(function, incoming_word(receiver, offset + done),
                graph_offset(function, address, (int64_t)done), 3);
}

static NodeId receive_by_value(Receiver *receiver, const Plan *plan, const Part *part, Home home) {
  Function *function = receiver->function;
  uint64_t size = align_up(home.size, WORD_BYTES);
  NodeId address =
      plan->area ? area_address(function, SLOT_INCOMING, home.offset, size)
                 : graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, size,
                                                             part->alignment_log2 > 3 ? 4 : 3, 0));
  store_incoming_words(receiver, address, home.offset, size);
  return address;
}

static NodeId receive_value(Receiver *receiver, Type type, Home home) {
  Function *function = receiver->function;
  if (home.own != NO_REGISTER) return convention_incoming(function, 0, home.own, type);
  if (home.offset >= REGISTER_BYTES)
    return graph_load(function, type, area_address(function, SLOT_INCOMING, home.offset, home.size),
                      alignment_of(home.offset));
  NodeId word = incoming_word(receiver, home.offset);
  if (home.offset % WORD_BYTES) word = graph_binary_constant(function, OP_LSHR, word, 32);
  word = graph_resize(function, OP_ZEXT, type_integer(type_bits(type)), word);
  return type_is_float(type) ? graph_unary(function, OP_BITCAST, type, word) : word;
}

static void receive(Function *function, const Signature *signature, NodeId *values) {
  Plan plan = plan_arguments(function, signature);
  Receiver receiver = {.function = function};
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    values[index] = part->flags & PART_BY_VALUE
                        ? receive_by_value(&receiver, &plan, part, plan.homes[index])
                        : receive_value(&receiver, part->type, plan.homes[index]);
  }
  function->frame->incoming_bytes = plan.area;
  if (!(signature->flags & SIGNATURE_VARIADIC)) return;

  /* With the other registers in their homes, a `va_list` is a pointer that walks the list. */
  NodeId rest = area_address(function, SLOT_INCOMING, plan.fixed_end, REGISTER_BYTES);
  store_incoming_words(&receiver, rest, plan.fixed_end, REGISTER_BYTES);
  function->frame->target_data = arena_copy(function->scratch, &rest, sizeof rest);
}

static void start_variadic(Function *function, NodeId list) {
  const NodeId *rest = function->frame->target_data;
  if (!rest) function_fail(function, "va_start in a function that is not variadic");
  graph_store(function, *rest, list, 3);
}

static void copy_variadic(Function *function, NodeId to, NodeId from) {
  graph_store(function, graph_load(function, TYPE_I64, from, 3), to, 3);
}

/* The caller's side. */

typedef struct Sender {
  Function *function;
  SlotKind area; /* After a jump, the callee has this function's own. */
  NodeId words[ARGUMENT_WORDS];
} Sender;

static void copy_bytes(Function *function, NodeId to, NodeId from, uint64_t size,
                       unsigned alignment_log2) {
  NodeId operands[] = {to, from, graph_constant(function, TYPE_I64, (int64_t)size)};
  graph_append(function, &(Draft){.op = OP_MEMCPY,
                                  .attribute = access_make(8, alignment_log2, ORDERING_NONE),
                                  .count = COUNT_OF(operands),
                                  .operands = operands});
}

static void send_by_value(Sender *sender, NodeId address, const Part *part, Home home) {
  Function *function = sender->function;
  unsigned alignment_log2 = part->alignment_log2 < 3 ? part->alignment_log2 : 3;
  uint64_t done = 0;
  for (; done < home.size && home.offset + done < REGISTER_BYTES; done += WORD_BYTES) {
    NodeId from = graph_offset(function, address, (int64_t)done);
    if (home.size - done < WORD_BYTES) {
      /* A whole word would reach past the object. */
      NodeId padded =
          graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, WORD_BYTES, 3, 0));
      copy_bytes(function, padded, from, home.size - done, alignment_log2);
      from = padded;
    }
    sender->words[(home.offset + done) / WORD_BYTES] =
        graph_load(function, TYPE_I64, from, alignment_log2);
  }
  if (done >= home.size) return;
  NodeId to = area_address(function, sender->area, home.offset + done, home.size - done);
  copy_bytes(function, to, graph_offset(function, address, (int64_t)done), home.size - done,
             alignment_log2);
}

/* Passes the value in its home, or in the registers that stand for that. */
static void send_home(Sender *sender, NodeId value, Home home) {
  Function *function = sender->function;
  Type type = node_type(function, value);
  if (home.offset >= REGISTER_BYTES || type_is_vector(type)) {
    NodeId address = area_address(function, sender->area, home.offset, home.size);
    graph_store(function, value, address, alignment_of(home.offset));
    if (home.offset < REGISTER_BYTES)
      send_by_value(sender, address, &(Part){.alignment_log2 = 4}, home);
    return;
  }
  NodeId *word = &sender->words[home.offset / WORD_BYTES];
  if (type_is_float(type)) {
    value = graph_unary(function, OP_BITCAST, type_integer(type_bits(type)), value);
    value = graph_resize(function, OP_ZEXT, TYPE_I64, value);
    if (home.offset % WORD_BYTES) value = graph_binary_constant(function, OP_SHL, value, 32);
    if (*word) value = graph_binary(function, OP_BOR, *word, value);
  }
  *word = value;
}

static bool is_undefined(const Function *function, NodeId value) {
  return node_op(function, value) == OP_UNDEF || node_op(function, value) == OP_POISON;
}

/* Nothing restores the TOC pointer after a jump, and the callee must make do with this function's
   own save area. Copies of structs and a variadic list in that area are not worth the care, unless
   the jump is required. */
static bool can_jump(const Function *function, NodeId callee, const Signature *signature,
                     const Plan *plan) {
  if (node_op(function, callee) != OP_GLOBAL_ADDRESS ||
      !ppc64le_shares_toc(symbol_at(function->module, node_at(function, callee)->attribute)))
    return false;
  if (!plan->area) return true;
  if (plan->area > function->frame->incoming_bytes || signature->flags & SIGNATURE_VARIADIC)
    return false;
  for (uint32_t index = 0; index < signature->argument_count; index++)
    if (signature->arguments[index].flags & PART_BY_VALUE)
      return signature->flags & SIGNATURE_MUST_TAIL;
  return true;
}

/* The values of the arguments. Before a jump, a struct may lie where others are about to go. */
static const NodeId *gather_arguments(Function *function, NodeId call, const Signature *signature,
                                      bool overwrites_own) {
  NodeId *values = ARENA_ARRAY(function->scratch, NodeId, signature->argument_count);
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    values[index] = node_operand(function, call, index + 1);
    if (!overwrites_own || !(part->flags & PART_BY_VALUE)) continue;
    NodeId copy =
        graph_frame_slot(function, graph_add_slot(function, SLOT_LOCAL, part->size, 4, 0));
    copy_bytes(function, copy, values[index], part->size, 0);
    values[index] = copy;
  }
  return values;
}

static bool call(Function *function, NodeId node, const Signature *signature, bool tail,
                 NodeId *results) {
  Plan plan = plan_arguments(function, signature);
  NodeId callee = node_operand(function, node, 0);
  tail = tail && can_jump(function, callee, signature, &plan);
  Sender sender = {.function = function, .area = tail ? SLOT_INCOMING : SLOT_OUTGOING};
  const NodeId *values = gather_arguments(function, node, signature, tail && plan.area);
  Passed passed[1 + ARGUMENT_WORDS + ARGUMENT_FLOATS + ARGUMENT_VECTORS];
  uint32_t count = 0;
  passed[count++] = (Passed){callee, NO_REGISTER};
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    const Part *part = &signature->arguments[index];
    NodeId value = values[index];
    Home home = plan.homes[index];
    if (is_undefined(function, value)) continue;
    if (home.own != NO_REGISTER) passed[count++] = (Passed){value, home.own};
    /* A call without a prototype looks variadic, and its callee may look in either place. */
    if (part->flags & PART_BY_VALUE)
      send_by_value(&sender, value, part, home);
    else if (home.own == NO_REGISTER || signature->flags & SIGNATURE_VARIADIC)
      send_home(&sender, value, home);
  }
  for (unsigned index = 0; index < ARGUMENT_WORDS; index++)
    if (sender.words[index])
      passed[count++] = (Passed){sender.words[index], (Register)(FIRST_WORD + index)};

  if (tail) {
    convention_site(function, OP_ABI_TAIL_CALL, passed, count);
    return true;
  }
  if (function->frame->outgoing_bytes < plan.area) function->frame->outgoing_bytes = plan.area;
  NodeId site = convention_site(function, OP_ABI_CALL, passed, count);
  unsigned used[3] = {0};
  for (uint32_t index = 0; index < signature->result_count; index++) {
    Type type = signature->results[index].type;
    results[index] = convention_incoming(function, site, next_result(used, type), type);
  }
  return false;
}

const Convention ppc64le_convention = {.receive = receive,
                                       .call = call,
                                       .leave = leave,
                                       .start_variadic = start_variadic,
                                       .copy_variadic = copy_variadic,
                                       .can_return = can_return};
