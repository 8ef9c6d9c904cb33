-- Reads the instructions back out of `module:assembly()`.

local listing = {}

---@class ldag.ListedFunction
---@field name string as the assembler has it
---@field instructions string[] each with one space after its mnemonic
---@field lines string[] the same, indented, and the labels

---@param text string
---@return ldag.ListedFunction[] functions in the order of the text
function listing.parse(text)
  local functions, current = {}, nil
  for line in text:gmatch "[^\n]+" do
    local name = line:match "^\t%.type (.*), @function$"
    if name then
      current = { name = name:match '^"(.*)"$' or name, instructions = {}, lines = {} }
      functions[#functions + 1] = current
    elseif line:find "^\t%.size " then
      current = nil
    elseif current and line:find "^\t[^.#]" then
      table.insert(current.instructions, (line:sub(2):gsub("%s+", " ")))
      table.insert(current.lines, "  " .. current.instructions[#current.instructions])
    elseif current and line:find "^%.L.*:$" then
      table.insert(current.lines, line)
    end
  end
  return functions
end

return listing
