/* From allocated instructions to code. Most are one word of the table; the rest are expanded here
   or in the files that expand.h and frame.h declare. */
#include "targets/ppc64le/convention.h"
#include "targets/ppc64le/expand.h"
#include "targets/ppc64le/frame.h"
#include <elf.h>

enum {
  /* Where glibc keeps the stack protector's canary, from the thread pointer. */
  STACK_GUARD_OFFSET = -0x7010,
  FARTHEST_STACK_GUARD = 0x7fff8000, /* For `addis` and a displacement. */
  /* A jump reaches 32 MB. This leaves room for the branches, which are placed later. */
  MAX_CODE_BYTES = 10 << 20
};

/* `op` with `result` and the instruction's operands. A tied operand is not written twice. */
static void assemble_operands(Emitter *emitter, Opcode op, Register result,
                              const MachineInstruction *instruction) {
  int32_t operands[MAX_FIELDS + 1] = {result};
  unsigned count = instruction->operand_count;
  for (unsigned index = 0; index < count; index++)
    operands[index + 1] = (int32_t)instruction->operands[index].value;
  ppc64le_assemble(emitter, op, operands + (ppc64le_encoding(op)->field_count == count));
}

static void swap_registers(Emitter *emitter, Register first, Register second) {
  switch (ppc64le_register_class(first)) {
  case PPC64LE_CLASS_INTEGER:
    ppc64le_move(emitter, SCRATCH, first);
    ppc64le_move(emitter, first, second);
    ppc64le_move(emitter, second, SCRATCH);
    break;
  case PPC64LE_CLASS_CONDITION:
    ppc64le_read_field(emitter, SCRATCH, first);
    ppc64le_move(emitter, first, second);
    ppc64le_write_field(emitter, second, SCRATCH);
    break;
  default:
    ASSEMBLE(emitter, PPC64LE_XXLXOR, first, first, second);
    ASSEMBLE(emitter, PPC64LE_XXLXOR, second, first, second);
    ASSEMBLE(emitter, PPC64LE_XXLXOR, first, first, second);
  }
}

static void transfer_slot(Emitter *emitter, Register value, const MachineOperand *slot,
                          bool store) {
  unsigned class_index = ppc64le_register_class(value);
  bool is_field = class_index == PPC64LE_CLASS_CONDITION;
  int32_t offset = 0;
  Register base = ppc64le_frame_base(emitter, slot, &offset);
  if (is_field && store) ppc64le_read_field(emitter, SCRATCH, value);
  ppc64le_access(emitter, ppc64le_whole_access(class_index, store), is_field ? SCRATCH : value,
                 base, offset);
  if (is_field && !store) ppc64le_write_field(emitter, value, SCRATCH);
}

static void encode_generic(Emitter *emitter, const MachineInstruction *instruction) {
  const MachineOperand *operands = instruction->operands;
  switch (instruction->op) {
  case OP_MOVE_REGISTER:
    ppc64le_move(emitter, instruction->result, operand_register(instruction, 0));
    break;
  case OP_SWAP_REGISTERS:
    swap_registers(emitter, operand_register(instruction, 0), operand_register(instruction, 1));
    break;
  case OP_SPILL_REGISTER:
    transfer_slot(emitter, operand_register(instruction, 0), &operands[1], true);
    break;
  case OP_RELOAD_REGISTER: transfer_slot(emitter, instruction->result, &operands[0], false); break;
  case OP_ABI_CALL: ppc64le_frame_call(emitter, &operands[0]); break;
  default:
    REQUIRE(emitter->context,
            instruction->op == OP_ABI_RETURN || instruction->op == OP_ABI_TAIL_CALL);
    ppc64le_frame_leave(emitter, instruction);
  }
}

static void jump_to_register(Emitter *emitter, Register address) {
  ASSEMBLE(emitter, PPC64LE_MTCTR, address);
  ASSEMBLE(emitter, PPC64LE_BCTR, 0);
}

static void jump_through_table(Emitter *emitter, Register offset, Reference table) {
  ppc64le_linked(emitter, PPC64LE_ADDI, ADDRESS_SCRATCH, ADDRESS_SCRATCH,
                 (Linked){SPLIT_TOC, table, 0});
  ASSEMBLE(emitter, PPC64LE_LWAX, SCRATCH, ADDRESS_SCRATCH, offset);
  ASSEMBLE(emitter, PPC64LE_ADD, SCRATCH, SCRATCH, ADDRESS_SCRATCH);
  jump_to_register(emitter, SCRATCH);
}

static void use_carry(Emitter *emitter, const MachineInstruction *instruction) {
  Register result = instruction->result, first = operand_register(instruction, 0);
  switch (instruction->op) {
  case PPC64LE_IS_NONZERO: /* x - (x - 1) - 1 + carry */
    ASSEMBLE(emitter, PPC64LE_ADDIC, SCRATCH, first, -1);
    ASSEMBLE(emitter, PPC64LE_SUBFE, result, SCRATCH, first);
    break;
  case PPC64LE_BORROW:
    ASSEMBLE(emitter, PPC64LE_SUBFC, SCRATCH, operand_register(instruction, 1), first);
    ASSEMBLE(emitter, PPC64LE_SUBFE, result, SCRATCH, SCRATCH);
    break;
  case PPC64LE_ADD_WITH_CARRY:
  case PPC64LE_SUBTRACT_WITH_BORROW: {
    bool adds = instruction->op == PPC64LE_ADD_WITH_CARRY;
    ASSEMBLE(emitter, adds ? PPC64LE_ADDC : PPC64LE_SUBFC, SCRATCH,
             operand_register(instruction, 3), operand_register(instruction, 2));
    ASSEMBLE(emitter, adds ? PPC64LE_ADDE : PPC64LE_SUBFE, result, operand_register(instruction, 1),
             first);
    break;
  }
  default: /* The shift sets the carry if it rounded a negative number down. */
    assemble_operands(emitter,
                      instruction->op == PPC64LE_DIVIDE_BY_SHIFT ? PPC64LE_SRADI : PPC64LE_SRAWI,
                      result, instruction);
    ASSEMBLE(emitter, PPC64LE_ADDZE, result, result);
  }
}

static void load_stack_guard(Emitter *emitter, Register result) {
  const StackGuard *guard = &emitter->module->flags.guard;
  const char *other = guard->symbol ? guard->symbol : guard->base_register;
  if (guard->symbol || (other && strcmp(other, "r13") != 0))
    function_fail(emitter->function, "a stack protector's guard at '%s' is not supported", other);
  int32_t offset = guard->has_offset ? guard->offset : STACK_GUARD_OFFSET;
  if (offset >= FARTHEST_STACK_GUARD)
    function_fail(emitter->function, "the stack protector's guard is too far from r13");
  ppc64le_access(emitter, PPC64LE_LD, result, THREAD_POINTER, offset);
}

static void expand_pseudo(Emitter *emitter, const MachineBlock *block,
                          const MachineInstruction *instruction) {
  const MachineOperand *operands = instruction->operands;
  Register result = instruction->result;
  switch (instruction->op) {
  case PPC64LE_BARRIER:
  case PPC64LE_ASM_OPERAND: break;
  case PPC64LE_LI32: ppc64le_load_immediate(emitter, result, (int32_t)operands[0].value); break;
  case PPC64LE_ZERO_FLOAT: ASSEMBLE(emitter, PPC64LE_XXLXOR, result, result, result); break;
  case PPC64LE_STACK_GUARD: load_stack_guard(emitter, result); break;
  case PPC64LE_FRAME_ADDRESS: {
    int32_t offset = (int32_t)operands[0].value;
    Register base = ppc64le_frame_base(emitter, &operands[1], &offset);
    ppc64le_add_immediate(emitter, result, base, offset);
    break;
  }
  case PPC64LE_JUMP_INDIRECT: jump_to_register(emitter, operand_register(instruction, 0)); break;
  case PPC64LE_JUMP_TABLE:
    jump_through_table(emitter, operand_register(instruction, 0),
                       emit_jump_table(emitter, block, instruction));
    break;
  case PPC64LE_IS_NONZERO:
  case PPC64LE_BORROW:
  case PPC64LE_ADD_WITH_CARRY:
  case PPC64LE_SUBTRACT_WITH_BORROW:
  case PPC64LE_DIVIDE_WORD_BY_SHIFT:
  case PPC64LE_DIVIDE_BY_SHIFT: use_carry(emitter, instruction); break;
  default: ppc64le_frame_operation(emitter, instruction);
  }
}

static void encode_instruction(Emitter *emitter, const MachineBlock *block,
                               const MachineInstruction *instruction) {
  if (UNLIKELY(emitter->code.size > MAX_CODE_BYTES))
    function_fail(emitter->function, "the function's code is larger than %d bytes", MAX_CODE_BYTES);
  if (!opcode_is_selected(instruction->op)) {
    encode_generic(emitter, instruction);
    return;
  }
  const Encoding *encoding = ppc64le_encoding(instruction->op);
  switch ((Form)encoding->form) {
  case FORM_PLAIN:
    assemble_operands(emitter, instruction->op, instruction->result, instruction);
    break;
  case FORM_ON_R0: assemble_operands(emitter, encoding->partner, SCRATCH, instruction); break;
  case FORM_DISPLACED:
  case FORM_INDEXED:
  case FORM_SYMBOL:
  case FORM_ATOMIC: ppc64le_expand_access(emitter, instruction); break;
  case FORM_LINKED: ppc64le_expand_symbol(emitter, instruction); break;
  case FORM_CONDITION: ppc64le_expand_condition(emitter, instruction); break;
  case FORM_PSEUDO: expand_pseudo(emitter, block, instruction); break;
  }
}

static void fill(uint8_t *code, size_t size) {
  for (size_t offset = 0; offset + INSTRUCTION_BYTES <= size; offset += INSTRUCTION_BYTES)
    ppc64le_store_word(code + offset, ppc64le_encoding(PPC64LE_NOP)->word);
}

static const Encoder encoder = {
    .elf_machine = EM_PPC64,
    .elf_flags = 2, /* The version of the ABI. */
    .relocation_absolute64 = R_PPC64_ADDR64,
    .relocation_absolute32 = R_PPC64_ADDR32,
    .relocation_relative64 = R_PPC64_REL64,
    .relocation_relative32 = R_PPC64_REL32,
    .file_directives = "\t.abiversion 2\n\t.machine power9\n",
    .function_alignment_log2 = 4,
    .loop_alignment_log2 = 2,
    .code_alignment = INSTRUCTION_BYTES,
    .stack_pointer_column = 1,
    .return_address_column = LINK_COLUMN,
    .begin = ppc64le_frame_enter,
    .instruction = encode_instruction,
    .branch = ppc64le_branch,
    .branch_size = ppc64le_branch_size,
    .encode_branch = ppc64le_encode_branch,
    .print_branch = ppc64le_print_branch,
    .fill = fill,
};

const Target ppc64le_target = {&ppc64le_tables, &ppc64le_convention, &encoder, NULL, NULL};
