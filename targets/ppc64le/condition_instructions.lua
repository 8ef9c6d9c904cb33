-- Compares, and what reads their results.
--
-- A compare fills a field of the condition register. Its readers take a `$condition` bundle, which
-- names one bit of a field and may negate it, so neither costs an instruction.
local Table = require "ldag.targets.ppc64le.table"
local word = Table.word

---@param name string
---@return ldag.InstructionOperand
local function condition(name)
  return { name = name, kind = "bundle" }
end

---@param meaning? string
---@return table
local function on_bits(meaning)
  return { form = "condition", meaning = meaning }
end

---@param instructions ldag.ppc64le.Table
local function compares(instructions)
  for _, row in ipairs {
    { "", "s", word(31, 0), word(11), "SI", "sext_inreg{bits = 32}(%s)" },
    { "l", "u", word(31, 32), word(10), "UI", "band(%s, low(32))" },
  } do
    local letter, sign, by_register, by_immediate, field, extend = table.unpack(row)
    for _, size in ipairs { { "w", 0, extend }, { "d", 1 << 21, "%s" } } do
      local name, long, view = "cmp" .. letter .. size[1], size[2], size[3]
      local meaning = Table.comparison(sign, view:format "ra", view:format "rb")
      instructions:real(name .. " BF,RA,RB", by_register | long, meaning)
      meaning = Table.comparison(sign, view:format "ra", field:lower())
      instructions:real(name .. "i BF,RA," .. field, by_immediate | long, meaning)
    end
  end
  instructions:real("fcmpu BF,FRA,FRB", word(63, 0))
end

---@param instructions ldag.ppc64le.Table
local function bit_logic(instructions)
  for _, row in ipairs {
    { "crand", 257, "band" },
    { "cror", 449, "bor" },
    { "crxor", 193, "bxor" },
    { "crnand", 225 },
    { "crnor", 33 },
    { "creqv", 289 },
    { "crandc", 129 },
    { "crorc", 417 },
  } do
    local name, extended, operation = table.unpack(row)
    instructions:hidden(name .. " BT,BA,BB", word(19, extended), name .. "_bits")
    if operation then
      local properties = on_bits(("aext<i64>(%s(first, second))"):format(operation))
      instructions:pseudo(name, "condition", { condition "first", condition "second" }, properties)
    end
  end
  instructions:pseudo("crmove", "condition", { condition "test" }, on_bits "aext<i64>(test)")
  instructions:pseudo("crset", "condition", {
    { name = "value", kind = "immediate", minimum = 0, maximum = 1 },
  }, {
    form = "condition",
    rematerializable = true,
    meaning = "aext<i64>(trunc<i1>(add<i64>(0, value)))",
  })
  instructions:hidden("mcrf BF,BFA", word(19, 0))
  instructions:hidden("mfcr RT", word(31, 19))
  instructions:hidden("mfocrf RT,FXM", word(31, 19) | 1 << 20)
  instructions:hidden("mtocrf FXM,RS", word(31, 144) | 1 << 20)
end

---@param instructions ldag.ppc64le.Table
local function readers(instructions)
  local test = condition "test"
  instructions:hidden("isel RT,RA,RB,BC", word(31, 15), "isel_bit")
  instructions:pseudo("isel", "integer", { "RA", "RB", test }, on_bits "select(test, ra, rb)")
  instructions:pseudo("isel_zero", "integer", { "RA", test }, on_bits "select(test, ra, 0)")
  instructions:pseudo("isel_unless", "integer", { "RB", test }, on_bits "select(test, 0, rb)")
  instructions:pseudo("from_condition", "integer", { test }, on_bits "zext<i64>(test)")
  instructions:pseudo("select_float", "float", { "FRA", "FRB", test }, on_bits())
  instructions:hidden("bc BO,BA,BD", word(16), "bc_bit")
  instructions:pseudo("bc", nil, { test }, { terminator = true })
end

---@param instructions ldag.ppc64le.Table
return function(instructions)
  -- The bit is 0 for less, 1 for greater, 2 for equal and 3 for unordered.
  instructions:pseudo("condition", "operand", {
    { name = "field", kind = "register", class = "condition" },
    { name = "bit", kind = "immediate", minimum = 0, maximum = 3 },
    { name = "negated", kind = "immediate", minimum = 0, maximum = 1 },
  }, { meaning = "trunc<i1>(bxor(lshr(field, (6 - bit) % 4), negated))" })
  compares(instructions)
  bit_logic(instructions)
  readers(instructions)
end
