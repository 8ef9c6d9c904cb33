/* Most lines are a label, or a scalar load, store, address, operation, phi or branch, spaced as
   LLVM prints it. Those and the arguments of calls are read straight from their bytes, which is
   three times as fast as through tokens.

   This file accepts only what is well typed, and reports nothing. At the first surprise it leaves
   the whole line to the general reader, which would have made the same nodes. */
#include "core/graph/cfg.h"
#include "core/llvm/reader.h"
#include "core/llvm/scan.h"

/* No piece of a line looks further ahead than this, names and attachments aside. */
enum { LOOKAHEAD = 256, LONGEST_NAME = 40, MOST_DIGITS = 20 };

typedef struct Line {
  Reader *reader;
  const char *at;
  bool is_terminator, has_profile;
  uint64_t profile; /* The number of its `!prof`. */
} Line;

static inline bool has_room(const Line *line) {
  return line->reader->lexer.end - line->at > LOOKAHEAD;
}

#define TAKE(line, text) take_bytes(line, text, sizeof(text) - 1)

static ALWAYS_INLINE bool take_bytes(Line *line, const char *text, size_t length) {
  if (memcmp(line->at, text, length) != 0) return false;
  line->at += length;
  return true;
}

static ALWAYS_INLINE bool take_few_digits(Line *line, uint64_t *value) {
  unsigned length = scan_few_digits(line->at, value);
  line->at += length;
  return length;
}

/* With the space after it. */
static ALWAYS_INLINE const Keyword *take_keyword(Line *line, unsigned kind) {
  const Keyword *keyword = scan_keyword(&line->reader->lexer, line->at);
  if (!keyword || (kind && keyword->kind != kind) || line->at[keyword->length] != ' ') return NULL;
  line->at += keyword->length + 1;
  return keyword;
}

static ALWAYS_INLINE bool take_bare_name(Line *line, Token *name) {
  name->numbered = is_digit((unsigned char)*line->at);
  if (LIKELY(name->numbered)) return take_few_digits(line, &name->value);
  name->text = line->at;
  line->at = skip_name(line->at);
  name->length = (size_t)(line->at - name->text);
  return name->length - 1 < LONGEST_NAME;
}

static ALWAYS_INLINE bool take_name(Line *line, Token *name) {
  name->start = line->at;
  return TAKE(line, "%") && take_bare_name(line, name);
}

/* An integer of at most 64 bits that the file has named before, `ptr` or `double`. */
static ALWAYS_INLINE IrType *take_type(Line *line) {
  Reader *reader = line->reader;
  uint64_t bits;
  if (TAKE(line, "i"))
    return take_few_digits(line, &bits) && bits <= 64 ? reader->integers[bits] : NULL;
  if (TAKE(line, "ptr")) return reader->pointer;
  return TAKE(line, "double") ? reader->floats[FORMAT_DOUBLE] : NULL;
}

static NodeId take_global(Line *line) {
  Token name = {.start = line->at, .text = line->at + 1};
  if (!TAKE(line, "@") || is_digit((unsigned char)*line->at)) return 0;
  line->at = skip_name(line->at);
  name.length = (size_t)(line->at - name.text);
  if (!name.length || !has_room(line)) return 0;
  return graph_global_address(line->reader->function, reader_symbol(line->reader, &name));
}

static ALWAYS_INLINE NodeId take_constant(Line *line, Type type) {
  if (type == TYPE_POINTER)
    return TAKE(line, "null") ? graph_constant(line->reader->function, type, 0) : 0;
  if (type == TYPE_I1 && (TAKE(line, "true") || TAKE(line, "false")))
    return graph_constant(line->reader->function, type, line->at[-2] == 'u');
  bool is_negative = TAKE(line, "-");
  const char *start = line->at;
  uint64_t value = 0;
  if (!take_few_digits(line, &value))
    while (is_digit((unsigned char)*line->at) && line->at < start + MOST_DIGITS)
      value = 10 * value + (uint64_t)(*line->at++ - '0');
  if (line->at == start || !type_is_integer(type)) return 0;
  return graph_constant(line->reader->function, type, (int64_t)(is_negative ? -value : value));
}

/* A constant, or a value that is defined already. */
static NodeId take_other_value(Line *line, const IrType *type) {
  if (*line->at == '@') return type->leaf == TYPE_POINTER ? take_global(line) : 0;
  if (*line->at != '%') return take_constant(line, type->leaf);
  Reader *reader = line->reader;
  Token name;
  if (!take_name(line, &name)) return 0;
  uint32_t index = name.numbered ? reader_find_number(&reader->body, name.value)
                                 : name_table_get(&reader->body.names, name.text, name.length);
  const Local *local = &reader->body.locals.items[index];
  if (local->value.type != type || !local->block) return 0;
  reader_note_use(reader, index, name.start);
  return local->value.node;
}

/* On a copy, so that the line itself can stay in registers. */
static ALWAYS_INLINE NodeId take_value(Line *line, const IrType *type) {
  Line copy = {.reader = line->reader, .at = line->at};
  NodeId value = take_other_value(&copy, type);
  line->at = copy.at;
  return value;
}

static ALWAYS_INLINE NodeId take_operand(Line *line, IrType **type) {
  *type = take_type(line);
  return *type && TAKE(line, " ") ? take_value(line, *type) : 0;
}

static ALWAYS_INLINE NodeId take_address(Line *line) {
  return TAKE(line, ", ptr ") ? take_value(line, line->reader->pointer) : 0;
}

/* Nothing may follow that could still belong to this instruction. */
static ALWAYS_INLINE bool take_end(Line *line) {
  if (*line->at == ',') {
    uint64_t number;
    const char *after = scan_location(line->at, &number);
    if (after != line->at) line->reader->function->locations.latest = handle_of_number(number);
    line->at = skip_attachments(after);
    if (*line->at == ',' && TAKE(line, ", !prof !")) {
      line->has_profile = has_room(line) && take_few_digits(line, &number);
      if (!line->has_profile) return false;
      line->profile = number;
      line->at = skip_attachments(line->at);
    }
  }
  const char *at = line->at;
  if (at[0] != '\n') return false;
  if (line->is_terminator) return at[1] == '\n' || at[1] == '}';
  return at[1] == ' ' && at[2] == ' ' &&
         (at[3] == '%' || at[3] > 'a' || (at[3] == ' ' && at[4] == ' ' && at[5] == '#'));
}

static ALWAYS_INLINE bool take_access(Line *line, const IrType *type, uint32_t *access) {
  uint64_t alignment;
  if (!TAKE(line, ", align ") || !take_few_digits(line, &alignment)) return false;
  *access = access_make(type_bits(type->leaf), trailing_zeros(alignment), ORDERING_NONE);
  if (UNLIKELY(line->reader->keeps_alias_tags)) *access |= read_alias_tag(line->reader, line->at);
  return is_power_of_two(alignment) && take_end(line);
}

/* Gives false for flags that the operation cannot have. */
static ALWAYS_INLINE bool take_flags(Line *line, Draft *draft) {
  for (unsigned count = 0; count < 2 && *line->at != 'i'; count++) {
    const Keyword *flag = take_keyword(line, WORD_FLAG);
    if (!flag) break;
    draft->flags |= (uint16_t)flag->value;
  }
  return !(draft->flags & ~opcode_info[draft->op].flags);
}

/* Each of these gives the instruction's value, which has no type if the line is not plain. */

static ALWAYS_INLINE Value make(Line *line, IrType *type, Draft draft) {
  draft.type = type->leaf;
  return (Value){type, graph_append(line->reader->function, &draft)};
}

static ALWAYS_INLINE Value plain_load(Line *line) {
  IrType *type = take_type(line);
  NodeId address = type ? take_address(line) : 0;
  uint32_t access;
  if (!address || !take_access(line, type, &access)) return (Value){0};
  return make(line, type, (Draft){OP_LOAD, 0, 0, access, 1, &address});
}

static ALWAYS_INLINE Value plain_store(Line *line) {
  IrType *type;
  NodeId operands[2] = {take_operand(line, &type)};
  operands[1] = operands[0] ? take_address(line) : 0;
  uint32_t access;
  if (!operands[1] || !take_access(line, type, &access)) return (Value){0};
  return make(line, line->reader->void_type, (Draft){OP_STORE, 0, 0, access, 2, operands});
}

static ALWAYS_INLINE Value plain_element_pointer(Line *line) {
  Reader *reader = line->reader;
  TAKE(line, "inbounds ");
  TAKE(line, "nuw ");
  if (!TAKE(line, "i8")) return (Value){0};
  NodeId operands[2] = {take_address(line)};
  if (!operands[0] || !TAKE(line, ", i64 ") || !reader->integers[64]) return (Value){0};
  operands[1] = take_value(line, reader->integers[64]);
  if (!operands[1] || !take_end(line)) return (Value){0};
  const Node *offset = node_at(reader->function, operands[1]);
  if (offset->op == OP_CONST && !offset->bits) return (Value){reader->pointer, operands[0]};
  return make(line, reader->pointer, (Draft){OP_PTRADD, 0, 0, 0, 2, operands});
}

static ALWAYS_INLINE IrType *take_pair(Line *line, NodeId *operands) {
  IrType *type;
  operands[0] = take_operand(line, &type);
  operands[1] = operands[0] && TAKE(line, ", ") ? take_value(line, type) : 0;
  return operands[1] && take_end(line) ? type : NULL;
}

static ALWAYS_INLINE Value plain_binary(Line *line, Opcode op) {
  NodeId operands[2];
  Draft draft = {.op = (uint16_t)op, .count = 2, .operands = operands};
  if (opcode_info[op].typing != TYPING_INTEGER || !take_flags(line, &draft)) return (Value){0};
  IrType *type = take_pair(line, operands);
  return type && type_is_integer(type->leaf) ? make(line, type, draft) : (Value){0};
}

static ALWAYS_INLINE Value plain_compare(Line *line) {
  TAKE(line, "samesign ");
  const Keyword *predicate = take_keyword(line, WORD_PREDICATE);
  NodeId operands[2];
  Draft draft = {
      .op = predicate ? (uint16_t)predicate->value : 0, .count = 2, .operands = operands};
  IrType *type = draft.op ? take_pair(line, operands) : NULL, *result = line->reader->integers[1];
  return type && result && !type_is_float(type->leaf) ? make(line, result, draft) : (Value){0};
}

static ALWAYS_INLINE Value plain_cast(Line *line, Opcode op) {
  NodeId operand;
  Draft draft = {.op = (uint16_t)op, .count = 1, .operands = &operand};
  IrType *from;
  operand = take_flags(line, &draft) ? take_operand(line, &from) : 0;
  IrType *to = operand && TAKE(line, " to ") ? take_type(line) : NULL;
  if (!to || !type_is_integer(to->leaf) || !take_end(line)) return (Value){0};
  bool widens = type_bits(to->leaf) > type_bits(from->leaf);
  bool is_right = op == OP_PTRTOINT
                      ? from->leaf == TYPE_POINTER
                      : type_is_integer(from->leaf) && from != to &&
                            (widens ? op == OP_ZEXT || op == OP_SEXT : op == OP_TRUNC);
  return is_right ? make(line, to, draft) : (Value){0};
}

static ALWAYS_INLINE Value plain_branch(Line *line) {
  Reader *reader = line->reader;
  NodeId condition = 0;
  Token labels[2];
  if (TAKE(line, "i1 ")) {
    condition = reader->integers[1] ? take_value(line, reader->integers[1]) : 0;
    if (!condition || !TAKE(line, ", label ") || !take_name(line, &labels[0]) || !TAKE(line, ", "))
      return (Value){0};
  }
  unsigned last = condition != 0;
  line->is_terminator = true;
  if (!TAKE(line, "label ") || !take_name(line, &labels[last]) || !take_end(line))
    return (Value){0};
  for (unsigned i = 0; i <= last; i++) {
    Jump jump = {reader->function->cursor_block, reader_local(reader, &labels[i])};
    LIST_PUSH(reader->arena, reader->body.jumps, jump);
  }
  if (line->has_profile) {
    WeightNote note = {reader->body.symbol, reader->function->cursor_block, line->profile};
    LIST_PUSH(reader->arena, reader->weights, note);
  }
  return make(line, reader->void_type, (Draft){last ? OP_BR : OP_JUMP, 0, 0, 0, last, &condition});
}

static ALWAYS_INLINE Value plain_select(Line *line) {
  IrType *types[3];
  NodeId operands[3];
  for (unsigned i = 0; i < 3; i++) {
    operands[i] = !i || TAKE(line, ", ") ? take_operand(line, &types[i]) : 0;
    if (!operands[i]) return (Value){0};
  }
  if (types[0]->leaf != TYPE_I1 || types[1] != types[2] || !take_end(line)) return (Value){0};
  return make(line, types[1], (Draft){OP_SELECT, 0, 0, 0, 3, operands});
}

static ALWAYS_INLINE bool take_incoming(Line *line, const IrType *type) {
  Reader *reader = line->reader;
  if (!has_room(line) || !TAKE(line, " [ ")) return false;
  Incoming incoming = {.position = line->at};
  Token value, label;
  bool is_local = *line->at == '%';
  if (!is_local) incoming.constant = take_constant(line, type->leaf);
  if (!(is_local ? take_name(line, &value) : incoming.constant) || !TAKE(line, ", ") ||
      !take_name(line, &label) || !TAKE(line, " ]"))
    return false;
  if (is_local) incoming.local = reader_local(reader, &value);
  incoming.label = reader_local(reader, &label);
  LIST_PUSH(reader->arena, reader->body.incoming, incoming);
  return true;
}

static ALWAYS_INLINE Value plain_phi(Line *line, const char *start) {
  Body *body = &line->reader->body;
  uint32_t first = body->incoming.count;
  IrType *type = body->takes_phis ? take_type(line) : NULL;
  bool is_plain = type && take_incoming(line, type);
  while (is_plain && line->at[2] == '[' && TAKE(line, ",")) is_plain = take_incoming(line, type);
  if (is_plain && take_end(line)) {
    body->instruction = start;
    return reader_add_phi(line->reader, type, first);
  }
  body->incoming.count = first;
  return (Value){0};
}

static ALWAYS_INLINE bool read_line(Line *line) {
  Body *body = &line->reader->body;
  if (*line->at != '%') {
    Value value = TAKE(line, "br ")      ? plain_branch(line)
                  : TAKE(line, "store ") ? plain_store(line)
                                         : (Value){0};
    if (value.type) body->takes_phis = false;
    return value.type;
  }
  Token name;
  const Keyword *word = take_name(line, &name) && TAKE(line, " = ") ? take_keyword(line, 0) : NULL;
  Value value = {0};
  switch (word ? word->kind : 0) {
  case WORD_LOAD: value = plain_load(line); break;
  case WORD_ELEMENT_POINTER: value = plain_element_pointer(line); break;
  case WORD_BINARY: value = plain_binary(line, word->value); break;
  case WORD_CAST: value = plain_cast(line, word->value); break;
  case WORD_COMPARE:
    if (!word->value) value = plain_compare(line);
    break;
  case WORD_SELECT: value = plain_select(line); break;
  case WORD_PHI: value = plain_phi(line, name.start); break;
  default: break;
  }
  if (!value.type) return false;
  body->takes_phis = word->kind == WORD_PHI;
  reader_define(line->reader, &name, value);
  return true;
}

/* Optimised code has about as many of these as instructions, and nothing is made of them. */
static bool skip_value_record(Line *line) {
  if (!TAKE(line, "  #dbg_value(")) return false;
  line->at = strchr(line->at, '\n');
  return line->at && line->at[-1] == ')' && take_end(line);
}

/* From the end of a terminator's line to that of the next block's label. */
static bool take_label(Line *line) {
  Reader *reader = line->reader;
  Token name = {.start = line->at + 2};
  if (!has_room(line) || !TAKE(line, "\n\n") || !take_bare_name(line, &name) || !TAKE(line, ":"))
    return false;
  while (has_room(line) && TAKE(line, "        ")) continue;
  while (*line->at == ' ') line->at++;
  if (*line->at == ';') line->at = strchr(line->at, '\n');
  if (!line->at || *line->at != '\n' || !take_end(line)) return false;
  reader_begin_block(reader, cfg_add_block(reader->function), &name);
  return true;
}

bool read_plain_lines(Reader *reader) {
  Lexer *lexer = &reader->lexer;
  const char *start = here(reader), *end = NULL;
  bool has_ended = false;
  while (lexer->end - start > LOOKAHEAD && !(reader->function->nodes.count >> MAX_NODES_LOG2)) {
    Line line = {.reader = reader, .at = start};
    reader->function->locations.latest = 0;
    if (!(*start == ' ' ? skip_value_record(&line) : read_line(&line))) break;
    lexer->at.line += end != NULL;
    end = line.at;
    if (line.is_terminator) {
      Line label = {.reader = reader, .at = end};
      has_ended = !take_label(&label);
      if (has_ended) break;
      lexer->at.line += 2;
      end = label.at;
    }
    start = end + 3;
  }
  if (end) lexer_jump(lexer, end);
  return has_ended;
}

void reader_remember_attributes(Reader *reader, const char *start, Part part) {
  size_t length = (size_t)(here(reader) - start);
  if (length < sizeof(uint64_t) || length > LOOKAHEAD / 2 || start[length - 1] != ' ' ||
      memchr(start, '\n', length))
    return;
  const KnownAttributes *end = reader->known_attributes + COUNT_OF(reader->known_attributes);
  for (const KnownAttributes *known = reader->known_attributes; known < end; known++)
    if (known->length == length && !memcmp(known->text, start, length)) return;
  uint32_t oldest = reader->known_attribute_count++ % COUNT_OF(reader->known_attributes);
  reader->known_attributes[oldest] = (KnownAttributes){start, length, part};
}

static inline bool begins_plain_value(const char *at) {
  return *at == '%' || *at == '@' || *at == '-' || is_digit((unsigned char)*at) ||
         !memcmp(at, "null", 4);
}

static ALWAYS_INLINE bool take_attributes(Line *line, Part *part) {
  const KnownAttributes *known = line->reader->known_attributes;
  *part = (Part){0};
  if (begins_plain_value(line->at)) return true;
  for (unsigned i = 0; i < COUNT_OF(line->reader->known_attributes) && known[i].length; i++) {
    if (load_eight(known[i].text) != load_eight(line->at) ||
        !begins_plain_value(line->at + known[i].length) ||
        memcmp(known[i].text, line->at, known[i].length) != 0)
      continue;
    *part = known[i].part;
    line->at += known[i].length;
    return true;
  }
  return false;
}

bool read_plain_arguments(Reader *reader) {
  Line line = {.reader = reader, .at = here(reader)};
  const char *end = NULL;
  do {
    const char *position = line.at;
    IrType *type = has_room(&line) ? take_type(&line) : NULL;
    Part part;
    NodeId node =
        type && TAKE(&line, " ") && take_attributes(&line, &part) ? take_value(&line, type) : 0;
    if (!node || (*line.at != ',' && *line.at != ')')) break;
    reader_add_argument(reader, (Value){type, node}, part, position);
    end = line.at;
  } while (TAKE(&line, ", "));
  if (end) lexer_jump(&reader->lexer, end);
  return end;
}
