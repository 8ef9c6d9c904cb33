local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function verdict_of(script, name)
  return assert(assert(ldag.new { scripts = { { text = script } } }):prove(name or "tried"))[1]
end

-- A stock script whose walkers override the stock ones, with one fault.
local function with_fault(file, right, wrong)
  local text = toolchain.read("scripts/" .. file)
  local start, stop = assert(text:find(right, 1, true))
  local prefix = "local walker, rule = override, function() return function() end end "
  return prefix .. text:sub(1, start - 1) .. wrong .. text:sub(stop + 1)
end

describe("ldag prove, on a walker or a pass #slow", function()
  for _, fault in ipairs {
    { "ppc_zext.lua", "ppc-zext-remove", "carrier.inputs or #node", "carrier.inputs or #node - 1" },
    { "ppc_zext.lua", "ppc-zext-remove", "signed(c) >= 0", "signed(c) >= -1" },
    { "ppc_bool.lua", "ppc-bool-sext-logic", "sign_bits() > spare", "sign_bits() >= spare" },
    { "ppc_bool.lua", "ppc-bool-zext-logic", "(1 << bits) - 1", "(1 << bits + 1) - 1" },
  } do
    local file, name, right, wrong = table.unpack(fault)
    it(("finds `%s` in %s"):format(wrong, name), function()
      local verdict = verdict_of(with_fault(file, right, wrong), name)
      assert.equal("refuted", verdict.status)
      assert.is_true(verdict.counterexample.confirmed)
    end)
  end

  it("calls a right walker checked, with a count, and succeeds", function()
    local script =
      [[walker "tried" { on = "bxor<i8>(bxor(x, y), y)", run = function(_, m) return m.x end }]]
    local output = toolchain.output(toolchain.ldag { "prove", toolchain.file(".lua", script) })
    assert.matches(
      "^tried: checked: %d%d%d+ firings proved\n0 proved, 1 checked, 0 refuted",
      output
    )
  end)

  it("runs a walker that changes blocks", function()
    local script = [[walker "tried" { on = "root:umin<i8>(x, y)", run = function(graph, m)
      local before = m.root.block
      local after = graph:split(m.root)
      local middle = graph:split(before, after)
      graph:remove(before.terminator)
      graph:enter(before)
      graph:br(graph:freeze(graph:%s(m.x, m.y)), middle, after)
      local values = {}
      for index, block in ipairs(after:predecessors()) do values[index] = block == middle and m.x or m.y end
      return graph:phi(after, "i8", values)
    end }]]
    script = script:gsub("%(x, y%)", "%0 when not is_vector(x)")
    assert.matches("checked: .* graphs run before and after", verdict_of(script:format "ult").text)
    assert.matches("^tried: refuted: in the .* graph", verdict_of(script:format "slt").text)
  end)

  it("runs a pass", function()
    local script = [[pass "tried" { after = "promote", on = "udiv<i8>(x, 4)",
      run = function(graph, m) return graph:%s(m.x, 2) end }]]
    assert.equal("checked", verdict_of(script:format "lshr").status)
    assert.equal("refuted", verdict_of(script:format "ashr").status)
  end)
end)
