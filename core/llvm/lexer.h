/* The tokens of LLVM IR, one at a time. Words that mean the same to the parser share a kind and
   differ in `Token.value`. A rare word has no kind of its own: see `lexer_is`. */
#ifndef LDAG_LLVM_LEXER_H
#define LDAG_LLVM_LEXER_H

#include "core/support/arena.h"

/* A punctuation mark is its own kind. */
enum {
  TOKEN_END = 256,
  TOKEN_LOCAL,    /* `%name` or `%1`. */
  TOKEN_GLOBAL,   /* `@name` or `@1`. */
  TOKEN_LABEL,    /* `name:` or `1:`. */
  TOKEN_COMDAT,   /* `$name`. */
  TOKEN_METADATA, /* `!name`, `!1`, or `!` alone. */
  TOKEN_GROUP,    /* `#1`. */
  TOKEN_RECORD,   /* `#dbg_value`. */
  TOKEN_INTEGER,  /* The value is its low 64 bits. */
  TOKEN_REAL,     /* Decimal with a point, or hexadecimal. */
  TOKEN_STRING,
  TOKEN_BYTES, /* `c"..."`. */
  TOKEN_ELLIPSIS,
  TOKEN_INTEGER_TYPE, /* The value is its width. */
  TOKEN_WORD,         /* Any word that has no other kind. */

  WORD_POINTER,
  WORD_VOID,
  WORD_FLOAT_TYPE, /* The value is its index in `float_formats`. */
  WORD_ADDRESS_SPACE,
  WORD_LABEL,
  WORD_TO,
  WORD_ALIGN,

  WORD_BOOLEAN,
  WORD_NULL,
  WORD_ZERO,
  WORD_UNDEFINED, /* The value is `OP_UNDEF` or `OP_POISON`. */

  WORD_FLAG,      /* The value is its `FLAG_` bits. */
  WORD_PREDICATE, /* The value is the integer compare, plus the float one times 65536. */

  /* What may also be a constant expression. The value is an opcode, where one fits. */
  WORD_BINARY,
  WORD_CAST,
  WORD_COMPARE, /* The value is how far to shift a predicate's. */
  WORD_NEGATE,
  WORD_SELECT,
  WORD_ELEMENT_POINTER,
  WORD_VECTOR_OPERATION,

  WORD_FREEZE,
  WORD_EXTRACT_VALUE,
  WORD_INSERT_VALUE,
  WORD_ALLOCA,
  WORD_LOAD,
  WORD_STORE,
  WORD_FENCE,
  WORD_COMPARE_EXCHANGE,
  WORD_READ_MODIFY_WRITE,
  WORD_CALL,
  WORD_TAIL, /* The value is a `TailKind`. */
  WORD_PHI,
  WORD_LANDING_PAD,
  WORD_BRANCH,
  WORD_CALL_BRANCH,
  WORD_SWITCH,
  WORD_INDIRECT_BRANCH,
  WORD_INVOKE,
  WORD_RESUME,
  WORD_RETURN,
  WORD_UNREACHABLE,
  WORD_EXCEPTION,

  WORD_ATTRIBUTE /* The value is its row in `requests`. */
};

typedef enum TailKind { TAIL_NONE, TAIL_ALLOWED, TAIL_REQUIRED, TAIL_FORBIDDEN } TailKind;

typedef struct Token {
  unsigned kind;
  bool numbered; /* A name that is a number, which is then the value. */
  const char *start;
  const char *text; /* Of a name or string: without its sigil and quotes, escapes decoded. */
  size_t length;
  uint64_t value;
} Token;

/* A copy of this is a place to come back to. */
typedef struct LexerState {
  Token token;
  const char *next, *line_start;
  uint32_t line;
} LexerState;

typedef struct Keyword {
  uint64_t head, tail; /* Its first sixteen bytes, padded with zeros. */
  const char *text;
  uint16_t length, kind;
  uint32_t value;
} Keyword;

enum { KEYWORD_SLOTS = 2048 };

typedef struct Lexer {
  LexerState at;
  const char *text, *end, *file_name;
  const char *fast_end;          /* Before it, there is text enough to read ahead. */
  const char *searched_line_end; /* So that a long line is searched only once. */
  Arena *arena;
  LIST(Keyword) keywords;
  uint16_t keyword_slots[KEYWORD_SLOTS]; /* Indexes into `keywords`, whose first is no word. */
} Lexer;

/* `text[size]` is zero. Reads no token yet. */
void lexer_init(Lexer *lexer, Arena *arena, const char *file_name, const char *text, size_t size);
/* Adds each word of a list that spaces or commas part. */
void lexer_add_keywords(Lexer *lexer, const char *words, unsigned kind, uint32_t value);
/* Adds all of the language's. */
void lexer_add_language(Lexer *lexer);

void lexer_advance(Lexer *lexer);
/* Passes over blanks and comments, without making a token of what follows them. */
const char *lexer_next_start(Lexer *lexer);
/* Goes on from `position`, whose line is no longer tracked. */
void lexer_jump(Lexer *lexer, const char *position);
/* From an opening bracket of any kind to the token after its partner. */
void lexer_skip_brackets(Lexer *lexer);
/* At a comma: see `skip_attachments`. */
bool lexer_skip_attachments(Lexer *lexer);
/* Skips the rest of the line unread, if it ends in a closing bracket. */
bool lexer_skip_bracketed_line(Lexer *lexer);

/* Whether the token is this word, or has this name or contents. */
bool token_spells(const Token *token, const char *text);
static inline bool lexer_is(const Lexer *lexer, const char *word) {
  return lexer->at.token.kind >= TOKEN_WORD && token_spells(&lexer->at.token, word);
}

/* The token at a position as it is written, cut short if it is long, for a message. */
const char *lexer_spelling(Lexer *lexer, const char *position);
void lexer_warn(const Lexer *lexer, const char *position, const char *format, ...) PRINTF_LIKE(3);
_Noreturn void lexer_fail(const Lexer *lexer, const char *position, const char *format, ...)
    PRINTF_LIKE(3);

#endif
