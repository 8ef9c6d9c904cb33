-- The operand fields, as the diagrams of the Arm Architecture Reference Manual have them.
local folder = (...):match "(.*)%."
local notation = require(folder .. ".notation")
local registers = require(folder .. ".registers")
local words = require "ldag.words"

---@type table<string, ldag.Field>
local fields = {
  IMM = { bits = "21:10" },
  HALF = { bits = "20:5" },
  WPLACE = { bits = "21=4" },
  XPLACE = { bits = "22:21=5:4" },
  SHIFT = { bits = "23:22", spellings = words "lsl lsr asr" },
  TURN = { bits = "23:22", spellings = words "lsl lsr asr ror", name = "shift" },
  EXTEND = {
    bits = "15:13",
    spellings = words "uxtb uxth uxtw sxtb sxth sxtw",
    encode = "value + value // 3",
  },
  SCALE = { bits = "12:10", maximum = 4, name = "amount" },
  -- These hold the code of a logical immediate, and show its value.
  WMASK = {
    bits = "21:10",
    show = "mask_of(value) & 0xffffffff",
    samples = { 0, 0x55e, 0x3c, 0xaa5 & 0x3e7 },
  },
  XMASK = { bits = "22:10", show = "mask_of(value)", samples = { 0x1000, 0x1ffe, 0x3c, 0x555 } },

  COND = { bits = "15:12", spellings = notation.conditions },
  UNLESS = { bits = "15:12", spellings = notation.conditions, encode = "value ~ 1" },
  NZCV = { bits = "3:0" },
  SMALL = { bits = "20:16", name = "imm" },
  BIT = { bits = "31=5 23:19" },
  NEAR = { bits = "18:5=15:2", label = true },
  BRANCH = { bits = "23:5=20:2", label = true },
  JUMP = { bits = "25:0=27:2", label = true },
  -- Only the linker fills this in.
  PAGE = { bits = "" },

  UNSCALED = { bits = "20:12", signed = true },
  HINT = { bits = "11:5" },
  OPTION = { bits = "11:8" },
  PREFETCH = { bits = "4:0" },

  BYTE = { bits = "18:16=7:5 9:5", name = "imm" },
  HLEFT = { bits = "13=3", name = "amount" },
  SLEFT = { bits = "14:13=4:3", name = "amount" },
  START = { bits = "14:11" },
}

-- A register's field is named by the letter that it is printed with, and by its place in the word.
local places = { D = "4:0", T = "4:0", N = "9:5", A = "14:10", M = "20:16" }
for place, bits in pairs(places) do
  local name = "r" .. place:lower()
  for letter, stack_pointer in pairs { w = "wsp", x = "sp" } do
    local field = letter:upper() .. place
    local with_zero, with_stack = registers.range(letter, 0, 30), registers.range(letter, 0, 30)
    with_zero[32], with_stack[32] = letter .. "zr", stack_pointer
    fields[field] = { bits = bits, class = "integer", name = name, spellings = with_zero }
    fields[field .. "SP"] = { bits = bits, class = "integer", name = name, spellings = with_stack }
  end
  for letter, class in pairs { s = "float", d = "float", q = "vector", v = "vector" } do
    fields[letter:upper() .. place] =
      { bits = bits, class = class, name = name, text = letter .. "%s" }
  end
  -- A float, as the first lane of its vector register.
  fields["F" .. place] = { bits = bits, class = "float", name = name, text = "v%s" }
end
fields.VNM = { bits = "9:5 20:16", class = "vector", name = "rn", text = "v%s" }

for _, size in ipairs(notation.integers) do
  local letter, top = size.R:upper(), size.BITS == 32 and 4 or 5
  local rotation, last = ("%d:16"):format(16 + top), ("%d:10"):format(10 + top)
  fields[letter .. "AMOUNT"] = { bits = last, name = "amount" }
  fields[letter .. "ROTATION"] = { bits = rotation, name = "rotation" }
  fields[letter .. "LAST"] = { bits = last, name = "last" }
  fields[letter .. "LEFT"] = {
    bits = ("%s=%d:6 %s"):format(rotation, 6 + top, last),
    name = "amount",
    maximum = size.BITS - 1,
    encode = ("(-value & %d) << 6 | %d - value"):format(size.BITS - 1, size.BITS - 1),
  }
end

-- By the logarithm of the size of an access.
for log2 = 0, 4 do
  fields["OFFSET" .. log2] = { bits = ("21:10=%d:%d"):format(11 + log2, log2) }
  -- To the assembler, a byte's index is scaled whenever an amount is written.
  fields["SCALED" .. log2] =
    { bits = "12", name = "scaled", show = "value * " .. log2, encode = log2 == 0 and "1" or nil }
  fields["PAIR" .. log2] = { bits = ("21:15=%d:%d"):format(6 + log2, log2), signed = true }
end

for _, lanes in ipairs(notation.lanes) do
  local size, letter = lanes.SIZE, lanes.E:upper()
  local amount = ("%d:16"):format(18 + size)
  fields[letter .. "LANE"] = { bits = ("20:%d"):format(17 + size), name = "lane" }
  fields[letter .. "SOURCE"] = { bits = ("14:%d"):format(11 + size), name = "source" }
  fields[letter .. "UP"] = { bits = amount, name = "amount" }
  fields[letter .. "DOWN"] = { bits = amount, name = "amount", minimum = 1, encode = "-value" }
end

-- The floats that `fmov` holds: a sign, three bits of exponent and four of fraction.
local floats = {}
for code = 0, 255 do
  local magnitude = (16 + code % 16) * 2.0 ^ ((code // 16 + 4) % 8 - 7)
  floats[code + 1] = ("%.7f"):format(code < 128 and magnitude or -magnitude):gsub("(%d)0+$", "%1")
end
fields.FLOAT = { bits = "20:13", name = "code", spellings = floats }

return fields
