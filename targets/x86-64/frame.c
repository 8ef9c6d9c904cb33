/* Lays out the frame of frame.h, and writes the code that enters and leaves it. */
#include "targets/x86-64/frame.h"

#include "core/support/bits.h"

enum { RED_ZONE = 128, DWARF_RBP = 6, DWARF_RSP = 7 };
enum { MOST_UNROLLED_PROBES = 4 };
/* Offsets must fit 32 bits, with room for alignment and the pushes. */
#define MAX_FRAME_BYTES ((uint64_t)INT32_MAX - (1 << 20))

static unsigned dwarf_column(Register number) {
  static const uint8_t first_columns[8] = {0, 2, 1, 3, DWARF_RSP, DWARF_RBP, 4, 5};
  return number < 8 ? first_columns[number] : number;
}

/* Of the return address and `count` pushes. */
static int32_t pushed_bytes(unsigned count) { return (int32_t)(count + 1) * 8; }

static void choose_saved_registers(const Emitter *emitter, Layout *layout) {
  RegisterSet saved = emitter->machine->written & emitter->module->target->tables->callee_saved;
  if (layout->has_frame_pointer) {
    layout->saved[layout->saved_count++] = RBP;
    saved &= ~REGISTER_BIT(RBP);
  }
  for (uint32_t left = (uint32_t)saved; left; left &= left - 1)
    layout->saved[layout->saved_count++] = (Register)trailing_zeros(left);
}

static void lay_out(Emitter *emitter, Layout *layout) {
  const Function *function = emitter->function;
  const Frame *frame = function->frame;
  const CallState *calls = frame->target_data;
  unsigned wanted = calls->outgoing_alignment_log2;
  layout->stack_alignment_log2 = wanted > STACK_ALIGNMENT_LOG2 ? wanted : STACK_ALIGNMENT_LOG2;
  layout->has_frame_pointer = frame->uses_frame_pointer;
  layout->moves_stack_pointer = frame->has_dynamic_alloca || wanted > STACK_ALIGNMENT_LOG2;
  REQUIRE(emitter->context, layout->has_frame_pointer || !layout->moves_stack_pointer);
  choose_saved_registers(emitter, layout);

  uint64_t outgoing = frame->outgoing_bytes;
  if (layout->moves_stack_pointer)
    outgoing = align_up(outgoing, (uint64_t)1 << layout->stack_alignment_log2);
  bool calls_out = frame->has_calls || layout->moves_stack_pointer;
  unsigned alignment_log2 = calls_out ? STACK_ALIGNMENT_LOG2 : 3;
  uint64_t end = emit_place_slots(emitter, outgoing, &alignment_log2);
  REQUIRE(emitter->context, alignment_log2 <= STACK_ALIGNMENT_LOG2);
  if (end > MAX_FRAME_BYTES || frame->incoming_bytes > MAX_FRAME_BYTES - end)
    function_fail(function, "the stack frame needs 2 GB or more");

  int32_t pushed = pushed_bytes(layout->saved_count);
  layout->outgoing = (int32_t)outgoing;
  layout->size = (int32_t)align_up(end + (uint64_t)pushed, 1u << alignment_log2) - pushed;
  layout->reserved = layout->size;
  emitter->locals_from_frame = -(int64_t)layout->size - pushed;
  const Symbol *symbol = symbol_at(emitter->module, function->symbol);
  layout->probe_interval = emit_probe_interval(emitter);
  bool needs_probe = layout->probe_interval && layout->size >= layout->probe_interval;
  if (!calls_out && !needs_probe && !(symbol->flags & SYMBOL_NO_RED_ZONE))
    layout->reserved = layout->size > RED_ZONE ? layout->size - RED_ZONE : 0;
}

/* `offset` counts from the stack pointer as the caller had it before the call. */
static Location frame_location(Emitter *emitter, int64_t offset) {
  const Layout *layout = emitter->target_data;
  Register base = layout->moves_stack_pointer ? RBP : RSP;
  offset += base == RBP ? pushed_bytes(1) : pushed_bytes(layout->saved_count) + layout->reserved;
  if (!fits_signed(offset, 32))
    function_fail(emitter->function, "an address is 2 GB or more from the stack pointer");
  return at_offset(base, (int32_t)offset);
}

Location x86_slot_location(Emitter *emitter, uint32_t slot, int64_t offset) {
  const Layout *layout = emitter->target_data;
  const Slot *entry = &emitter->function->slots.items[slot];
  offset += entry->offset;
  if (entry->kind == SLOT_OUTGOING) return at_offset(RSP, (int32_t)offset);
  if (entry->kind != SLOT_INCOMING) offset -= layout->size + pushed_bytes(layout->saved_count);
  return frame_location(emitter, offset);
}

Location x86_return_address(Emitter *emitter) { return frame_location(emitter, -8); }

/* Where `va_arg` looks for the arguments that came in registers. */
static void save_variadic_registers(Emitter *emitter, const CallState *calls) {
  for (unsigned index = calls->received.gprs; index < ARGUMENT_GPR_COUNT; index++) {
    Location place = x86_slot_location(emitter, calls->variadic_slot, (int64_t)index * 8);
    x86_encode(emitter, FORM_MOVQ_R64_RM64, x86_argument_gprs[index], place, 0);
  }
  if (symbol_at(emitter->module, emitter->function->symbol)->flags & SYMBOL_NO_IMPLICIT_FLOAT)
    return;
  Label done = emit_new_label(emitter);
  x86_encode(emitter, FORM_TESTB_R8_RM8, RAX, in_register(RAX), 0);
  emit_branch(emitter, CONDITION_EQUAL, done);
  for (unsigned index = calls->received.xmms; index < ARGUMENT_XMM_COUNT; index++) {
    int64_t offset = ARGUMENT_GPR_COUNT * 8 + index * 16;
    Location place = x86_slot_location(emitter, calls->variadic_slot, offset);
    x86_encode(emitter, FORM_MOVAPS_XMM_M, (Register)(XMM0 + index), place, 0);
  }
  emit_label(emitter, done);
}

/* With a frame pointer, the unwinder does not follow the stack pointer. */
static void note_stack_depth(Emitter *emitter, int32_t depth) {
  const Layout *layout = emitter->target_data;
  if (!layout->has_frame_pointer) emit_unwind(emitter, UNWIND_FRAME_OFFSET, 0, depth);
}

static void probe(Emitter *emitter) {
  x86_encode(emitter, FORM_TESTQ_R64_RM64, RAX, at_offset(RSP, 0), 0);
}

static void lower_stack_pointer(Emitter *emitter, int32_t bytes) {
  x86_encode_on(emitter, FORM_SUBQ_IMM32_RM64, in_register(RSP), bytes);
}

/* Moves the stack pointer down to `offset` from the register `end`, which it destroys. */
static void descend_probing(Emitter *emitter, Register end, int32_t offset) {
  const Layout *layout = emitter->target_data;
  int32_t interval = layout->probe_interval;
  Label again = emit_new_label(emitter), done = emit_new_label(emitter);
  x86_encode(emitter, FORM_LEAQ_M_R64, end, at_offset(end, offset + interval), 0);
  emit_label(emitter, again);
  probe(emitter);
  x86_encode(emitter, FORM_CMPQ_RM64_R64, RSP, in_register(end), 0);
  emit_branch(emitter, CONDITION_BELOW_OR_EQUAL, done);
  lower_stack_pointer(emitter, interval);
  emit_branch(emitter, BRANCH_ALWAYS, again);
  emit_label(emitter, done);
  x86_encode(emitter, FORM_LEAQ_M_R64, RSP, at_offset(end, -interval), 0);
  probe(emitter);
}

/* Reserves whole intervals, from `depth` below the caller's stack pointer. Returns the bytes. */
static int32_t reserve_probing(Emitter *emitter, int32_t depth) {
  const Layout *layout = emitter->target_data;
  int32_t interval = layout->probe_interval, bytes = layout->reserved / interval * interval;
  if (bytes / interval <= MOST_UNROLLED_PROBES) {
    for (int32_t done = interval; done <= bytes; done += interval) {
      lower_stack_pointer(emitter, interval);
      note_stack_depth(emitter, depth + done);
      probe(emitter);
    }
    return bytes;
  }
  /* While the stack pointer moves, the unwinder goes by where it will stop. */
  x86_encode(emitter, FORM_LEAQ_M_R64, R11, at_offset(RSP, -bytes), 0);
  if (!layout->has_frame_pointer)
    emit_unwind(emitter, UNWIND_FRAME, dwarf_column(R11), depth + bytes);
  Label again = emit_new_label(emitter);
  emit_label(emitter, again);
  lower_stack_pointer(emitter, interval);
  probe(emitter);
  x86_encode(emitter, FORM_CMPQ_RM64_R64, RSP, in_register(R11), 0);
  emit_branch(emitter, CONDITION_NOT_EQUAL, again);
  if (!layout->has_frame_pointer) emit_unwind(emitter, UNWIND_FRAME, DWARF_RSP, depth + bytes);
  return bytes;
}

static void reserve_locals(Emitter *emitter) {
  const Layout *layout = emitter->target_data;
  int32_t depth = pushed_bytes(layout->saved_count), left = layout->reserved;
  if (layout->probe_interval) left -= reserve_probing(emitter, depth);
  if (!left) return;
  if (left == 8)
    x86_encode_plain(emitter, FORM_PUSHQ_O64, RAX, 0);
  else
    lower_stack_pointer(emitter, left);
  note_stack_depth(emitter, depth + layout->reserved);
}

static void align_stack_pointer(Emitter *emitter) {
  const Layout *layout = emitter->target_data;
  Register aligned = layout->probe_interval ? R11 : RSP;
  if (aligned != RSP) x86_encode(emitter, FORM_MOVQ_RM64_R64, aligned, in_register(RSP), 0);
  int64_t mask = -((int64_t)1 << layout->stack_alignment_log2);
  x86_encode_on(emitter, FORM_ANDQ_IMM32_RM64, in_register(aligned), mask);
  if (aligned != RSP) descend_probing(emitter, aligned, 0);
}

void x86_begin_frame(Emitter *emitter) {
  Layout *layout = ARENA_ZEROED(emitter->function->scratch, Layout, 1);
  emitter->target_data = layout;
  lay_out(emitter, layout);

  if (!(symbol_at(emitter->module, emitter->function->symbol)->flags & SYMBOL_NO_BRANCH_CHECK))
    x86_encode_landing(emitter);
  for (unsigned index = 0; index < layout->saved_count; index++) {
    x86_encode_plain(emitter, FORM_PUSHQ_O64, layout->saved[index], 0);
    note_stack_depth(emitter, pushed_bytes(index + 1));
    if (index == 0 && layout->has_frame_pointer) {
      emit_unwind(emitter, UNWIND_FRAME_OFFSET, 0, pushed_bytes(1));
      emit_unwind(emitter, UNWIND_SAVED, DWARF_RBP, -pushed_bytes(1));
      x86_encode(emitter, FORM_MOVQ_RM64_R64, RBP, in_register(RSP), 0);
      emit_unwind(emitter, UNWIND_FRAME, DWARF_RBP, pushed_bytes(1));
    }
  }
  reserve_locals(emitter);
  for (unsigned index = layout->has_frame_pointer; index < layout->saved_count; index++)
    emit_unwind(emitter, UNWIND_SAVED, dwarf_column(layout->saved[index]),
                -pushed_bytes(index + 1));
  if (layout->stack_alignment_log2 > STACK_ALIGNMENT_LOG2) align_stack_pointer(emitter);

  const CallState *calls = emitter->function->frame->target_data;
  if (calls->has_variadic) save_variadic_registers(emitter, calls);
}

static bool has_frame(const Layout *layout) { return layout->saved_count || layout->reserved; }

void x86_end_frame(Emitter *emitter) {
  const Layout *layout = emitter->target_data;
  if (!has_frame(layout)) return;
  emit_unwind(emitter, UNWIND_REMEMBER_STATE, 0, 0);
  if (layout->moves_stack_pointer) {
    Location lowest_push = frame_location(emitter, -pushed_bytes(layout->saved_count));
    x86_encode(emitter, FORM_LEAQ_M_R64, RSP, lowest_push, 0);
  } else if (layout->reserved) {
    x86_encode_on(emitter, FORM_ADDQ_IMM32_RM64, in_register(RSP), layout->reserved);
    note_stack_depth(emitter, pushed_bytes(layout->saved_count));
  }
  for (unsigned index = layout->saved_count; index-- > 0;) {
    x86_encode_plain(emitter, FORM_POPQ_O64, layout->saved[index], 0);
    note_stack_depth(emitter, pushed_bytes(index));
  }
  if (layout->has_frame_pointer) emit_unwind(emitter, UNWIND_FRAME, DWARF_RSP, pushed_bytes(0));
}

void x86_resume_frame(Emitter *emitter) {
  if (has_frame(emitter->target_data)) emit_unwind(emitter, UNWIND_RESTORE_STATE, 0, 0);
}

/* The block takes the place of the outgoing arguments, which move below it. */
void x86_grow_stack(Emitter *emitter, Register result, Register size, int64_t alignment) {
  const Layout *layout = emitter->target_data;
  int64_t least = (int64_t)1 << layout->stack_alignment_log2;
  x86_encode(emitter, FORM_LEAQ_M_R64, result, at_offset(RSP, layout->outgoing), 0);
  x86_encode(emitter, FORM_SUBQ_RM64_R64, result, in_register(size), 0);
  x86_encode_on(emitter, FORM_ANDQ_IMM32_RM64, in_register(result),
                alignment > least ? -alignment : -least);
  if (!layout->probe_interval) {
    x86_encode(emitter, FORM_LEAQ_M_R64, RSP, at_offset(result, -layout->outgoing), 0);
    return;
  }
  descend_probing(emitter, result, -layout->outgoing);
  x86_encode(emitter, FORM_LEAQ_M_R64, result, at_offset(RSP, layout->outgoing), 0);
}
