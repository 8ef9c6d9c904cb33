-- Builds a C program that may call the core's private functions, and returns its path.
local toolchain = require "spec.support.toolchain"

return function(source)
  local objects = require "spec.support.core_objects"
  return toolchain.link("x86-64", { "-std=c11", "-I.", "-I" .. toolchain.build, source, objects })
end
