-- What the files of instructions share.
--
-- A real instruction is declared in the syntax of the Power ISA, such as "addi RT,RA,SI". In its
-- `meaning` an operand has its field's name in lower case, without a final digit.

local notation = {}

---An instruction word from its primary opcode and an extended one that ends at bit `shift`.
---@param primary integer
---@param extended? integer
---@param shift? integer 1, as in most forms, if left out
---@return integer
function notation.word(primary, extended, shift)
  return primary << 26 | (extended or 0) << (shift or 1)
end

---The meaning of a compare. A field reads as 1 for equal, 2 for greater, 4 for less and 8 for
---unordered, so that an i1 is the lowest bit of its register, as an i32 is the low half of its own.
---@param sign "s"|"u"
---@param left string
---@param right string
---@return string
function notation.comparison(sign, left, right)
  local text = "select<i64>(%slt(%s, %s), 4, select<i64>(eq(%s, %s), 1, 2))"
  return text:format(sign, left, right, left, right)
end

return notation
