-- doc/testing-rules.md describes the variables that make a longer or a narrower run.
local Hunt = require "ldag.test.hunt"
local ldag = require "ldag"

describe("on random graphs #slow", function()
  local graphs = math.tointeger(os.getenv "LDAG_GRAPHS")
  local hunt, rules
  setup(function()
    local patience =
      { combine = 200, peephole = graphs and 200 or 10, selection = graphs and 200 or 0 }
    -- The rules' trees are large and live on, so full collections are what takes the time.
    local mode = collectgarbage "generational"
    hunt, rules =
      Hunt.new(
        ldag.new { scripts = { os.getenv "LDAG_SCRIPT" } },
        math.tointeger(os.getenv "LDAG_SEED") or 1,
        0,
        patience
      ),
      {}
    for _, rule in ipairs(hunt.rules) do
      if rule.enabled and rule.name:find(os.getenv "LDAG_RULES" or "") then
        rules[#rules + 1], hunt.graphs = rule, (graphs or 1) * (rule.is_late and 1 or 2)
        hunt:pursue(rule)
      end
    end
    hunt.trial:finish()
    collectgarbage(mode)
  end)

  it("the combined graph refines the original, and machine code agrees with it", function()
    local inputs, faults = 0, {}
    for _, rule in ipairs(rules) do
      inputs = inputs + (hunt.trial.inputs[rule.name] or 0)
      if hunt.trial.faults[rule.name] and #faults < 5 then
        table.insert(faults, hunt:result(rule.name).text)
      end
    end
    assert.equal("", table.concat(faults, "\n"))
    assert.is_nil((select(2, next(hunt.trial.unrun))))
    assert.is_true(inputs > 4 * #rules)
  end)

  it("the combines fire", function()
    local silent, combines = {}, {}
    for _, rule in ipairs(rules) do
      if not hunt.trial.firings[rule.name] then
        table.insert(silent, rule.name)
        -- The graphs have no calls; spec/lower/library_spec.lua runs the rules on those.
        local is_on_call = rule.tree.source.text:find "^%s*%w-:?call%f[<(]"
        if not rule.is_late and not is_on_call then table.insert(combines, rule.name) end
      end
    end
    local names = table.concat(graphs and silent or combines, " ")
    print(("%d of %d rules fired. Never: %s"):format(#rules - #silent, #rules, names))
    assert.is_true(#combines <= #rules // 200, names)
  end)
end)

describe("the hunt finds a rule that is wrong", function()
  for kind, case in pairs {
    ["at the edge of its guard"] = {
      "lshr(shl(x, #a), #b) when a <= b + 1 and a >= b => band(x, low(width(x) - a))",
    },
    ["only through poison"] = {
      "add(add{nsw}(x, #a), #b) => add{nsw}(x, bits(a + b, width(x)))",
      "is poison",
    },
    ["only on a big-endian machine"] = {
      "trunc<i8>(l:load!<i32>(_)) when lanes(l) == 1 => load{from = l, bits = 8}()",
      "the big-endian graph",
    },
    ["only in memory"] = {
      "s:store(band(x, 127), p) when s.bits == 8 => store{from = s}(x, p)",
      "of the memory",
    },
    ["only under a branch"] = { "udiv(x, y) when implied(ule(x, y)) => 0" },
    ["in its floats"] = { "fmul(x, #c) when c > 2 => fadd(x, x)" },
    ["for one input in 2^64"] = {
      "eq(mul(x<i64>, 6364136223846793005), 1442695040888963) => false",
    },
    ["by rounding twice"] = { "fptrunc<float>(sitofp<double>(x<i64>)) => sitofp<float>(x)" },
    ["in the sign of a NaN"] = { "fneg(x) => fsub(-0.0, x)" },
    ["by giving poison for a freeze"] = { "freeze(add{nsw}(x, 1)) => add{nsw}(freeze(x), 1)" },
    ["about the store that reaches a load"] = {
      "l:load(_) local s:store(v, _) = reaching_store(l) when type(v) == type(l) and s.bits == width(v) => v",
    },
    ["in its mask"] = { "shufflevector(x, y, [0, 5, 2, 3]) => x" },
    ["only in the late phase"] = { "sdiv(x, 4) => ashr(x, 2)", "machine code", 'phase "late"' },
    ["only in selection"] = {
      "band<i64>(x, #m) when m == 0xff000000ff => $rldicl(x, 0, 24)",
      "machine code on ppc64le",
      'target "ppc64le"; phase "select"',
    },
  } do
    it(kind, function()
      local text = ("%s\nrule 'planted' %q"):format(case[3] or "", case[1])
      local backend = assert(ldag.new { scripts = { { text = text } } })
      local result = assert(backend:test("planted", { graphs = 40 }))[1]
      assert.equal("failed", result.status)
      assert.matches(case[2] or "the combined graph", result.text, 1, true)

      -- The spec that it prints fails for the same reason, on a graph of its own.
      assert.not_matches('refines("planted"', result.spec, 1, true)
      local environment = setmetatable({}, { __index = _ENV })
      function environment.it(_, body)
        assert.error_matches(body, "Expected the input to keep its meaning.*fired: [^\n]*planted")
      end
      assert(load(result.spec, "spec", "t", environment))()
    end)
  end
end)
