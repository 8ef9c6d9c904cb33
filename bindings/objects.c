/* The identity and the lifetime of graph, block and node objects. */
#include "bindings/walk.h"
#include "core/graph/describe.h"
#include "core/graph/module.h"
#include "core/target/target.h"

#define LIST_TYPE "ldag.list"

typedef struct Handle {
  const Walks *walks;
  uint64_t serial;
  uint32_t id;
} Handle;

static void push_handle(lua_State *state, const Walk *walk, const char *type, uint32_t id) {
  Handle *handle = lua_newuserdatauv(state, sizeof *handle, 0);
  *handle = (Handle){walk->walks, walk->serial, id};
  luaL_setmetatable(state, type);
}

static void push_unique(lua_State *state, const Walk *walk, const char *type, uint32_t id,
                        lua_Integer key) {
  if (!id) {
    lua_pushnil(state);
    return;
  }
  lua_rawgeti(state, LUA_REGISTRYINDEX, walk->objects);
  if (lua_rawgeti(state, -1, key) == LUA_TNIL) {
    lua_pop(state, 1);
    push_handle(state, walk, type, id);
    lua_pushvalue(state, -1);
    lua_rawseti(state, -3, key);
  }
  lua_replace(state, -2);
}

void walk_push_node(lua_State *state, const Walk *walk, NodeId node) {
  push_unique(state, walk, NODE_TYPE, node, node);
}

void walk_push_block(lua_State *state, const Walk *walk, BlockId block) {
  push_unique(state, walk, BLOCK_TYPE, block, -(lua_Integer)block);
}

void walk_push_graph(lua_State *state, const Walk *walk) {
  push_handle(state, walk, GRAPH_TYPE, 0);
}

void walk_push_list(lua_State *state) {
  lua_createtable(state, 2, 0);
  luaL_setmetatable(state, LIST_TYPE);
}

/* Lets `for user in node:users()` work beside `ipairs`. The position is kept at index 0. */
static int list_next(lua_State *state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  bool starting = lua_isnoneornil(state, 3);
  lua_rawgeti(state, 1, 0);
  lua_Integer position = starting ? 1 : luaL_intop(+, lua_tointeger(state, -1), 1);
  lua_pushinteger(state, position);
  lua_rawseti(state, 1, 0);
  lua_rawgeti(state, 1, position);
  return 1;
}

Walk *walk_check_object(lua_State *state, int index, const char *type, uint32_t *id) {
  const Handle *handle = luaL_checkudata(state, index, type);
  *id = handle->id;
  for (Walk *walk = handle->walks->innermost; walk; walk = walk->outer)
    if (walk->serial == handle->serial) return walk;
  luaL_error(state, "stale %s: it belongs to a call of a walker or visitor that has returned",
             type + strlen("ldag."));
  __builtin_unreachable();
}

Walk *walk_check_graph(lua_State *state, int index) {
  uint32_t id;
  return walk_check_object(state, index, GRAPH_TYPE, &id);
}

static uint32_t check_member(lua_State *state, const Walk *walk, int index, const char *type) {
  uint32_t id;
  if (walk_check_object(state, index, type, &id) != walk)
    luaL_error(state, "the %s belongs to another function", type + strlen("ldag."));
  return id;
}

NodeId walk_check_node(lua_State *state, const Walk *walk, int index) {
  return check_member(state, walk, index, NODE_TYPE);
}

BlockId walk_check_block(lua_State *state, const Walk *walk, int index) {
  return check_member(state, walk, index, BLOCK_TYPE);
}

NodeHandle bindings_check_node(lua_State *state, int index) {
  NodeId node;
  const Walk *walk = walk_check_object(state, index, NODE_TYPE, &node);
  return (NodeHandle){walk->backend, walk->function, walk->phase, node};
}

Type walk_check_type(lua_State *state, int index) {
  const char *name = luaL_checkstring(state, index);
  Type type = TYPE_VOID;
  if (!type_parse(name, &type)) luaL_error(state, "unknown type '%s'", name);
  return type;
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

typedef struct Description {
  const Function *function;
  NodeId node;
  unsigned depth;
  Buffer text;
} Description;

static void describe(void *data) {
  Description *job = data;
  if (job->node)
    describe_node(job->function, job->node, job->depth, &job->text);
  else
    describe_function(job->function, &job->text);
}

const char *walk_push_description(lua_State *state, const Walk *walk, NodeId node, unsigned depth) {
  Description job = {walk->function, node, depth, {.arena = walk->function->scratch}};
  bindings_run(state, walk->backend, describe, &job);
  return lua_pushlstring(state, job.text.bytes, job.text.size);
}

void walk_open_objects(lua_State *state) {
  luaL_newmetatable(state, LIST_TYPE);
  lua_pushcfunction(state, list_next);
  lua_setfield(state, -2, "__call");
  lua_pop(state, 1);
}
