/* What the readers of debug information share.

   Metadata comes after the functions that name it. So a node's location is at first the handle of
   its `!dbg`, and at the end of the file only what the nodes lead to is read. As in LLVM, faulty
   debug information costs a warning and is dropped. */
#ifndef LDAG_LLVM_DEBUG_READER_H
#define LDAG_LLVM_DEBUG_READER_H

#include "core/graph/debug_info.h"
#include "core/llvm/reader.h"

#define DEBUG_FIELDS(X)                                                                            \
  X(TAG, "tag")                                                                                    \
  X(NAME, "name")                                                                                  \
  X(LINKAGE_NAME, "linkageName")                                                                   \
  X(SCOPE, "scope")                                                                                \
  X(FILE, "file")                                                                                  \
  X(LINE, "line")                                                                                  \
  X(COLUMN, "column")                                                                              \
  X(SCOPE_LINE, "scopeLine")                                                                       \
  X(INLINED_AT, "inlinedAt")                                                                       \
  X(TYPE, "type")                                                                                  \
  X(TYPES, "types")                                                                                \
  X(BASE_TYPE, "baseType")                                                                         \
  X(SIZE, "size")                                                                                  \
  X(OFFSET, "offset")                                                                              \
  X(ENCODING, "encoding")                                                                          \
  X(FLAGS, "flags")                                                                                \
  X(FUNCTION_FLAGS, "spFlags")                                                                     \
  X(IS_LOCAL, "isLocal")                                                                           \
  X(IS_UNSIGNED, "isUnsigned")                                                                     \
  X(ELEMENTS, "elements")                                                                          \
  X(DISCRIMINATOR, "discriminator")                                                                \
  X(EXTRA_DATA, "extraData")                                                                       \
  X(COUNT, "count")                                                                                \
  X(VALUE, "value")                                                                                \
  X(ARGUMENT, "arg")                                                                               \
  X(RETAINED, "retainedNodes")                                                                     \
  X(VARIABLE, "var")                                                                               \
  X(EXPRESSION, "expr")                                                                            \
  X(UNIT, "unit")                                                                                  \
  X(FILE_NAME, "filename")                                                                         \
  X(DIRECTORY, "directory")                                                                        \
  X(LANGUAGE, "language")                                                                          \
  X(PRODUCER, "producer")                                                                          \
  X(EMISSION, "emissionKind")                                                                      \
  X(ENUMS, "enums")

#define DECLARE_FIELD(name, text) FIELD_##name,
typedef enum Field { FIELD_UNKNOWN, DEBUG_FIELDS(DECLARE_FIELD) FIELD_LIMIT } Field;
#undef DECLARE_FIELD

/* A node such as `!DIFile(filename: "a.c")`. */
typedef struct Fields {
  const char *position;
  const char *values[FIELD_LIMIT]; /* Where each begins, or NULL. */
} Fields;

enum { FIELD_SLOTS = 256 };

typedef struct DebugReader {
  Reader *reader;
  DebugInfo *info;
  bool is_faulty;
  int64_t budget; /* Of bytes to read. Nodes may share others, which are then read again. */
  LIST(const char *) positions; /* By entry: its node, or NULL if it was read as it was made. */
  DebugId unread;               /* The first entry that has only been named. */
  bool has_unit;
  struct {
    uint64_t key;
    Field field;
  } slots[FIELD_SLOTS];
} DebugReader;

/* read_debug_fields.c */

void debug_fields_init(DebugReader *debug);
/* Warns of the first one. */
void debug_fault(DebugReader *debug, const char *position, const char *reason);
/* Counts the text between these two as read. */
static inline void debug_spend(DebugReader *debug, const char *start, const char *end) {
  debug->budget -= end - start;
  if (UNLIKELY(debug->budget < 0)) debug_fault(debug, start, "too many nodes share this one");
}
/* NULL for handle 0, and for a fault. Valid until the next handle is made. */
MetadataNote *debug_note(DebugReader *debug, Handle handle);
/* Whether the node is of this kind, such as "!DIFile". */
bool debug_node_is(const char *position, const char *kind);
void read_fields(DebugReader *debug, const char *position, Fields *fields);
/* Adds the handle of each member to the reader's stack, with 0 for `null`. */
void read_handles(DebugReader *debug, Handle list);

/* Each of these gives zero for a field that is absent, or of another sort. */
Handle field_handle(DebugReader *debug, const Fields *fields, Field field);
uint64_t field_number(const Fields *fields, Field field);
bool field_is_number(const Fields *fields, Field field);
/* Kept as long as the module. */
const char *field_string(DebugReader *debug, const Fields *fields, Field field);
/* Whether it is this word, or has it among its flags. */
bool field_has(const Fields *fields, Field field, const char *word);

/* read_debug_entries.c */

/* The node's entry, which stays empty until `debug_read_entries`. */
DebugId debug_name_entry(DebugReader *debug, Handle handle);
void debug_read_entries(DebugReader *debug);
void debug_read_global(DebugReader *debug, Handle expression, SymbolId symbol);

/* read_debug_tree.c */

/* Checks what the entries name, and makes a tree of them. */
void debug_link_entries(DebugReader *debug);

#endif
