-- Evaluates the typed expressions of a rule within a case: what their bytecode does, on unknowns. A
-- condition gives a term and a number a `Number`; types and opcodes are always definite.
local Case = require "ldag.prove.case"
local facts = require "ldag.prove.facts"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local scopes = require "ldag.rules.scopes"
local shapes = require "ldag.prove.shapes"
local term = require "ldag.prove.term"

local no = term.no

local expressions = {}

---By kind. Those that make nodes are in plan.lua, which needs this module in turn.
---@type table<string, fun(case: ldag.prove.Case, expression: ldag.Expression): any>
local evaluators = setmetatable({}, {
  __index = function(_, kind)
    return require("ldag.prove.plan").makers[kind]
  end,
})

---@param case ldag.prove.Case
---@param expression ldag.Expression
---@return any
local function evaluate(case, expression)
  return evaluators[expression.kind](case, expression)
end
expressions.evaluate = evaluate

---@param universe { target?: string, description?: ldag.TargetDescription }
---@param code integer
---@return ldag.Opcode
local function find_instruction(universe, code)
  local target = universe.description or require("ldag.targets." .. universe.target)
  return scopes.instructions(target)["$" .. target.instructions[code - #opcodes.list + 1].name]
end

function evaluators.literal(case, literal)
  local value, sort = literal.value, literal.sort
  if sort == "number" then
    return literal.high and number.wide_literal(literal.high, value) or number.literal(value)
  elseif sort == "opcode" then
    return opcodes.list[value + 1] or find_instruction(case.universe, value)
  end
  return sort == "boolean" and term.truth(value) or value
end

function evaluators.variable(case, reference)
  local variable = reference.variable
  -- A new node is not planned yet where a guard simplifies it.
  local value = case.values[variable] or evaluate(case, variable.definition)
  return variable.sort == "value" and Case.resolve(value) or value
end

---@param case ldag.prove.Case
---@param call ldag.Expression
---@return any ...
local function arguments_of(case, call)
  local values = {}
  for index, argument in ipairs(call.arguments) do
    values[index] = evaluate(case, argument)
    if call.name ~= "previous_store" then shapes.reveal(case, values[index]) end
  end
  return table.unpack(values)
end

---A rule must be right whatever a target answers.
---@param case ldag.prove.Case
---@param call ldag.Expression
---@return ldag.prove.Term
local function ask_target(case, call)
  case.asks_target = true
  local opcode, first, second = arguments_of(case, call)
  local is_vague = case.asks_target == "vaguely"
  case.asks_target = nil
  if is_vague then return case:variable() end
  return case:unknown(opcode, ("%s %d %d"):format(call.name, first, second))
end

function evaluators.call(case, call)
  local name = call.name
  if name == "legal" or name == "free" then return ask_target(case, call) end
  if facts.answers[name] then return facts.answers[name](case, arguments_of(case, call)) end
  local operation = number.operations[name]
    or Case.give_up("analyses", ("'%s' is not modelled"):format(name))
  local result, defined = operation(arguments_of(case, call))
  case:require(defined)
  return result
end

---Each order is `less`, perhaps of its operands exchanged, and perhaps negated.
local orders = {
  ["<"] = {},
  [">"] = { exchanged = true },
  [">="] = { negated = true },
  ["<="] = { exchanged = true, negated = true },
}

---@param case ldag.prove.Case
---@param sort string
---@param left any
---@param right any
---@return ldag.prove.Term
local function equal(case, sort, left, right)
  if sort == "number" then return number.equal(left, right) end
  if sort == "boolean" then return term.equal(left, right) end
  if sort == "value" then return facts.are_one_node(case, left, right) end
  if sort == "opcode" and left ~= right and not (left.code and right.code) then
    return left.code and case:unknown(right, left) or case:unknown(left, right)
  end
  return term.truth(left == right)
end

---@param case ldag.prove.Case
---@param compare ldag.Expression
---@param left any
---@param right any
---@return ldag.prove.Term
local function holds(case, compare, left, right)
  local order = orders[compare.operator]
  if not order then
    local same = equal(case, compare.left.sort, left, right)
    return compare.operator == "==" and same or no(same)
  end
  local less = number.less(order.exchanged and right or left, order.exchanged and left or right)
  return order.negated and no(less) or less
end

function evaluators.compare(case, compare)
  local left = evaluate(case, compare.left)
  return holds(case, compare, left, evaluate(case, compare.right))
end

evaluators["not"] = function(case, expression)
  return no(evaluate(case, expression.operand))
end

evaluators["and"] = function(case, expression)
  local left = evaluate(case, expression.left)
  return term.all(left, case:provided(left, evaluate, expression.right) or term.FALSE)
end

evaluators["or"] = function(case, expression)
  local left = evaluate(case, expression.left)
  return term.any(left, case:provided(no(left), evaluate, expression.right) or term.FALSE)
end

function evaluators.conditional(case, choice)
  local condition = evaluate(case, choice.condition)
  if choice.sort ~= "number" then
    local arm = case:decide(condition) and choice.if_true or choice.if_false
    return choice.sort == "value" and expressions.used(case, arm) or evaluate(case, arm)
  end
  local yes = case:provided(condition, evaluate, choice.if_true)
  local otherwise = case:provided(no(condition), evaluate, choice.if_false)
  return yes and otherwise and number.choice(condition, yes, otherwise)
    or yes
    or otherwise
    or Case.fail()
end

---A value as an operand of a new node, or as a result. One that is used twice is not `undef`.
---@param case ldag.prove.Case
---@param value ldag.Expression
---@return ldag.prove.Node
function expressions.used(case, value)
  local node, variable = evaluate(case, value), value.variable
  case:require(not (variable and node.op == "undef" and (variable.result_uses or 0) > 1))
  return node
end

---@param case ldag.prove.Case
---@param tree ldag.RuleTree of a meaning, whose inputs have their values
---@return ldag.prove.Node
function expressions.result_of(case, tree)
  for _, list in ipairs { tree.clauses, tree.planned } do
    for _, clause in ipairs(list) do
      case.values[clause.variable] = evaluate(case, clause.value)
    end
  end
  return evaluate(case, tree.replacements[1].value)
end

---The rule matches only where the condition holds. What that says of numbers makes them narrower.
---@param case ldag.prove.Case
---@param condition ldag.Expression
function expressions.assume(case, condition)
  if condition.kind == "and" then
    expressions.assume(case, condition.left)
    return expressions.assume(case, condition.right)
  elseif condition.kind ~= "compare" or condition.left.sort ~= "number" then
    return case:require(evaluate(case, condition))
  end
  local left, operator = evaluate(case, condition.left), condition.operator
  local right = evaluate(case, condition.right)
  case:require(holds(case, condition, left, right))
  local gap = #operator == 1 and 1 or 0
  if operator:find "<" or operator == "==" then
    number.confine(left, -math.huge, right.most - gap)
    number.confine(right, left.least + gap, math.huge)
  end
  if operator:find ">" or operator == "==" then
    number.confine(left, right.least + gap, math.huge)
    number.confine(right, -math.huge, left.most - gap)
  end
end

return expressions
