/* What a walker or a visitor can ask of the graph and of its blocks. */
#include "bindings/walk.h"
#include "core/graph/access.h"
#include "core/graph/cfg.h"
#include "core/graph/module.h"
#include "core/target/target.h"

/* Appends the block's old nodes to the list on top of the stack. */
static void append_nodes(lua_State *state, const Walk *walk, BlockId block) {
  lua_Integer count = (lua_Integer)lua_rawlen(state, -1);
  FOR_EACH_NODE(walk->function, block, node) {
    if (walk_made(walk, node)) continue;
    walk_push_node(state, walk, node);
    lua_rawseti(state, -2, ++count);
  }
}

static int block_phis(lua_State *state) {
  BlockId block;
  const Walk *walk = walk_check_object(state, 1, BLOCK_TYPE, &block);
  lua_Integer most = luaL_optinteger(state, 2, LUA_MAXINTEGER), count = 0;
  walk_push_list(state);
  FOR_EACH_NODE(walk->function, block, node) {
    if (node_op(walk->function, node) != OP_PHI || count >= most) break;
    if (walk_made(walk, node)) continue;
    walk_push_node(state, walk, node);
    lua_rawseti(state, -2, ++count);
  }
  return 1;
}

static int block_nodes(lua_State *state) {
  BlockId block;
  const Walk *walk = walk_check_object(state, 1, BLOCK_TYPE, &block);
  walk_push_list(state);
  append_nodes(state, walk, block);
  return 1;
}

static int push_neighbours(lua_State *state, bool successors) {
  BlockId id;
  const Walk *walk = walk_check_object(state, 1, BLOCK_TYPE, &id);
  const Block *block = block_at(walk->function, id);
  const EdgeList *edges = successors ? &block->successors : &block->predecessors;
  walk_push_list(state);
  for (uint32_t index = 0; index < edges->count; index++) {
    walk_push_block(state, walk, edges->items[index].block);
    lua_rawseti(state, -2, (lua_Integer)index + 1);
  }
  return 1;
}

static int block_predecessors(lua_State *state) { return push_neighbours(state, false); }
static int block_successors(lua_State *state) { return push_neighbours(state, true); }

static int block_dominates(lua_State *state) {
  BlockId block;
  const Walk *walk = walk_check_object(state, 1, BLOCK_TYPE, &block);
  lua_pushboolean(state, cfg_dominates(walk->function, block, walk_check_block(state, walk, 2)));
  return 1;
}

static int block_describe(lua_State *state) {
  BlockId block;
  walk_check_object(state, 1, BLOCK_TYPE, &block);
  lua_pushfstring(state, "b%I", (lua_Integer)block);
  return 1;
}

/* The upvalue is the table of methods. */
static int block_index(lua_State *state) {
  const char *key = luaL_checkstring(state, 2);
  if (lua_getfield(state, lua_upvalueindex(1), key) != LUA_TNIL) return 1;
  BlockId id;
  const Walk *walk = walk_check_object(state, 1, BLOCK_TYPE, &id);
  const Block *block = block_at(walk->function, id);
  if (!strcmp(key, "id"))
    lua_pushinteger(state, id);
  else if (!strcmp(key, "loop_depth"))
    lua_pushinteger(state, block->loop_depth);
  else if (!strcmp(key, "terminator"))
    walk_push_node(state, walk, block->last);
  else
    return luaL_error(state, "a block has no field '%s'", key);
  return 1;
}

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
    append_nodes(state, walk, block);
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

static int graph_may_alias(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  NodeId first = walk_check_node(state, walk, 2), second = walk_check_node(state, walk, 3);
  lua_pushboolean(state, access_may_alias(walk->function, first, second));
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
  size_t length;
  const char *name = luaL_checklstring(state, 2, &length);
  unsigned level = target_cpu_level(function->module->target, name, length);
  const char *base = function->module->target->tables->cpu_levels[0].names[0];
  if (!level && (!base || strcmp(name, base) != 0))
    return luaL_error(state, "unknown processor '%s'", name);
  lua_pushboolean(state, symbol_at(function->module, function->symbol)->cpu_level >= level);
  return 1;
}

static int graph_describe(lua_State *state) {
  walk_push_description(state, walk_check_graph(state, 1), 0, 0);
  return 1;
}

/* The upvalue is the table of methods, to which constructors are added as they are wanted. */
static int graph_index(lua_State *state) {
  const char *key = luaL_checkstring(state, 2);
  lua_pushvalue(state, 2);
  if (lua_rawget(state, lua_upvalueindex(1)) != LUA_TNIL) return 1;
  const Walk *walk = walk_check_graph(state, 1);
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
    walk_push_node(state, walk, walk->root);
  else if (!walk_find_opcode(function, key))
    return luaL_error(state, "the graph has no field or operation '%s'", key);
  else {
    walk_push_constructor(state, key);
    lua_pushvalue(state, -1);
    lua_setfield(state, lua_upvalueindex(1), key);
  }
  return 1;
}

static void set_index(lua_State *state, const char *type, lua_CFunction index) {
  luaL_getmetatable(state, type);
  lua_insert(state, -2);
  lua_pushcclosure(state, index, 1);
  lua_setfield(state, -2, "__index");
  lua_pop(state, 1);
}

void walk_open_graph(lua_State *state) {
  static const luaL_Reg block_metamethods[] = {{"__tostring", block_describe}, {NULL, NULL}};
  static const luaL_Reg block_methods[] = {{"nodes", block_nodes},
                                           {"phis", block_phis},
                                           {"predecessors", block_predecessors},
                                           {"successors", block_successors},
                                           {"dominates", block_dominates},
                                           {NULL, NULL}};
  static const luaL_Reg graph_metamethods[] = {{"__tostring", graph_describe}, {NULL, NULL}};
  static const luaL_Reg graph_methods[] = {
      {"blocks", graph_blocks},     {"nodes", graph_nodes},
      {"distance", graph_distance}, {"may_alias", graph_may_alias},
      {"legal", graph_legal},       {"free", graph_free},
      {"cpu", graph_cpu},           {NULL, NULL}};
  bindings_add_methods(state, BLOCK_TYPE, block_metamethods);
  luaL_newlib(state, block_methods);
  set_index(state, BLOCK_TYPE, block_index);

  bindings_add_methods(state, GRAPH_TYPE, graph_metamethods);
  luaL_newlib(state, graph_methods);
  walk_add_constructors(state);
  set_index(state, GRAPH_TYPE, graph_index);
}
