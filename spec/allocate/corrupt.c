/* Usage: corrupt IMAGE FILE.ll

   Allocates each function, then damages the result in one place at a time and asks the checker.
   Prints a line per kind of damage: its name, how often it was tried, and how often rejected. */
#include "core/allocate/allocation.h"
#include "core/pipeline/backend.h"
#include <stdio.h>
#include <string.h>

typedef enum Damage { NONE, OPERAND, RESULT, LOST_MOVE, SLOT, ORDER, FRAME, DAMAGE_COUNT } Damage;
static const char *const names[] = {"none", "operand", "result", "move", "slot", "order", "frame"};

typedef struct Trial {
  Backend backend;
  Module module;
  char **arguments;
  Allocation allocation;
  unsigned tried[DAMAGE_COUNT], rejected[DAMAGE_COUNT];
} Trial;

static void check(void *data) {
  const Allocation *allocation = data;
  check_allocation(&allocation->flow, allocation->code.items, allocation->origins.items,
                   allocation->written);
}

static void judge(Trial *trial, Damage damage) {
  Context *context = &trial->backend.context;
  trial->tried[damage]++;
  if (!context_protect(context, check, &trial->allocation))
    trial->rejected[damage] += strstr(context->message, "wrong register allocation") != NULL;
}

static Register neighbour(const Allocation *allocation, Register where) {
  for (const RegisterClass *set = allocation->tables->classes;; set++)
    for (unsigned i = 0; i < set->count; i++)
      if (set->order[i] == where) return set->order[(i + 1) % set->count];
}

static void damage_instruction(Trial *trial, uint32_t at) {
  Allocation *allocation = &trial->allocation;
  MachineInstruction *instruction = &allocation->code.items[at], intact = *instruction;
  bool is_move = !allocation->origins.items[at].node;
  MachineOperand wrong[32];
  memcpy(wrong, intact.operands, intact.operand_count * sizeof *wrong);
  instruction->operands = wrong;
  if (intact.operand_count && wrong[0].kind == MACHINE_REGISTER && !is_move) {
    wrong[0].value = neighbour(allocation, wrong[0].value);
    judge(trial, OPERAND);
  } else if (intact.op == OP_MOVE_REGISTER) {
    wrong[0].value = intact.result;
    judge(trial, LOST_MOVE);
  } else if (intact.op == OP_RELOAD_REGISTER) {
    wrong[0].value = graph_add_slot(allocation->function, SLOT_SPILL, 16, 4, 0);
    judge(trial, SLOT);
  }
  *instruction = intact;
  if (intact.result != NO_REGISTER) {
    instruction->result = neighbour(allocation, intact.result);
    judge(trial, RESULT);
  }
  *instruction = intact;
}

static void exchange(Allocation *allocation, uint32_t at) {
  MachineInstruction instruction = allocation->code.items[at];
  Origin origin = allocation->origins.items[at];
  allocation->code.items[at] = allocation->code.items[at - 1];
  allocation->origins.items[at] = allocation->origins.items[at - 1];
  allocation->code.items[at - 1] = instruction;
  allocation->origins.items[at - 1] = origin;
}

static void damage_function(void *user, Function *function) {
  Trial *trial = user;
  Allocation *allocation = &trial->allocation;
  allocation_run(allocation, function, function->scratch, true);
  judge(trial, NONE);
  for (uint32_t at = 0; at < allocation->code.count; at++) {
    damage_instruction(trial, at);
    if (!at || allocation->code.items[at].op != OP_ABI_CALL) continue;
    if (allocation->code.items[at - 1].op != OP_MOVE_REGISTER) continue;
    exchange(allocation, at);
    judge(trial, ORDER);
    exchange(allocation, at);
  }
  allocation->written &= ~allocation->tables->callee_saved;
  judge(trial, FRAME);
}

static void run(void *data) {
  Trial *trial = data;
  static char text[1 << 20];
  FILE *file = fopen(trial->arguments[2], "r");
  if (!file) context_fail(&trial->backend.context, "cannot open the input");
  size_t size = fread(text, 1, sizeof text - 1, file);
  fclose(file);
  matcher_load_file(&trial->backend.matcher, trial->arguments[1]);
  module_init(&trial->module, &trial->backend.context, trial->arguments[2]);
  backend_read(&trial->backend, &trial->module, text, size);
  uint32_t selected = pipeline_last_in(pipeline_of(&trial->backend), FORM_SELECTED);
  backend_visit(&trial->backend, &trial->module, selected, damage_function, trial);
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
