/* Values to and from memory. As in LLVM, a vector is stored as the one integer that it casts to:
   its first lane is the least significant on a little-endian machine, and the most on a big-endian
   one. A `bitcast` is then a store and a load. */
#include "core/graph/access.h"
#include "core/interpret/state.h"
#include "core/support/bits.h"

/* The longest run of a lane's bits, from `bit` on, that lies in one byte and in one word. */
typedef struct Run {
  size_t byte;
  unsigned shift, length;
} Run;

static Run locate(const Interpreter *interpreter, Type type, unsigned lane, unsigned bit) {
  bool big_endian = interpreter->module->big_endian;
  size_t position =
      (size_t)(big_endian ? type_lanes(type) - 1 - lane : lane) * type_bits(type) + bit;
  Run run = {big_endian ? type_bytes(type) - 1 - position / 8 : position / 8, position % 8, 0};
  run.length = 8 - (run.shift > bit % 8 ? run.shift : bit % 8);
  if (run.length > type_bits(type) - bit) run.length = type_bits(type) - bit;
  return run;
}

void value_store(Interpreter *interpreter, Region to, const uint64_t *value, Type type) {
  memset(to.bytes, 0, type_bytes(type));
  memset(to.unknown, 0, type_bytes(type));
  for (unsigned lane = 0; lane < type_lanes(type); lane++, value += lane_words(type)) {
    for (unsigned bit = 0; bit < type_bits(type);) {
      Run run = locate(interpreter, type, lane, bit);
      uint64_t mask = low_mask(run.length);
      if (lane_is_poison(value, type))
        to.unknown[run.byte] |= (uint8_t)(mask << run.shift);
      else
        to.bytes[run.byte] |= (uint8_t)((value[bit / 64] >> bit % 64 & mask) << run.shift);
      bit += run.length;
    }
  }
}

/* One lane of the `type` that is in memory. */
static void lane_load(Interpreter *interpreter, Region from, Type type, unsigned lane,
                      uint64_t *result) {
  lane_set(result, type, 0);
  for (unsigned bit = 0; bit < type_bits(type);) {
    Run run = locate(interpreter, type, lane, bit);
    uint64_t mask = low_mask(run.length), bits = from.bytes[run.byte] >> run.shift & mask;
    uint64_t unknown = from.unknown[run.byte] >> run.shift & mask;
    if (unknown & ~bits) {
      lane_poison(result, type);
      return;
    }
    interpreter->choices += unknown != 0;
    result[bit / 64] |= (bits << bit % 64) & (~(unknown << bit % 64) | interpreter->options.choice);
    bit += run.length;
  }
}

void run_bitcast(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  Type type = operation->node->type;
  uint8_t *bytes = (uint8_t *)buffer_reserve(&interpreter->packed, 2 * (size_t)type_bytes(type));
  Region packed = {.bytes = bytes, .unknown = bytes + type_bytes(type)};
  value_store(interpreter, packed, operand_value(operation, 0), operand_type(operation, 0));
  for (unsigned lane = 0; lane < type_lanes(type); lane++)
    lane_load(interpreter, packed, type, lane, operation->result + lane * lane_words(type));
}

/* `type` with the lanes that the node keeps in memory. */
static Type stored_type(const Operation *operation, Type type) {
  unsigned bits = access_bits(operation->node->attribute);
  if (bits == type_bits(type)) return type;
  return type_with_lane(type, type_is_float(type) ? type_float(bits) : type_integer(bits));
}

static Region reach(const Operation *operation, uint64_t address, uint64_t size, bool writes) {
  unsigned alignment_log2 = access_alignment_log2(operation->node->attribute);
  return memory_access(operation->interpreter, address, size, alignment_log2, writes);
}

static void convert(Interpreter *interpreter, Opcode op, Type from, const uint64_t *lane, Type to,
                    uint64_t *result) {
  if (type_bits(from) == type_bits(to))
    lane_copy(result, lane, to);
  else
    lane_compute(interpreter, &(Draft){.op = (uint16_t)op, .type = to}, from, &lane, result);
}

static Opcode extension_of(Opcode load) {
  switch (load) {
  case OP_SLOAD:
  case OP_MASKED_SLOAD:
  case OP_SGATHER: return OP_SEXT;
  case OP_XLOAD:
  case OP_MASKED_XLOAD:
  case OP_XGATHER: return OP_AEXT;
  case OP_FLOAD: return OP_FPEXT;
  default: return OP_ZEXT;
  }
}

static void load_extended(const Operation *operation, Region from, Type stored, unsigned lane,
                          uint64_t *result) {
  uint64_t narrow[WIDE_WORDS];
  lane_load(operation->interpreter, from, stored, lane, narrow);
  convert(operation->interpreter, extension_of(operation->node->op), stored, narrow,
          operation->node->type, result);
}

static void run_load(const Operation *operation) {
  Type type = operation->node->type, stored = stored_type(operation, type);
  Region from = reach(operation, operand_word(operation, 0), type_bytes(stored), false);
  for (unsigned lane = 0; lane < type_lanes(type); lane++)
    load_extended(operation, from, stored, lane, operation->result + lane * lane_words(type));
}

static void run_masked_load(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  Type type = operation->node->type, stored = type_lane(stored_type(operation, type));
  Type mask_type = operand_type(operation, 1);
  bool gathers = type_is_vector(operand_type(operation, 0));
  const uint64_t *addresses = operand_value(operation, 0), *mask = operand_value(operation, 1);
  memcpy(operation->result, operand_value(operation, 2), value_words(type) * sizeof(uint64_t));
  for (size_t lane = 0; lane < type_lanes(type); lane++, mask += lane_words(mask_type)) {
    if (lane_is_poison(mask, mask_type)) undefined_behaviour(interpreter, "a mask that is poison");
    if (!*mask) continue;
    const uint64_t *address = addresses + (gathers ? lane * lane_words(TYPE_POINTER) : 0);
    if (lane_is_poison(address, TYPE_POINTER))
      undefined_behaviour(interpreter, "an address that is poison");
    uint64_t size = type_bytes(stored);
    Region from = gathers ? reach(operation, *address, size, false)
                          : memory_access(interpreter, *address + lane * size, size, 0, false);
    load_extended(operation, from, stored, 0, operation->result + lane * lane_words(type));
  }
}

static void run_store(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  Type type = operand_type(operation, 0), stored = stored_type(operation, type);
  const uint64_t *value = operand_value(operation, 0);
  LIST_RESERVE(interpreter->arena, interpreter->passing, value_words(stored));
  for (unsigned lane = 0; lane < type_lanes(type); lane++)
    convert(interpreter, type_is_float(type) ? OP_FPTRUNC : OP_TRUNC, type,
            value + lane * lane_words(type), stored,
            interpreter->passing.items + lane * lane_words(stored));
  Region to = reach(operation, operand_word(operation, 1), type_bytes(stored), true);
  value_store(interpreter, to, interpreter->passing.items, stored);
}

static Opcode update_of(Opcode atomic) {
  switch (atomic) {
  case OP_ATOMIC_ADD: return OP_ADD;
  case OP_ATOMIC_SUB: return OP_SUB;
  case OP_ATOMIC_OR: return OP_BOR;
  case OP_ATOMIC_XOR: return OP_BXOR;
  case OP_ATOMIC_SMIN: return OP_SMIN;
  case OP_ATOMIC_SMAX: return OP_SMAX;
  case OP_ATOMIC_UMIN: return OP_UMIN;
  case OP_ATOMIC_UMAX: return OP_UMAX;
  default: return OP_BAND;
  }
}

static void run_atomic(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  Opcode op = operation->node->op;
  Type type = operation->node->type, stored = stored_type(operation, type);
  Region place = reach(operation, operand_word(operation, 0), type_bytes(stored), true);
  uint64_t old[WIDE_WORDS], given[WIDE_WORDS], updated[WIDE_WORDS];
  lane_load(interpreter, place, stored, 0, old);
  convert(interpreter, OP_ZEXT, stored, old, type, operation->result);
  convert(interpreter, OP_TRUNC, type, operand_value(operation, 1), stored, given);

  if (op == OP_CMPXCHG) {
    if (lane_is_poison(old, stored) || lane_is_poison(given, stored))
      undefined_behaviour(interpreter, "an exchange that depends on poison");
    if (memcmp(old, given, lane_words(stored) * sizeof *old) != 0) return;
    convert(interpreter, OP_TRUNC, type, operand_value(operation, 2), stored, updated);
  } else if (op == OP_ATOMIC_XCHG) {
    lane_copy(updated, given, stored);
  } else {
    Draft update = {.op = (uint16_t)update_of(op), .type = stored};
    lane_compute(interpreter, &update, stored, (const uint64_t *[]){old, given}, updated);
    for (size_t i = 0; op == OP_ATOMIC_NAND && i + 1 < lane_words(stored); i++)
      updated[i] = ~updated[i];
  }
  value_store(interpreter, place, updated, stored);
}

static void run_block_operation(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  uint64_t size = operand_word(operation, 2);
  if (!size) return;
  Region to = reach(operation, operand_word(operation, 0), size, true);
  if (operation->node->op == OP_MEMSET) {
    const uint64_t *byte = operand_value(operation, 1);
    memset(to.bytes, (int)(*byte & 0xff), size);
    memset(to.unknown, lane_is_poison(byte, TYPE_I8) ? 0xff : 0, size);
    return;
  }
  uint64_t from = reach(operation, operand_word(operation, 1), size, false).address;
  uint64_t distance = from < to.address ? to.address - from : from - to.address;
  if (operation->node->op == OP_MEMCPY && distance && distance < size)
    undefined_behaviour(interpreter, "a copy between overlapping ranges");
  memory_copy(interpreter, to.address, from, size);
}

static void run_va_start(const Operation *operation) {
  Interpreter *interpreter = operation->interpreter;
  const InterpreterOptions *options = &interpreter->options;
  uint64_t list = operand_word(operation, 0);
  Region to = memory_access(interpreter, list, options->list_size, 0, true);
  memcpy(to.bytes, options->list_bytes, options->list_size);
  memset(to.unknown, 0, options->list_size);
  uint64_t area[] = {current_activation(interpreter)->variadic_area, 0};
  value_store(interpreter, memory_access(interpreter, list + options->list_area, 8, 0, true), area,
              TYPE_POINTER);
}

bool run_access(const Operation *operation) {
  Opcode op = operation->node->op;
  if (opcode_is_load(op))
    run_load(operation);
  else if (op == OP_STORE)
    run_store(operation);
  else if (opcode_info[op].typing == TYPING_MASKED_LOAD)
    run_masked_load(operation);
  else if (opcode_info[op].typing == TYPING_ATOMIC)
    run_atomic(operation);
  else if (op == OP_MEMCPY || op == OP_MEMMOVE || op == OP_MEMSET)
    run_block_operation(operation);
  else if (op == OP_VA_START)
    run_va_start(operation);
  else if (op == OP_VA_COPY)
    memory_copy(operation->interpreter, operand_word(operation, 0), operand_word(operation, 1),
                operation->interpreter->options.list_size);
  else
    return false;
  return true;
}
