-- What the instruction table and the rules share: the sizes that instructions come in, and conditions.
local words = require "ldag.words"

local notation = {}

---@alias ldag.aarch64.Size { R: string, T: string, BITS: integer, WORD: integer }

---`R` is the letter of such a register, and `WORD` has the bits that choose the size.
---@type ldag.aarch64.Size[]
notation.integers = {
  { R = "w", T = "i32", BITS = 32, WORD = 0 },
  { R = "x", T = "i64", BITS = 64, WORD = 1 << 31 },
}
---@type ldag.aarch64.Size[]
notation.floats = {
  { R = "s", T = "float", BITS = 32, WORD = 0 },
  { R = "d", T = "double", BITS = 64, WORD = 1 << 22 },
}

---`A` is the arrangement of a whole register, `E` the letter of an element, `V` the vector's type,
---and `F` that of as many floats.
---@class ldag.aarch64.Lanes
---@field A string
---@field E string
---@field T string
---@field V string
---@field F? string
---@field N integer
---@field BITS integer
---@field SIZE integer

---@type ldag.aarch64.Lanes[]
notation.lanes = {}
for index, letter in ipairs(words "b h s d") do
  local bits = 4 << index
  local count = 128 // bits
  notation.lanes[index] = {
    A = count .. letter,
    E = letter,
    T = "i" .. bits,
    V = ("%d x i%d"):format(count, bits),
    N = count,
    BITS = bits,
    SIZE = index - 1,
    F = ({ s = "4 x float", d = "2 x double" })[letter],
  }
end

---`SOURCE` is the lane of two registers end to end that the instruction puts at `i`, of `N`.
notation.permutations = {
  { NAME = "uzp1", CODE = 1, SOURCE = "2 * i" },
  { NAME = "trn1", CODE = 2, SOURCE = "i + i % 2 * (N - 1)" },
  { NAME = "zip1", CODE = 3, SOURCE = "i // 2 + i % 2 * N" },
  { NAME = "uzp2", CODE = 5, SOURCE = "2 * i + 1" },
  { NAME = "trn2", CODE = 6, SOURCE = "i + i % 2 * (N - 1) + 1" },
  { NAME = "zip2", CODE = 7, SOURCE = "(i + N) // 2 + i % 2 * N" },
}

---The operations on floats that have one mnemonic for scalars and vectors.
notation.float_operations = [[
  OP         NAME    OPERANDS
  fadd       fadd    x, y
  fsub       fsub    x, y
  fmul       fmul    x, y
  fdiv       fdiv    x, y
  maximum    fmax    x, y
  minimum    fmin    x, y
  maxnum     fmaxnm  x, y
  minnum     fminnm  x, y
  fabs       fabs    x
  fneg       fneg    x
  sqrt       fsqrt   x
  roundeven  frintn  x
  ceil       frintp  x
  floor      frintm  x
  ftrunc     frintz  x
  round      frinta  x
  rint       frintx  x
  nearbyint  frinti  x
]]

---In the order of their codes. Each is next to its opposite.
notation.conditions = words "eq ne hs lo mi pl vs vc hi ls ge lt gt le"
---@type table<string, integer>
notation.codes = {}
for index, name in ipairs(notation.conditions) do
  notation.codes[name] = index - 1
end

---Replaces each word in capitals that the row has.
---@param text string
---@param row table<string, any>
---@return string
function notation.fill(text, row)
  return (text:gsub("%u+", row))
end

---An instruction that writes a W register clears the rest of the X register.
---@param size ldag.aarch64.Size
---@param meaning string in terms of `T` and `BITS`
---@return string
function notation.whole(size, meaning)
  return notation.fill(size.R == "w" and ("zext<i64>(%s)"):format(meaning) or meaning, size)
end

---The flags are N, Z, C and V, and then N ~= V, which is easier to reason about as what it stands for.
---@param index integer
---@return string
function notation.flag(index)
  return ("extract<i1>(flags<5 x i1>, %d)"):format(index)
end

---@type ldag.InstructionOperand
notation.condition = { name = "c", kind = "bundle", of = "condition" }

---The second operand of an instruction that shifts it first.
notation.shifted = "extract([shl(rm<T>, amount), lshr(rm<T>, amount), ashr(rm<T>, amount), "
  .. "rotr(rm<T>, amount)]<T>, shift)"

---The same, of one that extends it.
---@param size ldag.aarch64.Size
---@return string
function notation.extended(size)
  local wide = "shl(extract([zext<i64>(rm<i8>), zext<i64>(rm<i16>), zext<i64>(rm<i32>), "
    .. "sext<i64>(rm<i8>), sext<i64>(rm<i16>), sext<i64>(rm<i32>)]<i64>, extend), amount)"
  return size.R == "w" and ("trunc<i32>(%s)"):format(wide) or wide
end

---@param size ldag.aarch64.Size
---@return ldag.InstructionOperand
function notation.mask(size)
  local least = -1 << size.BITS - 1
  return { name = "mask", kind = "immediate", minimum = least, maximum = ~least }
end

---The template of an operation with that operand. One that is no logical immediate takes a register.
---@param size ldag.aarch64.Size
---@param mnemonic string
---@param others string the operands before it
---@return string
function notation.with_mask(size, mnemonic, others)
  return notation.fill(
    [[
    local code = code_of_mask(VALUE)
    if code >= 0 then NAME_mask OTHERS, code else load_immediate x16, mask; NAME OTHERS, x16 end
  ]],
    {
      VALUE = size.R == "w" and "mask << 32 | mask & 0xffffffff" or "mask",
      NAME = mnemonic .. size.R,
      OTHERS = others,
    }
  )
end

---Declares the instructions of one size. In a syntax, `_` stands for the letter of the registers. An
---instruction is named by its mnemonic, that letter, and the `suffix` among its properties.
---@class ldag.aarch64.Sized
---@field real fun(syntax: string, word: integer, meaning: string, properties?: table)
---@field hidden fun(syntax: string, word: integer, suffix?: string)

---@param instructions ldag.InstructionTable
---@param size ldag.aarch64.Size
---@return ldag.aarch64.Sized
function notation.sized(instructions, size)
  ---@param syntax string
  ---@param suffix? string
  ---@return string syntax
  ---@return string name
  local function spell(syntax, suffix)
    local name = syntax:match "^%S+" .. size.R .. (suffix and "_" .. suffix or "")
    return (syntax:gsub("_", size.R:upper())), name
  end
  return {
    real = function(syntax, word, meaning, properties)
      local own = {}
      for key, value in pairs(properties or {}) do
        own[key] = value
      end
      syntax, own.name = spell(syntax, own.suffix)
      own.suffix = nil
      meaning = own.result and notation.fill(meaning, size) or notation.whole(size, meaning)
      instructions:real(syntax, word | size.WORD, meaning, own)
    end,
    hidden = function(syntax, word, suffix)
      local text, name = spell(syntax, suffix)
      instructions:hidden(text, word | size.WORD, name)
    end,
  }
end

return notation
