-- Runs the programs in real/, each a driver around a C library that Debian packages. What gcc's
-- build of a program prints is the expected output.
local toolchain = require "spec.support.toolchain"

local real = {
  small = { "jpeg", "json", "png", "qoi", "resize", "sprintf", "xxhash" },
  -- Their output does not depend on how floats round, so -ffast-math may not change it.
  integer = { "json", "png", "qoi", "xxhash" },
  ---LDAG_THOROUGH=1 asks for every combination, where a spec would otherwise take a sample.
  thorough = os.getenv "LDAG_THOROUGH" ~= nil,
}

local function path_of(name)
  return ("spec/programs/real/%s.c"):format(name)
end

local function output_of(target, inputs)
  return toolchain.output(toolchain.execute(target, toolchain.link(target, inputs)))
end

local outputs = {}

-- The programs print the same on every target, so the host's output serves for all.
function real.expected(name)
  outputs[name] = outputs[name] or output_of("x86-64", { path_of(name), "-ffp-contract=off" })
  assert(outputs[name]:find "%d", "the program prints no checksum")
  return outputs[name]
end

function real.ir(name, target, flags, compiler)
  return toolchain.clang_file(target, path_of(name), flags, compiler)
end

return real
