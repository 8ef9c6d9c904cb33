/* The moves of one gap, which happen at once, as a sequence of instructions. */
#ifndef LDAG_ALLOCATE_MOVES_H
#define LDAG_ALLOCATE_MOVES_H

#include "core/allocate/allocation.h"

/* If `from` is `NOWHERE`, the value's instruction is repeated. */
typedef struct Move {
  Location from, to;
  ValueId value;
  uint8_t to_class; /* That of a slot that is written. Anything else has the value's. */
} Move;

/* All zeros but for `allocation` is an empty one. */
typedef struct Mover {
  Allocation *allocation;
  LIST(Move) moves; /* No two have the same target, and none has its source as its target. */
  uint32_t step;
  uint32_t *readers, *writer; /* By location. */
  IndexList ready;
  Location spare_slots[2]; /* Or 0. */
  Register held;
} Mover;

/* Appends the moves to the code, and empties the list. */
void mover_flush(Mover *mover, uint32_t step);

/* Appends an instruction with nothing but an opcode and operands. */
static inline MachineInstruction *code_append(Allocation *allocation, Origin origin, Opcode op,
                                              const MachineOperand *operands, unsigned count) {
  if (allocation->keeps_origins) LIST_PUSH(allocation->arena, allocation->origins, origin);
  LIST_PUSH(allocation->function->scratch, allocation->code,
            (MachineInstruction){.operands = operands,
                                 .op = op,
                                 .operand_count = count,
                                 .result = NO_REGISTER,
                                 .temporaries = {NO_REGISTER, NO_REGISTER, NO_REGISTER}});
  return &allocation->code.items[allocation->code.count - 1];
}

#endif
