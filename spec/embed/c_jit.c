/* A host of the C API's JIT, and of its choice of processor. It prints what goes wrong. */
#include "ldag.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition)

static void require(bool condition, const char *text) {
  if (condition) return;
  (void)puts(text);
  exit(1);
}

static LdagJitResult jit(LdagCompiler *compiler, const char *text, LdagJitOptions options) {
  return ldag_jit(compiler, "jit.ll", text, strlen(text), &options);
}

static long call(const LdagCode *code, const char *name) {
  long (*function)(void) = (long (*)(void))ldag_address(code, name);
  REQUIRE(function);
  return function();
}

static const char living[] =
    "@state = external global i64\n"
    "@own = global i64 7\n"
    "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]"
    " [{ i32, ptr, ptr } { i32 1, ptr @begin, ptr null }]\n"
    "@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }]"
    " [{ i32, ptr, ptr } { i32 1, ptr @end, ptr null }]\n"
    "define internal void @begin() {\n store i64 1, ptr @state\n ret void\n}\n"
    "define internal void @end() {\n store i64 2, ptr @state\n ret void\n}\n"
    "define i64 @close() {\n %x = load i64, ptr @own\n ret i64 %x\n}";

static void check_life(void) {
  long state = 0;
  LdagJitOptions options = {.symbols = (LdagSymbol[]){{"state", &state}, {0}}};
  LdagCompiler *compiler = ldag_new(NULL);
  const char *error = jit(compiler, living, (LdagJitOptions){0}).error;
  REQUIRE(error && strstr(error, "@state"));

  LdagCode *code = jit(compiler, living, options).code;
  REQUIRE(code && state == 1);
  REQUIRE(!ldag_address(code, "begin"));
  *(long *)ldag_address(code, "own") = 9;
  /* The collector must not take it meanwhile. */
  for (int round = 0; round < 200; round++) REQUIRE(jit(compiler, "bad", options).error);
  REQUIRE(call(code, "close") == 9 && state == 1);
  ldag_close(code);
  REQUIRE(state == 2);

  REQUIRE(jit(compiler, living, options).code && state == 1);
  ldag_free(compiler);
  REQUIRE(state == 2);
}

static void check_program(void) {
  static const char price[] =
      "declare i64 @rate()\n"
      "define i64 @price() {\n %r = call i64 @rate()\n %p = mul i64 %r, 100\n ret i64 %p\n}";
  LdagCompiler *compiler = ldag_new(NULL), *other = ldag_new(NULL);
  LdagCode *program = ldag_program(compiler).code;
  LdagJitOptions into = {.into = program};
  REQUIRE(jit(compiler, "define i64 @rate() { ret i64 3 }", into).code == program);
  REQUIRE(jit(compiler, price, into).code == program && call(program, "price") == 300);
  REQUIRE(jit(compiler, "define i64 @rate() { ret i64 4 }", into).code == program);
  REQUIRE(call(program, "price") == 400);
  REQUIRE(jit(other, price, into).error);
  LdagJitOptions missing = {.libraries = (const char *[]){"libnowhere.so", NULL}};
  const char *error = jit(compiler, price, missing).error;
  REQUIRE(error && strstr(error, "libnowhere.so"));
  ldag_free(other);
  ldag_free(compiler);
}

static void check_processor(void) {
  static const char text[] =
      "define i64 @f(i64 %x, i64 %y) {\n %r = lshr i64 %x, %y\n ret i64 %r\n}";
  LdagCompiler *compiler = ldag_new(&(LdagOptions){.target = "x86-64", .cpu = "x86-64-v3"});
  const char *listing = ldag_compile(compiler, NULL, text, strlen(text), LDAG_ASSEMBLY).bytes;
  REQUIRE(listing && strstr(listing, "shrx"));
  ldag_free(compiler);
}

int main(void) {
  check_processor();
  check_life();
  check_program();
  ldag_close(NULL);
  return 0;
}
