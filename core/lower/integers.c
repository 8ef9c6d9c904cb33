/* The walk of the integer stage, with its phis and signatures: see integers.h. A node whose types
   are all legal costs a look at each operand. */
#include "core/lower/integers.h"

#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/support/bits.h"
#include "core/target/convention.h"
#include "core/target/target.h"

static bool is_scalar_integer(Type type) { return type >> 14 == TYPE_I1 >> 14; }

/* Counts i1 too, which only some operations can take. */
static bool is_awkward(Type type) {
  return is_scalar_integer(type) && type != TYPE_I32 && type != TYPE_I64;
}

static Extension part_extension(const Part *part) {
  return part->flags & PART_SIGN_EXTEND   ? EXTEND_SIGN
         : part->flags & PART_ZERO_EXTEND ? EXTEND_ZERO
                                          : EXTEND_ANY;
}

static Type passing_type(const Function *function, Type type) {
  unsigned least = function->module->target->tables->argument_bits;
  return word_type(type_bits(type) > least ? type_bits(type) : least);
}

static void split_part(const Function *function, const Part *part, PartList *parts) {
  Part word = *part;
  word.type = lower_address_type(part->type);
  word.shape = 0;
  uint32_t count = is_scalar_integer(word.type) ? word_count(type_bits(word.type)) : 1;
  if (is_scalar_integer(word.type)) word.type = passing_type(function, word.type);
  if (count > 1) {
    word.flags |= PART_SPLIT;
    word.alignment_log2 = 4;
  }
  for (uint32_t index = 0; index < count; index++) {
    LIST_PUSH(function->scratch, *parts, word);
    word.flags |= PART_CONTINUES;
  }
}

static const NodeId *pass_value(Rewriter *rewriter, NodeId value, const Part *part) {
  static const Opcode extensions[] = {OP_AEXT, OP_ZEXT, OP_SEXT};
  Function *function = rewriter->function;
  Type type = node_type(function, value);
  Extension extension = part_extension(part);
  if (type == TYPE_I1 && extension == EXTEND_ANY &&
      function->module->target->tables->convention->extends_booleans)
    extension = EXTEND_ZERO;
  if (!is_scalar_integer(type) || type == passing_type(function, type))
    return rewriter_single(rewriter, value);
  if (type_bits(type) > 64) return integer_words(rewriter, value, extension);
  Type passed = passing_type(function, type);
  if (node_is_undefined(function, value) && extension == EXTEND_ANY)
    return rewriter_single(rewriter, graph_undef(function, passed));
  NodeId word = type == TYPE_I1 ? value : integer_words(rewriter, value, extension)[0];
  return rewriter_single(rewriter, graph_resize(function, extensions[extension], passed, word));
}

static void receive_value(Rewriter *rewriter, NodeId old, const Part *part, const NodeId *values,
                          bool is_result) {
  Function *function = rewriter->function;
  Type type = node_type(function, old);
  unsigned bits = type_bits(type);
  if (type == node_type(function, values[0])) {
    rewriter_replace(rewriter, old, values[0]);
    return;
  }
  if (bits > 64) {
    integer_define(rewriter, old, values, 0);
    return;
  }
  /* Other compilers do not always extend a result that is narrower than an `int`. */
  Extension extension = is_result && bits < 32 ? EXTEND_ANY : part_extension(part);
  NodeId word = values[0];
  if (extension != EXTEND_ANY)
    word = make_narrowed(function, extension == EXTEND_SIGN ? OP_ASSERT_SEXT : OP_ASSERT_ZEXT, word,
                         bits);
  word = graph_resize(function, OP_ZEXT, word_type(bits), word);
  integer_define_word(rewriter, old, word, 1u << extension);
}

static const NodeId *incoming_words(Rewriter *rewriter, NodeId value, const PendingPhi *phi) {
  Function *function = rewriter->function;
  if (!node_is_undefined(function, value) || phi->form != EXTEND_ANY)
    return integer_words(rewriter, value, phi->form);
  NodeId *words = rewriter_array(rewriter, phi->phis.count);
  for (uint32_t index = 0; index < phi->phis.count; index++)
    words[index] = graph_undef(function, word_type(node_bits(function, value)));
  return words;
}

static const Stage integer_stage = {split_part, pass_value, receive_value, incoming_words, false};

static SignatureId lowered_signature(Rewriter *rewriter, SignatureId id) {
  Module *module = rewriter->function->module;
  if (signature_at(module, id)->lowered) return signature_at(module, id)->lowered;
  SignatureId lowered = rewriter_signature(rewriter, id);
  Signature *signature = &module->signatures.items[id];
  if (!lower_passes_vectors(signature)) signature->lowered = lowered;
  return lowered;
}

/* Whether every operand will have this form for nothing. Loads that are yet to come will. */
static bool arrives_extended(const Rewriter *rewriter, NodeId phi, Extension extension) {
  const Function *function = rewriter->function;
  for (uint32_t edge = 0; edge < node_at(function, phi)->count; edge++) {
    NodeId value = node_operand(function, phi, edge);
    if (node_op(function, value) == OP_CONST || value == phi) continue;
    if (!rewriter_is_retired(rewriter, value)) {
      if (node_op(function, value) != OP_LOAD || extension != EXTEND_ZERO) return false;
      continue;
    }
    const Form *forms = rewriter_entry(rewriter, value)->forms;
    if (forms[extension].parts != forms[EXTEND_ANY].parts) return false;
  }
  return true;
}

/* The cursor is after the block's phis. */
static void rewrite_phi(Rewriter *rewriter, NodeId phi) {
  Function *function = rewriter->function;
  unsigned bits = node_bits(function, phi);
  NodeId body = function->cursor;
  Type types[MAX_WORDS];
  for (uint32_t index = 0; index < word_count(bits); index++) types[index] = word_type(bits);
  Extension extension = bits > 64 ? EXTEND_ANY : integer_demand(function, phi);
  if (bits < 64 && extension == EXTEND_ANY && arrives_extended(rewriter, phi, EXTEND_ZERO))
    extension = EXTEND_ZERO;
  const NodeId *words = rewriter_split_phi(rewriter, phi, extension, types, word_count(bits));
  graph_insert_before(function, body);
  /* The assertion tells later phases what they could not find out around a loop. */
  if (extension != EXTEND_ANY) {
    Opcode op = extension == EXTEND_SIGN ? OP_ASSERT_SEXT : OP_ASSERT_ZEXT;
    Draft assertion = {(uint16_t)op, 0, types[0], bits, 1, words};
    words = rewriter_single(rewriter, graph_append(function, &assertion));
  }
  integer_define(rewriter, phi, words, 1u << extension);
}

/* Whether a node whose only awkward type is i1 may stay. */
static bool takes_booleans(const Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  switch (opcode_info[node->op].typing) {
  case TYPING_COMPARE:
  case TYPING_OVERFLOW: return node_type(function, node_operand(function, id, 0)) != TYPE_I1;
  case TYPING_FLOAT_COMPARE:
  case TYPING_SELECT:
  case TYPING_SAME:
  case TYPING_BRANCH:
  case TYPING_EXTEND:
  case TYPING_TRUNCATE: return true;
  default: return node->op == OP_BAND || node->op == OP_BOR || node->op == OP_BXOR;
  }
}

/* Also makes undefined operands zero. */
static bool needs_work(Function *function, NodeId id) {
  const Node *node = node_at(function, id);
  Opcode op = node->op;
  Type type = node->type, first = TYPE_VOID;
  bool awkward = is_awkward(type), illegal = awkward && type != TYPE_I1;
  for (uint32_t index = node->count; index-- > 0;) {
    const Node *value = node_at(function, node_operand(function, id, index));
    first = value->type;
    if (UNLIKELY(is_awkward(first))) {
      awkward = true;
      illegal |= first != TYPE_I1;
    }
    if (UNLIKELY(value->op == OP_UNDEF || value->op == OP_POISON) && !opcode_is_lane_move(op))
      graph_set_operand(function, id, index, graph_constant(function, first, 0));
  }
  if (illegal || (awkward && !takes_booleans(function, id))) return true;
  if (opcode_is_load(op) || op == OP_STORE) {
    unsigned bits = access_bits(node_at(function, id)->attribute);
    return (bits < 8 || !is_power_of_two(bits)) && !type_is_float(op == OP_STORE ? first : type);
  }
  if (opcode_is_cast(op)) return type == first || op == OP_INTTOPTR || op == OP_PTRTOINT;
  return op == OP_VSCALE;
}

/* A narrow operand is zero-extended. Only the low bits of a narrow result count. */
static void rewrite_intrinsic(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId *operands = rewriter_array(rewriter, old.count);
  for (uint32_t index = 0; index <= old.count; index++) {
    NodeId value = index < old.count ? node_operand(function, node, index) : node;
    Type type = node_type(function, value);
    if (is_awkward(type) && type_bits(type) > 64) lower_refuse_intrinsic(function, node, type);
    if (index < old.count)
      operands[index] = is_awkward(type) ? integer_words(rewriter, value, EXTEND_ZERO)[0] : value;
  }
  Type type = is_awkward(old.type) ? word_type(type_bits(old.type)) : old.type;
  NodeId made =
      graph_append(function, &(Draft){old.op, 0, type, old.attribute, old.count, operands});
  if (type == old.type)
    rewriter_replace(rewriter, node, made);
  else
    integer_define_word(rewriter, node, made, 0);
}

static void rewrite_node(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Opcode op = node_op(function, node);
  unsigned typing = opcode_info[op].typing;
  graph_insert_before(function, node);
  if (typing == TYPING_LOAD) {
    integer_load(rewriter, node);
  } else if (typing == TYPING_STORE) {
    integer_store(rewriter, node);
  } else if (typing == TYPING_ATOMIC) {
    integer_atomic(rewriter, node);
  } else if (opcode_is_intrinsic(op)) {
    rewrite_intrinsic(rewriter, node);
  } else if (!integer_move(rewriter, node)) {
    unsigned bits = integer_operation_bits(function, node);
    if (!(bits > 64 ? integer_expand(rewriter, node, bits) : integer_promote(rewriter, node, bits)))
      function_fail(function, "no rule of the lower phase expands '%s' at the type 'i%u'",
                    opcode_info[op].name, bits);
  }
}

static void rewrite_block(Rewriter *rewriter, BlockId block) {
  Function *function = rewriter->function;
  NodeId node = block_at(function, block)->first, body = node;
  while (node_op(function, body) == OP_PHI) body = node_next(function, body);
  for (; node_op(function, node) == OP_PHI; node = node_next(function, node)) {
    Type type = node_type(function, node);
    if (!is_awkward(type) || type == TYPE_I1) continue;
    graph_insert_before(function, body);
    rewrite_phi(rewriter, node);
  }
  for (node = body; node; node = node_next(function, node)) {
    Opcode op = node_op(function, node);
    if (op == OP_DEAD || op == OP_CALL_RESULT || rewriter_is_retired(rewriter, node)) {
      /* Dealt with already. */
    } else if (op == OP_CALL) {
      if (node_is_undefined(function, node_operand(function, node, 0)))
        graph_set_operand(function, node, 0, graph_constant(function, TYPE_I64, 0));
      graph_insert_before(function, node);
      rewriter_call(rewriter, node,
                    lowered_signature(rewriter, node_at(function, node)->attribute));
    } else if (op == OP_RET) {
      graph_insert_before(function, node);
      rewriter_return(rewriter, node);
    } else if (needs_work(function, node)) {
      rewrite_node(rewriter, node);
    }
  }
}

void lower_integers(Function *function) {
  Rewriter rewriter;
  rewriter_begin(&rewriter, function, &integer_stage);
  rewriter_parameters(&rewriter, lowered_signature(&rewriter, function->signature));
  for (uint32_t index = 0; index < function->order.count; index++)
    rewrite_block(&rewriter, function->order.items[index]);
  rewriter_end(&rewriter);
}
