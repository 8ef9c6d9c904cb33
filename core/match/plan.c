/* Adding nodes to a plan. A step that is added is well typed, or for a selected instruction has
   operands of the right kinds, classes and ranges. Whether it is legal is asked later, since a step
   may be planned only to be simplified. */
#include "core/match/plan.h"
#include "core/graph/check.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/graph/module.h"
#include "core/target/target.h"

static const Options no_options;

static const Value *store_values(Plan *plan, const Value *values, uint32_t count) {
  Value *stored = &plan->pool[plan->pool_size];
  for (uint32_t i = 0; i < count; i++) stored[i] = values[i];
  plan->pool_size += count;
  return stored;
}

static Value push_step(Plan *plan, const PlanStep *step) {
  if (plan->step_count == MAX_STEPS ||
      plan->pool_size + step->draft.count + step->from_count > PLAN_POOL_SIZE)
    return plan_refuse(plan, "the result is too large");
  PlanStep *stored = &plan->steps[plan->step_count];
  *stored = *step;
  stored->draft.operands = store_values(plan, step->draft.operands, step->draft.count);
  stored->from = store_values(plan, step->from, step->from_count);
  return PLANNED | plan->step_count++;
}

/* The commonest steps have nothing but a draft. */
static ALWAYS_INLINE Value push_draft(Plan *plan, Draft draft) {
  uint32_t index = plan->step_count, used = plan->pool_size;
  if (UNLIKELY(index == MAX_STEPS || used + draft.count > PLAN_POOL_SIZE))
    return plan_refuse(plan, "the result is too large");
  Value *stored = &plan->pool[used];
  for (uint32_t i = 0; i < draft.count; i++) stored[i] = draft.operands[i];
  draft.operands = stored;
  plan->steps[index] = (PlanStep){.draft = draft};
  plan->pool_size = used + draft.count;
  plan->step_count = index + 1;
  return PLANNED | index;
}

void plan_cut(Plan *plan, uint32_t step_count) {
  if (step_count < plan->step_count)
    plan->pool_size = (uint32_t)(plan->steps[step_count].draft.operands - plan->pool);
  plan->step_count = step_count;
}

/* `operands` has room for `MAX_STEP_OPERANDS`. */
static bool read_node(Plan *plan, NodeId id, Draft *draft, Value *operands) {
  const Node *node = node_at(plan->function, id);
  if (node->count > MAX_STEP_OPERANDS) return plan_refuse(plan, "the result is too large");
  *draft = (Draft){node->op, node->flags, node->type, node->attribute, node->count, operands};
  for (uint32_t i = 0; i < node->count; i++) operands[i] = node_operand(plan->function, id, i);
  return true;
}

static bool passes_to_one_user(Type type) { return type == TYPE_OPERAND || type == TYPE_FLAGS; }

static bool plan_uses(const Plan *plan, Value value) {
  for (uint32_t i = 0; i < plan->pool_size; i++)
    if (plan->pool[i] == value) return true;
  return false;
}

/* A bundle or a value of type `flags` has one user, so a second one gets a copy. The root's own
   are free, since the root goes. */
static Value unshared(Plan *plan, Value value) {
  const Function *function = plan->function;
  Value operands[MAX_STEP_OPERANDS];
  PlanStep step = {0};
  if (value_is_planned(value)) {
    if (!plan_uses(plan, value)) return value;
    step = *plan_step(plan, value);
    memcpy(operands, step.draft.operands, step.draft.count * sizeof *operands);
    step.draft.operands = operands;
  } else {
    const Node *node = node_at(function, value);
    bool is_free = !node->use_count || (node->use_count == 1 &&
                                        function->uses.items[node->first_use].user == plan->root);
    if (is_free && !plan_uses(plan, value)) return value;
    if (!read_node(plan, value, &step.draft, operands)) return 0;
  }
  if (opcode_traits(function, step.draft.op) & (TRAIT_READS | TRAIT_EFFECT))
    return plan_refuse(plan, "it would repeat an access");
  for (uint32_t i = 0; i < step.draft.count; i++) {
    if (!passes_to_one_user(plan_type(plan, operands[i]))) continue;
    operands[i] = unshared(plan, operands[i]);
    if (!operands[i]) return 0;
  }
  return push_step(plan, &step);
}

static bool is_symbol(Opcode op) {
  return op == OP_GLOBAL_ADDRESS || op == OP_POOL_ADDRESS || op == OP_BLOCK_ADDRESS;
}

static inline unsigned acceptance_of(Opcode op) {
  if (op == OP_UNDEF) return ACCEPTS_ABSENT;
  return op == OP_FRAME_SLOT ? ACCEPTS_FRAME : is_symbol(op) ? ACCEPTS_SYMBOL : 0;
}

/* Why the value cannot be this operand of an instruction, or NULL. */
static inline const char *check_operand(Plan *plan, const Target *target, const OperandInfo *info,
                                        Value value) {
  const Node *node = value_is_planned(value) ? NULL : node_at(plan->function, value);
  Opcode op = node ? node->op : plan_step(plan, value)->draft.op;
  Type type = node ? node->type : plan_step(plan, value)->draft.type;
  if (info->kind == OPERAND_REGISTER) {
    if (info->accepts && opcode_is_floating(op) && info->accepts & acceptance_of(op)) return NULL;
    if (target_class_of(target, type) != info->register_class)
      return "an operand is in the wrong register class";
    if (plan->phase == PHASE_PEEPHOLE && (opcode_traits(plan->function, op) & TRAIT_FLOATING))
      return "an operand would have to be selected";
    return NULL;
  }
  if (info->kind == OPERAND_IMMEDIATE) {
    if (!node || op != OP_CONST || type != TYPE_I64) return "an immediate is not a number";
    int64_t number = (int64_t)node->bits;
    bool fits = number >= info->minimum && number <= info->maximum &&
                (info->multiple <= 1 || number % info->multiple == 0);
    return fits ? NULL : "an immediate does not fit its field";
  }
  if (info->kind == OPERAND_BUNDLE)
    return type == TYPE_OPERAND ? NULL : "an operand is not a bundle";
  if (info->kind == OPERAND_SYMBOL) return is_symbol(op) ? NULL : "an operand is not a symbol";
  return type == TYPE_FLAGS ? NULL : "an operand is not of type flags";
}

/* A selected value has lost its type. It passes for the node's own, or else an address, if the
   class is right. */
static Type apparent_type(Plan *plan, const Draft *draft, Value operand) {
  Type type = plan_type(plan, operand);
  if (LIKELY(type_kind(type) != KIND_REGISTER)) return type;
  const Target *target = plan->function->module->target;
  bool is_address = opcode_is_load(draft->op) || draft->op == OP_PTRADD;
  if (!is_address && target_class_of(target, draft->type) == type_bits(type)) return draft->type;
  return target_class_of(target, TYPE_I64) == type_bits(type) ? TYPE_I64 : type;
}

static bool check_operation(Plan *plan, const Draft *draft) {
  Type types[MAX_STEP_OPERANDS + 1];
  for (uint32_t i = 0; i < draft->count; i++)
    types[i] = apparent_type(plan, draft, draft->operands[i]);
  const char *problem = check_types(plan->function, draft, types);
  return problem ? plan_refuse(plan, problem) : true;
}

static bool has_constant_operands(const Plan *plan, const Draft *draft) {
  for (uint32_t i = 0; i < draft->count; i++)
    if (value_is_planned(draft->operands[i]) ||
        !node_is_constant(plan->function, draft->operands[i]))
      return false;
  return draft->count > 0;
}

static Value add_terminator(Plan *plan, PlanStep *step, const Options *options) {
  const Function *function = plan->function;
  const Node *root = node_at(function, plan->root);
  if (!(opcode_traits(function, root->op) & TRAIT_TERMINATOR))
    return plan_refuse(plan, "only a terminator can be replaced by one");
  if (!opcode_is_selected(step->draft.op) &&
      (step->draft.op != root->op || step->draft.count != root->count))
    return plan_refuse(plan, "the terminator would need other successors");
  step->draft.attribute = root->attribute;
  step->swap = option_is_given(options, OPTION_SWAP) && options->values[OPTION_SWAP];
  if (step->swap && block_at(function, root->block)->successors.count != 2)
    return plan_refuse(plan, "only two successors can be swapped");
  return push_step(plan, step);
}

static bool suits_library(Type type) { return !type_is_vector(type) && !type_is_half(type); }

static Value add_library_call(Plan *plan, PlanStep *step, const char *name) {
  if (plan->phase > PHASE_LOWER || (plan->phase == PHASE_BUILD && plan->function->types_legal))
    return plan_refuse(plan, "it is too late for a new call");
  /* A lower rule for a `float` also matches a vector of them, whose lanes must be passed one by
   * one. */
  bool is_plain = suits_library(step->draft.type);
  for (uint32_t i = 0; i < step->draft.count; i++)
    is_plain &= suits_library(plan_type(plan, step->draft.operands[i]));
  if (plan->phase == PHASE_LOWER && !is_plain)
    return plan_refuse(plan, "the library takes no vector and no half");
  step->library = name;
  return push_step(plan, step);
}

static Value add_pool_address(Plan *plan, const Draft *draft) {
  if (draft->count != 1 || !has_constant_operands(plan, draft))
    return plan_refuse(plan, "only a constant has a place in the pool");
  return graph_pool_address(plan->function, draft->operands[0]);
}

enum { TRAITS_OF_STATE = TRAIT_ACCESS | TRAIT_READS | TRAIT_EFFECT | TRAIT_TERMINATOR };

/* A step whose attribute or place comes from the options. */
static Value add_with_options(Plan *plan, PlanStep *step, Value *operands, const Options *options) {
  Draft *draft = &step->draft;
  unsigned traits = opcode_traits(plan->function, draft->op);
  if (opcode_has_access(plan->function, draft->op) && !plan_access(plan, step, operands, options))
    return 0;
  if (!opcode_is_selected(draft->op) && !check_operation(plan, draft)) return 0;
  return traits & TRAIT_TERMINATOR ? add_terminator(plan, step, options) : push_step(plan, step);
}

static bool take_bits(Plan *plan, Draft *draft, const Options *options) {
  int64_t bits = option_is_given(options, OPTION_BITS) ? options->values[OPTION_BITS] : 0;
  draft->attribute = (uint32_t)bits;
  return (bits >= 1 && bits <= MAX_INTEGER_BITS) || plan_refuse(plan, "`bits` is out of range");
}

Value plan_add_instruction(Plan *plan, Opcode op, unsigned flags, Value *operands, uint32_t count,
                           const Options *options) {
  const Target *target = plan->function->module->target;
  const InstructionInfo *info = target_instruction(target, op);
  if (plan->phase < PHASE_SELECT) return plan_refuse(plan, "instructions are not selected yet");
  if (info->needs && !function_has_features(plan->function, info->needs))
    return plan_refuse(plan, "the processor lacks the instruction");
  if (count != info->operand_count)
    return plan_refuse(plan, "the instruction has another number of operands");
  for (uint32_t i = 0; i < count; i++) {
    const char *problem = check_operand(plan, target, &info->operands[i], operands[i]);
    if (UNLIKELY(problem != NULL)) return plan_refuse(plan, problem);
    if (info->operands[i].kind < OPERAND_BUNDLE ||
        (value_is_planned(operands[i]) && !plan_uses(plan, operands[i])))
      continue;
    operands[i] = unshared(plan, operands[i]);
    if (!operands[i]) return 0;
  }
  Draft draft = {(uint16_t)op, (uint16_t)flags, info->result, 0, count, operands};
  if (!(opcode_traits(plan->function, op) & TRAITS_OF_STATE)) return push_draft(plan, draft);
  return add_with_options(plan, &(PlanStep){.draft = draft}, operands, options);
}

Value plan_add_operation(Plan *plan, Opcode op, unsigned flags, Value *operands, uint32_t count,
                         const Options *options, Type type) {
  Draft draft = {(uint16_t)op, (uint16_t)flags, type, 0, count, operands};
  if (options->library)
    return add_library_call(plan, &(PlanStep){.draft = draft}, options->library);
  if (op == OP_POOL_ADDRESS) return add_pool_address(plan, &draft);
  unsigned traits = opcode_traits(plan->function, op);
  if (traits & TRAIT_BITS && !take_bits(plan, &draft, options)) return 0;
  if (traits & TRAITS_OF_STATE)
    return add_with_options(plan, &(PlanStep){.draft = draft}, operands, options);
  if (!check_operation(plan, &draft)) return 0;
  if (!(traits & TRAIT_PINNED) && has_constant_operands(plan, &draft)) {
    NodeId folded = graph_fold(plan->function, &draft);
    if (folded) return folded;
  }
  return push_draft(plan, draft);
}

Value plan_add(Plan *plan, const Draft *draft, const Options *options) {
  if (draft->count > MAX_STEP_OPERANDS) return plan_refuse(plan, "the result is too large");
  Value operands[MAX_STEP_OPERANDS + 1];
  for (uint32_t i = 0; i < draft->count; i++) operands[i] = draft->operands[i];
  return opcode_is_selected(draft->op)
             ? plan_add_instruction(plan, draft->op, draft->flags, operands, draft->count, options)
             : plan_add_operation(plan, draft->op, draft->flags, operands, draft->count, options,
                                  draft->type);
}

Value plan_copy(Plan *plan, NodeId node, unsigned flags) {
  const Function *function = plan->function;
  Opcode op = node_op(function, node);
  if (opcode_is_selected(op)) return node;
  flags &= opcode_info[op].flags;
  if (flags == node_at(function, node)->flags) return node;
  if (opcode_info[op].traits & (TRAIT_READS | TRAIT_EFFECT | TRAIT_PINNED | TRAIT_FLOATING))
    return plan_refuse(plan, "the flags of such a node cannot change");
  Value operands[MAX_STEP_OPERANDS];
  PlanStep step = {0};
  if (!read_node(plan, node, &step.draft, operands)) return 0;
  step.draft.flags = (uint16_t)flags;
  return push_step(plan, &step);
}

Value plan_resize(Plan *plan, Opcode extension, Type type, Value value) {
  Type source = plan_type(plan, value);
  if (source == type) return value;
  Opcode narrowing = extension == OP_FPEXT ? OP_FPTRUNC : OP_TRUNC;
  Opcode op = type_bits(type) < type_bits(source) ? narrowing : extension;
  return plan_add(plan, &(Draft){(uint16_t)op, 0, type, 0, 1, &value}, &no_options);
}

Value plan_fold(Plan *plan, Value value) {
  NodeId folded = 0;
  if (!value_is_planned(value)) {
    Value operands[MAX_STEP_OPERANDS];
    Draft draft;
    if (node_is_constant(plan->function, value)) return value;
    if (!read_node(plan, value, &draft, operands)) return 0;
    if (!opcode_is_selected(draft.op) && has_constant_operands(plan, &draft))
      folded = graph_fold(plan->function, &draft);
  }
  return folded ? folded : plan_refuse(plan, "it does not fold to a constant");
}
