-- Guards such as `l.bits == 32` and `is_integer(x)` ask only about the shape of one matched node.
-- As one instruction each, they can be settled by the index (see core/match/variants.h).
local folded = require "ldag.rules.folded"

local MAX_WORD = 0xffff

-- What the fact is about.
-- stylua: ignore
local subjects = {
  attribute_bits = "node", ordering = "node", flags = "node", is_constant = "node",
  width = "type", lanes = "type", kind = "type", is_vector = "type",
}

---The least and the greatest word that stand in a relation to a number.
---@type table<string, fun(number: integer): integer, integer>
local ranges = {
  ["=="] = function(number)
    return number, number
  end,
  ["~="] = function(number)
    return 1, number == 0 and MAX_WORD or -1
  end,
  ["<"] = function(number)
    return 0, number - 1
  end,
  ["<="] = function(number)
    return 0, number
  end,
  [">"] = function(number)
    return number + 1, MAX_WORD
  end,
  [">="] = function(number)
    return number, MAX_WORD
  end,
}

---@param code ldag.Assembler
---@param value ldag.Expression
---@return integer? register of a node that exists already
local function node_register(code, value)
  return not value.planned and code.registers[value.variable] or nil
end

---@param code ldag.Assembler
---@param fact ldag.Expression
---@param least integer
---@param greatest integer
---@return boolean emitted
local function emit_fact(code, fact, least, greatest)
  local subject = fact.kind == "call" and subjects[fact.name]
  if not subject or least < 0 or least > greatest or greatest > MAX_WORD then return false end
  local argument, second = fact.arguments[1], fact.arguments[2]
  if subject == "type" then
    if argument.kind ~= "call" or argument.name ~= "type" then return false end
    argument = argument.arguments[1]
  end
  local node = node_register(code, argument)
  if not node then return false end
  code:emit("has_fact", node, code.codes[fact.name], second and second.value or 0, least)
  code:word(greatest)
  return true
end

---`c == 5` and `signed(c) == -5` say what the pattern could have said.
---@param code ldag.Assembler
---@param value ldag.Expression
---@param literal ldag.Expression
---@return boolean is_all that there is to check
local function emit_number(code, value, literal)
  local is_signed = value.name == "signed_value"
  local constant = (is_signed or value.name == "unsigned_value") and value.arguments[1]
  local node = constant and constant.opcodes and node_register(code, constant)
  if not node then return false end
  local top = code.top
  code:emit("is_number", node, code:number(literal.value, literal.high))
  code.top = top
  return is_signed == ((literal.high or literal.value) < 0)
end

---`op(n) ~= bor or n.disjoint` lets one pattern stand for several alternatives.
---@param code ldag.Assembler
---@param other ldag.Expression
---@param flagged ldag.Expression
---@return boolean emitted
local function emit_flags_if(code, other, flagged)
  if other.operator ~= "~=" or other.left.name ~= "opcode" or other.right.kind ~= "literal" then
    return false
  end
  if flagged.operator ~= "~=" or flagged.left.name ~= "flags" then return false end
  local node, mask = node_register(code, other.left.arguments[1]), flagged.left.arguments[2]
  if not node or node ~= node_register(code, flagged.left.arguments[1]) then return false end
  code:emit("has_flags_if", node, other.right.value, mask.value)
  return true
end

---Emits code that fails unless the condition is `wanted`, if it is such a guard.
---@param code ldag.Assembler
---@param condition ldag.Expression
---@param wanted boolean
---@return boolean emitted
return function(code, condition, wanted)
  if condition.kind == "or" then return emit_flags_if(code, condition.left, condition.right) end
  if condition.kind ~= "compare" then
    return emit_fact(code, condition, wanted and 1 or 0, wanted and 1 or 0)
  end
  local operator, left, right = condition.operator, condition.left, folded(condition.right)
  if not wanted or right.kind ~= "literal" or right.sort ~= "number" then return false end
  if operator == "==" and emit_number(code, left, right) then return true end
  return not right.high and emit_fact(code, left, ranges[operator](right.value))
end
