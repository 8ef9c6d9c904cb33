#include "core/support/context.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *context_standard_allocator(void *user, void *block, size_t old_size, size_t new_size) {
  (void)user, (void)old_size;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

void context_init(Context *context, Allocator allocator, void *user) {
  context->allocator = allocator ? allocator : context_standard_allocator;
  context->allocator_user = user;
  context->recovery = NULL;
  context->message[0] = 0;
}

bool context_protect(Context *context, void (*work)(void *data), void *data) {
  jmp_buf recovery;
  jmp_buf *outer = context->recovery;
  context->recovery = &recovery;
  if (setjmp(recovery)) {
    context->recovery = outer;
    return false;
  }
  work(data);
  context->recovery = outer;
  return true;
}

void context_fail(Context *context, const char *format, ...) {
  char message[sizeof context->message];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(context->message, message, strlen(message) + 1);
  longjmp(*context->recovery, 1);
}

void context_warn(Context *context, const char *format, ...) {
  if (!context->warn) return;
  char line[sizeof context->message];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  context->warn(context->warn_user, line, strlen(line));
}
