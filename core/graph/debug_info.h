/* What a debugger is told of a module's source: its files, and a tree of functions, lexical blocks,
   variables and types. An entry is one of DWARF's (version 4, chapters 3 to 5), with no addresses.
 */
#ifndef LDAG_GRAPH_DEBUG_INFO_H
#define LDAG_GRAPH_DEBUG_INFO_H

#include "core/graph/module.h"

/* DWARF's `DW_TAG_` values. The reader passes a few more through. */
typedef enum DebugTag {
  TAG_NONE = 0x00,
  TAG_ARRAY = 0x01,
  TAG_CLASS = 0x02,
  TAG_ENUMERATION = 0x04,
  TAG_PARAMETER = 0x05,
  TAG_BLOCK = 0x0b,
  TAG_MEMBER = 0x0d,
  TAG_POINTER = 0x0f,
  TAG_UNIT = 0x11,
  TAG_STRUCT = 0x13,
  TAG_FUNCTION_TYPE = 0x15,
  TAG_TYPEDEF = 0x16,
  TAG_UNION = 0x17,
  TAG_ELLIPSIS = 0x18,
  TAG_VARIANT = 0x19,
  TAG_INHERITANCE = 0x1c,
  TAG_INLINED = 0x1d,
  TAG_MEMBER_POINTER = 0x1f,
  TAG_SUBRANGE = 0x21,
  TAG_BASE_TYPE = 0x24,
  TAG_ENUMERATOR = 0x28,
  TAG_FUNCTION = 0x2e,
  TAG_VARIANT_PART = 0x33,
  TAG_VARIABLE = 0x34,
  TAG_NAMESPACE = 0x39,
  TAG_UNSPECIFIED_TYPE = 0x3b
} DebugTag;

/* `DW_ATE_` and `DW_LANG_` values. */
enum { ENCODING_BOOLEAN = 2, ENCODING_FLOAT = 4, ENCODING_SIGNED = 5, ENCODING_UNSIGNED = 7 };
enum { LANGUAGE_C_PLUS_PLUS = 0x04, LANGUAGE_C = 0x0c, LANGUAGE_RUST = 0x1c };

enum {
  DEBUG_LOCAL = 1 << 0, /* A variable or parameter that each run of its scope has anew. */
  DEBUG_EXTERNAL = 1 << 1,
  DEBUG_DECLARATION = 1 << 2,
  DEBUG_PROTOTYPED = 1 << 3,
  DEBUG_ARTIFICIAL = 1 << 4,
  DEBUG_VECTOR = 1 << 5,
  DEBUG_ENUM_CLASS = 1 << 6,
  DEBUG_BIT_FIELD = 1 << 7,
  DEBUG_HAS_VALUE = 1 << 8,
  DEBUG_UNSIGNED = 1 << 9 /* Its value is. */
};

typedef struct DebugEntry {
  const char *name, *linkage_name; /* Or NULL. */
  uint64_t bits;                   /* The size of a type or a bit field. */
  /* A member's offset in bits, a subrange's count, the value of an enumerator or a variant, or the
     line where a function's body opens. */
  uint64_t value;
  DebugId parent, first_child, last_child, next; /* A block is not among its parent's children. */
  DebugId type;                                  /* A function's is that of its result. */
  DebugId other;   /* The discriminant of a variant part, or the class of a member pointer. */
  SymbolId symbol; /* Of a variable that is not local. */
  uint32_t file, line;
  uint16_t tag, flags;
  uint8_t encoding;
} DebugEntry;

/* Entry 0 is the root, and file 0 is none. */
typedef struct DebugInfo {
  LIST(DebugEntry) entries;
  LIST(const char *) files; /* A relative path starts from `directory`. */
  NameTable file_numbers;
  const char *name, *directory, *producer; /* Each may be NULL. */
  IndexList stand_ins;                     /* By symbol: see `debug_add_stand_ins`. */
  uint16_t language;
  bool is_for_messages; /* No DWARF is wanted. */
} DebugInfo;

/* Valid until the next is added. */
static inline DebugEntry *debug_entry(const DebugInfo *info, DebugId entry) {
  return &info->entries.items[entry];
}

/* Gives the module some, if it has none. */
DebugInfo *debug_info_of(Module *module);
/* Equal paths get the same number. */
uint32_t debug_file(Module *module, const char *path, size_t length);
/* Adds the entry, which is not yet among its parent's children. */
DebugId debug_add(Module *module, const DebugEntry *entry);
/* Makes it the last of them. */
void debug_link(DebugInfo *info, DebugId entry);

/* Gives each function of a fork that has no locations an entry with just its name, so that inlining
   hides neither its frame nor the lines of its callees. Debug information from IR stays as it is,
   since there a function has none in order not to be seen. */
void debug_add_stand_ins(Module *fork);
/* That entry, or 0. */
DebugId debug_stand_in(const Module *module, SymbolId function);

static inline uint32_t debug_opening_line(const DebugEntry *function) {
  return function->value ? (uint32_t)function->value : function->line;
}

/* In a function that has locations, this one is where its body opens. */
enum { LOCATION_OPENING = 1 };

static inline bool location_has_line(const Function *function, LocationId location) {
  return location && location_record(function, location)->line;
}

/* The file of a location, which is not 0. */
static inline const char *location_file(const Function *function, LocationId location) {
  const DebugInfo *info = function->module->debug_info;
  return info->files.items[debug_entry(info, location_record(function, location)->scope)->file];
}

#endif
