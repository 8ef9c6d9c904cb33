local ldag = require "ldag"
local pair = require "spec.workbench.pair"
local toolchain = require "spec.support.toolchain"
require "ldag.spec"

local backend = assert(ldag.new())

local function learned_options(text)
  local learned = assert(backend:learn(text, { name = "learned" }))
  assert.equal("proved", learned.verdict.status)
  return { scripts = { { text = "disable '*'\n" .. learned.text } } }, learned.text
end

describe("learn #slow", function()
  it("opens constants and widths, and finds the guard", function()
    local mine = learned_options(pair("add(umax(x<i8>, 10), -10)", "usub_sat(x, 10)"))
    assert.combines("add(umax(x<i64>, 1000), -1000)", "usub_sat(x, 1000)", mine)
    assert.combines("add(umax(x<4 x i16>, 3), -3)", "usub_sat(x, 3)", mine)
    assert.is_not.fires("learned", "add(umax(x<i8>, 10), -9)", mine)
  end)

  it("computes the result's constants, and drops flags that it does not need", function()
    local mine, text = learned_options(pair("bxor(bor{disjoint}(x<i32>, 12), 12)", "band(x, -13)"))
    assert.combines("bxor(bor(x<i16>, 0x70), 0x70)", "band(x, -113)", mine)
    assert.not_matches("disjoint", text)
  end)

  it("takes addresses", function()
    local mine = learned_options(pair("ptradd(ptradd(p, 8), 24)", "ptradd(p, 32)"))
    assert.combines("ptradd(ptradd(p, -3), 100)", "ptradd(p, 97)", mine)
  end)

  it("keeps a flag that it needs", function()
    local mine = learned_options(pair("ult(add{nuw}(x<i8>, y), x)", "false<i1>"))
    assert.fires("learned", "ult(add{nuw}(x<i32>, y), x)", mine)
    assert.is_not.fires("learned", "ult(add(x<i32>, y), x)", mine)
  end)

  it("lets a value have other uses where the pair gives it one", function()
    local text = [[
      declare void @use(i8)
      define i8 @src(i8 %x, i8 %y) {
        %n = xor i8 %x, %y
        call void @use(i8 %n)
        %o = or i8 %x, %y
        %r = sub i8 %o, %n
        %s = add i8 %r, %y
        ret i8 %s
      }
      define i8 @tgt(i8 %x, i8 %y) {
        %r = and i8 %x, %y
        %s = add i8 %r, %y
        ret i8 %s
      }]]
    local mine = learned_options(text)
    assert.fires("learned", "store(n:bxor(x<i32>, y), p); add(sub(bor(x, y), n), y)", mine)
  end)
end)

describe("ldag learn", function()
  it("gives a wrong pair its counterexample", function()
    local result = toolchain.ldag({ "learn", "-" }, pair("lshr(shl(x<i8>, 1), 1)", "x"))
    assert.same({ 1, "" }, { result.status, result.output })
    assert.matches("^<stdin>: @tgt does not refine @src: x = i8 %d+ gives", result.errors)
  end)

  it("does not call a pair wrong that may rely on what is not taken into account", function()
    for word, parts in pairs {
      range = { "range(i8 0, 10) %x", "ult" },
      samesign = { "%x", "samesign ult" },
    } do
      local text = ([[
        define i1 @src(i8 %s) {
          %%c = icmp %s i8 %%x, 5
          ret i1 %%c
        }
        define i1 @tgt(i8 %%x) {
          %%c = icmp slt i8 %%x, 5
          ret i1 %%c
        }]]):format(table.unpack(parts))
      local _, problem, counterexample = backend:learn(text)
      assert.matches("cannot be judged, since " .. word, problem, 1, true)
      assert.is_nil(counterexample)
    end
  end)

  it("prints a script that loads, under a name that is free", function()
    local text =
      toolchain.output(toolchain.ldag({ "learn", "-" }, pair("bor(band(x<i1>, y), x)", "x")))
    assert.matches('\nrule "or-of-and-to-operand', text, 1, true)
    local again = assert(
      assert(ldag.new { scripts = { { text = text } } }):learn(pair("bor(band(x<i1>, y), x)", "x"))
    )
    assert.matches("%-%d$", again.name)
  end)

  for problem, text in pairs {
    ["no function @tgt"] = "define i8 @src(i8 %x) { %y = add i8 %x, 0 ret i8 %y }",
    ["are the same"] = pair("add(x<i8>, 1)", "add(x, 1)"),
    ["returns an integer or"] = pair("fneg(x<float>)", "x"),
    ["more than 64 bits"] = pair("add(x<i128>, 0)", "x"),
    ["has an effect"] = pair("store(x<i8>, p); add(x, 0)", "x"),
    ["input:1:"] = "define @",
  } do
    it("refuses with '" .. problem .. "'", function()
      assert.matches(problem, select(2, backend:learn(text)), 1, true)
    end)
  end
end)

describe("the reported identities", function()
  it("are forty pairs that can be read", function()
    local identities = require "spec.workbench.identities"
    assert.equal(40, #identities)
    for _, identity in ipairs(identities) do
      assert(require "ldag.learn.pair"(assert(ldag.new { optimize = 0 }), identity.text(), "pair"))
    end
  end)
end)
