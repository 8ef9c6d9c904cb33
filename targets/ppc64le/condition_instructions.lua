-- Compares, and what reads their results.
--
-- A compare fills a field of the condition register. Its readers take a `$condition` bundle, which
-- names one bit of a field and may negate it, so neither costs an instruction.
local notation = require((...):match "(.*)%." .. ".notation")
local word = notation.word

---@param name string
---@return ldag.InstructionOperand
local function condition(name)
  return { name = name, kind = "bundle", of = "condition" }
end

---@param instructions ldag.InstructionTable
local function compares(instructions)
  for _, row in ipairs {
    { "", "s", word(31, 0), word(11), "SI", "sext_inreg{bits = 32}(%s)" },
    { "l", "u", word(31, 32), word(10), "UI", "band(%s, low(32))" },
  } do
    local letter, sign, by_register, by_immediate, field, extend = table.unpack(row)
    for _, size in ipairs { { "w", 0, extend }, { "d", 1 << 21, "%s" } } do
      local name, long, view = "cmp" .. letter .. size[1], size[2], size[3]
      local meaning = notation.comparison(sign, view:format "ra", view:format "rb")
      instructions:real(name .. " BF,RA,RB", by_register | long, meaning)
      meaning = notation.comparison(sign, view:format "ra", field:lower())
      instructions:real(name .. "i BF,RA," .. field, by_immediate | long, meaning)
    end
  end
  instructions:real("fcmpu BF,FRA,FRB", word(63, 0))
end

---@param instructions ldag.InstructionTable
local function bit_logic(instructions)
  for _, row in ipairs {
    { "crand", 257 },
    { "cror", 449 },
    { "crxor", 193 },
    { "crnand", 225 },
    { "crnor", 33 },
    { "creqv", 289 },
    { "crandc", 129 },
    { "crorc", 417 },
  } do
    instructions:hidden(row[1] .. " BT,BA,BB", word(19, row[2]), row[1] .. "_bits")
  end
  instructions:sequence("bit_of(field, bit)", "return 4 * number(field) + bit")
  -- The instruction depends on how many of the operands are negated. A lone one must come second.
  local combine = [[
    local op = pick(first.negated + second.negated, $%s_bits, $%s_bits, $%s_bits)
    local a = bit_of(first.field, first.bit)
    local b = bit_of(second.field, second.bit)
    op bit_of(result, EQUAL), pick(first.negated, a, b), pick(first.negated, b, a)
  ]]
  for _, row in ipairs {
    { "band", "crand", "crandc", "crnor" },
    { "bor", "cror", "crorc", "crnand" },
    { "bxor", "crxor", "creqv", "crxor" },
  } do
    instructions:pseudo(row[2], "condition", { condition "first", condition "second" }, {
      meaning = ("aext<i64>(%s(first, second))"):format(row[1]),
    }, combine:format(table.unpack(row, 2)))
  end
  instructions:pseudo(
    "crmove",
    "condition",
    { condition "test" },
    { meaning = "aext<i64>(test)" },
    [[
    local op = pick(test.negated, $cror_bits, $crnand_bits)
    op bit_of(result, EQUAL), bit_of(test.field, test.bit), bit_of(test.field, test.bit)
  ]]
  )
  instructions:pseudo(
    "crset",
    "condition",
    {
      { name = "value", kind = "immediate", minimum = 0, maximum = 1 },
    },
    {
      rematerializable = true,
      meaning = "aext<i64>(trunc<i1>(add<i64>(0, value)))",
    },
    [[
    local op = pick(value, $crxor_bits, $creqv_bits)
    op bit_of(result, EQUAL), bit_of(result, EQUAL), bit_of(result, EQUAL)
  ]]
  )
  instructions:hidden("mcrf BF,BFA", word(19, 0))
  instructions:hidden("mfcr RT", word(31, 19))
  instructions:hidden("mfocrf RT,FXM", word(31, 19) | 1 << 20)
  instructions:hidden("mtocrf FXM,RS", word(31, 144) | 1 << 20)
end

---@param instructions ldag.InstructionTable
local function readers(instructions)
  local test = condition "test"
  instructions:hidden("isel RT,RA,RB,BC", word(31, 15), "isel_bit")
  -- Either arm may be r0, for zero. `isel` reads it so only in its first place.
  instructions:sequence(
    "select(to, if_true, if_false, field, bit, negated)",
    [[
    local if_clear = pick(negated, if_false, if_true)
    if if_clear == r0 then li r0, 0 end
    isel_bit to, pick(negated, if_true, if_false), if_clear, bit_of(field, bit)
  ]]
  )
  for _, row in ipairs {
    { "isel", { "RA", "RB", test }, "ra, rb" },
    { "isel_zero", { "RA", test }, "ra, 0" },
    { "isel_unless", { "RB", test }, "0, rb" },
  } do
    local properties = { meaning = ("select(test, %s)"):format(row[3]) }
    local template = ("select result, %s, test"):format((row[3]:gsub("0", "r0")))
    instructions:pseudo(row[1], "integer", row[2], properties, template)
  end
  instructions:pseudo(
    "from_condition",
    "integer",
    { test },
    { meaning = "zext<i64>(test)" },
    [[
    local bit = bit_of(test.field, test.bit)
    if test.negated then
      li r0, 1
      isel_bit result, r0, r0, bit
    else
      mfocrf result, 0x80 >> number(test.field)
      rlwinm result, result, (bit + 1) % 32, 31, 31
    end
  ]]
  )
  instructions:pseudo(
    "select_float",
    "float",
    { "FRA", "FRB", test },
    nil,
    [[
    if result == frb then
      frb = fra
      test.negated = not test.negated
    elseif result ~= fra then
      fmr result, fra
    end
    if result == frb then return end
    branch_if test, done
    fmr result, frb
    done:
  ]]
  )
end

---@param instructions ldag.InstructionTable
local function branches(instructions)
  local if_set, if_clear = word(16) | 12 << 21, word(16) | 4 << 21
  for bit, row in ipairs { { "blt", "bge" }, { "bgt", "ble" }, { "beq", "bne" }, { "bun", "bnu" } } do
    instructions:hidden(row[1] .. " CR,BD", if_set | bit - 1 << 16, { opposite = row[2] })
    instructions:hidden(row[2] .. " CR,BD", if_clear | bit - 1 << 16, { opposite = row[1] })
  end
  instructions:sequence(
    "branch_if(field, bit, negated, target)",
    [[
    local op = pick(4 * negated + bit, $blt, $bgt, $beq, $bun, $bge, $ble, $bne, $bnu)
    op field, target
  ]]
  )
  instructions:pseudo(
    "bc",
    nil,
    { condition "test" },
    { terminator = true },
    "branch_if test, label"
  )
end

---@param instructions ldag.InstructionTable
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
  branches(instructions)
end
