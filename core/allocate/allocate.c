/* The stages of register allocation and layout, in order. allocation.h describes the model. */
#include "core/allocate/allocate.h"
#include "core/allocate/allocation.h"
#include "core/allocate/layout.h"
#include "core/allocate/motion.h"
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

MachineFunction *allocate_function(Function *function, bool check) {
  Allocation allocation;
  allocation_run(&allocation, function, check);
  if (check)
    check_allocation(&allocation.flow, allocation.code.items, allocation.origins.items,
                     allocation.written);
  MachineFunction *machine = ARENA_ARRAY(function->scratch, MachineFunction, 1);
  *machine = (MachineFunction){.function = function, .written = allocation.written};
  layout_blocks(&allocation.flow, allocation.code.items, machine);
  return machine;
}
