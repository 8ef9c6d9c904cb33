/* Measures the commonest tokens eight bytes at a time, without a loop: most of a scanner's time
   goes to mispredicting where a token ends. The caller makes sure that there is text enough to
   read. */
#ifndef LDAG_LLVM_SCAN_H
#define LDAG_LLVM_SCAN_H

#include "core/llvm/lexer.h"
#include "core/support/bits.h"

#include <endian.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_MAX / 255 * (byte))

extern const bool name_bytes[256];

static inline bool is_digit(unsigned char byte) { return (unsigned)(byte - '0') < 10; }
static inline bool is_name_byte(unsigned char byte) { return name_bytes[byte]; }

static inline const char *skip_name(const char *at) {
  while (is_name_byte((unsigned char)*at)) at++;
  return at;
}

/* The first byte is the lowest. */
static inline uint64_t load_eight(const char *at) {
  uint64_t bytes;
  memcpy(&bytes, at, sizeof bytes);
  return le64toh(bytes);
}

/* How many bytes come before the first whose top bit is set; 8 if there is none. */
static inline unsigned bytes_before(uint64_t marks) {
  return trailing_zeros(marks & EACH_BYTE(0x80)) / 8;
}

static inline uint64_t first_bytes(uint64_t bytes, unsigned count) {
  return bytes & ~(UINT64_MAX << 4 * count << 4 * count);
}

/* Counts anything from `a` up as a letter, which is safe: only a keyword is accepted in the end. */
static inline unsigned count_letters(uint64_t bytes) {
  return bytes_before(~(bytes + EACH_BYTE(0x80 - 'a')));
}

static inline uint32_t keyword_slot(uint64_t head) {
  return (uint32_t)(head * 0x9e3779b97f4a7c15 >> 40) % KEYWORD_SLOTS;
}

/* The keyword that the letters here spell, if it is the first in its slot; else NULL. */
static inline const Keyword *scan_keyword(const Lexer *lexer, const char *at) {
  uint64_t head = load_eight(at), tail = 0;
  unsigned length = count_letters(head);
  head = first_bytes(head, length);
  if (length == 8) {
    tail = load_eight(at + 8);
    length += count_letters(tail);
    tail = first_bytes(tail, length - 8);
  }
  const Keyword *keyword = &lexer->keywords.items[lexer->keyword_slots[keyword_slot(head)]];
  return keyword->head == head && keyword->tail == tail && keyword->length == length ? keyword
                                                                                     : NULL;
}

/* Gives how many digits there are, if that is from one to seven; else 0. They are summed in pairs,
   then fours, then eights. */
static inline unsigned scan_few_digits(const char *at, uint64_t *value) {
  uint64_t digits = load_eight(at) ^ EACH_BYTE('0');
  unsigned length = bytes_before((digits + EACH_BYTE(0x80 - 10)) | digits);
  if (length - 1 > 6) return 0;
  digits <<= 64 - 8 * length;
  digits = (digits * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
  digits = (digits * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
  *value = digits * ((uint64_t)10000 << 32 | 1) >> 32;
  return length;
}

/* Goes past a `!dbg`, if one begins here and is spaced as LLVM does it. */
static inline const char *scan_location(const char *at, uint64_t *number) {
  if (memcmp(at, ", !dbg !", 8) != 0) return at;
  unsigned length = scan_few_digits(at + 8, number);
  return length ? at + 8 + length : at;
}

/* Skips the attachments that are spaced so and cannot be `!prof` or `!dbg`. */
static inline const char *skip_attachments(const char *at) {
  while (at[0] == ',' && at[1] == ' ' && at[2] == '!' && at[3] != 'p' &&
         (at[3] != 'd' || at[4] != 'b')) {
    const char *node = skip_name(at + 3);
    if (node[0] != ' ' || node[1] != '!' || !is_digit((unsigned char)node[2])) break;
    for (at = node + 3; is_digit((unsigned char)*at);) at++;
  }
  return at;
}

#endif
