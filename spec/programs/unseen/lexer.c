/* stb_c_lexer: splits random C text into tokens. */
#include "../real/common.h"
#define STB_C_LEXER_IMPLEMENTATION
#include <stb/stb_c_lexer.h>

enum { WORDS = 40000, LONGEST = 32 };

static const char *const words[] = {
    "count ", "next_item", " 1234 ", " 0xbeef ", "\"a\\ttext\"", "'x' ", " <<= ", "->",
    " == ",   "(",         ");\n",   " && ",     "/* aside */",  "{",    "}\n",   "// rest\n"};

int main(int argc, char **argv) {
  char *text = malloc(WORDS * LONGEST), *end = text, store[4096];
  uint32_t state = 1;
  for (int count = 0; count < WORDS; count++) end = stpcpy(end, words[next_random(&state) % 16]);
  uint64_t sum = 0;
  for (int round = 10 * rounds(argc, argv); round--;) {
    stb_lexer lexer;
    stb_c_lexer_init(&lexer, text, end, store, sizeof store);
    while (stb_c_lexer_get_token(&lexer))
      sum = 31 * sum + (uint64_t)(lexer.token + (lexer.where_lastchar - lexer.where_firstchar));
  }
  printf("%016llx\n", (unsigned long long)sum);
}
