-- What gdb shows of code that ldag compiled, in a linked program and in the JIT.
local support = require "spec.debug.support"
local toolchain = require "spec.support.toolchain"

local host, lines = "x86-64", support.lines

local function sample(flags, compiler)
  return toolchain.clang_file(host, support.sample, flags, compiler)
end

local function linked(ir, options)
  return toolchain.link(host, { toolchain.compile(host, ir, options) })
end

local function in_jit(ir)
  return { "lua5.4", toolchain.build .. "/bin/ldag", "run", toolchain.file(".ll", ir) }
end

local function check_crash(program)
  local text = support.gdb({
    "run",
    "print pair",
    "print peeks",
    "up",
    "print count",
    "print given.grid",
    "print shared",
    "up",
    "print record.name",
    "echo BACKTRACE\\n",
    "bt",
  }, program)
  assert.same(
    { "peek:" .. lines.CRASH, "middle:" .. lines.INLINED, "main:" .. lines.CALL },
    support.frames(text:match "BACKTRACE.*", "sample.c"),
    text
  )
  assert.same({
    "{11, 41}",
    "41",
    "1.5",
    "{{0, 0, 0}, {1, 2, 3}}",
    '{small = -2, large = 7, name = "shared", {real = 0, whole = 0}, color = GREEN, '
      .. "grid = {{0, 0, 0}, {0, 0, 0}}}",
    '"shared"',
  }, support.values(text), text)
end

local function check_stepping(program)
  local place = "sample.c:" .. lines.FILL
  local text = support.gdb({
    "break " .. place,
    "run",
    "continue",
    "print record.grid[1]",
    "next",
    "print record.grid[1]",
  }, program)
  assert.matches(("%s\n.*\n%d\t +look%%(&record%%)"):format(place, lines.LOOK), text)
  assert.same({ "{1, 0, 0}", "{1, 2, 0}" }, support.values(text), text)
end

describe("gdb #slow", function()
  for _, compiler in ipairs(toolchain.compilers) do
    it("shows the frames and variables of a crash in the IR of " .. compiler, function()
      check_crash(linked(sample({ "-O0", "-g" }, compiler)))
    end)
  end

  it("does so in optimised IR", function()
    check_crash(linked(sample { "-O2", "-g" }))
  end)

  it("does so for what ldag inlined", function()
    local ir = sample { "-O2", "-g", "-Xclang", "-disable-llvm-passes" }
    local script = toolchain.file(
      ".lua",
      [[
      pass "inline-peek" {
        after = "promote",
        run = function(graph)
          for call in graph:nodes() do
            if call.op == "call" and call[1].symbol == "peek" then return graph:inline(call) end
          end
        end,
      }]]
    )
    local program = linked(ir, { "-s", script })
    assert.matches("DW_TAG_inlined_subroutine", toolchain.run { "llvm-dwarfdump-22", program })
    check_crash(program)
  end)

  it("does so after ldag's optimiser", function()
    local program = linked(sample { "-O2", "-g", "-Xclang", "-disable-llvm-passes" }, { "-O2" })
    check_crash(program)
  end)

  it("does so in the JIT", function()
    check_crash(in_jit(sample { "-O2", "-g" }))
  end)

  it("shows C++ methods and objects", function()
    local ir = toolchain.clang_file(host, support.sample .. "pp", { "-O0", "-g" })
    local text = support.gdb({ "run", "bt", "frame function main", "print box" }, linked(ir))
    local frames = support.frames(text, "sample.cpp")
    assert.matches("operator%(%).*:" .. lines.LAMBDA, frames[1])
    assert.same(
      { "shapes::Box<short>::area:" .. lines.METHOD, "main:" .. lines.AREA },
      { frames[2], frames[3] }
    )
    assert.matches(
      "^{<shapes::Base> = {tag = 9}, sides = {2, 3}, corner = shapes::Corner::round, ",
      support.values(text)[1]
    )
  end)

  it("stops at a line each time, and steps to the next", function()
    local ir = sample { "-O0", "-g" }
    check_stepping(linked(ir))
    check_stepping(in_jit(ir))
  end)

  it("shows every local at -O0, from a function's first stop", function()
    local by_cc = toolchain.temporary()
    toolchain.output(toolchain.ldag { "cc", "-g", support.sample, "-o", by_cc })
    for _, program in ipairs { linked(sample { "-O0", "-g" }, { "-O0" }), by_cc } do
      local text = support.gdb({ "break middle", "run", "print place" }, program)
      assert.same({ "(volatile int *) 0x0" }, support.values(text), text)
    end
  end)
end)
