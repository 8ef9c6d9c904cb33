/* What lua/ldag/builder needs of the core: symbols, signatures, blocks and nodes, by number.

   Nodes are appended as written, with no folding, so a module that was built is like one that was
   read. Types are checked node by node. Whether blocks end, and whether definitions dominate their
   uses, can be known only when building stops: that is checked before the module is next used. */
#include "bindings/values.h"
#include "core/graph/cfg.h"
#include "core/graph/check.h"
#include "core/graph/constant.h"
#include "core/graph/describe.h"
#include "core/graph/evaluate.h"
#include "core/support/bits.h"

typedef struct Change {
  LuaModule *module;
  Function *function;
  uint32_t made;
  const char *complaint;

  Draft draft;
  BlockId block;
  const BlockId *successors;
  uint32_t successor_count;
  const uint64_t *words;
  Slot slot;
  Signature signature;
  const uint32_t *array_lengths; /* By part: on the first of an array, how many it has. */
  Symbol symbol;
} Change;

/* Gives the number of what was made, or nil and a complaint. */
static int apply(lua_State *state, Change *change, void (*work)(void *data)) {
  LuaModule *module = change->module;
  if (module->damaged)
    return luaL_error(state, "the module is damaged: building it ran out of memory");
  module->unchecked = module->damaged = true;
  bindings_run(state, module->backend, work, change);
  module->damaged = false;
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

/* The arguments are the module, and the symbol of a function. */
static Change check_body(lua_State *state) {
  Change change = {.module = bindings_check_module(state, 1)};
  const Module *module = &change.module->core;
  change.function = symbol_at(module, check_number(state, 2, module->symbols.count))->body;
  luaL_argcheck(state, change.function && !change.function->packed, 2,
                "it has no body to build in");
  return change;
}

static Type check_type(lua_State *state, int index) {
  Type type = TYPE_VOID;
  luaL_argcheck(state, type_parse(luaL_checkstring(state, index), &type), index, "not a type");
  return type;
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
  Module *module = &change->module->core;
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
  Change change = {.module = bindings_check_module(state, 1)};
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
    parts[i] = (Part){.type = check_type(state, -1)};
    lua_pop(state, 1);
    parts[i].flags = (uint16_t)((field(state, "sign_extend") ? PART_SIGN_EXTEND : 0) |
                                (field(state, "zero_extend") ? PART_ZERO_EXTEND : 0) |
                                (field(state, "by_value") ? PART_BY_VALUE : 0) |
                                (field(state, "struct_return") ? PART_STRUCT_RETURN : 0));
    parts[i].size = (uint32_t)field(state, "size");
    parts[i].alignment_log2 = (uint16_t)field(state, "alignment_log2");
    lengths[i] = (uint32_t)field(state, "array_length");
    luaL_argcheck(state, lengths[i] <= count - i, 2, "an array runs past the end");
  }
  change.signature.arguments = parts;
  change.signature.results = parts + arguments;
  change.array_lengths = lengths;
  return apply(state, &change, signature_work);
}

static void symbol_work(void *data) {
  Change *change = data;
  Module *module = &change->module->core;
  Symbol wanted = change->symbol;
  uint32_t known = module->symbols.count;
  change->made = module_symbol(module, wanted.name, strlen(wanted.name));
  Symbol *symbol = symbol_at(module, change->made);
  if (change->made < known && !(symbol->flags & SYMBOL_SYNTHETIC)) {
    if (symbol->flags & wanted.flags & SYMBOL_DEFINED)
      change->complaint = "is defined already";
    else if (symbol->kind != SYMBOL_ALIAS &&
             (symbol->kind != wanted.kind || !symbol->thread_model != !wanted.thread_model))
      change->complaint = "is another kind of symbol already";
    if (change->complaint || !(wanted.flags & SYMBOL_DEFINED)) return;
  }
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

/* (module, name, bytes, addresses, properties) */
static int build_symbol(lua_State *state) {
  Change change = {.module = bindings_check_module(state, 1)};
  Symbol *symbol = &change.symbol;
  symbol->name = luaL_checkstring(state, 2);
  symbol->bytes = (const uint8_t *)luaL_checkstring(state, 3);
  symbol->stored = lua_rawlen(state, 3);
  luaL_checktype(state, 5, LUA_TTABLE);
  check_addresses(state, 4, &change.module->core, symbol);
  lua_pushvalue(state, 5);
  symbol->signature = (SignatureId)field(state, "signature");
  symbol->size = field(state, "size");
  bool valid = symbol->signature < change.module->core.signatures.count;
  luaL_argcheck(state, valid && symbol->size >= symbol->stored, 5, "out of range");
  symbol->kind = symbol->signature ? SYMBOL_FUNCTION : SYMBOL_VARIABLE;
  symbol->linkage = field(state, "private")    ? LINKAGE_PRIVATE
                    : field(state, "internal") ? LINKAGE_INTERNAL
                                               : LINKAGE_EXTERNAL;
  symbol->thread_model = field(state, "thread_local") ? THREAD_GENERAL_DYNAMIC : THREAD_NONE;
  symbol->alignment_log2 = (uint8_t)field(state, "alignment_log2");
  symbol->cpu_level = (uint8_t)field(state, "cpu_level");
  symbol->flags = (field(state, "defined") ? SYMBOL_DEFINED : 0) |
                  (field(state, "constant") ? SYMBOL_CONSTANT : 0) |
                  (field(state, "cold") ? SYMBOL_COLD : 0) |
                  (symbol->linkage != LINKAGE_EXTERNAL ? SYMBOL_DSO_LOCAL : 0);
  return apply(state, &change, symbol_work);
}

static void block_work(void *data) {
  Change *change = data;
  change->made = cfg_add_block(change->function);
  block_at(change->function, change->made)->cold = change->draft.flags;
}

/* (module, function, whether it is cold) */
static int build_block(lua_State *state) {
  Change change = check_body(state);
  change.draft.flags = (uint16_t)lua_toboolean(state, 3);
  return apply(state, &change, block_work);
}

static void slot_work(void *data) {
  Change *change = data;
  Slot slot = change->slot;
  uint32_t index = graph_add_slot(change->function, SLOT_LOCAL, slot.size, slot.alignment_log2, 0);
  change->made = graph_frame_slot(change->function, index);
}

/* (module, function, size, logarithm of the alignment) gives the slot's address. */
static int build_slot(lua_State *state) {
  Change change = check_body(state);
  change.slot.size = check_number(state, 3, INT32_MAX);
  change.slot.alignment_log2 = (uint8_t)check_number(state, 4, 31);
  return apply(state, &change, slot_work);
}

static void constant_work(void *data) {
  Change *change = data;
  change->made = graph_wide_constant(change->function, change->draft.type, change->words);
}

/* (module, function, type, value) */
static int build_constant(lua_State *state) {
  Change change = check_body(state);
  uint64_t words[MAX_WORDS];
  change.draft.type = check_type(state, 3);
  change.words = words;
  luaL_argcheck(state, change.draft.type != TYPE_VOID, 3, "not the type of a value");
  const char *fault = values_to_lane(state, 4, type_lane(change.draft.type), words);
  if (!fault) return apply(state, &change, constant_work);
  luaL_pushfail(state);
  lua_insert(state, -2);
  return 2;
}

static NodeId make_floating(Function *function, const Draft *draft) {
  switch (draft->op) {
  case OP_UNDEF: return graph_undef(function, draft->type);
  case OP_CONST_VECTOR: return graph_constant_vector(function, draft->type, draft->operands);
  case OP_GLOBAL_ADDRESS:
    REQUIRE(function->context, draft->attribute < function->module->symbols.count);
    return graph_global_address(function, draft->attribute);
  case OP_BLOCK_ADDRESS:
    REQUIRE(function->context, draft->attribute < function->blocks.count);
    block_at(function, draft->attribute)->address_taken = true;
    return graph_block_address(function, draft->attribute);
  default:
    REQUIRE(function->context, draft->op == OP_POISON);
    return graph_poison(function, draft->type);
  }
}

static void node_work(void *data) {
  Change *change = data;
  Function *function = change->function;
  change->complaint = check_draft(function, &change->draft);
  if (change->complaint) return;
  if (opcode_info[change->draft.op].traits & TRAIT_FLOATING) {
    change->made = make_floating(function, &change->draft);
    return;
  }
  graph_insert_at_end(function, change->block);
  change->made = graph_append(function, &change->draft);
  for (uint32_t i = 0; i < change->successor_count; i++)
    cfg_add_edge(function, change->block, change->successors[i]);
  if (change->draft.op != OP_CALL) return;
  const Node *callee = node_at(function, change->draft.operands[0]);
  Module *module = function->module;
  if (callee->op != OP_GLOBAL_ADDRESS) return;
  const char *name = symbol_at(module, callee->attribute)->name;
  if (strstr(name, "setjmp") || !strcmp(name, "vfork") || !strcmp(name, "getcontext"))
    symbol_at(module, function->symbol)->flags |= SYMBOL_CALLS_RETURNS_TWICE;
}

/* (module, function, block, opcode, type, flags, attribute, operands, successors) */
static int build_node(lua_State *state) {
  Change change = check_body(state);
  const Function *function = change.function;
  Draft *draft = &change.draft;
  change.block = check_number(state, 3, function->blocks.count);
  draft->op = (uint16_t)check_number(state, 4, OP_COUNT);
  draft->type = check_type(state, 5);
  draft->flags = (uint16_t)check_number(state, 6, UINT16_MAX + 1);
  draft->attribute = check_number(state, 7, UINT32_MAX);
  draft->operands = check_numbers(state, 8, function->nodes.count, &draft->count);
  change.successors = check_numbers(state, 9, function->blocks.count, &change.successor_count);
  return apply(state, &change, node_work);
}

static void check_ends(const Function *function) {
  for (BlockId id = ENTRY_BLOCK; id < function->blocks.count; id++) {
    const Block *block = block_at(function, id);
    bool is_used = id == ENTRY_BLOCK || block->last || block->predecessors.count;
    if (is_used && !(block->last && node_traits(function, block->last) & TRAIT_TERMINATOR))
      function_fail(function, "block %u is unfinished: it needs a terminator, such as br or ret",
                    id);
  }
}

/* `analysed` is a copy, in which blocks that cannot be reached are empty. */
static void check_dominance(const Function *function, const Function *analysed) {
  for (NodeId user = 1; user < function->nodes.count; user++) {
    const Node *node = node_at(function, user);
    if (!node->block || !block_at(analysed, node->block)->first) continue;
    for (uint32_t i = 0; i < node->count; i++) {
      NodeId operand = node_operand(function, user, i);
      BlockId home = node_at(function, operand)->block;
      if (!home || (block_at(analysed, home)->first && cfg_dominates(analysed, home, node->block)))
        continue;
      Buffer text = {.arena = analysed->scratch};
      describe_node(function, operand, 1, &text);
      function_fail(function,
                    "%s, made in block %u, does not dominate its use in block %u; "
                    "pass it in a variable",
                    buffer_string(&text), home, node->block);
    }
  }
}

/* The reader has analysed its bodies; a built one never is, since it may still grow. */
void bindings_check_built(void *data) {
  LuaModule *module = data;
  Backend *backend = &module->backend->core;
  if (module->damaged)
    context_fail(&backend->context, "the module is damaged: building it ran out of memory");
  for (SymbolId id = 1; id < module->core.symbols.count; id++) {
    const Function *body = symbol_at(&module->core, id)->body;
    if (!body || !body->edges_changed) continue;
    check_ends(body);
    arena_reset(&backend->scratch);
    Function copy = {.arena = &backend->scratch, .scratch = &backend->scratch};
    function_copy(&copy, body);
    cfg_analyze(&copy);
    check_dominance(body, &copy);
  }
  module->unchecked = false;
}

static int module_is_big_endian(lua_State *state) {
  lua_pushboolean(state, bindings_check_module(state, 1)->core.big_endian);
  return 1;
}

void bindings_open_builder(lua_State *state) {
  static const luaL_Reg methods[] = {{"build_signature", build_signature},
                                     {"build_symbol", build_symbol},
                                     {"build_block", build_block},
                                     {"build_slot", build_slot},
                                     {"build_constant", build_constant},
                                     {"build_node", build_node},
                                     {"is_big_endian", module_is_big_endian},
                                     {NULL, NULL}};
  bindings_add_methods(state, MODULE_TYPE, methods);
}
