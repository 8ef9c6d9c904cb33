/* A function's entry in `.gcc_except_table`, as the personalities of GCC, LLVM and Rust read it:

     header       the encodings, and the distance to the end of the types
     call sites   start, length, pad and action of each; an exception anywhere else ends the program
     actions      see `Handlers`
     types        from the last to the first, each as the distance to a slot with its address
     filters

   A listing states distances in the code as differences of labels, since only the assembler knows
   the size of inline assembly. There they take four bytes each, since an assembler for RISC-V may
   not encode a difference in any other way. */
#include "core/emit/internal.h"
#include "core/target/convention.h"

enum { ENCODING_UNSIGNED = 0x01, ENCODING_32_BITS = 0x03, ENCODING_OMITTED = 0xff };

/* Read-only tables cannot hold the address of what another module may define. All modules share the
   slot of a personality, so that the linker can merge their entries in `.eh_frame`. */
static SymbolId slot_of(Output *output, SymbolId target, bool is_personality) {
  Module *module = output->object.module;
  const Definition *known = object_definition(&output->object, target);
  if (known->slot) return known->slot;
  const Symbol *named = symbol_at(module, target);
  bool is_shared = is_personality && !module->in_memory && named->linkage != LINKAGE_INTERNAL &&
                   named->linkage != LINKAGE_PRIVATE;
  Buffer name = {.arena = output->object.arena};
  buffer_format(&name, "DW.ref.%s", named->name);
  for (; module_find_symbol(module, name.bytes, name.size); is_shared = false)
    buffer_byte(&name, '.');
  SymbolId id = module_symbol(module, name.bytes, name.size);
  Symbol *slot = symbol_at(module, id);
  DataAddress address = {.symbol = target, .size = 8};
  *slot = (Symbol){.name = slot->name,
                   .flags = SYMBOL_DEFINED | SYMBOL_DSO_LOCAL | SYMBOL_CONSTANT,
                   .kind = SYMBOL_VARIABLE,
                   .linkage = is_shared ? LINKAGE_WEAK : LINKAGE_PRIVATE,
                   .visibility = is_shared ? VISIBILITY_HIDDEN : VISIBILITY_DEFAULT,
                   .comdat = is_shared ? slot->name : NULL,
                   .alignment_log2 = 3,
                   .code_model = CODE_MODEL_SMALL,
                   .size = address.size,
                   .addresses = arena_copy(&module->arena, &address, sizeof address),
                   .address_count = 1};
  return object_definition(&output->object, target)->slot = id;
}

static Label label_here(Emitter *emitter) {
  Label label = emit_new_label(emitter);
  emit_label(emitter, label);
  return label;
}

static const char *label_name(Emitter *emitter, Label label) {
  return emit_name(emitter, (Reference){REFERENCE_LABEL, label});
}

void exceptions_begin(Emitter *emitter) {
  ExceptionTable *table = &emitter->state->exceptions;
  SymbolId id = emitter->function->symbol;
  table->personality =
      slot_of(emitter->state->output, symbol_at(emitter->module, id)->personality, true);
  table->start = table->covered = label_here(emitter);
  emit_text(emitter, "\t.cfi_personality %#x, %s\n\t.cfi_lsda %#x, .LE%u\n", POINTER_IN_SLOT,
            emit_name(emitter, (Reference){REFERENCE_SYMBOL, table->personality}),
            POINTER_RELATIVE_32, id);
}

/* Other calls need an entry without a pad. */
static void cover_up_to(Emitter *emitter, Label end) {
  ExceptionTable *table = &emitter->state->exceptions;
  if (table->has_other_calls)
    LIST_PUSH(emitter->function->scratch, table->sites,
              (CallSite){table->covered, end, NO_LABEL, 0});
  table->has_other_calls = false;
}

void exceptions_end_block(Emitter *emitter, const MachineBlock *block) {
  ExceptionTable *table = &emitter->state->exceptions;
  uint32_t others = block->count - (block->exit == EXIT_INVOKE);
  for (uint32_t index = 0; index < others; index++)
    table->has_other_calls |= block->instructions[index].op == OP_ABI_CALL;
  if (block->exit != EXIT_INVOKE) return;
  const MachineInstruction *call = &block->instructions[others];
  CallSite site = {label_here(emitter), 0, block->targets[1], (uint32_t)call->operands[1].value};
  cover_up_to(emitter, site.start);
  lines_mark_instruction(emitter, block, others);
  expand_instruction(emitter, block, call);
  site.end = table->covered = label_here(emitter);
  CallSite *last = table->sites.count ? &table->sites.items[table->sites.count - 1] : NULL;
  if (last && last->pad == site.pad && last->action == site.action)
    last->end = site.end;
  else
    LIST_PUSH(emitter->function->scratch, table->sites, site);
}

void exceptions_end(Emitter *emitter) { cover_up_to(emitter, label_here(emitter)); }

static void put_distance(Emitter *emitter, Buffer *bytes, Label from, Label to) {
  const EmitterState *state = emitter->state;
  uint32_t distance =
      spot_address(state, state->labels.items[to]) - spot_address(state, state->labels.items[from]);
  if (emitter->listing)
    buffer_integer(bytes, distance, 4);
  else
    buffer_unsigned(bytes, distance);
}

static Label pad_or_start(const ExceptionTable *table, const CallSite *site) {
  return site->pad == NO_LABEL ? table->start : site->pad;
}

static Buffer encode_sites(Emitter *emitter) {
  const ExceptionTable *table = &emitter->state->exceptions;
  Buffer bytes = {.arena = emitter->function->scratch};
  for (uint32_t index = 0; index < table->sites.count; index++) {
    const CallSite *site = &table->sites.items[index];
    put_distance(emitter, &bytes, table->start, site->start);
    put_distance(emitter, &bytes, site->start, site->end);
    put_distance(emitter, &bytes, table->start, pad_or_start(table, site));
    buffer_unsigned(&bytes, site->action);
  }
  return bytes;
}

/* A table without actions leaves its types out. */
static uint32_t count_types(const Handlers *handlers) {
  return handlers->actions.size ? handlers->types.count : 0;
}

static Buffer encode_header(const Emitter *emitter, size_t site_bytes) {
  const Handlers *handlers = emitter->function->frame->handlers;
  Buffer header = {.arena = emitter->function->scratch}, rest = header;
  buffer_byte(&rest, emitter->listing ? ENCODING_32_BITS : ENCODING_UNSIGNED);
  buffer_unsigned(&rest, site_bytes);
  buffer_byte(&header, ENCODING_OMITTED);
  buffer_byte(&header, handlers->actions.size ? POINTER_IN_SLOT : ENCODING_OMITTED);
  if (handlers->actions.size)
    buffer_unsigned(&header, rest.size + site_bytes + handlers->actions.size +
                                 4 * (uint64_t)count_types(handlers));
  buffer_append(&header, rest.bytes, rest.size);
  return header;
}

static void print_table(Emitter *emitter, const Buffer *header) {
  const ExceptionTable *table = &emitter->state->exceptions;
  const Handlers *handlers = emitter->function->frame->handlers;
  Output *output = emitter->state->output;
  Buffer *text = &emitter->state->table_text;
  listing_section(text, &output->object, table->section);
  buffer_format(text, ".LE%u:\n", emitter->function->symbol);
  listing_bytes(text, (const uint8_t *)header->bytes, header->size);
  const char *origin = label_name(emitter, table->start);
  for (uint32_t index = 0; index < table->sites.count; index++) {
    const CallSite *site = &table->sites.items[index];
    const char *start = label_name(emitter, site->start);
    buffer_format(text, "\t.4byte %s-%s, %s-%s, %s-%s\n\t.uleb128 %u\n", start, origin,
                  label_name(emitter, site->end), start,
                  label_name(emitter, pad_or_start(table, site)), origin, site->action);
  }
  listing_bytes(text, (const uint8_t *)handlers->actions.bytes, handlers->actions.size);
  for (uint32_t index = count_types(handlers); index--;) {
    SymbolId type = handlers->types.items[index];
    if (type)
      listing_about(text, emitter->module, slot_of(output, type, false), "\t.4byte %s-.\n");
    else
      buffer_text(text, "\t.4byte 0\n");
  }
  listing_bytes(text, (const uint8_t *)handlers->filters.bytes, handlers->filters.size);
}

void exceptions_write(Emitter *emitter) {
  ExceptionTable *table = &emitter->state->exceptions;
  const Handlers *handlers = emitter->function->frame->handlers;
  Output *output = emitter->state->output;
  Object *object = &output->object;
  table->section = section_of_tables(object, emitter->function->symbol, ".gcc_except_table");
  Buffer sites = encode_sites(emitter), header = encode_header(emitter, sites.size);
  Buffer *bytes = &object->sections.items[table->section].bytes;
  table->offset = bytes->size;
  buffer_append(bytes, header.bytes, header.size);
  buffer_append(bytes, sites.bytes, sites.size);
  buffer_append(bytes, handlers->actions.bytes, handlers->actions.size);
  for (uint32_t index = count_types(handlers); index--;) {
    SymbolId type = handlers->types.items[index];
    if (type)
      object_relocate(object, table->section,
                      (Relocation){bytes->size, 0, output->encoder->relocation_relative32,
                                   slot_of(output, type, false), 0});
    buffer_integer(bytes, 0, 4);
  }
  buffer_append(bytes, handlers->filters.bytes, handlers->filters.size);
  if (emitter->listing) print_table(emitter, &header);
}
