local features = require "spec.llvm.features"
local toolchain = require "spec.support.toolchain"

describe("C as real projects use it:", function()
  for _, feature in ipairs(features) do
    for _, target in ipairs(toolchain.target_names) do
      it(feature.name .. " on " .. target, function()
        for _, level in ipairs { "-O0", "-O2" } do
          local ir = toolchain.clang(target, feature.source, { level, feature.flags })
          assert.equal(feature.output, toolchain.run_ir(target, ir), level)
        end
      end)
    end

    it(feature.name .. " from an old clang, with named values and debug information", function()
      local flags = { "-O1", "-g", "-fno-discard-value-names", feature.flags }
      local ir = toolchain.clang("x86-64", feature.source, flags, toolchain.compilers[1])
      assert.equal(feature.output, toolchain.run_ir("x86-64", ir))
    end)
  end
end)
