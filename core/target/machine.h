/* A function after register allocation: plain lists of instructions, for the target to encode. */
#ifndef LDAG_TARGET_MACHINE_H
#define LDAG_TARGET_MACHINE_H

#include "core/target/target.h"
#include <stddef.h>
#include <string.h>

typedef enum MachineOperandKind {
  MACHINE_ABSENT,
  MACHINE_REGISTER,
  MACHINE_IMMEDIATE,
  MACHINE_FRAME,   /* The address of the slot `value`. */
  MACHINE_SPILLED, /* The contents of the slot `value`: see `InstructionInfo.memory_operands`. */
  MACHINE_SYMBOL   /* `value` is a `global_address`, `pool_address` or `block_address` node. */
} MachineOperandKind;

typedef struct MachineOperand {
  int64_t value;
  uint8_t kind;
} MachineOperand;

/* `op` is a selected instruction. Its operands are those of its table entry in order, with a bundle
   replaced by its own operands and a value of type `flags` left out: that is the instruction
   before, allocator moves aside. A tied operand is in the result's register.

   Or it is one of these, where `attribute` is a register class:
     move_register      result = operand 0
     swap_registers     exchanges operands 0 and 1
     spill_register     stores operand 0 in the slot that is operand 1
     reload_register    result = the slot that is operand 0
   None of the four may change the flags or a register that can be allocated.

   Or one of these, where it is the site's notes:
     abi_call, abi_tail_call    operand 0 is the callee; an invoked call has its action as operand 1
     abi_assembly               its operands that take no register
     abi_return                 no operands */
typedef struct MachineInstruction {
  const MachineOperand *operands;
  LocationId location; /* 0 for what the allocator adds. */
  uint32_t attribute;  /* Otherwise that of the node: an access, or a jump table. */
  uint16_t op;
  uint8_t operand_count;
  Register result;
  Register temporaries[MAX_TEMPORARIES];
  bool flags_live;  /* A later instruction reads the flags as this one leaves them. */
  bool swapped;     /* Its first two operands have changed places, which may negate a condition. */
  uint8_t variant;  /* Among its encodings, as a pass of the target has chosen; or 0. */
  uint8_t spare[6]; /* Zeros, in the place of padding. */
} MachineInstruction;

_Static_assert(offsetof(MachineInstruction, spare) + 6 == sizeof(MachineInstruction),
               "instructions are compared as bytes");

/* Whether the two are encoded alike. Every member from `attribute` on counts, new ones too. */
static inline bool machine_same_instruction(const MachineInstruction *first,
                                            const MachineInstruction *second) {
  const size_t start = offsetof(MachineInstruction, attribute);
  if (memcmp((const char *)first + start, (const char *)second + start, sizeof *first - start) != 0)
    return false;
  for (unsigned i = 0; i < first->operand_count; i++)
    if (first->operands[i].value != second->operands[i].value ||
        first->operands[i].kind != second->operands[i].kind)
      return false;
  return true;
}

typedef enum BlockExit {
  EXIT_NONE,    /* The last instruction leaves, or the end is unreachable. */
  EXIT_JUMP,    /* To `targets[0]`; no instruction stands for it. */
  EXIT_BRANCH,  /* The last instruction goes to `targets[0]` if it holds, else to `targets[1]`. */
  EXIT_INVOKE,  /* The last instruction is a call, which returns to `targets[0]` or unwinds to
                   `targets[1]`. */
  EXIT_INDIRECT /* The last instruction is a selected `jump_table` or `indirectbr`. */
} BlockExit;

/* How much one more jump on the way through a block matters. */
typedef enum Heat { HEAT_COLD, HEAT_RARE, HEAT_HOT } Heat;

typedef struct MachineBlock {
  const MachineInstruction *instructions; /* A copy of the block has the very same ones. */
  uint32_t count;
  BlockId label; /* Unique; below `MachineFunction.label_count`. */
  uint8_t exit, heat;
  bool has_table;       /* Its indirect jump goes through one. */
  bool hot_loop_head;   /* Worth aligning. */
  bool second_likelier; /* Of the targets of a branch. */
  BlockId source;       /* The graph's block that it comes from, or that its edge leaves. */
  BlockId loop;         /* The graph's header of the innermost loop around it, or 0. */
  float frequency;      /* The entry has 1. */
  float first_share;    /* How much of that goes to the first target. */
  /* Labels, parallel to the successors of the graph's block. */
  BlockId *targets;
  uint32_t target_count;
  const struct MachineBlock *only_after; /* Its one predecessor, if that ends in a branch. */
} MachineBlock;

typedef struct MachineFunction {
  Function *function;
  /* In the order of the code, the entry first. A block whose address is taken keeps its number as
     its label. */
  MachineBlock *blocks;
  uint32_t block_count, label_count;
  RegisterSet written; /* Every register that is given a value or clobbered, calls aside. */
} MachineFunction;

/* Sets each block's `only_after`. */
void machine_find_only_predecessors(const MachineFunction *machine);

/* Whether the label may be reached from outside the blocks, and so has to stay. */
static inline bool machine_label_is_pinned(const Function *function, BlockId label) {
  return label == ENTRY_BLOCK ||
         (label < function->blocks.count && block_at(function, label)->address_taken);
}

/* The instructions but for one that is written with the block's exit. */
static inline uint32_t machine_body_count(const MachineBlock *block) {
  return block->count - (block->exit == EXIT_BRANCH || block->exit == EXIT_INVOKE);
}

static inline bool machine_only_jumps(const MachineBlock *block) {
  return !block->count && block->exit == EXIT_JUMP;
}

static inline bool machine_computes_jump(const MachineBlock *block) {
  return block->exit == EXIT_INDIRECT && !block->has_table;
}

/* Before allocation: the first of the bundles and flags that lead up to the node, or the node. An
   `invoke` is one with its call. */
static inline NodeId machine_group_start(const Function *function, NodeId node) {
  if (node_op(function, node) == OP_INVOKE) return node_previous(function, node);
  for (NodeId before; (before = node_previous(function, node)); node = before)
    if (type_kind(node_type(function, before)) < KIND_OPERAND) break;
  return node;
}

#endif
