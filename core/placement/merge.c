/* Where two blocks end in the same instructions and go on to the same places, one jumps into the
   other instead. A block with nothing left vanishes, and then the blocks before it may match too.

       a: x; y; z; jump c        a: x; jump t
       b: w; y; z          =>    b: w
       c:                        t: y; z
                                 c:

   The blocks are visited from the last to the first, so the copy that stays is the one that needs
   no jump of its own. A table by exit and last instructions gives each block one candidate. */
#include "core/graph/module.h"
#include "core/placement/placement.h"
#include "core/support/bits.h"
#include <string.h>

/* A merge that adds a jump must save this many instructions besides; and this many on a hot path.
 */
enum { LEAST_SAVING, LEAST_HOT_SAVING };

enum { KEY_INSTRUCTIONS = 2 };

/* By label. */
typedef struct Tail {
  MachineBlock block;
  BlockId previous, next; /* In the layout. */
  BlockId replacement;    /* What stands for it once it has vanished. */
  uint32_t entries;       /* Edges that lead to it. */
  BlockId targets[2];
} Tail;

typedef struct Merger {
  const PassRun *pass;
  const Function *function;
  Tail *tails; /* Label 0 is the head of the layout's list. */
  uint32_t label_count, label_limit;
  BlockId *table;
  uint32_t table_mask;
  bool changed;
} Merger;

static BlockId current_label(const Merger *merger, BlockId label) {
  while (merger->tails[label].replacement) label = merger->tails[label].replacement;
  return label;
}

static BlockId *entry_for(const Merger *merger, const Tail *tail) {
  const uint64_t odd = 0x9e3779b97f4a7c15;
  const MachineBlock *block = &tail->block;
  uint64_t hash = (uint64_t)tail->targets[0] << 32 | tail->targets[1];
  for (uint32_t back = 1; back <= KEY_INSTRUCTIONS && back <= block->count; back++) {
    const MachineInstruction *instruction = &block->instructions[block->count - back];
    hash = hash * odd + (instruction->op << 8 | instruction->result);
    for (unsigned i = 0; i < instruction->operand_count; i++)
      hash = hash * odd + (uint64_t)instruction->operands[i].value;
  }
  return &merger->table[hash * odd >> 32 & merger->table_mask];
}

static uint32_t common_length(const Merger *merger, const Tail *first, const Tail *second) {
  if (first->block.exit != second->block.exit) return 0;
  for (unsigned i = 0; i < 2; i++)
    if (first->targets[i] != current_label(merger, second->targets[i])) return 0;
  uint32_t length = 0;
  while (length < first->block.count && length < second->block.count &&
         machine_same_instruction(&first->block.instructions[first->block.count - length - 1],
                                  &second->block.instructions[second->block.count - length - 1]))
    length++;
  return length;
}

static bool falls_to(const Merger *merger, const Tail *tail, BlockId label) {
  return label && (current_label(merger, tail->targets[0]) == label ||
                   current_label(merger, tail->targets[1]) == label);
}

/* How many unconditional jumps the block needs at its end. */
static int exit_jumps(const Merger *merger, const Tail *tail) {
  return tail->block.exit == EXIT_NONE || falls_to(merger, tail, tail->next) ? 0 : 1;
}

/* Whether the block would be reached by a jump where none is taken now. */
static bool is_fallen_into(const Merger *merger, const Tail *tail) {
  const Tail *before = &merger->tails[tail->previous];
  if (!falls_to(merger, before, tail->block.label)) return false;
  return tail->block.heat == HEAT_HOT || !falls_to(merger, before, tail->next);
}

static bool is_worth_it(const Merger *merger, const Tail *tail, const Tail *model,
                        uint32_t length) {
  bool vanishes =
      length == tail->block.count && !machine_label_is_pinned(merger->function, tail->block.label);
  int jumps = vanishes && !is_fallen_into(merger, tail) ? 0 : 1;
  int added = jumps - exit_jumps(merger, tail);
  double least_saving = added > 0 ? merger->pass->settings[LEAST_SAVING] : 1;
  if (!length || (double)length - added < least_saving) return false;
  if (tail->block.heat == HEAT_HOT && model->block.heat == HEAT_COLD) return false;
  return added + exit_jumps(merger, model) <= 0 || tail->block.heat != HEAT_HOT ||
         (double)length - added >= merger->pass->settings[LEAST_HOT_SAVING];
}

static void end_with_jump(Merger *merger, Tail *tail, uint32_t length, BlockId to) {
  tail->block.count -= length;
  tail->block.exit = EXIT_JUMP;
  tail->block.target_count = 1;
  tail->targets[0] = to;
  tail->targets[1] = 0;
  merger->tails[to].entries++;
}

/* Returns the block that now holds the last `length` instructions. */
static BlockId split(Merger *merger, BlockId label, uint32_t length) {
  Tail *head = &merger->tails[label];
  if (length == head->block.count) return label;
  BlockId fresh = merger->label_count++;
  Tail *end = &merger->tails[fresh];
  *end = *head;
  end->block.instructions += head->block.count - length;
  end->block.count = length;
  end->block.label = fresh;
  end->block.hot_loop_head = false;
  end->entries = 0;
  end->previous = label;
  head->next = fresh;
  merger->tails[end->next].previous = fresh;
  *entry_for(merger, end) = fresh;
  end_with_jump(merger, head, length, fresh);
  *entry_for(merger, head) = label;
  return fresh;
}

static void remove_block(Merger *merger, Tail *tail) {
  tail->replacement = tail->targets[0];
  merger->tails[tail->replacement].entries += tail->entries;
  merger->tails[tail->previous].next = tail->next;
  merger->tails[tail->next].previous = tail->previous;
}

static bool may_share_tail(const Merger *merger, Tail *tail) {
  if (!tail->block.count || tail->block.exit == EXIT_INDIRECT || tail->block.hot_loop_head)
    return false;
  for (unsigned i = 0; i < tail->block.target_count; i++) {
    tail->targets[i] = current_label(merger, tail->targets[i]);
    if (merger->tails[tail->targets[i]].entries < 2) return false;
  }
  return true;
}

static void visit(Merger *merger, BlockId label) {
  Tail *tail = &merger->tails[label];
  while (may_share_tail(merger, tail)) {
    BlockId *entry = entry_for(merger, tail);
    const Tail *model = &merger->tails[*entry];
    uint32_t length = *entry && *entry != label ? common_length(merger, tail, model) : 0;
    if (!length) *entry = label;
    if (merger->label_count == merger->label_limit || !is_worth_it(merger, tail, model, length))
      return;
    if (!pass_fires(merger->pass, 0)) return;
    end_with_jump(merger, tail, length, split(merger, *entry, length));
    merger->changed = true;
    if (!tail->block.count && !machine_label_is_pinned(merger->function, label))
      remove_block(merger, tail);
  }
}

static void list_blocks(Merger *merger, const MachineFunction *machine) {
  Tail *tails = merger->tails;
  for (uint32_t index = 0; index < machine->block_count; index++) {
    const MachineBlock *block = &machine->blocks[index];
    Tail *tail = &tails[block->label];
    tail->block = *block;
    tail->previous = tails[0].previous;
    tails[tail->previous].next = block->label;
    tails[0].previous = block->label;
    for (uint32_t i = 0; i < block->target_count; i++) {
      if (block->exit != EXIT_INDIRECT) tail->targets[i] = block->targets[i];
      tails[block->targets[i]].entries++;
    }
  }
}

static void write_blocks(const Merger *merger, MachineFunction *machine) {
  Arena *arena = merger->function->scratch;
  uint32_t most = machine->block_count + merger->label_count - machine->label_count;
  MachineBlock *blocks = ARENA_ARRAY(arena, MachineBlock, most);
  machine->blocks = blocks;
  machine->block_count = 0;
  machine->label_count = merger->label_count;
  for (BlockId label = merger->tails[0].next; label; label = merger->tails[label].next) {
    Tail *tail = &merger->tails[label];
    MachineBlock *block = &blocks[machine->block_count++];
    *block = tail->block;
    if (block->exit != EXIT_INDIRECT) block->targets = tail->targets;
    for (uint32_t i = 0; i < block->target_count; i++)
      block->targets[i] = current_label(merger, block->targets[i]);
  }
}

static void merge_tails(const PassRun *pass, MachineFunction *machine) {
  const Function *function = machine->function;
  if (machine->block_count < 3 ||
      symbol_at(function->module, function->symbol)->flags & SYMBOL_NO_MERGE)
    return;
  Arena *arena = machine->function->scratch;
  uint32_t table_size = (uint32_t)1 << bit_length(2 * (uint64_t)machine->block_count);
  Merger merger = {.function = machine->function,
                   .label_count = machine->label_count,
                   .label_limit = machine->label_count + machine->block_count / 2,
                   .table = ARENA_ZEROED(arena, BlockId, table_size),
                   .table_mask = table_size - 1,
                   .pass = pass};
  merger.tails = ARENA_ARRAY(arena, Tail, merger.label_limit);
  memset(merger.tails, 0, merger.label_count * sizeof(Tail));
  list_blocks(&merger, machine);
  for (uint32_t index = machine->block_count; index--;)
    visit(&merger, machine->blocks[index].label);
  if (merger.changed) write_blocks(&merger, machine);
}

static void run(const PassRun *pass) { placement_rearrange(pass, "merge_tails", merge_tails); }

const Builtin builtin_merge_tails = {
    "merge_tails", run, FORM_ALLOCATED, FORM_ALLOCATED,
    .settings = {[LEAST_SAVING] = {"least_saving", 1, 1000},
                 [LEAST_HOT_SAVING] = {"least_hot_saving", 1, 1000}}};
