/* The locations of instructions, and the variables that debug records and intrinsics declare: first
   as handles while a body is read, then resolved at the end of the file. */
#include "core/llvm/debug_reader.h"
#include "core/llvm/scan.h"

/* On average, for each byte of the file. doc/debugging.md states it. */
enum { MOST_READINGS = 16 };

void reader_locate(Reader *reader, Handle handle) {
  Function *function = reader->function;
  Body *body = &reader->body;
  if (!body->symbol || !function_has_locations(function)) return;
  Locations *locations = &function->locations;
  locations->latest = handle;
  for (NodeId node = body->first_node; node < function->nodes.count; node++)
    if (node_at(function, node)->block) graph_set_location(function, node, handle);
  if (body->declaration == body->instruction)
    locations->variables.items[locations->variables.count - 1].inlined_at = handle;
}

/* Goes past an argument of a record or an intrinsic, and gives its first token. */
static Token take_argument(Reader *reader) {
  take_word(reader, "metadata");
  Token first = *peek(reader);
  reader_skip_argument(reader);
  take(reader, ',');
  return first;
}

static Handle take_handle(Reader *reader) {
  Token token = take_argument(reader);
  return reader_handle(reader, &token);
}

static bool take_empty_expression(Reader *reader) {
  return starts_with(take_argument(reader).start, "!DIExpression()");
}

/* The node of a pointer that is defined already, or 0. Its name is the argument's last token. */
static NodeId take_address(Reader *reader) {
  Token last = {0};
  for (; !reader_at_argument_end(reader); reader_skip_token(reader)) last = *peek(reader);
  take(reader, ',');
  if (last.kind != TOKEN_LOCAL) return 0;
  const Body *body = &reader->body;
  const Local *local =
      &body->locals.items[last.numbered ? reader_find_number(body, last.value)
                                        : name_table_get(&body->names, last.text, last.length)];
  return local->block && local->value.type == reader->pointer ? local->value.node : 0;
}

static void place_variable(const Function *function, NodeId address, SlotVariable *variable) {
  const Node *node = node_at(function, address);
  if (node->op == OP_FRAME_SLOT) {
    variable->home = HOME_SLOT;
    variable->slot = node->attribute;
  }
  if (node->op != OP_PARAMETER) return;
  const Part *parts = signature_at(function->module, function->signature)->arguments;
  if (!(parts[node->attribute].flags & PART_BY_VALUE)) return;
  variable->home = HOME_ARGUMENT;
  for (uint32_t index = 0; index < node->attribute; index++)
    variable->slot += (parts[index].flags & PART_BY_VALUE) != 0;
}

/* A declaration has an address, a variable and an expression. An assignment has a value in the
   place of that address, and goes on with a mark, the address, and an expression for it. */
void read_declaration(Reader *reader, bool is_assignment) {
  const char *opening = here(reader);
  expect(reader, '(', "'('");
  NodeId address = take_address(reader);
  SlotVariable variable = {.variable = take_handle(reader)};
  bool is_whole = take_empty_expression(reader);
  if (is_assignment) {
    take_argument(reader);
    address = take_address(reader);
    is_whole &= take_empty_expression(reader);
  }
  bool is_record = peek(reader)->kind != ')';
  if (is_record) variable.inlined_at = take_handle(reader);
  if (!take(reader, ')')) READER_FAIL(reader, opening, "this '(' is never closed");
  Function *function = reader->function;
  if (is_whole) place_variable(function, address, &variable);
  /* The variables of optimised code are listed with their function. */
  if (is_assignment && variable.home == HOME_NONE) return;
  LIST_PUSH(function->arena, function->locations.variables, variable);
  reader->body.declaration = is_record ? NULL : reader->body.instruction;
}

/* A location as the text has it. */
typedef struct Written {
  uint64_t line, column;
  Handle scope, inlined_at;
} Written;

#define TAKE_NUMBER(at, text, value) take_number(at, text, sizeof(text) - 1, value)

static ALWAYS_INLINE bool take_number(const char **at, const char *text, size_t length,
                                      uint64_t *value) {
  if (memcmp(*at, text, length) != 0) return false;
  unsigned digits = scan_few_digits(*at + length, value);
  *at += length + digits;
  return digits && !is_digit((unsigned char)**at);
}

/* Most metadata is locations, spaced as LLVM prints them. */
static bool read_plain_location(DebugReader *debug, const char *position, Written *written) {
  const char *at = position;
  enum { LOOKAHEAD = 128 };
  uint64_t scope, call;
  if (debug->reader->lexer.end - at < LOOKAHEAD ||
      !TAKE_NUMBER(&at, "!DILocation(line: ", &written->line))
    return false;
  TAKE_NUMBER(&at, ", column: ", &written->column);
  if (!TAKE_NUMBER(&at, ", scope: !", &scope)) return false;
  written->scope = handle_of_number(scope);
  if (TAKE_NUMBER(&at, ", inlinedAt: !", &call)) written->inlined_at = handle_of_number(call);
  debug_spend(debug, position, at);
  return *at == ')' || memcmp(at, ", atomGroup: ", strlen(", atomGroup: ")) == 0;
}

static NEVER_INLINE Written read_any_location(DebugReader *debug, const char *position) {
  Fields fields;
  read_fields(debug, position, &fields);
  Written written = {field_number(&fields, FIELD_LINE), field_number(&fields, FIELD_COLUMN), 0, 0};
  written.scope = field_handle(debug, &fields, FIELD_SCOPE);
  written.inlined_at = field_handle(debug, &fields, FIELD_INLINED_AT);
  if (!debug_node_is(position, "!DILocation") || !written.scope)
    debug_fault(debug, position, "a location with a scope is due here");
  return written;
}

typedef struct PendingLocation {
  Handle handle;
  SourceLocation location;
} PendingLocation;

typedef struct Resolver {
  DebugReader debug;
  Function *body;
  LIST(SourceLocation) table;
  LIST(PendingLocation) chain;
} Resolver;

#define BEING_RESOLVED UINT32_MAX

/* Follows the calls outward to one that is known, then numbers them on the way back. */
static LocationId resolve_location(Resolver *resolver, Handle handle) {
  DebugReader *debug = &resolver->debug;
  Arena *arena = debug->reader->arena;
  LocationId known = 0;
  for (MetadataNote *note; (note = debug_note(debug, handle));) {
    if (note->function == resolver->body->symbol) {
      known = note->location;
      if (known == BEING_RESOLVED) debug_fault(debug, note->position, "this is inlined at itself");
      break;
    }
    note->function = resolver->body->symbol;
    note->location = BEING_RESOLVED;
    Written written = {0};
    if (!read_plain_location(debug, note->position, &written))
      written = read_any_location(debug, note->position);
    SourceLocation location = {(uint32_t)written.line, (uint32_t)written.column,
                               debug_name_entry(debug, written.scope), 0};
    LIST_PUSH(arena, resolver->chain, (PendingLocation){handle, location});
    handle = written.inlined_at;
  }
  if (debug->is_faulty) return 0;
  while (resolver->chain.count) {
    PendingLocation *pending = &resolver->chain.items[--resolver->chain.count];
    pending->location.inlined_at = known;
    known = debug_note(debug, pending->handle)->location = resolver->table.count;
    LIST_PUSH(arena, resolver->table, pending->location);
  }
  return known;
}

static void require_tag(DebugReader *debug, DebugId id, bool is_right, const char *reason) {
  const char *position = debug->positions.items[id];
  if (!is_right) debug_fault(debug, position ? position : debug->reader->lexer.text, reason);
}

static void check_body(DebugReader *debug, const Locations *locations) {
  const DebugInfo *info = debug->info;
  require_tag(debug, locations->function,
              debug_entry(info, locations->function)->tag == TAG_FUNCTION,
              "a function is due here");
  for (LocationId id = 1; id < locations->table.count; id++) {
    DebugId scope = locations->table.items[id].scope;
    unsigned tag = debug_entry(info, scope)->tag;
    require_tag(debug, scope, tag == TAG_FUNCTION || tag == TAG_BLOCK, "a scope is due here");
  }
}

/* A function's list of variables is read before its declarations, since it has their order. */
static void resolve_body(Resolver *resolver, Function *body) {
  DebugReader *debug = &resolver->debug;
  Locations *locations = &body->locations;
  resolver->body = body;
  resolver->table.count = 0;
  while (resolver->table.count <= LOCATION_OPENING)
    LIST_PUSH(debug->reader->arena, resolver->table, (SourceLocation){0});
  locations->function = debug_name_entry(debug, locations->function);
  Handle last = 0;
  LocationId resolved = 0;
  for (NodeId node = 0; node < locations->of_nodes.count; node++) {
    Handle handle = locations->of_nodes.items[node];
    if (handle != last) resolved = resolve_location(resolver, handle);
    last = handle;
    locations->of_nodes.items[node] = resolved;
  }
  debug_read_entries(debug);
  for (uint32_t index = 0; index < locations->variables.count; index++) {
    SlotVariable *variable = &locations->variables.items[index];
    variable->variable = debug_name_entry(debug, variable->variable);
    resolved = resolve_location(resolver, variable->inlined_at);
    variable->inlined_at = resolver->table.items[resolved].inlined_at;
  }
  debug_read_entries(debug);
  resolver->table.items[LOCATION_OPENING] = (SourceLocation){
      debug_opening_line(debug_entry(debug->info, locations->function)), 0, locations->function, 0};
  locations->table.items = arena_copy(body->arena, resolver->table.items,
                                      resolver->table.count * sizeof(SourceLocation));
  locations->table.count = locations->table.capacity = resolver->table.count;
  check_body(debug, locations);
}

static Function *located_body(const Module *module, SymbolId id) {
  Function *body = symbol_any_body(symbol_at(module, id));
  return body && function_has_locations(body) ? body : NULL;
}

void reader_apply_debug_info(Reader *reader) {
  if (!reader->has_debug_info) return;
  Module *module = reader->module;
  Resolver *resolver = ARENA_ZEROED(reader->arena, Resolver, 1);
  DebugReader *debug = &resolver->debug;
  debug->reader = reader;
  debug->info = debug_info_of(module);
  debug->budget = MOST_READINGS * (reader->lexer.end - reader->lexer.text);
  debug_fields_init(debug);
  LIST_PUSH(reader->arena, debug->positions, NULL);
  for (SymbolId id = 1; id < module->symbols.count; id++)
    if (located_body(module, id)) resolve_body(resolver, located_body(module, id));
  for (uint32_t index = 0; index < reader->attachments.count; index++) {
    const AttachmentNote *note = &reader->attachments.items[index];
    if (note->action != ACTION_LOCATE) continue;
    lexer_jump(&reader->lexer, note->position);
    debug_read_global(debug, reader_handle(reader, peek(reader)), note->symbol);
  }
  debug_read_entries(debug);
  debug_link_entries(debug);
  if (!debug->is_faulty) return;
  module->debug_info = NULL;
  for (SymbolId id = 1; id < module->symbols.count; id++)
    if (located_body(module, id)) located_body(module, id)->locations = (Locations){0};
}
