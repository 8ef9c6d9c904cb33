/* Looks back from a compare, also into a block's only predecessor, for the last instruction that
   changes the flags. That may be the same compare, or for a test against zero the operation that
   made the value. No register that the compare reads may be written on the way. */
#include "targets/x86-64/flags.h"
#include "targets/x86-64/encode.h"

enum { LONGEST_LOOK_BACK = 8 };

static bool is_in_register(const MachineOperand *operand, Register number) {
  return operand->kind == MACHINE_REGISTER && operand->value == number;
}

static bool reads_register(const MachineInstruction *compare, Register number) {
  return is_in_register(&compare->operands[0], number) ||
         (compare->operand_count > 1 && is_in_register(&compare->operands[1], number));
}

/* An instruction without a template may set flags that its entry does not admit to. */
static bool can_look_past(const MachineInstruction *instruction,
                          const MachineInstruction *compare) {
  Opcode op = instruction->op;
  if (op == OP_SPILL_REGISTER || op == X86_64_JCC) return true;
  if (op == OP_MOVE_REGISTER || op == OP_RELOAD_REGISTER ||
      (op == X86_64_CONSTANT && (instruction->operands[0].value || instruction->flags_live)))
    return !reads_register(compare, instruction->result);
  if (!opcode_is_selected(op) || !x86_recipes[op - OP_COUNT].has_template) return false;
  const InstructionInfo *info = target_instruction(&x86_64_target, op);
  return !(info->properties & INSTRUCTION_CLOBBERS_FLAGS) && info->result != TYPE_FLAGS &&
         !info->clobbers && !info->temporary_count &&
         (info->result == TYPE_VOID || !reads_register(compare, instruction->result));
}

/* How many bits of its result an instruction sets ZF and SF from. A sum that goes to a register of
   neither operand is a `lea`, which sets none. */
static unsigned tested_bits(const MachineInstruction *instruction) {
  Opcode op = instruction->op;
  bool is_narrow_sum = op == X86_64_ADDL || op == X86_64_ADDL_IMMEDIATE;
  if (is_narrow_sum || op == X86_64_ADDQ || op == X86_64_ADDQ_IMMEDIATE)
    return !reads_register(instruction, instruction->result) ? 0 : is_narrow_sum ? 32 : 64;
  return opcode_is_selected(op) ? x86_recipes[op - OP_COUNT].tested_bits : 0;
}

static bool is_same_compare(const MachineInstruction *first, const MachineInstruction *second) {
  const InstructionInfo *info = target_instruction(&x86_64_target, second->op);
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

bool x86_flags_are_set(const MachineBlock *block, const MachineInstruction *compare) {
  const MachineInstruction *earlier = compare;
  for (unsigned back = 0; back < LONGEST_LOOK_BACK; back++) {
    if (earlier == block->instructions) {
      block = block->only_after;
      if (!block) return false;
      earlier = block->instructions + block->count;
    }
    if (can_look_past(--earlier, compare)) continue;
    if (is_same_compare(earlier, compare)) return true;
    unsigned bits = compare->op == X86_64_TESTL_RESULT ? 32 : 64;
    return (bits == 32 || compare->op == X86_64_TESTQ_RESULT) && tested_bits(earlier) == bits &&
           is_in_register(&compare->operands[0], earlier->result);
  }
  return false;
}
