/* The matching machine: a register machine that backtracks. bytecode.h says what each instruction
   does. Register 0 holds the root. The code comes from the rule compiler and is trusted. */
#include "core/match/machine.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/graph/module.h"
#include "core/match/facts.h"
#include "core/match/numbers.h"
#include "core/match/shape.h"
#include "core/target/target.h"
#include "core/transform/inline.h"

typedef struct Choice {
  const Word *resume;
  Word exchanged; /* The first of two registers to exchange, or 0. */
  Word step_count;
} Choice;

static inline Int128 read_number(const Machine *machine, Word word) {
  return word < REGISTER_COUNT ? machine->registers[word] : (Int128)word - SMALL_NUMBER_BIAS;
}

/* For a node, a value, a type, an opcode or flags. */
static inline uint32_t read_small(const Machine *machine, Word word) {
  return word < REGISTER_COUNT ? (uint32_t)machine->registers[word]
                               : (uint32_t)word - SMALL_NUMBER_BIAS;
}

static inline Type read_type(const Machine *machine, Word word) {
  if (word < REGISTER_COUNT) return (Type)machine->registers[word];
  unsigned scalar = word - REGISTER_COUNT;
  return scalar >> WIDTH_BITS << 28 | type_bits(scalar);
}

static inline Node *read_node(const Machine *machine, const Function *function, Word word) {
  return node_at(function, (NodeId)machine->registers[word]);
}

static const Word *read_captures(const Machine *machine, const Word *words, Capture *captures,
                                 uint32_t *count) {
  *count = *words++;
  for (uint32_t i = 0; i < *count; i++, words += 3 + words[2]) {
    Int128 value = read_number(machine, words[0]);
    captures[i] = (Capture){(const char *)&words[3], words[1] ? (NodeId)value : 0, value};
  }
  return words;
}

uint32_t machine_captures(const Machine *machine, Capture captures[MAX_CAPTURES]) {
  uint32_t count;
  read_captures(machine, machine->yielded, captures, &count);
  return count;
}

static const Word *note_site(Machine *machine, const Word *words) {
  Miss *miss = &machine->progress->miss;
  Capture ignored[MAX_CAPTURES];
  uint32_t count;
  machine->plan.refusal = NULL;
  if (words[0] < miss->site) return read_captures(machine, words + 1, ignored, &count);
  miss->site = words[0];
  miss->reason = NULL;
  return read_captures(machine, words + 1, machine->progress->captures, &miss->count);
}

static bool same_number(const Function *function, NodeId first, NodeId second) {
  Int128 number;
  return first == second || (number_of_constant(function, first, false, &number) &&
                             number_is_constant(function, second, number));
}

static bool is_above(const Function *function, NodeId value, NodeId below) {
  BlockId block = node_at(function, value)->block, other = node_at(function, below)->block;
  return !block || !below || (block != other && cfg_dominates(function, block, other));
}

static bool is_float(Function *function, NodeId id, Int128 double_bits) {
  const Node *node = node_at(function, id);
  uint64_t bits;
  if (node->op == OP_CONST && type_is_long_float(node->type))
    return id ==
           graph_float_constant(function, node->type, float_from_bits((uint64_t)double_bits, 64));
  return node->op == OP_CONST && type_is_float(node->type) &&
         float_narrow_exactly((uint64_t)double_bits, type_bits(node->type), &bits) &&
         bits == node->bits;
}

static inline Value made_constant(Plan *plan, NodeId made) {
  return made ? made : plan_refuse(plan, "a constant does not fit its place");
}

static inline Value make_integer(Plan *plan, Int128 number, Type type) {
  if (type == TYPE_I64 && number == (int64_t)number)
    return graph_constant(plan->function, TYPE_I64, (int64_t)number);
  bool is_whole = type_is_integer(type) || type_is_pointer(type);
  return made_constant(plan, is_whole ? number_to_constant(plan->function, number, type) : 0);
}

static Value make_constant(Plan *plan, Instruction instruction, Int128 number, Type type) {
  Function *function = plan->function;
  bool is_whole = type_is_integer(type) || type_is_pointer(type);
  uint64_t bits;
  NodeId made = 0;
  switch (instruction) {
  case DO_RETYPE:
    if (node_type(function, (NodeId)number) == type) return (NodeId)number;
    if (is_whole && number_of_constant(function, (NodeId)number, false, &number))
      made = number_to_constant(function, number, type);
    break;
  case DO_TRUTH:
    if (type == TYPE_I1 || (type_is_integer(type) && type_is_vector(type)))
      made = graph_constant(function, type, number ? -1 : 0);
    break;
  case DO_FLOAT:
    if (type_is_long_float(type))
      made = graph_float_constant(function, type, float_from_bits((uint64_t)number, 64));
    else if (type_is_float(type) && float_narrow_exactly((uint64_t)number, type_bits(type), &bits))
      made = graph_constant(function, type, (int64_t)bits);
    break;
  case DO_FLOAT_OF_BITS:
    if (type_is_float(type)) made = number_to_constant(function, number, type);
    break;
  default:
    if (is_whole || type_is_float(type))
      made = number == OP_UNDEF ? graph_undef(function, type) : graph_poison(function, type);
  }
  return made_constant(plan, made);
}

static bool set_option(Machine *machine, Option option, Int128 number) {
  Options *options = &machine->options;
  options->given |= 1u << option;
  if (option == OPTION_FROM)
    options->from[options->from_count++] = (NodeId)number;
  else
    options->values[option] = (int64_t)number;
  return number == (int64_t)number || plan_refuse(&machine->plan, "an attribute is out of range");
}

static inline void clear_options(Machine *machine) {
  machine->options.given = machine->options.from_count = 0;
  machine->options.library = NULL;
}

static inline Value make_node(Machine *machine, const Word *words) {
  Value operands[MAX_STEP_OPERANDS + 1];
  Opcode op = read_small(machine, words[0]);
  unsigned flags = read_small(machine, words[2]), count = words[3];
  for (uint32_t i = 0; i < count; i++) operands[i] = (Value)machine->registers[words[4 + i]];
  Value value =
      opcode_is_selected(op)
          ? plan_add_instruction(&machine->plan, op, flags, operands, count, &machine->options)
          : plan_add_operation(&machine->plan, op, flags, operands, count, &machine->options,
                               read_type(machine, words[1]));
  clear_options(machine);
  return value;
}

/* A planned value may be a compare of nodes, or a negation. */
static Implied implied_value(Machine *machine, Value value) {
  Plan *plan = &machine->plan;
  Function *function = plan->function;
  BlockId block = node_at(function, plan->root)->block;
  if (!value_is_planned(value)) {
    if (machine->condition != value) machine->answer = implied_condition(function, block, value);
    machine->condition = value;
    return machine->answer;
  }
  const Draft *draft = &plan_step(plan, value)->draft;
  if (draft->type != TYPE_I1 || draft->count != 2 || value_is_planned(draft->operands[1]))
    return IMPLIED_NOTHING;
  if (draft->op == OP_BXOR && draft->operands[1] == graph_constant(function, TYPE_I1, 1))
    return implied_opposite(implied_value(machine, draft->operands[0]));
  if (value_is_planned(draft->operands[0])) return IMPLIED_NOTHING;
  return implied_compare(function, block, draft->op, draft->operands[0], draft->operands[1]);
}

/* Runs one of the rarer `RESULT_INSTRUCTIONS`. Returns the next, or NULL to fail. */
static const Word *plan_instruction(Machine *machine, const Word *at) {
  Plan *plan = &machine->plan;
  const Word *next = at + 4;
  Value value;
  switch ((Instruction)at[0]) {
  case DO_MARK: machine->registers[at[1]] = plan->step_count; return next;
  case DO_FOLD: value = plan_fold(plan, read_small(machine, at[2])); break;
  case DO_SIMPLIFY:
    value = plan_simplify(plan, read_small(machine, at[2]));
    plan_cut(plan, read_small(machine, at[3]));
    break;
  case DO_IMPLIED:
    value = implied_value(machine, read_small(machine, at[2])) == IMPLIED_TRUE;
    plan_cut(plan, read_small(machine, at[3]));
    machine->registers[at[1]] = value;
    return next;
  case DO_RESIZE:
    value = plan_resize(plan, read_small(machine, at[3]), read_small(machine, at[4]),
                        read_small(machine, at[2]));
    next++;
    break;
  case DO_COPY:
    value = plan_copy(plan, read_small(machine, at[2]), read_small(machine, at[3]));
    break;
  case DO_LIBRARY: machine->options.library = (const char *)&at[2]; return at + 2 + at[1];
  case DO_REPLACE:
    plan->replacements[plan->replacement_count++] =
        (Replacement){read_small(machine, at[1]), read_small(machine, at[2])};
    return at + 3;
  default:
    value = make_constant(plan, (Instruction)at[0], read_number(machine, at[2]),
                          read_type(machine, at[3]));
  }
  machine->registers[at[1]] = value;
  return value ? next : NULL;
}

static bool ask_target(const Machine *machine, const Function *function, const Word *at) {
  Opcode op = read_small(machine, at[2]);
  Type first = read_small(machine, at[3]), second = read_small(machine, at[4]);
  if (opcode_is_selected(op)) return at[0] == DO_LEGAL;
  return at[0] == DO_LEGAL ? target_is_legal(function, op, first, second)
                           : target_cast_is_free(function->module->target, op, first, second);
}

static Int128 load_wide(const Word *words) {
  Unsigned128 number = 0;
  for (unsigned i = 8; i-- > 0;) number = number << 16 | words[i];
  return (Int128)number;
}

static inline const Word *next_if(bool holds, const Word *next) { return holds ? next : NULL; }

static inline const Word *jump_unless(bool holds, const Word *code, const Word *at) {
  return holds ? at + 4 : at[3] ? code + at[3] : NULL;
}

/* Runs an instruction that is too rare for `machine_run` itself. Returns the next, or NULL to fail.
 */
static NEVER_INLINE const Word *execute_rare(Machine *machine, Function *function, const Word *at) {
  Int128 *registers = machine->registers;
  switch ((Instruction)at[0]) {
  case DO_LOAD_128: registers[at[1]] = load_wide(at + 2); return at + 10;
  case DO_SITE:
    return note_site(machine, at + 1);

    SHAPE_INSTRUCTIONS(INSTRUCTION_CASE)
    return next_if(shape_holds(function, at, (NodeId)registers[at[1]]), at + shape_test_length(at));
  case DO_HAS_OPERANDS: return next_if(read_node(machine, function, at[1])->count == at[2], at + 3);
  case DO_HAS_NAME: {
    const Symbol *symbol =
        symbol_at(function->module, read_node(machine, function, at[1])->attribute);
    return next_if(!strcmp(symbol->name, (const char *)&at[3]), at + 3 + at[2]);
  }
  case DO_HAS_TYPE: {
    Type type = read_node(machine, function, at[1])->type, wanted = read_small(machine, at[2]);
    return next_if(type == wanted || type_lane(type) == wanted, at + 3);
  }
  case DO_IS_NUMBER: {
    const Node *node = read_node(machine, function, at[1]);
    return next_if(
        node->op == OP_CONST && !type_is_float(node->type) &&
            number_is_constant(function, (NodeId)registers[at[1]], read_number(machine, at[2])),
        at + 3);
  }
  case DO_IS_FLOAT:
    return next_if(is_float(function, (NodeId)registers[at[1]], read_number(machine, at[2])),
                   at + 3);
  case DO_SAME_NUMBER:
    return next_if(same_number(function, (NodeId)registers[at[1]], (NodeId)registers[at[2]]),
                   at + 3);
  case DO_IS_ABOVE:
    return next_if(is_above(function, (NodeId)registers[at[1]], (NodeId)registers[at[2]]), at + 3);
  case DO_SOURCE_LANE:
    registers[at[1]] = fact_source_lane(function, read_small(machine, at[2]),
                                        read_number(machine, at[3]), read_number(machine, at[4]));
    return at + 5;
  case DO_LEGAL:
  case DO_FREE: registers[at[1]] = ask_target(machine, function, at); return at + 5;

  default: return plan_instruction(machine, at);
  }
}

static const Word *backtrack(Machine *machine, const Choice *choice) {
  if (choice->exchanged) {
    Int128 *pair = &machine->registers[choice->exchanged], first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
  }
  plan_cut(&machine->plan, choice->step_count);
  machine->plan.replacement_count = 0;
  clear_options(machine);
  return choice->resume;
}

static ALWAYS_INLINE const Word *compute(Machine *machine, Instruction instruction,
                                         const Word *at) {
  return next_if(number_compute(instruction, read_number(machine, at[2]),
                                read_number(machine, at[3]), &machine->registers[at[1]]),
                 at + 4);
}

static ALWAYS_INLINE const Word *ask(Machine *machine, Instruction instruction, const Word *at) {
  return next_if(fact_compute(machine->plan.function, machine->plan.phase, instruction,
                              read_number(machine, at[2]), read_number(machine, at[3]),
                              &machine->registers[at[1]]),
                 at + 4);
}

static inline const Word *take_operand(Machine *machine, const Function *function, const Word *at) {
  const Node *node = read_node(machine, function, at[2]);
  if (at[3] >= node->count) return NULL;
  machine->registers[at[1]] = function->uses.items[node->first + at[3]].value;
  return at + 4;
}

/* Whether the two are worth trying in the other order too. */
static inline bool take_pair(Machine *machine, const Function *function, const Word *at) {
  const Node *node = read_node(machine, function, at[2]);
  const Use *uses = &function->uses.items[node->first];
  machine->registers[at[1]] = uses[0].value;
  machine->registers[at[1] + 1] = uses[1].value;
  return uses[0].value != uses[1].value && opcode_traits(function, node->op) & TRAIT_COMMUTATIVE;
}

static inline const Word *give(Machine *machine, const Word *at, Int128 value, unsigned length) {
  machine->registers[at[1]] = value;
  return at + length;
}

static inline const Word *give_value(Machine *machine, const Word *at, Value value,
                                     unsigned length) {
  return value ? give(machine, at, value, length) : NULL;
}

/* Each gets a case of its own, in which the instruction is known when compiling. */
#define NUMBER_CASE(name)                                                                          \
  case DO_##name: at = compute(machine, DO_##name, at); break;
#define FACT_CASE(name)                                                                            \
  case DO_##name: at = ask(machine, DO_##name, at); break;

Verdict machine_run(Machine *machine, Function *function, Phase phase, const Word *code,
                    const Word *entry, NodeId root) {
  Choice choices[MAX_CHOICES];
  unsigned choice_count = 0;
  Plan *plan = &machine->plan;
  plan_init(plan, function, phase, root);
  clear_options(machine);
  machine->condition = 0;
  machine->registers[0] = root;
  for (const Word *at = entry;;) {
    switch ((Instruction)at[0]) {
    case DO_CHOICE:
      choices[choice_count++] = (Choice){code + at[1], 0, (Word)plan->step_count};
      at += 2;
      break;
    case DO_PAIR:
      if (take_pair(machine, function, at))
        choices[choice_count++] = (Choice){at + 3, at[1], (Word)plan->step_count};
      at += 3;
      break;
    case DO_JUMP: at = at[1] ? code + at[1] : NULL; break;
    case DO_UNLESS_EQUAL:
      at = jump_unless(read_number(machine, at[1]) == read_number(machine, at[2]), code, at);
      break;
    case DO_UNLESS_DIFFERENT:
      at = jump_unless(read_number(machine, at[1]) != read_number(machine, at[2]), code, at);
      break;
    case DO_UNLESS_LESS:
      at = jump_unless(read_number(machine, at[1]) < read_number(machine, at[2]), code, at);
      break;
    case DO_UNLESS_AT_MOST:
      at = jump_unless(read_number(machine, at[1]) <= read_number(machine, at[2]), code, at);
      break;
    case DO_MOVE: at = give(machine, at, read_number(machine, at[2]), 3); break;
    case DO_LOAD_32: at = give(machine, at, (uint32_t)at[3] << 16 | at[2], 4); break;
    case DO_OPERAND: at = take_operand(machine, function, at); break;
    case DO_TYPE:
      at = give(machine, at, plan_type(plan, (Value)machine->registers[at[2]]), 3);
      break;
      NUMBER_INSTRUCTIONS(NUMBER_CASE)
      FACT_INSTRUCTIONS(FACT_CASE)
    case DO_CONSTANT:
      at =
          give_value(machine, at,
                     make_integer(plan, read_number(machine, at[2]), read_type(machine, at[3])), 4);
      break;
    case DO_OPTION:
      at = next_if(set_option(machine, (Option)at[1], read_number(machine, at[2])), at + 3);
      break;
    case DO_MAKE: at = give_value(machine, at, make_node(machine, at + 2), 6u + at[5]); break;
    case DO_YIELD: machine->yielded = at + 1; return VERDICT_YIELDED;
    case DO_INLINE:
      plan->refusal = inline_check_request(function, root);
      if (!plan->refusal) return VERDICT_INLINE;
      at = NULL;
      break;
    case DO_COMMIT:
      if (plan_check(plan, read_small(machine, at[1]))) return VERDICT_PLANNED;
      at = NULL;
      break;
    default: at = execute_rare(machine, function, at);
    }
    if (LIKELY(at)) continue;
    if (UNLIKELY(machine->progress) && plan->refusal)
      machine->progress->miss.reason = plan->refusal;
    if (!choice_count) return VERDICT_FAILED;
    at = backtrack(machine, &choices[--choice_count]);
  }
}
