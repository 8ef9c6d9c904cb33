/* The order of the steps in `lower_types`. One pass over the node array drops lifetime markers,
   retypes pointers in place and notes what else the function needs, so that a step costs nothing
   where it has no work. */
#include "core/graph/invoke.h"
#include "core/lower/lower.h"

#include "core/graph/access.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/integers.h"
#include "core/target/target.h"

typedef struct Survey {
  bool has_vectors, has_unusual_floats, has_pointer_constants;
  int64_t moved_vector_uses; /* Of those that `survey_vector` lets pass, less their stores. */
  IndexList for_rules;       /* The nodes that need a rule, but for those on unusual floats. */
} Survey;

static void survey_parts(const Part *parts, uint32_t count, Survey *survey) {
  for (uint32_t index = 0; index < count; index++) {
    survey->has_unusual_floats |= type_is_unusual_float(parts[index].type);
    survey->has_vectors |= type_is_vector(parts[index].type);
  }
}

static void survey_signature(Function *function, SignatureId id, Survey *survey) {
  const Signature *signature = signature_at(function->module, id);
  /* Only signatures without vectors are remembered. */
  if (signature->lowered) return;
  survey_parts(signature->arguments, signature->argument_count, survey);
  survey_parts(signature->results, signature->result_count, survey);
}

/* Whether it is a register of two words that lies in memory as it is. */
static bool is_word_pair(const Function *function, Type type, const Node *access) {
  return type == type_vector(TYPE_I64, 2) && target_holds_type(function, type) &&
         (!access || access_bits(access->attribute) == 64);
}

/* Block copies leave vectors that are only loaded, or constant, and stored. Those need no work. */
static void survey_vector(const Function *function, const Node *node, Survey *survey) {
  if ((node->op == OP_LOAD || node->op == OP_CONST) &&
      is_word_pair(function, node->type, node->op == OP_LOAD ? node : NULL))
    survey->moved_vector_uses += node->use_count;
  else
    survey->has_vectors = true;
}

static inline void survey_node(Function *function, NodeId id, Survey *survey) {
  const Node *node = node_at(function, id);
  Opcode op = node->op;
  if (UNLIKELY(type_is_unusual_float(node->type))) survey->has_unusual_floats = true;
  if (UNLIKELY(type_is_vector(node->type))) survey_vector(function, node, survey);
  if (op == OP_STORE)
    survey->moved_vector_uses -=
        is_word_pair(function, node_type(function, node_operand(function, id, 0)), node);
  if (op == OP_CALL) {
    survey_signature(function, node->attribute, survey);
  } else if (op == OP_FLOAD) {
    survey->has_unusual_floats |= access_bits(node->attribute) == 16;
  } else if (UNLIKELY((type_is_vector(node->type) && lower_vector_needs_rule(function, id)) ||
                      opcode_info[op].typing == TYPING_REDUCE ||
                      integer_needs_rule(function, id))) {
    LIST_PUSH(function->scratch, survey->for_rules, id);
  }
}

static Survey retype_pointers(Function *function) {
  Survey survey = {0};
  survey_signature(function, function->signature, &survey);
  for (NodeId id = 1; id < function->nodes.count; id++) {
    Node *node = node_at(function, id);
    if (node->op == OP_DEAD || (!node->block && !node->use_count)) continue;
    if (opcode_is_marker(node->op)) graph_remove(function, id);
    if (type_is_pointer(node->type)) {
      if (node->block)
        node->type = lower_address_type(node->type);
      else
        survey.has_pointer_constants |= node_is_constant(function, id);
    }
    survey_node(function, id, &survey);
  }
  survey.has_vectors |= survey.moved_vector_uses != 0;
  graph_retype_addresses(function);
  return survey;
}

NodeId lower_retyped_constant(Function *function, NodeId constant, Type type) {
  switch (node_op(function, constant)) {
  case OP_CONST: return graph_wide_constant(function, type, constant_words(function, constant));
  case OP_UNDEF: return graph_undef(function, type);
  case OP_POISON: return graph_poison(function, type);
  default: break;
  }
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, type_lanes(type));
  for (uint32_t lane = 0; lane < type_lanes(type); lane++)
    lanes[lane] =
        lower_retyped_constant(function, node_operand(function, constant, lane), type_lane(type));
  return graph_constant_vector(function, type, lanes);
}

/* Moves users from what were pointer constants to the integers that equal them. */
static void merge_constants(Function *function) {
  uint32_t count = function->nodes.count;
  NodeId *merged = ARENA_ZEROED(function->scratch, NodeId, count);
  for (NodeId id = 1; id < count; id++) {
    const Node *node = node_at(function, id);
    if (!node->block) continue;
    for (uint32_t index = 0; index < node_at(function, id)->count; index++) {
      NodeId value = node_operand(function, id, index);
      if (!node_is_constant(function, value) || type_lane(node_type(function, value)) != TYPE_I64)
        continue;
      if (!merged[value])
        merged[value] = lower_retyped_constant(function, value, node_type(function, value));
      if (merged[value] != value) graph_set_operand(function, id, index, merged[value]);
    }
  }
}

/* The rules are asked again about the lanes of the vectors that were taken apart. */
static void lower_floats_and_vectors(Function *function, LowerRules rules, Survey *survey) {
  NodeId first_new = function->nodes.count;
  lower_by_rules(function, rules, PENDING_ALL, survey->for_rules,
                 survey->has_unusual_floats ? 1 : first_new);
  for (NodeId id = first_new; id < function->nodes.count; id++) {
    survey->has_vectors |= type_is_vector(node_type(function, id));
    survey->has_unusual_floats |= type_is_unusual_float(node_type(function, id));
  }
  if (survey->has_unusual_floats) {
    first_new = function->nodes.count;
    lower_floats(function);
    for (NodeId id = first_new; id < function->nodes.count; id++)
      survey->has_vectors |= type_is_vector(node_type(function, id));
  }
  if (!survey->has_vectors) return;
  first_new = function->nodes.count;
  lower_vectors(function);
  lower_by_rules(function, rules, PENDING_INTEGERS, (IndexList){0}, first_new);
}

static bool is_atomic(const Node *node) {
  return node->op != OP_FENCE &&
         (node->flags & FLAG_ATOMIC || opcode_info[node->op].typing == TYPING_ATOMIC);
}

/* Those that may become loops go last and backward, so that no split of a long block moves much. */
static void expand_operations(Function *function) {
  IndexList loops = {0};
  for (NodeId id = 1, count = function->nodes.count; id < count; id++) {
    const Node *node = node_at(function, id);
    switch (node->op) {
    case OP_SWITCH: lower_switch_to_compares(function, id); break;
    case OP_MEMCPY:
    case OP_MEMMOVE:
    case OP_MEMSET: lower_block_operation(function, id, 0); break;
    case OP_DYNAMIC_ALLOCA: lower_aligned_alloca(function, id); break;
    case OP_UDIV:
    case OP_SDIV:
    case OP_UREM:
    case OP_SREM:
      if (type_bits(node->type) > 128)
        LIST_PUSH(function->scratch, loops, id);
      else if (type_bits(node->type) > 64)
        lower_wide_division(function, id);
      break;
    default:
      if (is_atomic(node)) LIST_PUSH(function->scratch, loops, id);
    }
  }
  while (loops.count > 0) {
    NodeId id = loops.items[--loops.count];
    if (is_atomic(node_at(function, id)))
      lower_atomic(function, id);
    else
      lower_wide_division(function, id);
  }
}

void lower_types(Function *function, LowerRules rules) {
  /* A rule could bring back a type that is already gone. */
  BuildHook build_hook = function->build_hook;
  function->build_hook = NULL;
  function->pending = PENDING_NONE;

  if (function_has_personality(function)) lower_prepare_unwinding(function);
  cfg_analyze(function);
  if (UNLIKELY(function->module->statements.count)) lower_assembly_operands(function);
  Survey survey = retype_pointers(function);
  if (survey.has_pointer_constants) merge_constants(function);
  if (survey.has_unusual_floats || survey.has_vectors || survey.for_rules.count)
    lower_floats_and_vectors(function, rules, &survey);
  lower_aligned_slots(function);
  expand_operations(function);
  lower_integers(function);

  function->build_hook = build_hook;
}
