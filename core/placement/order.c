/* Threads jumps through empty blocks, and orders the rest. They come in reverse postorder.

   A block is ready once all that lead forward to it are placed. The likeliest ready successor comes
   next, and of equals the first in the source. A loop is finished before anything outside it, and
   cold blocks come last. Then each loop is rotated, so that it ends in a conditional branch. */
#include "core/placement/placement.h"

enum {
  LEAST_BIAS, /* Successors count as equals if neither's share is further than this from a half. */
  RARE_SHARE, /* A block is rare if it runs on less than this share of the ways through the
                 function. */
  LONGEST_ROTATION, /* To rotate a loop, at most this many blocks move. */
  JUNCTION_JUMPS,   /* A loop's test moves to its top if so many jumps lead to it. */
  ALIGNED_FREQUENCY /* An innermost loop is aligned if it goes round more often than this for each
                       call. */
};

enum { NO_BLOCK = INT32_MAX };

/* Blocks name each other by their index in the old order. */
typedef struct BlockState {
  uint32_t forward;        /* The block that stands for it once empty ones are skipped. */
  uint32_t loop;           /* The header of the innermost loop around it, or `NO_BLOCK`. */
  uint32_t waiting;        /* Edges from earlier blocks that are yet to be placed. */
  uint32_t jumps;          /* Those of them that were unconditional. */
  uint32_t previous, next; /* In the layout. Until then, `next` links the ready blocks of a loop. */
  uint32_t ready;          /* For a header: the first ready block of its loop. */
  uint32_t outer;          /* For a header: that of the loop around it, when it was placed. */
  uint32_t last;           /* For a header: the last block that was placed in its loop. */
  float usual; /* The frequency of the function's entry, or of the case that it is in. */
  bool placed, reached, has_inner_loop;
} BlockState;

typedef struct Layout {
  const Function *function;
  const double *settings;
  MachineBlock *blocks;
  BlockState *states; /* `root` stands for the whole function, as a loop and as the list's head. */
  uint32_t *of_label, *of_source;
  uint32_t root, placed_count;
} Layout;

static bool is_cold(const Layout *layout, uint32_t index) {
  return layout->blocks[index].heat == HEAT_COLD;
}

/* Once jumps are threaded. */
static uint32_t successor(const Layout *layout, const MachineBlock *block, uint32_t number) {
  return layout->states[layout->of_label[block->targets[number]]].forward;
}

/* A cycle of empty blocks keeps one of them. */
static void thread_jumps(Layout *layout, uint32_t index) {
  BlockState *states = layout->states;
  uint32_t end = index;
  while (states[end].forward == NO_BLOCK) {
    states[end].forward = end;
    if (machine_only_jumps(&layout->blocks[end]))
      end = layout->of_label[layout->blocks[end].targets[0]];
  }
  for (; index != end; index = layout->of_label[layout->blocks[index].targets[0]])
    states[index].forward = states[end].forward;
}

/* Whether the second block has to wait until the first is placed. */
static bool holds_back(const Layout *layout, uint32_t from, uint32_t to) {
  return to > from && (!is_cold(layout, from) || is_cold(layout, to));
}

static void survey_edges(Layout *layout, uint32_t index) {
  const MachineBlock *block = &layout->blocks[index];
  BlockState *states = layout->states;
  states[index].reached =
      states[index].forward == index || machine_label_is_pinned(layout->function, block->label);
  for (uint32_t i = 0; states[index].reached && i < block->target_count; i++) {
    uint32_t to = successor(layout, block, i);
    float usual = block->exit == EXIT_INDIRECT ? layout->blocks[to].frequency : states[index].usual;
    if (to > index && usual > states[to].usual) states[to].usual = usual;
    if (!holds_back(layout, index, to)) continue;
    states[to].waiting++;
    states[to].jumps += block->exit == EXIT_JUMP;
  }
}

static void link_after(Layout *layout, uint32_t first, uint32_t last, uint32_t before) {
  BlockState *states = layout->states;
  uint32_t after = states[before].next;
  states[before].next = first;
  states[first].previous = before;
  states[last].next = after;
  states[after].previous = last;
}

/* The loop whose body has to place the block: for a header, the one around its own. A loop whose
   header is not placed, or that is finished, leaves that to the current one. */
static uint32_t region_of(const Layout *layout, uint32_t index, uint32_t current) {
  uint32_t loop = layout->states[index].loop;
  if (loop == index)
    loop = layout->of_source[block_at(layout->function, layout->blocks[index].source)->outer_loop];
  if (loop == NO_BLOCK) return layout->root;
  return layout->states[loop].placed && layout->states[loop].last == NO_BLOCK ? loop : current;
}

static bool prefers_second(const Layout *layout, const MachineBlock *block) {
  float bias = (float)layout->settings[LEAST_BIAS];
  if (block->first_share > 0.5F + bias || block->first_share < 0.5F - bias)
    return block->second_likelier;
  return layout->blocks[successor(layout, block, 1)].source <
         layout->blocks[successor(layout, block, 0)].source;
}

static void make_ready(Layout *layout, uint32_t index, uint32_t current) {
  BlockState *region = &layout->states[region_of(layout, index, current)];
  layout->states[index].next = region->ready;
  region->ready = index;
}

/* The successor that is made ready last is placed first. */
static void release_successors(Layout *layout, uint32_t index, uint32_t current) {
  const MachineBlock *block = &layout->blocks[index];
  bool second_first = block->exit == EXIT_BRANCH && prefers_second(layout, block);
  for (uint32_t i = block->target_count; i--;) {
    uint32_t to = successor(layout, block, second_first ? 1 - i : i);
    if (!holds_back(layout, index, to)) continue;
    BlockState *state = &layout->states[to];
    state->waiting--;
    if (!state->waiting && !state->placed && is_cold(layout, to) == is_cold(layout, index))
      make_ready(layout, to, current);
  }
}

/* Places the block, and all that becomes ready through it. */
static void place_from(Layout *layout, uint32_t index) {
  BlockState *states = layout->states;
  for (uint32_t current = layout->root; index != NO_BLOCK;) {
    link_after(layout, index, index, states[layout->root].previous);
    states[index].placed = true;
    layout->placed_count++;
    if (states[index].loop == index) {
      states[index].outer = current;
      states[current].has_inner_loop = true;
      current = index;
    }
    release_successors(layout, index, current);
    while (states[current].ready == NO_BLOCK && current != layout->root) {
      states[current].last = index;
      current = states[current].outer;
    }
    index = states[current].ready;
    if (index != NO_BLOCK) states[current].ready = states[index].next;
  }
}

static bool leads_to(const Layout *layout, uint32_t from, uint32_t to) {
  const MachineBlock *block = &layout->blocks[from];
  for (uint32_t i = 0; block->exit != EXIT_INDIRECT && i < block->target_count; i++)
    if (successor(layout, block, i) == to) return true;
  return false;
}

/* For a loop that ends in a jump to its header: the block after its last test that runs on every
   trip, or else the last block alone if nothing falls into that; or else the header. */
static uint32_t top_after_test(const Layout *layout, uint32_t header) {
  const BlockState *states = layout->states;
  uint32_t last = states[header].last, top = last;
  for (unsigned moved = 0;; moved++) {
    if (top == header || top == 0 || moved >= layout->settings[LONGEST_ROTATION]) return header;
    uint32_t before = states[top].previous;
    if (states[before].loop == header) {
      if (!leads_to(layout, before, top) && states[top].loop == header) return top;
      if (layout->blocks[before].exit == EXIT_BRANCH && leads_to(layout, before, states[last].next))
        return top;
    }
    top = before;
  }
}

/* Whether nearly every way to the last block is a jump, as from the cases of an interpreter. Those
   need no second one if it falls into the header. */
static bool ends_in_junction(const Layout *layout, uint32_t header) {
  uint32_t last = layout->states[header].last, before = layout->states[last].previous;
  return last != header && layout->states[last].loop == header &&
         layout->states[last].jumps >= layout->settings[JUNCTION_JUMPS] &&
         layout->blocks[before].frequency <
             layout->settings[RARE_SHARE] * layout->blocks[last].frequency;
}

/* Moves the end of a loop to its top, where that saves a jump on each trip. Returns the top. */
static uint32_t rotate(Layout *layout, uint32_t header) {
  BlockState *states = layout->states;
  uint32_t last = states[header].last, top = header;
  if (!leads_to(layout, last, header)) return header;
  if (layout->blocks[last].exit == EXIT_JUMP)
    top = top_after_test(layout, header);
  else if (layout->blocks[last].exit == EXIT_BRANCH && ends_in_junction(layout, header))
    top = last;
  if (top == header) return header;
  states[states[top].previous].next = states[last].next;
  states[states[last].next].previous = states[top].previous;
  link_after(layout, top, last, states[header].previous);
  return top;
}

static void write_blocks(const Layout *layout, MachineFunction *machine) {
  const BlockState *states = layout->states;
  float rare = (float)layout->settings[RARE_SHARE];
  machine->blocks = ARENA_ARRAY(layout->function->scratch, MachineBlock, layout->placed_count);
  machine->block_count = 0;
  for (uint32_t at = states[layout->root].next; at != layout->root; at = states[at].next) {
    MachineBlock *block = &machine->blocks[machine->block_count++];
    *block = layout->blocks[at];
    for (uint32_t i = 0; i < block->target_count; i++)
      block->targets[i] = layout->blocks[successor(layout, block, i)].label;
    if (block->heat == HEAT_HOT && block->frequency < rare * states[at].usual)
      block->heat = HEAT_RARE;
  }
}

static Layout begin_layout(const MachineFunction *machine, const double *settings) {
  const Function *function = machine->function;
  uint32_t count = machine->block_count;
  Layout layout = {.function = function,
                   .settings = settings,
                   .blocks = machine->blocks,
                   .states = ARENA_ARRAY(function->scratch, BlockState, count + 1),
                   .of_label = ARENA_ARRAY(function->scratch, uint32_t, machine->label_count),
                   .of_source = ARENA_ARRAY(function->scratch, uint32_t, function->blocks.count),
                   .root = count};
  for (BlockId id = 0; id < function->blocks.count; id++) layout.of_source[id] = NO_BLOCK;
  /* The block on an edge comes after the one whose source it shares. */
  for (uint32_t index = count; index--;) {
    layout.of_label[layout.blocks[index].label] = index;
    layout.of_source[layout.blocks[index].source] = index;
  }
  for (uint32_t index = 0; index < count; index++)
    layout.states[index] = (BlockState){.forward = NO_BLOCK,
                                        .loop = layout.of_source[layout.blocks[index].loop],
                                        .ready = NO_BLOCK,
                                        .last = NO_BLOCK};
  layout.states[0].usual = 1;
  layout.states[count] =
      (BlockState){.loop = NO_BLOCK, .previous = count, .next = count, .ready = NO_BLOCK};
  return layout;
}

static void order_blocks(const PassRun *pass, MachineFunction *machine) {
  if (machine->block_count == 1 || !pass_fires(pass, 0)) return;
  Layout layout = begin_layout(machine, pass->settings);
  const BlockState *states = layout.states;
  uint32_t count = machine->block_count;
  for (uint32_t index = 0; index < count; index++) thread_jumps(&layout, index);
  for (uint32_t index = 0; index < count; index++) survey_edges(&layout, index);
  for (unsigned cold = 0; cold < 2; cold++)
    for (uint32_t index = 0; index < count; index++)
      if (states[index].reached && !states[index].placed && is_cold(&layout, index) == cold)
        place_from(&layout, index);
  for (uint32_t index = count; index--;) {
    if (states[index].loop != index || !states[index].placed) continue;
    uint32_t top = rotate(&layout, index);
    layout.blocks[top].hot_loop_head =
        !states[index].has_inner_loop && !is_cold(&layout, index) &&
        layout.blocks[index].frequency > pass->settings[ALIGNED_FREQUENCY];
  }
  write_blocks(&layout, machine);
}

static void run(const PassRun *pass) { placement_rearrange(pass, "order_blocks", order_blocks); }

const Builtin builtin_order_blocks = {
    "order_blocks", run, FORM_ALLOCATED, FORM_ALLOCATED,
    .settings = {[LEAST_BIAS] = {"least_bias", 0, 0.5},
                 [RARE_SHARE] = {"rare_share", 0, 1},
                 [LONGEST_ROTATION] = {"longest_rotation", 0, 100},
                 [JUNCTION_JUMPS] = {"junction_jumps", 1, 1e12},
                 [ALIGNED_FREQUENCY] = {"aligned_frequency", 0, 1e12}}};
