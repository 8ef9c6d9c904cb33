-- Functions so crowded that the stages run out of budget and take their cheap ways.
local toolchain = require "spec.support.toolchain"

-- Each diamond makes a value that lives to the end, past the calls of all the others.
local function diamonds(count)
  local lines = { "declare i32 @step(i32)\ndefine i32 @crowded(i32 %v0, i32 %s0) {" }
  for index = 1, count do
    lines[index + 1] = ([[
      %odd# = trunc i32 %v< to i1
      br i1 %odd#, label %yes#, label %no#
    yes#:
      %a# = call i32 @step(i32 %v<)
      br label %join#
    no#:
      %b# = add i32 %v<, #
      br label %join#
    join#:
      %v# = phi i32 [ %a#, %yes# ], [ %b#, %no# ] ]]):gsub(
      "[#<]",
      { ["#"] = index, ["<"] = index - 1 }
    )
    lines[count + index + 1] = ("%%s%d = sub i32 %%v%d, %%s%d"):format(index, index, index - 1)
  end
  return table.concat(lines, "\n") .. ("\nret i32 %%s%d\n}\n"):format(count)
end

local driver = [[
  #include <stdio.h>
  unsigned crowded(unsigned, unsigned);
  unsigned step(unsigned x) { return x * 2654435761u >> 3; }
  int main(void) {
    unsigned value = 5, sum = 7;
    for (int index = 1; index <= COUNT; index++) {
      value = value & 1 ? step(value) : value + index;
      sum = value - sum;
    }
    printf("%d", crowded(5, 7) == sum);
  }
]]

describe("thousands of values that are live at once", function()
  local count = 12000
  for _, target in ipairs(toolchain.target_names) do
    -- The checker would follow each of them through every block, so it is left out.
    it("all arrive on " .. target, function()
      local object = toolchain.temporary ".o"
      local words = { "compile", toolchain.file(".ll", diamonds(count)), "--target", target }
      toolchain.output(toolchain.ldag { words, "-o", object })
      local host = toolchain.file(".c", (driver:gsub("COUNT", count)))
      local program = toolchain.link(target, { object, host })
      assert.are.equal("1", toolchain.output(toolchain.execute(target, program)))
    end)
  end
end)
