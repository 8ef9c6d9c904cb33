/* Machine instructions. One loop over an instruction's fields gives its word, and another its text.
   A value that its field cannot hold is refused, never cut.

   A branch to a label is written once the layout is known. One that does not reach gives way to the
   form that reaches farther, or else to the opposite branch over a jump. */
#include "core/emit/expansion.h"
#include "core/support/bits.h"
#include <inttypes.h>

uint64_t field_place(const BitField *field, int64_t value) {
  uint64_t bits = 0;
  for (const FieldPiece *piece = field->pieces; piece < field->pieces + field->piece_count; piece++)
    bits |= ((uint64_t)value >> piece->from & low_mask(piece->width)) << piece->to;
  return bits;
}

static bool fits(const BitField *field, int64_t value) {
  return value >= field->minimum && value <= field->maximum && !(value & (field->multiple - 1));
}

static _Noreturn void refuse(const Emitter *emitter, const BitField *field, int64_t value) {
  if (field->kind == FIELD_OF_LABEL)
    function_fail(emitter->function, "the function's code is too large for a branch to cross it");
  template_fail(emitter, "the field %s cannot hold %" PRId64, emitter->encoder->text + field->name,
                value);
}

static inline int64_t field_value(const Emitter *emitter, const BitField *field, int64_t value) {
  if (field->kind != FIELD_OF_REGISTER) return value;
  /* Any register will do for an undefined value. */
  if (value == VALUE_ABSENT) return field->minimum;
  if (UNLIKELY((uint64_t)value >= emitter->module->target->tables->register_count))
    refuse(emitter, field, value);
  return emitter->encoder->register_numbers[value];
}

static uint64_t encode(Emitter *emitter, const MachineForm *form, const int64_t *arguments,
                       const int64_t *linked) {
  uint64_t word = form->word;
  for (unsigned index = 0; index < form->field_count; index++) {
    if (arguments + index == linked) continue;
    const BitField *field = &emitter->encoder->fields[form->fields[index]];
    int64_t value = field_value(emitter, field, arguments[index]);
    if (UNLIKELY(!fits(field, value))) refuse(emitter, field, value);
    if (UNLIKELY(field->encode)) value = template_run(emitter, field->encode, &value, 1);
    word |= field_place(field, value);
  }
  return word;
}

static void store_word(uint8_t *code, uint64_t word, unsigned bytes) {
  for (unsigned index = 0; index < bytes; index++) code[index] = (uint8_t)(word >> 8 * index);
}

/* `name` stands for the argument `named`. Any other label is printed as a distance. */
static void print(Emitter *emitter, Buffer *text, const MachineForm *form, const int64_t *arguments,
                  const int64_t *named, const char *name) {
  const Encoder *encoder = emitter->encoder;
  unsigned index = 0;
  buffer_byte(text, '\t');
  for (const char *next = encoder->text + form->syntax; *next; next++) {
    if (*next != SYNTAX_FIELD) {
      buffer_byte(text, (unsigned char)*next);
      continue;
    }
    const BitField *field = &encoder->fields[form->fields[index]];
    const int64_t *argument = &arguments[index++];
    if (argument == named) {
      buffer_text(text, name);
      continue;
    }
    int64_t value = field_value(emitter, field, *argument);
    if (field->spellings)
      buffer_text(text,
                  encoder->text + encoder->spellings[field->spellings + value - field->minimum]);
    else
      buffer_format(text, field->kind == FIELD_OF_LABEL ? ".%+" PRId64 : "%" PRId64,
                    field->show ? template_run(emitter, field->show, &value, 1) : value);
  }
  buffer_byte(text, '\n');
}

/* A label is the last field. */
static const BitField *label_field(const Encoder *encoder, const MachineForm *form) {
  if (!form->field_count) return NULL;
  const BitField *last = &encoder->fields[form->fields[form->field_count - 1]];
  return last->kind == FIELD_OF_LABEL ? last : NULL;
}

static void defer_branch(Emitter *emitter, Routine routine, const int64_t *arguments) {
  Expansion *expansion = emitter->expansion;
  const MachineForm *form = &emitter->encoder->forms[routine];
  int64_t label = arguments[form->field_count - 1];
  Reference target = template_reference(emitter, label);
  if (target.kind != REFERENCE_LABEL)
    template_fail(emitter, "a branch to a symbol needs a relocation");
  PendingBranch branch = {.form = routine};
  if (expansion->negates && label == expansion->label) {
    if (!form->opposite) template_fail(emitter, "the branch has no opposite");
    branch.form = form->opposite;
  }
  memcpy(branch.arguments, arguments, form->field_count * sizeof *arguments);
  emit_branch(emitter, BRANCH_ALWAYS + 1 + expansion->branches.count, target.index);
  LIST_PUSH(emitter->function->scratch, expansion->branches, branch);
}

void form_write(Emitter *emitter, Routine routine, const int64_t *arguments) {
  const MachineForm *form = &emitter->encoder->forms[routine];
  Expansion *expansion = emitter->expansion;
  const int64_t *linked = expansion->linked;
  expansion->linked = NULL;
  if (form->data) {
    emitter->native->encode(emitter, emitter->encoder->text + form->data, arguments);
  } else if (!linked && label_field(emitter->encoder, form) &&
             value_is_reference(arguments[form->field_count - 1])) {
    defer_branch(emitter, routine, arguments);
  } else {
    uint64_t word = encode(emitter, form, arguments, linked);
    store_word((uint8_t *)buffer_reserve(&emitter->code, sizeof word), word, sizeof word);
    emitter->code.size += form->bytes;
    if (UNLIKELY(emitter->listing))
      print(emitter, emit_listing(emitter), form, arguments, linked, expansion->linked_text);
  }
}

static PendingBranch pending_branch(const Emitter *emitter, unsigned condition) {
  if (condition == BRANCH_ALWAYS) return (PendingBranch){emitter->encoder->roles[ROLE_JUMP], {0}};
  return emitter->expansion->branches.items[condition - BRANCH_ALWAYS - 1];
}

static unsigned size_of_branch(const Encoder *encoder, Routine routine, int64_t distance) {
  const MachineForm *form = &encoder->forms[routine];
  if (fits(label_field(encoder, form), distance)) return form->bytes;
  if (form->farther) return size_of_branch(encoder, form->farther, distance);
  if (!form->opposite) return form->bytes;
  return form->bytes + size_of_branch(encoder, encoder->roles[ROLE_JUMP], distance - form->bytes);
}

unsigned expand_branch_size(const Emitter *emitter, unsigned condition, int64_t distance) {
  if (emitter->native->branch_size) return emitter->native->branch_size(condition, distance);
  return size_of_branch(emitter->encoder, pending_branch(emitter, condition).form, distance);
}

/* Takes the first instruction off a branch of `size` bytes, and returns it. */
static PendingBranch split_branch(const Encoder *encoder, PendingBranch *rest, int64_t distance,
                                  unsigned size) {
  while (encoder->forms[rest->form].bytes < size && encoder->forms[rest->form].farther)
    rest->form = encoder->forms[rest->form].farther;
  PendingBranch first = *rest;
  const MachineForm *form = &encoder->forms[first.form];
  first.arguments[form->field_count - 1] = form->bytes < size ? size : distance;
  if (form->bytes < size) first.form = form->opposite;
  rest->form = encoder->roles[ROLE_JUMP];
  return first;
}

void expand_encode_branch(Emitter *emitter, uint8_t *code, unsigned condition, int64_t distance,
                          unsigned size) {
  if (emitter->native->encode_branch) {
    emitter->native->encode_branch(code, condition, distance, size);
    return;
  }
  PendingBranch rest = pending_branch(emitter, condition);
  for (unsigned done = 0; done < size;) {
    PendingBranch first = split_branch(emitter->encoder, &rest, distance - done, size - done);
    const MachineForm *form = &emitter->encoder->forms[first.form];
    store_word(code + done, encode(emitter, form, first.arguments, NULL), form->bytes);
    done += form->bytes;
  }
}

void expand_print_branch(Emitter *emitter, Buffer *text, unsigned condition, const char *label,
                         unsigned size) {
  if (emitter->native->print_branch) {
    emitter->native->print_branch(text, condition, label, size);
    return;
  }
  PendingBranch rest = pending_branch(emitter, condition);
  while (size) {
    PendingBranch first = split_branch(emitter->encoder, &rest, 0, size);
    const MachineForm *form = &emitter->encoder->forms[first.form];
    size -= form->bytes;
    print(emitter, text, form, first.arguments,
          size ? NULL : &first.arguments[form->field_count - 1], label);
  }
}

void expand_fill(const Target *target, uint8_t *code, size_t size) {
  if (target->native->fill) {
    target->native->fill(code, size);
    return;
  }
  const MachineForm *form = &target->encoder->forms[target->encoder->roles[ROLE_NOP]];
  memset(code, 0, size % form->bytes);
  for (size_t offset = size % form->bytes; offset < size; offset += form->bytes)
    store_word(code + offset, form->word, form->bytes);
}
