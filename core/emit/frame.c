/* Lays out a stack frame as the target's description declares. The templates `enter` and `leave`
   then write its code. From the caller's stack pointer down:

     the return address, where a call pushes it
     argument registers, where `va_arg` looks for them next to the stack arguments
     saved registers
     locals and spills
     dynamic allocations
     outgoing arguments
     the header, where the convention has one       <- the stack pointer

   A function that calls nothing keeps its frame in the red zone, below the stack pointer. */
#include "core/emit/expansion.h"
#include "core/support/bits.h"
#include "core/target/convention.h"

static void survey_instruction(FrameLayout *layout, const MachineInstruction *instruction) {
  if (instruction->op == OP_ABI_CALL && instruction->operands[0].kind != MACHINE_SYMBOL)
    layout->calls_indirectly = true;
  if (instruction->op == OP_ABI_ASSEMBLY) layout->uses_symbols = true;
  for (unsigned index = 0; index < instruction->operand_count; index++)
    if (instruction->operands[index].kind == MACHINE_SYMBOL) layout->uses_symbols = true;
}

const FrameLayout *frame_surveyed(const Emitter *emitter) {
  FrameLayout *layout = &emitter->expansion->frame;
  const MachineFunction *machine = emitter->machine;
  const MachineBlock *end = machine->blocks + machine->block_count;
  for (const MachineBlock *block = machine->blocks; !layout->is_surveyed && block < end; block++) {
    layout->uses_symbols |= block->has_table;
    for (uint32_t index = 0; index < block->count; index++)
      survey_instruction(layout, &block->instructions[index]);
  }
  layout->is_surveyed = true;
  return layout;
}

static void place_saves(const Emitter *emitter, FrameLayout *layout) {
  const TargetTables *tables = emitter->module->target->tables;
  const FrameRules *rules = emitter->encoder->frame;
  const Frame *frame = emitter->function->frame;
  RegisterSet saved = emitter->machine->written & tables->callee_saved;
  if (frame->uses_frame_pointer) saved |= REGISTER_BIT(tables->frame_pointer);
  if (rules->link_register != NO_REGISTER &&
      (layout->calls || frame->uses_frame_pointer ||
       emitter->machine->written & REGISTER_BIT(rules->link_register)))
    saved |= REGISTER_BIT(rules->link_register);
  layout->saved_set = saved;

  int32_t depth = emitter->encoder->entry_frame_offset + (int32_t)frame->home_bytes;
  layout->pointer_offset = rules->pointer_offset - depth;
  for (const SaveGroup *group = rules->saves; saved && group < rules->saves + rules->save_count;
       group++) {
    for (unsigned index = 0; group->bytes && index < group->count; index++) {
      Register which = group->registers[index];
      if (!(saved & REGISTER_BIT(which))) continue;
      saved ^= REGISTER_BIT(which);
      depth = (int32_t)align_up((uint64_t)depth, group->bytes) + group->bytes;
      LIST_PUSH(emitter->function->scratch, layout->saved, (SavedRegister){which, -depth});
    }
  }
  layout->saved_bytes = depth;
}

static void use_red_zone(const Emitter *emitter, FrameLayout *layout) {
  const FrameRules *rules = emitter->encoder->frame;
  const Function *function = emitter->function;
  /* Inline assembly may push. */
  bool is_forbidden = function->frame->has_assembly ||
                      symbol_at(emitter->module, function->symbol)->flags & SYMBOL_NO_RED_ZONE;
  int32_t room = is_forbidden ? 0 : rules->red_zone, needed = layout->size;
  if (rules->shares_red_zone) {
    int32_t interval = emit_probe_interval(emitter);
    if (interval && needed - layout->saved_bytes >= interval) return;
    layout->size = needed - room > layout->saved_bytes ? needed - room : layout->saved_bytes;
  } else if (!function->frame->uses_frame_pointer && needed - layout->fixed_bytes <= room) {
    layout->size = 0;
  }
}

static bool calls_at_most_last(const Target *target, const MachineBlock *block) {
  for (uint32_t index = 0; index < block->count; index++) {
    Opcode op = block->instructions[index].op;
    if (op == OP_ABI_CALL ? block->exit != EXIT_NONE || index + 1 < block->count
                          : opcode_is_selected(op) &&
                                target_instruction(target, op)->properties & INSTRUCTION_CALLS)
      return false;
  }
  return true;
}

/* A helper whose checks call `abort` needs no frame on the way that returns. */
static bool only_calls_dead_ends(const Emitter *emitter) {
  const Function *function = emitter->function;
  const Frame *frame = function->frame;
  if (!emitter->encoder->roles[ROLE_DEAD_END] || frame->uses_frame_pointer || frame->has_assembly ||
      frame->outgoing_bytes || frame->home_bytes || frame->alignment_log2 > STACK_ALIGNMENT_LOG2)
    return false;
  for (uint32_t slot = 0; slot < function->slots.count; slot++)
    if (function->slots.items[slot].kind != SLOT_UNUSED) return false;
  for (uint32_t index = 0; index < emitter->machine->block_count; index++)
    if (!calls_at_most_last(emitter->module->target, &emitter->machine->blocks[index]))
      return false;
  return true;
}

void frame_lay_out(Emitter *emitter) {
  const TargetTables *tables = emitter->module->target->tables;
  const FrameRules *rules = emitter->encoder->frame;
  const Frame *frame = emitter->function->frame;
  FrameLayout *layout = &emitter->expansion->frame;
  layout->calls = frame->has_calls && !only_calls_dead_ends(emitter);
  place_saves(emitter, layout);
  layout->moves = frame->has_dynamic_alloca || frame->alignment_log2 > STACK_ALIGNMENT_LOG2;
  bool is_leaf = !layout->calls && !layout->moves;

  uint64_t start = align_up(tables->convention->header + frame->outgoing_bytes,
                            (uint64_t)1 << frame->alignment_log2);
  unsigned alignment_log2 = is_leaf ? rules->leaf_alignment_log2 : STACK_ALIGNMENT_LOG2;
  uint64_t end = emit_place_slots(emitter, start, &alignment_log2);
  REQUIRE(emitter->context, alignment_log2 <= STACK_ALIGNMENT_LOG2);
  if (end > rules->max_bytes || frame->incoming_bytes > rules->max_bytes - end)
    function_fail(emitter->function, "the stack frame is larger than %u bytes", rules->max_bytes);
  layout->fixed_bytes = (int32_t)start;
  layout->size = (int32_t)align_up(end + (uint64_t)layout->saved_bytes, 1U << alignment_log2);
  emitter->locals_from_frame = -layout->size;
  if (is_leaf) use_red_zone(emitter, layout);

  if (rules->pointer_at_bottom) layout->pointer_offset = -layout->size;
  bool counts_from_pointer = rules->pointer_at_bottom ? frame->uses_frame_pointer : layout->moves;
  layout->base = counts_from_pointer ? tables->frame_pointer : emitter->encoder->stack_pointer;
}

int64_t frame_slot_address(const Emitter *emitter, uint32_t slot) {
  const FrameLayout *layout = &emitter->expansion->frame;
  const Slot *entry = &emitter->function->slots.items[slot];
  Register stack_pointer = emitter->encoder->stack_pointer;
  if (entry->kind == SLOT_OUTGOING) return value_of_address(stack_pointer, entry->offset);
  int64_t offset = entry->offset;
  if (entry->kind != SLOT_INCOMING) offset += emitter->locals_from_frame;
  offset += layout->base == stack_pointer ? layout->size : -layout->pointer_offset;
  return value_of_address(layout->base, offset);
}
