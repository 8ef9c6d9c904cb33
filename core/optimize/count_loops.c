/* A loop whose number of rounds can be worked out in front of it counts them in the target's count
   register:

       do body while (++i != n)      =>      set_count(n - i); do body br_count

   Only simple loops that take no thread-local's address are changed, so nothing else needs that
   register meanwhile. Other ways out of the loop stay as they are. A count of 0 stands for 2^64. No
   loop lasts for 2^58 rounds, so any count from there up stands for any other, and for a test that
   never ends the loop. */
#include "core/analysis/induction.h"
#include "core/graph/build.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/known.h"
#include "core/graph/module.h"
#include "core/optimize/optimize.h"
#include "core/support/bits.h"
#include "core/target/target.h"

enum { MOST_NODES, SHORT_ROUNDS };
enum { LARGEST_SHIFT = 6 };

/* The step of the tested counter, at the width of the test, is `odd << shift`, or its negative. */
typedef struct Stride {
  uint64_t odd;
  unsigned shift;
  bool falls;
} Stride;

static Stride stride_of(const SimpleLoop *loop) {
  unsigned spare = 64 - type_bits(node_type(loop->function, loop->test.bound));
  uint64_t step = node_at(loop->function, loop->test.counter->step)->bits << spare;
  bool falls = step >> 63;
  uint64_t size = (falls ? -step : step) >> spare;
  unsigned shift = size ? trailing_zeros(size) : 63;
  return (Stride){size >> shift, shift, falls};
}

/* Newton's method doubles the right bits in each round, and an odd number starts with three. */
static uint64_t inverse_of(uint64_t odd) {
  uint64_t inverse = odd;
  while (inverse * odd != 1) inverse *= 2 - inverse * odd;
  return inverse;
}

/* Whether the counter meets the bound exactly, however far apart they are. */
static bool meets_bound(const SimpleLoop *loop, Stride stride) {
  uint64_t zeros = known_bits(loop->function, loop->test.bound).zero &
                   known_bits(loop->function, loop_start_of(loop, loop->test.counter)).zero;
  return trailing_zeros(~zeros) >= stride.shift;
}

static bool can_count(const SimpleLoop *loop, Stride stride) {
  const Function *function = loop->function;
  const LoopTest *test = &loop->test;
  Type type = node_type(function, test->bound);
  if (stride.shift > LARGEST_SHIFT || (type != TYPE_I32 && type != TYPE_I64)) return false;
  if (test->goes_on == OP_NE) return type == TYPE_I64 || meets_bound(loop, stride);
  bool is_signed = test->goes_on == (stride.falls ? OP_SGT : OP_SLT);
  if (stride.odd != 1 || (!is_signed && test->goes_on != (stride.falls ? OP_UGT : OP_ULT)))
    return false;
  /* A longer step could wrap around past the bound. */
  const Node *next = node_at(function, test->counter->next);
  unsigned promise = is_signed ? FLAG_NSW : stride.falls ? 0 : FLAG_NUW;
  return !stride.shift || (next->type == type && next->flags & promise);
}

/* How far the counter has to go from `first`. */
static NodeId make_distance(const SimpleLoop *loop, Stride stride, NodeId first) {
  NodeId bound = loop->test.bound;
  NodeId upper = stride.falls ? first : bound, lower = stride.falls ? bound : first;
  if (node_is_zero(loop->function, lower)) return upper;
  return graph_binary(loop->function, OP_SUB, upper, lower);
}

/* The exact quotient, modulo the width, of a multiple of the stride. What is none gets high bits.
 */
static NodeId divide_exactly(const SimpleLoop *loop, Stride stride, NodeId distance) {
  Function *function = loop->function;
  if (stride.odd != 1)
    distance = graph_binary_constant(function, OP_MUL, distance, (int64_t)inverse_of(stride.odd));
  if (!stride.shift) return distance;
  if (meets_bound(loop, stride))
    return graph_binary_constant(function, OP_LSHR, distance, stride.shift);
  return graph_binary_constant(function, OP_ROTL, distance, 64 - stride.shift);
}

static NodeId make_rounds(const SimpleLoop *loop, Stride stride) {
  Function *function = loop->function;
  const LoopTest *test = &loop->test;
  Type type = node_type(function, test->bound);
  NodeId first = loop_start_of(loop, test->counter);
  if (test->tested == test->counter->next) {
    if (test->goes_on == OP_NE && type == TYPE_I64)
      return divide_exactly(loop, stride, make_distance(loop, stride, first));
    first = graph_binary(function, OP_ADD, first, test->counter->step);
  }
  first = graph_resize(function, OP_ZEXT, type, first);
  NodeId distance = make_distance(loop, stride, first), repeats;
  if (test->goes_on == OP_NE) {
    repeats = graph_resize(function, OP_ZEXT, TYPE_I64, divide_exactly(loop, stride, distance));
  } else {
    NodeId is_before = graph_binary(function, test->goes_on, first, test->bound);
    distance = graph_select(function, is_before, distance, graph_constant(function, type, 0));
    repeats = graph_resize(function, OP_ZEXT, TYPE_I64, distance);
    if (stride.shift) {
      /* Rounded up, without a sum that could wrap: the bits that go count as one more round. */
      NodeId rest = graph_binary_constant(function, OP_BAND, repeats, (1 << stride.shift) - 1);
      rest = graph_binary_constant(function, OP_ADD, rest, (1 << stride.shift) - 1);
      repeats = graph_binary(function, OP_ADD,
                             graph_binary_constant(function, OP_LSHR, repeats, stride.shift),
                             graph_binary_constant(function, OP_LSHR, rest, stride.shift));
    }
  }
  return graph_binary_constant(function, OP_ADD, repeats, 1);
}

static bool is_thread_local(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  return node->op == OP_GLOBAL_ADDRESS &&
         symbol_at(function->module, node->attribute)->thread_model;
}

/* Such an address may be made by a call. What a phi takes is made before the branch to it, even if
   that leaves the loop. */
static bool takes_thread_local(const SimpleLoop *loop) {
  const Function *function = loop->function;
  for (const BlockId *id = loop->blocks; id < loop->blocks + loop->block_count; id++) {
    FOR_EACH_NODE(function, *id, node) {
      for (uint32_t i = 0; i < node_at(function, node)->count; i++)
        if (is_thread_local(function, node_operand(function, node, i))) return true;
    }
    const EdgeList *edges = &block_at(function, *id)->successors;
    for (const Edge *edge = edges->items; edge < edges->items + edges->count; edge++) {
      FOR_EACH_PHI(function, edge->block, phi) {
        if (is_thread_local(function, node_operand(function, phi, edge->index))) return true;
      }
    }
  }
  return false;
}

static void count_loop(const PassRun *pass, const SimpleLoop *loop) {
  Function *function = pass->function;
  const LoopTest *test = &loop->test;
  if (!test->counter || node_at(function, test->compare)->use_count > 1) return;
  Stride stride = stride_of(loop);
  NodeId branch = block_at(function, loop->latch)->last;
  if (!can_count(loop, stride) || loop_is_short(loop, (uint64_t)pass->settings[SHORT_ROUNDS]) ||
      takes_thread_local(loop) || !pass_fires(pass, branch))
    return;
  graph_insert_at_end(function, loop_preheader(loop));
  NodeId rounds = make_rounds(loop, stride);
  graph_append(function, &(Draft){OP_SET_COUNT, 0, TYPE_VOID, 0, 1, &rounds});
  if (block_at(function, loop->latch)->successors.items[0].block != loop->header)
    cfg_swap_successors(function, loop->latch);
  graph_recast(function, branch, &(Draft){OP_BR_COUNT, 0, TYPE_VOID, 0, 0, NULL});
  if (loop_ends_at_bound(loop)) loop_replace_outside(loop, test->tested, test->bound);
  loop_remove_idle_counters(loop);
}

static void run(const PassRun *pass) {
  Function *function = pass->function;
  if (!target_is_legal(function, OP_BR_COUNT, TYPE_VOID, TYPE_VOID) ||
      !target_is_legal(function, OP_ROTL, TYPE_I64, TYPE_VOID))
    return;
  cfg_analyze(function);
  SimpleLoop loop;
  for (uint32_t rank = 0; rank < function->order.count; rank++) {
    BlockId header = function->order.items[rank];
    if (block_at(function, header)->loop == header &&
        loop_survey(&loop, function, header, (uint32_t)pass->settings[MOST_NODES]))
      count_loop(pass, &loop);
  }
}

const Builtin builtin_count_loops = {"count_loops", run, FORM_LOWERED, FORM_LOWERED,
                                     .settings = {[MOST_NODES] = {"most_nodes", 0, 10000},
                                                  [SHORT_ROUNDS] = {"short_rounds", 0, 1000}}};
