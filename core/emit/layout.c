/* Emits one function: has the target encode its blocks, sizes the branches, and copies the result
   into its section.

   Branches start at their shortest and only grow, so the sizing ends. A chain of branches that each
   push the next out of reach would take a round apiece, so after a few all take their longest form.
 */
#include "core/emit/internal.h"
#include "core/support/bits.h"
#include "core/target/convention.h"
#include <elf.h>

enum { SIZING_ROUNDS = 12, FARTHEST_BRANCH = 1 << 24 };

static void encode_exit(Emitter *emitter, const MachineBlock *block, Label next) {
  if (block->exit == EXIT_NONE || block->exit == EXIT_INDIRECT) return;
  Label otherwise = block->targets[0];
  if (block->exit == EXIT_BRANCH && block->targets[0] != block->targets[1]) {
    bool when = block->targets[1] == next || (block->targets[0] != next && !block->second_likelier);
    lines_mark_instruction(emitter, block, block->count - 1);
    expand_branch(emitter, &block->instructions[block->count - 1], when, block->targets[!when]);
    otherwise = block->targets[when];
  }
  if (otherwise == next) return;
  if (UNLIKELY(emitter->state->rows.count)) lines_mark_jump(emitter, block);
  emit_branch(emitter, BRANCH_ALWAYS, otherwise);
}

/* What leads to a block that branch protection may have to mark. */
enum { ENTERED_BY_TABLE = 1, ENTERED_BY_UNWINDER = 2 };

/* By label; or NULL if that does not matter. */
static const uint8_t *find_entries(const Emitter *emitter) {
  const MachineFunction *machine = emitter->machine;
  if (!emitter->module->flags.protects_branches) return NULL;
  uint8_t *entries = ARENA_ZEROED(emitter->function->scratch, uint8_t, machine->label_count);
  for (uint32_t index = 0; index < machine->block_count; index++) {
    const MachineBlock *block = &machine->blocks[index];
    for (uint32_t edge = 0; block->has_table && edge < block->target_count; edge++)
      entries[block->targets[edge]] |= ENTERED_BY_TABLE;
    if (block->exit == EXIT_INVOKE) entries[block->targets[1]] |= ENTERED_BY_UNWINDER;
  }
  return entries;
}

static void encode_blocks(Emitter *emitter) {
  const MachineFunction *machine = emitter->machine;
  const Encoder *encoder = emitter->state->output->encoder;
  Function *function = emitter->function;
  LIST_RESERVE(function->scratch, emitter->state->labels, machine->label_count + 8);
  while (emitter->state->labels.count < machine->label_count) emit_new_label(emitter);
  if (function_has_locations(function)) lines_begin(emitter);
  const uint8_t *entries = find_entries(emitter);
  bool has_handlers = function->frame->handlers;
  if (has_handlers) exceptions_begin(emitter);
  expand_begin(emitter);
  for (uint32_t i = 0; i < machine->block_count; i++) {
    const MachineBlock *block = &machine->blocks[i];
    if (block->hot_loop_head && encoder->loop_alignment_log2) emit_branch(emitter, 0, NO_LABEL);
    emit_label(emitter, block->label);
    if (block->label < function->blocks.count && block_at(function, block->label)->address_taken)
      expand_landing(emitter, false);
    else if (entries && entries[block->label])
      expand_landing(emitter, entries[block->label] == ENTERED_BY_TABLE);
    uint32_t count = machine_body_count(block);
    for (uint32_t k = 0; k < count;) {
      lines_mark_instruction(emitter, block, k);
      k += expand_instruction(emitter, block, &block->instructions[k]);
    }
    if (has_handlers) exceptions_end_block(emitter, block);
    encode_exit(emitter, block, i + 1 < machine->block_count ? block[1].label : NO_LABEL);
  }
  if (has_handlers) exceptions_end(emitter);
  /* A block that cannot be reached has no code, but its address may still be asked for. */
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++)
    if (block_at(function, block)->address_taken &&
        emitter->state->labels.items[block].offset == UINT32_MAX)
      emit_label(emitter, block);
  if (emitter->code.size > INT32_MAX / 2) function_fail(function, "the code is too large");
}

static int64_t branch_distance(const EmitterState *state, const Gap *gap) {
  return (int64_t)spot_address(state, state->labels.items[gap->label]) -
         (gap->offset + gap->end - gap->size);
}

static void sum_gaps(EmitterState *state, uint64_t start) {
  uint64_t alignment = (uint64_t)1 << state->output->encoder->loop_alignment_log2;
  uint32_t total = 0;
  for (Gap *gap = state->gaps.items, *end = gap + state->gaps.count; gap < end; gap++) {
    if (gap->label == NO_LABEL)
      gap->size = (uint32_t)(-(start + gap->offset + total) & (alignment - 1));
    gap->end = total += gap->size;
  }
}

static void size_gaps(const Emitter *emitter, uint64_t start) {
  EmitterState *state = emitter->state;
  if (!state->gaps.count) return;
  Gap *first = state->gaps.items, *end = first + state->gaps.count;
  for (Gap *gap = first; gap < end; gap++) {
    if (gap->label == NO_LABEL) continue;
    REQUIRE(emitter->context, state->labels.items[gap->label].offset != UINT32_MAX);
    gap->size = expand_branch_size(emitter, gap->condition, 0);
  }
  for (unsigned round = 0, grown = 1; grown; round++) {
    sum_gaps(state, start);
    grown = 0;
    for (Gap *gap = first; gap < end; gap++) {
      if (gap->label == NO_LABEL) continue;
      /* One within an instruction stays short: a far form may need a register that it uses. */
      bool gives_up = round == SIZING_ROUNDS && gap->label < emitter->machine->label_count;
      gives_up |= UNLIKELY(state->assembly_offsets.count) && gap_crosses_assembly(state, gap);
      int64_t distance = gives_up ? FARTHEST_BRANCH : branch_distance(state, gap);
      unsigned size = expand_branch_size(emitter, gap->condition, distance);
      if (size > gap->size) gap->size = grown = size;
    }
  }
}

static void copy_code(Emitter *emitter, Buffer *section) {
  const EmitterState *state = emitter->state;
  size_t copied = 0;
  for (uint32_t i = 0; i < state->gaps.count; i++) {
    const Gap *gap = &state->gaps.items[i];
    buffer_append(section, emitter->code.bytes + copied, gap->offset - copied);
    copied = gap->offset;
    uint8_t *room = (uint8_t *)buffer_reserve(section, gap->size);
    if (gap->label == NO_LABEL)
      expand_fill(emitter->module->target, room, gap->size);
    else
      expand_encode_branch(emitter, room, gap->condition, branch_distance(state, gap), gap->size);
    section->size += gap->size;
  }
  buffer_append(section, emitter->code.bytes + copied, emitter->code.size - copied);
}

static uint64_t label_offset(const EmitterState *state, const Definition *definition, Label label) {
  return definition->offset + spot_address(state, state->labels.items[label]);
}

static void write_jump_tables(Emitter *emitter, const Definition *definition) {
  EmitterState *state = emitter->state;
  Output *output = state->output;
  Object *object = &output->object;
  for (uint32_t i = 0; i < state->tables.count; i++) {
    TableUse *use = &state->tables.items[i];
    uint32_t section = use->section =
        section_of_tables(object, emitter->function->symbol, ".rodata");
    use->offset = object_align(object, section, 2);
    buffer_fill(&object->sections.items[section].bytes, 0, 4 * (size_t)use->table.count);
    const char *name = emit_name(emitter, (Reference){REFERENCE_JUMP_TABLE, i});
    if (output->listing) {
      listing_section(&state->table_text, object, section);
      buffer_format(&state->table_text, "\t.p2align 2\n%s:\n", name);
    }
    for (uint64_t k = 0; k < use->table.count; k++) {
      Label label = use->targets[use->table.entries[k]];
      object_relocate(object, section,
                      (Relocation){use->offset + 4 * k,
                                   (int64_t)(label_offset(state, definition, label) + 4 * k),
                                   output->encoder->relocation_relative32, 0, definition->section});
      if (output->listing)
        buffer_format(&state->table_text, "\t.long %s-%s\n",
                      emit_name(emitter, (Reference){REFERENCE_LABEL, label}), name);
    }
  }
}

static void write_relocations(const Emitter *emitter, const Definition *definition) {
  const EmitterState *state = emitter->state;
  Output *output = state->output;
  Spot spot = {0, 0};
  for (uint32_t i = 0; i < state->fixups.count; i++) {
    const Fixup *fixup = &state->fixups.items[i];
    uint32_t index = fixup->reference.index;
    spot.offset = fixup->offset;
    while (spot.gaps < state->gaps.count && state->gaps.items[spot.gaps].offset <= spot.offset)
      spot.gaps++;
    Relocation relocation = {definition->offset + spot_address(state, spot), fixup->addend,
                             fixup->type, 0, 0};
    switch (fixup->reference.kind) {
    case REFERENCE_SYMBOL: relocation.symbol = index; break;
    case REFERENCE_ANCHOR:
    case REFERENCE_LABEL:
      if (fixup->reference.kind == REFERENCE_ANCHOR) relocation.type |= RELOCATION_ANCHORED;
      relocation.section = definition->section;
      relocation.addend += (int64_t)label_offset(state, definition, index);
      break;
    case REFERENCE_POOL:
      relocation.section = output->pool.items[index].section;
      relocation.addend += (int64_t)output->pool.items[index].offset;
      break;
    case REFERENCE_JUMP_TABLE:
      relocation.section = state->tables.items[index].section;
      relocation.addend += (int64_t)state->tables.items[index].offset;
      break;
    }
    object_relocate(&output->object, definition->section, relocation);
  }
}

static const uint32_t *block_offsets(const Emitter *emitter) {
  const Function *function = emitter->function;
  const EmitterState *state = emitter->state;
  uint32_t *offsets = NULL;
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    if (!block_at(function, block)->address_taken) continue;
    if (!offsets)
      offsets = ARENA_ZEROED(state->output->object.arena, uint32_t, function->blocks.count);
    offsets[block] = spot_address(state, state->labels.items[block]);
  }
  return offsets;
}

static void print_function(Emitter *emitter, const Definition *definition,
                           unsigned alignment_log2) {
  const EmitterState *state = emitter->state;
  const Output *output = state->output;
  Buffer *listing = output->listing;
  SymbolId symbol = emitter->function->symbol;
  listing_section(listing, &output->object, definition->section);
  listing_declare(listing, emitter->module, symbol);
  buffer_format(listing, "\t.p2align %u\n", alignment_log2);
  const Symbol *record = symbol_at(emitter->module, symbol);
  if (record->has_type_signature)
    buffer_format(listing, "\t.fill %u\n\t.4byte %u, %u\n",
                  -(unsigned)sizeof record->type_signature & ((1U << alignment_log2) - 1),
                  record->type_signature[0], record->type_signature[1]);
  listing_about(listing, emitter->module, symbol, "%s:\n\t.cfi_startproc\n");
  size_t copied = 0;
  for (uint32_t i = 0; i < state->gaps.count; i++) {
    const Gap *gap = &state->gaps.items[i];
    buffer_append(listing, state->text.bytes + copied, gap->text_offset - copied);
    copied = gap->text_offset;
    if (gap->label == NO_LABEL)
      buffer_format(listing, "\t.p2align %u\n", output->encoder->loop_alignment_log2);
    else
      expand_print_branch(emitter, listing, gap->condition,
                          emit_name(emitter, (Reference){REFERENCE_LABEL, gap->label}), gap->size);
  }
  buffer_append(listing, state->text.bytes + copied, state->text.size - copied);
  listing_about(listing, emitter->module, symbol, "\t.cfi_endproc\n\t.size %s, .-%s\n");
  buffer_append(listing, state->table_text.bytes, state->table_text.size);
  buffer_byte(listing, '\n');
}

/* Pads the function's section up to where it starts. The padding ends in its type's signature. */
static Definition open_definition(Output *output, SymbolId id, unsigned alignment_log2,
                                  size_t code_size) {
  Object *object = &output->object;
  const Symbol *symbol = symbol_at(object->module, id);
  Definition definition = {.section = section_of_function(object, id)};
  Section *section = &object->sections.items[definition.section];
  size_t end = section->bytes.size;
  size_t prefix = symbol->has_type_signature ? sizeof symbol->type_signature : 0;
  object_claim(object, symbol, definition.section, prefix + code_size);
  if (prefix) buffer_fill(&section->bytes, 0, prefix);
  definition.offset = object_align(object, definition.section, alignment_log2);
  expand_fill(object->module->target, (uint8_t *)section->bytes.bytes + end,
              definition.offset - prefix - end);
  if (prefix)
    memcpy(section->bytes.bytes + definition.offset - prefix, symbol->type_signature, prefix);
  if (section->alignment_log2 < output->encoder->loop_alignment_log2)
    section->alignment_log2 = output->encoder->loop_alignment_log2;
  return definition;
}

/* Slots may share room, so the measure is from the lowest to the end of the highest. */
static void check_frame_size(const Function *function, uint32_t limit) {
  int64_t lowest = INT64_MAX, end = INT64_MIN;
  for (uint32_t index = 0; index < function->slots.count; index++) {
    const Slot *slot = &function->slots.items[index];
    if (slot->kind != SLOT_LOCAL && slot->kind != SLOT_SPILL) continue;
    if (slot->offset < lowest) lowest = slot->offset;
    if (slot->offset + (int64_t)slot->size > end) end = slot->offset + (int64_t)slot->size;
  }
  if (end > lowest && end - lowest > limit)
    function_warn(function, "the locals take %lld bytes, past the limit of %u (warn-stack-size)",
                  (long long)(end - lowest), limit);
}

void output_function(Output *output, const MachineFunction *machine) {
  Function *function = machine->function;
  Module *module = function->module;
  EmitterState state = {.output = output,
                        .text = {.arena = function->scratch},
                        .table_text = {.arena = function->scratch}};
  Emitter emitter = {.context = function->context,
                     .module = module,
                     .encoder = module->target->encoder,
                     .native = module->target->native,
                     .machine = machine,
                     .function = function,
                     .code = {.arena = function->scratch},
                     .listing = output->listing,
                     .in_memory = module->in_memory,
                     .state = &state};
  buffer_reserve(&emitter.code, 2 * (size_t)function->nodes.count);
  buffer_reserve(&state.text, 0);
  encode_blocks(&emitter);

  const Symbol *symbol = symbol_at(module, function->symbol);
  if (symbol->frame_limit) check_frame_size(function, symbol->frame_limit);
  unsigned alignment_log2 = output->encoder->function_alignment_log2;
  if (alignment_log2 < symbol->alignment_log2) alignment_log2 = symbol->alignment_log2;
  Definition definition =
      open_definition(output, function->symbol, alignment_log2, emitter.code.size);
  size_gaps(&emitter, definition.offset);
  Buffer *section = &output->object.sections.items[definition.section].bytes;
  copy_code(&emitter, section);
  definition.size = section->size - definition.offset;
  definition.other = state.other;
  definition.block_offsets = block_offsets(&emitter);
  write_jump_tables(&emitter, &definition);
  write_relocations(&emitter, &definition);
  if (function->frame->handlers) exceptions_write(&emitter);
  unwind_write(&emitter, &definition);
  definition.dwarf =
      dwarf_describe_function(&emitter, (uint32_t)definition.size, output->object.arena);
  if (module->in_memory && definition.dwarf)
    lines_keep_runs(&emitter, &definition, output->object.arena);
  if (output->listing) print_function(&emitter, &definition, alignment_log2);
  Definition *entry = object_definition(&output->object, function->symbol);
  definition.referenced = entry->referenced;
  definition.slot = entry->slot;
  *entry = definition;
}

Output *output_begin(Module *module, Arena *arena, Buffer *listing) {
  Output *output = ARENA_ARRAY(arena, Output, 1);
  *output = (Output){.object = {.module = module, .arena = arena},
                     .encoder = module->target->encoder,
                     .listing = listing,
                     .tables = {.arena = arena}};
  LIST_PUSH(arena, output->object.sections, (Section){0});
  if (listing && output->encoder->file_directives)
    buffer_text(listing, output->encoder->file_directives);
  if (listing) dwarf_list_files(listing, module);
  if (module->assembly.count && module->in_memory)
    context_fail(module->context, "%s:%u:1: the JIT does not support module asm", module->name,
                 module->assembly_line);
  if (listing && module->assembly_line) list_module_assembly(listing, module);
  return output;
}

Object *output_end(Output *output) {
  Object *object = &output->object;
  if (output->tables.size) {
    listing_section(output->listing, object, object_read_only(object));
    buffer_append(output->listing, output->tables.bytes, output->tables.size);
  }
  emit_data(output);
  dwarf_write(output);
  if (!object->module->in_memory) emit_notes(output);
  if (output->listing) buffer_text(output->listing, "\t.section .note.GNU-stack,\"\",@progbits\n");
  return object;
}
