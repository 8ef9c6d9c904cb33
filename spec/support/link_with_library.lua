-- Builds a host of the C library by the documented line, and returns its path.
local toolchain = require "spec.support.toolchain"

return function(source)
  local search = "PKG_CONFIG_PATH=" .. toolchain.build .. "/lib/pkgconfig"
  local inputs = { source, toolchain.sanitizers }
  for flag in
    toolchain.run({ "env", search, "pkg-config", "--cflags", "--libs", "ldag" }):gmatch "%S+"
  do
    table.insert(inputs, flag)
  end
  return toolchain.link("x86-64", inputs)
end
