/* Calls of `llvm.*`. Most are one opcode (see names.c); the rest are expanded here and in the
   `expand_` files, or dropped if they only pass hints. Those never become symbols; the others are
   in read_opaque.c. */
#include "core/graph/build.h"
#include "core/graph/invoke.h"
#include "core/llvm/intrinsics.h"
#include "core/target/encoder.h"

static _Noreturn void refuse(const IntrinsicCall *call, const char *what) {
  READER_FAIL(call->reader, call->position, "the intrinsic %s %s",
              spelling(call->reader, call->position), what);
}

void intrinsic_require(const IntrinsicCall *call, bool condition) {
  if (!condition) refuse(call, "is called with the wrong types or arguments");
}

uint64_t intrinsic_immediate(const IntrinsicCall *call, uint32_t index) {
  const Function *function = call->reader->function;
  intrinsic_require(call, index < call->count && type_is_integer(call->types[index]) &&
                              node_op(function, call->arguments[index]) == OP_CONST);
  return *constant_words(function, call->arguments[index]);
}

static NodeId emit(const IntrinsicCall *call, uint32_t attribute, uint32_t count) {
  Draft draft = {(uint16_t)call->op, (uint16_t)call->flags, call->type, attribute, count,
                 call->arguments};
  NodeId node = reader_emit(call->reader, draft);
  return call->type ? node : 0;
}

static NodeId expand_plain(IntrinsicCall *call) {
  intrinsic_require(call, (int)call->count == opcode_info[call->op].operands);
  if (opcode_info[call->op].typing == TYPING_OTHER) {
    intrinsic_require(call, !call->type);
    for (uint32_t index = 0; index < call->count; index++)
      intrinsic_require(call, call->types[index] == TYPE_POINTER);
  }
  if (call->op == OP_VA_START && !call->reader->body.is_variadic)
    refuse(call, "needs a function with variable arguments");
  return emit(call, 0, call->count);
}

/* The last argument says whether one input gives poison. */
static NodeId expand_with_poison_flag(IntrinsicCall *call) {
  intrinsic_require(call, call->count == 2);
  if (intrinsic_immediate(call, 1)) call->flags = call->op == OP_ABS ? FLAG_NSW : FLAG_ZERO_POISON;
  return emit(call, 0, 1);
}

static NodeId expand_overflow(IntrinsicCall *call) {
  Opcode test = call->op;
  Opcode op = test == OP_UADD_OVERFLOW || test == OP_SADD_OVERFLOW   ? OP_ADD
              : test == OP_USUB_OVERFLOW || test == OP_SSUB_OVERFLOW ? OP_SUB
                                                                     : OP_MUL;
  intrinsic_require(call, call->count == 2);
  NodeId value = reader_binary(call->reader, op, call->arguments[0], call->arguments[1]);
  call->second = reader_binary(call->reader, test, call->arguments[0], call->arguments[1]);
  return value;
}

static NodeId emit_block_operation(IntrinsicCall *call, uint32_t demands) {
  Reader *reader = call->reader;
  bool is_fill = call->op == OP_MEMSET;
  intrinsic_require(call, call->count == 4 && !call->type && call->types[0] == TYPE_POINTER &&
                              call->types[1] == (is_fill ? TYPE_I8 : TYPE_POINTER) &&
                              type_is_integer(call->types[2]) && !type_is_vector(call->types[2]));
  unsigned alignment_log2 = reader->argument_alignments[0];
  if (!is_fill && reader->argument_alignments[1] < alignment_log2)
    alignment_log2 = reader->argument_alignments[1];
  call->flags = intrinsic_immediate(call, 3) ? FLAG_VOLATILE : 0;
  call->arguments[2] = reader_resize(reader, OP_ZEXT, call->arguments[2], 64);
  return emit(call, access_make(8, alignment_log2, ORDERING_NONE) | demands, 3);
}

static NodeId expand_memory(IntrinsicCall *call) { return emit_block_operation(call, 0); }

static NodeId expand_inline_memory(IntrinsicCall *call) {
  return emit_block_operation(call, ACCESS_INLINE);
}

static NodeId expand_prefetch(IntrinsicCall *call) {
  intrinsic_require(call, call->count == 4 && !call->type && call->types[0] == TYPE_POINTER);
  for (uint32_t index = 1; index < call->count; index++)
    intrinsic_require(call, call->types[index] == TYPE_I32 &&
                                intrinsic_immediate(call, index) <= (index == 2 ? 3 : 1));
  return emit(call, 0, call->count);
}

static NodeId expand_scale(IntrinsicCall *call) {
  intrinsic_require(call, !call->count && type_is_integer(call->type));
  call->arguments[0] = graph_constant(call->reader->function, call->type, 1);
  return emit(call, 0, 1);
}

static NodeId load_link(Reader *reader, NodeId frame, int64_t offset) {
  return reader_load(reader, TYPE_POINTER, reader_offset(reader, frame, offset), 3);
}

/* As with other compilers, the callers must keep frame pointers for the answer to be right. */
static NodeId expand_frame_query(IntrinsicCall *call) {
  enum { HIGHEST_LEVEL = 1024 };
  uint64_t level = intrinsic_immediate(call, 0);
  if (!level) return emit(call, 0, 0);
  const Target *target = reader_target(call->reader);
  const FrameRules *rules = target ? target->encoder->frame : NULL;
  if (!rules || !rules->has_chain) refuse(call, "is supported only for the running function");
  if (level > HIGHEST_LEVEL) refuse(call, "is past the limit of 1024 levels");
  bool wants_return = call->op == OP_RETURNADDRESS;
  NodeId frame = reader_emit(call->reader, (Draft){.op = OP_FRAMEADDRESS, .type = TYPE_POINTER});
  for (level += wants_return && rules->returns_in_caller; level; level--)
    frame = load_link(call->reader, frame, rules->caller_offset);
  if (!wants_return) return frame;
  NodeId address = load_link(call->reader, frame, rules->return_offset);
  return rules->may_sign_returns ? reader_strip_signature(call->reader, address) : address;
}

static NodeId expand_type_id(IntrinsicCall *call) {
  const Function *function = call->reader->function;
  intrinsic_require(call, call->count == 1 && clause_is_type(function, call->arguments[0]));
  if (!function_has_personality(function)) refuse(call, "needs a function with a personality");
  return emit(call, 0, 1);
}

static NodeId expand_nothing(IntrinsicCall *call) {
  return call->type == TYPE_POINTER ? graph_constant(call->reader->function, call->type, 0) : 0;
}

/* Before LLVM 22 a size came first, and the address could be any. */
static NodeId expand_marker(IntrinsicCall *call) {
  intrinsic_require(call, call->count > 0 && call->types[call->count - 1] == TYPE_POINTER);
  call->arguments[0] = call->arguments[call->count - 1];
  const Node *address = node_at(call->reader->function, call->arguments[0]);
  bool is_no_slot = address->block
                        ? address->op == OP_PARAMETER || address->op == OP_DYNAMIC_ALLOCA
                        : opcode_is_floating(address->op) && address->op != OP_FRAME_SLOT;
  return is_no_slot ? 0 : emit(call, 0, 1);
}

static NodeId expand_identity(IntrinsicCall *call) {
  intrinsic_require(call, call->count > 0);
  return call->arguments[0];
}

static NodeId expand_without_operands(IntrinsicCall *call) { return emit(call, 0, 0); }

static NodeId integer_result(const IntrinsicCall *call, int64_t value) {
  intrinsic_require(call, type_is_integer(call->type));
  return graph_constant(call->reader->function, call->type, value);
}

static NodeId expand_true(IntrinsicCall *call) { return integer_result(call, 1); }

static NodeId expand_is_constant(IntrinsicCall *call) {
  return integer_result(call, node_op(call->reader->function, expand_identity(call)) == OP_CONST);
}

/* "Unknown" is always allowed, except that a null pointer may have to have no bytes. */
static NodeId expand_object_size(IntrinsicCall *call) {
  const Node *pointer = node_at(call->reader->function, expand_identity(call));
  bool is_empty = pointer->op == OP_CONST && !pointer->bits && !intrinsic_immediate(call, 2);
  return integer_result(call, is_empty || intrinsic_immediate(call, 1) ? 0 : -1);
}

/* `op` is the compare for "less". */
static NodeId expand_three_way(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 2 && type_is_integer(call->types[0]));
  NodeId left = call->arguments[0], right = call->arguments[1];
  NodeId above = reader_binary(reader, opcode_info[call->op].swapped, left, right);
  NodeId below = reader_binary(reader, call->op, left, right);
  above = reader_unary(reader, OP_ZEXT, call->type, above);
  return reader_binary(reader, OP_SUB, above, reader_unary(reader, OP_ZEXT, call->type, below));
}

static NodeId expand_pointer_mask(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 2);
  NodeId bits = reader_unary(reader, OP_PTRTOINT, call->types[1], call->arguments[0]);
  NodeId masked = reader_binary(reader, OP_BAND, bits, call->arguments[1]);
  return reader_unary(reader, OP_INTTOPTR, call->type, masked);
}

static NodeId expand_relative_load(IntrinsicCall *call) {
  Reader *reader = call->reader;
  intrinsic_require(call, call->count == 2);
  NodeId base = call->arguments[0];
  NodeId index = reader_resize(reader, OP_SEXT, call->arguments[1], 64);
  NodeId entry = reader_load(reader, TYPE_I32, reader_binary(reader, OP_PTRADD, base, index), 2);
  return reader_binary(reader, OP_PTRADD, base, reader_resize(reader, OP_SEXT, entry, 64));
}

static NodeId expand_clear_cache(IntrinsicCall *call) {
  intrinsic_require(call, call->count == 2);
  graph_library_call(call->reader->function, "__clear_cache", TYPE_VOID, 2, call->arguments);
  return 0;
}

typedef struct Intrinsic {
  const char *names; /* Parted by spaces. */
  Expansion *expand; /* NULL if its arguments are metadata, and it does nothing. */
  Opcode op;
} Intrinsic;

static const Intrinsic expanded[] = {
    {"dbg.declare dbg.value dbg.label dbg.assign dbg.addr experimental.noalias.scope.decl", NULL,
     0},
    {"assume va_end donothing fake.use "
     "invariant.start invariant.end var.annotation pseudoprobe",
     expand_nothing, 0},
    {"expect expect.with.probability threadlocal.address annotation ptr.annotation ssa.copy "
     "launder.invariant.group strip.invariant.group",
     expand_identity, 0},
    {"sideeffect", expand_without_operands, OP_BARRIER},
    {"memcpy.inline", expand_inline_memory, OP_MEMCPY},
    {"memset.inline", expand_inline_memory, OP_MEMSET},
    {"ubsantrap", expand_without_operands, OP_TRAP},
    {"allow.ubsan.check", expand_true, 0},
    {"is.constant", expand_is_constant, 0},
    {"objectsize", expand_object_size, 0},
    {"scmp", expand_three_way, OP_SLT},
    {"ucmp", expand_three_way, OP_ULT},
    {"ptrmask", expand_pointer_mask, 0},
    {"load.relative", expand_relative_load, 0},
    {"clear_cache", expand_clear_cache, 0},
    {"sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow powi ldexp "
     "lround llround lrint llrint",
     expand_library_call, 0},
    {"frexp modf sincos", expand_two_results, 0},
    {"is.fpclass", expand_float_class, 0},
    {"arithmetic.fence", expand_plain, OP_FREEZE},
    {"canonicalize", expand_canonicalize, 0},
    {"minimumnum", expand_extreme_number, OP_MINIMUM},
    {"maximumnum", expand_extreme_number, OP_MAXIMUM},
    /* Their names go on with `.fp16`, which passes for a type. */
    {"convert.from", expand_half_conversion, OP_FPEXT},
    {"convert.to", expand_half_conversion, OP_FPTRUNC},
    {"get.rounding flt.rounds", expand_rounding_mode, 0},
    {"masked.store masked.scatter", expand_masked_store, 0},
    {"masked.expandload", expand_packed_access, OP_LOAD},
    {"masked.compressstore", expand_packed_access, OP_STORE},
    {"vector.reduce.fadd", expand_ordered_reduction, OP_FADD},
    {"vector.reduce.fmul", expand_ordered_reduction, OP_FMUL},
    {"vector.reduce.fmin", expand_ordered_reduction, OP_MINNUM},
    {"vector.reduce.fmax", expand_ordered_reduction, OP_MAXNUM},
    {"vector.reduce.fminimum", expand_ordered_reduction, OP_MINIMUM},
    {"vector.reduce.fmaximum", expand_ordered_reduction, OP_MAXIMUM},
    {"vector.reverse experimental.vector.reverse", expand_reverse, 0},
    {"stepvector experimental.stepvector", expand_step_vector, 0},
    {"get.active.lane.mask", expand_lane_mask, 0},
    {"experimental.cttz.elts", expand_first_set_lane, 0},
    {"experimental.vector.extract.last.active", expand_last_active, 0}};

static Expansion *expansion_of_opcode(Opcode op) {
  switch (op) {
  case OP_ABS:
  case OP_CTLZ:
  case OP_CTTZ: return expand_with_poison_flag;
  case OP_MEMCPY:
  case OP_MEMMOVE:
  case OP_MEMSET: return expand_memory;
  case OP_MASKED_LOAD:
  case OP_GATHER: return expand_masked_load;
  case OP_FRAMEADDRESS:
  case OP_RETURNADDRESS: return expand_frame_query;
  case OP_LIFETIME_START:
  case OP_LIFETIME_END: return expand_marker;
  case OP_PREFETCH: return expand_prefetch;
  case OP_EXCEPTION_TYPE_ID: return expand_type_id;
  case OP_VSCALE: return expand_scale;
  default: return opcode_info[op].typing == TYPING_OVERFLOW ? expand_overflow : expand_plain;
  }
}

/* A name's value in the table is an opcode, or `OP_COUNT` plus an index into `expanded`. */
static void add_names(Reader *reader, const char *names, uint32_t value) {
  while (names && *names) {
    size_t length = strcspn(names, " ");
    name_table_insert(reader->arena, &reader->intrinsics, names, length)->value = value;
    names += length + (names[length] == ' ');
  }
}

/* The name ends before the first later word with a digit in it, since each type has one. */
static size_t length_without_types(const char *name, size_t length) {
  size_t end = length;
  for (size_t index = 0; index < length; index++) {
    if (name[index] == '.') end = index;
    if (name[index] >= '0' && name[index] <= '9' && end < length) return end;
  }
  return length;
}

static Intrinsic read_name(Reader *reader, IntrinsicCall *call) {
  if (!reader->intrinsics.count) {
    for (Opcode op = 0; op < OP_COUNT; op++) add_names(reader, llvm_intrinsic_names[op], op);
    for (uint32_t index = 0; index < COUNT_OF(expanded); index++)
      add_names(reader, expanded[index].names, OP_COUNT + index);
  }
  const Token *token = peek(reader);
  call->name = token->text + strlen("llvm.");
  call->name_length = length_without_types(call->name, token->length - strlen("llvm."));
  uint32_t found = name_table_get(&reader->intrinsics, call->name, call->name_length);
  if (!found) refuse(call, "is not supported");
  advance(reader);
  return found < OP_COUNT ? (Intrinsic){NULL, expansion_of_opcode(found), found}
                          : expanded[found - OP_COUNT];
}

Value read_intrinsic(Reader *reader, IrType *result, unsigned flags) {
  if (intrinsic_is_opaque(reader, peek(reader))) return read_opaque_intrinsic(reader, result);
  IntrinsicCall call = {.reader = reader, .position = here(reader), .flags = flags};
  Intrinsic intrinsic = read_name(reader, &call);
  if (!intrinsic.expand) {
    intrinsic_require(&call, result->kind == IR_VOID && peek(reader)->kind == '(');
    bool is_assignment = starts_with(call.name, "dbg.assign");
    if (function_has_locations(reader->function) &&
        (is_assignment || starts_with(call.name, "dbg.declare")))
      read_declaration(reader, is_assignment);
    else
      lexer_skip_brackets(&reader->lexer);
    return (Value){result, 0};
  }
  read_arguments(reader);
  call.op = intrinsic.op;
  call.count = reader->arguments.count;
  intrinsic_require(&call, call.count <= MAX_INTRINSIC_ARGUMENTS && result->leaf_count <= 2);
  for (uint32_t index = 0; index < call.count; index++) {
    call.arguments[index] = reader->arguments.items[index].node;
    call.types[index] = reader->arguments.items[index].type->leaf;
    intrinsic_require(&call, call.types[index] != TYPE_VOID);
  }
  if (result->leaf_count > 0) call.type = ir_leaf(result, 0).type;
  if (result->leaf_count > 1) call.second_type = ir_leaf(result, 1).type;

  NodeId first = intrinsic.expand(&call);
  intrinsic_require(&call, node_type(reader->function, first) == call.type &&
                               node_type(reader->function, call.second) == call.second_type);
  Value value = reader_new_value(reader, result);
  if (first) value_set_part(reader, &value, 0, first);
  if (call.second) value_set_part(reader, &value, 1, call.second);
  return value;
}
