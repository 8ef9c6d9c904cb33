local alone = require "spec.optimize.alone"

local hoist = alone("hoist-invariants", { target = "x86-64" })

-- A loop that is entered by a branch. `%value` is added up in each round.
local function loop(body, before)
  return ([[
    @variable = global i64 4
    declare void @unknown()
    declare void @spin() memory(none) nounwind
    define i64 @f(i64 %%x, i64 %%n, ptr %%p, ptr %%q, ptr noalias %%only) {
    entry:
      %s
      %%skip = icmp eq i64 %%n, 0
      br i1 %%skip, label %%done, label %%loop
    loop:
      %%i = phi i64 [0, %%entry], [%%next, %%latch]
      %%sum = phi i64 [0, %%entry], [%%total, %%latch]
      %s
      br label %%latch
    latch:
      %%total = add i64 %%sum, %%value
      %%next = add i64 %%i, 1
      %%more = icmp ult i64 %%next, %%n
      br i1 %%more, label %%loop, label %%done
    done:
      %%result = phi i64 [0, %%entry], [%%total, %%latch]
      ret i64 %%result
    }]]):format(before or "", body)
end

local EXIT = "%stop = icmp eq i64 %i, %x\nbr i1 %stop, label %out, label %on\nout: ret i64 0\non:\n"
local LOAD, DIVIDE = "%value = load i64, ptr %p\n", "%value = udiv i64 %n, %x\n"

describe("hoist-invariants", function()
  it(
    "moves a load and what is computed from it, but only to where the loop is sure to run",
    function()
      local result = hoist(loop [[
      %field = getelementptr i8, ptr %p, i64 8
      %factor = load i64, ptr %field
      %value = mul i64 %factor, %x
      store i64 %i, ptr %p
      store i64 %i, ptr %only]])
      assert.same({ 0, 0 }, { result:count("load", 1), result:count("mul", 1) })
      local bytes = "........\3\0\0\0\0\0\0\0"
      assert.equal(30, result:call(2, 5, bytes, bytes, bytes))
      assert.equal(0, result:call(2, 0, ".", ".", "."))
    end
  )

  for title, case in pairs {
    ["a division that every round does"] = { "udiv", DIVIDE },
    ["a division by a constant behind an exit"] = { "sdiv", EXIT .. "%value = sdiv i64 %x, 7" },
    ["a load of a variable behind an exit"] = { "load", EXIT .. "%value = load i64, ptr @variable" },
    ["a load behind an exit, of what was just written"] = {
      "load",
      EXIT .. LOAD,
      "store i64 1, ptr %p",
    },
    ["a noalias load past a call"] = {
      "load",
      "%value = load i64, ptr %only\ncall void @unknown()",
    },
  } do
    it("moves " .. title, function()
      assert.equal(0, hoist(loop(case[2], case[3])):count(case[1], 1))
    end)
  end

  for title, case in pairs {
    ["a division behind an exit"] = { "udiv", EXIT .. DIVIDE },
    ["a division by -1 behind an exit"] = { "sdiv", EXIT .. "%value = sdiv i64 %x, -1" },
    ["a division behind a call that may not return"] = { "udiv", "call void @spin()\n" .. DIVIDE },
    ["a load behind an exit"] = { "load", EXIT .. LOAD },
    ["a load behind an exit, of what may have been freed"] = {
      "load",
      EXIT .. LOAD,
      "store i64 1, ptr %p\ncall void @unknown()",
    },
    ["a load of what a store may change"] = { "load", LOAD .. "store i64 %i, ptr %q" },
    ["a load of what a call may change"] = { "load", LOAD .. "call void @unknown()" },
    ["a load of what another thread may change"] = { "load", LOAD .. "fence acquire" },
    ["a volatile load"] = { "load", "%value = load volatile i64, ptr %p" },
  } do
    it("leaves " .. title, function()
      assert.equal(1, hoist(loop(case[2], case[3])):count(case[1], 1))
    end)
  end

  it("stops moving cheap values once the registers are taken, but not costly ones", function()
    local function left_inside(op)
      local lines = { "%v0 = add i64 %i, 0" }
      for index = 1, 40 do
        local text = "%%k# = %s i64 %%x, %d\n%%v# = sub i64 %%k#, %%v%d"
        lines[#lines + 1] = text:format(op, 2 * index + 1, index - 1):gsub("#", index)
      end
      return hoist(loop(table.concat(lines, "\n") .. "\n%value = add i64 %v40, 0")):count(
        op == "xor" and "bxor" or op,
        1
      )
    end
    local cheap = left_inside "xor"
    assert.is_true(cheap > 25 and cheap < 40, cheap .. " are left")
    assert.equal(0, left_inside "mul")
  end)
end)
