/* The graph's constructors: they turn Lua arguments into a draft, which edit.c checks and adds.

   A constructor takes its operands in order. A number or a boolean among them is a constant, a
   string is the result's type, and a table holds flags and attributes. */
#include "bindings/walk.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/graph/module.h"
#include "core/support/bits.h"
#include "core/target/target.h"

/* The arguments and the result of one piece of core work. */
typedef struct Request {
  Walk *walk;
  Draft draft;
  const Options *options;
  NodeId node, other;
  BlockId block;
  uint32_t index;
  lua_Integer integer;
  lua_Number number;
} Request;

static Walk *check_writable(lua_State *state) {
  Walk *walk = walk_check_graph(state, 1);
  if (!walk->root) luaL_error(state, "only a walker can change the graph");
  return walk;
}

static NodeId run(lua_State *state, void (*work)(void *data), Request *request) {
  bindings_run(state, request->walk->backend, work, request);
  return request->node;
}

static void make_constant(void *data) {
  Request *request = data;
  Function *function = request->walk->function;
  Type type = request->draft.type;
  if (request->draft.op == OP_UNDEF)
    request->node = graph_undef(function, type);
  else if (request->draft.op == OP_POISON)
    request->node = graph_poison(function, type);
  else if (type_is_float(type))
    request->node = graph_float_constant(function, type, request->number);
  else
    request->node = graph_constant(function, type, request->integer);
}

static void check_value_type(lua_State *state, const Walk *walk, Type type) {
  if (type == TYPE_VOID || type_kind(type) > KIND_POINTER)
    luaL_error(state, "a constant needs a type here: use graph:const(type, value)");
  if (walk->function->types_legal && !target_type_is_legal(walk->function->module->target, type))
    luaL_error(state, "the type %s is not legal in this phase", type_name(type).text);
}

NodeId walk_check_value(lua_State *state, Walk *walk, int index, Type type) {
  int kind = lua_type(state, index);
  if (kind != LUA_TNUMBER && kind != LUA_TBOOLEAN) return walk_check_node(state, walk, index);
  if (type_kind(type) == KIND_REGISTER) type = TYPE_I64;
  check_value_type(state, walk, type);
  Request request = {.walk = walk, .draft.type = type};
  unsigned bits = type_bits(type);
  if (kind == LUA_TBOOLEAN) {
    if (bits != 1) luaL_error(state, "a boolean is no value of type %s", type_name(type).text);
    request.integer = lua_toboolean(state, index);
  } else if (type_is_float(type)) {
    request.number = lua_tonumber(state, index);
  } else {
    request.integer = luaL_checkinteger(state, index);
    if (!fits_signed(request.integer, bits) && (uint64_t)request.integer > low_mask(bits))
      luaL_error(state, "%I does not fit in %s", request.integer, type_name(type).text);
  }
  return run(state, make_constant, &request);
}

/* Where a constructor's arguments are on the stack; 0 for one that is absent. */
typedef struct Arguments {
  int first_operand, type, options;
  uint32_t count;
} Arguments;

/* Copies the operands to the top of the stack. */
static Arguments sort_arguments(lua_State *state, int first) {
  int top = lua_gettop(state);
  Arguments arguments = {.first_operand = top + 1};
  luaL_checkstack(state, top + LUA_MINSTACK, "too many operands");
  for (int index = first; index <= top; index++) {
    int kind = lua_type(state, index);
    if (kind == LUA_TSTRING && !arguments.type)
      arguments.type = index;
    else if (kind == LUA_TTABLE && !arguments.options)
      arguments.options = index;
    else if (kind != LUA_TUSERDATA && kind != LUA_TNUMBER && kind != LUA_TBOOLEAN)
      luaL_typeerror(state, index, "node or number");
    else {
      lua_pushvalue(state, index);
      arguments.count++;
    }
  }
  return arguments;
}

/* Raises what a check of lua/ldag/keys.lua says of the two values on top of the stack. */
static void raise_key_problem(lua_State *state, const char *check, const char *subject) {
  lua_getglobal(state, "require");
  lua_pushliteral(state, "ldag.keys");
  lua_call(state, 1, 1);
  lua_getfield(state, -1, check);
  lua_rotate(state, -4, 2);
  lua_call(state, 2, 1);
  if (lua_isstring(state, -1)) luaL_error(state, "%s: %s", subject, lua_tostring(state, -1));
  lua_pop(state, 2);
}

static void check_list(lua_State *state, int list, const char *subject) {
  bool has_keys = false;
  for (lua_pushnil(state); lua_next(state, list); lua_pop(state, 1))
    if (!lua_isinteger(state, -2)) has_keys = true;
  if (!has_keys) return;
  lua_pushvalue(state, list);
  lua_pushliteral(state, "nodes");
  raise_key_problem(state, "stray", subject);
}

/* The value, a node or a list of them, is on top of the stack. */
static void read_sources(lua_State *state, const Walk *walk, Options *options) {
  if (!lua_istable(state, -1)) {
    options->from[options->from_count++] = walk_check_node(state, walk, lua_gettop(state));
    return;
  }
  check_list(state, lua_gettop(state), "from");
  while (lua_rawgeti(state, -1, (lua_Integer)options->from_count + 1) != LUA_TNIL) {
    if (options->from_count == MAX_FROM)
      luaL_error(state, "`from` names at most %d accesses", MAX_FROM);
    options->from[options->from_count++] = walk_check_node(state, walk, lua_gettop(state));
    lua_pop(state, 1);
  }
  lua_pop(state, 1);
}

static bool takes_option(const Function *function, Opcode op, Option option) {
  unsigned traits = opcode_traits(function, op);
  if (option == OPTION_SWAP) return traits & TRAIT_TERMINATOR;
  return opcode_has_access(function, op) || (option == OPTION_BITS && traits & TRAIT_BITS);
}

static void add_key(lua_State *state, const char *key) {
  lua_pushboolean(state, true);
  lua_setfield(state, -2, key);
}

/* The key and the value are on top of the stack. */
static void read_option(lua_State *state, const Walk *walk, Draft *draft, Options *options) {
  static const char *const names[] = {[OPTION_BITS] = "bits",
                                      [OPTION_OFFSET] = "offset",
                                      [OPTION_ALIGN] = "align",
                                      [OPTION_SWAP] = "swap",
                                      [OPTION_FROM] = "from"};
  const char *key = lua_type(state, -2) == LUA_TSTRING ? lua_tostring(state, -2) : "?";
  for (Option option = 0; option < COUNT_OF(names); option++) {
    if (!names[option] || strcmp(key, names[option]) != 0) continue;
    if (!takes_option(walk->function, draft->op, option)) break;
    int is_integer = true;
    options->given |= 1U << option;
    if (option == OPTION_FROM)
      read_sources(state, walk, options);
    else if (option == OPTION_SWAP)
      options->values[option] = lua_toboolean(state, -1);
    else
      options->values[option] = lua_tointegerx(state, -1, &is_integer);
    if (!is_integer) luaL_error(state, "`%s` is not an integer", key);
    return;
  }
  /* An access takes its ordering from the one that it replaces. */
  unsigned allowed = opcode_is_selected(draft->op) ? 0 : opcode_info[draft->op].flags;
  allowed &= ~(unsigned)(FLAG_VOLATILE | FLAG_ATOMIC);
  for (unsigned flag = 0; flag < COUNT_OF(flag_names); flag++) {
    if (strcmp(key, flag_names[flag]) != 0) continue;
    if (!lua_toboolean(state, -1)) return;
    if (!(allowed >> flag & 1)) break;
    draft->flags |= (uint16_t)(1U << flag);
    return;
  }
  lua_newtable(state);
  lua_pushvalue(state, -3);
  lua_pushboolean(state, true);
  lua_rawset(state, -3);
  lua_newtable(state);
  for (Option option = 0; option < COUNT_OF(names); option++)
    if (names[option] && takes_option(walk->function, draft->op, option))
      add_key(state, names[option]);
  for (unsigned flag = 0; flag < COUNT_OF(flag_names); flag++)
    if (allowed >> flag & 1) add_key(state, flag_names[flag]);
  raise_key_problem(state, "unknown", describe_opcode(walk->function, draft->op));
}

/* The type of the first node among the operands from `from` on, else void. */
static Type first_type(lua_State *state, const Walk *walk, const Arguments *arguments,
                       uint32_t from) {
  for (int index = (int)from; index < (int)arguments->count; index++)
    if (lua_isuserdata(state, arguments->first_operand + index))
      return node_type(walk->function,
                       walk_check_node(state, walk, arguments->first_operand + index));
  return TYPE_VOID;
}

/* `model` is the type of the operand that the others follow. Void where a type must be given. */
static Type infer_result(const Draft *draft, Type model) {
  switch (opcode_info[draft->op].typing) {
  case TYPING_INTEGER:
  case TYPING_FLOAT:
  case TYPING_SAME:
  case TYPING_SELECT:
  case TYPING_PTRADD:
  case TYPING_INSERT: return model;
  case TYPING_COMPARE:
  case TYPING_FLOAT_COMPARE:
  case TYPING_OVERFLOW: return model ? type_with_lane(model, TYPE_I1) : TYPE_VOID;
  case TYPING_EXTRACT:
  case TYPING_REDUCE: return type_lane(model);
  case TYPING_OPERAND: return TYPE_OPERAND;
  case TYPING_ADDRESS: return TYPE_I64;
  case TYPING_LANES:
    return draft->op == OP_BUILD_VECTOR && model && !type_is_vector(model) &&
                   draft->count <= MAX_LANES
               ? type_vector(model, draft->count)
               : TYPE_VOID;
  default: return TYPE_VOID;
  }
}

/* The type that a number has as this operand. */
static Type infer_operand(const Draft *draft, Type model, uint32_t index) {
  switch (opcode_info[draft->op].typing) {
  case TYPING_INTEGER:
  case TYPING_FLOAT:
  case TYPING_SAME: return draft->type;
  case TYPING_BRANCH: return TYPE_I1;
  case TYPING_SELECT: return index ? draft->type : TYPE_I1;
  case TYPING_PTRADD: return type_with_lane(draft->type, TYPE_I64);
  case TYPING_EXTRACT: return TYPE_I64;
  case TYPING_INSERT: return index == 2 ? TYPE_I64 : index ? type_lane(draft->type) : draft->type;
  case TYPING_LANES: return type_lane(draft->type);
  default: return model;
  }
}

static void add_node(void *data) {
  Request *request = data;
  request->node = edit_add(request->walk, &request->draft, request->options);
}

/* Sets the draft's type, and returns that of the operand which the others follow. */
static Type type_operation(lua_State *state, const Walk *walk, const Arguments *arguments,
                           Draft *draft, const Options *options) {
  const OpcodeInfo *info = &opcode_info[draft->op];
  /* An access may leave its address to `from`. */
  if (info->operands >= 0 && draft->count != (uint32_t)info->operands &&
      !(info->traits & TRAIT_ACCESS && draft->count + 1 == (uint32_t)info->operands))
    luaL_error(state, "%s takes %d operands, not %d", info->name, info->operands,
               (int)draft->count);
  Type model = first_type(state, walk, arguments, draft->op == OP_SELECT);
  if (draft->op == OP_STORE || draft->op == OP_BR) return model;
  if (arguments->type)
    draft->type = walk_check_type(state, arguments->type);
  else if (info->traits & TRAIT_READS && options->from_count)
    draft->type = node_type(walk->function, options->from[0]);
  else
    draft->type = infer_result(draft, model);
  if (draft->type == TYPE_VOID)
    luaL_error(state, "%s needs its type, as in graph:%s(..., \"i32\")", info->name, info->name);
  return model;
}

static NodeId make_placed(lua_State *state, Walk *walk, Opcode op, const Arguments *arguments) {
  NodeId operands[MAX_STEP_OPERANDS];
  Options options = {0};
  Request request = {walk,
                     {.op = (uint16_t)op, .count = arguments->count, .operands = operands},
                     .options = &options};
  Draft *draft = &request.draft;
  if (draft->count > MAX_STEP_OPERANDS)
    luaL_error(state, "a new node has at most %d operands", MAX_STEP_OPERANDS);
  if (arguments->options)
    for (lua_pushnil(state); lua_next(state, arguments->options); lua_pop(state, 1))
      read_option(state, walk, draft, &options);
  bool selected = opcode_is_selected(op);
  Type model = selected ? TYPE_VOID : type_operation(state, walk, arguments, draft, &options);
  for (uint32_t index = 0; index < draft->count; index++)
    operands[index] = walk_check_value(state, walk, arguments->first_operand + (int)index,
                                       selected ? TYPE_I64 : infer_operand(draft, model, index));
  if (op == OP_SHUFFLEVECTOR && !node_is_constant(walk->function, operands[2]))
    luaL_error(state, "the mask of a shuffle must be a constant");
  return run(state, add_node, &request);
}

static bool can_be_made(Opcode op) {
  if (opcode_is_selected(op) || op == OP_POOL_ADDRESS) return true;
  unsigned typing = opcode_info[op].typing;
  return op != OP_CONST_VECTOR && op != OP_PHI && typing != TYPING_LEAF &&
         typing != TYPING_ADDRESS && typing != TYPING_OTHER;
}

static NodeId make_floating(lua_State *state, Walk *walk, Opcode op, const Arguments *arguments) {
  bool has_value = op == OP_CONST;
  if (!arguments->type || arguments->options || arguments->count != has_value ||
      (has_value && lua_isuserdata(state, arguments->first_operand)))
    luaL_error(state, "%s takes a type%s", opcode_info[op].name, has_value ? " and a number" : "");
  Type type = walk_check_type(state, arguments->type);
  if (has_value) return walk_check_value(state, walk, arguments->first_operand, type);
  check_value_type(state, walk, type);
  return run(state, make_constant, &(Request){walk, .draft = {.op = (uint16_t)op, .type = type}});
}

static int construct(lua_State *state, Walk *walk, Opcode op, int first) {
  Arguments arguments = sort_arguments(state, first);
  NodeId node = 0;
  if (op == OP_CONST || op == OP_UNDEF || op == OP_POISON)
    node = make_floating(state, walk, op, &arguments);
  else if (can_be_made(op))
    node = make_placed(state, walk, op, &arguments);
  else
    luaL_error(state, "a walker cannot make %s", opcode_info[op].name);
  walk_push_node(state, walk, node);
  return 1;
}

static Opcode check_opcode(lua_State *state, const Walk *walk, int index) {
  const char *name = luaL_checkstring(state, index);
  Opcode op = walk_find_opcode(walk->function, name);
  if (!op) luaL_error(state, "unknown operation '%s'", name);
  return op;
}

/* The upvalues are the name, and the opcode that it had for the target of the last call. */
static int call_constructor(lua_State *state) {
  enum { NAME = 1, TARGET, OPCODE };
  Walk *walk = check_writable(state);
  const Target *target = walk->function->module->target;
  if (lua_touserdata(state, lua_upvalueindex(TARGET)) != target) {
    lua_pushinteger(state, check_opcode(state, walk, lua_upvalueindex(NAME)));
    lua_replace(state, lua_upvalueindex(OPCODE));
    lua_pushlightuserdata(state, (void *)target);
    lua_replace(state, lua_upvalueindex(TARGET));
  }
  return construct(state, walk, (Opcode)lua_tointeger(state, lua_upvalueindex(OPCODE)), 2);
}

void walk_push_constructor(lua_State *state, const char *name) {
  lua_pushstring(state, name);
  lua_pushnil(state);
  lua_pushnil(state);
  lua_pushcclosure(state, call_constructor, 3);
}

static int graph_make_named(lua_State *state) {
  Walk *walk = check_writable(state);
  return construct(state, walk, check_opcode(state, walk, 2), 3);
}

static int graph_bnot(lua_State *state) {
  Walk *walk = check_writable(state);
  lua_settop(state, 2);
  lua_pushinteger(state, -1);
  return construct(state, walk, OP_BXOR, 2);
}

/* (graph, extension, value, type) */
static int graph_resize_value(lua_State *state) {
  Walk *walk = check_writable(state);
  Opcode op = check_opcode(state, walk, 2);
  luaL_argcheck(state, op == OP_ZEXT || op == OP_SEXT || op == OP_AEXT, 2, "not an extension");
  Type from = node_type(walk->function, walk_check_node(state, walk, 3));
  Type to = walk_check_type(state, 4);
  lua_settop(state, from == to ? 3 : 4);
  return from == to ? 1
                    : construct(state, walk, type_bits(to) < type_bits(from) ? OP_TRUNC : op, 3);
}

static void replace_node(void *data) {
  Request *request = data;
  edit_replace(request->walk, request->other, request->node);
}

static int graph_replace_node(lua_State *state) {
  Request request = {.walk = check_writable(state)};
  request.other = walk_check_node(state, request.walk, 2);
  request.node =
      walk_check_value(state, request.walk, 3, node_type(request.walk->function, request.other));
  run(state, replace_node, &request);
  return 0;
}

/* The calls of `replace` so far as a table from old to new, and a list of the stores that go. */
static int graph_changes(lua_State *state) {
  const Walk *walk = check_writable(state);
  lua_newtable(state);
  for (uint32_t index = 0; index < walk->replacements.count; index++) {
    walk_push_node(state, walk, walk->replacements.items[index].old);
    walk_push_node(state, walk, walk->replacements.items[index].value);
    lua_rawset(state, -3);
  }
  lua_newtable(state);
  for (uint32_t index = 0, count = 0; index < walk->successions.count; index++) {
    Succession succession = walk->successions.items[index];
    if (node_type(walk->function, succession.old) != TYPE_VOID ||
        !(node_traits(walk->function, succession.heir) & TRAIT_EFFECT))
      continue;
    walk_push_node(state, walk, succession.old);
    lua_rawseti(state, -2, ++count);
  }
  return 2;
}

static void add_phi(void *data) {
  Request *request = data;
  request->node = edit_add_phi(request->walk, request->block, request->draft.type);
}

static void set_incoming(void *data) {
  Request *request = data;
  edit_set_incoming(request->walk, request->node, request->index, request->other);
}

/* Takes a value for each predecessor from the list at `list`. */
static void fill_phi(lua_State *state, Walk *walk, NodeId phi, int list) {
  uint32_t count = node_at(walk->function, phi)->count;
  check_list(state, list, "phi");
  if (lua_rawlen(state, list) != count)
    luaL_error(state, "the phi needs a value for each of %d predecessors", (int)count);
  for (Request request = {walk, .node = phi}; request.index < count; request.index++) {
    lua_rawgeti(state, list, (lua_Integer)request.index + 1);
    request.other =
        walk_check_value(state, walk, lua_gettop(state), node_type(walk->function, phi));
    run(state, set_incoming, &request);
    lua_pop(state, 1);
  }
}

/* (graph, block, a type or a list of values or both) */
static int graph_new_phi(lua_State *state) {
  Request request = {.walk = check_writable(state)};
  request.block = walk_check_block(state, request.walk, 2);
  Arguments arguments = sort_arguments(state, 3);
  if (arguments.count) return luaL_error(state, "phi takes a block, a type and a list of values");
  if (arguments.type) request.draft.type = walk_check_type(state, arguments.type);
  for (int index = 1; arguments.options && !request.draft.type; index++) {
    int kind = lua_rawgeti(state, arguments.options, index);
    if (kind == LUA_TNIL) break;
    if (kind == LUA_TUSERDATA)
      request.draft.type =
          node_type(request.walk->function, walk_check_node(state, request.walk, -1));
    lua_pop(state, 1);
  }
  NodeId phi = run(state, add_phi, &request);
  if (arguments.options) fill_phi(state, request.walk, phi, arguments.options);
  walk_push_node(state, request.walk, phi);
  return 1;
}

/* (graph, phi, list of values) */
static int graph_fill_phi(lua_State *state) {
  Walk *walk = check_writable(state);
  NodeId phi = walk_check_node(state, walk, 2);
  luaL_argcheck(state, walk_made(walk, phi) && node_op(walk->function, phi) == OP_PHI, 2,
                "not a phi that this walker made");
  luaL_checktype(state, 3, LUA_TTABLE);
  fill_phi(state, walk, phi, 3);
  return 0;
}

static int move_anchor(lua_State *state, Walk *walk, NodeId node) {
  NodeId anchor = edit_anchor_at(walk, node);
  if (!anchor) return luaL_error(state, "there is no place for new nodes there");
  walk->anchor = anchor;
  lua_settop(state, 1);
  return 1;
}

static NodeId check_placed(lua_State *state, const Walk *walk) {
  NodeId node = walk_check_node(state, walk, 2);
  luaL_argcheck(state, node_at(walk->function, node)->block, 2, "a constant has no place");
  return node;
}

static int graph_at(lua_State *state) {
  Walk *walk = check_writable(state);
  if (lua_isnone(state, 2)) return move_anchor(state, walk, walk->home);
  if (luaL_testudata(state, 2, NODE_TYPE))
    return move_anchor(state, walk, check_placed(state, walk));
  return move_anchor(state, walk, block_at(walk->function, walk_check_block(state, walk, 2))->last);
}

static int graph_after(lua_State *state) {
  Walk *walk = check_writable(state);
  return move_anchor(state, walk, node_next(walk->function, check_placed(state, walk)));
}

void walk_add_constructors(lua_State *state) {
  static const luaL_Reg methods[] = {
      {"make", graph_make_named},     {"bnot", graph_bnot},
      {"resize", graph_resize_value}, {"replace", graph_replace_node},
      {"changes", graph_changes},     {"phi", graph_new_phi},
      {"fill", graph_fill_phi},       {"at", graph_at},
      {"after", graph_after},         {NULL, NULL}};
  luaL_setfuncs(state, methods, 0);
}
