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

---@param node ldag.Node
---@return string? place `FILE:LINE:COLUMN`, as a line of the trace ends with it
function trace.source_of(node)
  local file, line, column = node:location()
  return file and (column > 0 and "%s:%d:%d" or "%s:%d"):format(file:gsub("%c", "?"), line, column)
end

return trace
