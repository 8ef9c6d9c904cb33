-- What walks the stack sees compiled code: the unwinder, gdb and perf.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local backend = assert(ldag.new())

local function through(name)
  local module = backend:module()
  local f = module:func(name, "i32")
  f:ret(f:add(f:call(module:external("boom", "i32", {})), 1))
  return module
end

describe("the map for perf", function()
  local path = ("/tmp/perf-%s.map"):format(toolchain.read("/proc/self/stat"):match "%d+")

  it("is written only on request, with a line for each function", function()
    os.remove(path)
    finally(function()
      os.remove(path)
    end)
    local symbols = { boom = os.time }
    assert(through("quiet"):jit { symbols = symbols })
    assert.is_nil(io.open(path))
    local module = through "two\nlines"
    local code <close> = assert(module:jit { symbols = symbols, perf_map = true })
    local start = ldag.address(code, "two\nlines"):address()
    assert.equal(("%x %x two lines\n"):format(start, module:sizes()[1].bytes), toolchain.read(path))
  end)

  it("divides a function among its source lines, on request", function()
    os.remove(path)
    finally(function()
      os.remove(path)
    end)
    local module = backend:module()
    local f, x = module:func("f", "i32", { "i32" })
    f:location("a.toy", 1)
    local quotient = f:udiv(1000, x)
    f:location("b.toy", 2)
    f:ret(f:mul(quotient, quotient))
    local code <close> = assert(module:jit { perf_lines = true })
    local start, names = ldag.address(code, "f"):address(), {}
    local reached = start
    for address, size, name in toolchain.read(path):gmatch "(%x+) (%x+) ([^\n]*)" do
      assert.equal(reached, tonumber(address, 16))
      reached, names[#names + 1] = reached + tonumber(size, 16), name
    end
    assert.same({ "f a.toy:1", "f b.toy:2" }, names)
    assert.equal(module:sizes()[1].bytes, reached - start)
  end)
end)

describe("the unwinder", function()
  it("carries an exception through compiled code #slow", function()
    local library = toolchain.temporary ".so"
    local source = [[
      extern "C" void boom() { throw 41; }
      extern "C" int guard(int (*f)()) { try { return f(); } catch (int n) { return n; } }]]
    toolchain.run { "g++", "-shared", "-fPIC", toolchain.file(".cpp", source), "-o", library }
    local program = [[
      local module = require("ldag").new():module()
      local through = module:func("through", "i32")
      through:ret(through:add(through:call(module:external("boom", "i32", {})), 1))
      local f = module:func("f", "i32")
      f:ret(f:call(module:external("guard", "i32", { "ptr" }), module:symbol "through"))
      print(module:jit { libraries = { ... } }.f())]]
    assert.equal("41\n", toolchain.run { "lua5.4", toolchain.file(".lua", program), library })
  end)
end)
