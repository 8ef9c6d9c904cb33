/* Leaves out compares whose answer the flags already hold.

   It looks back from a compare, also into a block's only predecessor, for the last instruction that
   changes the flags. That may be the same compare, or for a test against zero the operation that
   made the value. No register that the compare reads may be written on the way. */
#include "targets/x86-64/passes.h"

static bool reads_register(const MachineInstruction *compare, Register number) {
  return x86_is_in_register(&compare->operands[0], number) ||
         (compare->operand_count > 1 && x86_is_in_register(&compare->operands[1], number));
}

/* A template may set flags that its entry does not admit to, and a zero may become an `xor`. */
static bool can_look_past(const Target *target, const MachineInstruction *instruction,
                          const MachineInstruction *compare) {
  Opcode op = instruction->op;
  Purpose purpose = x86_purpose(target, op);
  if (op == OP_SPILL_REGISTER || purpose == PURPOSE_BRANCH) return true;
  if (op == OP_MOVE_REGISTER || op == OP_RELOAD_REGISTER ||
      (purpose == PURPOSE_CONSTANT && (instruction->operands[0].value || instruction->flags_live)))
    return !reads_register(compare, instruction->result);
  if (purpose != PURPOSE_PLAIN) return false;
  const InstructionInfo *info = target_instruction(target, op);
  return !(info->properties & INSTRUCTION_CLOBBERS_FLAGS) && info->result != TYPE_FLAGS &&
         !info->clobbers && !info->temporary_count &&
         (info->result == TYPE_VOID || !reads_register(compare, instruction->result));
}

/* How many bits of its result an instruction sets ZF and SF from. */
static unsigned tested_bits(const Target *target, const MachineInstruction *instruction) {
  Opcode op = instruction->op;
  return opcode_is_selected(op) && instruction->variant != VARIANT_LEA
             ? x86_steps(target->encoder, op)->tested_bits
             : 0;
}

static bool is_same_compare(const Target *target, const MachineInstruction *first,
                            const MachineInstruction *second) {
  const InstructionInfo *info = target_instruction(target, second->op);
  if (first->op != second->op || info->traits & TRAIT_READS || info->temporary_count ||
      info->clobbers)
    return false;
  for (unsigned index = 0; index < first->operand_count; index++) {
    MachineOperand one = first->operands[index], other = second->operands[index];
    if (one.kind != other.kind || one.value != other.value || one.kind == MACHINE_SPILLED)
      return false;
  }
  return true;
}

static bool answers(const Target *target, const MachineInstruction *earlier,
                    const MachineInstruction *compare) {
  if (is_same_compare(target, earlier, compare)) return true;
  return x86_purpose(target, compare->op) == PURPOSE_TEST_RESULT &&
         tested_bits(target, earlier) == tested_bits(target, compare) &&
         x86_is_in_register(&compare->operands[0], earlier->result);
}

static void omit_if_answered(const PassRun *pass, MachineBlock *home, uint32_t index) {
  const Target *target = pass->module->target;
  const MachineBlock *block = home;
  const MachineInstruction *compare = &home->instructions[index];
  MachineInstruction *earlier = x86_editable(home) + index;
  unsigned steps = (unsigned)pass->settings[0];
  do {
    if (!steps--) return;
    if (earlier == block->instructions) {
      block = block->only_after;
      if (!block) return;
      earlier = x86_editable(block) + block->count;
    }
  } while (can_look_past(target, --earlier, compare));
  if (!answers(target, earlier, compare) || !pass_fires(pass, 0)) return;
  if (x86_purpose(target, earlier->op) == PURPOSE_SUM) earlier->flags_live = true;
  /* A copy of this block has another predecessor. */
  if (block != home)
    home->instructions = arena_copy(pass->function->scratch, home->instructions,
                                    home->count * sizeof *home->instructions);
  x86_editable(home)[index].variant = VARIANT_OMITTED;
}

static void reuse_flags(const PassRun *pass) {
  const MachineFunction *machine = pass->function->machine;
  const Target *target = x86_target(pass);
  if (!target) return;
  const InstructionInfo *instructions = target->tables->instructions;
  machine_find_only_predecessors(machine);
  for (MachineBlock *block = machine->blocks, *last = block + machine->block_count; block < last;
       block++) {
    for (uint32_t index = 0; index < block->count; index++) {
      const MachineInstruction *at = &block->instructions[index];
      if (opcode_is_selected(at->op) && instructions[at->op - OP_COUNT].result == TYPE_FLAGS &&
          !at->variant && x86_purpose(target, at->op))
        omit_if_answered(pass, block, index);
    }
  }
}

const Builtin x86_builtin_reuse_flags = {"x86_reuse_flags", reuse_flags, FORM_ALLOCATED,
                                         FORM_ALLOCATED, .settings = {{"look_back", 0, 100}}};
