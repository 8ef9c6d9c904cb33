/* Invariant motion: what is the same in every round of a loop moves in front of it. Inner loops go
   first, so that a value can travel further out.

   A node that may trap moves only if the first round is sure to run it, and a load only if nothing
   in the loop may write its bytes. A hoisted value holds a register through the whole loop. So once
   the registers are spoken for, only what costs more than a reload is hoisted. */
#include "core/analysis/cost.h"
#include "core/analysis/memory_ssa.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/frequency.h"
#include "core/optimize/optimize.h"
#include "core/optimize/speculate.h"
#include "core/target/target.h"

enum { SETTING_SEARCH, SETTING_GAIN, SETTING_SPARE_REGISTERS, SETTING_RELOAD_COST };
enum { BANK_INTEGER, BANK_FLOAT, BANK_COUNT };

typedef struct Value {
  BlockId invariant_in, counted_in; /* The last loop of which each holds. */
  uint16_t cost;                    /* With that of the invariant operands that only it uses. */
  uint8_t alignment_log2;           /* Of a load, in front of the loop. */
  bool is_chosen;
} Value;

typedef struct Loop {
  BlockId next_block; /* Of the same innermost loop as this block, in order. */
  float calls;        /* The rest is for a header. How often the loop calls. */
  int pressure[BANK_COUNT];
} Loop;

typedef struct Hoisting {
  const PassRun *pass;
  Function *function;
  const float *frequency;
  Value *values; /* By node. */
  Loop *loops;   /* By block. */
  BlockId header, preheader;
  IndexList invariants;
} Hoisting;

static unsigned bank_of(Type type) {
  return type_is_float(type) || type_is_vector(type) ? BANK_FLOAT : BANK_INTEGER;
}

/* For a value that the loop uses. */
static bool is_made_outside(const Hoisting *hoisting, NodeId value) {
  BlockId home = node_at(hoisting->function, value)->block;
  return !home || !cfg_dominates(hoisting->function, hoisting->header, home);
}

static bool has_invariant_operands(const Hoisting *hoisting, NodeId node) {
  const Function *function = hoisting->function;
  for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
    NodeId operand = node_operand(function, node, i);
    if (hoisting->values[operand].invariant_in != hoisting->header &&
        !is_made_outside(hoisting, operand))
      return false;
  }
  return true;
}

static bool can_hoist_load(const Hoisting *hoisting, NodeId load, bool is_certain) {
  Function *function = hoisting->function;
  Location location = location_of_access(function, load);
  unsigned alignment = access_alignment_log2(node_at(function, load)->attribute);
  NodeId place = block_at(function, hoisting->preheader)->last;
  if (!is_certain && !speculate_can_read(function, &location, place, &alignment)) return false;
  hoisting->values[load].alignment_log2 = (uint8_t)alignment;
  return memory_unchanged_in_loop(function, &location, hoisting->header,
                                  (uint32_t)hoisting->pass->settings[SETTING_SEARCH]);
}

static bool can_hoist(const Hoisting *hoisting, NodeId node, bool is_certain) {
  const Function *function = hoisting->function;
  unsigned traits = node_traits(function, node);
  if (traits & (TRAIT_EFFECT | TRAIT_PINNED) || !has_invariant_operands(hoisting, node))
    return false;
  if (!(traits & TRAIT_READS)) return is_certain || speculate_is_total(function, node);
  return opcode_is_load(node_op(function, node)) && can_hoist_load(hoisting, node, is_certain);
}

static void note_invariant(Hoisting *hoisting, NodeId node) {
  Function *function = hoisting->function;
  unsigned cost = cost_of_node(function, node);
  for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
    NodeId operand = node_operand(function, node, i);
    if (hoisting->values[operand].invariant_in == hoisting->header &&
        node_at(function, operand)->use_count == 1)
      cost += hoisting->values[operand].cost;
  }
  Value *value = &hoisting->values[node];
  value->invariant_in = hoisting->header;
  value->cost = cost < UINT16_MAX ? (uint16_t)cost : UINT16_MAX;
  value->is_chosen = false;
  LIST_PUSH(function->scratch, hoisting->invariants, node);
}

/* Counts the registers that are held all through the loop: its variables, and what comes in. */
static void count_registers(const Hoisting *hoisting, NodeId node) {
  const Function *function = hoisting->function;
  const Node *record = node_at(function, node);
  Loop *loop = &hoisting->loops[hoisting->header];
  if (record->op == OP_CALL) loop->calls += hoisting->frequency[record->block];
  if (record->op == OP_PHI && record->block == hoisting->header) {
    loop->pressure[bank_of(record->type)]++;
    return;
  }
  for (uint32_t i = 0; i < record->count; i++) {
    NodeId operand = node_operand(function, node, i);
    if (node_is_floating(function, operand) || !is_made_outside(hoisting, operand) ||
        hoisting->values[operand].counted_in == hoisting->header)
      continue;
    hoisting->values[operand].counted_in = hoisting->header;
    loop->pressure[bank_of(node_type(function, operand))]++;
  }
}

/* The first round is sure to reach a block if no edge before it leads past it, out of the loop,
   back, or into an inner loop, and no node before it may stop. */
static void survey_loop(Hoisting *hoisting) {
  Function *function = hoisting->function;
  uint32_t furthest = 0;
  bool may_stray = false;
  hoisting->invariants.count = 0;
  for (BlockId id = hoisting->header; id; id = hoisting->loops[id].next_block) {
    const Block *block = block_at(function, id);
    FOR_EACH_NODE(function, id, node) {
      count_registers(hoisting, node);
      if (hoisting->preheader && can_hoist(hoisting, node, !may_stray && furthest <= block->rank))
        note_invariant(hoisting, node);
      may_stray = may_stray || speculate_may_stop(function, node);
    }
    for (uint32_t i = 0; i < block->successors.count; i++) {
      const Block *next = block_at(function, block->successors.items[i].block);
      may_stray |= next->loop != hoisting->header || next->rank <= block->rank;
      if (next->rank > furthest) furthest = next->rank;
    }
  }
}

static int registers_to_hold(const Hoisting *hoisting, unsigned bank) {
  const Target *target = hoisting->function->module->target;
  unsigned class = target_class_of(target, bank == BANK_FLOAT ? TYPE_DOUBLE : TYPE_I64);
  const RegisterClass *registers = &target->tables->classes[class];
  if (2 * hoisting->loops[hoisting->header].calls < hoisting->frequency[hoisting->header])
    return registers->count - (int)hoisting->pass->settings[SETTING_SPARE_REGISTERS];
  int saved = 0;
  for (unsigned i = 0; i < registers->count; i++)
    saved += (target->tables->callee_saved & REGISTER_BIT(registers->order[i])) != 0;
  return saved;
}

/* Whether the node is all that keeps some register of its bank in use. */
static bool frees_a_register(const Hoisting *hoisting, NodeId node) {
  const Function *function = hoisting->function;
  for (uint32_t i = 0; i < node_at(function, node)->count; i++) {
    const Node *operand = node_at(function, node_operand(function, node, i));
    if (operand->block && operand->use_count == 1 &&
        is_made_outside(hoisting, node_operand(function, node, i)) &&
        bank_of(operand->type) == bank_of(node_type(function, node)))
      return true;
  }
  return false;
}

static bool choose(const Hoisting *hoisting, NodeId node, const int *registers) {
  Function *function = hoisting->function;
  const double *settings = hoisting->pass->settings;
  float inside = hoisting->frequency[node_at(function, node)->block];
  if (!cost_of_node(function, node) ||
      inside < settings[SETTING_GAIN] * hoisting->frequency[hoisting->preheader])
    return false;
  unsigned bank = bank_of(node_type(function, node));
  int *pressure = &hoisting->loops[hoisting->header].pressure[bank];
  bool is_free = frees_a_register(hoisting, node);
  if (!is_free && *pressure >= registers[bank] &&
      hoisting->values[node].cost <= settings[SETTING_RELOAD_COST])
    return false;
  *pressure += !is_free;
  return pass_fires(hoisting->pass, node);
}

/* Users are chosen first, and take their operands with them. */
static void hoist_invariants(const Hoisting *hoisting) {
  Function *function = hoisting->function;
  const IndexList *invariants = &hoisting->invariants;
  int registers[BANK_COUNT] = {registers_to_hold(hoisting, BANK_INTEGER),
                               registers_to_hold(hoisting, BANK_FLOAT)};
  for (uint32_t i = invariants->count; i--;) {
    NodeId node = invariants->items[i];
    Value *value = &hoisting->values[node];
    value->is_chosen = value->is_chosen || choose(hoisting, node, registers);
    for (uint32_t j = 0; value->is_chosen && j < node_at(function, node)->count; j++)
      hoisting->values[node_operand(function, node, j)].is_chosen = true;
  }
  graph_insert_at_end(function, hoisting->preheader);
  for (uint32_t i = 0; i < invariants->count; i++) {
    NodeId node = invariants->items[i];
    if (!hoisting->values[node].is_chosen) continue;
    graph_move(function, node);
    Node *record = node_at(function, node);
    if (opcode_is_load(record->op))
      record->attribute =
          access_with_alignment(record->attribute, hoisting->values[node].alignment_log2);
  }
}

/* The one block outside the loop that leads to its header, if it leads nowhere else; or 0. */
static BlockId preheader_of(const Function *function, BlockId header) {
  const Block *block = block_at(function, header);
  for (uint32_t i = 0; i < block->predecessors.count; i++) {
    BlockId from = block->predecessors.items[i].block;
    if (from != block->dominator && !cfg_dominates(function, header, from)) return 0;
  }
  return node_op(function, block_at(function, block->dominator)->last) == OP_JUMP ? block->dominator
                                                                                  : 0;
}

static void visit_loop(Hoisting *hoisting, BlockId header) {
  hoisting->header = header;
  hoisting->preheader = preheader_of(hoisting->function, header);
  survey_loop(hoisting);
  if (hoisting->invariants.count) hoist_invariants(hoisting);
  BlockId outer = block_at(hoisting->function, header)->outer_loop;
  hoisting->loops[outer].calls += hoisting->loops[header].calls;
  for (unsigned bank = 0; bank < BANK_COUNT; bank++)
    if (hoisting->loops[outer].pressure[bank] < hoisting->loops[header].pressure[bank])
      hoisting->loops[outer].pressure[bank] = hoisting->loops[header].pressure[bank];
}

static void add_preheaders(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    if (block_at(function, block)->loop == block && !preheader_of(function, block) &&
        pass_fires(pass, 0))
      cfg_preheader(function, block);
  }
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  add_preheaders(pass);
  cfg_analyze(function);
  graph_sweep(function);
  Hoisting hoisting = {.pass = pass, .function = function};
  /* A header comes after the rest of its loop in this order. */
  for (uint32_t rank = function->order.count; rank--;) {
    BlockId id = function->order.items[rank], header = block_at(function, id)->loop;
    if (!header) continue;
    if (!hoisting.loops) {
      hoisting.frequency = frequencies_estimate(function)->of_block;
      hoisting.values = ARENA_ZEROED(function->scratch, Value, function->nodes.count);
      hoisting.loops = ARENA_ZEROED(function->scratch, Loop, function->blocks.count);
    }
    if (id == header) {
      visit_loop(&hoisting, header);
    } else {
      hoisting.loops[id].next_block = hoisting.loops[header].next_block;
      hoisting.loops[header].next_block = id;
    }
  }
}

const Builtin builtin_hoist_invariants = {"hoist_invariants", run, FORM_GENERIC, FORM_GENERIC,
                                          .settings = {{"search", 0, 10000},
                                                       {"gain", 0, 1000},
                                                       {"spare_registers", 0, 128},
                                                       {"reload_cost", 0, 1000}}};
