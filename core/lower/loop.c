/* Operations that become loops: atomic updates that the target lacks, and very wide division. */
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/lower/steps.h"
#include "core/support/bits.h"
#include "core/target/target.h"

/* Edge 0 of the body enters the loop, and edge 1 repeats it. */
typedef struct Loop {
  BlockId body, after;
} Loop;

/* Puts an empty loop before the node, and the cursor in it. */
static Loop open_loop(Function *function, NodeId node) {
  BlockId before = node_at(function, node)->block;
  Loop loop = {.body = cfg_add_block(function)};
  loop.after = cfg_split_block(function, node);
  graph_insert_at_end(function, before);
  make_terminator(function, OP_JUMP, 0);
  cfg_add_edge(function, before, loop.body);
  graph_insert_at_end(function, loop.body);
  return loop;
}

static NodeId loop_variable(Function *function, Loop loop, NodeId initial) {
  NodeId phi = graph_phi(function, loop.body, node_type(function, initial), 2);
  graph_set_operand(function, phi, 0, initial);
  graph_insert_at_end(function, loop.body);
  return phi;
}

static void close_loop(Function *function, Loop loop, NodeId again) {
  make_terminator(function, OP_BR, again);
  cfg_add_edge(function, loop.body, loop.body);
  cfg_add_edge(function, loop.body, loop.after);
}

static void replace_node(Function *function, NodeId node, NodeId value) {
  graph_replace(function, node, value);
  graph_remove(function, node);
}

/* It is too late for an operation that only a rule could split into words. */
static NodeId keep_if(Function *function, Opcode compare, NodeId old, NodeId operand) {
  return graph_select(function, graph_binary(function, compare, old, operand), old, operand);
}

static NodeId updated_value(Function *function, Opcode op, NodeId old, NodeId operand) {
  switch (op) {
  case OP_ATOMIC_ADD: return graph_binary(function, OP_ADD, old, operand);
  case OP_ATOMIC_SUB: return graph_binary(function, OP_SUB, old, operand);
  case OP_ATOMIC_AND: return graph_binary(function, OP_BAND, old, operand);
  case OP_ATOMIC_NAND:
    return graph_binary_constant(function, OP_BXOR, graph_binary(function, OP_BAND, old, operand),
                                 -1);
  case OP_ATOMIC_OR: return graph_binary(function, OP_BOR, old, operand);
  case OP_ATOMIC_XOR: return graph_binary(function, OP_BXOR, old, operand);
  case OP_ATOMIC_SMIN: return keep_if(function, OP_SLT, old, operand);
  case OP_ATOMIC_SMAX: return keep_if(function, OP_SGT, old, operand);
  case OP_ATOMIC_UMIN: return keep_if(function, OP_ULT, old, operand);
  case OP_ATOMIC_UMAX: return keep_if(function, OP_UGT, old, operand);
  default: return operand;
  }
}

static void update_by_exchange(Function *function, NodeId node) {
  Node old = *node_at(function, node);
  Type type = type_integer(access_bits(old.attribute));
  bool stores = old.op == OP_STORE, is_wide = type == TYPE_I128;
  NodeId address = node_operand(function, node, stores);
  NodeId operand = graph_resize(function, OP_ZEXT, type, node_operand(function, node, !stores));
  /* A torn guess only costs a round. */
  uint32_t access = access_make(type_bits(type), access_alignment_log2(old.attribute),
                                is_wide ? ORDERING_NONE : ORDERING_MONOTONIC);
  NodeId guess = make_load(function, OP_LOAD, type, address, access,
                           is_wide ? FLAG_VOLATILE : old.flags | FLAG_ATOMIC);

  Loop loop = open_loop(function, node);
  NodeId expected = loop_variable(function, loop, guess);
  NodeId operands[] = {address, expected, updated_value(function, old.op, expected, operand)};
  NodeId found =
      graph_append(function, &(Draft){OP_CMPXCHG, old.flags, type, old.attribute, 3, operands});
  graph_set_operand(function, expected, 1, found);
  close_loop(function, loop, graph_binary(function, OP_NE, found, expected));
  graph_insert_before(function, node);
  replace_node(function, node, stores ? found : graph_resize(function, OP_ZEXT, old.type, found));
  if (is_wide) lower_wide_atomic(function, found);
}

/* Returns the same access on the float's bits. */
static NodeId access_as_integer(Function *function, NodeId node, Type type) {
  Node old = *node_at(function, node);
  NodeId operands[3];
  for (uint32_t index = 0; index < old.count; index++) {
    operands[index] = node_operand(function, node, index);
    if (type_is_float(node_type(function, operands[index])))
      operands[index] = graph_unary(function, OP_BITCAST, type, operands[index]);
  }
  Type result = old.op == OP_STORE ? TYPE_VOID : type;
  NodeId access = graph_append(
      function, &(Draft){old.op, old.flags, result, old.attribute, old.count, operands});
  if (old.op != OP_STORE)
    graph_replace(function, node, graph_unary(function, OP_BITCAST, old.type, access));
  graph_remove(function, node);
  return access;
}

void lower_atomic(Function *function, NodeId node) {
  Node old = *node_at(function, node);
  Type type = old.op == OP_STORE ? node_type(function, node_operand(function, node, 0)) : old.type;
  unsigned bits = access_bits(old.attribute);
  bool is_wide = type_bits(type) > 64;
  if (bits < 8 || bits > 128 || !is_power_of_two(bits) ||
      ((type_is_float(type) || is_wide) && bits != type_bits(type)))
    function_fail(function, "an atomic access of type '%s' is not supported", type_name(type).text);
  if (access_alignment_log2(old.attribute) < trailing_zeros(bits / 8))
    function_fail(function, "a misaligned atomic access is not supported");
  graph_insert_before(function, node);
  if (type_is_float(type)) {
    node = access_as_integer(function, node, type_integer(bits));
    graph_insert_before(function, node);
  }
  if (is_wide && (opcode_is_load(old.op) || old.op == OP_CMPXCHG))
    lower_wide_atomic(function, node);
  else if (is_wide ||
           (opcode_info[old.op].typing == TYPING_ATOMIC && old.op != OP_CMPXCHG &&
            !target_is_legal(function, old.op, type_bits(type) > 32 ? TYPE_I64 : TYPE_I32,
                             type_integer(bits))))
    update_by_exchange(function, node);
}

/* Restoring division, a bit per round: the dividend leaves `quotient` at the top as the quotient's
   bits enter at the bottom. The remainder stays below the divisor, and below 2^n after n rounds, so
   doubling it cannot overflow. */
static NodeId divide_by_loop(Function *function, NodeId node, NodeId dividend, NodeId divisor,
                             bool wants_remainder) {
  Type type = node_type(function, node);
  Loop loop = open_loop(function, node);
  NodeId rounds =
      loop_variable(function, loop, graph_constant(function, TYPE_I32, type_bits(type)));
  NodeId quotient = loop_variable(function, loop, dividend);
  NodeId remainder = loop_variable(function, loop, graph_constant(function, type, 0));

  NodeId top = graph_binary_constant(function, OP_LSHR, quotient, type_bits(type) - 1);
  NodeId doubled =
      graph_binary(function, OP_BOR, graph_binary_constant(function, OP_SHL, remainder, 1), top);
  NodeId fits = graph_binary(function, OP_UGE, doubled, divisor);
  NodeId next_remainder =
      graph_select(function, fits, graph_binary(function, OP_SUB, doubled, divisor), doubled);
  NodeId next_quotient =
      graph_binary(function, OP_BOR, graph_binary_constant(function, OP_SHL, quotient, 1),
                   graph_unary(function, OP_ZEXT, type, fits));
  NodeId next_rounds = graph_binary_constant(function, OP_ADD, rounds, -1);
  graph_set_operand(function, rounds, 1, next_rounds);
  graph_set_operand(function, quotient, 1, next_quotient);
  graph_set_operand(function, remainder, 1, next_remainder);
  close_loop(function, loop, graph_binary_constant(function, OP_NE, next_rounds, 0));
  graph_insert_before(function, node);
  return wants_remainder ? next_remainder : next_quotient;
}

/* `sign` is 0 or -1. */
static NodeId with_sign(Function *function, NodeId value, NodeId sign) {
  return graph_binary(function, OP_SUB, graph_binary(function, OP_BXOR, value, sign), sign);
}

/* By a divisor of 32 bits, long division takes 32 bits a step. Returns 0 for any other. */
static NodeId remainder_by_digits(Function *function, NodeId dividend, NodeId divisor) {
  Type type = node_type(function, dividend);
  if (node_op(function, divisor) != OP_CONST) return 0;
  const uint64_t *words = constant_words(function, divisor);
  for (uint32_t index = 0; index * 64 < type_bits(type); index++)
    if (words[index] > (index ? 0 : UINT32_MAX)) return 0;
  NodeId small = graph_constant(function, TYPE_I64, (int64_t)words[0]);
  NodeId rest = graph_constant(function, TYPE_I64, 0);
  for (int64_t start = (int64_t)(type_bits(type) - 1) / 32 * 32; start >= 0; start -= 32) {
    NodeId digit = graph_unary(function, OP_TRUNC, TYPE_I32,
                               graph_binary_constant(function, OP_LSHR, dividend, start));
    rest = graph_binary_constant(function, OP_SHL, rest, 32);
    rest = graph_binary(function, OP_BOR, rest, graph_unary(function, OP_ZEXT, TYPE_I64, digit));
    rest = graph_binary(function, OP_UREM, rest, small);
  }
  return graph_unary(function, OP_ZEXT, type, rest);
}

void lower_wide_division(Function *function, NodeId node) {
  static const char *const routines[2][2] = {{"__udivti3", "__umodti3"}, {"__divti3", "__modti3"}};
  Opcode op = node_op(function, node);
  Type type = node_type(function, node);
  bool is_signed = op == OP_SDIV || op == OP_SREM, wants_remainder = op == OP_UREM || op == OP_SREM;
  NodeId operands[] = {node_operand(function, node, 0), node_operand(function, node, 1)};
  NodeId result;
  graph_insert_before(function, node);
  if (type_bits(type) <= 128) {
    for (uint32_t index = 0; index < 2; index++)
      operands[index] =
          graph_resize(function, is_signed ? OP_SEXT : OP_ZEXT, TYPE_I128, operands[index]);
    result =
        graph_library_call(function, routines[is_signed][wants_remainder], TYPE_I128, 2, operands);
    result = graph_resize(function, OP_ZEXT, type, result);
  } else if (is_signed) {
    NodeId signs[2];
    for (uint32_t index = 0; index < 2; index++) {
      signs[index] = graph_binary_constant(function, OP_ASHR, operands[index], type_bits(type) - 1);
      operands[index] = with_sign(function, operands[index], signs[index]);
    }
    result = divide_by_loop(function, node, operands[0], operands[1], wants_remainder);
    result =
        with_sign(function, result,
                  wants_remainder ? signs[0] : graph_binary(function, OP_BXOR, signs[0], signs[1]));
  } else {
    result = wants_remainder ? remainder_by_digits(function, operands[0], operands[1]) : 0;
    if (!result) result = divide_by_loop(function, node, operands[0], operands[1], wants_remainder);
  }
  replace_node(function, node, result);
}
