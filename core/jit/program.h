/* A program in memory: one or more linked modules, the symbols that they export, and the libraries
   that they use. It behaves as a shared library does, and its own address is its `__dso_handle`.

   In a program that grows, a module sees the exports of those before it. Every use of an exported
   function goes through a jump whose target can change, so a later definition replaces it for all
   callers, and its address stays the same. Nothing is freed before the whole program is, since a
   replaced function may still be running, and its data may be pointed to. */
#ifndef LDAG_JIT_PROGRAM_H
#define LDAG_JIT_PROGRAM_H

#include "core/jit/image.h"

/* How a function calls a pointer that it is given: see callees.h. */
typedef struct CalledAs {
  const Signature *signature; /* NULL if that is not known. */
  bool is_kept;
} CalledAs;

/* It does not move, and a replacement changes it in place. */
typedef struct Export {
  const char *name;
  uint8_t *address; /* For a thread-local, see `program_address`. */
  uint64_t size;
  bool is_function, writable;
  ThreadStorage *threads;
  void **slot; /* Where the jump to a replaceable function finds its target. */
  Signature signature;
  const CalledAs *called_as; /* By argument part, or NULL. */
} Export;

typedef struct Range {
  uint8_t *start;
  size_t size;
  bool writable;
} Range;

/* It depends on no module, and must not move. */
typedef struct Program {
  Jit *jit;
  Arena arena;
  bool grows, has_exit_handlers;
  Libraries libraries;
  NameTable names;        /* To an index in `exports`, plus one. */
  LIST(Export *) exports; /* NULL for a name whose module failed to join. */
  LIST(Image *) images;
  LIST(Range) ranges; /* Its memory, by rising address. */
} Program;

/* The addition of one module. The host sets what comes before `scratch`, and zeros the rest. */
typedef struct Addition {
  Program *program;
  const Module
      *module; /* Its context may differ from earlier ones, but must have their allocator. */
  /* Asked first, and once, about each symbol that is used and not defined. It may fail. */
  bool (*supply)(void *user, const Module *module, const Symbol *symbol, void **address);
  /* Whether `supply` would give it. */
  bool (*supplies)(void *user, const char *name);
  /* Asked about each signature that is to become a `CalledAs`. If NULL, none are sought. */
  bool (*accepts_callee)(void *user, SignatureId signature);
  void *user;
  PerfMap perf_map;

  Arena scratch;
  Module opened;
  Image *image;
  uint32_t earlier_libraries;
  bool is_done;
} Addition;

/* Cannot fail. */
void program_init(Program *program, Jit *jit, bool grows);
/* Frees the memory, and runs nothing. The context of the latest addition must still exist. */
void program_free(Program *program);

/* A module is added in four steps: `addition_begin`, compiling what that gives for memory,
   `addition_link` and `addition_end`. The first three may fail, which leaves the program's symbols
   as they were; the last is due in any case. In between, the host may add to `program->libraries`.
 */
const Module *addition_begin(Addition *addition);
void addition_link(Addition *addition, const Object *object);
void addition_end(Addition *addition);

/* These two run the program's code. The first runs the constructors of an image that was added.
   The second runs exit handlers and destructors; if one does not return, call it again. */
void program_start(Program *program, const Image *image);
void program_finish(Program *program);

/* Whether a program that the module joins has this symbol of it. */
bool program_exports(const Module *module, const Symbol *symbol);
/* NULL if there is none. */
const Export *program_find(const Program *program, const char *name, size_t length);
/* For a thread-local, it is the calling thread's. */
uint8_t *program_address(const Export *export);
/* The part of the program's memory that holds this address, or NULL. */
const Range *program_range_at(const Program *program, const void *address);

#endif
