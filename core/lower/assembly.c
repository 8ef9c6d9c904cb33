/* Inline assembly, in two steps. Before types are made legal, its call becomes one that passes just
   what the registers will hold, and whose callee is its number in `Function.assembly_uses`. Then
   the calling convention makes a site of that. */
#include "core/graph/constant.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include "core/target/convention.h"
#include "core/target/encoder.h"

/* An i128 takes two places. The callee and the number of the label take one each. */
enum { MOST_PASSED = 2 * MAX_ASSEMBLY_OPERANDS + 1 };

typedef struct Passing {
  Function *function;
  AssemblyUse *use;
  NodeId call;
  NodeId operands[MOST_PASSED], results[MOST_PASSED];
  Part argument_parts[MOST_PASSED], result_parts[MOST_PASSED];
  uint32_t operand_count, result_count, floating_count;
  NodeId addresses[MAX_ASSEMBLY_OPERANDS]; /* By operand that is held in memory. */
} Passing;

static NodeId as_integer(Function *function, NodeId value) {
  Type type = node_type(function, value);
  if (type_is_pointer(type))
    value = graph_unary(function, OP_PTRTOINT, lower_address_type(type), value);
  /* One lane that is poison would spoil the others. */
  if (type_is_vector(type)) value = make_unary(function, OP_FREEZE, value);
  Type integer = type_integer(type_total_bits(type));
  return node_type(function, value) == integer ? value
                                               : graph_unary(function, OP_BITCAST, integer, value);
}

/* The same low bits as another type. */
static NodeId reinterpret(Function *function, NodeId value, Type type) {
  Type from = node_type(function, value), plain = lower_address_type(type);
  if (from == type) return value;
  if (type_is_vector(from) && type_is_vector(type) && !type_is_pointer(from) &&
      type_total_bits(from) == type_total_bits(type)) {
    value = make_unary(function, OP_FREEZE, value);
  } else {
    value = graph_resize(function, OP_ZEXT, type_integer(type_total_bits(type)),
                         as_integer(function, value));
  }
  if (node_type(function, value) != plain) value = graph_unary(function, OP_BITCAST, plain, value);
  return plain == type ? value : graph_unary(function, OP_INTTOPTR, type, value);
}

static void pass(Passing *passing, NodeId value, Register where) {
  for (uint32_t index = 1; where != NO_REGISTER && index < passing->operand_count; index++)
    if (passing->use->operands[index] == where) return;
  passing->argument_parts[passing->operand_count - 1] =
      (Part){.type = node_type(passing->function, value)};
  passing->use->operands[passing->operand_count] = where;
  passing->operands[passing->operand_count++] = value;
}

static void pass_base(Passing *passing, AssemblyPlace *place) {
  pass(passing, place->base, place->where[0]);
  if (place->floating) place->floating = (uint8_t)++passing->floating_count;
}

/* An i32 stays one, so that it is in its register as the target's own instructions leave it. */
static void pass_value(Passing *passing, const AssemblyPlace *place, NodeId value) {
  Function *function = passing->function;
  bool is_narrow = place->carrier == TYPE_I64 && type_total_bits(place->type) <= 32;
  value = reinterpret(function, value, is_narrow ? TYPE_I32 : place->carrier);
  if (place->carrier != TYPE_I128) {
    pass(passing, value, place->where[0]);
    return;
  }
  pass(passing, reinterpret(function, value, TYPE_I64), place->where[0]);
  value = graph_binary_constant(function, OP_LSHR, value, 64);
  pass(passing, reinterpret(function, value, TYPE_I64), place->where[1]);
}

static void pass_address(Passing *passing, uint32_t index) {
  Function *function = passing->function;
  AssemblyPlace *place = &passing->use->places[index];
  if (!place->base) {
    uint64_t size = align_up(type_bytes(place->type), 1U << STACK_ALIGNMENT_LOG2);
    place->base = graph_frame_slot(
        function, graph_add_slot(function, SLOT_LOCAL, size, STACK_ALIGNMENT_LOG2, 0));
  }
  passing->addresses[index] = graph_offset(function, place->base, place->number);
  pass_base(passing, place);
}

static NodeId input_value(const Passing *passing, const AssemblyOperand *operand, Type type) {
  NodeId value = node_operand(passing->function, passing->call, operand->index);
  return operand->is_indirect ? graph_load(passing->function, type, value, 0) : value;
}

static void store_tied(Passing *passing, const AssemblyOperand *operand, AssemblyPlace *place) {
  Function *function = passing->function;
  const AssemblyPlace *output = &passing->use->places[place->tie - 1];
  NodeId value = input_value(passing, operand, place->type);
  unsigned bits = type_total_bits(place->type), wanted = type_total_bits(output->type);
  if (bits != wanted)
    value = graph_unary(function, bits < wanted ? OP_FPEXT : OP_FPTRUNC, output->type, value);
  graph_store(function, value, passing->addresses[place->tie - 1], 0);
  place->number = output->number;
  place->floating = output->floating;
}

static void pass_operand(Passing *passing, uint32_t index) {
  const AssemblyOperand *operand = &passing->use->statement->operands[index];
  AssemblyPlace *place = &passing->use->places[index];
  bool is_input = operand->role == ASSEMBLY_INPUT;
  Holding holding = place->constraint ? place->constraint->holding : HELD_NOWHERE;
  if (holding == HELD_AS_SYMBOL) {
    pass_base(passing, place);
  } else if (holding == HELD_IN_REGISTER && is_input) {
    pass_value(passing, place, input_value(passing, operand, place->type));
  } else if (holding == HELD_IN_MEMORY && is_input && place->tie) {
    store_tied(passing, operand, place);
  } else if (holding == HELD_IN_MEMORY) {
    pass_address(passing, index);
    if (is_input && !operand->is_indirect)
      graph_store(passing->function, input_value(passing, operand, place->type),
                  passing->addresses[index], STACK_ALIGNMENT_LOG2);
  }
}

static bool is_output(const AssemblyUse *use, uint32_t index) {
  return index == use->statement->count ? use->statement->label_count > 0
                                        : use->statement->operands[index].role == ASSEMBLY_OUTPUT;
}

static void expect_results(Passing *passing) {
  AssemblyUse *use = passing->use;
  for (uint32_t index = 0; index <= use->statement->count; index++) {
    const AssemblyPlace *place = &use->places[index];
    if (!is_output(use, index) || place->constraint->holding != HELD_IN_REGISTER ||
        place->is_discarded)
      continue;
    for (unsigned word = 0; word < 2 && place->where[word] != NO_REGISTER; word++) {
      use->results[passing->result_count] = place->where[word];
      passing->result_parts[passing->result_count++] =
          (Part){.type = place->carrier == TYPE_I128 ? TYPE_I64 : place->carrier};
    }
  }
}

/* Gives the values of the old call's results. */
static void receive_outputs(const Passing *passing, NodeId *values) {
  Function *function = passing->function;
  const AssemblyUse *use = passing->use;
  const NodeId *result = passing->results;
  for (uint32_t index = 0; index <= use->statement->count; index++) {
    if (!is_output(use, index)) continue;
    const AssemblyPlace *place = &use->places[index];
    bool is_indirect = index < use->statement->count && use->statement->operands[index].is_indirect;
    if (place->is_discarded) {
      *values++ = graph_poison(function, place->type);
      continue;
    }
    if (place->constraint->holding == HELD_IN_MEMORY) {
      if (!is_indirect)
        *values++ =
            graph_load(function, place->type, passing->addresses[index], STACK_ALIGNMENT_LOG2);
      continue;
    }
    NodeId value = *result++;
    if (place->carrier == TYPE_I128) {
      NodeId high = reinterpret(function, *result++, TYPE_I128);
      value = graph_binary(function, OP_BOR, reinterpret(function, value, TYPE_I128),
                           graph_binary_constant(function, OP_SHL, high, 64));
    }
    value = reinterpret(function, value, place->type);
    if (is_indirect)
      graph_store(function, value, place->base, 0);
    else
      *values++ = value;
  }
}

/* Inputs are pushed and outputs popped, so each must fill the top of the stack. */
static void check_depths(const Function *function, const AssemblyUse *use, AssemblyRole role) {
  uint32_t depths = 0;
  bool repeats = false;
  for (uint32_t index = 0; index < use->statement->count; index++) {
    if (use->statement->operands[index].role != role || !use->places[index].constraint->depth)
      continue;
    uint32_t bit = 1U << (use->places[index].constraint->depth - 1);
    repeats |= (depths & bit) != 0;
    depths |= bit;
  }
  if (repeats || depths & (depths + 1))
    assembly_fail(function, use->statement,
                  "its operands do not fill the top of the register stack");
}

static void rewrite_call(Function *function, NodeId call, AssemblyUse *use) {
  Module *module = function->module;
  const Assembly *statement = assembly_of_call(function, call);
  if (module->in_memory) assembly_fail(function, statement, "the JIT does not support it");
  if (!module->target->tables->assembly)
    assembly_fail(function, statement, "%s does not support it", module->target->tables->name);
  size_t most = 2 * (size_t)statement->count + 1;
  *use = (AssemblyUse){statement, .operands = ARENA_ARRAY(function->scratch, Register, most),
                       .results = ARENA_ARRAY(function->scratch, Register, most)};
  lower_meet_constraints(function, call, use);
  if (statement->is_variable && use->places->constraint->named == NO_REGISTER)
    assembly_fail(function, statement, "the register %s cannot be set aside for a variable",
                  statement->operands->codes);
  check_depths(function, use, ASSEMBLY_INPUT);
  check_depths(function, use, ASSEMBLY_OUTPUT);

  Passing passing = {function, use, call, .operand_count = 1};
  graph_insert_before(function, call);
  passing.operands[0] = graph_constant(function, TYPE_POINTER, use - function->assembly_uses);
  use->operands[0] = NO_REGISTER;
  for (uint32_t index = 0; index < statement->count; index++) pass_operand(&passing, index);
  expect_results(&passing);
  Signature signature = {passing.argument_parts,    passing.result_parts,
                         passing.operand_count - 1, passing.result_count,
                         passing.operand_count - 1, .flags = ASSEMBLY_CALL};
  lower_make_call(function, 0, module_signature(module, &signature), passing.operands,
                  passing.results);
  NodeId values[MAX_ASSEMBLY_OPERANDS + 1];
  receive_outputs(&passing, values);
  lower_replace_call(function, call, values,
                     signature_at(module, node_at(function, call)->attribute)->result_count);
}

void lower_assembly_operands(Function *function) {
  IndexList calls = {0};
  for (NodeId node = 1; node < function->nodes.count; node++)
    if (node_is_assembly(function, node)) LIST_PUSH(function->scratch, calls, node);
  function->assembly_uses = ARENA_ZEROED(function->scratch, AssemblyUse, calls.count + 1);
  function->assembly_use_count = calls.count;
  for (uint32_t index = 0; index < calls.count; index++)
    rewrite_call(function, calls.items[index], &function->assembly_uses[index + 1]);
}

/* Text that calls names the link register, or by custom the stack pointer. */
static bool may_call(const Encoder *encoder, const AssemblyUse *use) {
  Register link = encoder->frame->link_register;
  return use->statement->aligns_stack || use->destroyed & REGISTER_BIT(encoder->stack_pointer) ||
         (link != NO_REGISTER && use->destroyed & REGISTER_BIT(link));
}

void lower_assembly_site(Function *function, NodeId call) {
  const Target *target = function->module->target;
  const Signature *signature = signature_at(function->module, node_at(function, call)->attribute);
  const Node *callee = node_at(function, node_operand(function, call, 0));
  REQUIRE(function->context,
          callee->op == OP_CONST && callee->bits - 1 < function->assembly_use_count);
  const AssemblyUse *use = &function->assembly_uses[callee->bits];
  Passed passed[MOST_PASSED];
  uint32_t count = node_at(function, call)->count, notes = 0;
  for (uint32_t index = 0; index < count; index++) {
    passed[index] = (Passed){node_operand(function, call, index), use->operands[index]};
    notes |= 1U << target_class_of(target, node_type(function, passed[index].value));
  }
  graph_insert_before(function, call);
  NodeId site = convention_site(function, OP_ABI_ASSEMBLY, passed, count), results[MOST_PASSED];
  for (uint32_t index = 0; index < signature->result_count; index++) {
    Type type = signature->results[index].type;
    results[index] = convention_incoming(function, site, use->results[index], type);
    notes |= 1U << target_class_of(target, type);
  }
  Frame *frame = function->frame;
  frame->sites.items[node_at(function, site)->attribute].notes = notes << SITE_CLASSES;
  frame->has_assembly = true;
  frame->has_calls |= may_call(target->encoder, use);
  lower_replace_call(function, call, results, signature->result_count);
}

void lower_check_assembly(const Function *function) {
  const TargetTables *tables = function->module->target->tables;
  for (uint32_t index = 1; index <= function->assembly_use_count; index++) {
    const AssemblyUse *use = &function->assembly_uses[index];
    RegisterSet changed = use->inputs | (assembly_is_blank(use->statement) ? 0 : use->destroyed);
    if (function->frame->uses_frame_pointer && changed & REGISTER_BIT(tables->frame_pointer))
      assembly_fail(function, use->statement, "it needs %s, which is the frame pointer here",
                    tables->register_names[tables->frame_pointer]);
  }
}
