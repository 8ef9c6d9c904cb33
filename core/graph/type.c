#include "core/graph/type.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const FloatFormat float_formats[FORMAT_COUNT] = {[FORMAT_HALF] = {"half", TYPE_HALF, NULL},
                                                 [FORMAT_FLOAT] = {"float", TYPE_FLOAT, NULL},
                                                 [FORMAT_DOUBLE] = {"double", TYPE_DOUBLE, NULL},
                                                 {"bfloat", TYPE_BRAIN_FLOAT, "the type bfloat"},
                                                 {"x86_fp80", TYPE_EXTENDED, NULL},
                                                 {"fp128", TYPE_QUAD, NULL},
                                                 {"ppc_fp128", TYPE_DOUBLE_DOUBLE, NULL}};

static const struct {
  const char *name;
  Type type;
} named_types[] = {{"void", TYPE_VOID},
                   {"ptr", TYPE_POINTER},
                   {"flags", TYPE_FLAGS},
                   {"operand", TYPE_OPERAND},
                   {NULL, TYPE_VOID}};

TypeName type_name(Type type) {
  char lane[16];
  (void)snprintf(lane, sizeof lane, type_is_integer(type) ? "i%u" : "class%u", type_bits(type));
  const char *text = lane;
  for (unsigned i = 0; named_types[i].name; i++)
    if (named_types[i].type == type_lane(type)) text = named_types[i].name;
  for (unsigned i = 0; i < FORMAT_COUNT; i++)
    if (float_formats[i].type == type_lane(type)) text = float_formats[i].name;
  TypeName name;
  if (type_is_vector(type))
    (void)snprintf(name.text, sizeof name.text, "<%u x %s>", type_lanes(type), text);
  else
    memcpy(name.text, text, strlen(text) + 1);
  return name;
}

/* A number from 1 to `limit`, or 0. */
static unsigned parse_count(const char **text, unsigned limit) {
  if (!isdigit((unsigned char)**text)) return 0;
  char *end;
  unsigned long count = strtoul(*text, &end, 10);
  *text = end;
  return count <= limit ? (unsigned)count : 0;
}

static bool take_name(const char **text, const char *name) {
  size_t length = strlen(name);
  if (strncmp(*text, name, length) != 0) return false;
  *text += length;
  return true;
}

static bool parse_lane(const char **text, Type *type) {
  for (unsigned i = 0; type_kind(named_types[i].type) < KIND_REGISTER; i++) {
    *type = named_types[i].type;
    if (take_name(text, named_types[i].name)) return true;
  }
  for (unsigned i = 0; i < FORMAT_COUNT; i++) {
    *type = float_formats[i].type;
    if (!float_formats[i].unsupported && take_name(text, float_formats[i].name)) return true;
  }
  if (**text != 'i') return false;
  ++*text;
  *type = type_integer(parse_count(text, MAX_INTEGER_BITS));
  return type_bits(*type) != 0;
}

bool type_parse(const char *text, Type *type) {
  if (*text != '<') return parse_lane(&text, type) && !*text;
  text++;
  unsigned lanes = parse_count(&text, MAX_LANES);
  if (!lanes || strncmp(text, " x ", 3) != 0) return false;
  text += 3;
  if (!parse_lane(&text, type) || *type == TYPE_VOID || strcmp(text, ">") != 0) return false;
  *type = type_vector(*type, lanes);
  return true;
}
