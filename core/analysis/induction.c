#include "core/analysis/induction.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/known.h"

enum { MOST_SUM_VISITS = 48 };

static bool is_defined_invariant(const SimpleLoop *loop, NodeId node) {
  Opcode op = node_op(loop->function, node);
  return !loop_has(loop, node) && op != OP_UNDEF && op != OP_POISON;
}

/* Which of the header's two edges comes from the latch. */
static uint32_t back_edge(const SimpleLoop *loop) {
  return block_at(loop->function, loop->header)->predecessors.items[1].block == loop->latch;
}

NodeId loop_start_of(const SimpleLoop *loop, const Counter *counter) {
  return node_operand(loop->function, counter->phi, !back_edge(loop));
}

BlockId loop_preheader(const SimpleLoop *loop) {
  Function *function = loop->function;
  Edge entry = block_at(function, loop->header)->predecessors.items[!back_edge(loop)];
  if (node_op(function, block_at(function, entry.block)->last) == OP_JUMP) return entry.block;
  return cfg_split_edge(function, entry.block, entry.index);
}

const Counter *loop_counter_of(const SimpleLoop *loop, NodeId node) {
  for (const Counter *at = loop->counters; at < loop->counters + loop->counter_count; at++)
    if (at->phi == node || at->next == node) return at;
  return NULL;
}

static void find_counters(SimpleLoop *loop) {
  const Function *function = loop->function;
  FOR_EACH_PHI(function, loop->header, phi) {
    Counter counter = {phi, node_operand(function, phi, back_edge(loop)), 0};
    const Node *next = node_at(function, counter.next);
    if ((next->op != OP_ADD && next->op != OP_PTRADD) || type_is_vector(next->type)) continue;
    uint32_t own = node_operand(function, counter.next, 1) == phi;
    counter.step = node_operand(function, counter.next, !own);
    if (node_operand(function, counter.next, own) == phi && loop->counter_count < MAX_COUNTERS &&
        is_defined_invariant(loop, counter.step) &&
        is_defined_invariant(loop, loop_start_of(loop, &counter)))
      loop->counters[loop->counter_count++] = counter;
  }
}

static bool is_simple(const Function *function, NodeId id) {
  Opcode op = node_op(function, id);
  if (!(node_traits(function, id) & TRAIT_EFFECT)) return !opcode_is_selected(op);
  return op == OP_BR || op == OP_JUMP || op == OP_BR_COUNT || loop_address_index(function, id) >= 0;
}

static bool add_block(SimpleLoop *loop, BlockId block) {
  for (uint32_t i = 0; i < loop->block_count; i++)
    if (loop->blocks[i] == block) return true;
  if (loop->block_count == MAX_LOOP_BLOCKS) return false;
  loop->blocks[loop->block_count++] = block;
  return true;
}

static bool find_blocks(SimpleLoop *loop, uint32_t most_nodes) {
  const Function *function = loop->function;
  add_block(loop, loop->header);
  for (uint32_t index = 0; index < loop->block_count; index++) {
    BlockId id = loop->blocks[index];
    FOR_EACH_NODE(function, id, node) {
      if (!most_nodes-- || !is_simple(function, node)) return false;
    }
    const EdgeList *edges = &block_at(function, id)->successors;
    for (uint32_t i = 0; i < edges->count; i++) {
      BlockId next = edges->items[i].block;
      if (block_at(function, next)->loop == loop->header) {
        if (!add_block(loop, next)) return false;
      } else if (cfg_loop_contains(function, loop->header, next)) {
        return false;
      } else if (id != loop->latch) {
        loop->only_latch_exits = false;
      }
    }
  }
  return true;
}

static void find_test(SimpleLoop *loop) {
  const Function *function = loop->function;
  const Block *latch = block_at(function, loop->latch);
  if (node_op(function, latch->last) != OP_BR) return;
  bool first_goes_on = latch->successors.items[0].block == loop->header;
  if (block_at(function, latch->successors.items[first_goes_on].block)->loop == loop->header)
    return;
  NodeId compare = node_operand(function, latch->last, 0);
  Opcode op = node_op(function, compare);
  if (opcode_info[op].typing != TYPING_COMPARE) return;
  uint32_t side = loop_has(loop, node_operand(function, compare, 1));
  NodeId tested = node_operand(function, compare, side);
  NodeId bound = node_operand(function, compare, !side);
  if (node_op(function, tested) == OP_TRUNC) tested = node_operand(function, tested, 0);
  const Counter *counter = loop_counter_of(loop, tested);
  if (!counter || node_op(function, counter->step) != OP_CONST ||
      !node_at(function, counter->step)->bits || !is_defined_invariant(loop, bound))
    return;
  if (side) op = opcode_info[op].swapped;
  loop->test =
      (LoopTest){counter, compare, bound, tested, first_goes_on ? op : opcode_info[op].inverse};
}

bool loop_survey(SimpleLoop *loop, Function *function, BlockId header, uint32_t most_nodes) {
  const Block *block = block_at(function, header);
  if (block->predecessors.count != 2 || block->address_taken) return false;
  const Edge *edges = block->predecessors.items;
  loop->function = function;
  loop->header = header;
  loop->latch = edges[block_at(function, edges[1].block)->loop == header].block;
  loop->block_count = loop->counter_count = 0;
  loop->only_latch_exits = true;
  loop->test = (LoopTest){0};
  if (block_at(function, loop->latch)->loop != header) return false;
  find_counters(loop);
  if (!loop->counter_count || !find_blocks(loop, most_nodes)) return false;
  find_test(loop);
  return true;
}

/* The loop that finishes what an unrolled one has left counts from 0 up to a few masked bits. */
bool loop_is_short(const SimpleLoop *loop, uint64_t rounds) {
  const LoopTest *test = &loop->test;
  if (!test->counter) return false;
  Function *function = loop->function;
  if (!node_is_zero(function, loop_start_of(loop, test->counter))) return false;
  uint64_t all = UINT64_MAX >> (64 - type_bits(node_type(function, test->bound)));
  uint64_t step = node_at(function, test->counter->step)->bits;
  return step <= INT32_MAX && (~known_bits(function, test->bound).zero & all) / step <= rounds;
}

bool loop_ends_at_bound(const SimpleLoop *loop) {
  const LoopTest *test = &loop->test;
  return test->counter && loop->only_latch_exits && test->goes_on == OP_NE &&
         node_type(loop->function, test->tested) == node_type(loop->function, test->bound);
}

void loop_replace_outside(const SimpleLoop *loop, NodeId old, NodeId value) {
  Function *function = loop->function;
  for (UseId id = node_at(function, old)->first_use; id;) {
    Use use = function->uses.items[id];
    if (!loop_has(loop, use.user))
      graph_set_operand(function, use.user, id - node_at(function, use.user)->first, value);
    id = use.next;
  }
}

void loop_remove_idle_counters(const SimpleLoop *loop) {
  Function *function = loop->function;
  graph_sweep(function);
  for (const Counter *at = loop->counters; at < loop->counters + loop->counter_count; at++)
    if (node_at(function, at->phi)->use_count == 1 && node_at(function, at->next)->use_count == 1)
      graph_set_operand(function, at->phi, back_edge(loop), loop_start_of(loop, at));
  graph_sweep(function);
}

/* Sums. */

static bool add_term(Terms *terms, Term term) {
  uint32_t place = 0;
  uint64_t key = (uint64_t)term.value << 32 | term.factor;
  for (; place < terms->count; place++) {
    Term *other = &terms->items[place];
    uint64_t other_key = (uint64_t)other->value << 32 | other->factor;
    if (other_key > key) break;
    if (other_key < key) continue;
    other->coefficient += term.coefficient;
    return true;
  }
  if (!term.coefficient) return true;
  if (terms->count == MAX_TERMS) return false;
  for (uint32_t i = terms->count++; i > place; i--) terms->items[i] = terms->items[i - 1];
  terms->items[place] = term;
  return true;
}

bool terms_equal(const Terms *first, const Terms *second) {
  if (first->count != second->count) return false;
  for (uint32_t i = 0; i < first->count; i++) {
    const Term *one = &first->items[i], *other = &second->items[i];
    if (one->value != other->value || one->factor != other->factor ||
        one->coefficient != other->coefficient)
      return false;
  }
  return true;
}

void terms_cancel(Terms *first, Terms *second) {
  for (Term *one = first->items; one < first->items + first->count; one++)
    for (Term *other = second->items; other < second->items + second->count; other++) {
      if (one->value != other->value || one->factor != other->factor) continue;
      one->coefficient -= other->coefficient;
      other->coefficient = 0;
    }
}

typedef struct Expansion {
  const SimpleLoop *loop;
  Affine *affine;
  unsigned visits;
} Expansion;

/* The counter that a phi lags one round behind, from the first round on; or NULL. */
static const Counter *counter_ahead_of(const SimpleLoop *loop, NodeId phi) {
  const Function *function = loop->function;
  if (node_at(function, phi)->block != loop->header) return NULL;
  NodeId ahead = node_operand(function, phi, back_edge(loop));
  const Counter *counter = loop_counter_of(loop, ahead);
  if (!counter || counter->phi != ahead) return NULL;
  NodeId own = node_operand(function, phi, !back_edge(loop)), start = loop_start_of(loop, counter);
  const Node *first = node_at(function, own), *second = node_at(function, start);
  const Node *step = node_at(function, counter->step);
  if (first->op == OP_CONST && second->op == OP_CONST && step->op == OP_CONST)
    return first->bits + step->bits == second->bits ? counter : NULL;
  /* Not by `or`: if that is poison, a single round is still defined. */
  bool is_next = (second->op == OP_ADD || second->op == OP_PTRADD) &&
                 node_operand(function, start, 0) == own &&
                 node_operand(function, start, 1) == counter->step;
  return is_next ? counter : NULL;
}

/* Adds a term whose value may be any node. */
static bool expand(Expansion *expansion, Term term) {
  const SimpleLoop *loop = expansion->loop;
  const Function *function = loop->function;
  Affine *affine = expansion->affine;
  const Node *node = node_at(function, term.value);
  if (++expansion->visits > MOST_SUM_VISITS) return false;
  if (node->op == OP_CONST) {
    uint64_t product = term.coefficient * node->bits;
    if (term.factor) return add_term(&affine->fixed, (Term){term.factor, 0, product});
    affine->offset += product;
    return true;
  }
  if (node->op == OP_PHI && loop_has(loop, term.value)) {
    if (loop_counter_of(loop, term.value)) return add_term(&affine->moving, term);
    const Counter *ahead = counter_ahead_of(loop, term.value);
    return ahead && expand(expansion, (Term){ahead->phi, term.factor, term.coefficient}) &&
           expand(expansion, (Term){ahead->step, term.factor, -term.coefficient});
  }
  if (!loop_has(loop, term.value))
    return is_defined_invariant(loop, term.value) && add_term(&affine->fixed, term);
  if (node->count != 2) return false;

  Term left = term, right = term;
  left.value = node_operand(function, term.value, 0);
  right.value = node_operand(function, term.value, 1);
  const Node *second = node_at(function, right.value);
  if (node->op == OP_SUB) right.coefficient = -right.coefficient;
  if (node->op == OP_SUB || node_is_sum(node))
    return expand(expansion, left) && expand(expansion, right);
  if (second->op == OP_CONST) {
    if (node->op == OP_BXOR && second->bits == UINT64_MAX) {
      left.coefficient = -left.coefficient;
      return expand(expansion, left) && expand(expansion, right);
    }
    if (node->op != OP_MUL && (node->op != OP_SHL || second->bits > 63)) return false;
    left.coefficient *= node->op == OP_MUL ? second->bits : (uint64_t)1 << second->bits;
    return expand(expansion, left);
  }
  if (node->op != OP_MUL || term.factor) return false;
  bool left_moves = loop_has(loop, left.value);
  Term product = {left_moves ? left.value : right.value, left_moves ? right.value : left.value,
                  term.coefficient};
  return is_defined_invariant(loop, product.factor) && expand(expansion, product);
}

bool loop_affine(const SimpleLoop *loop, NodeId node, Affine *affine) {
  affine->moving.count = affine->fixed.count = 0;
  affine->offset = 0;
  return expand(&(Expansion){loop, affine, 0}, (Term){node, 0, 1});
}
