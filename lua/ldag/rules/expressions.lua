-- Checks expressions: gives each a sort, resolves its names and expands defines. An argument of a
-- define is checked anew wherever its parameter is used, so a define means what its text would.
local functions = require "ldag.rules.functions"
local mistake = require "ldag.rules.mistake"
local new_nodes = require "ldag.rules.new_nodes"
local nodes = require "ldag.rules.nodes"
local opcodes = require "ldag.opcodes"
local results = require "ldag.rules.results"
local scopes = require "ldag.rules.scopes"
local terms = require "ldag.rules.terms"

local fail, call, convert = scopes.fail, nodes.call, nodes.convert

---@type table<string, fun(scope: ldag.Scope, syntax: ldag.Syntax): ldag.Expression>
local checkers = {}

local MAX_DEPTH = 400

---May give the sort "arms": `condition and value`, which still needs its `or`.
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Expression
local function check_part(scope, syntax)
  local rule = scope.rule
  scopes.grow(scope, syntax.at)
  rule.depth = rule.depth + 1
  if rule.depth > MAX_DEPTH then fail(scope, syntax.at, "the expression is nested too deeply") end
  local expression = checkers[syntax.kind](scope, syntax)
  rule.depth = rule.depth - 1
  return expression
end

---@type ldag.Checker
local function check(scope, syntax, sort)
  local expression = check_part(scope, syntax)
  if expression.sort == "arms" then
    convert(expression[1].scope, expression[1].at, expression[1].value, "boolean")
  end
  return sort and convert(scope, syntax.start or syntax.at, expression, sort) or expression
end

checkers.number = nodes.number

function checkers.flagged(scope, syntax)
  return new_nodes.flagged(check, scope, syntax)
end

function checkers.string(_, syntax)
  return { kind = "literal", sort = "string", value = syntax.text }
end

function checkers.list(scope, syntax)
  return fail(scope, syntax.at, "only 'from' takes a list")
end

local MAX_ITEMS = 64

---Writes out each `ITEM for i < N` of a list, as N items that see their own `i`.
---@param scope ldag.Scope
---@param list ldag.Syntax[]
---@return ldag.Syntax[]
local function spread(scope, list)
  local items = {}
  for _, syntax in ipairs(list) do
    local count = syntax.kind == "repetition" and check(scope, syntax.count, "number")
    if not count then
      items[#items + 1] = syntax
    elseif count.kind ~= "literal" or count.high or count.value < 1 or count.value > MAX_ITEMS then
      fail(scope, syntax.count.at, "'for' needs a fixed count, from 1 to %d", MAX_ITEMS)
    end
    for index = 0, count and count.value - 1 or -1 do
      local number = { kind = "counter", at = syntax.at, value = index }
      local names = { [syntax.counter] = { syntax = number, scope = scope } }
      local inner = { names = setmetatable(names, { __index = scope.names }) }
      setmetatable(inner, { __index = scope })
      items[#items + 1] = { kind = "scoped", at = syntax.at, syntax = syntax.item, scope = inner }
    end
  end
  return items
end

---A number that was not written as such, so that a test of it is no sign of a mistake.
---@param value integer
---@return ldag.Expression
local function computed(value)
  return { kind = "literal", sort = "number", value = value, computed = true }
end

function checkers.counter(_, syntax)
  return computed(syntax.value)
end

function checkers.scoped(_, syntax)
  return check(syntax.scope, syntax.syntax)
end

function checkers.lanes(scope, syntax)
  return new_nodes.lanes(check, scope, syntax, spread(scope, syntax.items))
end

function checkers.typed(scope, syntax)
  if syntax.value.kind ~= "lanes" then return new_nodes.annotated(check, scope, syntax) end
  return new_nodes.lanes(check, scope, syntax, spread(scope, syntax.value.items))
end

function checkers.instruction(scope, syntax)
  return nodes.opcode(scopes.instruction(scope, syntax))
end

function checkers.vector(scope, syntax)
  return nodes.vector_type(check(scope, syntax.lanes, "number"), check(scope, syntax.lane, "type"))
end

---@param scope ldag.Scope
---@param at integer
---@param define ldag.rules.Define
---@param arguments ldag.Syntax[]
---@return ldag.Expression
local function expand(scope, at, define, arguments)
  if define.is_pattern then fail(scope, at, "'%s' is a pattern, not a function", define.name) end
  local inner = scopes.enter(scope, at, define, arguments)
  for _, clause in ipairs(define.syntax.clauses) do
    if clause.kind ~= "local" then
      fail(inner, clause.at, "a define that is no pattern can only have 'local NAME =' clauses")
    end
    -- Like an argument, it is evaluated where it is used, and sees only the names before it.
    local before = setmetatable({ names = inner.names }, { __index = inner })
    local names = { [clause.name] = { syntax = clause.value, scope = before } }
    inner.names = setmetatable(names, { __index = before.names })
  end
  return check(inner, define.syntax.result)
end

function checkers.name(scope, syntax)
  local name = syntax.name
  local found = scope.names[name]
  local variable = found and (found.variable or found.sort and found)
  if variable then
    if scope.rule.bound[variable] ~= true then
      fail(scope, syntax.at, "'%s' is not bound on every path", name)
    end
    return nodes.reference(variable)
  end
  if found then return check(found.scope, found.syntax) end
  if name == "undef" or name == "poison" then return new_nodes.undefined(scope, syntax) end
  local define = scopes.find_define(scope, name)
  if define and #define.parameters == 0 then return expand(scope, syntax.at, define, {}) end
  local opcode = opcodes.by_name[name]
  local known = functions.constants[name]
    or opcode and nodes.opcode(opcode)
    or nodes.find_type(scope, name)
  if known then return known end
  if define or functions.reserved[name] then
    fail(scope, syntax.at, "'%s' is a function, and needs arguments", name)
  end
  if name == "_" then fail(scope, syntax.at, "'_' binds nothing") end
  local hint = #name > 2
      and mistake.suggest(
        name,
        scope.names,
        functions.constants,
        nodes.named_types,
        opcodes.by_name
      )
    or ""
  return fail(scope, syntax.at, "unknown name '%s': it is not bound%s", name, hint)
end

function checkers.field(scope, syntax)
  local field = functions.fields[syntax.name]
    or scopes.fail_unknown(scope, syntax, "field", functions.fields)
  return field(check(scope, syntax.object, "value"))
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param builtin ldag.rules.Function
---@return ldag.Expression
local function call_builtin(scope, syntax, builtin)
  local name, count, listed = syntax.callee.name, #syntax.arguments, #builtin.parameters
  local least, most = listed - builtin.optional, builtin.repeats and MAX_ITEMS or listed
  if count > most or count < least then
    local bound = count > most and most or least
    fail(scope, syntax.at, "'%s' takes %d arguments, not %d", name, bound, count)
  end
  local arguments = {}
  for index, argument in ipairs(syntax.arguments) do
    local sort = builtin.parameters[math.min(index, listed)]
    if sort == "typed" then
      arguments[index] = results.type_of(scope, argument.at, check(scope, argument))
    else
      arguments[index] = check(scope, argument, sort ~= "any" and sort or nil)
    end
  end
  return builtin.make(scope, syntax.at, table.unpack(arguments))
end

function checkers.call(scope, syntax)
  for _, argument in ipairs(syntax.arguments) do
    if argument.kind == "repetition" then
      syntax = setmetatable({ arguments = spread(scope, syntax.arguments) }, { __index = syntax })
      break
    end
  end
  local callee = syntax.callee
  local name = callee.kind == "name" and callee.name
  local opcode, shadow = opcodes.by_name[name], scope.names[name]
  local define = name and scopes.find_define(scope, name)
  local builtin = functions.by_name[name]
  if define or builtin then
    if syntax.attributes or syntax.type then
      fail(scope, syntax.at, "'%s' takes neither flags nor a type", name)
    end
    if define then return expand(scope, syntax.at, define, syntax.arguments) end
    return call_builtin(scope, syntax, builtin)
  end
  if new_nodes.special[name] then return new_nodes.special[name](check, scope, syntax) end
  if name and not opcode and not shadow then
    local others = { functions.by_name, new_nodes.special, scope.rule.defines }
    scopes.fail_unknown(scope, callee, "opcode or function", opcodes.by_name, table.unpack(others))
  end
  -- Only an opcode can be called, so any other name leaves the call to the opcode that it shadows.
  if opcode and shadow and check(scope, callee).sort == "opcode" then opcode = nil end
  local head = opcode and nodes.opcode(opcode) or check(scope, callee, "opcode")
  return new_nodes.make(check, scope, syntax, head)
end

function checkers.unary(scope, syntax)
  if syntax.operator == "not" then
    return { kind = "not", sort = "boolean", operand = check(scope, syntax.operand, "boolean") }
  end
  local operand = check(scope, syntax.operand)
  if syntax.operator == "-" and operand.kind == "float" then
    return { kind = "float", sort = "float", value = -operand.value }
  elseif syntax.operator == "-" and nodes.is_float(operand) then
    local minus_one = { kind = "float", sort = "float", value = -1.0 }
    return call("float_multiply", "float", convert(scope, syntax.at, operand, "float"), minus_one)
  end
  operand = convert(scope, syntax.operand.at, operand, "number")
  if syntax.operator == "-" then
    if operand.computed then return computed(-operand.value) end
    if operand.kind == "literal" then return nodes.negated(operand) end
    return call("subtract", "number", nodes.ZERO, operand)
  end
  local width = functions.require_width(scope, syntax.at, "'~'", operand)
  local complement = call("complement", "number", operand, width)
  complement.width, complement.unsigned = width, true
  return complement
end

---@param first ldag.Opcode[]|false|nil
---@param second ldag.Opcode[]|false|nil
---@return ldag.Opcode[]?
local function joined(first, second)
  if not first or not second then return nil end
  return table.move(second, 1, #second, #first + 1, { table.unpack(first) })
end

---`condition and value or other`.
---@param arm table
---@param other ldag.Expression
---@return ldag.Expression
local function conditional(arm, other)
  local value, scope, at = arm.value, arm.scope, arm.at
  local choice = { kind = "conditional", condition = arm.condition, sort = value.sort }
  local is_numeric = (value.sort == "number" or value.constant)
    and (other.sort == "number" or other.constant)
  if
    is_numeric
    and arm.condition.computed
    and not (value.width or value.constant or other.width or other.constant)
  then
    local chosen = arm.condition.value and value or other
    return chosen.kind == "literal" and not chosen.high and computed(chosen.value) or chosen
  elseif value.sort == "float" and other.sort == "float" then
    choice.sort = "float"
  elseif is_numeric then
    value, other = convert(scope, at, value, "number"), convert(scope, at, other, "number")
    choice.sort, choice.unsigned = "number", value.unsigned and other.unsigned
    if value.width and other.width then
      local width_arm = { condition = arm.condition, value = value.width, scope = scope, at = at }
      choice.width = conditional(width_arm, other.width)
    end
  elseif value.sort == "value" or other.sort == "value" or value.sort == "float" then
    choice.sort = "value"
    choice.planned = value.planned
      or other.planned
      or value.sort ~= "value"
      or other.sort ~= "value"
  else
    convert(scope, at, value, other.sort == "string" and "number" or other.sort)
    choice.opcodes, choice.lane = joined(value.opcodes, other.opcodes), value.lane and other.lane
  end
  choice.if_true, choice.if_false = value, other
  return choice
end

---Remembers where a condition was written, so that a near miss can quote it.
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param condition ldag.Expression
---@return ldag.Expression
local function spanned(scope, syntax, condition)
  if not scope.rule.spans then return condition end
  scope.rule.spans[condition] = scope.rule.spans[condition]
    or { scope = scope, start = syntax.start or syntax.at, stop = syntax.stop }
  return condition
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Expression
local function check_logic(scope, syntax)
  local left, right = check_part(scope, syntax.left), check_part(scope, syntax.right)
  if syntax.operator == "or" and left.sort == "arms" then
    if right.sort == "arms" then return table.move(right, 1, #right, #left + 1, left) end
    for index = #left, 1, -1 do
      right = conditional(left[index], right)
    end
    return right
  end
  for _, side in ipairs { left, right } do
    if side.sort == "arms" then convert(side[1].scope, side[1].at, side[1].value, "boolean") end
  end
  left = spanned(scope, syntax.left, convert(scope, syntax.left.at, left, "boolean"))
  if syntax.operator == "and" and right.sort ~= "boolean" then
    local at = syntax.right.start or syntax.right.at
    return { sort = "arms", { condition = left, value = right, scope = scope, at = at } }
  end
  right = spanned(scope, syntax.right, convert(scope, syntax.right.at, right, "boolean"))
  return { kind = syntax.operator, sort = "boolean", left = left, right = right }
end

local mirrored =
  { ["<"] = ">", [">"] = "<", ["<="] = ">=", [">="] = "<=", ["=="] = "==", ["~="] = "~=" }

---Catches a test of an unsigned number against a literal outside its range.
---@param scope ldag.Scope
---@param at integer
---@param number ldag.Expression
---@param operator string
---@param bound ldag.Expression
local function check_range(scope, at, number, operator, bound)
  if not number.unsigned or bound.kind ~= "literal" or bound.computed then return end
  local is_negative = (bound.high or bound.value) < 0
  if is_negative or operator == "<" and bound.value == 0 and not bound.high then
    local outcome = (operator == "~=" or operator:find ">") and "always holds" or "can never hold"
    fail(scope, at, "this test %s: the number reads as unsigned; use signed(...)", outcome)
  end
  local variable = number.name == "unsigned_value" and number.arguments[1].variable
  if not variable then return end
  local width = terms.width(variable.term)
  if operator == "==" and width and width < 63 and (bound.high or bound.value >> width > 0) then
    fail(scope, at, "this test can never hold: '%s' has %d bits", variable.name, width)
  end
end

-- The bits of the machine's `FLOAT_ORDER` that each test accepts.
local orders = { ["<"] = 1, ["=="] = 2, ["<="] = 3, [">"] = 4, [">="] = 6, ["~="] = 13 }

---The value of a literal that is small enough for Lua's arithmetic on two of them to be exact.
---@param number ldag.Expression
---@return integer?
local function small(number)
  local value = number.kind == "literal"
    and number.sort == "number"
    and not number.high
    and number.value
  return value and value > -1 << 31 and value < 1 << 31 and value or nil
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Expression
local function check_comparison(scope, syntax)
  local operator = syntax.operator
  local left, right = check(scope, syntax.left), check(scope, syntax.right)
  local sort = left.sort
  local is_order = operator ~= "==" and operator ~= "~="
  local first, second = small(left), small(right)
  if first and second then
    local order = first < second and 1 or first == second and 2 or 4
    return {
      kind = "literal",
      sort = "boolean",
      value = orders[operator] & order ~= 0,
      computed = true,
    }
  end
  -- Whether two values are the same node stays a question about nodes, unless both are `#` constants.
  local are_nodes = not is_order
    and sort == "value"
    and right.sort == "value"
    and not (
      left.variable
      and left.variable.is_number
      and right.variable
      and right.variable.is_number
    )
  if not are_nodes and (nodes.is_float(left) or nodes.is_float(right)) then
    left = convert(scope, syntax.left.at, left, "float")
    local order =
      call("float_order", "number", left, convert(scope, syntax.right.at, right, "float"))
    local accepted = call("and", "number", order, nodes.literal("number", orders[operator]))
    return nodes.compare("~=", accepted, nodes.ZERO)
  end
  if is_order or right.sort == "number" or left.constant and right.constant then sort = "number" end
  if sort == "string" then sort = "number" end
  left = convert(scope, syntax.left.at, left, sort)
  right = convert(scope, syntax.right.at, right, sort)
  if sort == "number" then
    check_range(scope, syntax.at, left, operator, right)
    check_range(scope, syntax.at, right, mirrored[operator], left)
  elseif sort == "type" and left.lane ~= right.lane then
    left, right = call("lane_type", "type", left), call("lane_type", "type", right)
  end
  return nodes.compare(operator, left, right)
end

-- stylua: ignore
local arithmetic = {
  ["+"] = "add", ["-"] = "subtract", ["*"] = "multiply", ["//"] = "divide", ["%"] = "modulo",
  ["<<"] = "shift_left", [">>"] = "shift_right", ["&"] = "and", ["|"] = "or", ["~"] = "xor",
  ["/"] = "divide",
}
local float_operators = { ["+"] = true, ["-"] = true, ["*"] = true, ["/"] = true }

---The arithmetic of lane numbers is done as a rule loads.
---@param operator string
---@param left? integer
---@param right? integer
---@return integer|false|nil
local function fold(operator, left, right)
  return left
    and right
    and (
      operator == "+" and left + right
      or operator == "-" and left - right
      or operator == "*" and left * right
      or operator == "//" and right ~= 0 and left // right
      or operator == "%" and right ~= 0 and left % right
    )
end

function checkers.binary(scope, syntax)
  local operator = syntax.operator
  if mirrored[operator] then return check_comparison(scope, syntax) end
  local name = arithmetic[operator]
  if not name then return check_logic(scope, syntax) end
  local left, right = check(scope, syntax.left), check(scope, syntax.right)
  local is_float = float_operators[operator] and (nodes.is_float(left) or nodes.is_float(right))
  if operator == "/" and not is_float then fail(scope, syntax.at, "'/' is not exact: use '//'") end
  local sort = is_float and "float" or "number"
  left = convert(scope, syntax.left.start or syntax.left.at, left, sort)
  right = convert(scope, syntax.right.start or syntax.right.at, right, sort)
  if is_float then return call("float_" .. name, "float", left, right) end
  local folded = fold(operator, small(left), small(right))
  if folded then return computed(folded) end
  local number = call(name, "number", left, right)
  if name == "and" or name == "or" or name == "xor" then
    number.width = left.width and right.width and call("max", "number", left.width, right.width)
      or left.width
      or right.width
    number.unsigned = left.unsigned and right.unsigned
      or name == "and" and (left.unsigned or right.unsigned)
  end
  return number
end

return { check = check, spanned = spanned, spread = spread }
