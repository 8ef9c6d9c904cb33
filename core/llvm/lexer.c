/* A hand-written scanner. The zero byte after the text ends every loop, so none tests a bound.
   `lexer_advance` takes the commonest tokens through scan.h, and leaves the rest to `scan_any`. */
#include "core/llvm/scan.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_SPELLING = 60, LOOKAHEAD = 32 };

/* clang-format off */
const bool name_bytes[256] = {
  ['$'] = 1, ['-'] = 1, 1, ['0'] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, ['_'] = 1,
  ['A'] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
  ['a'] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
/* clang-format on */

static int hexadecimal_digit(unsigned char byte) {
  if (is_digit(byte)) return byte - '0';
  return (unsigned)((byte | 32) - 'a') < 6 ? (byte | 32) - 'a' + 10 : -1;
}

typedef struct Message {
  char place[48], text[1024];
} Message;

static void compose(Message *message, const Lexer *lexer, const char *position, const char *format,
                    va_list arguments) {
  size_t line = 1;
  const char *line_start = lexer->text, *newline;
  while ((newline = memchr(line_start, '\n', (size_t)(position - line_start)))) {
    line++;
    line_start = newline + 1;
  }
  (void)snprintf(message->place, sizeof message->place, "%zu:%zu", line,
                 (size_t)(position - line_start) + 1);
  (void)vsnprintf(message->text, sizeof message->text, format, arguments);
}

void lexer_warn(const Lexer *lexer, const char *position, const char *format, ...) {
  Message message;
  va_list arguments;
  va_start(arguments, format);
  compose(&message, lexer, position, format, arguments);
  va_end(arguments);
  context_warn(lexer->arena->context, "%s:%s: warning: %s", lexer->file_name, message.place,
               message.text);
}

void lexer_fail(const Lexer *lexer, const char *position, const char *format, ...) {
  Message message;
  va_list arguments;
  va_start(arguments, format);
  compose(&message, lexer, position, format, arguments);
  va_end(arguments);
  context_fail(lexer->arena->context, "%s:%s: %s", lexer->file_name, message.place, message.text);
}

const char *lexer_spelling(Lexer *lexer, const char *position) {
  if (position == lexer->end) return "the end of the file";
  const char *end = position + 1;
  if (is_name_byte((unsigned char)*position) || strchr("%@!#+", *position)) end = skip_name(end);
  if (*position == '"' || (*end == '"' && end == position + 1)) {
    end += *position != '"';
    while (*end != '"' && (unsigned char)*end >= ' ') end++;
    end += *end == '"';
  }
  size_t length = (size_t)(end - position);
  return arena_string(lexer->arena, position,
                      length < LONGEST_SPELLING ? length : LONGEST_SPELLING);
}

bool token_spells(const Token *token, const char *text) {
  return strlen(text) == token->length && memcmp(token->text, text, token->length) == 0;
}

void lexer_init(Lexer *lexer, Arena *arena, const char *file_name, const char *text, size_t size) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  *lexer = (Lexer){.text = text, .end = text + size, .file_name = file_name, .arena = arena};
  if (strncmp(text, byte_order_mark, 3) == 0) lexer->text += 3;
  lexer->at = (LexerState){.next = lexer->text, .line_start = lexer->text, .line = 1};
  lexer->searched_line_end = text;
  lexer->fast_end = size > LOOKAHEAD ? lexer->end - LOOKAHEAD : text;
  LIST_PUSH(arena, lexer->keywords, (Keyword){.length = UINT16_MAX}); /* Matches nothing. */
}

static uint64_t load_some(const char *at, size_t count) {
  char padded[8] = {0};
  memcpy(padded, at, count < 8 ? count : 8);
  return load_eight(padded);
}

void lexer_add_keywords(Lexer *lexer, const char *words, unsigned kind, uint32_t value) {
  while (*words) {
    size_t length = strcspn(words, " ,");
    Keyword keyword = {load_some(words, length),
                       length > 8 ? load_some(words + 8, length - 8) : 0,
                       words,
                       (uint16_t)length,
                       (uint16_t)kind,
                       value};
    LIST_PUSH(lexer->arena, lexer->keywords, keyword);
    uint32_t slot = keyword_slot(keyword.head);
    while (lexer->keyword_slots[slot]) slot = (slot + 1) % KEYWORD_SLOTS;
    lexer->keyword_slots[slot] = (uint16_t)(lexer->keywords.count - 1);
    words += length + (words[length] != 0);
  }
}

static void classify_word(const Lexer *lexer, Token *token) {
  for (uint32_t slot = keyword_slot(load_some(token->text, token->length));
       lexer->keyword_slots[slot]; slot = (slot + 1) % KEYWORD_SLOTS) {
    const Keyword *keyword = &lexer->keywords.items[lexer->keyword_slots[slot]];
    if (keyword->length == token->length &&
        memcmp(keyword->text, token->text, token->length) == 0) {
      token->kind = keyword->kind;
      token->value = keyword->value;
      return;
    }
  }
  token->kind = TOKEN_WORD;
}

static void count_lines(Lexer *lexer, const char *from, const char *to) {
  while ((from = memchr(from, '\n', (size_t)(to - from)))) {
    lexer->at.line++;
    lexer->at.line_start = ++from;
  }
}

static void decode_escapes(Lexer *lexer, Token *token) {
  char *decoded = arena_allocate(lexer->arena, token->length);
  const unsigned char *at = (const unsigned char *)token->text, *end = at + token->length;
  size_t length = 0;
  while (at < end) {
    int byte = *at++;
    if (byte == '\\' && *at == '\\') {
      at++;
    } else if (byte == '\\' && hexadecimal_digit(at[0]) >= 0 && hexadecimal_digit(at[1]) >= 0) {
      byte = hexadecimal_digit(at[0]) * 16 + hexadecimal_digit(at[1]);
      at += 2;
    }
    decoded[length++] = (char)byte;
  }
  token->text = decoded;
  token->length = length;
}

/* Each `scan_` function fills the token and returns where the next may begin. */
static const char *scan_string(Lexer *lexer, const char *quote) {
  Token *token = &lexer->at.token;
  const char *end = memchr(quote + 1, '"', (size_t)(lexer->end - quote - 1));
  if (!end) lexer_fail(lexer, quote, "this string has no closing quote");
  count_lines(lexer, quote, end);
  token->numbered = false;
  token->text = quote + 1;
  token->length = (size_t)(end - quote - 1);
  if (memchr(token->text, '\\', token->length)) decode_escapes(lexer, token);
  return end + 1;
}

static inline const char *scan_digits(Token *token, const char *at) {
  uint64_t value = 0;
  while (is_digit((unsigned char)*at)) value = value * 10 + (uint64_t)(*at++ - '0');
  token->value = value;
  return at;
}

/* The digits of a name or a width saturate, where those of a constant wrap. */
static inline const char *scan_count(Token *token, const char *at) {
  const char *end = scan_digits(token, at);
  if (UNLIKELY(end - at > 18)) token->value = UINT64_MAX;
  return end;
}

static inline const char *scan_name(Lexer *lexer, const char *at) {
  Token *token = &lexer->at.token;
  const char *end;
  token->numbered = is_digit((unsigned char)*at);
  if (token->numbered) {
    end = scan_count(token, at);
  } else {
    if (UNLIKELY(*at == '"')) return scan_string(lexer, at);
    end = skip_name(at);
    if (UNLIKELY(end == at && token->kind != TOKEN_METADATA))
      lexer_fail(lexer, at - 1, "expected a name after '%c'", at[-1]);
  }
  token->text = at;
  token->length = (size_t)(end - at);
  return end;
}

static inline const char *scan_word(Lexer *lexer, const char *at) {
  Token *token = &lexer->at.token;
  const char *end = skip_name(at + 1);
  token->text = at;
  token->length = (size_t)(end - at);
  if (UNLIKELY(*end == ':')) {
    token->kind = TOKEN_LABEL;
    token->numbered = false;
    return end + 1;
  }
  classify_word(lexer, token);
  return end;
}

static const char *scan_unusual_number(Lexer *lexer, const char *at, const char *end) {
  Token *token = &lexer->at.token;
  if (*end == ':' && is_digit((unsigned char)*at)) {
    token->kind = TOKEN_LABEL;
    token->numbered = true;
    return scan_count(token, at) + 1;
  }
  if (*skip_name(end) == ':') return scan_word(lexer, at);
  if (*end == '.') {
    end = scan_digits(token, end + 1);
    if ((*end | 32) == 'e') end = scan_digits(token, end + 1 + (end[1] == '+' || end[1] == '-'));
  } else if (at[0] == '0' && at[1] == 'x') {
    end = skip_name(end);
  } else {
    lexer_fail(lexer, at, "'%s' is not a number", lexer_spelling(lexer, at));
  }
  token->kind = TOKEN_REAL;
  token->length = (size_t)(end - at);
  return end;
}

static inline const char *scan_number(Lexer *lexer, const char *at) {
  Token *token = &lexer->at.token;
  const char *end = scan_digits(token, at + (*at == '-' || *at == '+'));
  if (*at == '-') token->value = -token->value;
  token->kind = TOKEN_INTEGER;
  token->text = at;
  token->length = (size_t)(end - at);
  if (UNLIKELY(*end == ':' || is_name_byte((unsigned char)*end)))
    return scan_unusual_number(lexer, at, end);
  return end;
}

static const char *line_end(const Lexer *lexer, const char *at) {
  const char *newline = memchr(at, '\n', (size_t)(lexer->end - at));
  return newline ? newline : lexer->end;
}

static const char *scan_other(Lexer *lexer, const char *at) {
  Token *token = &lexer->at.token;
  switch (*at) {
  case '"':
    at = scan_string(lexer, at);
    token->kind = *at == ':' ? TOKEN_LABEL : TOKEN_STRING;
    return at + (*at == ':');
  case '#':
    token->kind = is_digit((unsigned char)at[1]) ? TOKEN_GROUP : TOKEN_RECORD;
    return scan_name(lexer, at + 1);
  case '$':
    if (*skip_name(at) == ':') return scan_word(lexer, at);
    token->kind = TOKEN_COMDAT;
    return scan_name(lexer, at + 1);
  case '+':
  case '-': return is_digit((unsigned char)at[1]) ? scan_number(lexer, at) : scan_word(lexer, at);
  case '.':
    if (strncmp(at, "...", 3) != 0 || *skip_name(at) == ':') return scan_word(lexer, at);
    token->kind = TOKEN_ELLIPSIS;
    return at + 3;
  default: break;
  }
  if (at == lexer->end) {
    token->kind = TOKEN_END;
    return at;
  }
  if (*at <= ' ' || *at > '~')
    lexer_fail(lexer, at, "unexpected byte 0x%02x", (unsigned)(unsigned char)*at);
  token->kind = (unsigned char)*at;
  return at + 1;
}

static const char *skip_block_comment(Lexer *lexer, const char *opening) {
  const char *at = opening + 2;
  while (at < lexer->end && (at[0] != '*' || at[1] != '/')) at++;
  if (at == lexer->end) lexer_fail(lexer, opening, "this comment is never closed");
  count_lines(lexer, opening, at);
  return at + 2;
}

static const char *skip_blanks(Lexer *lexer, const char *at) {
  for (;;) {
    while (at < lexer->fast_end && load_eight(at) == EACH_BYTE(' ')) at += 8;
    while (*at == ' ') at++;
    if (*at == '\n') {
      lexer->at.line++;
      lexer->at.line_start = ++at;
    } else if (*at == ';') {
      at = line_end(lexer, at);
    } else if (*at == '\t' || *at == '\r') {
      at++;
    } else if (at[0] == '/' && at[1] == '*') {
      at = skip_block_comment(lexer, at);
    } else {
      return at;
    }
  }
}

const char *lexer_next_start(Lexer *lexer) {
  return lexer->at.next = skip_blanks(lexer, lexer->at.next);
}

static NEVER_INLINE void scan_any(Lexer *lexer, const char *at) {
  Token *token = &lexer->at.token;
  if ((unsigned char)*at <= ' ' || *at == ';' || *at == '/') at = skip_blanks(lexer, at);
  token->start = at;
  unsigned char first = (unsigned char)*at;
  if (first == '%' || first == '@' || first == '!') {
    token->kind = first == '%' ? TOKEN_LOCAL : first == '@' ? TOKEN_GLOBAL : TOKEN_METADATA;
    at = scan_name(lexer, at + 1);
  } else if (is_digit(first)) {
    at = scan_number(lexer, at);
  } else if (first == 'i' && is_digit((unsigned char)at[1])) {
    const char *end = scan_count(token, at + 1);
    token->kind = TOKEN_INTEGER_TYPE;
    at = UNLIKELY(*end == ':' || is_name_byte((unsigned char)*end)) ? scan_word(lexer, at) : end;
  } else if (first == 'c' && at[1] == '"') {
    token->kind = TOKEN_BYTES;
    at = scan_string(lexer, at + 1);
  } else if ((unsigned)((first | 32) - 'a') < 26 || first == '_') {
    at = scan_word(lexer, at);
  } else {
    at = scan_other(lexer, at);
  }
  lexer->at.next = at;
}

static inline bool ends_token(char byte) {
  return !is_name_byte((unsigned char)byte) && byte != ':';
}

/* Each `quick_` function is true if it has made the token. */
static inline bool quick_keyword(Lexer *lexer, const char *at) {
  const Keyword *keyword = scan_keyword(lexer, at);
  if (!keyword || !ends_token(at[keyword->length])) return false;
  unsigned length = keyword->length;
  Token *token = &lexer->at.token;
  token->kind = keyword->kind;
  token->value = keyword->value;
  token->text = at;
  token->length = length;
  lexer->at.next = at + length;
  return true;
}

static inline bool quick_digits(Lexer *lexer, const char *at, unsigned kind) {
  Token *token = &lexer->at.token;
  unsigned length = scan_few_digits(at, &token->value);
  if (!length || !ends_token(at[length])) return false;
  token->kind = kind;
  token->numbered = true;
  token->text = at;
  token->length = length;
  lexer->at.next = at + length;
  return true;
}

static inline bool quick_token(Lexer *lexer, const char *at) {
  unsigned char first = (unsigned char)*at;
  lexer->at.token.start = at;
  if (first >= 'a')
    return first == 'i' && is_digit((unsigned char)at[1])
               ? quick_digits(lexer, at + 1, TOKEN_INTEGER_TYPE)
               : quick_keyword(lexer, at);
  if (first == '%') return quick_digits(lexer, at + 1, TOKEN_LOCAL);
  if (is_digit(first)) return quick_digits(lexer, at, TOKEN_INTEGER);
  if (first != '=' && (first | 1) != ')' && first != '[' && first != ']') return false;
  lexer->at.token.kind = first;
  lexer->at.next = at + 1;
  return true;
}

void lexer_advance(Lexer *lexer) {
  const char *at = lexer->at.next;
  if (LIKELY(at < lexer->fast_end)) {
    if (*at == '\n' && at[1] == ' ' && at[2] == ' ') {
      lexer->at.line++;
      lexer->at.line_start = at + 1;
      at += 2;
    }
    at += *at == ' ';
    if (LIKELY(quick_token(lexer, at))) return;
  }
  scan_any(lexer, at);
}

bool lexer_skip_attachments(Lexer *lexer) {
  const char *start = lexer->at.token.start, *at = skip_attachments(start);
  if (at != start) lexer_jump(lexer, at);
  return at != start;
}

void lexer_jump(Lexer *lexer, const char *position) {
  lexer->at.next = position;
  lexer_advance(lexer);
}

void lexer_skip_brackets(Lexer *lexer) {
  const char *opening = lexer->at.token.start, *at = opening;
  size_t depth = 0;
  do {
    at += strcspn(at, "()[]{}<>\"\n;/");
    if (!*at) lexer_fail(lexer, opening, "this '%c' is never closed", *opening);
    if (*at == '"') {
      at = scan_string(lexer, at);
    } else if (*at == '\n' || *at == ';') {
      at = skip_blanks(lexer, at);
    } else if (*at == '/') {
      at = at[1] == '*' ? skip_block_comment(lexer, at) : at + 1;
    } else {
      depth = strchr("([{<", *at++) ? depth + 1 : depth - 1;
    }
  } while (depth);
  lexer_jump(lexer, at);
}

bool lexer_skip_bracketed_line(Lexer *lexer) {
  if (lexer->at.next < lexer->searched_line_end) return false;
  const char *end = line_end(lexer, lexer->at.next), *last = end - 1;
  lexer->searched_line_end = end;
  if (*last == '\r') last--;
  if (*last != ')' && (*last != '}' || lexer->at.token.kind != TOKEN_METADATA)) return false;
  lexer_jump(lexer, end);
  return true;
}
