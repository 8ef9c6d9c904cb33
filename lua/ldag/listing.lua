-- Reads the instructions back out of `module:assembly()`.

local listing = {}

---@class ldag.ListedFunction
---@field name string as the assembler has it
---@field instructions string[] each with one space after its mnemonic
---@field lines string[] the same, indented, and the labels
---@field sources table<integer, string> `FILE:LINE` for each of those that has a source line

---@param digits string
---@return string
local function unescape(digits)
  local byte = tonumber(digits, 8)
  return byte < 32 and "?" or string.char(byte)
end

---@param text string
---@return ldag.ListedFunction[] functions in the order of the text
function listing.parse(text)
  local functions, files, current, source = {}, {}, nil, nil
  for line in text:gmatch "[^\n]+" do
    local name = line:match "^\t%.type (.*), @function$"
    if name then
      current =
        { name = name:match '^"(.*)"$' or name, instructions = {}, lines = {}, sources = {} }
      functions[#functions + 1], source = current, nil
    elseif line:find "^\t%.file %d" then
      local number, path = line:match '(%d+) "(.*)"'
      files[number] = path:gsub("\\(%d%d%d)", unescape)
    elseif line:find "^\t%.loc " then
      local file, number = line:match "(%d+) (%d+)"
      source = number ~= "0" and ("%s:%s"):format(files[file], number) or nil
    elseif line:find "^\t%.size " then
      current = nil
    elseif current and line:find "^\t[^.#]" then
      table.insert(current.instructions, (line:sub(2):gsub("%s+", " ")))
      table.insert(current.lines, "  " .. current.instructions[#current.instructions])
      current.sources[#current.lines] = source
    elseif current and line:find "^%.L[^D].*:$" then
      table.insert(current.lines, line)
    end
  end
  return functions
end

return listing
