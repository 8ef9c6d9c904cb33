-- The instruction table. One entry gives the encoding, the assembly syntax, the allocator's
-- constraints and the meaning; the files `*_instructions.lua` fill it.
--
-- A real instruction is declared in the syntax of the Power ISA, such as "addi RT,RA,SI". Its first
-- field is its result, unless it writes memory, and the others are its operands in a rule. In its
-- `meaning` an operand has its field's name in lower case, without a final digit. A register is an
-- i64 there, and an immediate is a number.
local fields = require "ldag.targets.ppc64le.fields"

---How targets/ppc64le/encoder.c writes an instruction.
---@alias ldag.ppc64le.Form
---| "plain"     # one word, of the result and the operands in order
---| "on_r0"     # its partner with r0 in the first field: a result that nobody reads, or no base
---| "displaced" # an access at displacement(base), where the base may be a stack slot
---| "indexed"   # an access at the sum of two registers, or at one
---| "symbol"    # its partner, which is displaced, at an offset from a symbol
---| "atomic"    # a reservation loop around its partner, or around what its name says
---| "linked"    # the address of a symbol, or its partner as a load from the constant pool
---| "condition" # a reader or writer of condition bits
---| "pseudo"    # by code of its own

---@class ldag.ppc64le.Instruction: ldag.Instruction
---@field form ldag.ppc64le.Form
---@field mnemonic? string of a real instruction
---@field word? integer its encoding, with every field zero
---@field fields? string[]
---@field partner? string
---@field lanewise? boolean each half of its vector result comes alike from that half of its operands

---@class ldag.ppc64le.Table
---@field selectable ldag.ppc64le.Instruction[] what rules may use
---@field internal ldag.ppc64le.Instruction[] what only the encoder writes
---@field by_name table<string, ldag.ppc64le.Instruction>
local Table = {}
Table.__index = Table

---@return ldag.ppc64le.Table
function Table.new()
  return setmetatable({ selectable = {}, internal = {}, by_name = {} }, Table)
end

---An instruction word from its primary opcode and an extended one that ends at bit `shift`.
---@param primary integer
---@param extended? integer
---@param shift? integer 1, as in most forms, if left out
---@return integer
function Table.word(primary, extended, shift)
  return primary << 26 | (extended or 0) << (shift or 1)
end

---The operand that a field holds.
---@param name string
---@return ldag.InstructionOperand
function Table.operand(name)
  local field = fields[name] or error(("unknown field '%s'"):format(name))
  return {
    name = name:lower():gsub("%d$", ""),
    kind = field.class and "register" or "immediate",
    class = field.class,
    minimum = field.minimum,
    maximum = field.maximum,
    multiple = field.multiple,
    frame = field.style == "base",
  }
end

---@param syntax string
---@param word integer
---@param properties? table
---@return ldag.ppc64le.Instruction
local function parse(syntax, word, properties)
  local mnemonic, list = syntax:match "^(%S+) ?(.*)$"
  local entry = { name = mnemonic, mnemonic = mnemonic, word = word, form = "plain" }
  for key, value in pairs(properties or {}) do
    entry[key] = value
  end
  entry.fields, entry.operands = {}, {}
  for name in list:gmatch "%w+" do
    table.insert(entry.fields, name)
    table.insert(entry.operands, Table.operand(name))
  end
  -- A tied result is an operand as well.
  local first = entry.operands[1]
  if first and not entry.writes then
    entry.result = first.class
    if not entry.tied then table.remove(entry.operands, 1) end
  end
  return entry
end

---@param list ldag.ppc64le.Instruction[]
---@param entry ldag.ppc64le.Instruction
function Table:insert(list, entry)
  assert(not self.by_name[entry.name], entry.name)
  self.by_name[entry.name] = entry
  table.insert(list, entry)
end

---A real instruction.
---@param syntax string
---@param word integer
---@param meaning? string
---@param properties? table
function Table:real(syntax, word, meaning, properties)
  local entry = parse(syntax, word, properties)
  entry.meaning = meaning
  self:insert(self.selectable, entry)
end

---A real instruction that touches state which the graph does not describe.
---@param syntax string
---@param word integer
---@param name? string where the mnemonic will not do
function Table:hidden(syntax, word, name)
  self:insert(self.internal, parse(syntax, word, { name = name }))
end

---An instruction that the encoder expands.
---@param name string
---@param result? string
---@param operands (string|ldag.InstructionOperand)[] a string is the name of a field
---@param properties? table
function Table:pseudo(name, result, operands, properties)
  local entry = { name = name, result = result, operands = {}, form = "pseudo" }
  for index, operand in ipairs(operands) do
    entry.operands[index] = type(operand) == "string" and Table.operand(operand) or operand
  end
  for key, value in pairs(properties or {}) do
    entry[key] = value
  end
  self:insert(self.selectable, entry)
end

---Adds `NAME_test`, which gives the comparison of that instruction's 64-bit result with zero.
---@param name string
function Table:test(name)
  local base = self.by_name[name]
  local dotted = name:gsub("%.?$", ".", 1)
  if dotted ~= name then
    self:hidden(dotted .. " " .. table.concat(base.fields, ","), base.word | 1)
  end
  self:pseudo(dotted:sub(1, -2) .. "_test", "condition", base.operands, {
    form = "on_r0",
    partner = dotted,
    result_fixed = "cr0",
    meaning = Table.comparison("s", base.meaning, "0"),
  })
end

---The meaning of a compare. A field reads as 1 for equal, 2 for greater, 4 for less and 8 for
---unordered, so that an i1 is the lowest bit of its register, as an i32 is the low half of its own.
---@param sign "s"|"u"
---@param left string
---@param right string
---@return string
function Table.comparison(sign, left, right)
  local text = "select<i64>(%slt(%s, %s), 4, select<i64>(eq(%s, %s), 1, 2))"
  return text:format(sign, left, right, left, right)
end

return Table
