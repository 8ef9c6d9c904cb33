-- Builds a C program that may call the core's private functions, and returns its path.
local toolchain = require "spec.support.toolchain"

return function(source)
  local inputs = { "-std=c11", "-I.", "-I" .. toolchain.build, source }
  local folder = toolchain.build .. "/objects/"
  for name in toolchain.run({ "find", folder, "-name", "*.o", "-printf", "%P\n" }):gmatch "(%S+)%.o" do
    -- A build keeps the object of a source that is gone.
    local file <close> = io.open(name .. ".c") or io.open(("%s/%s.c"):format(toolchain.build, name))
    if file and not name:find "^bindings/" and not name:find "^core/api/" then
      table.insert(inputs, folder .. name .. ".o")
    end
  end
  return toolchain.link("x86-64", inputs)
end
