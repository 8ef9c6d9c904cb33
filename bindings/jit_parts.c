/* Lua values as the parts of a signature. Every scalar travels as one word. */
#include "bindings/jit.h"
#include "core/support/bits.h"

Signature jit_copy_signature(const Signature *signature, Part *room) {
  Signature copy = *signature;
  copy.arguments = room;
  for (uint32_t i = 0; i < signature->argument_count; i++) *room++ = signature->arguments[i];
  copy.results = room;
  for (uint32_t i = 0; i < signature->result_count; i++) *room++ = signature->results[i];
  return copy;
}

static const char *to_address(lua_State *state, int index, const Part *part, uint64_t *word) {
  LuaPointer pointer;
  const char *fault = values_to_pointer(state, index, &pointer);
  *word = (uintptr_t)pointer.address;
  if (fault || !(part->flags & (PART_BY_VALUE | PART_STRUCT_RETURN))) return fault;
  if (pointer.address && (!pointer.start || pointer_room(&pointer, pointer.address) >= part->size))
    return NULL;
  return lua_pushfstring(state, "a struct of %I bytes expected", (lua_Integer)part->size);
}

const char *jit_to_word(lua_State *state, int index, const Part *part, uint64_t *word) {
  if (part->type == TYPE_POINTER) return to_address(state, index, part, word);
  const char *fault = values_to_word(state, index, part->type, word);
  if (!fault && part->flags & PART_SIGN_EXTEND)
    *word = (uint64_t)sign_extend(*word, type_bits(part->type));
  return fault;
}

void jit_push_word(lua_State *state, int code_index, int given, const Part *part, uint64_t word) {
  if (part->type != TYPE_POINTER) {
    values_push_word(state, part->type, values_are_unsigned(part), word);
    return;
  }
  uint8_t *address = address_from_word(word);
  for (int i = 1; i <= given; i++) {
    LuaPointer source;
    if (lua_type(state, i) != LUA_TSTRING && lua_type(state, i) != LUA_TUSERDATA) continue;
    if (values_to_pointer(state, i, &source)) {
      lua_pop(state, 1);
    } else if (pointer_reaches(&source, address)) {
      source.address = address;
      values_push_pointer(state, source, i);
      return;
    }
  }
  LuaCode *code = code_index ? lua_touserdata(state, code_index) : NULL;
  const Range *range = code ? program_range_at(&code->program, address) : NULL;
  LuaPointer pointer = {.address = address, .writable = true};
  if (range)
    pointer = (LuaPointer){address, range->start, range->size, range->writable, &code->life};
  values_push_pointer(state, pointer, range ? code_index : 0);
}

StructForm jit_form(lua_State *state, int forms, int position) {
  StructForm form = {.parts = 1};
  if (lua_isnil(state, forms)) return form;
  int top = lua_gettop(state);
  if (lua_rawgeti(state, forms, position) != LUA_TNIL) {
    lua_getfield(state, top + 1, "parts");
    lua_getfield(state, top + 1, "size");
    form = (StructForm){true, (uint32_t)lua_tointeger(state, -2), (size_t)lua_tointeger(state, -1)};
  }
  lua_settop(state, top);
  return form;
}

static void push_method(lua_State *state, int forms, int position, const char *name) {
  lua_rawgeti(state, forms, position);
  lua_getfield(state, -1, name);
  lua_replace(state, -2);
}

const char *jit_take_apart(lua_State *state, int forms, int position, int index) {
  uint32_t count = jit_form(state, forms, position).parts;
  luaL_checkstack(state, (int)count + LUA_MINSTACK, NULL);
  push_method(state, forms, position, "take_apart");
  lua_pushvalue(state, index);
  return lua_pcall(state, 1, (int)count, 0) == LUA_OK ? NULL : luaL_tolstring(state, -1, NULL);
}

void jit_put_together(lua_State *state, int forms, int position, uint32_t count) {
  push_method(state, forms, position, "put_together");
  lua_insert(state, -(int)count - 1);
  lua_call(state, (int)count, 1);
}

const Signature *jit_check_signature(lua_State *state, int module_index) {
  const Module *module = &bindings_check_module(state, module_index)->core;
  size_t length;
  const char *name = luaL_checklstring(state, module_index + 1, &length);
  SymbolId id = module_find_symbol(module, name, length);
  luaL_argcheck(state, id && symbol_at(module, id)->signature, module_index + 1, "no function");
  return signature_at(module, symbol_at(module, id)->signature);
}

/* A type's name; or a list of fields, with `packed`; or `{ element, count = n }`. */
static void push_shape(lua_State *state, const Module *module, uint32_t index) {
  const Shape *shape = &module->shapes.items[index];
  luaL_checkstack(state, LUA_MINSTACK, NULL);
  if (shape->leaf) {
    lua_pushstring(state, type_name(shape->leaf).text);
    return;
  }
  lua_newtable(state);
  for (uint32_t i = 0; i < (shape->is_array ? 1 : shape->count); i++) {
    push_shape(state, module, shape->members[i]);
    lua_rawseti(state, -2, (lua_Integer)i + 1);
  }
  if (shape->is_array)
    lua_pushinteger(state, shape->count);
  else
    lua_pushboolean(state, shape->packed);
  lua_setfield(state, -2, shape->is_array ? "count" : "packed");
}

/* native_module:aggregates(): by function and position, the parameters that IR spells as structs.
 */
static int module_aggregates(lua_State *state) {
  const Module *module = &bindings_check_module(state, 1)->core;
  lua_newtable(state);
  for (SymbolId id = 1; module->shapes.count > 1 && id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    const Symbol *meant =
        symbol->kind == SYMBOL_ALIAS ? symbol_at(module, symbol->aliasee) : symbol;
    if (!meant->signature) continue;
    Signature signature = *signature_at(module, meant->signature);
    if (!jit_is_convertible(&signature)) continue;
    for (uint32_t i = 0, position = 0; i < signature.argument_count; i++) {
      if (!(signature.arguments[i].flags & PART_CONTINUES)) position++;
      if (!signature.arguments[i].shape) continue;
      luaL_getsubtable(state, -1, symbol->name);
      push_shape(state, module, signature.arguments[i].shape);
      lua_rawseti(state, -2, position);
      lua_pop(state, 1);
    }
  }
  return 1;
}

void jit_open_parts(lua_State *state) {
  bindings_add_methods(state, MODULE_TYPE, (luaL_Reg[]){{"aggregates", module_aggregates}, {0}});
}
