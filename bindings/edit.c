/* The methods of a graph that say where new nodes go and that change old ones, and those for
   variables, slots and calls. */
#include "bindings/walk.h"
#include "core/graph/access.h"
#include "core/graph/constant.h"
#include "core/graph/invoke.h"
#include "core/support/bits.h"
#include "core/transform/inline.h"

typedef enum Jump { JUMP_NEVER, JUMP_ALLOWED, JUMP_REQUIRED } Jump;

/* The arguments and the result of one piece of core work. */
typedef struct Request {
  Walk *walk;
  NodeId node, value;
  uint32_t number;
  uint64_t size;
  Draft draft;
  NodeId *results;
  Jump jump;
} Request;

static NodeId run(lua_State *state, void (*work)(void *data), Request *request) {
  walk_run(state, request->walk, work, request);
  return request->node;
}

static int push_result(lua_State *state, void (*work)(void *data), Request *request) {
  walk_push_node(state, request->walk, run(state, work, request));
  return 1;
}

/* Before the first node from `node` on that new ones may precede, or else at the block's very end.
 */
static int move_cursor(lua_State *state, Walk *walk, BlockId block, NodeId node) {
  if (walk->mode == WALK_PLANS) {
    NodeId anchor = transaction_anchor_at(walk, node);
    if (!anchor) misuse_raise(state, "there is no place for new nodes there");
    walk->anchor = anchor;
  } else {
    while (opcode_is_leading(node_op(walk->function, node))) node = node_next(walk->function, node);
    walk->editor.block = block;
    walk->editor.cursor = node;
  }
  lua_settop(state, 1);
  return 1;
}

static NodeId check_placed(lua_State *state, const Walk *walk) {
  NodeId node = walk_check_node(state, walk, 2);
  if (!node_at(walk->function, node)->block) misuse_raise(state, "a constant has no place");
  return node;
}

static int graph_at(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  const Function *function = walk->function;
  misuse_check_surplus(state, 2);
  if (walk_test(state, 2, &block_kind)) {
    BlockId block = walk_check_block(state, walk, 2);
    NodeId last = block_at(function, block)->last;
    if (function->frame && block_invokes(function, block))
      return move_cursor(state, walk, block, node_previous(function, last));
    return move_cursor(state, walk, block,
                       node_traits(function, last) & TRAIT_TERMINATOR ? last : 0);
  }
  NodeId node = !lua_isnone(state, 2)      ? check_placed(state, walk)
                : walk->mode == WALK_PLANS ? walk->home
                                           : walk->root;
  BlockId block = node_at(function, node)->block;
  return block ? move_cursor(state, walk, block, node)
               : move_cursor(state, walk, ENTRY_BLOCK, block_at(function, ENTRY_BLOCK)->first);
}

static int graph_after(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  misuse_check_surplus(state, 2);
  NodeId node = check_placed(state, walk);
  if (node_traits(walk->function, node) & TRAIT_TERMINATOR)
    misuse_raise(state, "there is no place for new nodes there");
  const Function *function = walk->function;
  BlockId block = node_at(function, node)->block;
  if (!function->frame || !call_is_invoked(function, node))
    return move_cursor(state, walk, block, node_next(function, node));
  block = invoke_successor(function, block, INVOKE_RETURNS);
  return move_cursor(state, walk, block, block_at(function, block)->first);
}

static void replace(void *data) {
  Request *request = data;
  if (request->walk->mode == WALK_PLANS)
    transaction_replace(request->walk, request->node, request->value);
  else
    editor_replace(&request->walk->editor, request->node, request->value);
}

static int graph_replace_node(lua_State *state) {
  Request request = {.walk = walk_check_writable(state)};
  misuse_check_surplus(state, 3);
  request.node = walk_check_node(state, request.walk, 2);
  request.value =
      walk_check_value(state, request.walk, 3, node_type(request.walk->function, request.node));
  run(state, replace, &request);
  return 0;
}

/* The calls of `replace` so far as a table from old to new, and a list of the stores that go.
   Nothing once edits are made at once. */
static int graph_changes(lua_State *state) {
  const Walk *walk = walk_check_writable(state);
  if (walk->mode != WALK_PLANS) return 0;
  lua_newtable(state);
  for (uint32_t index = 0; index < walk->replacements.count; index++) {
    walk_push_node(state, walk, walk->replacements.items[index].old);
    walk_push_node(state, walk, walk->replacements.items[index].value);
    lua_rawset(state, -3);
  }
  lua_newtable(state);
  for (uint32_t index = 0; index < walk->accesses.count; index++) {
    AccessReplacement pair = walk->accesses.items[index];
    if (node_type(walk->function, pair.old) == TYPE_VOID &&
        node_traits(walk->function, pair.access) & TRAIT_EFFECT)
      walk_append(state, walk, &node_kind, pair.old);
  }
  return 2;
}

static void remove_node(void *data) {
  Request *request = data;
  editor_remove(&request->walk->editor, request->node);
}

static void move_node(void *data) {
  Request *request = data;
  editor_move(&request->walk->editor, request->node);
}

static void inline_node(void *data) {
  Request *request = data;
  Walk *walk = request->walk;
  const Walk *open = walk_find_body(walk->backend, inline_callee(walk->function, request->node));
  editor_inline(&walk->editor, request->node, open && !open->damaged ? open->function : NULL);
}

static int edit_node(lua_State *state, void (*work)(void *data)) {
  Request request = {.walk = walk_check_writable(state)};
  misuse_check_surplus(state, 2);
  request.node = walk_check_node(state, request.walk, 2);
  walk_check_editor(state);
  run(state, work, &request);
  return 0;
}

static int graph_remove_node(lua_State *state) { return edit_node(state, remove_node); }
static int graph_move_node(lua_State *state) { return edit_node(state, move_node); }
static int graph_inline(lua_State *state) { return edit_node(state, inline_node); }

static void set_operand(void *data) {
  Request *request = data;
  editor_set_operand(&request->walk->editor, request->node, request->number, request->value);
}

/* (graph, node, position, value) */
static int graph_set_node_operand(lua_State *state) {
  Request request = {.walk = walk_check_writable(state)};
  const Function *function = request.walk->function;
  misuse_check_surplus(state, 4);
  request.node = check_placed(state, request.walk);
  lua_Integer position = luaL_checkinteger(state, 3);
  if (position < 1 || position > node_at(function, request.node)->count)
    misuse_raise(state, "the node has no operand %I", position);
  request.number = (uint32_t)position - 1;
  NodeId model = node_op(function, request.node) == OP_PHI
                     ? request.node
                     : node_operand(function, request.node, request.number);
  request.value = walk_check_value(state, request.walk, 4, node_type(function, model));
  walk_check_editor(state);
  run(state, set_operand, &request);
  return 0;
}

static void find_parameter(void *data) {
  Request *request = data;
  request->node = editor_parameter(&request->walk->editor, request->number);
}

static int graph_parameters(lua_State *state) {
  Walk *walk = walk_check_graph(state, 1);
  const Function *function = walk->function;
  if (walk->mode < WALK_EDITS) {
    walk_push_list(state);
    for (NodeId node = block_at(function, ENTRY_BLOCK)->first;
         node_op(function, node) == OP_PARAMETER; node = node_next(function, node)) {
      walk_push_node(state, walk, node);
      lua_rawseti(state, -2, (lua_Integer)node_at(function, node)->attribute + 1);
    }
    return 1;
  }
  Request request = {.walk = walk_check_editor(state)};
  walk_push_list(state);
  uint32_t count = signature_at(function->module, function->signature)->argument_count;
  for (; request.number < count; request.number++)
    walk_append(state, walk, &node_kind, run(state, find_parameter, &request));
  return 1;
}

static void add_slot(void *data) {
  Request *request = data;
  request->node = editor_slot(&request->walk->editor, request->size, request->number);
}

static void add_node(void *data) {
  Request *request = data;
  request->node = editor_add(&request->walk->editor, &request->draft);
}

static unsigned natural_alignment_log2(Type type) {
  unsigned log2 = bit_length(type_bytes(type) - 1);
  return log2 < 4 ? log2 : 4;
}

static uint32_t whole_access(Type type) {
  return access_make(type_bits(type), natural_alignment_log2(type), ORDERING_NONE);
}

static void store_variable(lua_State *state, Walk *walk, NodeId slot, Type type, NodeId value) {
  Type given = node_type(walk->function, value);
  if (given != type)
    misuse_raise(state, "type clash: the variable takes %s, not %s", type_name(type).text,
                 type_name(given).text);
  Draft store = {OP_STORE, 0, TYPE_VOID, whole_access(type), 2, (NodeId[]){value, slot}};
  run(state, add_node, &(Request){.walk = walk, .draft = store});
}

/* (graph, a type or none, the first value) */
static int graph_var(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  int typed = walk_is_type(state, 2) ? 2 : walk_is_type(state, 3) ? 3 : 0;
  misuse_check_surplus(state, typed ? 3 : 2);
  Type type = typed ? walk_check_type(state, typed) : TYPE_VOID;
  NodeId value = walk_check_value(state, walk, typed == 2 ? 3 : 2, type);
  if (!typed) type = node_type(walk->function, value);
  if (type == TYPE_VOID) misuse_raise(state, "a variable needs a value");
  Request request = {.walk = walk,
                     .size = (uint64_t)1 << bit_length(type_bytes(type) - 1),
                     .number = natural_alignment_log2(type)};
  NodeId slot = run(state, add_slot, &request);
  walk->editor.has_variables = true;
  store_variable(state, walk, slot, type, value);
  walk_push_object(state, walk, &variable_kind, slot);
  ((Handle *)lua_touserdata(state, -1))->type = type;
  return 1;
}

static const Handle *check_variable(lua_State *state, const Walk *walk, int last) {
  misuse_check_surplus(state, last);
  walk_check_member(state, walk, 2, &variable_kind);
  return lua_touserdata(state, 2);
}

static int graph_get(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  const Handle *variable = check_variable(state, walk, 2);
  Draft load = {OP_LOAD, 0, variable->type, whole_access(variable->type), 1, &variable->id};
  return push_result(state, add_node, &(Request){.walk = walk, .draft = load});
}

static int graph_set(lua_State *state) {
  Walk *walk = walk_check_editor(state);
  const Handle *variable = check_variable(state, walk, 3);
  store_variable(state, walk, variable->id, variable->type,
                 walk_check_value(state, walk, 3, variable->type));
  return 0;
}

static int variable_index(lua_State *state) {
  NodeId slot;
  const Walk *walk = walk_check_object(state, 1, &variable_kind, &slot);
  const char *key = luaL_checkstring(state, 2);
  if (!strcmp(key, "type"))
    lua_pushstring(state, type_name(((const Handle *)lua_touserdata(state, 1))->type).text);
  else if (!strcmp(key, "address"))
    walk_push_node(state, walk, slot);
  else
    misuse_raise(state, "a variable has no field '%s'", key);
  return 1;
}

void walk_add_edits(lua_State *state) {
  static const luaL_Reg methods[] = {{"at", graph_at},
                                     {"after", graph_after},
                                     {"replace", graph_replace_node},
                                     {"changes", graph_changes},
                                     {"remove", graph_remove_node},
                                     {"move", graph_move_node},
                                     {"inline", graph_inline},
                                     {"set_operand", graph_set_node_operand},
                                     {"parameters", graph_parameters},
                                     {"var", graph_var},
                                     {"get", graph_get},
                                     {"set", graph_set},
                                     {NULL, NULL}};
  luaL_setfuncs(state, methods, 0);
  bindings_add_methods(state, variable_kind.type, (luaL_Reg[]){{NULL, NULL}});
  lua_pushnil(state);
  walk_set_index(state, &variable_kind, variable_index);
}

/* (graph, operand, the type for a constant or nil) */
static int primitive_value(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  Type type = lua_isnoneornil(state, 3) ? TYPE_VOID : walk_check_type(state, 3);
  walk_push_node(state, walk, walk_check_value(state, walk, 2, type));
  return 1;
}

/* (graph, size, logarithm of the alignment) */
static int primitive_slot(lua_State *state) {
  Request request = {.walk = walk_check_editor(state),
                     .size = (uint64_t)luaL_checkinteger(state, 2),
                     .number = (uint32_t)luaL_checkinteger(state, 3)};
  luaL_argcheck(state, request.size <= INT32_MAX && request.number < 31, 2, "out of range");
  return push_result(state, add_slot, &request);
}

static void add_call(void *data) {
  Request *request = data;
  Editor *editor = &request->walk->editor;
  Module *module = editor->function->module;
  if (request->jump && editor->cursor &&
      !(node_traits(editor->function, editor->cursor) & TRAIT_TERMINATOR))
    editor_refuse(editor, "a tail call ends its block, so split the block first");
  if (request->jump == JUMP_REQUIRED) {
    Signature required = *signature_at(module, request->number);
    required.flags |= SIGNATURE_MUST_TAIL;
    required.lowered = 0;
    request->number = module_signature(module, &required);
  }
  request->node =
      editor_call(editor, request->number, request->draft.operands, request->draft.count,
                  request->jump ? FLAG_TAIL : 0, request->results);
}

/* (graph, signature, list of the callee and a node for each part, whether it is to be a jump) gives
   the parts of the result. */
static int primitive_call(lua_State *state) {
  static const char *const jumps[] = {"never", "allowed", "required", NULL};
  Request request = {.walk = walk_check_editor(state),
                     .number = (uint32_t)luaL_checkinteger(state, 2),
                     .jump = (Jump)luaL_checkoption(state, 4, "never", jumps)};
  const Module *module = request.walk->function->module;
  luaL_argcheck(state, request.number < module->signatures.count, 2, "no such signature");
  request.draft.operands =
      walk_check_list(state, request.walk, 3, &node_kind, &request.draft.count);
  int count = (int)signature_at(module, request.number)->result_count;
  request.results = lua_newuserdatauv(state, (size_t)count * sizeof(NodeId), 0);
  luaL_checkstack(state, count + LUA_MINSTACK, "too many results");
  run(state, add_call, &request);
  for (int index = 0; index < count; index++)
    walk_push_node(state, request.walk, request.results[index]);
  return count;
}

static void add_return(void *data) {
  Request *request = data;
  editor_end_block(&request->walk->editor, &request->draft, NULL, 0);
}

/* (graph, list of a node for each part) */
static int primitive_return(lua_State *state) {
  Request request = {.walk = walk_check_editor(state), .draft.op = OP_RET};
  request.draft.operands =
      walk_check_list(state, request.walk, 2, &node_kind, &request.draft.count);
  run(state, add_return, &request);
  return 0;
}

/* (graph, address of the list) */
static int primitive_va_start(lua_State *state) {
  Request request = {.walk = walk_check_editor(state)};
  const Function *function = request.walk->function;
  if (!(signature_at(function->module, function->signature)->flags & SIGNATURE_VARIADIC))
    misuse_raise(state, "@%s is not variadic", symbol_at(function->module, function->symbol)->name);
  request.value = walk_check_node(state, request.walk, 2);
  request.draft = (Draft){.op = OP_VA_START, .count = 1, .operands = &request.value};
  return push_result(state, add_node, &request);
}

/* (graph) gives the number of its signature as it is now. */
static int primitive_signature(lua_State *state) {
  lua_pushinteger(state, walk_check_writable(state)->function->signature);
  return 1;
}

void walk_add_primitives(lua_State *state) {
  static const luaL_Reg functions[] = {{"graph_value", primitive_value},
                                       {"graph_slot", primitive_slot},
                                       {"graph_describe_type", walk_describe_type},
                                       {"graph_declare", walk_declare},
                                       {"graph_call", primitive_call},
                                       {"graph_return", primitive_return},
                                       {"graph_va_start", primitive_va_start},
                                       {"graph_signature", primitive_signature},
                                       {NULL, NULL}};
  luaL_setfuncs(state, functions, 0);
}
