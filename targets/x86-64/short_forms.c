/* Shorter or faster ways to write a sum and a zero, once the registers are known. */
#include "targets/x86-64/passes.h"

enum { SETTING_LEA, SETTING_INC };

static Variant best_sum(const PassRun *pass, const MachineInstruction *sum) {
  const MachineOperand *left = sum->operands, *right = left + 1;
  if (x86_is_in_register(left, sum->result)) {
    bool is_step = right->kind == MACHINE_IMMEDIATE && (right->value == 1 || right->value == -1);
    if (!is_step || pass->settings[SETTING_INC] <= 0) return VARIANT_PLAIN;
    return right->value > 0 ? VARIANT_INC : VARIANT_DEC;
  }
  /* `lea` sets no flags, and reads no memory. */
  bool can_be_lea =
      !sum->flags_live && right->kind != MACHINE_SPILLED && !x86_is_in_register(right, sum->result);
  return can_be_lea && pass->settings[SETTING_LEA] > 0 ? VARIANT_LEA : VARIANT_PLAIN;
}

static void shorten_sums(const PassRun *pass) {
  const Target *target = x86_target(pass);
  if (!target) return;
  const MachineFunction *machine = pass->function->machine;
  for (const MachineBlock *block = machine->blocks, *last = block + machine->block_count;
       block < last; block++) {
    for (MachineInstruction *sum = x86_editable(block), *end = sum + block->count; sum < end;
         sum++) {
      if (x86_purpose(target, sum->op) != PURPOSE_SUM || sum->variant) continue;
      Variant best = best_sum(pass, sum);
      if (best && pass_fires(pass, 0)) sum->variant = (uint8_t)best;
    }
  }
}

const Builtin x86_builtin_shorten_sums = {"x86_shorten_sums", shorten_sums, FORM_ALLOCATED,
                                          FORM_ALLOCATED,
                                          .settings = {{"lea", 0, 1}, {"inc", 0, 1}}};

/* `setcc` writes one byte and so waits for the rest of its register, unless that was cleared. This
   must happen before the compare, and so not to a register that the compare needs. */
static bool can_clear_before(const Target *target, const MachineInstruction *compare,
                             Register number) {
  if (!x86_purpose(target, compare->op) || compare->variant) return false;
  const InstructionInfo *info = target_instruction(target, compare->op);
  if (info->result != TYPE_FLAGS || info->temporary_count || info->clobbers) return false;
  for (unsigned index = 0; index < compare->operand_count; index++)
    if (x86_is_in_register(&compare->operands[index], number)) return false;
  return true;
}

static void clear_by_xor(const PassRun *pass) {
  const Target *target = x86_target(pass);
  if (!target) return;
  const MachineFunction *machine = pass->function->machine;
  for (const MachineBlock *block = machine->blocks, *last = block + machine->block_count;
       block < last; block++) {
    for (MachineInstruction *at = x86_editable(block), *end = at + block->count; at < end; at++) {
      Purpose purpose = x86_purpose(target, at->op);
      if (purpose == PURPOSE_CONSTANT) {
        if (!at->operands[0].value && !at->flags_live && !at->variant && pass_fires(pass, 0))
          at->variant = VARIANT_XOR;
      } else if (purpose == PURPOSE_SET_EXTENDED && at > block->instructions &&
                 can_clear_before(target, at - 1, at->result) && pass_fires(pass, 0)) {
        at[-1].variant = VARIANT_CLEARS;
        at->variant = VARIANT_CLEARED;
      }
    }
  }
}

const Builtin x86_builtin_clear_by_xor = {.name = "x86_clear_by_xor",
                                          .run = clear_by_xor,
                                          .needs = FORM_ALLOCATED,
                                          .leaves = FORM_ALLOCATED};
