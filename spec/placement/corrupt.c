/* Usage: corrupt IMAGE FILE.ll

   Places each function's code, then damages it as a faulty pass might, in one place at a time, and
   asks the checker. Prints a line per kind of damage: its name, how often it was tried, and how
   often rejected. */
#include "core/pipeline/backend.h"
#include "core/placement/placement.h"
#include <stdio.h>

/* Those up to `REPEATED` hit an instruction. */
typedef enum Damage {
  NONE,
  OPCODE,
  ATTRIBUTE,
  RESULT,
  TEMPORARY,
  OPERAND,
  KIND,
  SWAPPED,
  FLAGS,
  LOST,
  REPEATED,
  UNBRANCHED,
  TABLE,
  LABEL,
  ENTRY,
  ENDLESS,
  DANGLING,
  EXCHANGED,
  RETARGETED,
  DOUBLED,
  DAMAGE_COUNT
} Damage;
static const char *const names[DAMAGE_COUNT] = {
    "none",    "opcode",  "attribute", "result",    "temporary",  "operand", "kind",
    "swapped", "flags",   "lost",      "repeated",  "unbranched", "table",   "label",
    "entry",   "endless", "dangling",  "exchanged", "retargeted", "doubled"};

typedef struct Trial {
  PassRun pass; /* First, so that a rearrangement finds the rest. */
  Backend backend;
  Module module;
  char **arguments;
  MachineBlock *victim, damaged;
  Damage damage;
  unsigned tried[DAMAGE_COUNT], rejected[DAMAGE_COUNT];
} Trial;

static void plant(const PassRun *pass, MachineFunction *machine) {
  const Trial *trial = (const Trial *)pass;
  *trial->victim = trial->damaged;
  if (trial->damage != DOUBLED) return;
  MachineBlock *blocks =
      ARENA_ARRAY(pass->function->scratch, MachineBlock, machine->block_count + 1);
  machine->blocks = memcpy(blocks, machine->blocks, machine->block_count * sizeof *blocks);
  machine->blocks[machine->block_count++] = trial->damaged;
}

static void rearrange(void *pass) { placement_rearrange(pass, "damage", plant); }

static void judge(Trial *trial, Damage damage) {
  Context *context = &trial->backend.context;
  MachineBlock intact = *trial->victim;
  MachineFunction *machine = trial->pass.function->machine, whole = *machine;
  trial->damage = damage;
  trial->tried[damage]++;
  if (!context_protect(context, rearrange, &trial->pass))
    trial->rejected[damage] += strstr(context->message, "wrong code after damage") != NULL;
  *trial->victim = intact;
  *machine = whole;
}

/* False if the block offers nothing for this damage. Its arrays must be its own. */
static bool damage_instruction(MachineBlock *block, MachineInstruction *code, Damage damage,
                               Arena *arena) {
  MachineInstruction *victim = &code[block->label % block->count];
  MachineOperand *operands =
      arena_copy(arena, victim->operands, victim->operand_count * sizeof *operands);
  victim->operands = operands;
  if (!victim->operand_count && (damage == OPERAND || damage == KIND)) return false;
  switch (damage) {
  case OPCODE: victim->op++; break;
  case ATTRIBUTE: victim->attribute++; break;
  case RESULT: victim->result++; break;
  case TEMPORARY: victim->temporaries[MAX_TEMPORARIES - 1]++; break;
  case OPERAND: operands[block->label % victim->operand_count].value++; break;
  case KIND: operands[0].kind++; break;
  case SWAPPED: victim->swapped = !victim->swapped; break;
  case FLAGS: victim->flags_live = !victim->flags_live; break;
  case LOST: block->count--; break;
  default: code[block->count] = code[block->count - 1]; block->count++;
  }
  return true;
}

static const MachineBlock *block_with(const MachineFunction *machine, BlockId label) {
  const MachineBlock *block = machine->blocks;
  while (block->label != label) block++;
  return block;
}

static bool start_unlike(const MachineFunction *machine, const BlockId *labels) {
  const MachineBlock *one = block_with(machine, labels[0]), *other = block_with(machine, labels[1]);
  return one->count && other->count && one->instructions->op != other->instructions->op;
}

static bool damage_block(MachineFunction *machine, MachineBlock *block, Damage damage) {
  Arena *arena = machine->function->scratch;
  if (damage == NONE || damage == DOUBLED) return true;
  if (damage <= REPEATED) {
    if (!block->count) return false;
    MachineInstruction *code = ARENA_ARRAY(arena, MachineInstruction, block->count + 1);
    block->instructions = memcpy(code, block->instructions, block->count * sizeof *code);
    return damage_instruction(block, code, damage, arena);
  }
  BlockId *targets = arena_copy(arena, block->targets, block->target_count * sizeof *targets);
  block->targets = targets;
  bool has_targets = block->target_count && !machine_computes_jump(block);
  switch (damage) {
  case UNBRANCHED:
    if (block->exit != EXIT_BRANCH) return false;
    block->exit = EXIT_JUMP;
    block->target_count = 1;
    return true;
  case TABLE: block->has_table = !block->has_table; return block->exit == EXIT_INDIRECT;
  case LABEL: {
    bool is_pinned = machine_label_is_pinned(machine->function, block->label);
    block->label = machine->label_count - 1;
    return is_pinned;
  }
  case ENTRY:
    if (block->label == ENTRY_BLOCK) return false;
    block->label = ENTRY_BLOCK;
    return true;
  case ENDLESS:
    if (!block->count || block->exit != EXIT_JUMP) return false;
    block->count = 0;
    targets[0] = block->label;
    return true;
  case DANGLING:
    if (has_targets) targets[block->target_count - 1] = machine->label_count - 1;
    return has_targets;
  case EXCHANGED: {
    if (block->exit != EXIT_BRANCH || !start_unlike(machine, targets)) return false;
    BlockId first = targets[0];
    targets[0] = targets[1];
    targets[1] = first;
    return true;
  }
  default:
    if (has_targets) targets[block->label % block->target_count] = ENTRY_BLOCK;
    return has_targets;
  }
}

/* Duplication may leave a block that nothing leads to, and damage there does no harm. */
static void mark_reached(const MachineFunction *machine, BlockId label, bool *reached) {
  if (reached[label]) return;
  reached[label] = true;
  const MachineBlock *block = block_with(machine, label);
  for (uint32_t i = 0; i < block->target_count; i++)
    mark_reached(machine, block->targets[i], reached);
}

static void damage_function(void *user, Function *function) {
  Trial *trial = user;
  MachineFunction *machine = function->machine;
  trial->pass = (PassRun){.function = function, .verify = true};
  machine->label_count++; /* One that no block has. */
  bool *reached = ARENA_ZEROED(function->scratch, bool, machine->label_count);
  mark_reached(machine, ENTRY_BLOCK, reached);
  for (uint32_t index = 0; index < machine->block_count; index++) {
    trial->victim = &machine->blocks[index];
    for (Damage damage = NONE; reached[trial->victim->label] && damage < DAMAGE_COUNT; damage++) {
      trial->damaged = *trial->victim;
      if (damage_block(machine, &trial->damaged, damage)) judge(trial, damage);
    }
  }
}

static void run(void *data) {
  Trial *trial = data;
  FILE *file = fopen(trial->arguments[2], "r");
  if (!file) context_fail(&trial->backend.context, "cannot open the input");
  matcher_load_file(&trial->backend.matcher, trial->arguments[1]);
  module_init(&trial->module, &trial->backend.context, trial->arguments[2]);
  backend_read_stream(&trial->backend, &trial->module, file);
  fclose(file);
  uint32_t placed = pipeline_last_in(pipeline_of(&trial->backend), FORM_ALLOCATED);
  backend_visit(&trial->backend, &trial->module, placed, damage_function, trial);
}

int main(int count, char **arguments) {
  static Trial trial;
  trial.arguments = arguments;
  backend_init(&trial.backend, NULL, NULL);
  if (count != 3 || !context_protect(&trial.backend.context, run, &trial)) {
    fprintf(stderr, "%s\n", trial.backend.context.message);
    return 1;
  }
  for (Damage damage = NONE; damage < DAMAGE_COUNT; damage++)
    printf("%s %u %u\n", names[damage], trial.tried[damage], trial.rejected[damage]);
  module_free(&trial.module);
  backend_free(&trial.backend);
  return 0;
}
