require "ldag.spec"
local ldag = require "ldag"

local function options(text)
  return { scripts = { { text = 'disable "*"\n' .. text, name = "mine.lua" } } }
end

local function names_of(text)
  local names = {}
  for _, rule in ipairs(assert(ldag.new(options(text))):rules()) do
    if not rule.stock then names[#names + 1] = rule.name end
  end
  return table.concat(names, " ")
end

describe("a family", function()
  it("has a member for each way to take a row from every table", function()
    local script = [==[
      for row in each("OP in add sub", { { T = "i8" }, { T = "i16" } }) do
        if row.OP == "add" or row.T == "i8" then rule "[OP]-[T]" [[ OP<T>(x, 1) => x ]] end
        for inner in each "N in 2 3" do
          if inner.N == 3 then break end
          rule "[OP]-[T]-[N]" [[ OP<T>(x, N) => x ]]
        end
      end
      rule "plain-[T]" [[ mul(T, 5) => T ]]
    ]==]
    assert.equal(
      "add-i8 add-i8-2 add-i16 add-i16-2 sub-i8 sub-i8-2 sub-i16-2 plain-[T]",
      names_of(script)
    )
    assert.combines("sub(a<i16>, 2)", "a", options(script))
    assert.combines("sub(a<i16>, 1)", "sub(a, 1)", options(script))
  end)

  it("keeps a cell in one piece", function()
    local script = [==[
      for _ in each [[
        SHAPE                  AMOUNT  NEGATIVE  TYPES     OPERANDS  GUARD
        -- W is no parameter here.
        shl(x, #c) | mul(x, #c)  c + 1   -1        i8 | i16  x, 2 * AMOUNT -NEGATIVE  -
      ]] do
        rule "mine" [[ sub(SHAPE, _<TYPES>) GUARD => add(OPERANDS) -- nor is M
        ]]
      end
    ]==]
    assert.combines("sub(mul(a<i16>, 3), b)", "add(a, 9)", options(script))
    assert.combines(
      "sub(shl(a<i8>, 1), b)",
      "add(a, 5)",
      options(script:gsub("  c %+ 1 ", "\tc + 1\t"):gsub("\n", "\r\n"))
    )
  end)

  it("can be of walkers and defines, and is shown member by member", function()
    local script = [==[
      for row in each "N in 1 2" do
        define "times_[N](n)" [[ N * n ]]
        walker "drop-[N]" { on = "add(x, #c) when c == times_[N](10)", run = function(graph, m)
          return graph:mul(m.x, row.N + 4)
        end }
      end
    ]==]
    assert.combines("add(a<i8>, 20)", "mul(a, 6)", options(script))
    local shown =
      require("spec.support.toolchain").ldag { "rules", "--show", "ppc-bool-sext-logic" }.output
    local again =
      assert(ldag.new { scripts = { { text = shown, name = "shown.lua" } } }):rules "ppc-bool-?ext-logic"
    local stock = {}
    for _, rule in ipairs(again) do
      stock[rule.name] = rule.stock
    end
    assert.same({
      ["ppc-bool-zext-logic"] = true,
      ["ppc-bool-sext-logic"] = false,
      ["ppc-bool-aext-logic"] = true,
    }, stock)
  end)

  -- `@` marks the place that the message must name.
  for _, case in ipairs {
    {
      'each "OP in add addd" do rule "r-[OP]" [[ sub(x, @OP(x, y)) => y ]]',
      "did you mean 'add'? (where OP = addd)",
    },
    { 'each { LONG = "mul(x, y)" } do rule "r" [[ sub(LONG, LONG) => @z ]]', "unknown name 'z'" },
    {
      'each { VALUE = "x" } do rule "r" [[ sub(x, @VALU) => x ]]',
      "unknown parameter 'VALU'; did you mean 'VALUE'?",
    },
    {
      'each { A = "add(B, 1)", B = "A" } do rule "r" [[ sub(x, @A) => x ]]',
      "leads back to itself",
    },
    { 'each "@op in add" do', "is written in capitals" },
    { 'each "OP in add sub" do rule "@same" [[ OP(x, 1) => x ]]', "duplicate rule name 'same'" },
  } do
    it("locates a mistake: " .. case[2], function()
      local _, problem = ldag.new(options(("for _ in %s end"):format((case[1]:gsub("@", "")))))
      assert.equal(("mine.lua:2:%d"):format(9 + case[1]:find "@"), problem:match "^[^:]*:%d+:%d+")
      assert.matches(case[2], problem, 1, true)
    end)
  end

  it("locates a row that is too short", function()
    local _, problem = ldag.new(options "for _ in each [[\n  A  B\n  1  2\n  3 4\n]] do end")
    assert.matches("^mine%.lua:5:3: this row has 1 cells, not 2", problem)
  end)
end)

describe("a walker that calls a define", function()
  local function answer(call, input)
    local script = [==[
      define "scaled(c, n, up)" [[ up and c * n or signed(c) // n ]]
      define "first(a, b)" [[ is_constant(a) and b or a ]]
      define "is_large(c)" [[ c > 2.5 ]]
      define "its_type(x)" [[ type(x) ]]
      define.pattern "scaled_by(x, c)" [[ shl(x, #c) when c < 4 ]]
      walker "mine" { on = "root:(sub | fsub)(x, y)", run = function(_, m)
        local x, y = m.x, m.y
        error(("<%%s>"):format(tostring(%s)), 0)
      end }
    ]==]
    local module =
      require("ldag.spec").module(input or "sub(shl(a<i8>, 3), -4)", options(script:format(call)))
    local _, problem = module:dump "early"
    return problem:match "<(.*)>" or problem
  end

  it("gets what a rule would", function()
    assert.equal("true", answer "define.is_clear(x, 7)")
    assert.equal("false", answer "define.is_clear(x, 15)")
    assert.equal("504", answer "define.scaled(y, 2, true)")
    assert.equal("-2", answer "define.scaled(y, 2, false)")
    assert.equal("nil", answer "define.scaled(y, 0, false)")
    assert.equal("true", answer "define.first(y, x) == x")
    assert.equal("true", answer("define.is_large(y)", "fsub(a<float>, 3.0)"))
  end)

  it("gets the captures of a pattern", function()
    assert.equal("3", answer "define.scaled_by(x).c:unsigned()")
    assert.equal("nil", answer("define.scaled_by(x)", "sub(shl(a<i8>, 4), b)"))
  end)

  it("is told of a wrong call", function()
    assert.matches(
      "mine.lua:%d+: unknown define 'is_cler'; did you mean 'is_clear'",
      answer "define.is_cler(x, 1)"
    )
    assert.matches("'is_clear' takes 2 arguments", answer "define.is_clear(x)")
    assert.matches("argument 2 of 'is_clear' is no node", answer "define.is_clear(x, 'a')")
    assert.matches("in 'scaled': .*type clash", answer "define.scaled(x, 2, true)")
    assert.matches("only a node, an integer or a condition", answer "define.its_type(x)")
  end)
end)
