-- Damages real IR in seeded ways. Unlike under libFuzzer, the walkers run too.
local features = require "spec.llvm.features"
local ldag = require "ldag"
local mutate = require "spec.fuzz.mutate"
local toolchain = require "spec.support.toolchain"

local exchange, pick = mutate.exchange, mutate.pick

local numbers = { " 0", " 1", " -1", " 63", " 64", " 4294967296", " -9223372036854775808" }
local mutations = {
  exchange "%%[%w.]+",
  exchange "@[%w._]+",
  exchange "%f[%w]%l+%f[%W]",
  exchange "= %l+",
  exchange "\n  [^\n]*",
  exchange("\n  [^\n]*", { "" }),
  exchange(" %-?%d+%f[%W]", numbers),
  exchange(" %%[%w.]+", { " undef", " poison", " zeroinitializer" }),
  exchange("%f[%w]i%d+", { "i1", "i7", "i64", "i129", "ptr", "double", "<3 x i8>", "{}", "void" }),
  exchange("%p", { "", ",", '"', "(", ")", "[", "}", "*", "\0", "\xff" }),
  mutate.cut,
  -- Changing a type everywhere mostly gives IR that is valid, and unusual.
  function(text)
    local width = pick { "i1", "i3", "i16", "i48", "i65", "i128", "i256" }
    return (text:gsub(pick { "%f[%w]i8", "%f[%w]i32", "%f[%w]i64" }, width))
  end,
  function(text)
    return (text:gsub("<%d+ x", pick { "<1 x", "<3 x", "<16 x", "<33 x" }))
  end,
}

-- Past the reader, messages name the function, and few of them are the input's fault.
local function is_refusal(message)
  local is_late = message:find ": in @"
  return message:find "^mutant%.ll:%d+:%d+: "
    and (not is_late or message:find "musttail" or message:find "limit" or message:find "supported")
end

describe("a mutant of real IR", function()
  for turn, target in ipairs(toolchain.target_names) do
    it("compiles for " .. target .. " or is refused with a location", function()
      local samples = { toolchain.read "spec/llvm/instructions.ll" }
      for index, feature in ipairs(features) do
        local level = (index + turn) % 3 == 0 and "-O0" or "-O2"
        samples[index + 1] = toolchain.clang(target, feature.source, { level, feature.flags })
      end
      for name in require("lfs").dir "spec/programs/faults" do
        if name:find "%.ll$" then
          samples[#samples + 1] = toolchain.read("spec/programs/faults/" .. name)
        end
      end
      local backend = ldag.new { target = target, verify = true, warn = error }
      local compiled = mutate.rounds(5000, 0.5, function()
        local mutant = pick(samples)
        repeat
          mutant = pick(mutations)(mutant)
        until math.random(3) > 1
        local module, message = backend:parse(mutant, "mutant.ll")
        if module then message = select(2, module:object()) end
        if message and not is_refusal(message) then error(message .. "\n" .. mutant) end
        return not message
      end)
      assert.is_true(compiled > 0.1, "too few mutants reach the back end")
    end)
  end
end)
