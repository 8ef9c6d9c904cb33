/* The walk of the vector stage, with its phis and signatures: see vectors.h. Every node that makes
   or takes a vector is replaced, legal or not. */
#include "core/lower/vectors.h"

#include "core/graph/constant.h"
#include "core/target/convention.h"
#include "core/target/processor.h"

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
  uint32_t count = register_count(lane, type_lanes(type));
  if (count > 1 && target_holds_type(function, pair_type(lane)))
    return (Layout){FORM_REGISTERS, pair_type(lane), (count + 1) / 2};
  return (Layout){FORM_REGISTERS, register_type(lane), count};
}

/* The registers as values of `type`, which may be that of a pair. */
static const NodeId *gather_as(Rewriter *rewriter, Registers registers, Type type) {
  if (type != pair_type(registers.lane)) return registers.items;
  Function *function = rewriter->function;
  uint32_t count = register_count(registers.lane, registers.lanes);
  NodeId *pairs = rewriter_array(rewriter, (count + 1) / 2);
  NodeId none = graph_undef(function, register_type(registers.lane));
  for (uint32_t item = 0; item < count; item += 2)
    pairs[item / 2] = pair_join(function, registers.items[item],
                                item + 1 < count ? registers.items[item + 1] : none);
  return pairs;
}

static void define_as(Rewriter *rewriter, NodeId old, Layout layout, const NodeId *values) {
  if (layout.form == FORM_REGISTERS && layout.type == pair_type(type_lane(layout.type))) {
    NodeId *halves = rewriter_array(rewriter, 2 * layout.count);
    for (size_t index = 0; index < layout.count; index++)
      pair_split(rewriter->function, values[index], halves + 2 * index);
    values = halves;
  }
  rewriter_define(rewriter, old, layout.form, values);
}

static bool is_short_vector(const Function *function, Type type) {
  return type_is_vector(type) && type_total_bits(lower_address_type(type)) == REGISTER_BITS / 2 &&
         function->module->target->tables->convention->short_vectors;
}

/* One lane that fills a register, or a short vector, is computed as a scalar but crosses a call as
   a vector of so many words. Any other type gives 0. */
static uint32_t lone_lane_words(const Function *function, Type type) {
  if (is_short_vector(function, type)) return type_lanes(type) == 1;
  bool is_wide = type == type_vector(type_integer(REGISTER_BITS), 1) &&
                 target_holds_type(function, register_type(TYPE_I64));
  return is_wide ? 2 : 0;
}

static void split_part(const Function *function, const Part *part, PartList *parts) {
  const TargetTables *tables = function->module->target->tables;
  if (type_is_vector(part->type) && type_total_bits(part->type) > 2 * REGISTER_BITS &&
      function_features(function) & tables->wide_vector_features)
    function_fail(function, "passing '%s' is not supported on this processor",
                  type_name(part->type).text);
  Layout layout =
      layout_of(function, lone_lane_words(function, part->type) ? register_type(TYPE_I64)
                                                                : lower_address_type(part->type));
  Part piece = *part;
  piece.type = layout.type;
  piece.shape = 0;
  if (layout.form == FORM_REGISTERS && is_short_vector(function, part->type))
    piece.flags |= PART_SHORT_VECTOR;
  for (uint32_t index = 0; index < layout.count; index++) {
    LIST_PUSH(function->scratch, *parts, piece);
    piece.flags |= PART_CONTINUES;
  }
}

static const NodeId *pass_value(Rewriter *rewriter, NodeId value, const Part *part) {
  uint32_t count = lone_lane_words(rewriter->function, part->type);
  if (count) {
    NodeId lane = vector_lanes(rewriter, value)[0];
    if (type_is_float(part->type))
      lane = graph_unary(rewriter->function, OP_BITCAST, TYPE_I64, lane);
    const NodeId *words = vector_regroup(rewriter, &lane, 1, TYPE_I64, count);
    return registers_pack(rewriter, words, count).items;
  }
  Layout layout = layout_of(rewriter->function, lower_address_type(part->type));
  return layout.form == FORM_REGISTERS
             ? gather_as(rewriter, vector_registers(rewriter, value), layout.type)
             : vector_lanes(rewriter, value);
}

static void receive_value(Rewriter *rewriter, NodeId old, const Part *part, const NodeId *values,
                          bool is_result) {
  (void)is_result;
  Function *function = rewriter->function;
  uint32_t count = lone_lane_words(function, part->type);
  if (count) {
    NodeId words[2] = {0};
    for (uint32_t index = 0; index < count; index++)
      words[index] = register_extract(function, values[0], index);
    Type lane = type_lane(lower_address_type(part->type));
    if (type_is_float(lane)) words[0] = graph_unary(function, OP_BITCAST, lane, words[0]);
    vector_define_lanes(rewriter, old, vector_regroup(rewriter, words, count, lane, 1));
  } else if (vector_fits_registers(function, lower_address_type(part->type))) {
    define_as(rewriter, old, layout_of(function, lower_address_type(part->type)), values);
  } else {
    vector_define_lanes(rewriter, old, values);
  }
}

static const NodeId *incoming_parts(Rewriter *rewriter, NodeId value, const PendingPhi *phi) {
  if (phi->form == FORM_LANES) return vector_lanes(rewriter, value);
  Type type = node_type(rewriter->function, phi->phis.items[0]);
  return gather_as(rewriter, vector_mask(rewriter, value, type_lane(type)), type);
}

static const Stage vector_stage = {split_part, pass_value, receive_value, incoming_parts, true};

static void rewrite_phi(Rewriter *rewriter, NodeId phi) {
  Function *function = rewriter->function;
  Layout layout = layout_of(function, node_type(function, phi));
  Type lane = type_lane(layout.type);
  /* Pairs that the processor could only carry would be taken apart in every round. */
  if (layout.form == FORM_REGISTERS &&
      !target_is_legal(function, type_is_float(lane) ? OP_FADD : OP_ADD, layout.type, TYPE_VOID)) {
    layout.type = register_type(lane);
    layout.count = register_count(lane, type_lanes(node_type(function, phi)));
  }
  Type *types = ARENA_ARRAY(function->scratch, Type, layout.count);
  for (uint32_t index = 0; index < layout.count; index++) types[index] = layout.type;
  define_as(rewriter, phi, layout,
            rewriter_split_phi(rewriter, phi, layout.form, types, layout.count));
}

static bool touches_vectors(const Function *function, NodeId node) {
  const Node *record = node_at(function, node);
  for (uint32_t index = 0; index < record->count; index++)
    if (type_is_vector(node_type(function, node_operand(function, node, index)))) return true;
  return type_is_vector(record->type);
}

/* A callee of this module would look for a pair in other registers than it is passed in. */
static void check_callee(const Function *function, NodeId call) {
  const Module *module = function->module;
  const Node *address = node_at(function, node_operand(function, call, 0));
  if (address->op != OP_GLOBAL_ADDRESS) return;
  const Symbol *callee = symbol_at(module, address->attribute);
  if (!callee->body || processor_passes_alike(module, symbol_at(module, function->symbol), callee))
    return;
  const Signature *signature = signature_at(module, node_at(function, call)->attribute);
  for (uint32_t index = 0; index < signature->argument_count + signature->result_count; index++) {
    Type type = index < signature->argument_count
                    ? signature->arguments[index].type
                    : signature->results[index - signature->argument_count].type;
    if (type_is_vector(type) && type_total_bits(type) > REGISTER_BITS)
      function_fail(function, "@%s is for a processor that passes '%s' in other registers",
                    callee->name, type_name(type).text);
  }
}

/* It cannot be split, so each of its vectors must be in one register. */
static Layout intrinsic_layout(const Function *function, NodeId node, Type type) {
  Layout layout = layout_of(function, type);
  if (layout.form != FORM_REGISTERS || layout.count > 1 || type_is_mask(type))
    lower_refuse_intrinsic(function, node, type);
  return layout;
}

static void rewrite_intrinsic(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  NodeId *operands = rewriter_array(rewriter, old.count);
  for (uint32_t index = 0; index < old.count; index++) {
    operands[index] = node_operand(function, node, index);
    Type type = node_type(function, operands[index]);
    if (!type_is_vector(type)) continue;
    type = intrinsic_layout(function, node, type).type;
    operands[index] = gather_as(rewriter, vector_registers(rewriter, operands[index]), type)[0];
  }
  Layout layout = {.type = old.type};
  if (type_is_vector(old.type)) layout = intrinsic_layout(function, node, old.type);
  NodeId made =
      graph_append(function, &(Draft){old.op, 0, layout.type, old.attribute, old.count, operands});
  if (layout.count)
    define_as(rewriter, node, layout, rewriter_single(rewriter, made));
  else
    rewriter_replace(rewriter, node, made);
}

static Progress rewrite_node(Rewriter *rewriter, NodeId node) {
  Function *function = rewriter->function;
  Node old = *node_at(function, node);
  graph_insert_before(function, node);
  if (old.op == OP_CALL) {
    if (!lower_passes_vectors(signature_at(function->module, old.attribute))) return PROGRESS_DONE;
    check_callee(function, node);
    rewriter_call(rewriter, node, rewriter_signature(rewriter, old.attribute));
    return PROGRESS_DONE;
  }
  if (old.op == OP_CALL_RESULT || old.op == OP_PARAMETER || !touches_vectors(function, node))
    return PROGRESS_DONE;
  unsigned typing = opcode_info[old.op].typing;
  if (old.op == OP_RET) {
    rewriter_return(rewriter, node);
  } else if (opcode_is_intrinsic(old.op)) {
    rewrite_intrinsic(rewriter, node);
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
  NodeId body = start;
  while (node_op(function, body) == OP_PHI) body = node_next(function, body);
  for (NodeId phi = start; node_op(function, phi) == OP_PHI; phi = node_next(function, phi)) {
    graph_insert_before(function, body);
    if (type_is_vector(node_type(function, phi))) rewrite_phi(rewriter, phi);
  }
  for (NodeId node = body; node;) {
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
  NodeId first_new = function->nodes.count;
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
  if (target_holds_type(function, pair_type(TYPE_I64))) pairs_sink_halves(function, first_new);
  function->share_from = share_from;
}
