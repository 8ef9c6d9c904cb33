local toolchain = require "spec.support.toolchain"

-- A function that maps each case's value to its result, and all else to -1.
local function switch_function(name, width, cases, default_is_unreachable)
  local arms, blocks, inputs, seen = {}, {}, {}, {}
  for index, case in ipairs(cases) do
    -- Result 0 goes straight to the phi, which then has several edges from the switch.
    local label = case.result == 0 and "done" or "result" .. case.result
    arms[index] = ("i%d %d, label %%%s"):format(width, case.value, label)
    if case.result == 0 then
      inputs[#inputs + 1] = "[ 0, %entry ]"
    elseif not seen[label] then
      seen[label] = true
      blocks[#blocks + 1] = label .. ":\n  br label %done"
      inputs[#inputs + 1] = ("[ %d, %%%s ]"):format(case.result, label)
    end
  end
  if not default_is_unreachable then inputs[#inputs + 1] = "[ -1, %default ]" end
  return ([[
define i32 @%s(i64 %%input) {
entry:
  %%wide = sext i64 %%input to i256
  %%value = trunc i256 %%wide to i%d
  switch i%d %%value, label %%default [ %s ]
%s
default:
  %s
done:
  %%result = phi i32 %s
  ret i32 %%result
}
]]):format(
    name,
    width,
    width,
    table.concat(arms, "\n"),
    table.concat(blocks, "\n"),
    default_is_unreachable and "unreachable" or "br label %done",
    table.concat(inputs, ", ")
  )
end

local function wrap(value, width)
  if width >= 64 then return value end
  local sign = 1 << width - 1
  return ((value & 2 * sign - 1) ~ sign) - sign
end

-- Runs of cases at various densities, near 0, near the ends of the type, and anywhere.
local function random_cases(width)
  local cases, results = {}, {}
  local result_count = ({ 1, 2, 3, 8, 40 })[math.random(5)]
  for _ = 1, math.random(4) do
    local starts = { 0, 1, 2, 33, -4, math.random(0), (1 << math.min(width, 64) - 1) - 5 }
    local value, gap = starts[math.random(#starts)], ({ 1, 2, 5, 12, 1000 })[math.random(5)]
    for _ = 1, math.random(math.random(24)) do
      value = wrap(value, width)
      if not results[value] then
        results[value] = math.random(0, result_count - 1)
        cases[#cases + 1] = { value = value, result = results[value] }
      end
      value = value + math.random(gap)
    end
  end
  return cases, results
end

local function listing(cases, attributes)
  local ir = switch_function("f", 32, cases):gsub("%) {", ") " .. (attributes or "") .. " {", 1)
  local words = { "compile", toolchain.file(".ll", ir), "--target", "x86-64" }
  local result = toolchain.ldag { words, "--dump", "legalize", "-o", toolchain.temporary() }
  return toolchain.output(result) .. result.errors
end

local function spaced(count, gap, result_count)
  local cases = {}
  for index = 1, count do
    cases[index] = { value = index * gap, result = 1 + index % result_count }
  end
  return cases
end

describe("a switch", function()
  math.randomseed(7)
  local functions, probes, calls, expected = {}, {}, {}, {}
  for number = 1, 150 do
    local width = ({ 1, 3, 8, 8, 16, 32, 32, 32, 40, 64, 64, 128 })[math.random(12)]
    local cases, results = random_cases(width)
    local is_total = math.random(5) == 1
    functions[number] = switch_function("f" .. number, width, cases, is_total)
    calls[number] = ("f%d(long)"):format(number)
    for _, case in ipairs(cases) do
      for _, offset in ipairs { 0, -1, 1, 64, 1 << 32, -case.value } do
        local result = results[wrap(case.value + offset, width)]
        if result or not is_total then
          probes[#probes + 1] = ("{f%d, 0x%x}"):format(number, case.value + offset)
          expected[#expected + 1] = (result or -1) .. "\n"
        end
      end
    end
  end
  local driver = ([[
    #include <stdio.h>
    int %s;
    struct { int (*function)(long); long input; } probes[] = {%s};
    int main(void) {
      for (int i = 0; i < %d; i++) printf("%%d\n", probes[i].function(probes[i].input));
    }
  ]]):format(table.concat(calls, ", "), table.concat(probes, ",\n"), #probes)

  for _, target in ipairs(toolchain.all_target_names) do
    it("reaches the right block for values in and beside its cases on " .. target, function()
      assert.are.equal(
        table.concat(expected),
        toolchain.run_ir(target, table.concat(functions), driver)
      )
    end)
  end

  it("uses one table for dense cases, unless the function forbids it", function()
    assert.are.equal(1, select(2, listing(spaced(100, 3, 50)):gsub("jump_table", "")))
    assert.is_nil(listing(spaced(100, 3, 50), '"no-jump-tables"="true"'):find "jump_table")
  end)

  it("tests a bit where a few destinations share one word", function()
    local text = listing(spaced(12, 5, 1))
    assert.is_nil(text:find "jump_table")
    assert.are.equal(2, select(2, text:gsub("%f[%w]br%(", "")))
  end)

  it("searches sparse cases without a table", function()
    local text = listing(spaced(64, 1000, 64))
    assert.is_nil(text:find "jump_table")
    assert.is_truthy(text:find "slt")
  end)
end)
