-- Writes the fuzzer's first inputs into the folder that the argument names.
local features = require "spec.llvm.features"
local toolchain = require "spec.support.toolchain"

local function write(name, text)
  local file <close> = assert(io.open(("%s/%s.ll"):format(arg[1], name), "wb"))
  assert(file:write(text))
end

write("instructions", toolchain.read "spec/llvm/instructions.ll")
for index, feature in ipairs(features) do
  for _, target in ipairs(toolchain.target_names) do
    local ir = toolchain.clang(target, feature.source, { "-O2", feature.flags })
    -- Changes to comments and tuning attributes would teach the fuzzer nothing.
    write(target .. index, (ir:gsub("\n[;!][^\n]*", ""):gsub(' "[%w-]+"="[^"]*"', "")))
  end
end
