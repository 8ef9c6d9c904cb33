/* The linker. One walk over the relocations finds the slots and stubs that are needed; then the
   memory is allotted, its draft is filled and patched, and it is published. */
#include "core/jit/image.h"
#include "core/emit/emitter.h"
#include "core/jit/patch.h"
#include "core/support/bits.h"
#include <elf.h>
#include <errno.h>
#include <unistd.h>

/* What each thread's variables start as is laid out by itself, and then put among the constants. */
enum { SEGMENT_THREADS = SEGMENT_COUNT };

enum { WORD_ALIGNMENT_LOG2 = 3, TABLE_END_BYTES = 4 };

/* All zeros is nowhere. */
typedef struct Spot {
  bool exists;
  unsigned segment;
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
  Spot common, slot, stub, thread_index;
  Spot bound_call, bound_slots; /* Of a stand-in. The slots have its function and the handle. */
  Spot entry, entry_slot;       /* Of a replaceable function. */
  const StandIn *stand_in;
  bool used;
} SymbolSpots;

typedef struct Link {
  Image *image;
  const LinkRequest *request;
  const Object *object;
  const Module *module;
  const Encoder *encoder;
  const JitRules *rules;
  Extent extents[SEGMENT_THREADS + 1];
  Spot *sections;
  SymbolSpots *symbols;
  Binding *bindings;
} Link;

void image_check_target(const Module *module) {
  const Target *target = module->target;
  if (!target->is_host || module->big_endian != target->tables->big_endian)
    context_fail(module->context, "%s: code for %s cannot run on this host", module->name,
                 target->tables->name);
  if (!target->encoder->jit)
    context_fail(module->context, "%s: %s has no JIT", module->name, target->tables->name);
}

static Spot reserve_aligned(Link *link, unsigned segment, uint64_t size, uint64_t alignment) {
  Extent *extent = &link->extents[segment];
  if (size > INT32_MAX || alignment > INT32_MAX) size = alignment = (uint64_t)INT32_MAX + 1;
  if (alignment > extent->alignment) extent->alignment = alignment;
  Spot spot = {true, segment, align_up(extent->size, alignment)};
  extent->size = spot.offset + size;
  return spot;
}

static Spot reserve(Link *link, unsigned segment, uint64_t size, unsigned alignment_log2) {
  return reserve_aligned(link, segment, size, (uint64_t)1 << alignment_log2);
}

static uint8_t *address_of(const Link *link, Spot spot) {
  return link->extents[spot.segment].start + spot.offset;
}

static uint8_t *draft_of(const Link *link, Spot spot) {
  return link->extents[spot.segment].draft + spot.offset;
}

static bool is_external(const Link *link, SymbolId symbol) {
  return symbol &&
         (link->bindings[symbol].is_given || (!link->object->definitions.items[symbol].section &&
                                              !link->symbols[symbol].common.exists));
}

static void plan_stand_in(Link *link, SymbolId id) {
  for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
    if (strcmp(symbol_at(link->module, id)->name, stand_ins[i].name) != 0) continue;
    link->symbols[id].stand_in = &stand_ins[i];
    unsigned size = link->rules->load_argument[stand_ins[i].handle_index].size;
    link->symbols[id].bound_call =
        reserve(link, SEGMENT_CODE, size + link->rules->stub.size, WORD_ALIGNMENT_LOG2);
    link->symbols[id].bound_slots =
        reserve(link, SEGMENT_CONSTANTS, 2 * sizeof(void *), WORD_ALIGNMENT_LOG2);
  }
}

static const RelocationForm *form_of(const Link *link, const Relocation *relocation) {
  uint32_t type = relocation->type & ~(uint32_t)RELOCATION_ANCHORED;
  const RelocationForm *form = patch_form(link->encoder, type);
  if (!form)
    context_fail(link->module->context, "%s: the JIT cannot apply a relocation of the type %u",
                 link->module->name, type);
  return form;
}

static void plan_relocation(Link *link, const Relocation *relocation) {
  RelocationAim aim = form_of(link, relocation)->aim;
  SymbolSpots *spots = &link->symbols[relocation->symbol];
  REQUIRE(link->module->context,
          relocation->symbol || (aim != AIM_SLOT && aim != AIM_THREAD_INDEX));
  if (!spots->used && is_external(link, relocation->symbol))
    plan_stand_in(link, relocation->symbol);
  spots->used = true;
  bool needs_stub = aim == AIM_CALLEE && is_external(link, relocation->symbol);
  if (needs_stub && !spots->stub.exists)
    spots->stub = reserve(link, SEGMENT_CODE, link->rules->stub.size, WORD_ALIGNMENT_LOG2);
  if ((needs_stub || aim == AIM_SLOT) && !spots->slot.exists)
    spots->slot = reserve(link, SEGMENT_CONSTANTS, sizeof(void *), WORD_ALIGNMENT_LOG2);
  if (aim == AIM_THREAD_INDEX && !spots->thread_index.exists)
    spots->thread_index =
        reserve(link, SEGMENT_CONSTANTS, sizeof(ThreadIndex), WORD_ALIGNMENT_LOG2);
}

/* What is writable only so that a loader can relocate it. */
static bool is_relocated_constant(const Section *section) {
  return starts_with(section->name, ".data.rel.ro") || section->type == SHT_INIT_ARRAY ||
         section->type == SHT_FINI_ARRAY || section->type == SHT_PREINIT_ARRAY;
}

/* The unwind table lies with the code, so that a module without constants writes one page. */
static unsigned segment_of(const Section *section) {
  if (section->flags & SHF_TLS) return SEGMENT_THREADS;
  if (section->flags & SHF_EXECINSTR || is_unwind_table(section)) return SEGMENT_CODE;
  return section->flags & SHF_WRITE && !is_relocated_constant(section) ? SEGMENT_DATA
                                                                       : SEGMENT_CONSTANTS;
}

static void plan(Link *link) {
  for (SymbolId id = 1; id < link->module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(link->module, id);
    if (link->bindings[id].is_replaceable) {
      link->symbols[id].entry =
          reserve(link, SEGMENT_CODE, link->rules->stub.size, WORD_ALIGNMENT_LOG2);
      link->symbols[id].entry_slot =
          reserve(link, SEGMENT_DATA, sizeof(void *), WORD_ALIGNMENT_LOG2);
    }
    if (symbol->linkage == LINKAGE_COMMON && !link->bindings[id].is_given && is_external(link, id))
      link->symbols[id].common =
          reserve(link, symbol->thread_model ? SEGMENT_THREADS : SEGMENT_DATA, symbol->size,
                  symbol->alignment_log2);
  }
  for (uint32_t i = 1; i < link->object->sections.count; i++) {
    const Section *section = &link->object->sections.items[i];
    if (!(section->flags & SHF_ALLOC)) continue;
    if (starts_with(section->name, ".ctors") || starts_with(section->name, ".dtors"))
      context_fail(link->module->context,
                   "%s: the JIT does not run the section %s; use .init_array or .fini_array",
                   link->module->name, section->name);
    uint64_t size = section_size(section) + (is_unwind_table(section) ? TABLE_END_BYTES : 0);
    link->sections[i] = reserve(link, segment_of(section), size, section->alignment_log2);
    if (section->flags & SHF_TLS && section->bytes.size)
      link->image->threads.stored = link->extents[SEGMENT_THREADS].size;
    for (uint32_t k = 0; k < section->relocations.count; k++)
      plan_relocation(link, &section->relocations.items[k]);
  }
}

static void allot(Link *link) {
  Context *context = link->module->context;
  Extent *threads = &link->extents[SEGMENT_THREADS];
  uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), alignment = page, size = 0;
  if (threads->alignment > page)
    context_fail(context, "%s: the JIT aligns a thread-local to a page at most",
                 link->module->name);
  Spot initial = reserve_aligned(link, SEGMENT_CONSTANTS, threads->size, 1);
  for (Segment i = 0; i < SEGMENT_COUNT; i++)
    if (link->extents[i].alignment > alignment) alignment = link->extents[i].alignment;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) size += align_up(link->extents[i].size, alignment);
  if (size + alignment - page > INT32_MAX)
    context_fail(context, "%s: the JIT takes less than 2 GB of code and data", link->module->name);

  Allotment *memory = &link->image->memory;
  memcpy(memory->extents, link->extents, sizeof memory->extents);
  if (!pages_allot(&link->request->jit->pages, memory))
    context_fail(context, "not enough memory for code");
  memcpy(link->extents, memory->extents, sizeof memory->extents);
  threads->start = address_of(link, initial);
  if (threads->size) threads->draft = draft_of(link, initial);
  link->image->threads.initial = threads->start;
  link->image->threads.size = threads->size;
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

static void write_thunk(const Link *link, const Thunk *thunk, Spot code, Spot slot) {
  if (!patch_write_thunk(link->encoder, thunk, draft_of(link, code), address_of(link, code),
                         address_of(link, slot)))
    context_fail(link->module->context, "%s: a stub does not reach its slot", link->module->name);
}

static void write_slot(const Link *link, Spot slot, Spot stub, const void *target) {
  memcpy(draft_of(link, slot), (const void *)&target, sizeof target);
  if (stub.exists) write_thunk(link, &link->rules->stub, stub, slot);
}

static void write_bound_call(const Link *link, const SymbolSpots *spots, const void *function) {
  const Thunk *load = &link->rules->load_argument[spots->stand_in->handle_index];
  Spot stub = spots->bound_call, handle = spots->bound_slots;
  stub.offset += load->size;
  handle.offset += sizeof(void *);
  write_slot(link, handle, (Spot){0}, link->request->handle);
  write_thunk(link, load, spots->bound_call, handle);
  write_slot(link, spots->bound_slots, stub, function);
}

static uint8_t *base_of(const Link *link) { return link->extents[SEGMENT_CODE].start; }

static uint8_t *find_in_process(const Link *link, SymbolId id) {
  const char *name = symbol_at(link->module, id)->name;
  const SymbolSpots *spots = &link->symbols[id];
  if (!spots->stand_in && strcmp(name, "__dso_handle") != 0)
    return libraries_find(link->request->libraries, name);
  link->image->uses_handle = true;
  if (!spots->stand_in) return link->request->handle;
  void *function = process_symbol(spots->stand_in->function);
  if (!function) return libraries_find(link->request->libraries, name);
  write_bound_call(link, spots, function);
  return address_of(link, spots->bound_call);
}

static uint8_t *resolve(const Link *link, SymbolId id) {
  const Symbol *symbol = symbol_at(link->module, id);
  if (strcmp(symbol->name, link->rules->thread_lookup) == 0) return (void *)threads_address;
  const char *base = link->rules->base_symbol;
  if (base && strcmp(symbol->name, base) == 0) return base_of(link);
  uint8_t *address = section_end(link, symbol->name);
  if (!address && link->bindings[id].is_given)
    address = link->bindings[id].address;
  else if (!address)
    address = symbol->thread_model ? process_symbol(symbol->name) : find_in_process(link, id);
  if (!address && symbol->linkage != LINKAGE_WEAK)
    context_fail(link->module->context, "%s: the symbol @%s is not defined anywhere",
                 link->module->name, symbol->name);
  return address;
}

static void place_symbol(Link *link, SymbolId id) {
  const Symbol *symbol = symbol_at(link->module, id);
  const Definition *definition = &link->object->definitions.items[id];
  const SymbolSpots *spots = &link->symbols[id];
  Binding *binding = &link->bindings[id];
  Spot home = definition->section ? link->sections[definition->section] : spots->common;
  if (home.exists) binding->own = address_of(link, home) + definition->offset;
  if (binding->is_replaceable) {
    write_slot(link, spots->entry_slot, spots->entry, binding->own);
    binding->address = address_of(link, spots->entry);
    binding->slot = (void **)address_of(link, spots->entry_slot);
  } else if (!is_external(link, id)) {
    binding->address = binding->own;
    if (home.segment == SEGMENT_THREADS) binding->threads = &link->image->threads;
  } else if (spots->used) {
    binding->address = resolve(link, id);
  }

  if (spots->slot.exists) write_slot(link, spots->slot, spots->stub, binding->address);
  if (!spots->thread_index.exists) return;
  ThreadIndex index = {.storage = binding->threads};
  if (index.storage)
    index.offset = (size_t)(binding->address - index.storage->initial);
  else
    index.name = arena_string(link->request->arena, symbol->name, strlen(symbol->name));
  memcpy(draft_of(link, spots->thread_index), &index, sizeof index);
}

/* The relocation of a section at that offset. Those of code are in order. */
static const Relocation *relocation_at(const Link *link, uint32_t section, uint64_t offset) {
  const Section *code = &link->object->sections.items[section];
  const Relocation *items = code->relocations.items;
  uint32_t low = 0;
  for (uint32_t high = code->relocations.count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (items[middle].offset < offset)
      low = middle + 1;
    else
      high = middle;
  }
  REQUIRE(link->module->context, low < code->relocations.count && items[low].offset == offset);
  return &items[low];
}

static uint64_t value_of(const Link *link, Spot section, const Relocation *relocation) {
  if (relocation->type & RELOCATION_ANCHORED)
    relocation = relocation_at(link, relocation->section, (uint64_t)relocation->addend);
  const RelocationForm *form = form_of(link, relocation);
  const SymbolSpots *spots = &link->symbols[relocation->symbol];
  const uint8_t *target = relocation->symbol
                              ? link->bindings[relocation->symbol].address
                              : address_of(link, link->sections[relocation->section]);
  if (form->aim == AIM_SLOT) target = address_of(link, spots->slot);
  if (form->aim == AIM_THREAD_INDEX) target = address_of(link, spots->thread_index);
  if (form->aim == AIM_CALLEE && spots->stub.exists) target = address_of(link, spots->stub);
  return patch_value(form, (uintptr_t)target + (uint64_t)relocation->addend,
                     (uintptr_t)address_of(link, section) + relocation->offset,
                     (uintptr_t)base_of(link));
}

static void apply(const Link *link, Spot section, const Relocation *relocation) {
  const RelocationForm *form = form_of(link, relocation);
  if (form->aim == AIM_NOTHING || patch_apply(form, draft_of(link, section) + relocation->offset,
                                              value_of(link, section, relocation)))
    return;
  context_fail(link->module->context, "%s: the address of %s does not fit in %u bits",
               link->module->name,
               relocation->symbol ? symbol_at(link->module, relocation->symbol)->name
                                  : link->object->sections.items[relocation->section].name,
               bit_length((uint64_t)(form->field.maximum - form->field.minimum)));
}

/* Gives the address of each section. */
static uint8_t *const *fill(Link *link) {
  const Object *object = link->object;
  for (SymbolId id = 1; id < link->module->symbols.count; id++) place_symbol(link, id);
  uint8_t **addresses = ARENA_ZEROED(object->arena, uint8_t *, object->sections.count);
  for (uint32_t i = 1; i < object->sections.count; i++) {
    const Section *section = &object->sections.items[i];
    if (!link->sections[i].exists) continue;
    addresses[i] = address_of(link, link->sections[i]);
    if (!section->bytes.size) continue;
    uint8_t *draft = draft_of(link, link->sections[i]);
    memcpy(draft, section->bytes.bytes, section->bytes.size);
    for (uint32_t k = 0; k < section->relocations.count; k++)
      apply(link, link->sections[i], &section->relocations.items[k]);
    initializers_add(&link->image->initializers, link->request->arena, section, draft);
  }
  initializers_sort(&link->image->initializers);
  return addresses;
}

void image_link(Image *image, const LinkRequest *request) {
  const Object *object = request->object;
  const Module *module = object->module;
  Link link = {.image = image, .request = request, .object = object, .module = module};
  link.encoder = module->target->encoder;
  link.rules = link.encoder->jit;
  link.sections = ARENA_ZEROED(object->arena, Spot, object->sections.count);
  link.symbols = ARENA_ZEROED(object->arena, SymbolSpots, module->symbols.count);
  link.bindings = request->bindings;
  REQUIRE(module->context, object->definitions.count >= module->symbols.count);

  plan(&link);
  allot(&link);
  uint8_t *const *addresses = fill(&link);
  if (!pages_publish(&image->memory))
    context_fail(module->context, "cannot protect compiled code: %s", strerror(errno));
  if (image->threads.size) threads_start(&image->threads, module->context);
  announce(&image->announcement, &request->jit->unwinder, object, addresses, request->arena);
  if (!request->perf_map) return;
  announce_to_perf(object, addresses, request->perf_map);
  pages_retire_addresses(&image->memory);
}

void image_free(Image *image) {
  announcement_withdraw(&image->announcement);
  threads_free(&image->threads);
  pages_release(&image->memory);
  *image = (Image){0};
}
