local spec = require "ldag.spec"
local toolchain = require "spec.support.toolchain"

local script = [[
  disable "*"
  rule "or-of-xor" "bor(bxor(x, y), y) => bor(x, y)"
  rule "times-small" "mul(x, #c) when c == 3 => add(shl(x, 1), x)"
]]

local function mine(options)
  options = options or {}
  options.scripts = { { text = script, name = "mine.lua" } }
  return options
end

local two_functions = [[
define i32 @first(i32 %x, i32 %y) {
  %a = xor i32 %x, %y
  %b = or i32 %a, %y
  ret i32 %b
}
define i32 @second(i32 %x) {
  ret i32 %x
}]]

-- The message of an assertion that must fail.
local function failure(assertion, ...)
  local held, problem = pcall(assertion, ...)
  assert.is_false(held)
  return tostring(type(problem) == "table" and problem.message or problem)
end

describe("assert.combines", function()
  it("matches the result against a pattern", function()
    assert.combines("shl(shl(x<i32>, 3), 4)", "shl(x, 7)")
    assert.is_not.combines("shl(shl(x<i32>, 3), 4)", "shl(x, 8)")
    assert.combines("shl{nuw}(shl(x<i32>, 3), 4)", "n:shl(x, 7) when not n.nuw")
  end)

  it("takes a parameter's name for that parameter", function()
    assert.combines("sub(x<i32>, y)", "sub(x, y)", mine())
    assert.is_not.combines("sub(x<i32>, y)", "sub(y, x)", mine())
    assert.combines(two_functions, "bor(x, y)", mine())
    assert.is_not.combines(two_functions, "bor(x, y)", mine { only = "second" })
  end)

  it("compares with IR, names aside", function()
    local wanted = two_functions:gsub("%%a = [^\n]*", ""):gsub("%%a", "%%x"):gsub("%%b", "%%other")
    assert.combines(two_functions, wanted, mine())
    assert.is_not.combines(two_functions, two_functions, mine())
  end)

  it("asks only whether anything fires, if it is given no result", function()
    assert.combines("mul(x<i32>, 3)", mine())
    assert.is_not.combines("mul(x<i32>, 5)", mine())
  end)

  it("looks after a later step", function()
    assert.combines("add(x<i64>, y)", "$add(_, _)", { target = "ppc64le", after = "select" })
  end)

  it("shows what was made, and the nearest miss", function()
    local message = failure(assert.combines, "mul(x<i32>, 5)", "add(_, _)", mine())
    assert.matches("Made:\n  mul<i32>%([^\n]*, 5%)", message)
    assert.matches("Nearest miss:.*times%-small.*the guard `c == 3` does not hold.*c = 5", message)
  end)
end)

describe("assert.fires", function()
  it("holds for a rule or a glob that fires", function()
    assert.fires("or-of-xor", two_functions, mine())
    assert.fires("or-of-*", two_functions, mine())
    assert.is_not.fires("or-of-xor", two_functions, mine { only = "second" })
    assert.is_not.fires("times-small", two_functions, mine())
  end)

  it("refuses a misspelt rule or function, which would make is_not pass", function()
    assert.matches("or%-of%-xor", failure(assert.is_not.fires, "or-of-xr", two_functions, mine()))
    local options = mine { only = "third" }
    assert.matches("@third", failure(assert.is_not.fires, "or-of-xor", two_functions, options))
  end)

  it("shows the firing that should not have been", function()
    local message = failure(function()
      assert.is_not.fires("or-of-xor", two_functions, mine())
    end)
    assert.matches("not to make 'or%-of%-xor' fire.*#1 @first or%-of%-xor: ", message)
  end)

  it("says why a rule was never tried", function()
    local message = failure(assert.fires, "times-small", two_functions, mine())
    assert.matches("no node with the opcode of its root", message)
  end)
end)

describe("assert.emits", function()
  local input, ppc = "add(zload{bits = 8}<i64>(p), x)", { target = "ppc64le" }

  it("finds instructions in a row, by mnemonic or whole", function()
    assert.emits({ "lbz", "add", "blr" }, input, ppc)
    assert.emits({ "lbz", "...", "blr" }, input, ppc)
    assert.is_not.emits({ "lbz", "blr" }, input, ppc)
    assert.emits({ "lbz 3, 0(3)" }, "zload{bits = 8}<i64>(p)", ppc)
    assert.is_not.emits({ "lbz 3, 1(3)" }, "zload{bits = 8}<i64>(p)", ppc)
  end)

  it("can insist on the whole function", function()
    assert.emits({ "lbz", "add", "blr" }, input, { target = "ppc64le", exact = true })
    assert.is_not.emits({ "lbz", "add" }, input, { target = "ppc64le", exact = true })
  end)

  it("shows the code, and the first instruction that is missing", function()
    local message = failure(assert.emits, { "lbz", "sub" }, input, ppc)
    assert.matches("Made:\n  f:\n +lbz .*missing is 'sub'", message)
  end)
end)

describe("assert.proved", function()
  it("holds for a right rule, and shows the counterexample to a wrong one", function()
    assert.proved("or-of-xor", mine())
    local wrong = { scripts = { { text = 'rule "wrong" "bor(x<i8>, y) => bxor(x, y)"' } } }
    assert.is_not.proved("wrong", wrong)
    assert.matches("wrong: refuted.*x = ", failure(assert.proved, "wrong", wrong))
  end)
end)

describe("an expression as input", function()
  it("becomes a function of its names", function()
    local module = spec.module "sub(n:mul(x<i32>, y), add(n, zext<i32>(z<i8>)))"
    assert.equal(-255, module:interpret("f", 6, 7, -1))
  end)

  it("may have vectors, and several statements", function()
    local module = spec.module "store(7<i8>, p); add(splat<4 x i8>(load<i8>(p)), [1, 2, 3, 4])"
    assert.same({ 8, 9, 10, 11 }, module:interpret("f", require("ldag").buffer(1)))
  end)

  it("is refused with the cause", function()
    for input, cause in pairs {
      ["add(x, y)"] = "the type of x must be stated",
      ["ad(x<i32>, y)"] = "unknown opcode 'ad'",
      ["add(x<i32>)"] = "add takes 2 operands, not 1",
      ["add(x<i32>, y<i8>)"] = "type clash",
      ["add(x<i32>, y))"] = "syntax error at ')'",
    } do
      assert.matches(cause, failure(spec.module, input), 1, true)
    end
  end)
end)

describe("a user's spec", function()
  it("runs from its own folder, with a script beside it", function()
    local folder = toolchain.temporary()
    toolchain.run { "mkdir", folder }
    toolchain.run { "cp", toolchain.file(".lua", script), folder .. "/mine.lua" }
    local text = [[
      require "ldag.spec"
      local mine = { scripts = { "mine.lua" } }
      it("holds", function() assert.combines("mul(x<i8>, 3)", "add(shl(x, 1), x)", mine) end)
      it("fails", function() assert.fires("times-small", "mul(x<i8>, 7)", mine) end)]]
    toolchain.run { "cp", toolchain.file(".lua", text), folder .. "/mine_spec.lua" }
    local line = 'cd "$0" && lua5.4 "$(command -v busted)" mine_spec.lua'
    local result = toolchain.try { "sh", "-c", line, folder }
    assert.matches("1 success / 1 failure / 0 errors", result.output)
    assert.matches(
      "mine_spec.lua:4: Expected the input to make 'times-small' fire",
      result.output,
      1,
      true
    )
  end)
end)
