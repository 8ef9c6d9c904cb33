/* The stack protector, and alignments beyond that of the stack. */
#include "core/graph/access.h"
#include "core/graph/builtin.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/lower.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include <string.h>

enum { STACK_ALIGNMENT_LOG2 = 4, ODDS_OF_INTACT_CANARY = 1 << 20 };

static void insert_after_parameters(Function *function) {
  NodeId first = block_at(function, ENTRY_BLOCK)->first;
  while (node_op(function, first) == OP_PARAMETER) first = node_next(function, first);
  graph_insert_before(function, first);
}

/* How much room rounding up an address with the stack's alignment can waste. */
static int64_t slack(unsigned alignment_log2) {
  return ((int64_t)1 << alignment_log2) - (1 << STACK_ALIGNMENT_LOG2);
}

static NodeId round_up(Function *function, NodeId address, unsigned alignment_log2) {
  return graph_binary_constant(function, OP_BAND,
                               graph_offset(function, address, slack(alignment_log2)),
                               -((int64_t)1 << alignment_log2));
}

/* Puts the over-aligned locals of one exposure into a larger slot, the most aligned first, and
   gives the address of each. */
static void gather_aligned(Function *function, Exposure exposure, uint64_t alignments,
                           NodeId *aligned) {
  uint32_t slot_count = function->slots.count;
  unsigned most = bit_length(alignments) - 1;
  uint32_t area = graph_add_slot(function, SLOT_LOCAL, 0, STACK_ALIGNMENT_LOG2, 0);
  NodeId start = round_up(function, graph_frame_slot(function, area), most);
  uint64_t end = 0;
  for (unsigned alignment_log2 = most; alignment_log2 > STACK_ALIGNMENT_LOG2; alignment_log2--) {
    for (uint32_t index = 0; alignments >> alignment_log2 & 1 && index < slot_count; index++) {
      Slot *slot = &function->slots.items[index];
      if (slot->kind != SLOT_LOCAL || slot->alignment_log2 != alignment_log2 ||
          slot->exposure != exposure)
        continue;
      uint64_t offset = align_up(end, (uint64_t)1 << alignment_log2);
      end = offset + slot->size;
      slot->kind = SLOT_UNUSED;
      aligned[index] = offset ? graph_offset(function, start, (int64_t)offset) : start;
    }
  }
  function->slots.items[area].size = end + (uint64_t)slack(most);
  function->slots.items[area].exposure = (uint8_t)exposure;
}

/* Over-aligned slots lie somewhere inside a larger one, so no frame is realigned for them. */
void lower_aligned_slots(Function *function) {
  uint32_t node_count = function->nodes.count;
  uint64_t alignments[EXPOSURE_COUNT] = {0};
  for (uint32_t index = 0; index < function->slots.count; index++) {
    const Slot *slot = &function->slots.items[index];
    if (slot->kind == SLOT_LOCAL && slot->alignment_log2 > STACK_ALIGNMENT_LOG2)
      alignments[slot->exposure] |= (uint64_t)1 << slot->alignment_log2;
  }
  NodeId *aligned = NULL;
  for (Exposure exposure = 0; exposure < EXPOSURE_COUNT; exposure++) {
    if (!alignments[exposure]) continue;
    if (!aligned) aligned = ARENA_ZEROED(function->scratch, NodeId, function->slots.count);
    insert_after_parameters(function);
    gather_aligned(function, exposure, alignments[exposure], aligned);
  }
  for (NodeId id = 1; aligned && id < node_count; id++) {
    if (node_op(function, id) == OP_DEAD) continue;
    for (uint32_t index = 0; index < node_at(function, id)->count; index++) {
      const Node *value = node_at(function, node_operand(function, id, index));
      if (value->op == OP_FRAME_SLOT && aligned[value->attribute])
        graph_set_operand(function, id, index, aligned[value->attribute]);
    }
  }
}

void lower_aligned_alloca(Function *function, NodeId node) {
  uint32_t access = node_at(function, node)->attribute;
  unsigned alignment_log2 = access_alignment_log2(access);
  if (alignment_log2 <= STACK_ALIGNMENT_LOG2) return;
  graph_insert_before(function, node);
  NodeId size = graph_binary_constant(function, OP_ADD, node_operand(function, node, 0),
                                      slack(alignment_log2));
  access = access_make(access_bits(access), STACK_ALIGNMENT_LOG2, ORDERING_NONE);
  NodeId larger =
      graph_append(function, &(Draft){OP_DYNAMIC_ALLOCA, 0, TYPE_I64, access, 1, &size});
  graph_replace(function, node, round_up(function, larger, alignment_log2));
  graph_remove(function, node);
}

static Exposure exposure_of_arrays(const Symbol *symbol, const Slot *slot) {
  uint32_t large = symbol->buffer_size < UINT16_MAX ? symbol->buffer_size : UINT16_MAX;
  bool buffers_only = symbol->protection == PROTECT_BUFFERS;
  uint32_t longest = buffers_only ? slot->longest_buffer : slot->longest_array;
  if (longest && longest >= large) return EXPOSURE_LARGE_ARRAY;
  return longest && !buffers_only ? EXPOSURE_SMALL_ARRAY : EXPOSURE_NONE;
}

/* Finds the slots whose address serves for more than to load and store at fixed places in them. */
static void expose_addresses(Function *function, NodeId node) {
  const Node *user = node_at(function, node);
  if (user->op == OP_PTRADD && node_op(function, node_operand(function, node, 1)) == OP_CONST)
    return;
  if (opcode_is_marker(user->op)) return;
  for (uint32_t index = 0; index < user->count; index++) {
    int64_t offset = 0;
    NodeId base = address_base(function, node_operand(function, node, index), &offset);
    if (node_op(function, base) != OP_FRAME_SLOT) continue;
    Slot *slot = &function->slots.items[node_at(function, base)->attribute];
    bool is_accessed = opcode_is_load(user->op) || (user->op == OP_STORE && index == 1);
    bool stays_inside =
        is_accessed && offset >= 0 && (uint64_t)offset + access_bytes(function, node) <= slot->size;
    if (!stays_inside && slot->exposure == EXPOSURE_NONE) slot->exposure = EXPOSURE_ADDRESS;
  }
}

bool lower_rate_exposure(Function *function) {
  const Symbol *symbol = symbol_at(function->module, function->symbol);
  if (symbol->protection == PROTECT_NEVER) return false;
  bool needs_canary = symbol->protection == PROTECT_ALWAYS;
  for (uint32_t index = 0; index < function->slots.count; index++) {
    Slot *slot = &function->slots.items[index];
    slot->exposure = (uint8_t)exposure_of_arrays(symbol, slot);
  }
  bool rates_addresses = symbol->protection != PROTECT_BUFFERS && function->slots.count;
  for (NodeId node = 1; node < function->nodes.count; node++) {
    needs_canary |= node_op(function, node) == OP_DYNAMIC_ALLOCA;
    if (rates_addresses) expose_addresses(function, node);
  }
  for (uint32_t index = 0; index < function->slots.count; index++)
    needs_canary |= function->slots.items[index].exposure != EXPOSURE_NONE;
  return needs_canary;
}

/* Only the target knows a place that is not a variable. */
static NodeId read_guard(Function *function) {
  const StackGuard *guard = &function->module->flags.guard;
  if (!guard->place || strcmp(guard->place, "tls") == 0)
    return graph_append(function, &(Draft){.op = OP_STACK_GUARD, .type = TYPE_I64});
  if (strcmp(guard->place, "global") != 0)
    function_fail(function, "a stack protector's guard in '%s' is not supported", guard->place);
  const char *name = guard->symbol ? guard->symbol : "__stack_chk_guard";
  NodeId address = graph_global_address(function, module_library_symbol(function->module, name, 0));
  return make_load(function, OP_LOAD, TYPE_I64, address, access_make(64, 3, ORDERING_NONE),
                   FLAG_VOLATILE);
}

/* The frame is gone once a tail call is made, so the check precedes it. Such a callee touches no
   local. */
static NodeId start_of_exit(const Function *function, NodeId ret) {
  NodeId call = lower_tail_call(function, ret);
  return call ? call : ret;
}

static void protect_stack(const PassRun *pass) {
  Function *function = pass->function;
  function->is_protected = true;
  if (!lower_rate_exposure(function)) return;
  NodeId canary = graph_frame_slot(function, graph_add_slot(function, SLOT_CANARY, 8, 3, 0));
  uint32_t access = access_make(64, 3, ORDERING_NONE);
  insert_after_parameters(function);
  make_store(function, read_guard(function), canary, access, FLAG_VOLATILE);

  uint32_t block_count = function->blocks.count;
  BlockId smashed = cfg_add_block(function);
  block_at(function, smashed)->cold = true;
  graph_insert_at_end(function, smashed);
  graph_library_call(function, "__stack_chk_fail", TYPE_VOID, 0, NULL);
  make_terminator(function, OP_UNREACHABLE, 0);

  for (BlockId block = ENTRY_BLOCK; block < block_count; block++) {
    NodeId ret = block_at(function, block)->last;
    if (node_op(function, ret) != OP_RET) continue;
    BlockId leaving = cfg_split_block(function, start_of_exit(function, ret));
    graph_insert_at_end(function, block);
    NodeId saved = make_load(function, OP_LOAD, TYPE_I64, canary, access, FLAG_VOLATILE);
    make_terminator(function, OP_BR, graph_binary(function, OP_EQ, saved, read_guard(function)));
    cfg_add_edge(function, block, leaving);
    cfg_add_edge(function, block, smashed);
    block_at(function, block)->odds = ODDS_OF_INTACT_CANARY;
  }
}

const Builtin builtin_protect_stack = {
    .name = "protect_stack", .run = protect_stack, .needs = FORM_GENERIC, .leaves = FORM_GENERIC};
