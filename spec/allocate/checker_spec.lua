local link_with_core = require "spec.support.link_with_core"
local tangle = require "spec.allocate.tangle"
local toolchain = require "spec.support.toolchain"

describe("the allocation checker #slow", function()
  local program

  setup(function()
    program = link_with_core "spec/allocate/corrupt.c"
  end)

  for _, target in ipairs(toolchain.all_target_names) do
    it("accepts sound allocations and rejects damaged ones on " .. target, function()
      local ir = toolchain.file(".ll", toolchain.clang(target, tangle(5, 3)))
      local image = toolchain.build .. "/share/lua/5.4/ldag/stock.image"
      local report = toolchain.output(toolchain.execute("x86-64", program, { image, ir }))
      local shares = {}
      for damage, tried, rejected in report:gmatch "(%a+) (%d+) (%d+)" do
        assert.is_true(tonumber(tried) > 0, damage)
        shares[damage] = tonumber(rejected) / tonumber(tried)
      end
      assert.are.equal(0, shares.none)
      -- Damage can be harmless: two registers may hold one value, and a leaf saves nothing.
      for _, damage in ipairs { "operand", "result", "move", "slot", "order" } do
        assert.is_true(shares[damage] > 0.9, report)
      end
      assert.is_true(shares.frame > 0, report)
    end)
  end
end)
