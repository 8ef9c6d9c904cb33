#include "core/graph/describe.h"
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/graph/debug_info.h"
#include "core/graph/evaluate.h"
#include "core/graph/module.h"
#include "core/support/bits.h"
#include "core/target/target.h"
#include <inttypes.h>
#include <stdio.h>

/* Below the top, a node shows this many operands, so that a line stays readable. */
enum { NESTED_OPERANDS = 16 };

const char *describe_opcode(const Function *function, Opcode op) {
  return opcode_is_selected(op) ? target_instruction(function->module->target, op)->name
                                : opcode_info[op].name;
}

TypeName describe_type(const Function *function, Type type) {
  if (type_kind(type) != KIND_REGISTER) return type_name(type);
  TypeName name;
  (void)snprintf(name.text, sizeof name.text, "%s",
                 function->module->target->tables->classes[type_bits(type)].name);
  return name;
}

static void describe_constant(const Function *function, NodeId node, Buffer *text) {
  Type type = node_type(function, node);
  unsigned bits = type_bits(type);
  const uint64_t *words = constant_words(function, node);
  if (type_is_float(type) && bits <= 64) {
    size_t start = text->size;
    buffer_format(text, bits == 64 ? "%.17g" : "%.9g", float_from_bits(words[0], bits));
    if (!strpbrk(buffer_string(text) + start, ".en")) buffer_text(text, ".0");
  } else if (bits == 1) {
    buffer_text(text, words[0] ? "true" : "false");
  } else if (bits <= 64) {
    buffer_format(text, "%" PRId64, sign_extend(words[0], bits));
  } else {
    unsigned top = (bits - 1) / 64;
    while (top && !words[top]) top--;
    buffer_format(text, top ? "0x%" PRIx64 : "%" PRIu64, words[top]);
    while (top--) buffer_format(text, "%016" PRIx64, words[top]);
  }
}

static void describe_symbol(const char *name, Buffer *text) {
  buffer_byte(text, '@');
  for (; *name; name++) buffer_format(text, (uint8_t)*name < ' ' ? "\\%02X" : "%c", (uint8_t)*name);
}

static void describe_details(const Function *function, NodeId node, Buffer *text) {
  const Node *record = node_at(function, node);
  const char *separator = "{";
  for (unsigned flag = 0; flag < COUNT_OF(flag_names); flag++) {
    if (!(record->flags >> flag & 1)) continue;
    buffer_format(text, "%s%s", separator, flag_names[flag]);
    separator = ", ";
  }
  unsigned traits = opcode_is_selected(record->op) ? 0 : opcode_info[record->op].traits, bits = 0;
  if (traits & TRAIT_BITS) bits = record->attribute;
  if (traits & TRAIT_ACCESS) {
    NodeId value = record->op == OP_STORE ? node_operand(function, node, 0) : node;
    bits = access_bits(record->attribute);
    if (bits == type_bits(node_type(function, value))) bits = 0;
  }
  if (bits)
    buffer_format(text, "%sbits = %u}", separator, bits);
  else if (record->op == OP_PARAMETER || record->op == OP_CALL_RESULT)
    buffer_format(text, "{index = %u}", record->attribute);
  else if (record->op == OP_ABI_INCOMING && record->type != TYPE_FLAGS)
    buffer_format(text, "{%s}",
                  function->module->target->tables->register_names[record->attribute]);
  else if (record->flags)
    buffer_byte(text, '}');
}

static void describe(const Function *function, NodeId node, unsigned depth, bool top,
                     Buffer *text) {
  const Node *record = node_at(function, node);
  switch (record->op) {
  case OP_CONST: describe_constant(function, node, text); return;
  case OP_UNDEF:
  case OP_POISON: buffer_text(text, opcode_info[record->op].name); return;
  case OP_GLOBAL_ADDRESS:
    describe_symbol(symbol_at(function->module, record->attribute)->name, text);
    return;
  case OP_FRAME_SLOT:
  case OP_BLOCK_ADDRESS:
    buffer_format(text, "%s(%u)", opcode_info[record->op].name, record->attribute);
    return;
  }
  bool opaque = node_traits(function, node) & TRAIT_PINNED || record->op == OP_CALL;
  if (!opcode_is_floating(record->op) && (!depth || (opaque && !top))) {
    buffer_format(text, "%%%u", node);
    return;
  }
  buffer_format(text, "%s%s", opcode_is_selected(record->op) ? "$" : "",
                describe_opcode(function, record->op));
  describe_details(function, node, text);
  if (record->type != TYPE_VOID && !opcode_is_selected(record->op))
    buffer_format(text, type_is_vector(record->type) ? "%s" : "<%s>",
                  describe_type(function, record->type).text);
  buffer_byte(text, '(');
  for (uint32_t i = 0; i < record->count; i++) {
    if (i) buffer_text(text, ", ");
    if (!top && i == NESTED_OPERANDS) {
      buffer_text(text, "...");
      break;
    }
    describe(function, node_operand(function, node, i), depth ? depth - 1 : 0, false, text);
  }
  buffer_byte(text, ')');
}

void describe_node(const Function *function, NodeId node, unsigned depth, Buffer *text) {
  describe(function, node, depth, true, text);
}

static void describe_edges(const char *heading, const EdgeList *edges, Buffer *text) {
  for (uint32_t i = 0; i < edges->count; i++)
    buffer_format(text, "%s b%u", i ? "," : heading, edges->items[i].block);
}

void describe_function(const Function *function, Buffer *text) {
  describe_symbol(symbol_at(function->module, function->symbol)->name, text);
  buffer_text(text, ":\n");
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    const Block *record = block_at(function, block);
    if (!record->first) continue;
    buffer_format(text, "b%u:", block);
    describe_edges(" from", &record->predecessors, text);
    FOR_EACH_NODE(function, block, node) {
      buffer_format(text, node_type(function, node) == TYPE_VOID ? "\n  " : "\n  %%%u = ", node);
      describe_node(function, node, 1, text);
    }
    describe_edges(" ->", &record->successors, text);
    buffer_byte(text, '\n');
  }
}

void describe_location(const Function *function, NodeId node, Buffer *text) {
  LocationId location = node_location(function, node);
  if (!location_has_line(function, location)) return;
  buffer_text(text, " [");
  for (const char *next = location_file(function, location); *next; next++)
    buffer_byte(text, (uint8_t)*next < ' ' ? '?' : (uint8_t)*next);
  const SourceLocation *record = location_record(function, location);
  buffer_format(text, record->column ? ":%u:%u]" : ":%u]", record->line, record->column);
}
