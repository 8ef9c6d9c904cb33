/* Meets the constraints of inline assembly: a way for each operand, and then its registers.

   The registers are fixed here, so the allocator sees no more than it does at a call. Operands get
   different ones for as long as there are enough, which forgives a missing `&`. */
#include "core/graph/access.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include "core/target/convention.h"
#include <stdlib.h>
#include <strings.h>

/* Each attempt takes the liberties of those before it. */
typedef enum Attempt { ATTEMPT_BEST, ATTEMPT_SPARE_REGISTERS, ATTEMPT_LAST } Attempt;

/* How good a way is. */
enum { RANK_NONE, RANK_POOR, RANK_MEMORY, RANK_OTHER_CLASS, RANK_REGISTER, RANK_CONSTANT };

enum { DEEPEST_ADDRESS = 16 };

typedef struct Chooser {
  Function *function;
  const TargetTables *tables;
  const AssemblyRules *rules;
  const Assembly *statement;
  AssemblyUse *use;
  NodeId call;
  Attempt attempt;
  RegisterSet clobbers, outputs, early, discarded;
  const AssemblyOperand *culprit; /* The last that had no way, or NULL if registers ran out. */
} Chooser;

typedef struct Code {
  const char *name;
  size_t length;
} Code;

/* Takes a letter, a number, `{name}`, `^` and two letters, or `@`, a digit and so many letters. */
static Code take_code(const char **codes) {
  const char *at = *codes;
  size_t length = 1;
  if (*at == '{') {
    length = strcspn(at, "}") + 1;
  } else if (*at >= '0' && *at <= '9') {
    length = strspn(at, "0123456789");
  } else if (*at == '^') {
    at++;
    length = 2;
  } else if (*at == '@' && at[1] >= '1' && at[1] <= '9') {
    length = (size_t)(at[1] - '0');
    at += 2;
  }
  length = strnlen(at, length);
  *codes = at + length;
  return (Code){at, length};
}

/* The next way after `way`, or the first after NULL. The name of a register has either case. */
static const Constraint *next_way(const AssemblyRules *rules, Code code, const Constraint *way) {
  for (way = way ? way + 1 : rules->constraints; way < rules->constraints + rules->constraint_count;
       way++) {
    const char *name = rules->text + way->name;
    if (!(*name == '{' ? strncasecmp : strncmp)(name, code.name, code.length) && !name[code.length])
      return way;
  }
  return NULL;
}

/* An operand that has fewer alternatives repeats its last. */
static const char *alternative_of(const char *codes, unsigned alternative) {
  for (const char *bar; alternative-- && (bar = strchr(codes, '|'));) codes = bar + 1;
  return codes;
}

static unsigned count_alternatives(const Assembly *statement) {
  unsigned most = 1;
  for (uint32_t index = 0; index < statement->count; index++) {
    unsigned count = 1;
    for (const char *at = statement->operands[index].codes; *at; at++) count += *at == '|';
    if (most < count) most = count;
  }
  return most;
}

static NodeId symbol_and_offset(const Function *function, NodeId value, int64_t *offset) {
  for (unsigned depth = 0; depth < DEEPEST_ADDRESS; depth++) {
    Opcode op = node_op(function, value);
    if (type_total_bits(node_type(function, value)) != 64) break;
    if (op == OP_ADD || op == OP_PTRADD) {
      const Node *step = node_at(function, node_operand(function, value, 1));
      if (step->op != OP_CONST) break;
      *offset = (int64_t)((uint64_t)*offset + step->bits);
    } else if (op != OP_PTRTOINT && op != OP_INTTOPTR) {
      break;
    }
    value = node_operand(function, value, 0);
  }
  return value;
}

/* NULL for anything else, a thread-local included. */
static const Symbol *plain_symbol(const Function *function, NodeId node) {
  if (node_op(function, node) != OP_GLOBAL_ADDRESS) return NULL;
  const Symbol *symbol = symbol_at(function->module, node_at(function, node)->attribute);
  return symbol->thread_model ? NULL : symbol;
}

static bool is_in_range(const Constraint *way, int64_t number) {
  return number >= way->minimum && number <= way->maximum && number % way->multiple == 0;
}

/* A number has its sign, unless it is a truth value or fits only without. */
static unsigned hold_as_number(const Chooser *chooser, AssemblyPlace *place) {
  const Node *node = node_at(chooser->function, place->base);
  unsigned bits = type_bits(place->type);
  if (node->op != OP_CONST || type_is_vector(place->type) || type_is_float(place->type) ||
      bits > 64)
    return RANK_NONE;
  place->number = sign_extend(node->bits, bits);
  if (bits == 1 || (bits < 64 && !is_in_range(place->constraint, place->number)))
    place->number &= (int64_t)low_mask(bits);
  if (!is_in_range(place->constraint, place->number)) return RANK_NONE;
  if (!place->constraint->is_unchecked) return RANK_CONSTANT;
  return chooser->attempt == ATTEMPT_LAST ? RANK_POOR : RANK_NONE;
}

static unsigned hold_as_symbol(const Chooser *chooser, AssemblyPlace *place) {
  place->base = symbol_and_offset(chooser->function, place->base, &place->number);
  place->floating = plain_symbol(chooser->function, place->base) ||
                    node_op(chooser->function, place->base) == OP_BLOCK_ADDRESS;
  return place->floating ? RANK_CONSTANT : RANK_NONE;
}

static bool needs_no_base(const Function *function, const Constraint *way, NodeId base) {
  const Node *node = node_at(function, base);
  if (node->op == OP_FRAME_SLOT)
    return way->takes_frame &&
           function->slots.items[node->attribute].alignment_log2 <= STACK_ALIGNMENT_LOG2;
  const Symbol *symbol = plain_symbol(function, base);
  return way->takes_symbol && symbol && symbol_is_local(function->module, symbol) &&
         (symbol->flags & SYMBOL_DEFINED || symbol->linkage != LINKAGE_WEAK);
}

/* What has no address yet is left without a base, and will get a slot. */
static unsigned hold_in_memory(const Chooser *chooser, const AssemblyOperand *operand,
                               AssemblyPlace *place) {
  const Constraint *way = place->constraint;
  if (way->bytes && (!type_is_float(place->type) || type_is_vector(place->type) ||
                     type_bits(place->type) != 8U * way->bytes))
    return RANK_NONE;
  place->carrier = TYPE_I64;
  if (!operand->is_indirect) {
    place->base = 0;
    place->floating = way->takes_frame;
    return RANK_MEMORY;
  }
  int64_t offset = 0;
  NodeId base = address_base(chooser->function, place->base, &offset);
  if (is_in_range(way, offset)) {
    place->base = base;
    place->number = offset;
  }
  place->floating = needs_no_base(chooser->function, way, place->base);
  return RANK_MEMORY;
}

static bool can_carry(const Chooser *chooser, const Constraint *way, Type type) {
  return target_holds_type(chooser->function, type) &&
         way->classes >> target_class_of(chooser->function->module->target, type) & 1;
}

static unsigned hold_in_register(const Chooser *chooser, const AssemblyOperand *operand,
                                 AssemblyPlace *place, bool is_tied) {
  Type type = place->type, own = type == TYPE_FLOAT || type == TYPE_DOUBLE ? type : TYPE_VOID;
  unsigned bits = type ? type_total_bits(type) : 0;
  bool is_word = !type_is_vector(type) && !type_is_float(type);
  const Constraint *way = place->constraint;
  if (!bits || (bits > 64 && bits != 128 && bits != 256)) return RANK_NONE;
  Type wide = bits > 64 ? type_vector(TYPE_I64, bits / 64) : TYPE_DOUBLE;
  if (bits <= 64 && is_word && can_carry(chooser, way, TYPE_I64))
    place->carrier = TYPE_I64;
  else if (own && can_carry(chooser, way, own))
    place->carrier = own;
  else if (can_carry(chooser, way, wide))
    place->carrier = wide;
  else if (bits <= 128 && can_carry(chooser, way, TYPE_I64))
    place->carrier = bits == 128 ? TYPE_I128 : TYPE_I64;
  else
    return RANK_NONE;
  if (chooser->attempt > ATTEMPT_BEST || (operand->is_indirect && !is_tied)) return RANK_POOR;
  return is_word == (place->carrier == TYPE_I64) ? RANK_REGISTER : RANK_OTHER_CLASS;
}

static unsigned hold(const Chooser *chooser, const AssemblyOperand *operand, AssemblyPlace *place) {
  bool is_value = operand->role == ASSEMBLY_INPUT && !operand->is_indirect;
  switch (place->constraint->holding) {
  case HELD_IN_REGISTER: return hold_in_register(chooser, operand, place, place->tie);
  case HELD_IN_MEMORY: return hold_in_memory(chooser, operand, place);
  case HELD_AS_NUMBER: return is_value ? hold_as_number(chooser, place) : RANK_NONE;
  case HELD_AS_SYMBOL: return is_value ? hold_as_symbol(chooser, place) : RANK_NONE;
  default: return RANK_NONE;
  }
}

static void begin_places(const Chooser *chooser, unsigned alternative) {
  const Assembly *statement = chooser->statement;
  const Function *function = chooser->function;
  const Part *results =
      signature_at(function->module, node_at(function, chooser->call)->attribute)->results;
  AssemblyPlace *places = chooser->use->places;
  for (uint32_t index = 0; index <= statement->count; index++)
    places[index] = (AssemblyPlace){.where = {NO_REGISTER, NO_REGISTER}};
  for (uint32_t index = 0; index < statement->count; index++) {
    const AssemblyOperand *operand = &statement->operands[index];
    AssemblyPlace *place = &places[index];
    if (operand_is_result(operand)) place->type = results[operand->index].type;
    if (operand_is_result(operand) || operand->role == ASSEMBLY_LABEL) continue;
    place->base = node_operand(function, chooser->call, operand->index);
    place->type = operand->is_indirect ? operand->pointee : node_type(function, place->base);
    place->is_undefined = node_is_undefined(function, place->base);
    for (const char *codes = alternative_of(operand->codes, alternative);
         operand->role == ASSEMBLY_INPUT && *codes && *codes != '|';) {
      Code code = take_code(&codes);
      if (*code.name < '0' || *code.name > '9') continue;
      unsigned long tied = strtoul(code.name, NULL, 10);
      if (tied >= index || statement->operands[tied].role != ASSEMBLY_OUTPUT || places[tied].tie ||
          place->tie)
        assembly_fail(function, statement, "operand %u cannot be tied to operand %lu", index, tied);
      place->tie = (uint32_t)tied + 1;
      places[tied].tie = index + 1;
      if (!places[tied].type) places[tied].type = place->type;
    }
  }
}

static bool is_in_words(const AssemblyPlace *place) {
  return place->carrier == TYPE_I64 || place->carrier == TYPE_I128;
}

/* A tied input goes where its output is, whatever its own type. */
static bool follow_tie(const Chooser *chooser, const AssemblyOperand *operand,
                       AssemblyPlace *place) {
  const AssemblyPlace *output = &chooser->use->places[place->tie - 1];
  place->constraint = output->constraint;
  if (place->constraint->holding == HELD_IN_MEMORY)
    return place->type && (type_total_bits(place->type) == type_total_bits(output->type) ||
                           (type_is_float(place->type) && type_is_float(output->type) &&
                            place->constraint->depth));
  return hold_in_register(chooser, operand, place, true) &&
         (place->carrier == output->carrier || !(is_in_words(place) || is_in_words(output)));
}

static bool is_unused(const Chooser *chooser, const AssemblyOperand *result) {
  const Function *function = chooser->function;
  FOR_EACH_USE(function, chooser->call, use) {
    const Node *user = node_at(function, function->uses.items[use].user);
    if (user->op != OP_CALL_RESULT || (user->attribute == result->index && user->use_count))
      return false;
  }
  return true;
}

/* Rust states what a call destroys as outputs in named registers that nothing reads. They are too
   many to be fetched, and some registers are not ldag's. An input may still be in one. */
static bool discard(Chooser *chooser, const AssemblyOperand *operand, AssemblyPlace *place) {
  bool is_pair = !type_is_vector(place->type) && type_bits(place->type) > 64;
  if (!operand_is_result(operand) || place->tie || *operand->codes != '{' || is_pair ||
      !is_unused(chooser, operand))
    return false;
  const Constraint *way =
      next_way(chooser->rules, (Code){operand->codes, strlen(operand->codes)}, NULL);
  if (!way || way->holding == HELD_IN_MEMORY) return false;
  place->constraint = way;
  place->is_discarded = true;
  if (way->holding == HELD_NOWHERE) return true;
  place->where[0] = way->named;
  for (Register which = 0; place->where[0] == NO_REGISTER; which++)
    if (way->registers & REGISTER_BIT(which)) place->where[0] = which;
  chooser->discarded |= REGISTER_BIT(place->where[0]);
  if (operand->is_early) chooser->clobbers |= REGISTER_BIT(place->where[0]);
  return true;
}

static bool choose_way(Chooser *chooser, uint32_t index, unsigned alternative) {
  const AssemblyOperand *operand = &chooser->statement->operands[index];
  AssemblyPlace *place = &chooser->use->places[index], start = *place;
  if (operand->role == ASSEMBLY_LABEL || discard(chooser, operand, place)) return true;
  if (operand->role == ASSEMBLY_INPUT && place->tie) return follow_tie(chooser, operand, place);
  unsigned best = RANK_NONE;
  for (const char *codes = alternative_of(operand->codes, alternative); *codes && *codes != '|';) {
    Code code = take_code(&codes);
    for (const Constraint *way = NULL; (way = next_way(chooser->rules, code, way));) {
      AssemblyPlace candidate = start;
      candidate.constraint = way;
      unsigned rank = hold(chooser, operand, &candidate);
      if (rank <= best) continue;
      best = rank;
      *place = candidate;
    }
  }
  return best != RANK_NONE;
}

static unsigned count_registers(RegisterSet registers) {
  return (unsigned)(__builtin_popcountll((uint64_t)registers) +
                    __builtin_popcountll((uint64_t)(registers >> 64)));
}

static Register first_of(const RegisterClass *class, RegisterSet registers) {
  for (unsigned index = 0; index < class->count; index++)
    if (registers & REGISTER_BIT(class->order[index])) return class->order[index];
  return NO_REGISTER;
}

/* The register in which an input that is not tied has the same value already, if any. */
static Register find_twin(const Chooser *chooser, const AssemblyPlace *place) {
  for (uint32_t index = 0; place->base && index < chooser->statement->count; index++) {
    const AssemblyPlace *other = &chooser->use->places[index];
    bool is_address = place->constraint->holding == HELD_IN_MEMORY;
    if (other->where[0] != NO_REGISTER && other->base == place->base &&
        other->carrier == place->carrier && place->carrier != TYPE_I128 &&
        place->constraint->registers & REGISTER_BIT(other->where[0]) &&
        other->constraint->holding == place->constraint->holding &&
        (is_address || (!other->tie && !chooser->statement->operands[index].is_indirect)))
      return other->where[0];
  }
  return NO_REGISTER;
}

/* A register that is asked for by name may be clobbered too, or be an early output's. */
static Register take_register(Chooser *chooser, const AssemblyPlace *place, bool is_read,
                              bool is_written, bool is_early) {
  AssemblyUse *use = chooser->use;
  Type carrier = place->carrier == TYPE_I128 ? TYPE_I64 : place->carrier;
  const RegisterClass *class =
      &chooser->tables->classes[target_class_of(chooser->function->module->target, carrier)];
  RegisterSet free = place->constraint->registers;
  RegisterSet frame_pointer = REGISTER_BIT(chooser->tables->frame_pointer);
  if (count_registers(free) > 1) {
    free &= ~(chooser->clobbers | (is_read ? chooser->early : 0) | (is_early ? use->inputs : 0));
    if (is_written && place->constraint->named == NO_REGISTER) free &= ~chooser->discarded;
    if (chooser->attempt < ATTEMPT_LAST) free &= ~frame_pointer;
  }
  free &= ~((is_read ? use->inputs : 0) | (is_written ? chooser->outputs : 0));
  Register where = first_of(
      class, free & ~(use->inputs | chooser->outputs | chooser->discarded | frame_pointer));
  if (where == NO_REGISTER) where = first_of(class, free & ~frame_pointer);
  if (where == NO_REGISTER) where = first_of(class, free);
  if (where == NO_REGISTER) return where;
  if (is_read) use->inputs |= REGISTER_BIT(where);
  if (is_written) chooser->outputs |= REGISTER_BIT(where);
  if (is_early) chooser->early |= REGISTER_BIT(where);
  return where;
}

static bool is_written(const Chooser *chooser, uint32_t index) {
  return index == chooser->statement->count ||
         (chooser->statement->operands[index].role == ASSEMBLY_OUTPUT &&
          chooser->use->places[index].constraint->holding == HELD_IN_REGISTER);
}

static bool is_early(const Chooser *chooser, uint32_t index) {
  return index < chooser->statement->count && is_written(chooser, index) &&
         chooser->statement->operands[index].is_early;
}

static bool assign(Chooser *chooser, uint32_t index) {
  AssemblyPlace *place = &chooser->use->places[index];
  bool writes = is_written(chooser, index), early = is_early(chooser, index);
  bool may_share = !writes && (place->constraint->holding == HELD_IN_MEMORY ||
                               !chooser->statement->operands[index].is_indirect);
  if (may_share) place->where[0] = find_twin(chooser, place);
  for (unsigned word = 0; word < 1U + (place->carrier == TYPE_I128); word++) {
    if (place->where[word] == NO_REGISTER)
      place->where[word] = take_register(chooser, place, !writes || place->tie, writes, early);
    if (place->where[word] == NO_REGISTER) return false;
  }
  Register low = place->where[0], high = place->where[1];
  if (low > high) memcpy(place->where, (Register[]){high, low}, sizeof place->where);
  return true;
}

/* Who has the least choice goes first, and last the outputs that may share an input's register.
   0 for an operand that needs none. */
static unsigned turn_of(const Chooser *chooser, uint32_t index) {
  const AssemblyPlace *place = &chooser->use->places[index];
  if (!place->carrier || place->floating || place->where[0] != NO_REGISTER ||
      (place->tie && place->tie <= index))
    return 0;
  unsigned order = 1;
  if (is_written(chooser, index)) order = place->tie || is_early(chooser, index) ? 0 : 2;
  return 3 * count_registers(place->constraint->registers) + order;
}

static bool assign_registers(Chooser *chooser) {
  AssemblyUse *use = chooser->use;
  const Assembly *statement = chooser->statement;
  for (;;) {
    uint32_t next = 0, earliest = UINT32_MAX;
    for (uint32_t index = 0; index <= statement->count; index++) {
      unsigned turn = turn_of(chooser, index);
      if (!turn || turn >= earliest) continue;
      earliest = turn;
      next = index;
    }
    if (earliest == UINT32_MAX) break;
    if (!assign(chooser, next)) return false;
  }
  for (uint32_t index = 0; index < statement->count; index++) {
    AssemblyPlace *place = &use->places[index];
    if (place->tie > index) memcpy(use->places[place->tie - 1].where, place->where, 2);
  }
  use->destroyed = chooser->clobbers | chooser->outputs | chooser->discarded;
  return true;
}

/* Any integer register will do for the number of the label. */
static void place_label_number(const Chooser *chooser) {
  Constraint *way = ARENA_ZEROED(chooser->function->scratch, Constraint, 1);
  way->registers =
      chooser->tables->classes[target_class_of(chooser->function->module->target, TYPE_I64)]
          .members;
  way->holding = HELD_IN_REGISTER;
  way->named = NO_REGISTER;
  AssemblyPlace *place = &chooser->use->places[chooser->statement->count];
  place->constraint = way;
  place->type = TYPE_I32;
  place->carrier = TYPE_I64;
}

static bool try_alternative(Chooser *chooser, unsigned alternative, RegisterSet clobbers) {
  const Assembly *statement = chooser->statement;
  chooser->clobbers = clobbers;
  chooser->discarded = 0;
  begin_places(chooser, alternative);
  for (uint32_t index = 0; index < statement->count; index++) {
    if (!choose_way(chooser, index, alternative)) {
      chooser->culprit = &statement->operands[index];
      return false;
    }
    const Constraint *way = chooser->use->places[index].constraint;
    if (way && way->named != NO_REGISTER) chooser->clobbers |= REGISTER_BIT(way->named);
  }
  if (statement->label_count) place_label_number(chooser);
  chooser->culprit = NULL;
  chooser->use->inputs = chooser->outputs = chooser->early = 0;
  return assign_registers(chooser);
}

/* To pass over a name that is not known could be to miss a register that is in use. */
static RegisterSet find_clobbers(const Chooser *chooser) {
  const Assembly *statement = chooser->statement;
  RegisterSet clobbers = 0;
  for (uint32_t index = 0; index < statement->clobber_count; index++) {
    const char *name = statement->operands[statement->count + index].codes;
    if (!strcmp(name, "{memory}")) continue;
    const Constraint *way = next_way(chooser->rules, (Code){name, strlen(name)}, NULL);
    if (!way || *name != '{')
      assembly_fail(chooser->function, statement, "%s has no register %s to clobber",
                    chooser->tables->name, name);
    if (way->holding == HELD_IN_REGISTER)
      clobbers |= way->named == NO_REGISTER ? way->registers : REGISTER_BIT(way->named);
    chooser->use->popped |= 1U << way->depth;
  }
  return clobbers;
}

void lower_meet_constraints(Function *function, NodeId call, AssemblyUse *use) {
  const TargetTables *tables = function->module->target->tables;
  const Assembly *statement = use->statement;
  Chooser chooser = {function, tables, tables->assembly, statement, use, .call = call};
  use->places = ARENA_ARRAY(function->scratch, AssemblyPlace, statement->count + 1);
  RegisterSet clobbers = find_clobbers(&chooser);
  unsigned alternatives = count_alternatives(statement);
  for (; chooser.attempt <= ATTEMPT_LAST; chooser.attempt++)
    for (unsigned alternative = 0; alternative < alternatives; alternative++)
      if (try_alternative(&chooser, alternative, clobbers)) return;
  if (!chooser.culprit) assembly_fail(function, statement, "there are too few registers for it");
  assembly_fail(function, statement, "operand %u cannot meet the constraint '%s' on %s",
                (unsigned)(chooser.culprit - statement->operands), chooser.culprit->codes,
                tables->name);
}
