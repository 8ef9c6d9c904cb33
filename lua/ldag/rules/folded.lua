-- Arithmetic on literals, such as `low(8)` in a family of rules, is done when the rule is compiled.
-- The index can then settle a compare with it.
local Assembler = require "ldag.rules.assembler"
local core = require "ldag.core"

---@type table<string, boolean> by the name of a function
local is_arithmetic = {}
for name, code in pairs(Assembler.codes) do
  is_arithmetic[name] = pcall(core.rules_compute, code, 0, 0, 0, 0)
end

---@param literal? ldag.Expression
---@return integer low, integer high
local function halves(literal)
  if not literal then return 0, 0 end
  return literal.value, literal.high or (literal.value < 0 and -1 or 0)
end

---@param expression ldag.Expression
---@return boolean
local function is_number(expression)
  return expression.kind == "literal" and expression.sort == "number"
end

---@param expression ldag.Expression
---@return ldag.Expression literal or else the same expression
local function folded(expression)
  if
    expression.kind ~= "call"
    or expression.sort ~= "number"
    or not is_arithmetic[expression.name]
  then
    return expression
  end
  local first = folded(expression.arguments[1])
  local second = is_number(first) and expression.arguments[2] and folded(expression.arguments[2])
    or nil
  if not is_number(first) or second and not is_number(second) then return expression end
  local first_low, first_high = halves(first)
  local low, high =
    core.rules_compute(Assembler.codes[expression.name], first_low, first_high, halves(second))
  if not low then return expression end
  return {
    kind = "literal",
    sort = "number",
    value = low,
    high = high ~= (low < 0 and -1 or 0) and high or nil,
  }
end

return folded
