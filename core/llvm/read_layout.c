/* The triple, the data layout, and the sizes and offsets that follow from it.

   Clang's versions differ in how they align i128, and pad their structs to match, so the layout's
   word on i64 and i128 is followed. Any other entry that would move a field is refused. */
#include "core/llvm/reader.h"
#include "core/target/load.h"
#include <stdlib.h>

enum { MAX_WEIGHT = 16 * MAX_PARTS };

static unsigned ceiling_log2(uint64_t value) { return bit_length(value - 1); }

/* Whether objects in the ELF format and a Unix calling convention serve the triple's system. */
static bool system_is_supported(const char *triple) {
  static const char *const others[] = {"windows", "mingw", "cygwin", "uefi",   "apple",
                                       "darwin",  "macos", "aix",    "gnux32", "muslx32"};
  for (size_t index = 0; index < COUNT_OF(others); index++)
    if (strstr(triple, others[index])) return false;
  return true;
}

static void read_triple(Reader *reader) {
  Module *module = reader->module;
  const char *position = here(reader), *triple = read_string(reader);
  if (!*triple) return;
  module->triple = triple;
  if (module->target) return;
  module->target = system_is_supported(triple) ? target_find(module->context, triple) : NULL;
  if (module->target) return;
  Buffer known = {.arena = reader->arena};
  for (const StockTarget *stock = stock_targets; stock->name; stock++)
    buffer_format(&known, "%s%s", known.size ? ", " : "", stock->triple);
  READER_FAIL(reader, position, "unknown target %s; the supported ones are %s",
              spelling(reader, position), buffer_string(&known));
}

/* An entry is a letter and numbers that colons part, such as `i64:64`. */
static bool apply_layout_entry(Reader *reader, const char *entry) {
  unsigned long numbers[5] = {0};
  char *end = NULL;
  const char *at = entry + 1;
  for (size_t count = 0; count < COUNT_OF(numbers); count++, at = end + 1) {
    numbers[count] = *at == '-' ? 0 : strtoul(at, &end, 10);
    if (*at == '-' || *end != ':') break;
  }
  bool is_numeric = strspn(entry + 1, "0123456789:") == strcspn(entry + 1, "-");
  if (!is_numeric && !strchr("mnF", *entry)) return false;
  unsigned long bits = numbers[0], alignment = numbers[1];
  switch (*entry) {
  case 'E': reader->module->big_endian = true; return true;
  case 'e':
  case 'm':
  case 'n':
  case 'F':
  case 'S': return true;
  case 'A':
  case 'G':
  case 'P': return numbers[0] == 0;
  case 'a': return alignment <= 8;
  case 'p': return numbers[0] || (numbers[1] == 64 && numbers[2] == 64 && (numbers[4] | 64) == 64);
  case 'i':
    if ((bits != 64 && bits != 128) || alignment < 32 || alignment > bits)
      return bits <= 32 && alignment == (bits < 8 ? 8 : bits);
    if (bits == 64) reader->i64_alignment_log2 = (uint8_t)ceiling_log2(alignment / 8);
    if (bits == 128) reader->i128_alignment_log2 = (uint8_t)ceiling_log2(alignment / 8);
    return is_power_of_two(alignment);
  case 'f':
  case 'v': return bits && bits < UINT32_MAX && alignment == 1UL << ceiling_log2(bits);
  default: return false;
  }
}

static void read_data_layout(Reader *reader) {
  reader->module->layout_line = reader->lexer.at.line;
  const char *position = here(reader), *entry = read_string(reader);
  if (!*entry) return;
  if (reader->notes.count)
    READER_FAIL(reader, position, "the data layout must come before all functions and variables");
  reader->i64_alignment_log2 = 2;
  reader->i128_alignment_log2 = 0;
  while (*entry) {
    size_t length = strcspn(entry, "-");
    if (!apply_layout_entry(reader, entry))
      READER_FAIL(reader, position,
                  "the data layout's entry '%.*s' is not supported: no target lays out data so",
                  (int)(length < 40 ? length : 40), entry);
    entry += length + (entry[length] == '-');
  }
  if (!reader->i128_alignment_log2) reader->i128_alignment_log2 = reader->i64_alignment_log2;
  for (uint32_t index = 0; index < reader->types.count; index++)
    if (reader->types.items[index]->leaf) reader_lay_out_leaf(reader, reader->types.items[index]);
}

void read_target(Reader *reader) {
  bool is_triple = take_word(reader, "triple");
  if (!is_triple && !take_word(reader, "datalayout"))
    reader_expected(reader, "'triple' or 'datalayout'");
  expect(reader, '=', "'='");
  if (is_triple) {
    read_triple(reader);
  } else {
    read_data_layout(reader);
  }
}

void reader_lay_out_leaf(const Reader *reader, IrType *type) {
  uint64_t bytes = type_bytes(type->leaf);
  type->alignment_log2 = (uint8_t)ceiling_log2(bytes);
  if (type_is_integer(type->leaf) && !type_is_vector(type->leaf) && bytes > 4)
    type->alignment_log2 = bytes > 8 ? reader->i128_alignment_log2 : reader->i64_alignment_log2;
  type->size = align_up(bytes, (uint64_t)1 << type->alignment_log2);
  type->weight = type->leaf_count = 1;
  type->layout = LAYOUT_DONE;
}

static uint32_t saturate(Unsigned128 count) {
  return count > MAX_WEIGHT ? MAX_WEIGHT + 1 : (uint32_t)count;
}

/* Appends `count` members of one type, and returns the offset of the first. */
static uint64_t place(Reader *reader, IrType *type, IrType *member, uint64_t count,
                      const char *position) {
  reader_lay_out(reader, member, position);
  unsigned alignment_log2 = type->packed ? 0 : member->alignment_log2;
  uint64_t offset = align_up(type->size, (uint64_t)1 << alignment_log2);
  Unsigned128 end = offset + (Unsigned128)member->size * count;
  if (end > (uint64_t)1 << MAX_TYPE_BYTES_LOG2)
    READER_FAIL(reader, position, "the size of this type is past the limit of 2^%d bytes",
                MAX_TYPE_BYTES_LOG2);
  type->size = (uint64_t)end;
  if (alignment_log2 > type->alignment_log2) type->alignment_log2 = (uint8_t)alignment_log2;
  if (member->longest_array > type->longest_array) type->longest_array = member->longest_array;
  if (member->longest_buffer > type->longest_buffer) type->longest_buffer = member->longest_buffer;
  if (member->depth >= type->depth) type->depth = member->depth + 1;
  type->weight = saturate(type->weight + (Unsigned128)member->weight * (count ? count : 1));
  type->leaf_count = saturate(type->leaf_count + (Unsigned128)member->leaf_count * count);
  return offset;
}

void reader_lay_out(Reader *reader, IrType *type, const char *position) {
  if (LIKELY(type->layout == LAYOUT_DONE)) return;
  if (type->layout == LAYOUT_UNDEFINED) reader_search_types(reader);
  if (type->layout == LAYOUT_UNDEFINED)
    READER_FAIL(reader, position, "the type %s is not defined", type->name);
  if (type->layout == LAYOUT_BUSY)
    READER_FAIL(reader, type->definition ? type->definition : position,
                "the type %s is recursive: it contains itself", reader_type_name(reader, type));
  if (type->layout == LAYOUT_OPAQUE || type->kind == IR_FUNCTION)
    reader_refuse_type(reader, type, position);

  reader_enter(reader);
  type->layout = LAYOUT_BUSY;
  type->weight = 1;
  if (type->kind == IR_ARRAY) {
    place(reader, type, type->members[0], type->count, position);
    type->longest_array = type->size ? type->size : 1;
    if (type->members[0]->leaf == TYPE_I8) type->longest_buffer = type->longest_array;
  } else {
    type->offsets = ARENA_ARRAY(reader->arena, uint64_t, type->count);
    for (uint64_t index = 0; index < type->count; index++)
      type->offsets[index] = place(reader, type, type->members[index], 1, position);
    type->size = align_up(type->size, (uint64_t)1 << type->alignment_log2);
  }
  if (type->depth > MAX_NESTING)
    READER_FAIL(reader, position, "nesting is past the limit of %d levels", MAX_NESTING);
  type->layout = LAYOUT_DONE;
  reader_leave(reader);
}

static Leaf *list_leaves(Reader *reader, const IrType *type, uint64_t offset, Leaf *next,
                         const char *position) {
  if (type->kind == IR_UNSUPPORTED) reader_refuse_type(reader, type, position);
  if (type->leaf) {
    *next = (Leaf){type->leaf, offset};
    return next + 1;
  }
  for (uint64_t index = 0; index < type->count; index++)
    next = list_leaves(reader, ir_member(type, index), offset + ir_member_offset(type, index), next,
                       position);
  return next;
}

void reader_require_value_type(Reader *reader, IrType *type, const char *position) {
  if (LIKELY(type->leaf) || type->leaves) return;
  reader_lay_out(reader, type, position);
  if (type->leaf_count > MAX_PARTS || type->weight > MAX_WEIGHT)
    READER_FAIL(reader, position,
                "a struct or array as a value is past the limit of %d scalars; keep it in memory",
                MAX_PARTS);
  Leaf *leaves = ARENA_ARRAY(reader->arena, Leaf, type->leaf_count + 1);
  list_leaves(reader, type, 0, leaves, position);
  type->leaves = leaves;
}

IrType *read_sized_type(Reader *reader) {
  const char *position = here(reader);
  IrType *type = read_type(reader);
  if (UNLIKELY(type->layout != LAYOUT_DONE)) reader_lay_out(reader, type, position);
  return type;
}

IrType *read_value_type(Reader *reader) {
  const char *position = here(reader);
  IrType *type = read_type(reader);
  if (UNLIKELY(!type->leaf)) reader_require_value_type(reader, type, position);
  return type;
}

/* Unlike `reader_lay_out`, this lets a type have no size. */
static void check_containment(Reader *reader, IrType *type, const char *position) {
  if (type->layout == LAYOUT_UNDEFINED || type->layout == LAYOUT_BUSY)
    reader_lay_out(reader, type, position);
  if (type->layout != LAYOUT_DUE || type->kind == IR_FUNCTION) return;
  if (++reader->depth > MAX_NESTING)
    READER_FAIL(reader, position, "nesting is past the limit of %d levels", MAX_NESTING);
  type->layout = LAYOUT_BUSY;
  for (uint64_t index = 0; index < (type->kind == IR_ARRAY ? 1 : type->count); index++)
    check_containment(reader, type->members[index], position);
  type->layout = LAYOUT_OPAQUE;
  reader_leave(reader);
}

void reader_check_named_types(Reader *reader) {
  reader->has_searched_types = true;
  for (uint32_t index = 0; index < reader->types.count; index++) {
    IrType *type = reader->types.items[index];
    if (type->definition) check_containment(reader, type, type->definition);
  }
}
