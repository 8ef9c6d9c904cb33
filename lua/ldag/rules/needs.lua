-- The features without which a rule cannot fire. The index leaves such a rule out of the automata
-- for other functions, which then pay nothing for it.
local features = require "ldag.generate.features"

---@param condition ldag.Expression
---@return integer
local function asked_by(condition)
  if condition.kind == "and" then return asked_by(condition.left) | asked_by(condition.right) end
  local asks = condition.kind == "call" and condition.name == "has_features"
  return asks and condition.arguments[1].value or 0
end

---@param target ldag.TargetDescription
---@param value? ldag.Expression
---@return integer set that the instructions need which it always makes
local function made_by(target, value)
  if not value or value.kind ~= "make" then return 0 end
  local instruction = not value.opcodes[2] and value.opcodes[1].instruction
  local set = instruction and features.needed_by(target, instruction) or 0
  for _, operand in ipairs(value.operands) do
    set = set | made_by(target, operand)
  end
  return set
end

---@param target ldag.TargetDescription
---@param tree ldag.RuleTree
---@return integer
return function(target, tree)
  local set = made_by(target, tree.replacements[1] and tree.replacements[1].value)
  for _, clause in ipairs(tree.clauses) do
    if clause.kind == "when" then set = set | asked_by(clause.condition) end
  end
  return set
end
