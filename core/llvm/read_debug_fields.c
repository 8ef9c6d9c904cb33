/* The syntax of metadata such as `!DIFile(filename: "a.c")`. One pass over its bytes finds where
   each field's value begins, and only the values that are asked for are decoded. */
#include "core/llvm/debug_reader.h"
#include "core/llvm/scan.h"

/* A name's last seven bytes and its length tell LLVM's fields apart. */
static inline const char *scan_key(const char *start, uint64_t *key) {
  const char *at = start;
  uint64_t bytes = 0;
  for (; is_name_byte((unsigned char)*at); at++) bytes = bytes << 8 | (unsigned char)*at;
  *key = bytes << 8 | (uint8_t)(at - start);
  return at;
}

static inline uint32_t find_slot(const DebugReader *debug, uint64_t key) {
  uint32_t slot = keyword_slot(key) % FIELD_SLOTS;
  while (debug->slots[slot].key != key && debug->slots[slot].field) slot = (slot + 1) % FIELD_SLOTS;
  return slot;
}

void debug_fields_init(DebugReader *debug) {
#define NAME_FIELD(name, text) [FIELD_##name] = (text),
  static const char *const names[] = {DEBUG_FIELDS(NAME_FIELD)};
#undef NAME_FIELD
  for (Field field = FIELD_UNKNOWN + 1; field < FIELD_LIMIT; field++) {
    uint64_t key;
    scan_key(names[field], &key);
    uint32_t slot = find_slot(debug, key);
    debug->slots[slot].key = key;
    debug->slots[slot].field = field;
  }
}

void debug_fault(DebugReader *debug, const char *position, const char *reason) {
  if (!debug->is_faulty)
    lexer_warn(&debug->reader->lexer, position, "the debug information is dropped, since %s",
               reason);
  debug->is_faulty = true;
}

MetadataNote *debug_note(DebugReader *debug, Handle handle) {
  if (!handle || debug->is_faulty) return NULL;
  MetadataNote *note = reader_find_handle(debug->reader, handle);
  if (LIKELY(note)) return note;
  Buffer name = {.arena = debug->reader->arena}, reason = name;
  buffer_format(&name, "!%u", handle - 1);
  buffer_format(&reason, "%s is undefined", buffer_string(&name));
  const char *text = debug->reader->lexer.text, *use = text;
  while ((use = strstr(use, name.bytes)) && is_digit((unsigned char)use[name.size])) use++;
  debug_fault(debug, use ? use : text, buffer_string(&reason));
  return NULL;
}

bool debug_node_is(const char *position, const char *kind) {
  for (; *kind; kind++, position++)
    if (*position != *kind) return false;
  return !is_name_byte((unsigned char)*position);
}

static inline const char *skip_space(DebugReader *debug, const char *at) {
  at += *at == ' ';
  if (LIKELY((unsigned char)*at > ' ' && *at != ';' && *at != '/')) return at;
  debug->reader->lexer.at.next = at;
  return lexer_next_start(&debug->reader->lexer);
}

/* Up to the comma or the closing bracket. Nearly all values are one word, number or name. */
static inline const char *skip_value(DebugReader *debug, const char *at) {
  const char *quote = *at == '"' ? strchr(at + 1, '"') : NULL;
  const char *end = quote ? quote + 1 : skip_name(at + (*at == '!'));
  while (end[0] == ' ' && end[1] == '|' && end[2] == ' ') end = skip_name(end + 3);
  if (LIKELY(*end == ',' || *end == ')' || *end == '}')) return end;
  lexer_jump(&debug->reader->lexer, at);
  reader_skip_argument(debug->reader);
  return here(debug->reader);
}

void read_fields(DebugReader *debug, const char *position, Fields *fields) {
  *fields = (Fields){.position = position};
  const char *at = skip_space(debug, skip_name(position + (*position == '!')));
  if (*at != '(') {
    debug_fault(debug, position, "this is no node of debug information");
    return;
  }
  for (at = skip_space(debug, at + 1); *at != ')'; at = skip_space(debug, at + (*at == ','))) {
    uint64_t key;
    const char *colon = scan_key(at, &key);
    if (*colon != ':') {
      debug_fault(debug, at, "the name of a field is due here");
      return;
    }
    at = skip_space(debug, colon + 1);
    fields->values[debug->slots[find_slot(debug, key)].field] = at;
    at = skip_value(debug, at);
  }
  debug_spend(debug, position, at);
}

static uint64_t scan_decimal(const char *at) {
  uint64_t value = 0;
  for (; is_digit((unsigned char)*at); at++) value = 10 * value + (uint64_t)(*at - '0');
  return value;
}

static Handle handle_at(DebugReader *debug, const char *at) {
  if (!at || *at != '!') return 0;
  return is_digit((unsigned char)at[1]) ? handle_of_number(scan_decimal(at + 1))
                                        : reader_handle_in_place(debug->reader, at);
}

void read_handles(DebugReader *debug, Handle list) {
  const MetadataNote *note = debug_note(debug, list);
  if (!note) return;
  const char *at = *note->position == '!' ? skip_space(debug, note->position + 1) : "";
  if (*at != '{') {
    debug_fault(debug, note->position, "a list is due here");
    return;
  }
  for (at = skip_space(debug, at + 1); *at != '}'; at = skip_space(debug, at + (*at == ','))) {
    const char *end = skip_value(debug, at);
    if (end == at) {
      debug_fault(debug, at, "metadata is due here");
      return;
    }
    reader_push(debug->reader, handle_at(debug, at));
    at = end;
  }
  debug_spend(debug, note->position, at);
}

Handle field_handle(DebugReader *debug, const Fields *fields, Field field) {
  return handle_at(debug, fields->values[field]);
}

/* Past the type that a constant has before it. */
static const char *number_start(const Fields *fields, Field field) {
  const char *at = fields->values[field];
  if (at && at[0] == 'i' && is_digit((unsigned char)at[1])) at += strspn(at, "i0123456789");
  return at ? at + (*at == ' ') : "";
}

bool field_is_number(const Fields *fields, Field field) {
  const char *at = number_start(fields, field);
  return is_digit((unsigned char)at[*at == '-']);
}

uint64_t field_number(const Fields *fields, Field field) {
  const char *at = number_start(fields, field);
  return *at == '-' ? -scan_decimal(at + 1) : scan_decimal(at);
}

const char *field_string(DebugReader *debug, const Fields *fields, Field field) {
  const char *at = fields->values[field];
  if (!at || at[0] != '"' || at[1] == '"') return NULL;
  Reader *reader = debug->reader;
  size_t length = strcspn(at + 1, "\"\\");
  if (LIKELY(at[1 + length] == '"')) return arena_string(&reader->module->arena, at + 1, length);
  lexer_jump(&reader->lexer, at);
  return arena_string(&reader->module->arena, peek(reader)->text, peek(reader)->length);
}

bool field_has(const Fields *fields, Field field, const char *word) {
  for (const char *at = fields->values[field]; at && is_name_byte((unsigned char)*at);) {
    if (debug_node_is(at, word)) return true;
    for (at = skip_name(at); *at == ' ' || *at == '|';) at++;
  }
  return false;
}
