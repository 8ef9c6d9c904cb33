/* Accesses and addresses.

   Orderings follow the usual mapping of C11 to Power (Batty et al., POPL 2012) with leading fences,
   as GCC's and LLVM's code does: `sync` before what is sequentially consistent, `lwsync` before any
   other release and after an acquire. */
#include "core/graph/access.h"
#include "core/support/bits.h"
#include "targets/ppc64le/expand.h"
#include "targets/ppc64le/frame.h"
#include <elf.h>

static Linked linked_operand(Emitter *emitter, Split split, const MachineOperand *symbol,
                             int64_t addend) {
  return (Linked){split, emit_reference(emitter, (NodeId)symbol->value), addend};
}

static void access_symbol(Emitter *emitter, Opcode op, Register value, Linked linked) {
  /* The pool's entries are aligned to their size. */
  bool aligned = linked.addend % 4 == 0 &&
                 (linked.reference.kind != REFERENCE_SYMBOL ||
                  symbol_at(emitter->module, linked.reference.index)->alignment_log2 >= 2);
  if (aligned || !ppc64le_needs_aligned_displacement(op)) {
    /* The processor fuses the pair if both write one register. */
    bool loads_integer = ppc64le_register_class(value) == PPC64LE_CLASS_INTEGER &&
                         target_instruction(&ppc64le_target, op)->result != TYPE_VOID;
    ppc64le_linked(emitter, op, value, loads_integer ? value : ADDRESS_SCRATCH, linked);
  } else {
    ppc64le_linked(emitter, PPC64LE_ADDI, ADDRESS_SCRATCH, ADDRESS_SCRATCH, linked);
    ASSEMBLE(emitter, op, value, 0, ADDRESS_SCRATCH);
  }
}

static void plain_access(Emitter *emitter, const MachineInstruction *instruction) {
  const Encoding *encoding = ppc64le_encoding(instruction->op);
  bool stores = instruction->operand_count == 3;
  Register value = stores ? operand_register(instruction, 0) : instruction->result;
  const MachineOperand *first = &instruction->operands[stores], *second = first + 1;
  if (encoding->form == FORM_DISPLACED) {
    int32_t offset = (int32_t)first->value;
    Register base = ppc64le_frame_base(emitter, second, &offset);
    ppc64le_access(emitter, instruction->op, value, base, offset);
  } else if (encoding->form == FORM_INDEXED) {
    int32_t base = first->kind == MACHINE_ABSENT ? NO_BASE : (int32_t)first->value;
    ASSEMBLE(emitter, instruction->op, value, base, (int32_t)second->value);
  } else {
    access_symbol(emitter, encoding->partner, value,
                  linked_operand(emitter, SPLIT_TOC, second, first->value));
  }
}

/* By the logarithm of the size in bytes. */
static const struct AtomicWidth {
  uint16_t reserve, store, sign_extend;
} atomic_widths[] = {{PPC64LE_LBARX, PPC64LE_STBCX_DOT, PPC64LE_EXTSB},
                     {PPC64LE_LHARX, PPC64LE_STHCX_DOT, PPC64LE_EXTSH},
                     {PPC64LE_LWARX, PPC64LE_STWCX_DOT, PPC64LE_EXTSW},
                     {PPC64LE_LDARX, PPC64LE_STDCX_DOT, 0}};

/* Returns a register that holds the low `bits` of `from`, extended: `to`, if that takes work. */
static Register extend(Emitter *emitter, Register to, Register from, unsigned bits,
                       bool is_signed) {
  if (bits == 64) return from;
  if (is_signed)
    ASSEMBLE(emitter, atomic_widths[trailing_zeros(bits / 8)].sign_extend, to, from);
  else
    ASSEMBLE(emitter, PPC64LE_RLDICL, to, from, 0, 64 - (int32_t)bits);
  return to;
}

/* Reserves the old value, works out the new one, and tries again if the store fails. */
static void atomic_loop(Emitter *emitter, const MachineInstruction *instruction) {
  Opcode op = instruction->op, partner = ppc64le_encoding(op)->partner;
  unsigned bits = access_bits(instruction->attribute);
  const struct AtomicWidth *width = &atomic_widths[trailing_zeros(bits / 8)];
  Register old = instruction->result, address = operand_register(instruction, 0);
  Register operand = operand_register(instruction, 1), stored = operand;
  bool is_signed = op == PPC64LE_ATOMIC_SMIN || op == PPC64LE_ATOMIC_SMAX;
  bool compares = !partner && op != PPC64LE_ATOMIC_XCHG;
  if (compares) operand = extend(emitter, ADDRESS_SCRATCH, operand, bits, is_signed);

  size_t start = emitter->code.size;
  ASSEMBLE(emitter, width->reserve, old, NO_BASE, address);
  if (partner) {
    ASSEMBLE(emitter, partner, SCRATCH, operand, old);
    stored = SCRATCH;
  } else if (compares) {
    Register seen = is_signed ? extend(emitter, SCRATCH, old, bits, true) : old;
    ASSEMBLE(emitter, is_signed ? PPC64LE_CMPD : PPC64LE_CMPLD, PPC64LE_REGISTER_CR0, seen,
             operand);
    if (op == PPC64LE_CMPXCHG) {
      ASSEMBLE(emitter, PPC64LE_BC_BIT, BRANCH_IF_CLEAR, BIT_EQUAL, 3 * INSTRUCTION_BYTES);
      stored = operand_register(instruction, 2);
    } else {
      bool keeps_least = op == PPC64LE_ATOMIC_SMIN || op == PPC64LE_ATOMIC_UMIN;
      ASSEMBLE(emitter, PPC64LE_ISEL_BIT, SCRATCH, old, operand,
               keeps_least ? BIT_LESS : BIT_GREATER);
      stored = SCRATCH;
    }
  }
  ASSEMBLE(emitter, width->store, stored, NO_BASE, address);
  ASSEMBLE(emitter, PPC64LE_BC_BIT, BRANCH_IF_CLEAR, BIT_EQUAL,
           -(int32_t)(emitter->code.size - start));
}

void ppc64le_expand_access(Emitter *emitter, const MachineInstruction *instruction) {
  Ordering ordering = access_ordering(instruction->attribute);
  if (UNLIKELY(ordering >= ORDERING_RELEASE))
    ASSEMBLE(emitter, ordering == ORDERING_SEQUENTIAL ? PPC64LE_SYNC : PPC64LE_LWSYNC, 0);
  if (UNLIKELY(ppc64le_encoding(instruction->op)->form == FORM_ATOMIC))
    atomic_loop(emitter, instruction);
  else
    plain_access(emitter, instruction);
  if (UNLIKELY(ordering >= ORDERING_ACQUIRE) && ordering != ORDERING_RELEASE &&
      target_instruction(&ppc64le_target, instruction->op)->result != TYPE_VOID)
    ASSEMBLE(emitter, PPC64LE_LWSYNC, 0);
}

/* The marks on the last instruction of these two sequences let the linker shorten them. */

static void initial_exec(Emitter *emitter, Register result, Linked linked) {
  ppc64le_linked(emitter, PPC64LE_LD, result, result, linked);
  emit_relocation(emitter, emitter->code.size, R_PPC64_TLS, linked.reference, 0);
  uint32_t number = result & 31U;
  ppc64le_word(emitter, ppc64le_encoding(PPC64LE_ADD)->word | number << 21 | number << 16 |
                            (THREAD_POINTER & 31) << 11);
  if (emitter->listing)
    emit_text(emitter, "\tadd %u, %u, %s@tls\n", number, number,
              emit_name(emitter, linked.reference));
}

static void general_dynamic(Emitter *emitter, Linked linked) {
  Reference resolver = emit_external(emitter, "__tls_get_addr");
  ppc64le_linked(emitter, PPC64LE_ADDI, PPC64LE_REGISTER_R3, PPC64LE_REGISTER_R3, linked);
  emit_relocation(emitter, emitter->code.size, R_PPC64_TLSGD, linked.reference, 0);
  emit_relocation(emitter, emitter->code.size, R_PPC64_REL24, resolver, 0);
  ppc64le_word(emitter, BRANCH_WORD | 1);
  if (emitter->listing)
    emit_text(emitter, "\tbl __tls_get_addr(%s@tlsgd)\n", emit_name(emitter, linked.reference));
  ASSEMBLE(emitter, PPC64LE_NOP, 0);
}

void ppc64le_expand_symbol(Emitter *emitter, const MachineInstruction *instruction) {
  Register result = instruction->result;
  const MachineOperand *symbol = &instruction->operands[instruction->operand_count - 1];
  Linked linked = linked_operand(emitter, SPLIT_TOC, symbol, 0);
  switch (instruction->op) {
  case PPC64LE_SYMBOL_ADDRESS:
    linked.addend = instruction->operands[0].value;
    ppc64le_linked(emitter, PPC64LE_ADDI, result, result, linked);
    break;
  case PPC64LE_GOT_ADDRESS:
    linked.split = SPLIT_GOT;
    ppc64le_linked(emitter, PPC64LE_LD, result, result, linked);
    break;
  case PPC64LE_TLS_LOCAL_EXEC:
    linked.split = SPLIT_TPREL;
    ppc64le_linked(emitter, PPC64LE_ADDI, result, result, linked);
    break;
  case PPC64LE_TLS_INITIAL_EXEC:
    linked.split = SPLIT_GOT_TPREL;
    initial_exec(emitter, result, linked);
    break;
  case PPC64LE_TLS_DYNAMIC:
    linked.split = SPLIT_GOT_TLSGD;
    general_dynamic(emitter, linked);
    break;
  case PPC64LE_LVX_POOL:
    ppc64le_linked(emitter, PPC64LE_ADDI, ADDRESS_SCRATCH, ADDRESS_SCRATCH, linked);
    ASSEMBLE(emitter, PPC64LE_LVX, result, NO_BASE, ADDRESS_SCRATCH);
    break;
  default: access_symbol(emitter, ppc64le_encoding(instruction->op)->partner, result, linked);
  }
}
