-- Runs small functions from ldag and from llc on the same awkward inputs, and compares what they
-- return and what they leave in memory.
--
-- A case is the body of `i64 (i64 %a, i64 %b, i64 %c, ptr %p)`. `%p` is aligned, and has integers
-- from offset 0, floats from 64, doubles from 96, and room for results from 128.
local toolchain = require "spec.support.toolchain"

local driver = [[
#include <stdint.h>
#include <stdio.h>
#include <string.h>
typedef uint64_t Case(uint64_t, uint64_t, uint64_t, void *);
extern Case *const ours[], *const theirs[];
typedef struct { _Alignas(16) uint64_t words[8]; float floats[8]; double doubles[4]; char rest[128]; } Memory;
static uint64_t state = 1;
static uint64_t next(void) { state ^= state << 13, state ^= state >> 7; return state ^= state << 17; }
static uint64_t integer(void) {
  uint64_t near = next() % 5 - 2, high = next() % 2 ? next() << (8 << next() % 3) : 0;
  switch (next() % 5) {
  case 0: return next();
  case 1: return near ^ high;
  case 2: return (((uint64_t)1 << ((8 << next() % 4) - 1)) + near) ^ high;
  case 3: return (100 + near) ^ high;
  default: return ((uint64_t)1 << next() % 64) + near;
  }
}
static double real(void) {
  /* The one NaN is the one that the processor makes, so the order of operands does not show. */
  const double edges[] = {0.0, -0.0, 1.5, -1.5, 2.5, 1e9, __builtin_inf(), -__builtin_inf(), -__builtin_nan("")};
  return next() % 3 ? edges[next() % 9] : (int16_t)next() / 8.0;
}
int main(void) {
  static _Alignas(16) Memory mine, other;
  static char failed[1 << 14];
  for (int round = 0; round < 400; round++) {
    Memory start = {0};
    uint64_t a = integer(), b = round % 8 ? integer() : a, c = integer();
    for (int i = 0; i < 8; i++) start.words[i] = next() % 4 ? integer() : a, start.floats[i] = real();
    for (int i = 0; i < 4; i++) start.doubles[i] = real();
    for (int i = 0; ours[i]; i++) {
      mine = other = start;
      int same = ours[i](a, b, c, &mine) == theirs[i](a, b, c, &other) && !memcmp(&mine, &other, sizeof mine);
      if (!same && !failed[i]) printf("%d\n", i + 1), failed[i] = 1;
    }
  }
}
]]

local function module(table_name, cases)
  local lines, entries = {}, {}
  for index, body in ipairs(cases) do
    lines[#lines + 1] = ("define internal i64 @f%d(i64 %%a, i64 %%b, i64 %%c, ptr %%p) {\n%s\n}"):format(
      index,
      (body:gsub("; *", "\n"))
    )
    entries[index] = "ptr @f" .. index
  end
  lines[#lines + 1] = ("@%s = constant [%d x ptr] [%s, ptr null]"):format(
    table_name,
    #cases + 1,
    table.concat(entries, ", ")
  )
  return table.concat(lines, "\n")
end

-- Returns the cases that differ, with all rules or with selection alone. `;` ends a line.
return function(cases)
  local reference = toolchain.llc("x86-64", module("theirs", cases))
  local main, wrong = toolchain.temporary ".o", {}
  toolchain.run { toolchain.tool("x86-64", "gcc"), "-c", toolchain.file(".c", driver), "-o", main }
  for _, options in ipairs { {}, { "--disable", "*" } } do
    local object = toolchain.compile("x86-64", module("ours", cases), options)
    local program = toolchain.link("x86-64", { object, reference, main })
    for index in toolchain.output(toolchain.execute("x86-64", program)):gmatch "%d+" do
      wrong[#wrong + 1] = cases[tonumber(index)]
    end
  end
  return wrong
end
