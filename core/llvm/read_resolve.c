/* What can be settled only once the whole file has been read. */
#include "core/graph/pack.h"
#include "core/llvm/reader.h"
#include "core/target/load.h"
#include "core/target/target.h"

enum { ABI_FLAGS = PART_SIGN_EXTEND | PART_ZERO_EXTEND | PART_BY_VALUE | PART_STRUCT_RETURN };

static void check_symbols(Reader *reader) {
  for (SymbolId id = 1; id < reader->notes.count; id++) {
    const SymbolNotes *notes = &reader->notes.items[id];
    Symbol *symbol = symbol_at(reader->module, id);
    if (symbol->comdat)
      symbol->keeps_duplicates =
          name_table_get(&reader->comdats, symbol->comdat, strlen(symbol->comdat));
    if (notes->mention && !notes->is_declared)
      READER_FAIL(reader, notes->mention, "'%s' is undefined: it needs a definition or declaration",
                  spelling(reader, notes->mention));
  }
}

static void resolve_alias(Reader *reader, SymbolId id) {
  Module *module = reader->module;
  Symbol *alias = symbol_at(module, id);
  const char *position = reader_notes(reader, id)->mention;
  for (unsigned steps = 0; symbol_at(module, alias->aliasee)->kind == SYMBOL_ALIAS; steps++) {
    if (steps == MAX_NESTING)
      READER_FAIL(reader, position, "this alias leads back to itself, or through %d others",
                  MAX_NESTING);
    const Symbol *next = symbol_at(module, alias->aliasee);
    alias->alias_offset = (int64_t)((uint64_t)alias->alias_offset + (uint64_t)next->alias_offset);
    alias->aliasee = next->aliasee;
  }
  const Symbol *aliasee = symbol_at(module, alias->aliasee);
  if (aliasee->resolver && !alias->alias_offset) {
    alias->kind = SYMBOL_FUNCTION;
    alias->resolver = aliasee->resolver;
    alias->flags &= ~(uint32_t)(SYMBOL_DEFINED | SYMBOL_DSO_LOCAL);
    return;
  }
  if (!(aliasee->flags & SYMBOL_DEFINED) || aliasee->linkage == LINKAGE_COMMON)
    READER_FAIL(reader, position, "an alias must name something that this file defines");
  alias->signature = aliasee->signature;
  alias->thread_model =
      aliasee->thread_model && alias->thread_model ? alias->thread_model : aliasee->thread_model;
}

static void resolve_indirect_function(Reader *reader, SymbolId id) {
  Symbol *symbol = symbol_at(reader->module, id);
  const Symbol *resolver = symbol_at(reader->module, symbol->resolver);
  if (resolver->kind == SYMBOL_ALIAS && !resolver->alias_offset)
    symbol->resolver = resolver->aliasee;
  if (!symbol_at(reader->module, symbol->resolver)->body)
    READER_FAIL(reader, reader_notes(reader, id)->mention,
                "the resolver of an ifunc must be a function that this file defines");
}

static NameEntry *label_entry(Reader *reader, SymbolId function, const Token *label) {
  Buffer key = {.arena = reader->arena};
  buffer_integer(&key, function, sizeof function);
  buffer_byte(&key, label->numbered);
  if (label->numbered) {
    buffer_integer(&key, label->value, sizeof label->value);
  } else {
    buffer_append(&key, label->text, label->length);
  }
  return name_table_insert(reader->arena, &reader->label_keys, key.bytes, key.size);
}

static void index_labels(Reader *reader, SymbolId function) {
  SymbolNotes *notes = reader_notes(reader, function);
  if (notes->has_labels_indexed) return;
  notes->has_labels_indexed = true;
  for (uint32_t index = 0; index < notes->label_count; index++) {
    const LabelNote *note = &reader->labels.items[notes->first_label + index];
    lexer_jump(&reader->lexer, note->position);
    Token numbered = {.numbered = true, .value = note->number};
    label_entry(reader, function, peek(reader)->kind == TOKEN_LABEL ? peek(reader) : &numbered)
        ->value = note->block;
  }
}

static BlockId resolve_block(Reader *reader, uint32_t number) {
  if (!number) return 0;
  const BlockNote *note = &reader->block_notes.items[number - 1];
  const Function *body = symbol_at(reader->module, note->function)->body;
  index_labels(reader, note->function);
  BlockId block = label_entry(reader, note->function, &note->label)->value;
  if (!body || block <= ENTRY_BLOCK)
    READER_FAIL(reader, note->label.start, "'%s' is not a block whose address can be taken",
                spelling(reader, note->label.start));
  block_at(body, block)->address_taken = true;
  return block;
}

static void resolve_addresses(Reader *reader, SymbolId id) {
  const Symbol *symbol = symbol_at(reader->module, id);
  DataAddress *addresses = (DataAddress *)symbol->addresses;
  for (uint32_t index = 0; index < symbol->address_count; index++) {
    DataAddress *address = &addresses[index];
    if (symbol_at(reader->module, address->symbol)->thread_model)
      READER_FAIL(reader, reader_notes(reader, id)->mention,
                  "an initialiser cannot hold the address of a thread-local variable");
    address->block = resolve_block(reader, address->block);
    address->minus_block = resolve_block(reader, address->minus_block);
  }
}

/* The parts of a call, or a copy with the callee's attributes where the call states none. */
static const Part *inherit_parts(Reader *reader, const Part *parts, uint32_t count,
                                 const Part *declared, uint32_t declared_count) {
  Part *merged = NULL;
  for (uint32_t index = 0; index < count && index < declared_count; index++) {
    if (parts[index].type != declared[index].type) break;
    if (parts[index].flags & ABI_FLAGS || !(declared[index].flags & ABI_FLAGS)) continue;
    if (!merged) merged = arena_copy(reader->arena, parts, count * sizeof *parts);
    merged[index].flags |= declared[index].flags & ABI_FLAGS;
    merged[index].size = declared[index].size;
    merged[index].alignment_log2 = declared[index].alignment_log2;
  }
  return merged ? merged : parts;
}

void reader_store_body(Reader *reader, SymbolId id) {
  const Function *function = reader->function;
  const NodeId *numbers = module_store_body(reader->module, id, function);
  for (uint32_t index = reader->body.first_call; index < reader->calls.count; index++) {
    CallNote *note = &reader->calls.items[index];
    if (numbers[note->call]) {
      const Node *callee = node_at(function, node_operand(function, note->call, 0));
      if (callee->op == OP_GLOBAL_ADDRESS) note->callee = callee->attribute;
    }
    note->call = numbers[note->call];
  }
}

static void resolve_call(Reader *reader, const CallNote *note) {
  Module *module = reader->module;
  Symbol *caller = symbol_at(module, note->caller);
  const Symbol *callee = symbol_at(module, note->callee);
  if (callee->flags & SYMBOL_RETURNS_TWICE) caller->flags |= SYMBOL_CALLS_RETURNS_TWICE;
  caller->flags |= callee->flags & SYMBOL_NO_MERGE;
  PackedNode *call = &symbol_any_body(caller)->packed->nodes[note->call];
  if (UNLIKELY(call->op == OP_INTRINSIC_EFFECT)) {
    resolve_opaque_intrinsic(reader, note, call);
    return;
  }
  const Signature *stated = signature_at(module, call->attribute);
  const Signature *declared = signature_at(module, callee->signature);
  Signature merged = *stated;
  merged.flags |= note->flags;
  merged.attributes = note->attributes;
  if (stated != declared && merged.fixed_count == declared->fixed_count &&
      merged.result_count == declared->result_count) {
    merged.arguments = inherit_parts(reader, merged.arguments, merged.argument_count,
                                     declared->arguments, declared->argument_count);
    merged.results = inherit_parts(reader, merged.results, merged.result_count, declared->results,
                                   declared->result_count);
  }
  if (merged.attributes || merged.arguments != stated->arguments ||
      merged.results != stated->results)
    call->attribute = module_signature(module, &merged);
}

void reader_resolve(Reader *reader) {
  Module *module = reader->module;
  if (!module->target) module->target = target_host(module->context);
  reader_apply_metadata(reader);
  check_symbols(reader);
  reader_check_named_types(reader);
  reader_apply_attributes(reader);
  reader_apply_weights(reader);
  reader_name_registers(reader);
  reader_apply_alias_tags(reader);
  reader_apply_debug_info(reader);
  for (SymbolId id = 1; id < module->symbols.count; id++)
    if (symbol_at(module, id)->kind == SYMBOL_ALIAS) resolve_alias(reader, id);
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    if (symbol_at(module, id)->resolver) resolve_indirect_function(reader, id);
    resolve_addresses(reader, id);
  }
  for (uint32_t index = 0; index < reader->calls.count; index++)
    if (reader->calls.items[index].call) resolve_call(reader, &reader->calls.items[index]);
}
