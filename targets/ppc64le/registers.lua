-- The registers, and their roles under ELFv2.
--
-- Floats and vectors are numbered as the 64 VSX registers are.
--
-- r0 and r12 are never allocated. Any instruction may use them while it is expanded: r0 for a value,
-- and r12 for an address, since r0 reads as zero where it is a base.

---@param prefix string
---@param first integer
---@param last integer may be below `first`
---@return string[]
local function range(prefix, first, last)
  local names = {}
  for number = first, last, first <= last and 1 or -1 do
    names[#names + 1] = prefix .. number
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

local volatile = {
  integer = range("r", 3, 11),
  float = range("f", 0, 13),
  vector = join(range("v", 2, 19), range("v", 0, 1)),
  condition = { "cr0", "cr1", "cr5", "cr6", "cr7" },
}
local saved = {
  integer = join(range("r", 30, 14), { "r31" }),
  float = range("f", 31, 14),
  vector = range("v", 31, 20),
  condition = range("cr", 2, 4),
}

---@param name string
---@param spill_bytes integer
---@param types string[]
---@param singles? string
---@return ldag.RegisterClass
local function class(name, spill_bytes, types, singles)
  local order = join(volatile[name], saved[name])
  return { name = name, order = order, spill_bytes = spill_bytes, types = types, singles = singles }
end

return {
  names = join(
    range("f", 0, 31),
    range("v", 0, 31),
    range("r", 0, 31),
    range("cr", 0, 7),
    { "lr" }
  ),
  numbering = {
    f0 = { number = 0, dwarf = 32 },
    v0 = { dwarf = 77 },
    r0 = { number = 0, dwarf = 0 },
    cr0 = { number = 0, dwarf = 68 },
    lr = { dwarf = 65 },
  },
  range = range,
  classes = {
    -- The high half of an i32 is garbage.
    class("integer", 8, { "i32", "i64" }),
    class("float", 8, { "float", "double" }, "widened"),
    -- A whole field of the condition register. An i1 is its "equal" bit; a compare sets all four.
    class("condition", 4, { "i1" }),
    class(
      "vector",
      16,
      { "<16 x i8>", "<8 x i16>", "<4 x i32>", "<2 x i64>", "<4 x float>", "<2 x double>" }
    ),
  },
  volatile = join(volatile.integer, volatile.float, volatile.vector, volatile.condition),
  callee_saved = join(saved.integer, saved.float, saved.vector, saved.condition),
}
