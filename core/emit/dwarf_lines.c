/* Which source line each instruction belongs to: the rows that are noted while a function is
   encoded, as a line program (DWARF 4, section 6.2) or as `.loc` directives. */
#include "core/emit/dwarf.h"

enum {
  LINE_EXTENDED = 0,
  LINE_ADVANCE_ADDRESS = 2,
  LINE_ADVANCE_LINE = 3,
  LINE_SET_FILE = 4,
  LINE_SET_COLUMN = 5,
  LINE_END_PROLOGUE = 10,
  /* An opcode from here on moves both the address and the line, and adds a row. */
  LINE_FIRST_SPECIAL = 13,
  LINE_BASE = -5,
  LINE_RANGE = 14,
  /* After `LINE_EXTENDED` and a length. */
  LINE_END_SEQUENCE = 1,
  LINE_SET_ADDRESS = 2
};

void lines_add_row(Emitter *emitter, LocationId location) {
  EmitterState *state = emitter->state;
  state->location = location;
  Spot spot = {(uint32_t)emitter->code.size, state->gaps.count};
  LIST_PUSH(emitter->function->scratch, state->rows,
            (Row){spot, (uint32_t)state->text.size, location});
}

void lines_begin(Emitter *emitter) {
  Function *function = emitter->function;
  if (emitter->module->debug_info->is_for_messages) return;
  LIST_RESERVE(function->scratch, emitter->state->rows, function->locations.table.count);
  lines_add_row(emitter, LOCATION_OPENING);
}

/* Code without a location, such as a move, is taken to prepare for what follows it. In the entry it
   is the prologue's, so that a breakpoint on the function finds the parameters in their slots. */
void lines_look_ahead(Emitter *emitter, const MachineBlock *block, uint32_t index) {
  EmitterState *state = emitter->state;
  const MachineInstruction *code = block->instructions;
  if (state->rows.count == 1 && block == emitter->machine->blocks) return;
  if (index && !code[index - 1].location) return;
  uint32_t next = index;
  while (next < block->count && !code[next].location) next++;
  if (next < block->count)
    lines_mark(emitter, code[next].location);
  else if (!index)
    lines_mark(emitter,
               node_location(emitter->function, block_at(emitter->function, block->source)->last));
}

/* `break` and `goto` have no other code. */
void lines_mark_jump(Emitter *emitter, const MachineBlock *block) {
  NodeId last = block_at(emitter->function, block->source)->last;
  if (block->exit == EXIT_JUMP && node_op(emitter->function, last) == OP_JUMP)
    lines_mark(emitter, node_location(emitter->function, last));
}

/* Gives the index of the first row after the prologue. */
static uint32_t place_rows(EmitterState *state, uint32_t size) {
  Row *rows = state->rows.items;
  uint32_t count = 0, body = 0, address = 0;
  for (uint32_t index = 0; index < state->rows.count; index++) {
    uint32_t end = index + 1 < state->rows.count ? spot_address(state, rows[index + 1].spot) : size;
    if (end == address) continue;
    body |= index == 0;
    rows[count] = rows[index];
    rows[count++].spot.offset = address;
    address = end;
  }
  state->rows.count = count;
  return body;
}

static uint32_t file_of(const Function *function, const SourceLocation *location) {
  return debug_entry(function->module->debug_info, location->scope)->file;
}

static void put_operation(Buffer *bytes, unsigned opcode, uint64_t operand) {
  buffer_byte(bytes, opcode);
  buffer_unsigned(bytes, operand);
}

static inline void put_row(Buffer *bytes, uint32_t distance, int64_t lines) {
  if ((uint64_t)(lines - LINE_BASE) >= LINE_RANGE) {
    buffer_byte(bytes, LINE_ADVANCE_LINE);
    buffer_signed(bytes, lines);
    lines = 0;
  }
  unsigned special = (unsigned)(lines - LINE_BASE) + LINE_FIRST_SPECIAL;
  if (special + (uint64_t)distance * LINE_RANGE > UINT8_MAX)
    put_operation(bytes, LINE_ADVANCE_ADDRESS, distance);
  else
    special += distance * LINE_RANGE;
  buffer_byte(bytes, special);
}

static void write_program(const Emitter *emitter, uint32_t size, uint32_t body, Piece *lines) {
  const EmitterState *state = emitter->state;
  Buffer *bytes = &lines->bytes;
  buffer_reserve(bytes, 8 * (size_t)state->rows.count);
  put_operation(bytes, LINE_EXTENDED, 1 + 8);
  buffer_byte(bytes, LINE_SET_ADDRESS);
  piece_hole(lines, HOLE_ADDRESS, 0, 0);
  uint32_t address = 0, file = 1, line = 1, column = 0;
  for (uint32_t index = 0; index < state->rows.count; index++) {
    const Row *row = &state->rows.items[index];
    const SourceLocation *location = location_record(emitter->function, row->location);
    uint32_t own_file = file_of(emitter->function, location);
    if (own_file != file) put_operation(bytes, LINE_SET_FILE, own_file);
    if (location->column != column) put_operation(bytes, LINE_SET_COLUMN, location->column);
    if (index == body) buffer_byte(bytes, LINE_END_PROLOGUE);
    put_row(bytes, row->spot.offset - address, (int64_t)location->line - line);
    address = row->spot.offset;
    file = own_file;
    line = location->line;
    column = location->column;
  }
  put_operation(bytes, LINE_ADVANCE_ADDRESS, size - address);
  put_operation(bytes, LINE_EXTENDED, 1);
  buffer_byte(bytes, LINE_END_SEQUENCE);
}

static void list_label(Buffer *text, SymbolId function, uint32_t offset) {
  listing_code_label(text, function, offset);
  buffer_text(text, ":\n");
}

/* Puts the directives into the function's text, with a label wherever a scope may begin or end. */
static void list_rows(const Emitter *emitter, uint32_t size, uint32_t body) {
  EmitterState *state = emitter->state;
  const Function *function = emitter->function;
  Buffer old = state->text, text = {.arena = old.arena};
  const SourceLocation *last = location_record(function, 0);
  uint32_t copied = 0, gap = 0;
  for (uint32_t index = 0; index < state->rows.count; index++) {
    const Row *row = &state->rows.items[index];
    const SourceLocation *location = location_record(function, row->location);
    for (; gap < row->spot.gaps; gap++) state->gaps.items[gap].text_offset += text.size - copied;
    buffer_append(&text, old.bytes + copied, row->text_offset - copied);
    copied = row->text_offset;
    if (location->scope != last->scope || location->inlined_at != last->inlined_at)
      list_label(&text, function->symbol, row->spot.offset);
    buffer_format(&text, "\t.loc %u %u %u%s\n", file_of(function, location), location->line,
                  location->column, index == body ? " prologue_end" : "");
    last = location;
  }
  for (; gap < state->gaps.count; gap++) state->gaps.items[gap].text_offset += text.size - copied;
  buffer_append(&text, old.bytes + copied, old.size - copied);
  list_label(&text, function->symbol, size);
  state->text = text;
}

void dwarf_describe_lines(const Emitter *emitter, uint32_t size, Piece *lines) {
  uint32_t body = place_rows(emitter->state, size);
  if (emitter->listing)
    list_rows(emitter, size, body);
  else
    write_program(emitter, size, body, lines);
}

void lines_keep_runs(const Emitter *emitter, Definition *definition, Arena *arena) {
  const EmitterState *state = emitter->state;
  LineRun *runs = ARENA_ARRAY(arena, LineRun, state->rows.count), *last = NULL;
  for (const Row *row = state->rows.items; row < state->rows.items + state->rows.count; row++) {
    LocationId location = row->location;
    const SourceLocation *record = location_record(emitter->function, location);
    for (; !record->line && record->inlined_at;
         record = location_record(emitter->function, location))
      location = record->inlined_at;
    LineRun run = {location_file(emitter->function, location), record->line, row->spot.offset,
                   (uint32_t)definition->size - row->spot.offset};
    if (last && last->line == run.line && last->file == run.file) continue;
    if (last) last->size -= run.size;
    last = &runs[definition->line_count++];
    *last = run;
  }
  definition->lines = runs;
}

void dwarf_put_line_header(Buffer *bytes, const DebugInfo *info) {
  /* The shortest instruction, the operations in one, whether a row is a statement, the special
     opcodes, the number of operands of each other one, and an empty list of directories. */
  static const uint8_t settings[] = {
      1, 1, 1, (uint8_t)LINE_BASE, LINE_RANGE, LINE_FIRST_SPECIAL, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0,
      0, 1, 0};
  Buffer rest = {.arena = bytes->arena};
  buffer_append(&rest, settings, sizeof settings);
  for (uint32_t file = 1; file < info->files.count; file++) {
    buffer_text(&rest, info->files.items[file]);
    buffer_integer(&rest, 0, 4); /* The name's end, and no directory, time or size. */
  }
  buffer_byte(&rest, 0);
  buffer_integer(bytes, 0, 4);
  buffer_integer(bytes, DWARF_VERSION, 2);
  buffer_integer(bytes, rest.size, 4);
  buffer_append(bytes, rest.bytes, rest.size);
}
