/* What reads a bit of the condition register. A negation is folded into the reader: it exchanges
   the arms of a select, picks another truth table, or inverts a branch. */
#include "core/support/bits.h"
#include "targets/ppc64le/expand.h"

typedef struct Condition {
  int32_t bit; /* Of the whole register, from the top. */
  bool negated;
} Condition;

enum { BUNDLE_OPERANDS = 3 };

static int32_t first_bit(Register field) { return 4 * (field - PPC64LE_REGISTER_CR0); }

static Condition condition_at(const MachineInstruction *instruction, unsigned index) {
  const MachineOperand *bundle = &instruction->operands[index];
  return (Condition){first_bit((Register)bundle[0].value) + (int32_t)bundle[1].value,
                     bundle[2].value != 0};
}

static void combine_bits(Emitter *emitter, Opcode op, Register field, Condition first,
                         Condition second) {
  /* By how many of the operands are negated; a lone one must come second. */
  static const uint16_t conjunctions[] = {PPC64LE_CRAND_BITS, PPC64LE_CRANDC_BITS,
                                          PPC64LE_CRNOR_BITS};
  static const uint16_t disjunctions[] = {PPC64LE_CROR_BITS, PPC64LE_CRORC_BITS,
                                          PPC64LE_CRNAND_BITS};
  static const uint16_t differences[] = {PPC64LE_CRXOR_BITS, PPC64LE_CREQV_BITS,
                                         PPC64LE_CRXOR_BITS};
  const uint16_t *choices = op == PPC64LE_CRAND  ? conjunctions
                            : op == PPC64LE_CROR ? disjunctions
                                                 : differences;
  ASSEMBLE(emitter, choices[first.negated + second.negated], first_bit(field) + BIT_EQUAL,
           first.negated ? second.bit : first.bit, first.negated ? first.bit : second.bit);
}

/* Either arm may be `NO_BASE`, for zero. `isel` reads it so only in its first place. */
static void select_integer(Emitter *emitter, Register result, Register if_true, Register if_false,
                           Condition test) {
  Register if_set = test.negated ? if_false : if_true, if_clear = test.negated ? if_true : if_false;
  if (if_clear == NO_BASE) ASSEMBLE(emitter, PPC64LE_LI, SCRATCH, 0);
  ASSEMBLE(emitter, PPC64LE_ISEL_BIT, result, if_set, if_clear, test.bit);
}

static void select_by_branch(Emitter *emitter, Register result, Register if_true, Register if_false,
                             Condition test) {
  if (result == if_false) {
    if_false = if_true;
    test.negated = !test.negated;
  } else {
    ppc64le_move(emitter, result, if_true);
  }
  if (result == if_false) return;
  ASSEMBLE(emitter, PPC64LE_BC_BIT, test.negated ? BRANCH_IF_CLEAR : BRANCH_IF_SET, test.bit,
           2 * INSTRUCTION_BYTES);
  ppc64le_move(emitter, result, if_false);
}

static void to_integer(Emitter *emitter, Register result, Condition test) {
  if (test.negated) {
    ASSEMBLE(emitter, PPC64LE_LI, SCRATCH, 1);
    ASSEMBLE(emitter, PPC64LE_ISEL_BIT, result, NO_BASE, SCRATCH, test.bit);
  } else {
    ASSEMBLE(emitter, PPC64LE_MFOCRF, result, 0x80 >> test.bit / 4);
    ASSEMBLE(emitter, PPC64LE_RLWINM, result, result, (test.bit + 1) % 32, 31, 31);
  }
}

void ppc64le_expand_condition(Emitter *emitter, const MachineInstruction *instruction) {
  Register result = instruction->result, first = operand_register(instruction, 0);
  if (instruction->op == PPC64LE_CRSET) {
    int32_t bit = first_bit(result) + BIT_EQUAL;
    ASSEMBLE(emitter, first ? PPC64LE_CREQV_BITS : PPC64LE_CRXOR_BITS, bit, bit, bit);
    return;
  }
  Condition test = condition_at(instruction, instruction->operand_count - BUNDLE_OPERANDS);
  switch (instruction->op) {
  case PPC64LE_CRMOVE: combine_bits(emitter, PPC64LE_CROR, result, test, test); break;
  case PPC64LE_ISEL:
    select_integer(emitter, result, first, operand_register(instruction, 1), test);
    break;
  case PPC64LE_ISEL_ZERO: select_integer(emitter, result, first, NO_BASE, test); break;
  case PPC64LE_ISEL_UNLESS: select_integer(emitter, result, NO_BASE, first, test); break;
  case PPC64LE_FROM_CONDITION: to_integer(emitter, result, test); break;
  case PPC64LE_SELECT_FLOAT:
    select_by_branch(emitter, result, first, operand_register(instruction, 1), test);
    break;
  default: combine_bits(emitter, instruction->op, result, condition_at(instruction, 0), test);
  }
}

void ppc64le_read_field(Emitter *emitter, Register to, Register field) {
  int32_t bit = first_bit(field);
  ASSEMBLE(emitter, PPC64LE_MFOCRF, to, 0x80 >> bit / 4);
  if (bit) ASSEMBLE(emitter, PPC64LE_RLWINM, to, to, bit, 0, 31);
}

void ppc64le_write_field(Emitter *emitter, Register field, Register from) {
  int32_t bit = first_bit(field);
  if (bit) ASSEMBLE(emitter, PPC64LE_RLWINM, from, from, 32 - bit, 0, 31);
  ASSEMBLE(emitter, PPC64LE_MTOCRF, 0x80 >> bit / 4, from);
}

/* A branch's condition is its bit, plus this if it is taken when the bit is set. One that cannot
   reach its label becomes the opposite branch over a jump. */
enum { WHEN_SET = 32 };

void ppc64le_branch(Emitter *emitter, const MachineInstruction *instruction, bool when,
                    Label label) {
  Condition test = condition_at(instruction, 0);
  emit_branch(emitter, (unsigned)test.bit | (when != test.negated ? WHEN_SET : 0), label);
}

unsigned ppc64le_branch_size(unsigned condition, int64_t distance) {
  return condition == BRANCH_ALWAYS || fits_signed(distance, 16) ? INSTRUCTION_BYTES
                                                                 : 2 * INSTRUCTION_BYTES;
}

static uint32_t conditional_word(unsigned condition, int64_t distance) {
  uint32_t sense = condition & WHEN_SET ? BRANCH_IF_SET : BRANCH_IF_CLEAR;
  return ppc64le_encoding(PPC64LE_BC_BIT)->word | sense << 21 | (condition & 31) << 16 |
         ((uint32_t)distance & 0xfffc);
}

static uint32_t jump_word(int64_t distance) {
  return BRANCH_WORD | ((uint32_t)distance & 0x3fffffc);
}

void ppc64le_encode_branch(uint8_t *code, unsigned condition, int64_t distance, unsigned size) {
  if (condition == BRANCH_ALWAYS) {
    ppc64le_store_word(code, jump_word(distance));
  } else if (size == INSTRUCTION_BYTES) {
    ppc64le_store_word(code, conditional_word(condition, distance));
  } else {
    ppc64le_store_word(code, conditional_word(condition ^ WHEN_SET, size));
    ppc64le_store_word(code + INSTRUCTION_BYTES, jump_word(distance - INSTRUCTION_BYTES));
  }
}

static void print_conditional(Buffer *text, unsigned condition, const char *label) {
  static const char names[2][4][4] = {{"bge", "ble", "bne", "bnu"}, {"blt", "bgt", "beq", "bun"}};
  buffer_format(text, "\t%s %u, %s\n", names[condition / WHEN_SET][condition % 4],
                condition % WHEN_SET / 4, label);
}

void ppc64le_print_branch(Buffer *text, unsigned condition, const char *label, unsigned size) {
  if (condition != BRANCH_ALWAYS && size == INSTRUCTION_BYTES) {
    print_conditional(text, condition, label);
    return;
  }
  if (condition != BRANCH_ALWAYS) print_conditional(text, condition ^ WHEN_SET, ".+8");
  buffer_format(text, "\tb %s\n", label);
}
