-- Constructors of typed expressions (see tree.lua), literals, and conversions between sorts.
local long_floats = require("ldag.type_rules").long_floats
local scopes = require "ldag.rules.scopes"
local terms = require "ldag.rules.terms"

local nodes = {}

local KIND_SHIFT, LANES_SHIFT, MAX_BITS, MAX_LANES = 28, 14, 4096, 4096
local INTEGER, FLOAT, REGISTER, OPERAND, FLAGS = 1, 2, 4, 5, 6

---@param sort ldag.Sort
---@param value any
---@return ldag.Expression
function nodes.literal(sort, value)
  return { kind = "literal", sort = sort, value = value }
end

---@param name string
---@param sort ldag.Sort
---@param ... ldag.Expression
---@return ldag.Expression
function nodes.call(name, sort, ...)
  return { kind = "call", sort = sort, name = name, arguments = { ... } }
end

---@param variable ldag.rules.Variable
---@return ldag.Expression
function nodes.reference(variable)
  return {
    kind = "variable",
    sort = variable.sort,
    variable = variable,
    constant = variable.constant,
    planned = variable.planned,
    opcodes = variable.opcodes,
    width = variable.width,
    unsigned = variable.unsigned,
    lane = variable.lane,
  }
end

---@param operator string
---@param left ldag.Expression
---@param right ldag.Expression
---@return ldag.Expression
function nodes.compare(operator, left, right)
  return { kind = "compare", sort = "boolean", operator = operator, left = left, right = right }
end

---@param opcode ldag.Opcode
---@return ldag.Expression
function nodes.opcode(opcode)
  return { kind = "literal", sort = "opcode", value = opcode.code, opcodes = { opcode } }
end

---@param kind integer
---@param bits integer
---@return ldag.Expression
local function lane_type(kind, bits)
  return { kind = "literal", sort = "type", value = kind << KIND_SHIFT | bits, lane = true }
end

nodes.ZERO, nodes.TRUE = nodes.literal("number", 0), nodes.literal("boolean", true)
nodes.VOID = nodes.literal("type", 0)
nodes.I1, nodes.I64 = lane_type(INTEGER, 1), lane_type(INTEGER, 64)
nodes.DOUBLE, nodes.OPERAND = lane_type(FLOAT, 64), lane_type(OPERAND, 0)
nodes.POINTER = nodes.call("pointer_type", "type")
nodes.POINTER.lane = true

---@type table<string, ldag.Expression>
nodes.named_types = {
  half = lane_type(FLOAT, 16),
  float = lane_type(FLOAT, 32),
  double = nodes.DOUBLE,
  ptr = nodes.POINTER,
  void = nodes.VOID,
  operand = nodes.OPERAND,
  flags = lane_type(FLAGS, 0),
}
for name, word in pairs(long_floats) do
  nodes.named_types[name] = { kind = "literal", sort = "type", value = word, lane = true }
end

---@param name string
---@return ldag.Expression?
function nodes.named_type(name)
  local bits = tonumber(name:match "^i([1-9]%d?%d?%d?)$")
  return bits and bits <= MAX_BITS and lane_type(INTEGER, bits --[[@as integer]])
    or nodes.named_types[name]
end

---The same, or a register class.
---@param scope ldag.Scope
---@param name string
---@return ldag.Expression?
function nodes.find_type(scope, name)
  local named = nodes.named_type(name)
  scope.rule.names_long_float = scope.rule.names_long_float or long_floats[name] ~= nil
  if named then return named end
  for index, class in ipairs(scope.rule.target and scopes.target(scope).classes or {}) do
    if class.name == name then return lane_type(REGISTER, index - 1) end
  end
  return nil
end

---@param lanes ldag.Expression
---@param lane ldag.Expression
---@return ldag.Expression
function nodes.vector_type(lanes, lane)
  local count = lanes.kind == "literal" and not lanes.high and lanes.value
  if count and count >= 1 and count <= MAX_LANES and lane.kind == "literal" and lane.lane then
    return nodes.literal("type", lane.value | count << LANES_SHIFT)
  end
  return nodes.call("vector_type", "type", lanes, lane)
end

---A type that speaks of one lane takes the lane count of `shape`.
---@param type_ ldag.Expression
---@param shape ldag.Expression
---@return ldag.Expression
function nodes.whole_type(type_, shape)
  if not type_.lane or shape.lane then return type_ end
  return nodes.call("with_lane", "type", shape, type_)
end

---@param value ldag.Expression an existing node
---@return ldag.Expression
function nodes.type_of(value)
  return nodes.call("type", "type", value)
end

---@param value ldag.Expression
---@return ldag.Expression
function nodes.width_of(value)
  return nodes.call("width", "number", nodes.type_of(value))
end

---@param high integer
---@param low integer
---@return ldag.Expression
local function integer(high, low)
  local literal = nodes.literal("number", low)
  if high ~= (low < 0 and -1 or 0) then literal.high = high end
  return literal
end

---@param literal ldag.Expression
---@return ldag.Expression
function nodes.negated(literal)
  local low = literal.value
  local high = literal.high or (low < 0 and -1 or 0)
  return integer(low == 0 and -high or ~high, -low)
end

---An integer of up to 127 bits and a sign, or a float.
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Expression
function nodes.number(scope, syntax)
  local text = syntax.text
  local value = tonumber(text)
  if #text <= 16 and math.type(value) == "integer" then return nodes.literal("number", value) end
  local sign, prefix, digits = text:lower():match "^(-?)(0x)(.*)"
  if not prefix then
    sign, digits = text:match "^(-?)(%d+)$"
    if not digits then return { kind = "float", sort = "float", value = value } end
  end
  local base, limbs = prefix and 16 or 10, { 0, 0, 0, 0 }
  for digit in digits:gmatch "." do
    local carry = tonumber(digit, base)
    for index = 1, 4 do
      carry = carry + limbs[index] * base
      limbs[index], carry = carry & 0xffffffff, carry >> 32
    end
    if carry > 0 or limbs[4] >> 31 > 0 then
      scopes.fail(scope, syntax.at, "the number does not fit 128 bits")
    end
  end
  local literal = integer(limbs[4] << 32 | limbs[3], limbs[2] << 32 | limbs[1])
  return sign == "-" and nodes.negated(literal) or literal
end

local sort_names = {
  value = "a value of the graph",
  number = "a number",
  boolean = "a condition",
  type = "a type",
  opcode = "an opcode",
  float = "a float",
  string = "a string",
}

---Whether it is a matched constant that is not known to be an integer.
---@param value ldag.Expression
---@return boolean
function nodes.may_be_float(value)
  local first = value.sort == "value" and not value.planned and value.opcodes and value.opcodes[1]
  return value.name == "lane" or first and first.name == "const" and not value.constant or false
end

---A float, or a matched constant that must be one.
---@param expression ldag.Expression
---@return boolean
function nodes.is_float(expression)
  return expression.sort == "float"
    or expression.variable ~= nil
      and nodes.may_be_float(expression)
      and terms.is_float(expression.variable.term)
end

---Converts a bound constant to a number, and either to a float; any other difference of sort is a
---mistake.
---@param scope ldag.Scope
---@param at integer
---@param expression ldag.Expression
---@param sort ldag.Sort|"string"
---@return ldag.Expression
function nodes.convert(scope, at, expression, sort)
  if expression.sort == sort then
    if expression.planned then
      scopes.fail(scope, at, "this needs a node that was matched, and not a new one")
    end
    return expression
  end
  if sort == "number" and expression.constant then
    local number = nodes.call("unsigned_value", "number", expression)
    number.width, number.unsigned = nodes.width_of(expression), true
    return number
  end
  if sort == "float" and nodes.may_be_float(expression) then
    return nodes.call("float_value", "float", expression)
  elseif sort == "float" and (expression.sort == "number" or expression.constant) then
    return nodes.call("to_float", "float", nodes.convert(scope, at, expression, "number"))
  end
  if sort == "boolean" and (expression.sort == "number" or expression.constant) then
    scopes.fail(scope, at, "a number is used as a condition; compare it, as in 'n ~= 0'")
  end
  local hint = ""
  if sort == "number" and (expression.sort == "float" or nodes.is_float(expression)) then
    hint = "; to_integer gives the value of a whole float"
  elseif
    (sort == "number" or sort == "float")
    and expression.variable
    and expression.sort == "value"
  then
    hint = ("; to match a constant, write '#%s'"):format(expression.variable.name)
  elseif sort == "boolean" and expression.sort == "value" then
    hint = "; on values, 'and', 'or' and 'not' are band, bor and bnot"
  end
  local found, needed = sort_names[expression.sort], sort_names[sort]
  return scopes.fail(scope, at, "type clash: %s where %s is needed%s", found, needed, hint)
end

return nodes
