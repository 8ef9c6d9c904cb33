-- What the specs of the ppc64le target share.
local toolchain = require "spec.support.toolchain"

local support = {}

-- The listing for this IR. `options` is for `ldag.new`.
function support.assembly(ir, options)
  options = options or {}
  options.target = "ppc64le"
  local backend = require("ldag").new(options)
  return assert(assert(backend:parse(ir, "spec.ll")):assembly())
end

-- Its instructions, as one line of mnemonics.
function support.mnemonics(ir, options)
  local names = {}
  for name in support.assembly(ir, options):gmatch "\n\t(%l[%w.]*)" do
    names[#names + 1] = name
  end
  return table.concat(names, " ")
end

-- What the program prints. By default the processor is a POWER8, which refuses later instructions.
function support.run(inputs, cpu)
  local program = { "-cpu", cpu or "power8", toolchain.link("ppc64le", inputs) }
  return toolchain.output(toolchain.execute("ppc64le", program))
end

local driver = [[
#include <stdio.h>
#include <string.h>
typedef void Case(const void *, const void *, const void *, void *);
extern Case *const cases[];
static const unsigned long values[] = {%s};
enum { COUNT = sizeof values / sizeof *values };
int main(void) {
  for (int index = 0; cases[index]; index++) {
    unsigned long hash = 0;
    for (int i = 0; i < COUNT; i++)
      for (int j = 0; j < COUNT; j++) {
        _Alignas(16) unsigned long a[2] = {values[i], values[(i + j) %% COUNT]};
        unsigned long b[2] = {values[j], values[(3 * i + j) %% COUNT]};
        unsigned long c[2] = {values[(i + 5 * j + 1) %% COUNT], values[j]}, out[2] = {0};
        cases[index](a, b, c, out);
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + out[0];
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + out[1];
      }
    printf("%%lx\n", hash);
  }
}]]

-- Each case is { type, result type, lines... }: from %a, %b and %c of `type`, the lines make %r. `T`
-- stands for the type. Returns the cases whose results differ from llc's on some of `values`, which
-- are 64-bit patterns. An i32 is cut from an i64, so that its register has a high half.
function support.disagreements(cases, values, attributes)
  local module, names = {}, {}
  for index, case in ipairs(cases) do
    local type, result = case[1], case[2]
    local lines =
      { ("define void @case%d(ptr %%pa, ptr %%pb, ptr %%pc, ptr %%out) #0 {"):format(index) }
    for name in ("abc"):gmatch "." do
      local load = type == "i32"
          and "%N.wide = load volatile i64, ptr %pN\n%N = trunc i64 %N.wide to i32"
        or "%N = load volatile T, ptr %pN, align 8"
      table.insert(lines, (load:gsub("N", name)))
    end
    table.move(case, 3, #case, #lines + 1, lines)
    table.insert(lines, ("store %s %%r, ptr %%out, align 8\nret void\n}"):format(result))
    module[index] = table.concat(lines, "\n"):gsub("%f[%w]T%f[%W]", type)
    names[index] = "ptr @case" .. index
  end
  local list = "@cases = constant [%d x ptr] [%s, ptr null]\nattributes #0 = { nounwind %s }\n"
  table.insert(module, list:format(#cases + 1, table.concat(names, ", "), attributes or ""))
  -- LLVM's own printer adds the declarations of the intrinsics.
  local ir = toolchain.run({ "opt-22", "-S" }, table.concat(module, "\n"))

  local literals = {}
  for index, value in ipairs(values) do
    literals[index] = ("0x%xul"):format(value)
  end
  local main = { "-O1", toolchain.file(".c", driver:format(table.concat(literals, ", "))) }
  local cpu = attributes and attributes:find "pwr9" and "power9"
  local expected = support.run({ toolchain.llc("ppc64le", ir), main }, cpu):gmatch "%x+"
  local actual = support.run({ toolchain.compile("ppc64le", ir), main }, cpu):gmatch "%x+"
  local wrong = {}
  for _, case in ipairs(cases) do
    if assert(expected()) ~= actual() then table.insert(wrong, table.concat(case, "; ")) end
  end
  return wrong
end

-- stylua: ignore
support.integers = {
  0, 1, 2, -1, -2, 31, 63, 0x80, 0x7fff, 0x8000, 0xffff, 0x10000, -0x8000, 0x12345678, 0x7fffffff,
  0x80000000, 0xffffffff, 1 << 32, 0x5a5a5a5a00000001, math.mininteger, math.maxinteger,
  0x0123456789abcdef, 0xfedcba9876543210,
}

return support
