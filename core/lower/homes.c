/* Gives each argument its home, by the rules of the target's description. The front end has already
   classified C's aggregates: each is a few scalars, an array, or a pointer to a copy. */
#include "core/lower/homes.h"

#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/support/bits.h"

enum { PAIR_BYTES = 2 * WORD_BYTES, VECTOR_BYTES = 16 };

static const ConventionRules *rules_of(const Function *function) {
  return function->module->target->tables->convention;
}

static ArgumentBank bank_of(const ConventionRules *rules, Type type) {
  if (type_is_vector(type)) return rules->arguments[BANK_VECTOR].count ? BANK_VECTOR : BANK_FLOAT;
  if (type == TYPE_EXTENDED) return BANK_EXTENDED;
  return type_is_float(type) ? BANK_FLOAT : BANK_INTEGER;
}

Register homes_next_result(const ConventionRules *rules, unsigned *used, Type type) {
  ArgumentBank bank = bank_of(rules, type);
  const RegisterList *list = &rules->results[bank];
  return used[bank] < list->count ? list->registers[used[bank]++] : NO_REGISTER;
}

/* How many parts the value has that starts here with all of `flags`; 0 if none does. */
static uint32_t run_length(const Signature *signature, uint32_t index, unsigned flags) {
  const Part *parts = signature->arguments;
  if ((parts[index].flags & (flags | PART_CONTINUES)) != flags) return 0;
  uint32_t end = index + 1;
  flags |= PART_CONTINUES;
  while (end < signature->argument_count && (parts[end].flags & flags) == flags) end++;
  return end - index;
}

static uint64_t stack_alignment(const ConventionRules *rules, const Signature *signature,
                                uint32_t index, const Home *home) {
  const Part *part = &signature->arguments[index];
  if (home->is_copied)
    return part->alignment_log2 > 3 ? (uint64_t)1 << part->alignment_log2 : WORD_BYTES;
  if (part->flags & (PART_ALIGNED_8 | PART_ALIGNED_16) && !(part->flags & PART_CONTINUES))
    return part->flags & PART_ALIGNED_16 ? PAIR_BYTES : WORD_BYTES;
  if (type_is_vector(part->type)) return part->flags & PART_ALIGNED_8 ? WORD_BYTES : home->size;
  if (part->type == TYPE_EXTENDED) return PAIR_BYTES;
  /* clang passes a small struct as an array, whose elements have the struct's alignment. */
  if (part->flags & PART_IN_ARRAY && rules->arrays != ARRAYS_APART) {
    if (!(part->flags & PART_CONTINUES)) return part->flags & PART_SPLIT ? PAIR_BYTES : WORD_BYTES;
    return type_is_float(part->type) ? home->size : WORD_BYTES;
  }
  bool is_pair = rules->pairs != PAIRS_APART && run_length(signature, index, PART_SPLIT) == 2;
  return is_pair ? PAIR_BYTES : WORD_BYTES;
}

typedef struct Assignment {
  Homes homes;
  const Signature *signature;
  uint64_t end;         /* Of the stack arguments so far. */
  uint32_t stack_until; /* The parts before this one take no integer register. */
} Assignment;

/* Skips the registers that a value which starts here must not be divided among. */
static void keep_together(Assignment *assignment, uint32_t index, ArgumentBank bank) {
  const ConventionRules *rules = assignment->homes.rules;
  const Signature *signature = assignment->signature;
  unsigned *used = &assignment->homes.used[bank], count = rules->arguments[bank].count;
  if (run_length(signature, index, PART_SPLIT) == 2) {
    bool is_unnamed = index >= signature->fixed_count;
    if (rules->pairs == PAIRS_EVEN || (rules->pairs == PAIRS_EVEN_IF_UNNAMED && is_unnamed))
      *used += *used % 2;
    if (rules->pairs == PAIRS_WHOLE && *used + 2 > count) assignment->stack_until = index + 2;
  }
  if (rules->arrays == ARRAYS_WHOLE && *used + run_length(signature, index, PART_IN_ARRAY) > count)
    *used = count;
}

static void place_on_stack(Assignment *assignment, uint32_t index, Home *home) {
  Homes *homes = &assignment->homes;
  uint64_t alignment = stack_alignment(homes->rules, assignment->signature, index, home);
  if (homes->alignment_log2 < trailing_zeros(alignment))
    homes->alignment_log2 = trailing_zeros(alignment);
  home->offset = align_up(assignment->end, alignment);
  assignment->end = home->offset + home->size;
}

static Home assign(Assignment *assignment, uint32_t index) {
  Homes *homes = &assignment->homes;
  const ConventionRules *rules = homes->rules;
  const Part *part = &assignment->signature->arguments[index];
  bool is_copied = part->flags & PART_BY_VALUE && !rules->by_reference;
  Home home = {NO_REGISTER, is_copied, homes->window, 0,
               is_copied ? part->size : type_bytes(part->type)};
  if (part->flags & PART_SHORT_VECTOR) home.size = WORD_BYTES;
  if (part->type == TYPE_FLOAT && part->size) home.size = part->size;
  if (part->flags & PART_STRUCT_RETURN && rules->struct_return != NO_REGISTER) {
    home.own = rules->struct_return;
    return home;
  }
  ArgumentBank bank = bank_of(rules, part->type);
  keep_together(assignment, index, bank);
  bool avoids_bank = index >= assignment->signature->fixed_count &&
                     (rules->unnamed_in_integers || home.size > VECTOR_BYTES);
  if (bank != BANK_INTEGER && !avoids_bank && homes->used[bank] < rules->arguments[bank].count)
    home.own = rules->arguments[bank].registers[homes->used[bank]++];
  if (rules->has_homes) {
    place_on_stack(assignment, index, &home);
    home.place = home.offset;
  } else if (home.own == NO_REGISTER) {
    bool takes_word = !is_copied && index >= assignment->stack_until &&
                      (bank == BANK_INTEGER || (rules->floats_in_integers && bank == BANK_FLOAT));
    if (takes_word && homes->used[BANK_INTEGER] < rules->arguments[BANK_INTEGER].count)
      home.place = (uint64_t)WORD_BYTES * homes->used[BANK_INTEGER]++;
    else
      place_on_stack(assignment, index, &home);
  }
  return home;
}

Homes homes_of_arguments(Function *function, const Signature *signature) {
  const ConventionRules *rules = rules_of(function);
  Assignment assignment = {.signature = signature};
  Homes *homes = &assignment.homes;
  *homes = (Homes){.rules = rules,
                   .parts = ARENA_ARRAY(function->scratch, Home, signature->argument_count),
                   .window = (uint64_t)WORD_BYTES * rules->arguments[BANK_INTEGER].count};
  bool needs_homes = signature->flags & SIGNATURE_VARIADIC;
  for (uint32_t index = 0; index < signature->argument_count; index++) {
    homes->parts[index] = assign(&assignment, index);
    if (homes->parts[index].own == NO_REGISTER && assignment.end > homes->window)
      needs_homes = true;
  }
  homes->stack_bytes = homes->stack_end = align_up(assignment.end, WORD_BYTES);
  if (rules->has_homes && !needs_homes) homes->stack_bytes = 0;
  if (rules->has_homes && needs_homes && homes->stack_bytes < homes->window)
    homes->stack_bytes = homes->window;
  return *homes;
}

/* The slot of the incoming arguments starts with the room that registers may be stored in. */
NodeId homes_address(Function *function, SlotKind area, int64_t offset) {
  CallState *state = function->frame->target_data;
  bool is_own = area == SLOT_INCOMING;
  bool *exists = is_own ? &state->has_incoming : &state->has_outgoing;
  uint32_t *slot = is_own ? &state->incoming_slot : &state->outgoing_slot;
  int64_t below = is_own ? (int64_t)function->frame->home_bytes : 0;
  /* Variadic arguments lie beyond the named ones, so the size is not known. */
  if (!*exists)
    *slot = graph_add_slot(function, area, INT32_MAX, STACK_ALIGNMENT_LOG2,
                           rules_of(function)->header - below);
  *exists = true;
  return graph_offset(function, graph_frame_slot(function, *slot), below + offset);
}

bool homes_is_incoming(const Function *function, NodeId address, int64_t offset) {
  const CallState *state = function->frame->target_data;
  int64_t found = -(int64_t)function->frame->home_bytes;
  const Node *base = node_at(function, address_base(function, address, &found));
  return state->has_incoming && base->op == OP_FRAME_SLOT &&
         base->attribute == state->incoming_slot && found == offset;
}

void homes_copy(Function *function, NodeId to, NodeId from, uint64_t size,
                unsigned alignment_log2) {
  NodeId operands[] = {to, from, graph_constant(function, TYPE_I64, (int64_t)size)};
  graph_append(function, &(Draft){.op = OP_MEMCPY,
                                  .attribute = access_make(8, alignment_log2, ORDERING_NONE),
                                  .count = COUNT_OF(operands),
                                  .operands = operands});
}

bool homes_fit_results(const Function *function, const Signature *signature) {
  unsigned used[BANK_COUNT] = {0};
  for (uint32_t index = 0; index < signature->result_count; index++)
    if (homes_next_result(rules_of(function), used, signature->results[index].type) == NO_REGISTER)
      return false;
  return true;
}
