/* The calls of emitter.h. They only record; layout.c gives it all an address. */
#include "core/emit/internal.h"
#include "core/graph/constant.h"
#include "core/support/bits.h"

static Spot here(const Emitter *emitter) {
  return (Spot){(uint32_t)emitter->code.size, emitter->state->gaps.count};
}

Label emit_new_label(Emitter *emitter) {
  LIST_PUSH(emitter->function->scratch, emitter->state->labels, (Spot){UINT32_MAX, 0});
  return emitter->state->labels.count - 1;
}

void emit_label(Emitter *emitter, Label label) {
  REQUIRE(emitter->context, emitter->state->labels.items[label].offset == UINT32_MAX);
  emitter->state->labels.items[label] = here(emitter);
  if (!emitter->listing) return;
  listing_label(&emitter->state->text, emitter->function->symbol, label);
  buffer_text(&emitter->state->text, ":\n");
}

void emit_branch(Emitter *emitter, unsigned condition, Label label) {
  EmitterState *state = emitter->state;
  LIST_PUSH(emitter->function->scratch, state->gaps,
            (Gap){(uint32_t)emitter->code.size, 0, 0, label, condition, state->text.size});
}

static uint32_t pool_entry(Emitter *emitter, NodeId constant) {
  Output *output = emitter->state->output;
  Object *object = &output->object;
  uint32_t size = type_bytes(node_type(emitter->function, constant));
  char *bytes = arena_allocate(emitter->function->scratch, size);
  constant_bytes(emitter->function, constant, (uint8_t *)bytes);
  uint32_t known = name_table_get(&output->pool_index, bytes, size);
  if (known) return known - 1;

  unsigned alignment_log2 = size >= 32 ? 5 : bit_length(size - 1);
  PoolEntry entry = {.section = object_read_only(object)};
  entry.offset = object_align(object, entry.section, alignment_log2);
  buffer_append(&object->sections.items[entry.section].bytes, bytes, size);
  if (output->listing) {
    buffer_format(&output->tables, "\t.p2align %u\n.LC%u:\n", alignment_log2, output->pool.count);
    listing_bytes(&output->tables, (const uint8_t *)bytes, size);
  }
  LIST_PUSH(object->arena, output->pool, entry);
  bytes = arena_copy(object->arena, bytes, size);
  name_table_insert(object->arena, &output->pool_index, bytes, size)->value = output->pool.count;
  return output->pool.count - 1;
}

Reference emit_reference(Emitter *emitter, NodeId node) {
  const Node *record = node_at(emitter->function, node);
  if (record->op == OP_GLOBAL_ADDRESS) return (Reference){REFERENCE_SYMBOL, record->attribute};
  if (record->op == OP_BLOCK_ADDRESS) return (Reference){REFERENCE_LABEL, record->attribute};
  REQUIRE(emitter->context, record->op == OP_POOL_ADDRESS);
  return (Reference){REFERENCE_POOL, pool_entry(emitter, node_operand(emitter->function, node, 0))};
}

Reference emit_external(Emitter *emitter, const char *name) {
  return (Reference){REFERENCE_SYMBOL, module_library_symbol(emitter->module, name, 0)};
}

Reference emit_jump_table(Emitter *emitter, const MachineBlock *block,
                          const MachineInstruction *instruction) {
  EmitterState *state = emitter->state;
  JumpTable table = emitter->function->jump_tables.items[instruction->attribute];
  LIST_PUSH(emitter->function->scratch, state->tables,
            (TableUse){.targets = block->targets, .table = table});
  return (Reference){REFERENCE_JUMP_TABLE, state->tables.count - 1};
}

void emit_relocation(Emitter *emitter, size_t offset, uint32_t type, Reference reference,
                     int64_t addend) {
  LIST_PUSH(emitter->function->scratch, emitter->state->fixups,
            (Fixup){(uint32_t)offset, type, reference, addend});
}

void emit_symbol_other(Emitter *emitter, unsigned bits) { emitter->state->other = (uint8_t)bits; }

bool emit_knows(const Emitter *emitter, Reference reference) {
  const EmitterState *state = emitter->state;
  switch (reference.kind) {
  case REFERENCE_SYMBOL: return reference.index && reference.index < emitter->module->symbols.count;
  case REFERENCE_LABEL: return reference.index < state->labels.count;
  case REFERENCE_POOL: return reference.index < state->output->pool.count;
  case REFERENCE_JUMP_TABLE: return reference.index < state->tables.count;
  default: return false;
  }
}

Buffer *emit_listing(Emitter *emitter) { return &emitter->state->text; }

void emit_text(Emitter *emitter, const char *format, ...) {
  if (!emitter->listing) return;
  va_list arguments;
  va_start(arguments, format);
  buffer_format_list(&emitter->state->text, format, arguments);
  va_end(arguments);
}

const char *emit_name(Emitter *emitter, Reference reference) {
  Buffer name = {.arena = emitter->function->scratch};
  SymbolId function = emitter->function->symbol;
  if (!emitter->listing) return "";
  switch (reference.kind) {
  case REFERENCE_SYMBOL: listing_symbol(&name, emitter->module, reference.index); break;
  case REFERENCE_ANCHOR:
  case REFERENCE_LABEL: listing_label(&name, function, reference.index); break;
  case REFERENCE_POOL: buffer_format(&name, ".LC%u", reference.index); break;
  case REFERENCE_JUMP_TABLE: buffer_format(&name, ".LT%u_%u", function, reference.index); break;
  }
  return buffer_string(&name);
}

void emit_unwind(Emitter *emitter, Unwind kind, unsigned column, int64_t offset) {
  UnwindStep step = {here(emitter), kind, column, offset};
  LIST_PUSH(emitter->function->scratch, emitter->state->unwind, step);
  if (emitter->listing) unwind_print(&emitter->state->text, &step);
}

static void require_room(const Function *function, uint64_t bytes) {
  if (bytes > INT32_MAX) function_fail(function, "the stack frame is larger than 2 GB");
}

static bool is_below_canary(const Slot *slot) {
  return slot->kind == SLOT_LOCAL && slot->exposure != EXPOSURE_NONE;
}

/* Small slots lie lowest, where displacements are short. */
static unsigned placing_round(const Slot *slot) {
  if ((slot->kind != SLOT_LOCAL && slot->kind != SLOT_SPILL) || is_below_canary(slot))
    return UINT32_MAX;
  return slot->size <= 8 ? 0 : slot->size <= 128 ? 1 : 2;
}

/* Goes down from the canary, so that an overflow of the first array meets it at once. */
static uint64_t place_exposed(Function *function, Slot *canary, uint64_t start,
                              unsigned *alignment_log2) {
  Slot *end = function->slots.items + function->slots.count;
  uint64_t depth = 0;
  unsigned most = canary->alignment_log2;
  for (unsigned exposure = EXPOSURE_LARGE_ARRAY; exposure > EXPOSURE_NONE; exposure--) {
    for (Slot *slot = function->slots.items; slot < end; slot++) {
      if (!is_below_canary(slot) || slot->exposure != exposure) continue;
      depth = align_up(depth + slot->size, (uint64_t)1 << slot->alignment_log2);
      require_room(function, depth | slot->size);
      slot->offset = -(int64_t)depth;
      if (most < slot->alignment_log2) most = slot->alignment_log2;
    }
  }
  canary->offset = (int64_t)align_up(start + depth, (uint64_t)1 << most);
  for (Slot *slot = function->slots.items; slot < end; slot++)
    if (is_below_canary(slot)) slot->offset += canary->offset;
  if (*alignment_log2 < most) *alignment_log2 = most;
  return (uint64_t)canary->offset + canary->size;
}

uint64_t emit_place_slots(Emitter *emitter, uint64_t start, unsigned *alignment_log2) {
  Function *function = emitter->function;
  Slot *canary = NULL;
  for (unsigned round = 0; round < 3; round++) {
    for (uint32_t i = 0; i < function->slots.count; i++) {
      Slot *slot = &function->slots.items[i];
      if (slot->kind == SLOT_CANARY) canary = slot;
      if (placing_round(slot) != round) continue;
      start = align_up(start, (uint64_t)1 << slot->alignment_log2);
      slot->offset = (int64_t)start;
      start += slot->size ? slot->size : 1;
      require_room(function, start | slot->size);
      if (*alignment_log2 < slot->alignment_log2) *alignment_log2 = slot->alignment_log2;
    }
  }
  return canary ? place_exposed(function, canary, start, alignment_log2) : start;
}
