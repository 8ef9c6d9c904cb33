/* What can be asked of a block and of a loop. A loop is known by its header. */
#include "bindings/walk.h"
#include "core/graph/cfg.h"

void walk_append_nodes(lua_State *state, const Walk *walk, BlockId block) {
  lua_Integer count = (lua_Integer)lua_rawlen(state, -1);
  FOR_EACH_NODE(walk->function, block, node) {
    if (walk_made(walk, node)) continue;
    walk_push_node(state, walk, node);
    lua_rawseti(state, -2, ++count);
  }
}

static int block_phis(lua_State *state) {
  BlockId block;
  const Walk *walk = walk_check_object(state, 1, &block_kind, &block);
  lua_Integer most = luaL_optinteger(state, 2, LUA_MAXINTEGER), count = 0;
  walk_push_list(state);
  FOR_EACH_PHI(walk->function, block, node) {
    if (count >= most) break;
    if (walk_made(walk, node)) continue;
    walk_push_node(state, walk, node);
    lua_rawseti(state, -2, ++count);
  }
  return 1;
}

static int block_nodes(lua_State *state) {
  BlockId block;
  const Walk *walk = walk_check_object(state, 1, &block_kind, &block);
  walk_push_list(state);
  walk_append_nodes(state, walk, block);
  return 1;
}

static const EdgeList *edges_of(const Walk *walk, BlockId block, bool successors) {
  const Block *record = block_at(walk->function, block);
  return successors ? &record->successors : &record->predecessors;
}

static int push_neighbours(lua_State *state, bool successors) {
  BlockId block;
  const Walk *walk = walk_check_object(state, 1, &block_kind, &block);
  walk_push_list(state);
  for (uint32_t index = 0; index < edges_of(walk, block, successors)->count; index++)
    walk_append(state, walk, &block_kind, edges_of(walk, block, successors)->items[index].block);
  return 1;
}

static int block_predecessors(lua_State *state) { return push_neighbours(state, false); }
static int block_successors(lua_State *state) { return push_neighbours(state, true); }

static int block_dominates(lua_State *state) {
  BlockId block;
  Walk *walk = walk_check_object(state, 1, &block_kind, &block);
  walk_survey(state, walk);
  lua_pushboolean(state, cfg_dominates(walk->function, block, walk_check_block(state, walk, 2)));
  return 1;
}

static int block_describe(lua_State *state) {
  BlockId block;
  walk_check_object(state, 1, &block_kind, &block);
  lua_pushfstring(state, "b%I", (lua_Integer)block);
  return 1;
}

static bool push_analysis(lua_State *state, Walk *walk, BlockId id, const char *key) {
  walk_survey(state, walk);
  const Block *block = block_at(walk->function, id);
  if (!strcmp(key, "loop_depth"))
    lua_pushinteger(state, block->loop_depth);
  else if (!strcmp(key, "loop"))
    walk_push_object(state, walk, &loop_kind, block->loop);
  else if (!strcmp(key, "dominator"))
    walk_push_block(state, walk, block->dominator);
  else
    return false;
  return true;
}

/* The upvalue is the table of methods. */
static int block_index(lua_State *state) {
  const char *key = luaL_checkstring(state, 2);
  if (lua_getfield(state, lua_upvalueindex(1), key) != LUA_TNIL) return 1;
  BlockId id;
  Walk *walk = walk_check_object(state, 1, &block_kind, &id);
  const Block *block = block_at(walk->function, id);
  if (!strcmp(key, "id"))
    lua_pushinteger(state, id);
  else if (!strcmp(key, "cold"))
    lua_pushboolean(state, block->cold);
  else if (!strcmp(key, "terminator"))
    walk_push_node(state, walk,
                   node_traits(walk->function, block->last) & TRAIT_TERMINATOR ? block->last : 0);
  else if (!push_analysis(state, walk, id, key))
    misuse_raise(state, "a block has no field '%s'", key);
  return 1;
}

static Walk *check_loop(lua_State *state, BlockId *header) {
  Walk *walk = walk_check_object(state, 1, &loop_kind, header);
  walk_survey(state, walk);
  if (block_at(walk->function, *header)->loop != *header)
    misuse_raise(state, "block %d no longer heads a loop", (int)*header);
  return walk;
}

static int loop_contains(lua_State *state) {
  BlockId header;
  const Walk *walk = check_loop(state, &header);
  BlockId block = walk_test(state, 2, &node_kind)
                      ? node_at(walk->function, walk_check_node(state, walk, 2))->block
                      : walk_check_block(state, walk, 2);
  lua_pushboolean(state, cfg_loop_contains(walk->function, header, block));
  return 1;
}

typedef enum LoopPart { LOOP_BLOCKS, LOOP_LATCHES, LOOP_EXITS } LoopPart;

/* The list is on top of the stack, and below it the set of its members. */
static void append_once(lua_State *state, const Walk *walk, BlockId block) {
  if (lua_rawgeti(state, -2, block) == LUA_TNIL) {
    lua_pushboolean(state, true);
    lua_rawseti(state, -4, block);
    lua_pop(state, 1);
    walk_append(state, walk, &block_kind, block);
  } else {
    lua_pop(state, 1);
  }
}

static int push_part(lua_State *state, LoopPart part) {
  BlockId header;
  const Walk *walk = check_loop(state, &header);
  const Function *function = walk->function;
  lua_newtable(state);
  walk_push_list(state);
  for (uint32_t rank = block_at(function, header)->rank; rank < function->order.count; rank++) {
    BlockId block = function->order.items[rank];
    if (!cfg_dominates(function, header, block) || !cfg_loop_contains(function, header, block))
      continue;
    if (part == LOOP_BLOCKS) append_once(state, walk, block);
    for (uint32_t index = 0; index < edges_of(walk, block, true)->count; index++) {
      BlockId to = edges_of(walk, block, true)->items[index].block;
      if (part == LOOP_LATCHES && to == header) append_once(state, walk, block);
      if (part == LOOP_EXITS && !cfg_loop_contains(function, header, to))
        append_once(state, walk, to);
    }
  }
  return 1;
}

static int loop_blocks(lua_State *state) { return push_part(state, LOOP_BLOCKS); }
static int loop_latches(lua_State *state) { return push_part(state, LOOP_LATCHES); }
static int loop_exits(lua_State *state) { return push_part(state, LOOP_EXITS); }

typedef struct Entrance {
  Editor *editor;
  BlockId block;
} Entrance;

static void find_preheader(void *data) {
  Entrance *entrance = data;
  entrance->block = editor_preheader(entrance->editor, entrance->block);
}

static int loop_preheader(lua_State *state) {
  Entrance entrance;
  Walk *walk = check_loop(state, &entrance.block);
  walk_push_graph(state, walk);
  lua_replace(state, 1);
  entrance.editor = &walk_check_editor(state)->editor;
  walk_run(state, walk, find_preheader, &entrance);
  walk_push_block(state, walk, entrance.block);
  return 1;
}

static int loop_describe(lua_State *state) {
  BlockId header;
  walk_check_object(state, 1, &loop_kind, &header);
  lua_pushfstring(state, "the loop at b%I", (lua_Integer)header);
  return 1;
}

/* The upvalue is the table of methods. */
static int loop_index(lua_State *state) {
  const char *key = luaL_checkstring(state, 2);
  if (lua_getfield(state, lua_upvalueindex(1), key) != LUA_TNIL) return 1;
  BlockId header;
  const Walk *walk = check_loop(state, &header);
  if (!strcmp(key, "header"))
    walk_push_block(state, walk, header);
  else if (!strcmp(key, "depth"))
    lua_pushinteger(state, block_at(walk->function, header)->loop_depth);
  else if (!strcmp(key, "parent"))
    walk_push_object(state, walk, &loop_kind, block_at(walk->function, header)->outer_loop);
  else
    misuse_raise(state, "a loop has no field '%s'", key);
  return 1;
}

void walk_open_block(lua_State *state) {
  static const luaL_Reg block_methods[] = {{"nodes", block_nodes},
                                           {"phis", block_phis},
                                           {"predecessors", block_predecessors},
                                           {"successors", block_successors},
                                           {"dominates", block_dominates},
                                           {NULL, NULL}};
  static const luaL_Reg loop_methods[] = {{"contains", loop_contains},   {"blocks", loop_blocks},
                                          {"latches", loop_latches},     {"exits", loop_exits},
                                          {"preheader", loop_preheader}, {NULL, NULL}};
  bindings_add_methods(state, block_kind.type,
                       (luaL_Reg[]){{"__tostring", block_describe}, {NULL, NULL}});
  luaL_newlib(state, block_methods);
  walk_set_index(state, &block_kind, block_index);
  bindings_add_methods(state, loop_kind.type,
                       (luaL_Reg[]){{"__tostring", loop_describe}, {NULL, NULL}});
  luaL_newlib(state, loop_methods);
  walk_set_index(state, &loop_kind, loop_index);
}
