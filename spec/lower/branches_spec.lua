-- A branch on two conditions may become two branches, and the work for the second then moves down.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

-- Each makes %second from memory at %p, with something that must keep its place.
local seconds = {
  "%v = load i32, ptr %p; store i32 %b, ptr %p",
  "%v = load i32, ptr %p; store i8 1, ptr %q",
  "%v = load i32, ptr %p; call i32 @bump(ptr %q)",
  "%v = load i32, ptr %p; %old = atomicrmw xor ptr %q, i32 1 seq_cst",
  "%w = load i32, ptr %p; %v = xor i32 %w, %a; store i32 %b, ptr %q",
  "store i32 %b, ptr %q; %v = load i32, ptr %p",
  "%v = atomicrmw xor ptr %p, i32 1 seq_cst",
  "%v = call i32 @bump(ptr %p)",
  "%v = load i32, ptr %p; store i32 %v, ptr %out",
}
local junctions = {
  "and i1 %first, %second",
  "or i1 %first, %second",
  "select i1 %first, i1 %second, i1 false",
  "select i1 %first, i1 true, i1 %second",
  "select i1 %first, i1 %second, i1 true",
  "select i1 %first, i1 false, i1 %second",
  "xor i1 %first, %second",
}

local template = [[
  define i32 @test_N(ptr %p, ptr %q, ptr %out, i32 %a, i32 %b) {
  entry:
    %first = icmp ne i32 %a, 0
    SECOND
    %second = icmp eq i32 %v, 0
    %both = JUNCTION
    br i1 %both, label %yes, label %no
  yes:
    store volatile i8 9, ptr %out
    br label %no
  no:
    %way = phi i32 [ 100, %entry ], [ 200, %yes ]
    ret i32 %way
  }
  define i32 @case_N(i32 %bits) {
    %cell = alloca i32
    %out = alloca i32
    %a = and i32 %bits, 1
    %b = and i32 %bits, 2
    %start = lshr i32 %bits, 2
    store i32 %start, ptr %cell
    store i32 7, ptr %out
    %way = call i32 @test_N(ptr %cell, ptr %cell, ptr %out, i32 %a, i32 %b)
    %end = load i32, ptr %cell
    %written = load i32, ptr %out
    %high = shl i32 %written, 10
    %sum = add i32 %way, %end
    %all = add i32 %sum, %high
    ret i32 %all
  }
]]

local ir = {
  [[define i32 @bump(ptr %p) {
    %old = load i32, ptr %p
    %new = xor i32 %old, 1
    store i32 %new, ptr %p
    ret i32 %old
  }]],
}
local titles, driver = {}, {}
for _, second in ipairs(seconds) do
  for _, junction in ipairs(junctions) do
    table.insert(titles, second .. "; " .. junction)
    local lines = second:gsub("; ", "\n")
    local words = { N = #titles, SECOND = lines, JUNCTION = junction }
    table.insert(ir, (template:gsub("%u+", words)))
    local call = 'for (int i = 0; i < 8; i++) printf("%%d\\n", case_%d(i));'
    table.insert(driver, call:format(#titles))
  end
end
ir, driver = table.concat(ir, "\n"), ("int main(void) { %s }"):format(table.concat(driver))

describe("a branch on two conditions", function()
  for _, target in ipairs(toolchain.all_target_names) do
    it("reads and writes memory in the order of the source on " .. target, function()
      local run = assert(ldag.new():parse(ir, "branches.ll")):interpreter()
      local next_line = toolchain.run_ir(target, ir, driver):gmatch "[^\n]+"
      for number, title in ipairs(titles) do
        for bits = 0, 7 do
          assert.equal(run:call("case_" .. number, bits), tonumber(next_line()), title)
        end
      end
    end)
  end
end)
