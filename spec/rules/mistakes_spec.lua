local ldag = require "ldag"

local function problem_of(text)
  local backend, problem = ldag.new { scripts = { { text = text, name = "mine.lua" } } }
  assert.is_nil(backend)
  return problem
end

describe("a mistake in a rule", function()
  -- `@` marks the place that the message must name.
  for _, case in ipairs {
    { "add(x, y @=> x", "syntax error: expected ')'" },
    { "add(x, y) when x @!= y => x", "'~='" },
    { "@shll(x, y) => x", "unknown opcode 'shll'; did you mean 'shl'?" },
    { "@xor(x, y) => x", "did you mean 'bxor'?" },
    { "add(x, #c) when @popcont(c) == 1 => x", "did you mean 'popcount'?" },
    { "add{@nuww}(x, y) => x", "did you mean 'nuw'?" },
    { "band{@exact}(x, y) => x", "'band' has no flag 'exact'" },
    { "@add(x) => x", "'add' takes 2 operands, not 1" },
    { "add(@const:x, y) => y", "cannot name a capture" },
    { "@and(x, y) => x", "unknown opcode 'and'; did you mean 'band'?" },
    { "add(@or!(x, y), _) => x", "did you mean 'bor'?" },
    { "@not(x) => x", "did you mean 'bnot'?" },
    { "add(x, y) => @and(x, y)", "did you mean 'band'?" },
    { "add(x, y) => not(@x)", "are band, bor and bnot" },
    { "@srl(x, y) => x", "did you mean 'lshr'?" },
    { "add(x, y) => @sra(x, y)", "did you mean 'ashr'?" },
    { "@ZERO_EXTEND(x) => x", "did you mean 'zext'?" },
    { "add(@width, y) => y", "cannot name a capture" },
    { "add(x, y) | sub(x, _) => @y", "'y' is not bound on every path" },
    { "add(x, y) => @z", "unknown name 'z'" },
    { "add(x<i32>, y<@i64>) => x", "type clash" },
    { "fadd(x, #c) when @c & 1 == 1 => x", "to_integer" },
    { "fadd(x, y) when @y > 1.0 => x", "write '#y'" },
    { "add(x, @[1, 2]) => x", "only the mask of a shuffle" },
    { "add(x, #c) => add(x, [i for i < @c])", "a fixed count" },
    { "ult(l:add(x, 1), y) when implied(eq(x, 0)) => true, @l => 1", "speaks of the root" },
    { "add(l:load(p), _) when implied(eq(p, 0)) => @load{from = l}(0)", "speaks of the root" },
    { "add(x, y) when @y > 1 => x", "write '#y'" },
    { "add(x, #c) when @c & 1 => x", "a number is used as a condition" },
    { "add(x, #c) when c @/ 2 == 1 => x", "'/' is not exact" },
    { "add(x, #c) when 2 @^ c == 1 => x", "'^' is not exact" },
    { "add(x, #c) => add(x, @~(c + 1))", "'~' of a number without a width" },
    { "add(x, #c) when @signed(c + 1) < 0 => x", "'signed' of a number without a width" },
    { "add(x, #c) when c @== -1 => x", "can never hold" },
    { "add(x<i8>, #c) when c @== 256 => x", "can never hold" },
    { "zext(x) => zext(@trunc(x))", "cannot be inferred" },
    { "band(load(p), _) => @load(p)", "needs 'from'" },
    { "@$add(x, y) => x", "needs a target" },
  } do
    it("is located: " .. case[1], function()
      local problem =
        problem_of(('-- A rule.\nrule "mine" [[\n  %s\n]]'):format((case[1]:gsub("@", ""))))
      assert.equal(("mine.lua:3:%d"):format(2 + case[1]:find "@"), problem:match "^[^:]*:%d+:%d+")
      assert.matches(case[2], problem, 1, true)
    end)
  end
end)

describe("a mistake in a script", function()
  for _, case in ipairs {
    { 'rule "shl-of-shl" "add(x, 0) => x"', "duplicate rule name 'shl%-of%-shl'" },
    { 'override "shl-of-shr" "add(x, 0) => x"', "did you mean 'shl%-of%-shl'" },
    { 'disable "shl-of-shll"', "did you mean 'shl%-of%-shl'" },
    { 'phase "erly"', "did you mean 'early'" },
    { 'target "ppc64"', "did you mean 'ppc64le'" },
    { 'rule "lonely"', "has no body" },
    { 'walker "idle" { on = "add(_, _)" }', "needs a function 'run'" },
    { 'define "width(x)" "x"', "a function already" },
    { 'define "half(n)" "halve(n)"', "unknown opcode or function 'halve'" },
    { "rule = = 3", "unexpected symbol" },
    { 'error "my own"', "my own" },
  } do
    it("is located: " .. case[1], function()
      assert.matches("^mine%.lua:2:%d+: .*" .. case[2], problem_of("\n" .. case[1]))
    end)
  end

  it("is located alike with a byte order mark and CRLF", function()
    local text = '-- A rule.\nrule "mine" [[\n  shll(x, y) => x\n]]\n'
    assert.equal(problem_of(text), problem_of("\239\187\191" .. text:gsub("\n", "\r\n")))
  end)
end)
