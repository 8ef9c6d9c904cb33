/* Tells those who walk the stack about code in memory: the unwinder, gdb and perf. */
#ifndef LDAG_JIT_ANNOUNCE_H
#define LDAG_JIT_ANNOUNCE_H

#include "core/emit/object.h"

/* The functions of the C compiler's runtime that take unwind tables. All zeros is not loaded yet.
 */
typedef struct Unwinder {
  void (*add)(const void *table, void *record);
  void *(*remove)(const void *table);
} Unwinder;

/* `jit_code_entry`, from the chapter "JIT Compilation Interface" of gdb's manual. */
typedef struct DebuggerEntry {
  struct DebuggerEntry *next, *previous;
  const char *file;
  uint64_t file_size;
} DebuggerEntry;

/* All zeros is one that was never made. It must not move once it is. */
typedef struct Announcement {
  DebuggerEntry entry;
  void *(*remove_table)(const void *table);
  const void *table;
  void *record[8]; /* For the unwinder, which needs seven words at most. */
} Announcement;

/* The map has only names, so to show source lines it names each as if it were a function. */
typedef enum PerfMap { PERF_NOTHING, PERF_FUNCTIONS, PERF_LINES } PerfMap;

/* In these, `addresses` says where each of the object's sections lies, or has NULL. The unwind
   table ends in four zeros. `arena` lasts until `announcement_withdraw`, which is due even after a
   failure. */
void announce(Announcement *announcement, Unwinder *unwinder, const Object *object,
              uint8_t *const *addresses, Arena *arena);
/* Adds the functions to /tmp/perf-PID.map. perf cannot be told that they are gone. */
void announce_to_perf(const Object *object, uint8_t *const *addresses, PerfMap detail);
void announcement_withdraw(Announcement *announcement);

static inline bool is_unwind_table(const Section *section) {
  return strcmp(section->name, ".eh_frame") == 0;
}

#endif
