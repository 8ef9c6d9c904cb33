-- A front end's own source, through the builder.
local ldag = require "ldag"
local support = require "spec.debug.support"
local toolchain = require "spec.support.toolchain"

local toy = "spec/debug/toy.lua"
local build = dofile(toy)

describe("locations from the builder", function()
  for _, target in ipairs(toolchain.target_names) do
    it("become debug information, and leave the code as it is on " .. target, function()
      for _, level in ipairs { 1, 2 } do
        local options = { target = target, optimize = level, verify = true }
        local object = toolchain.file(".o", assert(build(options):object()))
        support.assert_verifies(object)
        local plain = toolchain.file(".o", assert(build(options, true):object()))
        assert.equal(support.code_of(plain), support.code_of(object))
      end
    end)
  end

  it("are named by the interpreter's errors", function()
    local _, message = build({}):interpret "main"
    assert.matches("undefined behaviour.* %[library%.toy:40:7%]$", message)
  end)

  it("are printed as IR that LLVM accepts, and that keeps them", function()
    local ir = assert(build({ optimize = 1 }):combine())
    local checked = toolchain.try({ "opt-22", "-S", "-passes=verify" }, ir)
    assert.same({ 0, "" }, { checked.status, checked.errors })
    local _, message = assert(ldag.new():parse(checked.output)):interpret "main"
    assert.matches("%[library%.toy:40:7%]$", message)
  end)

  it("are refused where they make no sense, and change nothing", function()
    local module = ldag.new():module "m"
    local f, x = module:func("f", "i32", { "i32" })
    local slot = f:slot "i32"
    local function refused(message, method, ...)
      local worked, problem = pcall(f[method], f, ...)
      assert.is_false(worked)
      assert.matches(message, problem, 1, true)
    end
    refused("call f:location first", "declare", "x", slot, "i32")
    refused("call f:location first", "begin_scope")
    refused("cannot be the name of a file", "location", "", 1)
    refused("cannot be the name of a file", "location", "a\0b", 1)
    refused("cannot be a line", "location", "a", -1)
    refused("cannot be a line", "location", "a")
    refused("cannot be a column", "location", "a", 1, 0.5)
    f:location("a", 1)
    refused("no scope has begun", "end_scope")
    refused("only a slot", "declare", "x", x, "i32")
    refused("larger than its slot", "declare", "x", slot, "i64")
    refused("is not a type", "declare", "x", slot)
    refused("name of a variable", "declare", 1, slot, "i32")
    refused("of type ptr", "declare", "x", slot, "i32", { points_to = "i8" })
    refused("did you mean 'parameter'", "declare", "x", slot, "i32", { paramter = true })
    f:ret(x)
    support.assert_verifies(toolchain.file(".o", assert(module:object())))
  end)
end)

describe("gdb on a front end's code #slow", function()
  local function programs(level)
    local object = toolchain.file(".o", assert(build({ optimize = level }):object()))
    local run = ("dofile(%q) { optimize = %d }:jit().main()"):format(toy, level)
    return { toolchain.link("x86-64", { object }), { "lua5.4", "-e", run } }
  end

  it("stops at a function and at a line, steps, and shows the variables in scope", function()
    for _, program in ipairs(programs(0)) do
      local text = support.gdb({
        "break walk",
        "break program.toy:4",
        "run",
        "print limit",
        "continue",
        "continue",
        "print total",
        "next",
        "print total",
        "print point",
        "print *alias",
        "delete",
        "continue",
        "print total",
        "echo BACKTRACE\\n",
        "bt",
      }, program)
      assert.same(
        { "3", "0.5", "1.5", "{x = -7, _2 = {0, 200}}", "-7", "30" },
        support.values(text),
        text
      )
      assert.same({ "walk:40", "main:12" }, support.frames(text:match "BACKTRACE.*", ".toy"), text)
    end
  end)

  it("shows an exported callee that faults at once, since the JIT leaves it a call", function()
    local source = [[
      local module = require("ldag").new():module "m"
      local inner, p = module:func("inner", "i64", { "ptr" })
      inner:ret(inner:load("i64", p))
      local outer, q = module:func("outer", "i64", { "ptr" })
      outer:ret(outer:add(outer:call(inner, q), 1))
      module:jit().outer(nil)]]
    local text = support.gdb({ "run", "bt" }, { "lua5.4", toolchain.file(".lua", source) })
    assert.matches("#0 [^\n]*inner %(.*#1 [^\n]*outer %(.*lua_pcall", text)
  end)

  it("shows each inlined frame where only some functions have locations, or none", function()
    local source = [[
      local module = require("ldag").new():module "m"
      local callee
      for index, name in ipairs { "inner", "middle", "outer" } do
        local f, p = module:func(name, "i64", { "ptr" }, { internal = name ~= "outer" })
        if name == ... then f:location("a.toy", index) end
        if callee then
          f:ret(f:add(f:call(callee, p), 1))
        else
          f:ret(f:load("i64", f:load("ptr", p)))
        end
        callee = f
      end
      assert(not module:combine():find "call ")
      module:jit().outer(require("ldag").buffer(8))]]
    for located, lines in pairs { none = {}, inner = { "inner:1" }, outer = { "outer:3" } } do
      local text = support.gdb(
        { "run", "bt" },
        { "lua5.4", toolchain.file(".lua", source), located }
      )
      assert.matches("#0 [^\n]*inner %(.*#1 [^\n]*middle %(.*#2 [^\n]*outer %(.*lua_pcall", text)
      assert.same(lines, support.frames(text, ".toy"), text)
    end
  end)

  it("shows the lines of a crash in optimised code", function()
    for _, program in ipairs(programs(2)) do
      local text = support.gdb({ "run", "bt" }, program)
      assert.same({ "walk:40", "main:12" }, support.frames(text, ".toy"), text)
    end
  end)
end)
