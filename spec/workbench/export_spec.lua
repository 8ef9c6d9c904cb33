local check = require "spec.workbench.exported"
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function export(text, options)
  local script = { text = ("rule 'mine' %q"):format(text) }
  return assert(ldag.new { scripts = { script } }):export("mine", options)
end

describe("export", function()
  local guarded = "lshr(shl(x, #a), #b) when a == b and a < width(x) => band(x, ones(x) >> a)"

  it("assumes the guard, and computes the constants", function()
    local text = assert(export(guarded))
    assert.matches("@src%(i8 %%x, i8 noundef %%a, i8 noundef %%b%).*@llvm.assume.*@tgt", text)
    assert.is_true(check(text, 300) > 3)
  end)

  it("gives concrete constants at the widths that are asked for", function()
    local text = assert(export(guarded, { constants = true, widths = { 64 } }))
    assert.matches("shl i64 %%x, %d", text)
    assert.not_matches("assume", text)
    assert.equal(20, check(text, 20))
  end)

  it("gives a float that the rule computes as a constant", function()
    local text = assert(export "foeq(fneg(x), #c) => foeq(x, 0 - c)")
    assert.is_true(check(text, 20) > 0)
  end)

  it("prints a wrong rule as a wrong pair", function()
    assert.error_matches(function()
      check(assert(export "lshr(shl(x, #a), #b) when a == b => x"), 300)
    end, "@tgt gives")
  end)

  it("has a pair for each alternative, and one more for flags that are passed on", function()
    local text = assert(export "n:(add | sub)(x, mul(y, 1)) => op(n){nuw = n.nuw}(x, y)")
    assert.equal(4, select(2, text:gsub("define i8 @src_%d", "")))
    assert.matches("@tgt_%d[^}]*sub nuw i8", text)
    assert.is_true(check(text, 10) > 20)
  end)

  it("takes stock rules on memory and vectors #slow", function()
    local backend = assert(ldag.new())
    for _, name in ipairs {
      "narrow-and-lshr-load",
      "shl-of-shl",
      "narrow-trunc-load",
      "sext-logic-load",
    } do
      assert.is_true(check(assert(backend:export(name)), 60) > 0, name)
    end
  end)

  it("says what LLVM IR cannot hold", function()
    assert.matches(
      "no fptrunc{exact}",
      select(2, assert(ldag.new()):export "fpext-exact-fptrunc"),
      1,
      true
    )
    assert.matches("unspecified bits", select(2, export "aext(x) => sext(x)"))
    local script = toolchain.file(
      ".lua",
      [[
      walker "walks" { on = "add(_, _)", run = function() end }
      target "ppc64le"; phase "select"; rule "selects" "shl<i64>(x, 1) => $add(x, x)"]]
    )
    for name, reason in pairs { walks = "Lua code", selects = "no selected", absent = "unknown rule" } do
      local result = toolchain.ldag { "export", name, "-s", script }
      assert.same({ 1, "" }, { result.status, result.output })
      assert.matches(reason, result.errors)
    end
  end)
end)
