/* What the files of this folder share. */
#ifndef LDAG_EMIT_INTERNAL_H
#define LDAG_EMIT_INTERNAL_H

#include "core/emit/emitter.h"
#include "core/emit/output.h"

typedef struct PoolEntry {
  uint32_t section;
  uint64_t offset;
} PoolEntry;

/* How `.eh_frame` and exception tables hold an address: as a distance in 32 bits, either to the
   thing itself or to a slot that has its address. */
enum { POINTER_RELATIVE_32 = 0x1b, POINTER_IN_SLOT = 0x9b };

/* What functions with one personality share in `.eh_frame`. */
typedef struct CommonEntry {
  SymbolId personality; /* Its slot, or 0. */
  size_t offset;
} CommonEntry;

struct Output {
  Object object;
  const Encoder *encoder;
  Buffer *listing;
  Buffer tables; /* The listing of pool entries, which comes after the code. */
  LIST(PoolEntry) pool;
  NameTable pool_index;    /* From an entry's bytes to its index plus 1. */
  uint32_t unwind;         /* Its section, or 0 until it is needed. */
  uint32_t assembly_count; /* The statements so far, for `${:uid}`. */
  LIST(CommonEntry) common_entries;
};

/* A place in a function's code: so many bytes in, and after so many gaps. */
typedef struct Spot {
  uint32_t offset, gaps;
} Spot;

/* Room whose size depends on the layout: a branch, or with `NO_LABEL` the padding before a loop. */
typedef struct Gap {
  uint32_t offset;    /* In the code. */
  uint32_t size, end; /* `end` is the size of all gaps up to and with this one. */
  Label label;
  unsigned condition;
  size_t text_offset;
} Gap;
#define NO_LABEL UINT32_MAX

typedef struct Fixup {
  uint32_t offset, type;
  Reference reference;
  int64_t addend;
} Fixup;

typedef struct UnwindStep {
  Spot spot;
  Unwind kind;
  unsigned column;
  int64_t offset;
} UnwindStep;

/* From here on, the code is that of this location. */
typedef struct Row {
  Spot spot; /* Once the function is laid out, its `offset` counts the gaps too. */
  uint32_t text_offset;
  LocationId location;
} Row;

typedef struct TableUse {
  const BlockId *targets;
  JumpTable table;
  uint32_t section; /* With `offset`, where it is once it is written. */
  uint64_t offset;
} TableUse;

typedef struct CallSite {
  Label start, end, pad; /* The last may be `NO_LABEL`. */
  uint32_t action;
} CallSite;

typedef struct ExceptionTable {
  SymbolId personality; /* Its slot; 0 if the function has no table. */
  LIST(CallSite) sites;
  Label start, covered; /* Of the function, and the end of the last site. */
  bool has_other_calls; /* Since that. */
  uint32_t section;     /* With `offset`, where it is once it is written. */
  uint64_t offset;
} ExceptionTable;

typedef struct EmitterState {
  Output *output;
  Buffer text, table_text; /* The listings of its code and of its tables. */
  LIST(Spot) labels;       /* An offset of `UINT32_MAX` until placed. */
  LIST(Gap) gaps;
  LIST(Fixup) fixups;
  LIST(UnwindStep) unwind;
  LIST(TableUse) tables;
  ExceptionTable exceptions;
  IndexList assembly_offsets; /* In the code, of each statement of inline assembly. */
  LIST(Row) rows;             /* None if the function gets no debug information. */
  LocationId location;        /* Of the last. */
  uint8_t other;
} EmitterState;

/* From the function's start, once the gaps have their sizes. */
static inline uint32_t spot_address(const EmitterState *state, Spot spot) {
  return spot.offset + (spot.gaps ? state->gaps.items[spot.gaps - 1].end : 0);
}

/* object.c */

/* Finds or adds the section, and adds the flags to it. */
uint32_t object_section(Object *object, const char *name, uint32_t type, uint32_t flags);
uint32_t object_keyed_section(Object *object, const char *name, SectionKey key, uint32_t type,
                              uint32_t flags);
uint32_t object_read_only(Object *object);
_Noreturn void object_refuse(const Object *object, const Symbol *symbol, const char *reason);
/* Counts a symbol and its padding against the limits, before any memory is spent on them. */
void object_claim(Object *object, const Symbol *symbol, uint32_t section, uint64_t size);
/* Pads the section with zeros, and returns its size. */
uint64_t object_align(Object *object, uint32_t section, unsigned alignment_log2);
Definition *object_definition(Object *object, SymbolId symbol);
void object_relocate(Object *object, uint32_t section, Relocation relocation);

/* sections.c */

uint32_t section_of_function(Object *object, SymbolId id);
uint32_t section_of_variable(Object *object, SymbolId id);
/* For its jump or exception tables, which must go if the linker drops its code. */
uint32_t section_of_tables(Object *object, SymbolId function, const char *family);
uint32_t section_of_constructor(Object *object, const Constructor *constructor);

/* assembly.c */

void list_module_assembly(Buffer *listing, const Module *module);
bool gap_crosses_assembly(const EmitterState *state, const Gap *gap);

/* data.c, notes.c */

void emit_data(Output *output);
void emit_notes(Output *output);

/* exceptions.c, for a function that has `Frame.handlers`. */

/* Before the prologue. */
void exceptions_begin(Emitter *emitter);
/* After the block's body. It writes the call that ends the block, if one does. */
void exceptions_end_block(Emitter *emitter, const MachineBlock *block);
void exceptions_end(Emitter *emitter);
/* Once its gaps have their sizes. */
void exceptions_write(Emitter *emitter);

/* unwind.c */

/* Adds the function's entry to `.eh_frame`. */
void unwind_write(const Emitter *emitter, const Definition *definition);
void unwind_print(Buffer *text, const UnwindStep *step);

/* dwarf_lines.c, dwarf_scopes.c, dwarf_unit.c */

/* Before the prologue of a function that has locations. The three below are for one with rows. */
void lines_begin(Emitter *emitter);
void lines_add_row(Emitter *emitter, LocationId location);
void lines_look_ahead(Emitter *emitter, const MachineBlock *block, uint32_t index);
void lines_mark_jump(Emitter *emitter, const MachineBlock *block);

static inline void lines_mark(Emitter *emitter, LocationId location) {
  if (location && location != emitter->state->location) lines_add_row(emitter, location);
}
/* Before the instruction is encoded. */
static inline void lines_mark_instruction(Emitter *emitter, const MachineBlock *block,
                                          uint32_t index) {
  if (LIKELY(!emitter->state->rows.count)) return;
  if (block->instructions[index].location)
    lines_mark(emitter, block->instructions[index].location);
  else
    lines_look_ahead(emitter, block, index);
}

/* Once its gaps have their sizes. Adds to its listing. NULL if there is nothing to say. */
const struct FunctionDwarf *dwarf_describe_function(const Emitter *emitter, uint32_t size,
                                                    Arena *arena);
/* After that. */
void lines_keep_runs(const Emitter *emitter, Definition *definition, Arena *arena);
void dwarf_list_files(Buffer *text, const Module *module);
void dwarf_write(Output *output);

/* listing.c */

void listing_symbol(Buffer *text, const Module *module, SymbolId symbol);
void listing_label(Buffer *text, SymbolId function, Label label);
/* For so many bytes into the function. */
void listing_code_label(Buffer *text, SymbolId function, uint32_t offset);
void listing_string(Buffer *text, const char *string);
void listing_section(Buffer *text, const Object *object, uint32_t index);
/* The directives that give a symbol its binding, visibility and type. */
void listing_declare(Buffer *text, const Module *module, SymbolId symbol);
void listing_bytes(Buffer *text, const uint8_t *bytes, size_t size);
/* `format` may hold `%s` any number of times, for the symbol's name. */
void listing_about(Buffer *text, const Module *module, SymbolId symbol, const char *format);

#endif
