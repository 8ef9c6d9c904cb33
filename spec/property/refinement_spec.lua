-- doc/testing-rules.md describes the variables that make a longer or a narrower run.
local hunt = require "spec.property.hunt"

local function names_of(rules)
  local names = {}
  for index, rule in ipairs(rules) do
    names[index] = rule.name
  end
  return table.concat(names, " ")
end

describe("on random graphs #slow", function()
  local graphs = math.tointeger(os.getenv "LDAG_GRAPHS")
  local result
  setup(function()
    result = hunt {
      seed = math.tointeger(os.getenv "LDAG_SEED") or 1,
      wanted = os.getenv "LDAG_RULES",
      scripts = { os.getenv "LDAG_SCRIPT" },
      graphs = graphs or 1,
      patience = { combine = 200, peephole = graphs and 200 or 10, selection = graphs and 200 or 0 },
    }
  end)

  it("the combined graph refines the original, and machine code agrees with it", function()
    assert.is_true(result.input_count > 4 * result.rule_count)
    assert.equal("", table.concat(result.faults, "\n", 1, math.min(#result.faults, 5)))
  end)

  it("the combines fire", function()
    local combines = {}
    for _, rule in ipairs(result.silent) do
      -- The graphs have no calls; spec/lower/library_spec.lua runs the rules on those.
      local is_on_call = rule.tree.source.text:find "^%s*call%f[<(]"
      if not rule.is_late and not is_on_call then table.insert(combines, rule) end
    end
    local format = "%d graphs, %d inputs; %d of %d rules fired. Never: %s"
    local fired = result.rule_count - #result.silent
    print(
      format:format(
        result.case_count,
        result.input_count,
        fired,
        result.rule_count,
        names_of(graphs and result.silent or combines)
      )
    )
    assert.is_true(#combines <= result.rule_count // 200, names_of(combines))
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
      local options =
        { seed = 1, wanted = "^planted$", graphs = 12, patience = { combine = 0, selection = 0 } }
      options.scripts = { { text = text } }
      assert.matches(case[2] or "the combined graph", table.concat(hunt(options).faults), 1, true)
    end)
  end
end)
