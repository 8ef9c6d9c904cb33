-- Tests the prover on stock rules that have been damaged. A mutant may happen to be right. So each one
-- that the prover does not refute is fired by the real engine on random graphs, and the interpreter
-- must find nothing wrong with it either. LDAG_MUTANTS says how many to take of each kind.
local ldag = require "ldag"

local function in_result(text, change)
  local before, result = text:match "^(.*=>)(.*)$"
  return before .. change(result)
end

local function exchange(pairs_of_words)
  return function(text)
    return in_result(text, function(result)
      local is_done = false
      return (
        result:gsub("[%w_]+", function(word)
          local other = not is_done and pairs_of_words[word]
          is_done = is_done or other
          return other
        end)
      )
    end)
  end
end

local mutations = {
  ["drop a guard"] = function(text)
    local last, count = text:gsub("(when[^\n]*) and [^\n]-(%s*=>)", "%1%2", 1)
    return count > 0 and last or text:gsub("when [^\n]-(%s*=>)", "%1", 1)
  end,
  ["loosen a bound"] = function(text)
    return (text:gsub("(when[^\n]- [<>]) ", "%1= ", 1))
  end,
  ["keep a flag"] = function(text)
    local kept, count = text:gsub("(= %a%.%a+) and %a%.%a+", "%1", 1)
    return count > 0 and kept
      or in_result(text, function(result)
        return (
          result:gsub(
            "%f[%w_](%a+)%(",
            { add = "add{nsw}(", sub = "sub{nuw}(", shl = "shl{nuw}(", lshr = "lshr{exact}(" }
          )
        )
      end)
  end,
  ["shift an offset"] = function(text)
    local shifted, count = text:gsub("offset = ", "offset = 1 + ", 1)
    return count > 0 and shifted or text:gsub("(=>.*, %a [+-] %a)%)", "%1 + 1)", 1)
  end,
  ["swap an extension"] = exchange {
    zext = "sext",
    sext = "zext",
    zload = "sload",
    sload = "zload",
    lshr = "ashr",
    ashr = "lshr",
  },
}

local function script_of(mutants)
  local lines = {}
  for index, mutant in ipairs(mutants) do
    lines[index] = ("rule %q %q"):format(mutant.name, mutant.text)
  end
  return { text = table.concat(lines, "\n") }
end

-- Up to `count` mutants that still load, spread evenly over the early rules that are quick to prove.
local function mutants_of(stock, mutate, count)
  local all, chosen = {}, {}
  for _, rule in ipairs(stock:rules()) do
    local is_early = rule.kind == "rule" and rule.phases[1] == "early" and not rule.target
    local text = is_early and stock.rule_set:definition(rule.id).source.text
    local is_slow = text and (text:find "bitcast" or rule.file:find "division")
    local mutated = text and not is_slow and mutate(text)
    if mutated and mutated ~= text then
      table.insert(all, { name = "mutant-" .. rule.name, text = mutated })
    end
  end
  for index = 1, #all, math.max(#all // count, 1) do
    if stock.rule_set:load(script_of({ all[index] }).text, "mutant") then
      table.insert(chosen, all[index])
    end
  end
  return chosen
end

describe("mutants of the stock rules #slow", function()
  local count = math.tointeger(os.getenv "LDAG_MUTANTS") or 14

  for kind, mutate in pairs(mutations) do
    it(("are refuted if they are wrong: %s"):format(kind), function()
      local mutants = mutants_of(assert(ldag.new()), mutate, count)
      local backend = assert(ldag.new { scripts = { script_of(mutants) } })
      local survivors, verdicts = {}, {}
      for _, verdict in
        ipairs(assert(backend:prove("mutant-*", { widths = { 1, 5, 8, 16 }, timeout = 0.3 })))
      do
        verdicts[verdict.name] = verdict
        assert.is_not.matches("does not confirm", verdict.text)
      end
      for _, mutant in ipairs(mutants) do
        if verdicts[mutant.name].status ~= "refuted" then table.insert(survivors, mutant) end
      end
      print(("%s: %d of %d mutants refuted"):format(kind, #mutants - #survivors, #mutants))
      assert.is_true(#mutants - #survivors >= 2)
      local tested = assert(ldag.new { scripts = { script_of(survivors) } })
      -- A mutant may be right and still undo another rule, or be wrong only at the slower widths.
      for _, result in ipairs(tested:test("mutant-*", { graphs = 20 }) or {}) do
        local fault = result.text:match "^%S+ failed (.-)\n\n" or ""
        local is_explained = result.status ~= "failed" or fault:find "a cycle in the"
        for name in fault:gmatch "mutant%-[%w-]+" do
          is_explained = is_explained or assert(backend:prove(name))[1].status == "refuted"
        end
        assert.truthy(is_explained, fault)
      end
    end)
  end
end)

describe("a rule that is wrong only", function()
  local function verdict_of(text, widths)
    local backend =
      assert(ldag.new { scripts = { script_of { { name = "mutant", text = text } } } })
    return assert(backend:prove("mutant", { widths = widths }))[1]
  end

  local function mutant_of(name, old, new)
    local stock = assert(ldag.new())
    local text, count =
      stock.rule_set:definition(stock:rules(name)[1].id).source.text:gsub(old, new, 1)
    assert.equal(1, count)
    return text
  end

  it("above 32 bits", function()
    local text = mutant_of("lshr-of-lshr", "x, a %+ b%)", "x, (a + b) %% 32)")
    assert.equal("proved", verdict_of(text, { 1, 5, 8, 16, 32 }).status)
    assert.equal("i33", verdict_of(text).counterexample.inputs[1].type)
  end)

  it("through poison", function()
    local example = verdict_of(mutant_of("shl-of-shl", "o.nsw and i.nsw", "o.nsw")).counterexample
    assert.equal("poison", example.after.result)
    assert.is_not.equal("poison", example.before.result)
  end)

  it("on a big-endian machine", function()
    local text = mutant_of("narrow-and-lshr-load", "field_offset%(l, s, n%)", "s // 8")
    assert.is_true(verdict_of(text).counterexample.big_endian)
    assert.equal(
      "proved",
      verdict_of((text:gsub("when", "when not big_endian and", 1)), { 8, 16, 32 }).status
    )
  end)

  it("by reading a byte too many", function()
    local text = [[
      lshr(l:load<i32>(_), #s) when s == 8 and lanes(l) == 1 and not big_endian
      => band(load{from = l, offset = 1}<i32>(), low(24))
    ]]
    assert.matches("out of the bounds", verdict_of(text).counterexample.after.result)
    assert.equal("proved", verdict_of((text:gsub("load{", "zload{bits = 24, "))).status)
  end)
end)
