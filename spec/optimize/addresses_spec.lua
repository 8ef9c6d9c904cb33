local alone = require "spec.optimize.alone"

local simplify = alone "simplify propagate-constants"

local function function_of(body)
  return ([[
    @strong = global i8 0
    @weak = extern_weak global i8
    define i64 @f(ptr %%p, i64 %%i, i64 %%j) {
      %%slot = alloca i64
      %%first = getelementptr i8, ptr %%p, i64 %%i
      %%second = getelementptr i8, ptr %%p, i64 %%j
      %%base = ptrtoint ptr %%p to i64
      %%one = ptrtoint ptr %%first to i64
      %%other = ptrtoint ptr %%second to i64
      %s
      ret i64 %%result
    }]]):format(body)
end

local function test(operands)
  return ("%%c = icmp eq ptr %s\n%%result = zext i1 %%c to i64"):format(operands)
end

describe("an address", function()
  for name, case in pairs {
    ["less its base is its offset"] = { "%result = sub i64 %one, %base", 2 },
    ["less another in its object is that of their offsets"] = {
      "%result = sub i64 %one, %other",
      -1,
    },
    ["equals another in its object if their offsets do"] = { test "%first, %second", 0 },
    ["of a slot is not null"] = { test "%slot, null", 0 },
    ["of a variable is not null"] = { test "@strong, null", 0 },
    ["keeps its bits"] = { "%q = inttoptr i64 %i to ptr\n%result = ptrtoint ptr %q to i64", 2 },
  } do
    it(name, function()
      local result = simplify(function_of(case[1]))
      assert.same({ 0, 0 }, { result:count "ptrtoint", result:count "ptradd" })
      assert.equal(name:find "^equals" and 1 or 0, result:count "eq")
      assert.equal(case[2], result:call("abcd", 2, 3))
    end)
  end

  it("of a weak variable may be null", function()
    assert.equal(1, simplify(function_of(test "@weak, null")):count "eq")
  end)

  it("that was packed into an integer is itself", function()
    local result =
      simplify(function_of "%q = inttoptr i64 %base to ptr\n%result = load i64, ptr %q")
    assert.same({ 0, 7 }, { result:count "inttoptr", result:call(("<i8"):pack(7), 0, 0) })
  end)
end)
