/* clang sends every computed `goto` of a function through one block. A copy of that block at each
   of them saves a jump, and lets the processor predict each on its own. A bare return is as short
   as the jump to it. */
#include "core/allocate/tails.h"
#include "core/graph/module.h"
#include "core/target/convention.h"
#include <string.h>

enum { LONGEST_DISPATCH = 12, LONGEST_RETURN = 2 };

static bool has_frame(const MachineFunction *machine) {
  const Function *function = machine->function;
  return function->frame->has_calls || function->frame->uses_frame_pointer ||
         function->slots.count || machine->written & function->module->target->tables->callee_saved;
}

static bool is_worth_copying(const MachineFunction *machine, const MachineBlock *block) {
  const Function *function = machine->function;
  if (block->exit == EXIT_INDIRECT)
    return block->count <= LONGEST_DISPATCH && block->target_count &&
           block->targets[0] < function->blocks.count &&
           block_at(function, block->targets[0])->address_taken;
  return block->exit == EXIT_NONE && block->count && block->count <= LONGEST_RETURN &&
         block->instructions[block->count - 1].op == OP_ABI_RETURN && !has_frame(machine);
}

static void append_copy(Arena *arena, MachineBlock *block, const MachineBlock *tail) {
  MachineInstruction *code = ARENA_ARRAY(arena, MachineInstruction, block->count + tail->count);
  memcpy(code, block->instructions, block->count * sizeof *code);
  memcpy(code + block->count, tail->instructions, tail->count * sizeof *code);
  block->instructions = code;
  block->count += tail->count;
  block->exit = tail->exit;
  block->targets = tail->targets;
  block->target_count = tail->target_count;
}

void tails_finish(const MachineFunction *machine, MachineBlock *blocks) {
  const Function *function = machine->function;
  MachineBlock *end = blocks + machine->block_count;
  MachineBlock **by_label = ARENA_ARRAY(function->scratch, MachineBlock *, machine->label_count);
  uint32_t *entries = ARENA_ZEROED(function->scratch, uint32_t, machine->label_count);
  for (MachineBlock *block = blocks; block < end; block++) by_label[block->label] = block;
  for (const MachineBlock *block = blocks; block < end; block++) {
    for (uint32_t i = 0; i < block->target_count; i++) {
      BlockId label = block->targets[i];
      bool is_only = !entries[label]++ && block->exit == EXIT_BRANCH;
      by_label[label]->only_after = is_only ? block : NULL;
    }
  }
  if (symbol_at(function->module, function->symbol)->flags & SYMBOL_OPTIMIZE_SIZE) return;
  for (MachineBlock *block = blocks; block < end; block++) {
    const MachineBlock *tail = block->exit == EXIT_JUMP ? by_label[block->targets[0]] : NULL;
    if (tail && tail != block + 1 && is_worth_copying(machine, tail))
      append_copy(function->scratch, block, tail);
  }
}
