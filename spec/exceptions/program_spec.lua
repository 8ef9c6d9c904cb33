-- A C++ program that throws, by every way in which ldag can give out code.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local expected = toolchain.read "spec/exceptions/program.out"
local runtime = "-l:libstdc++.so.6"

local made = {}
local function ir_of(target, flavour, flags, compiler)
  local words = { toolchain.flavours[flavour], "-std=c++14", flags or {} }
  local key = target .. toolchain.command_line { words, compiler }
  made[key] = made[key]
    or toolchain.clang_file(target, "spec/exceptions/program.cpp", words, compiler)
  return made[key]
end

local function output_of(target, inputs)
  return toolchain.output(toolchain.execute(target, toolchain.link(target, { inputs, runtime })))
end

local function run(target, ir, options)
  return output_of(target, toolchain.compile(target, ir, options))
end

for _, target in ipairs(toolchain.all_target_names) do
  describe("exceptions on " .. target, function()
    it("reach their handlers in optimised code", function()
      assert.equal(expected, run(target, ir_of(target, "O3g")))
    end)

    it("do so when ldag inlines, and when it optimises nothing", function()
      assert.equal(expected, run(target, ir_of(target, "naive"), { "-O2" }))
      assert.equal(expected, run(target, ir_of(target, "naive"), { "--disable", "*" }))
    end)

    it("reach them from assembly too", function()
      local ir, object = ir_of(target, "O3g"), toolchain.temporary ".o"
      local listing = toolchain.file(".s", toolchain.read(toolchain.compile(target, ir, { "-S" })))
      toolchain.run { toolchain.tool(target, "as"), "--fatal-warnings", listing, "-o", object }
      assert.equal(expected, output_of(target, object))
    end)
  end)
end

describe("exceptions", function()
  local target = "x86-64"

  it("work with typed pointers", function()
    assert.equal(expected, run(target, ir_of(target, "O2", {}, "clang")))
  end)

  it("work in the JIT", function()
    local host = [[
      local file = assert(io.open(arg[1]))
      local module = assert(require("ldag").new():parse(file:read "a"))
      assert(module:jit { libraries = { "libstdc++.so.6" } }).main()
    ]]
    local arguments = { toolchain.file(".lua", host), toolchain.file(".ll", ir_of(target, "O3g")) }
    assert.equal(expected, toolchain.run { "lua5.4", arguments })
  end)

  it("are printed as IR that LLVM and ldag compile", function()
    for flavour, level in pairs { O3g = "-O1", naive = "-O2" } do
      local file = toolchain.file(".ll", ir_of(target, flavour))
      local printed = toolchain.output(toolchain.ldag { "opt", level, "--verify", file })
      assert.equal(expected, output_of(target, toolchain.llc(target, printed)))
      assert.equal(expected, run(target, printed))
    end
  end)

  it("give the same bytes with workers", function()
    local function object(jobs)
      return assert(assert(ldag.new { jobs = jobs }:parse(ir_of(target, "naive"))):object())
    end
    assert.is_true(object(1) == object(3))
  end)

  it("keep their tables when the linker drops sections and copies of functions", function()
    local ir = ir_of(target, "O3g")
    local unused = ir:gsub("@main%(", "@unused("):gsub("@_Z7stacked", "@_Z7another")
    local objects = { toolchain.compile(target, unused), toolchain.compile(target, ir) }
    assert.equal(expected, output_of(target, { objects, "-Wl,--gc-sections" }))
  end)
end)
