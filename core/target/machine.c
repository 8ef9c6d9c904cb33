/* Facts about machine code that an encoder may use. */
#include "core/target/machine.h"

void machine_find_only_predecessors(const MachineFunction *machine) {
  /* By label: the block that branches to it, or `end` for any other way in. */
  const MachineBlock **from =
      ARENA_ZEROED(machine->function->scratch, const MachineBlock *, machine->label_count);
  MachineBlock *end = machine->blocks + machine->block_count;
  for (const MachineBlock *block = machine->blocks; block < end; block++) {
    /* It reaches only pinned labels, and each of its copies would list them all again. */
    if (machine_computes_jump(block)) continue;
    for (const BlockId *to = block->targets; to < block->targets + block->target_count; to++)
      from[*to] = from[*to] || block->exit != EXIT_BRANCH ? end : block;
  }
  for (MachineBlock *block = machine->blocks; block < end; block++) {
    bool has_other_way_in =
        from[block->label] == end || machine_label_is_pinned(machine->function, block->label);
    block->only_after = has_other_way_in ? NULL : from[block->label];
  }
}
