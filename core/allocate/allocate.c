/* The stages of register allocation and layout, in order. allocation.h describes the model. */
#include "core/allocate/allocate.h"
#include "core/allocate/allocation.h"
#include "core/allocate/layout.h"
#include "core/allocate/motion.h"
#include "core/allocate/tails.h"
#include "core/graph/cfg.h"
#include "core/target/convention.h"

/* Each stage that could outgrow the function may do this much work for every step. */
enum { BUDGET_PER_STEP = 24, LEAST_BUDGET = 50000 };

static void renew_budget(Allocation *allocation) {
  allocation->budget = LEAST_BUDGET + (int64_t)BUDGET_PER_STEP * allocation->steps.count;
}

void allocation_run(Allocation *allocation, Function *function, bool keeps_origins) {
  uint32_t flags = symbol_at(function->module, function->symbol)->flags;
  *allocation = (Allocation){.function = function,
                             .tables = function->module->target->tables,
                             .arena = function->scratch,
                             .returns_twice = flags & SYMBOL_CALLS_RETURNS_TWICE,
                             .keeps_frame_pointer = function->frame->uses_frame_pointer,
                             .keeps_origins = keeps_origins};
  cfg_analyze(function);
  flow_demote_phis(function);
  Frequencies frequencies = frequencies_estimate(function);
  motion_improve_loops(function, &frequencies);
  allocation->flow = flow_build(function, &frequencies);
  allocation_gather(allocation);
  renew_budget(allocation);
  allocation_find_liveness(allocation);
  renew_budget(allocation);
  allocation_coalesce(allocation);
  renew_budget(allocation);
  allocation_assign(allocation);
  allocation_resolve(allocation);
  allocation_rewrite(allocation);
}

/* The copy of a computed jump has all its model's targets, and adds nothing but work. */
static void find_only_predecessors(const MachineFunction *machine, BlockId first_copy) {
  /* By label: the block that branches to it, or `end` for any other way in. */
  const MachineBlock **from =
      ARENA_ZEROED(machine->function->scratch, const MachineBlock *, machine->label_count);
  MachineBlock *end = machine->blocks + machine->block_count;
  from[ENTRY_BLOCK] = end;
  for (const MachineBlock *block = machine->blocks; block < end; block++) {
    if (block->exit == EXIT_INDIRECT && block->label >= first_copy) continue;
    for (const BlockId *to = block->targets; to < block->targets + block->target_count; to++)
      from[*to] = from[*to] || block->exit != EXIT_BRANCH ? end : block;
  }
  for (MachineBlock *block = machine->blocks; block < end; block++)
    block->only_after = from[block->label] == end ? NULL : from[block->label];
}

MachineFunction *allocate_function(Function *function, bool check) {
  Allocation allocation;
  allocation_run(&allocation, function, check);
  if (check)
    check_allocation(&allocation.flow, allocation.code.items, allocation.origins.items,
                     allocation.written);
  MachineFunction *machine = ARENA_ARRAY(function->scratch, MachineFunction, 1);
  *machine = (MachineFunction){.function = function, .written = allocation.written};
  layout_blocks(&allocation.flow, allocation.code.items, machine);
  tails_merge(machine);
  BlockId first_copy = machine->label_count;
  tails_duplicate(machine);
  find_only_predecessors(machine, first_copy);
  return machine;
}
