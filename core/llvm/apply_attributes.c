/* At the end of the file: gives each symbol and call what its groups of attributes say. */
#include "core/llvm/reader.h"
#include "core/target/processor.h"

enum { USUAL_BUFFER_SIZE = 8, USUAL_PROBE_INTERVAL = 4096 };

static uint32_t join_texts(Reader *reader, SymbolId user, uint32_t first, uint32_t second) {
  if (!first || !second) return first | second;
  const char **texts = reader->module->attribute_texts.items;
  buffer_format(&reader->attribute_text, "%s%s", texts[first], texts[second]);
  reader->joined_bytes += reader->attribute_text.size;
  if (reader->joined_bytes >> MAX_DATA_BYTES_LOG2)
    READER_FAIL(reader, reader_notes(reader, user)->mention,
                "written out, the attributes are past the limit of 2^%d bytes",
                MAX_DATA_BYTES_LOG2);
  return reader_finish_attribute_text(reader);
}

static void apply_to_call(Reader *reader, const GroupUse *use, const FunctionAttributes *group) {
  Symbol *caller = symbol_at(reader->module, use->function);
  caller->flags |= group->flags & (SYMBOL_NO_BUILTIN | SYMBOL_NO_MERGE);
  if (group->flags & SYMBOL_RETURNS_TWICE) caller->flags |= SYMBOL_CALLS_RETURNS_TWICE;
  if (!use->call) return;
  CallNote *call = &reader->calls.items[use->call - 1];
  call->flags |= group->hints;
  if (group->flags & SYMBOL_NO_BRANCH_CHECK) call->flags |= SIGNATURE_NO_BRANCH_CHECK;
  if (group->flags & SYMBOL_RETURNS_TWICE) call->flags |= SIGNATURE_RETURNS_TWICE;
  call->attributes = join_texts(reader, use->function, call->attributes, group->text);
}

static void merge(Reader *reader, SymbolId id, FunctionAttributes *all,
                  const FunctionAttributes *group) {
  all->flags |= group->flags;
  all->hints |= group->hints;
  all->text = join_texts(reader, id, all->text, group->text);
  if (group->protection > all->protection) all->protection = group->protection;
  for (unsigned index = 0; index < NUMBER_COUNT; index++)
    if (group->numbers[index]) all->numbers[index] = group->numbers[index];
  for (unsigned index = 0; index < TEXT_COUNT; index++)
    if (group->texts[index]) all->texts[index] = group->texts[index];
}

static void refuse_features(Reader *reader, SymbolId id, const char *cpu, const char *list) {
  const TargetTables *tables = reader->module->target->tables;
  const char *position = reader_notes(reader, id)->mention;
  const char *found = target_find_feature(tables->refused_features, list);
  if (found)
    READER_FAIL(reader, position, "the target feature %s is not supported on %s", found,
                tables->name);
  if (target_find_feature(tables->refused_features, cpu))
    READER_FAIL(reader, position, "the processor %s is too old for %s", cpu, tables->name);
}

/* Most functions of a file name the processor of the one before them. */
typedef struct ProcessorChoice {
  const char *cpu, *list;
  FeatureSet features, stated;
} ProcessorChoice;

/* A processor that the module was asked for stands in for the function's. One that is not known has
   no feature. */
static void apply_processor(Reader *reader, SymbolId id, const FunctionAttributes *all,
                            ProcessorChoice *last) {
  const Module *module = reader->module;
  Symbol *symbol = symbol_at(module, id);
  const char *cpu = *module->cpu ? NULL : all->texts[TEXT_CPU], *list = all->texts[TEXT_FEATURES];
  if (!symbol->body && !symbol->copy) return;
  if (cpu != last->cpu || list != last->list) {
    refuse_features(reader, id, cpu ? cpu : "", list ? list : "");
    *last = (ProcessorChoice){.cpu = cpu, .list = list};
    if (cpu) processor_find(module->target, cpu, &last->features);
    if (list) last->stated = processor_apply_list(module->target, list, &last->features);
  }
  symbol->features = last->features;
  symbol->stated_features = last->stated;
}

static void apply_section(Symbol *symbol, const FunctionAttributes *all) {
  if (symbol->section || symbol->thread_model || symbol->linkage == LINKAGE_COMMON) return;
  const char *name =
      all->texts[symbol->kind == SYMBOL_FUNCTION ? TEXT_CODE_SECTION : symbol_data_kind(symbol)];
  if (!name || !*name) return;
  symbol->section = name;
  symbol->has_implied_section = true;
}

static void apply_to_symbol(Symbol *symbol, const FunctionAttributes *all) {
  const uint32_t *numbers = all->numbers;
  symbol->attributes = all->text;
  apply_section(symbol, all);
  if (symbol->kind != SYMBOL_FUNCTION) return;
  symbol->flags |= all->flags;
  symbol->hints = all->hints;
  symbol->protection = (uint8_t)all->protection;
  symbol->buffer_size =
      numbers[NUMBER_BUFFER_SIZE] ? numbers[NUMBER_BUFFER_SIZE] : USUAL_BUFFER_SIZE;
  if (all->texts[TEXT_PROBE])
    symbol->probe_interval =
        numbers[NUMBER_PROBE_INTERVAL] ? numbers[NUMBER_PROBE_INTERVAL] : USUAL_PROBE_INTERVAL;
  symbol->frame_limit = numbers[NUMBER_FRAME_LIMIT];
  symbol->call_error = all->texts[TEXT_CALL_ERROR];
  symbol->call_warning = all->texts[TEXT_CALL_WARNING];
}

void reader_apply_attributes(Reader *reader) {
  const GroupUse *uses = reader->group_uses.items;
  ProcessorChoice last = {0};
  reader->module->was_read = true;
  if (reader->module->target) processor_choose(reader->module);
  for (uint32_t index = 0; index < reader->group_uses.count;) {
    SymbolId id = uses[index].function;
    if (uses[index].at_call) {
      apply_to_call(reader, &uses[index], &reader->groups.items[uses[index].group]);
      index++;
      continue;
    }
    FunctionAttributes all = reader->groups.items[uses[index++].group];
    for (; index < reader->group_uses.count && uses[index].function == id && !uses[index].at_call;
         index++)
      merge(reader, id, &all, &reader->groups.items[uses[index].group]);
    apply_to_symbol(symbol_at(reader->module, id), &all);
    if (reader->module->target) apply_processor(reader, id, &all, &last);
  }
}
