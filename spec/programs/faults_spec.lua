-- Each program in faults/ is built around a miscompile that some back end has shipped.
local lfs = require "lfs"
local toolchain = require "spec.support.toolchain"

local names = {}
for file in lfs.dir "spec/programs/faults" do
  names[#names + 1] = file:match "^(.*)%.ll$"
end
table.sort(names)

for _, target in ipairs(toolchain.all_target_names) do
  for _, name in ipairs(names) do
    describe(name .. " on " .. target, function()
      local path = "spec/programs/faults/" .. name
      local ir, expected = toolchain.read(path .. ".ll"), toolchain.read(path .. ".out")

      it("prints what it should", function()
        assert.equal(expected, toolchain.run_ir(target, ir))
      end)

      it("prints the same without combines", function()
        assert.equal(expected, toolchain.run_ir(target, ir, nil, { "--disable", "*" }))
      end)

      it("prints the same when llc compiles what `opt` makes of it", function()
        local combined = toolchain.output(toolchain.ldag({ "opt", "-", "--target", target }, ir))
        local program = toolchain.link(target, { toolchain.llc(target, combined) })
        assert.equal(expected, toolchain.output(toolchain.execute(target, program)))
      end)
    end)
  end
end
