/* Writes out each step with its registers, after the moves of its gap. */
#include "core/allocate/moves.h"
#include "core/target/convention.h"

static Location slot_of(const Allocation *allocation, ValueId id) {
  const Value *value = value_at(allocation, id);
  if (value->remade) return NOWHERE;
  uint32_t slot = value_at(allocation, value->web)->slot;
  REQUIRE(allocation->function->context, slot);
  return FIRST_SLOT + slot - 1;
}

static Location location_of(const Allocation *allocation, OccurrenceId id) {
  if (allocation->placed[id] != NO_REGISTER) return allocation->placed[id];
  const Occurrence *occurrence = occurrence_at(allocation, id);
  if (occurrence->kind == OCCURRENCE_FRESH) return value_at(allocation, occurrence->value)->fixed;
  return slot_of(allocation, occurrence->value);
}

static void add_copy(Mover *mover, const Copy *copy) {
  Allocation *allocation = mover->allocation;
  Register placed = allocation->placed[copy->to];
  if (placed != NO_REGISTER && placed == allocation->placed[copy->from]) return;
  const Occurrence *source =
      occurrence_at(allocation, copy->from < FIRST_OCCURRENCE ? copy->to : copy->from);
  const Value *value = value_at(allocation, source->value);
  /* A result that only the next gap reads goes straight there. */
  if (copy->from < FIRST_OCCURRENCE && !value->segment_count) return;
  Move move = {location_of(allocation, copy->from), location_of(allocation, copy->to),
               source->value, value->register_class};
  if (move.from == move.to) return;
  if (placed == NO_REGISTER) {
    if (source->idle && value->stored) return;
    move.to_class = occurrence_at(allocation, copy->to)->constraint;
  }
  LIST_PUSH(allocation->arena, mover->moves, move);
}

static void add_transfer(Mover *mover, const Transfer *transfer) {
  Allocation *allocation = mover->allocation;
  if (transfer->from == transfer->to) return;
  ValueId value = transfer->value;
  Move move = {transfer->from == NOWHERE ? slot_of(allocation, value) : transfer->from,
               transfer->to == NOWHERE ? slot_of(allocation, value) : transfer->to, value,
               value_at(allocation, value)->register_class};
  LIST_PUSH(allocation->arena, mover->moves, move);
}

static void write_step(Allocation *allocation, const FlowStep *step) {
  const Register *placed = allocation->placed;
  Register result = placed[step->result];
  /* The value is made where it is needed instead. */
  if (result == NO_REGISTER && step->result != NO_OCCURRENCE) return;
  for (unsigned i = 0; i < step->operand_count; i++) {
    MachineOperand *operand = &step->operands[i];
    if (operand->kind != MACHINE_REGISTER) continue;
    if (placed[operand->value] != NO_REGISTER)
      operand->value = placed[operand->value];
    else
      *operand =
          (MachineOperand){location_of(allocation, operand->value) - FIRST_SLOT, MACHINE_SPILLED};
  }
  const Node *node = node_at(allocation->function, step->node);
  if (step->is_copy && step->operands[0].kind == MACHINE_REGISTER &&
      step->operands[0].value == result)
    return;
  MachineInstruction *instruction = code_append(allocation, (Origin){step->node, step->swapped},
                                                node->op, step->operands, step->operand_count);
  instruction->attribute = opcode_is_site(node->op)
                               ? allocation->function->frame->sites.items[node->attribute].notes
                               : node->attribute;
  instruction->location = node_location(allocation->function, step->node);
  instruction->result = result;
  instruction->flags_live = step->flags_live;
  instruction->swapped = step->swapped;
  for (unsigned i = 0; i < step->temporary_count; i++)
    instruction->temporaries[i] = placed[step->first_temporary + i];
}

void allocation_rewrite(Allocation *allocation) {
  Mover mover = {.allocation = allocation};
  /* Each list ends in an entry that no step reaches. */
  LIST_PUSH(allocation->arena, allocation->copies, (Copy){.step = UINT32_MAX});
  LIST_PUSH(allocation->arena, allocation->transfers, (Transfer){.step = UINT32_MAX});
  const Copy *copy = allocation->copies.items;
  const Transfer *transfer = allocation->transfers.items;
  LIST_RESERVE(allocation->function->scratch, allocation->code,
               allocation->steps.count + allocation->transfers.count);
  for (uint32_t index = 0; index < allocation->flow.count; index++) {
    FlowBlock *block = &allocation->flow.blocks[index];
    uint32_t first = allocation->code.count;
    for (uint32_t step = block->first + 1; step < block->end; step++) {
      for (; transfer->step == step; transfer++) add_transfer(&mover, transfer);
      for (; copy->step == step; copy++) add_copy(&mover, copy);
      if (mover.moves.count) mover_flush(&mover, step);
      if (allocation->steps.items[step].node)
        write_step(allocation, &allocation->steps.items[step]);
    }
    block->first = first;
    block->end = allocation->code.count;
  }
  REQUIRE(allocation->function->context, copy->step == UINT32_MAX && transfer->step == UINT32_MAX);
  for (unsigned i = 0; i < allocation->tables->class_count; i++)
    allocation->written |= (RegisterSet)allocation->banks[i].used << allocation->banks[i].base;
}
