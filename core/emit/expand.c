/* From allocated instructions to code: each goes to its template, or to the routine that has its
   role in the target's description. */
#include "core/emit/expansion.h"

enum { FIRST_OPERAND = 1 + MAX_TEMPORARIES };

int64_t expand_operand(Emitter *emitter, const MachineOperand *operand) {
  switch ((MachineOperandKind)operand->kind) {
  case MACHINE_ABSENT: return VALUE_ABSENT;
  case MACHINE_FRAME:
  case MACHINE_SPILLED: return frame_slot_address(emitter, (uint32_t)operand->value);
  case MACHINE_SYMBOL: return value_of_reference(emit_reference(emitter, (NodeId)operand->value));
  default: return operand->value;
  }
}

static void play_role(Emitter *emitter, unsigned role, int64_t argument) {
  Routine routine = emitter->encoder->roles[role];
  if (routine) template_run(emitter, routine, &argument, 1);
}

static void leave(Emitter *emitter, unsigned preparation, unsigned role, int64_t callee) {
  Expansion *expansion = emitter->expansion;
  expansion->is_leaving = true;
  play_role(emitter, preparation, 0);
  play_role(emitter, role, callee);
  if (expansion->has_remembered) emit_unwind(emitter, UNWIND_RESTORE_STATE, 0, 0);
  expansion->is_leaving = expansion->has_remembered = false;
}

static void transfer(Emitter *emitter, Routine routine, int64_t first, int64_t second) {
  template_run(emitter, routine, (const int64_t[]){first, second}, 2);
}

static void expand_generic(Emitter *emitter, const MachineInstruction *instruction) {
  const MachineOperand *operands = instruction->operands;
  int64_t first = instruction->operand_count ? expand_operand(emitter, operands) : 0;
  const ClassRoutines *classes = emitter->encoder->class_routines;
  uint32_t class = instruction->attribute;
  switch (instruction->op) {
  case OP_MOVE_REGISTER:
    if (instruction->result != first)
      transfer(emitter, classes[class].move, instruction->result, first);
    break;
  case OP_SWAP_REGISTERS: transfer(emitter, classes[class].swap, first, operands[1].value); break;
  case OP_SPILL_REGISTER:
    transfer(emitter, classes[class].spill, first, expand_operand(emitter, &operands[1]));
    break;
  case OP_RELOAD_REGISTER:
    transfer(emitter, classes[class].reload, instruction->result, first);
    break;
  case OP_ABI_CALL:
    if (emitter->expansion->frame.calls)
      play_role(emitter, ROLE_CALL, first);
    else
      leave(emitter, ROLE_DEAD_END, ROLE_CALL, first);
    break;
  case OP_ABI_ASSEMBLY: expand_assembly(emitter, instruction); break;
  case OP_ABI_TAIL_CALL: leave(emitter, ROLE_LEAVE, ROLE_TAIL_CALL, first); break;
  default:
    REQUIRE(emitter->context, instruction->op == OP_ABI_RETURN);
    leave(emitter, ROLE_LEAVE, ROLE_RET, 0);
  }
}

static void expand_selected(Emitter *emitter, Routine routine,
                            const MachineInstruction *instruction) {
  int64_t values[TEMPLATE_MAX_VALUES];
  unsigned count = FIRST_OPERAND + instruction->operand_count;
  REQUIRE(emitter->context, count <= TEMPLATE_MAX_VALUES);
  values[0] = instruction->result;
  for (unsigned index = 0; index < MAX_TEMPORARIES; index++)
    values[1 + index] = instruction->temporaries[index];
  for (unsigned index = FIRST_OPERAND; index < count; index++)
    values[index] = expand_operand(emitter, &instruction->operands[index - FIRST_OPERAND]);
  template_run(emitter, routine, values, count);
}

static Routine expansion_of(const Emitter *emitter, Opcode op) {
  return emitter->encoder->expansions[op - OP_COUNT];
}

void expand_begin(Emitter *emitter) {
  emitter->expansion = ARENA_ZEROED(emitter->function->scratch, Expansion, 1);
  frame_lay_out(emitter);
  play_role(emitter, ROLE_ENTER, 0);
}

void expand_landing(Emitter *emitter, bool is_from_table) {
  play_role(emitter, is_from_table ? ROLE_TABLE_LANDING : ROLE_LANDING, 0);
}

/* Code that is not optimised keeps an instruction for each line of its source. */
const MachineInstruction *expand_next(const Emitter *emitter) {
  const Expansion *expansion = emitter->expansion;
  const MachineBlock *block = expansion->block;
  if (expansion->label || expansion->takes_next ||
      symbol_at(emitter->module, emitter->function->symbol)->hints & HINT_OPTIMIZE_NONE)
    return NULL;
  const MachineInstruction *next = expansion->instruction + 1;
  return next < block->instructions + machine_body_count(block) ? next : NULL;
}

unsigned expand_instruction(Emitter *emitter, const MachineBlock *block,
                            const MachineInstruction *instruction) {
  bool is_selected = opcode_is_selected(instruction->op);
  Routine routine = is_selected ? expansion_of(emitter, instruction->op) : 0;
  emitter->expansion->block = block;
  emitter->expansion->instruction = instruction;
  emitter->expansion->takes_next = false;
  if (routine)
    expand_selected(emitter, routine, instruction);
  else if (is_selected)
    emitter->native->instruction(emitter, block, instruction);
  else
    expand_generic(emitter, instruction);
  return 1U + emitter->expansion->takes_next;
}

void expand_branch(Emitter *emitter, const MachineInstruction *instruction, bool when,
                   Label label) {
  Routine routine = expansion_of(emitter, instruction->op);
  if (!routine) {
    emitter->native->branch(emitter, instruction, when, label);
    return;
  }
  Expansion *expansion = emitter->expansion;
  expansion->instruction = instruction;
  expansion->label = value_of_reference((Reference){REFERENCE_LABEL, label});
  expansion->when = when;
  expansion->negates =
      !when && !emitter->encoder->sequences[routine ^ ROUTINE_IS_SEQUENCE].reads_when;
  expand_selected(emitter, routine, instruction);
  expansion->negates = false;
  expansion->label = 0;
}
