/* The reference semantics: runs target-independent graphs, with poison and undefined behaviour.

   Where a value is arbitrary (`undef`, a frozen poison, fresh memory, the top of an `aext`), it is
   cut from one word that the caller picks. Undefined behaviour is a failure of the context. */
#ifndef LDAG_INTERPRET_INTERPRET_H
#define LDAG_INTERPRET_INTERPRET_H

#include "core/graph/module.h"
#include "core/graph/wide.h"

/* A value is its lanes in a row. A lane is its zero-extended words, least significant first, and
   then one more word that is 1 for poison. Arguments and results are values in a row. */
static inline size_t lane_words(Type type) { return words_for_bits(type_bits(type)) + 1; }
static inline size_t value_words(Type type) { return lane_words(type) * type_lanes(type); }
size_t parts_words(const Part *parts, uint32_t count);

typedef struct InterpreterOptions {
  uint64_t step_limit; /* For one call. */
  uint64_t choice;

  /* A `va_list` whose arguments are all in memory, but for their address at `list_area`. */
  const uint8_t *list_bytes;
  uint32_t list_size, list_area;

  /* Runs a function that has no body. Returns false if it does not know it either. */
  bool (*call_external)(void *user, SymbolId callee, const Signature *signature,
                        const uint64_t *arguments, uint64_t *results);
  void *user;
} InterpreterOptions;

/* A variable, a stack slot or a host's buffer. A bit that is set in `unknown` has no value: it was
   never written if it is set in `bytes` too, and else is poison. */
typedef struct Region {
  uint8_t *bytes, *unknown;
  uint64_t address, size;
  bool writable;
} Region;

typedef struct Interpreter Interpreter;

/* Variables start as the module gives them, and keep their values from one call to the next. */
Interpreter *interpreter_new(Arena *arena, Module *module, const InterpreterOptions *options);

/* Starts a call: forgets the buffers of the last one, and its count of choices. */
void interpreter_begin(Interpreter *interpreter);
/* Gives the host's bytes an address for this call; the same bytes get the same one. */
uint64_t interpreter_lend(Interpreter *interpreter, uint8_t *bytes, uint64_t size, bool writable);
void interpreter_call(Interpreter *interpreter, SymbolId callee, const uint64_t *arguments,
                      uint64_t *results);
/* How often the call has taken an arbitrary value. With none, its outcome is the only one. */
uint64_t interpreter_choices(const Interpreter *interpreter);

uint64_t interpreter_symbol_address(Interpreter *interpreter, SymbolId symbol);
/* The live region that the address is in or just past. It is valid until memory is next made. */
bool interpreter_region(Interpreter *interpreter, uint64_t address, Region *region);

#endif
