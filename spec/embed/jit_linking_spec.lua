-- Code in memory behaves as it does when a linker has made a program of it.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function run(source)
  return toolchain.ldag { "run", toolchain.file(".ll", toolchain.clang(ldag.host, source, "O2")) }
end

local function shared_library(source, ...)
  local path = toolchain.file(".c", source)
  return toolchain.link(ldag.host, { "-shared", "-fPIC", "-fno-builtin", path, ... })
end

describe("a program in memory", function()
  it("has its thread-locals in every round of key destructors", function()
    local result = run [[
      #include <pthread.h>
      #include <stdio.h>
      static _Thread_local int counter;
      static pthread_key_t key;
      static void at_end(void *value) { printf("%d ", counter++); pthread_setspecific(key, value); }
      static void *work(void *unused) { counter = 42; pthread_setspecific(key, &key); return 0; }
      int main(void) {
        pthread_t thread;
        pthread_key_create(&key, at_end);
        pthread_create(&thread, 0, work, 0);
        return pthread_join(thread, 0);
      }]]
    assert.equal("42 43 44 45 ", toolchain.output(result))
  end)

  it("frees the thread-locals of threads that have ended", function()
    local result = run [[
      #include <pthread.h>
      #include <stdio.h>
      static _Thread_local volatile char large[1 << 24];
      static void *work(void *unused) { large[0] = 1; return 0; }
      static long pages(void) { long n; fscanf(fopen("/proc/self/statm", "r"), "%ld", &n); return n; }
      int main(void) {
        long before = pages();
        for (int i = 0; i < 200; i++) {
          pthread_t thread;
          pthread_create(&thread, 0, work, 0);
          pthread_join(thread, 0);
        }
        printf("%ld", (pages() - before) / (sizeof large / 4096));
      }]]
    assert.is_true(tonumber(toolchain.output(result)) < 100)
  end)

  it("has the functions that a linker copies out of the C library and the runtime", function()
    local result = run [[
      #include <pthread.h>
      #include <stdlib.h>
      #include <sys/wait.h>
      #include <unistd.h>
      static void prepare(void) { write(1, "prepare ", 8); }
      static void child(void) { write(1, "child ", 6); }
      static void quick(void) { write(1, "quick", 5); }
      int main(void) {
        __builtin_cpu_init();
        if (!__builtin_cpu_supports("sse2") || pthread_atfork(prepare, 0, child)) return 1;
        if (!fork()) _exit(0);
        wait(0);
        at_quick_exit(quick);
        quick_exit(3);
      }]]
    assert.same({ 3, "prepare child quick" }, { result.status, result.output })
  end)

  it("takes its fork handlers away when it is closed", function()
    local function jit(source)
      return assert(assert(ldag.new():parse(toolchain.clang(ldag.host, source))):jit())
    end
    local counter = ldag.buffer(4)
    local watcher = jit [[
      #include <pthread.h>
      static int *counter;
      static void count(void) { ++*counter; }
      void watch(int *where) { counter = where; pthread_atfork(count, 0, 0); }]]
    local forker <close> = jit [[
      #include <sys/wait.h>
      #include <unistd.h>
      void once(void) { int child = fork(); if (!child) _exit(0); waitpid(child, 0, 0); }]]
    watcher.watch(counter)
    forker.once()
    watcher:close()
    forker.once()
    assert.equal(1, counter:read "i32")
  end)

  it("cannot write a constant that holds addresses", function()
    local result = run [[
      #include <signal.h>
      #include <unistd.h>
      const char *const table[] = {"a"};
      static void faulted(int number) { _exit(7); }
      int main(void) { signal(SIGSEGV, faulted); *(const char *volatile *)table = 0; }]]
    assert.equal(7, result.status)
  end)
end)

describe("the option libraries", function()
  local ir = [[
    declare i32 @toascii(i32)
    declare ptr @malloc(i64)
    define i32 @ascii() { %r = call i32 @toascii(i32 1) ret i32 %r }
    define ptr @block() { %r = call ptr @malloc(i64 1) ret ptr %r }]]
  local own = shared_library "int toascii(int c) { return 2; } void *malloc(long n) { return 0; }"

  it("gives a library's own functions, but never a second allocator", function()
    local code <close> = assert(assert(ldag.new():parse(ir)):jit { libraries = { own } })
    assert.equal(2, code.ascii())
    local block = assert(code.block())
    local free =
      "declare void @free(ptr) define void @f(ptr %p) { call void @free(ptr %p) ret void }"
    assert(assert(ldag.new():parse(free)):jit { libraries = { own } }).f(block)
  end)

  it("#slow leaves in force what is preloaded", function()
    local preload = "LD_PRELOAD=" .. shared_library "int toascii(int c) { return 3; }"
    local script = [[
      local module = assert(require("ldag").new():parse(arg[1]))
      for index = 2, #arg do io.write(assert(module:jit { libraries = { arg[index] } }).ascii()) end]]
    local words = { "env", preload, "lua5.4", "-", ir, "libm.so.6", "libc.so.6", own }
    assert.equal("333", toolchain.run(words, script))
  end)
end)
