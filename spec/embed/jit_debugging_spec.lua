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
end)
