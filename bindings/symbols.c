/* What lua/ldag/builder needs of a module: its symbols, signatures and bodies, by number. A pass or
   a walker gets the same for the fork that is being compiled. */
#include "bindings/walk.h"
#include "core/target/processor.h"

typedef struct Change {
  LuaModule *owner;
  Module *module;
  uint32_t made;
  const char *complaint;

  Signature signature;
  const uint32_t *array_lengths; /* By part: on the first of an array, how many it has. */
  Symbol symbol;
} Change;

static Change begin_change(lua_State *state) {
  LuaModule *owner = luaL_checkudata(state, 1, MODULE_TYPE);
  if (owner->working && owner->closed)
    misuse_raise(state, "stale module: it belongs to a compilation that has ended");
  if (!owner->working) bindings_check_module(state, 1);
  return (Change){.owner = owner, .module = bindings_module(owner)};
}

/* Gives the number of what was made, or nil and a complaint. */
static int apply(lua_State *state, Change *change, void (*work)(void *data)) {
  LuaModule *owner = change->owner;
  if (owner->damaged) misuse_raise(state, "the module is damaged: building it ran out of memory");
  owner->damaged = true;
  bindings_run(state, owner->backend, work, change);
  owner->damaged = false;
  if (!change->complaint) {
    lua_pushinteger(state, change->made);
    return 1;
  }
  luaL_pushfail(state);
  lua_pushstring(state, change->complaint);
  return 2;
}

static uint32_t check_number(lua_State *state, int index, uint32_t limit) {
  lua_Integer number = luaL_checkinteger(state, index);
  luaL_argcheck(state, number >= 0 && number < limit, index, "out of range");
  return (uint32_t)number;
}

/* The copy stays on the stack. */
static const uint32_t *check_numbers(lua_State *state, int index, uint32_t limit, uint32_t *count) {
  luaL_checktype(state, index, LUA_TTABLE);
  *count = (uint32_t)lua_rawlen(state, index);
  uint32_t *numbers = *count ? lua_newuserdatauv(state, *count * sizeof *numbers, 0) : NULL;
  for (uint32_t i = 0; i < *count; i++, lua_pop(state, 1)) {
    lua_rawgeti(state, index, i + 1);
    numbers[i] = check_number(state, -1, limit);
  }
  return numbers;
}

/* A field of the table on top of the stack. True counts as 1, and false or nil as 0. */
static uint64_t field(lua_State *state, const char *name) {
  lua_getfield(state, -1, name);
  lua_Integer value =
      lua_isinteger(state, -1) ? lua_tointeger(state, -1) : lua_toboolean(state, -1);
  lua_pop(state, 1);
  return (uint64_t)value;
}

static uint32_t add_shape(Module *module, Shape shape) {
  LIST_PUSH(&module->arena, module->shapes, shape);
  return module->shapes.count - 1;
}

/* Makes one struct or array of the parts. */
static void join_parts(Module *module, Part *parts, uint32_t count, bool is_array) {
  uint32_t *members = ARENA_ARRAY(&module->arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) {
    members[i] = add_shape(module, (Shape){.leaf = parts[i].type});
    parts[i].flags |= (i ? PART_CONTINUES : 0) | (is_array ? PART_IN_ARRAY : 0);
  }
  parts->shape =
      add_shape(module, (Shape){.is_array = is_array, .count = count, .members = members});
}

static void signature_work(void *data) {
  Change *change = data;
  Module *module = change->module;
  const Signature *signature = &change->signature;
  Part *parts = (Part *)signature->arguments, *results = parts + signature->argument_count;
  for (uint32_t i = 0; i < signature->argument_count + signature->result_count; i++)
    if (change->array_lengths[i]) join_parts(module, parts + i, change->array_lengths[i], true);
  if (signature->result_count > 1 && !results->shape)
    join_parts(module, results, signature->result_count, false);
  change->made = module_signature(module, signature);
}

/* (module, parts: the arguments' and then the results', argument count, fixed count or nil) */
static int build_signature(lua_State *state) {
  Change change = begin_change(state);
  luaL_checktype(state, 2, LUA_TTABLE);
  uint32_t count = (uint32_t)lua_rawlen(state, 2), arguments = check_number(state, 3, count + 1);
  bool variadic = !lua_isnoneornil(state, 4);
  change.signature =
      (Signature){.argument_count = arguments,
                  .result_count = count - arguments,
                  .fixed_count = variadic ? check_number(state, 4, arguments + 1) : arguments,
                  .flags = variadic ? SIGNATURE_VARIADIC : 0};
  Part *parts = lua_newuserdatauv(state, count * sizeof *parts, 0);
  uint32_t *lengths = lua_newuserdatauv(state, count * sizeof *lengths, 0);
  for (uint32_t i = 0; i < count; i++, lua_pop(state, 1)) {
    luaL_argcheck(state, lua_rawgeti(state, 2, i + 1) == LUA_TTABLE, 2, "a list of parts expected");
    lua_getfield(state, -1, "type");
    parts[i] = (Part){.type = walk_check_type(state, -1)};
    lua_pop(state, 1);
    parts[i].flags = (uint16_t)((field(state, "sign_extend") ? PART_SIGN_EXTEND : 0) |
                                (field(state, "zero_extend") ? PART_ZERO_EXTEND : 0) |
                                (field(state, "no_alias") ? PART_NO_ALIAS : 0) |
                                (field(state, "by_value") ? PART_BY_VALUE : 0) |
                                (field(state, "struct_return") ? PART_STRUCT_RETURN : 0));
    parts[i].size = (uint32_t)field(state, "size");
    parts[i].alignment_log2 = (uint8_t)field(state, "alignment_log2");
    parts[i].is_unsigned = field(state, "is_unsigned");
    lengths[i] = (uint32_t)field(state, "array_length");
    luaL_argcheck(state, lengths[i] <= count - i, 2, "an array runs past the end");
  }
  change.signature.arguments = parts;
  change.signature.results = parts + arguments;
  change.array_lengths = lengths;
  return apply(state, &change, signature_work);
}

/* What any declaration of a symbol has said goes on holding. */
static void keep_promises(Symbol *symbol, const Symbol *other) {
  symbol->hints |= other->hints;
  symbol->flags |= other->flags & (SYMBOL_COLD | SYMBOL_NO_RETURN);
  if (symbol->visibility || !other->visibility || symbol->linkage == LINKAGE_INTERNAL) return;
  symbol->visibility = other->visibility;
  symbol->flags |= other->flags & SYMBOL_DSO_LOCAL;
}

static void symbol_work(void *data) {
  Change *change = data;
  Module *module = change->module;
  Symbol wanted = change->symbol;
  uint32_t known = module->symbols.count;
  change->made = module_symbol(module, wanted.name, strlen(wanted.name));
  Symbol *symbol = symbol_at(module, change->made);
  if (change->made < known && !(symbol->flags & (SYMBOL_SYNTHETIC | SYMBOL_REMOVED))) {
    if (symbol->flags & wanted.flags & SYMBOL_DEFINED)
      change->complaint = "is defined already";
    else if (symbol->kind != SYMBOL_ALIAS &&
             (symbol->kind != wanted.kind || !symbol->thread_model != !wanted.thread_model))
      change->complaint = "is another kind of symbol already";
    if (change->complaint) return;
    if (!(wanted.flags & SYMBOL_DEFINED)) {
      keep_promises(symbol, &wanted);
      return;
    }
    keep_promises(&wanted, symbol);
  }
  if (wanted.section)
    wanted.section = arena_string(&module->arena, wanted.section, strlen(wanted.section));
  wanted.name = symbol->name;
  wanted.bytes = arena_copy(&module->arena, wanted.bytes, wanted.stored);
  wanted.addresses =
      arena_copy(&module->arena, wanted.addresses, wanted.address_count * sizeof(DataAddress));
  *symbol = wanted;
  if (wanted.kind == SYMBOL_FUNCTION && wanted.flags & SYMBOL_DEFINED)
    module_add_body(module, change->made);
}

/* The list alternates offsets and symbols. The copy stays on the stack. */
static void check_addresses(lua_State *state, int index, const Module *module, Symbol *symbol) {
  uint32_t count;
  const uint32_t *numbers = check_numbers(state, index, UINT32_MAX, &count);
  symbol->address_count = count / 2;
  DataAddress *address = lua_newuserdatauv(state, count / 2 * sizeof *address, 0);
  symbol->addresses = address;
  for (uint32_t i = 0; i + 1 < count; i += 2, address++) {
    *address = (DataAddress){.offset = numbers[i], .symbol = numbers[i + 1], .size = 8};
    bool valid = address->offset + 8 <= symbol->stored && address->symbol < module->symbols.count;
    luaL_argcheck(state, valid, index, "out of range");
  }
}

static const char *const visibilities[] = {[VISIBILITY_DEFAULT] = "default",
                                           [VISIBILITY_HIDDEN] = "hidden",
                                           [VISIBILITY_PROTECTED] = "protected"};

/* The table on top of the stack keeps the text alive. */
static const char *text_field(lua_State *state, const char *name) {
  const char *text = lua_getfield(state, -1, name) == LUA_TSTRING ? lua_tostring(state, -1) : NULL;
  lua_pop(state, 1);
  return text;
}

static Visibility check_visibility(lua_State *state) {
  const char *name = text_field(state, "visibility");
  for (Visibility visibility = VISIBILITY_HIDDEN; name && visibility <= VISIBILITY_PROTECTED;
       visibility++)
    if (!strcmp(name, visibilities[visibility])) return visibility;
  return VISIBILITY_DEFAULT;
}

static uint32_t check_hints(lua_State *state) {
  uint32_t pure = HINT_NO_WRITE | HINT_WILL_RETURN | HINT_NO_UNWIND;
  if (field(state, "writes_arguments")) pure &= ~(uint32_t)HINT_NO_ARGUMENT_WRITE;
  return (field(state, "inline") ? HINT_ALWAYS_INLINE : 0) |
         (field(state, "noinline") ? HINT_NO_INLINE : 0) | (field(state, "pure") ? pure : 0);
}

/* (module, name, bytes, addresses, properties) */
static int build_symbol(lua_State *state) {
  Change change = begin_change(state);
  Symbol *symbol = &change.symbol;
  symbol->name = luaL_checkstring(state, 2);
  symbol->bytes = (const uint8_t *)luaL_checkstring(state, 3);
  symbol->stored = lua_rawlen(state, 3);
  luaL_checktype(state, 5, LUA_TTABLE);
  check_addresses(state, 4, change.module, symbol);
  lua_pushvalue(state, 5);
  symbol->signature = (SignatureId)field(state, "signature");
  symbol->size = field(state, "size");
  bool valid = symbol->signature < change.module->signatures.count;
  luaL_argcheck(state, valid && symbol->size >= symbol->stored, 5, "out of range");
  symbol->kind = symbol->signature ? SYMBOL_FUNCTION : SYMBOL_VARIABLE;
  symbol->linkage = field(state, "private")    ? LINKAGE_PRIVATE
                    : field(state, "internal") ? LINKAGE_INTERNAL
                    : field(state, "weak")     ? LINKAGE_WEAK
                                               : LINKAGE_EXTERNAL;
  symbol->visibility = (uint8_t)check_visibility(state);
  symbol->section = text_field(state, "section");
  symbol->hints = check_hints(state);
  bool is_local = symbol->linkage == LINKAGE_WEAK
                      ? symbol->visibility && field(state, "defined")
                      : symbol->visibility || symbol->linkage != LINKAGE_EXTERNAL;
  symbol->thread_model = field(state, "thread_local") ? THREAD_GENERAL_DYNAMIC : THREAD_NONE;
  symbol->alignment_log2 = (uint8_t)field(state, "alignment_log2");
  const char *cpu = text_field(state, "cpu");
  if (cpu) {
    luaL_argcheck(state, processor_find(change.module->target, cpu, &symbol->features), 5, cpu);
    symbol->stated_features = UINT32_MAX;
  }
  symbol->flags =
      (field(state, "defined") ? SYMBOL_DEFINED : 0) |
      (field(state, "constant") ? SYMBOL_CONSTANT : 0) | (field(state, "cold") ? SYMBOL_COLD : 0) |
      (field(state, "noreturn") ? SYMBOL_NO_RETURN : 0) | (is_local ? SYMBOL_DSO_LOCAL : 0);
  /* What is in a section may be found by that alone. */
  if (symbol->section) symbol->flags |= SYMBOL_USED;
  return apply(state, &change, symbol_work);
}

static SymbolId check_symbol(lua_State *state, const Module *module) {
  SymbolId symbol = check_number(state, 2, module->symbols.count);
  luaL_argcheck(state, symbol, 2, "out of range");
  return symbol;
}

/* (module, symbol, the table of its fields) gives the graph that builds a new body. */
static int build_graph(lua_State *state) {
  Change change = begin_change(state);
  Function *body = symbol_at(change.module, check_symbol(state, change.module))->body;
  luaL_argcheck(state, body && !body->packed && body->nodes.count == 1, 2, "it has no new body");
  luaL_checktype(state, 3, LUA_TTABLE);
  Walk *walk = walk_push_lasting(state);
  walk->backend = change.owner->backend;
  walk->owner = change.owner;
  walk->function = body;
  walk->phase = PHASE_EARLY;
  editor_begin(&walk->editor, body, FORM_GENERIC);
  /* Until building stops, a block may yet get other predecessors. */
  walk->editor.budget = 0;
  lua_pushvalue(state, 1);
  lua_rawsetp(state, 3, walk);
  lua_pushvalue(state, 3);
  lua_setiuservalue(state, -2, GRAPH_FIELDS);
  walk->graph->walk = walk;
  return 1;
}

/* (module, symbol) */
static int module_body(lua_State *state) {
  Change change = begin_change(state);
  SymbolId symbol = check_symbol(state, change.module);
  if (!change.owner->working || !change.owner->backend->call)
    misuse_raise(state, "only a pass or a walker can open a body; use module:visit");
  if (!symbol_at(change.module, symbol)->body) return 0;
  walk_push_body(state, change.owner->backend, symbol);
  return 1;
}

void bindings_check_built(void *data) {
  LuaModule *owner = data;
  Backend *backend = &owner->backend->core;
  if (owner->damaged)
    context_fail(&backend->context, "the module is damaged: building it ran out of memory");
  if (!owner->working) arena_reset(&backend->scratch);
  for (uint32_t index = 0; index < owner->unchecked.count; index++) {
    /* What the check allocates must not stay in the module. */
    Function view = *symbol_at(bindings_module(owner), owner->unchecked.items[index])->body;
    view.arena = view.scratch = &backend->scratch;
    view.order = (IndexList){0};
    if (!view.packed) editor_check(&view);
  }
  owner->unchecked.count = 0;
  owner->check_count++;
}

/* (module, name or nothing) gives that symbol's number or nil; or how many symbols there are. */
static int module_find(lua_State *state) {
  const Module *module = begin_change(state).module;
  size_t length;
  const char *name = luaL_optlstring(state, 2, NULL, &length);
  SymbolId symbol = name ? module_find_symbol(module, name, length) : module->symbols.count - 1;
  if (name && (!symbol || symbol_at(module, symbol)->flags & SYMBOL_REMOVED)) return 0;
  lua_pushinteger(state, symbol);
  return 1;
}

/* (module, symbol) */
static int module_facts(lua_State *state) {
  static const char *const kinds[] = {
      [SYMBOL_FUNCTION] = "function", [SYMBOL_VARIABLE] = "variable", [SYMBOL_ALIAS] = "alias"};
  const Module *module = begin_change(state).module;
  Symbol symbol = *symbol_at(module, check_symbol(state, module));
  lua_createtable(state, 0, 12);
  bindings_set_string(state, "name", symbol.name);
  bindings_set_string(state, "kind", kinds[symbol.kind]);
  bindings_set_boolean(state, "defined", symbol.flags & SYMBOL_DEFINED);
  bindings_set_boolean(state, "internal",
                       symbol.linkage == LINKAGE_INTERNAL || symbol.linkage == LINKAGE_PRIVATE);
  bindings_set_boolean(state, "weak", symbol.linkage == LINKAGE_WEAK);
  bindings_set_string(state, "visibility", visibilities[symbol.visibility]);
  bindings_set_boolean(state, "constant", symbol.flags & SYMBOL_CONSTANT);
  bindings_set_boolean(state, "thread_local", symbol.thread_model != THREAD_NONE);
  bindings_set_boolean(state, "has_body", symbol.body != NULL);
  if (symbol.kind == SYMBOL_VARIABLE) bindings_set_integer(state, "size", (lua_Integer)symbol.size);
  if (symbol.signature) bindings_set_integer(state, "signature_id", symbol.signature);
  return 1;
}

static void push_parts(lua_State *state, const Part *parts, uint32_t count) {
  lua_createtable(state, (int)count, 0);
  for (uint32_t index = 0; index < count; index++) {
    lua_createtable(state, 0, 7);
    bindings_set_string(state, "type", type_name(parts[index].type).text);
    bindings_set_boolean(state, "sign_extend", parts[index].flags & PART_SIGN_EXTEND);
    bindings_set_boolean(state, "zero_extend", parts[index].flags & PART_ZERO_EXTEND);
    bindings_set_boolean(state, "by_value", parts[index].flags & PART_BY_VALUE);
    bindings_set_boolean(state, "struct_return", parts[index].flags & PART_STRUCT_RETURN);
    bindings_set_boolean(state, "is_whole",
                         !(parts[index].flags & (PART_CONTINUES | PART_IN_ARRAY)));
    bindings_set_integer(state, "size", parts[index].size);
    bindings_set_integer(state, "alignment_log2", parts[index].alignment_log2);
    lua_rawseti(state, -2, (lua_Integer)index + 1);
  }
}

/* (module, signature) gives the parts of its arguments and of its result, and whether it is
 * variadic. */
static int module_parts(lua_State *state) {
  const Module *module = begin_change(state).module;
  Signature signature = *signature_at(module, check_number(state, 2, module->signatures.count));
  push_parts(state, signature.arguments, signature.argument_count);
  push_parts(state, signature.results, signature.result_count);
  lua_pushboolean(state, signature.flags & SIGNATURE_VARIADIC);
  return 3;
}

static int module_is_big_endian(lua_State *state) {
  lua_pushboolean(state, begin_change(state).module->big_endian);
  return 1;
}

void bindings_open_builder(lua_State *state) {
  static const luaL_Reg methods[] = {{"build_signature", build_signature},
                                     {"build_symbol", build_symbol},
                                     {"build_graph", build_graph},
                                     {"body", module_body},
                                     {"find", module_find},
                                     {"facts", module_facts},
                                     {"parts", module_parts},
                                     {"is_big_endian", module_is_big_endian},
                                     {NULL, NULL}};
  bindings_add_methods(state, MODULE_TYPE, methods);
}
