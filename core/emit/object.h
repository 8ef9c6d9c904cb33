/* Compiled code and data as sections, symbols and relocations: what the ELF writer and the JIT
 * read. */
#ifndef LDAG_EMIT_OBJECT_H
#define LDAG_EMIT_OBJECT_H

#include "core/graph/module.h"
#include "core/support/buffer.h"

/* Added to the type of a relocation whose place in `section` needs a symbol of its own. */
enum { RELOCATION_ANCHORED = 1 << 30 };

/* Against the module's `symbol`; or, if that is 0, against the start of `section`. */
typedef struct Relocation {
  uint64_t offset;
  int64_t addend;
  uint32_t type;
  SymbolId symbol;
  uint32_t section;
} Relocation;

/* What tells sections of one name apart. All zeros is the one that symbols share. */
typedef struct SectionKey {
  uint32_t group;     /* The section of the type `SHT_GROUP` that lists it. */
  SymbolId owner;     /* The only symbol in it. */
  SymbolId associate; /* It is kept only with the section of this. */
} SectionKey;

typedef struct Section {
  const char *name;
  SectionKey key;
  const char *signature; /* Of a group: the name of its comdat. */
  uint32_t type, flags;  /* ELF's `SHT_` and `SHF_`. */
  uint8_t alignment_log2;
  Buffer bytes;   /* Empty for `SHT_NOBITS`. */
  uint64_t zeros; /* The size of that. */
  LIST(Relocation) relocations;
} Section;

/* A stretch of a function's code that comes from one line, or from none. */
typedef struct LineRun {
  const char *file;
  uint32_t line, offset, size;
} LineRun;

/* Where a symbol of the module ended up. Section 0 is for undefined and common ones. */
typedef struct Definition {
  uint32_t section;
  uint64_t offset, size;
  const uint32_t *block_offsets;     /* From `offset`, by block, where its address is taken. */
  const struct FunctionDwarf *dwarf; /* Or NULL. */
  const LineRun *lines;              /* Of code in memory that has locations. */
  uint32_t line_count;
  SymbolId slot; /* The variable through which exception tables reach it, or 0. */
  uint8_t other;
  bool referenced;
} Definition;

typedef struct Object {
  Module *module;
  Arena *arena;
  LIST(Section) sections;       /* From index 1. */
  LIST(Definition) definitions; /* Parallel to the module's symbols. */
  NameTable section_names, groups;
  uint64_t stored_bytes, zero_bytes; /* That symbols have claimed. */
} Object;

static inline uint64_t section_size(const Section *section) {
  return section->bytes.size + section->zeros;
}

/* A relocatable ELF file. An object can be written once. */
void object_write_elf(Object *object, Buffer *file);

#endif
