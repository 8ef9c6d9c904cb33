local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"
require "ldag.spec"

local function options_of(text)
  return { scripts = { { text = text } }, target = "x86-64" }
end

local function test(text, ...)
  local script = toolchain.file(".lua", text)
  return toolchain.ldag { "test", script, "--graphs", "10", "--target", "x86-64", ... }
end

describe("ldag test", function()
  it("passes a right rule, a right walker and a pass that adds calls", function()
    local text = toolchain.output(test [[
      rule "right" "bor(bxor(x, y), y) => bor(x, y)"
      walker "walks" { on = "umin(x, y)", run = function(graph, m)
        return graph:sub(m.x, graph:usub_sat(m.x, m.y))
      end }
      pass "counts" { after = "promote", run = function(graph)
        graph:at(graph:blocks()[1])
        graph:call(graph.module:external("tick", nil, { "ptr" }), graph.name)
      end }]])
    assert.matches("^right: passed on 10 graphs and %d+ inputs, and fired in [1-9]", text)
    assert.matches("\n3 passed, 0 failed, 0 untested\n$", text)
  end)

  for kind, script in pairs {
    walker = [[walker "wrong" { on = "udiv(x, y)",
      run = function(graph, m) return graph:sdiv(m.x, m.y) end }]],
    pass = [[pass "wrong" { after = "early", on = "n:udiv(x, y)",
      run = function(graph, m) graph:replace(m.n, graph:sdiv(m.x, m.y)) end }]],
  } do
    it("shrinks the graph of a wrong " .. kind .. " to a spec that fails", function()
      local result = test(script)
      assert.equal(1, result.status)
      local spec = result.output:match "\n(require.-\nend%)\n)"
      assert.matches('assert.refines%("udiv%(x<i%d+>, y<i%d+>%)", options%)', spec)
      local environment = setmetatable({}, { __index = _ENV })
      function environment.it(_, body)
        assert.error_matches(body, "fired: wrong")
      end
      assert(load(spec, "spec", "t", environment))()
    end)
  end

  it("does not pass a rule that never fires", function()
    local result = test 'rule "never" "add(x, #c) when c % 7 == 6 and c % 7 == 5 => x"'
    assert.equal(1, result.status)
    assert.matches("^never: untested", result.output)
  end)

  it("does not pass a selection rule whose code it cannot run", function()
    local script = toolchain.file(
      ".lua",
      'target "ppc64le"; phase "select"; rule "s" "shl<i64>(x, 1) => $add(x, x)"'
    )
    local folder = toolchain.temporary()
    local line =
      'mkdir "$0"; for p in lua5.4 mktemp; do ln -s "$(command -v $p)" "$0"; done; PATH=$0 "$@"'
    local result = toolchain.try {
      "sh",
      "-c",
      line,
      folder,
      toolchain.build .. "/bin/ldag",
      "test",
      script,
      "--graphs",
      "4",
    }
    assert.equal(1, result.status)
    assert.matches(
      "^s: untested: .*for want of powerpc64le%-linux%-gnu%-gcc and qemu",
      result.output
    )
  end)

  it("says when there is nothing to test", function()
    assert.matches("no rule, walker or pass", test("-- nothing").errors)
    assert.matches("unknown rule 'absent'", test("", "--rule", "absent").errors)
  end)
end)

describe("assert.refines", function()
  local wrong = options_of 'rule "halve" "udiv(x, 2) => ashr(x, 1)"'

  it("takes a rule's name", function()
    assert.is_not.refines("halve", wrong)
    assert.refines("shl-of-shl", { target = "x86-64", graphs = 10 })
  end)

  it("takes an expression or IR, with memory and unsigned arguments", function()
    assert.is_not.refines("udiv(x<i32>, 2)", wrong)
    assert.refines("udiv(band(x<i32>, 255), 2)", wrong)
    assert.refines [[
      define zeroext i16 @f(i8 zeroext %x, i64 %unused, ptr %p) {
        %old = load i16, ptr %p
        %wide = zext i8 %x to i16
        store i16 %wide, ptr %p
        %sum = add i16 %old, %wide
        ret i16 %sum
      }]]
  end)

  it("tries the arguments that it is given", function()
    local rare = options_of 'rule "rare" "eq(mul(x, x), 0x1df4d840) => false"'
    assert.refines("eq(mul(x<i32>, x), 0x1df4d840)", rare)
    rare.arguments = { 0x12345678 }
    assert.is_not.refines("eq(mul(x<i32>, x), 0x1df4d840)", rare)
  end)

  it("works arguments out from the constants", function()
    local rare = options_of 'rule "rare" "eq(bxor(mul(x, 3), 5), 0x369d0368) => false"'
    assert.is_not.refines("eq(bxor(mul(x<i32>, 3), 5), 0x369d0368)", rare)
  end)

  it("raises an error where it has tested nothing", function()
    assert.error_matches(function()
      assert.is_not.refines "udiv(x<i8>, 0)"
    end, "never defined")
    assert.error_matches(function()
      assert.refines("shl-of-shl", { graph = 3 })
    end, "unknown option 'graph'")
  end)
end)

describe("the workbench", function()
  it("is not loaded by a compilation", function()
    local loaded = toolchain.run {
      "lua5.4",
      "-e",
      [[
      assert(require("ldag").new():parse "define void @f() { ret void }"):object()
      for name in pairs(package.loaded) do print(name) end]],
    }
    assert.matches("ldag.backend", loaded)
    for name in ("workbench learn suggest export test grep compare parallel"):gmatch "%a+" do
      assert.not_matches("ldag." .. name, loaded)
    end
    assert.not_matches("dkjson", loaded)
  end)

  it("refuses an option that it does not know", function()
    assert.error_matches(function()
      assert(ldag.new()):test(nil, { graph = 3 })
    end, "did you mean 'graphs'")
  end)
end)
