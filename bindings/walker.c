/* Calls of walkers and visitors: the core asks for one, and it runs under Lua's protection. */
#include "bindings/walk.h"
#include "core/graph/module.h"
#include <time.h>

#define WALKS_KEY "ldag.walks"

typedef struct Call {
  Walk walk;
  uint32_t rule;
  const Capture *captures;
  uint32_t capture_count;
  NodeId result;
  /* Of a visitor or a hook. */
  int visitor;
  const char *hook;
  NodeId subject;
  const Miss *miss;
} Call;

static void push_captures(lua_State *state, const Walk *walk, const Capture *captures,
                          uint32_t count) {
  lua_createtable(state, 0, (int)count);
  for (const Capture *capture = captures; capture < captures + count; capture++) {
    /* As elsewhere in Lua, an unsigned 64-bit number wraps around. */
    if (capture->node)
      walk_push_node(state, walk, capture->node);
    else if (capture->number < INT64_MIN || capture->number > (Int128)UINT64_MAX)
      lua_pushnumber(state, (lua_Number)capture->number);
    else
      lua_pushinteger(state, (lua_Integer)(uint64_t)capture->number);
    lua_setfield(state, -2, capture->name);
  }
}

void bindings_push_captures(lua_State *state, int node_index, const Capture *captures,
                            uint32_t count) {
  NodeId node;
  push_captures(state, walk_check_object(state, node_index, NODE_TYPE, &node), captures, count);
}

static void enter(lua_State *state, Walk *walk) {
  lua_createtable(state, 0, 8);
  walk->objects = luaL_ref(state, LUA_REGISTRYINDEX);
  lua_getfield(state, LUA_REGISTRYINDEX, WALKS_KEY);
  walk->walks = lua_touserdata(state, -1);
  lua_pop(state, 1);
  walk->serial = ++walk->walks->serial;
  walk->outer = walk->walks->innermost;
  walk->walks->innermost = walk;
}

/* Runs `body`, which enters the walk, and leaves the walk however that ends. */
static bool run_walk(Call *call, lua_CFunction body) {
  Walk *walk = &call->walk;
  walk->first_made = walk->function->nodes.count;
  walk->objects = LUA_NOREF;
  if (walk->root) edit_begin(walk);
  bool succeeded = bindings_try_lua(walk->backend, body, call);
  if (walk->walks) walk->walks->innermost = walk->outer;
  luaL_unref(walk->backend->state, LUA_REGISTRYINDEX, walk->objects);
  return succeeded;
}

static void commit(void *data) {
  Call *call = data;
  if (call->result && call->result != call->walk.root)
    edit_replace(&call->walk, call->walk.root, call->result);
  call->result = edit_commit(&call->walk);
}

/* (call, the walker's result) */
static int finish_walker(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  Walk *walk = &call->walk;
  if (!lua_isnil(state, 2)) {
    if (lua_type(state, 2) != LUA_TNUMBER && !luaL_testudata(state, 2, NODE_TYPE))
      luaL_error(state, "a walker returns a node, nil or false, not a %s", luaL_typename(state, 2));
    call->result = walk_check_value(state, walk, 2, node_type(walk->function, walk->root));
  }
  bindings_run(state, walk->backend, commit, call);
  return 0;
}

/* (call, hooks) */
static int call_walker(lua_State *state) {
  enum { WALKER = 4, RESULT };
  Call *call = lua_touserdata(state, 1);
  Walk *walk = &call->walk;
  lua_getfield(state, 2, "walkers");
  lua_geti(state, -1, call->rule);
  enter(state, walk);
  lua_pushvalue(state, WALKER);
  walk_push_graph(state, walk);
  push_captures(state, walk, call->captures, call->capture_count);
  lua_call(state, 2, 1);
  bool gave_up =
      lua_isnil(state, RESULT) ? !walk->replacements.count : !lua_toboolean(state, RESULT);
  if (gave_up) return 0;

  /* The walker's frame is gone, so a fault in its result is put at its first line. */
  lua_pushcfunction(state, finish_walker);
  lua_pushvalue(state, 1);
  lua_pushvalue(state, RESULT);
  if (lua_pcall(state, 2, 0, 0) == LUA_OK) return 0;
  lua_Debug source;
  lua_pushvalue(state, WALKER);
  lua_getinfo(state, ">S", &source);
  return luaL_error(state, "%s:%d: %s", source.short_src, source.linedefined,
                    lua_tostring(state, -1));
}

static uint64_t nanoseconds(void) {
  struct timespec time = {0};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

NodeId walk_run_walker(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       const Capture *captures, uint32_t count) {
  LuaBackend *backend = user;
  Call call = {.walk = {.backend = backend, .function = function, .phase = phase, .root = root},
               .rule = rule,
               .captures = captures,
               .capture_count = count};
  NodeId cursor = function->cursor;
  BlockId cursor_block = function->cursor_block;
  uint64_t start = backend->core.timing ? nanoseconds() : 0;
  if (!run_walk(&call, call_walker))
    context_fail(function->context, "%s (in walker %s, on @%s)", function->context->message,
                 matcher_rule_name(&backend->core.matcher, rule),
                 symbol_at(function->module, function->symbol)->name);
  if (!call.result) edit_abandon(&call.walk);
  backend->walker_calls++;
  if (backend->core.timing) backend->walker_nanoseconds += nanoseconds() - start;
  function->cursor = cursor;
  function->cursor_block = cursor_block;
  return call.result;
}

static int call_visitor(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  enter(state, &call->walk);
  lua_rawgeti(state, LUA_REGISTRYINDEX, call->visitor);
  walk_push_graph(state, &call->walk);
  lua_call(state, 1, 0);
  return 0;
}

static void run_reader(Call *call, lua_CFunction body) {
  Context *context = call->walk.function->context;
  if (!run_walk(call, body)) context_fail(context, "%s", context->message);
}

void walk_run_visitor(LuaBackend *backend, Function *function, Phase phase, int visitor) {
  run_reader(
      &(Call){{.backend = backend, .function = function, .phase = phase}, .visitor = visitor},
      call_visitor);
}

/* Calls `hook(graph, rule, node)`, and for a miss also with its site, reason and captures. */
static int call_hook(lua_State *state) {
  Call *call = lua_touserdata(state, 1);
  Walk *walk = &call->walk;
  enter(state, walk);
  lua_getfield(state, 2, call->hook);
  walk_push_graph(state, walk);
  lua_pushstring(state, matcher_rule_name(&walk->backend->core.matcher, call->rule));
  walk_push_node(state, walk,
                 node_op(walk->function, call->subject) == OP_DEAD ? 0 : call->subject);
  if (call->miss) {
    lua_pushinteger(state, call->miss->site);
    lua_pushstring(state, call->miss->reason);
    push_captures(state, walk, call->miss->captures, call->miss->count);
  }
  lua_call(state, lua_gettop(state) - 3, 0);
  return 0;
}

void walk_before_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root) {
  Call call = {{.backend = user, .function = function, .phase = phase},
               .rule = rule,
               .hook = "before_firing",
               .subject = root};
  run_reader(&call, call_hook);
}

void walk_after_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       NodeId result) {
  (void)root;
  Call call = {{.backend = user, .function = function, .phase = phase},
               .rule = rule,
               .hook = "after_firing",
               .subject = result};
  run_reader(&call, call_hook);
}

void walk_miss(void *user, Function *function, Phase phase, NodeId root, const Miss *miss) {
  Call call = {{.backend = user, .function = function, .phase = phase},
               .rule = miss->rule,
               .hook = "miss",
               .subject = root,
               .miss = miss};
  run_reader(&call, call_hook);
}

void bindings_open_walker(lua_State *state) {
  /* Objects point to it, so it must outlast a reload of the package. */
  if (lua_getfield(state, LUA_REGISTRYINDEX, WALKS_KEY) == LUA_TNIL) {
    *(Walks *)lua_newuserdatauv(state, sizeof(Walks), 0) = (Walks){0};
    lua_setfield(state, LUA_REGISTRYINDEX, WALKS_KEY);
  }
  lua_pop(state, 1);
  walk_open_objects(state);
  walk_open_node(state);
  walk_open_graph(state);
}
