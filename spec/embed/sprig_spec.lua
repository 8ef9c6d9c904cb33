local debugging = require "spec.debug.support"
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
    assert.matches("= and i64 %%%w+, 15[^\n]*\n +ret ", assert(module:combine()))
    local code <close> = assert(module:jit())
    for _, x in ipairs { 35, -35, math.mininteger, math.maxinteger } do
      assert.same({ x % 16, x % 16 }, { code.f(x), module:interpret("f", x) })
    end
  end)

  it("has a REPL that answers as its page says", function()
    local input, expected = {}, {}
    for line in toolchain.read("doc/example/README.md"):match("```repl\n(.-)```"):gmatch ".-\n" do
      table.insert(line:find "^[>.] " and input or expected, (line:gsub("^[>.] ", "")))
    end
    local result = toolchain.try({ "lua5.4", "doc/example/sprigc.lua" }, table.concat(input))
    assert.equal(table.concat(expected), toolchain.output(result))
  end)

  it("keeps a function that the REPL defines again with another signature", function()
    local input = "fn f(): int { return 1 }\nfn f(): float { return 2.0 }\nf() + 1\n"
    local result = toolchain.try({ "lua5.4", "doc/example/sprigc.lua" }, input)
    assert.matches("^entry 2[^\n]*another signature\n2\n$", toolchain.output(result))
  end)

  it("leaves no call of a helper in the loops of nbody", function()
    local module = assert(sprig.compile(toolchain.read "doc/example/nbody.sprig", "nbody"))
    assert.not_matches("call", assert(module:dump("early", "advance")))
  end)

  describe("under gdb #slow", function()
    local source = toolchain.file(
      ".sprig",
      [[struct Point { x: int, y: int }
      fn area(corner: Point, scale: int): int {
        var plain = corner.x * corner.y
        print("%ld\n", plain)
        return plain * scale
      }
      fn main(): int {
        for i in 2 .. 3 {
          print("%ld\n", area(Point(3, 4), i))
        }
        return 0
      }]]
    )
    local function in_memory(level)
      return { "lua5.4", "doc/example/sprigc.lua", "-O", level, source }
    end
    local function linked(level)
      local object = toolchain.temporary ".o"
      toolchain.output(sprigc(source, "-O", level, "-o", object))
      return { toolchain.link(ldag.host, { object }) }
    end

    for title, program in pairs { ["JIT code"] = in_memory, ["an object"] = linked } do
      it(("stops at a line of %s, and shows its frames and variables"):format(title), function()
        local stop = { "break " .. source .. ":4", "run", "bt" }
        local text = debugging.gdb(stop, program "2")
        assert.same({ "area:4", "main:9" }, debugging.frames(text, ".sprig"), text)
        table.move({ "print corner", "print plain", "next", "up", "print i" }, 1, 5, 4, stop)
        text = debugging.gdb(stop, program "0")
        assert.same({ "{x = 3, y = 4}", "12", "2" }, debugging.values(text), text)
        assert.matches("\n5%s+return plain %* scale", text)
      end)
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
