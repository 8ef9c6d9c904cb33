/* Type-based alias information, which is read only for the optimiser. An access gets the next free
   tag for its `!tbaa` node, or none once they have run out. The nodes come at the end of the file,
   and then each tag gets its path of types. What is not understood may alias anything.

     tag:  !{outer type, accessed type, i64 offset}
     type: !{!"name", type of a field or the parent, i64 offset, ...} */
#include "core/llvm/reader.h"
#include "core/llvm/scan.h"
#include <stdlib.h>

enum { LONGEST_PATH = 32 };

uint32_t read_alias_tag(Reader *reader, const char *at) {
  while (starts_with(at, ", !") && !starts_with(at, ", !tbaa !")) {
    at = skip_name(at + strlen(", !"));
    if (!starts_with(at, " !")) return 0;
    at = skip_name(at + strlen(" !"));
  }
  if (!starts_with(at, ", !tbaa !")) return 0;
  const char *digits = at + strlen(", !tbaa ");
  size_t length = (size_t)(skip_name(digits + 1) - digits);
  NameEntry *entry = name_table_insert(reader->arena, &reader->alias_tag_names, digits, length);
  if (!entry->value && reader->alias_tags.count < MAX_ALIAS_TAG && is_digit((uint8_t)digits[1])) {
    LIST_PUSH(reader->arena, reader->alias_tags, strtoull(digits + 1, NULL, 10));
    entry->value = reader->alias_tags.count;
  }
  return access_of_tag(entry->value);
}

static bool take_node(Reader *reader, uint64_t *number) {
  *number = peek(reader)->value;
  return peek(reader)->numbered && take(reader, TOKEN_METADATA);
}

static bool take_offset(Reader *reader, uint64_t *offset) {
  if (!take(reader, ',') || !take(reader, TOKEN_INTEGER_TYPE)) return false;
  *offset = peek(reader)->value;
  return take(reader, TOKEN_INTEGER);
}

static uint32_t mix(uint32_t hash, uint64_t value) {
  return (uint32_t)((hash + value + 1) * 0x9e3779b97f4a7c15u >> 32);
}

/* Fills in the step's type, and finds the field that holds its offset. A root has none. Nodes with
   equal text are one type, so a type is known by its name and offsets. Where two share those, or
   their hash, the only harm is that more seems to alias. */
static bool read_step(Reader *reader, uint64_t number, AliasStep *step, AliasStep *field,
                      uint64_t *field_number) {
  const Token *token = peek(reader);
  if (!reader_open_metadata(reader, number) || token->kind != TOKEN_METADATA || token->numbered)
    return false;
  step->type = 0;
  for (size_t i = 0; i < token->length; i++) step->type = mix(step->type, (uint8_t)token->text[i]);
  advance(reader);
  *field = (AliasStep){.offset = UINT64_MAX};
  bool is_root = true;
  for (uint64_t member, start = 0; take(reader, ','); is_root = false) {
    if (!take_node(reader, &member) || (token->kind == ',' && !take_offset(reader, &start)))
      return false;
    step->type = mix(step->type, start);
    if (start > step->offset) continue;
    field->offset = step->offset - start;
    *field_number = member;
  }
  return token->kind == '}' && (is_root || field->offset != UINT64_MAX);
}

static AliasTag read_tag(Reader *reader, uint64_t number) {
  AliasStep path[LONGEST_PATH + 1];
  uint64_t accessed;
  if (!reader_open_metadata(reader, number) || !take_node(reader, &number) || !take(reader, ',') ||
      !take_node(reader, &accessed) || !take_offset(reader, &path[0].offset))
    return (AliasTag){0};
  AliasTag tag = {.accessed = LONGEST_PATH};
  do {
    if (number == accessed) tag.accessed = tag.count;
    if (tag.count == LONGEST_PATH ||
        !read_step(reader, number, &path[tag.count], &path[tag.count + 1], &number))
      return (AliasTag){0};
  } while (path[++tag.count].offset != UINT64_MAX);
  if (tag.accessed == LONGEST_PATH) return (AliasTag){0};
  tag.path = arena_copy(&reader->module->arena, path, tag.count * sizeof *path);
  return tag;
}

void reader_apply_alias_tags(Reader *reader) {
  uint32_t count = reader->alias_tags.count;
  if (!count) return;
  AliasTag *tags = ARENA_ZEROED(&reader->module->arena, AliasTag, count + 1);
  for (uint32_t i = 0; i < count; i++) tags[i + 1] = read_tag(reader, reader->alias_tags.items[i]);
  reader->module->alias_tags = tags;
}
