/* Loop rotation. A loop that tests at its top gets a copy of that test in front:

       while (c) body      =>      if (c) do body while (c)

   Whatever is put before the loop then runs only if the body does, so a load may be hoisted. */
#include "core/analysis/cost.h"
#include "core/graph/cfg.h"
#include "core/optimize/optimize.h"
#include "core/transform/copy.h"

enum { SETTING_SIZE };

/* A way out that gives up, as a failed check does, is not how the loop ends. */
static bool ends_loop(const Function *function, BlockId header, BlockId id) {
  const Block *block = block_at(function, id);
  for (uint32_t i = 0; node_op(function, block->last) == OP_BR && i < 2; i++) {
    BlockId next = block->successors.items[i].block;
    if (!cfg_loop_contains(function, header, next) &&
        node_op(function, block_at(function, next)->last) != OP_UNREACHABLE)
      return true;
  }
  return false;
}

static bool is_candidate(const PassRun *pass, BlockId header) {
  const Function *function = pass->function;
  const Block *block = block_at(function, header);
  if (block->loop != header || !ends_loop(function, header, header)) return false;
  for (uint32_t i = 0; i < block->predecessors.count; i++) {
    BlockId latch = block->predecessors.items[i].block;
    if (cfg_dominates(function, header, latch) && ends_loop(function, header, latch)) return false;
  }
  return size_to_copy(function, header) <= pass->settings[SETTING_SIZE];
}

typedef struct Rotation {
  BlockId header, preheader;
  uint32_t onward; /* The successor that is in the loop. */
} Rotation;

/* The body's first block becomes the header, so it must not be that of an inner loop. */
static void rotate(Copier *copier, Rotation loop) {
  Function *function = copier->to;
  BlockId body = block_at(function, loop.header)->successors.items[loop.onward].block;
  if (block_at(function, body)->predecessors.count > 1)
    cfg_split_edge(function, loop.header, loop.onward);
  clone_blocks(copier, &loop.header, 1);
  clone_redirect(function, (Edge){loop.preheader, 0}, copier_block(copier, loop.header));
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  cfg_analyze(function);
  graph_sweep(function);
  LIST(Rotation) loops = {0};
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId header = function->order.items[rank];
    if (!is_candidate(pass, header)) continue;
    BlockId first = block_at(function, header)->successors.items[0].block;
    Rotation loop = {header, 0, !cfg_loop_contains(function, header, first)};
    if (pass_fires(pass, block_at(function, header)->last))
      LIST_PUSH(function->scratch, loops, loop);
  }
  if (!loops.count) return;
  for (uint32_t i = 0; i < loops.count; i++)
    loops.items[i].preheader = cfg_preheader(function, loops.items[i].header);
  Copier copier = {.to = function};
  for (uint32_t i = 0; i < loops.count; i++)
    if (loops.items[i].preheader) rotate(&copier, loops.items[i]);
  clone_finish(&copier);
}

const Builtin builtin_rotate_loops = {"rotate_loops", run, FORM_GENERIC, FORM_GENERIC,
                                      .settings = {{"size", 0, 1000}}};
