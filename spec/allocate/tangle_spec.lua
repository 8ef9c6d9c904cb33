-- `toolchain.compile` runs the checker, so each allocation is proved as well as run.
local tangle = require "spec.allocate.tangle"
local toolchain = require "spec.support.toolchain"

local first_seed, last_seed = (os.getenv "LDAG_SEEDS" or "1-2"):match "(%d+)-(%d+)"

describe("a tangle of phis, calls and register pressure", function()
  for seed = tonumber(first_seed), tonumber(last_seed) do
    it("prints what gcc's code prints, with seed " .. seed, function()
      local source = toolchain.file(".c", tangle(seed, 12))
      local reference = toolchain.link("x86-64", { "-ffp-contract=off", source })
      local expected = toolchain.output(toolchain.execute("x86-64", reference))
      for _, target in ipairs(toolchain.all_target_names) do
        local ir = toolchain.clang_file(target, source, seed % 2 == 1 and "scalar" or "O2")
        assert.are.equal(expected, toolchain.run_ir(target, ir), target)
      end
    end)
  end
end)
