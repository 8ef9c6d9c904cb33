/* What a walker can ask of a node. */
#include "bindings/walk.h"
#include "core/analysis/memory_ssa.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/graph/evaluate.h"
#include "core/graph/implied.h"
#include "core/graph/invoke.h"
#include "core/graph/known.h"
#include "core/graph/module.h"
#include "core/support/bits.h"

/* A node's `__index` has two tables as upvalues. The first maps a name to a method or to one of
   these, where flag n is `FIELD_FLAGS + n`. The second keeps the names of types. */
typedef enum Field {
  FIELD_OP,
  FIELD_TYPE,
  FIELD_BLOCK,
  FIELD_ID,
  FIELD_BITS,
  FIELD_INDEX,
  FIELD_ALIGN,
  FIELD_ORDERING,
  FIELD_PLAIN,
  FIELD_EFFECT,
  FIELD_READS,
  FIELD_SYMBOL,
  FIELD_CALLEE,
  FIELD_MUST_TAIL,
  FIELD_PAD,
  FIELD_FLAGS
} Field;

static const char *const field_names[FIELD_FLAGS] = {
    [FIELD_OP] = "op",         [FIELD_TYPE] = "type",           [FIELD_BLOCK] = "block",
    [FIELD_ID] = "id",         [FIELD_BITS] = "bits",           [FIELD_INDEX] = "index",
    [FIELD_ALIGN] = "align",   [FIELD_ORDERING] = "ordering",   [FIELD_PLAIN] = "plain",
    [FIELD_EFFECT] = "effect", [FIELD_READS] = "reads",         [FIELD_SYMBOL] = "symbol",
    [FIELD_CALLEE] = "callee", [FIELD_MUST_TAIL] = "must_tail", [FIELD_PAD] = "pad"};

/* The node that a method was called on, with room for the answers of core work. */
typedef struct Subject {
  Walk *walk;
  Function *function;
  NodeId node;
  uint32_t number;
  KnownBits known;
} Subject;

static Subject check_subject(lua_State *state) {
  Subject subject = {0};
  subject.walk = walk_check_object(state, 1, &node_kind, &subject.node);
  subject.function = subject.walk->function;
  return subject;
}

/* A constant keeps its bits where other nodes have their operands. */
static uint32_t operand_count(const Subject *subject) {
  const Node *node = node_at(subject->function, subject->node);
  return node->op == OP_CONST ? 0 : node->count;
}

static void push_type_name(lua_State *state, const Function *function, Type type) {
  if (type_kind(type) == KIND_REGISTER) {
    lua_pushstring(state, describe_type(function, type).text);
  } else if (lua_rawgeti(state, lua_upvalueindex(2), type) == LUA_TNIL) {
    lua_pushstring(state, describe_type(function, type).text);
    lua_pushvalue(state, -1);
    lua_rawseti(state, lua_upvalueindex(2), type);
  }
}

static void push_number_if(lua_State *state, bool present, uint64_t number) {
  if (present)
    lua_pushinteger(state, (lua_Integer)number);
  else
    lua_pushnil(state);
}

static void push_symbol_name(lua_State *state, const Function *function, NodeId address) {
  const Node *node = node_at(function, address);
  lua_pushstring(state, node->op == OP_GLOBAL_ADDRESS
                            ? symbol_at(function->module, node->attribute)->name
                            : NULL);
}

static void push_attribute(lua_State *state, const Subject *subject, Field field) {
  const Node *node = node_at(subject->function, subject->node);
  unsigned traits = node_traits(subject->function, subject->node);
  bool access = traits & TRAIT_ACCESS;
  uint32_t attribute = node->attribute;
  switch (field) {
  case FIELD_BITS:
    push_number_if(state, access || traits & TRAIT_BITS, access_bits(attribute));
    break;
  case FIELD_INDEX:
    push_number_if(state,
                   node->op == OP_PARAMETER || node->op == OP_CALL_RESULT ||
                       opcode_is_intrinsic(node->op),
                   attribute);
    break;
  case FIELD_ALIGN:
    push_number_if(state, access, (uint64_t)1 << access_alignment_log2(attribute));
    break;
  case FIELD_ORDERING: push_number_if(state, access, access_ordering(attribute)); break;
  case FIELD_PLAIN: lua_pushboolean(state, access && access_is_plain(node)); break;
  case FIELD_EFFECT: lua_pushboolean(state, (traits & TRAIT_EFFECT) != 0); break;
  case FIELD_READS: lua_pushboolean(state, (traits & TRAIT_READS) != 0); break;
  case FIELD_SYMBOL: push_symbol_name(state, subject->function, subject->node); break;
  case FIELD_CALLEE:
    push_symbol_name(state, subject->function,
                     node->op == OP_CALL ? node_operand(subject->function, subject->node, 0) : 0);
    break;
  case FIELD_PAD:
    walk_push_block(state, subject->walk,
                    call_is_invoked(subject->function, subject->node)
                        ? invoke_successor(subject->function, node->block, INVOKE_UNWINDS)
                        : 0);
    break;
  case FIELD_MUST_TAIL:
    lua_pushboolean(state, node->op == OP_CALL &&
                               signature_at(subject->function->module, attribute)->flags &
                                   SIGNATURE_MUST_TAIL);
    break;
  default: lua_pushboolean(state, node->flags >> (field - FIELD_FLAGS) & 1);
  }
}

static void push_field(lua_State *state, const Subject *subject, Field field) {
  const Node *node = node_at(subject->function, subject->node);
  switch (field) {
  case FIELD_OP:
    if (!opcode_is_selected(node->op))
      lua_pushstring(state, opcode_info[node->op].name);
    else
      lua_pushfstring(state, "$%s", describe_opcode(subject->function, node->op));
    break;
  case FIELD_TYPE: push_type_name(state, subject->function, node->type); break;
  case FIELD_BLOCK: walk_push_block(state, subject->walk, node->block); break;
  case FIELD_ID: lua_pushinteger(state, subject->node); break;
  default: push_attribute(state, subject, field);
  }
}

static int node_index(lua_State *state) {
  if (lua_type(state, 2) == LUA_TNUMBER) {
    Subject subject = check_subject(state);
    lua_Integer index = lua_tointeger(state, 2);
    if (index < 1 || index > operand_count(&subject)) return 0;
    walk_push_node(state, subject.walk,
                   node_operand(subject.function, subject.node, (uint32_t)index - 1));
    return 1;
  }
  lua_pushvalue(state, 2);
  int kind = lua_rawget(state, lua_upvalueindex(1));
  if (kind == LUA_TFUNCTION) return 1;
  if (kind == LUA_TNIL)
    return luaL_error(state, "a node has no field '%s'", luaL_tolstring(state, 2, NULL));
  Subject subject = check_subject(state);
  push_field(state, &subject, (Field)lua_tointeger(state, -1));
  return 1;
}

static int node_assign(lua_State *state) {
  return luaL_error(state, "a node cannot be changed: make a new one through the graph");
}

static int node_length(lua_State *state) {
  Subject subject = check_subject(state);
  lua_pushinteger(state, operand_count(&subject));
  return 1;
}

static int node_describe(lua_State *state) {
  enum { USUAL_DEPTH = 3, MAX_DEPTH = 12 };
  Subject subject = check_subject(state);
  lua_Integer depth = luaL_optinteger(state, 2, USUAL_DEPTH);
  luaL_argcheck(state, depth >= 0 && depth <= MAX_DEPTH, 2, "a depth is from 0 to 12");
  walk_push_description(state, subject.walk, subject.node, (unsigned)depth);
  return 1;
}

/* What a walker makes is no user of an old node until the walker returns. */
static bool is_visible_user(const Subject *subject, NodeId user) {
  return !walk_made(subject->walk, user) || walk_made(subject->walk, subject->node);
}

static int node_users(lua_State *state) {
  Subject subject = check_subject(state);
  const Function *function = subject.function;
  lua_Integer count = 0;
  walk_push_list(state);
  if (node_at(function, subject.node)->block) {
    FOR_EACH_USE(function, subject.node, use) {
      if (!is_visible_user(&subject, function->uses.items[use].user)) continue;
      walk_push_node(state, subject.walk, function->uses.items[use].user);
      lua_rawseti(state, -2, ++count);
    }
    return 1;
  }
  /* A floating node keeps no list, so the whole function is searched. */
  for (NodeId user = 1; user < function->nodes.count; user++) {
    const Node *node = node_at(function, user);
    if (node->op == OP_DEAD || node->op == OP_CONST || !is_visible_user(&subject, user)) continue;
    for (uint32_t index = 0; index < node->count; index++) {
      if (node_operand(function, user, index) != subject.node) continue;
      walk_push_node(state, subject.walk, user);
      lua_rawseti(state, -2, ++count);
    }
  }
  return 1;
}

static int node_uses(lua_State *state) {
  Subject subject = check_subject(state);
  const Function *function = subject.function;
  uint32_t count = node_at(function, subject.node)->use_count;
  if (subject.walk->made.count) {
    FOR_EACH_USE(function, subject.node, use) {
      count -= !is_visible_user(&subject, function->uses.items[use].user);
    }
  }
  lua_pushinteger(state, count);
  return 1;
}

/* The value of an integer constant or splat, if it has one that 64 bits can hold. */
static int push_integer(lua_State *state, bool is_signed) {
  Subject subject = check_subject(state);
  const Node *node = node_at(subject.function, subject.node);
  lua_pushnil(state);
  if (node->op != OP_CONST || type_is_float(node->type)) return 1;
  const uint64_t *words = constant_words(subject.function, subject.node);
  unsigned bits = type_bits(node->type);
  int64_t value = is_signed ? sign_extend(words[0], bits) : (int64_t)words[0];
  uint64_t fill = is_signed && value < 0 ? UINT64_MAX : 0;
  for (unsigned word = 1; word * 64 < bits; word++)
    if (words[word] != (fill & low_mask(bits - word * 64))) return 1;
  lua_pushinteger(state, value);
  return 1;
}

static int node_signed(lua_State *state) { return push_integer(state, true); }
static int node_unsigned(lua_State *state) { return push_integer(state, false); }

static int node_float(lua_State *state) {
  Subject subject = check_subject(state);
  const Node *node = node_at(subject.function, subject.node);
  if (node->op != OP_CONST || !type_is_float(node->type) || type_is_long_float(node->type))
    lua_pushnil(state);
  else
    lua_pushnumber(state, float_from_bits(node->bits, type_bits(node->type)));
  return 1;
}

static void find_lane(void *data) {
  Subject *subject = data;
  subject->node = constant_lane(subject->function, subject->node, subject->number);
}

static int node_lane(lua_State *state) {
  Subject subject = check_subject(state);
  Opcode op = node_op(subject.function, subject.node);
  lua_Integer lane = luaL_checkinteger(state, 2);
  unsigned lanes = type_lanes(node_type(subject.function, subject.node));
  if (lane < 0 || lane >= lanes)
    return luaL_error(state, "lane %I is not in 0 to %d", lane, (int)lanes - 1);
  subject.number = (uint32_t)lane;
  if (node_is_constant(subject.function, subject.node))
    bindings_run(state, subject.walk->backend, find_lane, &subject);
  else if (op == OP_BUILD_VECTOR || op == OP_SPLAT)
    subject.node =
        node_operand(subject.function, subject.node, op == OP_SPLAT ? 0 : subject.number);
  else
    subject.node = 0;
  walk_push_node(state, subject.walk, subject.node);
  return 1;
}

static int push_previous_effect(lua_State *state, bool only_store) {
  Subject subject = check_subject(state);
  const Function *function = subject.function;
  NodeId effect =
      node_at(function, subject.node)->block ? access_previous_effect(function, subject.node) : 0;
  walk_push_node(state, subject.walk,
                 only_store && node_op(function, effect) != OP_STORE ? 0 : effect);
  return 1;
}

static int node_previous_store(lua_State *state) { return push_previous_effect(state, true); }
static int node_previous_effect(lua_State *state) { return push_previous_effect(state, false); }

static void find_reaching_store(void *data) {
  Subject *subject = data;
  subject->node = memory_reaching_store(subject->function, subject->node);
}

static int node_reaching_store(lua_State *state) {
  Subject subject = check_subject(state);
  bindings_run(state, subject.walk->backend, find_reaching_store, &subject);
  walk_push_node(state, subject.walk, subject.node);
  return 1;
}

static void find_object(void *data) {
  Subject *subject = data;
  subject->node = object_of_address(subject->function, subject->node);
  subject->number = object_escapes(subject->function, subject->node);
}

static Subject check_object(lua_State *state) {
  Subject subject = check_subject(state);
  bindings_run(state, subject.walk->backend, find_object, &subject);
  return subject;
}

static int node_object(lua_State *state) {
  Subject subject = check_object(state);
  walk_push_node(state, subject.walk, subject.node);
  return 1;
}

static int node_escapes(lua_State *state) {
  lua_pushboolean(state, check_object(state).number != 0);
  return 1;
}

/* `number` is the access, and then the answer. */
static void find_write(void *data) {
  Subject *subject = data;
  Location location = location_of_access(subject->function, subject->number);
  subject->number = alias_may_write(subject->function, subject->node, &location);
}

static void find_read(void *data) {
  Subject *subject = data;
  Location location = location_of_access(subject->function, subject->number);
  subject->number = alias_may_read(subject->function, subject->node, &location);
}

static int push_touch(lua_State *state, void (*find)(void *data)) {
  Subject subject = check_subject(state);
  subject.number = walk_check_node(state, subject.walk, 2);
  luaL_argcheck(state, access_address(subject.function, subject.number), 2,
                "it is not a load, a store or an atomic operation");
  bindings_run(state, subject.walk->backend, find, &subject);
  lua_pushboolean(state, subject.number != 0);
  return 1;
}

static int node_may_write(lua_State *state) { return push_touch(state, find_write); }
static int node_may_read(lua_State *state) { return push_touch(state, find_read); }

static int node_dominates(lua_State *state) {
  Subject subject = check_subject(state);
  NodeId other = walk_check_node(state, subject.walk, 2);
  luaL_argcheck(state, node_at(subject.function, other)->block, 2, "a constant has no place");
  walk_survey(state, subject.walk);
  lua_pushboolean(state,
                  subject.node != other && cfg_available(subject.function, subject.node, other));
  return 1;
}

typedef struct Implication {
  Subject subject;
  BlockId block;
  Implied answer;
} Implication;

static void find_implied(void *data) {
  Implication *question = data;
  question->answer =
      implied_condition(question->subject.function, question->block, question->subject.node);
}

/* (condition, a node or a block or nothing) */
static int node_implied(lua_State *state) {
  Implication question = {.subject = check_subject(state)};
  Walk *walk = question.subject.walk;
  walk_survey(state, walk);
  int place = lua_isnoneornil(state, 2) ? 1 : 2;
  question.block = walk_test(state, place, &node_kind)
                       ? node_at(walk->function, walk_check_node(state, walk, place))->block
                       : walk_check_block(state, walk, place);
  bindings_run(state, walk->backend, find_implied, &question);
  if (question.answer == IMPLIED_NOTHING)
    lua_pushnil(state);
  else
    lua_pushboolean(state, question.answer == IMPLIED_TRUE);
  return 1;
}

static void analyze(void *data) {
  Subject *subject = data;
  subject->known = known_bits(subject->function, subject->node);
  subject->number = known_sign_bits(subject->function, subject->node);
}

static Subject check_analyzed(lua_State *state) {
  Subject subject = check_subject(state);
  if (node_type(subject.function, subject.node) == TYPE_VOID)
    luaL_error(state, "the node has no value");
  bindings_run(state, subject.walk->backend, analyze, &subject);
  return subject;
}

static int node_known_zero(lua_State *state) {
  lua_pushinteger(state, (lua_Integer)check_analyzed(state).known.zero);
  return 1;
}

static int node_known_one(lua_State *state) {
  lua_pushinteger(state, (lua_Integer)check_analyzed(state).known.one);
  return 1;
}

static int node_sign_bits(lua_State *state) {
  lua_pushinteger(state, check_analyzed(state).number);
  return 1;
}

static int node_well_defined(lua_State *state) {
  Subject subject = check_subject(state);
  lua_pushboolean(state, known_well_defined(subject.function, subject.node));
  return 1;
}

static int node_is_any_constant(lua_State *state) {
  Subject subject = check_subject(state);
  lua_pushboolean(state, node_is_constant(subject.function, subject.node));
  return 1;
}

static int node_width(lua_State *state) {
  Subject subject = check_subject(state);
  Type type = node_type(subject.function, subject.node);
  push_number_if(state, type != TYPE_VOID && type_kind(type) < KIND_REGISTER, type_bits(type));
  return 1;
}

static int node_lanes(lua_State *state) {
  Subject subject = check_subject(state);
  lua_pushinteger(state, type_lanes(node_type(subject.function, subject.node)));
  return 1;
}

void walk_open_node(lua_State *state) {
  static const luaL_Reg metamethods[] = {{"__len", node_length},
                                         {"__newindex", node_assign},
                                         {"__tostring", node_describe},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {{"users", node_users},
                                     {"uses", node_uses},
                                     {"signed", node_signed},
                                     {"unsigned", node_unsigned},
                                     {"float", node_float},
                                     {"lane", node_lane},
                                     {"previous_store", node_previous_store},
                                     {"previous_effect", node_previous_effect},
                                     {"reaching_store", node_reaching_store},
                                     {"object", node_object},
                                     {"escapes", node_escapes},
                                     {"may_write", node_may_write},
                                     {"may_read", node_may_read},
                                     {"dominates", node_dominates},
                                     {"implied", node_implied},
                                     {"known_zero", node_known_zero},
                                     {"known_one", node_known_one},
                                     {"sign_bits", node_sign_bits},
                                     {"well_defined", node_well_defined},
                                     {"is_constant", node_is_any_constant},
                                     {"width", node_width},
                                     {"lanes", node_lanes},
                                     {"describe", node_describe},
                                     {"location", walk_node_location},
                                     {NULL, NULL}};
  bindings_add_methods(state, node_kind.type, metamethods);
  luaL_getmetatable(state, node_kind.type);
  lua_createtable(state, 0, 64);
  luaL_setfuncs(state, methods, 0);
  for (unsigned field = 0; field < FIELD_FLAGS + COUNT_OF(flag_names); field++) {
    lua_pushinteger(state, field);
    lua_setfield(state, -2,
                 field < FIELD_FLAGS ? field_names[field] : flag_names[field - FIELD_FLAGS]);
  }
  lua_newtable(state);
  lua_pushcclosure(state, node_index, 2);
  lua_setfield(state, -2, "__index");
  lua_pop(state, 1);
}
