/* What can be asked of a graph, and how its methods are found. */
#include "bindings/walk.h"
#include "core/analysis/alias.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/module.h"
#include "core/target/processor.h"
#include "core/target/target.h"

static int graph_blocks(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  lua_Integer count = 0;
  walk_push_list(state);
  for (BlockId block = ENTRY_BLOCK; block < walk->function->blocks.count; block++) {
    if (!block_at(walk->function, block)->first) continue;
    walk_push_block(state, walk, block);
    lua_rawseti(state, -2, ++count);
  }
  return 1;
}

static int graph_nodes(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  walk_push_list(state);
  for (BlockId block = ENTRY_BLOCK; block < walk->function->blocks.count; block++)
    walk_append_nodes(state, walk, block);
  return 1;
}

static int graph_loops(lua_State *state) {
  Walk *walk = walk_check_graph(state, 1);
  walk_survey(state, walk);
  walk_push_list(state);
  for (uint32_t rank = 0; rank < walk->function->order.count; rank++) {
    BlockId block = walk->function->order.items[rank];
    if (block_at(walk->function, block)->loop == block) walk_append(state, walk, &loop_kind, block);
  }
  return 1;
}

/* An access stands for its address, but for a load of a pointer that is compared with one. */
static int graph_distance(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  const Function *function = walk->function;
  NodeId from = walk_check_node(state, walk, 2), to = walk_check_node(state, walk, 3);
  if (access_address(function, from) && access_address(function, to)) {
    from = access_address(function, from);
    to = access_address(function, to);
  }
  int64_t distance;
  if (address_distance(function, from, to, &distance))
    lua_pushinteger(state, distance);
  else
    lua_pushnil(state);
  return 1;
}

typedef struct AliasQuestion {
  Function *function;
  NodeId first, second;
  bool may_alias;
} AliasQuestion;

static void find_alias(void *data) {
  AliasQuestion *question = data;
  question->may_alias =
      alias_may_share_bytes(question->function, question->first, question->second);
}

static int graph_may_alias(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  AliasQuestion question = {.function = walk->function,
                            .first = walk_check_node(state, walk, 2),
                            .second = walk_check_node(state, walk, 3)};
  bindings_run(state, walk->backend, find_alias, &question);
  lua_pushboolean(state, question.may_alias);
  return 1;
}

static Opcode check_generic_opcode(lua_State *state, const Walk *walk, int index) {
  const char *name = luaL_checkstring(state, index);
  Opcode op = walk_find_opcode(walk->function, name);
  if (!op || opcode_is_selected(op)) luaL_error(state, "unknown operation '%s'", name);
  return op;
}

static int graph_legal(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  Opcode op = check_generic_opcode(state, walk, 2);
  Type second = lua_isnoneornil(state, 4) ? TYPE_VOID : walk_check_type(state, 4);
  lua_pushboolean(state, target_is_legal(walk->function, op, walk_check_type(state, 3), second));
  return 1;
}

static int graph_free(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  Opcode op = check_generic_opcode(state, walk, 2);
  Type from = walk_check_type(state, 3), to = walk_check_type(state, 4);
  lua_pushboolean(state, target_cast_is_free(walk->function->module->target, op, from, to));
  return 1;
}

static int graph_cpu(lua_State *state) {
  const Function *function = walk_check_graph(state, 1)->function;
  const char *name = luaL_checkstring(state, 2);
  FeatureSet features;
  if (!processor_find(function->module->target, name, &features))
    return luaL_error(state, "unknown processor '%s'", name);
  lua_pushboolean(state, function_has_features(function, features));
  return 1;
}

static int graph_feature(lua_State *state) {
  const Function *function = walk_check_graph(state, 1)->function;
  size_t length;
  const char *name = luaL_checklstring(state, 2, &length);
  FeatureSet features = processor_find_feature(function->module->target, name, length);
  if (!features) return luaL_error(state, "unknown feature '%s'", name);
  lua_pushboolean(state, function_has_features(function, features));
  return 1;
}

static int graph_describe(lua_State *state) {
  walk_push_description(state, walk_check_graph(state, 1), 0, 0);
  return 1;
}

static bool push_field(lua_State *state, const Walk *walk, const char *key) {
  const Function *function = walk->function;
  const Module *module = function->module;
  if (!strcmp(key, "name"))
    lua_pushstring(state, symbol_at(module, function->symbol)->name);
  else if (!strcmp(key, "line"))
    lua_pushinteger(state, symbol_at(module, function->symbol)->line);
  else if (!strcmp(key, "next_id"))
    lua_pushinteger(state, function->nodes.count);
  else if (!strcmp(key, "target"))
    lua_pushstring(state, module->target->tables->name);
  else if (!strcmp(key, "big_endian"))
    lua_pushboolean(state, module->big_endian);
  else if (!strcmp(key, "phase"))
    lua_pushstring(state, phase_names[walk->phase]);
  else if (!strcmp(key, "early"))
    lua_pushboolean(state, !function->types_legal);
  else if (!strcmp(key, "late"))
    lua_pushboolean(state, function->types_legal);
  else if (!strcmp(key, "root"))
    walk_push_node(state, walk, node_op(function, walk->root) == OP_DEAD ? 0 : walk->root);
  else if (!strcmp(key, "is_built"))
    lua_pushboolean(state, walk->mode == WALK_BUILDS);
  else if (!strcmp(key, "module"))
    bindings_push_working_module(state, walk->backend);
  else if (!strcmp(key, "current") && walk->mode != WALK_READS)
    walk_push_block(state, walk,
                    walk->mode == WALK_PLANS ? node_at(function, walk->anchor)->block
                                             : walk->editor.block);
  else
    return false;
  return true;
}

/* The upvalue is the table of methods. Constructors and the methods that are written in Lua are
   added as they are wanted. A function of the builder also has the fields that are assigned to it.
 */
static int graph_index(lua_State *state) {
  lua_pushvalue(state, 2);
  if (lua_rawget(state, lua_upvalueindex(1)) != LUA_TNIL) return 1;
  const Walk *walk = walk_check_graph(state, 1);
  if (lua_getiuservalue(state, 1, GRAPH_FIELDS) == LUA_TTABLE) {
    lua_pushvalue(state, 2);
    if (lua_rawget(state, -2) != LUA_TNIL || lua_type(state, 2) != LUA_TSTRING) return 1;
  }
  const char *key = luaL_checkstring(state, 2);
  if (push_field(state, walk, key)) return 1;
  if (!walk_push_constructor(state, walk, key)) misuse_require(state, "ldag.builder.graph", key);
  if (lua_isnil(state, -1) && walk->mode != WALK_BUILDS)
    misuse_raise(state, "the graph has no field or operation '%s'", key);
  lua_pushvalue(state, -1);
  lua_setfield(state, lua_upvalueindex(1), key);
  return 1;
}

static int graph_assign(lua_State *state) {
  walk_check_graph(state, 1);
  if (lua_getiuservalue(state, 1, GRAPH_FIELDS) != LUA_TTABLE)
    misuse_raise(state, "the fields of a graph cannot be changed");
  lua_insert(state, 2);
  lua_rawset(state, 2);
  return 0;
}

void walk_open_graph(lua_State *state) {
  static const luaL_Reg metamethods[] = {
      {"__tostring", graph_describe}, {"__newindex", graph_assign}, {NULL, NULL}};
  static const luaL_Reg methods[] = {{"blocks", graph_blocks},       {"loops", graph_loops},
                                     {"nodes", graph_nodes},         {"distance", graph_distance},
                                     {"may_alias", graph_may_alias}, {"legal", graph_legal},
                                     {"free", graph_free},           {"cpu", graph_cpu},
                                     {"feature", graph_feature},     {NULL, NULL}};
  bindings_add_methods(state, graph_kind.type, metamethods);
  luaL_newlib(state, methods);
  walk_add_constructors(state);
  walk_add_edits(state);
  walk_add_flow(state);
  walk_add_unwinding(state);
  walk_add_source(state);
  walk_set_index(state, &graph_kind, graph_index);
}
