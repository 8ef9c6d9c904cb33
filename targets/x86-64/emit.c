/* Writes allocated instructions. Most are the steps of their template; those whose best form
   depends on their registers, on the frame or on their neighbours are written here. */
#include "core/support/bits.h"
#include "targets/x86-64/frame.h"
#include "targets/x86-64/passes.h"

enum { STACK_GUARD_OFFSET = 40 };

static Register register_of(const MachineOperand *operand) {
  /* Any register will do for an undefined value. */
  return operand->kind == MACHINE_REGISTER ? (Register)operand->value : RAX;
}

static Location symbol_location(Emitter *emitter, LocationKind kind, const MachineOperand *symbol,
                                int64_t offset) {
  return at_symbol(kind, emit_reference(emitter, (NodeId)symbol->value), (int32_t)offset);
}

static Location operand_location(Emitter *emitter, const MachineOperand *operand) {
  switch (operand->kind) {
  case MACHINE_SPILLED:
  case MACHINE_FRAME: return x86_slot_location(emitter, (uint32_t)operand->value, 0);
  case MACHINE_SYMBOL: return symbol_location(emitter, LOCATION_SYMBOL, operand, 0);
  default: return in_register(register_of(operand));
  }
}

/* The operands from `first` on are a base and an offset, then perhaps an index and its shift. */
static Location address_location(Emitter *emitter, const MachineInstruction *instruction,
                                 unsigned first) {
  const MachineOperand *parts = instruction->operands + first;
  int64_t offset = parts[1].value;
  if (parts->kind == MACHINE_SYMBOL)
    return symbol_location(emitter, LOCATION_SYMBOL, parts, offset);
  Register base = parts->kind == MACHINE_REGISTER ? (Register)parts->value : NO_REGISTER;
  Location location = parts->kind == MACHINE_FRAME
                          ? x86_slot_location(emitter, (uint32_t)parts->value, offset)
                          : at_offset(base, (int32_t)offset);
  if (instruction->operand_count > first + 2) {
    location.index = register_of(&parts[2]);
    location.shift = (uint8_t)parts[3].value;
  }
  return location;
}

static Register source_register(const MachineInstruction *instruction, Source source) {
  switch (source.kind) {
  case SOURCE_RESULT: return instruction->result;
  case SOURCE_SCRATCH: return instruction->temporaries[0];
  case SOURCE_OPERAND: return register_of(&instruction->operands[source.value]);
  default: return source.value;
  }
}

static Location source_location(Emitter *emitter, const MachineInstruction *instruction,
                                const Step *step) {
  if (step->rm.kind == SOURCE_ADDRESS)
    return address_location(emitter, instruction, step->rm.value);
  if (step->rm.kind != SOURCE_OPERAND) return in_register(source_register(instruction, step->rm));
  return operand_location(emitter, &instruction->operands[step->rm.value]);
}

static void write_template(Emitter *emitter, const MachineInstruction *instruction,
                           const Recipe *recipe) {
  Label label = 0;
  const Step *step = &x86_steps[recipe->first_step];
  for (const Step *end = step + recipe->step_count; step < end; step++) {
    /* The only number of an instruction that can be swapped is a condition, which this negates. */
    int64_t number = step->number.kind == SOURCE_OPERAND
                         ? instruction->operands[step->number.value].value ^ instruction->swapped
                         : step->number.value;
    if (UNLIKELY(step->form > FORM_COUNT)) {
      if (!label) label = emit_new_label(emitter);
      if (step->form == STEP_LABEL)
        emit_label(emitter, label);
      else
        emit_branch(emitter, (unsigned)number, label);
      continue;
    }
    Location rm = source_location(emitter, instruction, step);
    Register reg = source_register(instruction, step->reg);
    if (UNLIKELY(x86_forms[step->form].vex))
      x86_encode_vex(emitter, step->form, reg, source_register(instruction, step->second), rm,
                     number);
    else
      x86_encode(emitter, step->form, reg, rm, number);
  }
}

static void clear_register(Emitter *emitter, Register number) {
  x86_encode(emitter, FORM_XORL_RM32_R32, number, in_register(number), 0);
}

static void write_constant(Emitter *emitter, const MachineInstruction *instruction) {
  int64_t value = instruction->operands[0].value;
  Register result = instruction->result;
  if (instruction->variant == VARIANT_XOR)
    clear_register(emitter, result);
  else if (value == (uint32_t)value)
    x86_encode_plain(emitter, FORM_MOVL_IMM32_O32, result, value);
  else if (fits_signed(value, 32))
    x86_encode_on(emitter, FORM_MOVQ_IMM32_RM64, in_register(result), value);
  else
    x86_encode_plain(emitter, FORM_MOVABSQ_IMM64_O64, result, value);
}

static void write_add(Emitter *emitter, const MachineInstruction *instruction, bool wide) {
  Register result = instruction->result;
  Location left = operand_location(emitter, &instruction->operands[0]);
  Location right = operand_location(emitter, &instruction->operands[1]);
  if (right.kind == LOCATION_REGISTER && right.base == result) {
    right = left;
  } else if (instruction->variant == VARIANT_LEA) {
    /* rbp and r13 cost a byte more as a base. */
    bool exchange = (left.base & 7) == RBP;
    Location sum =
        exchange ? at_index(right.base, left.base, 0) : at_index(left.base, right.base, 0);
    x86_encode(emitter, wide ? FORM_LEAQ_M_R64 : FORM_LEAL_M_R32, result, sum, 0);
    return;
  } else if (left.base != result) {
    x86_encode(emitter, wide ? FORM_MOVQ_RM64_R64 : FORM_MOVL_RM32_R32, result, right, 0);
    right = left;
  }
  x86_encode(emitter, wide ? FORM_ADDQ_RM64_R64 : FORM_ADDL_RM32_R32, result, right, 0);
}

static void write_add_immediate(Emitter *emitter, const MachineInstruction *instruction,
                                bool wide) {
  Register result = instruction->result, source = register_of(&instruction->operands[0]);
  int64_t value = instruction->operands[1].value;
  if (instruction->variant == VARIANT_LEA) {
    Location sum = at_offset(source, (int32_t)value);
    x86_encode(emitter, wide ? FORM_LEAQ_M_R64 : FORM_LEAL_M_R32, result, sum, 0);
    return;
  }
  if (source != result)
    x86_encode(emitter, wide ? FORM_MOVQ_RM64_R64 : FORM_MOVL_RM32_R32, result, in_register(source),
               0);
  FormId form = wide ? FORM_ADDQ_IMM32_RM64 : FORM_ADDL_IMM32_RM32;
  if (instruction->variant == VARIANT_STEP && value > 0)
    form = wide ? FORM_INCQ_RM64 : FORM_INCL_RM32;
  if (instruction->variant == VARIANT_STEP && value < 0)
    form = wide ? FORM_DECQ_RM64 : FORM_DECL_RM32;
  x86_encode_on(emitter, form, in_register(result), value);
}

static void write_test(Emitter *emitter, const MachineInstruction *instruction, bool wide) {
  Register number = register_of(&instruction->operands[0]);
  x86_encode(emitter, wide ? FORM_TESTQ_R64_RM64 : FORM_TESTL_R32_RM32, number, in_register(number),
             0);
}

static void write_set_extended(Emitter *emitter, const MachineInstruction *instruction) {
  Location result = in_register(instruction->result);
  x86_encode_on(emitter, FORM_SETCC_CC_RM8, result, instruction->operands[0].value);
  if (instruction->variant != VARIANT_CLEARED)
    x86_encode(emitter, FORM_MOVZBL_RM8_R32, instruction->result, result, 0);
}

static void write_jump_table(Emitter *emitter, const MachineBlock *block,
                             const MachineInstruction *instruction) {
  Register table = instruction->temporaries[0], target = instruction->temporaries[1];
  Location start = at_symbol(LOCATION_SYMBOL, emit_jump_table(emitter, block, instruction), 0);
  x86_encode(emitter, FORM_LEAQ_M_R64, table, start, 0);
  Location entry = at_index(table, register_of(&instruction->operands[0]), 2);
  x86_encode(emitter, FORM_MOVSLQ_RM32_R64, target, entry, 0);
  x86_encode(emitter, FORM_ADDQ_RM64_R64, target, in_register(table), 0);
  x86_encode_untracked(emitter);
  x86_encode_on(emitter, FORM_JMPQ_RM64, in_register(target), 0);
}

/* The linker rewrites exactly these 16 bytes where it knows a cheaper way. */
static void write_general_dynamic(Emitter *emitter, const MachineOperand *symbol) {
  x86_encode_padding(emitter, "\x66");
  Location argument = symbol_location(emitter, LOCATION_THREAD_INDEX, symbol, 0);
  x86_encode(emitter, FORM_LEAQ_M_R64, X86_64_REGISTER_RDI, argument, 0);
  x86_encode_padding(emitter, "\x66\x66\x48");
  x86_encode_call(emitter, emit_external(emitter, "__tls_get_addr"), false, false);
}

/* The linker would make a `mov` from the table into a `lea`, which might not reach. */
static Location far_entry(Emitter *emitter, Register scratch, Reference symbol) {
  x86_encode(emitter, FORM_LEAQ_M_R64, scratch, at_symbol(LOCATION_FIXED_GOT, symbol, 0), 0);
  return at_offset(scratch, 0);
}

static bool is_far(const Emitter *emitter, Reference symbol) {
  return symbol_is_far(emitter->module, symbol_at(emitter->module, symbol.index));
}

static void write_got_address(Emitter *emitter, Register result, Reference symbol) {
  Location entry = is_far(emitter, symbol) ? far_entry(emitter, result, symbol)
                                           : at_symbol(LOCATION_GOT, symbol, 0);
  x86_encode(emitter, FORM_MOVQ_RM64_R64, result, entry, 0);
}

static void write_call(Emitter *emitter, const MachineInstruction *call, bool jump) {
  const MachineOperand *callee = call->operands;
  Location target;
  if (callee->kind == MACHINE_SYMBOL) {
    Reference reference = emit_reference(emitter, (NodeId)callee->value);
    if (!is_far(emitter, reference)) {
      const Symbol *symbol = symbol_at(emitter->module, reference.index);
      x86_encode_call(emitter, reference, jump, symbol_is_local(emitter->module, symbol));
      return;
    }
    target = far_entry(emitter, R11, reference);
  } else {
    target = operand_location(emitter, callee);
  }
  if (call->attribute & CALL_IS_UNTRACKED) x86_encode_untracked(emitter);
  x86_encode_on(emitter, jump ? FORM_JMPQ_RM64 : FORM_CALLQ_RM64, target, 0);
}

/* The guard is at an offset in a segment, or at a symbol's address taken as such an offset. */
static void write_stack_guard(Emitter *emitter, Register result) {
  const ModuleFlags *flags = &emitter->module->flags;
  const StackGuard *guard = &flags->guard;
  const char *segment = guard->base_register                     ? guard->base_register
                        : flags->code_model == CODE_MODEL_KERNEL ? "gs"
                                                                 : "fs";
  Location place = at_thread(guard->has_offset ? guard->offset : STACK_GUARD_OFFSET);
  if (guard->symbol) {
    write_got_address(emitter, result, emit_external(emitter, guard->symbol));
    place.base = result;
    place.offset = 0;
  }
  if (strcmp(segment, "gs") == 0)
    place.kind = LOCATION_GS;
  else if (strcmp(segment, "fs") != 0)
    function_fail(emitter->function, "a stack protector's guard at '%s' is not supported", segment);
  x86_encode(emitter, FORM_MOVQ_RM64_R64, result, place, 0);
}

/* How the values of a class are moved. An exchange is three of `flip`. */
typedef struct Moves {
  uint16_t move, spill, reload, flip;
} Moves;

static const Moves *moves_of(const Emitter *emitter, unsigned class) {
  static const Moves plain[] = {
      [X86_64_CLASS_GPR] = {FORM_MOVQ_RM64_R64, FORM_MOVQ_R64_RM64, FORM_MOVQ_RM64_R64},
      [X86_64_CLASS_FLOAT] = {FORM_MOVAPS_XMMM_XMM, FORM_MOVSD_XMM_M, FORM_MOVSD_M_XMM,
                              FORM_XORPS_XMMM_XMM},
      [X86_64_CLASS_VECTOR] = {FORM_MOVAPS_XMMM_XMM, FORM_MOVAPS_XMM_M, FORM_MOVAPS_XMMM_XMM,
                               FORM_XORPS_XMMM_XMM},
  };
  static const Moves vex[] = {
      [X86_64_CLASS_FLOAT] = {FORM_VMOVAPS_XMMM_XMM, FORM_VMOVSD_XMM_M, FORM_VMOVSD_M_XMM,
                              FORM_VXORPS_XMMM_XMMV_XMM},
      [X86_64_CLASS_VECTOR] = {FORM_VMOVAPS_XMMM_XMM, FORM_VMOVAPS_XMM_M, FORM_VMOVAPS_XMMM_XMM,
                               FORM_VXORPS_XMMM_XMMV_XMM},
      [X86_64_CLASS_WIDE] = {FORM_VMOVAPS_YMMM_YMM, FORM_VMOVUPS_YMM_M, FORM_VMOVUPS_YMMM_YMM,
                             FORM_VXORPS_YMMM_YMMV_YMM},
  };
  FeatureSet avx = emitter->module->target->tables->classes[X86_64_CLASS_WIDE].needs;
  return class != X86_64_CLASS_GPR && function_has_features(emitter->function, avx) ? &vex[class]
                                                                                    : &plain[class];
}

static void write_transfer(Emitter *emitter, FormId form, Register reg, Location rm) {
  if (x86_forms[form].vex)
    x86_encode_vex(emitter, form, reg, reg, rm, 0);
  else
    x86_encode(emitter, form, reg, rm, 0);
}

static void write_swap(Emitter *emitter, unsigned class, Register first, Register second) {
  if (first >= XMM0) {
    FormId flip = moves_of(emitter, class)->flip;
    write_transfer(emitter, flip, first, in_register(second));
    write_transfer(emitter, flip, second, in_register(first));
    write_transfer(emitter, flip, first, in_register(second));
  } else if (first == RAX || second == RAX) {
    x86_encode_plain(emitter, FORM_XCHGQ_O64_RAX, first == RAX ? second : first, 0);
  } else {
    x86_encode(emitter, FORM_XCHGQ_R64_RM64, first, in_register(second), 0);
  }
}

static void write_move(Emitter *emitter, unsigned class, Register to, Register from) {
  if (to != from) write_transfer(emitter, moves_of(emitter, class)->move, to, in_register(from));
}

/* The instructions that the convention and the allocator make. */
static void write_generic(Emitter *emitter, const MachineInstruction *instruction) {
  const MachineOperand *operands = instruction->operands;
  unsigned class = instruction->attribute;
  if (UNLIKELY(instruction->variant == VARIANT_ZERO_UPPER))
    x86_encode_vex(emitter, FORM_VZEROUPPER, 0, 0, in_register(RAX), 0);
  switch (instruction->op) {
  case OP_MOVE_REGISTER:
    write_move(emitter, class, instruction->result, register_of(operands));
    break;
  case OP_SWAP_REGISTERS:
    write_swap(emitter, class, register_of(operands), register_of(operands + 1));
    break;
  case OP_SPILL_REGISTER:
    write_transfer(emitter, moves_of(emitter, class)->spill, register_of(operands),
                   x86_slot_location(emitter, (uint32_t)operands[1].value, 0));
    break;
  case OP_RELOAD_REGISTER:
    write_transfer(emitter, moves_of(emitter, class)->reload, instruction->result,
                   x86_slot_location(emitter, (uint32_t)operands[0].value, 0));
    break;
  case OP_ABI_CALL:
    write_call(emitter, instruction, false);
    /* `longjmp` comes back by an indirect jump. */
    if (instruction->attribute & CALL_RETURNS_TWICE) x86_encode_landing(emitter);
    break;
  default:
    REQUIRE(emitter->context,
            instruction->op == OP_ABI_TAIL_CALL || instruction->op == OP_ABI_RETURN);
    x86_end_frame(emitter);
    if (instruction->op == OP_ABI_TAIL_CALL)
      write_call(emitter, instruction, true);
    else
      x86_encode_plain(emitter, FORM_RETQ, RAX, 0);
    x86_resume_frame(emitter);
  }
}

/* The instructions without a template. */
static void write_special(Emitter *emitter, const MachineBlock *block,
                          const MachineInstruction *instruction) {
  const MachineOperand *operands = instruction->operands;
  Register result = instruction->result;
  Opcode op = instruction->op;
  switch (op) {
  case X86_64_CONSTANT: write_constant(emitter, instruction); break;
  case X86_64_ADDL:
  case X86_64_ADDQ: write_add(emitter, instruction, op == X86_64_ADDQ); break;
  case X86_64_ADDL_IMMEDIATE:
  case X86_64_ADDQ_IMMEDIATE:
    write_add_immediate(emitter, instruction, op == X86_64_ADDQ_IMMEDIATE);
    break;
  case X86_64_TESTL_RESULT:
  case X86_64_TESTQ_RESULT: write_test(emitter, instruction, op == X86_64_TESTQ_RESULT); break;
  case X86_64_SET_EXTENDED: write_set_extended(emitter, instruction); break;
  case X86_64_JMP_TABLE: write_jump_table(emitter, block, instruction); break;
  case X86_64_SLOT_ADDRESS:
  case X86_64_SYMBOL_ADDRESS:
    x86_encode(emitter, FORM_LEAQ_M_R64, result, address_location(emitter, instruction, 0), 0);
    break;
  case X86_64_GOT_ADDRESS:
    write_got_address(emitter, result, emit_reference(emitter, (NodeId)operands->value));
    break;
  case X86_64_THREAD_INITIAL_EXEC:
    x86_encode(emitter, FORM_MOVQ_RM64_R64, result, at_thread(0), 0);
    x86_encode(emitter, FORM_ADDQ_RM64_R64, result,
               symbol_location(emitter, LOCATION_THREAD_GOT, operands, 0), 0);
    break;
  case X86_64_THREAD_GENERAL_DYNAMIC: write_general_dynamic(emitter, operands); break;
  case X86_64_LOAD_STACK_GUARD: write_stack_guard(emitter, result); break;
  case X86_64_RETURN_ADDRESS:
    x86_encode(emitter, FORM_MOVQ_RM64_R64, result, x86_return_address(emitter), 0);
    break;
  case X86_64_GROW_STACK:
    x86_grow_stack(emitter, result, register_of(operands), operands[1].value);
    break;
  default:
    REQUIRE(emitter->context,
            target_instruction(emitter->module->target, op)->properties & INSTRUCTION_COPY);
    if (operands->kind == MACHINE_REGISTER)
      write_move(emitter, X86_64_CLASS_VECTOR, result, register_of(operands));
  }
}

static void write_instruction(Emitter *emitter, const MachineBlock *block,
                              const MachineInstruction *instruction) {
  if (!opcode_is_selected(instruction->op)) {
    write_generic(emitter, instruction);
    return;
  }
  if (instruction->variant == VARIANT_OMITTED) return;
  if (instruction->variant == VARIANT_CLEARS) clear_register(emitter, instruction[1].result);
  const Recipe *recipe = &x86_recipes[instruction->op - OP_COUNT];
  if (!recipe->has_template) {
    write_special(emitter, block, instruction);
    return;
  }
  write_template(emitter, instruction, recipe);
}

static void write_branch(Emitter *emitter, const MachineInstruction *instruction, bool when,
                         Label label) {
  unsigned condition = (unsigned)instruction->operands[0].value ^ !when;
  if (condition == CONDITION_UNEQUAL_OR_UNORDERED) {
    emit_branch(emitter, CONDITION_NOT_EQUAL, label);
    emit_branch(emitter, CONDITION_PARITY, label);
  } else if (condition == CONDITION_EQUAL_AND_ORDERED) {
    Label unordered = emit_new_label(emitter);
    emit_branch(emitter, CONDITION_PARITY, unordered);
    emit_branch(emitter, CONDITION_EQUAL, label);
    emit_label(emitter, unordered);
  } else {
    emit_branch(emitter, condition, label);
  }
}

static const Builtin *const builtins[] = {&x86_builtin_shorten_sums, &x86_builtin_reuse_flags,
                                          &x86_builtin_clear_by_xor, &x86_builtin_zero_upper, NULL};

const NativeTarget x86_64_native = {
    .convention = &x86_convention,
    .builtins = builtins,
    .read_host = x86_read_host,
    .begin = x86_begin_frame,
    .landing = x86_encode_landing,
    .instruction = write_instruction,
    .branch = write_branch,
    .branch_size = x86_branch_size,
    .encode_branch = x86_encode_branch,
    .print_branch = x86_print_branch,
    .fill = x86_fill,
};
