-- Reads a target's tables of legal operations and free casts.
local opcodes = require "ldag.opcodes"

local legality = {
  ---In the order of `SimpleType`, from 1.
  -- stylua: ignore
  simple_types = {
    "void", "i1", "i8", "i16", "i32", "i64", "float", "double",
    "<16 x i8>", "<8 x i16>", "<4 x i32>", "<2 x i64>", "<4 x float>", "<2 x double>",
    "<32 x i8>", "<16 x i16>", "<8 x i32>", "<4 x i64>", "<8 x float>", "<4 x double>",
    "x86_fp80",
  },
}

---@type table<string, integer>
local numbers = {}
for index, name in ipairs(legality.simple_types) do
  numbers[name] = index - 1
end

---@param name string
---@return integer
local function simple_type(name)
  return numbers[name] or error(("no legality table can name the type '%s'"):format(name))
end

---By opcode name and main type, a bit per second type.
---@alias ldag.TypePairs table<string, table<integer, integer>>

---@param result ldag.TypePairs
---@param entries ldag.TypeTable
---@return ldag.TypePairs result with the entries added
function legality.add(result, entries)
  for _, entry in ipairs(entries) do
    local names, types = entry:match "^([^:]*):(.*)$"
    for name in assert(names, entry):gmatch "%S+" do
      local opcode = opcodes.by_name[name] or error(("unknown opcode '%s'"):format(name))
      local row = result[opcode.name] or {}
      result[opcode.name] = row
      for pair in (types .. ","):gmatch "%s*(.-)%s*," do
        local main, second = pair:match "^(.-)%s+from%s+(.*)$"
        local index = simple_type(main or pair)
        row[index] = (row[index] or 0) | (second and 1 << simple_type(second) or 0xffffffff)
      end
    end
  end
  return result
end

return legality
