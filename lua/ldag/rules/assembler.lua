-- Collects the words of one rule's code, and hands out its registers. Temporaries are a stack that
-- grows up from the root's register; variables that several alternatives bind grow down.
local core = require "ldag.core"
local mistake = require "ldag.rules.mistake"

local REGISTER_COUNT, SMALL_NUMBER_BIAS, WIDTH_BITS, MAX_WORD = 256, 1024, 13, 0xffff

---@class ldag.Assembler
---@field source ldag.Source
---@field size integer
---@field top integer the next temporary
---@field peak integer
---@field floor integer the last register that was taken from the end
---@field registers table<ldag.rules.Variable, integer>
---@field [string] any
local Assembler = {}
Assembler.__index = Assembler

---The number of each instruction, by its name in lower case.
---@type table<string, integer>
local codes = {}
for index, name in ipairs(core.rules_instructions()) do
  codes[name:lower()] = index - 1
end
Assembler.codes = codes

-- One rule is assembled at a time, and growing a new list for each would be much of the work.
---@type integer[]
local words = {}

---@param source ldag.Source
---@return ldag.Assembler
function Assembler.new(source)
  local assembler = {
    source = source,
    size = 0,
    top = 1,
    peak = 1,
    floor = REGISTER_COUNT,
    registers = {},
    branching = 0,
    choices = 0,
    open_choices = 0,
    steps = 0,
  }
  return setmetatable(assembler, Assembler)
end

---@param what string
function Assembler:fail_too_large(what)
  mistake.raise(self.source, self.source.text:find "%S" or 1, "the rule is too large: %s", what)
end

---@param name string
---@param first? integer
---@param second? integer
---@param third? integer
---@param fourth? integer
function Assembler:emit(name, first, second, third, fourth)
  local size = self.size + 1
  words[size] = codes[name]
  if fourth then
    words[size + 1], words[size + 2], words[size + 3] = first, second, third
    words[size + 4], self.size = fourth, size + 4
  elseif third then
    words[size + 1], words[size + 2], words[size + 3], self.size = first, second, third, size + 3
  elseif second then
    words[size + 1], words[size + 2], self.size = first, second, size + 2
  else
    words[size + 1], self.size = first, first and size + 1 or size
  end
end

---@param word integer
function Assembler:word(word)
  self.size = self.size + 1
  words[self.size] = word
end

---@param text string
function Assembler:text(text)
  text = text .. ("\0"):rep(2 - #text % 2)
  self:word(#text // 2)
  for index = 1, #text, 2 do
    self:word((string.unpack("=I2", text, index)))
  end
end

---@param number integer of 32 bits
function Assembler:two_words(number)
  self:word(number & MAX_WORD)
  self:word(number >> 16)
end

---Makes the last word refer to a label, which is a list of such places. Nil means to fail.
---@param label? integer[]
function Assembler:refer(label)
  if label then label[#label + 1] = self.size end
end

---@param label integer[]
function Assembler:place(label)
  for _, index in ipairs(label) do
    words[index] = self.size
  end
end

---@return integer
function Assembler:temporary()
  local register = self.top
  self.top = register + 1
  if register >= self.peak then self.peak = register + 1 end
  if register >= self.floor then self:fail_too_large "it holds too many values at once" end
  return register
end

---A register that no temporary has had or will have.
---@return integer
function Assembler:lasting()
  self.floor = self.floor - 1
  if self.floor < self.peak then self:fail_too_large "it holds too many values at once" end
  return self.floor
end

---An operand for a number. `high` is its upper half, where that is not just the sign.
---@param low integer
---@param high? integer
---@return integer
function Assembler:number(low, high)
  if
    not high
    and low >= REGISTER_COUNT - SMALL_NUMBER_BIAS
    and low <= MAX_WORD - SMALL_NUMBER_BIAS
  then
    return low + SMALL_NUMBER_BIAS
  end
  local register = self:temporary()
  if not high and low >> 32 == 0 then
    self:emit("load_32", register, low & MAX_WORD, low >> 16)
    return register
  end
  self:emit("load_128", register)
  for _, half in ipairs { low, high or (low < 0 and -1 or 0) } do
    for shift = 0, 48, 16 do
      self:word(half >> shift & MAX_WORD)
    end
  end
  return register
end

---@param operand integer
---@return boolean
function Assembler.is_register(operand)
  return operand < REGISTER_COUNT
end

---An operand for a type, where that is a scalar.
---@param type_ integer
---@return integer?
function Assembler.scalar_type(type_)
  local kind, width = type_ >> 28, type_ & (1 << WIDTH_BITS) - 1
  return type_ == kind << 28 | width and REGISTER_COUNT + (kind << WIDTH_BITS | width) or nil
end

---@return string
function Assembler:finish()
  local size = self.size
  if size > MAX_WORD then self:fail_too_large "its code is too long" end
  return string.pack(("I2"):rep(size), table.unpack(words, 1, size))
end

return Assembler
