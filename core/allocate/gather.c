/* Turns the graph into steps, in one pass in block order. Bundles dissolve into their users, and
   each constraint on an operand becomes a copy or a reservation: see allocation.h. */
#include "core/allocate/allocation.h"
#include "core/target/assembly.h"
#include "core/target/convention.h"

enum { MAX_STEP_OPERANDS = 32, OPERAND_CHUNK = 512, RARE_EDGE = 5 };

typedef struct Gatherer {
  Allocation *allocation;
  Function *function;
  const Target *target;
  /* By node. For flags, the step that sets them instead. */
  ValueId *value_of;
  MachineOperand *operands, *operands_end;
  uint32_t block, block_start;

  /* Of the step that is being made. */
  uint32_t step;
  RegisterSet reserved;
  OccurrenceId result, first_read;
  NodeId tied_node;
} Gatherer;

static inline ValueId add_value(Gatherer *gatherer, unsigned register_class) {
  Allocation *allocation = gatherer->allocation;
  REQUIRE(gatherer->function->context, register_class < MAX_CLASSES);
  ValueId id = allocation->values.count;
  LIST_PUSH(allocation->arena, allocation->values,
            (Value){.web = id,
                    .register_class = register_class,
                    .fixed = NO_REGISTER,
                    .recent = NO_REGISTER});
  allocation->classes_used |= 1U << register_class;
  return id;
}

static inline ValueId value_for(Gatherer *gatherer, NodeId node) {
  if (!gatherer->value_of[node]) {
    Type type = node_type(gatherer->function, node);
    gatherer->value_of[node] = add_value(gatherer, type_kind(type) == KIND_REGISTER
                                                       ? type_bits(type)
                                                       : target_class_of(gatherer->target, type));
  }
  return gatherer->value_of[node];
}

static inline OccurrenceId add_occurrence(Gatherer *gatherer, ValueId id, OccurrenceKind kind,
                                          uint32_t position, OccurrenceId partner) {
  Allocation *allocation = gatherer->allocation;
  Value *value = value_at(allocation, id);
  if (kind < OCCURRENCE_REMAKE) value->occurrence_count++;
  LIST_PUSH(allocation->arena, allocation->occurrences,
            (Occurrence){.position = position,
                         .value = id,
                         .partner = partner,
                         .kind = kind,
                         .constraint = value->register_class});
  return allocation->occurrences.count - 1;
}

static inline OccurrenceId define(Gatherer *gatherer, ValueId id, OccurrenceKind kind,
                                  uint32_t position) {
  OccurrenceId occurrence = add_occurrence(gatherer, id, kind, position, NO_OCCURRENCE);
  Value *value = value_at(gatherer->allocation, id);
  value->definition = occurrence;
  value->start = position;
  value->end = kind == OCCURRENCE_RESULT ? position : step_end(position);
  return occurrence;
}

static inline OccurrenceId use(Gatherer *gatherer, ValueId id, OccurrenceKind kind,
                               uint32_t position) {
  Value *value = value_at(gatherer->allocation, id);
  REQUIRE(gatherer->function->context, value->definition);
  if (value->end <= position) value->end = position + 1;
  if (value->start < gatherer->block_start) value->global = true;
  return add_occurrence(gatherer, id, kind, position, NO_OCCURRENCE);
}

static inline void add_copy(Gatherer *gatherer, uint32_t step, OccurrenceId from, OccurrenceId to) {
  Allocation *allocation = gatherer->allocation;
  LIST_PUSH(allocation->arena, allocation->copies, (Copy){step, from, to});
  if (from >= FIRST_OCCURRENCE) occurrence_at(allocation, from)->partner = to;
  if (to >= FIRST_OCCURRENCE) occurrence_at(allocation, to)->partner = from;
}

static void reserve(Gatherer *gatherer, uint32_t position, RegisterSet registers) {
  Allocation *allocation = gatherer->allocation;
  LIST_PUSH(allocation->arena, allocation->reservations, (Reservation){registers, position});
}

static bool is_fresh_result(const Gatherer *gatherer, NodeId node) {
  const Value *value = value_at(gatherer->allocation, gatherer->value_of[node]);
  return value->fixed != NO_REGISTER && value->start == 2 * gatherer->step;
}

/* Copies the node's value in the gap of this step. Returns the occurrence that reads it, if any. */
static OccurrenceId copy_node(Gatherer *gatherer, NodeId node, OccurrenceId to, bool may_remake) {
  ValueId id = gatherer->value_of[node];
  if (!id) return NO_OCCURRENCE;
  const Value *value = value_at(gatherer->allocation, id);
  uint32_t position = 2 * gatherer->step - 1;
  OccurrenceId from;
  if (value->remade && may_remake)
    from = add_occurrence(gatherer, id, OCCURRENCE_REMAKE, position, to);
  else if (is_fresh_result(gatherer, node)) {
    from = add_occurrence(gatherer, id, OCCURRENCE_FRESH, position, to);
    add_copy(gatherer, gatherer->step, from, to);
    if (to >= FIRST_OCCURRENCE) occurrence_at(gatherer->allocation, to)->partner = value->fixed;
    return NO_OCCURRENCE;
  } else
    from = use(gatherer, id, OCCURRENCE_SOURCE, position);
  add_copy(gatherer, gatherer->step, from, to);
  return value->remade && may_remake ? NO_OCCURRENCE : from;
}

static void define_fixed(Gatherer *gatherer, NodeId node, uint32_t step, Register where) {
  if (!node_at(gatherer->function, node)->use_count) return;
  ValueId value = value_for(gatherer, node);
  value_at(gatherer->allocation, value)->fixed = where;
  add_copy(gatherer, step + 1, where, define(gatherer, value, OCCURRENCE_RESULT, 2 * step + 2));
}

static inline FlowStep *begin_step(Gatherer *gatherer, NodeId node) {
  Allocation *allocation = gatherer->allocation;
  gatherer->step = allocation->steps.count;
  LIST_PUSH(allocation->arena, allocation->steps,
            (FlowStep){.node = node, .block = gatherer->block, .result = NO_OCCURRENCE});
  FlowStep *step = &allocation->steps.items[gatherer->step];
  if (!node) return step;
  if (gatherer->operands_end - gatherer->operands < MAX_STEP_OPERANDS) {
    gatherer->operands = ARENA_ARRAY(gatherer->function->scratch, MachineOperand, OPERAND_CHUNK);
    gatherer->operands_end = gatherer->operands + OPERAND_CHUNK;
  }
  step->operands = gatherer->operands;
  gatherer->reserved = 0;
  gatherer->first_read = NO_OCCURRENCE;
  gatherer->tied_node = 0;
  return step;
}

static inline void add_operand(Gatherer *gatherer, MachineOperandKind kind, int64_t value) {
  REQUIRE(gatherer->function->context, gatherer->operands < gatherer->operands_end);
  *gatherer->operands++ = (MachineOperand){value, kind};
}

static void end_step(Gatherer *gatherer, FlowStep *step) {
  step->operand_count = gatherer->operands - step->operands;
  if (!gatherer->reserved) return;
  reserve(gatherer, 2 * gatherer->step, gatherer->reserved);
  gatherer->allocation->written |= gatherer->reserved;
}

static void pass_fixed(Gatherer *gatherer, NodeId node, Register where) {
  REQUIRE(gatherer->function->context, gatherer->value_of[node] ||
                                           node_op(gatherer->function, node) == OP_UNDEF ||
                                           node_op(gatherer->function, node) == OP_POISON);
  gatherer->reserved |= REGISTER_BIT(where);
  copy_node(gatherer, node, where, true);
}

static void gather_floating(Gatherer *gatherer, NodeId id, const OperandInfo *info) {
  const Node *node = node_at(gatherer->function, id);
  if (node->op == OP_FRAME_SLOT)
    add_operand(gatherer, MACHINE_FRAME, node->attribute);
  else if (node->op != OP_UNDEF && node->op != OP_POISON) {
    REQUIRE(gatherer->function->context, !opcode_is_constant(node->op));
    add_operand(gatherer, MACHINE_SYMBOL, id);
  } else if (info->accepts & ACCEPTS_ABSENT)
    add_operand(gatherer, MACHINE_ABSENT, 0);
  else
    add_operand(gatherer, MACHINE_REGISTER,
                gatherer->allocation->tables->classes[info->register_class].order[0]);
}

static inline void gather_register(Gatherer *gatherer, NodeId node, const OperandInfo *info,
                                   bool foldable) {
  ValueId value = gatherer->value_of[node];
  if (info->fixed != NO_REGISTER) {
    pass_fixed(gatherer, node, info->fixed);
    add_operand(gatherer, MACHINE_REGISTER, info->fixed);
  } else if (!value) {
    REQUIRE(gatherer->function->context, node_is_floating(gatherer->function, node));
    gather_floating(gatherer, node, info);
  } else if (node == gatherer->tied_node)
    add_operand(gatherer, MACHINE_REGISTER, gatherer->result);
  else {
    OccurrenceId id =
        use(gatherer, value, foldable ? OCCURRENCE_FOLDABLE : OCCURRENCE_READ, 2 * gatherer->step);
    occurrence_at(gatherer->allocation, id)->constraint = info->register_class;
    if (gatherer->first_read == NO_OCCURRENCE) gatherer->first_read = id;
    add_operand(gatherer, MACHINE_REGISTER, id);
  }
}

static void mark_flags_live(Gatherer *gatherer, uint32_t setter) {
  FlowStep *steps = gatherer->allocation->steps.items;
  for (uint32_t step = setter + 1; step <= gatherer->step; step++) {
    steps[step].gap_flags_live = true;
    steps[step].flags_live = step < gatherer->step;
  }
}

/* Bundles nest only as deep as the target's table lets them. */
static void gather_operands(Gatherer *gatherer, NodeId node, const InstructionInfo *info,
                            bool swapped) {
  const Function *function = gatherer->function;
  const Use *uses = &function->uses.items[node_at(function, node)->first];
  for (unsigned i = 0; i < info->operand_count; i++) {
    NodeId operand = uses[swapped && i < 2 ? 1 - i : i].value;
    const OperandInfo *wanted = &info->operands[i];
    switch (wanted->kind) {
    case OPERAND_REGISTER:
      if (i == info->tied)
        add_operand(gatherer, MACHINE_REGISTER, gatherer->result);
      else
        gather_register(gatherer, operand, wanted, info->memory_operands >> i & 1);
      break;
    case OPERAND_IMMEDIATE:
      add_operand(gatherer, MACHINE_IMMEDIATE, (int64_t)node_at(function, operand)->bits);
      break;
    case OPERAND_SYMBOL: add_operand(gatherer, MACHINE_SYMBOL, operand); break;
    case OPERAND_BUNDLE:
      gather_operands(gatherer, operand,
                      target_instruction(gatherer->target, node_op(function, operand)), false);
      break;
    default: mark_flags_live(gatherer, gatherer->value_of[operand]);
    }
  }
}

static bool can_commute(const Gatherer *gatherer, NodeId node, const InstructionInfo *info) {
  if (!instruction_can_swap(info) || info->tied != 0) return false;
  const OperandInfo *other = &info->operands[1];
  return other->kind == OPERAND_REGISTER && other->fixed == NO_REGISTER &&
         gatherer->value_of[node_operand(gatherer->function, node, 1)];
}

/* Whether the other operand is the better one to overwrite, whatever the liveness. */
static bool should_commute(const Gatherer *gatherer, NodeId node) {
  NodeId left = node_operand(gatherer->function, node, 0);
  NodeId right = node_operand(gatherer->function, node, 1);
  if (!gatherer->value_of[left]) return false;
  /* A constant that is only read stays in its register for the next user, or the next round. */
  const Value *tied = value_at(gatherer->allocation, gatherer->value_of[left]);
  if (tied->remade && !value_at(gatherer->allocation, gatherer->value_of[right])->remade)
    return tied->start < gatherer->block_start || node_at(gatherer->function, left)->use_count > 1;
  return is_fresh_result(gatherer, right) && node_at(gatherer->function, right)->use_count == 1;
}

/* Without a tie, a result still does best in the register of an operand that dies. */
static void suggest_reuse(Gatherer *gatherer, bool is_copy) {
  Allocation *allocation = gatherer->allocation;
  Occurrence *read = occurrence_at(allocation, gatherer->first_read);
  Occurrence *result = occurrence_at(allocation, gatherer->result);
  result->partner = gatherer->first_read;
  result->suggested = read->suggested = !is_copy;
  read->partner = gatherer->result;
}

static bool can_repeat(const InstructionInfo *info) {
  unsigned properties = INSTRUCTION_REMATERIALIZABLE | INSTRUCTION_CLOBBERS_FLAGS;
  return (info->properties & properties) == INSTRUCTION_REMATERIALIZABLE && !info->clobbers &&
         !info->temporary_count && info->tied == NO_OPERAND;
}

static void gather_instruction(Gatherer *gatherer, NodeId node) {
  Allocation *allocation = gatherer->allocation;
  Function *function = gatherer->function;
  const InstructionInfo *info = target_instruction(gatherer->target, node_op(function, node));
  FlowStep *step = begin_step(gatherer, node);
  uint32_t position = 2 * gatherer->step;
  bool early = info->properties & INSTRUCTION_EARLY_CLOBBER, tied = info->tied != NO_OPERAND;
  bool has_result = type_kind(info->result) == KIND_REGISTER;
  Register fixed = has_result ? info->result_fixed : NO_REGISTER;
  if (tied && fixed == NO_REGISTER) fixed = info->operands[info->tied].fixed;

  if (fixed != NO_REGISTER)
    step->result = fixed;
  else if (has_result)
    step->result = define(gatherer, value_for(gatherer, node), OCCURRENCE_WRITE,
                          early || tied ? position : position + 1);
  gatherer->result = step->result;
  step->temporary_count = info->temporary_count;
  step->is_copy = info->properties & INSTRUCTION_COPY;
  for (unsigned i = 0; i < info->temporary_count; i++) {
    OccurrenceId temporary = define(gatherer, add_value(gatherer, info->temporary_classes[i]),
                                    OCCURRENCE_WRITE, position);
    if (!i) step->first_temporary = temporary;
  }

  bool commutable = tied && can_commute(gatherer, node, info);
  bool swapped = commutable && should_commute(gatherer, node);
  step->swapped = swapped;
  uint32_t tie = allocation->copies.count;
  OccurrenceId source = NO_OCCURRENCE;
  if (tied) {
    NodeId operand = node_operand(function, node, swapped ? 1 : info->tied);
    source = copy_node(gatherer, operand, step->result, true);
    if (fixed != NO_REGISTER) gatherer->reserved |= REGISTER_BIT(fixed);
    if (!early) gatherer->tied_node = operand;
  }
  gather_operands(gatherer, node, info, swapped);
  if (commutable && source != NO_OCCURRENCE && step->operands[1].value != step->result)
    LIST_PUSH(allocation->arena, allocation->commutables,
              (Commutable){tie, (OccurrenceId)step->operands[1].value});

  RegisterSet destroyed = info->clobbers | (fixed != NO_REGISTER ? REGISTER_BIT(fixed) : 0);
  if (destroyed) {
    if (early) gatherer->reserved |= destroyed;
    reserve(gatherer, position + 1, destroyed);
    allocation->written |= destroyed;
  }
  end_step(gatherer, step);
  if (UNLIKELY(info->properties & (INSTRUCTION_CALLS | INSTRUCTION_USES_SCRATCH))) {
    if (info->properties & INSTRUCTION_CALLS) function->frame->has_calls = true;
    if (info->properties & INSTRUCTION_USES_SCRATCH) frame_reserve_scratch(function);
  }
  if (info->result == TYPE_FLAGS) gatherer->value_of[node] = gatherer->step;
  if (fixed != NO_REGISTER)
    define_fixed(gatherer, node, gatherer->step, fixed);
  else if (has_result && !tied && gatherer->first_read != NO_OCCURRENCE)
    suggest_reuse(gatherer, info->properties & INSTRUCTION_COPY);
  else if (can_repeat(info) && !gatherer->reserved && gatherer->first_read == NO_OCCURRENCE)
    value_at(allocation, gatherer->value_of[node])->remade = true;
}

static void gather_site(Gatherer *gatherer, NodeId id) {
  Allocation *allocation = gatherer->allocation;
  Function *function = gatherer->function;
  const Node *node = node_at(function, id);
  const Register *registers = function->frame->sites.items[node->attribute].registers;
  FlowStep *step = begin_step(gatherer, id);
  bool is_call = node->op != OP_ABI_RETURN;
  if (is_call) {
    OperandInfo callee = {.register_class = target_class_of(gatherer->target, TYPE_I64),
                          .fixed = registers[0]};
    gather_register(gatherer, node_operand(function, id, 0), &callee, false);
    if (node->op == OP_ABI_TAIL_CALL && gatherer->first_read != NO_OCCURRENCE)
      occurrence_at(allocation, gatherer->first_read)->constraint += MAX_CLASSES;
  }
  const Site *site = &function->frame->sites.items[node->attribute];
  if (UNLIKELY(site->notes & SITE_IS_INVOKED)) {
    REQUIRE(function->context, node_op(function, node_next(function, id)) == OP_INVOKE);
    add_operand(gatherer, MACHINE_IMMEDIATE, site->action);
  }
  for (uint32_t i = is_call; i < node->count; i++)
    pass_fixed(gatherer, node_operand(function, id, i), registers[i]);
  end_step(gatherer, step);
  if (node->op != OP_ABI_CALL) return;
  reserve(gatherer, 2 * gatherer->step + 1, ~allocation->tables->callee_saved);
  function->frame->has_calls = true;
}

static NEVER_INLINE void gather_assembly(Gatherer *gatherer, NodeId id) {
  Allocation *allocation = gatherer->allocation;
  const Function *function = gatherer->function;
  uint64_t number = node_at(function, node_operand(function, id, 0))->bits;
  const AssemblyUse *use = &function->assembly_uses[number];
  uint32_t count = node_at(function, id)->count;
  gatherer->operands =
      ARENA_ARRAY(gatherer->function->scratch, MachineOperand, count + MAX_STEP_OPERANDS);
  gatherer->operands_end = gatherer->operands + count + MAX_STEP_OPERANDS;
  FlowStep *step = begin_step(gatherer, id);
  add_operand(gatherer, MACHINE_IMMEDIATE, (int64_t)number);
  for (uint32_t i = 1; i < count; i++) {
    NodeId operand = node_operand(function, id, i);
    if (use->operands[i] != NO_REGISTER) {
      pass_fixed(gatherer, operand, use->operands[i]);
      continue;
    }
    REQUIRE(function->context, node_is_floating(function, operand));
    gather_floating(gatherer, operand, &(OperandInfo){0});
  }
  end_step(gatherer, step);
  reserve(gatherer, 2 * gatherer->step + 1, use->destroyed);
  allocation->written |= use->destroyed;
}

static void gather_incoming(Gatherer *gatherer, NodeId id) {
  const Node *node = node_at(gatherer->function, id);
  NodeId before = gatherer->allocation->steps.items[gatherer->step].node;
  REQUIRE(gatherer->function->context,
          2 * gatherer->step == gatherer->block_start ||
              (node->count && before == node_operand(gatherer->function, id, 0)));
  if (node->type == TYPE_FLAGS) {
    gatherer->value_of[id] = gatherer->step;
    return;
  }
  reserve(gatherer, 2 * gatherer->step + 1, REGISTER_BIT(node->attribute));
  define_fixed(gatherer, id, gatherer->step, node->attribute);
}

/* What `flow_demote_phis` made. */
static void gather_slot_access(Gatherer *gatherer, NodeId id) {
  const Node *node = node_at(gatherer->function, id);
  OperandInfo info = {.register_class = node->attribute, .fixed = NO_REGISTER};
  FlowStep *step = begin_step(gatherer, id);
  for (uint32_t i = 0; i < node->count; i++)
    gather_register(gatherer, node_operand(gatherer->function, id, i), &info, false);
  if (node->op == OP_RELOAD_REGISTER)
    step->result =
        define(gatherer, value_for(gatherer, id), OCCURRENCE_WRITE, 2 * gatherer->step + 1);
  end_step(gatherer, step);
}

/* A constant for an edge block is left to the coalescer, which may make that block needless; but
   on an edge that is seldom taken, the block costs less than making the constant in vain. */
static void gather_jump(Gatherer *gatherer, const FlowBlock *block) {
  Function *function = gatherer->function;
  begin_step(gatherer, 0);
  Edge edge = block_at(function, block->source)->successors.items[block->edge];
  const Flow *flow = &gatherer->allocation->flow;
  bool remakes = !block->is_edge || RARE_EDGE * block->frequency <
                                        flow->blocks[flow->index_of[block->source]].frequency;
  FOR_EACH_NODE(function, edge.block, phi) {
    if (node_op(function, phi) != OP_PHI) break;
    NodeId operand = node_operand(function, phi, edge.index);
    if (!node_at(function, phi)->use_count) continue;
    if (!gatherer->value_of[operand]) {
      Opcode op = node_op(function, operand);
      REQUIRE(function->context, op == OP_UNDEF || op == OP_POISON);
      continue;
    }
    ValueId value = value_for(gatherer, phi);
    value_at(gatherer->allocation, value)->global = true;
    OccurrenceId to =
        add_occurrence(gatherer, value, OCCURRENCE_INCOMING, 2 * gatherer->step, NO_OCCURRENCE);
    copy_node(gatherer, operand, to, remakes || node_at(function, operand)->use_count > 1);
  }
}

static void gather_block(Gatherer *gatherer, const FlowBlock *block) {
  Function *function = gatherer->function;
  FOR_EACH_NODE(function, block->source, node) {
    Opcode op = node_op(function, node);
    if (opcode_is_selected(op)) {
      if (node_type(function, node) != TYPE_OPERAND) gather_instruction(gatherer, node);
      continue;
    }
    switch (op) {
    case OP_PHI:
      if (node_at(function, node)->use_count)
        define(gatherer, value_for(gatherer, node), OCCURRENCE_PHI, gatherer->block_start);
      break;
    case OP_JUMP: gather_jump(gatherer, block); break;
    case OP_INVOKE: break;
    case OP_UNREACHABLE: begin_step(gatherer, 0); break;
    case OP_ABI_INCOMING: gather_incoming(gatherer, node); break;
    case OP_ABI_ASSEMBLY: gather_assembly(gatherer, node); break;
    case OP_SPILL_REGISTER:
    case OP_RELOAD_REGISTER: gather_slot_access(gatherer, node); break;
    default: REQUIRE(function->context, opcode_is_site(op)); gather_site(gatherer, node);
    }
  }
}

void allocation_gather(Allocation *allocation) {
  Function *function = allocation->function;
  Arena *arena = allocation->arena;
  Gatherer gatherer = {.allocation = allocation,
                       .function = function,
                       .target = function->module->target,
                       .value_of = ARENA_ZEROED(arena, ValueId, function->nodes.count)};
  size_t estimate = function->nodes.count / 2 + 2 * allocation->flow.count;
  LIST_RESERVE(arena, allocation->copies, estimate / 4 + 8);
  LIST_RESERVE(arena, allocation->reservations, estimate / 4 + 8);
  LIST_RESERVE(arena, allocation->steps, estimate);
  LIST_RESERVE(arena, allocation->values, estimate / 2);
  LIST_RESERVE(arena, allocation->occurrences, FIRST_OCCURRENCE + 2 * estimate);
  allocation->occurrences.count = FIRST_OCCURRENCE;
  LIST_PUSH(arena, allocation->values, (Value){.fixed = NO_REGISTER});
  for (; gatherer.block < allocation->flow.count; gatherer.block++) {
    FlowBlock *block = &allocation->flow.blocks[gatherer.block];
    begin_step(&gatherer, 0);
    block->first = gatherer.step;
    gatherer.block_start = 2 * block->first;
    if (block->is_edge)
      gather_jump(&gatherer, block);
    else
      gather_block(&gatherer, block);
    block->end = allocation->steps.count;
  }
}
