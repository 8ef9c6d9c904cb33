/* Arithmetic on the low bits of a word. Widths run from 0 to 64 unless stated. */
#ifndef LDAG_SUPPORT_BITS_H
#define LDAG_SUPPORT_BITS_H

#include <stdbool.h>
#include <stdint.h>

/* Any width above 64 gives all ones. */
static inline uint64_t low_mask(unsigned bits) {
  return bits >= 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
}

/* `bits` is at least 1. */
static inline int64_t sign_extend(uint64_t value, unsigned bits) {
  return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline bool fits_signed(int64_t value, unsigned bits) {
  return sign_extend((uint64_t)value, bits) == value;
}

static inline bool is_power_of_two(uint64_t value) { return value && !(value & (value - 1)); }

static inline unsigned trailing_zeros(uint64_t value) {
  return value ? (unsigned)__builtin_ctzll(value) : 64;
}

/* How many bits the value needs. */
static inline unsigned bit_length(uint64_t value) {
  return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

#endif
