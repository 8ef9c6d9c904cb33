/* The walk of the vector stage, with its phis and signatures: see vectors.h. Every node that makes
   or takes a vector is replaced, legal or not. */
#include "core/lower/vectors.h"

#include "core/graph/constant.h"
#include "core/target/target.h"

/* How a vector crosses a call or an edge: as `count` values of one type. */
typedef struct Layout {
  unsigned form;
  Type type;
  uint32_t count;
} Layout;

static Layout layout_of(const Function *function, Type type) {
  if (!vector_fits_registers(function, type))
    return (Layout){FORM_LANES, type_lane(type), type_lanes(type)};
  Type lane = vector_natural_lane(type);
  return (Layout){FORM_REGISTERS, register_type(lane), register_count(lane, type_lanes(type))};
}

/* One lane that fills a register is computed as a scalar, but crosses a call as a vector. */
static bool is_one_wide_lane(const Function *function, Type type) {
  return type == type_vector(type_integer(REGISTER_BITS), 1) &&
         target_holds_type(function, register_type(TYPE_I64));
}

static void split_part(const Function *function, const Part *part, PartList *parts) {
  const TargetTables *tables = function->module->target->tables;
  if (type_is_vector(part->type) && type_total_bits(part->type) > REGISTER_BITS &&
      function_features(function) & tables->wide_vector_features)
    function_fail(function, "passing '%s' is not supported on this processor",
                  type_name(part->type).text);
  Layout layout =
      layout_of(function, is_one_wide_lane(function, part->type) ? register_type(TYPE_I64)
                                                                 : lower_address_type(part->type));
  Part piece = *part;
  piece.type = layout.type;
  piece.shape = 0;
  for (uint32_t index = 0; index < layout.count; index++) {
    LIST_PUSH(function->scratch, *parts, piece);
    piece.flags |= PART_CONTINUES;
  }
}

static const NodeId *pass_value(Rewriter *rewriter, NodeId value, const Part *part) {
  if (is_one_wide_lane(rewriter->function, part->type)) {
    const NodeId *halves = vector_regroup(rewriter, vector_lanes(rewriter, value), 1, TYPE_I64, 2);
    return registers_pack(rewriter, halves, 2).items;
  }
  return vector_fits_registers(rewriter->function, lower_address_type(part->type))
             ? vector_registers(rewriter, value).items
             : vector_lanes(rewriter, value);
}

static void receive_value(Rewriter *rewriter, NodeId old, const Part *part, const NodeId *values,
                          bool is_result) {
  (void)is_result;
  Function *function = rewriter->function;
  if (is_one_wide_lane(function, part->type)) {
    NodeId halves[] = {register_extract(function, values[0], 0),
                       register_extract(function, values[0], 1)};
    vector_define_lanes(rewriter, old,
                        vector_regroup(rewriter, halves, 2, type_lane(part->type), 1));
  } else if (vector_fits_registers(function, lower_address_type(part->type))) {
    vector_define_registers(rewriter, old, values);
  } else {
    vector_define_lanes(rewriter, old, values);
  }
}

static const NodeId *incoming_parts(Rewriter *rewriter, NodeId value, const PendingPhi *phi) {
  if (phi->form == FORM_LANES) return vector_lanes(rewriter, value);
  Type lane = type_lane(node_type(rewriter->function, phi->phis.items[0]));
  return vector_mask(rewriter, value, lane).items;
}

static const Stage vector_stage = {split_part, pass_value, receive_value, incoming_parts, true};

static void rewrite_phi(Rewriter *rewriter, NodeId phi) {
  Function *function = rewriter->function;
  Layout layout = layout_of(function, node_type(function, phi));
  Type *types = ARENA_ARRAY(function->scratch, Type, layout.count);
  for (uint32_t index = 0; index < layout.count; index++) types[index] = layout.type;
  rewriter_define(rewriter, phi, layout.form,
                  rewriter_split_phi(rewriter, phi, layout.form, types, layout.count));
}

static bool touches_vectors(const Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  for (uint32_t index = 0; index < record->count; index++)
    if (type_is_vector(node_type(function, node_operand(function, node, index)))) return true;
  return type_is_vector(record->type);
}

static Progress rewrite_node(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  graph_insert_before(function, node);
  if (old.op == OP_CALL) {
    if (lower_passes_vectors(signature_at(function->module, old.attribute)))
      rewriter_call(rewriter, node, rewriter_signature(rewriter, old.attribute));
    return PROGRESS_DONE;
  }
  if (old.op == OP_CALL_RESULT || old.op == OP_PARAMETER || !touches_vectors(function, node))
    return PROGRESS_DONE;
  unsigned typing = opcode_info[old.op].typing;
  if (old.op == OP_PHI) {
    rewrite_phi(rewriter, node);
  } else if (old.op == OP_RET) {
    rewriter_return(rewriter, node);
  } else if (typing == TYPING_LOAD) {
    vector_load(rewriter, node);
  } else if (typing == TYPING_STORE) {
    vector_store(rewriter, node);
  } else if (typing == TYPING_MASKED_LOAD) {
    vector_masked_load(rewriter, node);
  } else if (typing == TYPING_ATOMIC) {
    function_fail(function, "an atomic access of type '%s' is not supported",
                  type_name(old.type).text);
  } else {
    Progress progress = vector_reshape(rewriter, node);
    return progress == PROGRESS_NONE ? vector_arithmetic(rewriter, node) : progress;
  }
  return PROGRESS_DONE;
}

static void rewrite_block(Rewriter *rewriter, BlockId block, NodeId start) {
  Function *function = rewriter->function;
  for (NodeId node = start; node;) {
    NodeId previous = node_previous(function, node);
    bool is_old = node_op(function, node) != OP_DEAD && !rewriter_is_retired(rewriter, node);
    if (is_old && rewrite_node(rewriter, node) == PROGRESS_RESTATED)
      node = previous ? node_next(function, previous) : block_at(function, block)->first;
    else
      node = node_next(function, node);
  }
}

void lower_vectors(Function *function) {
  /* An old node and a new one may look alike, so neither may stand in for the other. */
  uint32_t share_from = function->share_from;
  function->share_from = SHARE_NOTHING;
  Rewriter rewriter;
  rewriter_begin(&rewriter, function, &vector_stage);
  /* What receives the parameters goes before the body, and is not old. */
  NodeId body = block_at(function, ENTRY_BLOCK)->first;
  while (node_op(function, body) == OP_PARAMETER) body = node_next(function, body);
  if (lower_passes_vectors(signature_at(function->module, function->signature)))
    rewriter_parameters(&rewriter, rewriter_signature(&rewriter, function->signature));
  for (uint32_t index = 0; index < function->order.count; index++) {
    BlockId block = function->order.items[index];
    rewrite_block(&rewriter, block, block == ENTRY_BLOCK ? body : block_at(function, block)->first);
  }
  rewriter_end(&rewriter);
  function->share_from = share_from;
}
