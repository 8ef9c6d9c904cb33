-- The real programs, from IR on which no pass of LLVM has run.
local real = require "spec.programs.real"
local toolchain = require "spec.support.toolchain"

describe("at -O2, the naive IR of", function()
  for index, name in ipairs(real.small) do
    for turn, target in ipairs(toolchain.all_target_names) do
      if real.thorough or (index + turn) % #toolchain.all_target_names == 0 then
        it(("%s runs right on %s"):format(name, target), function()
          local ir = real.ir(name, target, "naive")
          assert.equal(
            real.expected(name),
            toolchain.run_ir(target, ir, nil, { "-O2", "--verify" })
          )
        end)
      end
    end
  end
end)
