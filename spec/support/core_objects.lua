-- The paths of the object files of the core and the targets.
local toolchain = require "spec.support.toolchain"

local paths, folder = {}, toolchain.build .. "/objects/"
for name in toolchain.run({ "find", folder, "-name", "*.o", "-printf", "%P\n" }):gmatch "(%S+)%.o" do
  -- A build keeps the object of a source that is gone.
  local file <close> = io.open(name .. ".c") or io.open(("%s/%s.c"):format(toolchain.build, name))
  if file and not name:find "^bindings/" then table.insert(paths, folder .. name .. ".o") end
end
return paths
