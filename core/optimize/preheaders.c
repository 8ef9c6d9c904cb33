/* Gives each loop a preheader: one block through which it is entered, and which leads nowhere else.
   What is put there runs exactly when the loop is about to. */
#include "core/graph/cfg.h"
#include "core/optimize/optimize.h"

/* The edges from outside into a header. Dominance must be asked before any edge is changed. */
typedef struct Entries {
  BlockId header;
  EdgeList edges;
} Entries;

/* Gives no edges if it has a preheader, or cannot have one: a computed jump names its target. */
static Entries find_entries(Function *function, BlockId header) {
  Entries entries = {.header = header};
  const EdgeList *edges = &block_at(function, header)->predecessors;
  bool only_jumps = true;
  for (uint32_t i = 0; i < edges->count; i++) {
    if (cfg_dominates(function, header, edges->items[i].block)) continue;
    Opcode op = node_op(function, block_at(function, edges->items[i].block)->last);
    if (op != OP_JUMP && op != OP_BR && op != OP_SWITCH) return (Entries){0};
    only_jumps &= op == OP_JUMP;
    LIST_PUSH(function->scratch, entries.edges, edges->items[i]);
  }
  return only_jumps && entries.edges.count == 1 ? (Entries){0} : entries;
}

/* What a phi of the header gets from outside, as a value of the preheader. */
static NodeId entering_value(Function *function, const Entries *entries, NodeId phi,
                             BlockId preheader) {
  uint32_t count = entries->edges.count;
  NodeId value = count > 1 ? graph_phi(function, preheader, node_type(function, phi), count) : 0;
  for (uint32_t i = 0; i < count; i++) {
    Edge from = entries->edges.items[i];
    uint32_t index = block_at(function, from.block)->successors.items[from.index].index;
    if (count == 1) return node_operand(function, phi, index);
    graph_set_operand(function, value, i, node_operand(function, phi, index));
  }
  return value;
}

static void add_preheader(Function *function, const Entries *entries) {
  BlockId preheader = cfg_add_block(function);
  block_at(function, preheader)->cold = block_at(function, entries->header)->cold;
  graph_insert_at_end(function, preheader);
  graph_append(function, &(Draft){.op = OP_JUMP});
  cfg_add_edge(function, preheader, entries->header);
  FOR_EACH_NODE(function, entries->header, phi) {
    if (node_op(function, phi) != OP_PHI) break;
    graph_add_operand(function, phi, entering_value(function, entries, phi, preheader));
  }
  /* The new edge, being the last, takes the place of the one that is removed. */
  for (uint32_t i = 0; i < entries->edges.count; i++) {
    cfg_add_edge(function, entries->edges.items[i].block, preheader);
    cfg_remove_edge(function, entries->edges.items[i].block, entries->edges.items[i].index);
  }
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  LIST(Entries) loops = {0};
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    if (block_at(function, block)->loop != block) continue;
    Entries entries = find_entries(function, block);
    if (entries.edges.count) LIST_PUSH(function->scratch, loops, entries);
  }
  for (uint32_t i = 0; i < loops.count; i++)
    if (pass_fires(pass, 0)) add_preheader(function, &loops.items[i]);
}

const Builtin builtin_add_preheaders = {"add_preheaders", run, FORM_GENERIC, FORM_GENERIC,
                                        .settings = {{0}}};
