/* All that is not a function's body. A variable has lost its type, and is printed as the bytes and
   addresses that it holds. */
#include "core/llvm/printer.h"
#include "core/target/target.h"
#include <stdio.h>
#include <string.h>

LlvmPrinter *llvm_print_begin(Module *module, Buffer *text) {
  LlvmPrinter *printer = ARENA_ARRAY(text->arena, LlvmPrinter, 1);
  *printer = (LlvmPrinter){.module = module,
                           .text = text,
                           .declarations.arena = text->arena,
                           .locations.arena = text->arena};
  if (module->source_name) print_text(printer, "source_filename = $q\n", module->source_name);
  if (!module->target) return printer;
  const TargetTables *tables = module->target->tables;
  /* A data layout begins with its byte order. */
  print_text(printer, "target datalayout = \"$s$s\"\n", module->big_endian ? "E" : "e",
             tables->data_layout + 1);
  print_text(printer, "target triple = $q\n", tables->triple);
  return printer;
}

static void print_linkage(LlvmPrinter *printer, const Symbol *symbol) {
  static const char *const defined[] = {"", "internal ", "private ", "$s ", "common "};
  if (symbol->flags & SYMBOL_DEFINED || symbol->resolver) {
    print_text(printer, defined[symbol->linkage],
               llvm_weak_names[symbol->flags / SYMBOL_ONE_DEFINITION % COUNT_OF(llvm_weak_names)]);
  } else if (symbol->linkage == LINKAGE_WEAK) {
    print_text(printer, "extern_weak ");
  } else if (symbol->kind == SYMBOL_VARIABLE) {
    print_text(printer, "external ");
  }
  if (symbol->linkage == LINKAGE_INTERNAL || symbol->linkage == LINKAGE_PRIVATE) return;
  if (symbol->flags & SYMBOL_DSO_LOCAL) print_text(printer, "dso_local ");
  if (symbol->visibility == VISIBILITY_HIDDEN) print_text(printer, "hidden ");
  if (symbol->visibility == VISIBILITY_PROTECTED) print_text(printer, "protected ");
}

/* `separator` goes before each property. */
static void print_placement(LlvmPrinter *printer, const Symbol *symbol, const char *separator) {
  if (symbol->section && !symbol->has_implied_section)
    print_text(printer, "$ssection $q", separator, symbol->section);
  if (symbol->comdat && symbol->flags & SYMBOL_DEFINED)
    print_text(printer, "$scomdat($$$n)", separator, symbol->comdat);
  if (symbol->alignment_log2 || symbol->kind == SYMBOL_VARIABLE)
    print_text(printer, "$salign $u", separator, 1U << symbol->alignment_log2);
}

void print_group(LlvmPrinter *printer, uint32_t attributes) {
  if (!attributes) return;
  Arena *arena = printer->text->arena;
  while (printer->group_numbers.count <= attributes) LIST_PUSH(arena, printer->group_numbers, 0);
  uint32_t *number = &printer->group_numbers.items[attributes];
  if (!*number) {
    LIST_PUSH(arena, printer->groups, printer->module->attribute_texts.items[attributes]);
    *number = printer->groups.count;
  }
  print_text(printer, " #$u", *number - 1);
}

/* Where the attribute begins in the text, or NULL. */
static char *find_attribute(char *text, const char *attribute) {
  bool is_quoted = false;
  for (char *at = text; *at; is_quoted ^= *at++ == '"')
    if (!is_quoted && (at == text || at[-1] == ' ') && !strncmp(at, attribute, strlen(attribute)))
      return at;
  return NULL;
}

static void set_attribute(Arena *arena, char **text, const char *attribute, bool is_wanted) {
  char *at = find_attribute(*text, attribute);
  size_t length = strlen(attribute), old = strlen(*text);
  if (at && !is_wanted) memmove(at, at + length, strlen(at + length) + 1);
  if (at || !is_wanted) return;
  char *longer = arena_allocate(arena, old + length + 1);
  snprintf(longer, old + length + 1, "%s%s", *text, attribute);
  *text = longer;
}

/* Of two strings with one key, the later counts. */
static void set_number(Arena *arena, char **text, const char *key, uint32_t number) {
  char attribute[64];
  snprintf(attribute, sizeof attribute, "\"%s\"=\"%u\" ", key, number);
  set_attribute(arena, text, attribute, true);
}

/* Inlining hands a callee's requests on to its caller, whose text is then out of date. */
static void print_group_after_inlining(LlvmPrinter *printer, const Symbol *symbol) {
  static const char *const protections[] = {
      [PROTECT_BUFFERS] = "ssp ", [PROTECT_ADDRESSES] = "sspstrong ", [PROTECT_ALWAYS] = "sspreq "};
  Arena *arena = printer->text->arena;
  const char *old =
      symbol->attributes ? printer->module->attribute_texts.items[symbol->attributes] : "";
  char *text = arena_copy(arena, old, strlen(old) + 1);
  if (!(symbol->hints & HINT_MUST_PROGRESS)) set_attribute(arena, &text, "mustprogress ", false);
  set_attribute(arena, &text, "noredzone ", symbol->flags & SYMBOL_NO_RED_ZONE);
  set_attribute(arena, &text, "null_pointer_is_valid ", symbol->flags & SYMBOL_NULL_IS_VALID);
  for (unsigned level = PROTECT_BUFFERS; level <= PROTECT_ALWAYS; level++)
    set_attribute(arena, &text, protections[level], level == symbol->protection);
  if (symbol->protection)
    set_number(arena, &text, "stack-protector-buffer-size", symbol->buffer_size);
  if (symbol->probe_interval) {
    set_attribute(arena, &text, "\"probe-stack\"=\"inline-asm\" ", true);
    set_number(arena, &text, "stack-probe-size", symbol->probe_interval);
  }
  if (!strcmp(text, old)) {
    print_group(printer, symbol->attributes);
  } else if (*text) {
    LIST_PUSH(arena, printer->groups, text);
    print_text(printer, " #$u", printer->groups.count - 1);
  }
}

static const char *unnamed_address(const Symbol *symbol) {
  return symbol->flags & SYMBOL_UNNAMED_ADDRESS         ? "unnamed_addr"
         : symbol->flags & SYMBOL_LOCAL_UNNAMED_ADDRESS ? "local_unnamed_addr"
                                                        : NULL;
}

static void print_attachments(LlvmPrinter *printer, const Symbol *symbol, const char *separator) {
  if (symbol->associated)
    print_text(printer, "$s!associated !{ptr $g}", separator, symbol->associated);
  if (symbol->has_type_signature)
    print_text(printer, "$s!func_sanitize !{i32 $u, i32 $u}", separator, symbol->type_signature[0],
               symbol->type_signature[1]);
}

/* Those of a function that was built, and so has no text of them. */
static void print_function_attributes(LlvmPrinter *printer, const Symbol *symbol) {
  if (symbol->flags & SYMBOL_COLD) print_text(printer, " cold");
  if (symbol->flags & SYMBOL_NO_RETURN) print_text(printer, " noreturn");
  if (symbol->hints & HINT_ALWAYS_INLINE) print_text(printer, " alwaysinline");
  if (symbol->hints & HINT_NO_INLINE) print_text(printer, " noinline");
  if (symbol->hints & HINT_WILL_RETURN) print_text(printer, " willreturn");
  if (symbol->hints & HINT_NO_UNWIND) print_text(printer, " nounwind");
  if ((symbol->hints & HINT_NO_WRITE) == HINT_NO_WRITE) print_text(printer, " readonly");
  if (!symbol->features) return;
  const TargetTables *tables = printer->module->target->tables;
  for (uint32_t index = 0; index < tables->processor_count; index++) {
    if (tables->processors[index].features != symbol->features) continue;
    print_text(printer, " \"target-cpu\"=$q", tables->processors[index].name);
    return;
  }
  const char *before = " \"target-features\"=\"";
  for (uint32_t index = 0; index < tables->feature_count; index++) {
    if (!(symbol->features >> index & 1)) continue;
    print_text(printer, "$s+$s", before, tables->features[index].name);
    before = ",";
  }
  print_text(printer, "\"");
}

void print_function_header(LlvmPrinter *printer, SymbolId id) {
  const Symbol *symbol = symbol_at(printer->module, id);
  const Signature *signature = signature_at(printer->module, symbol->signature);
  PartGroup result = result_group(signature);
  print_text(printer, symbol->body ? "define " : "declare ");
  print_linkage(printer, symbol);
  print_result_attributes(printer, &result);
  print_text(printer, "$G $g(", &result, id);
  for (uint32_t first = 0; first < signature->fixed_count;) {
    PartGroup group = argument_group(signature, first);
    print_text(printer, "$s$G ", first ? ", " : "", &group);
    print_part_attributes(printer, group.parts);
    if (symbol->body) {
      print_text(printer, "%a$u", first);
    } else {
      printer->text->size--;
    }
    first += group.count;
  }
  if (signature->flags & SIGNATURE_VARIADIC)
    print_text(printer, signature->fixed_count ? ", ..." : "...");
  print_text(printer, ")");
  if (unnamed_address(symbol)) print_text(printer, " $s", unnamed_address(symbol));
  if (!symbol->attributes) print_function_attributes(printer, symbol);
  if (symbol->nesting)
    print_group_after_inlining(printer, symbol);
  else
    print_group(printer, symbol->attributes);
  print_placement(printer, symbol, " ");
  if (!symbol->body) return;
  if (symbol->personality) print_text(printer, " personality ptr $g", symbol->personality);
  print_attachments(printer, symbol, " ");
}

static void print_address(LlvmPrinter *printer, SymbolId symbol, BlockId block, int64_t addend) {
  if (addend) print_text(printer, "getelementptr (i8, ptr ");
  print_text(printer, block ? "blockaddress($g, %b$u)" : "$g", symbol, block);
  if (addend) print_text(printer, ", i64 $d)", addend);
}

static void print_data_address(LlvmPrinter *printer, const DataAddress *address, bool with_value) {
  Type type = address->minus_symbol ? type_integer(8 * address->size) : TYPE_POINTER;
  print_text(printer, with_value ? "$t " : "$t", type);
  if (!with_value) return;
  if (address->size < 8) print_text(printer, "trunc (i64 ");
  if (address->minus_symbol) print_text(printer, "sub (i64 ptrtoint (ptr ");
  print_address(printer, address->symbol, address->block, address->addend);
  if (address->minus_symbol) {
    print_text(printer, " to i64), i64 ptrtoint (ptr ");
    print_address(printer, address->minus_symbol, address->minus_block, 0);
    print_text(printer, " to i64))");
  }
  if (address->size < 8) print_text(printer, " to $t)", type);
}

/* The type of a variable's contents, or their value. */
static void print_contents(LlvmPrinter *printer, const Symbol *symbol, bool with_values) {
  uint32_t next = 0;
  print_text(printer, "<{");
  for (uint64_t offset = 0, end; offset < symbol->size; offset = end) {
    print_text(printer, offset ? ", " : " ");
    end = next < symbol->address_count ? symbol->addresses[next].offset : symbol->size;
    if (offset == end) {
      print_data_address(printer, &symbol->addresses[next], with_values);
      end += symbol->addresses[next++].size;
      continue;
    }
    if (offset < symbol->stored && symbol->stored < end) end = symbol->stored;
    print_text(printer, "[$U x i8]", end - offset);
    if (!with_values) continue;
    print_text(printer, offset < symbol->stored ? " c" : " zeroinitializer");
    if (offset < symbol->stored) print_bytes(printer, symbol->bytes + offset, end - offset);
  }
  print_text(printer, " }>");
}

static void print_variable(LlvmPrinter *printer, const Symbol *symbol) {
  if (symbol->flags & SYMBOL_SET_FROM_OUTSIDE) print_text(printer, "externally_initialized ");
  print_text(printer, symbol->flags & SYMBOL_CONSTANT ? "constant " : "global ");
  if (!(symbol->flags & SYMBOL_DEFINED)) {
    print_text(printer, "[$U x i8]", symbol->size);
  } else if (!symbol->address_count && !symbol->stored) {
    print_text(printer, "[$U x i8] zeroinitializer", symbol->size);
  } else if (!symbol->address_count && symbol->stored == symbol->size) {
    print_text(printer, "[$U x i8] c", symbol->size);
    print_bytes(printer, symbol->bytes, symbol->size);
  } else {
    print_contents(printer, symbol, false);
    print_text(printer, " ");
    print_contents(printer, symbol, true);
  }
  print_placement(printer, symbol, ", ");
  if (symbol->code_model)
    print_text(printer, ", code_model $q", llvm_code_model_names[symbol->code_model]);
  for (unsigned bit = 0; bit < COUNT_OF(llvm_sanitizer_names); bit++)
    if (symbol->sanitizer_properties >> bit & 1)
      print_text(printer, ", $s", llvm_sanitizer_names[bit]);
  print_attachments(printer, symbol, ", ");
  print_group(printer, symbol->attributes);
}

static void print_global(LlvmPrinter *printer, SymbolId id) {
  const Symbol *symbol = symbol_at(printer->module, id);
  print_text(printer, "$g = ", id);
  print_linkage(printer, symbol);
  if (symbol->resolver) {
    print_text(printer, "ifunc void (), ptr $g", symbol->resolver);
    return;
  }
  if (symbol->thread_model)
    print_text(printer,
               symbol->thread_model == THREAD_GENERAL_DYNAMIC ? "thread_local "
                                                              : "thread_local($s) ",
               llvm_thread_model_names[symbol->thread_model]);
  if (unnamed_address(symbol)) print_text(printer, "$s ", unnamed_address(symbol));
  if (symbol->kind == SYMBOL_VARIABLE) {
    print_variable(printer, symbol);
    return;
  }
  bool is_function = symbol_at(printer->module, symbol->aliasee)->kind == SYMBOL_FUNCTION;
  print_text(printer, is_function ? "alias void (), ptr " : "alias [$U x i8], ptr ", symbol->size);
  print_address(printer, symbol->aliasee, 0, symbol->alias_offset);
}

static void print_constructors(LlvmPrinter *printer, bool are_destructors) {
  const Module *module = printer->module;
  uint32_t count = 0;
  for (uint32_t index = 0; index < module->constructors.count; index++)
    count += module->constructors.items[index].is_destructor == are_destructors;
  if (!count) return;
  print_text(printer, "@llvm.global_$s = appending global [$u x { i32, ptr, ptr }] [",
             are_destructors ? "dtors" : "ctors", count);
  for (uint32_t index = 0; index < module->constructors.count; index++) {
    const Constructor *constructor = &module->constructors.items[index];
    if (constructor->is_destructor != are_destructors) continue;
    print_text(printer, "{ i32, ptr, ptr } { i32 $u, ptr $g, ", constructor->priority,
               constructor->function);
    print_text(printer, constructor->key ? "ptr $g }" : "ptr null }", constructor->key);
    print_text(printer, --count ? ", " : "]\n");
  }
}

static void print_used(LlvmPrinter *printer, const char *name, uint32_t flag) {
  const Module *module = printer->module;
  uint32_t count = 0;
  for (SymbolId id = 1; id < module->symbols.count; id++)
    count += (symbol_at(module, id)->flags & flag) != 0;
  if (!count) return;
  print_text(printer, "@$s = appending global [$u x ptr] [", name, count);
  for (SymbolId id = 1; id < module->symbols.count; id++)
    if (symbol_at(module, id)->flags & flag)
      print_text(printer, "ptr $g$s", id, --count ? ", " : "], section \"llvm.metadata\"\n");
}

static void print_metadata(LlvmPrinter *printer) {
  const NamedMetadata *members = printer->module->metadata.items;
  uint32_t count = printer->module->metadata.count;
  for (uint32_t index = 0; index < count; index++) {
    const char *name = members[index].name;
    if (!index || members[index - 1].name != name) print_text(printer, "!$s = !{", name);
    bool is_last = index + 1 == count || members[index + 1].name != name;
    print_text(printer, is_last ? "!$u}\n" : "!$u, ", index);
  }
  for (uint32_t index = 0; index < count; index++)
    print_text(printer, "!$u = $s\n", index, members[index].text);
}

static void print_comdats(LlvmPrinter *printer) {
  NameTable printed = {0};
  for (SymbolId id = 1; id < printer->module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(printer->module, id);
    const char *name = symbol->comdat;
    if (name && !name_table_insert(printer->text->arena, &printed, name, strlen(name))->value++)
      print_text(printer, "$$$n = comdat $s\n", name,
                 symbol->keeps_duplicates ? "nodeduplicate" : "any");
  }
}

void llvm_print_end(LlvmPrinter *printer) {
  const Module *module = printer->module;
  size_t start = printer->text->size;
  print_text(printer, "\n");
  for (uint32_t index = 0; index < module->assembly.count; index++)
    print_text(printer, "module asm $q\n", module->assembly.items[index]);
  print_comdats(printer);
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    if (symbol_at(module, id)->kind == SYMBOL_FUNCTION && !symbol_at(module, id)->resolver)
      continue;
    print_global(printer, id);
    print_text(printer, "\n");
  }
  print_constructors(printer, false);
  print_constructors(printer, true);
  print_used(printer, "llvm.used", SYMBOL_RETAIN);
  print_used(printer, "llvm.compiler.used", SYMBOL_USED);
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    if (symbol->kind != SYMBOL_FUNCTION || symbol->body || symbol->resolver ||
        symbol->flags & SYMBOL_REMOVED)
      continue;
    print_function_header(printer, id);
    print_text(printer, "\n");
  }
  buffer_append(printer->text, printer->declarations.bytes, printer->declarations.size);
  for (uint32_t index = 0; index < printer->groups.count; index++)
    print_text(printer, "attributes #$u = { $s}\n", index, printer->groups.items[index]);
  print_metadata(printer);
  print_debug_info(printer);
  if (printer->text->size == start + 1) printer->text->size = start;
}
