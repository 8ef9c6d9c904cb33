/* Proves that every operand holds its value, on every path.

   Each operand makes a claim: this location holds this node. Claims travel backwards. A move hands
   a claim to its source, an edge turns a phi into its operand, and the node's own instruction
   settles it. A claim that meets any other write, or reaches the entry, is false. Each claim is
   followed once per block, so the work is the size of the live ranges. */
#include "core/allocate/check.h"
#include "core/support/name_table.h"
#include "core/target/assembly.h"
#include "core/target/convention.h"

/* Registers come first, then slots. */
typedef struct Claim {
  uint32_t location;
  NodeId node;
  uint32_t bytes; /* How much of the location matters. */
} Claim;

typedef struct Listed {
  Claim claim;
  uint32_t next;
} Listed;

typedef struct Checker {
  const Flow *flow;
  const Function *function;
  const Target *target;
  const MachineInstruction *code;
  const Origin *origins;
  RegisterSet written;
  LIST(Listed) listed;
  uint32_t unused;       /* Each of these is the first of a list, or 0. */
  uint32_t *at_location; /* At the current point. */
  uint32_t *at_end;      /* By block: not followed yet. */
  IndexList locations;   /* Those that may have claims. */
  NameTable seen;
  uint32_t block, instruction;
  bool first_visit, changed;
} Checker;

static _Noreturn void reject(const Checker *checker, const char *problem, NodeId node) {
  function_fail(checker->function, "wrong register allocation in block %u: %%%u %s",
                checker->flow->blocks[checker->block].label, node, problem);
}

static void push(Checker *checker, uint32_t *list, Claim claim) {
  uint32_t index = checker->unused;
  if (index)
    checker->unused = checker->listed.items[index].next;
  else {
    index = checker->listed.count;
    LIST_PUSH(checker->function->scratch, checker->listed, (Listed){0});
  }
  checker->listed.items[index] = (Listed){claim, *list};
  *list = index;
}

static Claim pop(Checker *checker, uint32_t *list) {
  Listed *first = &checker->listed.items[*list];
  uint32_t rest = first->next;
  first->next = checker->unused;
  checker->unused = *list;
  *list = rest;
  return first->claim;
}

static uint32_t detach(uint32_t *list) {
  uint32_t first = *list;
  *list = 0;
  return first;
}

static unsigned bytes_of(const Checker *checker, NodeId node) {
  unsigned class_index = target_class_of(checker->target, node_type(checker->function, node));
  return checker->target->tables->classes[class_index].spill_bytes;
}

static const InstructionInfo *info_of(const Checker *checker, NodeId node) {
  Opcode op = node_op(checker->function, node);
  return opcode_is_selected(op) ? target_instruction(checker->target, op) : NULL;
}

/* Such a node is another name for its operand. */
static bool is_copy(const Checker *checker, NodeId node) {
  const InstructionInfo *info = info_of(checker, node);
  return info && info->properties & INSTRUCTION_COPY;
}

static void claim(Checker *checker, Claim made) {
  for (; is_copy(checker, made.node); made.node = node_operand(checker->function, made.node, 0)) {
    NodeId source = node_operand(checker->function, made.node, 0);
    if (!node_is_floating(checker->function, source) && bytes_of(checker, source) < made.bytes)
      made.bytes = bytes_of(checker, source);
  }
  if (node_is_floating(checker->function, made.node)) return;
  uint32_t *list = &checker->at_location[made.location];
  if (!*list) LIST_PUSH(checker->function->scratch, checker->locations, made.location);
  for (uint32_t at = *list; at; at = checker->listed.items[at].next) {
    const Claim *other = &checker->listed.items[at].claim;
    if (other->node == made.node && other->bytes >= made.bytes) return;
  }
  push(checker, list, made);
}

static uint32_t location_of(const MachineOperand *operand) {
  return (uint32_t)operand->value + (operand->kind == MACHINE_REGISTER ? 0 : MAX_REGISTERS);
}

static void hand_over(Checker *checker, uint32_t list, uint32_t source, unsigned bytes) {
  while (list) {
    Claim moved = pop(checker, &list);
    if (moved.bytes > bytes) reject(checker, "is moved only in part", moved.node);
    if (source >= MAX_REGISTERS &&
        checker->function->slots.items[source - MAX_REGISTERS].size < bytes)
      reject(checker, "does not fit its slot", moved.node);
    moved.location = source;
    claim(checker, moved);
  }
}

static void require_usable(const Checker *checker, unsigned where, unsigned class_index,
                           NodeId node) {
  const TargetTables *tables = checker->target->tables;
  if (where >= MAX_REGISTERS || !(tables->classes[class_index].members & REGISTER_BIT(where)) ||
      (where == tables->frame_pointer && checker->function->frame->uses_frame_pointer))
    reject(checker, "uses a register outside its class", node);
}

static uint32_t overwrite(Checker *checker, uint32_t location, NodeId node) {
  if (location < MAX_REGISTERS && !(checker->written & REGISTER_BIT(location)))
    reject(checker, "writes a register that the frame does not know of", node);
  return detach(&checker->at_location[location]);
}

static void check_move(Checker *checker, const MachineInstruction *move) {
  unsigned bytes = checker->target->tables->classes[move->attribute].spill_bytes;
  uint32_t source = location_of(&move->operands[0]);
  uint32_t target = move->operand_count == 2 ? location_of(&move->operands[1]) : move->result;
  uint32_t forward = overwrite(checker, target, 0);
  if (move->op == OP_SWAP_REGISTERS)
    hand_over(checker, overwrite(checker, source, 0), target, bytes);
  hand_over(checker, forward, source, bytes);
}

static bool arrives_in(const Checker *checker, Claim made, NodeId call) {
  const Node *node = node_at(checker->function, made.node);
  return node->op == OP_ABI_INCOMING && node->attribute == made.location &&
         (node->count ? node_operand(checker->function, made.node, 0) : 0) == call;
}

static void destroy(Checker *checker, RegisterSet registers, NodeId call) {
  for (unsigned where = 0; registers; where++, registers >>= 1) {
    for (uint32_t *list = &checker->at_location[where]; registers & 1 && *list;) {
      Claim made = pop(checker, list);
      if (!call || !arrives_in(checker, made, call)) reject(checker, "is clobbered", made.node);
    }
  }
}

typedef struct OperandWalk {
  const MachineInstruction *instruction;
  NodeId node;
  unsigned next, spilled;
  RegisterSet free_reads, reads;
} OperandWalk;

static void check_register(Checker *checker, OperandWalk *walk, NodeId value,
                           const OperandInfo *info, bool tied, bool foldable) {
  const MachineOperand *operand = &walk->instruction->operands[walk->next++];
  if (node_is_floating(checker->function, value)) return;
  if (operand->kind == MACHINE_SPILLED) {
    if (!foldable || tied || walk->spilled++) reject(checker, "cannot read a slot", walk->node);
  } else {
    if (operand->kind != MACHINE_REGISTER) reject(checker, "lacks a register", walk->node);
    if (info->fixed == NO_REGISTER) {
      require_usable(checker, operand->value, info->register_class, walk->node);
      walk->free_reads |= tied ? 0 : REGISTER_BIT(operand->value);
    } else if (operand->value != info->fixed)
      reject(checker, "has an operand outside its fixed register", walk->node);
    if (tied && operand->value != walk->instruction->result)
      reject(checker, "does not overwrite its tied operand", walk->node);
    walk->reads |= REGISTER_BIT(operand->value);
  }
  claim(checker, (Claim){location_of(operand), value, bytes_of(checker, value)});
}

static void check_flags(const Checker *checker, NodeId setter) {
  uint32_t first = checker->flow->blocks[checker->block].first, at = checker->instruction;
  if (node_op(checker->function, setter) == OP_ABI_INCOMING)
    setter = node_operand(checker->function, setter, 0);
  while (at-- > first) {
    if (checker->origins[at].node == setter) return;
    if (!checker->code[at].flags_live) break;
  }
  reject(checker, "may lose its flags", setter);
}

static void check_operands(Checker *checker, OperandWalk *walk, NodeId node, bool swapped) {
  const InstructionInfo *info = info_of(checker, node);
  if (swapped && !instruction_can_swap(info)) reject(checker, "does not commute", node);
  for (unsigned i = 0; i < info->operand_count; i++) {
    NodeId value = node_operand(checker->function, node, swapped && i < 2 ? 1 - i : i);
    if (info->operands[i].kind == OPERAND_REGISTER)
      check_register(checker, walk, value, &info->operands[i], i == info->tied,
                     info->memory_operands >> i & 1);
    else if (info->operands[i].kind == OPERAND_BUNDLE)
      check_operands(checker, walk, value, false);
    else if (info->operands[i].kind == OPERAND_FLAGS)
      check_flags(checker, value);
    else
      walk->next++;
  }
}

static void check_constraints(Checker *checker, const MachineInstruction *instruction,
                              Origin origin) {
  const InstructionInfo *info = info_of(checker, origin.node);
  OperandWalk walk = {.instruction = instruction, .node = origin.node};
  check_operands(checker, &walk, origin.node, origin.swapped);
  if (walk.next != instruction->operand_count) reject(checker, "has other operands", origin.node);
  RegisterSet results = 0;
  if (type_kind(info->result) == KIND_REGISTER) {
    if (info->result_fixed == NO_REGISTER)
      require_usable(checker, instruction->result, type_bits(info->result), origin.node);
    else if (instruction->result != info->result_fixed)
      reject(checker, "is not in its fixed register", origin.node);
    results = REGISTER_BIT(instruction->result);
  }
  if (info->properties & INSTRUCTION_EARLY_CLOBBER && walk.free_reads & (results | info->clobbers))
    reject(checker, "clobbers an operand early", origin.node);
  for (unsigned i = 0; i < info->temporary_count; i++) {
    require_usable(checker, instruction->temporaries[i], info->temporary_classes[i], origin.node);
    if ((walk.reads | results) & REGISTER_BIT(instruction->temporaries[i]))
      reject(checker, "shares a temporary", origin.node);
    results |= REGISTER_BIT(instruction->temporaries[i]);
  }
}

static void check_site(Checker *checker, const MachineInstruction *instruction, NodeId id) {
  const Node *node = node_at(checker->function, id);
  const Register *registers = checker->function->frame->sites.items[node->attribute].registers;
  for (uint32_t i = 0; i < node->count; i++) {
    NodeId value = node_operand(checker->function, id, i);
    if (node_is_floating(checker->function, value)) continue;
    uint32_t where = registers[i];
    if (where == NO_REGISTER) {
      where = location_of(&instruction->operands[0]);
      if (node->op == OP_ABI_TAIL_CALL && checker->target->tables->callee_saved >> where & 1)
        reject(checker, "is restored before the tail call", value);
    }
    claim(checker, (Claim){where, value, bytes_of(checker, value)});
  }
}

static void check_instruction(Checker *checker, const MachineInstruction *instruction,
                              Origin origin) {
  const InstructionInfo *info = info_of(checker, origin.node);
  if (instruction->op != node_op(checker->function, origin.node))
    reject(checker, "has another opcode", origin.node);
  if (instruction->result != NO_REGISTER) {
    uint32_t list = overwrite(checker, instruction->result, origin.node);
    if (is_copy(checker, origin.node) && instruction->operands[0].kind != MACHINE_ABSENT)
      hand_over(checker, detach(&list), location_of(&instruction->operands[0]),
                instruction->operands[0].kind == MACHINE_REGISTER
                    ? bytes_of(checker, origin.node)
                    : checker->function->slots.items[instruction->operands[0].value].size);
    while (list) {
      NodeId claimed = pop(checker, &list).node;
      if (claimed != origin.node) reject(checker, "is overwritten", claimed);
    }
  }
  if (instruction->op == OP_ABI_CALL)
    destroy(checker, ~checker->target->tables->callee_saved, origin.node);
  if (instruction->op == OP_ABI_ASSEMBLY) {
    RegisterSet destroyed =
        checker->function->assembly_uses[instruction->operands[0].value].destroyed;
    if (destroyed & ~checker->written) reject(checker, "clobbers in secret", origin.node);
    destroy(checker, destroyed, origin.node);
  }
  if (info) {
    RegisterSet destroyed = info->clobbers;
    for (unsigned i = 0; i < info->temporary_count; i++)
      destroyed |= REGISTER_BIT(instruction->temporaries[i] % MAX_REGISTERS);
    if (destroyed & ~checker->written) reject(checker, "clobbers in secret", origin.node);
    destroy(checker, destroyed, origin.node);
  }
  if (!checker->first_visit) return;
  if (info)
    check_constraints(checker, instruction, origin);
  else if (instruction->op == OP_SPILL_REGISTER) {
    NodeId value = node_operand(checker->function, origin.node, 0);
    claim(checker,
          (Claim){location_of(&instruction->operands[0]), value, bytes_of(checker, value)});
  } else if (instruction->op != OP_RELOAD_REGISTER)
    check_site(checker, instruction, origin.node);
}

/* Whether the node must have exactly one instruction, in its place. */
static bool is_anchored(const Checker *checker, NodeId node) {
  const InstructionInfo *info = info_of(checker, node);
  Opcode op = node_op(checker->function, node);
  if (!info)
    return op != OP_PHI && op != OP_JUMP && op != OP_UNREACHABLE && op != OP_ABI_INCOMING &&
           op != OP_INVOKE;
  return info->result != TYPE_OPERAND &&
         !(info->properties & (INSTRUCTION_COPY | INSTRUCTION_REMATERIALIZABLE));
}

static void check_order(const Checker *checker, const FlowBlock *block) {
  NodeId expected = block->is_edge ? 0 : block_at(checker->function, block->source)->first;
  for (uint32_t at = block->first;; at++) {
    while (expected && !is_anchored(checker, expected))
      expected = node_next(checker->function, expected);
    if (at == block->end) break;
    NodeId node = checker->origins[at].node;
    if (!node || !is_anchored(checker, node)) continue;
    if (node != expected) reject(checker, "is out of order", node);
    expected = node_next(checker->function, expected);
  }
  if (expected) reject(checker, "is missing", expected);
  if (block->exit == EXIT_INVOKE && checker->code[block->end - 1].op != OP_ABI_CALL)
    reject(checker, "does not come right after its call",
           block_at(checker->function, block->source)->last);
}

static void claim_at_end(Checker *checker, uint32_t block, Claim made) {
  uint32_t key[] = {block, made.location, made.node, made.bytes};
  Arena *arena = checker->function->scratch;
  NameEntry *entry = name_table_insert(arena, &checker->seen, (const char *)key, sizeof key);
  if (entry->value) return;
  entry->name = arena_copy(arena, key, sizeof key);
  entry->value = 1;
  push(checker, &checker->at_end[block], made);
  checker->changed = true;
}

static void leave_block(Checker *checker, const FlowBlock *block, Claim made) {
  const Function *function = checker->function;
  if (arrives_in(checker, made, 0) && node_at(function, made.node)->block == block->source &&
      !block->is_edge)
    return;
  if (!checker->block) reject(checker, "is read where it was never put", made.node);
  bool is_phi = !block->is_edge && node_op(function, made.node) == OP_PHI &&
                node_at(function, made.node)->block == block->source;
  for (uint32_t i = 0; i < block->predecessor_count; i++) {
    const FlowBlock *from = &checker->flow->blocks[block->predecessors[i]];
    Claim earlier = made;
    if (is_phi) {
      Edge edge = block_at(function, from->source)->successors.items[from->edge];
      if (from->exit != EXIT_JUMP) reject(checker, "has no place for its copy", made.node);
      earlier.node = node_operand(function, made.node, edge.index);
    }
    claim_at_end(checker, block->predecessors[i], earlier);
  }
}

static void check_block(Checker *checker) {
  const FlowBlock *block = &checker->flow->blocks[checker->block];
  if (checker->first_visit) check_order(checker, block);
  for (uint32_t list = detach(&checker->at_end[checker->block]); list;)
    claim(checker, pop(checker, &list));
  for (uint32_t at = block->end; at-- > block->first;) {
    checker->instruction = at;
    if (checker->origins[at].node)
      check_instruction(checker, &checker->code[at], checker->origins[at]);
    else
      check_move(checker, &checker->code[at]);
  }
  while (checker->locations.count) {
    uint32_t *list = &checker->at_location[checker->locations.items[--checker->locations.count]];
    while (*list) leave_block(checker, block, pop(checker, list));
  }
}

void check_allocation(const Flow *flow, const MachineInstruction *code, const Origin *origins,
                      RegisterSet written) {
  const Function *function = flow->function;
  Arena *arena = function->scratch;
  Checker checker = {.flow = flow,
                     .function = function,
                     .target = function->module->target,
                     .code = code,
                     .origins = origins,
                     .written = written,
                     .at_location =
                         ARENA_ZEROED(arena, uint32_t, MAX_REGISTERS + function->slots.count),
                     .at_end = ARENA_ZEROED(arena, uint32_t, flow->count),
                     .first_visit = true};
  LIST_PUSH(arena, checker.listed, (Listed){0});
  do {
    checker.changed = false;
    for (checker.block = flow->count; checker.block--;)
      if (checker.first_visit || checker.at_end[checker.block]) check_block(&checker);
    checker.first_visit = false;
  } while (checker.changed);
}
