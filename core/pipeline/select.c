/* Instruction selection, in two passes.

   The first goes backward, so that each rule sees operands that are not selected yet and whatever
   it absorbs dies before its turn. The second goes forward and finishes each instruction: it
   selects the constants and addresses that need a register, takes the replacement that the
   processor has for it, shares equal instructions, and brings bundles and flags next to their user.
   Nothing is shared across a call, since it is cheaper to make again. */
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/match/index.h"
#include "core/pipeline/combine.h"
#include "core/target/convention.h"

enum { DEEPEST_CONSTANT = 16, BUDGET_BASE = 1000, BUDGET_PER_NODE = 64 };

/* A floating node's value in a register, and the run of code without calls that it serves. */
typedef struct Made {
  NodeId value;
  uint32_t run;
} Made;

typedef struct Selection {
  Matcher *matcher;
  Function *function;
  const Target *target;
  const InstructionInfo *instructions;
  FeatureSet features;
  uint64_t budget;
  Made *made; /* By floating node. */
  uint32_t made_count, run;
} Selection;

static void finish_range(Selection *selection, BlockId block, NodeId start, NodeId end,
                         unsigned depth);

static inline bool needs_selection(Opcode op) {
  return !opcode_is_selected(op) && op != OP_PHI && op != OP_JUMP && op != OP_UNREACHABLE &&
         !opcode_is_site(op) && op != OP_ABI_INCOMING && op != OP_INVOKE;
}

static _Noreturn void refuse_intrinsic(const Function *function, NodeId node) {
  SymbolId symbol = node_at(function, node_operand(function, node, 0))->attribute;
  Buffer place = {.arena = function->scratch};
  describe_location(function, node, &place);
  function_fail(function,
                "the intrinsic @%s%s is not supported: no rule selects it for this processor",
                symbol_at(function->module, symbol)->name, buffer_string(&place));
}

static inline NodeId select_node(Selection *selection, NodeId node) {
  Function *function = selection->function;
  NodeId result = matcher_rewrite(selection->matcher, function, PHASE_SELECT, node);
  if (UNLIKELY(!result)) {
    if (opcode_is_intrinsic(node_op(function, node))) refuse_intrinsic(function, node);
    Buffer text = {.arena = function->scratch};
    describe_node(function, node, 2, &text);
    function_fail(function, "no %s instruction is selected for %s of type %s",
                  selection->target->tables->name, buffer_string(&text),
                  describe_type(function, node_type(function, node)).text);
  }
  if (!selection->budget--) matcher_report_cycle(selection->matcher, function, PHASE_SELECT);
  return result;
}

/* Selects the nodes after `start` and before `end`. A 0 stands for that end of the block. */
static void select_range(Selection *selection, BlockId block, NodeId start, NodeId end) {
  Function *function = selection->function;
  for (;;) {
    NodeId node = end ? node_previous(function, end) : block_at(function, block)->last;
    if (node == start) return;
    if (!needs_selection(node_op(function, node))) {
      end = node;
      continue;
    }
    graph_insert_before(function, node);
    select_node(selection, node);
    if (function->orphans.count) graph_sweep(function);
    /* What was after the node can be swept too, if the result was a value that already existed. */
    while (end && node_op(function, end) == OP_DEAD) end = node_next(function, end);
  }
}

/* Selects the floating operand of `user` for it alone, before `place`. */
static void materialize(Selection *selection, NodeId user, uint32_t index, NodeId place,
                        unsigned depth) {
  Function *function = selection->function;
  BlockId block = node_at(function, place)->block;
  NodeId start = node_previous(function, place), value;
  uint32_t share_from = function->share_from;
  function->share_from = SHARE_NOTHING;
  while (node_is_floating(function, value = node_operand(function, user, index)) &&
         node_op(function, value) != OP_UNDEF) {
    if (++depth > DEEPEST_CONSTANT)
      matcher_report_cycle(selection->matcher, function, PHASE_SELECT);
    graph_insert_before(function, place);
    value = node_op(function, value) == OP_POISON
                ? graph_undef(function, node_type(function, value))
                : select_node(selection, value);
    graph_set_operand(function, user, index, value);
    select_range(selection, block, start, place);
  }
  function->share_from = share_from;
  finish_range(selection, block, start, place, depth);
}

static NEVER_INLINE void materialize_shared(Selection *selection, NodeId user, uint32_t index,
                                            unsigned depth) {
  Function *function = selection->function;
  NodeId value = node_operand(function, user, index);
  Made *made = value < selection->made_count ? &selection->made[value] : NULL;
  if (made && made->run == selection->run && node_at(function, made->value)->block) {
    graph_set_operand(function, user, index, made->value);
    return;
  }
  materialize(selection, user, index, user, depth);
  if (made) *made = (Made){node_operand(function, user, index), selection->run};
}

static inline bool takes_as_it_is(const OperandInfo *operand, Opcode op) {
  if (op == OP_UNDEF) return true;
  if (op == OP_FRAME_SLOT) return operand->accepts & ACCEPTS_FRAME;
  return !opcode_is_constant(op) && operand->accepts & ACCEPTS_SYMBOL;
}

static inline bool is_attached(const Function *function, NodeId node) {
  return type_kind(node_type(function, node)) >= KIND_OPERAND;
}

static void gather_attached(Function *function, NodeId user);

static inline void gather_one(Function *function, NodeId user, NodeId operand) {
  const Node *record = node_at(function, operand);
  if (UNLIKELY(record->use_count != 1))
    function_fail(function, "the result of $%s must have exactly one user",
                  describe_opcode(function, record->op));
  if (UNLIKELY(node_next(function, operand) != user)) {
    graph_insert_before(function, user);
    graph_move(function, operand);
  }
  gather_attached(function, operand);
}

static void gather_attached(Function *function, NodeId user) {
  const Node *nodes = function->nodes.items;
  const Use *use = &function->uses.items[nodes[user].first];
  for (const Use *end = use + nodes[user].count; use < end; use++)
    if (type_kind(nodes[use->value].type) >= KIND_OPERAND) gather_one(function, user, use->value);
}

static NEVER_INLINE void finish_site(Selection *selection, NodeId site) {
  Function *function = selection->function;
  const Register *registers =
      function->frame->sites.items[node_at(function, site)->attribute].registers;
  for (uint32_t i = 0; i < node_at(function, site)->count; i++) {
    Opcode op = node_op(function, node_operand(function, site, i));
    bool may_stay = op == OP_GLOBAL_ADDRESS || node_op(function, site) == OP_ABI_ASSEMBLY;
    if (opcode_is_floating(op) && !(may_stay && registers[i] == NO_REGISTER))
      materialize(selection, site, i, site, 0);
  }
  selection->run++;
  function->share_from = function->places[site].position + 1;
}

static ALWAYS_INLINE void finish_node(Selection *selection, NodeId node, unsigned depth) {
  Function *function = selection->function;
  Node *record = node_at(function, node);
  if (!opcode_is_selected(record->op)) {
    if (opcode_is_site(record->op)) finish_site(selection, node);
    return;
  }
  const InstructionInfo *info = &selection->instructions[record->op - OP_COUNT];
  if (UNLIKELY(info->replacement) &&
      !(selection->instructions[info->replacement - OP_COUNT].needs & ~selection->features))
    record->op = info->replacement;
  UseId first = record->first;
  bool has_attached = false;
  for (uint32_t i = 0, count = info->operand_count; i < count; i++) {
    const OperandInfo *operand = &info->operands[i];
    has_attached |= operand->kind >= OPERAND_BUNDLE;
    if (operand->kind != OPERAND_REGISTER) continue;
    Opcode op = node_op(function, function->uses.items[first + i].value);
    if (UNLIKELY(opcode_is_floating(op)) && !takes_as_it_is(operand, op))
      materialize_shared(selection, node, i, depth);
  }
  if (type_kind(info->result) >= KIND_OPERAND) return;
  if (has_attached)
    gather_attached(function, node);
  else if (!depth && !(info->properties & INSTRUCTION_REMATERIALIZABLE))
    graph_simplify(function, node);
}

/* Finishes the nodes after `start` and before `end`. A 0 stands for that end of the block. */
static void finish_range(Selection *selection, BlockId block, NodeId start, NodeId end,
                         unsigned depth) {
  Function *function = selection->function;
  NodeId node = start ? node_next(function, start) : block_at(function, block)->first;
  for (; node != end; node = node_next(function, node)) finish_node(selection, node, depth);
}

/* Not any bits will do for an undefined value of a type that registers hold extended. */
static void define_operand(const Selection *selection, NodeId phi, uint32_t index) {
  Function *function = selection->function;
  NodeId value = node_operand(function, phi, index);
  Opcode op = node_op(function, value);
  Type type = node_type(function, value);
  if ((op == OP_UNDEF || op == OP_POISON) &&
      selection->target->tables->extended_types >> simple_type(type) & 1)
    graph_set_operand(function, phi, index, graph_constant(function, type, 0));
}

/* Gives each floating operand of the successors' phis a value of its own, which can then take the
   phi's register. It goes before the terminator and what is attached to that. */
static void finish_edges(Selection *selection, BlockId block) {
  Function *function = selection->function;
  NodeId place = block_at(function, block)->last;
  while (is_attached(function, node_previous(function, place)))
    place = node_previous(function, place);
  for (uint32_t i = 0; i < block_at(function, block)->successors.count; i++) {
    Edge edge = block_at(function, block)->successors.items[i];
    FOR_EACH_NODE(function, edge.block, phi) {
      if (node_op(function, phi) != OP_PHI) break;
      if (!node_is_floating(function, node_operand(function, phi, edge.index))) continue;
      define_operand(selection, phi, edge.index);
      selection->run++;
      materialize(selection, phi, edge.index, place, 0);
    }
  }
}

static bool leads_to_change(const Function *function, BlockId block, const bool *changed) {
  const EdgeList *edges = &block_at(function, block)->successors;
  for (uint32_t i = 0; i < edges->count; i++)
    if (changed[edges->items[i].block]) return true;
  return changed[block];
}

void select_function(Matcher *matcher, Function *function, Arena *temporary, const bool *changed) {
  Selection selection = {
      .matcher = matcher, .function = function, .target = function->module->target};
  selection.instructions = selection.target->tables->instructions;
  selection.features = function_features(function);
  index_enter_selection(matcher, selection.features);
  selection.budget = BUDGET_BASE + (uint64_t)BUDGET_PER_NODE * function->uses.count;
  cfg_analyze(function);
  graph_sweep(function);
  function->share_from = SHARE_NOTHING;
  for (uint32_t rank = function->order.count; rank--;)
    if (!changed || changed[function->order.items[rank]])
      select_range(&selection, function->order.items[rank], 0, 0);

  selection.made_count = function->nodes.count;
  selection.made = ARENA_ZEROED(temporary, Made, selection.made_count);
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    selection.run++;
    function->share_from = 0;
    if (!changed || changed[block]) finish_range(&selection, block, 0, 0, 0);
    if (!changed || leads_to_change(function, block, changed)) finish_edges(&selection, block);
  }
  graph_sweep(function);
}
