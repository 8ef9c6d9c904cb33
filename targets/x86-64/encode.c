/* An instruction is: prefixes, REX or VEX, opcode, ModRM, SIB, displacement, immediate. Where there
   is a choice, the bytes are the ones that GNU as makes from the listing, so the two can be
   compared. */
#include "targets/x86-64/encode.h"

#include "core/support/bits.h"
#include <elf.h>
#include <endian.h>
#include <inttypes.h>

enum { LONGEST_INSTRUCTION = 15, REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };

static const char condition_names[16][3] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                            "s", "ns", "p", "np", "l", "ge", "le", "g"};

static const struct {
  uint32_t relocation;
  const char *suffix;
} symbol_kinds[] = {
    [LOCATION_SYMBOL] = {R_X86_64_PC32, ""},
    [LOCATION_GOT] = {R_X86_64_REX_GOTPCRELX, "@GOTPCREL"},
    [LOCATION_FIXED_GOT] = {R_X86_64_GOTPCREL, "@GOTPCREL"},
    [LOCATION_THREAD_GOT] = {R_X86_64_GOTTPOFF, "@GOTTPOFF"},
    [LOCATION_THREAD_INDEX] = {R_X86_64_TLSGD, "@TLSGD"},
};

static inline bool form_is(const Step *form, unsigned trait) { return form->traits & trait; }

static const char *mnemonic_of(const Step *form) { return (const char *)form + form->mnemonic; }

static void print_register(Emitter *emitter, Register number, unsigned bytes) {
  static const char names[8][3] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
  if (number >= XMM0) {
    emit_text(emitter, "%%%cmm%d", bytes == 32 ? 'y' : 'x', number - XMM0);
  } else if (number >= 8) {
    const char *suffix = bytes == 1 ? "b" : bytes == 2 ? "w" : bytes == 4 ? "d" : "";
    emit_text(emitter, "%%r%d%s", number, suffix);
  } else if (bytes == 1) {
    emit_text(emitter, "%%%.*sl", number < RSP ? 1 : 2, names[number]);
  } else {
    emit_text(emitter, "%%%s%s", bytes == 8 ? "r" : bytes == 4 ? "e" : "", names[number]);
  }
}

static void print_location(Emitter *emitter, const Location *rm, unsigned bytes) {
  if (rm->kind == LOCATION_REGISTER) {
    print_register(emitter, rm->base, bytes);
  } else if (rm->kind < LOCATION_SYMBOL) {
    if (rm->kind != LOCATION_MEMORY)
      emit_text(emitter, rm->kind == LOCATION_GS ? "%%gs:" : "%%fs:");
    bool has_register = rm->base != NO_REGISTER || rm->index != NO_REGISTER;
    if (rm->offset || !has_register) emit_text(emitter, "%" PRId32, rm->offset);
    if (!has_register) return;
    emit_text(emitter, "(");
    if (rm->base != NO_REGISTER) print_register(emitter, rm->base, 8);
    if (rm->index != NO_REGISTER) {
      emit_text(emitter, ",");
      print_register(emitter, rm->index, rm->index >= XMM0 ? bytes : 8);
      if (rm->shift) emit_text(emitter, ",%d", 1 << rm->shift);
    }
    emit_text(emitter, ")");
  } else {
    emit_text(emitter, "%s%s", emit_name(emitter, rm->reference), symbol_kinds[rm->kind].suffix);
    if (rm->offset) emit_text(emitter, "%+" PRId32, rm->offset);
    emit_text(emitter, "(%%rip)");
  }
}

static void print_instruction(Emitter *emitter, const Step *form, Register reg, Register second,
                              const Location *rm, int64_t number) {
  const char *gap = strchr(mnemonic_of(form), '?'), *separator = "\t";
  if (gap) {
    emit_text(emitter, "\t%.*s%s%s", (int)(gap - mnemonic_of(form)), mnemonic_of(form),
              condition_names[number], gap + 1);
  } else {
    emit_text(emitter, "\t%s", mnemonic_of(form));
  }
  for (unsigned index = 0; index < COUNT_OF(form->syntax) && form->syntax[index]; index++) {
    Field field = form->syntax[index];
    if (field == FIELD_CONDITION) continue;
    emit_text(emitter, "%s%s", separator, form_is(form, IS_INDIRECT) ? "*" : "");
    separator = ", ";
    switch (field) {
    case FIELD_RM: print_location(emitter, rm, form->rm_bytes); break;
    case FIELD_SECOND: print_register(emitter, second, form->second_bytes); break;
    case FIELD_LAST: print_register(emitter, (Register)number, form->reg_bytes); break;
    case FIELD_IMMEDIATE: emit_text(emitter, "$%" PRId64, number); break;
    case FIELD_CL: emit_text(emitter, "%%cl"); break;
    case FIELD_RAX: emit_text(emitter, "%%rax"); break;
    default: print_register(emitter, reg, form->reg_bytes);
    }
  }
  emit_text(emitter, "\n");
}

/* It writes eight bytes, whatever the size. */
static inline uint8_t *put_integer(uint8_t *code, int64_t value, unsigned size) {
  uint64_t bytes = htole64((uint64_t)value);
  memcpy(code, &bytes, sizeof bytes);
  return code + size;
}

/* ModRM, SIB and displacement. */
static ALWAYS_INLINE uint8_t *put_memory(uint8_t *code, unsigned reg_field, const Location *rm) {
  enum { HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };
  if (rm->kind >= LOCATION_SYMBOL) {
    *code++ = (uint8_t)(reg_field | NO_BASE);
    return put_integer(code, 0, 4);
  }
  bool has_base = rm->base != NO_REGISTER, has_index = rm->index != NO_REGISTER;
  unsigned base = has_base ? rm->base & 7 : NO_BASE, mode = 0, size = has_base ? 0 : 4;
  if (has_base && (rm->offset || base == NO_BASE)) {
    size = fits_signed(rm->offset, 8) ? 1 : 4;
    mode = size == 1 ? 0x40 : 0x80;
  }
  if (has_base && !has_index && base != HAS_SIB) {
    *code++ = (uint8_t)(mode | reg_field | base);
  } else {
    *code++ = (uint8_t)(mode | reg_field | HAS_SIB);
    *code++ = (uint8_t)(rm->shift << 6 | (has_index ? rm->index & 7 : NO_INDEX) << 3 | base);
  }
  return put_integer(code, rm->offset, size);
}

/* Without a REX byte, the byte registers 4 to 7 are the high bytes of the first four. */
static inline unsigned register_rex(Register number, unsigned bytes, unsigned extension) {
  if (number == NO_REGISTER) return 0;
  return number & 8 ? REX | extension : bytes == 1 && number >= RSP ? REX : 0;
}

/* Begins an instruction. */
static inline uint8_t *put_segment(Emitter *emitter, const Location *rm) {
  uint8_t *code = (uint8_t *)buffer_reserve(&emitter->code, LONGEST_INSTRUCTION + sizeof(uint64_t));
  if (UNLIKELY(rm->kind == LOCATION_THREAD || rm->kind == LOCATION_GS))
    *code++ = rm->kind == LOCATION_GS ? 0x65 : 0x64;
  return code;
}

static ALWAYS_INLINE uint8_t *put_modrm(uint8_t *code, const Step *form, Register reg,
                                        const Location *rm) {
  unsigned reg_field = (form->reg_bytes ? reg & 7 : form->extension) << 3;
  if (rm->kind != LOCATION_REGISTER) return put_memory(code, reg_field, rm);
  *code++ = (uint8_t)(0xc0 | reg_field | (rm->base & 7));
  return code;
}

/* Ends the instruction with its immediate. */
static ALWAYS_INLINE void finish(Emitter *emitter, const Step *form, uint8_t *code,
                                 const Location *rm, int64_t number, unsigned immediate_size) {
  const uint8_t *bytes = (const uint8_t *)emitter->code.bytes;
  size_t field_end = (size_t)(code - bytes);
  if (form_is(form, HAS_TRAILER)) *code++ = form->trailer;
  emitter->code.size = (size_t)(put_integer(code, number, immediate_size) - bytes);
  if (rm->kind < LOCATION_SYMBOL) return;
  int64_t to_next = (int64_t)(emitter->code.size - field_end) + 4;
  emit_relocation(emitter, field_end - 4, symbol_kinds[rm->kind].relocation, rm->reference,
                  rm->offset - to_next);
}

void x86_encode(Emitter *emitter, const Step *form, Register reg, Location rm, int64_t number) {
  if (UNLIKELY(emitter->listing)) print_instruction(emitter, form, reg, 0, &rm, number);

  bool direct = rm.kind == LOCATION_REGISTER, has_modrm = form_is(form, HAS_MODRM);
  unsigned opcode = form->opcode, immediate_size = form->immediate_bytes;
  REQUIRE(emitter->context, direct || form_is(form, TAKES_MEMORY));
  if (form_is(form, HAS_REVERSED) && direct) {
    Register other = rm.base;
    rm.base = reg;
    reg = other;
    opcode = form->reversed_opcode;
  } else if (form->once_opcode && number == 1) {
    opcode = form->once_opcode;
    immediate_size = 0;
  } else if (form->byte_opcode && fits_signed(number, 8)) {
    opcode = form->byte_opcode;
    immediate_size = 1;
  } else if (form->accumulator_opcode && direct && rm.base == RAX) {
    opcode = form->accumulator_opcode;
    has_modrm = false;
  } else if (form_is(form, ADDS_REGISTER)) {
    opcode += reg & 7;
  } else if (form_is(form, ADDS_CONDITION)) {
    opcode += (unsigned)number;
  }

  unsigned rex = form_is(form, IS_WIDE) ? REX | REX_W : 0;
  if (form->reg_bytes)
    rex |= register_rex(reg, form->reg_bytes, form_is(form, ADDS_REGISTER) ? REX_B : REX_R);
  if (has_modrm) {
    rex |= register_rex(rm.base, direct ? form->rm_bytes : 8, REX_B);
    rex |= register_rex(rm.index, 8, REX_X);
  }

  uint8_t *code = put_segment(emitter, &rm);
  if (form->prefix) *code++ = form->prefix;
  if (form_is(form, IS_LOCKED)) *code++ = 0xf0;
  if (rex) *code++ = (uint8_t)rex;
  if (form->map) *code++ = 0x0f;
  if (UNLIKELY(form->map > 1)) *code++ = form->map == 2 ? 0x38 : 0x3a;
  *code++ = (uint8_t)opcode;
  finish(emitter, form, has_modrm ? put_modrm(code, form, reg, &rm) : code, &rm, number,
         immediate_size);
}

void x86_encode_vex(Emitter *emitter, const Step *form, Register reg, Register second, Location rm,
                    int64_t number) {
  if (UNLIKELY(emitter->listing)) print_instruction(emitter, form, reg, second, &rm, number);
  bool direct = rm.kind == LOCATION_REGISTER;
  REQUIRE(emitter->context, direct || form_is(form, TAKES_MEMORY));
  unsigned opcode = form->opcode;
  if (form_is(form, HAS_REVERSED) && direct && rm.base & 8 && !(reg & 8)) {
    Register other = rm.base;
    rm.base = reg;
    reg = other;
    opcode = form->reversed_opcode;
  }
  unsigned rex = form->reg_bytes ? register_rex(reg, 8, REX_R) : 0;
  if (form_is(form, HAS_MODRM))
    rex |= register_rex(rm.base, 8, REX_B) | register_rex(rm.index, 8, REX_X);
  rex &= ~(unsigned)REX;
  unsigned prefix = form->prefix == 0x66 ? 1 : form->prefix == 0xf3 ? 2 : form->prefix ? 3 : 0;
  /* The bits that extend registers are inverted, and so is the second register. */
  unsigned last =
      (form->second_bytes ? ~second & 15 : 15) << 3 | form_is(form, IS_LONG) << 2 | prefix;

  uint8_t *code = put_segment(emitter, &rm);
  if (form->map == 1 && !form_is(form, IS_WIDE) && !(rex & (REX_X | REX_B))) {
    *code++ = 0xc5;
    *code++ = (uint8_t)((rex ? 0 : 0x80) | last);
  } else {
    *code++ = 0xc4;
    *code++ = (uint8_t)(~rex << 5 | form->map);
    *code++ = (uint8_t)(form_is(form, IS_WIDE) << 7 | last);
  }
  *code++ = (uint8_t)opcode;
  if (form_is(form, HAS_MODRM)) code = put_modrm(code, form, reg, &rm);
  if (form_is(form, ENDS_IN_REGISTER))
    finish(emitter, form, code, &rm, (number & 15) << 4, 1);
  else
    finish(emitter, form, code, &rm, number, form->immediate_bytes);
}

void x86_encode_call(Emitter *emitter, const Step *form, Reference callee) {
  if (emitter->listing) {
    bool is_local = callee.kind != REFERENCE_SYMBOL ||
                    symbol_is_local(emitter->module, symbol_at(emitter->module, callee.index));
    emit_text(emitter, "\t%s\t%s%s\n", mnemonic_of(form), emit_name(emitter, callee),
              is_local ? "" : "@PLT");
  }
  buffer_integer(&emitter->code, form->opcode, 5);
  emit_relocation(emitter, emitter->code.size - 4, R_X86_64_PLT32, callee, -4);
}

unsigned x86_branch_size(unsigned condition, int64_t distance) {
  return fits_signed(distance - 2, 8) ? 2 : condition == BRANCH_ALWAYS ? 5 : 6;
}

void x86_encode_branch(uint8_t *code, unsigned condition, int64_t distance, unsigned size) {
  bool near = size == 2;
  if (condition == BRANCH_ALWAYS) {
    *code++ = near ? 0xeb : 0xe9;
  } else {
    if (!near) *code++ = 0x0f;
    *code++ = (uint8_t)((near ? 0x70 : 0x80) + condition);
  }
  for (unsigned index = 0; index < (near ? 1 : 4); index++)
    code[index] = (uint8_t)((uint64_t)(distance - size) >> 8 * index);
}

void x86_print_branch(Buffer *text, unsigned condition, const char *label, unsigned size) {
  (void)size;
  const char *suffix = condition == BRANCH_ALWAYS ? "mp" : condition_names[condition];
  buffer_format(text, "\tj%s\t%s\n", suffix, label);
}

void x86_fill(uint8_t *code, size_t size) {
  static const char fillers[][12] = {
      "\x90",
      "\x66\x90",
      "\x0f\x1f\x00",
      "\x0f\x1f\x40\x00",
      "\x0f\x1f\x44\x00\x00",
      "\x66\x0f\x1f\x44\x00\x00",
      "\x0f\x1f\x80\x00\x00\x00\x00",
      "\x0f\x1f\x84\x00\x00\x00\x00\x00",
      "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
      "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
      "\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
  };
  while (size) {
    size_t step = size < COUNT_OF(fillers) ? size : COUNT_OF(fillers);
    memcpy(code, fillers[step - 1], step);
    code += step;
    size -= step;
  }
}
