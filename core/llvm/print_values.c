/* Names, constants and types as text. */
#include "core/graph/evaluate.h"
#include "core/llvm/printer.h"
#include "core/support/bits.h"

void print_bytes(LlvmPrinter *printer, const uint8_t *bytes, size_t count) {
  static const char digits[] = "0123456789ABCDEF";
  Buffer *text = printer->text;
  buffer_byte(text, '"');
  for (size_t index = 0; index < count; index++) {
    uint8_t byte = bytes[index];
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      buffer_byte(text, byte);
    } else {
      buffer_append(text, (char[]){'\\', digits[byte >> 4], digits[byte & 15]}, 3);
    }
  }
  buffer_byte(text, '"');
}

static void print_name(LlvmPrinter *printer, const char *name) {
  size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.0123456789");
  if (plain && !name[plain] && (*name < '0' || *name > '9')) {
    buffer_text(printer->text, name);
  } else {
    print_text(printer, "$q", name);
  }
}

static void print_unsigned(Buffer *text, uint64_t value) {
  char digits[20], *first = digits + sizeof digits;
  do *--first = (char)('0' + value % 10);
  while (value /= 10);
  buffer_append(text, first, (size_t)(digits + sizeof digits - first));
}

static void print_signed(Buffer *text, int64_t value) {
  if (value < 0) buffer_byte(text, '-');
  print_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void print_wide_integer(Buffer *text, const uint64_t *words, unsigned bits) {
  unsigned count = (bits + 63) / 64;
  bool negative = words[count - 1] >> (bits - 1) % 64 & 1, carry = negative;
  uint64_t magnitude[MAX_WORDS];
  for (unsigned index = 0; index < count; index++) {
    magnitude[index] = negative ? ~words[index] + carry : words[index];
    carry = carry && !magnitude[index];
  }
  magnitude[count - 1] &= low_mask((bits - 1) % 64 + 1);
  char digits[MAX_INTEGER_BITS / 3 + 1], *first = digits + sizeof digits;
  do {
    Unsigned128 rest = 0;
    for (unsigned index = count; index--; rest %= 10) {
      rest = rest << 64 | magnitude[index];
      magnitude[index] = (uint64_t)(rest / 10);
    }
    *--first = (char)('0' + rest);
    while (count && !magnitude[count - 1]) count--;
  } while (count);
  if (negative) buffer_byte(text, '-');
  buffer_append(text, first, (size_t)(digits + sizeof digits - first));
}

/* A `float` is written as the double of the same value. */
static void print_float(Buffer *text, uint64_t bits, unsigned width) {
  double value = float_from_bits(bits, width);
  if (value > -1e9 && value < 1e9 && float_to_bits((double)(int64_t)value, width) == bits) {
    print_signed(text, (int64_t)value);
    buffer_text(text, ".0");
  } else if (width == 16) {
    buffer_format(text, "0xH%04X", (unsigned)bits);
  } else {
    bool keeps_payload = width == 32 && (bits >> 23 & 0xff) == 0xff;
    if (width == 32)
      bits = keeps_payload ? bits >> 31 << 63 | (uint64_t)7 << 60 | (bits & INT32_MAX) << 29
                           : float_to_bits(value, 64);
    buffer_format(text, "0x%016llX", (unsigned long long)bits);
  }
}

/* Of 128 bits, the low word is written first, or the larger of two doubles. */
static void print_long_float(LlvmPrinter *printer, Type type, const uint64_t *words) {
  bool is_pair = type == TYPE_DOUBLE_DOUBLE, is_extended = type == TYPE_EXTENDED;
  bool high_first = is_extended || (is_pair && printer->module->big_endian);
  buffer_format(printer->text, "0x%c%0*llX%016llX",
                is_extended ? 'K'
                : is_pair   ? 'M'
                            : 'L',
                is_extended ? 4 : 16, (unsigned long long)words[high_first],
                (unsigned long long)words[!high_first]);
}

static void print_lane(LlvmPrinter *printer, NodeId constant) {
  Type type = type_lane(node_type(printer->function, constant));
  const uint64_t *words = constant_words(printer->function, constant);
  if (type_is_long_float(type)) {
    print_long_float(printer, type, words);
  } else if (type_is_float(type)) {
    print_float(printer->text, *words, type_bits(type));
  } else if (type == TYPE_POINTER) {
    print_text(printer, *words ? "inttoptr (i64 $d to ptr)" : "null", (int64_t)*words);
  } else if (type == TYPE_I1) {
    buffer_text(printer->text, *words ? "true" : "false");
  } else {
    print_wide_integer(printer->text, words, type_bits(type));
  }
}

static void print_constant(LlvmPrinter *printer, NodeId constant) {
  Type type = node_type(printer->function, constant);
  if (!type_is_vector(type)) {
    print_lane(printer, constant);
  } else if (type_bits(type) <= 64 && !*constant_words(printer->function, constant)) {
    print_text(printer, "zeroinitializer");
  } else {
    print_text(printer, "splat ($t ", type_lane(type));
    print_lane(printer, constant);
    print_text(printer, ")");
  }
}

static void print_value(LlvmPrinter *printer, NodeId node) {
  const Function *function = printer->function;
  const Node *record = node_at(function, node);
  if (printer->numbers[node]) {
    print_text(printer, "%v$u", printer->numbers[node]);
    return;
  }
  switch (record->op) {
  case OP_CONST: print_constant(printer, node); break;
  case OP_UNDEF:
  case OP_POISON: print_text(printer, opcode_info[record->op].name); break;
  case OP_CONST_VECTOR:
    for (uint32_t lane = 0; lane < record->count; lane++)
      print_text(printer, "$s$V", lane ? ", " : "<", node_operand(function, node, lane));
    print_text(printer, ">");
    break;
  case OP_GLOBAL_ADDRESS: print_text(printer, "$g", record->attribute); break;
  case OP_FRAME_SLOT: print_text(printer, "%slot$u", record->attribute); break;
  case OP_BLOCK_ADDRESS:
    print_text(printer, "blockaddress($g, %b$u)", function->symbol, record->attribute);
    break;
  case OP_PARAMETER: print_text(printer, "%a$u", record->attribute); break;
  case OP_PTRADD:
    print_text(printer, "getelementptr (i8, $V, $V)", node_operand(function, node, 0),
               node_operand(function, node, 1));
    break;
  default: function_fail(function, "%s cannot be printed as LLVM IR", opcode_info[record->op].name);
  }
}

static uint32_t shape_member(const Shape *shape, uint32_t index) {
  return shape->members[shape->is_array ? 0 : index];
}

static void print_shape(LlvmPrinter *printer, uint32_t id) {
  const Shape *shape = &printer->module->shapes.items[id];
  if (shape->leaf) {
    print_text(printer, "$t", shape->leaf);
  } else if (shape->is_array) {
    print_text(printer, "[$u x ", shape->count);
    print_shape(printer, shape->members[0]);
    print_text(printer, "]");
  } else {
    print_text(printer, shape->packed ? "<{" : "{");
    for (uint32_t index = 0; index < shape->count; index++) {
      print_text(printer, index ? ", " : " ");
      print_shape(printer, shape->members[index]);
    }
    print_text(printer, shape->packed ? " }>" : " }");
  }
}

/* An aggregate that was not read from LLVM IR has no shape, and is flat. */
static void print_group_type(LlvmPrinter *printer, const PartGroup *group) {
  if (!group_is_aggregate(group)) {
    print_text(printer, "$t", group->count ? group->parts[0].type : TYPE_VOID);
  } else if (group->parts[0].shape) {
    print_shape(printer, group->parts[0].shape);
  } else if (group->parts[0].flags & PART_IN_ARRAY) {
    print_text(printer, "[$u x $t]", group->count, group->parts[0].type);
  } else {
    for (uint32_t index = 0; index < group->count; index++)
      print_text(printer, "$s $t", index ? "," : "{", group->parts[index].type);
    print_text(printer, " }");
  }
}

static uint32_t leaf_count(const Module *module, uint32_t id) {
  const Shape *shape = &module->shapes.items[id];
  if (shape->leaf) return 1;
  if (shape->is_array) return shape->count * leaf_count(module, shape->members[0]);
  uint32_t count = 0;
  for (uint32_t index = 0; index < shape->count; index++)
    count += leaf_count(module, shape->members[index]);
  return count;
}

void print_part_path(LlvmPrinter *printer, const PartGroup *group, uint32_t part) {
  const Module *module = printer->module;
  if (!group->parts[0].shape) {
    print_text(printer, ", $u", part);
    return;
  }
  for (const Shape *shape = &module->shapes.items[group->parts[0].shape]; !shape->leaf;) {
    uint32_t index = 0;
    for (uint32_t count; part >= (count = leaf_count(module, shape_member(shape, index))); index++)
      part -= count;
    print_text(printer, ", $u", index);
    shape = &module->shapes.items[shape_member(shape, index)];
  }
}

/* LLVM cannot say that one of several results is extended. */
void print_result_attributes(LlvmPrinter *printer, const PartGroup *result) {
  if (!result->count) return;
  Part first = *result->parts;
  if (result->count > 1) first.flags &= ~PART_ZERO_EXTEND;
  print_part_attributes(printer, &first);
}

void print_part_attributes(LlvmPrinter *printer, const Part *part) {
  if (part->flags & PART_NO_UNDEF) print_text(printer, "noundef ");
  if (part->flags & PART_SIGN_EXTEND) print_text(printer, "signext ");
  if (part->flags & PART_ZERO_EXTEND) print_text(printer, "zeroext ");
  /* A part that was read has this in its text. */
  if (part->flags & PART_NO_ALIAS && !part->attributes) print_text(printer, "noalias ");
  if (part->flags & PART_STRUCT_RETURN) print_text(printer, "sret({}) ");
  if (part->flags & PART_BY_VALUE)
    print_text(printer, "byval([$u x i8]) align $u ", part->size, 1U << part->alignment_log2);
  print_text(printer, "$s", printer->module->attribute_texts.items[part->attributes]);
}

PartGroup argument_group(const Signature *signature, uint32_t first) {
  PartGroup group = {signature->arguments + first, 1};
  while (first + group.count < signature->argument_count &&
         group.parts[group.count].flags & PART_CONTINUES)
    group.count++;
  return group;
}

static void print_escape(LlvmPrinter *printer, char letter, va_list *arguments) {
  Buffer *text = printer->text;
  switch (letter) {
  case 's': buffer_text(text, va_arg(*arguments, const char *)); break;
  case 'u': print_unsigned(text, va_arg(*arguments, unsigned)); break;
  case 'U': print_unsigned(text, va_arg(*arguments, uint64_t)); break;
  case 'd': print_signed(text, va_arg(*arguments, int64_t)); break;
  case 't': buffer_text(text, type_name(va_arg(*arguments, Type)).text); break;
  case 'v': print_value(printer, va_arg(*arguments, NodeId)); break;
  case 'n': print_name(printer, va_arg(*arguments, const char *)); break;
  case 'G': print_group_type(printer, va_arg(*arguments, const PartGroup *)); break;
  case 'g':
    print_text(printer, "@$n", symbol_at(printer->module, va_arg(*arguments, SymbolId))->name);
    break;
  case 'V': {
    NodeId node = va_arg(*arguments, NodeId);
    print_text(printer, "$t $v", node_type(printer->function, node), node);
    break;
  }
  case 'q': {
    const char *string = va_arg(*arguments, const char *);
    print_bytes(printer, (const uint8_t *)string, strlen(string));
    break;
  }
  default: buffer_byte(text, (unsigned char)letter); break;
  }
}

void print_text(LlvmPrinter *printer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (; *format; format++) {
    if (*format == '$') {
      print_escape(printer, *++format, &arguments);
    } else {
      buffer_byte(printer->text, (unsigned char)*format);
    }
  }
  va_end(arguments);
}
