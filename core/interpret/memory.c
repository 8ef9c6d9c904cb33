/* The interpreter's address space. The high half of an address numbers a region, so no stray offset
   below 2 GB lands in another. Symbols have the first numbers, and no number is used twice, so a
   dangling pointer finds nothing. A region is aligned exactly as much as it was promised to be. */
#include "core/interpret/state.h"
#include "core/support/bits.h"

enum { LENT_ALIGNMENT_LOG2 = 6, MAX_ALIGNMENT_LOG2 = 30 };

static uint64_t region_address(uint64_t number, unsigned alignment_log2) {
  if (alignment_log2 > MAX_ALIGNMENT_LOG2) return number << 32;
  return number << 32 | (uint64_t)1 << alignment_log2;
}

uint64_t memory_block_address(SymbolId function, BlockId block) {
  return (uint64_t)1 << 63 | (uint64_t)function << 32 | block;
}

uint64_t interpreter_symbol_address(Interpreter *interpreter, SymbolId symbol) {
  const Symbol *named = symbol_at(interpreter->module, symbol);
  bool is_alias = named->kind == SYMBOL_ALIAS;
  SymbolId id = is_alias ? named->aliasee : symbol;
  if (id >= interpreter->symbol_count)
    interpreter_fail(interpreter, "@%s is newer than this interpreter", named->name);
  const Symbol *entry = symbol_at(interpreter->module, id);
  if (entry->linkage == LINKAGE_WEAK && !(entry->flags & SYMBOL_DEFINED)) return 0;
  return region_address(id, entry->alignment_log2) + (is_alias ? (uint64_t)named->alias_offset : 0);
}

SymbolId memory_function(const Interpreter *interpreter, uint64_t address) {
  uint64_t number = address >> 32;
  if (number == 0 || number >= interpreter->symbol_count) return 0;
  const Symbol *symbol = symbol_at(interpreter->module, (SymbolId)number);
  bool exact = address == region_address(number, symbol->alignment_log2);
  return symbol->kind == SYMBOL_FUNCTION && exact ? (SymbolId)number : 0;
}

static uint64_t place_address(Interpreter *interpreter, SymbolId symbol, BlockId block) {
  if (block) return memory_block_address(symbol, block);
  return symbol ? interpreter_symbol_address(interpreter, symbol) : 0;
}

static Region make_variable(Interpreter *interpreter, SymbolId id) {
  const Symbol *symbol = symbol_at(interpreter->module, id);
  if (symbol->size > INTERPRETER_MEMORY_LIMIT)
    interpreter_fail(interpreter, "@%s is too large to interpret", symbol->name);
  uint8_t *bytes = arena_zeroed(interpreter->arena, 2 * symbol->size + 1);
  if (symbol->stored) memcpy(bytes, symbol->bytes, symbol->stored);
  for (uint32_t i = 0; i < symbol->address_count; i++) {
    const DataAddress *field = &symbol->addresses[i];
    uint64_t value = place_address(interpreter, field->symbol, field->block) +
                     (uint64_t)field->addend -
                     place_address(interpreter, field->minus_symbol, field->minus_block);
    for (uint32_t k = 0; k < field->size; k++, value >>= 8) {
      uint32_t place = interpreter->module->big_endian ? field->size - 1 - k : k;
      bytes[field->offset + place] = (uint8_t)value;
    }
  }
  return (Region){bytes, bytes + symbol->size, region_address(id, symbol->alignment_log2),
                  symbol->size, !(symbol->flags & SYMBOL_CONSTANT)};
}

static bool find_variable(Interpreter *interpreter, SymbolId id, Region *region) {
  const Symbol *symbol = symbol_at(interpreter->module, id);
  if (symbol->kind != SYMBOL_VARIABLE || !(symbol->flags & SYMBOL_DEFINED)) return false;
  if (!interpreter->variables[id].bytes)
    interpreter->variables[id] = make_variable(interpreter, id);
  *region = interpreter->variables[id];
  return true;
}

static bool find_allocation(const Interpreter *interpreter, uint64_t number, Region *region) {
  uint32_t low = 0, high = interpreter->allocations.count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    const Allocation *found = &interpreter->allocations.items[middle];
    if (found->address >> 32 == number) {
      uint8_t *unknown = (uint8_t *)interpreter->stack.bytes + found->start;
      *region = (Region){found->lent ? found->lent : unknown + found->size, unknown, found->address,
                         found->size, found->writable};
      return true;
    }
    if (found->address >> 32 < number)
      low = middle + 1;
    else
      high = middle;
  }
  return false;
}

bool interpreter_region(Interpreter *interpreter, uint64_t address, Region *region) {
  uint64_t number = address >> 32;
  bool found = number >= interpreter->symbol_count
                   ? find_allocation(interpreter, number, region)
                   : number && find_variable(interpreter, (SymbolId)number, region);
  return found && address - region->address <= region->size;
}

static uint64_t push_allocation(Interpreter *interpreter, Allocation made,
                                unsigned alignment_log2) {
  if (made.size > INTERPRETER_MEMORY_LIMIT / 2 ||
      interpreter->stack.size + 2 * made.size > INTERPRETER_MEMORY_LIMIT ||
      interpreter->allocations.count > INTERPRETER_MEMORY_LIMIT / sizeof made ||
      interpreter->last_region == INT32_MAX)
    interpreter_fail(interpreter, "the interpreter's stack is full");
  interpreter_spend(interpreter, made.size / 64);
  made.address = region_address(++interpreter->last_region, alignment_log2);
  made.start = interpreter->stack.size;
  size_t room = made.lent ? made.size : 2 * made.size;
  memset(buffer_reserve(&interpreter->stack, room), made.lent ? 0 : 0xff, room);
  LIST_PUSH(interpreter->arena, interpreter->allocations, made);
  interpreter->stack.size += room;
  return made.address;
}

uint64_t memory_allocate(Interpreter *interpreter, uint64_t size, unsigned alignment_log2) {
  return push_allocation(interpreter, (Allocation){.size = size, .writable = true}, alignment_log2);
}

uint64_t interpreter_lend(Interpreter *interpreter, uint8_t *bytes, uint64_t size, bool writable) {
  for (uint32_t i = 0; i < interpreter->allocations.count; i++) {
    const Allocation *known = &interpreter->allocations.items[i];
    if (known->lent == bytes && known->size == size) return known->address;
  }
  Allocation made = {.size = size, .writable = writable};
  made.lent = bytes;
  return push_allocation(interpreter, made, LENT_ALIGNMENT_LOG2);
}

void memory_release(Interpreter *interpreter, uint32_t count) {
  if (count >= interpreter->allocations.count) return;
  interpreter->stack.size = interpreter->allocations.items[count].start;
  interpreter->allocations.count = count;
}

void memory_release_between(Interpreter *interpreter, uint32_t first, uint32_t end) {
  if (first == end) return;
  Allocation *items = interpreter->allocations.items;
  uint32_t count = interpreter->allocations.count;
  Buffer *stack = &interpreter->stack;
  size_t to = items[first].start, from = end < count ? items[end].start : stack->size;
  if (from < stack->size) memmove(stack->bytes + to, stack->bytes + from, stack->size - from);
  stack->size -= from - to;
  for (; end < count; first++, end++) {
    items[first] = items[end];
    items[first].start -= from - to;
  }
  interpreter->allocations.count = first;
}

_Noreturn static void refuse_address(Interpreter *interpreter, uint64_t address) {
  uint64_t number = address >> 32;
  if (number == 0) undefined_behaviour(interpreter, "an access through a null or made-up pointer");
  if (number < interpreter->symbol_count) {
    const Symbol *symbol = symbol_at(interpreter->module, (SymbolId)number);
    if (symbol->kind == SYMBOL_VARIABLE && !(symbol->flags & SYMBOL_DEFINED))
      interpreter_fail(interpreter, "@%s is not defined in this module", symbol->name);
  }
  undefined_behaviour(interpreter, "an access out of the bounds of any live object");
}

Region memory_access(Interpreter *interpreter, uint64_t address, uint64_t size,
                     unsigned alignment_log2, bool writes) {
  Region whole;
  if (!interpreter_region(interpreter, address, &whole)) refuse_address(interpreter, address);
  uint64_t offset = address - whole.address;
  if (size > whole.size - offset) refuse_address(interpreter, address);
  if (address & low_mask(alignment_log2)) undefined_behaviour(interpreter, "a misaligned access");
  if (writes && !whole.writable) undefined_behaviour(interpreter, "a write to constant memory");
  interpreter_spend(interpreter, size / 64);
  return (Region){whole.bytes + offset, whole.unknown + offset, address, size, whole.writable};
}

void memory_copy(Interpreter *interpreter, uint64_t to, uint64_t from, uint64_t size) {
  if (!size) return;
  Region source = memory_access(interpreter, from, size, 0, false);
  Region destination = memory_access(interpreter, to, size, 0, true);
  memmove(destination.bytes, source.bytes, size);
  memmove(destination.unknown, source.unknown, size);
}
