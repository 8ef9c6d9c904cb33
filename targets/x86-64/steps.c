/* Picks the steps of an instruction, and finds the registers and addresses that they speak of. */
#include "core/emit/expansion.h"
#include "core/support/bits.h"
#include "core/target/native.h"
#include "targets/x86-64/passes.h"

static Register register_of(const MachineOperand *operand) {
  /* Any register will do for an undefined value. */
  return operand->kind == MACHINE_REGISTER ? (Register)operand->value : RAX;
}

/* `address` is as templates have it. */
static Location displaced(const Emitter *emitter, int64_t address, int64_t offset) {
  offset += address >> 8;
  if (!fits_signed(offset, 32))
    function_fail(emitter->function, "an address is 2 GB or more from the stack pointer");
  return at_offset((Register)address, (int32_t)offset);
}

static ALWAYS_INLINE Location memory_location(Emitter *emitter, const MachineOperand *base,
                                              int64_t offset) {
  switch (base->kind) {
  case MACHINE_REGISTER: return at_offset((Register)base->value, (int32_t)offset);
  case MACHINE_SPILLED:
  case MACHINE_FRAME:
    return displaced(emitter, frame_slot_address(emitter, (uint32_t)base->value), offset);
  case MACHINE_SYMBOL:
    return at_symbol(emit_reference(emitter, (NodeId)base->value), (int32_t)offset);
  default: return at_offset(NO_REGISTER, (int32_t)offset);
  }
}

static inline Register source_register(const MachineInstruction *instruction, Source source) {
  switch (source.kind) {
  case SOURCE_RESULT: return instruction->result;
  case SOURCE_SCRATCH: return instruction->temporaries[0];
  case SOURCE_OPERAND: return register_of(&instruction->operands[source.value]);
  default: return source.value;
  }
}

static ALWAYS_INLINE Location source_location(Emitter *emitter,
                                              const MachineInstruction *instruction,
                                              const Step *step) {
  Location location;
  const MachineOperand *operands = instruction->operands;
  unsigned first = step->rm.value;
  switch (step->rm.kind) {
  case SOURCE_OPERAND:
    if (operands[first].kind <= MACHINE_REGISTER) return in_register(register_of(operands + first));
    location = memory_location(emitter, operands + first, 0);
    break;
  /* A base and an offset, then perhaps an index and its shift. */
  case SOURCE_ADDRESS:
    location = memory_location(emitter, operands + first, operands[first + 1].value);
    if (instruction->operand_count > first + 2) {
      location.index = register_of(operands + first + 2);
      location.shift = (uint8_t)operands[first + 3].value;
    }
    break;
  case SOURCE_SUM: {
    /* rbp and r13 cost a byte more as a base. */
    bool exchange = (register_of(operands) & 7) == RBP;
    location = at_offset(register_of(operands + exchange), 0);
    location.index = register_of(operands + !exchange);
    break;
  }
  case SOURCE_PLACE:
    location = value_is_reference(operands[first].value)
                   ? at_symbol(template_reference(emitter, operands[first].value), 0)
                   : displaced(emitter, operands[first].value, 0);
    break;
  default: return in_register(source_register(instruction, step->rm));
  }
  if (UNLIKELY(step->location)) location.kind = step->location;
  return location;
}

static inline bool guard_holds(const Emitter *emitter, const Step *step,
                               const MachineInstruction *instruction) {
  const MachineOperand *operands = instruction->operands;
  switch (step->guard) {
  case GUARD_VARIANT: return instruction->variant == step->guarded;
  case GUARD_IN_RESULT: return x86_is_in_register(&operands[step->guarded], instruction->result);
  case GUARD_UNSIGNED: return operands->value == (uint32_t)operands->value;
  case GUARD_SIGNED: return fits_signed(operands->value, 32);
  default: return function_has_features(emitter->function, (FeatureSet)1 << step->guarded);
  }
}

/* A branch goes to the label that a template gives it, or else to the instruction's one own. */
static void write_flow(Emitter *emitter, const Step *step, const MachineInstruction *instruction,
                       unsigned condition, Label *own) {
  if (step->rm.kind == SOURCE_PLACE) {
    Reference label = template_reference(emitter, instruction->operands[step->rm.value].value);
    emit_branch(emitter, step->number.kind ? condition : BRANCH_ALWAYS, label.index);
    return;
  }
  if (!*own) *own = emit_new_label(emitter);
  if (step->kind == STEP_LABEL)
    emit_label(emitter, *own);
  else
    emit_branch(emitter, condition, *own);
}

static ALWAYS_INLINE void write_steps(Emitter *emitter, const Step *step,
                                      const MachineInstruction *instruction) {
  while (step->guard && !guard_holds(emitter, step, instruction)) step += step->length;
  Label label = 0;
  for (const Step *end = step + step->length; step < end; step++) {
    /* The only number of an instruction that can be swapped is a condition, which this negates. */
    int64_t number = step->number.kind == SOURCE_OPERAND
                         ? instruction->operands[step->number.value].value ^ instruction->swapped
                         : step->number.value;
    if (UNLIKELY(step->kind >= STEP_LABEL)) {
      write_flow(emitter, step, instruction, (unsigned)number, &label);
      continue;
    }
    Location rm = source_location(emitter, instruction, step);
    Register reg = source_register(instruction, step->reg);
    if (LIKELY(step->kind == STEP_PLAIN))
      x86_encode(emitter, step, reg, rm, number);
    else if (step->kind == STEP_VEX)
      x86_encode_vex(emitter, step, reg, source_register(instruction, step->second), rm, number);
    else
      x86_encode_call(emitter, step, rm.reference);
  }
}

static NEVER_INLINE void clear_result(Emitter *emitter, MachineInstruction set) {
  set.variant = VARIANT_XOR;
  write_steps(emitter, x86_steps(emitter->encoder, set.op), &set);
}

static void write_instruction(Emitter *emitter, const MachineBlock *block,
                              const MachineInstruction *instruction) {
  (void)block;
  if (UNLIKELY(instruction->variant == VARIANT_OMITTED)) return;
  if (UNLIKELY(instruction->variant == VARIANT_CLEARS)) clear_result(emitter, instruction[1]);
  write_steps(emitter, x86_steps(emitter->encoder, instruction->op), instruction);
}

static void write_for_template(Emitter *emitter, const void *data, const int64_t *arguments) {
  const Step *steps = data;
  MachineOperand operands[MAX_FIELDS];
  for (unsigned index = 0; index < steps->operand_count; index++)
    operands[index] = (MachineOperand){arguments[index], MACHINE_REGISTER};
  write_steps(emitter, steps,
              &(MachineInstruction){.operands = operands, .operand_count = steps->operand_count});
}

static void write_branch(Emitter *emitter, const MachineInstruction *instruction, bool when,
                         Label label) {
  unsigned condition = (unsigned)instruction->operands[0].value ^ !when;
  if (condition == CONDITION_UNEQUAL_OR_UNORDERED) {
    emit_branch(emitter, CONDITION_NOT_EQUAL, label);
    emit_branch(emitter, CONDITION_PARITY, label);
  } else if (condition == CONDITION_EQUAL_AND_ORDERED) {
    Label unordered = emit_new_label(emitter);
    emit_branch(emitter, CONDITION_PARITY, unordered);
    emit_branch(emitter, CONDITION_EQUAL, label);
    emit_label(emitter, unordered);
  } else {
    emit_branch(emitter, condition, label);
  }
}

static const Builtin *const builtins[] = {&x86_builtin_shorten_sums, &x86_builtin_reuse_flags,
                                          &x86_builtin_clear_by_xor, &x86_builtin_zero_upper, NULL};

const NativeTarget x86_64_native = {.builtins = builtins,
                                    .read_host = x86_read_host,
                                    .encode = write_for_template,
                                    .instruction = write_instruction,
                                    .branch = write_branch,
                                    .branch_size = x86_branch_size,
                                    .encode_branch = x86_encode_branch,
                                    .print_branch = x86_print_branch,
                                    .fill = x86_fill};
