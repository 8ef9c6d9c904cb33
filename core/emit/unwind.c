/* `.eh_frame`, as the Linux Standard Base describes it: a common entry for each personality, and
   one for each function, whose program is in the call frame instructions of DWARF (version 5,
   section 6.4.2). */
#include "core/emit/internal.h"
#include <elf.h>
#include <inttypes.h>

enum {
  CFA_ADVANCE_1 = 0x02,
  CFA_ADVANCE_2 = 0x03,
  CFA_ADVANCE_4 = 0x04,
  CFA_RESTORE_EXTENDED = 0x06,
  CFA_REGISTER = 0x09,
  CFA_REMEMBER_STATE = 0x0a,
  CFA_RESTORE_STATE = 0x0b,
  CFA_DEFINE = 0x0c,
  CFA_DEFINE_OFFSET = 0x0e,
  CFA_OFFSET_SIGNED = 0x11,
  CFA_NEGATE_RA_STATE = 0x2d,
  /* These three hold their first operand in the low six bits. */
  CFA_ADVANCE = 0x40,
  CFA_OFFSET = 0x80,
  CFA_RESTORE = 0xc0,
  DATA_ALIGNMENT = -4
};

static void put_step(Buffer *bytes, Unwind kind, unsigned column, int64_t offset) {
  switch (kind) {
  case UNWIND_FRAME:
  case UNWIND_IN_REGISTER:
    buffer_byte(bytes, kind == UNWIND_FRAME ? CFA_DEFINE : CFA_REGISTER);
    buffer_unsigned(bytes, column);
    buffer_unsigned(bytes, (uint64_t)offset);
    break;
  case UNWIND_FRAME_OFFSET:
    buffer_byte(bytes, CFA_DEFINE_OFFSET);
    buffer_unsigned(bytes, (uint64_t)offset);
    break;
  case UNWIND_SAVED:
    if (column < 64 && offset <= 0) {
      buffer_byte(bytes, CFA_OFFSET | column);
      buffer_unsigned(bytes, (uint64_t)(offset / DATA_ALIGNMENT));
    } else {
      buffer_byte(bytes, CFA_OFFSET_SIGNED);
      buffer_unsigned(bytes, column);
      buffer_signed(bytes, offset / DATA_ALIGNMENT);
    }
    break;
  case UNWIND_RESTORED:
    buffer_byte(bytes, column < 64 ? CFA_RESTORE | column : CFA_RESTORE_EXTENDED);
    if (column >= 64) buffer_unsigned(bytes, column);
    break;
  case UNWIND_NEGATE_SIGNED: buffer_byte(bytes, CFA_NEGATE_RA_STATE); break;
  case UNWIND_REMEMBER_STATE: buffer_byte(bytes, CFA_REMEMBER_STATE); break;
  case UNWIND_RESTORE_STATE: buffer_byte(bytes, CFA_RESTORE_STATE); break;
  }
}

static void put_advance(Buffer *bytes, uint32_t units) {
  if (units >= 64) {
    unsigned size = units >> 16 ? 4 : units >> 8 ? 2 : 1;
    buffer_byte(bytes, size == 4 ? CFA_ADVANCE_4 : size == 2 ? CFA_ADVANCE_2 : CFA_ADVANCE_1);
    buffer_integer(bytes, units, size);
  } else if (units) {
    buffer_byte(bytes, CFA_ADVANCE | units);
  }
}

/* Pads the entry that began at `start`, and fills in its length. */
static void close_entry(Buffer *bytes, size_t start) {
  buffer_fill(bytes, 0, -bytes->size & 3);
  size_t length = bytes->size - start - 4;
  for (unsigned i = 0; i < 4; i++) bytes->bytes[start + i] = (char)(length >> 8 * i);
}

static void put_pointer(Output *output, Relocation target) {
  Buffer *bytes = &output->object.sections.items[output->unwind].bytes;
  target.offset = bytes->size;
  target.type = output->encoder->relocation_relative32;
  object_relocate(&output->object, output->unwind, target);
  buffer_integer(bytes, 0, 4);
}

/* Returns its offset. */
static size_t common_entry(Output *output, SymbolId personality) {
  enum { RECENT_ENTRIES = 8 };
  uint32_t count = output->common_entries.count;
  for (uint32_t back = 1; back <= count && back <= RECENT_ENTRIES; back++)
    if (output->common_entries.items[count - back].personality == personality)
      return output->common_entries.items[count - back].offset;
  const Encoder *encoder = output->encoder;
  Buffer *bytes = &output->object.sections.items[output->unwind].bytes;
  size_t start = bytes->size;
  LIST_PUSH(output->object.arena, output->common_entries, (CommonEntry){personality, start});
  buffer_fill(bytes, 0, 8);
  buffer_text(bytes, personality ? "\1zPLR" : "\1zR");
  buffer_byte(bytes, 0);
  buffer_unsigned(bytes, encoder->code_alignment);
  buffer_signed(bytes, DATA_ALIGNMENT);
  buffer_byte(bytes, encoder->return_address_column);
  buffer_unsigned(bytes, personality ? 7 : 1);
  if (personality) {
    buffer_byte(bytes, POINTER_IN_SLOT);
    put_pointer(output, (Relocation){.symbol = personality});
    buffer_byte(bytes, POINTER_RELATIVE_32);
  }
  buffer_byte(bytes, POINTER_RELATIVE_32);
  put_step(bytes, UNWIND_FRAME, encoder->stack_pointer_column, encoder->entry_frame_offset);
  if (encoder->entry_frame_offset)
    put_step(bytes, UNWIND_SAVED, encoder->return_address_column, -8);
  close_entry(bytes, start);
  return start;
}

void unwind_write(const Emitter *emitter, const Definition *definition) {
  const EmitterState *state = emitter->state;
  const ExceptionTable *table = &state->exceptions;
  Output *output = state->output;
  Object *object = &output->object;
  if (!output->unwind) {
    output->unwind = object_section(object, ".eh_frame", SHT_PROGBITS, SHF_ALLOC);
    object_align(object, output->unwind, 3);
  }
  Buffer *bytes = &object->sections.items[output->unwind].bytes;
  size_t common = common_entry(output, table->personality), start = bytes->size;
  buffer_integer(bytes, 0, 4);
  buffer_integer(bytes, start + 4 - common, 4);
  put_pointer(output,
              (Relocation){.addend = (int64_t)definition->offset, .section = definition->section});
  buffer_integer(bytes, definition->size, 4);
  buffer_unsigned(bytes, table->personality ? 4 : 0);
  if (table->personality)
    put_pointer(output, (Relocation){.addend = (int64_t)table->offset, .section = table->section});
  uint32_t reached = 0;
  for (uint32_t i = 0; i < state->unwind.count; i++) {
    const UnwindStep *step = &state->unwind.items[i];
    uint32_t address = spot_address(state, step->spot);
    put_advance(bytes, (address - reached) / output->encoder->code_alignment);
    reached = address;
    put_step(bytes, step->kind, step->column, step->offset);
  }
  close_entry(bytes, start);
}

void unwind_print(Buffer *text, const UnwindStep *step) {
  switch (step->kind) {
  case UNWIND_FRAME:
    buffer_format(text, "\t.cfi_def_cfa %u, %" PRId64 "\n", step->column, step->offset);
    break;
  case UNWIND_FRAME_OFFSET:
    buffer_format(text, "\t.cfi_def_cfa_offset %" PRId64 "\n", step->offset);
    break;
  case UNWIND_SAVED:
    buffer_format(text, "\t.cfi_offset %u, %" PRId64 "\n", step->column, step->offset);
    break;
  case UNWIND_IN_REGISTER:
    buffer_format(text, "\t.cfi_register %u, %" PRId64 "\n", step->column, step->offset);
    break;
  case UNWIND_RESTORED: buffer_format(text, "\t.cfi_restore %u\n", step->column); break;
  case UNWIND_NEGATE_SIGNED: buffer_text(text, "\t.cfi_negate_ra_state\n"); break;
  case UNWIND_REMEMBER_STATE: buffer_text(text, "\t.cfi_remember_state\n"); break;
  case UNWIND_RESTORE_STATE: buffer_text(text, "\t.cfi_restore_state\n"); break;
  }
}
