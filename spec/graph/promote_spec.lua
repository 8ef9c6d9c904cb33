-- Locals by the thousand, where a phi for each of them at each join would fill the memory.
local ldag = require "ldag"

-- Each step sets a local of its own, and may leave for the one exit. `read_at_exit` says which of
-- them the exit adds up.
local function steps(count, read_at_exit)
  local locals, body, exit = {}, {}, {}
  for index = 1, count do
    local function fill(text)
      return (text:gsub("[#>]", { ["#"] = index, [">"] = index + 1 }))
    end
    locals[index] = fill "%local# = alloca i64 store i64 0, ptr %local#"
    body[index] = fill [[
      step#: store i64 #, ptr %local#
        %leaves# = icmp eq i64 %x, #
        br i1 %leaves#, label %exit, label %step>]]
    if read_at_exit(index) then
      table.insert(
        exit,
        fill [[
        %value# = load i64, ptr %local# %old# = load i64, ptr %sum
        %new# = add i64 %old#, %value# store i64 %new#, ptr %sum]]
      )
    end
  end
  return table.concat({
    "define i64 @f(i64 %x) { %sum = alloca i64 store i64 0, ptr %sum",
    table.concat(locals, "\n"),
    "br label %step1",
    table.concat(body, "\n"),
    ("step%d: br label %%exit exit:"):format(count + 1),
    table.concat(exit, "\n"),
    "%result = load i64, ptr %sum ret i64 %result }",
  }, "\n")
end

local function promoted(ir)
  local module = assert(ldag.new { disable = "*" }):parse(ir, "steps.ll")
  local text = assert(module:combine())
  local run <close> = assert(module:interpreter { after = "promote" })
  return select(2, text:gsub(" phi ", "")),
    select(2, text:gsub(" alloca ", "")),
    run:call("f", 2000)
end

describe("promotion", function()
  it("makes phis only for the locals that are live at a join", function()
    local phis, allocas, result = promoted(steps(3000, function(index)
      return index == 7 or index == 2500
    end))
    assert.same({ 2, 0, 7 }, { phis, allocas, result })
  end)

  it("leaves locals in memory once their phis outgrow the function", function()
    local phis, allocas, result = promoted(steps(3000, function()
      return true
    end))
    assert.is_true(phis > 0 and phis < 300 and allocas > 2500, phis .. " phis")
    assert.equal(2000 * 2001 // 2, result)
  end)
end)
