/* Where memory comes from, and where a failure goes.

   Any function of the core may fail. It then unwinds to the innermost `context_protect`, so all
   memory lives in arenas that something longer-lived owns, and nothing leaks on the way. */
#ifndef LDAG_SUPPORT_CONTEXT_H
#define LDAG_SUPPORT_CONTEXT_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__extension__ typedef __int128 Int128;
__extension__ typedef unsigned __int128 Unsigned128;

/* The contract of `lua_Alloc`: a new size of 0 frees, and NULL means no memory. */
typedef void *(*Allocator)(void *user, void *block, size_t old_size, size_t new_size);

typedef struct Context {
  Allocator allocator;
  void *allocator_user;
  void (*warn)(void *user, const char *line, size_t size); /* Or NULL. */
  void *warn_user;
  struct TargetSet *targets; /* Of the back end that it belongs to, or NULL. */
  jmp_buf *recovery;
  char message[2048];
} Context;

/* The C library's. */
void *context_standard_allocator(void *user, void *block, size_t old_size, size_t new_size);
/* A NULL allocator stands for that. */
void context_init(Context *context, Allocator allocator, void *user);

/* Runs `work`. Returns false if it failed; `context->message` then says why. Calls may nest. */
bool context_protect(Context *context, void (*work)(void *data), void *data);

/* The arguments may point into `context->message`, to add to a caught failure. */
_Noreturn void context_fail(Context *context, const char *format, ...) PRINTF_LIKE(2);

/* Gives the host one line, and goes on. */
void context_warn(Context *context, const char *format, ...) PRINTF_LIKE(2);

/* An invariant of ldag itself. It fails like bad input, since the host's process must go on. */
#define REQUIRE(context, condition)                                                                \
  (LIKELY(condition)                                                                               \
       ? (void)0                                                                                   \
       : context_fail(context, "internal error at %s:%d: %s", __FILE__, __LINE__, #condition))

#endif
