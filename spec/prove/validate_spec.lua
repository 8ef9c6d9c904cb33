local ldag = require "ldag"
local spec = require "ldag.spec"
local toolchain = require "spec.support.toolchain"

-- The message that ends the compilation, or else the counts of the firings.
local function validate(input, script, target)
  local options =
    { validate = true, scripts = { { text = script, name = "mine.lua" } }, target = target }
  local module = spec.module(input, options)
  local object, problem = module:object()
  if object then assert.is_true(module.backend:statistics().firings.planted > 0) end
  return problem or module.backend:statistics().validated
end

local function walker(pattern, body)
  return ("walker 'planted' { on = %q, run = function(graph, m) %s end }"):format(pattern, body)
end

local function rule(text)
  return ("rule 'planted' %q"):format(text)
end

local loop = [[
define i64 @f(i32 %%a, i32 %%n) {
entry:
  %%first = lshr i32 %%a, 3
  br label %%loop
loop:
  %%x = phi i32 [ %%first, %%entry ], [ %%next, %%loop ]
  %%next = %s
  %%done = icmp ugt i32 %%next, %%n
  br i1 %%done, label %%exit, label %%loop
exit:
  %%wide = zext i32 %%x to i64
  ret i64 %%wide
}]]

describe("--validate tells a right firing from a wrong one", function()
  -- Each case has an input, a script with `%s` in it, and a right and a wrong text for that place.
  for title, case in pairs {
    ["of a rule"] = { "udiv(x<i32>, 16)", rule "udiv(x, 16) => %s(x, 4)", "lshr", "ashr" },
    ["of a rule that sets a flag"] = {
      "mul(zext<i32>(x<i16>), zext<i32>(y<i16>))",
      rule "o:mul(_, _) when not o.nuw and not o.nsw => o{+%s}",
      "nuw",
      "nsw",
    },
    ["of a rule that replaces a second node"] = {
      "store(n:udiv(x<i32>, 16), p); sub(n, y)",
      rule "sub(n:udiv(x, 16), y) => sub(lshr(x, 4), y), n => %s(x, 4)",
      "lshr",
      "ashr",
    },
    ["of a walker"] = {
      "udiv(x<i32>, 16)",
      walker("udiv(x, 16)", "return graph:%s(m.x, 4)"),
      "lshr",
      "ashr",
    },
    ["of a walker that gives a number"] = {
      "udiv(x<i32>, bor(x, 1))",
      walker("udiv(x, bor(x, 1))", "%s"),
      "return graph:zext(graph:trunc(m.x, 'i1'), 'i32')",
      "return 1",
    },
    ["of a walker that relies on known bits"] = {
      "udiv(band(x<i32>, 15), 16)",
      walker("udiv(x, 16)", "return %s"),
      "0",
      "1",
    },
    ["of a walker that replaces another node"] = {
      "store(n:udiv(x<i32>, 16), p); sub(n, y)",
      walker("sub(n:udiv(x, 16), _)", "graph:at(m.n); graph:replace(m.n, graph:%s(m.x, 4))"),
      "lshr",
      "ashr",
    },
    ["of a walker that narrows a load"] = {
      "udiv(load<i16>(p), 256)",
      walker(
        "udiv(l:load(_), 256)",
        "return graph:zload('i16', { from = m.l, offset = %s, bits = 8 })"
      ),
      "1",
      "0",
    },
    ["of a walker that joins stores"] = {
      "store(x<i8>, p); store(x, ptradd(p, 1))",
      walker(
        "b:store(x<i8>, _) local a = previous_store(b)",
        "return graph:store(graph:mul(graph:zext(m.x, 'i16'), %s), { from = { m.a, m.b } })"
      ),
      "257",
      "256",
    },
    ["of a selection rule"] = {
      "zext<i64>(x<i32>)",
      "target 'ppc64le' phase 'select' " .. rule "zext<i64>(x<i32>) => $rldicl(x, 0, %s)",
      "32",
      "31",
      "ppc64le",
    },
  } do
    it(title, function()
      local counts = validate(case[1], case[2]:format(case[3]), case[5])
      assert.is_true(type(counts) == "table" and counts.proved > 0, counts)
      assert.is_nil(counts.timeouts or counts.unconfirmed)
      local message = validate(case[1], case[2]:format(case[4]), case[5])
      assert.matches(
        "^mine.lua:1:1: planted: refuted in @f: .* before and .* after, as the interpreter confirms",
        message
      )
    end)
  end

  it("of a walker that looks through a loop", function()
    local script = "target 'ppc64le' phase 'peephole' "
      .. walker("$rldicl(x:phi(...), 0, 32)", "return m.x")
    assert.equal(1, validate(loop:format "xor i32 %x, 77", script, "ppc64le").loops)
    assert.matches("planted: refuted", validate(loop:format "add i32 %x, %a", script, "ppc64le"))
  end)
end)

describe("--validate uses what the branches above a firing say", function()
  local input = [[
define i1 @f(i64 %%n, i64 %%m) {
entry:
  %s
no:
  %%c = icmp eq i64 %%n, 16
  ret i1 %%c
middle:
  %%small = icmp ult i64 %%m, 10
  br i1 %%small, label %%no, label %%yes
yes:
  ret i1 true
}]]
  local round = "%low = and i64 %n, 15\n%zero = icmp eq i64 %low, 0\nbr i1 %zero, "
  local less = "%less = icmp ult i64 %n, %m\nbr i1 %less, "
  local switch = "switch i64 %n, label "
  for title, case in pairs {
    ["a branch"] = { round .. "label %yes, label %no", round .. "label %no, label %yes" },
    ["only if every path takes it"] = {
      round .. "label %yes, label %no",
      round .. "label %middle, label %no",
    },
    ["two branches"] = { less .. "label %middle, label %yes", less .. "label %yes, label %middle" },
    ["a case of a switch"] = {
      switch .. "%yes [i64 1, label %no i64 2, label %no]",
      switch .. "%yes [i64 1, label %no i64 16, label %no]",
    },
    ["the default of a switch"] = {
      switch .. "%no [i64 1, label %yes i64 16, label %yes]",
      switch .. "%no [i64 1, label %yes i64 16, label %no]",
    },
  } do
    it(title, function()
      for _, script in ipairs { walker("eq(_, 16)", "return 0"), rule "eq(_, 16) => false" } do
        local counts = validate(input:format(case[1]), script)
        assert.is_table(counts, counts)
        assert.matches("planted: refuted", validate(input:format(case[2]), script))
      end
    end)
  end
end)

describe("--validate", function()
  it("refutes a firing with a constant of more than 64 bits", function()
    local input =
      "define i128 @f(i128 %x) {\n%y = and i128 %x, 36893488147419103231\nret i128 %y\n}"
    local script = rule "band(x, #c) when c == low(65) => zext(trunc<i%d>(x))"
    assert.is_nil(validate(input, script:format(65)).unconfirmed)
    assert.matches("planted: refuted", validate(input, script:format(64)))
  end)

  it("follows a load to the store that reaches it from another block", function()
    local input = [[
define i8 @f(ptr %p, i8 %x, i1 %c) {
  store i8 %x, ptr %p
  br i1 %c, label %then, label %else
then:
  %y = load i8, ptr %p
  ret i8 %y
else:
  ret i8 0
}]]
    for _, case in ipairs {
      { rule "l:load(_) local store(v, _) = reaching_store(l) => %s", "v", "bnot(v)" },
      { walker("l:load(_)", "return %s"), "m.l:reaching_store()[1]", "0" },
    } do
      assert.is_table(validate(input, case[1]:format(case[2])))
      assert.matches("planted: refuted", validate(input, case[1]:format(case[3])))
    end
  end)

  it("gives a long refutation whole", function()
    local function tree(depth, name)
      if depth == 0 then return name .. "<i64>" end
      return ("bxor(%s, %s)"):format(tree(depth - 1, name .. "a"), tree(depth - 1, name .. "b"))
    end
    local message = validate(("udiv(%s, 3)"):format(tree(7, "x")), walker("udiv(x, 3)", "return 0"))
    assert.is_true(#message > 2048)
    assert.matches("\n  before: udiv%b()\n  after:  0", message)
  end)

  it("and a walker see the guard late as graph.late, in the lower phase too", function()
    for phase, wanted in pairs { early = "early false", lower = "late true" } do
      local script = ("phase %q"):format(phase)
      for _, guard in ipairs { "late", "early" } do
        local body = ("error('%s ' .. tostring(graph.late))"):format(guard)
        script = script .. walker("ctpop(_) when " .. guard, body):gsub("planted", guard)
      end
      assert.matches(wanted, validate("ctpop(x<i64>)", script, "x86-64"))
    end
  end)

  it("passes on the fault programs #slow", function()
    local paths = toolchain.run({ "sh", "-c", "ls spec/programs/faults/*.ll" }):gmatch "[^\n]+"
    local backends, count = {}, 0
    for index, target in ipairs(ldag.targets) do
      backends[index] = assert(ldag.new { target = target, validate = true })
    end
    for path in paths do
      for _, backend in ipairs(backends) do
        assert(assert(backend:read(path)):object())
      end
      count = count + 1
    end
    for _, backend in ipairs(backends) do
      local counts = backend:statistics().validated
      assert.is_true(counts.proved > 10 * count)
      assert.is_nil(counts.unconfirmed)
    end
  end)

  it("counts what it could not prove, and writes no file after a wrong firing", function()
    local body = "%y = udiv i8 %x, 4\nfence seq_cst\nret i8 %y"
    local input = toolchain.file(".ll", "define i8 @f(i8 %x) {\n" .. body .. "\n}")
    local output = toolchain.file(".o", "old")
    local words = { "compile", input, "--validate", "--target", "x86-64", "-o", output }
    local wrong =
      toolchain.ldag { words, "-s", toolchain.file(".lua", rule "udiv(x, 4) => ashr(x, 2)") }
    assert.equal(1, wrong.status)
    assert.matches("planted: refuted in @f", wrong.errors)
    assert.equal("old", toolchain.read(output))
    local right = toolchain.ldag(words)
    assert.equal(0, right.status)
    assert.matches("^ldag: %d+ firings? proved, none refuted; not proved: calls 1\n$", right.errors)
  end)

  it("counts a walker that edits at once, and a pass, as not proved", function()
    local tick = 'graph:call(graph.module:external("tick", nil, {}))'
    local script = walker("udiv(x, 16)", tick .. " return graph:ashr(m.x, 4)")
    assert.equal(1, validate("udiv(x<i32>, 16)", script)["direct edits"])
    script =
      'pass "planted" { after = "promote", on = "udiv(x, 16)", run = function(graph, m) %s end }'
    local counts = validate("udiv(x<i32>, 16)", script:format "return graph:ashr(m.x, 4)")
    assert.equal(1, counts["calls of passes"])
  end)

  it("can be limited to the user's scripts, and to one function", function()
    local body = "(i8 %x) {\n%y = udiv i8 %x, 4\n%z = lshr i8 %y, 1\nret i8 %z\n}\n"
    local input = toolchain.file(".ll", "define i8 @f" .. body .. "define i8 @g" .. body)
    local script = toolchain.file(".lua", rule "udiv(x, 4) => lshr(x, 2)")
    local function proved(...)
      local result = toolchain.ldag { "opt", input, "-s", script, ... }
      return tonumber(result.errors:match "^ldag: (%d+) firings? proved, none refuted\n$")
    end
    assert.is_true(proved "--validate" > 2)
    assert.equal(proved "--validate" // 2, proved("--validate", "--function", "g"))
    assert.equal(2, proved "--validate-scripts")
    assert.equal(1, proved("--validate-scripts", "--function", "g"))
    assert.error_matches(function()
      ldag.new { validate = { stok = false } }
    end, "did you mean 'stock'")
  end)

  it("tells a firing from one that it has proved by what it relies on", function()
    local body = "(i8 %%x) {\n%%y = and i8 %%x, %d\n%%z = udiv %s i8 %%y, 16\nret i8 %%z\n}\n"
    for _, other in ipairs { body:format(31, ""), body:format(16, "exact") } do
      local input = "define i8 @f" .. body:format(15, "") .. "define i8 @g" .. other
      assert.matches("refuted in @g", validate(input, rule "udiv(_, 16) => 0"))
    end
  end)

  it("leaves an observer its firings", function()
    local module, seen = spec.module("shl(shl(x<i32>, 1), 2)", { validate = true }), {}
    module.backend:observe {
      after_firing = function(_, name)
        seen[#seen + 1] = name
      end,
    }
    assert(module:combine())
    assert.is_true(#seen > 0)
    assert.equal(#seen, module.backend:statistics().validated.proved)
  end)
end)
