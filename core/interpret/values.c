/* Operations that only compute: `evaluate_lane` lifted to poison and to vectors, and those that
   move lanes about. The words of a lane that is poison are zeros. */
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/interpret/state.h"
#include "core/support/bits.h"

void lane_set(uint64_t *lane, Type type, uint64_t word) {
  memset(lane, 0, lane_words(type) * sizeof *lane);
  lane[0] = word;
}

void lane_poison(uint64_t *lane, Type type) {
  lane_set(lane, type, 0);
  lane[lane_words(type) - 1] = 1;
}

void lane_choose(Interpreter *interpreter, uint64_t *lane, Type type, unsigned first) {
  unsigned bits = type_bits(type);
  if (first == 0) lane_set(lane, type, 0);
  interpreter->choices += first < bits;
  for (unsigned i = first / 64; i < words_for_bits(bits); i++) {
    uint64_t kept = i == first / 64 ? low_mask(first % 64) : 0;
    lane[i] |= interpreter->options.choice & low_mask(bits - i * 64) & ~kept;
  }
}

static bool is_division(Opcode op) {
  return op == OP_UDIV || op == OP_SDIV || op == OP_UREM || op == OP_SREM;
}

/* Poison stands for whatever is worst: zero as a divisor, the most negative number as a dividend.
 */
static bool division_is_undefined(const Draft *draft, const uint64_t *const *operands) {
  Wide lowest;
  wide_set(&lowest, type_bits(draft->type), 0);
  wide_flip_bit(&lowest, lowest.bits - 1);
  const uint64_t *worst[] = {lowest.words, operands[1]};
  uint64_t ignored[MAX_WORDS];
  return evaluate_lane(draft, draft->type, worst, ignored) == OUTCOME_UNDEFINED;
}

void lane_compute(Interpreter *interpreter, const Draft *draft, Type from,
                  const uint64_t *const *operands, uint64_t *result) {
  Outcome outcome = OUTCOME_VALUE;
  for (int i = 0; i < opcode_info[draft->op].operands; i++)
    if (lane_is_poison(operands[i], from)) outcome = OUTCOME_POISON;
  if (outcome == OUTCOME_VALUE)
    outcome = evaluate_lane(draft, from, operands, result);
  else if (is_division(draft->op) && division_is_undefined(draft, operands))
    outcome = OUTCOME_UNDEFINED;

  switch (outcome) {
  case OUTCOME_UNDEFINED:
    undefined_behaviour(interpreter, "a division by zero, or one that overflows");
  case OUTCOME_UNKNOWN: interpreter_fail(interpreter, "this operation cannot be interpreted");
  case OUTCOME_POISON: lane_poison(result, draft->type); break;
  case OUTCOME_VALUE:
    result[lane_words(draft->type) - 1] = 0;
    if (draft->op == OP_AEXT) lane_choose(interpreter, result, draft->type, type_bits(from));
    break;
  }
}

static void make_constant(Interpreter *interpreter, const Function *function, NodeId constant,
                          uint64_t *value) {
  Type type = node_type(function, constant);
  bool has_lanes = node_op(function, constant) == OP_CONST_VECTOR;
  for (unsigned i = 0; i < type_lanes(type); i++, value += lane_words(type)) {
    NodeId lane = has_lanes ? node_operand(function, constant, i) : constant;
    if (node_op(function, lane) == OP_POISON) {
      lane_poison(value, type);
    } else if (node_op(function, lane) == OP_UNDEF) {
      lane_choose(interpreter, value, type, 0);
    } else {
      memcpy(value, constant_words(function, lane), (lane_words(type) - 1) * sizeof *value);
      value[lane_words(type) - 1] = 0;
    }
  }
}

/* The copy lasts as long as the frame does. */
static uint64_t make_pool_entry(Interpreter *interpreter, const Function *function,
                                NodeId constant) {
  Type type = node_type(function, constant);
  uint64_t *value = value_of(interpreter, constant);
  make_constant(interpreter, function, constant, value);
  uint64_t address =
      memory_allocate(interpreter, type_bytes(type), bit_length(type_bytes(type) - 1));
  value_store(interpreter, memory_access(interpreter, address, type_bytes(type), 0, true), value,
              type);
  return address;
}

static uint64_t make_address(Interpreter *interpreter, const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  uint32_t first_slot = current_activation(interpreter)->first_slot;
  switch (node->op) {
  case OP_GLOBAL_ADDRESS: return interpreter_symbol_address(interpreter, node->attribute);
  case OP_FRAME_SLOT: return interpreter->allocations.items[first_slot + node->attribute].address;
  case OP_BLOCK_ADDRESS: return memory_block_address(function->symbol, node->attribute);
  default: return make_pool_entry(interpreter, function, node_operand(function, id, 0));
  }
}

const uint64_t *operand_value(const Operation *operation, uint32_t index) {
  const Function *function = operation->function;
  NodeId operand = node_operand(function, operation->id, index);
  uint64_t *value = value_of(operation->interpreter, operand);
  if (node_is_constant(function, operand))
    make_constant(operation->interpreter, function, operand, value);
  else if (opcode_info[node_op(function, operand)].traits & TRAIT_FLOATING)
    lane_set(value, TYPE_POINTER, make_address(operation->interpreter, function, operand));
  return value;
}

uint64_t operand_word(const Operation *operation, uint32_t index) {
  const uint64_t *value = operand_value(operation, index);
  if (lane_is_poison(value, operand_type(operation, index)))
    undefined_behaviour(operation->interpreter, "an address or a size that is poison");
  return *value;
}

static void run_lanewise(const Operation *operation) {
  const Node *node = operation->node;
  if (node->count - 1U > 2)
    interpreter_fail(operation->interpreter, "this operation cannot be interpreted");
  Draft draft = {node->op, node->flags, node->type, node->attribute, node->count, NULL};
  Type from = operand_type(operation, 0);
  const uint64_t *operands[3];
  for (uint32_t i = 0; i < node->count; i++) operands[i] = operand_value(operation, i);
  for (unsigned lane = 0; lane < type_lanes(node->type); lane++) {
    lane_compute(operation->interpreter, &draft, from, operands,
                 operation->result + lane * lane_words(node->type));
    for (uint32_t i = 0; i < node->count; i++) operands[i] += lane_words(from);
  }
}

/* Whether a lane of a mask is all zeros or all ones. */
static bool is_truth(const uint64_t *lane, Type type) {
  Wide value;
  wide_load(&value, type_bits(type), lane);
  return !lane_is_poison(lane, type) && wide_fits(&value, 1, true);
}

static void run_select(const Operation *operation) {
  Type type = operation->node->type, steering = operand_type(operation, 0);
  const uint64_t *condition = operand_value(operation, 0);
  const uint64_t *arms[] = {operand_value(operation, 2), operand_value(operation, 1)};
  Draft flagged = {.op = OP_FABS, .flags = operation->node->flags, .type = type};
  for (size_t at = 0; at < value_words(type); at += lane_words(type)) {
    const uint64_t *chosen = arms[*condition & 1] + at;
    uint64_t ignored;
    if (!is_truth(condition, steering) ||
        (type_is_float(type) && evaluate_lane(&flagged, type, &chosen, &ignored) == OUTCOME_POISON))
      lane_poison(operation->result + at, type);
    else
      lane_copy(operation->result + at, chosen, type);
    if (type_is_vector(steering)) condition += lane_words(steering);
  }
}

static void run_freeze(const Operation *operation) {
  Type type = operation->node->type;
  memcpy(operation->result, operand_value(operation, 0), value_words(type) * sizeof(uint64_t));
  for (size_t at = 0; at < value_words(type); at += lane_words(type))
    if (lane_is_poison(operation->result + at, type))
      lane_choose(operation->interpreter, operation->result + at, type, 0);
}

/* The lane that an index names, or `count` for none. */
static size_t lane_index(const uint64_t *index, Type type, size_t count) {
  for (size_t i = 1; i < lane_words(type); i++)
    if (index[i]) return count;
  return *index < count ? *index : count;
}

static void poison_all(const Operation *operation) {
  Type type = operation->node->type;
  for (size_t at = 0; at < value_words(type); at += lane_words(type))
    lane_poison(operation->result + at, type);
}

static void run_element(const Operation *operation) {
  Type vector = operand_type(operation, 0);
  uint32_t last = operation->node->count - 1U;
  size_t lane =
      lane_index(operand_value(operation, last), operand_type(operation, last), type_lanes(vector));
  const uint64_t *source = operand_value(operation, 0);
  if (lane == type_lanes(vector)) {
    poison_all(operation);
  } else if (operation->node->op == OP_EXTRACTELEMENT) {
    lane_copy(operation->result, source + lane * lane_words(vector), vector);
  } else {
    memcpy(operation->result, source, value_words(vector) * sizeof *source);
    lane_copy(operation->result + lane * lane_words(vector), operand_value(operation, 1), vector);
  }
}

/* An index that is `undef` counts as poison, as in LLVM. */
static void run_shuffle(const Operation *operation) {
  const Function *function = operation->function;
  Type type = operation->node->type;
  uint64_t count = type_lanes(operand_type(operation, 0));
  const uint64_t *sources[] = {operand_value(operation, 0), operand_value(operation, 1)};
  NodeId mask = node_operand(function, operation->id, 2);
  poison_all(operation);
  for (unsigned lane = 0; lane < type_lanes(type); lane++) {
    bool has_lanes = node_op(function, mask) == OP_CONST_VECTOR;
    const Node *index = node_at(function, has_lanes ? node_operand(function, mask, lane) : mask);
    if (index->op != OP_CONST || index->bits >= 2 * count) continue;
    lane_copy(operation->result + lane * lane_words(type),
              sources[index->bits / count] + index->bits % count * lane_words(type), type);
  }
}

/* Lays the operands side by side. What that leaves of a `scalar_to_vector` is poison. */
static void run_assemble(const Operation *operation) {
  const Node *node = operation->node;
  uint32_t count = node->op == OP_SPLAT ? type_lanes(node->type) : node->count;
  size_t words = value_words(operand_type(operation, 0));
  poison_all(operation);
  for (uint32_t i = 0; i < count; i++) {
    const uint64_t *part =
        node->op == OP_SPLAT && i ? operation->result : operand_value(operation, i);
    memcpy(operation->result + i * words, part, words * sizeof *part);
  }
}

static void run_reduce(const Operation *operation) {
  Type type = operation->node->type;
  Draft step = {.op = opcode_reduction_step(operation->node->op), .type = type};
  const uint64_t *lanes = operand_value(operation, 0);
  lane_copy(operation->result, lanes, type);
  for (unsigned lane = 1; lane < type_lanes(operand_type(operation, 0)); lane++) {
    const uint64_t *operands[] = {operation->result, lanes + lane * lane_words(type)};
    lane_compute(operation->interpreter, &step, type, operands, operation->result);
  }
}

void run_pure(const Operation *operation) {
  if (operation->node->op == OP_FREEZE || operation->node->op == OP_ASM_OPERAND) {
    run_freeze(operation);
    return;
  }
  switch (opcode_info[operation->node->op].typing) {
  case TYPING_SELECT: run_select(operation); break;
  case TYPING_BITCAST: run_bitcast(operation); break;
  case TYPING_EXTRACT:
  case TYPING_INSERT: run_element(operation); break;
  case TYPING_SHUFFLE: run_shuffle(operation); break;
  case TYPING_LANES:
  case TYPING_CONCAT: run_assemble(operation); break;
  case TYPING_REDUCE: run_reduce(operation); break;
  default: run_lanewise(operation); break;
  }
}
