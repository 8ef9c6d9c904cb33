/* The stages of register allocation, in order. allocation.h describes the model. */
#include "core/allocate/allocate.h"
#include "core/allocate/allocation.h"
#include "core/target/convention.h"

/* Each stage that could outgrow the function may do this much work for every step. */
enum { BUDGET_PER_STEP = 24, LEAST_BUDGET = 50000 };

static void renew_budget(Allocation *allocation) {
  allocation->budget = LEAST_BUDGET + (int64_t)BUDGET_PER_STEP * allocation->steps.count;
}

void allocation_run(Allocation *allocation, Function *function, Arena *temporary,
                    bool keeps_origins) {
  uint32_t flags = symbol_at(function->module, function->symbol)->flags;
  *allocation = (Allocation){.function = function,
                             .tables = function->module->target->tables,
                             .arena = temporary,
                             .returns_twice = flags & SYMBOL_CALLS_RETURNS_TWICE,
                             .keeps_frame_pointer = function->frame->uses_frame_pointer,
                             .keeps_origins = keeps_origins};
  const Frequencies *frequencies = frequencies_estimate(function);
  flow_demote_phis(function);
  allocation->flow = flow_build(function, frequencies);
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

/* Uses up the flow: its successors become labels. */
static MachineBlock *make_blocks(const Flow *flow, const MachineInstruction *code) {
  MachineBlock *blocks = ARENA_ARRAY(flow->function->scratch, MachineBlock, flow->count);
  for (uint32_t index = 0; index < flow->count; index++) {
    const FlowBlock *block = &flow->blocks[index];
    for (uint32_t i = 0; i < block->successor_count; i++)
      block->successors[i] = flow->blocks[block->successors[i]].label;
    blocks[index] =
        (MachineBlock){.instructions = code + block->first,
                       .count = block->end - block->first,
                       .label = block->label,
                       .exit = block->exit,
                       .heat = block->cold ? HEAT_COLD : HEAT_HOT,
                       .has_table = block->exit == EXIT_INDIRECT &&
                                    !block_at(flow->function, block->source)->computes_jump,
                       .second_likelier = block->first_share < 0.5F,
                       .source = block->source,
                       .loop = block->loop,
                       .frequency = block->frequency,
                       .first_share = block->first_share,
                       .targets = block->successors,
                       .target_count = block->successor_count};
  }
  return blocks;
}

MachineFunction *allocate_function(Function *function, Arena *temporary, bool check) {
  Allocation allocation;
  allocation_run(&allocation, function, temporary, check);
  if (check)
    check_allocation(&allocation.flow, allocation.code.items, allocation.origins.items,
                     allocation.written);
  MachineFunction *machine = ARENA_ARRAY(function->scratch, MachineFunction, 1);
  *machine = (MachineFunction){.function = function,
                               .blocks = make_blocks(&allocation.flow, allocation.code.items),
                               .block_count = allocation.flow.count,
                               .label_count = allocation.flow.label_count,
                               .written = allocation.written};
  return machine;
}
