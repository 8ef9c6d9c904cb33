local support = require "spec.targets.ppc64le.support"
local toolchain = require "spec.support.toolchain"

local function compiled(source, flags)
  return toolchain.compile("ppc64le", toolchain.clang("ppc64le", source, flags))
end

-- Frames of every kind, thread-locals of every model, a jump table and branches that do not reach.
local library = [[
#include <string.h>
long visit(void *object, long alignment);
extern __thread long outside;
__thread long general = 1;
static __thread long local = 2;
__thread long initial __attribute__((tls_model("initial-exec"))) = 3;
static struct __attribute__((packed)) { char tag; long value; } odd = {1, 2};
long shared = 4;

long thread_locals(void) { return ++outside + ++general + ++local + ++initial; }
long data(double x) { return ++odd.value + ++shared + (long)(x * 1.25); }
long leaf(long n) {
  volatile long small[4] = {n, n + 1};
  return small[n & 1];
}
long large(long n, long b, long c, long d, long e, long f, long g, long h, long on_stack) {
  struct __attribute__((packed)) { char bytes[100001]; long last; } object;
  object.last = n;
  return visit(&object, 1) + object.last + on_stack;
}
long aligned(long n) {
  _Alignas(256) char fixed[8];
  long total = visit(fixed, 256);
  for (long i = 1; i < n; i++) {
    _Alignas(64) char dynamic[i * 1000];
    memset(dynamic, i, sizeof dynamic);
    long (*volatile indirect)(void *, long) = visit;
    total += indirect(dynamic, 64) + dynamic[i];
  }
  return total;
}
long table(int n) {
  switch (n) {
  case 0: return leaf(1);
  case 1: return visit(&n, 4) + 1;
  case 2: return shared++;
  case 3: return large(1, 2, 3, 4, 5, 6, 7, 8, 9);
  case 4: return data(4) * 2;
  case 5: return leaf(9) - 1;
  }
  return -1;
}
#define TEN(x) x x x x x x x x x x
long far(volatile long *counter, long n) {
  while (n--)
    if (n & 1) { TEN(TEN(TEN(++*counter; ++*counter; ++*counter;))) }
  return *counter;
}
]]

local main = [[
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
__thread long outside = 10;
long thread_locals(void), data(double), aligned(long), table(int), far(long *, long);
static int base;
/* Gives how far the unwinder gets through the frames above it. */
long visit(void *object, long alignment) {
  void *frames[32];
  return (long)object % alignment ? -1000 : backtrace(frames, 32) > base + 1;
}
static void *other(void *unused) { return (void *)thread_locals(); }
int main(void) {
  void *frames[32], *theirs;
  base = backtrace(frames, 32);
  long first = thread_locals(), counter = 0;
  pthread_t thread;
  pthread_create(&thread, 0, other, 0);
  pthread_join(thread, &theirs);
  printf("%ld %ld %ld\n", first, (long)theirs, thread_locals());
  printf("%ld %ld %ld\n", data(8), aligned(4), far(&counter, 5));
  for (int n = 0; n < 7; n++) printf("%ld ", table(n));
}
]]
local expected = "20 20 24\n18 10 6000\n2 2 5 11 32 9 -1 "

describe("ppc64le code", function()
  local ir = toolchain.clang("ppc64le", library, { "-O1", "-fPIC", "-fstack-protector-strong" })
  local driver = toolchain.file(".c", main)

  it("runs and unwinds in a program", function()
    assert.equal(expected, support.run { toolchain.compile("ppc64le", ir), driver })
  end)

  it("runs and unwinds in a shared library", function()
    local shared =
      toolchain.link("ppc64le", { "-shared", "-Wl,-z,text", toolchain.compile("ppc64le", ir) })
    assert.equal(expected, support.run { driver, shared })
  end)

  it("is the same from the listing as from the object file", function()
    local assembled = toolchain.temporary ".o"
    local listing = toolchain.file(".s", support.assembly(ir))
    toolchain.run { toolchain.tool("ppc64le", "as"), listing, "-o", assembled }
    local function code(object)
      local bytes = toolchain.temporary ".bin"
      toolchain.run { toolchain.tool("ppc64le", "objcopy"), "-Obinary", "-j.text", object, bytes }
      return toolchain.read(bytes)
    end
    assert.is_true(code(toolchain.compile("ppc64le", ir)) == code(assembled))
    assert.equal(expected, support.run { assembled, driver })
  end)

  it("reaches a program's own thread-locals from the thread pointer", function()
    local source = [[
      int printf(const char *, ...);
      __thread int far[40000] __attribute__((tls_model("local-exec")));
      int main(int count) { far[39998 + count] = 7; printf("%d", ((volatile int *)far)[39999]); }
    ]]
    assert.equal("7", support.run { compiled(source) })
  end)

  it("spills and swaps every class of register, in frames of every kind", function()
    local count, functions = 40, {}
    local classes = {
      { "i1", "icmp ult i64 %seed@, 20", "xor i1 A, B", "zext i1 A to i64" },
      { "i64", "mul i64 %seed@, 77", "add i64 A, B", "add i64 A, 0" },
      { "double", "uitofp i64 %seed@ to double", "fadd double A, B", "fptoui double A to i64" },
      {
        "<2 x i64>",
        "insertelement <2 x i64> <i64 3, i64 5>, i64 %seed@, i32 0",
        "add <2 x i64> A, B",
        "call i64 @llvm.vector.reduce.add(<2 x i64> A)",
      },
    }
    for number, size in ipairs { "i32 8", "i32 70000", "i64 %n" } do
      local entry, phis, steps, sums, total = {}, {}, {}, {}, "0"
      for index = 1, count do
        entry[#entry + 1] = ("%%seed%d = add i64 %%n, %d"):format(index, index)
        for class, row in ipairs(classes) do
          local function name(prefix, at)
            return ("%%%s%d.%d"):format(prefix, class, at or index)
          end
          local operands = { A = name "v", B = name("v", index % count + 1) }
          -- Odd values rotate among their phis, and even ones are computed.
          local next = index % 2 == 1 and name("v", (index + 1) % count + 1) or name "next"
          entry[#entry + 1] = name "first" .. " = " .. row[2]:gsub("@", index)
          phis[#phis + 1] = ("%s = phi %s [%s, %%entry], [%s, %%loop]"):format(
            name "v",
            row[1],
            name "first",
            next
          )
          steps[#steps + 1] = name "next" .. " = " .. row[3]:gsub("%u", operands)
          sums[#sums + 1] = ("%s = %s\n%s = mul i64 %s, 3\n%s = add i64 %s, %s"):format(
            name "part",
            row[4]:gsub("%u", operands),
            name "scaled",
            total,
            name "sum",
            name "scaled",
            name "part"
          )
          total = name "sum"
        end
      end
      functions[number] = table.concat({
        ("define i64 @f%d(i64 %%n) {\nentry:\n%%room = alloca i8, %s"):format(number, size),
        table.concat(entry, "\n"),
        "br label %loop\nloop:\n%trip = phi i64 [0, %entry], [%trips, %loop]",
        table.concat(phis, "\n"),
        table.concat(steps, "\n"),
        "call void @touch(ptr %room)\n%trips = add i64 %trip, 1\n%more = icmp ult i64 %trips, %n",
        "br i1 %more, label %loop, label %exit\nexit:",
        table.concat(sums, "\n"),
        ("ret i64 %s\n}"):format(total),
      }, "\n")
    end
    local module = toolchain.run(
      { "opt-22", "-S" },
      table.concat(functions, "\n") .. "\ndeclare void @touch(ptr)"
    )
    local caller = toolchain.file(
      ".c",
      [[
      long f1(long), f2(long), f3(long);
      void touch(char *room) { *room = 1; }
      int main(void) { printf("%ld %ld %ld", f1(7), f2(8), f3(9)); }
    ]]
    )
    local wanted = support.run { toolchain.llc("ppc64le", module), caller }
    assert.equal(wanted, support.run { toolchain.compile("ppc64le", module), caller })
  end)

  it("stops when the stack protector's canary is overwritten", function()
    local source = [[
      void *memset(void *, int, unsigned long);
      int main(int count) { char text[16]; memset(text, 1, 24 * count); return *(volatile char *)text - 1; }
    ]]
    local object = compiled(source, { "-O1", "-fno-builtin", "-fstack-protector-strong" })
    local result = toolchain.execute("ppc64le", toolchain.link("ppc64le", { object }))
    assert.matches("stack smashing", result.errors)
  end)

  it("refuses a frame that its offsets cannot span", function()
    local huge =
      "declare void @g(ptr)\ndefine void @f() {\n%p = alloca [2147483000 x i8]\ncall void @g(ptr %p)\nret void\n}"
    assert.error_matches(function()
      support.assembly(huge)
    end, "spec.ll:%d+:%d+: .*stack frame")
  end)
end)
