-- What a user's script does to the emitted code, on both targets.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local ir = [[
define i64 @shifts(i64 %x) {
  %a = shl i64 %x, 3
  %b = shl i64 %a, 4
  ret i64 %b
}
define i64 @quotient(i64 %x, i64 %y) {
  %product = mul nuw i64 %x, %y
  %q = udiv i64 %product, %y
  ret i64 %q
}]]

local driver = toolchain.file(
  ".c",
  [[#include <stdio.h>
  long shifts(long), quotient(long, long);
  int main(void) { printf("%ld %ld", shifts(3), quotient(6, 7)); }]]
)

-- The stock rules are off in the scripts that start with this, so that only the user's can fire.
local alone = 'disable "*"\n'

for _, target in ipairs(toolchain.all_target_names) do
  describe("on " .. target, function()
    local function compile(script)
      local scripts = { script and { text = script, name = "mine.lua" } }
      local backend = assert(ldag.new { target = target, scripts = scripts, verify = true })
      return assert(backend:parse(ir))
    end

    local function divisions(module)
      return select(2, assert(module:assembly()):gsub("\tu?div", ""))
    end

    local function output(module)
      local program =
        toolchain.link(target, { toolchain.file(".o", assert(module:object())), driver })
      return toolchain.output(toolchain.execute(target, program))
    end

    it("a rule changes the code, and runs no Lua", function()
      assert.equal(1, divisions(compile(alone)))
      local module = compile(alone .. 'rule "undo" "udiv(mul{nuw}(x, y), y) => x"')
      assert.equal(0, divisions(module))
      local statistics = module.backend:statistics()
      assert.same({ 1, 0 }, { statistics.firings.undo, statistics.lua_calls })

      local lines, set_hook = 0, debug.sethook
      set_hook(function()
        lines = lines + 1
      end, "l")
      module.native:object()
      set_hook()
      assert.equal(2, lines, "only the two lines above run")
      assert.equal("384 6", output(module))
    end)

    it("a walker changes the code, and runs only where its pattern matches", function()
      local module = compile(alone .. [[
        walker "undo" {
          on = "udiv(product:mul(x, y), y)",
          run = function(_, m) return m.product.nuw and m.x end,
        }]])
      assert.equal(0, divisions(module))
      assert.equal(1, module.backend:statistics().lua_calls)
      assert.equal("384 6", output(module))
    end)

    it("an override takes the place of a stock rule", function()
      local module = compile 'override "shl-of-shl" "shl(shl(x, #a), #b) => shl(x, a + b + 1)"'
      assert.equal("384 6", output(compile()))
      assert.equal("768 6", output(module))
    end)

    it("disable undoes a stock rule", function()
      local module = compile 'disable "shl-of-shl"; disable "shift-shift-sum"'
      assert.not_equal(assert(compile():assembly()), assert(module:assembly()))
      assert.equal(1, select(2, assert(compile():combine()):gsub(" shl ", "")))
      assert.equal(2, select(2, assert(module:combine()):gsub(" shl ", "")))
      assert.equal("384 6", output(module))
    end)
  end)
end

describe("rules that undo each other", function()
  local twice = [[
    define i64 @f(i64 %x, i64 %y) {
      %r = or i64 %x, %y
      ret i64 %r
    }
    define i64 @g(i64 %x, i64 %y) {
      %r = or i64 %x, %y
      ret i64 %r
    }]]
  local pair = 'rule "there" "bor(x, y) => add(bxor(x, y), band(x, y))"\n'
    .. 'rule "back" "add(bxor(x, y), band(x, y)) => bor(x, y)"'

  for kind, script in pairs {
    ["in the build phase"] = 'phase "build"' .. pair,
    ["in the early phase"] = pair,
    ["in the late phase"] = 'phase "late"' .. pair,
    ["as a rule that makes its own pattern"] = 'rule "there" "bor(x, y) => bor(bxor(x, y), band(x, y))"',
    ["as a walker"] = [[walker "there" { on = "bor(x, y)", run = function(graph, m)
      return graph:bor(graph:bxor(m.x, m.y), graph:band(m.x, m.y)) end }]],
    ["on selected instructions"] = 'target "x86-64"; phase "peephole"; rule "there" "$orq(x, y) => $orq(y, x)"',
  } do
    it(kind .. " end in one warning for the module, and the code is right", function()
      local warnings = {}
      local function warn(line)
        warnings[#warnings + 1] = line
      end
      local scripts = { { text = alone .. script } }
      local backend = assert(ldag.new { scripts = scripts, warn = warn, verify = true })
      local code <close> = assert(assert(backend:parse(twice)):jit())
      assert.same({ 1, 14, 7 }, { #warnings, code.f(12, 10), code.g(5, 6) })
      assert.matches("^input:1:%d+: warning: in @f: a cycle .*there", warnings[1])
    end)
  end
end)

describe("back ends", function()
  it("share no rules", function()
    local changed = assert(ldag.new { disable = "*" })
    local stock = assert(ldag.new())
    assert.matches("shl i64 %%%w+, 7", assert(stock:parse(ir)):combine())
    assert.matches("shl i64 %%%w+, 4", assert(changed:parse(ir)):combine())
  end)
end)
