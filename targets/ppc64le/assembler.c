/* One loop over an instruction's fields gives its word, and another gives its text. */
#include "targets/ppc64le/assembler.h"

#include "core/support/bits.h"
#include <elf.h>
#include <inttypes.h>

static uint32_t encode(const Encoding *encoding, const int32_t *operands) {
  uint32_t word = encoding->word;
  for (unsigned index = 0; index < encoding->field_count; index++) {
    Field field = encoding->fields[index];
    uint32_t value = (uint32_t)operands[index];
    word |= (value & field.mask) << field.shift | (value >> 5 & 1) * field.high;
  }
  return word;
}

static void print(Emitter *emitter, const Encoding *encoding, const int32_t *operands) {
  emit_text(emitter, "\t%s", encoding->mnemonic);
  for (unsigned index = 0; index < encoding->field_count; index++) {
    Field field = encoding->fields[index];
    const char *separator = index ? ", " : " ";
    int32_t value = operands[index], cut = value & (field.high ? 63 : field.mask);
    switch ((FieldStyle)field.style) {
    case STYLE_UNSIGNED: emit_text(emitter, "%s%d", separator, cut); break;
    case STYLE_SIGNED: emit_text(emitter, "%s%d", separator, value); break;
    case STYLE_BASE: emit_text(emitter, "(%d)", cut); break;
    case STYLE_RELATIVE: emit_text(emitter, "%s.%+d", separator, value); break;
    }
  }
  emit_text(emitter, "\n");
}

void ppc64le_assemble(Emitter *emitter, Opcode op, const int32_t *operands) {
  const Encoding *encoding = ppc64le_encoding(op);
  ppc64le_word(emitter, encode(encoding, operands));
  if (UNLIKELY(emitter->listing)) print(emitter, encoding, operands);
}

static const struct SplitInfo {
  const char *suffix;
  Register base;
  uint16_t high, low, low_aligned;
} splits[] = {
    [SPLIT_TOC] = {"toc", TOC_POINTER, R_PPC64_TOC16_HA, R_PPC64_TOC16_LO, R_PPC64_TOC16_LO_DS},
    [SPLIT_GOT] = {"got", TOC_POINTER, R_PPC64_GOT16_HA, R_PPC64_GOT16_LO, R_PPC64_GOT16_LO_DS},
    [SPLIT_TPREL] = {"tprel", THREAD_POINTER, R_PPC64_TPREL16_HA, R_PPC64_TPREL16_LO,
                     R_PPC64_TPREL16_LO_DS},
    [SPLIT_GOT_TPREL] = {"got@tprel", TOC_POINTER, R_PPC64_GOT_TPREL16_HA, R_PPC64_NONE,
                         R_PPC64_GOT_TPREL16_LO_DS},
    [SPLIT_GOT_TLSGD] = {"got@tlsgd", TOC_POINTER, R_PPC64_GOT_TLSGD16_HA, R_PPC64_GOT_TLSGD16_LO,
                         R_PPC64_NONE},
};

static void linked_half(Emitter *emitter, Opcode op, Register value, Register base, Linked linked,
                        uint32_t relocation) {
  const Encoding *encoding = ppc64le_encoding(op);
  emit_relocation(emitter, emitter->code.size, relocation, linked.reference, linked.addend);
  ppc64le_word(emitter, encoding->word | (value & 31U) << 21 | (base & 31U) << 16);
  if (LIKELY(!emitter->listing)) return;

  bool displaced = encoding->form == FORM_DISPLACED;
  emit_text(emitter, "\t%s %d, ", encoding->mnemonic, value & 31);
  if (!displaced) emit_text(emitter, "%d, ", base & 31);
  emit_text(emitter, "%s", emit_name(emitter, linked.reference));
  if (linked.addend) emit_text(emitter, "%+" PRId64, linked.addend);
  emit_text(emitter, "@%s@%s", splits[linked.split].suffix, op == PPC64LE_ADDIS ? "ha" : "l");
  if (displaced) emit_text(emitter, "(%d)", base & 31);
  emit_text(emitter, "\n");
}

void ppc64le_linked(Emitter *emitter, Opcode op, Register value, Register sum, Linked linked) {
  const struct SplitInfo *split = &splits[linked.split];
  bool aligned = op != PPC64LE_ADDI && ppc64le_needs_aligned_displacement(op);
  linked_half(emitter, PPC64LE_ADDIS, sum, split->base, linked, split->high);
  linked_half(emitter, op, value, sum, linked, aligned ? split->low_aligned : split->low);
}

void ppc64le_branch_to(Emitter *emitter, Reference callee, bool link) {
  emit_relocation(emitter, emitter->code.size, R_PPC64_REL24, callee, 0);
  ppc64le_word(emitter, BRANCH_WORD | link);
  if (emitter->listing)
    emit_text(emitter, "\tb%s %s\n", link ? "l" : "", emit_name(emitter, callee));
}

void ppc64le_load_immediate(Emitter *emitter, Register to, int32_t value) {
  if (fits_signed(value, 16)) {
    ASSEMBLE(emitter, PPC64LE_LI, to, value);
    return;
  }
  ASSEMBLE(emitter, PPC64LE_LIS, to, value >> 16);
  if (value & 0xffff) ASSEMBLE(emitter, PPC64LE_ORI, to, to, value & 0xffff);
}

/* Adds to `*base` all of the offset but its low half, which counts as signed and is returned. */
static int32_t add_high_half(Emitter *emitter, Register to, Register *base, int32_t offset) {
  int32_t low = (int32_t)sign_extend((uint32_t)offset, 16);
  if (low == offset) return low;
  int64_t high = ((int64_t)offset - low) >> 16;
  REQUIRE(emitter->context, fits_signed(high, 16));
  ASSEMBLE(emitter, PPC64LE_ADDIS, to, *base, (int32_t)high);
  *base = to;
  return low;
}

void ppc64le_add_immediate(Emitter *emitter, Register to, Register from, int32_t value) {
  int32_t low = add_high_half(emitter, to, &from, value);
  if (low || to != from) ASSEMBLE(emitter, PPC64LE_ADDI, to, from, low);
}

void ppc64le_access(Emitter *emitter, Opcode op, Register value, Register base, int32_t offset) {
  if (ppc64le_encoding(op)->form == FORM_INDEXED) {
    ppc64le_load_immediate(emitter, ADDRESS_SCRATCH, offset);
    ASSEMBLE(emitter, op, value, base, ADDRESS_SCRATCH);
  } else if (UNLIKELY(offset & 3) && ppc64le_needs_aligned_displacement(op)) {
    ppc64le_add_immediate(emitter, ADDRESS_SCRATCH, base, offset);
    ASSEMBLE(emitter, op, value, 0, ADDRESS_SCRATCH);
  } else {
    int32_t low = add_high_half(emitter, ADDRESS_SCRATCH, &base, offset);
    ASSEMBLE(emitter, op, value, low, base);
  }
}

unsigned ppc64le_register_class(Register which) {
  static const uint8_t by_file[] = {PPC64LE_CLASS_FLOAT, PPC64LE_CLASS_VECTOR,
                                    PPC64LE_CLASS_INTEGER, PPC64LE_CLASS_CONDITION};
  return by_file[which / 32 % COUNT_OF(by_file)];
}

Opcode ppc64le_whole_access(unsigned class_index, bool store) {
  static const uint16_t accesses[][2] = {[PPC64LE_CLASS_INTEGER] = {PPC64LE_LD, PPC64LE_STD},
                                         [PPC64LE_CLASS_FLOAT] = {PPC64LE_LFD, PPC64LE_STFD},
                                         [PPC64LE_CLASS_CONDITION] = {PPC64LE_LWZ, PPC64LE_STW},
                                         [PPC64LE_CLASS_VECTOR] = {PPC64LE_LVX, PPC64LE_STVX}};
  return accesses[class_index][store];
}

void ppc64le_move(Emitter *emitter, Register to, Register from) {
  if (to == from) return;
  switch (ppc64le_register_class(to)) {
  case PPC64LE_CLASS_FLOAT: ASSEMBLE(emitter, PPC64LE_FMR, to, from); break;
  case PPC64LE_CLASS_VECTOR: ASSEMBLE(emitter, PPC64LE_XXLOR, to, from, from); break;
  case PPC64LE_CLASS_CONDITION: ASSEMBLE(emitter, PPC64LE_MCRF, to, from); break;
  default: {
    int32_t operands[MAX_FIELDS] = {to, from, from};
    ppc64le_word(emitter, encode(ppc64le_encoding(PPC64LE_OR), operands));
    if (emitter->listing) emit_text(emitter, "\tmr %d, %d\n", to & 31, from & 31);
  }
  }
}
