/* Threads jumps through empty blocks, and orders the rest.

   A block is ready once all that lead forward to it are placed. The likeliest ready successor comes
   next, and of equals the first in the source. A loop is finished before anything outside it, and
   cold blocks come last. Then each loop is rotated, so that it ends in a conditional branch. */
#include "core/allocate/layout.h"

static const float rare = 0.3F;

typedef struct Spot {
  uint32_t forward;        /* The block that stands for it once empty ones are skipped. */
  uint32_t waiting;        /* Edges from earlier blocks that are yet to be placed. */
  uint32_t previous, next; /* In the layout. Until then, `next` links the ready blocks of a loop. */
  uint32_t ready;          /* For a header: the first ready block of its loop. */
  uint32_t outer;          /* For a header: that of the loop around it, when it was placed. */
  uint32_t last;           /* For a header: the last block that was placed in its loop. */
  float usual; /* The frequency of the function's entry, or of the case that it is in. */
  bool placed, reached;
} Spot;

typedef struct Layout {
  Flow *flow;
  Spot *spots; /* The last one stands for the whole function, as a loop and as the list's head. */
  uint32_t root, count;
} Layout;

static bool is_pinned(const Flow *flow, const FlowBlock *block) {
  return block->label < flow->function->blocks.count &&
         (block->label == ENTRY_BLOCK || block_at(flow->function, block->label)->address_taken);
}

static bool is_empty(const FlowBlock *block) {
  return block->first == block->end && block->exit == EXIT_JUMP;
}

/* A cycle of empty blocks keeps one of them. */
static uint32_t destination(Layout *layout, uint32_t index) {
  Spot *spots = layout->spots;
  const FlowBlock *blocks = layout->flow->blocks;
  uint32_t end = index;
  for (; spots[end].forward == NO_BLOCK; end = blocks[end].successors[0]) {
    spots[end].forward = end;
    if (!is_empty(&blocks[end])) break;
  }
  uint32_t result = spots[end].forward;
  for (; index != end; index = blocks[index].successors[0]) spots[index].forward = result;
  return result;
}

/* Edges lead forward through an empty latch too, so order is judged before they are threaded. */
static void thread_jumps(Layout *layout) {
  Flow *flow = layout->flow;
  for (uint32_t index = 0; index < flow->count; index++) destination(layout, index);
  layout->spots[0].usual = 1;
  for (uint32_t index = 0; index < flow->count; index++) {
    FlowBlock *block = &flow->blocks[index];
    layout->spots[index].reached = layout->spots[index].forward == index || is_pinned(flow, block);
    if (!layout->spots[index].reached) continue;
    for (uint32_t i = 0; i < block->successor_count; i++) {
      uint32_t to = block->successors[i] = layout->spots[block->successors[i]].forward;
      float usual =
          block->exit == EXIT_INDIRECT ? flow->blocks[to].frequency : layout->spots[index].usual;
      if (to > index && usual > layout->spots[to].usual) layout->spots[to].usual = usual;
      if (to > index && (!block->cold || flow->blocks[to].cold)) layout->spots[to].waiting++;
    }
    if (block->exit == EXIT_BRANCH && block->successors[0] == block->successors[1]) {
      layout->spots[block->successors[1]].waiting -=
          block->successors[1] > index && (!block->cold || flow->blocks[block->successors[1]].cold);
      block->exit = EXIT_JUMP;
      block->successor_count = 1;
      block->end--;
    }
  }
}

static void link_after(Layout *layout, uint32_t first, uint32_t last, uint32_t before) {
  Spot *spots = layout->spots;
  uint32_t after = spots[before].next;
  spots[before].next = first;
  spots[first].previous = before;
  spots[last].next = after;
  spots[after].previous = last;
}

/* The loop whose body has to place the block: for a header, the one around its own. A loop whose
   header is not placed, or that is finished, leaves that to the current one. */
static uint32_t region_of(const Layout *layout, uint32_t index, uint32_t current) {
  const Flow *flow = layout->flow;
  uint32_t loop = flow->blocks[index].loop;
  if (loop == index) {
    BlockId outer = block_at(flow->function, flow->blocks[index].source)->outer_loop;
    loop = outer ? flow->index_of[outer] : NO_BLOCK;
  }
  if (loop == NO_BLOCK) return layout->root;
  return layout->spots[loop].placed && layout->spots[loop].last == NO_BLOCK ? loop : current;
}

static bool prefers_second(const FlowBlock *blocks, const FlowBlock *block) {
  if (block->first_share > 0.55F || block->first_share < 0.45F) return block->first_share < 0.5F;
  return blocks[block->successors[1]].source < blocks[block->successors[0]].source;
}

static void make_ready(Layout *layout, uint32_t index, uint32_t current) {
  Spot *region = &layout->spots[region_of(layout, index, current)];
  layout->spots[index].next = region->ready;
  region->ready = index;
}

static void release_successors(Layout *layout, uint32_t index, uint32_t current) {
  const FlowBlock *blocks = layout->flow->blocks, *block = &blocks[index];
  const uint32_t *successors = block->successors;
  bool second_first = block->exit == EXIT_BRANCH && prefers_second(blocks, block);
  for (uint32_t i = block->successor_count; i--;) {
    uint32_t to = successors[i ^ second_first];
    if (to <= index || (block->cold && !blocks[to].cold)) continue;
    if (!--layout->spots[to].waiting && blocks[to].cold == block->cold && !layout->spots[to].placed)
      make_ready(layout, to, current);
  }
}

/* Places the block, and all that becomes ready through it. */
static void place_from(Layout *layout, uint32_t index) {
  Spot *spots = layout->spots;
  for (uint32_t current = layout->root; index != NO_BLOCK;) {
    link_after(layout, index, index, spots[layout->root].previous);
    spots[index].placed = true;
    layout->count++;
    if (layout->flow->blocks[index].loop == index) {
      spots[index].outer = current;
      current = index;
    }
    release_successors(layout, index, current);
    for (; spots[current].ready == NO_BLOCK && current != layout->root;
         current = spots[current].outer)
      spots[current].last = index;
    index = spots[current].ready;
    if (index != NO_BLOCK) spots[current].ready = spots[index].next;
  }
}

static bool leads_to(const FlowBlock *block, uint32_t to) {
  return block->exit == EXIT_JUMP ? block->successors[0] == to
                                  : block->exit == EXIT_BRANCH &&
                                        (block->successors[0] == to || block->successors[1] == to);
}

/* A loop that ends in a jump to its header gets a new top: the block after its last test that runs
   on every trip, or else the last block alone if nothing falls into that. Returns the top. */
static uint32_t rotate(Layout *layout, uint32_t header) {
  enum { REACH = 16 };
  Spot *spots = layout->spots;
  const FlowBlock *blocks = layout->flow->blocks;
  uint32_t last = spots[header].last, top = last;
  if (last == header || blocks[last].exit != EXIT_JUMP || blocks[last].successors[0] != header)
    return header;
  for (unsigned moved = 0;; moved++) {
    if (top == header || top == 0 || moved == REACH) return header;
    const FlowBlock *before = &blocks[spots[top].previous];
    if (!leads_to(before, top) && before->loop == header && blocks[top].loop == header) break;
    if (before->exit == EXIT_BRANCH && before->loop == header && leads_to(before, spots[last].next))
      break;
    top = spots[top].previous;
  }
  spots[spots[top].previous].next = spots[last].next;
  spots[spots[last].next].previous = spots[top].previous;
  link_after(layout, top, last, spots[header].previous);
  return top;
}

static void write_blocks(const Layout *layout, const MachineInstruction *code, const bool *aligned,
                         MachineFunction *machine) {
  const Flow *flow = layout->flow;
  Function *function = flow->function;
  MachineBlock *blocks = ARENA_ARRAY(function->scratch, MachineBlock, layout->count);
  uint32_t count = 0;
  for (uint32_t at = layout->spots[layout->root].next; at != layout->root;
       at = layout->spots[at].next) {
    FlowBlock *block = &flow->blocks[at];
    for (uint32_t i = 0; i < block->successor_count; i++)
      block->successors[i] = flow->blocks[block->successors[i]].label;
    Heat heat = block->cold                                         ? HEAT_COLD
                : block->frequency < rare * layout->spots[at].usual ? HEAT_RARE
                                                                    : HEAT_HOT;
    blocks[count++] = (MachineBlock){.instructions = code + block->first,
                                     .count = block->end - block->first,
                                     .label = block->label,
                                     .exit = block->exit,
                                     .heat = heat,
                                     .has_table = block->exit == EXIT_INDIRECT &&
                                                  !block_at(function, block->source)->computes_jump,
                                     .hot_loop_head = aligned[at],
                                     .second_likelier = block->first_share < 0.5F,
                                     .targets = block->successors,
                                     .target_count = block->successor_count};
  }

  machine->blocks = blocks;
  machine->block_count = count;
  machine->label_count = flow->label_count;
}

void layout_blocks(Flow *flow, const MachineInstruction *code, MachineFunction *machine) {
  Arena *arena = flow->function->scratch;
  Layout layout = {flow, ARENA_ARRAY(arena, Spot, flow->count + 1), flow->count, 0};
  Spot *spots = layout.spots;
  for (uint32_t index = 0; index <= flow->count; index++)
    spots[index] = (Spot){.forward = NO_BLOCK, .ready = NO_BLOCK, .last = NO_BLOCK};
  spots[layout.root].previous = spots[layout.root].next = layout.root;
  thread_jumps(&layout);
  for (unsigned cold = 0; cold < 2; cold++)
    for (uint32_t index = 0; index < flow->count; index++)
      if (spots[index].reached && !spots[index].placed && flow->blocks[index].cold == cold)
        place_from(&layout, index);

  bool *aligned = ARENA_ZEROED(arena, bool, flow->count);
  bool *has_inner = ARENA_ZEROED(arena, bool, flow->count + 1);
  for (uint32_t index = flow->count; index--;) {
    if (flow->blocks[index].loop != index || !spots[index].placed) continue;
    has_inner[spots[index].outer] = true;
    uint32_t top = rotate(&layout, index);
    aligned[top] =
        !has_inner[index] && !flow->blocks[index].cold && flow->blocks[index].frequency > 2;
  }
  write_blocks(&layout, code, aligned, machine);
}
