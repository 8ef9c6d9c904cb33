/* What the files of the interpreter share. */
#ifndef LDAG_INTERPRET_STATE_H
#define LDAG_INTERPRET_STATE_H

#include "core/interpret/interpret.h"
#include "core/support/buffer.h"

/* The most that the stack, the values of all frames, or one variable may take. */
enum { INTERPRETER_MEMORY_LIMIT = 1 << 28 };

/* Where each node of a body keeps its value, in words from the start of a frame. */
typedef struct Layout {
  const Function *function;
  size_t *offsets, *argument_offsets;
  size_t words;
  uint32_t node_count;
} Layout;

typedef struct Activation {
  const Layout *layout;
  NodeId node;          /* The one that is running. */
  size_t values;        /* Its start in `Interpreter.values`. */
  uint32_t first_slot;  /* Its slots' place in `Interpreter.allocations`. */
  uint32_t stack_depth; /* How many allocations outlive it. */
  uint64_t variadic_area;
} Activation;

typedef struct Allocation {
  uint64_t address, size;
  size_t start; /* In `Interpreter.stack`: its unknown bits, and then its bytes unless lent. */
  uint8_t *lent;
  bool writable;
} Allocation;

struct Interpreter {
  Arena *arena;
  Module *module;
  InterpreterOptions options;
  uint32_t symbol_count;
  Layout *layouts; /* By symbol, as are the variables. Both are filled on first use. */
  Region *variables;

  LIST(Activation) activations;
  LIST(uint64_t) values, passing;
  LIST(Allocation) allocations; /* By rising address. */
  Buffer stack, packed;
  uint64_t last_region, steps, choices;
};

/* The node that is running. */
typedef struct Operation {
  Interpreter *interpreter;
  const Function *function;
  NodeId id;
  const Node *node;
  uint64_t *result;
} Operation;

static inline Activation *current_activation(const Interpreter *interpreter) {
  return &interpreter->activations.items[interpreter->activations.count - 1];
}
static inline uint64_t *value_of(const Interpreter *interpreter, NodeId node) {
  const Activation *activation = current_activation(interpreter);
  return interpreter->values.items + activation->values + activation->layout->offsets[node];
}
static inline Type operand_type(const Operation *operation, uint32_t index) {
  return node_type(operation->function, node_operand(operation->function, operation->id, index));
}
static inline bool lane_is_poison(const uint64_t *lane, Type type) {
  return lane[lane_words(type) - 1];
}
static inline void lane_copy(uint64_t *to, const uint64_t *from, Type type) {
  memcpy(to, from, lane_words(type) * sizeof *to);
}

/* execute.c */
/* Both name the node that is running. */
_Noreturn void interpreter_fail(Interpreter *interpreter, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void undefined_behaviour(Interpreter *interpreter, const char *cause);
void interpreter_spend(Interpreter *interpreter, uint64_t steps);

/* values.c */
void lane_set(uint64_t *lane, Type type, uint64_t word);
void lane_poison(uint64_t *lane, Type type);
/* Makes the lane's bits arbitrary from bit `first` up. */
void lane_choose(Interpreter *interpreter, uint64_t *lane, Type type, unsigned first);
/* One lane of a lane-wise draft, whose operands may be poison. */
void lane_compute(Interpreter *interpreter, const Draft *draft, Type from,
                  const uint64_t *const *operands, uint64_t *result);
const uint64_t *operand_value(const Operation *operation, uint32_t index);
/* The low word of a scalar operand; poison there is undefined behaviour. */
uint64_t operand_word(const Operation *operation, uint32_t index);
void run_pure(const Operation *operation);

/* memory.c */
uint64_t memory_allocate(Interpreter *interpreter, uint64_t size, unsigned alignment_log2);
/* Ends the life of all but the first `count` allocations. */
void memory_release(Interpreter *interpreter, uint32_t count);
/* Ends the life of those from `first` up to `end`. The later ones keep their addresses. */
void memory_release_between(Interpreter *interpreter, uint32_t first, uint32_t end);
/* Exactly these bytes, or undefined behaviour. */
Region memory_access(Interpreter *interpreter, uint64_t address, uint64_t size,
                     unsigned alignment_log2, bool writes);
void memory_copy(Interpreter *interpreter, uint64_t to, uint64_t from, uint64_t size);
/* The function at exactly this address, or 0. */
SymbolId memory_function(const Interpreter *interpreter, uint64_t address);
uint64_t memory_block_address(SymbolId function, BlockId block);

/* accesses.c */
void value_store(Interpreter *interpreter, Region to, const uint64_t *value, Type type);
void run_bitcast(const Operation *operation);
/* Returns false if the node is no access to memory. */
bool run_access(const Operation *operation);

#endif
