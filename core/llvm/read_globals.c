/* Variables, aliases and the headers of functions. */
#include "core/llvm/reader.h"
#include <stdio.h>

/* What stands before a symbol's type. */
typedef struct Prefix {
  uint32_t flags;
  uint8_t linkage, visibility, thread_model;
  bool is_declaration; /* Stated by its linkage. */
  bool is_copy;        /* `available_externally`: the definition that counts is elsewhere. */
  bool is_appending;
} Prefix;

SymbolNotes *reader_notes(Reader *reader, SymbolId symbol) {
  while (reader->notes.count <= symbol) LIST_PUSH(reader->arena, reader->notes, (SymbolNotes){0});
  return &reader->notes.items[symbol];
}

SymbolId reader_symbol(Reader *reader, const Token *name) {
  char unnamed[48];
  const char *text = name->text;
  size_t length = name->length;
  if (name->numbered) {
    length = (size_t)snprintf(unnamed, sizeof unnamed, "__unnamed_%llu",
                              (unsigned long long)name->value);
    text = unnamed;
  } else if (length && *text == '\1') { /* LLVM's mark for a name that takes no prefix. */
    text++;
    length--;
  }
  if (!length || (name->start[1] == '"' && memchr(text, 0, length)))
    READER_FAIL(reader, name->start, "a symbol's name cannot be empty or hold a zero byte");
  SymbolId symbol = module_symbol(reader->module, text, length);
  SymbolNotes *notes = reader_notes(reader, symbol);
  if (!notes->mention) notes->mention = name->start;
  return symbol;
}

SymbolId read_symbol(Reader *reader) {
  if (peek(reader)->kind != TOKEN_GLOBAL) reader_expected(reader, "the name of a global");
  SymbolId symbol = reader_symbol(reader, peek(reader));
  advance(reader);
  return symbol;
}

static void read_linkage(Reader *reader, Prefix *prefix) {
  if (take_word(reader, "internal")) {
    prefix->linkage = LINKAGE_INTERNAL;
  } else if (take_word(reader, "private")) {
    prefix->linkage = LINKAGE_PRIVATE;
  } else if (take_word(reader, "external")) {
    prefix->is_declaration = true;
  } else if (take_word(reader, "common")) {
    prefix->linkage = LINKAGE_COMMON;
  } else if (take_word(reader, "extern_weak")) {
    prefix->linkage = LINKAGE_WEAK;
    prefix->is_declaration = true;
  } else if (take_word(reader, "available_externally")) {
    prefix->is_copy = true;
    prefix->flags |= SYMBOL_AVAILABLE_EXTERNALLY;
  } else {
    for (unsigned kind = 0; kind < COUNT_OF(llvm_weak_names); kind++) {
      if (!take_word(reader, llvm_weak_names[kind])) continue;
      prefix->linkage = LINKAGE_WEAK;
      prefix->flags |= kind * SYMBOL_ONE_DEFINITION;
      return;
    }
    prefix->is_appending = take_word(reader, "appending");
  }
}

static ThreadModel read_thread_model(Reader *reader) {
  if (!take_word(reader, "thread_local")) return THREAD_NONE;
  if (!take(reader, '(')) return THREAD_GENERAL_DYNAMIC;
  for (unsigned model = THREAD_LOCAL_DYNAMIC; model <= THREAD_LOCAL_EXEC; model++) {
    if (!take_word(reader, llvm_thread_model_names[model])) continue;
    expect(reader, ')', "')'");
    return (ThreadModel)model;
  }
  reader_expected(reader, "a model of thread-local storage");
}

static uint32_t read_unnamed_address(Reader *reader) {
  uint32_t flags = take_word(reader, "local_unnamed_addr") ? SYMBOL_LOCAL_UNNAMED_ADDRESS
                   : take_word(reader, "unnamed_addr")     ? SYMBOL_UNNAMED_ADDRESS
                                                           : 0;
  read_address_space(reader);
  return flags;
}

static bool is_local(unsigned linkage) {
  return linkage == LINKAGE_INTERNAL || linkage == LINKAGE_PRIVATE;
}

static Prefix read_prefix(Reader *reader) {
  Prefix prefix = {0};
  read_linkage(reader, &prefix);
  bool is_dso_local = take_word(reader, "dso_local");
  take_word(reader, "dso_preemptable");
  take_word(reader, "default");
  if (take_word(reader, "hidden")) prefix.visibility = VISIBILITY_HIDDEN;
  if (take_word(reader, "protected")) prefix.visibility = VISIBILITY_PROTECTED;
  if (lexer_is(&reader->lexer, "dllimport") || lexer_is(&reader->lexer, "dllexport"))
    READER_FAIL(reader, here(reader), "%s is not supported", spelling(reader, here(reader)));
  bool may_be_absent = prefix.linkage == LINKAGE_WEAK && prefix.is_declaration;
  if (is_dso_local || is_local(prefix.linkage) || (prefix.visibility && !may_be_absent))
    prefix.flags |= SYMBOL_DSO_LOCAL;
  return prefix;
}

/* `place` is the lexer as it stood at the name. */
static SymbolId declare(Reader *reader, const LexerState *place, const Prefix *prefix,
                        SymbolKind kind) {
  const char *position = place->token.start;
  SymbolId id = reader_symbol(reader, &place->token);
  SymbolNotes *notes = reader_notes(reader, id);
  if (notes->is_declared)
    READER_FAIL(reader, position, "'%s' is defined twice", spelling(reader, position));
  if (prefix->is_appending || (prefix->linkage == LINKAGE_COMMON && kind != SYMBOL_VARIABLE))
    READER_FAIL(reader, position, "the linkage of '%s' is not supported",
                spelling(reader, position));
  notes->is_declared = true;
  notes->mention = position;
  Symbol *symbol = symbol_at(reader->module, id);
  symbol->kind = (uint8_t)kind;
  symbol->flags = (symbol->flags & (SYMBOL_RETAIN | SYMBOL_USED)) | prefix->flags;
  symbol->linkage = prefix->linkage;
  symbol->visibility = prefix->visibility;
  symbol->thread_model = prefix->thread_model;
  symbol->line = place->line;
  symbol->column = position < place->line_start ? 1 : (uint32_t)(position - place->line_start) + 1;
  return id;
}

void read_comdat_definition(Reader *reader) {
  Token name = *peek(reader);
  advance(reader);
  expect(reader, '=', "'='");
  if (!take_word(reader, "comdat")) reader_expected(reader, "'comdat'");
  if (take_word(reader, "nodeduplicate"))
    name_table_insert(reader->arena, &reader->comdats, name.text, name.length)->value = true;
  else if (!take_word(reader, "any"))
    READER_FAIL(reader, here(reader),
                "ELF has no comdats of the kind '%s', only 'any' and 'nodeduplicate'",
                spelling(reader, here(reader)));
}

/* One of the properties that functions and variables share, if it is next. */
static bool read_placement(Reader *reader, Symbol *symbol) {
  const Token *token = peek(reader);
  if (take(reader, WORD_ALIGN)) {
    symbol->alignment_log2 = (uint8_t)read_object_alignment(reader);
  } else if (take_word(reader, "section")) {
    symbol->section = read_string(reader);
    if (!*symbol->section) symbol->section = NULL;
  } else if (take_word(reader, "comdat")) {
    symbol->comdat = symbol->name;
    if (!take(reader, '(')) return true;
    if (token->kind != TOKEN_COMDAT || !token->length || memchr(token->text, 0, token->length))
      reader_expected(reader, "the name of a comdat");
    symbol->comdat = arena_string(&reader->module->arena, token->text, token->length);
    advance(reader);
    expect(reader, ')', "')'");
  } else {
    return false;
  }
  return true;
}

static CodeModel read_code_model(Reader *reader) {
  for (unsigned model = CODE_MODEL_TINY; model <= CODE_MODEL_LARGE; model++)
    if (token_spells(peek(reader), llvm_code_model_names[model]) && take(reader, TOKEN_STRING))
      return (CodeModel)model;
  reader_expected(reader, "the name of a code model");
}

static bool read_sanitizer_property(Reader *reader, Symbol *symbol) {
  for (unsigned bit = 0; bit < COUNT_OF(llvm_sanitizer_names); bit++) {
    if (!take_word(reader, llvm_sanitizer_names[bit])) continue;
    symbol->sanitizer_properties |= 1 << bit;
    return true;
  }
  return false;
}

/* `id` is 0 for one of LLVM's own arrays. */
static void read_variable_properties(Reader *reader, SymbolId id) {
  Symbol ignored = {.name = ""}, *symbol = id ? symbol_at(reader->module, id) : &ignored;
  while (take(reader, ',')) {
    const char *position = here(reader);
    if (peek(reader)->kind == TOKEN_METADATA)
      read_symbol_attachment(reader, id);
    else if (take_word(reader, "code_model"))
      symbol->code_model = (uint8_t)read_code_model(reader);
    else if (!read_placement(reader, symbol) && !read_sanitizer_property(reader, symbol))
      READER_FAIL(reader, position, "the property '%s' of a variable is not supported",
                  spelling(reader, position));
  }
  read_function_attributes(reader, (GroupUse){.function = id});
}

static SymbolId read_listed_symbol(Reader *reader, IrType *type) {
  const char *position = here(reader);
  Relocatable value = read_relocatable(reader, type);
  if (value.addend || value.block || value.minus_symbol)
    READER_FAIL(reader, position, "expected the name of a global");
  return value.symbol;
}

static void read_constructor(Reader *reader, IrType *type, bool is_destructor) {
  Constructor constructor = {.is_destructor = is_destructor};
  if (take(reader, WORD_ZERO)) return;
  uint64_t count = read_opening(reader, type);
  for (uint64_t index = 0; index < count; index++) {
    IrType *member = read_member_type(reader, type, index);
    if (index == 1) {
      constructor.function = read_listed_symbol(reader, member);
    } else if (index == 2) {
      constructor.key = read_listed_symbol(reader, member);
    } else {
      Relocatable value = read_relocatable(reader, member);
      if (!index) constructor.priority = (uint32_t)value.addend;
    }
  }
  read_closing(reader, type);
  if (constructor.function)
    LIST_PUSH(&reader->module->arena, reader->module->constructors, constructor);
}

/* The arrays through which LLVM lists constructors, and symbols that must be kept. */
static void read_special_array(Reader *reader, const Token *name, IrType *type) {
  bool is_destructor = token_spells(name, "llvm.global_dtors");
  bool is_constructor = is_destructor || token_spells(name, "llvm.global_ctors");
  bool is_retained = token_spells(name, "llvm.used");
  if (token_spells(name, "llvm.global.annotations") && peek(reader)->kind == '[') {
    lexer_skip_brackets(&reader->lexer);
  } else if (!is_constructor && !is_retained && !token_spells(name, "llvm.compiler.used")) {
    READER_FAIL(reader, name->start, "'%s' is not supported", spelling(reader, name->start));
  } else if (!take(reader, WORD_ZERO)) {
    uint64_t count = read_opening(reader, type);
    for (uint64_t index = 0; index < count; index++) {
      IrType *member = read_member_type(reader, type, index);
      if (is_constructor) {
        read_constructor(reader, member, is_destructor);
        continue;
      }
      SymbolId symbol = read_listed_symbol(reader, member);
      if (symbol)
        symbol_at(reader->module, symbol)->flags |= is_retained ? SYMBOL_RETAIN : SYMBOL_USED;
    }
    read_closing(reader, type);
  }
  read_variable_properties(reader, 0);
}

static void read_alias(Reader *reader, const LexerState *place, Prefix *prefix) {
  prefix->flags |= SYMBOL_DEFINED;
  SymbolId id = declare(reader, place, prefix, SYMBOL_ALIAS);
  IrType *type = read_type(reader);
  if (type->kind != IR_FUNCTION && type->layout != LAYOUT_OPAQUE)
    reader_lay_out(reader, type, place->token.start);
  expect_comma(reader);
  if (peek(reader)->kind != WORD_CAST && peek(reader)->kind != WORD_ELEMENT_POINTER)
    read_this_type(reader, reader->pointer);
  const char *position = here(reader);
  Relocatable aliasee = read_relocatable(reader, reader->pointer);
  if (!aliasee.symbol || aliasee.block || aliasee.minus_symbol)
    READER_FAIL(reader, position, "an alias must name a function or a variable");
  Symbol *symbol = symbol_at(reader->module, id);
  symbol->aliasee = aliasee.symbol;
  symbol->alias_offset = aliasee.addend;
  symbol->size = type->size;
}

static void read_indirect_function(Reader *reader, const LexerState *place, Prefix *prefix) {
  prefix->flags = (prefix->flags & ~(uint32_t)SYMBOL_DSO_LOCAL) | SYMBOL_NO_BUILTIN;
  SymbolId id = declare(reader, place, prefix, SYMBOL_FUNCTION);
  read_type(reader);
  expect_comma(reader);
  if (peek(reader)->kind != WORD_CAST) read_this_type(reader, reader->pointer);
  const char *position = here(reader);
  SymbolId resolver = read_listed_symbol(reader, reader->pointer);
  if (!resolver) READER_FAIL(reader, position, "an ifunc needs a resolver");
  symbol_at(reader->module, id)->resolver = resolver;
}

static void read_variable(Reader *reader, const LexerState *place, Prefix *prefix) {
  const char *position = here(reader);
  IrType *type = read_type(reader);
  if (type->kind == IR_FUNCTION || type->kind == IR_VOID)
    reader_refuse_type(reader, type, position);
  if (!prefix->is_declaration || type->layout != LAYOUT_OPAQUE)
    reader_lay_out(reader, type, position);
  if (token_names_intrinsic(&place->token)) {
    read_special_array(reader, &place->token, type);
    return;
  }
  if (!prefix->is_declaration && !prefix->is_copy) prefix->flags |= SYMBOL_DEFINED;
  SymbolId id = declare(reader, place, prefix, SYMBOL_VARIABLE);
  if (!prefix->is_declaration) read_initializer(reader, id, type);
  Symbol *symbol = symbol_at(reader->module, id);
  if (prefix->is_copy) symbol->stored = symbol->address_count = 0;
  if (symbol->linkage == LINKAGE_COMMON && symbol->stored)
    READER_FAIL(reader, position, "a common variable must be all zeros");
  symbol->size = type->size;
  symbol->alignment_log2 = type->alignment_log2;
  read_variable_properties(reader, id);
}

void read_global(Reader *reader) {
  LexerState place = reader->lexer.at;
  advance(reader);
  expect(reader, '=', "'='");
  Prefix prefix = read_prefix(reader);
  prefix.thread_model = (uint8_t)read_thread_model(reader);
  prefix.flags |= read_unnamed_address(reader);
  bool is_set_from_outside = take_word(reader, "externally_initialized");
  if (is_set_from_outside) prefix.flags |= SYMBOL_SET_FROM_OUTSIDE;
  if (take_word(reader, "alias")) {
    read_alias(reader, &place, &prefix);
    return;
  }
  if (take_word(reader, "ifunc")) {
    read_indirect_function(reader, &place, &prefix);
    return;
  }
  if (take_word(reader, "constant")) {
    if (!is_set_from_outside) prefix.flags |= SYMBOL_CONSTANT;
  } else if (!take_word(reader, "global")) {
    reader_expected(reader, "'global', 'constant', 'alias' or 'ifunc'");
  }
  read_variable(reader, &place, &prefix);
}

static void define_parameter(Reader *reader, IrType *type, uint32_t first_part) {
  Value value = reader_new_value(reader, type);
  for (uint32_t part = 0; part < type->leaf_count; part++) {
    Draft draft = {
        .op = OP_PARAMETER, .type = ir_leaf(type, part).type, .attribute = first_part + part};
    value_set_part(reader, &value, part, graph_append(reader->function, &draft));
  }
  reader_define(reader, peek(reader)->kind == TOKEN_LOCAL ? peek(reader) : NULL, value);
}

static SignatureId read_parameters(Reader *reader, bool has_body) {
  bool is_variadic = false;
  expect(reader, '(', "'('");
  if (peek(reader)->kind != ')') {
    do {
      is_variadic = take(reader, TOKEN_ELLIPSIS);
      if (is_variadic) break;
      const char *position = here(reader);
      uint32_t first_part = reader->argument_parts.count;
      IrType *type = read_value_type(reader);
      reader_add_argument(reader, (Value){type, 0}, read_part_attributes(reader), position);
      if (peek(reader)->kind == TOKEN_WORD)
        READER_FAIL(reader, here(reader), "the attribute %s is not supported",
                    spelling(reader, here(reader)));
      if (has_body) define_parameter(reader, type, first_part);
      take(reader, TOKEN_LOCAL);
    } while (take(reader, ','));
  }
  expect(reader, ')', "',' or ')'");
  reader->body.is_variadic = is_variadic;
  return reader_end_signature(reader, reader->argument_parts.count,
                              is_variadic ? SIGNATURE_VARIADIC : 0);
}

static void read_function_properties(Reader *reader, SymbolId id) {
  symbol_at(reader->module, id)->flags |= read_unnamed_address(reader);
  do read_function_attributes(reader, (GroupUse){.function = id});
  while (read_placement(reader, symbol_at(reader->module, id)));
  if (!take_word(reader, "personality")) return;
  IrType *type = read_value_type(reader);
  SymbolId routine = read_relocatable(reader, type).symbol;
  symbol_at(reader->module, id)->personality = routine;
}

void read_function(Reader *reader, bool has_body) {
  while (!has_body && peek(reader)->kind == TOKEN_METADATA) read_symbol_attachment(reader, 0);
  Prefix prefix = read_prefix(reader);
  const char *position = here(reader);
  if (has_body ? prefix.linkage == LINKAGE_WEAK && prefix.is_declaration
               : prefix.linkage != LINKAGE_EXTERNAL && !prefix.is_declaration)
    READER_FAIL(reader, position, "this linkage does not suit a function %s a body",
                has_body ? "with" : "without");
  if (read_calling_convention(reader) && !is_local(prefix.linkage))
    READER_FAIL(reader, position,
                "the calling convention %s is supported only on internal and private functions",
                spelling(reader, position));
  Part attributes = read_part_attributes(reader);
  position = here(reader);
  IrType *result = read_type(reader);
  LexerState place = reader->lexer.at;
  expect(reader, TOKEN_GLOBAL, "the name of a function");
  bool is_intrinsic = token_names_intrinsic(&place.token);
  if (is_intrinsic && has_body)
    READER_FAIL(reader, place.token.start, "an intrinsic cannot be defined");
  if (is_intrinsic && !intrinsic_is_opaque(reader, &place.token)) {
    if (peek(reader)->kind != '(') reader_expected(reader, "'('");
    lexer_skip_brackets(&reader->lexer);
    read_unnamed_address(reader);
    read_function_attributes(reader, (GroupUse){0});
    return;
  }
  if (result->kind != IR_VOID) reader_require_value_type(reader, result, position);
  if (has_body && !prefix.is_copy) prefix.flags |= SYMBOL_DEFINED;
  SymbolId id = declare(reader, &place, &prefix, SYMBOL_FUNCTION);
  if (has_body) reader_begin_body(reader, id, result);
  reader_begin_signature(reader, result, attributes);
  SignatureId signature = read_parameters(reader, has_body);
  symbol_at(reader->module, id)->signature = signature;
  read_function_properties(reader, id);
  if (!has_body) return;

  while (peek(reader)->kind == TOKEN_METADATA) read_symbol_attachment(reader, id);
  if (peek(reader)->kind == TOKEN_WORD)
    READER_FAIL(reader, here(reader), "the attribute %s is not supported",
                spelling(reader, here(reader)));
  reader->function->signature = signature;
  read_body(reader);
  reader_store_body(reader, id);
}
