/* Lua values as the types, opcodes and operands of a graph. */
#include "bindings/values.h"
#include "bindings/walk.h"
#include "core/graph/constant.h"
#include "core/graph/evaluate.h"
#include "core/target/target.h"
#include <ctype.h>

static bool has_class(lua_State *state, int index, const char *name) {
  if (luaL_getmetafield(state, index, "__name") == LUA_TNIL) return false;
  bool is_named = lua_type(state, -1) == LUA_TSTRING && !strcmp(lua_tostring(state, -1), name);
  lua_pop(state, 1);
  return is_named;
}

bool walk_is_type(lua_State *state, int index) {
  int kind = lua_type(state, index);
  return kind == LUA_TSTRING || (kind == LUA_TTABLE && has_class(state, index, "ldag.type"));
}

/* `u8` is `i8`: only a call tells them apart. */
static bool parse_spelling(const char *text, Type *type) {
  if (type_parse(text, type)) return true;
  TypeName copy = {0};
  if (strlen(text) >= sizeof copy.text) return false;
  for (size_t index = 0; text[index]; index++)
    copy.text[index] =
        text[index] == 'u' && isdigit((unsigned char)text[index + 1]) ? 'i' : text[index];
  return type_parse(copy.text, type);
}

Type walk_check_type(lua_State *state, int index) {
  Type type = TYPE_VOID;
  if (lua_type(state, index) == LUA_TSTRING) {
    if (parse_spelling(lua_tostring(state, index), &type)) return type;
  } else if (walk_is_type(state, index)) {
    lua_getfield(state, index, "name");
    const char *name = luaL_tolstring(state, -1, NULL);
    if (!type_parse(name, &type))
      misuse_raise(state, "%s is not the type of a value; it lives in memory", name);
    lua_pop(state, 2);
    return type;
  }
  misuse_raise(state, "%s is not a type", misuse_describe(state, index));
}

Opcode walk_find_opcode(const Function *function, const char *name) {
  if (name[0] == '$') {
    const TargetTables *tables = function->module->target->tables;
    for (uint32_t index = 0; index < tables->instruction_count; index++)
      if (!strcmp(tables->instructions[index].name, name + 1)) return OP_COUNT + index;
    return 0;
  }
  for (Opcode op = 1; op < OP_COUNT; op++)
    if (opcode_info[op].name[0] == name[0] && !strcmp(opcode_info[op].name, name)) return op;
  return 0;
}

static bool is_symbol(lua_State *state, int index) {
  return walk_test(state, index, &graph_kind) ||
         (lua_istable(state, index) && has_class(state, index, "ldag.symbol"));
}

Type walk_own_type(lua_State *state, const Walk *walk, int index) {
  if (walk_test(state, index, &node_kind))
    return node_type(walk->function, walk_check_node(state, walk, index));
  return is_symbol(state, index) ? graph_pointer_type(walk->function) : TYPE_VOID;
}

Type walk_natural_type(lua_State *state, int index) {
  if (lua_isboolean(state, index)) return TYPE_I1;
  if (lua_type(state, index) != LUA_TNUMBER) return TYPE_VOID;
  return lua_isinteger(state, index) ? TYPE_I64 : TYPE_DOUBLE;
}

typedef struct Floating {
  Function *function;
  Opcode op;
  Type type;
  uint32_t symbol;
  const uint64_t *words;
  const NodeId *lanes;
  NodeId node;
} Floating;

static NodeId make_floating(const Floating *job) {
  switch (job->op) {
  case OP_CONST: return graph_wide_constant(job->function, job->type, job->words);
  case OP_CONST_VECTOR: return graph_constant_vector(job->function, job->type, job->lanes);
  case OP_UNDEF: return graph_undef(job->function, job->type);
  case OP_POISON: return graph_poison(job->function, job->type);
  default: return graph_global_address(job->function, job->symbol);
  }
}

static void floating_work(void *data) {
  Floating *job = data;
  job->node = make_floating(job);
}

static NodeId add_floating(lua_State *state, Walk *walk, Floating job) {
  job.function = walk->function;
  walk_run(state, walk, floating_work, &job);
  return job.node;
}

/* A fork has all the symbols that its parent had. */
static NodeId symbol_address(lua_State *state, Walk *walk, int index) {
  const Module *module = NULL, *own = walk->function->module;
  lua_Integer symbol;
  if (lua_istable(state, index)) {
    lua_getfield(state, index, "native");
    LuaModule *owner = luaL_testudata(state, -1, MODULE_TYPE);
    if (owner && !owner->closed) module = bindings_module(owner);
    lua_getfield(state, index, "id");
    symbol = lua_tointeger(state, -1);
    lua_pop(state, 2);
  } else {
    const Function *function = walk_check_graph(state, index)->function;
    module = function->module;
    symbol = function->symbol;
  }
  while (own && own != module) own = own->parent;
  if (!own || symbol < 1 || symbol >= own->symbols.count) {
    lua_getfield(state, index, "name");
    misuse_raise(state, "@%s is of another module", luaL_tolstring(state, -1, NULL));
  }
  return add_floating(state, walk, (Floating){.op = OP_GLOBAL_ADDRESS, .symbol = (uint32_t)symbol});
}

static bool is_plain_table(lua_State *state, int index) {
  if (!lua_istable(state, index)) return false;
  if (!lua_getmetatable(state, index)) return true;
  lua_pop(state, 1);
  return false;
}

static NodeId make_constant(lua_State *state, Walk *walk, int index, Type type);

static NodeId make_vector(lua_State *state, Walk *walk, int index, Type type) {
  misuse_check_list(state, index, "lanes");
  uint32_t count = type_lanes(type);
  if (lua_rawlen(state, index) != count)
    misuse_raise(state, "type clash in a constant: %s has %d lanes, not %I", type_name(type).text,
                 (int)count, (lua_Integer)lua_rawlen(state, index));
  NodeId *lanes = lua_newuserdatauv(state, count * sizeof *lanes, 0);
  for (uint32_t lane = 0; lane < count; lane++, lua_pop(state, 1)) {
    lua_rawgeti(state, index, (lua_Integer)lane + 1);
    lanes[lane] = make_constant(state, walk, lua_gettop(state), type_lane(type));
  }
  NodeId vector =
      add_floating(state, walk, (Floating){.op = OP_CONST_VECTOR, .type = type, .lanes = lanes});
  lua_pop(state, 1);
  return vector;
}

static NodeId make_constant(lua_State *state, Walk *walk, int index, Type type) {
  const char *text = lua_type(state, index) == LUA_TSTRING ? lua_tostring(state, index) : "";
  if (!strcmp(text, "undef"))
    return add_floating(state, walk, (Floating){.op = OP_UNDEF, .type = type});
  if (!strcmp(text, "poison") ||
      (lua_isuserdata(state, index) && has_class(state, index, "ldag.poison")))
    return add_floating(state, walk, (Floating){.op = OP_POISON, .type = type});
  if (type_is_vector(type) && is_plain_table(state, index))
    return make_vector(state, walk, index, type);
  uint64_t words[MAX_WORDS];
  const char *fault = values_to_lane(state, index, type_lane(type), words);
  if (fault) misuse_raise(state, "type clash in a constant: %s", fault);
  return add_floating(state, walk, (Floating){.op = OP_CONST, .type = type, .words = words});
}

NodeId walk_check_constant(lua_State *state, Walk *walk, int index, Type type) {
  if (type_kind(type) == KIND_REGISTER) type = TYPE_I64;
  if (type == TYPE_VOID || type_kind(type) > KIND_POINTER)
    misuse_raise(state, "a constant needs a type here: use const(type, value)");
  if (walk->function->types_legal && !target_holds_type(walk->function, type))
    misuse_raise(state, "the type %s is not legal in this phase", type_name(type).text);
  if (walk->function->types_legal && type_is_pointer(type)) type = type_with_lane(type, TYPE_I64);
  return make_constant(state, walk, lua_absindex(state, index), type);
}

NodeId walk_check_value(lua_State *state, Walk *walk, int index, Type type) {
  index = lua_absindex(state, index);
  if (walk_test(state, index, &node_kind)) return walk_check_node(state, walk, index);
  Type natural = walk_natural_type(state, index);
  if (natural || (type_is_vector(type) && is_plain_table(state, index)))
    return walk_check_constant(state, walk, index, type ? type : natural);
  if (is_symbol(state, index)) return symbol_address(state, walk, index);
  if (walk_test(state, index, &variable_kind))
    misuse_raise(state, "a variable is not a value: read it with get");
  misuse_raise(state, "a value is expected, not %s", misuse_describe(state, index));
}
