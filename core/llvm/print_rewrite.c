/* Rewrites the operations that only the graph has into those that LLVM has too, so that the rest of
   the printer writes one instruction for one node. Nothing is folded or shared on the way. */
#include "core/llvm/printer.h"

static NodeId add(Function *function, Opcode op, Type type, uint32_t count,
                  const NodeId *operands) {
  return graph_append(function, &(Draft){(uint16_t)op, 0, type, 0, count, operands});
}

static NodeId convert(Function *function, Opcode op, Type type, NodeId value) {
  return node_type(function, value) == type ? value : add(function, op, type, 1, &value);
}

static NodeId add_with_constant(Function *function, Opcode op, Type type, NodeId value,
                                int64_t constant) {
  NodeId right = graph_constant(function, node_type(function, value), constant);
  return add(function, op, type, 2, (NodeId[]){value, right});
}

static Type with_bits(Type type, unsigned bits) {
  return type_with_lane(type, type_is_float(type) ? type_float(bits) : type_integer(bits));
}

static NodeId multiply_high(Function *function, const Draft *old) {
  Opcode extension = old->op == OP_SMULH ? OP_SEXT : OP_ZEXT;
  unsigned bits = type_bits(old->type);
  if (2 * bits > MAX_INTEGER_BITS)
    function_fail(function, "a high product of %u bits is too wide to be printed", bits);
  Type wide = with_bits(old->type, 2 * bits);
  NodeId factors[2];
  for (unsigned index = 0; index < 2; index++) {
    NodeId factor = old->operands[index];
    factors[index] = convert(function, extension, wide, factor);
  }
  NodeId product = add(function, OP_MUL, wide, 2, factors);
  return convert(function, OP_TRUNC, old->type,
                 add_with_constant(function, OP_LSHR, wide, product, bits));
}

/* An access that is narrower than its value. `stored` has a bit for each operand to truncate. */
static NodeId narrow_access(Function *function, Draft draft, Opcode op, Opcode extension,
                            unsigned stored) {
  Type type = draft.type;
  unsigned bits = access_bits(draft.attribute);
  NodeId operands[3];
  for (uint32_t index = 0; index < draft.count; index++) {
    NodeId operand = operands[index] = draft.operands[index];
    if (stored >> index & 1)
      operands[index] =
          convert(function, OP_TRUNC, with_bits(node_type(function, operand), bits), operand);
  }
  draft.op = (uint16_t)op;
  draft.operands = operands;
  if (type) draft.type = with_bits(type, bits);
  NodeId access = graph_append(function, &draft);
  return type ? convert(function, extension, type, access) : access;
}

static NodeId narrow_masked_load(Function *function, Draft draft, Opcode op, Opcode extension) {
  NodeId mask = draft.operands[1], rest = draft.operands[2];
  Type narrow = with_bits(draft.type, access_bits(draft.attribute));
  NodeId operands[] = {draft.operands[0], mask, graph_poison(function, narrow)};
  draft.operands = operands;
  NodeId loaded = narrow_access(function, draft, op, extension, 0);
  if (node_op(function, rest) == OP_POISON) return loaded;
  return add(function, OP_SELECT, draft.type, 3, (NodeId[]){mask, loaded, rest});
}

static NodeId insert_lane(Function *function, NodeId vector, NodeId value, uint32_t lane) {
  NodeId operands[] = {vector, value, graph_constant(function, TYPE_I64, lane)};
  return add(function, OP_INSERTELEMENT, node_type(function, vector), 3, operands);
}

static NodeId build_vector(Function *function, NodeId node) {
  Type type = node_type(function, node);
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, type_lanes(type));
  for (uint32_t lane = 0; lane < type_lanes(type); lane++) {
    NodeId value = node_operand(function, node, lane);
    lanes[lane] =
        node_is_constant(function, value) ? value : graph_poison(function, type_lane(type));
  }
  NodeId vector = graph_constant_vector(function, type, lanes);
  for (uint32_t lane = 0; lane < type_lanes(type); lane++)
    if (lanes[lane] != node_operand(function, node, lane))
      vector = insert_lane(function, vector, node_operand(function, node, lane), lane);
  return vector;
}

/* The first `kept` lanes of `left`, then `added` lanes of `right`, then poison. */
static NodeId join(Function *function, Type type, NodeId left, uint32_t kept, NodeId right,
                   uint32_t added) {
  uint32_t width = type_lanes(node_type(function, left));
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, type_lanes(type));
  for (uint32_t lane = 0; lane < type_lanes(type); lane++)
    lanes[lane] = lane < kept + added
                      ? graph_constant(function, TYPE_I32, lane < kept ? lane : width + lane - kept)
                      : graph_poison(function, TYPE_I32);
  NodeId mask = graph_constant_vector(function, type_with_lane(type, TYPE_I32), lanes);
  return add(function, OP_SHUFFLEVECTOR, type, 3, (NodeId[]){left, right, mask});
}

static NodeId concatenate(Function *function, NodeId node) {
  Type type = node_type(function, node);
  uint32_t count = node_at(function, node)->count, lanes = type_lanes(type) / count;
  NodeId whole = node_operand(function, node, 0);
  if (count > 1) whole = join(function, type, whole, lanes, node_operand(function, node, 1), lanes);
  for (uint32_t index = 2; index < count; index++) {
    NodeId piece = node_operand(function, node, index);
    piece = join(function, type, piece, lanes, piece, 0);
    whole = join(function, type, whole, index * lanes, piece, lanes);
  }
  return whole;
}

/* A lane of a mask that is out of range gives poison, which LLVM wants it to say. */
static NodeId mend_mask(Function *function, const Draft *old) {
  NodeId mask = old->operands[2];
  uint32_t count = type_lanes(old->type);
  uint64_t limit = 2 * (uint64_t)type_lanes(node_type(function, old->operands[0]));
  NodeId *lanes = ARENA_ARRAY(function->scratch, NodeId, count);
  bool changed = false;
  for (uint32_t lane = 0; lane < count; lane++) {
    lanes[lane] = constant_lane(function, mask, lane);
    if (node_op(function, lanes[lane]) != OP_CONST || node_at(function, lanes[lane])->bits < limit)
      continue;
    lanes[lane] = graph_poison(function, TYPE_I32);
    changed = true;
  }
  if (!changed) return 0;
  mask = graph_constant_vector(function, node_type(function, mask), lanes);
  return add(function, OP_SHUFFLEVECTOR, old->type, 3,
             (NodeId[]){old->operands[0], old->operands[1], mask});
}

static NodeId rewrite_vector(Function *function, NodeId node, const Draft *old) {
  Type type = old->type, booleans = type_with_lane(type, TYPE_I1);
  const NodeId *operands = old->operands;
  switch (old->op) {
  case OP_BUILD_VECTOR: return build_vector(function, node);
  case OP_SHUFFLEVECTOR: return mend_mask(function, old);
  case OP_CONCAT: return concatenate(function, node);
  case OP_SCALAR_TO_VECTOR:
    return insert_lane(function, graph_undef(function, type), operands[0], 0);
  case OP_SPLAT: {
    NodeId poison = graph_poison(function, type);
    NodeId first = insert_lane(function, poison, operands[0], 0);
    NodeId zeros = graph_constant(function, type_with_lane(type, TYPE_I32), 0);
    return add(function, OP_SHUFFLEVECTOR, type, 3, (NodeId[]){first, poison, zeros});
  }
  case OP_SELECT: {
    if (type_bits(node_type(function, operands[0])) == 1) return 0;
    NodeId condition = add_with_constant(function, OP_NE, booleans, operands[0], 0);
    return add(function, OP_SELECT, type, 3, (NodeId[]){condition, operands[1], operands[2]});
  }
  default:
    if (!opcode_info[old->op].inverse || type == booleans) return 0;
    return convert(function, OP_SEXT, type, add(function, old->op, booleans, 2, operands));
  }
}

static NodeId rewrite_access(Function *function, const Draft *old) {
  switch (old->op) {
  case OP_ZLOAD:
  case OP_XLOAD: return narrow_access(function, *old, OP_LOAD, OP_ZEXT, 0);
  case OP_SLOAD: return narrow_access(function, *old, OP_LOAD, OP_SEXT, 0);
  case OP_FLOAD: return narrow_access(function, *old, OP_LOAD, OP_FPEXT, 0);
  case OP_MASKED_ZLOAD:
  case OP_MASKED_XLOAD: return narrow_masked_load(function, *old, OP_MASKED_LOAD, OP_ZEXT);
  case OP_MASKED_SLOAD: return narrow_masked_load(function, *old, OP_MASKED_LOAD, OP_SEXT);
  case OP_ZGATHER:
  case OP_XGATHER: return narrow_masked_load(function, *old, OP_GATHER, OP_ZEXT);
  case OP_SGATHER: return narrow_masked_load(function, *old, OP_GATHER, OP_SEXT);
  case OP_STORE:
    if (access_bits(old->attribute) == type_bits(node_type(function, old->operands[0]))) return 0;
    return narrow_access(function, *old, OP_STORE, 0, 1);
  default:
    if (opcode_info[old->op].typing != TYPING_ATOMIC ||
        access_bits(old->attribute) == type_bits(old->type))
      return 0;
    return narrow_access(function, *old, old->op, OP_ZEXT, ~1U);
  }
}

/* Returns what replaces the node, or 0 if it stays. */
static NodeId rewrite(Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  NodeId operands[3] = {0};
  for (uint32_t index = 0; index < record->count && index < 3; index++)
    operands[index] = node_operand(function, node, index);
  Draft old = {record->op, record->flags, record->type, record->attribute, record->count, operands};
  Type type = old.type;
  const OpcodeInfo *info = &opcode_info[old.op];
  bool is_resize = info->typing == TYPING_EXTEND || info->typing == TYPING_TRUNCATE ||
                   info->typing == TYPING_FLOAT_EXTEND || info->typing == TYPING_FLOAT_TRUNCATE;
  if (is_resize && node_type(function, operands[0]) == type) return operands[0];
  if (info->traits & TRAIT_ACCESS) return rewrite_access(function, &old);
  switch (old.op) {
  case OP_ASSERT_ZEXT:
  case OP_ASSERT_SEXT: return operands[0];
  case OP_AEXT: return convert(function, OP_ZEXT, type, operands[0]);
  case OP_UMULH:
  case OP_SMULH: return multiply_high(function, &old);
  case OP_ROTL:
  case OP_ROTR:
    return add(function, old.op == OP_ROTL ? OP_FSHL : OP_FSHR, type, 3,
               (NodeId[]){operands[0], operands[0], operands[1]});
  case OP_SEXT_INREG: {
    int64_t shift = type_bits(type) - old.attribute;
    NodeId raised = add_with_constant(function, OP_SHL, type, operands[0], shift);
    return add_with_constant(function, OP_ASHR, type, raised, shift);
  }
  case OP_VSCALE: {
    NodeId one = graph_constant(function, type, 1);
    if (operands[0] == one) return 0;
    return add(function, OP_MUL, type, 2,
               (NodeId[]){add(function, OP_VSCALE, type, 1, &one), operands[0]});
  }
  default: return type_is_vector(type) ? rewrite_vector(function, node, &old) : 0;
  }
}

void rewrite_for_llvm(Function *function) {
  for (BlockId block = ENTRY_BLOCK; block < function->blocks.count; block++) {
    FOR_EACH_NODE(function, block, node) {
      graph_insert_before(function, node);
      NodeId replacement = rewrite(function, node);
      if (!replacement) continue;
      graph_replace(function, node, replacement);
      graph_remove(function, node);
    }
  }
}
