/* The builder's methods that describe the source: locations, scopes and named variables. */
#include "bindings/walk.h"
#include "core/graph/debug_info.h"

/* The arguments and the result of one piece of core work. */
typedef struct Request {
  Walk *walk;
  const char *text;
  uint32_t line, column, slot;
  DebugEntry entry;
  DebugId made;
} Request;

/* A fork shares its parent's entries, and so must not add to them. */
static Walk *check_builder(lua_State *state) {
  Walk *walk = walk_check_writable(state);
  if (walk->mode != WALK_BUILDS || walk->function->module->parent)
    misuse_raise(state, "only the builder describes the source; in a walker or a pass, a new node "
                        "has the location of the node after it");
  return walk;
}

static Walk *check_located(lua_State *state, const char *method) {
  Walk *walk = check_builder(state);
  if (!walk->editor.location) misuse_raise(state, "%s: call f:location first", method);
  return walk;
}

static const char *check_text(lua_State *state, int index, const char *what) {
  size_t length = 0;
  const char *text =
      lua_type(state, index) == LUA_TSTRING ? lua_tolstring(state, index, &length) : "";
  if (!length || strlen(text) != length)
    misuse_raise(state, "%s cannot be %s", misuse_describe(state, index), what);
  return text;
}

static uint32_t check_position(lua_State *state, int index, const char *what) {
  int is_integer;
  lua_Integer number = lua_tointegerx(state, index, &is_integer);
  if (lua_type(state, index) != LUA_TNUMBER || !is_integer || number < 0 || number > INT32_MAX)
    misuse_raise(state, "%s cannot be %s", misuse_describe(state, index), what);
  return (uint32_t)number;
}

static DebugId add_linked(Module *module, const DebugEntry *entry) {
  DebugId id = debug_add(module, entry);
  debug_link(module->debug_info, id);
  return id;
}

static void open_function(Editor *editor, uint32_t file, uint32_t line) {
  Module *module = editor->function->module;
  Symbol *symbol = symbol_at(module, editor->function->symbol);
  DebugInfo *info = module->debug_info;
  if (!info->name) info->name = info->files.items[file];
  info->is_for_messages = false;
  unsigned flags = symbol->linkage == LINKAGE_INTERNAL ? 0 : DEBUG_EXTERNAL;
  editor->scope = add_linked(module, &(DebugEntry){.tag = TAG_FUNCTION,
                                                   .name = symbol->name,
                                                   .file = file,
                                                   .line = line,
                                                   .flags = (uint16_t)(flags | DEBUG_PROTOTYPED)});
  locations_begin(editor->function, editor->scope);
  locations_add(editor->function, (SourceLocation){.line = line, .scope = editor->scope});
}

/* A location takes its file from its scope, so another file needs a block of its own. */
static DebugId scope_in_file(const Editor *editor, uint32_t file) {
  Module *module = editor->function->module;
  if (debug_entry(module->debug_info, editor->scope)->file == file) return editor->scope;
  DebugId last = location_record(editor->function, editor->location)->scope;
  const DebugEntry *entry = debug_entry(module->debug_info, last);
  if (entry->file == file && entry->parent == editor->scope && entry->flags & DEBUG_ARTIFICIAL)
    return last;
  return debug_add(module, &(DebugEntry){.tag = TAG_BLOCK,
                                         .parent = editor->scope,
                                         .file = file,
                                         .flags = DEBUG_ARTIFICIAL});
}

static void locate(Editor *editor, uint32_t file, uint32_t line, uint32_t column) {
  SourceLocation location = {line, column, scope_in_file(editor, file), 0};
  const SourceLocation *last = location_record(editor->function, editor->location);
  if (last->line != line || last->column != column || last->scope != location.scope)
    editor->location = locations_add(editor->function, location);
}

static void set_location(void *data) {
  const Request *request = data;
  Editor *editor = &request->walk->editor;
  uint32_t file = debug_file(editor->function->module, request->text, strlen(request->text));
  if (!editor->scope) open_function(editor, file, request->line);
  locate(editor, file, request->line, request->column);
}

static int graph_location(lua_State *state) {
  Request request = {.walk = check_builder(state)};
  misuse_check_surplus(state, 4);
  request.text = check_text(state, 2, "the name of a file");
  request.line = check_position(state, 3, "a line");
  if (!lua_isnoneornil(state, 4)) request.column = check_position(state, 4, "a column");
  walk_run(state, request.walk, set_location, &request);
  return 0;
}

static SourceLocation current_location(const Editor *editor, uint32_t *file) {
  SourceLocation location = *location_record(editor->function, editor->location);
  *file = debug_entry(editor->function->module->debug_info, location.scope)->file;
  return location;
}

/* Goes to the scope `made`, or if that is 0 into a new one, and stays at the same line. */
static void change_scope(void *data) {
  const Request *request = data;
  Editor *editor = &request->walk->editor;
  DebugEntry block = {.tag = TAG_BLOCK, .parent = editor->scope};
  SourceLocation location = current_location(editor, &block.file);
  editor->scope = request->made ? request->made : debug_add(editor->function->module, &block);
  locate(editor, block.file, location.line, location.column);
}

static int graph_begin_scope(lua_State *state) {
  Request request = {.walk = check_located(state, "begin_scope")};
  misuse_check_surplus(state, 1);
  walk_run(state, request.walk, change_scope, &request);
  return 0;
}

static int graph_end_scope(lua_State *state) {
  Request request = {.walk = check_located(state, "end_scope")};
  misuse_check_surplus(state, 1);
  const Editor *editor = &request.walk->editor;
  request.made = debug_entry(editor->function->module->debug_info, editor->scope)->parent;
  if (!request.made) misuse_raise(state, "end_scope: no scope has begun");
  walk_run(state, request.walk, change_scope, &request);
  return 0;
}

void walk_add_source(lua_State *state) {
  static const luaL_Reg methods[] = {{"location", graph_location},
                                     {"begin_scope", graph_begin_scope},
                                     {"end_scope", graph_end_scope},
                                     {NULL, NULL}};
  luaL_setfuncs(state, methods, 0);
}

static bool is_built_type(unsigned tag) {
  return tag == TAG_BASE_TYPE || tag == TAG_POINTER || tag == TAG_STRUCT || tag == TAG_ARRAY;
}

/* 0 for nil. */
static DebugId check_type(lua_State *state, const Walk *walk, int index) {
  const DebugInfo *info = walk->function->module->debug_info;
  lua_Integer id = luaL_optinteger(state, index, 0);
  luaL_argcheck(state,
                !id || ((lua_Unsigned)id < info->entries.count &&
                        is_built_type(debug_entry(info, (DebugId)id)->tag)),
                index, "no such type");
  return (DebugId)id;
}

static void add_entry(void *data) {
  Request *request = data;
  Module *module = request->walk->function->module;
  if (request->text)
    request->entry.name = arena_string(&module->arena, request->text, strlen(request->text));
  request->made = add_linked(module, &request->entry);
}

/* (graph, kind, name or nil, bits or a count, type or nil, parent or nil) gives the entry. */
int walk_describe_type(lua_State *state) {
  static const char *const names[] = {"signed", "unsigned", "boolean", "float", "pointer",
                                      "struct", "array",    "member",  "count", NULL};
  static const DebugEntry kinds[] = {{.tag = TAG_BASE_TYPE, .encoding = ENCODING_SIGNED},
                                     {.tag = TAG_BASE_TYPE, .encoding = ENCODING_UNSIGNED},
                                     {.tag = TAG_BASE_TYPE, .encoding = ENCODING_BOOLEAN},
                                     {.tag = TAG_BASE_TYPE, .encoding = ENCODING_FLOAT},
                                     {.tag = TAG_POINTER},
                                     {.tag = TAG_STRUCT},
                                     {.tag = TAG_ARRAY},
                                     {.tag = TAG_MEMBER},
                                     {.tag = TAG_SUBRANGE, .flags = DEBUG_HAS_VALUE}};
  Request request = {.walk = check_located(state, "declare")};
  request.entry = kinds[luaL_checkoption(state, 2, NULL, names)];
  request.text = luaL_optstring(state, 3, NULL);
  request.entry.bits = request.entry.value = (uint64_t)luaL_checkinteger(state, 4);
  request.entry.type = check_type(state, request.walk, 5);
  request.entry.parent = check_type(state, request.walk, 6);
  walk_run(state, request.walk, add_entry, &request);
  lua_pushinteger(state, request.made);
  return 1;
}

static void add_variable(void *data) {
  Request *request = data;
  Function *function = request->walk->function;
  add_entry(request);
  LIST_PUSH(function->arena, function->locations.variables,
            (SlotVariable){.variable = request->made, .home = HOME_SLOT, .slot = request->slot});
  if (function->module->level == 0)
    symbol_at(function->module, function->symbol)->hints |= HINT_OPTIMIZE_NONE;
}

/* (graph, slot, name, type, its size, whether it is a parameter) */
int walk_declare(lua_State *state) {
  Request request = {.walk = check_located(state, "declare")};
  const Editor *editor = &request.walk->editor;
  const Node *slot = node_at(editor->function, walk_check_node(state, request.walk, 2));
  if (slot->op != OP_FRAME_SLOT) misuse_raise(state, "declare: only a slot can have a name");
  request.slot = slot->attribute;
  request.text = check_text(state, 3, "the name of a variable");
  if ((uint64_t)luaL_checkinteger(state, 5) > editor->function->slots.items[request.slot].size)
    misuse_raise(state, "declare: the type of %s is larger than its slot", request.text);
  bool is_parameter = lua_toboolean(state, 6);
  request.entry =
      (DebugEntry){.tag = is_parameter ? TAG_PARAMETER : TAG_VARIABLE,
                   .flags = DEBUG_LOCAL,
                   .type = check_type(state, request.walk, 4),
                   .parent = is_parameter ? editor->function->locations.function : editor->scope};
  request.entry.line = current_location(editor, &request.entry.file).line;
  walk_run(state, request.walk, add_variable, &request);
  return 0;
}

int walk_node_location(lua_State *state) {
  NodeId node;
  const Function *function = walk_check_object(state, 1, &node_kind, &node)->function;
  LocationId location = node_location(function, node);
  if (!location_has_line(function, location)) {
    lua_pushnil(state);
    return 1;
  }
  lua_pushstring(state, location_file(function, location));
  lua_pushinteger(state, location_record(function, location)->line);
  lua_pushinteger(state, location_record(function, location)->column);
  return 3;
}
