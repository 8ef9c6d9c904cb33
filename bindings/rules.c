/* The rule engine for lua/ldag/rules: loading images, what is known of each rule, and matching a
   lone pattern. Rules are known by their numbers. */
#include "bindings/bindings.h"
#include "core/match/image.h"
#include "core/match/index.h"
#include "core/match/numbers.h"
#include "core/target/target.h"
#include <fnmatch.h>

typedef struct Request {
  Matcher *matcher;
  const char *text;
  size_t size;
  uint32_t rule;
  bool found;
} Request;

/* A walker's function is looked up while the back end is busy, so reading must not refuse then. */
static LuaBackend *check_readable(lua_State *state) {
  LuaBackend *backend = luaL_checkudata(state, 1, BACKEND_TYPE);
  luaL_argcheck(state, !backend->closed, 1, "the back end is closed");
  return backend;
}

static uint32_t check_rule(lua_State *state, const Matcher *matcher) {
  lua_Integer rule = luaL_checkinteger(state, 2);
  luaL_argcheck(state, rule >= 0 && rule < matcher->rules.count, 2, "no such rule");
  return (uint32_t)rule;
}

static Request run_on_text(lua_State *state, void (*work)(void *data)) {
  LuaBackend *backend = bindings_check_backend(state, 1);
  Request request = {.matcher = &backend->core.matcher};
  request.text = luaL_checklstring(state, 2, &request.size);
  bindings_run(state, backend, work, &request);
  return request;
}

static void load_image(void *data) {
  const Request *request = data;
  matcher_load(request->matcher, request->text, request->size);
}

static int rules_load(lua_State *state) {
  run_on_text(state, load_image);
  return 0;
}

static void load_file(void *data) {
  const Request *request = data;
  matcher_load_file(request->matcher, request->text);
}

static int rules_load_file(lua_State *state) {
  run_on_text(state, load_file);
  return 0;
}

static void find_rule(void *data) {
  Request *request = data;
  request->found = matcher_find_rule(request->matcher, request->text, &request->rule);
}

static int rules_find(lua_State *state) {
  Request request = run_on_text(state, find_rule);
  if (request.found)
    lua_pushinteger(state, request.rule);
  else
    luaL_pushfail(state);
  return 1;
}

static int rules_disable(lua_State *state) {
  Matcher *matcher = &bindings_check_backend(state, 1)->core.matcher;
  matcher_disable_rule(matcher, check_rule(state, matcher));
  return 0;
}

/* Every rule's number, in the order in which they are tried. */
static int rules_order(lua_State *state) {
  const Matcher *matcher = &check_readable(state)->core.matcher;
  lua_createtable(state, (int)matcher->rules.count, 0);
  lua_Integer count = 0;
  uint32_t end = matcher->rules.count;
  for (uint32_t load = matcher->loads.count; load-- > 0; end = matcher->loads.items[load])
    for (uint32_t rule = matcher->loads.items[load]; rule < end; rule++) {
      lua_pushinteger(state, rule);
      lua_rawseti(state, -2, ++count);
    }
  return 1;
}

/* The list of passes, as it was loaded. */
static int rules_passes(lua_State *state) {
  const PassList *list = check_readable(state)->core.matcher.passes;
  lua_pushlstring(state, (const char *)list, list ? list->size : 0);
  return 1;
}

static int rules_record(lua_State *state) {
  const Matcher *matcher = &check_readable(state)->core.matcher;
  Rule rule = matcher->rules.items[check_rule(state, matcher)];
  lua_createtable(state, 0, 8);
  lua_pushstring(state, rule.image + rule.record->name);
  lua_setfield(state, -2, "name");
  lua_pushstring(state, rule.record->target ? rule.image + rule.record->target : NULL);
  lua_setfield(state, -2, "target");
  bindings_set_integer(state, "phases", rule.record->phases);
  bindings_set_integer(state, "source", rule.record->source);
  bindings_set_integer(state, "firings", rule.firings);
  bindings_set_boolean(state, "walker", rule.record->flags & RECORD_WALKER);
  bindings_set_boolean(state, "disabled", rule.disabled);
  return 1;
}

static int rules_glob(lua_State *state) {
  lua_pushboolean(state, fnmatch(luaL_checkstring(state, 1), luaL_checkstring(state, 2), 0) == 0);
  return 1;
}

static int rules_targets(lua_State *state) {
  lua_newtable(state);
  for (const StockTarget *stock = stock_targets; stock->name; stock++)
    bindings_set_boolean(state, stock->name, true);
  return 1;
}

typedef struct Splitting {
  Backend *backend;
  Buffer store;
} Splitting;

static void split_for_target(Backend *backend, const char *name, StoreWriter *writer) {
  Matcher *matcher = &backend->matcher;
  const Target *target = target_find(&backend->context, name);
  index_prepare(matcher, target);
  for (uint32_t i = 0; i < matcher->passes->count; i++)
    if (matcher->passes->records[i].phases)
      matcher_enter_phase(matcher, PHASE_EARLY, matcher->passes->records[i].phases);
  for (uint32_t i = 0; i < target->tables->processor_count; i++)
    index_enter_selection(matcher, target->tables->processors[i].features);
  index_store_groups(matcher, writer);
}

/* Those of the host come first, next to the rules. */
static void split_rules(void *data) {
  Splitting *splitting = data;
  StoreWriter writer = {.variants.arena = &splitting->backend->output};
  for (int is_host = 1; is_host >= 0; is_host--)
    for (const StockTarget *stock = stock_targets; stock->name; stock++)
      if (stock->is_host == is_host) split_for_target(splitting->backend, stock->name, &writer);
  splitting->store = store_finish(&writer);
}

/* The variants of the loaded rules for every stock target, pass and processor. */
static int rules_split(lua_State *state) {
  LuaBackend *backend = bindings_check_backend(state, 1);
  luaL_argcheck(state, backend->core.matcher.passes, 1, "no passes are loaded");
  Splitting splitting = {.backend = &backend->core};
  bindings_run(state, backend, split_rules, &splitting);
  lua_pushlstring(state, splitting.store.bytes, splitting.store.size);
  return 1;
}

static int rules_instructions(lua_State *state) {
#define INSTRUCTION_NAME(name) #name,
  static const char *const names[] = {ALL_INSTRUCTIONS(INSTRUCTION_NAME)};
#undef INSTRUCTION_NAME
  lua_createtable(state, INSTRUCTION_COUNT, 0);
  for (int i = 0; i < INSTRUCTION_COUNT; i++) {
    lua_pushstring(state, names[i]);
    lua_rawseti(state, -2, i + 1);
  }
  return 1;
}

typedef struct Match {
  const char *pattern;
  NodeHandle subject;
  uint32_t input_count;
  Int128 inputs[MAX_CAPTURES];
  int count;
  Capture captures[MAX_CAPTURES];
} Match;

static void match_node(void *data) {
  Match *match = data;
  match->count = matcher_match_given(match->subject.function, match->pattern, match->subject.node,
                                     match->inputs, match->input_count, match->captures);
}

static Int128 check_input(lua_State *state, int index, const Function *function) {
  if (lua_isboolean(state, index)) return lua_toboolean(state, index);
  if (lua_isinteger(state, index)) return lua_tointeger(state, index);
  NodeHandle input = bindings_check_node(state, index);
  luaL_argcheck(state, input.function == function, index, "the node is of another graph");
  return input.node;
}

/* Lua holds a number as its lower and its upper half. */
static Int128 check_halves(lua_State *state, int index) {
  Unsigned128 high = (uint64_t)luaL_checkinteger(state, index + 1);
  return (Int128)(high << 64 | (uint64_t)luaL_checkinteger(state, index));
}

/* (one of `NUMBER_INSTRUCTIONS`, two numbers) gives a number, or nil where there is no answer. */
static int rules_compute(lua_State *state) {
  Instruction instruction = (Instruction)luaL_checkinteger(state, 1);
  switch (instruction) {
    NUMBER_INSTRUCTIONS(INSTRUCTION_CASE) break;
  default: return luaL_argerror(state, 1, "not an instruction on numbers");
  }
  Int128 result;
  if (!number_compute(instruction, check_halves(state, 2), check_halves(state, 4), &result))
    return 0;
  lua_pushinteger(state, (lua_Integer)(uint64_t)result);
  lua_pushinteger(state, (lua_Integer)(result >> 64));
  return 2;
}

/* (compiled pattern, node, its inputs...) gives the captures or nil. */
static int rules_match(lua_State *state) {
  Match match;
  size_t size;
  match.pattern = luaL_checklstring(state, 1, &size);
  ImageHeader header = {0};
  if (size >= sizeof header) memcpy(&header, match.pattern, sizeof header);
  luaL_argcheck(state, header.magic == IMAGE_MAGIC && header.size == size, 1, "not a pattern");
  match.subject = bindings_check_node(state, 2);
  luaL_argcheck(state, lua_gettop(state) - 2 <= MAX_CAPTURES, 3, "too many arguments");
  match.input_count = 0;
  for (int index = 3; index <= lua_gettop(state); index++)
    match.inputs[match.input_count++] = check_input(state, index, match.subject.function);
  bindings_run(state, match.subject.backend, match_node, &match);
  if (match.count < 0)
    luaL_pushfail(state);
  else
    bindings_push_captures(state, 2, match.captures, (uint32_t)match.count);
  return 1;
}

void bindings_open_rules(lua_State *state) {
  static const luaL_Reg functions[] = {{"rules_load", rules_load},
                                       {"rules_load_file", rules_load_file},
                                       {"rules_find", rules_find},
                                       {"rules_disable", rules_disable},
                                       {"rules_order", rules_order},
                                       {"rules_record", rules_record},
                                       {"rules_passes", rules_passes},
                                       {"rules_split", rules_split},
                                       {"rules_glob", rules_glob},
                                       {"rules_targets", rules_targets},
                                       {"rules_instructions", rules_instructions},
                                       {"rules_match", rules_match},
                                       {"rules_compute", rules_compute},
                                       {NULL, NULL}};
  luaL_setfuncs(state, functions, 0);
  bindings_set_integer(state, "rules_fingerprint", IMAGE_FINGERPRINT);
}
