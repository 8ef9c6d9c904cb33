-- Reads the lines of `--trace`: `#N @FUNCTION RULE: before => after`.

local trace = {}

---@class ldag.Firing
---@field number? integer its place among the combines; lower and select rules have none
---@field function_name string
---@field rule string
---@field line string

---@param line string
---@return ldag.Firing
function trace.parse(line)
  local number, function_name, rule = line:match "^#(%S*) @(.-) (%S+): "
  return { number = tonumber(number), function_name = function_name, rule = rule, line = line }
end

return trace
