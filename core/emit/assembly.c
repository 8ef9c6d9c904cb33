/* Writes inline assembly into the listing, with its operands filled in. Only the assembler will
   know its size: the code gets a stand-in, and no branch across it is taken to be near.

   A label of `asm goto` is a stub right after the text, which loads its number:

       text with .L1
       number = 0; jump .L2
     .L1: number = 1
     .L2:                       */
#include "core/target/assembly.h"
#include "core/emit/expansion.h"
#include "core/emit/internal.h"
#include "core/support/bits.h"
#include <inttypes.h>
#include <stdlib.h>

enum { DEEPEST_STACK = 8 };

/* An operand, as the text has it. */
typedef struct Shown {
  Holding holding;
  Register where[2];
  unsigned size_log2;
  int64_t number;
  const char *symbol, *spelling;
} Shown;

typedef struct Writer {
  Emitter *emitter;
  const AssemblyRules *rules;
  const AssemblyUse *use;
  const MachineInstruction *instruction;
  const AssemblyDialect *dialect;
  Buffer *text;
  const Shown *operands;
  uint32_t count;
} Writer;

#define REFUSE(writer, ...)                                                                        \
  assembly_fail((writer)->emitter->function, (writer)->use->statement, __VA_ARGS__)

static const AssemblySpelling *find_spelling(const Writer *writer, unsigned modifier,
                                             Holding holding, unsigned size_log2) {
  const AssemblyDialect *dialect = writer->dialect;
  for (uint32_t index = 0; index < dialect->spelling_count; index++) {
    const AssemblySpelling *spelling = &dialect->spellings[index];
    if (spelling->modifier == modifier && spelling->holding == holding &&
        spelling->sizes >> size_log2 & 1)
      return spelling;
  }
  return NULL;
}

static bool put_register(const Writer *writer, const AssemblySpelling *spelling, Register where) {
  if (!spelling || where == NO_REGISTER) return false;
  const char *line = writer->rules->text + spelling->text;
  for (; where; where--) line += strcspn(line, "\n") + 1;
  buffer_append(writer->text, line, strcspn(line, "\n"));
  return *line != '?';
}

static bool take_mark(const char **format, const char *mark) {
  if (strncmp(*format, mark, strlen(mark)) != 0) return false;
  *format += strlen(mark);
  return true;
}

static bool put_operand(const Writer *writer, const Shown *operand, unsigned modifier) {
  if (operand->spelling) {
    buffer_text(writer->text, writer->dialect == writer->rules->dialects
                                  ? operand->spelling
                                  : operand->spelling + strspn(operand->spelling, "%"));
    return true;
  }
  const AssemblySpelling *spelling =
      find_spelling(writer, modifier, operand->holding, operand->size_log2);
  if (!spelling) return false;
  if (operand->holding == HELD_IN_REGISTER)
    return put_register(writer, spelling, operand->where[spelling->is_second]);
  for (const char *format = writer->rules->text + spelling->text; *format;) {
    if (take_mark(&format, "<base>")) {
      put_register(writer, find_spelling(writer, 0, HELD_IN_REGISTER, 3), operand->where[0]);
    } else if (take_mark(&format, "<negated>")) {
      buffer_format(writer->text, "%" PRId64, (int64_t)-(uint64_t)operand->number);
    } else if (!take_mark(&format, "<value>")) {
      buffer_byte(writer->text, (unsigned char)*format++);
    } else if (operand->symbol) {
      buffer_text(writer->text, operand->symbol);
      if (operand->number) buffer_format(writer->text, "%+" PRId64, operand->number);
    } else {
      buffer_format(writer->text, "%" PRId64, operand->number);
    }
  }
  return true;
}

/* From after the `$`: `0`, `{0}`, `{0:k}` or `{:uid}`. Returns what follows. */
static const char *put_reference(const Writer *writer, const char *at) {
  const char *start = at;
  if (take_mark(&at, "{:uid}")) {
    buffer_format(writer->text, "%u", writer->emitter->state->output->assembly_count);
  } else if (take_mark(&at, "{:comment}")) {
    buffer_text(writer->text, writer->rules->text + writer->rules->comment);
  } else if (take_mark(&at, "{:private}")) {
    buffer_text(writer->text, ".L");
  } else {
    bool is_braced = take_mark(&at, "{");
    size_t digits = strspn(at, "0123456789");
    unsigned long index = strtoul(at, NULL, 10);
    unsigned modifier = 0;
    at += digits;
    if (is_braced && take_mark(&at, ":") && *at) modifier = (unsigned char)*at++;
    if (!digits || index >= writer->count || (is_braced && !take_mark(&at, "}")))
      REFUSE(writer, "'$%.*s' is no operand", (int)(at - start), start);
    if (!put_operand(writer, &writer->operands[index], modifier))
      REFUSE(writer, "the operand '$%.*s' cannot be written so", (int)(at - start), start);
  }
  return at;
}

/* `$(first$|second$)` has a text for each dialect. */
static void put_text(const Writer *writer, const char *at) {
  int variant = -1;
  buffer_byte(writer->text, '\t');
  while (*at) {
    size_t size = writer->text->size;
    bool is_left_out = variant >= 0 && variant != writer->dialect->variant;
    if (take_mark(&at, "$("))
      variant = 0;
    else if (variant >= 0 && take_mark(&at, "$|"))
      variant++;
    else if (variant >= 0 && take_mark(&at, "$)"))
      variant = -1;
    else if (take_mark(&at, "$|") || take_mark(&at, "$)"))
      buffer_byte(writer->text, at[-1] == '|' ? '|' : '}');
    else if (take_mark(&at, "$$"))
      buffer_text(writer->text, writer->rules->text + writer->dialect->dollar);
    else if (!is_left_out && take_mark(&at, "$"))
      at = put_reference(writer, at);
    else
      buffer_byte(writer->text, (unsigned char)*at++);
    if (is_left_out) writer->text->size = size;
  }
  buffer_byte(writer->text, '\n');
}

/* A text of the description's, whose operands are these two. */
static void put_own_text(Writer writer, uint32_t text, Shown first, Shown second) {
  writer.dialect = writer.rules->dialects;
  writer.operands = (const Shown[]){first, second};
  writer.count = 2;
  if (text) put_text(&writer, writer.rules->text + text);
}

static Shown show_number(int64_t number) {
  return (Shown){number ? HELD_AS_NUMBER : HELD_AS_ZERO, .number = number};
}

static Shown show_place(const Writer *writer, const AssemblyPlace *place) {
  Emitter *emitter = writer->emitter;
  Shown shown = {
      place->constraint->holding, {place->where[0], place->where[1]}, .number = place->number};
  if (shown.holding == HELD_AS_NUMBER) return show_number(place->number);
  if (shown.holding == HELD_IN_REGISTER)
    shown.size_log2 =
        bit_length(type_bytes(place->carrier == TYPE_I128 ? TYPE_I64 : place->type) - 1);
  if (!place->floating) return shown;
  int64_t address = expand_operand(emitter, &writer->instruction->operands[place->floating]);
  if (!value_is_reference(address)) {
    shown.where[0] = (Register)address;
    shown.number += address >> 8;
    return shown;
  }
  Reference reference = value_reference(address);
  if (reference.kind == REFERENCE_SYMBOL)
    object_definition(&emitter->state->output->object, reference.index)->referenced = true;
  shown.symbol = emit_name(emitter, reference);
  if (shown.holding == HELD_IN_MEMORY) shown.holding = HELD_AT_SYMBOL;
  return shown;
}

/* The same where the text is to find it, after what its constraint does `before`. */
static Shown show_in_text(const Writer *writer, const AssemblyPlace *place) {
  const Constraint *way = place->constraint;
  Shown shown = show_place(writer, place);
  if (way->named != NO_REGISTER) shown.where[0] = way->named;
  if (way->spelling) shown.spelling = writer->rules->text + way->spelling;
  return shown;
}

typedef enum Stage { STAGE_BEFORE, STAGE_AFTER, STAGE_DISCARD } Stage;

/* Inputs go onto a stack of registers from the deepest. Outputs come off it from the top, and then
   the inputs that the text has left there. */
static void put_transfers(const Writer *writer, Stage stage) {
  const AssemblyUse *use = writer->use;
  AssemblyRole role = stage == STAGE_AFTER ? ASSEMBLY_OUTPUT : ASSEMBLY_INPUT;
  for (unsigned step = 0; step <= DEEPEST_STACK; step++) {
    unsigned depth = stage == STAGE_BEFORE ? DEEPEST_STACK - step : step;
    for (uint32_t index = 0; index < use->statement->count; index++) {
      const AssemblyPlace *place = &use->places[index];
      const Constraint *way = place->constraint;
      if (use->statement->operands[index].role != role || way->depth != depth) continue;
      if (place->is_discarded || (stage == STAGE_BEFORE && place->is_undefined && !depth)) continue;
      if (stage == STAGE_DISCARD && (place->tie || use->popped >> depth & 1)) continue;
      put_own_text(*writer, (uint32_t[]){way->before, way->after, way->discard}[stage],
                   show_place(writer, place), show_in_text(writer, place));
    }
  }
}

static void add_stand_in(Emitter *emitter) {
  buffer_fill(&emitter->code, 0, emitter->encoder->code_alignment);
}

/* The labels are numbered in a row from `join`. */
static void put_stubs(const Writer *writer, Label join) {
  Emitter *emitter = writer->emitter;
  const Assembly *statement = writer->use->statement;
  Shown number = show_place(writer, &writer->use->places[statement->count]);
  for (uint32_t index = 0; index <= statement->label_count; index++) {
    if (index) emit_label(emitter, join + index);
    put_own_text(*writer, writer->rules->load_number, number, show_number(index));
    add_stand_in(emitter);
    if (index < statement->label_count) emit_branch(emitter, BRANCH_ALWAYS, join);
  }
  emit_label(emitter, join);
}

void expand_assembly(Emitter *emitter, const MachineInstruction *instruction) {
  EmitterState *state = emitter->state;
  Arena *arena = emitter->function->scratch;
  const AssemblyRules *rules = emitter->module->target->tables->assembly;
  const AssemblyUse *use = &emitter->function->assembly_uses[instruction->operands[0].value];
  const Assembly *statement = use->statement;
  Shown *operands = ARENA_ARRAY(arena, Shown, statement->count);
  Writer writer = {emitter,
                   rules,
                   use,
                   instruction,
                   &rules->dialects[statement->is_intel],
                   &state->text,
                   operands,
                   statement->count};
  if (!writer.dialect->spelling_count) REFUSE(&writer, "Intel's dialect is not this target's");
  Label join = emit_new_label(emitter);
  for (uint32_t index = 0; index < statement->label_count; index++) emit_new_label(emitter);
  for (uint32_t index = 0; index < statement->count; index++) {
    Reference label = {REFERENCE_LABEL, join + statement->operands[index].index};
    operands[index] = use->places[index].constraint
                          ? show_in_text(&writer, &use->places[index])
                          : (Shown){HELD_AS_SYMBOL, .symbol = emit_name(emitter, label)};
  }
  state->output->assembly_count++;
  LIST_PUSH(arena, state->assembly_offsets, (uint32_t)emitter->code.size);
  add_stand_in(emitter);

  put_transfers(&writer, STAGE_BEFORE);
  buffer_format(writer.text, "#APP\n%s", rules->text + writer.dialect->before);
  put_text(&writer, statement->text);
  buffer_format(writer.text, "%s#NO_APP\n", rules->text + writer.dialect->after);
  if (statement->label_count) put_stubs(&writer, join);
  put_transfers(&writer, STAGE_AFTER);
  put_transfers(&writer, STAGE_DISCARD);
}

void list_module_assembly(Buffer *listing, const Module *module) {
  const AssemblyRules *rules = module->target->tables->assembly;
  const AssemblyDialect *intel = rules ? &rules->dialects[1] : NULL;
  if (rules) buffer_text(listing, rules->text + rules->preamble);
  for (uint32_t index = 0; index < module->assembly.count; index++) {
    const char *line = module->assembly.items[index];
    if (intel && intel->directive && !strcmp(line, rules->text + intel->directive))
      buffer_text(listing, rules->text + intel->before);
    else
      buffer_format(listing, "%s\n", line);
  }
}

static uint32_t count_before(const IndexList *offsets, uint32_t offset) {
  uint32_t low = 0, high = offsets->count;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (offsets->items[middle] < offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

bool gap_crosses_assembly(const EmitterState *state, const Gap *gap) {
  return count_before(&state->assembly_offsets, gap->offset) !=
         count_before(&state->assembly_offsets, state->labels.items[gap->label].offset);
}
