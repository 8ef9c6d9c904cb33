/* The graph's constructors: a method for each operation, which turns its arguments into a draft.

   It takes its operands in order. A number, a boolean or a list among them is a constant, a string
   is the type of the result or of what is stored, and a table with keys holds flags and attributes.
 */
#include "bindings/walk.h"
#include "core/graph/access.h"
#include "core/graph/check.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/support/bits.h"
#include <stdlib.h>

enum { FEW_OPERANDS = 8, ORDERED = FLAG_VOLATILE | FLAG_ATOMIC, WIDEST_ALIGNMENT_LOG2 = 4 };

typedef struct Construction {
  Walk *walk;
  const char *name;
  int first_operand, type, table; /* Places on the stack; 0 for what is absent. */
  Draft draft;
  Options options;
  NodeId node;
} Construction;

static bool is_options(lua_State *state, int index) {
  if (lua_getmetatable(state, index)) {
    lua_pop(state, 1);
    return false;
  }
  bool is_list = lua_rawgeti(state, index, 1) != LUA_TNIL;
  lua_pop(state, 1);
  return !is_list;
}

/* Copies the operands to the top of the stack. */
static void sort_arguments(lua_State *state, Construction *job, int first) {
  int top = lua_gettop(state);
  job->first_operand = top + 1;
  luaL_checkstack(state, top + 2 * LUA_MINSTACK, "too many operands");
  for (int index = first; index <= top; index++) {
    if (lua_isnil(state, index))
      misuse_raise(state, "%s: argument %d is nil", job->name, index - first + 1);
    if (!job->type && walk_is_type(state, index)) {
      job->type = index;
    } else if (!job->table && lua_istable(state, index) && is_options(state, index)) {
      job->table = index;
    } else {
      lua_pushvalue(state, index);
      job->draft.count++;
    }
  }
}

static const char *const option_names[] = {[OPTION_BITS] = "bits",   [OPTION_OFFSET] = "offset",
                                           [OPTION_ALIGN] = "align", [OPTION_ORDERING] = "ordering",
                                           [OPTION_SWAP] = "swap",   [OPTION_FROM] = "from"};

static unsigned allowed_flags(Opcode op) {
  return opcode_is_selected(op) ? 0 : opcode_info[op].flags;
}

static bool takes_option(const Walk *walk, Opcode op, Option option) {
  unsigned traits = opcode_traits(walk->function, op);
  bool has_access = opcode_has_access(walk->function, op);
  switch (option) {
  case OPTION_BITS: return has_access || traits & TRAIT_BITS;
  case OPTION_ALIGN: return has_access;
  case OPTION_ORDERING: return allowed_flags(op) & FLAG_ATOMIC;
  case OPTION_SWAP: return traits & TRAIT_TERMINATOR && walk->mode == WALK_PLANS;
  default: return has_access && walk->mode == WALK_PLANS;
  }
}

static _Noreturn void refuse_option(lua_State *state, const Construction *job) {
  lua_newtable(state);
  for (Option option = 0; option < COUNT_OF(option_names); option++)
    if (takes_option(job->walk, job->draft.op, option))
      bindings_set_boolean(state, option_names[option], true);
  for (unsigned flag = 0; flag < COUNT_OF(flag_names); flag++)
    if (allowed_flags(job->draft.op) >> flag & 1)
      bindings_set_boolean(state, flag_names[flag], true);
  misuse_unknown_key(state, job->table, job->name);
}

/* The value, a node or a list of them, is on top of the stack. */
static void read_sources(lua_State *state, const Walk *walk, Options *options) {
  if (!lua_istable(state, -1)) {
    options->from[options->from_count++] = walk_check_node(state, walk, -1);
    return;
  }
  const NodeId *nodes = walk_check_list(state, walk, -1, &node_kind, &options->from_count);
  if (options->from_count > MAX_FROM)
    misuse_raise(state, "`from` names at most %d accesses", MAX_FROM);
  memcpy(options->from, nodes, options->from_count * sizeof *nodes);
  lua_pop(state, 1);
}

static Ordering check_ordering(lua_State *state) {
  static const char *const names[] = {"",        "unordered", "monotonic", "acquire",
                                      "release", "acq_rel",   "seq_cst"};
  for (Ordering ordering = ORDERING_UNORDERED; ordering <= ORDERING_SEQUENTIAL; ordering++)
    if (lua_type(state, -1) == LUA_TSTRING && !strcmp(lua_tostring(state, -1), names[ordering]))
      return ordering;
  misuse_raise(state, "unknown ordering '%s'", luaL_tolstring(state, -1, NULL));
}

static void read_attribute(lua_State *state, Construction *job, Option option) {
  Options *options = &job->options;
  options->given |= 1U << option;
  if (option == OPTION_FROM) {
    read_sources(state, job->walk, options);
  } else if (option == OPTION_SWAP) {
    options->values[option] = lua_toboolean(state, -1);
  } else if (option == OPTION_ORDERING) {
    options->values[option] = check_ordering(state);
  } else {
    int is_integer = 0;
    if (lua_type(state, -1) == LUA_TNUMBER)
      options->values[option] = lua_tointegerx(state, -1, &is_integer);
    if (!is_integer)
      misuse_raise(state, "option '%s' is of type integer, not %s", option_names[option],
                   misuse_describe(state, -1));
  }
}

/* The key and the value are on top of the stack. A flag that is off may be any flag, so that one
   table can serve several operations. */
static void read_option(lua_State *state, Construction *job) {
  const char *key = lua_type(state, -2) == LUA_TSTRING ? lua_tostring(state, -2) : "";
  for (unsigned flag = 0; flag < COUNT_OF(flag_names); flag++) {
    if (strcmp(key, flag_names[flag]) != 0) continue;
    if (!lua_isboolean(state, -1))
      misuse_raise(state, "option '%s' is of type boolean, not %s", key,
                   misuse_describe(state, -1));
    if (!lua_toboolean(state, -1)) return;
    if (!(allowed_flags(job->draft.op) >> flag & 1)) refuse_option(state, job);
    job->draft.flags |= (uint16_t)(1U << flag);
    return;
  }
  for (Option option = 0; option < COUNT_OF(option_names); option++) {
    if (strcmp(key, option_names[option]) != 0 || !takes_option(job->walk, job->draft.op, option))
      continue;
    read_attribute(state, job, option);
    return;
  }
  refuse_option(state, job);
}

/* What a rule's result could hold is planned like one. Where the root is an access, so is any
   other, since a forgotten `from` would let it cross a store. */
static bool is_planned(const Construction *job) {
  const Walk *walk = job->walk;
  Opcode op = job->draft.op;
  if (walk->mode != WALK_PLANS) return false;
  if (opcode_is_selected(op) || op == OP_POOL_ADDRESS) return true;
  if (opcode_info[op].typing == TYPING_ADDRESS || opcode_info[op].typing == TYPING_OTHER)
    return false;
  return !(opcode_info[op].traits & TRAIT_ACCESS) || job->options.from_count ||
         access_address(walk->function, walk->root);
}

static void check_count(lua_State *state, Construction *job, bool planned) {
  Draft *draft = &job->draft;
  const OpcodeInfo *info = &opcode_info[draft->op];
  /* The width of a field may follow its operand. */
  if (info->traits & TRAIT_BITS && !job->table && draft->count == 2 && lua_isinteger(state, -1)) {
    read_attribute(state, job, OPTION_BITS);
    draft->count--;
  }
  bool lacks_address =
      planned && info->traits & TRAIT_ACCESS && (int)draft->count + 1 == info->operands;
  if (info->operands >= 0 ? (int)draft->count != info->operands && !lacks_address : !draft->count)
    misuse_raise(state, "%s takes %d operands, got %d", info->name, abs(info->operands),
                 (int)draft->count);
}

static Type usual_type(lua_State *state, const Construction *job, uint32_t index) {
  int place = job->first_operand + (int)index;
  unsigned typing = opcode_info[job->draft.op].typing;
  if (typing == TYPING_SHUFFLE && index == 2 && lua_istable(state, place))
    return lua_rawlen(state, place) <= MAX_LANES
               ? type_vector(TYPE_I32, (unsigned)lua_rawlen(state, place))
               : TYPE_VOID;
  Type natural = walk_natural_type(state, place);
  bool takes_floats =
      typing == TYPING_FLOAT || typing == TYPING_FLOAT_COMPARE || typing == TYPING_FROM_FLOAT;
  return natural && takes_floats ? TYPE_DOUBLE : natural;
}

/* Constants take the types that the rest leaves them. Only if that is none do they have a say, and
   then an integer comes last. */
static void infer(lua_State *state, Construction *job, Type *types) {
  Draft *draft = &job->draft;
  const Function *function = job->walk->function;
  if (draft->op == OP_SHUFFLEVECTOR && !types[2]) types[2] = usual_type(state, job, 2);
  if (draft->op == OP_SELECT && !types[0] && lua_istable(state, job->first_operand))
    types[0] = type_with_lane(types[1] ? types[1] : types[2] ? types[2] : draft->type, TYPE_I1);
  infer_types(function, draft, types);
  for (int round = 0; round < 2; round++) {
    for (uint32_t index = 0; index < draft->count; index++) {
      if (types[index]) continue;
      Type usual = usual_type(state, job, index);
      if (!usual || (usual == TYPE_I64 && round == 0)) continue;
      types[index] = usual;
      infer_types(function, draft, types);
    }
  }
}

static bool gives_nothing(Opcode op) {
  return opcode_info[op].traits & TRAIT_EFFECT && opcode_info[op].typing != TYPING_ATOMIC;
}

static void type_operation(lua_State *state, Construction *job, Type *types) {
  Draft *draft = &job->draft;
  const Function *function = job->walk->function;
  for (uint32_t index = 0; index < draft->count; index++)
    types[index] = walk_own_type(state, job->walk, job->first_operand + (int)index);
  Type given = job->type ? walk_check_type(state, job->type) : TYPE_VOID;
  if (type_is_pointer(given) && function->types_legal) given = type_with_lane(given, TYPE_I64);
  if (draft->op == OP_STORE && given && types[0] && types[0] != given)
    misuse_raise(state, "type clash: store takes %s, not %s", type_name(given).text,
                 type_name(types[0]).text);
  if (draft->op == OP_STORE && given)
    types[0] = given;
  else if (given || !(opcode_info[draft->op].traits & TRAIT_READS) || !job->options.from_count)
    draft->type = given;
  else
    draft->type = node_type(function, job->options.from[0]);
  bool lacks_address = (int)draft->count < opcode_info[draft->op].operands;
  if (!lacks_address) infer(state, job, types);
  if (lacks_address && !draft->type && draft->op != OP_STORE && draft->count)
    draft->type = types[draft->count - 1];
  if (!draft->type && !gives_nothing(draft->op))
    misuse_raise(state, "%s needs the type of its result, as in %s(\"i32\", ...)", job->name,
                 job->name);
}

static unsigned check_alignment(lua_State *state, int64_t alignment) {
  if (alignment < 1 || alignment > 1 << 30 || alignment & (alignment - 1))
    misuse_raise(state, "an alignment is a power of two, not %I", (lua_Integer)alignment);
  return trailing_zeros((uint64_t)alignment);
}

/* A planned access takes all this from the ones that it replaces. */
static void set_access(lua_State *state, Construction *job) {
  Draft *draft = &job->draft;
  const Options *options = &job->options;
  const OpcodeInfo *info = &opcode_info[draft->op];
  Ordering ordering = (Ordering)options->values[OPTION_ORDERING];
  if (!ordering &&
      (draft->flags & FLAG_ATOMIC || info->typing == TYPING_ATOMIC || draft->op == OP_FENCE))
    ordering = ORDERING_SEQUENTIAL;
  if (ordering) draft->flags |= FLAG_ATOMIC;
  bool has_bits = option_is_given(options, OPTION_BITS);
  if (!has_bits && opcode_is_load(draft->op) && draft->op != OP_LOAD)
    misuse_raise(state, "%s needs the option 'bits': the width that is in memory", job->name);
  Type value =
      draft->op == OP_STORE ? node_type(job->walk->function, draft->operands[0]) : draft->type;
  int64_t bits = info->typing == TYPING_OTHER ? 0
                 : has_bits                   ? options->values[OPTION_BITS]
                                              : type_bits(value);
  if (bits < 0 || bits > MAX_INTEGER_BITS)
    misuse_raise(state, "an access cannot have %I bits", (lua_Integer)bits);
  unsigned alignment_log2 = bits > 8 ? bit_length((uint64_t)(bits - 1) / 8) : 0;
  if (alignment_log2 > WIDEST_ALIGNMENT_LOG2 || draft->op == OP_DYNAMIC_ALLOCA)
    alignment_log2 = WIDEST_ALIGNMENT_LOG2;
  if (option_is_given(options, OPTION_ALIGN))
    alignment_log2 = check_alignment(state, options->values[OPTION_ALIGN]);
  draft->attribute = access_make((unsigned)bits, alignment_log2, ordering);
}

static void set_attribute(lua_State *state, Construction *job) {
  unsigned traits = opcode_info[job->draft.op].traits;
  int64_t bits = job->options.values[OPTION_BITS];
  if (option_is_given(&job->options, OPTION_OFFSET) || option_is_given(&job->options, OPTION_FROM))
    misuse_raise(state, "%s: `offset` is into the accesses that `from` names", job->name);
  if (traits & TRAIT_ACCESS) set_access(state, job);
  if (traits & TRAIT_BITS)
    job->draft.attribute = bits > 0 && bits <= MAX_INTEGER_BITS ? (uint32_t)bits : 0;
}

static void add_planned(void *data) {
  Construction *job = data;
  job->node = transaction_add(job->walk, &job->draft, &job->options);
}

static void add_at_once(void *data) {
  Construction *job = data;
  Editor *editor = &job->walk->editor;
  if (job->draft.op == OP_BR)
    editor_refuse(editor, "br takes a block, or a condition and two blocks");
  if (opcode_info[job->draft.op].traits & TRAIT_TERMINATOR)
    editor_end_block(editor, &job->draft, NULL, 0);
  else
    job->node = editor_add(editor, &job->draft);
}

static void check_planned(lua_State *state, const Construction *job) {
  const Draft *draft = &job->draft;
  if (draft->count > MAX_STEP_OPERANDS)
    misuse_raise(state, "a new node has at most %d operands", MAX_STEP_OPERANDS);
  if (draft->flags & ORDERED || option_is_given(&job->options, OPTION_ORDERING))
    misuse_raise(state, "%s takes its ordering from the access that it replaces", job->name);
  if (draft->op == OP_SHUFFLEVECTOR && !node_is_constant(job->walk->function, draft->operands[2]))
    misuse_raise(state, "the mask of a shuffle must be a constant");
}

int walk_construct(lua_State *state, Walk *walk, Opcode op, int first) {
  Construction job = {walk, describe_opcode(walk->function, op), .draft.op = (uint16_t)op};
  bool selected = opcode_is_selected(op);
  if (walk->mode != WALK_PLANS &&
      (selected || op == OP_POOL_ADDRESS || opcode_info[op].typing == TYPING_OPERAND))
    misuse_raise(state, "only a walker of the phases select and peephole can make %s", job.name);
  sort_arguments(state, &job, first);
  if (job.table)
    for (lua_pushnil(state); lua_next(state, job.table); lua_pop(state, 1))
      read_option(state, &job);
  bool planned = is_planned(&job);
  if (!selected) check_count(state, &job, planned);

  uint32_t count = job.draft.count, few[2 * FEW_OPERANDS];
  NodeId *operands =
      count <= FEW_OPERANDS ? few : lua_newuserdatauv(state, 2 * (size_t)count * sizeof *few, 0);
  Type *types = operands + count;
  job.draft.operands = operands;
  if (!selected) type_operation(state, &job, types);
  for (uint32_t index = 0; index < count; index++)
    operands[index] = walk_check_value(state, walk, job.first_operand + (int)index,
                                       selected ? TYPE_I64 : types[index]);
  if (planned) {
    check_planned(state, &job);
  } else {
    set_attribute(state, &job);
    if (walk->mode == WALK_PLANS) walk_check_editor(state);
  }
  walk_run(state, walk, planned ? add_planned : add_at_once, &job);
  if (walk->mode == WALK_BUILDS && job.draft.type == TYPE_VOID) return 0;
  walk_push_node(state, walk, job.node);
  return 1;
}

/* The others have methods of their own, or are made only by the pipeline. */
static bool has_constructor(Opcode op) {
  return opcode_is_selected(op) || op == OP_POOL_ADDRESS ||
         (op && !opcode_is_floating(op) && !opcode_is_internal(op));
}

static Opcode check_opcode(lua_State *state, const Walk *walk, int index) {
  const char *name = luaL_checkstring(state, index);
  Opcode op = walk_find_opcode(walk->function, name);
  if (!op) misuse_raise(state, "unknown operation '%s'", name);
  if (!has_constructor(op)) misuse_raise(state, "%s cannot be made in this way", name);
  return op;
}

/* The upvalue is the opcode, or the name of an instruction, which depends on the target. */
static int call_constructor(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  int known = lua_upvalueindex(1);
  return walk_construct(state, walk,
                        lua_isinteger(state, known) ? (Opcode)lua_tointeger(state, known)
                                                    : check_opcode(state, walk, known),
                        2);
}

bool walk_push_constructor(lua_State *state, const Walk *walk, const char *name) {
  Opcode op = walk_find_opcode(walk->function, name);
  if (!has_constructor(op)) return false;
  if (opcode_is_selected(op))
    lua_pushstring(state, name);
  else
    lua_pushinteger(state, op);
  lua_pushcclosure(state, call_constructor, 1);
  return true;
}

/* (graph, type, value), in either order. */
static int graph_const(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  misuse_check_surplus(state, 3);
  lua_settop(state, 3);
  int type = !walk_is_type(state, 2) && walk_is_type(state, 3) ? 3 : 2;
  walk_push_node(state, walk,
                 walk_check_constant(state, walk, 5 - type, walk_check_type(state, type)));
  return 1;
}

static int make_undefined(lua_State *state, const char *name) {
  misuse_check_surplus(state, 2);
  lua_settop(state, 2);
  lua_pushstring(state, name);
  walk_check_type(state, 2);
  return graph_const(state);
}

static int graph_make_undef(lua_State *state) { return make_undefined(state, "undef"); }
static int graph_make_poison(lua_State *state) { return make_undefined(state, "poison"); }

/* (graph, the name of a method, its arguments) */
static int graph_make_named(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  Opcode op = walk_find_opcode(walk->function, luaL_checkstring(state, 2));
  if (op != OP_CONST && op != OP_UNDEF && op != OP_POISON)
    return walk_construct(state, walk, check_opcode(state, walk, 2), 3);
  lua_remove(state, 2);
  return op == OP_CONST ? graph_const(state) : make_undefined(state, opcode_info[op].name);
}

static int graph_bnot(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  misuse_check_surplus(state, 2);
  lua_settop(state, 2);
  lua_pushinteger(state, -1);
  return walk_construct(state, walk, OP_BXOR, 2);
}

/* (graph, extension, value, type) */
static int graph_resize_value(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  Opcode op = check_opcode(state, walk, 2);
  luaL_argcheck(state, op == OP_ZEXT || op == OP_SEXT || op == OP_AEXT, 2, "not an extension");
  Type from = node_type(walk->function, walk_check_node(state, walk, 3));
  Type to = walk_check_type(state, 4);
  lua_settop(state, from == to ? 3 : 4);
  return from == to
             ? 1
             : walk_construct(state, walk, type_bits(to) < type_bits(from) ? OP_TRUNC : op, 3);
}

void walk_add_constructors(lua_State *state) {
  static const luaL_Reg methods[] = {{"const", graph_const},
                                     {"undef", graph_make_undef},
                                     {"poison", graph_make_poison},
                                     {"make", graph_make_named},
                                     {"bnot", graph_bnot},
                                     {"resize", graph_resize_value},
                                     {NULL, NULL}};
  luaL_setfuncs(state, methods, 0);
}
