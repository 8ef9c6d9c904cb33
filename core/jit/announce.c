/* gdb reads a list of ELF files out of the process, and stops in an empty function to see it
   change. The names of both are fixed, and the list is the core's only global state. */
#include "core/jit/announce.h"
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { DEBUGGER_ADD = 1, DEBUGGER_REMOVE };

typedef struct DebuggerList {
  uint32_t version, action;
  DebuggerEntry *changed, *first;
} DebuggerList;

/* gdb sees only global names, which survive `strip` too. A program that links another JIT has them
   twice, so they are weak; one that loads another keeps the two lists apart. */
#define FOR_DEBUGGER __attribute__((weak, visibility("protected")))

FOR_DEBUGGER DebuggerList debugger_list __asm__("__jit_debug_descriptor") = {.version = 1};
FOR_DEBUGGER NEVER_INLINE void debugger_stop(void) __asm__("__jit_debug_register_code");
void debugger_stop(void) { __asm__ volatile("" ::: "memory"); }

static pthread_mutex_t debugger_lock = PTHREAD_MUTEX_INITIALIZER;

static void tell_debugger(DebuggerEntry *entry, uint32_t action) {
  pthread_mutex_lock(&debugger_lock);
  if (action == DEBUGGER_ADD) {
    entry->next = debugger_list.first;
    if (entry->next) entry->next->previous = entry;
    debugger_list.first = entry;
  } else {
    if (entry->next) entry->next->previous = entry->previous;
    if (entry->previous)
      entry->previous->next = entry->next;
    else
      debugger_list.first = entry->next;
  }
  debugger_list.changed = entry;
  debugger_list.action = action;
  debugger_stop();
  pthread_mutex_unlock(&debugger_lock);
}

/* The object with its sections at their addresses. gdb reads their bytes from the process, but for
   the unwind table's. It relocates sections that are not loaded, such as line tables, itself. */
static Buffer file_for_debugger(const Object *object, uint8_t *const *addresses) {
  Object placed = *object;
  placed.sections.items =
      arena_copy(object->arena, object->sections.items, object->sections.count * sizeof(Section));
  for (uint32_t i = 1; i < placed.sections.count; i++) {
    Section *section = &placed.sections.items[i];
    if (!addresses[i]) continue;
    section->relocations.count = 0;
    if (is_unwind_table(section)) {
      section->bytes.bytes = (char *)addresses[i];
    } else {
      section->type = SHT_NOBITS;
      section->zeros = section_size(section);
      section->bytes = (Buffer){0};
    }
  }
  Buffer file = {.arena = object->arena};
  object_write_elf(&placed, &file);
  /* Sections keep their numbers in the file. */
  Elf64_Shdr *headers = (Elf64_Shdr *)(file.bytes + ((const Elf64_Ehdr *)file.bytes)->e_shoff);
  for (uint32_t i = 1; i < placed.sections.count; i++) headers[i].sh_addr = (uintptr_t)addresses[i];
  return file;
}

/* The C library loads this same runtime for `backtrace` and `pthread_exit`. A system without it has
   nothing that could unwind. */
static bool load_unwinder(Unwinder *unwinder) {
  if (unwinder->add) return true;
  void *runtime = dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!runtime) return false;
  unwinder->add = (void (*)(const void *, void *))dlsym(runtime, "__register_frame_info");
  unwinder->remove = (void *(*)(const void *))dlsym(runtime, "__deregister_frame_info");
  dlclose(runtime);
  return unwinder->add;
}

void announce(Announcement *announcement, Unwinder *unwinder, const Object *object,
              uint8_t *const *addresses, Arena *arena) {
  Buffer file = file_for_debugger(object, addresses);
  announcement->entry =
      (DebuggerEntry){.file = arena_copy(arena, file.bytes, file.size), .file_size = file.size};
  tell_debugger(&announcement->entry, DEBUGGER_ADD);

  for (uint32_t i = 1; i < object->sections.count; i++)
    if (is_unwind_table(&object->sections.items[i])) announcement->table = addresses[i];
  if (!announcement->table || !load_unwinder(unwinder)) return;
  unwinder->add(announcement->table, (void *)announcement->record);
  announcement->remove_table = unwinder->remove;
}

void announcement_withdraw(Announcement *announcement) {
  if (announcement->remove_table) announcement->remove_table(announcement->table);
  if (announcement->entry.file) tell_debugger(&announcement->entry, DEBUGGER_REMOVE);
  *announcement = (Announcement){0};
}

static void put_within_line(Buffer *lines, const char *text) {
  for (; *text; text++) buffer_byte(lines, *text == '\n' ? ' ' : (uint8_t)*text);
}

static void list_for_perf(Buffer *lines, uintptr_t start, const char *name, LineRun run) {
  buffer_format(lines, "%" PRIxPTR " %x ", start + run.offset, run.size);
  put_within_line(lines, name);
  if (run.line) {
    buffer_byte(lines, ' ');
    put_within_line(lines, run.file);
    buffer_format(lines, ":%u", run.line);
  }
  buffer_byte(lines, '\n');
}

/* The format is in tools/perf/Documentation/jit-interface.txt of Linux. */
void announce_to_perf(const Object *object, uint8_t *const *addresses, PerfMap detail) {
  const Module *module = object->module;
  Buffer lines = {.arena = object->arena};
  for (SymbolId id = 1; id < module->symbols.count; id++) {
    const Symbol *symbol = symbol_at(module, id);
    const Definition *definition = &object->definitions.items[id];
    if (symbol->kind != SYMBOL_FUNCTION || !definition->section) continue;
    uintptr_t start = (uintptr_t)addresses[definition->section] + definition->offset;
    uint32_t count = detail == PERF_LINES ? definition->line_count : 0;
    for (uint32_t index = 0; index < count; index++)
      list_for_perf(&lines, start, symbol->name, definition->lines[index]);
    if (!count)
      list_for_perf(&lines, start, symbol->name, (LineRun){.size = (uint32_t)definition->size});
  }
  char path[sizeof "/tmp/perf-2147483647.map"];
  (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
  int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  errno = file < 0 ? errno : ENOSPC;
  bool written = file >= 0 && write(file, lines.bytes, lines.size) == (ssize_t)lines.size;
  int error = errno;
  if (file >= 0) close(file);
  if (!written) context_fail(module->context, "%s: %s", path, strerror(error));
}
