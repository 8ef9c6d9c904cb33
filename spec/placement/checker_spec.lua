local link_with_core = require "spec.support.link_with_core"
local maze = require "spec.allocate.maze"
local toolchain = require "spec.support.toolchain"

describe("the checker of block order, merging and duplication #slow", function()
  local program

  setup(function()
    program = link_with_core "spec/placement/corrupt.c"
  end)

  for _, target in ipairs(toolchain.all_target_names) do
    it("accepts what those passes do and rejects every damage to it on " .. target, function()
      local ir = ('target triple = "%s"\n%s'):format(toolchain.targets[target].triple, maze(3, 30))
      local arguments =
        { toolchain.build .. "/share/lua/5.4/ldag/stock.image", toolchain.file(".ll", ir) }
      local report = toolchain.output(toolchain.execute("x86-64", program, arguments))
      local kinds = 0
      for damage, tried, rejected in report:gmatch "(%a+) (%d+) (%d+)" do
        assert.are_not.equal("0", tried, damage)
        assert.equal(damage == "none" and "0" or tried, rejected, report)
        kinds = kinds + 1
      end
      assert.is_true(kinds > 1)
    end)
  end
end)
