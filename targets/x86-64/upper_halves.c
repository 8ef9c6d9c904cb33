/* Marks the calls and returns that `vzeroupper` must precede. While the upper half of any YMM
   register is in use, code that was compiled for SSE runs many times slower. No such register lives
   across a call, so only one that passes a value in them does without. */
#include "core/target/convention.h"
#include "targets/x86-64/passes.h"

enum { CLASS_WIDE = 3 }; /* In registers.lua. */

static bool uses_upper_half(const Target *target, const MachineInstruction *instruction) {
  if (!opcode_is_selected(instruction->op))
    return opcode_is_site(instruction->op)
               ? instruction->attribute >> (SITE_CLASSES + CLASS_WIDE) & 1
               : instruction->attribute == CLASS_WIDE;
  const InstructionInfo *info = target_instruction(target, instruction->op);
  for (unsigned index = 0; index < info->operand_count; index++)
    if (info->operands[index].register_class == CLASS_WIDE) return true;
  return type_kind(info->result) == KIND_REGISTER && type_bits(info->result) == CLASS_WIDE;
}

/* Whether the upper halves are in use at the end of the block. */
static bool mark_block(const PassRun *pass, const MachineBlock *block, bool in_use) {
  for (MachineInstruction *at = x86_editable(block), *end = at + block->count; at < end; at++) {
    if (uses_upper_half(pass->module->target, at)) {
      in_use = true;
    } else if (in_use && opcode_is_site(at->op) && at->op != OP_ABI_ASSEMBLY &&
               (at->variant || pass_fires(pass, 0))) {
      at->variant = VARIANT_ZERO_UPPER;
      in_use = false;
    }
  }
  return in_use;
}

static void zero_upper(const PassRun *pass) {
  Function *function = pass->function;
  const Target *target = x86_target(pass);
  if (!target || !function_has_features(function, target->tables->classes[CLASS_WIDE].needs))
    return;
  const MachineFunction *machine = function->machine;
  uint32_t *index_of = ARENA_ZEROED(function->scratch, uint32_t, machine->label_count);
  bool *entered_in_use = ARENA_ZEROED(function->scratch, bool, machine->block_count);
  IndexList pending = {0};
  for (uint32_t index = 0; index < machine->block_count; index++) {
    index_of[machine->blocks[index].label] = index;
    LIST_PUSH(function->scratch, pending, index);
  }
  while (pending.count) {
    uint32_t index = pending.items[--pending.count];
    const MachineBlock *block = &machine->blocks[index];
    if (!mark_block(pass, block, entered_in_use[index])) continue;
    for (uint32_t edge = 0; edge < block->target_count; edge++) {
      uint32_t next = index_of[block->targets[edge]];
      if (!entered_in_use[next]) LIST_PUSH(function->scratch, pending, next);
      entered_in_use[next] = true;
    }
  }
}

const Builtin x86_builtin_zero_upper = {
    .name = "x86_zero_upper", .run = zero_upper, .needs = FORM_ALLOCATED, .leaves = FORM_ALLOCATED};
