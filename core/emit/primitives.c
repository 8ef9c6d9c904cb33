/* What a template can ask and do beyond writing instructions. lua/ldag/target/primitives.lua lists
   each with its meaning. */
#include "core/emit/expansion.h"
#include "core/graph/access.h"
#include "core/support/bits.h"
#include "core/target/convention.h"
#include <inttypes.h>

static Register register_at(const Emitter *emitter, int64_t value) {
  if ((uint64_t)value >= emitter->module->target->tables->register_count)
    template_fail(emitter, "%" PRId64 " is no register", value);
  return (Register)value;
}

Reference template_reference(const Emitter *emitter, int64_t value) {
  Reference reference = value_reference(value);
  if (!value_is_reference(value) || !emit_knows(emitter, reference))
    template_fail(emitter, "%" PRId64 " is no symbol or label", value);
  return reference;
}

/* `pattern` with a name in place of each `%s`. */
static const char *with_name(Emitter *emitter, const char *pattern, Reference reference,
                             int64_t addend) {
  if (!emitter->listing) return "";
  Buffer text = {.arena = emitter->function->scratch};
  for (const char *mark; (mark = strstr(pattern, "%s")); pattern = mark + 2) {
    buffer_append(&text, pattern, (size_t)(mark - pattern));
    buffer_text(&text, emit_name(emitter, reference));
    if (addend) buffer_format(&text, "%+" PRId64, addend);
  }
  buffer_text(&text, pattern);
  return buffer_string(&text);
}

const char *template_relocate(Emitter *emitter, unsigned relocation, int64_t symbol,
                              int64_t addend) {
  const RelocationForm *form = &emitter->encoder->relocations[relocation];
  Reference reference = template_reference(emitter, symbol);
  const char *text = with_name(emitter, emitter->encoder->text + form->text, reference, addend);
  if (form->aim == AIM_ANCHOR) {
    if (reference.kind != REFERENCE_LABEL) template_fail(emitter, "the relocation needs a label");
    reference.kind = REFERENCE_ANCHOR;
  }
  emit_relocation(emitter, emitter->code.size, form->type, reference, addend);
  return text;
}

/* NULL for anything else. */
static const Symbol *symbol_of(const Emitter *emitter, int64_t value) {
  Reference reference = template_reference(emitter, value);
  return reference.kind == REFERENCE_SYMBOL ? symbol_at(emitter->module, reference.index) : NULL;
}

static const MachineInstruction *current(const Emitter *emitter) {
  const MachineInstruction *instruction = emitter->expansion->instruction;
  if (!instruction) template_fail(emitter, "the prologue is no instruction");
  return instruction;
}

static SavedRegister saved_at(const Emitter *emitter, int64_t index) {
  const FrameLayout *frame = &emitter->expansion->frame;
  if ((uint64_t)index >= frame->saved.count)
    template_fail(emitter, "there is no saved register %" PRId64, index);
  return frame->saved.items[index];
}

static int64_t scratch_address(Emitter *emitter) {
  uint32_t slot = emitter->function->frame->scratch_slot;
  if (!slot) template_fail(emitter, "the instruction lacks the property 'uses_scratch'");
  return frame_slot_address(emitter, slot - 1);
}

static int64_t jump_table(Emitter *emitter) {
  const MachineInstruction *instruction = current(emitter);
  const MachineBlock *block = emitter->expansion->block;
  if (!block->has_table || instruction != &block->instructions[block->count - 1])
    template_fail(emitter, "the instruction has no jump table");
  return value_of_reference(emit_jump_table(emitter, block, instruction));
}

static int64_t unwind(Emitter *emitter, Unwind kind, int64_t which, int64_t offset) {
  Expansion *expansion = emitter->expansion;
  if (expansion->is_leaving && !expansion->has_remembered) {
    emit_unwind(emitter, UNWIND_REMEMBER_STATE, 0, 0);
    expansion->has_remembered = true;
  }
  const uint8_t *columns = emitter->encoder->register_columns;
  if (kind == UNWIND_IN_REGISTER) offset = columns[register_at(emitter, offset)];
  emit_unwind(emitter, kind, columns[register_at(emitter, which)], offset);
  return 0;
}

static bool guard_is_at(const Emitter *emitter, const char *name) {
  const char *stated = emitter->module->flags.guard.base_register;
  return !stated || !strcmp(stated, name);
}

static _Noreturn void refuse_guard(const Emitter *emitter) {
  const StackGuard *guard = &emitter->module->flags.guard;
  const char *place = guard->symbol ? guard->symbol : guard->base_register;
  function_fail(emitter->function, "a stack protector's guard at '%s' is not supported",
                place ? place : "the thread pointer");
}

static int64_t about_module(Emitter *emitter, unsigned primitive, const int64_t *arguments) {
  const ModuleFlags *flags = &emitter->module->flags;
  const Symbol *own = symbol_at(emitter->module, emitter->function->symbol);
  const char *texts = emitter->encoder->text;
  switch (primitive) {
  case PRIMITIVE_IN_MEMORY: return emitter->in_memory;
  case PRIMITIVE_FOR_KERNEL: return flags->code_model == CODE_MODEL_KERNEL;
  case PRIMITIVE_PROTECTS_BRANCHES: return flags->protects_branches;
  case PRIMITIVE_PROTECTS_RETURNS: return flags->protects_returns;
  case PRIMITIVE_PROTECTS_LEAVES: return flags->protects_leaves;
  case PRIMITIVE_CHECKS_ENTRY: return !(own->flags & SYMBOL_NO_BRANCH_CHECK);
  case PRIMITIVE_GUARD_OFFSET: return flags->guard.has_offset ? flags->guard.offset : arguments[0];
  case PRIMITIVE_GUARD_IS_AT: return guard_is_at(emitter, texts + arguments[0]);
  case PRIMITIVE_GUARD_SYMBOL:
    if (!flags->guard.symbol) return VALUE_ABSENT;
    return value_of_reference(emit_external(emitter, flags->guard.symbol));
  case PRIMITIVE_REFUSE_GUARD: refuse_guard(emitter);
  case PRIMITIVE_FAIL: function_fail(emitter->function, "%s", texts + arguments[0]);
  case PRIMITIVE_EXTERNAL: return value_of_reference(emit_external(emitter, texts + arguments[0]));
  case PRIMITIVE_SELF:
    return value_of_reference((Reference){REFERENCE_SYMBOL, emitter->function->symbol});
  case PRIMITIVE_SYMBOL_OTHER: emit_symbol_other(emitter, (unsigned)arguments[0]); return 0;
  default:
    REQUIRE(emitter->context, primitive == PRIMITIVE_DIRECTIVE);
    emit_text(
        emitter, "\t%s\n",
        with_name(emitter, texts + arguments[0], template_reference(emitter, arguments[1]), 0));
    return 0;
  }
}

static int64_t about_frame(Emitter *emitter, unsigned primitive, const int64_t *arguments) {
  const FrameLayout *frame = &emitter->expansion->frame;
  switch (primitive) {
  case PRIMITIVE_FRAME_SIZE: return frame->size;
  case PRIMITIVE_FRAME_SAVED_BYTES: return frame->saved_bytes;
  case PRIMITIVE_FRAME_FIXED_BYTES: return frame->fixed_bytes;
  case PRIMITIVE_FRAME_BASE: return frame->base;
  case PRIMITIVE_FRAME_HAS_POINTER: return emitter->function->frame->uses_frame_pointer;
  case PRIMITIVE_FRAME_POINTER_OFFSET: return frame->pointer_offset;
  case PRIMITIVE_FRAME_MOVES: return frame->moves;
  case PRIMITIVE_FRAME_ALIGNMENT: return (int64_t)1 << emitter->function->frame->alignment_log2;
  case PRIMITIVE_FRAME_CALLS: return frame->calls;
  case PRIMITIVE_FRAME_CALLS_INDIRECTLY: return frame_surveyed(emitter)->calls_indirectly;
  case PRIMITIVE_FRAME_USES_SYMBOLS: return frame_surveyed(emitter)->uses_symbols;
  case PRIMITIVE_FRAME_PROBE_INTERVAL: return emit_probe_interval(emitter);
  case PRIMITIVE_FRAME_SAVED_COUNT: return frame->saved.count;
  case PRIMITIVE_FRAME_SCRATCH: return scratch_address(emitter);
  case PRIMITIVE_SAVED: return saved_at(emitter, arguments[0]).which;
  case PRIMITIVE_SAVED_OFFSET: return saved_at(emitter, arguments[0]).offset;
  case PRIMITIVE_IS_SAVED:
    return (bool)(frame->saved_set >> register_at(emitter, arguments[0]) & 1);
  case PRIMITIVE_CFI_DEF_CFA: return unwind(emitter, UNWIND_FRAME, arguments[0], arguments[1]);
  case PRIMITIVE_CFI_DEF_CFA_OFFSET: return unwind(emitter, UNWIND_FRAME_OFFSET, 0, arguments[0]);
  case PRIMITIVE_CFI_OFFSET: return unwind(emitter, UNWIND_SAVED, arguments[0], arguments[1]);
  case PRIMITIVE_CFI_REGISTER:
    return unwind(emitter, UNWIND_IN_REGISTER, arguments[0], arguments[1]);
  case PRIMITIVE_CFI_NEGATE_RA_STATE: return unwind(emitter, UNWIND_NEGATE_SIGNED, 0, 0);
  case PRIMITIVE_CFI_RESTORE: return unwind(emitter, UNWIND_RESTORED, arguments[0], 0);
  default: return about_module(emitter, primitive, arguments);
  }
}

static int64_t about_symbol(Emitter *emitter, unsigned primitive, int64_t value) {
  const Symbol *symbol = symbol_of(emitter, value);
  switch (primitive) {
  case PRIMITIVE_IS_LOCAL: return !symbol || symbol_is_local(emitter->module, symbol);
  case PRIMITIVE_IS_FAR: return symbol && symbol_is_far(emitter->module, symbol);
  case PRIMITIVE_IS_INTERNAL:
    return !symbol || symbol->linkage == LINKAGE_INTERNAL || symbol->linkage == LINKAGE_PRIVATE;
  case PRIMITIVE_IS_OWN_FUNCTION: return symbol && symbol_is_own_function(symbol);
  default: return (int64_t)1 << (symbol ? symbol->alignment_log2 : 2);
  }
}

static int64_t about_next(Emitter *emitter, unsigned primitive, const int64_t *arguments) {
  const MachineInstruction *own = current(emitter), *next = expand_next(emitter);
  if (primitive == PRIMITIVE_REPEATS)
    return next && next->op == own->op &&
           (opcode_is_selected(own->op) || next->attribute == own->attribute);
  if (primitive == PRIMITIVE_NEXT_IS)
    return next && opcode_is_selected(next->op) &&
           !strcmp(target_instruction(emitter->module->target, next->op)->name,
                   emitter->encoder->text + arguments[0]);
  if (!next) template_fail(emitter, "no instruction comes next");
  if (primitive == PRIMITIVE_TAKE_NEXT) return emitter->expansion->takes_next = true;
  if ((uint64_t)arguments[0] > next->operand_count)
    template_fail(emitter, "the next instruction has no operand %" PRId64, arguments[0]);
  return arguments[0] ? expand_operand(emitter, &next->operands[arguments[0] - 1]) : next->result;
}

static unsigned width_at(const Emitter *emitter, int64_t bits) {
  if (bits < 1 || bits > 64) template_fail(emitter, "%" PRId64 " is no width", bits);
  return (unsigned)bits;
}

int64_t template_primitive(Emitter *emitter, unsigned primitive, const int64_t *arguments) {
  const Expansion *expansion = emitter->expansion;
  const RegisterClass *classes = emitter->module->target->tables->classes;
  switch (primitive) {
  case PRIMITIVE_FITS: return fits_signed(arguments[0], width_at(emitter, arguments[1]));
  case PRIMITIVE_SIGNED:
    return sign_extend((uint64_t)arguments[0], width_at(emitter, arguments[1]));
  case PRIMITIVE_TRAILING_ZEROS: return trailing_zeros((uint64_t)arguments[0]);
  case PRIMITIVE_POPCOUNT: return __builtin_popcountll((uint64_t)arguments[0]);
  case PRIMITIVE_BASE: return arguments[0] & 255;
  case PRIMITIVE_DISPLACEMENT: return arguments[0] >> 8;
  case PRIMITIVE_AT: return value_of_address(register_at(emitter, arguments[0]), arguments[1]);
  case PRIMITIVE_IS_SYMBOL: return value_is_reference(arguments[0]);
  case PRIMITIVE_IS_ABSENT: return arguments[0] == VALUE_ABSENT;
  case PRIMITIVE_NUMBER:
    return emitter->encoder->register_numbers[register_at(emitter, arguments[0])];
  case PRIMITIVE_IN_CLASS:
    return (bool)(classes[arguments[1]].members >> register_at(emitter, arguments[0]) & 1);
  case PRIMITIVE_IS_LOCAL:
  case PRIMITIVE_IS_FAR:
  case PRIMITIVE_IS_INTERNAL:
  case PRIMITIVE_IS_OWN_FUNCTION:
  case PRIMITIVE_ALIGNMENT: return about_symbol(emitter, primitive, arguments[0]);
  case PRIMITIVE_ORDERING: return access_ordering(current(emitter)->attribute);
  case PRIMITIVE_BITS: return access_bits(current(emitter)->attribute);
  case PRIMITIVE_VARIANT: return current(emitter)->variant;
  case PRIMITIVE_SWAPPED: return current(emitter)->swapped;
  case PRIMITIVE_FLAGS_LIVE: return current(emitter)->flags_live;
  case PRIMITIVE_IS_UNTRACKED: return (current(emitter)->attribute & SITE_IS_UNTRACKED) != 0;
  case PRIMITIVE_RETURNS_TWICE: return (current(emitter)->attribute & SITE_RETURNS_TWICE) != 0;
  case PRIMITIVE_EXTENDED_RESULTS: return current(emitter)->attribute >> SITE_EXTENDED_RESULTS & 3;
  case PRIMITIVE_PASSES: return current(emitter)->attribute >> (SITE_CLASSES + arguments[0]) & 1;
  case PRIMITIVE_REPEATS:
  case PRIMITIVE_NEXT_IS:
  case PRIMITIVE_NEXT:
  case PRIMITIVE_TAKE_NEXT: return about_next(emitter, primitive, arguments);
  case PRIMITIVE_LABEL: return expansion->label;
  case PRIMITIVE_WHEN: return expansion->when;
  case PRIMITIVE_JUMP_TABLE: return jump_table(emitter);
  case PRIMITIVE_NEW_LABEL:
    return value_of_reference((Reference){REFERENCE_LABEL, emit_new_label(emitter)});
  case PRIMITIVE_PLACE_LABEL: emit_label(emitter, value_reference(arguments[0]).index); return 0;
  default: return about_frame(emitter, primitive, arguments);
  }
}
