/* The one unit of an object: the module's entries, then each function's pieces with their holes
   filled in. */
#include "core/emit/dwarf.h"
#include <elf.h>

static const char *const section_names[] = {[DWARF_INFO] = ".debug_info",
                                            [DWARF_RANGES] = ".debug_ranges",
                                            [DWARF_LINES] = ".debug_line",
                                            [DWARF_ABBREVIATIONS] = ".debug_abbrev"};

typedef struct Unit {
  Output *output;
  Object *object;
  const DebugInfo *info;
  IndexList functions; /* Those that are described. */
  Piece heads[COUNT_OF(section_names)];
  uint32_t sections[COUNT_OF(section_names)];
  uint32_t *offsets; /* By entry. */
  NameTable codes;   /* By shape. */
  SymbolId function; /* Whose piece is being joined. */
  uint64_t ranges;   /* Where its ranges begin. */
} Unit;

static void put_die(Unit *unit, const Die *die) {
  Arena *arena = unit->object->arena;
  NameEntry *known =
      name_table_insert(arena, &unit->codes, (const char *)&die->shape, sizeof die->shape);
  if (!known->value) {
    known->name = arena_copy(arena, &die->shape, sizeof die->shape);
    known->value = FIXED_SHAPES + unit->codes.count;
    dwarf_put_abbreviation(&unit->heads[DWARF_ABBREVIATIONS].bytes, known->value, die->shape);
  }
  piece_die(&unit->heads[DWARF_INFO], known->value, die);
}

static void describe_member(Die *die, const DebugEntry *entry) {
  if (!(entry->flags & DEBUG_BIT_FIELD)) {
    die_number(die, AT_BYTE_OFFSET, entry->value / 8);
    return;
  }
  die_number(die, AT_BIT_SIZE, entry->bits);
  die_number(die, AT_BIT_OFFSET, entry->value);
}

/* A debugger finds a thread's copy of a variable through its symbol, if the entry names no place.
 */
static void describe_global(const Unit *unit, Die *die, SymbolId id) {
  const Symbol *symbol = symbol_at(unit->object->module, id);
  if (symbol->flags & SYMBOL_DEFINED && !symbol->thread_model) die_number(die, AT_IN_SYMBOL, id);
}

static void describe_entry(const Unit *unit, Die *die, const DebugEntry *entry) {
  static const struct {
    unsigned flag;
    Attribute attribute;
  } marks[] = {{DEBUG_EXTERNAL, AT_EXTERNAL},     {DEBUG_DECLARATION, AT_DECLARATION},
               {DEBUG_PROTOTYPED, AT_PROTOTYPED}, {DEBUG_ARTIFICIAL, AT_ARTIFICIAL},
               {DEBUG_VECTOR, AT_VECTOR},         {DEBUG_ENUM_CLASS, AT_ENUM_CLASS}};
  for (size_t index = 0; entry->flags && index < COUNT_OF(marks); index++)
    die_optional(die, marks[index].attribute, entry->flags & marks[index].flag);
  die_text(die, AT_NAME, entry->name);
  die_text(die, AT_LINKAGE_NAME, entry->linkage_name);
  die_optional(die, AT_FILE, entry->line ? entry->file : 0);
  die_optional(die, AT_LINE, entry->file ? entry->line : 0);
  die_optional(die, AT_TYPE, entry->type);
  die_optional(die, AT_ENCODING, entry->encoding);
  Attribute value = entry->flags & DEBUG_UNSIGNED ? AT_UNSIGNED_VALUE : AT_SIGNED_VALUE;
  switch (entry->tag) {
  case TAG_FUNCTION: die_number(die, AT_INLINE, 1); break;
  case TAG_VARIABLE: describe_global(unit, die, entry->symbol); break;
  case TAG_MEMBER:
  case TAG_INHERITANCE: describe_member(die, entry); break;
  case TAG_MEMBER_POINTER: die_optional(die, AT_CONTAINING_TYPE, entry->other); break;
  case TAG_VARIANT_PART: die_optional(die, AT_DISCRIMINANT, entry->other); break;
  case TAG_VARIANT: value = AT_DISCRIMINANT_VALUE; break;
  case TAG_SUBRANGE: value = AT_COUNT; break;
  case TAG_BASE_TYPE:
  case TAG_STRUCT:
  case TAG_CLASS:
  case TAG_UNION:
  case TAG_ENUMERATION:
    if (!(entry->flags & DEBUG_DECLARATION)) die_number(die, AT_BYTE_SIZE, (entry->bits + 7) / 8);
    break;
  default: break;
  }
  if (entry->flags & DEBUG_HAS_VALUE) die_number(die, value, entry->value);
}

/* Locals stand in the functions' own pieces. */
static DebugId next_written(const DebugInfo *info, DebugId id) {
  while (id && debug_entry(info, id)->flags & DEBUG_LOCAL) id = debug_entry(info, id)->next;
  return id;
}

static void put_entries(Unit *unit) {
  const DebugInfo *info = unit->info;
  Buffer *bytes = &unit->heads[DWARF_INFO].bytes;
  for (DebugId id = next_written(info, debug_entry(info, 0)->first_child); id;) {
    const DebugEntry *entry = debug_entry(info, id);
    DebugId next = next_written(info, entry->first_child);
    Die die;
    die.shape = (DieShape){0, entry->tag, next != 0};
    describe_entry(unit, &die, entry);
    unit->offsets[id] = (uint32_t)bytes->size;
    put_die(unit, &die);
    while (!next && !(next = next_written(info, entry->next)) && entry->parent) {
      buffer_byte(bytes, 0);
      entry = debug_entry(info, entry->parent);
    }
    id = next;
  }
}

static void begin_unit(Unit *unit) {
  const DebugInfo *info = unit->info;
  Piece *head = &unit->heads[DWARF_INFO];
  for (uint32_t code = 1; code <= FIXED_SHAPES; code++)
    dwarf_put_abbreviation(&unit->heads[DWARF_ABBREVIATIONS].bytes, code, dwarf_fixed_shape(code));
  buffer_integer(&head->bytes, 0, 4);
  buffer_integer(&head->bytes, DWARF_VERSION, 2);
  piece_hole(head, HOLE_SECTION, DWARF_ABBREVIATIONS, 0);
  buffer_byte(&head->bytes, sizeof(uint64_t));
  Die die = {.shape = {0, TAG_UNIT, true}};
  die_text(&die, AT_NAME, info->name ? info->name : unit->object->module->name);
  die_text(&die, AT_PRODUCER, info->producer ? info->producer : "ldag");
  die_text(&die, AT_DIRECTORY, info->directory);
  die_number(&die, AT_LANGUAGE, info->language);
  die_number(&die, AT_LINES, DWARF_LINES);
  if (unit->functions.count) {
    die_number(&die, AT_NO_BASE, 0);
    die_number(&die, AT_RANGES, 0);
  }
  put_die(unit, &die);
}

static void list_hole(const Unit *unit, const Hole *hole) {
  Buffer *text = unit->output->listing;
  buffer_text(text, hole->kind < HOLE_OFFSET ? "\t.4byte " : "\t.8byte ");
  switch (hole->kind) {
  case HOLE_ENTRY: buffer_format(text, "%u", unit->offsets[hole->from]); break;
  case HOLE_RANGES:
    buffer_format(text, ".LD%u+%llu", DWARF_RANGES, (unsigned long long)unit->ranges + hole->from);
    break;
  case HOLE_SECTION: buffer_format(text, ".LD%u", hole->from); break;
  case HOLE_SYMBOL: listing_symbol(text, unit->object->module, hole->from); break;
  case HOLE_LENGTH:
  case HOLE_OFFSET:
    listing_code_label(text, unit->function, hole->to);
    buffer_byte(text, '-');
    listing_code_label(text, unit->function, hole->from);
    break;
  case HOLE_ADDRESS: listing_code_label(text, unit->function, hole->from); break;
  }
  buffer_byte(text, '\n');
}

static void list_piece(const Unit *unit, const Piece *piece) {
  const uint8_t *bytes = (const uint8_t *)piece->bytes.bytes;
  size_t done = 0;
  for (uint32_t index = 0; index < piece->holes.count; index++) {
    const Hole *hole = &piece->holes.items[index];
    listing_bytes(unit->output->listing, bytes + done, hole->at - done);
    list_hole(unit, hole);
    done = hole->at + (hole->kind < HOLE_OFFSET ? 4 : 8);
  }
  if (bytes) listing_bytes(unit->output->listing, bytes + done, piece->bytes.size - done);
}

static Relocation relocation_of(const Unit *unit, const Hole *hole) {
  const Encoder *encoder = unit->output->encoder;
  const Definition *code = &unit->object->definitions.items[unit->function];
  switch (hole->kind) {
  case HOLE_RANGES:
    return (Relocation){0, (int64_t)(unit->ranges + hole->from), encoder->relocation_absolute32, 0,
                        unit->sections[DWARF_RANGES]};
  case HOLE_SECTION:
    return (Relocation){0, 0, encoder->relocation_absolute32, 0, unit->sections[hole->from]};
  case HOLE_SYMBOL: return (Relocation){0, 0, encoder->relocation_absolute64, hole->from, 0};
  default:
    return (Relocation){0, (int64_t)(code->offset + hole->from), encoder->relocation_absolute64, 0,
                        code->section};
  }
}

static void join_piece(Unit *unit, DwarfSection which, const Piece *piece) {
  if (unit->output->listing) {
    list_piece(unit, piece);
    return;
  }
  Buffer *bytes = &unit->object->sections.items[unit->sections[which]].bytes;
  size_t start = bytes->size;
  buffer_append(bytes, piece->bytes.bytes, piece->bytes.size);
  for (uint32_t index = 0; index < piece->holes.count; index++) {
    const Hole *hole = &piece->holes.items[index];
    if (hole->kind == HOLE_ENTRY) {
      memcpy(bytes->bytes + start + hole->at, &unit->offsets[hole->from], sizeof(uint32_t));
      continue;
    }
    Relocation relocation = relocation_of(unit, hole);
    relocation.offset = start + hole->at;
    object_relocate(unit->object, unit->sections[which], relocation);
  }
}

static const Definition *enter_function(Unit *unit, uint32_t index) {
  unit->function = unit->functions.items[index];
  return &unit->object->definitions.items[unit->function];
}

/* The unit's own list of ranges comes first. */
static void join_unit_ranges(Unit *unit) {
  Piece piece = {.bytes = {.arena = unit->object->arena}};
  for (uint32_t index = 0; index < unit->functions.count; index++) {
    piece.bytes.size = piece.holes.count = 0;
    piece_hole(&piece, HOLE_ADDRESS, 0, 0);
    piece_hole(&piece, HOLE_ADDRESS, (uint32_t)enter_function(unit, index)->size, 0);
    if (index + 1 == unit->functions.count) buffer_fill(&piece.bytes, 0, 16);
    join_piece(unit, DWARF_RANGES, &piece);
  }
}

/* A section with a head starts with its length. */
static void measure_section(Unit *unit, DwarfSection which) {
  Buffer *head = &unit->heads[which].bytes;
  uint64_t size = head->size + (which == DWARF_INFO);
  for (uint32_t index = 0; which != DWARF_ABBREVIATIONS && index < unit->functions.count; index++)
    size += enter_function(unit, index)->dwarf->pieces[which].bytes.size;
  const Module *module = unit->object->module;
  if (size > INT32_MAX)
    context_fail(module->context, "%s: the debug information is past the limit of 2^31 bytes",
                 module->name);
  uint32_t length = (uint32_t)size - 4;
  if (head->size && which != DWARF_ABBREVIATIONS) memcpy(head->bytes, &length, sizeof length);
  if (!unit->output->listing)
    buffer_reserve(&unit->object->sections.items[unit->sections[which]].bytes, size);
}

static void join_section(Unit *unit, DwarfSection which) {
  Buffer *listing = unit->output->listing;
  if (listing) {
    listing_section(listing, unit->object, unit->sections[which]);
    buffer_format(listing, ".LD%u:\n", which);
  }
  measure_section(unit, which);
  unit->ranges = 0;
  join_piece(unit, which, &unit->heads[which]);
  if (which == DWARF_ABBREVIATIONS) return;
  if (which == DWARF_RANGES) join_unit_ranges(unit);
  unit->ranges = 16 * ((uint64_t)unit->functions.count + 1);
  for (uint32_t index = 0; index < unit->functions.count; index++) {
    const Piece *pieces = enter_function(unit, index)->dwarf->pieces;
    join_piece(unit, which, &pieces[which]);
    unit->ranges += pieces[DWARF_RANGES].bytes.size;
  }
  /* The end of the unit's children. */
  if (which == DWARF_INFO) join_piece(unit, which, &(Piece){.bytes = {.bytes = "", .size = 1}});
}

static bool is_wanted(const Module *module) {
  const DebugInfo *info = module->debug_info;
  return info && !info->is_for_messages && debug_entry(info, 0)->first_child;
}

void dwarf_list_files(Buffer *text, const Module *module) {
  for (uint32_t file = 1; is_wanted(module) && file < module->debug_info->files.count; file++) {
    buffer_format(text, "\t.file %u ", file);
    listing_string(text, module->debug_info->files.items[file]);
    buffer_byte(text, '\n');
  }
}

void dwarf_write(Output *output) {
  Object *object = &output->object;
  if (!is_wanted(object->module)) return;
  Unit unit = {.output = output, .object = object, .info = object->module->debug_info};
  unit.offsets = ARENA_ZEROED(object->arena, uint32_t, unit.info->entries.count);
  object_definition(object, 0);
  for (uint32_t index = 0; index < object->module->bodies.count; index++) {
    SymbolId id = object->module->bodies.items[index];
    if (object->definitions.items[id].dwarf) LIST_PUSH(object->arena, unit.functions, id);
  }
  if (!unit.functions.count && unit.info->stand_ins.count) return;
  for (size_t which = 0; which < COUNT_OF(section_names); which++) {
    unit.heads[which].bytes.arena = object->arena;
    unit.sections[which] = object_section(object, section_names[which], SHT_PROGBITS, 0);
    const Section *section = &object->sections.items[unit.sections[which]];
    if (section->flags)
      context_fail(object->module->context, "%s: a symbol is in %s, which debug information needs",
                   object->module->name, section->name);
  }
  begin_unit(&unit);
  put_entries(&unit);
  buffer_byte(&unit.heads[DWARF_ABBREVIATIONS].bytes, 0);
  /* An assembler makes the line table itself. */
  if (!output->listing) dwarf_put_line_header(&unit.heads[DWARF_LINES].bytes, unit.info);
  for (size_t which = 0; which < COUNT_OF(section_names); which++)
    join_section(&unit, (DwarfSection)which);
}
