/* The identity and the lifetime of the objects of a walk. */
#include "bindings/walk.h"
#include "core/graph/cfg.h"
#include "core/graph/describe.h"

#define LIST_TYPE "ldag.list"

const HandleKind graph_kind = {"ldag.graph", 4}, node_kind = {"ldag.node", 0},
                 block_kind = {"ldag.block", 1}, loop_kind = {"ldag.loop", 2},
                 variable_kind = {"ldag.variable", 3};

/* The registry must not keep the builder's graphs alive, so it has their objects in a weak table.
 */
static const char lasting_key = 0;

static void push_objects(lua_State *state, const Walk *walk) {
  if (walk->mode != WALK_BUILDS) {
    lua_rawgeti(state, LUA_REGISTRYINDEX, walk->objects);
    return;
  }
  lua_rawgetp(state, LUA_REGISTRYINDEX, &lasting_key);
  if (lua_rawgetp(state, -1, walk) == LUA_TNIL) misuse_raise(state, "the graph has been collected");
  lua_replace(state, -2);
}

/* Pushes the graph, and its table of objects, which has the graph at 0. */
static Handle *push_new_graph(lua_State *state, size_t extra_bytes) {
  Handle *graph = lua_newuserdatauv(state, sizeof *graph + extra_bytes, GRAPH_FIELDS);
  *graph = (Handle){.kind = &graph_kind, .graph = graph};
  luaL_setmetatable(state, graph_kind.type);
  lua_createtable(state, 0, 8);
  lua_pushvalue(state, -2);
  lua_rawseti(state, -2, 0);
  return graph;
}

void walk_enter(lua_State *state, Walk *walk) {
  Handle *graph = push_new_graph(state, 0);
  walk->objects = luaL_ref(state, LUA_REGISTRYINDEX);
  walk->graph = graph;
  graph->walk = walk;
}

void walk_leave(lua_State *state, Walk *walk) {
  if (!walk->graph) return;
  walk->graph->walk = NULL;
  walk->graph = NULL;
  luaL_unref(state, LUA_REGISTRYINDEX, walk->objects);
}

Walk *walk_push_lasting(lua_State *state) {
  Handle *graph = push_new_graph(state, sizeof(Walk));
  Walk *walk = (Walk *)(graph + 1);
  *walk = (Walk){.mode = WALK_BUILDS, .graph = graph};
  lua_rawgetp(state, LUA_REGISTRYINDEX, &lasting_key);
  lua_pushvalue(state, -2);
  lua_rawsetp(state, -2, walk);
  lua_pop(state, 1);
  lua_setiuservalue(state, -2, GRAPH_OBJECTS);
  return walk;
}

void walk_push_object(lua_State *state, const Walk *walk, const HandleKind *kind, uint32_t id) {
  if (!id) {
    lua_pushnil(state);
    return;
  }
  lua_Integer key = (lua_Integer)kind->space << 32 | id;
  push_objects(state, walk);
  if (lua_rawgeti(state, -1, key) == LUA_TNIL) {
    lua_pop(state, 1);
    *(Handle *)lua_newuserdatauv(state, sizeof(Handle), 1) =
        (Handle){.kind = kind, .graph = walk->graph, .id = id};
    luaL_setmetatable(state, kind->type);
    lua_rawgeti(state, -2, 0);
    lua_setiuservalue(state, -2, 1);
    lua_pushvalue(state, -1);
    lua_rawseti(state, -3, key);
  }
  lua_replace(state, -2);
}

void walk_push_graph(lua_State *state, const Walk *walk) {
  push_objects(state, walk);
  lua_rawgeti(state, -1, 0);
  lua_replace(state, -2);
}

void walk_push_list(lua_State *state) {
  lua_createtable(state, 2, 0);
  luaL_setmetatable(state, LIST_TYPE);
}

void walk_append(lua_State *state, const Walk *walk, const HandleKind *kind, uint32_t id) {
  walk_push_object(state, walk, kind, id);
  lua_rawseti(state, -2, (lua_Integer)lua_rawlen(state, -2) + 1);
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

/* Only this file makes a userdata that begins with the address of a kind. */
const Handle *walk_test(lua_State *state, int index, const HandleKind *kind) {
  if (lua_type(state, index) != LUA_TUSERDATA || lua_rawlen(state, index) < sizeof(Handle))
    return NULL;
  const Handle *handle = lua_touserdata(state, index);
  return handle->kind == kind ? handle : NULL;
}

static const char *noun(const HandleKind *kind) { return kind->type + strlen("ldag."); }

Walk *walk_check_object(lua_State *state, int index, const HandleKind *kind, uint32_t *id) {
  const Handle *handle = walk_test(state, index, kind);
  if (!handle && kind == &graph_kind) misuse_raise(state, "call a graph's methods with a colon");
  if (!handle)
    misuse_raise(state, "an %s is expected, not %s", kind->type, misuse_describe(state, index));
  Walk *walk = handle->graph->walk;
  if (!walk || (walk->owner && walk->owner->closed))
    misuse_raise(state,
                 "stale %s: it belongs to a call of a walker, pass or visitor that has returned",
                 noun(kind));
  *id = handle->id;
  if (kind == &node_kind && node_op(walk->function, *id) == OP_DEAD)
    misuse_raise(state, "the node has been removed");
  return walk;
}

Walk *walk_check_graph(lua_State *state, int index) {
  uint32_t id;
  return walk_check_object(state, index, &graph_kind, &id);
}

uint32_t walk_check_member(lua_State *state, const Walk *walk, int index, const HandleKind *kind) {
  uint32_t id;
  const Function *other = walk_check_object(state, index, kind, &id)->function;
  if (((const Handle *)lua_touserdata(state, index))->graph != walk->graph)
    misuse_raise(state, "this %s belongs to another function, @%s", kind->type,
                 symbol_at(other->module, other->symbol)->name);
  return id;
}

uint32_t *walk_check_list(lua_State *state, const Walk *walk, int index, const HandleKind *kind,
                          uint32_t *count) {
  index = lua_absindex(state, index);
  misuse_check_list(state, index, kind == &block_kind ? "blocks" : "nodes");
  *count = (uint32_t)lua_rawlen(state, index);
  uint32_t *numbers = lua_newuserdatauv(state, *count * sizeof *numbers, 0);
  for (uint32_t place = 0; place < *count; place++, lua_pop(state, 1)) {
    lua_rawgeti(state, index, (lua_Integer)place + 1);
    numbers[place] = walk_check_member(state, walk, -1, kind);
  }
  return numbers;
}

NodeHandle bindings_check_node(lua_State *state, int index) {
  NodeId node;
  Walk *walk = walk_check_object(state, index, &node_kind, &node);
  walk_survey(state, walk);
  return (NodeHandle){walk->backend, walk->function, walk->phase, node};
}

void walk_run(lua_State *state, Walk *walk, void (*work)(void *data), void *data) {
  walk->editor.refused = false;
  if (bindings_try(state, walk->backend, work, data)) return;
  if (walk->mode >= WALK_EDITS && !walk->editor.refused) {
    walk->damaged = true;
    if (walk->owner) walk->owner->damaged = true;
  }
  misuse_raise(state, "%s", bindings_context(walk->backend)->message);
}

static void list_unchecked(void *data) {
  Walk *walk = data;
  LIST_PUSH(walk->function->arena, walk->owner->unchecked, walk->function->symbol);
  walk->listed_at = walk->owner->check_count + 1;
}

Walk *walk_check_writable(lua_State *state) {
  Walk *walk = walk_check_graph(state, 1);
  if (walk->mode == WALK_READS) misuse_raise(state, "this graph can only be read");
  if (walk->damaged) misuse_raise(state, "the graph is damaged: an edit ran out of memory");
  if (!walk->owner) return walk;
  if (!walk->owner->working) bindings_require_idle(state, walk->backend);
  if (walk->listed_at <= walk->owner->check_count) walk_run(state, walk, list_unchecked, walk);
  return walk;
}

static void end_transaction(void *walk) { transaction_end(walk); }

Walk *walk_check_editor(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  if (walk->mode == WALK_PLANS) walk_run(state, walk, end_transaction, walk);
  return walk;
}

static void survey(void *editor) { editor_survey(editor); }

void walk_survey(lua_State *state, Walk *walk) {
  if (walk->mode >= WALK_EDITS && walk->editor.is_stale)
    walk_run(state, walk, survey, &walk->editor);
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

void walk_set_index(lua_State *state, const HandleKind *kind, lua_CFunction index) {
  luaL_getmetatable(state, kind->type);
  lua_insert(state, -2);
  lua_pushcclosure(state, index, 1);
  lua_setfield(state, -2, "__index");
  lua_pop(state, 1);
}

void walk_open_objects(lua_State *state) {
  luaL_newmetatable(state, LIST_TYPE);
  lua_pushcfunction(state, list_next);
  lua_setfield(state, -2, "__call");
  lua_pop(state, 1);
  /* Graphs may outlast a reload of the package. */
  if (lua_rawgetp(state, LUA_REGISTRYINDEX, &lasting_key) == LUA_TNIL) {
    lua_newtable(state);
    lua_createtable(state, 0, 1);
    bindings_set_string(state, "__mode", "v");
    lua_setmetatable(state, -2);
    lua_rawsetp(state, LUA_REGISTRYINDEX, &lasting_key);
  }
  lua_pop(state, 1);
}
