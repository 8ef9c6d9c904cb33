-- Writes a stock target's image as C.
local Output = require "ldag.generate.output"
local compile = require("ldag.target").compile

---@param folder string
---@param name string
return function(folder, name)
  ---@type ldag.TargetDescription
  local target = require("ldag.targets." .. name)
  local output = Output.new()
  output:line("_Alignas(16) const char %s_image[] =", (name:gsub("%W", "_")))
  local image = compile(target)
  for first = 1, #image, 32 do
    local bytes = { image:byte(first, first + 31) }
    output:line('"' .. ("\\%o"):rep(#bytes) .. '"', table.unpack(bytes))
  end
  output:line ";"
  output:write(folder .. "/tables.c")
end
