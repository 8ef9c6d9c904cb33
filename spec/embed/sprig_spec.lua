local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

package.path = "doc/example/?.lua;doc/example/?/init.lua;" .. package.path
local sprig = require "sprig"

local function sprigc(...)
  return toolchain.try { "lua5.4", "doc/example/sprigc.lua", ... }
end

describe("the example language", function()
  local twins_main = [[
    #include <stdio.h>
    long sieve(long); double nbody(long);
    int main(int count, char **words) {
      double before = nbody(0);
      if (words[1][0] == 's') printf("%ld primes below 100000\n", sieve(1));
      else printf("energy %.9f, and %.9f after 1000 steps\n", before, nbody(1000));
    }]]
  local twins =
    toolchain.link(ldag.host, { "spec/embed/sprig_twins.c", toolchain.file(".c", twins_main) })

  for _, name in ipairs { "sieve", "nbody" } do
    local path = ("doc/example/%s.sprig"):format(name)
    local expected = toolchain.output(toolchain.execute(ldag.host, twins, { name }))

    it(("runs %s in memory, with the output of its twin in C"):format(name), function()
      assert.equal(expected, toolchain.output(sprigc(path)))
    end)

    for _, target in ipairs(toolchain.target_names) do
      it(("writes an object of %s for %s"):format(name, target), function()
        local object = toolchain.temporary ".o"
        toolchain.output(sprigc(path, "--target", target, "-o", object))
        assert.equal(
          expected,
          toolchain.output(toolchain.execute(target, toolchain.link(target, { object })))
        )
      end)
    end
  end

  it("calls Lua, and skips the right side of a condition that is settled", function()
    local source = [[
      extern fn ask(n: int): bool
      fn f(n: int): int {
        var both = n > 0 and ask(n)
        if both { return 1 } else if n == 0 or ask(-n) { return 2 }
        return 3
      }]]
    local asked = {}
    local function ask(n)
      asked[#asked + 1] = n
      return n == 5
    end
    local code <close> =
      assert(assert(sprig.compile(source, "ask")):jit { symbols = { ask = ask } })
    assert.same({ 1, 2, 3 }, { code.f(5), code.f(0), code.f(7) })
    assert.same({ 5, 7, -7 }, asked)
  end)

  it("brings a combine, which makes a remainder a mask", function()
    local module = assert(sprig.compile("fn f(x: int): int { return x % 16 }", "modulo"))
    assert.matches("= and i64 %%%w+, 15\n +ret ", assert(module:combine()))
    local code <close> = assert(module:jit())
    for _, x in ipairs { 35, -35, math.mininteger, math.maxinteger } do
      assert.same({ x % 16, x % 16 }, { code.f(x), module:interpret("f", x) })
    end
  end)

  it("locates a mistake in a program", function()
    for source, message in pairs {
      ["fn f() {\n  var = 1 }"] = "bad:2:7: syntax error",
      ["fn f(): int {\n  return 1.5 }"] = "bad:2:10: int is expected, not float",
      ["fn f(): int { return g() }"] = "bad:1:22: unknown function g",
      ["fn f(n: int): int { if n > 0 { return 1 } }"] = "bad:1:1: f may end without a result",
    } do
      assert.same({ nil, message }, { sprig.compile(source, "bad") })
    end
  end)
end)
