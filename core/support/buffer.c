#include "core/support/buffer.h"
#include <stdio.h>

void buffer_grow(Buffer *buffer, size_t more) {
  if (more > SIZE_MAX / 8) context_fail(buffer->arena->context, "not enough memory");
  size_t capacity = 2 * buffer->capacity + 64;
  if (capacity <= buffer->size + more) capacity = buffer->size + more + 1;
  buffer->bytes = arena_grow(buffer->arena, buffer->bytes, buffer->capacity, capacity);
  buffer->capacity = capacity;
}

void buffer_integer(Buffer *buffer, uint64_t value, unsigned size) {
  uint8_t *bytes = (uint8_t *)buffer_reserve(buffer, 8);
  for (unsigned i = 0; i < 8; i++) bytes[i] = (uint8_t)(value >> 8 * i);
  buffer->size += size;
}

void buffer_fill(Buffer *buffer, unsigned byte, size_t count) {
  memset(buffer_reserve(buffer, count), (int)byte, count);
  buffer->size += count;
}

void buffer_format_list(Buffer *buffer, const char *format, va_list arguments) {
  va_list again;
  char *end = buffer_reserve(buffer, 80);
  size_t room = buffer->capacity - buffer->size;
  va_copy(again, arguments);
  int length = vsnprintf(end, room, format, again);
  va_end(again);
  if (length < 0) context_fail(buffer->arena->context, "the text is too long");
  if ((size_t)length >= room)
    (void)vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, arguments);
  buffer->size += (size_t)length;
}

void buffer_format(Buffer *buffer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  buffer_format_list(buffer, format, arguments);
  va_end(arguments);
}

const char *buffer_string(Buffer *buffer) {
  *buffer_reserve(buffer, 0) = 0;
  return buffer->bytes;
}
