/* LLVM's nodes of debug information as entries. To name a node only gives it a number, and the
   numbers are then read in turn, so no chain of types or scopes is too long. What LLVM shares among
   lists, such as a subrange, becomes a child of each owner. */
#include "core/llvm/debug_reader.h"
#include "core/llvm/scan.h"

typedef struct Word {
  const char *text;
  uint16_t value;
} Word;

/* clang-format off */
static const Word tags[] = {
  {"member", TAG_MEMBER}, {"pointer_type", TAG_POINTER}, {"typedef", TAG_TYPEDEF},
  {"const_type", 0x26}, {"structure_type", TAG_STRUCT}, {"array_type", TAG_ARRAY},
  {"reference_type", 0x10}, {"class_type", TAG_CLASS}, {"union_type", TAG_UNION},
  {"enumeration_type", TAG_ENUMERATION}, {"inheritance", TAG_INHERITANCE},
  {"rvalue_reference_type", 0x42}, {"volatile_type", 0x35}, {"restrict_type", 0x37},
  {"atomic_type", 0x47}, {"ptr_to_member_type", TAG_MEMBER_POINTER},
  {"variant_part", TAG_VARIANT_PART}, {"base_type", TAG_BASE_TYPE},
  {"template_alias", TAG_TYPEDEF}, {NULL, TAG_UNSPECIFIED_TYPE}};

static const Word encodings[] = {
  {"signed", ENCODING_SIGNED}, {"float", ENCODING_FLOAT}, {"boolean", ENCODING_BOOLEAN},
  {"address", 0x01}, {"complex_float", 0x03}, {"signed_char", 0x06}, {"unsigned_char", 0x08},
  {"UTF", 0x10}, {NULL, ENCODING_UNSIGNED}};

static const Word flags[] = {
  {"DIFlagPrototyped", DEBUG_PROTOTYPED}, {"DIFlagArtificial", DEBUG_ARTIFICIAL},
  {"DIFlagFwdDecl", DEBUG_DECLARATION}, {"DIFlagVector", DEBUG_VECTOR},
  {"DIFlagEnumClass", DEBUG_ENUM_CLASS}, {"DIFlagBitField", DEBUG_BIT_FIELD}};
/* clang-format on */

/* The last word stands for all others. */
static uint16_t read_word(const Fields *fields, Field field, const char *prefix,
                          const Word *words) {
  const char *at = fields->values[field];
  at = at && starts_with(at, prefix) ? at + strlen(prefix) : "";
  while (words->text && !debug_node_is(at, words->text)) words++;
  return words->value;
}

static DebugId add_entry(DebugReader *debug, const DebugEntry *entry, const char *position) {
  LIST_PUSH(debug->reader->arena, debug->positions, position);
  return debug_add(debug->reader->module, entry);
}

DebugId debug_name_entry(DebugReader *debug, Handle handle) {
  MetadataNote *note = debug_note(debug, handle);
  if (!note) return 0;
  if (!note->entry) note->entry = add_entry(debug, &(DebugEntry){0}, note->position);
  return note->entry;
}

static DebugId name_field(DebugReader *debug, const Fields *fields, Field field) {
  return debug_name_entry(debug, field_handle(debug, fields, field));
}

/* False if there is no such node, or it is of another kind. */
static bool open_node(DebugReader *debug, Handle handle, const char *kind, Fields *fields) {
  const MetadataNote *note = debug_note(debug, handle);
  if (!note || !debug_node_is(note->position, kind)) return false;
  read_fields(debug, note->position, fields);
  return true;
}

static uint32_t read_path(DebugReader *debug, const Fields *file) {
  const char *name = field_string(debug, file, FIELD_FILE_NAME);
  const char *directory = field_string(debug, file, FIELD_DIRECTORY);
  const char *home = debug->info->directory;
  Buffer path = {.arena = debug->reader->arena};
  if (name && *name != '/' && directory && (!home || strcmp(directory, home) != 0))
    buffer_format(&path, "%s/", directory);
  buffer_text(&path, name ? name : "");
  return debug_file(debug->reader->module, path.bytes, path.size);
}

/* The entry of a file has only its number. */
static uint32_t read_file(DebugReader *debug, const Fields *fields) {
  Handle handle = field_handle(debug, fields, FIELD_FILE);
  DebugId entry = debug_name_entry(debug, handle);
  Fields file;
  if (!debug_entry(debug->info, entry)->file && open_node(debug, handle, "!DIFile", &file))
    debug_entry(debug->info, entry)->file = read_path(debug, &file);
  return debug_entry(debug->info, entry)->file;
}

static void name_members(DebugReader *debug, const Fields *fields, Field field, const char *kind) {
  IndexList *stack = &debug->reader->stack;
  uint32_t base = stack->count;
  read_handles(debug, field_handle(debug, fields, field));
  for (uint32_t index = base; index < stack->count; index++) {
    const MetadataNote *note = debug_note(debug, stack->items[index]);
    if (note && debug_node_is(note->position, kind)) debug_name_entry(debug, stack->items[index]);
  }
  stack->count = base;
}

/* A module that was linked from several has one unit all the same, which the first describes. */
static void read_unit(DebugReader *debug, const Fields *fields) {
  DebugInfo *info = debug->info;
  name_members(debug, fields, FIELD_ENUMS, "!DICompositeType");
  info->is_for_messages &= field_has(fields, FIELD_EMISSION, "NoDebug");
  if (debug->has_unit) return;
  debug->has_unit = true;
  info->is_for_messages = field_has(fields, FIELD_EMISSION, "NoDebug");
  info->producer = field_string(debug, fields, FIELD_PRODUCER);
  const char *language = fields->values[FIELD_LANGUAGE];
  if (language && starts_with(language, "DW_LANG_C_plus_plus"))
    info->language = LANGUAGE_C_PLUS_PLUS;
  if (field_has(fields, FIELD_LANGUAGE, "DW_LANG_Rust")) info->language = LANGUAGE_RUST;
  Fields file;
  if (!open_node(debug, field_handle(debug, fields, FIELD_FILE), "!DIFile", &file)) return;
  info->name = field_string(debug, &file, FIELD_FILE_NAME);
  info->directory = field_string(debug, &file, FIELD_DIRECTORY);
}

/* The fields that mean the same in every node. */
static DebugEntry read_common(DebugReader *debug, const Fields *fields, unsigned tag) {
  DebugEntry entry = {.tag = (uint16_t)tag,
                      .name = field_string(debug, fields, FIELD_NAME),
                      .linkage_name = field_string(debug, fields, FIELD_LINKAGE_NAME),
                      .bits = field_number(fields, FIELD_SIZE),
                      .line = (uint32_t)field_number(fields, FIELD_LINE)};
  entry.file = read_file(debug, fields);
  entry.parent = name_field(debug, fields, FIELD_SCOPE);
  entry.type = name_field(debug, fields, FIELD_BASE_TYPE);
  for (size_t index = 0; fields->values[FIELD_FLAGS] && index < COUNT_OF(flags); index++)
    if (field_has(fields, FIELD_FLAGS, flags[index].text)) entry.flags |= flags[index].value;
  return entry;
}

static void read_value_of(DebugEntry *entry, const Fields *fields, Field field) {
  if (!field_is_number(fields, field)) return;
  entry->value = field_number(fields, field);
  entry->flags |= DEBUG_HAS_VALUE;
}

static void read_elements(DebugReader *debug, const Fields *fields, DebugId owner);

/* A variant's member lies in an entry that has the value of the discriminant. */
static DebugId add_variant(DebugReader *debug, const Fields *member, DebugId part) {
  DebugEntry variant = {.tag = TAG_VARIANT, .parent = part, .flags = DEBUG_UNSIGNED};
  read_value_of(&variant, member, FIELD_EXTRA_DATA);
  DebugId discriminant = debug_entry(debug->info, part)->other;
  uint64_t bits = debug_entry(debug->info, discriminant)->bits;
  if (bits - 1 < 63) variant.value &= ((uint64_t)1 << bits) - 1;
  return add_entry(debug, &variant, NULL);
}

/* Gives 0 for what takes no room in the object, and for a base that has no fixed place in it. */
static DebugId read_member(DebugReader *debug, const Fields *fields, DebugId owner) {
  unsigned tag = read_word(fields, FIELD_TAG, "DW_TAG_", tags);
  if ((tag != TAG_MEMBER && tag != TAG_INHERITANCE) ||
      field_has(fields, FIELD_FLAGS, "DIFlagStaticMember") ||
      field_has(fields, FIELD_FLAGS, "DIFlagVirtual"))
    return 0;
  DebugEntry entry = read_common(debug, fields, tag);
  entry.parent = owner;
  entry.value = field_number(fields, FIELD_OFFSET);
  return add_entry(debug, &entry, NULL);
}

static void read_variant_part(DebugReader *debug, const Fields *fields, DebugId owner) {
  DebugId part = add_entry(debug, &(DebugEntry){.tag = TAG_VARIANT_PART, .parent = owner}, NULL);
  Fields member;
  if (open_node(debug, field_handle(debug, fields, FIELD_DISCRIMINATOR), "!DIDerivedType",
                &member)) {
    DebugId discriminant = read_member(debug, &member, part);
    debug_entry(debug->info, part)->other = discriminant;
  }
  read_elements(debug, fields, part);
}

static void read_element(DebugReader *debug, Handle handle, DebugId owner) {
  bool is_variant = debug_entry(debug->info, owner)->tag == TAG_VARIANT_PART;
  DebugEntry entry = {.parent = owner};
  Fields fields;
  if (open_node(debug, handle, "!DIDerivedType", &fields)) {
    read_member(debug, &fields, is_variant ? add_variant(debug, &fields, owner) : owner);
  } else if (open_node(debug, handle, "!DIEnumerator", &fields)) {
    entry.tag = TAG_ENUMERATOR;
    entry.name = field_string(debug, &fields, FIELD_NAME);
    entry.flags = field_has(&fields, FIELD_IS_UNSIGNED, "true") ? DEBUG_UNSIGNED : 0;
    read_value_of(&entry, &fields, FIELD_VALUE);
  } else if (open_node(debug, handle, "!DISubrange", &fields)) {
    entry.tag = TAG_SUBRANGE;
    if ((int64_t)field_number(&fields, FIELD_COUNT) >= 0)
      read_value_of(&entry, &fields, FIELD_COUNT);
  } else if (!is_variant && open_node(debug, handle, "!DICompositeType", &fields) &&
             field_has(&fields, FIELD_TAG, "DW_TAG_variant_part")) {
    read_variant_part(debug, &fields, owner);
  }
  if (entry.tag) add_entry(debug, &entry, NULL);
}

static void read_elements(DebugReader *debug, const Fields *fields, DebugId owner) {
  IndexList *stack = &debug->reader->stack;
  uint32_t base = stack->count;
  read_handles(debug, field_handle(debug, fields, FIELD_ELEMENTS));
  for (uint32_t index = base; index < stack->count; index++)
    read_element(debug, stack->items[index], owner);
  stack->count = base;
}

/* Gives the type of the result. The parameters become children of `owner`, if that is not 0. */
static DebugId read_signature(DebugReader *debug, const Fields *fields, DebugId owner) {
  IndexList *stack = &debug->reader->stack;
  uint32_t base = stack->count;
  read_handles(debug, field_handle(debug, fields, FIELD_TYPES));
  for (uint32_t index = base + 1; owner && index < stack->count; index++) {
    DebugId type = debug_name_entry(debug, stack->items[index]);
    DebugEntry entry = {.tag = type ? TAG_PARAMETER : TAG_ELLIPSIS, .parent = owner, .type = type};
    add_entry(debug, &entry, NULL);
  }
  DebugId result = stack->count > base ? debug_name_entry(debug, stack->items[base]) : 0;
  stack->count = base;
  return result;
}

static DebugEntry read_subprogram(DebugReader *debug, const Fields *fields) {
  /* The unit comes first, since it says what paths start from. */
  Fields other;
  Handle unit = field_handle(debug, fields, FIELD_UNIT);
  if (!debug->has_unit && open_node(debug, unit, "!DICompileUnit", &other))
    read_unit(debug, &other);
  debug_name_entry(debug, unit);
  DebugEntry entry = read_common(debug, fields, TAG_FUNCTION);
  entry.value = field_number(fields, FIELD_SCOPE_LINE);
  if (!field_has(fields, FIELD_FUNCTION_FLAGS, "DISPFlagLocalToUnit") &&
      !field_has(fields, FIELD_IS_LOCAL, "true"))
    entry.flags |= DEBUG_EXTERNAL;
  if (open_node(debug, field_handle(debug, fields, FIELD_TYPE), "!DISubroutineType", &other))
    entry.type = read_signature(debug, &other, 0);
  name_members(debug, fields, FIELD_RETAINED, "!DILocalVariable");
  return entry;
}

static DebugEntry read_variable(DebugReader *debug, const Fields *fields, unsigned storage) {
  bool is_parameter = field_number(fields, FIELD_ARGUMENT);
  DebugEntry entry = read_common(debug, fields, is_parameter ? TAG_PARAMETER : TAG_VARIABLE);
  entry.type = name_field(debug, fields, FIELD_TYPE);
  entry.flags |= storage;
  return entry;
}

/* Members are read only as elements. */
static DebugEntry read_described_type(DebugReader *debug, const Fields *fields, unsigned tag) {
  if (fields->values[FIELD_TAG]) tag = read_word(fields, FIELD_TAG, "DW_TAG_", tags);
  if (tag == TAG_MEMBER || tag == TAG_INHERITANCE || tag == TAG_VARIANT_PART)
    return (DebugEntry){0};
  DebugEntry entry = read_common(debug, fields, tag);
  if (tag == TAG_BASE_TYPE)
    entry.encoding = (uint8_t)read_word(fields, FIELD_ENCODING, "DW_ATE_", encodings);
  if (tag == TAG_MEMBER_POINTER) entry.other = name_field(debug, fields, FIELD_EXTRA_DATA);
  return entry;
}

/* A node of any other kind stays empty, and counts as nothing where it is named. */
static void read_entry(DebugReader *debug, DebugId id, const char *position) {
  if (debug_node_is(position, "!DIFile")) return;
  Fields fields;
  read_fields(debug, position, &fields);
  DebugEntry entry = {0};
  if (debug_node_is(position, "!DILocalVariable")) {
    entry = read_variable(debug, &fields, DEBUG_LOCAL);
  } else if (starts_with(position, "!DILexicalBlock")) {
    entry = read_common(debug, &fields, TAG_BLOCK);
  } else if (debug_node_is(position, "!DISubprogram")) {
    entry = read_subprogram(debug, &fields);
  } else if (debug_node_is(position, "!DIDerivedType") ||
             debug_node_is(position, "!DICompositeType")) {
    entry = read_described_type(debug, &fields, TAG_UNSPECIFIED_TYPE);
    if (entry.tag) read_elements(debug, &fields, id);
  } else if (debug_node_is(position, "!DIBasicType")) {
    entry = read_described_type(debug, &fields, TAG_BASE_TYPE);
  } else if (debug_node_is(position, "!DISubroutineType")) {
    entry = (DebugEntry){.tag = TAG_FUNCTION_TYPE, .flags = DEBUG_PROTOTYPED};
    entry.type = read_signature(debug, &fields, id);
  } else if (debug_node_is(position, "!DINamespace")) {
    entry = read_common(debug, &fields, TAG_NAMESPACE);
  } else if (debug_node_is(position, "!DICompileUnit")) {
    read_unit(debug, &fields);
  }
  *debug_entry(debug->info, id) = entry;
}

void debug_read_entries(DebugReader *debug) {
  for (; debug->unread < debug->positions.count && !debug->is_faulty; debug->unread++)
    if (debug->positions.items[debug->unread])
      read_entry(debug, debug->unread, debug->positions.items[debug->unread]);
}

/* A variable that is only a part of the symbol, or is computed from it, is left out. So are string
   literals, which have no name. */
void debug_read_global(DebugReader *debug, Handle expression, SymbolId symbol) {
  Fields outer, fields;
  if (!open_node(debug, expression, "!DIGlobalVariableExpression", &outer) ||
      !open_node(debug, field_handle(debug, &outer, FIELD_VARIABLE), "!DIGlobalVariable",
                 &fields) ||
      !fields.values[FIELD_NAME])
    return;
  const MetadataNote *note = debug_note(debug, field_handle(debug, &outer, FIELD_EXPRESSION));
  if (note && !starts_with(note->position, "!DIExpression()")) return;
  if (!debug->has_unit) {
    debug_name_entry(debug, field_handle(debug, &fields, FIELD_SCOPE));
    debug_read_entries(debug);
  }
  bool is_local = field_has(&fields, FIELD_IS_LOCAL, "true");
  DebugEntry entry = read_variable(debug, &fields, is_local ? 0 : DEBUG_EXTERNAL);
  entry.symbol = symbol;
  add_entry(debug, &entry, NULL);
}
