/* Runs the templates of a target's description, which lua/ldag/target/templates.lua compiles to
   code for a stack machine. A word of code has its operation in the low byte and an operand above.
 */
#include "core/emit/expansion.h"
#include <stdio.h>

enum { DEEPEST_SEQUENCE = 32, MOST_LOOP_ROUNDS = 1 << 16 };

void template_fail(const Emitter *emitter, const char *format, ...) {
  char reason[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  const Sequence *sequence = emitter->expansion->sequence;
  function_fail(emitter->function, "%s: %s",
                sequence ? emitter->encoder->text + sequence->name
                         : emitter->module->target->tables->name,
                reason);
}

/* Rounds down, as Lua does. */
static int64_t quotient(const Emitter *emitter, int64_t left, int64_t right) {
  if (right <= 0) template_fail(emitter, "a divisor must be above 0");
  return left / right - (left % right < 0);
}

static ALWAYS_INLINE int64_t calculate(const Emitter *emitter, unsigned operation, int64_t left,
                                       int64_t right) {
  uint64_t bits = (uint64_t)left, other = (uint64_t)right;
  switch (operation) {
  case TEMPLATE_ADD: return (int64_t)(bits + other);
  case TEMPLATE_SUBTRACT: return (int64_t)(bits - other);
  case TEMPLATE_MULTIPLY: return (int64_t)(bits * other);
  case TEMPLATE_DIVIDE: return quotient(emitter, left, right);
  case TEMPLATE_REMAINDER:
    return (int64_t)(bits - (uint64_t)quotient(emitter, left, right) * other);
  case TEMPLATE_AND: return left & right;
  case TEMPLATE_OR: return left | right;
  case TEMPLATE_XOR: return left ^ right;
  case TEMPLATE_SHIFT_LEFT: return other < 64 ? (int64_t)(bits << other) : 0;
  case TEMPLATE_SHIFT_RIGHT: return left >> (other < 64 ? other : 63);
  case TEMPLATE_EQUAL: return left == right;
  case TEMPLATE_UNEQUAL: return left != right;
  case TEMPLATE_LESS: return left < right;
  case TEMPLATE_AT_MOST: return left <= right;
  case TEMPLATE_GREATER: return left > right;
  default: return left >= right;
  }
}

/* A routine that a template has computed could be any number. */
static Routine checked_routine(const Emitter *emitter, int64_t value, unsigned count) {
  const Encoder *encoder = emitter->encoder;
  bool is_sequence = value & ROUTINE_IS_SEQUENCE;
  int64_t index = value & ~ROUTINE_IS_SEQUENCE;
  if (index <= 0 || index >= (is_sequence ? encoder->sequence_count : encoder->form_count))
    template_fail(emitter, "%lld is no instruction", (long long)value);
  unsigned wanted =
      is_sequence ? encoder->sequences[index].parameter_count : encoder->forms[index].field_count;
  if (count != wanted) template_fail(emitter, "%u operands are given for %u", count, wanted);
  if (is_sequence && emitter->expansion->linked)
    template_fail(emitter, "a relocation is given to a sequence");
  return (Routine)value;
}

static unsigned operand_count(const Encoder *encoder, Routine routine) {
  return routine & ROUTINE_IS_SEQUENCE
             ? encoder->sequences[routine ^ ROUTINE_IS_SEQUENCE].parameter_count
             : encoder->forms[routine].field_count;
}

/* `top` is the first free place of the stack, which lies above the variables. The compiler has
   seen to it that both fit, which the analyzer cannot know. */
/* NOLINTBEGIN(clang-analyzer-core.*) */
static int64_t execute(Emitter *emitter, const uint32_t *code, int64_t *variables, int64_t *top) {
  for (unsigned rounds = 0;;) {
    unsigned operation = *code & 255;
    int32_t operand = (int32_t)*code++ >> 8;
    switch (operation) {
    case TEMPLATE_NUMBER: *top++ = operand; break;
    case TEMPLATE_WIDE_NUMBER:
      *top++ = (int64_t)(code[0] | (uint64_t)code[1] << 32);
      code += 2;
      break;
    case TEMPLATE_GET: *top++ = variables[operand]; break;
    case TEMPLATE_SET: variables[operand] = *--top; break;
    case TEMPLATE_DROP: top--; break;
    case TEMPLATE_JUMP:
      if (operand < 0 && ++rounds > MOST_LOOP_ROUNDS) template_fail(emitter, "a loop does not end");
      code += operand;
      break;
    case TEMPLATE_JUMP_UNLESS: code += *--top ? 0 : operand; break;
    case TEMPLATE_RETURN: return operand ? top[-1] : 0;
    case TEMPLATE_WRITE:
      top -= emitter->encoder->forms[operand].field_count;
      form_write(emitter, (Routine)operand, top);
      break;
    case TEMPLATE_CALL: {
      unsigned count = operand_count(emitter->encoder, (Routine)operand);
      top -= count;
      *top = template_run(emitter, (Routine)operand, top, count);
      top++;
      break;
    }
    case TEMPLATE_CALL_VALUE:
      top -= operand;
      top[-1] = template_run(emitter, checked_routine(emitter, top[-1], (unsigned)operand), top,
                             (unsigned)operand);
      break;
    case TEMPLATE_PICK:
      top -= operand;
      if (top[-1] < 0 || top[-1] >= operand)
        template_fail(emitter, "pick has no choice %lld", (long long)top[-1]);
      top[-1] = top[top[-1]];
      break;
    case TEMPLATE_RELOCATE:
    case TEMPLATE_MARK: {
      top -= 2;
      const char *text = template_relocate(emitter, (unsigned)operand, top[0], top[1]);
      if (operation == TEMPLATE_MARK) {
        emit_text(emitter, "\t%s\n", text);
        break;
      }
      emitter->expansion->linked_text = text;
      emitter->expansion->linked = top++;
      break;
    }
    case TEMPLATE_PRIMITIVE:
      top -= operand >> 8;
      *top = template_primitive(emitter, (unsigned)operand & 255, top);
      top++;
      break;
    default: top--; top[-1] = calculate(emitter, operation, top[-1], *top);
    }
  }
}
/* NOLINTEND(clang-analyzer-core.*) */

int64_t template_run(Emitter *emitter, Routine routine, const int64_t *arguments, unsigned count) {
  if (!(routine & ROUTINE_IS_SEQUENCE)) {
    form_write(emitter, routine, arguments);
    return 0;
  }
  Expansion *expansion = emitter->expansion;
  const Sequence *sequence = &emitter->encoder->sequences[routine ^ ROUTINE_IS_SEQUENCE];
  const Sequence *outer = expansion->sequence;
  int64_t values[TEMPLATE_MAX_VALUES];
  for (unsigned index = 0; index < sequence->parameter_count; index++)
    values[index] = index < count ? arguments[index] : VALUE_ABSENT;
  expansion->sequence = sequence;
  if (++expansion->depth > DEEPEST_SEQUENCE) template_fail(emitter, "sequences nest too deeply");
  int64_t value = execute(emitter, emitter->encoder->code + sequence->code, values,
                          values + sequence->variable_count);
  expansion->depth--;
  expansion->sequence = outer;
  return value;
}
