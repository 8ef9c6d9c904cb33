/* A hot jump to a short block becomes a copy of that block. A computed jump gains most, since each
   copy of it is predicted on its own. */
#include "core/graph/module.h"
#include "core/placement/placement.h"
#include "core/target/convention.h"

/* The most instructions of a block that is copied, and of one that ends in a computed jump. */
enum { LONGEST_COPY, LONGEST_DISPATCH };

static bool leads_to(const MachineBlock *block, BlockId label) {
  return block->targets[0] == label || block->targets[block->target_count - 1] == label;
}

static bool has_epilogue(const MachineFunction *machine) {
  const Function *function = machine->function;
  return function->frame->has_calls || function->frame->uses_frame_pointer ||
         machine->written & function->module->target->tables->callee_saved;
}

/* Its text may be long, and may define a label. */
static bool has_assembly(const MachineBlock *block) {
  for (uint32_t index = 0; index < block->count; index++)
    if (block->instructions[index].op == OP_ABI_ASSEMBLY) return true;
  return false;
}

/* `next` follows the jump. A copy that only moves the jump further on gains nothing. */
static bool is_worth_a_copy(const MachineFunction *machine, const MachineBlock *model,
                            BlockId next) {
  const Function *function = machine->function;
  if (function->frame->has_assembly && has_assembly(model)) return false;
  /* A jump table would be repeated with its jump. */
  if (model->exit == EXIT_INDIRECT) return !model->has_table;
  if (symbol_at(function->module, function->symbol)->flags & SYMBOL_OPTIMIZE_SIZE) return false;
  if (model->exit == EXIT_NONE) return !has_epilogue(machine);
  bool is_last = model + 1 == machine->blocks + machine->block_count;
  BlockId likelier = model->targets[model->exit == EXIT_BRANCH && model->second_likelier ? 1 : 0];
  return leads_to(model, next) || is_last || likelier != model[1].label;
}

static void duplicate_tails(const PassRun *pass, MachineFunction *machine) {
  Arena *arena = machine->function->scratch;
  const MachineBlock *old = machine->blocks;
  uint32_t *index_of = NULL, copied = 0;
  LIST(MachineBlock) blocks = {0};
  for (uint32_t index = 0; index < machine->block_count; index++) {
    const MachineBlock *block = &old[index];
    BlockId next = index + 1 < machine->block_count ? block[1].label : 0;
    if (block->exit != EXIT_JUMP || block->heat != HEAT_HOT || block->targets[0] == next) continue;
    if (!index_of) {
      index_of = ARENA_ARRAY(arena, uint32_t, machine->label_count);
      for (uint32_t i = 0; i < machine->block_count; i++) index_of[old[i].label] = i;
    }
    const MachineBlock *model = &old[index_of[block->targets[0]]];
    if (model->count >
        pass->settings[model->exit == EXIT_INDIRECT ? LONGEST_DISPATCH : LONGEST_COPY])
      continue;
    if (model == block || !is_worth_a_copy(machine, model, next) || !pass_fires(pass, 0)) continue;
    for (; copied <= index; copied++) LIST_PUSH(arena, blocks, old[copied]);
    MachineBlock copy = *model;
    copy.label = machine->label_count++;
    copy.hot_loop_head = false;
    blocks.items[blocks.count - 1].targets = arena_copy(arena, &copy.label, sizeof copy.label);
    LIST_PUSH(arena, blocks, copy);
  }
  if (!copied) return;
  for (; copied < machine->block_count; copied++) LIST_PUSH(arena, blocks, old[copied]);
  machine->blocks = blocks.items;
  machine->block_count = blocks.count;
}

static void run(const PassRun *pass) {
  placement_rearrange(pass, "duplicate_tails", duplicate_tails);
}

const Builtin builtin_duplicate_tails = {
    "duplicate_tails", run, FORM_ALLOCATED, FORM_ALLOCATED,
    .settings = {[LONGEST_COPY] = {"longest_copy", 0, 100},
                 [LONGEST_DISPATCH] = {"longest_dispatch", 0, 100}}};
