/* Proves that moving, merging and copying blocks has changed no path.

   The old code and the new are followed side by side, from the entry and from each label whose
   address is taken. Jumps aside, they must meet equal instructions, and at a branch their targets
   must pair up again. Each pair of places is followed once. A computed jump goes where its operand
   says, so its list of targets means nothing here. */
#include "core/placement/placement.h"
#include "core/support/name_table.h"

/* Before the instruction `offset` of a block. */
typedef struct Point {
  BlockId label;
  uint32_t offset;
} Point;

typedef struct Pair {
  Point before, after;
} Pair;

/* Where a cycle of empty blocks leads. */
enum { ENDLESS = UINT32_MAX };

/* One side. Both arrays are by label. */
typedef struct Code {
  const MachineBlock **blocks;
  BlockId *destination; /* The first block on from it that is more than a jump; 0 if not known. */
  uint32_t label_count;
} Code;

typedef struct Checker {
  const Function *function;
  const char *pass;
  Code before, after;
  LIST(Pair) pending;
  NameTable seen;
} Checker;

static _Noreturn void reject(const Checker *checker, BlockId label, const char *problem) {
  function_fail(checker->function, "wrong code after %s: block %u %s", checker->pass, label,
                problem);
}

static bool has_label(const Code *code, BlockId label) {
  return label < code->label_count && code->blocks[label];
}

static Code index_code(const Checker *checker, const MachineFunction *machine) {
  Arena *arena = checker->function->scratch;
  Code code = {ARENA_ZEROED(arena, const MachineBlock *, machine->label_count),
               ARENA_ZEROED(arena, BlockId, machine->label_count), machine->label_count};
  const MachineBlock *end = machine->blocks + machine->block_count;
  if (!machine->block_count || machine->blocks->label != ENTRY_BLOCK)
    reject(checker, ENTRY_BLOCK, "is not the first");
  for (const MachineBlock *block = machine->blocks; block < end; block++) {
    if (block->label >= code.label_count || code.blocks[block->label])
      reject(checker, block->label, "has no label of its own");
    code.blocks[block->label] = block;
  }
  for (const MachineBlock *block = machine->blocks; block < end; block++) {
    if (!block->count && block->exit != EXIT_JUMP && block->exit != EXIT_NONE)
      reject(checker, block->label, "has lost its branch");
    for (uint32_t i = 0; !machine_computes_jump(block) && i < block->target_count; i++)
      if (!has_label(&code, block->targets[i])) reject(checker, block->targets[i], "is missing");
  }
  return code;
}

static BlockId destination(const Code *code, BlockId label) {
  BlockId end = label;
  while (!code->destination[end] && machine_only_jumps(code->blocks[end])) {
    code->destination[end] = ENDLESS;
    end = code->blocks[end]->targets[0];
  }
  BlockId result = code->destination[end] ? code->destination[end] : end;
  for (; label != end; label = code->blocks[label]->targets[0]) code->destination[label] = result;
  return result;
}

/* The point after one more instruction, which is no branch. */
static Point advance(const Code *code, Point point) {
  const MachineBlock *block = code->blocks[point.label];
  if (point.offset + 1 < block->count || block->exit != EXIT_JUMP)
    return (Point){point.label, point.offset + 1};
  return (Point){destination(code, block->targets[0]), 0};
}

static void require_pair(Checker *checker, Pair pair) {
  Arena *arena = checker->function->scratch;
  NameEntry *entry = name_table_insert(arena, &checker->seen, (const char *)&pair, sizeof pair);
  if (entry->value) return;
  entry->name = arena_copy(arena, &pair, sizeof pair);
  entry->value = 1;
  LIST_PUSH(arena, checker->pending, pair);
}

static void require_labels(Checker *checker, BlockId before, BlockId after) {
  require_pair(checker, (Pair){{destination(&checker->before, before), 0},
                               {destination(&checker->after, after), 0}});
}

/* Merging trusts `machine_same_instruction`, so this does not. */
static bool are_equal(const MachineInstruction *first, const MachineInstruction *second) {
  if (first->op != second->op || first->attribute != second->attribute ||
      first->result != second->result || first->operand_count != second->operand_count ||
      first->flags_live != second->flags_live || first->swapped != second->swapped ||
      memcmp(first->temporaries, second->temporaries, sizeof first->temporaries) != 0)
    return false;
  for (unsigned i = 0; i < first->operand_count; i++)
    if (first->operands[i].kind != second->operands[i].kind ||
        first->operands[i].value != second->operands[i].value)
      return false;
  return true;
}

static bool is_at_branch(const MachineBlock *block, Point point) {
  return point.offset + 1 == block->count && block->exit != EXIT_JUMP && block->exit != EXIT_NONE;
}

static void check_branches(Checker *checker, const MachineBlock *old, const MachineBlock *new) {
  if (old->exit != new->exit || old->has_table != new->has_table ||
      old->target_count != new->target_count)
    reject(checker, new->label, "ends in another kind of branch");
  for (uint32_t i = 0; !machine_computes_jump(old) && i < old->target_count; i++)
    require_labels(checker, old->targets[i], new->targets[i]);
}

/* Up to the end of the old block. */
static void follow(Checker *checker, Pair pair) {
  if (pair.before.label == ENDLESS && pair.after.label == ENDLESS) return;
  do {
    if (pair.before.label == ENDLESS) reject(checker, pair.after.label, "replaces an endless loop");
    if (pair.after.label == ENDLESS) reject(checker, pair.before.label, "became an endless loop");
    const MachineBlock *old = checker->before.blocks[pair.before.label];
    const MachineBlock *new = checker->after.blocks[pair.after.label];
    bool ends = pair.before.offset == old->count;
    if (ends != (pair.after.offset == new->count)) reject(checker, new->label, "ends elsewhere");
    if (ends) return;
    if (!are_equal(&old->instructions[pair.before.offset], &new->instructions[pair.after.offset]))
      reject(checker, new->label, "runs another instruction");
    bool branches = is_at_branch(old, pair.before);
    if (branches != is_at_branch(new, pair.after))
      reject(checker, new->label, "branches elsewhere");
    if (branches) {
      check_branches(checker, old, new);
      return;
    }
    pair = (Pair){advance(&checker->before, pair.before), advance(&checker->after, pair.after)};
  } while (pair.before.offset);
  require_pair(checker, pair);
}

static void check(const MachineFunction *before, const MachineFunction *after, const char *pass) {
  const Function *function = before->function;
  Checker checker = {.function = function, .pass = pass};
  checker.before = index_code(&checker, before);
  checker.after = index_code(&checker, after);
  for (BlockId label = ENTRY_BLOCK; label < function->blocks.count; label++) {
    if (!machine_label_is_pinned(function, label) || !has_label(&checker.before, label)) continue;
    if (!has_label(&checker.after, label)) reject(&checker, label, "is missing");
    require_labels(&checker, label, label);
  }
  while (checker.pending.count) follow(&checker, checker.pending.items[--checker.pending.count]);
}

static const MachineFunction *snapshot(const MachineFunction *machine) {
  Arena *arena = machine->function->scratch;
  MachineFunction *copy = arena_copy(arena, machine, sizeof *machine);
  copy->blocks = arena_copy(arena, machine->blocks, machine->block_count * sizeof(MachineBlock));
  for (MachineBlock *block = copy->blocks; block < copy->blocks + copy->block_count; block++)
    if (!machine_computes_jump(block))
      block->targets = arena_copy(arena, block->targets, block->target_count * sizeof(BlockId));
  return copy;
}

void placement_rearrange(const PassRun *pass, const char *name, Rearrangement rearrange) {
  MachineFunction *machine = pass->function->machine;
  const MachineFunction *before = pass->verify ? snapshot(machine) : NULL;
  rearrange(pass, machine);
  if (before) check(before, machine, name);
}
