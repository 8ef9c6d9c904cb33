/* Scheduling for register pressure. Code stays in the order of its source unless a block has more
   values live at once than there are registers. There, an instruction moves down to its first user
   if that frees more than it ties up:

       p = a * b; q = a * c; ... s = p + t; ... u = q + s
       =>   ... p = a * b; s = p + t; ... q = a * c; u = q + s

   Its result is then live for less long, and each operand that died sooner for longer. An operand
   with n users counts 1/n, since the others will tend to follow. Nothing passes a call, and a load
   no effect. */
#include "core/placement/instruction.h"
#include "core/placement/placement.h"

enum { SHORTEST_BLOCK, SPARE_REGISTERS };
enum { MAX_CLASSES = 16 };

/* A step is an instruction with its bundles and flags. They count from the end of the block, from
   1, and a step that moves joins the one that it then stands before. */
typedef struct Uses {
  BlockId block;        /* The rest is about this one. */
  uint32_t count;       /* Of those seen so far, from the end. */
  uint32_t first, last; /* Their steps. */
} Uses;

typedef struct Sinker {
  const PassRun *pass;
  Function *function;
  BlockId block;
  Uses *uses;      /* By node. */
  IndexList heads; /* By step: the first of its nodes. */
  int live[MAX_CLASSES];
} Sinker;

static unsigned class_of(const Function *function, NodeId node) {
  if (!node_at(function, node)->block) return NO_REGISTER;
  return target_class_of(function->module->target, node_type(function, node));
}

static bool is_attached(const Function *function, NodeId node) {
  return type_kind(node_type(function, node)) >= KIND_OPERAND;
}

static void note_operands(Sinker *sinker, NodeId node, uint32_t step) {
  const Function *function = sinker->function;
  for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
    NodeId operand = node_operand(function, node, i);
    if (is_attached(function, operand)) note_operands(sinker, operand, step);
    unsigned class = class_of(function, operand);
    if (class == NO_REGISTER) continue;
    Uses *uses = &sinker->uses[operand];
    if (uses->block != sinker->block) {
      *uses = (Uses){sinker->block, 0, step, step};
      sinker->live[class]++;
    }
    uses->count++;
    if (uses->first < step) uses->first = step;
    if (uses->last > step) uses->last = step;
  }
}

/* Gives a bit for each class that runs short, counting only the values that the block uses. Its
   entries of `uses` go by the complement of the block's number, so that they are stale afterwards.
 */
static uint32_t find_shortages(Sinker *sinker) {
  const Function *function = sinker->function;
  const RegisterClass *classes = function->module->target->tables->classes;
  int spare = (int)sinker->pass->settings[SPARE_REGISTERS];
  uint32_t shortages = 0;
  BlockId block = sinker->block;
  sinker->block = ~block;
  memset(sinker->live, 0, sizeof sinker->live);
  for (NodeId node = block_at(function, block)->last; node && node_op(function, node) != OP_PHI;
       node = node_previous(function, node)) {
    if (is_attached(function, node)) continue;
    if (sinker->uses[node].block == sinker->block) {
      unsigned class = class_of(function, node);
      if (sinker->live[class]-- + spare > classes[class].count) shortages |= 1U << class;
    }
    note_operands(sinker, node, 0);
  }
  sinker->block = block;
  return shortages;
}

/* How much of a register the node's operands would hold for longer if it stood at that step. */
static float extension(const Sinker *sinker, NodeId node, unsigned class, uint32_t step) {
  const Function *function = sinker->function;
  float sum = 0;
  for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
    NodeId operand = node_operand(function, node, i);
    const Uses *uses = &sinker->uses[operand];
    if (node_type(function, operand) == TYPE_FLAGS) return 1;
    if (is_attached(function, operand))
      sum += extension(sinker, operand, class, step);
    else if (class_of(function, operand) == class &&
             (uses->block != sinker->block || uses->last > step))
      sum += 1.0F / (float)node_at(function, operand)->use_count;
  }
  return sum;
}

/* The step that the node should join, or 0. */
static uint32_t destination(const Sinker *sinker, NodeId node, uint32_t call) {
  const Function *function = sinker->function;
  const Uses *uses = &sinker->uses[node];
  unsigned traits = node_traits(function, node);
  if (uses->block != sinker->block || uses->count != node_at(function, node)->use_count ||
      !selected_instruction(function, node) || traits & (TRAIT_EFFECT | TRAIT_PINNED) ||
      uses->first < call || uses->first + 1 == sinker->heads.count)
    return 0;
  const Place *places = function->places;
  if (traits & TRAIT_READS && places[node].state != places[sinker->heads.items[uses->first]].state)
    return 0;
  return extension(sinker, node, class_of(function, node), uses->first) < 1 ? uses->first : 0;
}

static void sink_in_block(Sinker *sinker, uint32_t shortages) {
  Function *function = sinker->function;
  uint32_t call = 0;
  sinker->heads.count = 0;
  LIST_PUSH(function->scratch, sinker->heads, 0);
  for (NodeId node = block_at(function, sinker->block)->last;
       node && node_op(function, node) != OP_PHI;) {
    NodeId head = machine_group_start(function, node), before = node_previous(function, head);
    unsigned class = class_of(function, node);
    uint32_t step =
        class != NO_REGISTER && shortages >> class & 1 ? destination(sinker, node, call) : 0;
    if (step && pass_fires(sinker->pass, node)) {
      graph_insert_before(function, sinker->heads.items[step]);
      for (NodeId moved = 0, next = head; moved != node; graph_move(function, moved)) {
        moved = next;
        next = node_next(function, moved);
      }
      sinker->heads.items[step] = head;
    } else {
      step = sinker->heads.count;
      LIST_PUSH(function->scratch, sinker->heads, head);
      if (opcode_is_site(node_op(function, node))) call = step;
    }
    note_operands(sinker, node, step);
    node = before;
  }
}

static void sink_values(const PassRun *pass) {
  Function *function = pass->function;
  Sinker sinker = {.pass = pass, .function = function};
  for (sinker.block = ENTRY_BLOCK; sinker.block < function->blocks.count; sinker.block++) {
    const Block *block = block_at(function, sinker.block);
    if (!block->first ||
        function->places[block->last].position - function->places[block->first].position <
            pass->settings[SHORTEST_BLOCK])
      continue;
    if (!sinker.uses) sinker.uses = ARENA_ZEROED(function->scratch, Uses, function->nodes.count);
    uint32_t shortages = find_shortages(&sinker);
    if (shortages) sink_in_block(&sinker, shortages);
  }
}

const Builtin builtin_sink_values = {"sink_values", sink_values, FORM_SELECTED, FORM_SELECTED,
                                     .settings = {[SHORTEST_BLOCK] = {"shortest_block", 0, 100000},
                                                  [SPARE_REGISTERS] = {"spare_registers", 0, 128}}};
