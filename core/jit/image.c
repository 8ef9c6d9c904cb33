/* The linker. One walk over the relocations finds the slots and stubs that are needed; then one
   mapping is made, filled and patched while it is writable, and its segments get their protection.
 */
#include "core/jit/image.h"
#include "core/emit/emitter.h"
#include "core/jit/libraries.h"
#include "core/jit/linker.h"
#include "core/support/bits.h"
#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* In the order in which they lie in memory. */
typedef enum Segment {
  SEGMENT_CODE,
  SEGMENT_CONSTANTS,
  SEGMENT_THREADS, /* What each thread's variables start as. */
  SEGMENT_DATA,
  SEGMENT_COUNT
} Segment;

enum { CODE_ALIGNMENT_LOG2 = 4, WORD_ALIGNMENT_LOG2 = 3 };

/* All zeros is nowhere. */
typedef struct Spot {
  bool exists;
  Segment segment;
  uint64_t offset;
} Spot;

/* A function of the C library that a linker copies into each program, so that no process has it.
   It passes the program's handle on to another, as the argument at `handle_index`. */
typedef struct StandIn {
  const char *name, *function;
  unsigned handle_index;
} StandIn;

static const StandIn stand_ins[] = {{"atexit", "__cxa_atexit", 2},
                                    {"at_quick_exit", "__cxa_at_quick_exit", 1},
                                    {"pthread_atfork", "__register_atfork", 3},
                                    {"__pthread_atfork", "__register_atfork", 3},
                                    {"__stack_chk_fail_local", "__stack_chk_fail", 0}};

typedef struct SymbolSpots {
  Spot common, slot, stub, thread_index, bound_call;
  const StandIn *stand_in;
  bool used;
} SymbolSpots;

typedef struct Link {
  Image *image;
  const LinkRequest *request;
  const Object *object;
  const Module *module;
  const Linker *linker;
  uint64_t sizes[SEGMENT_COUNT], alignment, page;
  uint8_t *starts[SEGMENT_COUNT];
  Spot *sections;
  SymbolSpots *symbols;
  uint8_t **addresses;
} Link;

void image_check_target(const Module *module) {
  const Target *target = module->target;
  if (target != target_host() || module->big_endian != target->tables->big_endian)
    context_fail(module->context, "%s: code for %s cannot run on this host", module->name,
                 target->tables->name);
  if (!target->encoder->linker)
    context_fail(module->context, "%s: %s has no JIT", module->name, target->tables->name);
}

static Spot reserve(Link *link, Segment segment, uint64_t size, unsigned alignment_log2) {
  uint64_t alignment = (uint64_t)1 << alignment_log2;
  if (size > INT32_MAX || alignment > INT32_MAX) size = alignment = (uint64_t)INT32_MAX + 1;
  if (alignment > link->page && segment == SEGMENT_THREADS)
    context_fail(link->module->context, "%s: the JIT aligns a thread-local to a page at most",
                 link->module->name);
  if (alignment > link->alignment) link->alignment = alignment;
  Spot spot = {true, segment, align_up(link->sizes[segment], alignment)};
  link->sizes[segment] = spot.offset + size;
  return spot;
}

static uint8_t *address_of(const Link *link, Spot spot) {
  return link->starts[spot.segment] + spot.offset;
}

static bool is_external(const Link *link, SymbolId symbol) {
  return symbol && !link->object->definitions.items[symbol].section &&
         !link->symbols[symbol].common.exists;
}

static void plan_stand_in(Link *link, SymbolId id) {
  for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
    if (strcmp(symbol_at(link->module, id)->name, stand_ins[i].name) != 0) continue;
    link->symbols[id].stand_in = &stand_ins[i];
    link->symbols[id].bound_call =
        reserve(link, SEGMENT_CODE, link->linker->bound_call_size, WORD_ALIGNMENT_LOG2);
  }
}

static void plan_relocation(Link *link, const Relocation *relocation) {
  LinkKind kind = link->linker->classify(relocation->type);
  SymbolSpots *spots = &link->symbols[relocation->symbol];
  REQUIRE(link->module->context, kind != LINK_UNSUPPORTED);
  REQUIRE(link->module->context,
          relocation->symbol || (kind != LINK_SLOT32 && kind != LINK_THREAD_INDEX32));
  if (!spots->used && is_external(link, relocation->symbol))
    plan_stand_in(link, relocation->symbol);
  spots->used = true;
  bool needs_stub = kind == LINK_CALL32 && is_external(link, relocation->symbol);
  if (needs_stub && !spots->stub.exists)
    spots->stub = reserve(link, SEGMENT_CODE, link->linker->stub_size, WORD_ALIGNMENT_LOG2);
  if ((needs_stub || kind == LINK_SLOT32) && !spots->slot.exists)
    spots->slot = reserve(link, SEGMENT_CONSTANTS, sizeof(void *), WORD_ALIGNMENT_LOG2);
  if (kind == LINK_THREAD_INDEX32 && !spots->thread_index.exists)
    spots->thread_index =
        reserve(link, SEGMENT_CONSTANTS, sizeof(ThreadIndex), WORD_ALIGNMENT_LOG2);
}

/* What is writable only so that a loader can relocate it. */
static bool is_relocated_constant(const Section *section) {
  return starts_with(section->name, ".data.rel.ro") || section->type == SHT_INIT_ARRAY ||
         section->type == SHT_FINI_ARRAY || section->type == SHT_PREINIT_ARRAY;
}

static Segment segment_of(const Section *section) {
  if (section->flags & SHF_TLS) return SEGMENT_THREADS;
  if (section->flags & SHF_EXECINSTR) return SEGMENT_CODE;
  return section->flags & SHF_WRITE && !is_relocated_constant(section) ? SEGMENT_DATA
                                                                       : SEGMENT_CONSTANTS;
}

static void plan(Link *link) {
  for (SymbolId id = 1; id < link->module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(link->module, id);
    if (symbol->linkage == LINKAGE_COMMON && is_external(link, id))
      link->symbols[id].common =
          reserve(link, symbol->thread_model ? SEGMENT_THREADS : SEGMENT_DATA, symbol->size,
                  symbol->alignment_log2);
  }
  for (uint32_t i = 1; i < link->object->sections.count; i++) {
    const Section *section = &link->object->sections.items[i];
    if (!(section->flags & SHF_ALLOC) || strcmp(section->name, ".eh_frame") == 0) continue;
    if (starts_with(section->name, ".ctors") || starts_with(section->name, ".dtors"))
      context_fail(link->module->context,
                   "%s: the JIT does not run the section %s; use .init_array or .fini_array",
                   link->module->name, section->name);
    link->sections[i] =
        reserve(link, segment_of(section), section_size(section), section->alignment_log2);
    if (section->flags & SHF_TLS && section->bytes.size)
      link->image->threads.stored = link->sizes[SEGMENT_THREADS];
    for (uint32_t k = 0; k < section->relocations.count; k++)
      plan_relocation(link, &section->relocations.items[k]);
  }
}

static void map(Link *link) {
  uint64_t size = link->alignment - link->page;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) size += align_up(link->sizes[i], link->alignment);
  if (size > INT32_MAX)
    context_fail(link->module->context, "%s: the JIT takes less than 2 GB of code and data",
                 link->module->name);
  if (size == 0) size = link->page;
  uint8_t *next = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (next == MAP_FAILED) context_fail(link->module->context, "not enough memory for code");
  link->image->mapping = next;
  link->image->size = size;
  next += -(uintptr_t)next % link->alignment;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) {
    link->starts[i] = next;
    next += align_up(link->sizes[i], link->alignment);
  }
}

/* `__start_NAME` and `__stop_NAME` are the ends of the section NAME, if there is one; else NULL. */
static uint8_t *section_end(const Link *link, const char *symbol) {
  bool is_stop = starts_with(symbol, "__stop_");
  if (!is_stop && !starts_with(symbol, "__start_")) return NULL;
  const char *name = strchr(symbol + 2, '_') + 1;
  uint32_t index = name_table_get(&link->object->section_names, name, strlen(name));
  if (!link->sections[index].exists) return NULL;
  uint64_t offset = is_stop ? section_size(&link->object->sections.items[index]) : 0;
  return address_of(link, link->sections[index]) + offset;
}

static uint8_t *find_in_process(const Link *link, SymbolId id) {
  const char *name = symbol_at(link->module, id)->name;
  const SymbolSpots *spots = &link->symbols[id];
  if (!spots->stand_in && strcmp(name, "__dso_handle") != 0)
    return libraries_find(link->request->libraries, name);
  link->image->uses_handle = true;
  if (!spots->stand_in) return link->request->handle;
  void *function = process_symbol(spots->stand_in->function);
  if (!function) return libraries_find(link->request->libraries, name);
  uint8_t *code = address_of(link, spots->bound_call);
  link->linker->write_bound_call(code, function, spots->stand_in->handle_index,
                                 link->request->handle);
  return code;
}

static uint8_t *resolve(const Link *link, SymbolId id) {
  const Symbol *symbol = symbol_at(link->module, id);
  if (strcmp(symbol->name, link->linker->thread_lookup) == 0) return (void *)threads_address;
  uint8_t *address = section_end(link, symbol->name);
  if (!address)
    address = symbol->thread_model ? process_symbol(symbol->name)
                                   : link->request->resolve(link->request->user, id);
  if (!address && !symbol->thread_model) address = find_in_process(link, id);
  if (!address && symbol->linkage != LINKAGE_WEAK)
    context_fail(link->module->context, "%s: the symbol @%s is not defined anywhere",
                 link->module->name, symbol->name);
  return address;
}

static void place_symbol(Link *link, SymbolId id) {
  const Definition *definition = &link->object->definitions.items[id];
  const SymbolSpots *spots = &link->symbols[id];
  uint8_t **address = &link->addresses[id];
  if (definition->section)
    *address = address_of(link, link->sections[definition->section]) + definition->offset;
  else if (spots->common.exists)
    *address = address_of(link, spots->common);
  else if (spots->used)
    *address = resolve(link, id);

  if (spots->slot.exists) memcpy(address_of(link, spots->slot), (void *)address, sizeof *address);
  if (spots->stub.exists)
    link->linker->write_stub(address_of(link, spots->stub), address_of(link, spots->slot));
  if (!spots->thread_index.exists) return;
  ThreadIndex index = {0};
  const char *name = symbol_at(link->module, id)->name;
  if (is_external(link, id))
    index.name = arena_string(link->request->arena, name, strlen(name));
  else
    index =
        (ThreadIndex){&link->image->threads, {(size_t)(*address - link->starts[SEGMENT_THREADS])}};
  memcpy(address_of(link, spots->thread_index), &index, sizeof index);
}

static void apply(const Link *link, uint8_t *section, const Relocation *relocation) {
  LinkKind kind = link->linker->classify(relocation->type);
  const SymbolSpots *spots = &link->symbols[relocation->symbol];
  const uint8_t *target = relocation->symbol
                              ? link->addresses[relocation->symbol]
                              : address_of(link, link->sections[relocation->section]);
  if (kind == LINK_SLOT32) target = address_of(link, spots->slot);
  if (kind == LINK_THREAD_INDEX32) target = address_of(link, spots->thread_index);
  if (kind == LINK_CALL32 && spots->stub.exists) target = address_of(link, spots->stub);

  uint8_t *field = section + relocation->offset;
  bool absolute = kind == LINK_ABSOLUTE64 || kind == LINK_ABSOLUTE32;
  uint64_t value =
      (uintptr_t)target + (uint64_t)relocation->addend - (absolute ? 0 : (uintptr_t)field);
  if (kind == LINK_ABSOLUTE64 || kind == LINK_RELATIVE64) {
    memcpy(field, &value, sizeof value);
    return;
  }
  uint32_t narrow = (uint32_t)value;
  if (absolute ? narrow != value : !fits_signed((int64_t)value, 32))
    context_fail(link->module->context, "%s: the address of %s does not fit in 32 bits",
                 link->module->name,
                 relocation->symbol ? symbol_at(link->module, relocation->symbol)->name
                                    : link->object->sections.items[relocation->section].name);
  memcpy(field, &narrow, sizeof narrow);
}

static void protect(const Link *link, Segment first, Segment end, int protection) {
  size_t size = (size_t)(link->starts[end] - link->starts[first]);
  if (size && mprotect(link->starts[first], size, protection) != 0)
    context_fail(link->module->context, "cannot protect compiled code: %s", strerror(errno));
}

uint8_t *const *image_link(Image *image, const LinkRequest *request) {
  const Object *object = request->object;
  const Module *module = object->module;
  Link link = {.image = image, .request = request, .object = object, .module = module};
  link.linker = module->target->encoder->linker;
  link.alignment = link.page = (uint64_t)sysconf(_SC_PAGESIZE);
  link.sections = ARENA_ZEROED(object->arena, Spot, object->sections.count);
  link.symbols = ARENA_ZEROED(object->arena, SymbolSpots, module->symbols.count);
  link.addresses = ARENA_ZEROED(object->arena, uint8_t *, module->symbols.count);
  REQUIRE(module->context, object->definitions.count >= module->symbols.count);

  plan(&link);
  Spot host_code = reserve(&link, SEGMENT_CODE, request->host_code_size, CODE_ALIGNMENT_LOG2);
  map(&link);
  image->data = link.starts[SEGMENT_DATA];
  image->host_code = address_of(&link, host_code);
  for (SymbolId id = 1; id < module->symbols.count; id++) place_symbol(&link, id);
  for (uint32_t i = 1; i < object->sections.count; i++) {
    const Section *section = &object->sections.items[i];
    if (!link.sections[i].exists || !section->bytes.size) continue;
    uint8_t *start = address_of(&link, link.sections[i]);
    memcpy(start, section->bytes.bytes, section->bytes.size);
    for (uint32_t k = 0; k < section->relocations.count; k++)
      apply(&link, start, &section->relocations.items[k]);
    initializers_add(&image->initializers, request->arena, section, start);
  }
  initializers_sort(&image->initializers);

  char *code = (char *)link.starts[SEGMENT_CODE];
  __builtin___clear_cache(code, code + link.sizes[SEGMENT_CODE]);
  protect(&link, SEGMENT_CODE, SEGMENT_CONSTANTS, PROT_READ | PROT_EXEC);
  protect(&link, SEGMENT_CONSTANTS, SEGMENT_DATA, PROT_READ);
  image->threads.initial = link.starts[SEGMENT_THREADS];
  image->threads.size = link.sizes[SEGMENT_THREADS];
  if (image->threads.size) threads_start(&image->threads, module->context);
  return link.addresses;
}

void image_free(Image *image) {
  threads_free(&image->threads);
  if (image->mapping) munmap(image->mapping, image->size);
  *image = (Image){0};
}
