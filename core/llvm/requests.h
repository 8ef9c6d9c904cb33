/* What IR may ask of a code generator beside its instructions, and what ldag does about each. */
#ifndef LDAG_LLVM_REQUESTS_H
#define LDAG_LLVM_REQUESTS_H

#include "core/support/name_table.h"

typedef enum RequestKind {
  REQUEST_WORD,   /* An attribute that is a word of the language. */
  REQUEST_STRING, /* An attribute in quotes. */
  REQUEST_ATTACHMENT,
  REQUEST_NAMED_METADATA,
  REQUEST_MODULE_FLAG,
  REQUEST_KIND_COUNT
} RequestKind;

typedef enum Fate {
  FATE_HONOURED,
  FATE_HARMLESS, /* The program means the same, and is as well protected, without it. */
  FATE_REFUSED   /* Unless its value switches it off. */
} Fate;

typedef enum ArmProtection {
  ARM_BRANCH_TARGETS,
  ARM_SIGNED_RETURNS,
  ARM_SIGNED_LEAVES,
  ARM_SIGNING_KEY,
  ARM_GUARDED_STACK
} ArmProtection;

/* What the reader makes of a request. */
typedef enum Action {
  ACTION_NONE,

  /* Attributes. */
  ACTION_PART_FLAG,   /* The value is its `PART_` bit. */
  ACTION_SYMBOL_FLAG, /* The value is its `SYMBOL_` bit. */
  ACTION_HINT,        /* The value is its `HINT_` bits. */
  ACTION_PROTECTION,  /* The value is a `Protection`. */
  ACTION_CAPTURES,
  ACTION_ELEMENT_TYPE,
  ACTION_MEMORY,
  ACTION_PART_ALIGNMENT,
  ACTION_FRAME_POINTER,
  ACTION_ARM_PROTECTION, /* Of a module flag too. The value is an `ArmProtection`. */
  ACTION_NUMBER,         /* The value is an `AttributeNumber`. */
  ACTION_TEXT,           /* The value is an `AttributeText`. */

  /* Metadata. */
  ACTION_ASSOCIATE,
  ACTION_PREFIX,
  ACTION_ABSOLUTE,
  ACTION_LOCATE,
  ACTION_KEEP, /* It is only printed again. */
  ACTION_MODULE_FLAGS,
  ACTION_NOTE, /* The value is a `NoteKind`. */

  /* Module flags. */
  ACTION_PROTECT_BRANCHES,
  ACTION_PROTECT_RETURNS,
  ACTION_CODE_MODEL,
  ACTION_LARGE_DATA,
  ACTION_STACK_ALIGNMENT,
  ACTION_GUARD_PLACE,
  ACTION_GUARD_REGISTER,
  ACTION_GUARD_SYMBOL,
  ACTION_GUARD_OFFSET,
  ACTION_ABI,
  ACTION_SPLIT_CODE,
  ACTION_INTERPOSITION,
  ACTION_SPLIT_DATA
} Action;

typedef enum AttributeNumber {
  NUMBER_BUFFER_SIZE,
  NUMBER_PROBE_INTERVAL,
  NUMBER_FRAME_LIMIT,
  NUMBER_COUNT
} AttributeNumber;

typedef enum AttributeText {
  /* Sections. The first four are in the order of `DataKind`. */
  TEXT_ZERO_SECTION,
  TEXT_WRITABLE_SECTION,
  TEXT_RELOCATED_SECTION,
  TEXT_CONSTANT_SECTION,
  TEXT_CODE_SECTION,

  TEXT_CPU,
  TEXT_FEATURES,
  TEXT_PROBE,
  TEXT_CALL_ERROR,
  TEXT_CALL_WARNING,
  TEXT_COUNT
} AttributeText;

typedef struct Request {
  uint8_t kind, fate, action;
  uint32_t value;
  const char *names; /* Commas part them. A final `*` stands for any ending. */
  const char *note;  /* What is done, why nothing need be, or what is refused. */
} Request;

extern const Request requests[];
extern const uint32_t request_count;

typedef struct RequestIndex {
  NameTable names[REQUEST_KIND_COUNT];
  LIST(NameEntry) prefixes;
} RequestIndex;

/* Indexes all but the words, which are the lexer's. */
void request_index_init(RequestIndex *index, Arena *arena);
/* NULL for one that the table lacks. */
const Request *request_find(const RequestIndex *index, RequestKind kind, const char *name,
                            size_t length);

#endif
