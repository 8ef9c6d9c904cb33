-- The registers, and their roles under AAPCS64.
--
-- x16, x17 and v31 are never allocated, so any template may use them. x18 is left to the platform.

---@param prefix string
---@param ... integer the first and the last number of each run
---@return string[]
local function range(prefix, ...)
  local names, bounds = {}, { ... }
  for index = 1, #bounds, 2 do
    for number = bounds[index], bounds[index + 1] do
      names[#names + 1] = prefix .. number
    end
  end
  return names
end

---@param ... string[]
---@return string[]
local function join(...)
  local names = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #names + 1, names)
  end
  return names
end

local volatile_integer, saved_integer = range("x", 0, 15), range("x", 19, 29)
local volatile_float, saved_float = range("v", 0, 7, 16, 30), range("v", 8, 15)

return {
  range = range,
  -- A field's number 31 means the stack pointer or zero, as the instruction has it.
  names = join(range("x", 0, 30), { "sp" }, range("v", 0, 31), { "xzr" }),
  numbering = { v0 = { number = 0, dwarf = 64 }, xzr = { number = 31 } },
  volatile = join(volatile_integer, volatile_float),
  callee_saved = join(saved_integer, saved_float),
  ---@type ldag.RegisterClass[]
  classes = {
    -- The bits above an i1 or an i32 may be anything.
    {
      name = "integer",
      order = join(volatile_integer, saved_integer),
      spill_bytes = 8,
      types = { "i1", "i32", "i64" },
    },
    {
      name = "float",
      order = join(volatile_float, saved_float),
      spill_bytes = 8,
      types = { "float", "double" },
    },
    -- A callee keeps only the low halves of v8 to v15, so no vector goes there.
    {
      name = "vector",
      order = volatile_float,
      spill_bytes = 16,
      types = { "<16 x i8>", "<8 x i16>", "<4 x i32>", "<2 x i64>", "<4 x float>", "<2 x double>" },
    },
  },
}
