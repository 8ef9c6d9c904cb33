/* Growing bytes or text. */
#ifndef LDAG_SUPPORT_BUFFER_H
#define LDAG_SUPPORT_BUFFER_H

#include "core/support/arena.h"
#include <stdarg.h>
#include <string.h>

/* `(Buffer){.arena = arena}` is an empty one. */
typedef struct Buffer {
  Arena *arena;
  char *bytes;
  size_t size, capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t more);

/* Room for `more` bytes at the end; the caller adds what it writes to `size`. */
static inline char *buffer_reserve(Buffer *buffer, size_t more) {
  if (UNLIKELY(buffer->capacity - buffer->size <= more)) buffer_grow(buffer, more);
  return buffer->bytes + buffer->size;
}

static inline void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
  if (size) memcpy(buffer_reserve(buffer, size), bytes, size);
  buffer->size += size;
}

static inline void buffer_byte(Buffer *buffer, unsigned byte) {
  *buffer_reserve(buffer, 1) = (char)byte;
  buffer->size++;
}

static inline void buffer_text(Buffer *buffer, const char *text) {
  buffer_append(buffer, text, strlen(text));
}

static inline bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The low `size` bytes of `value`, least significant first. */
void buffer_integer(Buffer *buffer, uint64_t value, unsigned size);
/* DWARF's LEB128: seven bits a byte, the least significant first. */
static inline void buffer_unsigned(Buffer *buffer, uint64_t value) {
  for (; value >= 0x80; value >>= 7) buffer_byte(buffer, (value & 0x7f) | 0x80);
  buffer_byte(buffer, (unsigned)value);
}
static inline void buffer_signed(Buffer *buffer, int64_t value) {
  for (; value < -0x40 || value >= 0x40; value >>= 7) buffer_byte(buffer, (value & 0x7f) | 0x80);
  buffer_byte(buffer, value & 0x7f);
}
void buffer_fill(Buffer *buffer, unsigned byte, size_t count);
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_format_list(Buffer *buffer, const char *format, va_list arguments);
/* The contents with a terminating zero, which `size` does not count. */
const char *buffer_string(Buffer *buffer);

#endif
