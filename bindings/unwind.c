/* The methods of a graph for exceptions. */
#include "bindings/walk.h"
#include "core/graph/invoke.h"

/* The arguments and the result of one piece of core work. */
typedef struct Request {
  Editor *editor;
  Clauses clauses;
  BlockId block;
  NodeId nodes[2];
} Request;

/* The list that the options at index 2 have under this name, or NULL. The copy stays on the stack.
 */
static const NodeId *check_types(lua_State *state, Walk *walk, const char *name, uint32_t *count) {
  if (lua_getfield(state, 2, name) == LUA_TNIL) return NULL;
  int list = lua_gettop(state);
  misuse_check_list(state, list, "symbols");
  *count = (uint32_t)lua_rawlen(state, list);
  NodeId *types = lua_newuserdatauv(state, *count * sizeof *types, 0);
  for (uint32_t index = 0; index < *count; index++, lua_pop(state, 1)) {
    lua_rawgeti(state, list, (lua_Integer)index + 1);
    types[index] = walk_check_value(state, walk, lua_gettop(state), TYPE_POINTER);
  }
  return types;
}

static void add_pad(void *data) {
  Request *request = data;
  request->nodes[0] = editor_add_pad(request->editor, &request->clauses);
}

/* (graph, options) gives the block, the exception and the selector. */
static int graph_landing_pad(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  misuse_check_surplus(state, 2);
  if (!lua_istable(state, 2)) misuse_raise(state, "landing_pad takes a table of options");
  static const char *const keys[] = {"personality", "cleanup", "catch", "filter", NULL};
  lua_newtable(state);
  for (const char *const *key = keys; *key; key++) bindings_set_string(state, *key, "");
  for (lua_pushnil(state); lua_next(state, 2); lua_pop(state, 2)) {
    lua_pushvalue(state, -2);
    if (lua_rawget(state, 3) != LUA_TNIL) continue;
    lua_settop(state, 3);
    misuse_unknown_key(state, 2, "landing_pad");
  }
  Request request = {.editor = &walk->editor};
  Clauses *clauses = &request.clauses;
  lua_getfield(state, 2, "cleanup");
  clauses->cleans_up = lua_toboolean(state, -1);
  if (lua_getfield(state, 2, "personality") != LUA_TNIL)
    clauses->personality = walk_check_value(state, walk, lua_gettop(state), TYPE_POINTER);
  clauses->caught = check_types(state, walk, "catch", &clauses->caught_count);
  clauses->allowed = check_types(state, walk, "filter", &clauses->allowed_count);
  clauses->has_filter = clauses->allowed;
  walk_run(state, walk, add_pad, &request);
  walk_push_block(state, walk, node_at(walk->function, request.nodes[0])->block);
  walk_push_node(state, walk, request.nodes[0]);
  walk_push_node(state, walk, invoke_selector(walk->function, request.nodes[0]));
  return 3;
}

static void unwind_to(void *data) {
  Request *request = data;
  editor_unwind_to(request->editor, request->block);
}

/* (graph, a pad or nil) gives the one before. */
static int graph_unwind_to(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  misuse_check_surplus(state, 2);
  Request request = {.editor = &walk->editor,
                     .block = lua_isnoneornil(state, 2) ? 0 : walk_check_block(state, walk, 2)};
  walk_push_block(state, walk, walk->editor.pad);
  walk_run(state, walk, unwind_to, &request);
  return 1;
}

static void add_type_id(void *data) {
  Request *request = data;
  request->nodes[0] = editor_type_id(request->editor, request->nodes[0]);
}

static int graph_type_id(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  misuse_check_surplus(state, 2);
  Request request = {.editor = &walk->editor,
                     .nodes = {walk_check_value(state, walk, 2, TYPE_POINTER)}};
  walk_run(state, walk, add_type_id, &request);
  walk_push_node(state, walk, request.nodes[0]);
  return 1;
}

static void add_resume(void *data) {
  Request *request = data;
  editor_resume(request->editor, request->nodes);
}

/* (graph, exception, selector) */
static int graph_resume(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  misuse_check_surplus(state, 3);
  Request request = {.editor = &walk->editor};
  request.nodes[0] = walk_check_value(state, walk, 2, TYPE_POINTER);
  request.nodes[1] = walk_check_value(state, walk, 3, TYPE_I32);
  walk_run(state, walk, add_resume, &request);
  return 0;
}

void walk_add_unwinding(lua_State *state) {
  static const luaL_Reg methods[] = {{"landing_pad", graph_landing_pad},
                                     {"unwind_to", graph_unwind_to},
                                     {"exception_type_id", graph_type_id},
                                     {"resume", graph_resume},
                                     {NULL, NULL}};
  luaL_setfuncs(state, methods, 0);
}
