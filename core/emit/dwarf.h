/* Debug information in DWARF 4, which every debugger, linker and assembler in use accepts.

   Each function is described by itself, in pieces that do not depend on where it or anything else
   ends up. At the end the module's types, variables and abstract functions are written, and the
   pieces are joined after them into one unit. What is unknown until then is a hole, which becomes a
   number or a relocation in an object, and an expression in a listing. */
#ifndef LDAG_EMIT_DWARF_H
#define LDAG_EMIT_DWARF_H

#include "core/emit/internal.h"
#include "core/graph/debug_info.h"

enum { DWARF_VERSION = 4 };

typedef enum DwarfSection {
  DWARF_INFO,
  DWARF_RANGES,
  DWARF_LINES,
  DWARF_ABBREVIATIONS
} DwarfSection;

typedef enum HoleKind {
  /* Four bytes. */
  HOLE_ENTRY,   /* Where the entry `from` is in the unit. */
  HOLE_RANGES,  /* Where the function's ranges begin, plus `from`. */
  HOLE_SECTION, /* Where this object's part of the section `from` begins. */
  HOLE_LENGTH,  /* Of the function's code between `from` and `to`. */
  /* Eight bytes. */
  HOLE_OFFSET,  /* The same. */
  HOLE_ADDRESS, /* Of the function's code at `from`. */
  HOLE_SYMBOL   /* The address of the symbol `from`. */
} HoleKind;

typedef struct Hole {
  uint32_t at, from, to;
  HoleKind kind;
} Hole;

typedef struct Piece {
  Buffer bytes;
  LIST(Hole) holes;
  bool is_listed; /* Only then is a length a hole. */
} Piece;

typedef struct FunctionDwarf {
  Piece pieces[DWARF_LINES + 1];
} FunctionDwarf;

/* An attribute with its form. An entry has them in this order. */
typedef enum Attribute {
  AT_ORIGIN,
  AT_NAME,
  AT_FILE,
  AT_LINE,
  AT_TYPE,
  AT_LOW,
  AT_LENGTH, /* Its value is where the code ends. */
  AT_RANGES,
  AT_CALL_FILE,
  AT_CALL_LINE,
  AT_CALL_COLUMN,
  AT_FRAME_BASE,
  AT_IN_FRAME,
  AT_IN_SYMBOL,
  AT_LINKAGE_NAME,
  AT_BYTE_SIZE,
  AT_BIT_SIZE,
  AT_BYTE_OFFSET,
  AT_BIT_OFFSET,
  AT_ENCODING,
  AT_COUNT,
  AT_SIGNED_VALUE,
  AT_UNSIGNED_VALUE,
  AT_DISCRIMINANT,
  AT_DISCRIMINANT_VALUE,
  AT_CONTAINING_TYPE,
  AT_INLINE,
  AT_EXTERNAL,
  AT_DECLARATION,
  AT_PROTOTYPED,
  AT_ARTIFICIAL,
  AT_VECTOR,
  AT_ENUM_CLASS,
  AT_PRODUCER,
  AT_LANGUAGE,
  AT_DIRECTORY,
  AT_LINES,
  AT_NO_BASE,
  AT_LIMIT
} Attribute;

#define ATTRIBUTE_BIT(attribute) ((uint64_t)1 << (attribute))

/* What an abbreviation stands for. */
typedef struct DieShape {
  uint64_t attributes;
  uint32_t tag, has_children;
} DieShape;

/* A debugging information entry. Only the values that its shape has need be set. */
typedef struct Die {
  DieShape shape;
  union {
    uint64_t number;
    const char *text;
  } values[AT_LIMIT];
} Die;

static inline void die_number(Die *die, Attribute attribute, uint64_t number) {
  die->shape.attributes |= ATTRIBUTE_BIT(attribute);
  die->values[attribute].number = number;
}
/* These two add nothing for 0 or NULL. */
static inline void die_optional(Die *die, Attribute attribute, uint64_t number) {
  if (number) die_number(die, attribute, number);
}
static inline void die_text(Die *die, Attribute attribute, const char *text) {
  if (text) die->shape.attributes |= ATTRIBUTE_BIT(attribute);
  die->values[attribute].text = text;
}

/* dwarf_encode.c */

void piece_hole(Piece *piece, HoleKind kind, uint32_t from, uint32_t to);
void piece_die(Piece *piece, uint32_t code, const Die *die);
void dwarf_put_abbreviation(Buffer *bytes, uint32_t code, DieShape shape);

/* dwarf_lines.c */

/* Gives the rows their addresses, and drops those without code. Then writes them. */
void dwarf_describe_lines(const Emitter *emitter, uint32_t size, Piece *lines);
/* Up to the line program, with a length of 0. */
void dwarf_put_line_header(Buffer *bytes, const DebugInfo *info);

/* dwarf_scopes.c */

/* Functions know the abbreviations from 1 to this without asking the module. */
enum { FIXED_SHAPES = 40 };
DieShape dwarf_fixed_shape(uint32_t code);

#endif
