/* The methods of a graph that make and change blocks, branches and phis. */
#include "bindings/walk.h"
#include "core/graph/constant.h"
#include <stdlib.h>

/* The arguments and the result of one piece of core work. */
typedef struct Request {
  Walk *walk;
  BlockId block, old, to;
  NodeId node, value;
  bool cold;
  Draft draft;
  const uint32_t *list; /* Of blocks or of values. */
  uint32_t count;
} Request;

static void run(lua_State *state, void (*work)(void *data), Request *request) {
  walk_run(state, request->walk, work, request);
}

static int push_block(lua_State *state, void (*work)(void *data), Request *request) {
  run(state, work, request);
  walk_push_block(state, request->walk, request->block);
  return 1;
}

static void add_block(void *data) {
  Request *request = data;
  request->block = editor_add_block(&request->walk->editor, request->cold);
}

/* (graph, options or a label, which only a reader of the script sees) */
static int graph_block(lua_State *state) {
  Request request = {.walk = walk_check_editor(state)};
  misuse_check_surplus(state, 2);
  if (!lua_isnoneornil(state, 2) && lua_type(state, 2) != LUA_TSTRING) {
    misuse_require(state, "ldag.builder.misuse", "check_options");
    lua_pushvalue(state, 2);
    lua_createtable(state, 0, 1);
    bindings_set_string(state, "cold", "boolean");
    lua_call(state, 2, 1);
    lua_getfield(state, -1, "cold");
    request.cold = lua_toboolean(state, -1);
  }
  return push_block(state, add_block, &request);
}

static bool has_ended(const Walk *walk, BlockId block) {
  return node_traits(walk->function, block_at(walk->function, block)->last) & TRAIT_TERMINATOR;
}

/* Gives the block that was current, to come back to. */
static int graph_enter(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  misuse_check_surplus(state, 2);
  BlockId block = walk_check_block(state, walk, 2);
  if (has_ended(walk, block))
    misuse_raise(state, "this block has already ended with its terminator");
  walk_push_block(state, walk, walk->editor.block);
  walk->editor.block = block;
  walk->editor.cursor = 0;
  return 1;
}

static int graph_ended(lua_State *state) {
  const Walk *walk = walk_check_graph(state, 1);
  lua_pushboolean(state, walk->mode >= WALK_EDITS && !walk->editor.cursor &&
                             has_ended(walk, walk->editor.block));
  return 1;
}

static void end_block(void *data) {
  Request *request = data;
  editor_end_block(&request->walk->editor, &request->draft, request->list, request->count);
}

static int branch(lua_State *state, Draft draft, const BlockId *successors, uint32_t count) {
  run(state, end_block,
      &(Request){
          .walk = walk_check_editor(state), .draft = draft, .list = successors, .count = count});
  return 0;
}

static int graph_jump(lua_State *state) {
  const Walk *walk = walk_check_writable(state);
  misuse_check_surplus(state, 2);
  return branch(state, (Draft){.op = OP_JUMP}, (BlockId[]){walk_check_block(state, walk, 2)}, 1);
}

/* (graph, block), or (graph, condition, block, block). Without blocks it is a walker's new root. */
static int graph_br(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  int count = lua_gettop(state) - 1;
  if (walk->mode == WALK_PLANS && count < 3 && !walk_test(state, 2, &block_kind))
    return walk_construct(state, walk, OP_BR, 2);
  if (count == 1) return graph_jump(state);
  if (count != 3) misuse_raise(state, "br takes a block, or a condition and two blocks");
  NodeId condition = walk_check_value(state, walk, 2, TYPE_I1);
  return branch(state, (Draft){.op = OP_BR, .count = 1, .operands = &condition},
                (BlockId[]){walk_check_block(state, walk, 3), walk_check_block(state, walk, 4)}, 2);
}

typedef struct Case {
  lua_Integer key;
  NodeId constant;
  BlockId block;
} Case;

static int compare_constants(const void *left, const void *right) {
  const Case *first = left, *second = right;
  if (first->constant != second->constant) return first->constant < second->constant ? -1 : 1;
  return (first->key > second->key) - (first->key < second->key);
}

static int compare_keys(const void *left, const void *right) {
  const Case *first = left, *second = right;
  return (first->key > second->key) - (first->key < second->key);
}

/* By rising key, so that the order of a table has no say. The array stays on the stack. */
static const Case *check_cases(lua_State *state, Walk *walk, int table, Type type,
                               uint32_t *count) {
  *count = 0;
  for (lua_pushnil(state); lua_next(state, table); lua_pop(state, 1)) ++*count;
  Case *cases = lua_newuserdatauv(state, *count * sizeof *cases, 0);
  uint32_t filled = 0;
  for (lua_pushnil(state); filled < *count && lua_next(state, table); lua_pop(state, 1)) {
    if (!lua_isinteger(state, -2)) misuse_raise(state, "%s is no case", misuse_describe(state, -2));
    cases[filled++] = (Case){lua_tointeger(state, -2), 0, walk_check_block(state, walk, -1)};
  }
  *count = filled;
  qsort(cases, filled, sizeof *cases, compare_keys);
  for (uint32_t index = 0; index < filled; index++, lua_pop(state, 1)) {
    lua_pushinteger(state, cases[index].key);
    cases[index].constant = walk_check_constant(state, walk, -1, type);
  }
  qsort(cases, filled, sizeof *cases, compare_constants);
  for (uint32_t index = 1; index < filled; index++)
    if (cases[index - 1].constant == cases[index].constant)
      misuse_raise(state, "cases %I and %I are equal", cases[index - 1].key, cases[index].key);
  qsort(cases, filled, sizeof *cases, compare_keys);
  return cases;
}

/* (graph, value, default block, table from integers to blocks) */
static int graph_switch(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  misuse_check_surplus(state, 4);
  if (!lua_istable(state, 4))
    misuse_raise(state,
                 "switch takes a value, a default block, and a table from integers to blocks");
  NodeId value = walk_check_value(state, walk, 2, TYPE_VOID);
  uint32_t count;
  const Case *cases = check_cases(state, walk, 4, node_type(walk->function, value), &count);
  NodeId *operands = lua_newuserdatauv(state, 2 * ((size_t)count + 1) * sizeof *operands, 0);
  BlockId *successors = operands + count + 1;
  operands[0] = value;
  successors[0] = walk_check_block(state, walk, 3);
  for (uint32_t index = 0; index < count; index++) {
    operands[index + 1] = cases[index].constant;
    successors[index + 1] = cases[index].block;
  }
  return branch(state, (Draft){.op = OP_SWITCH, .count = count + 1, .operands = operands},
                successors, count + 1);
}

/* (graph, address, list of every block that it may be of) */
static int graph_indirectbr(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  misuse_check_surplus(state, 3);
  uint32_t count;
  const BlockId *blocks = walk_check_list(state, walk, 3, &block_kind, &count);
  if (!count) misuse_raise(state, "indirectbr takes a list of blocks");
  NodeId address = walk_check_value(state, walk, 2, TYPE_POINTER);
  return branch(state, (Draft){.op = OP_INDIRECTBR, .count = 1, .operands = &address}, blocks,
                count);
}

static void take_address(void *data) {
  Request *request = data;
  request->node = graph_block_address(request->walk->function, request->block);
  block_at(request->walk->function, request->block)->address_taken = true;
}

static int graph_address_of_block(lua_State *state) {
  Request request = {.walk = walk_check_editor(state)};
  misuse_check_surplus(state, 2);
  request.block = walk_check_block(state, request.walk, 2);
  run(state, take_address, &request);
  walk_push_node(state, request.walk, request.node);
  return 1;
}

static void redirect(void *data) {
  Request *request = data;
  editor_redirect(&request->walk->editor, request->block, request->old, request->to);
}

/* (graph, block, old successor, new successor) */
static int graph_redirect(lua_State *state) {
  Request request = {.walk = walk_check_editor(state)};
  misuse_check_surplus(state, 4);
  request.block = walk_check_block(state, request.walk, 2);
  request.old = walk_check_block(state, request.walk, 3);
  request.to = walk_check_block(state, request.walk, 4);
  run(state, redirect, &request);
  return 0;
}

static void split(void *data) {
  Request *request = data;
  Editor *editor = &request->walk->editor;
  request->block = request->node ? editor_split(editor, request->node)
                                 : editor_split_edge(editor, request->block, request->to);
}

/* (graph), (graph, node), or (graph, block, its successor) */
static int graph_split(lua_State *state) {
  Request request = {.walk = walk_check_editor(state)};
  bool is_edge = walk_test(state, 2, &block_kind);
  misuse_check_surplus(state, is_edge ? 3 : 2);
  if (is_edge) {
    request.block = walk_check_block(state, request.walk, 2);
    request.to = walk_check_block(state, request.walk, 3);
  } else if (!lua_isnone(state, 2)) {
    request.node = walk_check_node(state, request.walk, 2);
  } else {
    request.node = request.walk->editor.cursor;
    if (!request.node) misuse_raise(state, "there is nothing left of the block to split off");
  }
  return push_block(state, split, &request);
}

static void clone(void *data) {
  Request *request = data;
  editor_clone(&request->walk->editor, request->list, request->count);
}

/* (graph, list of blocks) gives a table from each block and node to its copy. */
static int graph_clone(lua_State *state) {
  Request request = {.walk = walk_check_editor(state)};
  Walk *walk = request.walk;
  misuse_check_surplus(state, 2);
  request.list = walk_check_list(state, walk, 2, &block_kind, &request.count);
  lua_newtable(state);
  for (uint32_t index = 0; index < request.count; index++) {
    walk_push_block(state, walk, request.list[index]);
    lua_pushvalue(state, -1);
    if (lua_rawget(state, -3) != LUA_TNIL)
      misuse_raise(state, "block %d is listed twice", (int)request.list[index]);
    lua_pushboolean(state, true);
    lua_replace(state, -2);
    lua_rawset(state, -3);
  }
  run(state, clone, &request);
  Copier *copier = &walk->editor.copier;
  for (uint32_t index = 0; index < request.count; index++) {
    walk_push_block(state, walk, request.list[index]);
    walk_push_block(state, walk, copier_block(copier, request.list[index]));
    lua_rawset(state, -3);
  }
  for (uint32_t index = 0; index < copier->mapped.count; index++) {
    walk_push_node(state, walk, copier->mapped.items[index]);
    walk_push_node(state, walk, copier_node(copier, copier->mapped.items[index]));
    lua_rawset(state, -3);
  }
  return 1;
}

/* A value for each predecessor of the block. The copy stays on the stack. */
static const NodeId *check_values(lua_State *state, Walk *walk, int list, BlockId block,
                                  Type type) {
  uint32_t count = block_at(walk->function, block)->predecessors.count;
  misuse_check_list(state, list, "nodes");
  if (lua_rawlen(state, list) != count)
    misuse_raise(state, "the phi needs a value for each of %d predecessors", (int)count);
  NodeId *values = lua_newuserdatauv(state, count * sizeof *values, 0);
  for (uint32_t index = 0; index < count; index++, lua_pop(state, 1)) {
    lua_rawgeti(state, list, (lua_Integer)index + 1);
    values[index] = walk_check_value(state, walk, -1, type);
  }
  return values;
}

static void fill_phi(void *data) {
  Request *request = data;
  Walk *walk = request->walk;
  if (walk->mode != WALK_PLANS) {
    editor_fill_phi(&walk->editor, request->node, request->list);
    return;
  }
  for (uint32_t index = 0; index < node_at(walk->function, request->node)->count; index++)
    transaction_set_incoming(walk, request->node, index, request->list[index]);
}

static void add_phi(void *data) {
  Request *request = data;
  Walk *walk = request->walk;
  if (walk->mode != WALK_PLANS) {
    request->node =
        editor_add_phi(&walk->editor, request->block, request->draft.type, request->list);
    return;
  }
  request->node = transaction_add_phi(walk, request->block, request->draft.type);
  if (request->list) fill_phi(request);
}

/* (graph, block, a type or a list of values or both) */
static int graph_new_phi(lua_State *state) {
  Request request = {.walk = walk_check_writable(state)};
  request.block = walk_check_block(state, request.walk, 2);
  int list = 0;
  for (int index = 3; index <= lua_gettop(state); index++) {
    if (!request.draft.type && walk_is_type(state, index))
      request.draft.type = walk_check_type(state, index);
    else if (!list && lua_istable(state, index))
      list = index;
    else
      misuse_raise(state, "phi takes a block, a type and a list of values");
  }
  for (lua_Integer index = 1;
       list && !request.draft.type && index <= (lua_Integer)lua_rawlen(state, list);
       index++, lua_pop(state, 1)) {
    lua_rawgeti(state, list, index);
    request.draft.type = walk_own_type(state, request.walk, lua_gettop(state));
  }
  if (list && request.draft.type)
    request.list = check_values(state, request.walk, list, request.block, request.draft.type);
  run(state, add_phi, &request);
  walk_push_node(state, request.walk, request.node);
  return 1;
}

static NodeId check_phi(lua_State *state, const Walk *walk) {
  NodeId phi = walk_check_node(state, walk, 2);
  if (node_op(walk->function, phi) != OP_PHI) misuse_raise(state, "the node is not a phi");
  return phi;
}

/* (graph, phi, list of values) */
static int graph_fill_phi(lua_State *state) {
  Request request = {.walk = walk_check_writable(state)};
  misuse_check_surplus(state, 3);
  request.node = check_phi(state, request.walk);
  Node phi = *node_at(request.walk->function, request.node);
  request.list = check_values(state, request.walk, 3, phi.block, phi.type);
  if (!walk_made(request.walk, request.node)) walk_check_editor(state);
  run(state, fill_phi, &request);
  return 0;
}

static void set_incoming(void *data) {
  Request *request = data;
  editor_set_incoming(&request->walk->editor, request->node, request->block, request->value);
}

/* (graph, phi, predecessor, value) */
static int graph_incoming(lua_State *state) {
  Request request = {.walk = walk_check_editor(state)};
  misuse_check_surplus(state, 4);
  request.node = check_phi(state, request.walk);
  request.block = walk_check_block(state, request.walk, 3);
  request.value =
      walk_check_value(state, request.walk, 4, node_type(request.walk->function, request.node));
  run(state, set_incoming, &request);
  return 0;
}

void walk_add_flow(lua_State *state) {
  static const luaL_Reg methods[] = {{"block", graph_block},
                                     {"enter", graph_enter},
                                     {"ended", graph_ended},
                                     {"jump", graph_jump},
                                     {"br", graph_br},
                                     {"switch", graph_switch},
                                     {"indirectbr", graph_indirectbr},
                                     {"block_address", graph_address_of_block},
                                     {"redirect", graph_redirect},
                                     {"split", graph_split},
                                     {"clone", graph_clone},
                                     {"phi", graph_new_phi},
                                     {"fill", graph_fill_phi},
                                     {"incoming", graph_incoming},
                                     {NULL, NULL}};
  luaL_setfuncs(state, methods, 0);
}
