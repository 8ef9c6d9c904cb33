/* Sequences a parallel move in linear time.

   A move is ready once nothing reads its target. When none is, only cycles are left. One is broken
   through a free register, by exchanges, or through a spare slot. A move between slots needs a
   register too, and borrows one if none is free. */
#include "core/allocate/moves.h"
#include "core/support/bits.h"

enum { SLOT_FOR_CYCLE, SLOT_FOR_BORROWING };

static bool is_register(Location location) { return location < MAX_REGISTERS; }

static MachineOperand operand_for(Location location) {
  if (is_register(location)) return (MachineOperand){location, MACHINE_REGISTER};
  return (MachineOperand){location - FIRST_SLOT, MACHINE_FRAME};
}

static unsigned class_of(const Mover *mover, const Move *move) {
  return value_at(mover->allocation, move->value)->register_class;
}

static MachineInstruction *append(Mover *mover, Opcode op, unsigned register_class, Location first,
                                  Location second) {
  Allocation *allocation = mover->allocation;
  unsigned count = second == NOWHERE ? 1 : 2;
  MachineOperand *operands = ARENA_ARRAY(allocation->function->scratch, MachineOperand, count);
  operands[0] = operand_for(first);
  if (count == 2) operands[1] = operand_for(second);
  MachineInstruction *instruction = code_append(allocation, (Origin){0}, op, operands, count);
  instruction->attribute = register_class;
  instruction->flags_live = allocation->steps.items[mover->step].gap_flags_live;
  return instruction;
}

static void store(Mover *mover, unsigned register_class, Register from, Location to) {
  append(mover, OP_SPILL_REGISTER, register_class, from, to);
}

static void load(Mover *mover, unsigned register_class, Location from, Register to) {
  Opcode op = is_register(from) ? OP_MOVE_REGISTER : OP_RELOAD_REGISTER;
  append(mover, op, register_class, from, NOWHERE)->result = to;
}

static void fetch(Mover *mover, const Move *move, Register to) {
  Allocation *allocation = mover->allocation;
  if (move->from != NOWHERE) {
    load(mover, class_of(mover, move), move->from, to);
    return;
  }
  const FlowStep *maker = &allocation->steps.items[value_at(allocation, move->value)->start / 2];
  const Node *node = node_at(allocation->function, maker->node);
  MachineInstruction *instruction = code_append(allocation, (Origin){maker->node, false}, node->op,
                                                maker->operands, maker->operand_count);
  instruction->attribute = node->attribute;
  instruction->result = to;
  instruction->flags_live = allocation->steps.items[mover->step].gap_flags_live;
}

static Location spare_slot(Mover *mover, unsigned purpose) {
  const TargetTables *tables = mover->allocation->tables;
  if (mover->spare_slots[purpose]) return mover->spare_slots[purpose];
  unsigned bytes = 1;
  for (unsigned i = 0; i < tables->class_count; i++)
    if (mover->allocation->classes_used >> i & 1 && tables->classes[i].spill_bytes > bytes)
      bytes = tables->classes[i].spill_bytes;
  uint32_t slot = flow_add_spill_slot(mover->allocation->function, bytes);
  mover->spare_slots[purpose] = FIRST_SLOT + slot;
  return FIRST_SLOT + slot;
}

/* One that holds nothing on either side of the gap and costs nothing to use, or `NO_REGISTER`. */
static Register free_register(const Mover *mover, RegisterMask allowed, Bank *bank) {
  RegisterMask free = allowed & (bank->used | ~bank->callee_saved) &
                      ~occupancy_query(&bank->occupancy, 2 * mover->step - 1, 2 * mover->step + 1);
  for (; free; free &= free - 1) {
    if (bank->base + trailing_zeros(free) == mover->held) continue;
    bank->used |= free & -free;
    return bank->base + trailing_zeros(free);
  }
  return NO_REGISTER;
}

/* The class that carries all that the register may hold. */
static unsigned widest_class(const Allocation *allocation, unsigned widest, Register where) {
  const RegisterClass *classes = allocation->tables->classes;
  for (unsigned i = 0; i < allocation->tables->class_count; i++)
    if (allocation->classes_used >> i & 1 && classes[i].members & REGISTER_BIT(where) &&
        classes[i].spill_bytes > classes[widest].spill_bytes)
      widest = i;
  return widest;
}

static void perform(Mover *mover, const Move *move) {
  Allocation *allocation = mover->allocation;
  if (is_register(move->to)) {
    fetch(mover, move, move->to);
    return;
  }
  if (is_register(move->from)) {
    store(mover, move->to_class, move->from, move->to);
    return;
  }
  Bank *bank = bank_of_class(allocation, move->to_class);
  RegisterMask allowed =
      allocation->allowed[move->to_class] & allocation->allowed[class_of(mover, move)];
  Register scratch = free_register(mover, allowed, bank);
  bool borrowed = scratch == NO_REGISTER;
  unsigned whole = move->to_class;
  if (borrowed) {
    scratch = bank->base + trailing_zeros(allowed & ~bank->callee_saved);
    whole = widest_class(allocation, whole, scratch);
    store(mover, whole, scratch, spare_slot(mover, SLOT_FOR_BORROWING));
  }
  fetch(mover, move, scratch);
  store(mover, move->to_class, scratch, move->to);
  if (borrowed) load(mover, whole, spare_slot(mover, SLOT_FOR_BORROWING), scratch);
}

/* Notes that one move fewer reads the location. */
static void release(Mover *mover, Location location) {
  mover->readers[location]--;
  if (!mover->readers[location] && mover->writer[location])
    LIST_PUSH(mover->allocation->arena, mover->ready, mover->writer[location] - 1);
}

static void drain(Mover *mover) {
  while (mover->ready.count) {
    const Move *move = &mover->moves.items[mover->ready.items[--mover->ready.count]];
    perform(mover, move);
    mover->writer[move->to] = 0;
    release(mover, move->from);
  }
}

static const Move *feeder(const Mover *mover, const Move *move) {
  return &mover->moves.items[mover->writer[move->from] - 1];
}

static bool exchange_cycle(Mover *mover, const Move *first) {
  const Move *move = first;
  do {
    if (!is_register(move->from) || class_of(mover, move) != class_of(mover, first)) return false;
    move = feeder(mover, move);
  } while (move != first);
  for (const Move *next; move->from != first->to; move = next) {
    next = feeder(mover, move);
    append(mover, OP_SWAP_REGISTERS, class_of(mover, move), move->to, move->from);
    mover->writer[move->to] = mover->readers[move->from] = 0;
  }
  mover->writer[move->to] = mover->readers[move->from] = 0;
  return true;
}

static void break_cycle(Mover *mover, Move *move) {
  Allocation *allocation = mover->allocation;
  unsigned register_class = class_of(mover, move);
  Register scratch = free_register(mover, allocation->allowed[register_class],
                                   bank_of_class(allocation, register_class));
  if (scratch == NO_REGISTER && exchange_cycle(mover, move)) return;
  Location aside = scratch == NO_REGISTER ? spare_slot(mover, SLOT_FOR_CYCLE) : scratch;
  perform(mover, &(Move){move->from, aside, move->value, register_class});
  mover->held = scratch;
  release(mover, move->from);
  move->from = aside;
  mover->readers[aside]++;
  drain(mover);
  mover->held = NO_REGISTER;
}

static void sequence(Mover *mover) {
  Allocation *allocation = mover->allocation;
  if (!mover->readers) {
    size_t count = FIRST_SLOT + allocation->function->slots.count + COUNT_OF(mover->spare_slots);
    mover->readers = ARENA_ZEROED(allocation->arena, uint32_t, count);
    mover->writer = ARENA_ZEROED(allocation->arena, uint32_t, count);
  }
  Move *moves = mover->moves.items;
  for (uint32_t i = 0; i < mover->moves.count; i++) {
    REQUIRE(allocation->function->context, !mover->writer[moves[i].to]);
    mover->readers[moves[i].from]++;
    mover->writer[moves[i].to] = i + 1;
  }
  for (uint32_t i = mover->moves.count; i--;)
    if (!mover->readers[moves[i].to]) LIST_PUSH(allocation->arena, mover->ready, i);
  drain(mover);
  for (uint32_t i = 0; i < mover->moves.count; i++)
    if (mover->writer[moves[i].to]) break_cycle(mover, &moves[i]);
}

void mover_flush(Mover *mover, uint32_t step) {
  mover->step = step;
  mover->held = NO_REGISTER;
  if (mover->moves.count == 1)
    perform(mover, mover->moves.items);
  else
    sequence(mover);
  mover->moves.count = 0;
}
