local support = require "spec.targets.ppc64le.support"
local toolchain = require "spec.support.toolchain"

local prelude = [[
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
typedef int Vector __attribute__((vector_size(16)));
typedef __int128 OneLane __attribute__((vector_size(16)));
typedef struct { char x[3]; } Bytes;
typedef struct { int x[3]; } Words;
typedef struct { long x[7]; } Longs;
typedef struct { char x[77]; } Big;
typedef struct { __int128 x[1]; } Aligned;
typedef struct { __int128 x[5]; } BigAligned;
typedef struct { float x[3]; } Floats;
typedef struct { float x[8]; } ManyFloats;
typedef struct { double x[5]; } Doubles;
typedef struct { Vector x[2]; } Vectors;
/* Every byte differs, and none makes a NaN. */
static inline void fill(void *object, size_t size, int seed) {
  for (size_t i = 0; i < size; i++) ((volatile char *)object)[i] = (seed * 37 + i * 11) % 120 + (i & 1) * 128;
}
void expect(const void *object, size_t size, int seed, const char *where);
]]

local expect = [[
void expect(const void *object, size_t size, int seed, const char *where) {
  char wanted[128];
  fill(wanted, size, seed);
  if (memcmp(object, wanted, size)) printf("%s: value %d\n", where, seed);
}
]]

-- stylua: ignore
local promoted = {
  "int", "unsigned", "long", "double", "double", "__int128", "Vector", "Bytes", "Words", "Longs", "Big",
  "Aligned", "BigAligned", "Floats", "ManyFloats", "ManyFloats", "Doubles", "Vectors", "OneLane",
}
local all = { "signed char", "unsigned short", "float", "float", table.unpack(promoted) }

-- The source of a callee that checks its arguments, and of a caller that checks the result.
local function random_call(name, variadic)
  local result, count = all[math.random(#all)], math.random(1, 14)
  local fixed = variadic and math.random(count) or count
  local parameters, arguments, checks, setup = {}, {}, {}, {}
  for index = 1, count do
    local choices = variadic and index >= fixed and promoted or all
    local type, variable = choices[math.random(#choices)], "a" .. index
    local function line(list, text)
      table.insert(list, (text:gsub("%u%u+", { TYPE = type, NAME = variable, SEED = index })))
    end
    line(arguments, "NAME")
    line(setup, "TYPE NAME; fill(&NAME, sizeof NAME, SEED);")
    if index <= fixed then line(parameters, "TYPE NAME") end
    if index == fixed and variadic then line(checks, "va_list list; va_start(list, NAME);") end
    if index > fixed then line(checks, "TYPE NAME = va_arg(list, TYPE);") end
    line(checks, "expect(&NAME, sizeof NAME, SEED, __func__);")
  end
  local head = ("%s %s(%s%s)"):format(
    result,
    name,
    table.concat(parameters, ", "),
    variadic and ", ..." or ""
  )
  local callee = "%s { %s %s r; fill(&r, sizeof r, 99); return r; }\n"
  local caller = '%s;\nvoid call_%s(void) { %s %s r = %s(%s); expect(&r, sizeof r, 99, "%s"); }\n'
  return callee:format(head, table.concat(checks, " "), result),
    caller:format(
      head,
      name,
      table.concat(setup, " "),
      result,
      name,
      table.concat(arguments, ", "),
      name
    )
end

local function compiled(source, flags)
  return toolchain.compile("ppc64le", toolchain.clang("ppc64le", source, flags))
end

describe("the ELFv2 convention", function()
  local callees, callers, main = prelude, prelude, ""
  math.randomseed(2)
  for index = 1, 60 do
    local callee, caller = random_call("f" .. index, index % 3 == 0)
    callees, callers, main =
      callees .. callee, callers .. caller, main .. ("call_f%d(); "):format(index)
  end
  main = ('%s%sint main(void) { %s puts("done"); }'):format(prelude, expect, main)
  local flags = { "-O1", "-fno-inline" }

  it("receives what GCC passes, on random signatures", function()
    local others = { toolchain.file(".c", callers), toolchain.file(".c", main) }
    assert.equal("done\n", support.run { compiled(callees, flags), others })
  end)

  it("passes what GCC expects, on random signatures", function()
    local others = { toolchain.file(".c", callees), toolchain.file(".c", main) }
    assert.equal("done\n", support.run { compiled(callers, flags), others })
  end)

  it("hands its own stack arguments on in a required tail call", function()
    local source = [[
      int printf(const char *, ...);
      typedef struct { long x[11]; } Big;
      #define REST long a, long b, long c, long d, long e, long f, long g, long h, long i, double z
      long sum(Big one, Big two, REST) {
        return one.x[0] + 2 * one.x[10] + 10 * two.x[9] + 100 * (a + 2 * h + 3 * i + z);
      }
      long turn(Big one, Big two, REST) {
        __attribute__((musttail)) return sum(two, one, i, a, b, c, d, e, f, g, h, z);
      }
      int main(void) {
        printf("%ld", turn((Big){{1, [9] = 2, 3}}, (Big){{4, [9] = 5, 6}}, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1));
      }
    ]]
    assert.equal("4836", support.run { compiled(source, "O0") })
  end)

  it("jumps to a callee only if it shares the TOC", function()
    local caller = "define i64 @f(i64 %x) {\n%r = tail call i64 @g(i64 %x)\nret i64 %r\n}\n"
    local callee = "define internal i64 @g(i64 %x) {\nret i64 %x\n}"
    assert.equal("addis addi b blr", support.mnemonics(caller .. callee))
    assert.matches(" bl nop .* blr$", support.mnemonics(caller .. "declare i64 @g(i64)"))
  end)
end)
