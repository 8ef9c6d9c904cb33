/* ELFv2 frames. From the caller's stack pointer down:

     saved general and float registers
     saved vector registers
     locals and spills
     what `allocate_stack` gave out
     outgoing arguments
     header                                <- r1

   The 288 bytes below r1 are safe from signals. The scalar registers are saved there before r1
   moves, and a function that calls nothing keeps its locals there too if they fit. The frame
   pointer is r1 as the prologue left it.

   Each move of r1 stores the back chain, so stack probes only have to keep the moves short. */
#include "targets/ppc64le/frame.h"

#include "core/support/bits.h"
#include "core/target/convention.h"
#include "targets/ppc64le/expand.h"
#include <elf.h>

enum {
  PROTECTED_BYTES = 288,
  STACK_ALIGNMENT = 16,
  MAX_FRAME_BYTES = 0x7e000000, /* Any offset into a slot then still fits `addis` and `addi`. */
  /* In `st_other`: the local entry is two instructions after the global one. */
  LOCAL_ENTRY_AT_8 = 3 << STO_PPC64_LOCAL_BIT
};

typedef struct Saved {
  Register which;
  int32_t offset; /* From the caller's stack pointer. */
} Saved;

typedef struct Layout {
  int32_t size;       /* 0 if r1 does not move. */
  int32_t local_bias; /* Added to the offset of a local. */
  int32_t dynamic_start;
  Register base;
  bool saves_link, uses_toc, calls_indirectly;
  uint8_t saved_fields; /* Bit n is condition field n. */
  uint8_t scalar_count, saved_count;
  Saved saved[48]; /* The scalar registers, then the vectors. */
} Layout;

static int32_t number_of(Register which) { return which & 31; }

static unsigned unwind_column(Register which) {
  static const uint8_t first[] = {[PPC64LE_CLASS_INTEGER] = 0,
                                  [PPC64LE_CLASS_FLOAT] = 32,
                                  [PPC64LE_CLASS_CONDITION] = 68,
                                  [PPC64LE_CLASS_VECTOR] = 77};
  return first[ppc64le_register_class(which)] + (unsigned)number_of(which);
}

static void survey_instruction(Layout *layout, const MachineInstruction *instruction) {
  Opcode op = instruction->op;
  if (op == OP_ABI_CALL) {
    layout->saves_link = layout->uses_toc = true;
    if (instruction->operands[0].kind != MACHINE_SYMBOL) layout->calls_indirectly = true;
  } else if (op == PPC64LE_TLS_DYNAMIC || op == PPC64LE_RETURN_ADDRESS) {
    layout->saves_link = true;
  } else if (op == PPC64LE_JUMP_TABLE) {
    layout->uses_toc = true;
  }
  /* A symbol is always the last operand. */
  unsigned count = instruction->operand_count;
  if (count && instruction->operands[count - 1].kind == MACHINE_SYMBOL) layout->uses_toc = true;
}

/* Gives each register of a file that must be saved a place below `depth`; returns the new depth. */
static int32_t place_saves(Layout *layout, RegisterSet saved, Register first, int32_t depth,
                           int32_t bytes) {
  for (uint32_t rest = (uint32_t)(saved >> first); rest;) {
    unsigned number = bit_length(rest) - 1;
    rest ^= 1U << number;
    depth += bytes;
    layout->saved[layout->saved_count++] = (Saved){(Register)(first + number), -depth};
  }
  return depth;
}

static void lay_out(Emitter *emitter, Layout *layout) {
  const MachineFunction *machine = emitter->machine;
  const Frame *frame = emitter->function->frame;
  uint32_t wanted = emitter->module->flags.stack_alignment;
  if (wanted && wanted != STACK_ALIGNMENT)
    function_fail(emitter->function, "a stack alignment of %u bytes is not supported", wanted);
  for (const MachineBlock *block = machine->blocks; block < machine->blocks + machine->block_count;
       block++) {
    for (uint32_t index = 0; index < block->count; index++)
      survey_instruction(layout, &block->instructions[index]);
  }

  RegisterSet saved = machine->written & ppc64le_tables.callee_saved;
  if (frame->uses_frame_pointer) saved |= REGISTER_BIT(FRAME_POINTER);
  layout->base = frame->uses_frame_pointer ? FRAME_POINTER : STACK_POINTER;
  layout->saved_fields = (uint8_t)(saved >> PPC64LE_REGISTER_CR0);
  int32_t depth = place_saves(layout, saved, PPC64LE_REGISTER_F0, 0, 8);
  depth = place_saves(layout, saved, PPC64LE_REGISTER_R0, depth, 8);
  layout->scalar_count = layout->saved_count;
  if ((uint32_t)(saved >> PPC64LE_REGISTER_V0))
    depth = place_saves(layout, saved, PPC64LE_REGISTER_V0, (int32_t)align_up(depth, 16), 16);

  uint64_t start = align_up(FRAME_HEADER_BYTES + frame->outgoing_bytes, STACK_ALIGNMENT);
  unsigned alignment_log2 = 0;
  uint64_t end = emit_place_slots(emitter, start, &alignment_log2);
  REQUIRE(emitter->context, (uint64_t)1 << alignment_log2 <= STACK_ALIGNMENT);
  if (end > MAX_FRAME_BYTES || end + frame->incoming_bytes > MAX_FRAME_BYTES)
    function_fail(emitter->function, "the stack frame is larger than %d bytes", MAX_FRAME_BYTES);

  int32_t size = (int32_t)align_up(end + (uint64_t)depth, STACK_ALIGNMENT);
  bool no_red_zone =
      symbol_at(emitter->module, emitter->function->symbol)->flags & SYMBOL_NO_RED_ZONE;
  int32_t room = no_red_zone ? 0 : PROTECTED_BYTES;
  layout->dynamic_start = (int32_t)start;
  if (layout->saves_link || frame->uses_frame_pointer || size - layout->dynamic_start > room)
    layout->size = size;
  else
    layout->local_bias = -size;
  emitter->locals_from_frame = -size;
}

Register ppc64le_frame_base(const Emitter *emitter, const MachineOperand *operand,
                            int32_t *offset) {
  if (operand->kind == MACHINE_REGISTER) return (Register)operand->value;
  const Layout *layout = emitter->target_data;
  const Slot *slot = &emitter->function->slots.items[operand->value];
  *offset += (int32_t)slot->offset;
  if (slot->kind == SLOT_OUTGOING) return STACK_POINTER;
  *offset += slot->kind == SLOT_INCOMING ? layout->size : layout->local_bias;
  return layout->base;
}

/* A caller from elsewhere leaves the function's address in r12, from which it finds its TOC. */
static void write_global_entry(Emitter *emitter) {
  Reference toc = emit_external(emitter, ".TOC.");
  size_t start = emitter->code.size;
  emit_relocation(emitter, start, R_PPC64_REL16_HA, toc, 0);
  ppc64le_word(emitter, ppc64le_encoding(PPC64LE_ADDIS)->word | 2 << 21 | 12 << 16);
  emit_relocation(emitter, start + INSTRUCTION_BYTES, R_PPC64_REL16_LO, toc, INSTRUCTION_BYTES);
  ppc64le_word(emitter, ppc64le_encoding(PPC64LE_ADDI)->word | 2 << 21 | 2 << 16);
  emit_symbol_other(emitter, LOCAL_ENTRY_AT_8);
  if (!emitter->listing) return;
  Reference self = {REFERENCE_SYMBOL, emitter->function->symbol};
  emit_text(emitter, "\taddis 2, 12, .TOC.-.@ha\n\taddi 2, 2, .TOC.-.+4@l\n\t.localentry %s, 8\n",
            emit_name(emitter, self));
}

/* `size` is how far r1 is below the caller's. */
static void transfer(Emitter *emitter, const Saved *from, const Saved *to, int32_t size,
                     bool store) {
  const Layout *layout = emitter->target_data;
  for (const Saved *saved = from; saved < to; saved++)
    ppc64le_access(emitter, ppc64le_whole_access(ppc64le_register_class(saved->which), store),
                   saved->which, size ? layout->base : STACK_POINTER, size + saved->offset);
}

static void describe_saves(Emitter *emitter, const Saved *from, const Saved *to) {
  for (const Saved *saved = from; saved < to; saved++)
    emit_unwind(emitter, UNWIND_SAVED, unwind_column(saved->which), saved->offset);
}

/* r11 and the count register are free on entry. */
static void push_frame_in_steps(Emitter *emitter, int32_t size, int32_t step) {
  const Register chain = PPC64LE_REGISTER_R11;
  ppc64le_move(emitter, chain, STACK_POINTER);
  emit_unwind(emitter, UNWIND_FRAME, unwind_column(chain), 0);
  ppc64le_load_immediate(emitter, SCRATCH, size / step);
  ASSEMBLE(emitter, PPC64LE_MTCTR, SCRATCH);
  ASSEMBLE(emitter, PPC64LE_STDU, chain, -step, STACK_POINTER);
  ASSEMBLE(emitter, PPC64LE_BC_BIT, BRANCH_WHILE_COUNTING, 0, -INSTRUCTION_BYTES);
  if (size % step) ASSEMBLE(emitter, PPC64LE_STDU, chain, -(size % step), STACK_POINTER);
  emit_unwind(emitter, UNWIND_FRAME, unwind_column(STACK_POINTER), size);
}

static void push_frame(Emitter *emitter, int32_t size) {
  int32_t interval = emit_probe_interval(emitter);
  if (interval && size > interval) {
    push_frame_in_steps(emitter, size, interval);
    return;
  }
  if (fits_signed(-size, 16)) {
    ASSEMBLE(emitter, PPC64LE_STDU, STACK_POINTER, -size, STACK_POINTER);
  } else {
    ppc64le_load_immediate(emitter, SCRATCH, -size);
    ASSEMBLE(emitter, PPC64LE_STDUX, STACK_POINTER, STACK_POINTER, SCRATCH);
  }
  emit_unwind(emitter, UNWIND_FRAME_OFFSET, 0, size);
}

void ppc64le_frame_enter(Emitter *emitter) {
  Layout *layout = ARENA_ZEROED(emitter->function->scratch, Layout, 1);
  emitter->target_data = layout;
  lay_out(emitter, layout);
  const Saved *scalars = layout->saved, *vectors = scalars + layout->scalar_count,
              *end = scalars + layout->saved_count;

  if (layout->uses_toc) write_global_entry(emitter);
  if (layout->saves_link) ASSEMBLE(emitter, PPC64LE_MFLR, SCRATCH);
  if (layout->saved_fields) {
    ASSEMBLE(emitter, PPC64LE_MFCR, ADDRESS_SCRATCH);
    ASSEMBLE(emitter, PPC64LE_STW, ADDRESS_SCRATCH, CONDITION_SAVE, STACK_POINTER);
  }
  transfer(emitter, scalars, vectors, 0, true);
  if (layout->saves_link) ASSEMBLE(emitter, PPC64LE_STD, SCRATCH, LINK_SAVE, STACK_POINTER);
  if (layout->size) push_frame(emitter, layout->size);

  /* No saved register has changed yet, so describing them this late is still exact. */
  if (layout->saves_link) emit_unwind(emitter, UNWIND_SAVED, LINK_COLUMN, LINK_SAVE);
  for (unsigned rest = layout->saved_fields; rest; rest &= rest - 1) {
    Register field = (Register)(PPC64LE_REGISTER_CR0 + trailing_zeros(rest));
    emit_unwind(emitter, UNWIND_SAVED, unwind_column(field), CONDITION_SAVE);
  }
  describe_saves(emitter, scalars, vectors);
  if (layout->base == FRAME_POINTER) {
    ppc64le_move(emitter, FRAME_POINTER, STACK_POINTER);
    emit_unwind(emitter, UNWIND_FRAME, unwind_column(FRAME_POINTER), layout->size);
  }
  transfer(emitter, vectors, end, layout->size, true);
  describe_saves(emitter, vectors, end);
  if (layout->calls_indirectly && !emitter->function->frame->has_dynamic_alloca)
    ASSEMBLE(emitter, PPC64LE_STD, TOC_POINTER, TOC_SAVE, STACK_POINTER);
}

static void pop_frame(Emitter *emitter, const Layout *layout) {
  emit_unwind(emitter, UNWIND_REMEMBER_STATE, 0, 0);
  if (fits_signed(layout->size, 16))
    ASSEMBLE(emitter, PPC64LE_ADDI, STACK_POINTER, layout->base, layout->size);
  else
    ASSEMBLE(emitter, PPC64LE_LD, STACK_POINTER, 0, STACK_POINTER);
  emit_unwind(emitter, UNWIND_FRAME, unwind_column(STACK_POINTER), 0);
}

void ppc64le_frame_leave(Emitter *emitter, const MachineInstruction *instruction) {
  const Layout *layout = emitter->target_data;
  const Saved *scalars = layout->saved, *vectors = scalars + layout->scalar_count;
  transfer(emitter, vectors, scalars + layout->saved_count, layout->size, false);
  if (layout->size) pop_frame(emitter, layout);
  if (layout->saves_link) ASSEMBLE(emitter, PPC64LE_LD, SCRATCH, LINK_SAVE, STACK_POINTER);
  if (layout->saved_fields)
    ASSEMBLE(emitter, PPC64LE_LWZ, ADDRESS_SCRATCH, CONDITION_SAVE, STACK_POINTER);
  transfer(emitter, scalars, vectors, 0, false);
  for (unsigned rest = layout->saved_fields; rest; rest &= rest - 1)
    ASSEMBLE(emitter, PPC64LE_MTOCRF, 0x80 >> trailing_zeros(rest), ADDRESS_SCRATCH);
  if (layout->saves_link) ASSEMBLE(emitter, PPC64LE_MTLR, SCRATCH);

  if (instruction->op == OP_ABI_RETURN)
    ASSEMBLE(emitter, PPC64LE_BLR, 0);
  else
    ppc64le_branch_to(emitter, emit_reference(emitter, (NodeId)instruction->operands[0].value),
                      false);
  if (layout->size) emit_unwind(emitter, UNWIND_RESTORE_STATE, 0, 0);
}

void ppc64le_frame_call(Emitter *emitter, const MachineOperand *callee) {
  if (callee->kind == MACHINE_SYMBOL) {
    Reference reference = emit_reference(emitter, (NodeId)callee->value);
    ppc64le_branch_to(emitter, reference, true);
    /* The linker turns this into a reload of the TOC pointer, where its stub changes that. */
    if (!ppc64le_shares_toc(symbol_at(emitter->module, reference.index)))
      ASSEMBLE(emitter, PPC64LE_NOP, 0);
    return;
  }
  if (emitter->function->frame->has_dynamic_alloca)
    ASSEMBLE(emitter, PPC64LE_STD, TOC_POINTER, TOC_SAVE, STACK_POINTER);
  ppc64le_move(emitter, ADDRESS_SCRATCH, (Register)callee->value);
  ASSEMBLE(emitter, PPC64LE_MTCTR, ADDRESS_SCRATCH);
  ASSEMBLE(emitter, PPC64LE_BCTRL, 0);
  ASSEMBLE(emitter, PPC64LE_LD, TOC_POINTER, TOC_SAVE, STACK_POINTER);
}

/* The header and the outgoing arguments move down with r1, and the block takes their place. */
static void allocate_stack(Emitter *emitter, Register result, Register bytes) {
  const Layout *layout = emitter->target_data;
  ASSEMBLE(emitter, PPC64LE_NEG, SCRATCH, bytes);
  ASSEMBLE(emitter, PPC64LE_RLDICR, SCRATCH, SCRATCH, 0, 59);
  ASSEMBLE(emitter, PPC64LE_LD, ADDRESS_SCRATCH, 0, STACK_POINTER);
  int32_t interval = emit_probe_interval(emitter);
  if (interval) {
    ASSEMBLE(emitter, PPC64LE_LI, result, -interval);
    ASSEMBLE(emitter, PPC64LE_CMPD, PPC64LE_REGISTER_CR0, SCRATCH, result);
    ASSEMBLE(emitter, PPC64LE_BC_BIT, BRANCH_IF_CLEAR, BIT_LESS, 4 * INSTRUCTION_BYTES);
    ASSEMBLE(emitter, PPC64LE_STDUX, ADDRESS_SCRATCH, STACK_POINTER, result);
    ASSEMBLE(emitter, PPC64LE_SUBF, SCRATCH, result, SCRATCH);
    ASSEMBLE(emitter, PPC64LE_BC_BIT, BRANCH_IN_ANY_CASE, 0, -4 * INSTRUCTION_BYTES);
  }
  ASSEMBLE(emitter, PPC64LE_STDUX, ADDRESS_SCRATCH, STACK_POINTER, SCRATCH);
  ppc64le_add_immediate(emitter, result, STACK_POINTER, layout->dynamic_start);
}

void ppc64le_frame_operation(Emitter *emitter, const MachineInstruction *instruction) {
  const Layout *layout = emitter->target_data;
  const MachineOperand *operands = instruction->operands;
  Register result = instruction->result;
  switch (instruction->op) {
  case PPC64LE_ALLOCATE_STACK: allocate_stack(emitter, result, (Register)operands[0].value); break;
  case PPC64LE_SAVE_STACK: ppc64le_move(emitter, result, STACK_POINTER); break;
  case PPC64LE_RESTORE_STACK:
    /* The back chain is in place before r1 points at it. */
    ASSEMBLE(emitter, PPC64LE_LD, SCRATCH, 0, STACK_POINTER);
    ASSEMBLE(emitter, PPC64LE_STD, SCRATCH, 0, (Register)operands[0].value);
    ppc64le_move(emitter, STACK_POINTER, (Register)operands[0].value);
    break;
  case PPC64LE_OWN_FRAME: ppc64le_move(emitter, result, layout->base); break;
  default:
    REQUIRE(emitter->context, instruction->op == PPC64LE_RETURN_ADDRESS);
    ppc64le_access(emitter, PPC64LE_LD, result, layout->base, layout->size + LINK_SAVE);
  }
}
